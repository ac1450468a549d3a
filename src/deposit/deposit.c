/* Reductions on a grid, whole or as one process's part. */
#include "deposit/clouds.h"
#include "deposit/grid.h"
#include "deposit/part.h"
#include "deposit/reduction.h"
#include "deposit/slab.h"

static silt_status run(const silt_reduction *reduction, const silt_job *common, int first_column,
                       silt_call *call) {
    silt_deposit_job job = {*common, reduction->geometry};
    void *scratch;
    if (!reduction->only_lost) {
        SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                                  call->backend->deposit_scratch(&call->queue, &job), &scratch));
        SILT_TRY(call->backend->deposit(&call->queue, &job, scratch));
    }
    if (!call->options.lost || job.geometry.width == 1)
        return SILT_OK;
    if (common->rows.keeps_range)
        job.common.rows.term_type = SILT_FLOAT64; /* which takes the same rows, and any range */
    return call->backend->lose(&call->queue, &job, call->reporting.outcome->lost + first_column);
}

static silt_status screen(const silt_reduction *reduction, const silt_job *common,
                          silt_screening screening, silt_call *call) {
    const silt_deposit_job job = {*common, reduction->geometry};
    return call->backend->screen_particles(&call->queue, &job, screening);
}

static size_t scratch_bytes(const silt_reduction *reduction, const silt_call *call) {
    if (reduction->geometry.cloud)
        return silt_clouds_scratch(reduction, call) + silt_reduction_scratch(reduction, call);
    size_t most = 0;
    for (int first = 0; first < reduction->result.columns; first += SILT_GROUP) {
        const silt_deposit_job job = {silt_reduction_job(reduction, first), reduction->geometry};
        const size_t bytes = call->backend->deposit_scratch(&call->queue, &job);
        most = bytes > most ? bytes : most;
    }
    return most + silt_reduction_scratch(reduction, call);
}

silt_status silt_reduction_on_grid(const silt_grid *grid, const silt_particles *particles,
                                   const silt_array *result, silt_call *call,
                                   silt_reduction *reduction) {
    static const silt_operator on_grid = {run, screen};
    silt_geometry *geometry = &reduction->geometry;
    silt_job *model = &reduction->model;
    int64_t samples[3];
    *reduction = (silt_reduction){.op = &on_grid, .features = 1};
    SILT_TRY(silt_geometry_build(grid, call->options.reduce > SILT_MEAN, geometry, &call->report));
    SILT_TRY(silt_inputs_read(particles, geometry->dimensions, &reduction->inputs, &call->report));
    silt_geometry_samples(geometry, samples);
    SILT_TRY(silt_view_make(result, "result", geometry->dimensions, samples, 1, SILT_MAX_COMPONENTS,
                            &reduction->result, &call->report));
    SILT_TRY(silt_reduction_describe(reduction, true, call));
    reduction->key_count = geometry->dimensions;
    for (int axis = 3 - geometry->dimensions; axis < 3; axis++)
        reduction->has_walls |= geometry->axes[axis].boundary != SILT_PERIODIC;
    const silt_view *values = &reduction->inputs.values;
    model->field.sums_divisors = call->backend->joins_divisors && reduction->reduce == SILT_MEAN &&
                                 silt_kind_is_relative(model->kind) && values->present &&
                                 values->columns < SILT_GROUP && values->real_type <= SILT_FLOAT64;
    model->least_quanta = silt_least_quanta_on_grid(model->kind, silt_geometry_folds(geometry));
    SILT_TRY(silt_clouds_describe(reduction, call));
    SILT_TRY(silt_geometry_scale(geometry, &call->options, &model->scale, &call->report));
    return silt_geometry_differentiate(geometry, call->options.derivative, false, &model->scale,
                                       &call->report);
}

static silt_status deposit(const silt_grid *grid, const silt_particles *particles,
                           const silt_array *result, const silt_options *options, silt_call *call) {
    silt_reduction reduction;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(silt_reduction_on_grid(grid, particles, result, call, &reduction));
    SILT_TRY(silt_view_require(&reduction.inputs.keys, &call->report));
    SILT_TRY(silt_reduction_start(&reduction, call));
    return silt_reduction_finish(&reduction, call);
}

silt_status silt_deposit(const silt_grid *grid, const silt_particles *particles,
                         const silt_array *result, const silt_options *options,
                         silt_report *report) {
    silt_call call;
    return silt_call_close(&call, deposit(grid, particles, result, options, &call), report);
}

static silt_status measure(const silt_grid *grid, const silt_particles *particles,
                           const silt_array *result, const silt_options *options, size_t *bytes,
                           silt_call *call) {
    silt_reduction reduction;
    SILT_TRY(silt_call_open(call, options));
    if (!bytes)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT, "bytes is NULL");
    SILT_TRY(silt_reduction_on_grid(grid, particles, result, call, &reduction));
    *bytes = scratch_bytes(&reduction, call);
    return SILT_OK;
}

silt_status silt_deposit_scratch(const silt_grid *grid, const silt_particles *particles,
                                 const silt_array *result, const silt_options *options,
                                 size_t *bytes, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, measure(grid, particles, result, options, bytes, &call), report);
}

static silt_status describe_slab(const silt_grid *grid, const silt_particles *particles,
                                 const silt_array *result, const silt_slab *slab, silt_call *call,
                                 silt_reduction *reduction) {
    silt_geometry whole;
    silt_grid held = *grid;
    held.axes[slab->axis].cells = slab->held_cells;
    held.axes[slab->axis].lower = 0;
    held.axes[slab->axis].upper = (double)slab->held_cells;
    SILT_TRY(silt_geometry_build(grid, false, &whole, &call->report));
    SILT_TRY(silt_reduction_on_grid(&held, particles, result, call, reduction));
    /* A layer may start in the middle of a cell, and rounding may put the upper edge past it. */
    silt_grid_axis *grid_axis = &reduction->geometry.axes[3 - grid->dimensions + slab->axis];
    grid_axis->least -= 1;
    grid_axis->greatest += 1;
    reduction->model.least_quanta =
        silt_least_quanta_on_grid(reduction->model.kind, silt_geometry_folds(&whole));
    return silt_geometry_scale(&whole, &call->options, &reduction->model.scale, &call->report);
}

static silt_status deposit_part(const silt_grid *grid, const silt_particles *particles,
                                const silt_array *result, const silt_options *options,
                                silt_part part, silt_call *call) {
    silt_reduction reduction;
    SILT_TRY(silt_call_open(call, options));
    call->queue.pool = part.pool;
    SILT_TRY(part.slab ? describe_slab(grid, particles, result, part.slab, call, &reduction)
                       : silt_reduction_on_grid(grid, particles, result, call, &reduction));
    reduction.only_lost = part.only_lost;
    if (part.scratch) {
        *part.scratch = scratch_bytes(&reduction, call);
        return SILT_OK;
    }
    SILT_TRY(silt_reduction_start(&reduction, call));
    return silt_reduction_finish(&reduction, call);
}

silt_status silt_part_deposit(const silt_grid *grid, const silt_particles *particles,
                              const silt_array *result, const silt_options *options, silt_part part,
                              silt_report *report) {
    silt_call call;
    return silt_call_close(&call, deposit_part(grid, particles, result, options, part, &call),
                           report);
}
