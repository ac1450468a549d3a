#include "deposit/part.h"

#include "deposit/grid.h"
#include "deposit/reduction.h"
#include "deposit/slab.h"

static silt_status describe_slab(const silt_grid *grid, const silt_particles *particles,
                                 const silt_array *result, const silt_slab *slab, silt_call *call,
                                 silt_reduction *reduction) {
    silt_geometry whole;
    silt_grid held = *grid;
    held.axes[0].cells = slab->held_cells;
    held.axes[0].lower = 0;
    held.axes[0].upper = (double)slab->held_cells;
    SILT_TRY(silt_geometry_build(grid, false, &whole, &call->report));
    SILT_TRY(silt_reduction_on_grid(&held, particles, result, call, reduction));
    /* A layer may start in the middle of a cell, and rounding may put the upper edge past it. */
    silt_ruler *ruler = &reduction->model.geometry.axes[3 - grid->dimensions];
    ruler->least -= 1;
    ruler->greatest += 1;
    reduction->model.least_quanta =
        silt_least_quanta_on_grid(reduction->model.kind, silt_geometry_folds(&whole));
    return silt_geometry_scale(&whole, &call->options, &reduction->model.scale, &call->report);
}

static silt_status deposit(const silt_grid *grid, const silt_particles *particles,
                           const silt_array *result, const silt_options *options, silt_part part,
                           silt_call *call) {
    silt_reduction reduction;
    SILT_TRY(silt_call_open(call, options));
    call->queue.pool = part.pool;
    SILT_TRY(part.slab ? describe_slab(grid, particles, result, part.slab, call, &reduction)
                       : silt_reduction_on_grid(grid, particles, result, call, &reduction));
    reduction.only_lost = part.only_lost;
    if (part.scratch) {
        *part.scratch = silt_reduction_scratch(&reduction, call);
        return SILT_OK;
    }
    SILT_TRY(silt_reduction_start(&reduction, call));
    return silt_reduction_finish(&reduction, call);
}

silt_status silt_part_deposit(const silt_grid *grid, const silt_particles *particles,
                              const silt_array *result, const silt_options *options, silt_part part,
                              silt_report *report) {
    silt_call call;
    return silt_call_close(&call, deposit(grid, particles, result, options, part, &call), report);
}
