#include "deposit/reduction.h"

#include "deposit/grid.h"
#include "deposit/staging.h"

/* One feature of up to this many bins fits any back end's tile; larger ones go one at a time. */
enum { MOST_BINS_TOGETHER = 2048, MOST_COLUMNS = 2 * SILT_MAX_COMPONENTS };

/* What a mean needs besides its numerators. */
typedef struct mean_parts {
    double least_values[MOST_COLUMNS], greatest_values[MOST_COLUMNS], least_weight;
    double divisors[];
} mean_parts;

static int32_t features_a_job(const silt_table *table) {
    return table->bins <= MOST_BINS_TOGETHER ? table->features : 1;
}

/* Rounding could take a float64 mean out of the values' range. Narrowing takes it back in. */
static bool is_clamped(const silt_reduction *reduction) {
    return reduction->reduce == SILT_MEAN && reduction->result.real_type == SILT_FLOAT64;
}

static bool has_walls(const silt_geometry *geometry) {
    bool walls = false;
    for (int axis = 3 - geometry->dimensions; axis < 3; axis++)
        walls |= geometry->axes[axis].boundary != SILT_PERIODIC;
    return walls;
}

/* A mean's other jobs come first and write only scratch memory, so a bad row can wait for the last.
 * They need the mask only if they would take rows that it leaves out without failing. */
static bool needs_screening(const silt_reduction *reduction, const silt_call *call) {
    const silt_table *table = &reduction->model.table;
    return reduction->result.columns > SILT_GROUP || features_a_job(table) < table->features ||
           (reduction->reduce == SILT_MEAN && call->options.skip_invalid) ||
           (is_clamped(reduction) && has_walls(&reduction->model.geometry));
}

enum { GROUP_BYTES = SILT_GROUP * sizeof(float) };

/* 0 unless regrouping takes the place of screening. */
static size_t groups_bytes(const silt_reduction *reduction) {
    const silt_view *values = &reduction->inputs.values;
    const silt_view *weights = &reduction->inputs.weights;
    const bool narrow = values->real_type == SILT_FLOAT32 &&
                        (!weights->present || weights->real_type == SILT_FLOAT32);
    const bool evenly_spaced =
        !values->array.separate && (!values->is_complex || values->array.component_stride == 1);
    if (reduction->reduce != SILT_SUM || !values->present || values->columns <= SILT_GROUP ||
        reduction->model.rows.term_type != SILT_FLOAT32 || reduction->model.table.features > 1 ||
        !narrow || !evenly_spaced)
        return 0;
    return (size_t)(reduction->inputs.count * silt_divide_up(values->columns, SILT_GROUP)) *
           GROUP_BYTES;
}

/* Puts a current's components in the order of the grid's axes, and adds the value 1. */
static void align_with_axes(silt_job *job) {
    const silt_job given = *job;
    const silt_type type = job->rows.value_type;
    for (int a = 0; a < 3; a++) {
        job->rows.values[a] = given.rows.values[job->motion.directions[a]];
        job->field.planes[a] = given.field.planes[job->motion.directions[a]];
    }
    job->rows.values[3] = job->rows.values[0];
    job->rows.last_value = silt_type_is_integer(type) ? 1 : silt_encode_real(1, type);
    job->rows.components = 4;
}

static silt_job make_job(const silt_reduction *reduction, int first_column) {
    silt_job job = reduction->model;
    silt_job_take_rows(&job, &reduction->inputs, first_column, reduction->result.columns);
    silt_job_take_field(&job, &reduction->result, first_column);
    for (int c = 0; c < job.rows.components && reduction->groups; c++) {
        const int64_t group = first_column / SILT_GROUP * job.rows.count * GROUP_BYTES;
        job.rows.values[c] =
            (silt_column){reduction->groups + group + c * sizeof(float), GROUP_BYTES};
    }
    if (job.motion.moves)
        align_with_axes(&job);
    job.table.features = features_a_job(&job.table);
    job.field.samples[1] = job.by_index ? job.table.features : job.field.samples[1];
    if (job.field.least_weight) {
        job.field.least_values += first_column;
        job.field.greatest_values += first_column;
    }
    return job;
}

static void advance_feature(silt_job *job) {
    if (job->rows.count > 0)
        job->rows.keys[2].data += job->rows.feature_stride;
    for (int c = 0; c < job->rows.components; c++)
        job->field.planes[c].data += job->field.planes[c].strides[1];
    if (job->field.divisors)
        job->field.divisors += job->table.bins;
}

static silt_status run_features(silt_job job, int32_t features, silt_call *call) {
    void *scratch;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                              call->backend->reduce_scratch(&call->queue, &job), &scratch));
    for (int32_t done = 0; done < features; done += job.table.features) {
        if (done > 0)
            advance_feature(&job);
        SILT_TRY(call->backend->reduce(&call->queue, &job, scratch));
    }
    return SILT_OK;
}

static silt_status run_jobs(const silt_reduction *reduction, silt_call *call) {
    for (int first = 0; first < reduction->result.columns; first += SILT_GROUP) {
        silt_job job = make_job(reduction, first);
        job.audit = call->audit;
        job.audit.counts &= first == 0;
        if (!reduction->only_lost)
            SILT_TRY(run_features(job, reduction->model.table.features, call));
        if (job.rows.keeps_range)
            job.rows.term_type = SILT_FLOAT64; /* which takes the same rows, and any range */
        if (call->options.lost && job.geometry.width > 1)
            SILT_TRY(call->backend->lose(&call->queue, &job, call->audit.ledger->lost + first));
    }
    return SILT_OK;
}

