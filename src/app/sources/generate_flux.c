/* Particles that a wall emits: the same number from each of its cells in every step, weighted by a
 * flux. Each is given as it is at the end of its step, after a random share of that. */
#include "app/sources/generate.h"

enum { AGE_STREAM = GENERATED_COLUMNS };

/* In thermal spreads. Next to nothing of such a plasma would reach the wall. */
#define MOST_BACKWARD_DRIFT 8

/* Of s*exp(-(s - drift)^2/2), from `speed` upwards. */
static double flux_beyond(double speed, double drift) {
    const double excess = speed - drift;
    return exp(-excess * excess / 2) + drift * sqrt(M_PI / 2) * erfc(excess * M_SQRT1_2);
}

/* A speed across a wall in a drifting Maxwellian, where faster particles cross more often. Both are
 * in thermal spreads. The tail's logarithm is concave, so Newton's method converges from above. */
static double crossing_speed(double drift, double uniform) {
    const double tail = uniform * flux_beyond(0, drift);
    double speed = fmax(drift, 0) + 1 + sqrt(-2 * log(uniform));
    for (double step = 1; step > 1e-9 * (1 + fabs(drift)) && speed > 0;) {
        const double beyond = flux_beyond(speed, drift), excess = speed - drift;
        step = log(tail / beyond) * beyond / (speed * exp(-excess * excess / 2));
        speed -= step;
    }
    return fmax(speed, 0);
}

static const flux_config *flux_of(const source *from) { return &from->species->source.flux; }

int64_t flux_rows_a_step(const source *from) {
    const grid_config *grid = &from->settings->grid;
    double rows = (double)flux_of(from)->per_cell;
    for (int axis = 0; axis < grid->dimensions; axis++)
        rows *= axis == flux_of(from)->axis ? 1 : (double)grid->axes[axis].cells;
    return (int64_t)fmin(rows, (double)MAX_SOURCE_ROWS);
}

/* Gives the area of wall that each particle stands for. */
static double place_on_wall(const source *from, row_range rows, void *const *into) {
    const grid_config *grid = &from->settings->grid;
    const flux_config *flux = flux_of(from);
    double area = 1 / (double)flux->per_cell;
    int64_t stride = flux->per_cell;
    for (int i = 0; i < 3; i++)
        memset(into[POSITION_COLUMNS + i], 0, (size_t)rows.count * sizeof(double));
    for (int axis = grid->dimensions - 1; axis >= 0; axis--) {
        const silt_axis *along = &grid->axes[axis];
        const int stream = POSITION_COLUMNS + flux->directions[axis];
        const double spacing = (along->upper - along->lower) / (double)along->cells;
        const double wall = flux->side == PIC_BELOW ? along->lower : along->upper;
        double *positions = into[stream];
#pragma omp parallel for schedule(static) if (rows.count > 4096)
        for (int64_t i = 0; i < rows.count; i++) {
            const int64_t row = rows.first + i, cell = row / stride % along->cells;
            const double fraction = pic_uniform(from->species->source.seed, stream, row);
            positions[i] =
                axis == flux->axis ? wall : along->lower + ((double)cell + fraction) * spacing;
        }
        stride *= axis == flux->axis ? 1 : along->cells;
        area *= axis == flux->axis ? 1 : spacing;
    }
    return area;
}

