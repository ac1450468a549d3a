/* The input of a case. Each number depends only on its place, so rows can be made in parallel. */
#ifndef SILT_APP_BENCH_GENERATE_H
#define SILT_APP_BENCH_GENERATE_H

#include "app/bench/problem.h"

#include <math.h>

typedef enum bench_sequence {
    BENCH_PLACES,
    BENCH_ANGLES,
    BENCH_VALUES,
    BENCH_WEIGHTS,
    BENCH_MASK,
    BENCH_MEMBERS,
    BENCH_CENTRES
} bench_sequence;

enum { BENCH_HALO_COUNT = 20000 };

/* SplitMix64, in [0, 1). The sequences are far-apart stretches of its one cycle. */
BENCH_INLINE double bench_uniform(bench_sequence sequence, int64_t at) {
    uint64_t bits = (((uint64_t)sequence << 56) + (uint64_t)at + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

BENCH_INLINE double bench_normal(bench_sequence sequence, int64_t at) {
    const double angle = 6.283185307179586 * bench_uniform(BENCH_ANGLES, at);
    return sqrt(-2 * log(1 - bench_uniform(sequence, at))) * cos(angle);
}

/* Each row draws from its own stretch of the cells or bins, so that they never decrease. */
BENCH_INLINE int64_t bench_sorted_sample(const bench_case *spec, int64_t row) {
    const int64_t samples = bench_samples(spec);
    const int64_t within = (int64_t)(bench_uniform(BENCH_ANGLES, row) * (double)samples);
    return (row * samples + within) / spec->count;
}

/* Halo h has a share of the rows that falls as 1/sqrt(h). */
BENCH_INLINE double bench_halo_coordinate(int64_t row, int axis, int64_t at) {
    const double draw = 2 * bench_uniform(BENCH_MEMBERS, row);
    if (draw >= 1)
        return bench_uniform(BENCH_PLACES, at);
    const int64_t halo = (int64_t)(draw * draw * BENCH_HALO_COUNT);
    return bench_uniform(BENCH_CENTRES, 3 * halo + axis) + bench_normal(BENCH_PLACES, at) / 500;
}

BENCH_INLINE double bench_lattice_coordinate(const bench_case *spec, int64_t row, int axis,
                                             int64_t at) {
    const int64_t side = (int64_t)ceil(cbrt((double)spec->count - 0.5));
    for (int later = axis + 1; later < 3; later++)
        row /= side;
    return ((double)(row % side) + 6 * bench_uniform(BENCH_PLACES, at) - 3) / (double)side;
}

/* As a share of the box's side. */
BENCH_INLINE double bench_coordinate(const bench_case *spec, int64_t row, int axis) {
    const int64_t at = row * spec->dimensions + axis;
    if (spec->order == BENCH_SORTED) {
        int64_t cell = bench_sorted_sample(spec, row);
        for (int later = axis + 1; later < spec->dimensions; later++)
            cell /= spec->cells;
        return ((double)(cell % spec->cells) + bench_uniform(BENCH_PLACES, at)) /
               (double)spec->cells;
    }
    double unwrapped = bench_uniform(BENCH_PLACES, at);
    if (spec->order == BENCH_CLUSTERED)
        unwrapped = 0.5 + 2.0 / (double)spec->cells * bench_normal(BENCH_PLACES, at);
    else if (spec->order == BENCH_HALOS)
        unwrapped = bench_halo_coordinate(row, axis, at);
    else if (spec->order == BENCH_LATTICE)
        unwrapped = bench_lattice_coordinate(spec, row, axis, at);
    return unwrapped - floor(unwrapped);
}

BENCH_INLINE void bench_store(void *array, bool float64, int64_t at, double value) {
    if (float64)
        ((double *)array)[at] = value;
    else
        ((float *)array)[at] = (float)value;
}

BENCH_INLINE void bench_generate_index(const bench_problem *problem, int64_t at) {
    const bench_case *spec = &problem->spec;
    const int64_t bin = spec->order == BENCH_SORTED
                            ? bench_sorted_sample(spec, at / spec->features)
                            : (int64_t)(bench_uniform(BENCH_PLACES, at) * (double)spec->bins);
    if (spec->index_type == SILT_UINT8)
        ((uint8_t *)problem->indices)[at] = (uint8_t)bin;
    else
        ((int32_t *)problem->indices)[at] = (int32_t)bin;
}

BENCH_INLINE double bench_value(const bench_case *spec, int64_t at) {
    return spec->values == BENCH_WIDE ? exp(5 * bench_normal(BENCH_VALUES, at))
                                      : 2 * bench_uniform(BENCH_VALUES, at) - 1;
}

BENCH_INLINE void bench_generate_row(const bench_problem *problem, int64_t row) {
    const bench_case *spec = &problem->spec;
    for (int axis = 0; axis < spec->dimensions; axis++)
        bench_store(problem->positions, problem->float64_positions,
                    bench_place(spec, spec->columns, row, axis, spec->dimensions),
                    BENCH_BOX_SIDE * bench_coordinate(spec, row, axis));
    if (problem->indices)
        for (int64_t at = row * spec->features; at < (row + 1) * spec->features; at++)
            bench_generate_index(problem, at);
    if (problem->values)
        for (int c = 0; c < problem->reals; c++)
            bench_store(problem->values, problem->float64,
                        bench_place(spec, spec->columns, row, c, problem->reals),
                        bench_value(spec, row * problem->reals + c));
    if (problem->weights)
        bench_store(problem->weights, problem->float64, row,
                    0.5 + bench_uniform(BENCH_WEIGHTS, row));
    if (problem->radii) /* 0.1 to 100 cells, even in the logarithm */
        bench_store(problem->radii, false, row,
                    BENCH_BOX_SIDE / (double)spec->cells * 0.1 *
                        pow(1000, bench_uniform(BENCH_WEIGHTS, row)));
    if (problem->mask)
        ((uint8_t *)problem->mask)[row] = bench_uniform(BENCH_MASK, row) < 0.7;
    if (problem->field)
        for (int64_t at = row; at < bench_samples(spec) * problem->reals; at += spec->count)
            bench_store(problem->field, problem->float64, at, bench_value(spec, at));
}

#endif
