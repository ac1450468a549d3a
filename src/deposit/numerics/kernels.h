/* The kernels of clouds with a radius: Wendland's C2 and the cubic spline, of radius 1 and with an
 * integral of 1. In fewer than three dimensions, they are integrated over the others.
 *
 * They are taken of 1 - q^2, where q is the distance. That keeps the rim's small weights accurate,
 * and a cloud that reaches only a few samples may have no others. */
#ifndef SILT_DEPOSIT_NUMERICS_KERNELS_H
#define SILT_DEPOSIT_NUMERICS_KERNELS_H

#include "deposit/numerics/kernel_fits.h"

typedef struct silt_kernel {
    bool cubic;
    int dimensions; /* with 0, it is 1 everywhere within the rim */
} silt_kernel;

#if defined(__cplusplus)
#define SILT_FOR_POINTS                                                                            \
    SILT_UNROLL                                                                                    \
    for (int p = 0; p < count; p++)
#else
#define SILT_FOR_POINTS _Pragma("omp simd") for (int p = 0; p < count; p++)
#endif

#define SILT_TYPED_HEADER "deposit/numerics/kernels.h"
#include "runtime/both_precisions.h"

#elif defined(SILT_REAL)

SILT_INLINE SILT_REAL SILT_TYPED(silt_positive)(SILT_REAL x) { return x > 0 ? x : 0; }

SILT_INLINE SILT_REAL SILT_TYPED(silt_cube)(SILT_REAL x) { return x * x * x; }

SILT_INLINE SILT_REAL SILT_TYPED(silt_fourth)(SILT_REAL x) { return (x * x) * (x * x); }

/* 1 - q */
SILT_INLINE SILT_REAL SILT_TYPED(silt_to_rim)(SILT_REAL depth) {
    return depth / (1 + SILT_SQRT(1 - depth));
}

SILT_INLINE SILT_REAL SILT_TYPED(silt_wendland)(int dimensions, SILT_REAL depth) {
    if (dimensions == 2)
        return SILT_TYPED(silt_fourth)(depth) * SILT_SQRT(depth) *
               SILT_TYPED(silt_wendland_fit)(1 - depth);
    const SILT_REAL gap = SILT_TYPED(silt_to_rim)(depth), q = 1 - gap;
    const SILT_REAL fourth = SILT_TYPED(silt_fourth)(gap);
    if (dimensions == 3)
        return (SILT_REAL)3.3422538049298023 * fourth * SILT_FMA(4, q, 1); /* 21/2π */
    return (SILT_REAL)1.5 * fourth * gap * SILT_FMA(SILT_FMA(8, q, 5), q, 1);
}

/* The spline is (16/π)(1 - q)^3, less half of that function at 2q. */
SILT_INLINE SILT_REAL SILT_TYPED(silt_cubic_spline)(int dimensions, SILT_REAL depth) {
    if (dimensions == 2) {
        const SILT_REAL q = SILT_SQRT(1 - depth);
        const SILT_REAL inner = SILT_TYPED(silt_positive)(SILT_FMA(4, depth, -3));
        return SILT_TYPED(silt_cube)(depth) * SILT_SQRT(depth) * SILT_TYPED(silt_cone_fit)(q) -
               SILT_TYPED(silt_cube)(inner) * SILT_SQRT(inner) * (SILT_REAL)0.25 *
                   SILT_TYPED(silt_cone_fit)(2 * q);
    }
    const SILT_REAL gap = SILT_TYPED(silt_to_rim)(depth), q = 1 - gap;
    const SILT_REAL inner = SILT_TYPED(silt_positive)(SILT_FMA(2, gap, -1));
    if (dimensions == 3)
        return (SILT_REAL)2.5464790894703255 * /* 8/π */
               (2 * SILT_TYPED(silt_cube)(gap) - SILT_TYPED(silt_cube)(inner));
    return (SILT_REAL)0.2 * (8 * SILT_TYPED(silt_fourth)(gap) * SILT_FMA(4, q, 1) -
                             SILT_TYPED(silt_fourth)(inner) * SILT_FMA(8, q, 1));
}

/* Replaces each 1 - q^2, which is from 0 to 1, by the kernel there. */
SILT_INLINE void SILT_TYPED(silt_kernel_values)(silt_kernel kernel, int count, SILT_REAL *at) {
    /* NOLINTNEXTLINE(bugprone-branch-clone): it cannot see into the loops of a pragma */
    if (kernel.dimensions == 0) {
        SILT_FOR_POINTS at[p] = at[p] > 0 ? 1 : 0;
    } else if (kernel.dimensions == 2 && kernel.cubic) {
        SILT_FOR_POINTS at[p] = SILT_TYPED(silt_cubic_spline)(2, at[p]);
    } else if (kernel.dimensions == 2) {
        SILT_FOR_POINTS at[p] = SILT_TYPED(silt_wendland)(2, at[p]);
    } else if (kernel.dimensions == 3 && kernel.cubic) {
        SILT_FOR_POINTS at[p] = SILT_TYPED(silt_cubic_spline)(3, at[p]);
    } else if (kernel.dimensions == 3) {
        SILT_FOR_POINTS at[p] = SILT_TYPED(silt_wendland)(3, at[p]);
    } else if (kernel.cubic) {
        SILT_FOR_POINTS at[p] = SILT_TYPED(silt_cubic_spline)(1, at[p]);
    } else {
        SILT_FOR_POINTS at[p] = SILT_TYPED(silt_wendland)(1, at[p]);
    }
}

#endif
