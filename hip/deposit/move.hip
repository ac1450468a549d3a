// Permutation and stable compaction. To compact, each warp takes one run of rows: it counts its
// selected ones, and in a second kernel starts writing after those of the warps before it.
#include "entries.h"

namespace silt {
namespace {

constexpr int COMPACT_BLOCKS_EACH = 4, DEPTH = 4;
constexpr int64_t STRIDE = LANES;

__global__ void __launch_bounds__(ROW_BLOCK) move_kernel(silt_move move) {
    await_earlier_work();
    if (*move.guard)
        return;
    for (int64_t row = grid_thread(); row < move.count; row += grid_threads())
        silt_move_ordered(&move, row);
}

struct Run {
    int64_t warp, begin, end;
};

SILT_ON_GPU Run own_run(int64_t count) {
    const int64_t warp = grid_thread() / LANES;
    const int64_t length = silt_divide_up(count, grid_threads()) * LANES;
    return {warp, silt_min(warp * length, count), silt_min((warp + 1) * length, count)};
}

__global__ void __launch_bounds__(ROW_BLOCK)
    count_kernel(const uint8_t *mask, int64_t count, Counter *counts, silt_reporting reporting) {
    await_earlier_work();
    const Run run = own_run(count);
    Counter selected = 0;
#pragma unroll 16
    for (int64_t row = run.begin + lane_number(); row < run.end; row += LANES)
        selected += mask[row] != 0;
    selected = warp_sum(selected);
    silt_tally tally = {};
    if (lane_number() == 0) {
        counts[run.warp] = selected;
        tally.unselected = (uint64_t)(run.end - run.begin) - selected;
    }
    record_tally(reporting, tally);
}

template <int Size>
__global__ void SILT_BOUNDS(ROW_BLOCK, COMPACT_BLOCKS_EACH)
    compact_kernel(silt_move move, const uint8_t *mask, const Counter *counts) {
    await_earlier_work();
    move.size = Size > 0 ? Size : move.size;
    const Run run = own_run(move.count);
    const int lane = lane_number();
    Counter before = 0;
    for (int64_t warp = lane; warp < run.warp; warp += LANES)
        before += counts[warp];
    int64_t to = (int64_t)warp_sum(before);
    for (int64_t first = run.begin; first < run.end; first += DEPTH * STRIDE) {
        bool selected[DEPTH];
        silt_cargo cargo[DEPTH];
        SILT_UNROLL
        for (int d = 0; d < DEPTH; d++) {
            const int64_t row = first + d * STRIDE + lane;
            selected[d] = row < run.end && mask[row];
        }
        SILT_UNROLL
        for (int d = 0; d < DEPTH; d++)
            if (selected[d])
                cargo[d] = silt_move_load(&move, first + d * STRIDE + lane);
        SILT_UNROLL
        for (int d = 0; d < DEPTH; d++) {
            const uint64_t lanes = lanes_where(selected[d]);
            if (selected[d])
                silt_move_store(&move, to + __popcll(lanes & ((1ULL << lane) - 1)), cargo[d]);
            to += __popcll(lanes);
        }
    }
}

} // namespace

silt_status move_rows(const silt_queue *queue, const silt_move *move) {
    return launch(queue, move_kernel, row_shape(queue, move->count), *move);
}

size_t compact_scratch(const silt_queue *queue) {
    return sizeof(Counter) * COMPACT_BLOCKS_EACH * queue->multiprocessors * ROW_BLOCK /
           queue->lanes;
}

silt_status compact(const silt_queue *queue, const silt_move *move, const uint8_t *mask,
                    silt_reporting reporting, void *scratch) {
    const int64_t blocks = silt_min(move->count / DEPTH / ROW_BLOCK + 1,
                                    (int64_t)COMPACT_BLOCKS_EACH * queue->multiprocessors);
    const Shape shape = {dim3((unsigned)blocks), ROW_BLOCK, 0};
    if (reporting.counts) // later columns reuse the counts
        SILT_TRY(
            launch(queue, count_kernel, shape, mask, move->count, (Counter *)scratch, reporting));
    return launch(queue, move->size == 4 ? compact_kernel<4> : compact_kernel<0>, shape, *move,
                  mask, (const Counter *)scratch);
}

} // namespace silt
