/* The weights of a stencil along one axis. */
#ifndef SILT_DEPOSIT_NUMERICS_SHAPES_H
#define SILT_DEPOSIT_NUMERICS_SHAPES_H

#include "deposit/numerics/geometry.h"

#define SILT_TYPED_HEADER "deposit/numerics/shapes.h"
#include "runtime/both_precisions.h"

#elif defined(SILT_REAL)

/* `past` and `before` are the distances, which sum to 1, from the start of the
 * anchor's cell and to its end. Writing each weight in the nearer one avoids cancellation. */

/* exp(x) for x from -80 to 0. The back ends' own versions differ in their last bit. */
SILT_INLINE SILT_REAL SILT_TYPED(silt_exp)(SILT_REAL x) {
    const bool narrow = sizeof x < 8;
    const SILT_REAL rounder = (SILT_REAL)(narrow ? 0x1.8p23 : SILT_ROUNDER);
    const SILT_REAL shifted = SILT_FMA(x, (SILT_REAL)1.4426950408889634, rounder);
    const SILT_REAL twos = shifted - rounder;
    /* ln 2 in two parts, of which the first multiplies without rounding. */
    const SILT_REAL rest = SILT_FMA(twos, (SILT_REAL)-1.4286068203094173e-6,
                                    SILT_FMA(twos, (SILT_REAL)-0.693145751953125, x));
    SILT_REAL series = 1;
    SILT_UNROLL
    for (int power = narrow ? 7 : 13; power > 0; power--)
        series = SILT_FMA(series, rest * (SILT_REAL)(1.0 / power), 1);
    if (narrow)
        return series * silt_bits_float((silt_float_bits((float)shifted) + 127) << 23);
    return series * (SILT_REAL)silt_bits_double((silt_double_bits(shifted) + 1023) << 52);
}

SILT_INLINE SILT_REAL SILT_TYPED(silt_es_weight)(int width, SILT_REAL beta, SILT_REAL past,
                                                 SILT_REAL before, int k) {
    const SILT_REAL per_radius_squared = (SILT_REAL)4 / (SILT_REAL)(width * width);
    /* With z = 2d/width, 1 - z^2 comes from the distances to the two rims, and
     * sqrt(1 - z^2) - 1 is -z^2/(1 + sqrt(1 - z^2)). */
    const SILT_REAL rims = ((SILT_REAL)k + before) * ((SILT_REAL)(width - 1 - k) + past);
    const SILT_REAL d = (SILT_REAL)(2 * k + 2 - width) * (SILT_REAL)0.5 - past;
    const SILT_REAL drop = d * d * per_radius_squared / (1 + SILT_SQRT(rims * per_radius_squared));
    return rims > 0 ? SILT_TYPED(silt_exp)(-beta * drop) : 0;
}

SILT_INLINE void SILT_TYPED(silt_es_weights)(int width, SILT_REAL beta, SILT_REAL past,
                                             SILT_REAL before, SILT_REAL *weights) {
    SILT_FOR_UP_TO (k, width, SILT_MAX_WIDTH) {
        weights[k] = SILT_TYPED(silt_es_weight)(width, beta, past, before, k);
    }
}

SILT_INLINE SILT_REAL SILT_TYPED(silt_cubic_inner)(SILT_REAL d) {
    return SILT_FMA(d * d, SILT_FMA((SILT_REAL)0.5, d, -1), (SILT_REAL)(2.0 / 3));
}

SILT_INLINE SILT_REAL SILT_TYPED(silt_quartic_inner)(SILT_REAL d) {
    return SILT_FMA(SILT_FMA(SILT_FMA(SILT_FMA(-4, d, 4), d, 6), d, 4), d, 1) / 24;
}

SILT_INLINE void SILT_TYPED(silt_spline_weights)(int width, SILT_REAL past, SILT_REAL before,
                                                 SILT_REAL *weights) {
    const SILT_REAL past2 = past * past, before2 = before * before, both = past * before;
    switch (width) {
    case 1:
        weights[0] = 1;
        break;
    case 2:
        weights[0] = before;
        weights[1] = past;
        break;
    case 3:
        weights[0] = before2 * (SILT_REAL)0.5;
        weights[1] = both + (SILT_REAL)0.5;
        weights[2] = past2 * (SILT_REAL)0.5;
        break;
    case 4:
        weights[0] = before2 * before * (SILT_REAL)(1.0 / 6);
        weights[1] = SILT_TYPED(silt_cubic_inner)(past);
        weights[2] = SILT_TYPED(silt_cubic_inner)(before);
        weights[3] = past2 * past * (SILT_REAL)(1.0 / 6);
        break;
    default:
        weights[0] = before2 * before2 * (SILT_REAL)(1.0 / 24);
        weights[1] = SILT_TYPED(silt_quartic_inner)(before);
        weights[2] =
            SILT_FMA(SILT_FMA((SILT_REAL)0.25, both, (SILT_REAL)0.5), both, (SILT_REAL)(11.0 / 24));
        weights[3] = SILT_TYPED(silt_quartic_inner)(past);
        weights[4] = past2 * past2 * (SILT_REAL)(1.0 / 24);
    }
}

