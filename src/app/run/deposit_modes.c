/* A deposit in azimuthal modes. The library deposits each term of the series
 *
 *   F(theta) = F[0] + sum over m of F[2m - 1] cos(m theta) + F[2m] sin(m theta)
 *
 * as further components on a plane of r and z. That plane has guard cells beyond the axis, which
 * are then folded back: what lies at -r lies at r, half a turn on. */
#include "app/run/deposit.h"

enum { GUARD_CELLS = 8 };

static bool is_vector(const deposit_config *given) {
    return given->form == VALUE_LIST && given->components == 3;
}

static const node *times(context *ctx, const node *a, const node *b) {
    return node_binary(ctx, a, OP_MULTIPLY, b);
}

static const node *wave(context *ctx, expression_op op, int mode, const node *angle) {
    return node_apply(ctx, op,
                      mode == 1 ? angle : times(ctx, node_number(ctx, mode, UNIT_ONE), angle), NULL,
                      NULL);
}

/* To a real and an imaginary part, or to r, theta and z. */
static void resolve(context *ctx, const deposit_config *given, const node *theta,
                    bound_expression *values) {
    if (!value_is_polar(given->form) && !is_vector(given))
        return;
    const node *a = values[0].tree, *b = values[1].tree, *angle = is_vector(given) ? theta : b;
    const node *cosine = wave(ctx, OP_COS, 1, angle), *sine = wave(ctx, OP_SIN, 1, angle);
    values[0].tree = times(ctx, a, cosine);
    values[1].tree = times(ctx, a, sine);
    if (!is_vector(given))
        return;
    values[0].tree = node_binary(ctx, values[0].tree, OP_ADD, times(ctx, b, sine));
    values[1].tree = node_binary(ctx, times(ctx, b, cosine), OP_SUBTRACT, values[1].tree);
}

bool deposit_expand_modes(context *ctx, deposit *of) {
    const deposit_config *given = of->config;
    const int components = given->components, terms = grid_terms(given->grid);
    deposit_config *expanded = context_allocate(ctx, 1, sizeof *expanded);
    *expanded = *given;
    expanded->form = VALUE_LIST;
    expanded->components = terms * components;
    of->config = expanded;
    for (deposit_part *part = of->parts; part < of->parts + of->part_count; part++) {
        bound_expression *plain = part->arrays[ARRAY_VALUES];
        bound_expression *all = context_allocate(ctx, (size_t)expanded->components, sizeof *all);
        const node *theta = NULL;
        TRY(species_bind(ctx, part->species, &given->grid->angle, &theta));
        resolve(ctx, given, theta, plain);
        for (int k = 0; k < expanded->components; k++) {
            const int term = k / components;
            all[k] = plain[k % components];
            if (term > 0)
                all[k].tree = times(ctx, all[k].tree,
                                    wave(ctx, term % 2 ? OP_COS : OP_SIN, (term + 1) / 2, theta));
        }
        part->arrays[ARRAY_VALUES] = all;
    }
    return true;
}

void deposit_guard_axis(deposit *of) {
    silt_axis *radial = &of->mesh.grid.axes[0];
    const int64_t cells = of->config->grid->axes[0].cells;
    radial->cells = cells + GUARD_CELLS;
    radial->lower = -GUARD_CELLS * radial->upper / (double)cells;
}

/* The guard sample that is a sample's mirror image; negative if it has none. */
static int64_t image_of(const silt_axis *radial, int64_t sample) {
    const bool on_nodes = radial->centering == SILT_NODE;
    return on_nodes && sample == 0 ? -1 : GUARD_CELLS - sample - !on_nodes;
}

/* The mean of 2 pi r over each sample's clouds, which is what a uniform density of 1 would give. It
 * is that very deposit, of Gauss's points in each half cell, so it holds for every shape and wall.
 */
