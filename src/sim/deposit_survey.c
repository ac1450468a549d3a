#include <inttypes.h>

#include "sim/deposit.h"

enum {
    EXPONENTS = 256,
    /* Narrowed values peak here: 2^36 of them sum within float32, and 1e-65 of the peak is normal.
     */
    PEAK_EXPONENT = 90,
    /* Beside a value 2^12 times heavier, a contribution keeps only 15 bits. */
    HEAVY_EXPONENT_GAP = 12
};

static double margin_round(double value) { return value == 0 ? 0.5 : fabs(value) / 2; }

/* `lowest` and `highest` are NaN where there are no particles. */
static void settle_axis(const grid_config *grid, int axis, double lowest, double highest,
                        silt_axis *along) {
    const bool auto_lower = grid->auto_lower[axis], auto_upper = grid->auto_upper[axis];
    along->lower = !auto_lower ? grid->axes[axis].lower : isnan(lowest) ? 0 : lowest;
    along->upper = !auto_upper ? grid->axes[axis].upper : isnan(highest) ? 0 : highest;
    if (along->upper > along->lower)
        return;
    const double anchor = auto_lower ? along->upper : along->lower;
    along->lower = anchor - (auto_lower ? margin_round(anchor) : 0);
    along->upper = anchor + (auto_upper ? margin_round(anchor) : 0);
}

bool deposit_settle_bounds(context *ctx, deposit *of) {
    silt_grid *grid = &of->mesh.grid;
    for (int axis = 0; axis < grid->dimensions; axis++)
        settle_axis(of->config->grid, axis, of->lowest_position[axis], of->highest_position[axis],
                    &grid->axes[axis]);
    of->bounds_settled = true;
    silt_report report = SILT_REPORT();
    return silt_grid_samples(grid, of->mesh.shape, &report) == SILT_OK ||
           REFUSE(ctx, "%s: the \"auto\" bounds make no grid (%s); give numbers",
                  of->config->grid->path, report.message);
}

bool deposit_measure(context *ctx, const backend *on, deposit *of, const staged_rows *rows) {
    return backend_extend_ranges(ctx, on, rows, rows->positions, rows->dimensions,
                                 of->lowest_position, of->highest_position);
}

static void warn_if_constant(context *ctx, const expression *of, double lowest, double highest) {
    if (lowest == highest)
        context_warn(ctx, "%s (\"%.100s\") is the same for every particle: a constant %.9g",
                     of->path, of->text, lowest);
}

/* Looks at the selected particles, inside the grid or not. */
static bool survey_selected(context *ctx, const backend *on, deposit *of, const staged_rows *rows) {
    double lowest[2] = {NAN, of->lowest_phase}, highest[2] = {NAN, of->highest_phase};
    if (!deposit_measure(ctx, on, of, rows) ||
        (!of->bounds_settled && !deposit_settle_bounds(ctx, of)) ||
        (rows->polar && !backend_extend_ranges(ctx, on, rows, rows->values, 2, lowest, highest)))
        return false;
    of->lowest_phase = lowest[1];
    of->highest_phase = highest[1];
    return true;
}

static bool finish_values(context *ctx, const backend *on, deposit *of, staged_rows *rows) {
    for (int axis = 0; axis < rows->dimensions; axis++) {
        const silt_axis *along = &of->mesh.grid.axes[axis];
        rows->lower[axis] = along->boundary == SILT_PERIODIC ? -INFINITY : along->lower;
        rows->upper[axis] = along->boundary == SILT_PERIODIC ? INFINITY : along->upper;
    }
    int64_t tally[ROW_STATES] = {0};
    if (!backend_run_pass(ctx, on, rows, PASS_FINISH) ||
        !backend_count(ctx, on, rows->count, rows->states, 1, ROW_STATES, tally))
        return false;
    for (int state = 0; state < ROW_STATES; state++)
        of->tally[state] += tally[state];
    double heaviest = NAN;
    return backend_extend_ranges(ctx, on, rows, rows->values, rows->components, of->lowest,
                                 of->highest) &&
           (!of->divisors ||
            backend_extend_ranges(ctx, on, rows, rows->weights, 1, &of->least_weight, &heaviest));
}

/* 0 where there are no particles. */
static double largest_of(const deposit *of, int component) {
    return fmax(0, fmax(-of->lowest[component], of->highest[component]));
}

/* The binary exponent of what `per_volume` multiplies by. */
static double volume_exponent(const deposit *of) {
    double exponent = 0;
    for (int axis = 0; axis < of->mesh.grid.dimensions && of->config->per_volume; axis++) {
        const silt_axis *along = &of->mesh.grid.axes[axis];
        exponent -= log2((along->upper - along->lower) / (double)along->cells);
    }
    return exponent;
}

/* Values that fit float32 as results keep that range, even if it is wider than the peak's. */
static double choose_factor(const deposit *of) {
    double largest = 0;
    for (int c = 0; c < of->config->components; c++)
        largest = fmax(largest, largest_of(of, c));
    if (largest == 0)
        return 1;
    const double exponent = ilogb(largest);
    const double shift = fmax(PEAK_EXPONENT - exponent,
                              fmin(floor(volume_exponent(of)), FLT_MAX_EXP - 2 - exponent));
    return ldexp(1, (int)fmin(shift, DBL_MAX_EXP / 2.0));
}

