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

// See numerics/groups.h. A thread takes one group of one row.
__global__ void __launch_bounds__(ROW_BLOCK) regroup_kernel(silt_job job, silt_groups groups) {
    __shared__ bool spoilt[ROW_BLOCK];
    const int count = silt_group_count(groups), together = ROW_BLOCK / count;
    const int group = thread_number() % count, own = thread_number() / count;
    silt_job_take_group(&job, groups, group);
    uint4 *to = static_cast<uint4 *>(groups.memory) + group * job.rows.count;
    spoilt[thread_number()] = false;
    __syncthreads();
    for (int64_t begin = (int64_t)blockIdx.x * together; begin < job.rows.count;
         begin += (int64_t)gridDim.x * together) {
        const bool present = own < together && begin + own < job.rows.count;
        const silt_raw_row raw = silt_rows_load(&job.rows, present ? begin + own : begin);
        const bool bad = present && silt_row_terms(&job, &raw).verdict != SILT_USED;
        uint32_t leading = (uint32_t)raw.values[0];
        if (__syncthreads_or(bad)) {
            if (bad)
                spoilt[own] = true;
            __syncthreads();
            leading = spoilt[own] ? silt_float_bits(NAN) : leading;
            __syncthreads();
            spoilt[thread_number()] = false;
        }
        if (present)
            to[begin + own] = make_uint4(leading, (uint32_t)raw.values[1], (uint32_t)raw.values[2],
                                         (uint32_t)raw.values[3]);
    }
}

} // namespace

silt_status screen(const silt_queue *queue, const silt_job *job, silt_screening screening) {
    return launch(queue, screen_kernel, row_shape(queue, job->rows.count), *job, screening);
}

silt_status lose(const silt_queue *queue, const silt_job *job, double *lost) {
    return launch(queue, lose_kernel, row_shape(queue, job->rows.count), *job, lost);
}

silt_status regroup(const silt_queue *queue, const silt_job *job, silt_groups groups) {
    const int64_t threads = job->rows.count * silt_group_count(groups);
    return launch(queue, regroup_kernel, row_shape(queue, threads), *job, groups);
}

} // namespace silt
