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

/* On a cylindrical grid: (1/r) d(r F)/dr + (1/r) dG/dtheta, for components that lie as E's do and
 * in cells. */
SILT_INLINE double pic_transverse_divergence(const pic_mesh *mesh, const void *field,
                                             const pic_node *node) {
    const pic_ring *own = pic_ring_at(mesh, node, 0);
    return (own->areas[1] * pic_get(mesh, field, node->entry, 1) -
            pic_ring_at(mesh, node, -1)->areas[1] *
                pic_get(mesh, field, node->entry - mesh->axes[1].stride, 1) +
            own->areas[0] * pic_derivative_by_angle(mesh, field, node, 0)) *
           own->inverse_areas[2];
}

/* Likewise d(r F)/dr, on the face above the node. */
SILT_INLINE double pic_rise_of_circulation(const pic_mesh *mesh, const void *field,
                                           const pic_node *node, int component) {
    const double radius = pic_ring_at(mesh, node, 0)->radius;
    return (radius + 1) * pic_get(mesh, field, node->entry + mesh->axes[1].stride, component) -
           radius * pic_get(mesh, field, node->entry, component);
}

/* The part of a cylindrical grid's curl that is not along z, in cells: of E, and of B. */
SILT_INLINE double pic_transverse_curl_of_e(const pic_mesh *mesh, const void *e,
                                            const pic_node *node, int a) {
    const pic_ring *own = pic_ring_at(mesh, node, 0);
    if (a == 0)
        return pic_get(mesh, e, node->entry + mesh->axes[1].stride, 2) -
               pic_get(mesh, e, node->entry, 2);
    if (a == 1)
        return -pic_derivative_by_angle(mesh, e, node, 2) * own->inverse_radius;
    return (pic_derivative_by_angle(mesh, e, node, 1) - pic_rise_of_circulation(mesh, e, node, 0)) *
           own->inverse_face_radius;
}

SILT_INLINE double pic_transverse_curl_of_b(const pic_mesh *mesh, const void *b,
                                            const pic_node *node, int a) {
    const pic_ring *own = pic_ring_at(mesh, node, 0), *inner = pic_ring_at(mesh, node, -1);
    const int64_t entry = node->entry, below = entry - mesh->axes[1].stride;
    if (a == 0)
        return (own->height * pic_get(mesh, b, entry, 2) -
                inner->height * pic_get(mesh, b, below, 2)) *
               own->inverse_areas[0];
    if (a == 1)
        return -pic_derivative_by_angle(mesh, b, node, 2) * own->inverse_face_radius;
    return (own->areas[0] * pic_derivative_by_angle(mesh, b, node, 1) -
            own->areas[1] * pic_get(mesh, b, entry, 0) +
            inner->areas[1] * pic_get(mesh, b, below, 0)) *
           own->inverse_areas[2];
}

/* Of E with `shift` at 1, and of B at 0. */
SILT_INLINE double pic_curl(const pic_mesh *mesh, const void *field, const pic_node *node, int a,
                            int shift) {
    const int b = (a + 1) % 3, c = (a + 2) % 3;
    const int64_t entry = node->entry;
    if (!mesh->cylindrical)
        return pic_slope(mesh, field, entry, c, b, shift) -
               pic_slope(mesh, field, entry, b, c, shift);
    const double across = (shift ? pic_transverse_curl_of_e(mesh, field, node, a)
                                 : pic_transverse_curl_of_b(mesh, field, node, a)) *
                          mesh->axes[1].inverse_spacing;
    return a == 2 ? across : across + (2 * a - 1) * pic_slope(mesh, field, entry, 1 - a, 2, shift);
}

/* Ampere's law over one step. `j` may be NULL. */
SILT_INLINE double pic_change_of_e(const pic_mesh *mesh, const void *j, const pic_node *node,
                                   int a) {
    return mesh->c * mesh->c * mesh->dt * pic_curl(mesh, mesh->b, node, a, 0) -
           (j ? mesh->dt / mesh->eps0 * pic_get(mesh, j, node->entry, a) : 0);
}

/* Of E with `shift` at 0, and of B at 1. */
SILT_INLINE double pic_divergence(const pic_mesh *mesh, const void *field, const pic_node *node,
                                  int shift) {
    double divergence = 0;
    if (mesh->cylindrical)
        divergence = mesh->axes[1].inverse_spacing *
                     (shift ? (pic_rise_of_circulation(mesh, field, node, 1) +
                               pic_derivative_by_angle(mesh, field, node, 0)) *
                                  pic_ring_at(mesh, node, 0)->inverse_face_radius
                            : pic_transverse_divergence(mesh, field, node));
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        divergence +=
            a == 2 || !mesh->cylindrical ? pic_slope(mesh, field, node->entry, a, a, shift) : 0;
    return divergence;
}

/* What a sample of E or B weighs in the field's energy, in units of the frame's volume. */
SILT_INLINE double pic_sample_volume(const pic_mesh *mesh, const pic_node *node, bool axial,
                                     int a) {
    if (!mesh->cylindrical)
        return 1;
    const pic_ring *own = pic_ring_at(mesh, node, 0);
    return pic_term_share(node) * (a == axial ? own->areas[0] * own->radius
                                   : a < 2    ? own->areas[1]
                                   : axial    ? own->height * (own->radius + 0.5)
                                              : own->areas[2]);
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
