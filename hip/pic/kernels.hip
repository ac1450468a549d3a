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
    int shift = PIC_TILE_BITS - mesh->cylindrical; // whose nodes hold more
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
    if (sweep_memory(*mesh).bytes > full_shared(queue))
        return SILT_FAIL(
            queue->report, SILT_ERROR_TOO_LARGE,
            "grid.modes: so many need %zu KB of shared memory, and this GPU has %zu; take "
            "fewer, a narrower shape, float32 or the CPU",
            sweep_memory(*mesh).bytes / 1024 + 1, full_shared(queue) / 1024);
    // The blocks come in whole waves. A few particles are spread over one.
    const int64_t pages = store->pool_pages, processors = queue->multiprocessors;
    const int64_t wave =
        processors * sweep_blocks(mesh->wide, mesh->width, mesh->dimensions, mesh->cylindrical);
    const int64_t most = silt_min(pages / LEAST_SHARE_PAGES, SHARES_A_MULTIPROCESSOR * processors);
    const int64_t shares = most >= wave ? most / wave * wave : silt_min(pages / 2 + 1, wave);
    return launch(queue, mesh->wide ? float64_sweep_kernel(*mesh) : float32_sweep_kernel(*mesh),
                  {dim3((unsigned)shares), SWEEP_BLOCK, sweep_memory(*mesh).bytes}, *mesh, *store,
                  *sweep);
}

} // namespace
} // namespace silt

const pic_kernels *pic_gpu_kernels(void) {
    using namespace silt;
    static const pic_kernels kernels = {shape_tiles, sweep_scratch, run_sweep, scan_tiles,
                                        gpu_fft()};
    return &kernels;
}
