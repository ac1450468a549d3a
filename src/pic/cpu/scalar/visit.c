/* The scalar part of any sweep: loading a patch, visiting its particles one by one, and flushing
 * it. */
#include "pic/cpu/particle.h"

SILT_INLINE void load_node(const pic_mesh *mesh, const pic_patch *patch, int node, int64_t entry) {
    const int size = pic_real_size(mesh);
    SILT_UNROLL
    for (int plane = 0; plane < 6; plane++) {
        const char *field = (const char *)(plane < 3 ? mesh->e : mesh->b);
        silt_store((char *)patch->fields + (ptrdiff_t)(plane * pic_field_nodes(mesh) + node) * size,
                   size, silt_load(field + (3 * entry + plane % 3) * size, size));
    }
}

SILT_INLINE void load_patch_as(bool wide, const pic_sweeping *work) {
    pic_mesh mesh = *work->mesh;
    const pic_patch patch = work->patch;
    int node = 0;
    mesh.wide = wide;
    for (int i = 0; i < mesh.axes[0].field_extent; i++)
        for (int j = 0; j < mesh.axes[1].field_extent; j++) {
            const int32_t line[3] = {pic_field_node(&mesh, &patch, 0, i),
                                     pic_field_node(&mesh, &patch, 1, j), 0};
            for (int k = 0; k < mesh.axes[2].field_extent; k++)
                load_node(&mesh, &patch, node++,
                          pic_entry_at(&mesh, line) + pic_field_node(&mesh, &patch, 2, k));
        }
}

void SILT_SCALAR(pic_cpu_load_patch)(pic_sweeping *work) {
    if (work->mesh->wide)
        load_patch_as(true, work);
    else
        load_patch_as(false, work);
}

/* Only what lies within the guard cells can have been added to. */
static silt_range sums_within(const pic_mesh *mesh, const pic_patch *patch, int a) {
    const pic_axis *axis = &mesh->axes[a];
    const int64_t first = patch->origin[a] - axis->sum_margin;
    return (silt_range){silt_max(-PIC_GUARDS - first, 0),
                        silt_min(axis->cells + 1 + PIC_GUARDS - first, axis->sum_extent)};
}

/* An atomic add for each word would take a thin plasma a third of its time, so a few rows are
 * locked together. That is of no use in 1-D, nor where particles that jump far add to the totals
 * too. */
void SILT_SCALAR(pic_cpu_flush_patch)(pic_sweeping *work) {
    enum { ROWS_A_LOCK = 4 };
    const pic_mesh mesh = *work->mesh;
    const pic_axis *axes = mesh.axes;
    const bool locks =
        mesh.dimensions > 1 && (mesh.staggered || work->sweep->action != PIC_ADVANCE);
    const int64_t planes = pic_sum_planes(&mesh, work->patch.currents),
                  nodes = pic_sum_nodes(&mesh);
    const int64_t numbers = 3L * pic_words(&mesh);
    silt_range ranges[3];
    int32_t corner[3];
    omp_lock_t *held = NULL;
    for (int a = 0; a < 3; a++) {
        ranges[a] = sums_within(&mesh, &work->patch, a);
        corner[a] = work->patch.origin[a] - axes[a].sum_margin;
    }
    for (int64_t i = ranges[0].begin; i < ranges[0].end; i++)
        for (int64_t j = ranges[1].begin; j < ranges[1].end; j++) {
            const int32_t line[3] = {corner[0] + (int32_t)i, corner[1] + (int32_t)j, corner[2]};
            const uint32_t hash = (uint32_t)line[0] * 37 + (uint32_t)line[1] / ROWS_A_LOCK;
            omp_lock_t *wanted = locks ? &work->locks[hash % PIC_LOCKS].lock : NULL;
            const int64_t *sums =
                (int64_t *)work->patch.sums + (i * axes[1].sum_extent + j) * axes[2].sum_extent;
            const int64_t first = numbers * pic_entry_at(&mesh, line);
            if (held && wanted != held)
                omp_unset_lock(held);
            if (wanted != held)
                omp_set_lock(wanted);
            held = wanted;
            for (int64_t plane = 0; plane < planes; plane++)
                for (int64_t k = ranges[2].begin; k < ranges[2].end; k++) {
                    int64_t *total = &mesh.totals[first + k * numbers + plane];
                    if (locks)
                        *total = (int64_t)((uint64_t)*total + (uint64_t)sums[plane * nodes + k]);
                    else if (sums[plane * nodes + k] != 0)
                        pic_total_add(total, sums[plane * nodes + k]);
                }
        }
    if (held)
        omp_unset_lock(held);
}

SILT_INLINE void visit_as(bool wide, int width, bool cylindrical, const pic_sweeping *work,
                          silt_range indices) {
    pic_mesh mesh = *work->mesh;
    const pic_store store = *work->store;
    const pic_sweep sweep = *work->sweep;
    const pic_patch patch = work->patch;
    const uint32_t tile = work->stretch.tile;
    mesh.wide = wide;
    mesh.width = width;
    mesh.cylindrical = cylindrical;
    mesh.terms = cylindrical ? mesh.terms : 1;
    for (uint32_t index = (uint32_t)indices.begin; index < indices.end; index++) {
        const int64_t slot = pic_slot(&store.now, tile, index);
        bool leaves;
        if (wide)
            pic_deposit_path_f64(&mesh, &patch,
                                 pic_visit_f64(&mesh, &store, &sweep, &patch, tile, index, slot,
                                               ((const pic_particle_f64 *)store.pool.records)[slot],
                                               &leaves));
        else
            pic_deposit_path_f32(&mesh, &patch,
                                 pic_visit_f32(&mesh, &store, &sweep, &patch, tile, index, slot,
                                               ((const pic_particle_f32 *)store.pool.records)[slot],
                                               &leaves));
        if (leaves)
            pic_post_particle(&mesh, &store, tile, index);
    }
}

SILT_INLINE void visit_by_width(bool wide, const pic_sweeping *work, silt_range indices) {
    if (SILT_SPECIALISES && work->mesh->width == 2 && !work->mesh->cylindrical)
        visit_as(wide, 2, false, work, indices);
    else
        visit_as(wide, silt_min32(work->mesh->width, SILT_MAX_PATH_WIDTH), work->mesh->cylindrical,
                 work, indices);
}

void SILT_SCALAR(pic_cpu_visit)(const pic_sweeping *work, silt_range indices) {
    if (work->mesh->wide)
        visit_by_width(true, work, indices);
    else
        visit_by_width(false, work, indices);
}

/* Reserves all their entries at once, and hands those out from a count of its own. */
void SILT_SCALAR(pic_cpu_post_leavers)(pic_sweeping *work) {
    pic_store store = *work->store;
    const uint32_t tile = work->stretch.tile;
    if (work->leaver_count == 0)
        return;
    pic_traffic own = {
        .posted = __atomic_fetch_add(&store.traffic->posted, work->leaver_count, __ATOMIC_RELAXED)};
    store.traffic = &own;
    for (uint32_t k = 0; k < work->leaver_count; k++)
        pic_post_particle(work->mesh, &store, tile, work->leavers[k]);
    work->leaver_count = 0;
}
