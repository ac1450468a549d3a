/* Where the matched layers keep their fields.
 *
 * Together they are a shell round the grid. Its nodes are numbered as the mesh's are, and stored in
 * C order without the hole. It includes the nodes on its inner walls, and one plane from each
 * neighbouring slab. */
#ifndef SILT_PIC_FIELDS_PML_H
#define SILT_PIC_FIELDS_PML_H

#include "pic/fields/yee.h"

/* A node's vectors. A component of E or B is the sum of two parts, one from each term of its curl.
 * The part from the slope along the next axis is stored too. */
enum { PIC_LAYER_E, PIC_LAYER_B, PIC_LAYER_E_PART, PIC_LAYER_B_PART, PIC_LAYER_VECTORS };

SILT_INLINE double pic_layer_get(const pic_mesh *mesh, const pic_shell *shell, const int32_t at[3],
                                 int vector, int component) {
    return pic_get(mesh, shell->data, PIC_LAYER_VECTORS * pic_shell_number(shell, at) + vector,
                   component);
}

/* A difference along one axis: of E from a node upwards, or of B downwards. */
typedef struct pic_layer_link {
    int64_t own, next; /* the numbers of their vectors */
    double own_factor, next_factor;
} pic_layer_link;

/* As on the grid, B is odd about an absorbing wall. */
SILT_INLINE pic_layer_link pic_layer_link_of(const pic_mesh *mesh, const pic_shell *shell,
                                             const int32_t at[3], int64_t number, int vector,
                                             int n) {
    const pic_axis *axis = &mesh->axes[n];
    const int32_t step = vector == PIC_LAYER_E ? 1 : -1;
    const double factor = step * axis->inverse_spacing;
    pic_layer_link link = {PIC_LAYER_VECTORS * number + vector, 0, -factor, factor};
    int32_t next[3] = {at[0], at[1], at[2]};
    next[n] += step;
    if (axis->walls[PIC_BELOW] == PIC_PERIODIC)
        next[n] = next[n] < 0 ? axis->cells - 1 : next[n] == axis->cells ? 0 : next[n];
    if (step < 0 && pic_on_absorber(axis, at[n])) {
        next[n] = at[n] == 0 ? 0 : next[n];
        link.own_factor = at[n] == 0 ? -2 * factor : 0;
        link.next_factor = at[n] == 0 ? 0 : 2 * factor;
    }
    link.next = !pic_has_axis(mesh, n) ? link.own
                                       : PIC_LAYER_VECTORS * pic_shell_number(shell, next) + vector;
    return link;
}

SILT_INLINE double pic_layer_slope(const pic_mesh *mesh, const pic_shell *shell,
                                   const pic_layer_link *link, int component) {
    return link->own_factor * pic_get(mesh, shell->data, link->own, component) +
           link->next_factor * pic_get(mesh, shell->data, link->next, component);
}

#endif