static void warn_of_underflow(context *ctx, const deposit *of) {
    for (int c = 0; c < of->config->components; c++) {
        const double largest = largest_of(of, c);
        if (largest > 0 && log2(largest) + volume_exponent(of) < FLT_MIN_EXP - 1) {
            context_warn(ctx,
                         "deposit '%s': values of %.2g and less underflow float32; set "
                         "\"precision\": \"float64\", or scale the value",
                         of->config->name, exp2(log2(largest) + volume_exponent(of)));
            return;
        }
    }
}

/* Whether nine in ten values that are not 0 are far lighter than the heaviest. */
static bool has_few_heavy(const int64_t counts[EXPONENTS]) {
    int64_t total = 0, heavy = 0;
    int top = 0;
    for (int exponent = 1; exponent < EXPONENTS; exponent++) {
        total += counts[exponent];
        top = counts[exponent] > 0 ? exponent : top;
    }
    for (int exponent = top; exponent > 0 && exponent > top - HEAVY_EXPONENT_GAP; exponent--)
        heavy += counts[exponent];
    return heavy < total && heavy <= silt_max(1, total / 10);
}

static bool narrow_values(context *ctx, const backend *on, const deposit *of, staged_rows *rows) {
    rows->factor = choose_factor(of);
    rows->narrowed = backend_allocate(ctx, on, rows->count * rows->components, sizeof(float));
    rows->exponents = backend_allocate(ctx, on, rows->count * rows->components, 1);
    if (!rows->narrowed || !rows->exponents || !backend_run_pass(ctx, on, rows, PASS_NARROW))
        return false;
    backend_free_early(ctx, on, rows->values);
    rows->values = NULL;
    if (of->settings->accumulation != SILT_REPRODUCIBLE)
        return true;
    int64_t(*counts)[EXPONENTS] = context_allocate(ctx, (size_t)rows->components, sizeof *counts);
    if (!backend_count(ctx, on, rows->count, rows->exponents, rows->components, EXPONENTS,
                       counts[0]) ||
        !ranks_reduce(ctx, counts, (int64_t)rows->components * EXPONENTS, RANKS_SUM_INTEGERS))
        return false;
    for (int c = 0; c < rows->components; c++)
        if (has_few_heavy(counts[c]))
            context_warn(
                ctx,
                "deposit '%s': a few particles outweigh the rest by thousands of times, which "
                "costs those within 32 cells of them accuracy; set \"precision\": \"float64\"",
                of->config->name);
    return true;
}

bool deposit_survey(context *ctx, const backend *on, deposit *of, staged_rows *rows) {
    if (!survey_selected(ctx, on, of, rows) || !finish_values(ctx, on, of, rows))
        return false;
    if (of->config->reduce != SILT_SUM)
        return true;
    for (int c = 0; c < rows->components; c++)
        if (isinf(largest_of(of, c)))
            return FAIL(ctx, "%s: weight*value overflows float64; scale the value down",
                        of->config->path);
    double totals[SILT_MAX_COMPONENTS];
    if (!backend_reduce(ctx, on, rows, rows->values, rows->components, SILT_SUM, totals))
        return false;
    for (int c = 0; c < rows->components; c++)
        of->totals[c] += totals[c];
    return !deposit_narrows_values(of) || narrow_values(ctx, on, of, rows);
}

static bool add_up_ranks(context *ctx, deposit *of) {
    for (deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        if (!ranks_reduce(ctx, &part->skipped, 1, RANKS_SUM_INTEGERS))
            return false;
    return ranks_reduce(ctx, of->tally, ROW_STATES, RANKS_SUM_INTEGERS) &&
           ranks_reduce(ctx, of->totals, of->config->components, RANKS_SUM_REALS) &&
           ranks_reduce(ctx, of->lost, of->config->components, RANKS_SUM_REALS);
}

bool deposit_conclude(context *ctx, deposit *of) {
    const deposit_config *wanted = of->config;
    if (!add_up_ranks(ctx, of))
        return false;
    for (const deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        if (part->skipped > 0)
            context_warn(ctx,
                         "deposit '%s': skipped %" PRId64 " invalid particle%s of species '%s'",
                         wanted->name, part->skipped, part->skipped > 1 ? "s" : "",
                         part->species->config->name);
    /* One particle alone is no sign of a mistake. */
    const bool several = of->tally[ROW_USED] + of->tally[ROW_OUTSIDE] > 1;
    for (int axis = 0; axis < wanted->grid->dimensions && several; axis++)
        warn_if_constant(ctx, &wanted->grid->coordinates[axis], of->lowest_position[axis],
                         of->highest_position[axis]);
    if (several && value_is_polar(wanted->form))
        warn_if_constant(ctx, of->parts[0].values[1].origin, of->lowest_phase, of->highest_phase);
    if (of->tally[ROW_USED] == 0 && of->tally[ROW_OUTSIDE] > 0)
        context_warn(ctx,
                     "deposit '%s': every particle is outside the grid; check %s.lower and "
                     "upper, or use \"auto\"",
                     wanted->name, wanted->grid->path);
    if (!of->settings->float64)
        warn_of_underflow(ctx, of);
    return true;
}
