#include "deposit/reduction.h"
#include "deposit/arrays.h"

/* Which types and options go together, and the kind of cell that they call for. */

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
    else if (silt_call_differentiates(call) && (!grid_sum || options->lost))
        wrong = "options.derivative applies only to gathers, and to sums on a grid without `lost`";
    else if (options->gradient)
        wrong = "options.gradient applies only to gathers; see options.derivative";
    else if (options->divisors && !(reduction->reduce == SILT_MEAN && on_grid))
        wrong = "options.divisors applies only to means on a grid";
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

/* Rounding could take a float64 mean out of the values' range. Narrowing takes it back in. */
static bool is_clamped(const silt_reduction *reduction) {
    return reduction->reduce == SILT_MEAN && reduction->result.real_type == SILT_FLOAT64;
}

/* A mean's other jobs come first and write only scratch memory, so a bad row can wait for the last.
 * They need the mask only if they would take rows that it leaves out without failing. */
static bool needs_screening(const silt_reduction *reduction, const silt_call *call) {
    return reduction->result.columns > SILT_GROUP || reduction->several_jobs ||
           (reduction->reduce == SILT_MEAN && call->options.skip_invalid) ||
           (is_clamped(reduction) && reduction->has_walls);
}

enum { GROUP_BYTES = SILT_GROUP * sizeof(float) };

/* 0 unless regrouping takes the place of screening. */
static size_t groups_bytes(const silt_reduction *reduction) {
    const silt_view *values = &reduction->inputs.values;
    const silt_view *weights = &reduction->inputs.weights;
    const bool narrow = values->real_type == SILT_FLOAT32 &&
                        (!weights->present || weights->real_type == SILT_FLOAT32);
    if (reduction->reduce != SILT_SUM || !values->present || values->columns <= SILT_GROUP ||
        values->array.components > SILT_MAX_COMPONENTS ||
        reduction->model.rows.term_type != SILT_FLOAT32 || reduction->features > 1 || !narrow ||
        !silt_view_has_even_columns(values))
        return 0;
    return (size_t)(reduction->inputs.count * silt_divide_up(values->columns, SILT_GROUP)) *
           GROUP_BYTES;
}

silt_job silt_reduction_job(const silt_reduction *reduction, int first_column) {
    silt_job job = reduction->model;
    const silt_view *result = &reduction->result;
    silt_rows_take(&job.rows, &reduction->inputs, reduction->key_count, first_column,
                   result->columns);
    job.field.type = result->real_type;
    memcpy(job.field.samples, result->lengths, sizeof result->lengths);
    for (int c = 0; c < job.rows.components; c++)
        job.field.planes[c] = silt_view_plane(result, first_column + c);
    for (int c = 0; c < job.rows.components && reduction->groups; c++) {
        const int64_t group = first_column / SILT_GROUP * job.rows.count * GROUP_BYTES;
        job.rows.values[c] =
            (silt_column){reduction->groups + group + c * sizeof(float), GROUP_BYTES};
    }
    if (job.field.least_weight) {
        job.field.least_values += first_column;
        job.field.greatest_values += first_column;
    }
    return job;
}

static silt_status run_jobs(const silt_reduction *reduction, silt_call *call) {
    for (int first = 0; first < reduction->result.columns; first += SILT_GROUP) {
        silt_job job = silt_reduction_job(reduction, first);
        job.reporting = call->reporting;
        job.reporting.counts &= first == 0;
        SILT_TRY(reduction->op->run(reduction, &job, first, call));
    }
    return SILT_OK;
}

/* Counts the unused rows, and leaves only the others in the mask. */
static silt_status screen(silt_reduction *reduction, silt_call *call) {
    silt_inputs *inputs = &reduction->inputs;
    const int columns = inputs->values.present ? inputs->values.columns : 1;
    void *kept;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_KEPT, (size_t)inputs->count, &kept));
    for (int first = 0; first < columns; first += SILT_GROUP) {
        const silt_screening screening = {kept, first == 0, first + SILT_GROUP >= columns};
        silt_job job = silt_reduction_job(reduction, first);
        job.reporting = call->reporting;
        SILT_TRY(reduction->op->screen(reduction, &job, screening, call));
    }
    inputs->mask = silt_view_of_list(kept, SILT_UINT8, inputs->count, "mask");
    call->reporting.counts = false;
    return SILT_OK;
}

static silt_status regroup(silt_reduction *reduction, silt_call *call) {
    const silt_job job = silt_reduction_job(reduction, 0);
    silt_groups groups = {NULL, job.rows.values[1].data - job.rows.values[0].data,
                          reduction->result.columns};
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_KEPT, groups_bytes(reduction), &groups.memory));
    reduction->groups = groups.memory;
    return call->backend->regroup(&call->queue, &job.rows, groups);
}

/* The least or greatest of each of `source`'s components, over the rows that are used. */
static silt_reduction bound_of(const silt_reduction *mean, const silt_view *source, bool least,
                               double *bounds) {
    silt_reduction bound = {.op = &silt_accumulate_operator,
                            .inputs = mean->inputs,
                            .reduce = least ? SILT_MIN : SILT_MAX,
                            .features = 1,
                            .table = {.bins = 1, .reachable = 1, .features = 1}};
    bound.inputs.values = *source;
    bound.inputs.keys.present = bound.inputs.weights.present = false;
    bound.result = silt_view_of_list(bounds, SILT_FLOAT64, 1, "bounds");
    bound.result.columns = bound.result.array.components = source->present ? source->columns : 1;
    bound.model =
        (silt_job){.rows.term_type = SILT_FLOAT64, .kind = SILT_EXTREME, .seeks_least = least};
    return bound;
}

