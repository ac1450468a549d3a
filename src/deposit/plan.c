/* A plan keeps its positions sorted by tile. A deposit or a gather brings the other arrays into
 * that order, and then finds nothing left to bin. */
#include <inttypes.h>
#include <stdlib.h>

#include "deposit/arrays.h"
#include "deposit/gather.h"
#include "deposit/grid.h"
#include "deposit/numerics/schedule.h"
#include "deposit/reduction.h"
#include "deposit/reorder.h"

struct silt_plan {
    silt_grid grid;
    silt_options options; /* only where the work runs */
    silt_workspace workspace;
    silt_view positions;  /* sorted, in the back end's memory */
    const int64_t *order; /* NULL if the caller's order is the sorted one */
    void *coordinates;
    int64_t count; /* -1 after an update that failed */
};

static silt_status find_coordinates(silt_plan *plan, const silt_geometry *geometry,
                                    const silt_inputs *sorted, silt_call *call) {
    const silt_inputs positions = {.count = sorted->count, .keys = sorted->keys};
    silt_sort_job job = {.geometry = *geometry};
    silt_rows_take(&job.rows, &positions, geometry->dimensions, 0, 1);
    const size_t bytes =
        call->backend->coordinates_bytes ? call->backend->coordinates_bytes(&job) : 0;
    plan->coordinates = NULL;
    if (bytes == 0)
        return SILT_OK;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_COORDINATES, bytes, &plan->coordinates));
    return call->backend->find_coordinates(&call->queue, &job, plan->coordinates);
}

static silt_status bin_positions(silt_plan *plan, const silt_particles *particles,
                                 silt_call *call) {
    silt_geometry geometry;
    silt_inputs inputs;
    void *order;
    SILT_TRY(silt_call_open(call, &plan->options));
    SILT_TRY(silt_geometry_build(&plan->grid, false, &geometry, &call->report));
    SILT_TRY(silt_geometry_refuse_radii(&geometry, "a plan", &call->report));
    SILT_TRY(silt_inputs_read(particles, geometry.dimensions, &inputs, &call->report));
    SILT_TRY(silt_view_require(&inputs.keys, &call->report));
    SILT_TRY(silt_view_locate(&inputs.keys, call));
    SILT_TRY(silt_call_start(call, inputs.count));
    plan->count = -1;
    SILT_TRY(silt_stage(call, SILT_BUFFER_KEYS, true, &inputs.keys));
    SILT_TRY(
        silt_call_buffer(call, SILT_BUFFER_ORDER, (size_t)inputs.count * sizeof(int64_t), &order));
    SILT_TRY(silt_order_find(&geometry, &inputs.keys, order, call));
    SILT_TRY(silt_order_copy(order, SILT_BUFFER_SORTED_KEYS, &inputs.keys, call));
    SILT_TRY(find_coordinates(plan, &geometry, &inputs, call));
    SILT_TRY(silt_call_wait(call));
    plan->positions = inputs.keys;
    plan->order = call->outcome.reordered ? order : NULL;
    plan->count = inputs.count;
    return SILT_OK;
}

static silt_status create(const silt_grid *grid, const silt_particles *particles,
                          const silt_options *options, silt_plan **made, silt_call *call) {
    if (made)
        *made = NULL;
    SILT_TRY(silt_call_open(call, options));
    if (!made)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT, "plan is NULL");
    silt_plan *plan = *made = calloc(1, sizeof *plan);
    if (!plan)
        return SILT_FAIL(&call->report, SILT_ERROR_MEMORY, "cannot allocate a plan");
    plan->options = SILT_OPTIONS(.backend = call->options.backend, .memory = call->options.memory,
                                 .stream = call->options.stream, .threads = call->options.threads,
                                 .workspace = &plan->workspace);
    SILT_TRY(silt_import(&plan->grid, sizeof plan->grid, grid, "grid", &call->report));
    plan->grid.size = sizeof plan->grid;
    return bin_positions(plan, particles, call);
}