static silt_status regroup(silt_reduction *reduction, silt_call *call) {
    const silt_job job = make_job(reduction, 0);
    silt_groups groups = {NULL, job.rows.values[1].data - job.rows.values[0].data,
                          reduction->result.columns};
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_KEPT, groups_bytes(reduction), &groups.memory));
    reduction->groups = groups.memory;
    return call->backend->regroup(&call->queue, &job, groups);
}

/* The least or greatest of each of `source`'s components, over the rows that are used. */
static silt_reduction bound_of(const silt_reduction *mean, const silt_view *source, bool least,
                               double *bounds) {
    silt_reduction bound = {.inputs = mean->inputs, .reduce = least ? SILT_MIN : SILT_MAX};
    bound.inputs.values = *source;
    bound.inputs.keys.present = bound.inputs.weights.present = false;
    bound.result = silt_view_of_list(bounds, SILT_FLOAT64, 1, "bounds");
    bound.result.columns = bound.result.array.components = source->present ? source->columns : 1;
    bound.model = (silt_job){.rows.term_type = SILT_FLOAT64,
                             .geometry = silt_geometry_none(),
                             .table = {.bins = 1, .features = 1},
                             .kind = SILT_EXTREME,
                             .by_index = true,
                             .seeks_least = least};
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

static size_t mean_bytes(const silt_reduction *reduction) {
    return sizeof(mean_parts) + (size_t)silt_view_places(&reduction->result) * sizeof(double);
}

static silt_status prepare_mean(silt_reduction *mean, silt_call *call) {
    void *memory;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_MEAN, mean_bytes(mean), &memory));
    mean_parts *parts = memory;
    const bool counts = call->audit.counts;
    const silt_reduction steps[] = {
        divisors_of(mean, parts->divisors),
        bound_of(mean, &mean->inputs.values, true, parts->least_values),
        bound_of(mean, &mean->inputs.values, false, parts->greatest_values),
        bound_of(mean, &mean->inputs.weights, true, &parts->least_weight),
    };
    call->audit.counts = false;
    for (size_t step = 0; step < (is_clamped(mean) ? sizeof steps / sizeof *steps : 1); step++)
        SILT_TRY(run_jobs(&steps[step], call));
    call->audit.counts = counts;
    mean->model.field.divisors = parts->divisors;
    if (!is_clamped(mean))
        return SILT_OK;
    mean->model.field.least_values = parts->least_values;
    mean->model.field.greatest_values = parts->greatest_values;
    mean->model.field.least_weight = &parts->least_weight;
    return SILT_OK;
}

silt_status silt_reduction_start(silt_reduction *reduction, silt_call *call) {
    SILT_TRY(silt_inputs_locate(&reduction->inputs, call));
    SILT_TRY(silt_view_locate(&reduction->result, call));
    SILT_TRY(silt_call_start(call, reduction->inputs.count * reduction->model.table.features));
    return silt_inputs_stage(&reduction->inputs, call);
}

silt_status silt_reduction_finish(silt_reduction *reduction, silt_call *call) {
    const silt_view original = reduction->result;
    SILT_TRY(silt_stage(call, SILT_BUFFER_FIELD, call->options.add, &reduction->result));
    if (groups_bytes(reduction) > 0)
        SILT_TRY(regroup(reduction, call));
    else if (needs_screening(reduction, call))
        SILT_TRY(silt_inputs_screen(&reduction->inputs, &reduction->model, call));
    if (reduction->reduce == SILT_MEAN)
        SILT_TRY(prepare_mean(reduction, call));
    SILT_TRY(run_jobs(reduction, call));
    SILT_TRY(silt_wait_and_unstage(call, &reduction->result, &original));
    for (int c = 0; c < original.columns && call->options.lost; c++)
        call->options.lost[c] =
            call->ledger.lost[c] * (call->options.scale == 0 ? 1 : call->options.scale);
    return SILT_OK;
}

static size_t job_scratch(const silt_reduction *reduction, const silt_call *call) {
    size_t most = 0;
    for (int first = 0; first < reduction->result.columns; first += SILT_GROUP) {
        const silt_job job = make_job(reduction, first);
        const size_t bytes = call->backend->reduce_scratch(&call->queue, &job);
        most = bytes > most ? bytes : most;
    }
    return most;
}

size_t silt_reduction_scratch(const silt_reduction *reduction, const silt_call *call) {
    const silt_inputs *inputs = &reduction->inputs;
    const silt_view *arrays[] = {&inputs->keys, &inputs->values, &inputs->weights, &inputs->mask,
                                 &reduction->result};
    size_t bytes = sizeof(silt_ledger) + job_scratch(reduction, call);
    for (int array = 0; array < 5 && silt_call_stages(call); array++)
        bytes += arrays[array]->present ? silt_view_bytes(arrays[array]) : 0;
    if (needs_screening(reduction, call))
        bytes += (size_t)inputs->count + groups_bytes(reduction);
    if (reduction->reduce == SILT_MEAN)
        bytes += mean_bytes(reduction);
    return bytes;
}
