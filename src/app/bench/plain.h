/* The plain way: one atomic add, or for a gather one read, per sample and component. In the case's
 * own precision it is the baseline, and in float64 the reference. It shares no arithmetic with the
 * library. */
#ifndef SILT_APP_BENCH_PLAIN_H
#define SILT_APP_BENCH_PLAIN_H

#include "app/bench/problem.h"

#include <math.h>

#if defined(BENCH_ON_GPU)
#define PLAIN_ATOMIC_ADD(cell, amount) atomicAdd(&(cell), amount)
#else
#define PLAIN_ATOMIC_ADD(cell, amount) _Pragma("omp atomic")(cell) += (amount)
#endif

typedef enum plain_kind {
    PLAIN_SUM,       /* of packed rows of one precision */
    PLAIN_GENERAL,   /* a sum or mean of any columns, with weights and a mask */
    PLAIN_MAGNITUDE, /* of |weight*value| over the same, whatever the shape's share */
    PLAIN_GATHER,
    PLAIN_CLOUDS /* with a radius */
} plain_kind;

/* What a kernel written for one kind of deposit knows when it is compiled. */
typedef struct plain_form {
    int dimensions, width; /* 0 by index */
    int most_reals;
    plain_kind kind;
} plain_form;

BENCH_ANYWHERE plain_form plain_form_of(const bench_problem *problem, const void *result) {
    const bench_case *spec = &problem->spec;
    plain_form form = {spec->dimensions, problem->width, problem->reals, PLAIN_SUM};
    if (spec->operation == BENCH_GATHER)
        form.kind = PLAIN_GATHER;
    else if (problem->radii)
        form.kind = PLAIN_CLOUDS;
    else if (result == problem->magnitudes)
        form.kind = PLAIN_MAGNITUDE;
    else if (spec->operation == BENCH_MEAN || spec->columns || spec->weighted || spec->masked ||
             spec->float64_positions)
        form.kind = PLAIN_GENERAL;
    return form;
}

BENCH_INLINE bool plain_takes_any_rows(plain_form form) {
    return form.kind == PLAIN_GENERAL || form.kind == PLAIN_MAGNITUDE;
}

/* C has no templates: plain_real.h is read once for each precision. */
#define PLAIN_REAL float
#define PLAIN_IS_FLOAT64 false
#define PLAIN_NAME(name) plain32_##name
#define PLAIN_MATH(name) name##f
#include "app/bench/plain_real.h"

#define PLAIN_REAL double
#define PLAIN_IS_FLOAT64 true
#define PLAIN_NAME(name) plain64_##name
#define PLAIN_MATH(name) name
#include "app/bench/plain_real.h"

BENCH_INLINE void plain_count_row(const bench_problem *problem, int64_t row) {
    const bench_case *spec = &problem->spec;
    unsigned long long *counts = (unsigned long long *)problem->result;
    for (int feature = 0; feature < spec->features; feature++) {
        const int64_t bin = bench_index(problem, row * spec->features + feature);
        PLAIN_ATOMIC_ADD(counts[feature * spec->bins + bin], 1ULL);
    }
}

#endif
