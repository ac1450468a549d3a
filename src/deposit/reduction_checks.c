/* Which types and options go together, and the kind of cell that they call for. */
#include "deposit/reduction.h"

static bool is_extreme(silt_reduce reduce) { return reduce == SILT_MIN || reduce == SILT_MAX; }

static silt_status check_options(const silt_reduction *reduction, bool on_grid, silt_call *call) {
    const silt_options *options = &call->options;
    const bool grid_sum = reduction->reduce == SILT_SUM && on_grid;
    const char *wrong = NULL;
    if (options->add && reduction->reduce == SILT_MEAN)
        wrong = "options.add: a mean cannot be combined with an earlier one; add up sums instead";
    else if (options->per_volume && !grid_sum)
        wrong = "options.per_volume applies only to sums on a grid";
    else if (options->lost && !grid_sum)
        wrong = "options.lost applies only to sums on a grid";
    else if (options->lost && options->asynchronous)
        wrong = "options.lost cannot be filled by an asynchronous call";
    else if (options->scale != 0 && options->scale != 1 &&
             (reduction->reduce > SILT_MEAN || reduction->result.real_type == SILT_INT64))
        wrong = "options.scale applies only to floating-point sums and means";
    return wrong ? SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT, "%s", wrong) : SILT_OK;
}

static silt_status check_source(const silt_view *source, const silt_view *result,
                                silt_report *report) {
    const silt_type from = source->real_type, to = result->real_type;
    if (source->present && from == SILT_UINT64)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "%s.type is uint64, which is for indices only", source->name);
    if (source->present && to == SILT_INT64 && !silt_type_is_integer(from))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "%s.type is int64, which cannot take %s of type %s; use float64",
                         result->name, source->name, silt_type_name(source->array.type));
    return SILT_OK;
}

static silt_status check_integer_result(const silt_reduction *reduction, bool on_grid,
                                        silt_report *report) {
    const silt_view *result = &reduction->result;
    if (result->real_type != SILT_INT64)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s.type is %s; an integer result is int64",
                         result->name, silt_type_name(result->array.type));
    if (reduction->reduce == SILT_MEAN || (reduction->reduce == SILT_SUM && on_grid))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "%s.type is int64, but a mean, or a sum on a grid, needs a floating-point "
                         "type",
                         result->name);
    if (reduction->inputs.weights.present)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "an int64 sum takes no weights; use a float64 %s", result->name);
    return SILT_OK;
}

static silt_status check_types(const silt_reduction *reduction, bool on_grid, silt_report *report) {
    const silt_view *values = &reduction->inputs.values, *result = &reduction->result;
    if (reduction->reduce == SILT_COUNT &&
        (result->real_type != SILT_INT64 || result->columns != 1))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "a count needs a %s of type int64 with 1 component", result->name);
    if (silt_type_is_integer(result->real_type))
        SILT_TRY(check_integer_result(reduction, on_grid, report));
    /* With no rows, the values' pointer may well be NULL. */
    const bool described = values->present || reduction->inputs.count == 0;
    if (!described && result->columns != 1)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "values.data is NULL, so %s must be real with 1 component", result->name);
    if (values->present &&
        (values->columns != result->columns || values->is_complex != result->is_complex))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "values has %d components of type %s, but %s has %d of type %s",
                         values->array.components, silt_type_name(values->array.type), result->name,
                         result->array.components, silt_type_name(result->array.type));
    SILT_TRY(check_source(values, result, report));
    return check_source(&reduction->inputs.weights, result, report);
}

static void choose_kind(silt_reduction *reduction, bool on_grid, silt_accumulation accumulation) {
    silt_job *model = &reduction->model;
    /* In float64 neither of a mean's sums can underflow, however faint the fringe. */
    const silt_type type =
        reduction->reduce == SILT_MEAN ? SILT_FLOAT64 : reduction->result.real_type;
    const bool narrow = type == SILT_FLOAT32;
    model->rows.term_type = type;
    model->rows.allows_infinity = is_extreme(reduction->reduce);
    model->seeks_least = reduction->reduce == SILT_MIN;
    if (is_extreme(reduction->reduce)) {
        const silt_view *values = &reduction->inputs.values;
        model->kind = SILT_EXTREME;
        if (narrow && values->present && values->real_type != SILT_FLOAT32)
            model->rows.term_type = SILT_FLOAT64; /* only the extreme has to fit */
    } else if (type == SILT_INT64 && !reduction->inputs.values.present) {
        model->kind = SILT_COUNTER;
        model->rows.term_type = SILT_FLOAT32; /* unused; this lets the plain loops take it */
    } else if (type == SILT_INT64) {
        model->kind = SILT_INTEGER;
    } else if (accumulation == SILT_FLOAT) {
        model->kind = narrow ? SILT_SUM_32 : SILT_SUM_64;
    } else if (!on_grid) {
        model->kind = narrow ? SILT_FIXED_2 : SILT_FIXED_3;
    } else if (reduction->reduce == SILT_MEAN || accumulation == SILT_PER_SAMPLE) {
        model->kind = silt_relative_kind(reduction->result.real_type);
        model->rows.term_type = SILT_FLOAT64;
    } else {
        model->kind = narrow ? SILT_FIXED_1 : SILT_FIXED_2;
    }
}

silt_status silt_reduction_describe(silt_reduction *reduction, bool on_grid, silt_call *call) {
    reduction->reduce = call->options.reduce;
    reduction->inputs.weights.present &= reduction->reduce <= SILT_MEAN;
    reduction->inputs.values.present &= reduction->reduce != SILT_COUNT;
    SILT_TRY(silt_view_require(&reduction->result, &call->report));
    SILT_TRY(check_options(reduction, on_grid, call));
    SILT_TRY(check_types(reduction, on_grid, &call->report));
    choose_kind(reduction, on_grid, call->options.accumulation);
    reduction->model.rows.keeps_range = silt_kind_has_faint_terms(reduction->model.kind);
    reduction->model.field.add = call->options.add != 0;
    reduction->model.field.per_volume = call->options.per_volume != 0;
    return SILT_OK;
}
