/* The same number of particles in every cell of the grid, weighted by a density. A site of a
 * cell becomes a row if it lies in the box and has a weight. A cylindrical grid's cells are rings,
 * and the angle is their third axis. */
#include "pic/particles/angles.h"
#include "app/sources/generate.h"

enum { BLOCK_SITES = 1 << 16 };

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

/* The fewest of the sites that can tell all modes apart. */
static int64_t sites_on_ring(const grid_config *grid, int64_t per_cell) {
    int64_t sites = silt_min(grid_terms(grid), per_cell);
    while (per_cell % sites != 0)
        sites++;
    return sites;
}

static void lay_out(const source *from, box_axis axes[3]) {
    const grid_config *grid = &from->settings->grid;
    const box_config *box = &from->species->source.box;
    for (int axis = 0; axis < 3; axis++)
        axes[axis] = (box_axis){0, 1, 1, 1};
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const silt_axis *along = &grid->axes[axis];
        const row_range cells = pic_box_cells(along, box->lower[axis], box->upper[axis]);
        axes[axis] = (box_axis){cells.first, cells.count, silt_max(box->divisions[axis], 1),
                                (along->upper - along->lower) / (double)along->cells};
    }
    if (grid->modes > 0)
        axes[2] = (box_axis){
            0, 1, box->divisions[2] ? box->divisions[2] : sites_on_ring(grid, box->per_cell),
            2 * PIC_PI};
    if (box->divisions[0] == 0)
        divide_cells(box->per_cell / axes[2].divisions, grid->dimensions, axes);
}

static int64_t count_sites(const source *from, const box_axis axes[3]) {
    return axes[0].cells * axes[1].cells * axes[2].cells * from->species->source.box.per_cell;
}

/* The rows that one block of sites gives. */
typedef struct block {
    box_axis axes[3];
    int64_t sites, count;
    double *columns[GENERATED_COLUMNS]; /* positions and weights only */
    double *radii;        /* on a cylindrical grid, that give the sites their volumes */
    const double *shifts; /* of its quiet sites; see pic_lattice_shifts */
} block;

static const int BLOCK_COLUMNS[] = {POSITION_COLUMNS, POSITION_COLUMNS + 1, POSITION_COLUMNS + 2,
                                    WEIGHT_COLUMN};

static block *block_create(context *ctx, const source *from) {
    block *made = context_allocate(ctx, 1, sizeof *made);
    lay_out(from, made->axes);
    made->sites = count_sites(from, made->axes);
    for (int i = 0; i < LENGTH_OF(BLOCK_COLUMNS); i++)
        made->columns[BLOCK_COLUMNS[i]] =
            context_allocate(ctx, (size_t)silt_min(made->sites, BLOCK_SITES), sizeof(double));
    if (from->settings->grid.modes > 0)
        made->radii =
            context_allocate(ctx, (size_t)silt_min(made->sites, BLOCK_SITES), sizeof(double));
    const silt_grid grid = config_library_grid(&from->settings->grid, from->settings->shape);
    if (made->radii && from->species->source.box.quiet)
        made->shifts = pic_lattice_shifts(ctx, &grid, made->axes[0].divisions);
    return made;
}

static void place_particles(const source *from, int64_t first, block *into) {
    const grid_config *grid = &from->settings->grid;
    const source_config *wanted = &from->species->source;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < into->count; i++) {
        int64_t cell = (first + i) / wanted->box.per_cell,
                site = (first + i) % wanted->box.per_cell;
        if (grid->modes > 0) { /* the angle waits in y */
            const int64_t sites = wanted->box.quiet ? into->axes[2].divisions : 1;
            into->columns[POSITION_COLUMNS + 1][i] =
                pic_angle_on_ring(wanted->seed, (first + i) / sites, site % sites, sites);
            site /= sites;
        }
        for (int axis = grid->dimensions - 1; axis >= 0; axis--) {
            const box_axis *along = &into->axes[axis];
            const int stream = POSITION_COLUMNS + wanted->box.directions[axis];
            const double fraction =
                wanted->box.quiet
                    ? ((double)(site % along->divisions) + 0.5) / (double)along->divisions
                    : pic_uniform(wanted->seed, stream, first + i);
            const double in_cells = (double)(along->first + cell % along->cells) + fraction;
            into->columns[stream][i] = grid->axes[axis].lower + in_cells * along->spacing;
            cell /= along->cells;
            site /= along->divisions;
        }
    }
}