static silt_reduction divisors_of(const silt_reduction *mean, double *divisors) {
    silt_reduction sum = *mean;
    silt_view *result = &sum.result;
    sum.inputs.values.present = false;
    sum.model.scale = 1;
    result->array.type = result->real_type = SILT_FLOAT64;
    result->array.components = result->columns = 1;
    result->is_complex = false;
    *result = silt_view_packed_at(result, divisors);
    return sum;
}

/* The caller's array for the divisors, if the back end can reach it. */
static double *callers_divisors(const silt_call *call) {
    return silt_call_stages(call) ? NULL : call->options.divisors;
}

static size_t divisor_bytes(const silt_reduction *mean) {
    return (size_t)silt_view_places(&mean->result) * sizeof(double);
}

/* Each column's least and greatest value, and the least weight. */
static size_t bound_count(const silt_reduction *mean) {
    return 2 * (size_t)mean->result.columns + 1;
}

static size_t mean_bytes(const silt_reduction *mean, const silt_call *call) {
    return bound_count(mean) * sizeof(double) + (callers_divisors(call) ? 0 : divisor_bytes(mean));
}

static silt_status prepare_mean(silt_reduction *mean, silt_call *call) {
    void *memory;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_MEAN, mean_bytes(mean, call), &memory));
    double *least_weight = memory, *least_values = least_weight + 1;
    double *greatest_values = least_values + mean->result.columns;
    double *divisors =
        callers_divisors(call) ? callers_divisors(call) : least_weight + bound_count(mean);
    const bool counts = call->reporting.counts;
    const silt_reduction steps[] = {
        divisors_of(mean, divisors),
        bound_of(mean, &mean->inputs.values, true, least_values),
        bound_of(mean, &mean->inputs.values, false, greatest_values),
        bound_of(mean, &mean->inputs.weights, true, least_weight),
    };
    call->reporting.counts = false;
    const size_t end = is_clamped(mean) ? sizeof steps / sizeof *steps : 1;
    for (size_t step = mean->model.field.sums_divisors; step < end; step++)
        SILT_TRY(run_jobs(&steps[step], call));
    call->reporting.counts = counts;
    mean->model.field.divisors = divisors;
    if (!is_clamped(mean))
        return SILT_OK;
    mean->model.field.least_values = least_values;
    mean->model.field.greatest_values = greatest_values;
    mean->model.field.least_weight = least_weight;
    return SILT_OK;
}

silt_status silt_reduction_start(silt_reduction *reduction, silt_call *call) {
    SILT_TRY(silt_inputs_locate(&reduction->inputs, call));
    SILT_TRY(silt_view_locate(&reduction->result, call));
    const silt_view divisors =
        silt_view_of_list(call->options.divisors, SILT_FLOAT64, 1, "options.divisors");
    SILT_TRY(silt_view_locate(&divisors, call));
    SILT_TRY(silt_call_start(call, reduction->inputs.count * reduction->features));
    return silt_inputs_stage(&reduction->inputs, call);
}

silt_status silt_reduction_finish(silt_reduction *reduction, silt_call *call) {
    const silt_view original = reduction->result;
    SILT_TRY(silt_stage(call, SILT_BUFFER_FIELD, call->options.add, &reduction->result));
    if (groups_bytes(reduction) > 0)
        SILT_TRY(regroup(reduction, call));
    else if (needs_screening(reduction, call))
        SILT_TRY(screen(reduction, call));
    if (reduction->reduce == SILT_MEAN)
        SILT_TRY(prepare_mean(reduction, call));
    SILT_TRY(run_jobs(reduction, call));
    SILT_TRY(silt_wait_and_unstage(call, &reduction->result, &original));
    if (call->options.divisors && silt_call_stages(call))
        SILT_TRY(silt_copy(&call->queue, call->options.divisors, reduction->model.field.divisors,
                           divisor_bytes(reduction)));
    for (int c = 0; c < original.columns && call->options.lost; c++)
        call->options.lost[c] =
            call->outcome.lost[c] * (call->options.scale == 0 ? 1 : call->options.scale);
    return SILT_OK;
}

size_t silt_reduction_scratch(const silt_reduction *reduction, const silt_call *call) {
    const silt_inputs *inputs = &reduction->inputs;
    const silt_view *arrays[] = {&inputs->keys,  &inputs->values, &inputs->weights,
                                 &inputs->radii, &inputs->mask,   &reduction->result};
    size_t bytes = sizeof(silt_outcome);
    for (int array = 0; array < 6 && silt_call_stages(call); array++)
        bytes += arrays[array]->present ? silt_view_bytes(arrays[array]) : 0;
    if (needs_screening(reduction, call))
        bytes += (size_t)inputs->count + groups_bytes(reduction);
    if (reduction->reduce == SILT_MEAN)
        bytes += mean_bytes(reduction, call);
    return bytes;
}
