/* Everything in numerics/ is valid as C11 and as HIP, so that the back ends share one arithmetic.
 * Both are compiled with contraction off: a fused multiply-add happens only where it is written. */
#ifndef SILT_NUMERICS_INLINE_H
#define SILT_NUMERICS_INLINE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define SILT_INLINE static inline __host__ __device__ __attribute__((always_inline))
#else
#define SILT_INLINE static inline __attribute__((always_inline))
#endif

/* Unrolled loops keep small arrays in a GPU's registers. */
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define SILT_UNROLL _Pragma("unroll")
#else
#define SILT_UNROLL
#endif

SILT_INLINE uint32_t silt_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SILT_INLINE float silt_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SILT_INLINE uint64_t silt_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SILT_INLINE double silt_bits_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SILT_INLINE int64_t silt_min(int64_t a, int64_t b) { return a < b ? a : b; }
SILT_INLINE int64_t silt_max(int64_t a, int64_t b) { return a > b ? a : b; }
SILT_INLINE int64_t silt_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

#endif
