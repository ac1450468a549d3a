// Work that takes each row by itself.
#include "deposit/numerics/lost.h"
#include "entries.h"

namespace silt {
namespace {

__global__ void __launch_bounds__(ROW_BLOCK)
    screen_particles_kernel(silt_deposit_job job, silt_screening screening) {
    await_earlier_work();
    silt_tally tally = {};
    for (int64_t index = grid_thread(); index < job.common.rows.count; index += grid_threads())
        silt_screen_particle(&job, screening, index, &tally);
    record_tally(job.common.reporting, tally);
}

__global__ void __launch_bounds__(ROW_BLOCK)
    screen_indices_kernel(silt_accumulate_job job, silt_screening screening) {
    await_earlier_work();
    silt_tally tally = {};
    for (int64_t index = grid_thread(); index < job.common.rows.count; index += grid_threads())
        silt_screen_indices(&job, screening, index, &tally);
    record_tally(job.common.reporting, tally);
}

__global__ void __launch_bounds__(ROW_BLOCK) lose_kernel(silt_deposit_job job, double *lost) {
    await_earlier_work();
    const silt_rows &rows = job.common.rows;
    double sums[SILT_GROUP] = {};
    for (int64_t index = grid_thread(); index < rows.count; index += grid_threads())
        silt_row_lose(&job, index, sums);
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++) {
        const double sum = warp_sum(sums[c]);
        if (lane_number() == 0 && c < rows.components && sum != 0)
            atomicAdd(&lost[c], sum);
    }
}

// See numerics/screening.h. A thread takes one group of one row.
__global__ void __launch_bounds__(ROW_BLOCK) regroup_kernel(silt_rows rows, silt_groups groups) {
    await_earlier_work();
    __shared__ bool spoilt[ROW_BLOCK];
    const int count = silt_group_count(groups), together = ROW_BLOCK / count;
    const int group = thread_number() % count, own = thread_number() / count;
    silt_rows_take_group(&rows, groups, group);
    uint4 *to = static_cast<uint4 *>(groups.memory) + group * rows.count;
    spoilt[thread_number()] = false;
    __syncthreads();
    for (int64_t begin = (int64_t)blockIdx.x * together; begin < rows.count;
         begin += (int64_t)gridDim.x * together) {
        const bool present = own < together && begin + own < rows.count;
        const silt_raw_row raw = silt_rows_load(&rows, present ? begin + own : begin);
        uint64_t terms[SILT_GROUP];
        const bool bad = present && silt_row_classify(&rows, &raw, terms) != SILT_USED;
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

__global__ void __launch_bounds__(ROW_BLOCK) digitize_kernel(silt_digitize_job job) {
    await_earlier_work();
    for (int64_t row = grid_thread(); row < job.count; row += grid_threads()) {
        int64_t bin = 0;
        bool inside = true;
        for (int number = 0; number < job.axis_count; number++) {
            const silt_bin_edges &axis = job.axes[number];
            const double x = silt_decode_point(
                silt_load(silt_column_at(axis.points, row), silt_type_size(job.type)), job.type);
            int32_t own = silt_guess_bin(&axis, x);
            for (int32_t window = axis.window; window > 1; window -= window / 2)
                own = silt_narrow_bin(axis.at, window, x, own);
            bin = bin * axis.bins + own;
            inside &= silt_edges_span(&axis, x);
        }
        silt_store(silt_column_at(job.bins, row), job.bin_size, (uint64_t)bin);
        job.inside[row] = inside;
    }
}

} // namespace

silt_status digitize(const silt_queue *queue, const silt_digitize_job *job) {
    return launch(queue, digitize_kernel, row_shape(queue, job->count), *job);
}

silt_status screen_particles(const silt_queue *queue, const silt_deposit_job *job,
                             silt_screening screening) {
    return launch(queue, screen_particles_kernel, row_shape(queue, job->common.rows.count), *job,
                  screening);
}

silt_status screen_indices(const silt_queue *queue, const silt_accumulate_job *job,
                           silt_screening screening) {
    return launch(queue, screen_indices_kernel, row_shape(queue, job->common.rows.count), *job,
                  screening);
}

silt_status lose(const silt_queue *queue, const silt_deposit_job *job, double *lost) {
    return launch(queue, lose_kernel, row_shape(queue, job->common.rows.count), *job, lost);
}

silt_status regroup(const silt_queue *queue, const silt_rows *rows, silt_groups groups) {
    const int64_t threads = rows->count * silt_group_count(groups);
    return launch(queue, regroup_kernel, row_shape(queue, threads), *rows, groups);
}

} // namespace silt
