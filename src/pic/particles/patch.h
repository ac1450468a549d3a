/* A tile's own copy of the fields round it, and the integer sums that its particles add to. */
#ifndef SILT_PIC_PARTICLES_PATCH_H
#define SILT_PIC_PARTICLES_PATCH_H

#include "pic/particles/store.h"

enum { PIC_TILE_BITS = 9 }; /* a tile has up to 2^9 cells */

typedef struct pic_patch {
    int32_t origin[3]; /* the tile's first cell, which a window may have left behind */
    void *fields;      /* six planes: E, then B */
    void *sums;        /* planes by component and word; the back end chooses their type */
    bool currents;     /* the sums are J, not rho */
} pic_patch;

SILT_INLINE int pic_field_nodes(const pic_mesh *mesh) {
    return mesh->axes[0].field_extent * mesh->axes[1].field_extent * mesh->axes[2].field_extent;
}

SILT_INLINE int pic_sum_nodes(const pic_mesh *mesh) {
    return mesh->axes[0].sum_extent * mesh->axes[1].sum_extent * mesh->axes[2].sum_extent;
}

SILT_INLINE int pic_sum_planes(const pic_mesh *mesh, bool currents) {
    return (currents ? 3 : 1) * pic_words(mesh);
}

SILT_INLINE size_t pic_patch_field_bytes(const pic_mesh *mesh) {
    return (size_t)6 * (size_t)pic_field_nodes(mesh) * (size_t)pic_real_size(mesh);
}

SILT_INLINE void pic_patch_move(const pic_mesh *mesh, uint32_t tile, pic_patch *patch) {
    pic_unravel(tile, mesh->axes[1].tiles, mesh->axes[2].tiles, patch->origin);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const uint32_t last = (1U << axis->tile_shift) - 1;
        const uint32_t end = ((uint32_t)patch->origin[a] << axis->tile_shift) + last;
        const uint32_t wraps = pic_ring_mask(axis) | last;
        patch->origin[a] = (int32_t)(((end - axis->ring_start) & wraps) - last);
    }
}

/* A tile at the grid's edge may reach past its guard cells, where no particle looks. */
SILT_INLINE int32_t pic_field_node(const pic_mesh *mesh, const pic_patch *patch, int a, int node) {
    const int32_t wanted = patch->origin[a] + node - mesh->axes[a].field_margin;
    return wanted < -1 ? -1 : silt_min32(wanted, mesh->axes[a].cells + 1);
}

#endif