static double *find_circumferences(context *ctx, const mesh *of) {
    static const double PLACES[] = {0.1127016653792583, 0.5, 0.8872983346207417};
    static const double SHARES[] = {5.0 / 18, 8.0 / 18, 5.0 / 18};
    silt_grid line = of->grid;
    silt_axis *radial = line.axes;
    const double spacing = radial->upper / (double)(radial->cells - GUARD_CELLS);
    const int64_t beyond = radial->boundary == SILT_OPEN ? GUARD_CELLS : 0;
    line.dimensions = 1;
    radial->cells += beyond;
    radial->upper += (double)beyond * spacing;
    const int64_t count = 6 * (radial->cells - GUARD_CELLS);
    double *places = context_allocate_array(ctx, 2 * count + radial->cells + 1, sizeof *places);
    if (!places)
        return NULL;
    double *areas = places + count, *sums = areas + count;
    for (int64_t k = 0; k < count; k++) {
        const int64_t half_cell = k / 3;
        places[k] = ((double)half_cell + PLACES[k % 3]) * spacing / 2;
        areas[k] = PIC_PI * places[k] * SHARES[k % 3] * spacing;
    }
    const silt_particles rings =
        SILT_PARTICLES(.count = count, .positions = {.data = places, .type = SILT_FLOAT64},
                       .values = {.data = areas, .type = SILT_FLOAT64});
    const silt_options options = SILT_OPTIONS(.backend = SILT_BACKEND_CPU, .per_volume = true);
    silt_report report = SILT_REPORT();
    if (silt_deposit(&line, &rings, &(silt_array){.data = sums, .type = SILT_FLOAT64}, &options,
                     &report) != SILT_OK) {
        (void)FAIL(ctx, "%s: %s", of->deposit->path, report.message);
        return NULL;
    }
    for (int64_t sample = 0; sample <= GUARD_CELLS; sample++)
        if (image_of(radial, sample) >= 0 && GUARD_CELLS + sample < of->shape[0])
            sums[GUARD_CELLS + sample] += sums[image_of(radial, sample)];
    return sums + GUARD_CELLS;
}

/* A field has one value on the axis, so only one mode lives there: 0, or 1 for a vector's r and
 * theta. Each other mode changes its sign across the axis as often as it differs from that one. */
static int order_at_axis(const deposit_config *given, int number) {
    const int mode = (number / given->components + 1) / 2;
    return mode - (is_vector(given) && number % 3 < 2);
}

/* A vector's mode 1 holds four numbers on the axis, of which two are its x and y. */
static void keep_x_and_y(double *sample) {
    double *cosine = sample + 3, *sine = sample + 6;
    const double x = cosine[0] / 2 - sine[1] / 2, y = sine[0] / 2 + cosine[1] / 2;
    cosine[0] = x;
    cosine[1] = sine[0] = y;
    sine[1] = -x;
}

bool deposit_fold_modes(context *ctx, const deposit *of) {
    const mesh *result = &of->mesh;
    const deposit_config *given = result->deposit;
    const silt_axis *radial = &result->grid.axes[0];
    double *numbers = result->data;
    const int64_t ring = result->shape[1] * result->components;
    const double *circumferences = given->per_volume ? find_circumferences(ctx, result) : NULL;
    bool finite = true;
    TRY(circumferences || !given->per_volume);
    for (int64_t sample = 0; sample < result->cut.planes.count - GUARD_CELLS; sample++) {
        const int64_t image = image_of(radial, sample);
        const bool on_axis = sample == 0 && image < 0;
        double *own = numbers + (GUARD_CELLS + sample) * ring;
        for (int64_t k = 0; k < ring; k++) {
            const int number = (int)(k % result->components), order = order_at_axis(given, number);
            const double folded =
                own[k] + (image < 0 ? 0 : (order % 2 ? -1 : 1) * numbers[image * ring + k]);
            own[k] = on_axis && order != 0 ? 0
                                           : folded * (number < given->components ? 1 : 2) /
                                                 (circumferences ? circumferences[sample] : 1);
            finite = finite && isfinite(own[k]);
        }
        for (int64_t k = 0; on_axis && is_vector(given) && given->grid->modes > 1 && k < ring;
             k += result->components)
            keep_x_and_y(own + k);
    }
    return finite;
}

mesh deposit_written_mesh(const deposit *of) {
    mesh written = of->mesh;
    if (written.deposit->grid->modes == 0)
        return written;
    const int64_t guards = written.cut.planes.count > 0 ? GUARD_CELLS : 0;
    if (written.data)
        written.data = (char *)written.data + guards * written.shape[1] * written.components *
                                                  (int64_t)mesh_element_size(written.type);
    written.grid.axes[0].cells -= GUARD_CELLS;
    written.grid.axes[0].lower = 0;
    written.shape[0] -= GUARD_CELLS;
    written.cut.planes.count -= guards;
    written.samples = written.cut.planes.count * written.shape[1];
    written.components = written.deposit->components;
    return written;
}
