/* Reading the integer totals that a species has deposited. */
#ifndef SILT_PIC_FIELDS_TOTALS_H
#define SILT_PIC_FIELDS_TOTALS_H

#include "pic/loop.h"

/* Gives one of a node's totals per whole cell's volume: a sample on a mirror has half of that,
 * unless a layer lies behind. `along` is the axis on which it is staggered, or -1. The current
 * along theta was summed in radians a step. */
SILT_INLINE double pic_total_of(const pic_mesh *mesh, const pic_node *node, int component,
                                int along) {
    const int64_t *words = pic_total_at(mesh, node->entry, component * pic_words(mesh));
    double total = (double)words[0];
    if (mesh->wide)
        total += (double)words[1] * 0x1p-26;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        total *= a != along && pic_on_wall(&mesh->axes[a], node->at[a], PIC_REFLECT) &&
                         !pic_on_layer(&mesh->axes[a], node->at[a])
                     ? 2
                     : 1;
    if (!mesh->cylindrical)
        return total;
    return total * (along == 0 ? mesh->axes[1].light_steps_a_cell : 1) / pic_term_share(node) *
           pic_ring_at(mesh, node, 0)->inverse_areas[along < 0 ? 2 : along];
}

/* A GPU stalls on a load that follows a store to the same line, so this comes last. */
SILT_INLINE void pic_empty_totals(const pic_mesh *mesh, int64_t entry, int components) {
    SILT_FOR_UP_TO (plane, components * pic_words(mesh), 6)
        *pic_total_at(mesh, entry, plane) = 0;
}

SILT_INLINE double pic_rounded_to_float(double value) {
#if defined(SILT_DEVICE_CODE)
    return (float)value;
#else
    const volatile float rounded = (float)value; /* GCC 12 drops the rounding from a vector */
    return rounded;
#endif
}

/* A node's J with the totals added, rounded as it is stored. */
SILT_INLINE void pic_collected_current(const pic_mesh *mesh, const pic_collection *from,
                                       const pic_node *node, double current[3]) {
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double sum = (from->add ? pic_get(mesh, from->field, node->entry, a) : 0) +
                           from->unit * pic_total_of(mesh, node, a, a);
        current[a] = mesh->wide ? sum : pic_rounded_to_float(sum);
    }
}

SILT_INLINE void pic_store_current(const pic_mesh *mesh, const pic_collection *from, int64_t entry,
                                   const double current[3]) {
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        pic_put(mesh, from->field, entry, a, current[a]);
    pic_empty_totals(mesh, entry, 3);
}

#endif
