/* Differences on Yee's staggered grid. */
#ifndef SILT_PIC_FIELDS_YEE_H
#define SILT_PIC_FIELDS_YEE_H

#include "pic/loop.h"

/* The difference across a cell: above the entry with `shift` at 1, and below it at 0. */
SILT_INLINE double pic_slope(const pic_mesh *mesh, const void *field, int64_t entry, int component,
                             int axis, int shift) {
    const int64_t stride = mesh->axes[axis].stride, above = entry + shift * stride;
    return (pic_get(mesh, field, above, component) -
            pic_get(mesh, field, above - stride, component)) *
           mesh->axes[axis].inverse_spacing;
}

SILT_INLINE double pic_curl(const pic_mesh *mesh, const void *field, int64_t entry, int a,
                            int shift) {
    const int b = (a + 1) % 3, c = (a + 2) % 3;
    return pic_slope(mesh, field, entry, c, b, shift) - pic_slope(mesh, field, entry, b, c, shift);
}

/* Ampere's law over one step. `j` may be NULL. */
SILT_INLINE double pic_change_of_e(const pic_mesh *mesh, const void *j, int64_t entry, int a) {
    return mesh->c * mesh->c * mesh->dt * pic_curl(mesh, mesh->b, entry, a, 0) -
           (j ? mesh->dt / mesh->eps0 * pic_get(mesh, j, entry, a) : 0);
}

SILT_INLINE double pic_divergence(const pic_mesh *mesh, int64_t entry) {
    double divergence = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        divergence += pic_slope(mesh, mesh->e, entry, a, a, 0);
    return divergence;
}

SILT_INLINE bool pic_lies_along_open_wall(const pic_mesh *mesh, const int32_t at[3], int a) {
    const int b = (a + 1) % 3, c = (a + 2) % 3;
    return pic_on_field_wall(&mesh->axes[b], at[b], PIC_OPEN) ||
           pic_on_field_wall(&mesh->axes[c], at[c], PIC_OPEN);
}

/* c*dt over the spacing, for each absorbing wall that component `a` of E lies along. */
SILT_INLINE double pic_damping(const pic_mesh *mesh, const int32_t at[3], int a) {
    double damping = 0;
    SILT_UNROLL
    for (int across = 0; across < 3; across++)
        if (across != a && pic_on_absorber(&mesh->axes[across], at[across]))
            damping += mesh->axes[across].light_step;
    return damping;
}

#endif
