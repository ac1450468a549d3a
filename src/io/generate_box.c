/* The same number of particles in every cell of the grid, weighted by a density. */
#include "io/generate.h"
#include "io/sampling.h"

/* The cells that the box touches along one axis, and how a quiet start divides each. */
typedef struct box_axis {
    int64_t first, cells, divisions;
    double spacing;
} box_axis;

/* Shares the prime factors of `per_cell` out, largest first, for a lattice that is nearly square.
 */
static void divide_cells(int64_t per_cell, int dimensions, box_axis axes[3]) {
    int64_t factors[32];
    int count = 0;
    for (int64_t prime = 2; prime * prime <= per_cell; prime++)
        for (; per_cell % prime == 0; per_cell /= prime)
            factors[count++] = prime;
    factors[count++] = per_cell;
    while (count > 0) {
        int coarsest = 0;
        for (int axis = 1; axis < dimensions; axis++)
            if (axes[axis].divisions < axes[coarsest].divisions)
                coarsest = axis;
        axes[coarsest].divisions *= factors[--count];
    }
}

static void lay_out(const source *from, box_axis axes[3]) {
    const grid_config *grid = &from->settings->grid;
    const box_config *box = &from->species->source.box;
    for (int axis = 0; axis < 3; axis++)
        axes[axis] = (box_axis){0, 1, 1, 1};
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const silt_axis *along = &grid->axes[axis];
        const double cells = (double)along->cells, spacing = (along->upper - along->lower) / cells;
        const double first =
            fmin(fmax(floor((box->lower[axis] - along->lower) / spacing), 0), cells);
        const double end =
            fmax(fmin(ceil((box->upper[axis] - along->lower) / spacing), cells), first);
        axes[axis] = (box_axis){(int64_t)first, (int64_t)(end - first), 1, spacing};
    }
    divide_cells(box->per_cell, grid->dimensions, axes);
}

static void place_particles(source *from, const box_axis axes[3]) {
    const grid_config *grid = &from->settings->grid;
    const source_config *wanted = &from->species->source;
    for (int direction = 0; direction < 3; direction++)
        memset(from->columns[POSITION_COLUMNS + direction].host, 0,
               (size_t)from->count * sizeof(double));
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < from->count; row++) {
        int64_t cell = row / wanted->box.per_cell, site = row % wanted->box.per_cell;
        for (int axis = grid->dimensions - 1; axis >= 0; axis--) {
            const box_axis *along = &axes[axis];
            const int stream = POSITION_COLUMNS + wanted->box.directions[axis];
            const double fraction = wanted->box.quiet ? ((double)(site % along->divisions) + 0.5) /
                                                            (double)along->divisions
                                                      : sample_uniform(wanted->seed, stream, row);
            const double in_cells = (double)(along->first + cell % along->cells) + fraction;
            from->columns[stream].host[row] = grid->axes[axis].lower + in_cells * along->spacing;
            cell /= along->cells;
            site /= along->divisions;
        }
    }
}

static bool is_in_box(const source *from, int64_t row) {
    const box_config *box = &from->species->source.box;
    for (int axis = 0; axis < from->settings->grid.dimensions; axis++) {
        const double position = from->columns[POSITION_COLUMNS + box->directions[axis]].host[row];
        if (position < box->lower[axis] || position >= box->upper[axis])
            return false;
    }
    return true;
}

static bool has_weight(const source *from, int64_t row) {
    return from->columns[WEIGHT_COLUMN].host[row] > 0;
}

static void keep_rows(source *from, bool (*wanted)(const source *, int64_t), bool with_weights) {
    column *columns = from->columns;
    int64_t kept = 0;
    for (int64_t row = 0; row < from->count; row++) {
        if (!wanted(from, row))
            continue;
        for (int i = POSITION_COLUMNS; i < POSITION_COLUMNS + 3; i++)
            columns[i].host[kept] = columns[i].host[row];
        if (with_weights)
            columns[WEIGHT_COLUMN].host[kept] = columns[WEIGHT_COLUMN].host[row];
        kept++;
    }
    from->count = kept;
}

static bool weigh_particles(context *ctx, source *from, const box_axis axes[3]) {
    const box_config *box = &from->species->source.box;
    const generator *made = from->reader;
    double *weights = from->columns[WEIGHT_COLUMN].host;
    if (!generator_evaluate(ctx, from, &box->density, made->density, 0, weights))
        return false;
    const double volume =
        axes[0].spacing * axes[1].spacing * axes[2].spacing / (double)box->per_cell;
    for (int64_t row = 0; row < from->count; row++)
        weights[row] *= volume;
    return true;
}

/* All three shifts are evaluated at the undisplaced position. */
static bool displace_particles(context *ctx, source *from) {
    const generator *made = from->reader;
    const struct cleanup *mark = ctx->cleanups;
    double *shifts = context_allocate_array(ctx, 3 * from->count, sizeof *shifts);
    for (int i = 0; i < 3; i++)
        if (!shifts || !generator_evaluate(ctx, from, &from->species->source.box.displace[i],
                                           made->displace[i], -INFINITY, shifts + i * from->count))
            return false;
    for (int i = 0; i < 3; i++)
        for (int64_t row = 0; row < from->count; row++)
            from->columns[POSITION_COLUMNS + i].host[row] += shifts[i * from->count + row];
    context_release_to(ctx, mark);
    return true;
}

static bool generate(context *ctx, source *from) {
    const generator *made = from->reader;
    box_axis axes[3];
    lay_out(from, axes);
    if (!source_allocate_columns(ctx, from))
        return false;
    place_particles(from, axes);
    keep_rows(from, is_in_box, false);
    if (!weigh_particles(ctx, from, axes))
        return false;
    keep_rows(from, has_weight, true);
    return generator_draw_momenta(ctx, from, from->species->source.box.quiet) &&
           (!made->displace[0] || displace_particles(ctx, from));
}

bool box_open(context *ctx, source *opened) {
    const box_config *box = &opened->species->source.box;
    generator *made = generator_open(ctx, opened);
    if (!made || !generator_bind(ctx, opened, &box->density, &made->density))
        return false;
    /* A missing axis is 1 m long, so the weights of a flat grid count particles per metre. */
    const unit per_missing_length = unit_times(UNIT_ONE, config_si_unit(opened->settings, "m"),
                                               opened->settings->grid.dimensions - 3);
    source_add_field(opened, "weight", source_add_column(ctx, opened, per_missing_length));
    opened->columns[WEIGHT_COLUMN].used = true;
    for (int i = 0; i < 3; i++) {
        opened->columns[POSITION_COLUMNS + i].used = true;
        if (!generator_bind(ctx, opened, &box->displace[i], &made->displace[i]))
            return false;
    }
    box_axis axes[3];
    lay_out(opened, axes);
    const int64_t cells = axes[0].cells * axes[1].cells * axes[2].cells;
    if (cells > SILT_MAX_PARTICLES / box->per_cell)
        return REFUSE(ctx, "%s.per_cell: too large; the limit is %lld particles", opened->label,
                      SILT_MAX_PARTICLES);
    opened->count = cells * box->per_cell;
    opened->scratch_columns = made->displace[0] ? 3 : 1;
    opened->read = generate;
    return true;
}
