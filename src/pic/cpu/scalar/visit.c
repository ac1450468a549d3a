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

void SILT_SCALAR(pic_cpu_flush_patch)(pic_sweeping *work) {
    const pic_mesh mesh = *work->mesh;
    const pic_axis *axes = mesh.axes;
    const int planes = pic_sum_planes(&mesh, work->patch.currents), nodes = pic_sum_nodes(&mesh);
    const int32_t *origin = work->patch.origin;
    const int64_t *sums = work->patch.sums;
    for (int i = 0; i < axes[0].sum_extent; i++)
        for (int j = 0; j < axes[1].sum_extent; j++) {
            const int32_t line[3] = {origin[0] + i - axes[0].sum_margin,
                                     origin[1] + j - axes[1].sum_margin,
                                     origin[2] - axes[2].sum_margin};
            const int64_t first = pic_entry_at(&mesh, line);
            for (int k = 0; k < axes[2].sum_extent; k++, sums++)
                for (int plane = 0; plane < planes; plane++)
                    if (sums[(ptrdiff_t)plane * nodes] != 0)
                        pic_total_add(pic_total_at(&mesh, first + k, plane),
                                      sums[(ptrdiff_t)plane * nodes]);
        }
}

SILT_INLINE void visit_as(bool wide, int width, const pic_sweeping *work, silt_range indices) {
    pic_mesh mesh = *work->mesh;
    const pic_store store = *work->store;
    const pic_sweep sweep = *work->sweep;
    const pic_patch patch = work->patch;
    const uint32_t tile = work->stretch.tile;
    mesh.wide = wide;
    mesh.width = width;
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
    if (SILT_SPECIALISES && work->mesh->width == 2)
        visit_as(wide, 2, work, indices);
    else
        visit_as(wide, silt_min32(work->mesh->width, SILT_MAX_PATH_WIDTH), work, indices);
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
