/* A particle file of Genesis 1.3, version 4: one beam, with a group for each slice. */
#include <ctype.h>

#include "runtime/names.h"
#include "app/sources/catalog.h"

static bool is_slice(const char *name) {
    return strncmp(name, "slice", 5) == 0 && isdigit((unsigned char)name[5]);
}

/* Genesis stores its numbers as datasets of one. NaN if there is none. */
static double number_at(context *ctx, hid_t parent, const char *path) {
    const hid_t dataset = h5_open(ctx, parent, path);
    double number = NAN;
    if (H5Sget_simple_extent_npoints(h5_own(ctx, H5Dget_space(dataset))) == 1)
        H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &number);
    return number;
}

bool genesis_list(context *ctx, catalog *found) {
    found->parts = context_allocate(ctx, 2, sizeof *found->parts);
    found->parts[0] = "beam";
    return true;
}

typedef struct slices {
    int count;
    h5_piece *pieces;
    const h5_piece *model; /* the first with particles */
    double *numbers, *currents, *sizes;
} slices;

static bool list_slices(context *ctx, hid_t file, source *opened, slices *all) {
    int children = 0;
    const char **names = h5_children(ctx, h5_open(ctx, file, ""), &children);
    all->pieces = context_allocate(ctx, (size_t)children, sizeof *all->pieces);
    all->numbers = context_allocate(ctx, 3 * (size_t)children, sizeof(double));
    all->currents = all->numbers + children;
    all->sizes = all->currents + children;
    for (; *names && opened->count <= MAX_SOURCE_ROWS; names++) {
        if (!is_slice(*names))
            continue;
        const struct cleanup *mark = ctx->cleanups;
        const hid_t slice = h5_open(ctx, file, *names);
        const int64_t rows = h5_describe(ctx, h5_open(ctx, slice, "theta"), "", false).length;
        if (rows < 0 || rows > MAX_SOURCE_ROWS)
            return REFUSE(ctx, "%s: %s", opened->label,
                          h5_why_unopened(ctx, context_format(ctx, "%s/theta", *names)));
        all->numbers[all->count] = strtod(*names + strlen("slice"), NULL);
        all->currents[all->count] = number_at(ctx, slice, "current");
        all->sizes[all->count] = (double)rows;
        all->pieces[all->count] = (h5_piece){opened->label, *names, {opened->count, rows}};
        all->model = all->model || rows == 0 ? all->model : &all->pieces[all->count];
        all->count++;
        opened->count += rows;
        context_release_to(ctx, mark);
    }
    return !ctx->message;
}

static const node *times(context *ctx, const node *tree, double factor, const char *symbols) {
    return node_with_unit(
        ctx, node_binary(ctx, tree, OP_MULTIPLY, node_number(ctx, factor, UNIT_UNKNOWN)),
        unit_parse(symbols));
}

static const node *less_square(context *ctx, const node *tree, const node *root) {
    return node_binary(ctx, tree, OP_SUBTRACT, node_binary(ctx, root, OP_MULTIPLY, root));
}

/* Its px and py are gamma*beta, and theta is the phase within a slice of one wavelength. */
bool genesis_open(context *ctx, const catalog *within, source *opened) {
    enum { X, Y, PX, PY, GAMMA, THETA, STORED, BY_SLICE = 3, DERIVED = 5 };
    static const char *const names[STORED] = {"x", "y", "px", "py", "gamma", "theta"};
    const double spacing = number_at(ctx, within->file, "slicespacing");
    const double wavelength = number_at(ctx, within->file, "slicelength");
    const config *settings = opened->settings;
    const node *charge = config_constant(settings, "q_e"), *stored[STORED];
    const double c = config_constant(settings, "c")->number;
    slices all = {0};
    TRY(list_slices(ctx, within->file, opened, &all));
    if (!all.model) {
        h5_source_open_empty(ctx, opened);
        return true;
    }
    h5_source *reader = h5_source_create(ctx, opened, "", STORED + BY_SLICE + DERIVED);
    reader->piece_count = all.count;
    reader->pieces = all.pieces;
    const hid_t model = h5_open(ctx, within->file, all.model->group);
    for (int i = 0; i < STORED; i++) {
        h5_dataset *dataset = context_allocate(ctx, 1, sizeof *dataset);
        *dataset = h5_describe(ctx, h5_open_for_rows(ctx, model, names[i]), names[i], false);
        dataset->member_count = 1;
        stored[i] = node_with_unit(ctx, *h5_source_add(ctx, opened, dataset, UNIT_UNKNOWN),
                                   unit_parse(i <= Y ? "m" : "1"));
        opened->arrays[i].length = -1;
        source_add_field(opened, names[i], stored[i]);
    }
    const node *slice = h5_source_add_by_piece(ctx, opened, all.numbers, UNIT_ONE);
    const node *current = h5_source_add_by_piece(ctx, opened, all.currents, unit_parse("A"));
    const node *size = h5_source_add_by_piece(ctx, opened, all.sizes, UNIT_ONE);
    const node *one = node_number(ctx, 1, UNIT_ONE);
    const node *along = node_binary(ctx, stored[GAMMA], OP_MULTIPLY, stored[GAMMA]);
    along =
        less_square(ctx, less_square(ctx, less_square(ctx, along, one), stored[PX]), stored[PY]);
    source_add_field(opened, "slice", slice);
    source_add_field(opened, "current", current);
    source_add_field(
        opened, "z",
        node_binary(ctx, times(ctx, node_binary(ctx, slice, OP_SUBTRACT, one), spacing, "m"),
                    OP_ADD, times(ctx, stored[THETA], wavelength / (2 * M_PI), "m")));
    source_add_field(opened, "ux", times(ctx, stored[PX], c, "m/s"));
    source_add_field(opened, "uy", times(ctx, stored[PY], c, "m/s"));
    source_add_field(opened, "uz",
                     times(ctx, node_apply(ctx, OP_SQRT, along, NULL, NULL), c, "m/s"));
    source_add_field(opened, "weight",
                     times(ctx, node_binary(ctx, current, OP_DIVIDE, size),
                           spacing / (c * charge->number), "1"));
    source_add_field(opened, "charge", times(ctx, charge, -1, "C"));
    source_add_field(opened, "mass", config_constant(settings, "m_e"));
    return true;
}
