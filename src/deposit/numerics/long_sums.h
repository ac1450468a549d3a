/* Sums for work in which one thread owns a sample for many terms: clouds with a radius, and wide
 * rows. A first pass finds the sample's peak, which no term exceeds. Each term is then rounded to
 * 2^-49 of the power of two above that, and in float64 its remainder likewise, and added as an
 * integer. So the total depends on no order, and on nothing in other samples. */
#ifndef SILT_DEPOSIT_NUMERICS_LONG_SUMS_H
#define SILT_DEPOSIT_NUMERICS_LONG_SUMS_H

#include "runtime/atomics.h"

/* A running sum is one int64 a level, and takes this many terms. It is then put into a total, which
 * has two a level: its multiples of 2^32, and the rest. */
enum { SILT_RUNNING_TERMS = 1 << 13, SILT_MAX_LEVELS = 2 };

SILT_INLINE int silt_levels(bool narrow) { return narrow ? 1 : 2; }

/* Peaks are the bits of magnitudes, which are in the order of their numbers. */
SILT_INLINE uint64_t silt_peak_of(double term) { return silt_double_bits(term) & INT64_MAX; }

SILT_INLINE uint64_t silt_long_exponent(uint64_t peak) {
    const uint64_t exponent = peak >> 52;
    return (int64_t)exponent < 48 ? 48 : exponent;
}

/* The quanta in 1. */
SILT_INLINE double silt_peak_scale(uint64_t peak) {
    return silt_bits_double((2094 - silt_long_exponent(peak)) << 52);
}

SILT_INLINE int64_t silt_rounded(double shifted) {
    return (int64_t)(silt_double_bits(shifted) - silt_double_bits(SILT_ROUNDER));
}

SILT_INLINE void silt_running_add(int levels, double term, double scale, int64_t *upper,
                                  int64_t *lower) {
    const double shifted = fma(term, scale, SILT_ROUNDER);
    *upper += silt_rounded(shifted);
    if (levels > 1)
        *lower += silt_rounded(fma(fma(term, scale, SILT_ROUNDER - shifted), 0x1p49, SILT_ROUNDER));
}

SILT_INLINE int64_t silt_running_above(int64_t sum) { return sum >> 32; }
SILT_INLINE int64_t silt_running_below(int64_t sum) { return sum & UINT32_MAX; }

/* `level` is the two words of a total. */
SILT_INLINE void silt_total_take(uint64_t *level, int64_t sum) {
    if (sum == 0)
        return;
    silt_word_add(&level[0], (uint64_t)silt_running_above(sum));
    silt_word_add(&level[1], (uint64_t)silt_running_below(sum));
}

/* A level's sum is 2^32 `above` + `below`. */
typedef struct silt_level {
    double above, below;
} silt_level;

/* However the terms were grouped, the two parts are the same once the carry is moved. */
SILT_INLINE silt_level silt_level_of(const uint64_t *words) {
    const silt_level level = {(double)(int64_t)(words[0] + (words[1] >> 32)),
                              (double)(uint32_t)words[1]};
    return level;
}

SILT_INLINE double silt_level_value(silt_level level) {
    return fma(level.above, 0x1p32, level.below);
}

/* What the upper level's rounding drops joins the lower one, so that terms of like size get their
 * exact sum, rounded once. */
SILT_INLINE double silt_levels_value(silt_level upper, silt_level lower) {
    const double rounded = silt_level_value(upper);
    const double dropped = fma(upper.above, 0x1p32, -rounded) + upper.below;
    return rounded + fma(silt_level_value(lower), 0x1p-49, dropped);
}

SILT_INLINE double silt_quanta_value(double quanta, uint64_t peak) {
    return quanta * 0x1p-48 * silt_bits_double(silt_long_exponent(peak) << 52);
}

SILT_INLINE double silt_total_value(int levels, const uint64_t *total, uint64_t peak) {
    const silt_level upper = silt_level_of(total);
    return silt_quanta_value(levels > 1 ? silt_levels_value(upper, silt_level_of(total + 2))
                                        : silt_level_value(upper),
                             peak);
}

#endif
