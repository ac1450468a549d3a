/* An openPMD species as a source. Datasets become columns as they are stored; unitSI, offsets and
 * macro-weighting become arithmetic on them, so a constant record never takes memory. */
#include <inttypes.h>

#include "io/openpmd_find.h"
#include "io/source.h"
#include "support/names.h"

typedef struct component {
    const char *record, *axis; /* the axis is empty in a scalar record */
    hid_t record_handle, handle;
    bool is_dataset;
    int64_t length;     /* -1 where a constant does not say */
    const node *stored; /* before unitSI; NULL if it is not made of numbers */
} component;

typedef struct species_group {
    int count;
    component *components;
} species_group;

static const char *path_of(context *ctx, const component *part) {
    return context_format(ctx, "%s%s%s", part->record, *part->axis ? "/" : "", part->axis);
}

static double number_or(context *ctx, hid_t object, const char *name, double otherwise) {
    h5_read_numbers(ctx, object, name, 1, &otherwise);
    return otherwise;
}

/* With no room in `group`, it only counts. */
static void list_components(context *ctx, hid_t species, species_group *group) {
    int records = 0;
    const char **names = h5_children(ctx, species, &records);
    group->count = 0;
    for (int r = 0; r < records; r++) {
        const hid_t record = h5_open(ctx, species, names[r]);
        if (strcmp(names[r], "particlePatches") == 0)
            continue;
        int count = 0;
        const char **axes = h5_children(ctx, record, &count);
        for (int c = 0; c < (count ? count : 1); c++, group->count++)
            if (group->components)
                group->components[group->count] =
                    (component){.record = names[r],
                                .axis = count ? axes[c] : "",
                                .record_handle = record,
                                .handle = count ? h5_open(ctx, record, axes[c]) : record};
    }
}

static void describe_storage(context *ctx, source *from, component *part) {
    double value = 0;
    part->is_dataset = H5Iget_type(part->handle) == H5I_DATASET;
    if (part->is_dataset) {
        part->length = H5Sget_simple_extent_npoints(h5_own(ctx, H5Dget_space(part->handle)));
        part->stored = source_add_column(ctx, from, UNIT_UNKNOWN);
        return;
    }
    const double shape = number_or(ctx, part->handle, "shape", -1);
    part->length = shape >= 0 && shape < 0x1p62 ? (int64_t)shape : -1;
    if (h5_read_numbers(ctx, part->handle, "value", 1, &value) || part->length == 0)
        part->stored = node_number(ctx, value, UNIT_UNKNOWN);
}

/* Datasets are trusted before the shape of a constant, and positions before other records. */
static int64_t count_particles(const species_group *group) {
    int64_t count = -1;
    int best = -1;
    for (const component *part = group->components; part < group->components + group->count;
         part++) {
        const int trust = 2 * part->is_dataset + (strcmp(part->record, "position") == 0);
        if (part->length >= 0 && trust > best) {
            best = trust;
            count = part->length;
        }
    }
    return count;
}

static const component *find(const species_group *group, const char *record, const char *axis) {
    for (const component *part = group->components; part < group->components + group->count; part++)
        if (strcmp(part->record, record) == 0 && strcmp(part->axis, axis) == 0)
            return part;
    return NULL;
}

static bool check_attributes(context *ctx, const source *from, const component *part) {
    const bool standard = name_index(part->record, NAMES("position", "positionOffset", "momentum",
                                                         "weighting", "charge", "mass")) >= 0;
    if (!part->stored)
        return !standard ||
               REFUSE(ctx, "%s: the record %s is neither a dataset nor a constant with a value",
                      from->label, path_of(ctx, part));
    if (H5Aexists(part->handle, "unitSI") > 0 &&
        !isfinite(number_or(ctx, part->handle, "unitSI", NAN)))
        return REFUSE(ctx, "%s: the unitSI of %s is not one finite number", from->label,
                      path_of(ctx, part));
    return true;
}

static const node *in_si(context *ctx, const component *part) {
    const double factor = number_or(ctx, part->handle, "unitSI", 1);
    return factor == 1
               ? part->stored
               : node_binary(ctx, part->stored, OP_MULTIPLY, node_number(ctx, factor, UNIT_ONE));
}

/* The value for one physical particle. */
static const node *unweighted(context *ctx, const species_group *group, const component *part) {
    const component *weighting = find(group, "weighting", "");
    const bool extensive = name_index(part->record, NAMES("momentum", "charge", "mass")) >= 0;
    const double power = number_or(ctx, part->record_handle, "weightingPower", extensive);
    const node *value = in_si(ctx, part);
    if (!weighting || part == weighting || power == 0 ||
        number_or(ctx, part->record_handle, "macroWeighted", 0) == 0)
        return value;
    const node *weight = in_si(ctx, weighting);
    const node *share = node_binary(ctx, weight, OP_POWER, node_number(ctx, power, UNIT_ONE));
    return node_apply(ctx, OP_IF, weight, node_binary(ctx, value, OP_DIVIDE, share), value);
}

