/* One particle's part of a sweep. The back end first defines, for both precisions,
 *
 *   pic_patch_add(mesh, patch, terms)
 *
 * which adds a pic_terms to the patch's sums. It also defines PIC_INLINE, to declare functions
 * that only it calls, and PIC_FINISHED, which gives a sum and may keep later loads behind it. */
#ifndef SILT_PIC_PARTICLES_PARTICLE_H
#define SILT_PIC_PARTICLES_PARTICLE_H

#include "pic/particles/cloud.h"

/* The nodes that a current's terms cover: a path's own, or a number that is known beforehand. */
typedef enum pic_reach { PIC_OWN_NODES, PIC_NO_SHIFT, PIC_ANY_SHIFT } pic_reach;

PIC_INLINE bool pic_shifts(int32_t place) {
    return (place & ((1 << PIC_SHIFT_BITS) - 1)) != PIC_NO_SHIFTS;
}

#define SILT_TYPED_HEADER "pic/particles/modes_typed.h"
#include "runtime/both_precisions.h"

#define SILT_TYPED_HEADER "pic/particles/stencils_typed.h"
#include "runtime/both_precisions.h"

#define SILT_TYPED_HEADER "pic/particles/push_typed.h"
#include "runtime/both_precisions.h"

#endif
