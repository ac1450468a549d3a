/* The current deposit is a sum of 3-vectors whose stencil leaves a node's room on either side. */
#include "deposit/grid.h"
#include "deposit/reduction.h"

/* Puts the components in the order of the grid's axes, and adds the value 1. */
static silt_status run(const silt_reduction *reduction, const silt_job *common, int first_column,
                       silt_call *call) {
    silt_current_job job = {{*common, reduction->geometry}, reduction->motion};
    silt_rows *rows = &job.deposit.common.rows;
    void *scratch;
    (void)first_column;
    for (int a = 0; a < 3; a++) {
        rows->values[a] = common->rows.values[job.motion.directions[a]];
        job.deposit.common.field.planes[a] = common->field.planes[job.motion.directions[a]];
    }
    rows->values[3] = rows->values[0];
    rows->last_value =
        silt_type_is_integer(rows->value_type) ? 1 : silt_encode_real(1, rows->value_type);
    rows->components = 4;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                              call->backend->current_scratch(&call->queue, &job), &scratch));
    return call->backend->current(&call->queue, &job, scratch);
}

static silt_status check_request(const silt_reduction *reduction, double dt, silt_call *call) {
    const silt_geometry *geometry = &reduction->geometry;
    const silt_inputs *inputs = &reduction->inputs;
    const char *wrong = NULL;
    for (int a = 0; a < 3; a++)
        if (geometry->axes[a].boundary == SILT_REFLECT || geometry->axes[a].centering != SILT_NODE)
            wrong = "a current needs a grid whose centering is SILT_NODE and whose boundary is "
                    "SILT_PERIODIC or SILT_OPEN";
    if (reduction->reduce != SILT_SUM || call->options.lost || silt_call_differentiates(call))
        wrong = "options.reduce, options.lost and options.derivative do not apply to a current";
    else if (call->options.accumulation == SILT_PER_SAMPLE)
        wrong = "options.accumulation must be SILT_REPRODUCIBLE or SILT_FLOAT for a current";
    else if (geometry->es || geometry->width < 2 || geometry->width > 4)
        wrong = "grid.shape must be linear, quadratic or cubic for a current";
    else if (reduction->result.columns != 3 || (!inputs->values.present && inputs->count > 0))
        wrong = "values and result must have 3 real components for a current";
    else if (!isfinite(dt) || dt == 0)
        wrong = "dt must be finite and not 0";
    return wrong ? SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT, "%s", wrong) : SILT_OK;
}

static silt_status describe_motion(silt_reduction *reduction, double dt, const int *directions,
                                   silt_report *report) {
    static const silt_operator current = {run, NULL}; /* it is one job, which needs no screening */
    silt_geometry *geometry = &reduction->geometry;
    SILT_TRY(silt_geometry_directions(geometry->dimensions, directions,
                                      reduction->motion.directions, report));
    for (int a = 3 - geometry->dimensions; a < 3; a++)
        reduction->motion.cells_a_speed[a] = dt / geometry->axes[a].spacing;
    silt_geometry_widen(geometry, SILT_CURRENT_MARGINS);
    reduction->op = &current;
    reduction->model.least_quanta =
        silt_least_quanta_on_grid(reduction->model.kind, silt_geometry_folds(geometry));
    return SILT_OK;
}

static silt_status deposit(const silt_grid *grid, const silt_particles *particles, double dt,
                           const int *directions, const silt_array *result,
                           const silt_options *options, silt_call *call) {
    silt_reduction reduction;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(silt_reduction_on_grid(grid, particles, result, call, &reduction));
    SILT_TRY(silt_view_require(&reduction.inputs.keys, &call->report));
    SILT_TRY(check_request(&reduction, dt, call));
    SILT_TRY(describe_motion(&reduction, dt, directions, &call->report));
    SILT_TRY(silt_reduction_start(&reduction, call));
    return silt_reduction_finish(&reduction, call);
}

silt_status silt_deposit_current(const silt_grid *grid, const silt_particles *particles, double dt,
                                 const int *directions, const silt_array *result,
                                 const silt_options *options, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, deposit(grid, particles, dt, directions, result, options, &call),
                           report);
}
