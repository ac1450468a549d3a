// See numerics/groups.h.
#include "block.h"

namespace silt {
namespace {

// A thread takes one group of one row.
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

silt_status regroup(const silt_queue *queue, const silt_job *job, silt_groups groups) {
    const int64_t threads = job->rows.count * silt_group_count(groups);
    return launch(queue, regroup_kernel, row_shape(queue, threads), *job, groups);
}

} // namespace silt
