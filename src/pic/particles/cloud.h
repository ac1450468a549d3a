/* A particle's record and its weights on the grid, in both precisions. */
#ifndef SILT_PIC_PARTICLES_CLOUD_H
#define SILT_PIC_PARTICLES_CLOUD_H

#include "deposit/numerics/esirkepov.h"
#include "pic/particles/sweep.h"

#define PIC_STENCIL SILT_SUFFIXED(pic_stencil)
#define PIC_PATH SILT_SUFFIXED(pic_path)
#define PIC_TERMS SILT_SUFFIXED(pic_terms)
#define PIC_POLAR SILT_SUFFIXED(pic_polar)
#define PIC_RECORD SILT_SUFFIXED(pic_particle)

/* A path's stencil shifts by -1, 0 or 1 along each axis. That plus 1 takes two bits. Along
 * theta, a shift stands for going through the axis. */
enum { PIC_SHIFT_BITS = 6, PIC_NO_SHIFTS = 0x15 };

#define SILT_TYPED_HEADER "pic/particles/cloud.h"
#include "runtime/both_precisions.h"

#elif defined(SILT_REAL)

typedef struct __attribute__((aligned(16), may_alias)) PIC_RECORD {
    SILT_REAL fraction[3];
    uint32_t cell;
    SILT_REAL momentum[3], weight;
} PIC_RECORD;

/* Its charge over the species' largest. */
SILT_INLINE SILT_REAL SILT_TYPED(pic_charge_share)(const pic_sweep *sweep,
                                                   const PIC_RECORD *particle,
                                                   const uint64_t *attributes) {
    return (SILT_REAL)(sweep->charge_share * pic_factor(attributes, sweep->charges)) *
           particle->weight;
}

/* A particle's weights along one axis. Those for staggered samples are of one degree less, and
 * start at the same index. */
typedef struct PIC_STENCIL {
    SILT_REAL on_nodes[SILT_MAX_WIDTH], between[SILT_MAX_WIDTH];
    SILT_REAL past; /* what the weights are a function of */
    int32_t first;  /* node, from the patch's origin */
    int nodes, gaps;
} PIC_STENCIL;

SILT_INLINE PIC_STENCIL SILT_TYPED(pic_stencil_from)(const pic_mesh *mesh, int32_t first,
                                                     SILT_REAL past) {
    const int width = mesh->width;
    PIC_STENCIL stencil = {{1}, {1}, past, first, width, width - mesh->staggered};
    SILT_TYPED(silt_spline_weights)(width, past, 1 - past, stencil.on_nodes);
    if (mesh->staggered)
        SILT_TYPED(silt_spline_weights)(width - 1, past, 1 - past, stencil.between);
    else
        SILT_TYPED(silt_spline_weights)(width, past, 1 - past, stencil.between);
    return stencil;
}

SILT_INLINE PIC_STENCIL SILT_TYPED(pic_stencil_at)(const pic_mesh *mesh, int axis, int32_t cell,
                                                   SILT_REAL fraction) {
    const PIC_STENCIL point = {{1}, {1}, 0, 0, 1, 1};
    if (!pic_has_axis(mesh, axis) || mesh->width == 0)
        return point;
    const int width = mesh->width;
    const bool next = width == 3 && fraction >= (SILT_REAL)0.5;
    const SILT_REAL past = width == 3 ? fraction + (SILT_REAL)(next ? -0.5 : 0.5) : fraction;
    return SILT_TYPED(pic_stencil_from)(mesh, cell + next - (width > 2), past);
}

/* What a particle deposits, in as few words as give it back. Charge goes to the path's start. */
typedef struct __attribute__((aligned(16))) PIC_PATH {
    /* At its ends. On an axis that the grid lacks, its end has v/c. Along theta, they are the
     * middle of its arc and half the arc's length. */
    SILT_REAL past[2][3];
    SILT_REAL charge; /* in quanta; 0 if it deposits nothing */
    int32_t place;    /* the first stencil's word in the patch, above the shifts */
} PIC_PATH;

/* A block of a patch's sums gains along[i]*across[j][k] quanta. */
typedef struct PIC_TERMS {
    SILT_REAL along[SILT_MAX_PATH_WIDTH], across[SILT_MAX_PATH_NODES][SILT_MAX_PATH_NODES];
    int word, strides[3], counts[3]; /* by i, j and k */
} PIC_TERMS;

/* Adds a particle's charge straight to the totals, in the same contributions as it would give a
 * patch. `charge` is in quanta. */
SILT_INLINE void SILT_TYPED(pic_deposit_charge_afar)(const pic_mesh *mesh,
                                                     const PIC_RECORD *particle, SILT_REAL charge) {
    PIC_STENCIL stencils[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        stencils[a] = SILT_TYPED(pic_stencil_at)(
            mesh, a, pic_cell_along(&mesh->axes[a], particle->cell), particle->fraction[a]);
    SILT_ROLLED
    for (int at = 0; at < stencils[0].nodes * stencils[1].nodes * stencils[2].nodes; at++) {
        int32_t node[3], words[SILT_MAX_WORDS];
        SILT_REAL weights[3];
        pic_unravel((uint32_t)at, stencils[1].nodes, stencils[2].nodes, node);
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            weights[a] = 0;
            SILT_UNROLL
            for (int k = 0; k < SILT_MAX_PATH_WIDTH; k++) /* indexing would cost the registers */
                weights[a] += stencils[a].on_nodes[k] * (SILT_REAL)(k == node[a]);
            node[a] += stencils[a].first;
        }
        silt_split_quanta(weights[0] * weights[1] * charge * weights[2], 2, words);
        int64_t *total = pic_total_at(mesh, pic_entry_at(mesh, node), 0);
        pic_total_add(total, words[0]);
        if (mesh->wide)
            pic_total_add(total + 1, words[1]);
    }
}

#endif
