// Fits tiles to the device's shared memory.
#include "dealer.h"
#include "tile.h"

namespace silt {
namespace {

// From this many adds a particle, dealing saves more than it costs.
constexpr int ADDS_WORTH_DEALING = 48;
constexpr int MOST_REPLICA_SHIFT = 5, CHEAP_TILES = 512;
// With this many light tiles a block, those that finish last keep the others waiting little.
constexpr int64_t LIGHT_TILES_A_BLOCK = 6;
// Spilling a tile twice and settling it costs about this many times its overhead.
constexpr int64_t OVERHEADS_WORTH_SPLITTING = 4;

size_t cell_bytes(silt_kind kind) {
    return silt_kind_words(kind) * word_size(kind) +
           (kind == SILT_RELATIVE_2 ? sizeof(uint32_t) : 0);
}

size_t tile_bytes(const silt_job &job, const silt_tiling &tiling, int replica_shift) {
    const size_t words = (size_t)silt_kind_words(job.kind) * tiling.nodes << replica_shift;
    const size_t exponents = tiling.nodes / nodes_an_exponent(job, tiling);
    const size_t bytes =
        tiling.components * (words * word_size(job.kind) + exponents * sizeof(uint32_t));
    return (bytes + 7) / 8 * 8;
}

bool worth_dealing(const silt_job &job) {
    int adds = job.rows.components * silt_kind_words(job.kind);
    for (int axis = 0; axis < job.geometry.dimensions; axis++)
        adds *= job.geometry.width;
    const bool specialised =
        job.kind == SILT_FIXED_1 || (job.kind == SILT_FIXED_2 && job.geometry.width <= 4);
    return specialised && !job.motion.moves && job.geometry.width > 2 && adds >= ADDS_WORTH_DEALING;
}

size_t deal_bytes(const silt_job &job, int threads, int components) {
    return dealer_bytes(threads, components, silt_kind_is_narrow(job.kind) ? 4 : 8);
}

silt_tiling tiling_within(const silt_job &job, size_t bytes) {
    // Large tiles make binning cheaper, but a plan needs none, and thin deposits search theirs.
    const bool small_tiles = may_be_thin(job) || (job.rows.spots && !job.rows.mask);
    // The margin is for a table's exponents, and for alignment.
    const silt_limits limits = {bytes - 32, cell_bytes(job.kind),
                                small_tiles ? INT32_MAX : CHEAP_TILES};
    const silt_tiling tiling = silt_tiling_choose(&job, limits);
    if (!job.by_index || !tiling.binned)
        return tiling;
    silt_job half = job; // two passes over the rows cost less than binning them
    half.rows.components = (job.rows.components + 1) / 2;
    const silt_tiling in_two_passes = silt_tiling_choose(&half, limits);
    return in_two_passes.binned ? tiling : in_two_passes;
}

Workload lay_out_workload(const silt_schedule &schedule, silt_arena *arena) {
    Workload workload = {schedule, 0, take<Split>(arena, schedule.shares), nullptr};
    if (!schedule.tiling.binned)
        return workload;
    workload.most_light_rows = silt_max(schedule.rows / (LIGHT_TILES_A_BLOCK * schedule.shares),
                                        OVERHEADS_WORTH_SPLITTING * schedule.overhead);
    const int64_t most_heavy = schedule.rows / workload.most_light_rows;
    workload.heavy.census = take<silt_census>(arena, 1);
    workload.heavy.first_row = take<int64_t>(arena, most_heavy + 1);
    workload.heavy.tile_of = take<int32_t>(arena, most_heavy);
    return workload;
}

} // namespace

silt_tiling choose_tiles(const silt_queue *queue, const silt_job &job, TileStore *store,
                         int32_t *most_shares) {
    const size_t full = full_shared(queue), half = half_shared(queue);
    const size_t dealing = deal_bytes(job, FULL_BLOCK, job.rows.components);
    *store = {};
    silt_tiling tiling = tiling_within(job, full);
    if (worth_dealing(job) && dealing < full / 2) {
        const silt_tiling smaller = tiling_within(job, full - dealing);
        store->deals = tile_bytes(job, smaller, 0) <= full - dealing;
        tiling = store->deals ? smaller : tiling;
    }
    const int64_t rows_a_block = job.rows.count / (2LL * queue->multiprocessors);
    while (job.by_index && store->replica_shift < MOST_REPLICA_SHIFT &&
           tile_bytes(job, tiling, store->replica_shift + 1) <= half &&
           (int64_t)tiling.nodes << (store->replica_shift + 3) <= silt_max(rows_a_block, 256))
        store->replica_shift++;
    store->tile_bytes = tile_bytes(job, tiling, store->replica_shift);
    for (const int threads : {HALF_BLOCK, FULL_BLOCK}) {
        store->threads = threads;
        store->shared_bytes =
            store->tile_bytes + (store->deals ? deal_bytes(job, threads, tiling.components) : 0);
        if (store->shared_bytes <= half || job.motion.moves) // a current needs the registers
            break;
    }
    if (store->shared_bytes > full)
        store->shared_bytes = 0;
    *most_shares = queue->multiprocessors * (store->shared_bytes <= half ? 2 : 1);
    return tiling;
}

void lay_out_tiles(const silt_job &job, const silt_schedule &schedule, silt_arena *arena,
                   TileStore *store) {
    store->workload = lay_out_workload(schedule, arena);
    if (has_carries(job.kind))
        store->carries = (int32_t *)silt_arena_take(arena, schedule.shares, store->tile_bytes);
    if (store->shared_bytes == 0)
        store->overflowing = (char *)silt_arena_take(arena, schedule.shares, store->tile_bytes);
}

} // namespace silt
