/* The public reductions. */
#include "deposit/reduction.h"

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
    *bytes = silt_reduction_scratch(&reduction, call);
    return SILT_OK;
}

silt_status silt_deposit_scratch(const silt_grid *grid, const silt_particles *particles,
                                 const silt_array *result, const silt_options *options,
                                 size_t *bytes, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, measure(grid, particles, result, options, bytes, &call), report);
}

static silt_status accumulate(const silt_particles *rows, int64_t bins, const silt_array *table,
                              const silt_options *options, silt_call *call) {
    silt_reduction reduction;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(silt_reduction_by_index(rows, bins, table, call, &reduction));
    SILT_TRY(silt_reduction_start(&reduction, call));
    return silt_reduction_finish(&reduction, call);
}

silt_status silt_accumulate(const silt_particles *rows, int64_t bins, const silt_array *table,
                            const silt_options *options, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, accumulate(rows, bins, table, options, &call), report);
}
