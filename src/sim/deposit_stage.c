#include "sim/deposit.h"

double deposit_staged_bytes(const deposit *of, int64_t rows) {
    const deposit_config *wanted = of->config;
    const int doubles = wanted->grid->dimensions + wanted->components +
                        (wanted->weight.tree != NULL) + deposit_has_conditions(of);
    const double narrowed =
        deposit_narrows_values(of) ? wanted->components * (sizeof(float) + 1.0) : 0;
    /* Slabs take each row up to twice, if rows lie evenly. A round's also wait to be sent. */
    const double records = 2 * ((double)rows + (double)silt_min(rows, RANKS_ROWS_A_ROUND));
    const double dealt = records * doubles * 8.0 + (double)rows * sizeof(int32_t);
    return (double)rows * (doubles * 8.0 + narrowed + 2) + (of->in_slabs ? dealt : 0);
}

static bool allocate_rows(context *ctx, const backend *on, const deposit *of, staged_rows *rows) {
    const deposit_config *wanted = of->config;
    const int64_t count = deposit_row_count(of);
    *rows =
        (staged_rows){.count = count,
                      .dimensions = wanted->grid->dimensions,
                      .components = wanted->components,
                      .polar = value_is_polar(wanted->form),
                      .weigh = wanted->reduce == SILT_SUM,
                      .allow_infinities = wanted->reduce == SILT_MIN || wanted->reduce == SILT_MAX};
    rows->allow_infinities = rows->allow_infinities && !rows->polar;
    rows->positions = backend_allocate(ctx, on, count * rows->dimensions, sizeof(double));
    rows->states = backend_allocate(ctx, on, count, 1);
    rows->mask = backend_allocate(ctx, on, count, 1);
    if (rows->components > 0)
        rows->values = backend_allocate(ctx, on, count * rows->components, sizeof(double));
    if (wanted->weight.tree)
        rows->weights = backend_allocate(ctx, on, count, sizeof(double));
    if (deposit_has_conditions(of))
        rows->conditions = backend_allocate(ctx, on, count, sizeof(double));
    return !ctx->message;
}

/* Where one expression's results go: data[row*stride + offset]. */
typedef struct staged_column {
    const bound_expression *bound;
    double *data;
    int stride, offset;
    bool may_be_infinite;
} staged_column;

enum { MAX_STAGED_COLUMNS = 2 + 3 + SILT_MAX_COMPONENTS };

static int list_columns(const deposit_part *part, const staged_rows *rows, staged_column *columns) {
    int count = 0;
    if (rows->conditions)
        columns[count++] = (staged_column){&part->where, rows->conditions, 1, 0, true};
    for (int axis = 0; axis < rows->dimensions; axis++)
        columns[count++] = (staged_column){&part->coordinates[axis], rows->positions,
                                           rows->dimensions, axis, false};
    if (rows->weights)
        columns[count++] = (staged_column){&part->weight, rows->weights, 1, 0, false};
    for (int c = 0; c < rows->components; c++)
        columns[count++] = (staged_column){&part->values[c], rows->values, rows->components, c,
                                           rows->allow_infinities};
    return count;
}

static double *place_of(const staged_column *staged, int64_t row) {
    return staged->data + row * staged->stride + staged->offset;
}

static bool evaluate_part(context *ctx, const backend *on, const deposit_part *part,
                          const staged_rows *rows, int64_t first) {
    staged_column columns[MAX_STAGED_COLUMNS];
    const int count = list_columns(part, rows, columns);
    for (int i = 0; i < count && part->species->source.held.count > 0; i++)
        if (!backend_upload_columns(ctx, on, columns[i].bound->tree,
                                    part->species->source.held.count) ||
            !backend_evaluate(ctx, on, columns[i].bound->tree, part->species->source.held.count,
                              place_of(&columns[i], first), columns[i].stride))
            return false;
    return true;
}

static bool find_first_invalid(context *ctx, const backend *on, const uint8_t *states,
                               int64_t count, int64_t *row) {
    uint8_t *copy = context_allocate_array(ctx, count, 1);
    if (!copy || !backend_copy(ctx, on, copy, states, (size_t)count))
        return false;
    for (*row = 0; *row + 1 < count && copy[*row] != ROW_INVALID;)
        ++*row;
    return true;
}

/* Names the first expression that is at fault in the part's first invalid row. */
static bool refuse_invalid(context *ctx, const backend *on, const deposit_part *part,
                           const staged_rows *rows, int64_t first) {
    const species *of = part->species;
    staged_column columns[MAX_STAGED_COLUMNS];
    const int count = list_columns(part, rows, columns);
    int64_t row = 0;
    if (!find_first_invalid(ctx, on, rows->states + first, of->source.held.count, &row))
        return false;
    for (int i = 0; i < count; i++) {
        double value = 0;
        if (!backend_copy(ctx, on, &value, place_of(&columns[i], first + row), sizeof value))
            return false;
        if (isnan(value) || (isinf(value) && !columns[i].may_be_infinite))
            return REFUSE(
                ctx, "%s: %s (\"%.100s\") is %s%s; correct it, or set %s.on_invalid to \"skip\"",
                source_locate(ctx, &of->source, row), columns[i].bound->origin->path,
                columns[i].bound->origin->text, isnan(value) ? "not a number" : "infinite",
                of->uses_speed ? " (as it is where vx, vy and vz reach a speed of c)" : "",
                of->config->path);
    }
    return REFUSE(ctx, "%s is invalid", source_locate(ctx, &of->source, row));
}

static bool check_part(context *ctx, const backend *on, deposit_part *part, const staged_rows *rows,
                       int64_t first) {
    const species *checked = part->species;
    int64_t tally[ROW_STATES] = {0};
    if (checked->source.held.count ==
        0) /* its rows would start past the end of the device's array */
        return true;
    if (!backend_count(ctx, on, checked->source.held.count, rows->states + first, 1, ROW_STATES,
                       tally))
        return false;
    part->skipped += tally[ROW_INVALID];
    return tally[ROW_INVALID] == 0 || checked->config->skip_invalid ||
           refuse_invalid(ctx, on, part, rows, first);
}

bool deposit_stage(context *ctx, const backend *on, deposit *of, staged_rows *rows) {
    if (!allocate_rows(ctx, on, of, rows))
        return false;
    const deposit_part *end = of->parts + of->part_count;
    int64_t first = 0;
    for (const deposit_part *part = of->parts; part < end;
         first += part++->species->source.held.count)
        if (!evaluate_part(ctx, on, part, rows, first))
            return false;
    if (!backend_run_pass(ctx, on, rows, PASS_SCREEN))
        return false;
    first = 0;
    for (deposit_part *part = of->parts; part < end; first += part++->species->source.held.count)
        if (!check_part(ctx, on, part, rows, first))
            return false;
    return true;
}