/* Derivatives are by the position in cells, and each is halved. A spline's weights then stay within
 * 1, as a tile needs. They are the differences of the next narrower spline's. */
SILT_INLINE void SILT_TYPED(silt_differentiate)(int width, int order, SILT_REAL past,
                                                SILT_REAL before, SILT_REAL *weights) {
    SILT_TYPED(silt_spline_weights)(width - order, past, before, weights);
    SILT_FOR_UP_TO (step, order, 4) {
        SILT_UNROLL
        for (int k = 4; k > 0; k--)
            weights[k] = (weights[k - 1] - weights[k]) * (SILT_REAL)0.5;
        weights[0] *= (SILT_REAL)-0.5;
    }
}

/* Turns the es kernel's weights into their halved derivatives. */
SILT_INLINE void SILT_TYPED(silt_differentiate_es)(int width, SILT_REAL beta, SILT_REAL past,
                                                   SILT_REAL before, SILT_REAL *weights) {
    SILT_FOR_UP_TO (k, width, SILT_MAX_WIDTH) {
        const SILT_REAL rims = ((SILT_REAL)k + before) * ((SILT_REAL)(width - 1 - k) + past);
        const SILT_REAL d = (SILT_REAL)(2 * k + 2 - width) * (SILT_REAL)0.5 - past;
        weights[k] = rims > 0 ? weights[k] * beta * d / ((SILT_REAL)width * SILT_SQRT(rims)) : 0;
    }
}

/* 1 if the offset is from the end of the anchor's cell, and else 0. A branch on it would be
 * mispredicted half the time. */
SILT_INLINE SILT_REAL SILT_TYPED(silt_from_end)(SILT_REAL offset) {
    return (SILT_REAL)(int32_t)(silt_float_bits((float)offset) >> 31);
}

SILT_INLINE void SILT_TYPED(silt_shape_weights)(const silt_geometry *geometry, int axis,
                                                SILT_REAL offset, SILT_REAL *weights) {
    const SILT_REAL from_end = SILT_TYPED(silt_from_end)(offset);
    const SILT_REAL past = from_end + offset, before = (1 - from_end) - offset;
    SILT_UNROLL
    for (int k = 0; k < SILT_MAX_WIDTH; k++)
        weights[k] = k == 0 ? 1 : 0;
    if (!silt_has_axis(geometry, axis))
        return;
    const SILT_REAL beta = (SILT_REAL)geometry->es_beta;
    if (geometry->es)
        SILT_TYPED(silt_es_weights)(geometry->width, beta, past, before, weights);
    else
        SILT_TYPED(silt_spline_weights)(geometry->width, past, before, weights);
}

/* Of one of the grid's axes, and an order from 1. */
SILT_INLINE void SILT_TYPED(silt_derivative_weights)(const silt_geometry *geometry, int order,
                                                     SILT_REAL offset, SILT_REAL *weights) {
    const SILT_REAL from_end = SILT_TYPED(silt_from_end)(offset);
    const SILT_REAL past = from_end + offset, before = (1 - from_end) - offset;
    const SILT_REAL beta = (SILT_REAL)geometry->es_beta;
    SILT_UNROLL
    for (int k = 0; k < SILT_MAX_WIDTH; k++)
        weights[k] = 0;
    if (geometry->es) {
        SILT_TYPED(silt_es_weights)(geometry->width, beta, past, before, weights);
        SILT_TYPED(silt_differentiate_es)(geometry->width, beta, past, before, weights);
    } else {
        SILT_TYPED(silt_differentiate)(geometry->width, order, past, before, weights);
    }
}

/* Fills SILT_MAX_WIDTH weights. An axis that the grid lacks has the single weight 1. */
SILT_INLINE void SILT_TYPED(silt_axis_weights)(const silt_geometry *geometry, int axis,
                                               SILT_REAL offset, SILT_REAL *weights) {
    if (geometry->derivatives[axis] > 0)
        SILT_TYPED(silt_derivative_weights)(geometry, geometry->derivatives[axis], offset, weights);
    else
        SILT_TYPED(silt_shape_weights)(geometry, axis, offset, weights);
}

#endif