static bool is_in_box(const source *from, const block *of, int64_t row) {
    const box_config *box = &from->species->source.box;
    for (int axis = 0; axis < from->settings->grid.dimensions; axis++) {
        const double position = of->columns[POSITION_COLUMNS + box->directions[axis]][row];
        if (position < box->lower[axis] || position >= box->upper[axis])
            return false;
    }
    return true;
}

static bool has_weight(const source *from, const block *of, int64_t row) {
    (void)from;
    return of->columns[WEIGHT_COLUMN][row] > 0;
}

static void keep_rows(const source *from, block *of,
                      bool (*wanted)(const source *, const block *, int64_t)) {
    int64_t kept = 0;
    for (int64_t row = 0; row < of->count; row++) {
        if (!wanted(from, of, row))
            continue;
        for (int i = 0; i < LENGTH_OF(BLOCK_COLUMNS) && kept < row; i++)
            of->columns[BLOCK_COLUMNS[i]][kept] = of->columns[BLOCK_COLUMNS[i]][row];
        kept++;
    }
    of->count = kept;
}

/* Takes the sites from r and an angle to x and y. */
static void turn_sites(block *of) {
    double *x = of->columns[POSITION_COLUMNS], *y = of->columns[POSITION_COLUMNS + 1];
    const double spacing = of->axes[0].spacing, apart = spacing / (double)of->axes[0].divisions;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < of->count; row++) {
        double across[2] = {
            y[row], x[row] + (of->shifts ? of->shifts[(int64_t)(x[row] / apart)] * spacing : 0)};
        of->radii[row] = x[row];
        pic_leave_polar(across);
        x[row] = across[1];
        y[row] = across[0];
    }
}

/* On a cylindrical grid, it is yet to be multiplied by r. */
static double volume_of_site(const source *from, const box_axis axes[3]) {
    return axes[0].spacing * axes[1].spacing * axes[2].spacing /
           (double)from->species->source.box.per_cell;
}

double box_site_volume(const source *from, int64_t divisions[3]) {
    box_axis axes[3];
    lay_out(from, axes);
    for (int axis = 0; axis < 3; axis++)
        divisions[axis] = axes[axis].divisions;
    return volume_of_site(from, axes);
}

static bool fill_block(context *ctx, const source *from, int64_t index, block *into) {
    const generator *made = from->reader;
    double *weights = into->columns[WEIGHT_COLUMN];
    into->count = silt_min(BLOCK_SITES, into->sites - index * BLOCK_SITES);
    place_particles(from, index * BLOCK_SITES, into);
    keep_rows(from, into, is_in_box);
    if (into->radii)
        turn_sites(into);
    generator_point_at(from, (void *[]){into->columns[0], into->columns[1], into->columns[2]});
    const struct cleanup *mark = ctx->cleanups;
    if (!generator_evaluate(ctx, from, &from->species->source.box.density, made->density, 0,
                            into->count, weights))
        return false;
    context_release_to(ctx, mark);
    const double volume = volume_of_site(from, into->axes);
    for (int64_t row = 0; row < into->count; row++)
        weights[row] = weights[row] * volume * (into->radii ? into->radii[row] : 1);
    keep_rows(from, into, has_weight);
    return true;
}

static bool keeps_every_site(const source *from) {
    const box_config *box = &from->species->source.box;
    const node *density = ((const generator *)from->reader)->density;
    box_axis axes[3];
    lay_out(from, axes);
    bool all = node_is_number(density) && density->number * volume_of_site(from, axes) > 0;
    for (int axis = 0; axis < from->settings->grid.dimensions; axis++)
        all = all && box->lower[axis] == -INFINITY && box->upper[axis] == INFINITY;
    return all;
}

