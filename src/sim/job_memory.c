/* Columns and finished meshes are held to the end; staged rows and scratch for one deposit. */
#include <unistd.h>

#include "sim/job.h"
#include "support/names.h"

static double column_bytes(const source *from, int columns) {
    return (double)from->count * columns * sizeof(double);
}

static int used_columns(const source *from) {
    int used = 0;
    for (int i = 0; i < from->column_count; i++)
        used += from->columns[i].used;
    return used;
}

static int uploaded_columns(const source *from) {
    int uploaded = 0;
    for (int i = 0; i < from->column_count; i++)
        uploaded += from->columns[i].uploaded;
    return config_simulates(from->settings) ? uploaded : used_columns(from);
}

static bool estimate(context *ctx, job *work) {
    double columns = 0, uploads = 0, kept = work->extra_host_bytes, host_peak = 0, backend_peak = 0;
    for (int s = 0; s < work->settings->species_count; s++) {
        const source *from = &work->species[s].source;
        columns += column_bytes(from, used_columns(from));
        uploads += column_bytes(from, uploaded_columns(from));
        host_peak = fmax(host_peak, column_bytes(from, from->scratch_columns));
    }
    for (int s = 0; s < work->output_count; s++)
        kept += particle_output_bytes(&work->outputs[s]);
    for (const deposit *next = work->deposits;
         next < work->deposits + work->settings->deposit_count; next++) {
        double scratch = 0;
        if (!deposit_scratch_bytes(ctx, &work->backend, next, &scratch))
            return false;
        const double result = deposit_result_bytes(next);
        kept += result;
        backend_peak = fmax(backend_peak, deposit_staged_bytes(next) + scratch +
                                              (work->backend.gpu ? result : 0));
        if (next->mesh.components > 1) /* the writer copies out one component at a time */
            host_peak = fmax(host_peak, result / next->mesh.components);
    }
    backend_peak += work->extra_backend_bytes;
    work->gpu_bytes = work->backend.gpu ? uploads + backend_peak : 0;
    work->host_bytes =
        columns + kept + (work->backend.gpu ? host_peak : fmax(host_peak, backend_peak));
    return true;
}

bool job_check_memory(context *ctx, job *work) {
    if (!estimate(ctx, work))
        return false;
    const double need = fmax(work->host_bytes, work->gpu_bytes);
    const double limit = (double)work->settings->memory_limit;
    const double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (limit > 0 && need > limit)
        return REFUSE(ctx,
                      "memory_limit: the run needs %s (%.0f bytes) and the limit is %s. Streaming "
                      "is " NOT_AVAILABLE "; raise the limit",
                      format_bytes(ctx, need), ceil(need), format_bytes(ctx, limit));
    if (work->host_bytes > machine)
        return REFUSE(ctx,
                      "the run is too large: it needs %s of memory, and this machine has %s; "
                      "use fewer particles or smaller grid.cells",
                      format_bytes(ctx, work->host_bytes), format_bytes(ctx, machine));
    if (work->gpu_bytes > work->backend.free_bytes)
        return REFUSE(ctx,
                      "the run is too large: it needs %s of GPU memory, and %s is free; use "
                      "--backend cpu, fewer particles or smaller grid.cells",
                      format_bytes(ctx, work->gpu_bytes),
                      format_bytes(ctx, work->backend.free_bytes));
    return true;
}
