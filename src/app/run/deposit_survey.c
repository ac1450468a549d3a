/* What the program learns from a deposit's rows: faults, "auto" bounds, totals and warnings. */
#include <inttypes.h>

#include "app/run/deposit.h"

void deposit_begin(deposit *of) {
    of->has_rows = false;
    of->rows = row_survey_empty();
    for (int c = 0; c < of->config->components; c++) {
        of->values[c] = value_survey_empty();
        of->lost[c] = 0;
    }
    for (int p = 0; p < of->part_count; p++)
        of->parts[p].skipped = 0;
}

static bool refuse_number(context *ctx, const species *of, int64_t row, const expression *origin,
                          double number) {
    return REFUSE(ctx, "%s: %s (\"%.100s\") is %s%s; correct it, or set %s.on_invalid to \"skip\"",
                  source_locate(ctx, &of->source, row), origin->path, origin->text,
                  isnan(number)   ? "not a number"
                  : isinf(number) ? "infinite"
                                  : "negative",
                  of->uses_speed ? " (as it is where vx, vy and vz reach a speed of c)" : "",
                  of->config->path);
}

/* Names the first expression that is at fault. If no number is, the condition was NaN. */
static bool refuse_invalid(context *ctx, const device *on, const deposit *of,
                           const deposit_part *part, staged_rows *rows, int64_t row) {
    column *ids = &part->species->source.held_ids;
    if (ids->device)
        TRY(ids->host = device_download(ctx, on, ids->device, rows->count, sizeof(uint64_t)));
    for (int array = 0; array < ARRAYS; array++) {
        for (int i = 0; i < of->widths[array]; i++) {
            const stored_column at = stored_from_row(staged_columns(rows, array)[i], row);
            float narrow = 0;
            double number = 0; /* an integer is never at fault */
            if (at.type <= SILT_FLOAT64 &&
                !device_copy(ctx, on, at.type == SILT_FLOAT32 ? (void *)&narrow : &number, at.data,
                             (size_t)stored_size(at.type)))
                return false;
            number += narrow;
            if (isnan(number) || (array == ARRAY_RADII && number < 0) ||
                (isinf(number) && !(array == ARRAY_VALUES && rows->allow_infinities)))
                return refuse_number(ctx, part->species, row, part->arrays[array][i].origin,
                                     number);
        }
    }
    return refuse_number(ctx, part->species, row, part->arrays[ARRAY_CONDITIONS]->origin, NAN);
}

/* Surveys the part's rows, which come first in `rest`, and takes them off it. */
static bool survey_part(context *ctx, const device *on, deposit *of, deposit_part *part,
                        staged_rows *rest) {
    row_survey found = row_survey_empty();
    rest->count = part->species->source.held.count;
    if (rest->count > 0 && !rows_survey(ctx, on, rest, &found, of->values))
        return false;
    if (found.tally[ROW_INVALID] > 0 && !part->species->config->skip_invalid)
        return refuse_invalid(ctx, on, of, part, rest, found.first_invalid);
    part->skipped += found.tally[ROW_INVALID];
    row_survey_merge(&of->rows, &found);
    for (int array = 0; array < ARRAYS; array++)
        for (stored_column *next = staged_columns(rest, array);
             next < staged_columns(rest, array) + of->widths[array]; next++)
            *next = stored_from_row(*next, rest->count);
    rest->mask = rest->mask ? rest->mask + rest->count : NULL;
    return true;
}

/* A bound that is still "auto" will leave no row outside. */
static void set_bounds(const deposit *of, staged_rows *rows) {
    const grid_config *grid = of->config->grid;
    for (int axis = 0; axis < rows->dimensions; axis++) {
        const silt_axis *along = &of->mesh.grid.axes[axis];
        const bool periodic = along->boundary == SILT_PERIODIC, open = !of->bounds_settled;
        rows->lower[axis] = periodic || (open && grid->auto_lower[axis]) ? -INFINITY : along->lower;
        rows->upper[axis] = periodic || (open && grid->auto_upper[axis]) ? INFINITY : along->upper;
        rows->overhang[axis] = deposit_has_radii(of) && along->boundary == SILT_OPEN;
    }
}

