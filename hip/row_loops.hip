// Work that takes each row by itself.
#include "block.h"
#include "numerics/forms.h"
#include "numerics/lost.h"

namespace silt {
namespace {

__global__ void __launch_bounds__(ROW_BLOCK) screen_kernel(silt_job job, silt_screening screening) {
    silt_tally tally = {};
    for (int64_t index = grid_thread(); index < job.rows.count; index += grid_threads())
        silt_screen_row(&job, screening, index, &tally);
    record_tally(job.audit, tally);
}

__global__ void __launch_bounds__(ROW_BLOCK) lose_kernel(silt_job job, double *lost) {
    double sums[SILT_GROUP] = {};
    for (int64_t index = grid_thread(); index < job.rows.count; index += grid_threads())
        silt_row_lose(&job, index, sums);
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++) {
        const double sum = warp_sum(sums[c]);
        if (lane_number() == 0 && c < job.rows.components && sum != 0)
            atomicAdd(&lost[c], sum);
    }
}

__global__ void __launch_bounds__(ROW_BLOCK) judge_kernel(silt_gather_job job) {
    silt_tally tally = {};
    for (int64_t index = grid_thread(); index < job.rows.count; index += grid_threads())
        silt_tally_row(&tally, &job.rows, &job.audit, silt_gather_locate(&job, index).verdict,
                       index);
    record_tally(job.audit, tally);
}

template <class Real, int Width>
__global__ void __launch_bounds__(ROW_BLOCK) gather_kernel(silt_gather_job job) {
    if (job.audit.ledger->first_failure)
        return;
    if (Width > 0)
        job.geometry.width = Width;
    for (int64_t index = grid_thread(); index < job.rows.count; index += grid_threads()) {
        const silt_gather_point point = silt_gather_locate(&job, index);
        Real sums[SILT_GROUP] = {};
        if (point.verdict == SILT_USED)
            silt_interpolate(&job, point.spots, sums);
        silt_gather_store(&job, index, &point, sums);
    }
}

template <class Real> auto gather_kernel_for(int width) {
    return width == 2   ? gather_kernel<Real, 2>
           : width == 3 ? gather_kernel<Real, 3>
           : width == 4 ? gather_kernel<Real, 4>
                        : gather_kernel<Real, 0>;
}

} // namespace

silt_status screen(const silt_queue *queue, const silt_job *job, silt_screening screening) {
    return launch(queue, screen_kernel, row_shape(queue, job->rows.count), *job, screening);
}

silt_status lose(const silt_queue *queue, const silt_job *job, double *lost) {
    return launch(queue, lose_kernel, row_shape(queue, job->rows.count), *job, lost);
}

size_t gather_scratch(const silt_queue *, const silt_gather_job *) { return 0; }

silt_status gather(const silt_queue *queue, const silt_gather_job *job, void *) {
    const int width = job->geometry.width;
    if (job->audit.counts)
        SILT_TRY(launch(queue, judge_kernel, row_shape(queue, job->rows.count), *job));
    return launch(queue,
                  job->type == SILT_FLOAT32 ? gather_kernel_for<float>(width)
                                            : gather_kernel_for<double>(width),
                  row_shape(queue, job->rows.count), *job);
}

} // namespace silt
