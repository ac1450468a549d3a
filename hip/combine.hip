// Settles the tiles that were split, and writes the caller's array.
#include "block.h"
#include "numerics/combine.h"

namespace silt {
namespace {

__global__ void __launch_bounds__(ROW_BLOCK)
    settle_kernel(silt_job job, silt_schedule schedule, silt_pass pass) {
    const int32_t share = (int32_t)blockIdx.y, slot = pass.split_slot[share];
    if (slot < 0)
        return;
    const int32_t shares = silt_split_shares(&schedule, share, slot), nodes = schedule.tiling.nodes;
    for (int cell = (int)grid_thread(); cell < nodes * pass.components; cell += (int)grid_threads())
        if (silt_cell_settle(&job, &schedule, &pass, share, shares, cell / nodes, cell % nodes))
            job.audit.ledger->overflow = 1;
}

template <bool NarrowSum>
__global__ void __launch_bounds__(ROW_BLOCK)
    combine_kernel(silt_job job, silt_schedule schedule, silt_pass pass, silt_boxes boxes) {
    if (job.audit.ledger->first_failure)
        return;
    if (NarrowSum) {
        job.kind = SILT_FIXED_1;
        job.by_index = false;
        job.field.type = SILT_FLOAT32;
        job.field.divisors = nullptr;
    }
    const int first_sample = (int)blockIdx.y * ROW_BLOCK + thread_number();
    const int step = (int)gridDim.y * ROW_BLOCK;
    for (int64_t box = blockIdx.x; box < silt_boxes_total(&boxes); box += gridDim.x) {
        int64_t corner[3];
        silt_box_corner(&boxes, (uint32_t)box, corner);
        const bool empty = silt_box_is_empty(&job, &schedule, &boxes, corner);
        if (empty && job.field.add)
            continue;
        for (int sample = first_sample; sample < SILT_BOX_SAMPLES; sample += step)
            if (silt_combine_sample(&job, &schedule, &pass, &boxes, corner, sample, empty))
                job.audit.ledger->overflow = 1;
    }
}

} // namespace

silt_status settle(const silt_queue *queue, const silt_job &job, const silt_schedule &schedule,
                   const silt_pass &pass) {
    // Fewer tiles are split over more shares each, and so need more threads.
    const int64_t blocks =
        silt_min(silt_divide_up((int64_t)schedule.tiling.nodes * pass.components, ROW_BLOCK),
                 schedule.tiling.tiles > 1 ? 16 : 256);
    const int32_t shares = schedule.tiling.tiles > 1 ? schedule.shares : 1;
    if (schedule.shares == 1)
        return SILT_OK;
    return launch(queue, settle_kernel, {dim3((unsigned)blocks, (unsigned)shares), ROW_BLOCK, 0},
                  job, schedule, pass);
}

silt_status combine(const silt_queue *queue, const silt_job &job, const silt_schedule &schedule,
                    const silt_pass &pass) {
    const silt_boxes boxes = silt_boxes_cover(job.field.samples);
    const int64_t total = silt_boxes_total(&boxes), enough = 16LL * queue->multiprocessors;
    const dim3 blocks((unsigned)silt_min(total, 16 * enough),
                      total < enough ? SILT_BOX_SAMPLES / ROW_BLOCK : 1);
    const bool narrow_sum = silt_kind_is_narrow(job.kind) && !job.by_index;
    return launch(queue, narrow_sum ? combine_kernel<true> : combine_kernel<false>,
                  {blocks, ROW_BLOCK, 0}, silt_job_for_combine(&job, &pass), schedule, pass, boxes);
}

} // namespace silt
