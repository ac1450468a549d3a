/* A simulation's kernels on the CPU, which share their work out among threads. */
#include "pic/cpu/loops.h"

enum { SHARES_A_THREAD = 8 };

/* The axes take a tile's bits in turn from the last on, as long as they have the cells. */
static void shape_tiles(const silt_queue *queue, pic_mesh *mesh) {
    int shifts[3] = {0}, bits = 0;
    (void)queue;
    for (int turn = 0; turn < 3 * PIC_TILE_BITS && mesh->terms << bits < 1 << PIC_TILE_BITS;
         turn++) {
        const int a = 2 - turn % 3;
        const bool grows = pic_has_axis(mesh, a) && 1 << shifts[a] < mesh->axes[a].cells;
        shifts[a] += grows;
        bits += grows;
    }
    for (int a = 0; a < 3; a++)
        pic_shape_tiles(mesh, a, shifts[a]);
}

static pic_sweeping lay_out_thread(const pic_mesh *mesh, silt_arena *arena) {
    pic_sweeping work = {.mesh = mesh};
    if (mesh->width == 0)
        return work;
    work.patch.fields = silt_arena_take(arena, 1, pic_patch_field_bytes(mesh));
    work.patch.sums =
        silt_arena_take(arena, pic_sum_nodes(mesh),
                        (size_t)pic_sum_planes(mesh, mesh->staggered) * sizeof(int64_t));
    work.by_node = silt_arena_take(arena, 8LL * pic_field_nodes(mesh), (size_t)pic_real_size(mesh));
    work.front = silt_arena_take(arena, pic_front_cells(mesh, mesh->staggered), sizeof(int64_t));
    return work;
}

static size_t thread_bytes(const pic_mesh *mesh) {
    silt_arena arena = {0};
    lay_out_thread(mesh, &arena);
    return arena.used;
}

static size_t sweep_scratch(const silt_queue *queue, const pic_mesh *mesh) {
    return (size_t)queue->threads * thread_bytes(mesh) + SILT_CACHE_LINE;
}

static silt_status sweep_all(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                             const pic_sweep *sweep, void *scratch) {
    const pic_cpu_loops *loops = SILT_CPU_BEST(pic_cpu_loops);
    const int threads = silt_cpu_parts(queue, (int64_t)store->now.first[store->tiles] * PIC_PAGE);
    char *aligned = (char *)scratch + -(uintptr_t)scratch % SILT_CACHE_LINE; /* for whole vectors */
    const uint32_t shares = threads > 1 ? (uint32_t)threads * SHARES_A_THREAD : 1;
    pic_lock locks[PIC_LOCKS];
    for (int k = 0; k < PIC_LOCKS; k++)
        omp_init_lock(&locks[k].lock);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (uint32_t share = 0; share < shares; share++) {
        silt_arena own = {aligned, (size_t)omp_get_thread_num() * thread_bytes(mesh)};
        pic_sweeping work = lay_out_thread(mesh, &own);
        work.store = store;
        work.locks = locks;
        work.sweep = sweep;
        work.patch.currents = pic_sweep_makes_current(mesh, sweep);
        work.stretch = pic_stretch_open(store, share, shares);
        loops->sweep(&work);
    }
    for (int k = 0; k < PIC_LOCKS; k++)
        omp_destroy_lock(&locks[k].lock);
    return SILT_OK;
}

static silt_status scan_tiles(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                              const pic_crossing *unattended) {
    (void)queue;
    (void)mesh;
    (void)unattended;
    for (int number = 0; number < PIC_SCANNED_LISTS; number++) {
        uint32_t *list = pic_scanned_list(store, number), sum = 0;
        for (uint32_t tile = 0; tile < store->tiles; tile++) {
            list[tile] = sum;
            sum += pic_entry_to_scan(store, number, tile);
        }
        list[store->tiles] = sum;
    }
    memset(store->listed, 0, store->tiles * sizeof *store->listed);
    pic_close_outbox(store);
    return SILT_OK;
}

const pic_kernels *pic_cpu_kernels(void) {
    static const pic_kernels kernels = {shape_tiles, sweep_scratch, sweep_all, scan_tiles, NULL};
    return &kernels;
}