/* Writers mark quantities of unknown unit as dimensionless, so that says nothing. */
static unit unit_of(context *ctx, const component *part) {
    unit found = UNIT_ONE;
    h5_read_numbers(ctx, part->record_handle, "unitDimension", BASE_UNITS, found.powers);
    return unit_has_dimension(found) || strcmp(part->record, "weighting") == 0 ? found
                                                                               : UNIT_UNKNOWN;
}

static const char *field_name(context *ctx, const component *part) {
    if (!*part->axis)
        return strcmp(part->record, "weighting") == 0 ? "weight" : part->record;
    if (strcmp(part->record, "position") == 0)
        return part->axis;
    if (strcmp(part->record, "momentum") == 0)
        return context_format(ctx, "p%s", part->axis);
    return context_format(ctx, "%s_%s", part->record, part->axis);
}

static void add_field(context *ctx, source *from, const component *part) {
    const species_group *group = from->reader;
    if (!part->stored || strcmp(part->record, "positionOffset") == 0)
        return;
    const node *value = unweighted(ctx, group, part);
    const component *offset = find(group, "positionOffset", part->axis);
    if (offset && strcmp(part->record, "position") == 0)
        value = node_binary(ctx, value, OP_ADD, in_si(ctx, offset));
    value = node_with_unit(ctx, value, unit_of(ctx, part));
    source_add_field(from, field_name(ctx, part), value);
    if (part == find(group, "id", "") && part->is_dataset &&
        H5Tget_sign(h5_own(ctx, H5Dget_type(part->handle))) == H5T_SGN_NONE)
        from->exact_ids = value;
}

static bool refuse_unreadable(context *ctx, const source *from, const component *part) {
    const hid_t properties = h5_own(ctx, H5Dget_create_plist(part->handle));
    for (int i = 0; i < H5Pget_nfilters(properties); i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(properties, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return REFUSE(ctx,
                          "%s: %s needs the HDF5 filter %d (%s); install its plugin and set "
                          "HDF5_PLUGIN_PATH",
                          from->label, path_of(ctx, part), filter, name);
    }
    return REFUSE(ctx, "%s: cannot read %s; it is damaged, or does not hold real numbers",
                  from->label, path_of(ctx, part));
}

static bool read_dataset(context *ctx, const source *from, const component *part, hid_t type,
                         void *into) {
    if (part->length != from->count)
        return REFUSE(ctx,
                      "%s: %s has %" PRId64 " entries, but the species has %" PRId64
                      " particles; its records must be of one length",
                      from->label, path_of(ctx, part), part->length, from->count);
    return from->count == 0 ||
           H5Dread(part->handle, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, into) >= 0 ||
           refuse_unreadable(ctx, from, part);
}

static bool read_columns(context *ctx, source *from) {
    const species_group *group = from->reader;
    if (!source_allocate_columns(ctx, from))
        return false;
    for (const component *part = group->components; part < group->components + group->count; part++)
        if (part->is_dataset && part->stored->column->used &&
            !read_dataset(ctx, from, part, H5T_NATIVE_DOUBLE, part->stored->column->host))
            return false;
    return true;
}

static bool read_ids(context *ctx, const source *from, uint64_t *ids) {
    const component *part = find(from->reader, "id", "");
    return part && read_dataset(ctx, from, part, H5T_NATIVE_UINT64, ids);
}

/* Some codes write an empty species as a group without records. */
static void open_without_records(context *ctx, source *opened) {
    const int count = names_count(STANDARD_COLUMNS);
    source_reserve(ctx, opened, count, 1);
    const node *nothing = source_add_column(ctx, opened, UNIT_UNKNOWN);
    for (int i = 0; i < count; i++)
        source_add_field(opened, STANDARD_COLUMNS[i], nothing);
}

static bool open_records(context *ctx, source *opened, species_group *group) {
    source_reserve(ctx, opened, group->count, group->count);
    for (int i = 0; i < group->count; i++) {
        describe_storage(ctx, opened, &group->components[i]);
        if (!check_attributes(ctx, opened, &group->components[i]))
            return false;
    }
    opened->count = count_particles(group);
    if (opened->count < 0)
        return REFUSE(ctx, "%s: no dataset and no constant's shape gives the number of particles",
                      opened->label);
    for (int i = 0; i < group->count; i++)
        add_field(ctx, opened, &group->components[i]);
    return true;
}

bool openpmd_open(context *ctx, source *opened) {
    hid_t species = -1;
    if (!openpmd_find_species(ctx, &opened->species->source, &species))
        return false;
    species_group *group = context_allocate(ctx, 1, sizeof *group);
    list_components(ctx, species, group);
    group->components = context_allocate(ctx, (size_t)group->count, sizeof *group->components);
    list_components(ctx, species, group);
    opened->reader = group;
    opened->read = read_columns;
    opened->read_ids = read_ids;
    opened->has_momenta = true;
    if (group->count > 0)
        return open_records(ctx, opened, group);
    open_without_records(ctx, opened);
    return true;
}
