#include "deposit/grid.h"
#include "deposit/inputs.h"
#include "deposit/staging.h"

typedef struct gathering {
    silt_inputs inputs; /* without the values, which are the output */
    silt_view field, values;
    silt_job job;
} gathering;

static silt_status check_types(const gathering *gather, silt_call *call) {
    const silt_view *field = &gather->field, *values = &gather->values;
    const silt_view *weights = &gather->inputs.weights;
    if (call->options.reduce != SILT_SUM || call->options.lost)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "options.reduce and options.lost do not apply to a gather");
    if (silt_type_is_integer(field->real_type))
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "field.type is %s; a gather needs a real or complex type",
                         silt_type_name(field->array.type));
    if (values->present &&
        (values->array.type != field->array.type || values->columns != field->columns))
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "values has %d components of type %s, but field has %d of type %s",
                         values->array.components, silt_type_name(values->array.type),
                         field->array.components, silt_type_name(field->array.type));
    if (weights->present && weights->real_type == SILT_UINT64)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "weights.type is uint64, which is for indices only");
    return SILT_OK;
}

static silt_status describe(const silt_grid *grid, const silt_array *field,
                            const silt_particles *particles, silt_call *call, gathering *gather) {
    silt_geometry *geometry = &gather->job.geometry;
    silt_report *report = &call->report;
    int64_t samples[3];
    gather->job = (silt_job){
        .table.features = 1,
        .rows.term_type = SILT_FLOAT64,
        .field = {.add = call->options.add != 0, .per_volume = call->options.per_volume != 0}};
    SILT_TRY(silt_geometry_build(grid, false, geometry, report));
    SILT_TRY(silt_geometry_scale(geometry, &call->options, &gather->job.scale, report));
    SILT_TRY(silt_inputs_read(particles, geometry->dimensions, &gather->inputs, report));
    silt_geometry_samples(geometry, samples);
    SILT_TRY(silt_view_make(field, "field", geometry->dimensions, samples, 1, SILT_MAX_COMPONENTS,
                            &gather->field, report));
    gather->values = gather->inputs.values;
    SILT_TRY(silt_view_require(&gather->inputs.keys, report));
    SILT_TRY(silt_view_require(&gather->values, report));
    SILT_TRY(silt_view_require(&gather->field, report));
    SILT_TRY(check_types(gather, call));
    SILT_TRY(silt_inputs_locate(&gather->inputs, call));
    gather->inputs.values.present = false;
    return silt_view_locate(&gather->field, call);
}

static silt_status run(const silt_grid *grid, const silt_array *field,
                       const silt_particles *particles, const silt_options *options,
                       silt_call *call) {
    gathering gather;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(describe(grid, field, particles, call, &gather));
    silt_view values = gather.values;
    silt_job *job = &gather.job;
    SILT_TRY(silt_call_start(call, gather.inputs.count));
    SILT_TRY(silt_inputs_stage(&gather.inputs, call));
    SILT_TRY(silt_stage(call, SILT_BUFFER_FIELD, true, &gather.field));
    SILT_TRY(silt_stage(call, SILT_BUFFER_VALUES, call->options.add, &values));
    SILT_TRY(silt_inputs_screen(&gather.inputs, job, call));
    job->audit = call->audit;
    for (int first = 0; first < gather.field.columns && values.present; first += SILT_GROUP) {
        silt_job_take_rows(job, &gather.inputs, first, gather.field.columns);
        silt_job_take_field(job, &gather.field, first);
        for (int c = 0; c < job->rows.components; c++)
            job->rows.values[c] = silt_view_column(&values, first + c);
        SILT_TRY(call->backend->gather(&call->queue, job));
    }
    return silt_wait_and_unstage(call, &values, &gather.values);
}

silt_status silt_gather(const silt_grid *grid, const silt_array *field,
                        const silt_particles *particles, const silt_options *options,
                        silt_report *report) {
    silt_call call;
    return silt_call_close(&call, run(grid, field, particles, options, &call), report);
}