silt_status silt_plan_create(const silt_grid *grid, const silt_particles *particles,
                             const silt_options *options, silt_plan **plan, silt_report *report) {
    silt_call call;
    const silt_status status =
        silt_call_close(&call, create(grid, particles, options, plan, &call), report);
    if (status != SILT_OK && plan) {
        silt_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

static silt_status refuse_null(silt_report *report) {
    silt_report own = silt_report_blank();
    return silt_report_publish(&own, report, SILT_FAIL(&own, SILT_ERROR_ARGUMENT, "plan is NULL"));
}

silt_status silt_plan_update(silt_plan *plan, const silt_particles *particles,
                             silt_report *report) {
    silt_call call;
    if (!plan)
        return refuse_null(report);
    return silt_call_close(&call, bin_positions(plan, particles, &call), report);
}

static silt_status open_call(const silt_plan *plan, const silt_options *options, silt_call *call) {
    silt_options merged = plan->options;
    *call = (silt_call){.report = silt_report_blank()};
    if (options)
        SILT_TRY(silt_import(&merged, sizeof merged, options, "options", &call->report));
    merged.size = sizeof merged;
    merged.backend = plan->options.backend;
    merged.memory = plan->options.memory;
    merged.stream = plan->options.stream;
    merged.threads = plan->options.threads;
    merged.workspace = plan->options.workspace;
    return silt_call_open(call, &merged);
}

/* The caller's particles without their positions. */
static silt_status read_rows(const silt_plan *plan, const silt_particles *particles,
                             silt_call *call, silt_particles *rows) {
    SILT_TRY(silt_import(rows, sizeof *rows, particles, "particles", &call->report));
    if (plan->count < 0)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "the plan's last update failed; update it again before using it");
    if (rows->count != plan->count)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "particles.count is %" PRId64 ", but the plan has %" PRId64
                         "; call silt_plan_update with the new positions",
                         rows->count, plan->count);
    rows->size = sizeof *rows;
    rows->positions = (silt_array){0};
    return SILT_OK;
}

/* Gives the inputs the plan's positions, and puts the others in their order. */
static silt_status sort_inputs(const silt_plan *plan, const silt_geometry *geometry,
                               bool same_regions, silt_inputs *inputs, silt_call *call) {
    inputs->keys = plan->positions;
    inputs->origin = plan->order;
    inputs->sorted_by_region = same_regions && silt_sort_shift(geometry) == 0;
    inputs->coordinates = inputs->sorted_by_region ? plan->coordinates : NULL;
    if (!plan->order)
        return SILT_OK;
    SILT_TRY(silt_order_copy(plan->order, SILT_BUFFER_SORTED_VALUES, &inputs->values, call));
    SILT_TRY(silt_order_copy(plan->order, SILT_BUFFER_SORTED_WEIGHTS, &inputs->weights, call));
    return silt_order_copy(plan->order, SILT_BUFFER_SORTED_MASK, &inputs->mask, call);
}

static silt_status deposit(const silt_plan *plan, const silt_particles *particles,
                           const silt_array *result, const silt_options *options, silt_call *call) {
    silt_reduction reduction;
    silt_particles rows;
    SILT_TRY(open_call(plan, options, call));
    SILT_TRY(read_rows(plan, particles, call, &rows));
    SILT_TRY(silt_reduction_on_grid(&plan->grid, &rows, result, call, &reduction));
    SILT_TRY(silt_reduction_start(&reduction, call));
    /* Min, max and count go by the nearest sample, and so by other regions. */
    SILT_TRY(sort_inputs(plan, &reduction.geometry, reduction.reduce <= SILT_MEAN,
                         &reduction.inputs, call));
    return silt_reduction_finish(&reduction, call);
}

silt_status silt_plan_deposit(silt_plan *plan, const silt_particles *particles,
                              const silt_array *result, const silt_options *options,
                              silt_report *report) {
    silt_call call;
    if (!plan)
        return refuse_null(report);
    return silt_call_close(&call, deposit(plan, particles, result, options, &call), report);
}

static silt_status gather(const silt_plan *plan, const silt_array *field,
                          const silt_particles *particles, const silt_options *options,
                          silt_call *call) {
    silt_gathering gathering;
    silt_particles rows;
    SILT_TRY(open_call(plan, options, call));
    SILT_TRY(read_rows(plan, particles, call, &rows));
    SILT_TRY(silt_gathering_describe(&plan->grid, field, &rows, call, &gathering));
    SILT_TRY(silt_gathering_start(&gathering, call));
    SILT_TRY(sort_inputs(plan, &gathering.model.geometry, true, &gathering.inputs, call));
    return silt_gathering_finish(&gathering, call);
}

silt_status silt_plan_gather(silt_plan *plan, const silt_array *field,
                             const silt_particles *particles, const silt_options *options,
                             silt_report *report) {
    silt_call call;
    if (!plan)
        return refuse_null(report);
    return silt_call_close(&call, gather(plan, field, particles, options, &call), report);
}

silt_status silt_plan_wait(silt_plan *plan, silt_report *report) {
    return plan ? silt_workspace_wait(&plan->workspace, report) : refuse_null(report);
}

void silt_plan_destroy(silt_plan *plan) {
    if (plan)
        silt_workspace_release(&plan->workspace);
    free(plan);
}
