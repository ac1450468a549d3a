/* One particle's arithmetic, with the CPU's way of adding to a patch. */
#ifndef SILT_PIC_CPU_PARTICLE_H
#define SILT_PIC_CPU_PARTICLE_H

#include "deposit/cpu/loops/cell.h"
#include "deposit/cpu/loops/vectors.h"
#include "pic/cpu/loops.h"
#include "pic/particles/cloud.h"

#define PIC_INLINE SILT_INLINE
#define PIC_FINISHED(sum) (sum)

SILT_INLINE void pic_add_term_f32(const pic_mesh *mesh, int64_t *sum, float quanta) {
    (void)mesh;
    silt_cpu_add_f32(SILT_FIXED_1, sum, quanta);
}

SILT_INLINE void pic_add_term_f64(const pic_mesh *mesh, int64_t *sum, double quanta) {
    int32_t words[SILT_MAX_WORDS];
    silt_split_quanta(quanta, 2, words);
    sum[0] += words[0];
    sum[pic_sum_nodes(mesh)] += words[1];
}

#define PIC_ADD_TERMS(add)                                                                         \
    for (int j = 0; j < terms->counts[1]; j++)                                                     \
        for (int k = 0; k < terms->counts[2]; k++)                                                 \
            for (int i = 0; i < terms->counts[0]; i++)                                             \
    add(mesh,                                                                                      \
        (int64_t *)patch->sums +                                                                   \
            (terms->word + i * terms->strides[0] + j * terms->strides[1] + k * terms->strides[2]), \
        terms->along[i] * terms->across[j][k])

SILT_INLINE void pic_patch_add_f32(const pic_mesh *mesh, const pic_patch *patch,
                                   const pic_terms_f32 *terms) {
    PIC_ADD_TERMS(pic_add_term_f32);
}

SILT_INLINE void pic_patch_add_f64(const pic_mesh *mesh, const pic_patch *patch,
                                   const pic_terms_f64 *terms) {
    PIC_ADD_TERMS(pic_add_term_f64);
}

#include "pic/particles/particle.h"

#endif
