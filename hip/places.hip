// Lists the records of sorted batches in order of tile, so that a tile's rows can be numbered.
// A block takes some tiles' runs in as many batches as a warp has lanes.
#include "block.h"
#include "stages.h"

namespace silt {
namespace {

constexpr int SLAB_TILES = 64, WARPS = ROW_BLOCK / LANES;
constexpr uint32_t LONGEST_STAGED = 24;

// Each lane brings one run, and the warp writes them side by side: long ones in turn, and short
// ones through shared memory.
SILT_ON_GPU void list_runs(uint32_t first_record, uint32_t length, uint32_t *staged,
                           uint32_t *places) {
    const uint32_t end = warp_running_sum(length), start = end - length;
    if (lanes_where(length > LONGEST_STAGED)) {
        for (uint64_t left = lanes_where(length > 0); left; left &= left - 1) {
            const int run = (int)__ffsll((Counter)left) - 1;
            const uint32_t stop = from_lane(end, run),
                           offset = from_lane(first_record - start, run);
            for (uint32_t own = from_lane(start, run) + lane_number(); own < stop; own += LANES)
                places[own] = offset + own;
        }
        return;
    }
    const uint32_t total = from_lane(end, LANES - 1);
    SILT_ROLLED
    for (uint32_t k = 0; k < length; k++)
        staged[start + k] = first_record + k;
    sync_warp();
    SILT_ROLLED
    for (uint32_t own = lane_number(); own < total; own += LANES)
        places[own] = staged[own];
    sync_warp();
}

SILT_ON_GPU void list_slab(const silt_schedule &schedule, const Binning &binning, int32_t batches,
                           int32_t first_batch, int32_t first_tile, int tiles) {
    __shared__ uint16_t starts[LANES][SLAB_TILES + 2];
    __shared__ uint32_t reserved[SLAB_TILES], staged[WARPS][LANES * LONGEST_STAGED];
    const Batches &plan = binning.batches;
    SILT_UNROLL
    for (int round = 0; round < LANES / WARPS; round++) {
        const int batch = round * WARPS + thread_number() / LANES;
        const uint16_t *own = worked_out(
            plan.starts + (size_t)(first_batch + batch) * (schedule.tiling.tiles + 1) + first_tile);
        SILT_UNROLL
        for (int first = 0; first <= SLAB_TILES; first += LANES)
            if (first + lane_number() <= tiles)
                starts[batch][first + lane_number()] =
                    first_batch + batch < batches ? own[first + lane_number()] : 0;
    }
    __syncthreads();
    if (thread_number() < tiles) {
        uint32_t rows = 0;
        for (int batch = 0; batch < LANES; batch++)
            rows += starts[batch][thread_number() + 1] - starts[batch][thread_number()];
        reserved[thread_number()] =
            rows
                ? (uint32_t)atomicAdd(&binning.cursors[first_tile + thread_number()], (Counter)rows)
                : ~0U;
    }
    __syncthreads();
    const uint16_t *own = starts[lane_number()];
    const uint32_t begin = (uint32_t)(first_batch + lane_number()) * plan.rows;
    for (int tile = thread_number() / LANES; tile < tiles; tile += WARPS)
        if (reserved[tile] != ~0U)
            list_runs(begin + own[tile], own[tile + 1] - own[tile], staged[thread_number() / LANES],
                      worked_out(plan.places + reserved[tile]));
}

__global__ void __launch_bounds__(ROW_BLOCK, SPILLS_SOONER ? 2 : 8)
    places_kernel(silt_schedule schedule, Binning binning, int32_t batches, int slab_tiles) {
    const int32_t tiles = schedule.tiling.tiles, first_tile = (int32_t)blockIdx.x * slab_tiles;
    if (!schedule.census->unsorted)
        return;
    for (int32_t first = (int32_t)blockIdx.y * LANES; first < batches;
         first += (int32_t)gridDim.y * LANES) {
        list_slab(schedule, binning, batches, first, first_tile,
                  min(slab_tiles, tiles - first_tile));
        __syncthreads();
    }
}

} // namespace

silt_status list_places(const silt_queue *queue, const silt_schedule &schedule,
                        const Binning &binning) {
    const int64_t batches = silt_divide_up(schedule.rows, binning.batches.rows);
    const int64_t segments = silt_divide_up(batches, queue->lanes);
    const int64_t tiles = schedule.tiling.tiles, resident = 8LL * queue->multiprocessors;
    int slab_tiles = SLAB_TILES;
    while (slab_tiles > ROW_BLOCK / queue->lanes && segments * tiles < resident * slab_tiles)
        slab_tiles /= 2;
    const int64_t slabs = silt_divide_up(tiles, slab_tiles);
    // Fewer blocks return sooner where the rows are sorted already, but end less evenly.
    const int64_t together = silt_min(segments, 6 * resident / slabs);
    return launch(queue, places_kernel,
                  {dim3((unsigned)slabs, (unsigned)silt_max(together, 1)), ROW_BLOCK, 0}, schedule,
                  binning, (int32_t)batches, slab_tiles);
}

} // namespace silt
