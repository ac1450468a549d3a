// The kernels that move particles between tiles: the loops of the store and the walls, and the
// scan.
#include "loops.h"
#include "pic_gpu.h"

#include "pic/particles/store.c" // NOLINT(bugprone-suspicious-include): see pic/loop.h
#include "pic/particles/walls.c" // NOLINT(bugprone-suspicious-include)

namespace silt {
namespace {

constexpr uint32_t MOST_SCAN_PARTS = 16;

// A block takes a part of one list, and first adds up the entries before that.
SILT_ON_GPU void scan_part(const pic_store &store, int number, uint32_t begin, uint32_t end) {
    uint32_t own = 0, sum = 0;
    for (uint32_t tile = threadIdx.x; tile < min(begin, store.tiles); tile += blockDim.x)
        own += pic_entry_to_scan(&store, number, tile);
    if (begin > 0)
        block_sum_before(own, &sum);
    for (uint32_t first = begin; first < end; first += blockDim.x) {
        const uint32_t tile = first + threadIdx.x;
        uint32_t total;
        const uint32_t before = block_sum_before(
            tile < store.tiles ? pic_entry_to_scan(&store, number, tile) : 0, &total);
        if (tile < end)
            pic_scanned_list(&store, number)[tile] = sum + before;
        if (tile < store.tiles && number == 0)
            store.listed[tile] = 0;
        sum += total;
    }
}

template <class Body> SILT_ON_GPU void loop_in_block(uint32_t count, Body body) {
    SILT_ROLLED
    for (uint32_t index = threadIdx.x; index < count; index += blockDim.x)
        body(index);
    __threadfence();
    __syncthreads();
}

// Finishes the migration that has been scanned, and takes the next as far as its scan.
SILT_ON_GPU void take_round(const pic_mesh &mesh, pic_crossing &with) {
    pic_store &store = with.store;
    const pic_traffic *traffic = store.traffic;
    loop_in_block(traffic->longest, [&](uint32_t k) { resize_tiles_at(&mesh, &store, k); });
    loop_in_block(traffic->migrating, [&](uint32_t k) { fill_holes_at(&mesh, &store, k); });
    pic_swap_pagings(&store);
    const eviction all = {store, -1};
    loop_in_block(store.pool_pages * EVICTIONS_A_PAGE,
                  [&](uint32_t k) { post_strays_at(&mesh, &all, k); });
    loop_in_block(min(traffic->posted, store.outbox_capacity),
                  [&](uint32_t k) { account_leaving_at(&mesh, &with, k); });
    SILT_ROLLED
    for (int number = 0; number < PIC_SCANNED_LISTS; number++)
        scan_part(store, number, 0, store.tiles + 1);
    loop_in_block(1, [&](uint32_t) { pic_close_outbox(&store); });
}

// The host has queued the end of one round. If more are needed, the last block takes them first,
// in pairs, so that the pagings are where the host expects them.
__global__ void __launch_bounds__(FULL_BLOCK)
    scan_kernel(pic_mesh mesh, pic_crossing with, uint32_t part, bool is_unattended) {
    await_earlier_work();
    const pic_store &store = with.store;
    const uint32_t begin = blockIdx.x * part;
    uint32_t posted = store.traffic->posted;
    scan_part(store, (int)blockIdx.y, begin, min(begin + part, store.tiles + 1));
    if (grid_thread() == 0 && blockIdx.y == 1)
        pic_close_outbox(&store);
    if (!is_unattended || posted <= store.outbox_capacity ||
        arrive(&store.traffic->scanned) < gridDim.x * gridDim.y)
        return;
    store.traffic->scanned = 0;
    pic_crossing own = with;
    own.collects_clouds = false; // as pic_may_migrate_unattended has seen to
    SILT_ROLLED
    for (int round = 0; posted > store.outbox_capacity || round % 2; round++) {
        take_round(mesh, own);
        posted = store.traffic->posted;
        __syncthreads();
    }
}

} // namespace

silt_status scan_tiles(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                       const pic_crossing *unattended) {
    const int threads = store->tiles < ROW_BLOCK ? ROW_BLOCK : FULL_BLOCK;
    const int64_t turns = store->tiles / threads + 1, each = silt_divide_up(turns, MOST_SCAN_PARTS);
    pic_crossing with = unattended ? *unattended : pic_crossing{};
    with.store = *store;
    return launch(queue, scan_kernel,
                  {dim3((unsigned)silt_divide_up(turns, each), PIC_SCANNED_LISTS), threads, 0},
                  *mesh, with, (uint32_t)(each * threads), unattended != nullptr);
}

} // namespace silt
