// What the simulation's kernels share.
#ifndef SILT_HIP_PIC_PIC_GPU_H
#define SILT_HIP_PIC_PIC_GPU_H

#include "runtime/block.h"
#include "pic/kernels.h"

namespace silt {

constexpr int SWEEP_BLOCK = 256;

// The blocks that a multiprocessor is to hold. With more, their registers would spill.
__host__ __device__ constexpr int sweep_blocks(bool wide, int width, int dimensions,
                                               bool cylindrical) {
    if (SPILLS_SOONER) // the larger patches leave AMD's 64 KB no room for a second block
        return wide || cylindrical ? 1 : 2;
    return wide || (width > 2 && dimensions == 3) ? 2 : 3;
}

// A tile's inner axes have sizes that the compiler knows, so that each sample of a stencil lies at
// a constant offset. Its outer axis takes what the card's shared memory has room for.
SILT_INLINE int inner_tile_shift(const pic_mesh &mesh, int axis) {
    if (mesh.cylindrical && axis == 2) // AMD's 64 KB are to hold six modes
        return SPILLS_SOONER && mesh.wide ? 3 : 4;
    return axis <= 3 - mesh.dimensions                ? 0
           : mesh.dimensions == 2                     ? 5
           : axis == 1 && mesh.wide && mesh.width > 2 ? 2
                                                      : 3;
}

// The particles that a block can list as leaving its tile.
constexpr int LISTED_LEAVERS = 1536;

// A block's shared memory: the queue of paths, the patch's fields and sums, and that list.
struct SweepMemory {
    size_t fields, sums, leavers, bytes;
};

SILT_INLINE SweepMemory sweep_memory(const pic_mesh &mesh) {
    const int nodes = mesh.width > 0 ? pic_sum_nodes(&mesh) : 0;
    SweepMemory memory;
    memory.leavers = mesh.staggered ? (size_t)(SWEEP_BLOCK * 8 * pic_real_size(&mesh)) : 0;
    memory.fields = memory.leavers + LISTED_LEAVERS * sizeof(uint16_t);
    memory.sums = memory.fields + (mesh.width > 0 ? pic_patch_field_bytes(&mesh) : 0);
    memory.bytes =
        memory.sums + (size_t)(pic_sum_planes(&mesh, mesh.staggered) * nodes) * sizeof(uint32_t);
    return memory;
}

using SweepKernel = void (*)(pic_mesh, pic_store, pic_sweep);
SweepKernel float32_sweep_kernel(const pic_mesh &mesh);
SweepKernel float64_sweep_kernel(const pic_mesh &mesh);

silt_status scan_tiles(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                       const pic_crossing *unattended);

const pic_fft *gpu_fft(); // NULL in a build without hipFFT

} // namespace silt

#endif
