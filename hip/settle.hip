// Sums the totals that the shares of a split tile have spilled, and delivers them. The blocks of
// every share that continues the tile take part, so that a tile has threads in proportion to work.
#include "partials.h"
#include "stages.h"

namespace silt {
namespace {

constexpr int MOST_WAYS = 32, IN_FLIGHT = 4, BLOCKS_A_MULTIPROCESSOR = 16;
constexpr int ANY_KIND = -1;

SILT_ON_GPU void merge_into(silt_total &total, silt_kind kind, const silt_total &more) {
    SILT_FOR_UP_TO (w, silt_kind_words(kind), SILT_MAX_WORDS)
        total.words[w] = silt_word_merge(kind, total.words[w], more.words[w]);
}

// Sums every `step`th share's spill, from `first` on.
SILT_ON_GPU silt_total sum_spills(const silt_job &job, const silt_schedule &schedule,
                                  const silt_pass &pass, const Split &split, int first, int step,
                                  int cell) {
    const int64_t cells = (int64_t)schedule.tiling.nodes * pass.components;
    silt_total total = {};
    SILT_ROLLED
    for (int32_t next = first; next < split.shares; next += IN_FLIGHT * step) {
        silt_total parts[IN_FLIGHT] = {};
        SILT_UNROLL
        for (int k = 0; k < IN_FLIGHT; k++) {
            const int32_t own = next + k * step;
            const int64_t *spill =
                spill_at(&job, &schedule, &pass, split.first_share + own, own == 0, cell);
            SILT_FOR_UP_TO (w, own < split.shares ? silt_kind_words(job.kind) : 0, SILT_MAX_WORDS)
                parts[k].words[w] = spill[w * cells];
        }
        SILT_UNROLL
        for (int k = 0; k < IN_FLIGHT; k++)
            merge_into(total, job.kind, parts[k]);
    }
    return total;
}

template <int Kind>
__global__ void __launch_bounds__(ROW_BLOCK)
    settle_kernel(silt_job job, silt_schedule schedule, silt_pass pass, const Split *splits) {
    __shared__ silt_total totals[ROW_BLOCK];
    const Split split = splits[blockIdx.y];
    if (split.shares == 0)
        return;
    if (Kind != ANY_KIND)
        job.kind = (silt_kind)Kind;
    const silt_piece whole = {0, 0, split.slot, silt_tile_of(&schedule, split.slot), false, true};
    const int cells = schedule.tiling.nodes * pass.components;
    const int blocks = (split.shares - 1) * (int)gridDim.x;
    const int block = ((int)blockIdx.y - split.first_share - 1) * (int)gridDim.x + (int)blockIdx.x;
    int ways = 1; // threads a cell, where there are some to spare
    while (ways < MOST_WAYS && ways * IN_FLIGHT < split.shares &&
           2 * ways * cells <= blocks * ROW_BLOCK)
        ways *= 2;
    const int together = ROW_BLOCK / ways, way = thread_number() / together;
    for (int first = block * together; first < cells; first += blocks * together) {
        const int cell = first + thread_number() - way * together;
        silt_total total =
            sum_spills(job, schedule, pass, split, cell < cells ? way : split.shares, ways, cell);
        if (ways > 1) {
            __syncthreads();
            totals[thread_number()] = total;
            __syncthreads();
        }
        if (way > 0 || cell >= cells)
            continue;
        for (int other = 1; other < ways; other++)
            merge_into(total, job.kind, totals[thread_number() + other * together]);
        const int component = cell % pass.components, node = cell / pass.components;
        if (cell_deliver(&job, &schedule, &pass, 0, &whole, component, node, total,
                         silt_cell_exponent(&job, &schedule, &pass, &whole, component, node)))
            job.audit.ledger->overflow = 1;
    }
}

} // namespace

silt_status settle(const silt_queue *queue, const silt_job &job, const silt_schedule &schedule,
                   const silt_pass &pass, const Workload &workload) {
    if (schedule.shares == 1)
        return SILT_OK;
    const int64_t cells = (int64_t)schedule.tiling.nodes * pass.components;
    const int64_t blocks = silt_min(
        silt_divide_up(cells, ROW_BLOCK),
        silt_divide_up((int64_t)BLOCKS_A_MULTIPROCESSOR * queue->multiprocessors, schedule.shares));
    const auto kernel = job.kind == SILT_FIXED_1   ? settle_kernel<SILT_FIXED_1>
                        : job.kind == SILT_FIXED_2 ? settle_kernel<SILT_FIXED_2>
                        : job.kind == SILT_COUNTER ? settle_kernel<SILT_COUNTER>
                                                   : settle_kernel<ANY_KIND>;
    return launch(queue, kernel, {dim3((unsigned)blocks, (unsigned)schedule.shares), ROW_BLOCK, 0},
                  job, schedule, pass, workload.splits);
}

} // namespace silt
