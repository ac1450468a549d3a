/* Any other HDF5 file as a source: a group of columns, or one table. */
#include "runtime/names.h"
#include "app/sources/catalog.h"
#include "app/sources/titles.h"

enum { MAX_LISTED_PARTS = 1000 };

typedef struct walk {
    context *ctx;
    const char **parts;
    int count;
} walk;

static void note_part(walk *found, const char *path) {
    if (found->count < MAX_LISTED_PARTS && name_index(path, found->parts) < 0)
        found->parts[found->count++] = path;
}

/* A compound dataset is a table; a dataset of numbers makes its group one. */
static herr_t visit(hid_t root, const char *path, const H5L_info_t *link, void *data) {
    walk *found = data;
    const struct cleanup *mark = found->ctx->cleanups;
    const hid_t object = link->type == H5L_TYPE_HARD ? h5_open(found->ctx, root, path) : -1;
    const H5T_class_t kind = H5Iget_type(object) == H5I_DATASET
                                 ? H5Tget_class(h5_own(found->ctx, H5Dget_type(object)))
                                 : H5T_NO_CLASS;
    const bool unopened = link->type == H5L_TYPE_HARD && object < 0;
    context_release_to(found->ctx, mark);
    const char *slash = strrchr(path, '/');
    if (kind == H5T_COMPOUND)
        note_part(found, context_format(found->ctx, "%s", path));
    else if (kind == H5T_INTEGER || kind == H5T_FLOAT || unopened)
        note_part(found,
                  slash ? context_format(found->ctx, "%.*s", (int)(slash - path), path) : "/");
    return found->count == MAX_LISTED_PARTS;
}

bool plain_hdf5_list(context *ctx, const source_config *wanted, catalog *found) {
    walk parts = {ctx, context_allocate(ctx, MAX_LISTED_PARTS + 1, sizeof(const char *)), 0};
    found->parts = parts.parts;
    if (H5Lvisit(found->file, H5_INDEX_NAME, H5_ITER_INC, visit, &parts) < 0)
        return REFUSE(ctx, "%s: %s", wanted->file.name, h5_why_unopened(ctx, "every group"));
    return parts.count > 0 ||
           REFUSE(ctx, "%s holds no particles: none of its datasets is of numbers",
                  wanted->file.name);
}

void plain_hdf5_add_fields(context *ctx, source *from, const h5_dataset *dataset, const char *name,
                           const char *label) {
    const node **values = h5_source_add(ctx, from, dataset, UNIT_UNKNOWN);
    for (int m = 0; m < dataset->member_count; m++) {
        const char *member = dataset->members[m].name;
        titles_add_field(ctx, from,
                         context_format(ctx, "%s%s%s", name, *name && *member ? "_" : "", member),
                         label, values[m]);
    }
}

static const char *label_of(context *ctx, const h5_dataset *dataset) {
    const char *text = h5_read_string(ctx, dataset->handle, "units");
    text = text ? text : h5_read_string(ctx, dataset->handle, "unit");
    return dataset->is_compound ? NULL : text;
}

/* The length that most columns have. Single numbers are taken for parameters. */
static int64_t usual_length(const h5_dataset *datasets, int count) {
    int64_t best = 0;
    int most_votes = -1;
    for (int i = 0; i < count; i++) {
        int votes = 0;
        for (int j = 0; j < count && datasets[i].length != 1 && datasets[i].length >= 0; j++)
            votes += datasets[j].length == datasets[i].length ? datasets[j].member_count : 0;
        if (votes > most_votes || (votes == most_votes && datasets[i].length > best)) {
            most_votes = votes;
            best = datasets[i].length;
        }
    }
    return best;
}

/* A subgroup's datasets count where they are as long as the group's own. Gives how many are kept.
 */
static int drop_unrelated(h5_dataset *datasets, int count) {
    int kept = 0;
    while (kept < count && !strchr(datasets[kept].path, '/'))
        kept++;
    const int64_t length = usual_length(datasets, kept > 0 ? kept : count);
    for (int i = kept; i < count; i++)
        if (datasets[i].length == length)
            datasets[kept++] = datasets[i];
    return kept;
}

bool plain_hdf5_open(context *ctx, const catalog *within, const char *group, source *opened) {
    const hid_t object = h5_open_for_rows(ctx, within->file, group);
    const bool is_table = H5Iget_type(object) == H5I_DATASET;
    if (object < 0)
        return REFUSE(ctx, "%s: %s", opened->label, h5_why_unopened(ctx, group));
    int count = 1, columns = 0;
    h5_dataset *datasets = is_table ? context_allocate(ctx, 1, sizeof *datasets)
                                    : h5_describe_group(ctx, object, true, &count);
    if (is_table)
        *datasets = h5_describe(ctx, object, group, true);
    else
        count = drop_unrelated(datasets, count);
    if (count == 0) {
        catalog all = *within;
        return plain_hdf5_list(ctx, &opened->species->source, &all) &&
               REFUSE(ctx, "%s.group: %s has no datasets in '%s'; choose from %s",
                      opened->species->source.path, opened->label, group,
                      names_join(ctx, all.parts));
    }
    for (int i = 0; i < count; i++)
        columns += datasets[i].member_count;
    h5_source_create(ctx, opened, is_table ? "" : group, columns)->counts_used_columns = true;
    for (int i = 0; i < count; i++) {
        const char *slash = is_table ? strrchr(datasets[i].path, '/') : NULL;
        const bool names_itself = is_table && *datasets[i].members->name;
        plain_hdf5_add_fields(ctx, opened, &datasets[i],
                              names_itself ? ""
                              : slash      ? slash + 1
                                           : datasets[i].path,
                              label_of(ctx, &datasets[i]));
    }
    opened->count = usual_length(datasets, count);
    opened->is_table = true;
    opened->naming_hint = context_format(ctx, " (group '%s')", group);
    return true;
}
