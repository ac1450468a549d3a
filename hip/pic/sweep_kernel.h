// The fused gather, push and deposit. A block keeps a patch in shared memory.
#ifndef SILT_HIP_PIC_SWEEP_KERNEL_H
#define SILT_HIP_PIC_SWEEP_KERNEL_H

#include "patch.h"

namespace silt {

// A path whose stencil shifts reaches more faces, and one such lane would have its whole warp go
// through them. So a warp queues these paths, and deposits them a full warp at a time.
template <class Path> class PathQueue {
  public:
    SILT_ON_GPU explicit PathQueue(void *memory)
        : queue(static_cast<Path *>(memory) + (thread_number() - lane_number())) {}

    // Gives whether the lanes are to deposit their paths now: once all can have one, or at the
    // `end`. Every lane of the warp must take part.
    SILT_ON_GPU bool trade(Path &path, bool end) {
        const uint64_t lanes = lanes_where(path.charge != 0);
        const int before = (int)__popcll(lanes & ((1ULL << lane_number()) - 1));
        const int all = queued + (int)__popcll(lanes),
                  taken = queued - 1 - (lane_number() - before);
        const bool now = all >= LANES || (end && all > 0);
        sync_warp();
        if (!now && path.charge != 0)
            queue[queued + before] = path;
        if (now && path.charge == 0 && taken >= 0)
            path = queue[taken];
        queued = now ? max(all - LANES, 0) : all;
        return now;
    }

  private:
    Path *queue;
    int queued = 0;
};

// The particles that leave a tile are posted together, so that no warp waits for the outbox.
class Leavers {
  public:
    SILT_ON_GPU explicit Leavers(char *memory) : list(reinterpret_cast<uint16_t *>(memory)) {
        if (thread_number() == 0)
            count() = 0;
    }

    SILT_ON_GPU void add(uint32_t offset) {
        const uint32_t place = atomicAdd(&count(), 1U) - posted;
        if (place < LISTED_LEAVERS)
            list[place] = (uint16_t)offset;
    }

    // Between two barriers. If the list could not take them, it looks through the whole stretch.
    SILT_ON_GPU void post(const pic_mesh &mesh, const pic_store &store,
                          const pic_stretch &stretch) {
        const uint32_t leaving = count() - posted, length = stretch.end - stretch.begin;
        const bool is_listed = leaving == 0 || (leaving <= LISTED_LEAVERS && length <= UINT16_MAX);
        posted += leaving;
        for (uint32_t k = threadIdx.x; k < (is_listed ? leaving : length); k += SWEEP_BLOCK) {
            const uint32_t index = stretch.begin + (is_listed ? list[k] : k);
            char *record =
                pic_record_at(&store, store.pool, pic_slot(&store.now, stretch.tile, index));
            if (is_listed ||
                !pic_is_in_tile(&mesh, &store, *pic_cell_in(&mesh, record), stretch.tile))
                pic_post_particle(&mesh, &store, stretch.tile, index);
        }
    }

  private:
    static SILT_ON_GPU uint32_t &count() {
        __shared__ uint32_t ever;
        return ever;
    }

