#include "deposit/gather.h"

#include "deposit/arrays.h"
#include "deposit/grid.h"

static silt_status check_types(const silt_gathering *gather, silt_call *call) {
    const silt_view *field = &gather->field, *values = &gather->values;
    const silt_view *weights = &gather->inputs.weights;
    if (call->options.reduce != SILT_SUM || call->options.lost || call->options.divisors)
        return SILT_FAIL(
            &call->report, SILT_ERROR_ARGUMENT,
            "options.reduce, options.lost and options.divisors do not apply to a gather");
    if (silt_type_is_integer(field->real_type))
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "field.type is %s; a gather needs a real or complex type",
                         silt_type_name(field->array.type));
    if (values->present && (values->array.type != field->array.type ||
                            values->columns != field->columns * gather->parts))
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "values has %d components of type %s, but field has %d of type %s%s",
                         values->array.components, silt_type_name(values->array.type),
                         field->array.components, silt_type_name(field->array.type),
                         gather->parts > 1 ? ", and a gradient takes that many an axis" : "");
    if (weights->present && weights->real_type == SILT_UINT64)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "weights.type is uint64, which is for indices only");
    return SILT_OK;
}

static silt_status differentiate(silt_gathering *gather, silt_call *call) {
    const bool is_gradient = call->options.gradient != 0;
    gather->parts = is_gradient ? gather->model.geometry.dimensions : 1;
    gather->model.gradient.is_part = is_gradient && !silt_call_differentiates(call);
    for (int part = 0; part < gather->parts; part++) {
        int orders[3];
        memcpy(orders, call->options.derivative, sizeof orders);
        orders[part] += is_gradient && orders[part] >= 0 && orders[part] < SILT_MAX_WIDTH;
        gather->geometries[part] = gather->model.geometry;
        gather->scales[part] = gather->model.scale;
        SILT_TRY(silt_geometry_differentiate(&gather->geometries[part], orders, true,
                                             &gather->scales[part], &call->report));
    }
    return SILT_OK;
}

/* The values are the output, and a gradient's are wider than a deposit's may be. */
static silt_status read_rows(const silt_particles *particles, silt_gathering *gather,
                             silt_report *report) {
    silt_particles given;
    SILT_TRY(silt_import(&given, sizeof given, particles, "particles", report));
    const silt_array values = given.values;
    given.size = sizeof given;
    given.values = given.radii = (silt_array){0};
    SILT_TRY(silt_inputs_read(&given, gather->model.geometry.dimensions, &gather->inputs, report));
    return silt_view_make_rows(&values, "values", given.count, 1,
                               gather->parts * SILT_MAX_COMPONENTS, &gather->values, report);
}

silt_status silt_gathering_describe(const silt_grid *grid, const silt_array *field,
                                    const silt_particles *particles, silt_call *call,
                                    silt_gathering *gather) {
    silt_geometry *geometry = &gather->model.geometry;
    silt_report *report = &call->report;
    int64_t samples[3];
    gather->model = (silt_gather_job){.add = call->options.add != 0,
                                      .per_volume = call->options.per_volume != 0};
    SILT_TRY(silt_geometry_build(grid, false, geometry, report));
    SILT_TRY(silt_geometry_scale(geometry, &call->options, &gather->model.scale, report));
    SILT_TRY(silt_geometry_refuse_radii(geometry, "a gather", report));
    SILT_TRY(differentiate(gather, call));
    SILT_TRY(read_rows(particles, gather, report));
    silt_geometry_samples(geometry, samples);
    SILT_TRY(silt_view_make(field, "field", geometry->dimensions, samples, 1, SILT_MAX_COMPONENTS,
                            &gather->field, report));
    gather->model.type = gather->field.real_type;
    SILT_TRY(silt_view_require(&gather->values, report));
    SILT_TRY(silt_view_require(&gather->field, report));
    return check_types(gather, call);
}

silt_status silt_gathering_start(silt_gathering *gather, silt_call *call) {
    SILT_TRY(silt_inputs_locate(&gather->inputs, call));
    SILT_TRY(silt_view_locate(&gather->values, call));
    SILT_TRY(silt_view_locate(&gather->field, call));
    SILT_TRY(silt_call_start(call, gather->inputs.count));
    return silt_inputs_stage(&gather->inputs, call);
}

static silt_gather_job make_job(const silt_gathering *gather, const silt_view *values, int first,
                                int part) {
    silt_gather_job job = gather->model;
    job.geometry = gather->geometries[part];
    job.scale = gather->scales[part];
    job.rows.term_type = SILT_FLOAT64;
    silt_rows_take(&job.rows, &gather->inputs, job.geometry.dimensions, 0, 1);
    job.components = silt_min32(SILT_GROUP, gather->field.columns - first);
    for (int c = 0; c < job.components; c++) {
        job.field[c] = silt_view_plane(&gather->field, first + c);
        job.results[c] = silt_view_column(values, part * gather->field.columns + first + c);
        for (int other = 0; other < gather->parts; other++) {
            const int axis = 3 - gather->parts + other;
            job.gradient.results[axis][c] =
                silt_view_column(values, other * gather->field.columns + first + c);
            job.gradient.scales[axis] = gather->scales[other];
        }
    }
    return job;
}

silt_status silt_gathering_finish(silt_gathering *gather, silt_call *call) {
    silt_view values = gather->values;
    SILT_TRY(silt_stage(call, SILT_BUFFER_FIELD, true, &gather->field));
    SILT_TRY(silt_stage(call, SILT_BUFFER_VALUES, call->options.add, &values));
    const int groups = (int)silt_divide_up(gather->field.columns, SILT_GROUP);
    for (int number = 0; number < groups * gather->parts && gather->inputs.count > 0; number++) {
        silt_gather_job job =
            make_job(gather, &values, number / gather->parts * SILT_GROUP, number % gather->parts);
        void *scratch;
        job.reporting = call->reporting;
        job.reporting.counts = number == 0;
        SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                                  call->backend->gather_scratch(&call->queue, &job), &scratch));
        SILT_TRY(call->backend->gather(&call->queue, &job, scratch));
    }
    return silt_wait_and_unstage(call, &values, &gather->values);
}

static silt_status run(const silt_grid *grid, const silt_array *field,
                       const silt_particles *particles, const silt_options *options,
                       silt_call *call) {
    silt_gathering gather;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(silt_gathering_describe(grid, field, particles, call, &gather));
    SILT_TRY(silt_view_require(&gather.inputs.keys, &call->report));
    SILT_TRY(silt_gathering_start(&gather, call));
    return silt_gathering_finish(&gather, call);
}

silt_status silt_gather(const silt_grid *grid, const silt_array *field,
                        const silt_particles *particles, const silt_options *options,
                        silt_report *report) {
    silt_call call;
    return silt_call_close(&call, run(grid, field, particles, options, &call), report);
}