bool deposit_survey(context *ctx, const device *on, deposit *of, staged_rows *rows) {
    const int64_t used_before = of->rows.tally[ROW_USED];
    set_bounds(of, rows);
    staged_rows rest = *rows;
    for (deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        if (!survey_part(ctx, on, of, part, &rest))
            return false;
    rows->all_used = of->rows.tally[ROW_USED] - used_before == rows->count;
    if (rows->all_used) {
        device_free_early(ctx, on, rows->mask);
        rows->mask = NULL;
    }
    for (int c = 0; c < rows->components && !deposit_seeks_extremes(of); c++)
        if (isinf(of->values[c].largest * of->scale))
            return FAIL(ctx, "%s: weight*value overflows float64; scale the value down",
                        of->config->path);
    return true;
}

static bool merge_rows_of_ranks(context *ctx, row_survey *rows) {
    const row_survey *all = ranks_gather(ctx, rows, sizeof *rows);
    *rows = row_survey_empty();
    for (int rank = 0; all && rank < ranks_count(); rank++)
        row_survey_merge(rows, &all[rank]);
    return all != NULL;
}

static double margin_round(double value) { return value == 0 ? 0.5 : fabs(value) / 2; }

static void settle_axis(const grid_config *grid, int axis, number_range found, silt_axis *along) {
    const bool auto_lower = grid->auto_lower[axis], auto_upper = grid->auto_upper[axis];
    const bool empty = found.lowest > found.highest;
    along->lower = !auto_lower ? grid->axes[axis].lower : empty ? 0 : found.lowest;
    along->upper = !auto_upper ? grid->axes[axis].upper : empty ? 0 : found.highest;
    if (along->upper > along->lower)
        return;
    const double anchor = auto_lower ? along->upper : along->lower;
    along->lower = anchor - (auto_lower ? margin_round(anchor) : 0);
    along->upper = anchor + (auto_upper ? margin_round(anchor) : 0);
}

bool deposit_settle_bounds(context *ctx, deposit *of) {
    silt_grid *grid = &of->mesh.grid;
    row_survey all = of->rows;
    if (of->bounds_settled)
        return true;
    if (!merge_rows_of_ranks(ctx, &all))
        return false;
    for (int axis = 0; axis < grid->dimensions; axis++)
        settle_axis(of->config->grid, axis, all.positions[axis], &grid->axes[axis]);
    if (of->config->grid->modes > 0)
        deposit_guard_axis(of);
    of->bounds_settled = true;
    silt_report report = SILT_REPORT();
    return silt_grid_samples(grid, of->mesh.shape, &report) == SILT_OK ||
           REFUSE(ctx, "%s: the \"auto\" bounds make no grid (%s); give numbers",
                  of->config->grid->path, report.message);
}

static void warn_if_constant(context *ctx, const expression *of, number_range found) {
    if (found.lowest == found.highest)
        context_warn(ctx, "%s (\"%.100s\") is the same for every particle: a constant %.9g",
                     of->path, of->text, found.lowest);
}

/* The library wraps what lies beyond a periodic axis. */
static void warn_if_folded(context *ctx, const deposit *of, int axis) {
    const number_range found = of->rows.positions[axis];
    for (const deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        source_warn_if_folded(ctx, &part->species->source, of->config->grid, axis,
                              found.highest - found.lowest);
}

/* The binary exponent of what the values or terms are multiplied by. */
static double scale_exponent(const deposit *of) {
    double exponent = log2(fabs(of->scale));
    for (int axis = 0; axis < of->mesh.grid.dimensions && of->config->per_volume; axis++) {
        const silt_axis *along = &of->mesh.grid.axes[axis];
        exponent -= log2((along->upper - along->lower) / (double)along->cells);
    }
    return exponent;
}

static void warn_of_underflow(context *ctx, const deposit *of) {
    for (const value_survey *next = of->values; next < of->values + of->config->components;
         next++) {
        const double largest = of->config->reduce == SILT_SUM
                                   ? next->largest
                                   : fmax(-next->values.lowest, next->values.highest);
        if (largest > 0 && log2(largest) + scale_exponent(of) < FLT_MIN_EXP - 1) {
            context_warn(ctx,
                         "deposit '%s': values of %.2g and less underflow float32; set "
                         "\"precision\": \"float64\", or scale the value",
                         of->config->name, exp2(log2(largest) + scale_exponent(of)));
            return;
        }
    }
}

static bool add_up_ranks(context *ctx, deposit *of) {
    const int components = of->config->components;
    for (deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        if (!ranks_reduce(ctx, &part->skipped, 1, RANKS_SUM_INTEGERS))
            return false;
    const value_survey *all = ranks_gather(ctx, of->values, (size_t)components * sizeof *all);
    for (int c = 0; all && c < components; c++) {
        of->values[c] = value_survey_empty();
        for (int rank = 0; rank < ranks_count(); rank++)
            value_survey_merge(&of->values[c], &all[rank * components + c]);
    }
    return all && merge_rows_of_ranks(ctx, &of->rows) &&
           ranks_reduce(ctx, of->lost, components, RANKS_SUM_REALS);
}

double deposit_total(const deposit *of, int component) {
    return (of->values[component].total + of->values[component].remainder) * of->scale + 0.0;
}

bool deposit_conclude(context *ctx, deposit *of) {
    const deposit_config *wanted = of->config;
    const int64_t *tally = of->rows.tally;
    if (!add_up_ranks(ctx, of))
        return false;
    for (const deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        if (part->skipped > 0)
            context_warn(ctx,
                         "deposit '%s': skipped %" PRId64 " invalid particle%s of species '%s'",
                         wanted->name, part->skipped, part->skipped > 1 ? "s" : "",
                         part->species->config->name);
    /* One particle alone is no sign of a mistake. */
    const bool several = tally[ROW_USED] + tally[ROW_OUTSIDE] > 1;
    for (int axis = 0; axis < wanted->grid->dimensions && several; axis++)
        warn_if_constant(ctx, &wanted->grid->coordinates[axis], of->rows.positions[axis]);
    for (int axis = 0; axis < wanted->grid->dimensions; axis++)
        warn_if_folded(ctx, of, axis);
    if (several && value_is_polar(wanted->form))
        warn_if_constant(ctx, of->parts[0].arrays[ARRAY_VALUES][1].origin, of->rows.phase);
    if (tally[ROW_USED] == 0 && tally[ROW_OUTSIDE] > 0)
        context_warn(ctx,
                     "deposit '%s': every particle is outside the grid; check %s.lower and "
                     "upper, or use \"auto\"",
                     wanted->name, wanted->grid->path);
    if (!of->settings->float64)
        warn_of_underflow(ctx, of);
    return true;
}
