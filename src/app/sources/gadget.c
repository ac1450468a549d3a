/* Snapshots of Gadget, SWIFT, Arepo and their kin, in the file's own units. Headers' counts can be
 * wrong, so only the datasets are trusted. */
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/names.h"
#include "app/sources/catalog.h"
#include "app/sources/header.h"

enum { MAX_TYPES = 64, MAX_PIECES = 1 << 20 };

static const char TYPE_PREFIX[] = "PartType";

/* Where the number stands in NAME.7.hdf5; NULL if the name has none. */
static const char *find_piece_number(const char *name, const char **after) {
    const char *digits = *after = strrchr(name, '.');
    while (digits && digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits && digits < *after && digits > name && digits[-1] == '.' ? digits : NULL;
}

static bool list_pieces(context *ctx, const char *name, catalog *found) {
    double pieces = 1;
    h5_read_numbers(ctx, h5_open(ctx, found->file, "Header"), "NumFilesPerSnapshot", 1, &pieces);
    const char *after = NULL, *number = find_piece_number(name, &after);
    const bool split = pieces > 1 && number && strtod(number, NULL) < pieces;
    if (pieces > MAX_PIECES)
        return REFUSE(ctx, "%s: its header claims %g pieces; the file is damaged", name, pieces);
    if (pieces > 1 && !split)
        context_warn(ctx,
                     "%s: its header counts %g pieces, but it is not named like one of them "
                     "(NAME.0.hdf5), so it is read alone",
                     name, pieces);
    const int count = split ? (int)pieces : 1;
    found->pieces = context_allocate(ctx, (size_t)count + 1, sizeof *found->pieces);
    found->pieces[0] = name;
    for (int p = 0; p < count && split; p++) {
        const int padding = *number == '0' ? (int)(after - number) : 0;
        found->pieces[p] =
            context_format(ctx, "%.*s%0*d%s", (int)(number - name), name, padding, p, after);
        if (access(found->pieces[p], R_OK) != 0)
            return REFUSE(ctx,
                          "%s is missing or unreadable; it is piece %d of a snapshot in %d pieces",
                          found->pieces[p], p, count);
    }
    return true;
}

/* -1 unless it is PartType and a number. */
static int type_number(const char *group) {
    if (strncmp(group, TYPE_PREFIX, sizeof TYPE_PREFIX - 1) != 0)
        return -1;
    char *end = NULL;
    const char *digits = group + sizeof TYPE_PREFIX - 1;
    const long number = strtol(digits, &end, 10);
    return end > digits && !*end && number >= 0 && number < MAX_TYPES ? (int)number : -1;
}

bool gadget_list(context *ctx, const source_config *wanted, catalog *found) {
    bool present[MAX_TYPES] = {false};
    if (!list_pieces(ctx, wanted->file.name, found))
        return false;
    for (const char **piece = found->pieces; *piece; piece++) {
        const struct cleanup *mark = ctx->cleanups;
        const hid_t file = h5_open_file(ctx, *piece);
        int count = 0;
        if (file < 0)
            return false;
        for (const char **name = h5_children(ctx, h5_open(ctx, file, ""), &count); *name; name++)
            if (type_number(*name) >= 0)
                present[type_number(*name)] = true;
        context_release_to(ctx, mark);
    }
    found->parts = context_allocate(ctx, MAX_TYPES + 1, sizeof *found->parts);
    for (int type = 0, count = 0; type < MAX_TYPES; type++)
        if (present[type])
            found->parts[count++] = context_format(ctx, "%s%d", TYPE_PREFIX, type);
    return found->parts[0] ||
           REFUSE(ctx, "%s holds no particles: it has no PartType group", wanted->file.name);
}

/* The length of the coordinates, or else of the first dataset. */
static bool count_rows(context *ctx, const char *name, const char *group, int64_t *rows) {
    const struct cleanup *mark = ctx->cleanups;
    const hid_t file = h5_open_file(ctx, name);
    if (file < 0)
        return false;
    const hid_t particles = h5_open(ctx, file, group);
    const char *positions =
        H5Lexists(particles, "IntCoordinates", H5P_DEFAULT) > 0 ? "IntCoordinates" : "Coordinates";
    const char *path = context_format(ctx, "%s/%s", group, positions);
    int count = 0;
    if (particles < 0 && H5Lexists(file, group, H5P_DEFAULT) != 0)
        return REFUSE(ctx, "%s: %s", name, h5_why_unopened(ctx, group));
    if (H5Lexists(particles, positions, H5P_DEFAULT) > 0) {
        *rows = h5_describe(ctx, h5_open(ctx, file, path), path, false).length;
    } else {
        const h5_dataset *datasets = h5_describe_group(ctx, particles, false, &count);
        *rows = count > 0 ? datasets->length : 0;
        path = count > 0 ? datasets->path : path;
    }
    if (*rows < 0 || *rows > MAX_SOURCE_ROWS)
        return REFUSE(ctx, "%s: %s", name, h5_why_unopened(ctx, path));
    context_release_to(ctx, mark);
    return true;
}

static bool has_field(const source *from, const char *name) {
    for (int i = 0; i < from->field_count; i++)
        if (strcmp(from->fields[i].name, name) == 0)
            return true;
    return false;
}

/* Of two datasets for one standard column, the earlier in this list gives it. */
static void give_standard_names(context *ctx, source *from, const h5_dataset *datasets, int count) {
    static const struct {
        const char *dataset, *name;
        bool is_vector;
    } known[] = {{"Coordinates", "", true},    {"IntCoordinates", "", true},
                 {"Velocities", "v", true},    {"Velocity", "v", true},
                 {"Masses", "mass", false},    {"Mass", "mass", false},
                 {"ParticleIDs", "id", false}, {"DynamicalMasses", "mass", false}};
    for (int k = 0; k < LENGTH_OF(known); k++) {
        field *fields = from->fields;
        int i = 0;
        for (; i < count && strcmp(datasets[i].path, known[k].dataset) != 0; i++)
            fields += datasets[i].member_count;
        if (i == count || datasets[i].member_count > (known[k].is_vector ? 3 : 1))
            continue;
        for (int m = 0; m < datasets[i].member_count; m++) {
            const char *name =
                context_format(ctx, "%s%s", known[k].name, known[k].is_vector ? SPACE_AXES[m] : "");
            const bool is_integer = strcmp(known[k].dataset, "IntCoordinates") == 0;
            /* Gadget-4's integers span the longest side of the box. */
            const double side = fmax(from->box[0], fmax(from->box[1], from->box[2]));
            const double step = ldexp(side, -8 * stored_size(datasets[i].members[m].type));
            if (has_field(from, name) || (is_integer && !(step > 0)))
                continue;
            if (is_integer) {
                source_add_field(from, name,
                                 node_binary(ctx, fields[m].value, OP_MULTIPLY,
                                             node_number(ctx, step, UNIT_UNKNOWN)));
                continue;
            }
            fields[m].original = fields[m].name;
            fields[m].name = name;
        }
    }
}

static void read_box(context *ctx, hid_t header, double box[3]) {
    if (h5_read_numbers(ctx, header, "BoxSize", 1, box))
        box[1] = box[2] = box[0];
    else if (!h5_read_numbers(ctx, header, "BoxSize", 3, box))
        h5_read_numbers(ctx, header, "BoxSize", 2, box);
}

static snapshot_units read_units(context *ctx, hid_t file, const char *name) {
    static const struct {
        const char *group, *length, *mass;
        bool per_h;
    } places[] = {
        {"Header", "UnitLength_in_cm", "UnitMass_in_g", true},
        {"Parameters", "UnitLength_in_cm", "UnitMass_in_g", true},
        {"Units", "UnitLength_in_cm", "UnitMass_in_g", true},
        {"Header", "UnitLength_In_CGS", "UnitMass_In_CGS", false},               /* GIZMO */
        {"Units", "Unit length in cgs (U_L)", "Unit mass in cgs (U_M)", false}}; /* SWIFT */
    snapshot_units found = {0};
    for (int i = 0; i < LENGTH_OF(places) && !(found.centimetres > 0); i++) {
        const hid_t group = h5_open(ctx, file, places[i].group);
        if (!h5_read_numbers(ctx, group, places[i].length, 1, &found.centimetres))
            continue;
        const double h = header_number(ctx, name, "HubbleParam");
        h5_read_numbers(ctx, group, places[i].mass, 1, &found.grams);
        found.per_h = places[i].per_h && h > 0 && h != 1;
    }
    return found;
}

static void add_mass_from_table(context *ctx, hid_t header, int type, source *opened) {
    double masses[MAX_TYPES] = {0};
    for (int count = type + 1; count <= MAX_TYPES; count++)
        if (h5_read_numbers(ctx, header, "MassTable", count, masses))
            break;
    if (!has_field(opened, "mass") && masses[type] != 0)
        source_add_field(opened, "mass", node_number(ctx, masses[type], UNIT_UNKNOWN));
}

bool gadget_open(context *ctx, const catalog *within, const char *group, source *opened) {
    const int piece_count = names_count(within->pieces);
    h5_piece *pieces = context_allocate(ctx, (size_t)piece_count, sizeof *pieces);
    const h5_piece *model = NULL; /* a type may be absent from some pieces */
    for (int p = 0; p < piece_count && opened->count <= MAX_SOURCE_ROWS; p++) {
        pieces[p] = (h5_piece){within->pieces[p], group, {opened->count, 0}};
        if (!count_rows(ctx, pieces[p].file, group, &pieces[p].rows.count))
            return false;
        opened->count += pieces[p].rows.count;
        model = model || pieces[p].rows.count == 0 ? model : &pieces[p];
    }
    if (!model) {
        h5_source_open_empty(ctx, opened);
        return true;
    }
    const hid_t file = h5_open_file(ctx, model->file);
    int count = 0, columns = 0;
    const h5_dataset *datasets = h5_describe_group(ctx, h5_open(ctx, file, group), false, &count);
    for (int i = 0; i < count; i++)
        columns += datasets[i].member_count;
    h5_source *reader = h5_source_create(ctx, opened, group, columns + 3);
    reader->piece_count = piece_count;
    reader->pieces = pieces;
    for (int i = 0; i < count; i++)
        plain_hdf5_add_fields(ctx, opened, &datasets[i], datasets[i].path, NULL);
    for (int a = 0; a < opened->array_count; a++)
        opened->arrays[a].length += opened->count - model->rows.count;
    const hid_t header = h5_open(ctx, file, "Header");
    read_box(ctx, header, opened->box);
    opened->units = read_units(ctx, file, model->file);
    opened->is_snapshot = true;
    give_standard_names(ctx, opened, datasets, count);
    add_mass_from_table(ctx, header, type_number(group), opened);
    opened->naming_hint = context_format(ctx, " (group '%s')", group);
    return file >= 0;
}
