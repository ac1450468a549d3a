// A simulation's kernels on the GPU.
#include "pic_gpu.h"

namespace silt {
namespace {

// Many short shares even out the blocks' ends, but each loads and flushes a patch.
constexpr int SHARES_A_MULTIPROCESSOR = 24, LEAST_SHARE_PAGES = 32;

// Two blocks share a multiprocessor where it has the memory for that.
void shape_tiles(const silt_queue *queue, pic_mesh *mesh) {
    const size_t limit = half_shared(queue) >= 80 * 1024L ? half_shared(queue) : full_shared(queue);
    const int outer = 3 - mesh->dimensions;
    int shift = PIC_TILE_BITS;
    for (int a = 0; a < 3; a++) {
        pic_shape_tiles(mesh, a, inner_tile_shift(*mesh, a));
        shift -= inner_tile_shift(*mesh, a);
    }
    do
        pic_shape_tiles(mesh, outer, shift);
    while (shift-- > 0 &&
           (sweep_memory(*mesh).bytes > limit || 1 << shift >= mesh->axes[outer].cells));
}

size_t sweep_scratch(const silt_queue *, const pic_mesh *) { return 0; }

silt_status run_sweep(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                      const pic_sweep *sweep, void *) {
    // The blocks come in whole waves. A few particles are spread over one.
    const int64_t pages = store->pool_pages, processors = queue->multiprocessors;
    const int64_t wave = processors * sweep_blocks(mesh->wide, mesh->width, mesh->dimensions);
    const int64_t most = silt_min(pages / LEAST_SHARE_PAGES, SHARES_A_MULTIPROCESSOR * processors);
    const int64_t shares = most >= wave ? most / wave * wave : silt_min(pages / 2 + 1, wave);
    return launch(queue, mesh->wide ? float64_sweep_kernel(*mesh) : float32_sweep_kernel(*mesh),
                  {dim3((unsigned)shares), SWEEP_BLOCK, sweep_memory(*mesh).bytes}, *mesh, *store,
                  *sweep);
}

// A block takes a part of one list, and first adds up the entries before that.
constexpr uint32_t MOST_SCAN_PARTS = 16;

__global__ void __launch_bounds__(FULL_BLOCK) scan_kernel(pic_store store, uint32_t part) {
    await_earlier_work();
    const int number = (int)blockIdx.y;
    const uint32_t begin = blockIdx.x * part, end = min(begin + part, store.tiles + 1);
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
    if (grid_thread() == 0 && number == 1)
        pic_close_outbox(&store);
}

silt_status scan_tiles(const silt_queue *queue, const pic_store *store) {
    const int threads = store->tiles < ROW_BLOCK ? ROW_BLOCK : FULL_BLOCK;
    const int64_t turns = store->tiles / threads + 1, each = silt_divide_up(turns, MOST_SCAN_PARTS);
    return launch(queue, scan_kernel,
                  {dim3((unsigned)silt_divide_up(turns, each), PIC_SCANNED_LISTS), threads, 0},
                  *store, (uint32_t)(each * threads));
}

} // namespace
} // namespace silt

const pic_kernels *pic_gpu_kernels(void) {
    using namespace silt;
    static const pic_kernels kernels = {shape_tiles, sweep_scratch, run_sweep, scan_tiles,
                                        gpu_fft()};
    return &kernels;
}