    uint16_t *list; // from the stretch's start
    uint32_t posted = 0;
};

// Every lane of the warp must take part.
template <class Path>
SILT_ON_GPU void deposit(const pic_mesh &mesh, const pic_patch &patch, PathQueue<Path> &queue,
                         Path path, bool end) {
    const bool is_long = mesh.dimensions == 3 && (FEWER_KERNELS || mesh.width > 3);
    if (!patch.currents) {
        if (path.charge != 0)
            pic_deposit_charge(&mesh, &patch, &path);
        return;
    }
    if (path.charge != 0 && !pic_shifts(path.place)) {
        pic_deposit_current(&mesh, &patch, &path, PIC_NO_SHIFT, is_long);
        path.charge = 0;
    }
    if (queue.trade(path, end) && path.charge != 0)
        pic_deposit_current(&mesh, &patch, &path, PIC_ANY_SHIFT, mesh.dimensions == 3);
}

// The next record is on its way while a path is deposited. A last round empties the queue.
template <class Record>
SILT_ON_GPU void sweep_stretch(const pic_mesh &mesh, const pic_store &store, const pic_sweep &sweep,
                               const pic_patch &patch, const pic_stretch &stretch,
                               Leavers &leavers) {
    using Path =
        std::conditional_t<sizeof(Record) == sizeof(pic_path_f32), pic_path_f32, pic_path_f64>;
    const auto *records = reinterpret_cast<const Record *>(store.pool.records);
    const uint32_t *pages = store.now.pages + store.now.first[stretch.tile];
    const auto page_of = [&](uint32_t index) {
        return index < stretch.end ? pages[index / PIC_PAGE] : 0;
    };
    const auto slot_in = [](uint32_t page) {
        return (int64_t)page * PIC_PAGE + threadIdx.x % PIC_PAGE;
    };
    PathQueue<Path> queue(dynamic_shared());
    uint32_t index = stretch.begin + threadIdx.x, page = page_of(index);
    prefetch(records + slot_in(page));
    __syncthreads();
    for (bool end = false; !end; index += SWEEP_BLOCK) {
        const int64_t slot = slot_in(page);
        Path path = {};
        bool leaves = false;
        page = page_of(index + SWEEP_BLOCK);
        end = index - lane_number() >= stretch.end;
        if (index < stretch.end)
            path = pic_visit(&mesh, &store, &sweep, &patch, stretch.tile, index, slot,
                             records[slot], &leaves);
        if (index + SWEEP_BLOCK < stretch.end)
            prefetch(records + slot_in(page));
        if (leaves)
            leavers.add(index - stretch.begin);
        if (mesh.width > 0)
            deposit(mesh, patch, queue, path, end);
    }
    __syncthreads();
}

// Without fields, Width is 0 and the dimensions are left to run time.
template <class Record, int Width, int Dimensions, bool Staggered, bool Cylindrical = false>
__global__ void SILT_BOUNDS(SWEEP_BLOCK, sweep_blocks(sizeof(Record) > sizeof(pic_particle_f32),
                                                      Width, Dimensions, Cylindrical))
    sweep_kernel(pic_mesh mesh, pic_store store, pic_sweep sweep) {
    await_earlier_work();
    store.record_size = sizeof(Record);
    mesh.wide = sizeof(Record) == PIC_RECORD_REALS * sizeof(double);
    mesh.width = Width;
    mesh.staggered = Staggered;
    mesh.cylindrical = Cylindrical;
    mesh.terms = Cylindrical ? mesh.terms : 1;
    if constexpr (Width > 0) {
        mesh.dimensions = Dimensions;
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            pic_axis &axis = mesh.axes[a];
            pic_shape_tiles(&mesh, a,
                            a == 3 - Dimensions ? axis.tile_shift : inner_tile_shift(mesh, a));
            axis.bits = a < 3 - Dimensions ? 0 : axis.bits;
            axis.tiles = a < 3 - Dimensions ? 1 : axis.tiles;
        }
        mesh.axes[2].first_bit = 0;
        mesh.axes[2].stride = 1;
    }
    const SweepMemory memory = sweep_memory(mesh);
    pic_patch patch = {{},
                       dynamic_shared() + memory.fields,
                       dynamic_shared() + memory.sums,
                       pic_sweep_makes_current(&mesh, &sweep)};
    Leavers leavers(dynamic_shared() + memory.leavers);
    for (int word = thread_number(); word < (int)((memory.bytes - memory.sums) / sizeof(uint32_t));
         word += SWEEP_BLOCK)
        static_cast<uint32_t *>(patch.sums)[word] = EMPTY_SUM;
    if (Width > 0 && thread_number() == 0)
        open_carry_route(mesh);
    pic_stretch stretch = pic_stretch_open(&store, blockIdx.x, gridDim.x);
    while (pic_stretch_next(&store, &stretch)) {
        pic_patch_move(&mesh, stretch.tile, &patch);
        if (Width > 0 && thread_number() == 0)
            carry_route().first = first_total(mesh, patch);
        SILT_ROLLED
        for (int term = 0; term < mesh.terms && pic_sweep_gathers(&mesh, &sweep); term++)
            load_fields<Dimensions, decltype(Record::weight)>(mesh, patch, term);
        sweep_stretch<Record>(mesh, store, sweep, patch, stretch, leavers);
        leavers.post(mesh, store, stretch);
        SILT_ROLLED
        for (int term = 0; term < mesh.terms && Width > 0 && sweep.deposits; term++)
            flush_sums<Dimensions>(mesh, patch, term);
    }
}

template <class Record, int Width, int Dimensions> SweepKernel sweep_kernel_for(bool staggered) {
    return staggered ? sweep_kernel<Record, Width, Dimensions, true>
                     : sweep_kernel<Record, Width, Dimensions, false>;
}

template <class Record, int Width> SweepKernel sweep_kernel_for(const pic_mesh &mesh) {
    return mesh.cylindrical       ? sweep_kernel<Record, Width, 2, true, true>
           : mesh.dimensions == 1 ? sweep_kernel_for<Record, Width, 1>(mesh.staggered)
           : mesh.dimensions == 2 ? sweep_kernel_for<Record, Width, 2>(mesh.staggered)
                                  : sweep_kernel_for<Record, Width, 3>(mesh.staggered);
}

template <class Record> SweepKernel sweep_kernel_for(const pic_mesh &mesh) {
    return mesh.width == 0   ? sweep_kernel<Record, 0, 3, false>
           : mesh.width == 2 ? sweep_kernel_for<Record, 2>(mesh)
           : mesh.width == 3 ? sweep_kernel_for<Record, 3>(mesh)
                             : sweep_kernel_for<Record, 4>(mesh);
}

} // namespace silt

#endif