static bool draw_normal_momenta(context *ctx, const source *from, int normal, row_range rows,
                                double *momenta) {
    const source_config *wanted = &from->species->source;
    const generator *made = from->reader;
    const double inward = wanted->flux.side == PIC_BELOW ? 1 : -1;
    double *spreads = context_allocate(ctx, (size_t)rows.count, sizeof *spreads);
    memset(momenta, 0, (size_t)rows.count * sizeof *momenta);
    TRY((!made->drift[normal] ||
         generator_evaluate(ctx, from, &wanted->drift[normal], made->drift[normal], -INFINITY,
                            rows.count, momenta)) &&
        (!made->thermal[normal] ||
         generator_evaluate(ctx, from, &wanted->thermal[normal], made->thermal[normal], 0,
                            rows.count, spreads)));
    for (int64_t i = 0; i < rows.count; i++)
        if (inward * momenta[i] < -MOST_BACKWARD_DRIFT * spreads[i])
            return REFUSE(ctx,
                          "%s: %g points out of the grid, so no particle would enter; from the %s "
                          "wall it must be %s",
                          wanted->drift[normal].path, momenta[i], inward > 0 ? "lower" : "upper",
                          inward > 0 ? "positive" : "negative");
#pragma omp parallel for schedule(static) if (rows.count > 512)
    for (int64_t i = 0; i < rows.count; i++) {
        const double drift = inward * momenta[i] / spreads[i];
        const double uniform = pic_uniform(wanted->seed, MOMENTUM_COLUMNS + normal, rows.first + i);
        if (drift < 0x1p40) /* else the spread is lost in rounding */
            momenta[i] = inward * spreads[i] * crossing_speed(drift, uniform);
    }
    return true;
}

static void fly(const source *from, row_range rows, void *const *into) {
    const pic_setup *setup = &from->settings->setup;
    double *const u[3] = {into[MOMENTUM_COLUMNS], into[MOMENTUM_COLUMNS + 1],
                          into[MOMENTUM_COLUMNS + 2]};
#pragma omp parallel for schedule(static) if (rows.count > 4096)
    for (int64_t i = 0; i < rows.count; i++) {
        const double square = u[0][i] * u[0][i] + u[1][i] * u[1][i] + u[2][i] * u[2][i];
        const double gamma = setup->relativistic ? sqrt(1 + square / (setup->c * setup->c)) : 1;
        const double age =
            setup->dt * pic_uniform(from->species->source.seed, AGE_STREAM, rows.first + i);
        for (int axis = 0; axis < setup->grid.dimensions; axis++) {
            const int direction = setup->directions[axis];
            ((double *)into[POSITION_COLUMNS + direction])[i] += age * u[direction][i] / gamma;
        }
    }
}

static bool generate(context *ctx, const source *from, row_range rows, void *const *into) {
    const flux_config *flux = flux_of(from);
    const int normal = flux->directions[flux->axis];
    const int64_t step = rows.first / flux_rows_a_step(from);
    const double dt = from->settings->setup.dt, area = place_on_wall(from, rows, into);
    generator *made = from->reader;
    double *weights = into[WEIGHT_COLUMN];
    made->clock.value = ((double)step + 0.5) * dt;
    TRY(generator_draw_momenta(ctx, from, false, rows, into) &&
        draw_normal_momenta(ctx, from, normal, rows, into[MOMENTUM_COLUMNS + normal]) &&
        generator_evaluate(ctx, from, &flux->rate, made->density, 0, rows.count, weights));
    for (int64_t i = 0; i < rows.count; i++)
        weights[i] *= area * dt;
    fly(from, rows, into);
    return true;
}

bool flux_open(context *ctx, source *opened) {
    generator *made = generator_open(ctx, opened);
    TRY(made && generator_bind(ctx, opened, &flux_of(opened)->rate, &made->density));
    generator_add_weights(ctx, opened);
    for (int i = 0; i < 3; i++)
        opened->arrays[MOMENTUM_COLUMNS + i].needed = true;
    opened->is_particle = node_binary(ctx, opened->fields[WEIGHT_COLUMN].value, OP_GREATER,
                                      node_number(ctx, 0, UNIT_UNKNOWN));
    opened->read = generate;
    const int64_t a_step = flux_rows_a_step(opened);
    return (a_step <= INT32_MAX && opened->settings->steps <= MAX_SOURCE_ROWS / a_step) ||
           REFUSE(
               ctx,
               "%s.per_cell: too large; a flux may emit 2^31 particles in a step, and 2^48 in all",
               opened->label);
}
