/* A case with its arrays. Valid as C11 and as HIP; kernels take it by value. */
#ifndef SILT_APP_BENCH_PROBLEM_H
#define SILT_APP_BENCH_PROBLEM_H

#include "app/bench/cases.h"

#include <math.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define BENCH_ON_GPU
#define BENCH_INLINE static inline __device__ __attribute__((always_inline))
#define BENCH_ANYWHERE static inline __host__ __device__
#define BENCH_UNROLL _Pragma("unroll")
#else
#define BENCH_INLINE static inline __attribute__((always_inline))
#define BENCH_ANYWHERE static inline
#define BENCH_UNROLL
#endif

/* Not a power of two, so that finding a particle's cell is as hard as it usually is. */
#define BENCH_BOX_SIDE 10.0

enum { BENCH_MAX_WIDTH = 8, BENCH_FEW_REALS = 3, BENCH_MAX_REALS = 16 };

typedef struct bench_problem {
    bench_case spec;
    bool float64, float64_positions;
    int reals;           /* real numbers in a row of values, and in a sample */
    int width;           /* samples that a particle reaches on each axis; 0 by index */
    int64_t result_size; /* real numbers */
    int64_t divisors;    /* of a mean; the plain method keeps them after its result */
    size_t number_bytes, input_bytes;

    /* Packed, or a column after another; NULL where the case has none. */
    void *positions, *indices, *values, *weights, *radii, *mask, *field;
    void *result;
    double *reference;
    double *magnitudes; /* of wide values: the sum of |weight*value| that reaches each sample */
} bench_problem;

/* Of the grid, or of one feature's histogram. */
BENCH_ANYWHERE int64_t bench_samples(const bench_case *spec) {
    int64_t samples = spec->dimensions > 0 ? 1 : spec->bins;
    for (int axis = 0; axis < spec->dimensions; axis++)
        samples *= spec->cells;
    return samples;
}

/* Where a component lies in an array with `components` numbers a row. */
BENCH_INLINE int64_t bench_place(const bench_case *spec, bool columns, int64_t row, int component,
                                 int components) {
    return columns ? component * spec->count + row : row * components + component;
}

BENCH_INLINE double bench_load(const void *array, bool float64, int64_t at) {
    return float64 ? ((const double *)array)[at] : (double)((const float *)array)[at];
}

BENCH_INLINE int64_t bench_index(const bench_problem *problem, int64_t at) {
    if (problem->spec.index_type == SILT_UINT8)
        return ((const uint8_t *)problem->indices)[at];
    return ((const int32_t *)problem->indices)[at];
}

BENCH_INLINE double bench_result(const bench_problem *problem, int64_t at) {
    if (problem->spec.type == SILT_INT64)
        return (double)((const int64_t *)problem->result)[at];
    return bench_load(problem->result, problem->float64, at);
}

typedef struct bench_errors {
    double difference, reference; /* sums of squares */
    double wrong;                 /* samples that err by more than their own bound */
} bench_errors;

BENCH_INLINE bench_errors bench_errors_at(const bench_problem *problem, double tolerance,
                                          int64_t at) {
    const double result = bench_result(problem, at), reference = problem->reference[at];
    bench_errors errors = {0, 0, 0};
    if (result != result && reference != reference) /* an empty sample of a mean */
        return errors;
    errors.difference = (result - reference) * (result - reference);
    errors.reference = reference * reference;
    errors.wrong =
        problem->magnitudes && !(fabs(result - reference) <= tolerance * problem->magnitudes[at]);
    return errors;
}

#endif