/* Momenta are drawn by row, so the rows before any range must be known. */
static bool count_rows(context *ctx, source *from) {
    generator *made = from->reader;
    if (keeps_every_site(from))
        return true;
    box_axis axes[3];
    lay_out(from, axes);
    const int64_t blocks = silt_divide_up(count_sites(from, axes), BLOCK_SITES);
    made->rows_before = context_allocate(ctx, (size_t)blocks + 1, sizeof *made->rows_before);
    const struct cleanup *mark = ctx->cleanups;
    block *scratch = block_create(ctx, from);
    for (int64_t index = 0; index < blocks; index++) {
        if (!fill_block(ctx, from, index, scratch))
            return false;
        made->rows_before[index + 1] = made->rows_before[index] + scratch->count;
    }
    context_release_to(ctx, mark);
    from->count = made->rows_before[blocks];
    return true;
}

static int64_t rows_before(const generator *made, int64_t index) {
    return made->rows_before ? made->rows_before[index] : index * BLOCK_SITES;
}

/* All three shifts are evaluated at the undisplaced position. */
static bool displace_particles(context *ctx, const source *from, int64_t count, void *const *into) {
    const generator *made = from->reader;
    double *shifts = context_allocate_array(ctx, 3 * count, sizeof *shifts);
    for (int i = 0; i < 3; i++)
        if (!shifts || !generator_evaluate(ctx, from, &from->species->source.box.displace[i],
                                           made->displace[i], -INFINITY, count, shifts + i * count))
            return false;
    for (int i = 0; i < 3; i++)
        for (int64_t row = 0; row < count; row++)
            ((double *)into[POSITION_COLUMNS + i])[row] += shifts[i * count + row];
    return true;
}

static bool generate(context *ctx, const source *from, row_range rows, void *const *into) {
    const generator *made = from->reader;
    const struct cleanup *mark = ctx->cleanups;
    block *scratch = block_create(ctx, from);
    for (int64_t index = rows.first / BLOCK_SITES, done = 0; done < rows.count; index++) {
        if (rows_before(made, index + 1) <= rows.first + done)
            continue;
        if (!fill_block(ctx, from, index, scratch))
            return false;
        const int64_t skipped = rows.first + done - rows_before(made, index);
        const int64_t taken = silt_min(scratch->count - skipped, rows.count - done);
        for (int i = 0; i < LENGTH_OF(BLOCK_COLUMNS); i++)
            memcpy((double *)into[BLOCK_COLUMNS[i]] + done,
                   scratch->columns[BLOCK_COLUMNS[i]] + skipped, (size_t)taken * sizeof(double));
        done += taken;
    }
    if (!generator_draw_momenta(ctx, from, from->species->source.box.quiet, rows, into) ||
        (made->displace[0] && !displace_particles(ctx, from, rows.count, into)))
        return false;
    context_release_to(ctx, mark);
    return true;
}

bool box_open(context *ctx, source *opened) {
    const box_config *box = &opened->species->source.box;
    generator *made = generator_open(ctx, opened);
    if (!made || !generator_bind(ctx, opened, &box->density, &made->density))
        return false;
    generator_add_weights(ctx, opened);
    for (int i = 0; i < 3; i++)
        TRY(generator_bind(ctx, opened, &box->displace[i], &made->displace[i]));
    box_axis axes[3];
    lay_out(opened, axes);
    const int64_t cells = axes[0].cells * axes[1].cells * axes[2].cells;
    const grid_config *grid = &opened->settings->grid;
    double slice = (double)box->per_cell; /* the sites that a window makes at once */
    for (int axis = 0; axis < grid->dimensions; axis++)
        slice *= axis == opened->settings->setup.window.axis ? 1 : (double)grid->axes[axis].cells;
    if (source_grows(opened) && slice > INT32_MAX)
        return REFUSE(ctx, "%s.per_cell: too large; a window may meet 2^31 particles in one move",
                      opened->label);
    if (cells > SILT_MAX_PARTICLES / box->per_cell)
        return REFUSE(ctx, "%s.per_cell: too large; the limit is %lld particles", opened->label,
                      SILT_MAX_PARTICLES);
    opened->count = cells * box->per_cell;
    opened->scratch_columns = made->displace[0] ? 3 : 1;
    opened->prepare = count_rows;
    opened->read = generate;
    return true;
}
