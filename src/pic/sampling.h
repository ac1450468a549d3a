/* Random and quiet numbers for new particles, on the host and the device. Each depends only on its
 * arguments, so particles can be made in any order, by any number of threads or processes. */
#ifndef SILT_PIC_SAMPLING_H
#define SILT_PIC_SAMPLING_H

#include "pic/setup.h"

#if defined(__CUDACC__) || defined(__HIP__)
#define R123_CUDA_DEVICE __host__ __device__
#define R123_USE_SSE 0
#define R123_USE_PHILOX_64BIT 0
#endif
#include <Random123/philox.h>

/* A seed's streams are independent. These are a particle's, in x, y, z order. */
enum { PIC_POSITION_STREAMS = 0, PIC_MOMENTUM_STREAMS = 3 };

SILT_INLINE philox4x32_ctr_t pic_random_words(uint64_t seed, int stream, int64_t index) {
    const philox4x32_ctr_t counter = {
        {(uint32_t)index, (uint32_t)(index >> 32), (uint32_t)stream, 0}};
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    return philox4x32_R(10, counter, key);
}

SILT_INLINE double pic_open_unit_interval(uint32_t high, uint32_t low) {
    return ((double)((uint64_t)high << 20 | low >> 12) + 0.5) * 0x1p-52;
}

/* Inside (0, 1). */
SILT_INLINE double pic_uniform(uint64_t seed, int stream, int64_t index) {
    const philox4x32_ctr_t words = pic_random_words(seed, stream, index);
    return pic_open_unit_interval(words.v[0], words.v[1]);
}

/* Of one of the sites that share a ring evenly, in turns from -1/2 to 1/2. Each ring has a turn of
 * its own, or the plasma would be spokes. */
SILT_INLINE double pic_angle_on_ring(uint64_t seed, int64_t ring, int64_t site, int64_t sites) {
    const double turns =
        ((double)site + pic_uniform(seed, PIC_POSITION_STREAMS + 1, ring)) / (double)sites;
    return turns > 0.5 ? turns - 1 : turns;
}

/* Box and Muller's method. */
SILT_INLINE double pic_normal(uint64_t seed, int stream, int64_t index) {
    const philox4x32_ctr_t words = pic_random_words(seed, stream, index);
    const double radius = sqrt(-2 * log(pic_open_unit_interval(words.v[0], words.v[1])));
    return radius * cos(2 * PIC_PI * pic_open_unit_interval(words.v[2], words.v[3]));
}

/* Newton's method on the logarithm of the tail, which is concave, converges from the tail's
 * bound sqrt(-2 ln 2p) without overshooting. */
SILT_INLINE double pic_inverse_normal(double probability) {
    const double tail = fmin(probability, 1 - probability);
    double x = sqrt(-2 * log(2 * tail));
    for (double step = 1; fabs(step) > 1e-8;) {
        const double beyond = erfc(x * 0.70710678118654752440) / 2;
        const double density = exp(-x * x / 2) / sqrt(2 * PIC_PI);
        step = log(beyond / tail) * beyond / density;
        x += step;
    }
    return probability < 0.5 ? -x : x;
}

/* Component 0, 1 or 2 of a Halton sequence of `count` points, mapped to a standard normal. */
SILT_INLINE double pic_quiet_normal(int component, int64_t index, int64_t count) {
    const int64_t base = component == 0 ? 2 : component == 1 ? 3 : 5;
    int64_t reversed = 0, strata = 1;
    for (; strata < count; strata *= base, index /= base)
        reversed = reversed * base + index % base;
    /* The middle of its stratum, so that a full set is symmetric and never reaches 0. */
    return pic_inverse_normal(((double)reversed + 0.5) / (double)strata);
}

#endif
