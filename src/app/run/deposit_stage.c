/* The arrays that the library gets. A source's column is lent as it lies, where it can be. Only an
 * expression, or the rows of several species, are evaluated into an array of their own. */
#include "app/run/deposit.h"

static int64_t held_rows(const deposit_part *part) { return part->species->source.held.count; }

/* NULL unless exactly one part has rows now. */
static const deposit_part *only_part(const deposit *of) {
    const int64_t count = deposit_row_count(of);
    for (const deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        if (count > 0 && held_rows(part) == count)
            return part;
    return NULL;
}

/* Polar values are overwritten, and several ranks fetch a GPU's columns one by one. */
static bool can_lend(const device *on, const deposit *of, const deposit_part *part,
                     deposit_array array, int index) {
    const node *tree = part ? part->arrays[array][index].tree : NULL;
    return tree && tree->op == OP_COLUMN && !tree->column->uniform &&
           column_numbers(tree->column, true).type == of->types[array] &&
           !(array == ARRAY_VALUES && value_is_polar(of->config->form)) &&
           !(on->gpu && ranks_several());
}

/* The survey marks the rows that are skipped, and those that no slab needs. */
static bool needs_mask(const deposit *of) {
    bool needed = deposit_has_conditions(of) || of->may_be_cut;
    for (const deposit_part *part = of->parts; part < of->parts + of->part_count; part++)
        needed = needed || part->species->config->skip_invalid;
    return needed;
}

double deposit_staged_bytes(const device *on, const deposit *of, int64_t rows) {
    const deposit_part *part = of->part_count == 1 ? of->parts : NULL;
    double row_bytes = needs_mask(of);
    for (int array = 0; array < ARRAYS; array++)
        for (int i = 0; i < of->widths[array]; i++)
            row_bytes += can_lend(on, of, part, array, i) ? 0 : stored_size(of->types[array]);
    return (double)rows * row_bytes + deposit_exchanged_bytes(of, rows);
}

typedef struct reader {
    context *ctx;
    source *from;
} reader;

static bool leave_column(column *stored, void *data) {
    const reader *last = data;
    if (--stored->readers == 0)
        source_drop_column(last->ctx, last->from, stored);
    return true;
}

/* Columns that nothing will read again make room for the library's scratch memory. */
static void finish_reading(context *ctx, const deposit *of, const deposit_part *part,
                           const node *tree) {
    if (config_only_deposits(of->settings) && !of->streamed)
        node_visit_columns(tree, leave_column, &(reader){ctx, &part->species->source});
}

static bool evaluate(context *ctx, const device *on, const deposit *of, deposit_array array,
                     int index, silt_type type, stored_column *made) {
    *made =
        (stored_column){device_allocate(ctx, on, deposit_row_count(of), (size_t)stored_size(type)),
                        stored_size(type), type};
    int64_t first = 0;
    for (const deposit_part *part = of->parts; part < of->parts + of->part_count; part++) {
        const node *tree = part->arrays[array][index].tree;
        if (held_rows(part) == 0)
            continue;
        if (!made->data || !rows_upload_columns(ctx, on, tree, held_rows(part)) ||
            !rows_evaluate(ctx, on, tree, held_rows(part), stored_from_row(*made, first)))
            return false;
        finish_reading(ctx, of, part, tree);
        first += held_rows(part);
    }
    return made->data != NULL;
}

static bool stage_column(context *ctx, const device *on, const deposit *of, deposit_array array,
                         int index, stored_column *staged) {
    const deposit_part *part = only_part(of);
    if (!can_lend(on, of, part, array, index))
        return evaluate(ctx, on, of, array, index, of->types[array], staged);
    const node *tree = part->arrays[array][index].tree;
    if (!rows_upload_columns(ctx, on, tree, held_rows(part)))
        return false;
    *staged = column_numbers(tree->column, true);
    return true;
}

bool deposit_stage(context *ctx, const device *on, const deposit *of, staged_rows *rows) {
    const deposit_config *wanted = of->config;
    const bool polar = value_is_polar(wanted->form);
    *rows = (staged_rows){.count = deposit_row_count(of),
                          .dimensions = wanted->grid->dimensions,
                          .components = wanted->components,
                          .selects = deposit_has_conditions(of),
                          .polar = polar,
                          .sums = wanted->reduce == SILT_SUM,
                          .allow_infinities = deposit_seeks_extremes(of) && !polar};
    stored_column mask = {0};
    if (rows->selects)
        evaluate(ctx, on, of, ARRAY_CONDITIONS, 0, SILT_UINT8, &mask);
    else if (needs_mask(of))
        mask.data = device_allocate(ctx, on, rows->count, 1);
    rows->mask = (uint8_t *)mask.data;
    for (int array = 0; array < ARRAYS; array++)
        for (int i = 0; i < of->widths[array] && !ctx->message; i++)
            stage_column(ctx, on, of, array, i, &staged_columns(rows, array)[i]);
    return !ctx->message;
}

void deposit_unstage(context *ctx, const device *on, const deposit *of, staged_rows *rows) {
    const deposit_part *part = only_part(of);
    for (int array = 0; array < ARRAYS; array++) {
        for (int i = 0; i < of->widths[array]; i++) {
            stored_column *staged = &staged_columns(rows, array)[i];
            if (staged->data && can_lend(on, of, part, array, i))
                finish_reading(ctx, of, part, part->arrays[array][i].tree);
            else
                device_free_early(ctx, on, staged->data);
            staged->data = NULL;
        }
    }
}
