/* A simulation's loops on the CPU. */
#include <omp.h>

#include "cpu/cell.h"
#include "cpu/cpu.h"
#include "pic/engine.h"

enum { PATCH_BYTES = 256 * 1024, SHARES_A_THREAD = 4, CACHE_LINE = 64 };

#define PIC_INLINE SILT_INLINE

SILT_INLINE void pic_patch_add_f32(const pic_mesh *mesh, const pic_patch *patch, int word,
                                   int stride, int count, const float *quanta) {
    for (int k = 0; k < mesh->width && k < count; k++)
        silt_cpu_add_f32(SILT_FIXED_1, (int64_t *)patch->sums + word + (ptrdiff_t)k * stride,
                         quanta[k]);
}

SILT_INLINE void pic_patch_add_f64(const pic_mesh *mesh, const pic_patch *patch, int word,
                                   int stride, int count, const double *quanta) {
    for (int k = 0; k < mesh->width && k < count; k++) {
        int64_t *sum = (int64_t *)patch->sums + word + (ptrdiff_t)k * stride;
        int32_t words[SILT_MAX_WORDS];
        silt_split_quanta(quanta[k], 2, words);
        sum[0] += words[0];
        sum[pic_sum_nodes(mesh)] += words[1];
    }
}

#include "numerics/pic_particle.h"

typedef struct sweeping {
    const pic_mesh *mesh;
    const pic_store *store;
    const pic_sweep *sweep;
    pic_patch patch;
    pic_stretch stretch;
} sweeping;

SILT_INLINE void visit_as(bool wide, int width, const sweeping *work) {
    pic_mesh mesh = *work->mesh;
    const pic_store store = *work->store;
    const pic_sweep sweep = *work->sweep;
    const pic_patch patch = work->patch;
    const uint32_t tile = work->stretch.tile;
    mesh.wide = wide;
    mesh.width = width;
    for (uint32_t index = work->stretch.begin; index < work->stretch.end; index++) {
        const int64_t slot = pic_slot(&store.now, tile, index);
        if (wide)
            pic_visit_f64(&mesh, &store, &sweep, &patch, tile, index, slot,
                          ((const pic_particle_f64 *)store.records)[slot]);
        else
            pic_visit_f32(&mesh, &store, &sweep, &patch, tile, index, slot,
                          ((const pic_particle_f32 *)store.records)[slot]);
    }
}

SILT_INLINE void visit_by_width(bool specialise, bool wide, const sweeping *work) {
    if (specialise && work->mesh->width == 2)
        visit_as(wide, 2, work);
    else if (specialise && work->mesh->width == 3)
        visit_as(wide, 3, work);
    else
        visit_as(wide, silt_min32(work->mesh->width, SILT_MAX_PATH_WIDTH), work);
}

SILT_INLINE void visit_body(bool specialise, const sweeping *work) {
    if (work->mesh->wide)
        visit_by_width(specialise, true, work);
    else
        visit_by_width(specialise, false, work);
}

SILT_CPU_VERSIONS(visit, (const sweeping *work), (work))

static void sweep_share(sweeping work) {
    const pic_mesh *mesh = work.mesh;
    const int nodes = pic_sweep_gathers(mesh, work.sweep) ? pic_field_nodes(mesh) : 0;
    const int words =
        work.sweep->deposits ? pic_sum_planes(mesh, work.patch.currents) * pic_sum_nodes(mesh) : 0;
    int64_t *sums = work.patch.sums;
    while (pic_stretch_next(work.store, &work.stretch)) {
        pic_patch_move(mesh, work.stretch.tile, &work.patch);
        for (int node = 0; node < nodes; node++)
            pic_patch_load(mesh, &work.patch, node);
        memset(sums, 0, (size_t)words * sizeof *sums);
        visit(&work);
        for (int word = 0; word < words; word++)
            pic_patch_flush(mesh, &work.patch, word, sums[word]);
    }
}

static size_t patch_limit(const silt_queue *queue) {
    (void)queue;
    return PATCH_BYTES;
}

static size_t thread_bytes(const pic_mesh *mesh) {
    return (pic_patch_bytes(mesh, sizeof(int64_t)) / CACHE_LINE + 2) * CACHE_LINE;
}

static size_t sweep_scratch(const silt_queue *queue, const pic_mesh *mesh) {
    return (size_t)queue->threads * thread_bytes(mesh);
}

static silt_status sweep_all(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                             const pic_sweep *sweep, void *scratch) {
    const int threads = silt_cpu_parts(queue, (int64_t)store->now.first[store->tiles] * PIC_PAGE);
    const uint32_t shares = threads > 1 ? (uint32_t)threads * SHARES_A_THREAD : 1;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (uint32_t share = 0; share < shares; share++) {
        char *memory = (char *)scratch + (size_t)omp_get_thread_num() * thread_bytes(mesh);
        const pic_patch patch = {.fields = memory,
                                 .sums =
                                     memory + (mesh->width > 0 ? pic_patch_field_bytes(mesh) : 0),
                                 .currents = pic_sweep_makes_current(mesh, sweep)};
        sweep_share((sweeping){mesh, store, sweep, patch, pic_stretch_open(store, share, shares)});
    }
    return SILT_OK;
}

#define RUN_RANGE(name, body)                                                                      \
    case name:                                                                                     \
        for (int64_t index = range.begin; index < range.end; index++)                              \
            pic_loop_run(name, loop, mesh, store, (uint32_t)index);                                \
        break;

SILT_INLINE void run_range_as(bool wide, const pic_mesh *given, const pic_store *store,
                              const pic_loop *loop, silt_range range) {
    pic_mesh own = *given; /* a copy that no store can touch stays in registers */
    const pic_mesh *mesh = &own;
    own.wide = wide;
    switch (loop->kind) { PIC_EACH_LOOP(RUN_RANGE) }
}

SILT_INLINE void run_range_body(bool specialise, const pic_mesh *mesh, const pic_store *store,
                                const pic_loop *loop, silt_range range) {
    if (specialise && !mesh->wide)
        run_range_as(false, mesh, store, loop, range);
    else
        run_range_as(mesh->wide, mesh, store, loop, range);
}

SILT_CPU_VERSIONS(run_range,
                  (const pic_mesh *mesh, const pic_store *store, const pic_loop *loop,
                   silt_range range),
                  (mesh, store, loop, range))

static silt_status run_loop(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                            pic_loop loop) {
    const int64_t length = pic_loop_length(&loop);
    const int parts = silt_cpu_parts(queue, length);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        run_range(mesh, store, &loop, silt_cpu_part(length, parts, part));
    return SILT_OK;
}

static silt_status sum_tiles(const silt_queue *queue, const pic_store *store) {
    uint32_t *const lists[] = {store->first_hole, store->grown, store->next.first};
    (void)queue;
    for (int list = 0; list < 3; list++) {
        uint32_t sum = 0;
        for (uint32_t tile = 0; tile < store->tiles; tile++) {
            const uint32_t own = lists[list][tile];
            lists[list][tile] = sum;
            sum += own;
        }
        lists[list][store->tiles] = sum;
    }
    return SILT_OK;
}

const pic_engine *pic_cpu_engine(void) {
    static const pic_engine engine = {sizeof(int64_t), patch_limit, sweep_scratch, sweep_all,
                                      run_loop,        sum_tiles,   NULL};
    return &engine;
}

#ifndef SILT_HAS_GPU
const pic_engine *pic_gpu_engine(void) { return NULL; }
#endif
