/* The part of plain.h that depends on the precision. Callers pass the form as a constant, so that
 * the loops unroll as they would in a kernel written for one shape. */

#include "app/bench/plain_clouds.h"

/* The Cox-de Boor recurrence, for a particle `fraction` of a cell into its stencil's range. */
BENCH_INLINE void PLAIN_NAME(spline)(PLAIN_REAL fraction, int width, PLAIN_REAL *weights) {
    weights[0] = 1;
    BENCH_UNROLL
    for (int degree = 1; degree < width; degree++) {
        PLAIN_REAL carried = 0;
        BENCH_UNROLL
        for (int i = 0; i < width - 1; i++) {
            if (i < degree) {
                const PLAIN_REAL share = weights[i] * (1 / (PLAIN_REAL)degree);
                weights[i] = carried + ((PLAIN_REAL)(i + 1) - fraction) * share;
                carried = (fraction + (PLAIN_REAL)(degree - i - 1)) * share;
            }
        }
        weights[degree] = carried;
    }
}

BENCH_INLINE void PLAIN_NAME(es)(PLAIN_REAL fraction, int width, PLAIN_REAL *weights) {
    const PLAIN_REAL beta = (PLAIN_REAL)(2.3 * width);
    BENCH_UNROLL
    for (int i = 0; i < width; i++) {
        const PLAIN_REAL z = 2 * ((PLAIN_REAL)(i + 1) - fraction) / (PLAIN_REAL)width - 1;
        weights[i] = z * z < 1 ? PLAIN_MATH(exp)(beta * (PLAIN_MATH(sqrt)(1 - z * z) - 1)) : 0;
    }
}

/* Particles lie in the box and the stencil is no wider than it, so one wrap is enough. */
BENCH_INLINE void PLAIN_NAME(stencil)(const bench_problem *problem, int64_t row, int axis,
                                      plain_form form, int *samples, PLAIN_REAL *weights) {
    const int cells = (int)problem->spec.cells, width = form.width;
    const bool any = plain_takes_any_rows(form);
    const PLAIN_REAL x = (PLAIN_REAL)bench_load(
        problem->positions, (PLAIN_IS_FLOAT64 || any) && problem->float64_positions,
        bench_place(&problem->spec, any && problem->spec.columns, row, axis, form.dimensions));
    const PLAIN_REAL spacing = (PLAIN_REAL)BENCH_BOX_SIDE / (PLAIN_REAL)cells;
    const PLAIN_REAL edge = x / spacing - (PLAIN_REAL)width / 2;
    int below = (int)PLAIN_MATH(floor)(edge);
    PLAIN_REAL fraction = edge - PLAIN_MATH(floor)(edge);
    /* Float32 cannot place a particle on a long axis, or tell which sample is the nearest. */
    if (form.dimensions < 3 || width == 1) {
        const double exact = (double)x / (BENCH_BOX_SIDE / cells) - width / 2.0;
        below = (int)floor(exact);
        fraction = (PLAIN_REAL)(exact - floor(exact));
    }
    if (problem->spec.shape == SILT_ES)
        PLAIN_NAME(es)(fraction, width, weights);
    else
        PLAIN_NAME(spline)(fraction, width, weights);
    BENCH_UNROLL
    for (int i = 0; i < width; i++) {
        const int sample = below + 1 + i;
        samples[i] = sample < 0 ? sample + cells : sample >= cells ? sample - cells : sample;
    }
}

/* A line or a plane is a cube whose first axes have one sample. */
BENCH_INLINE void PLAIN_NAME(cloud)(const bench_problem *problem, int64_t row, plain_form form,
                                    int samples[3][BENCH_MAX_WIDTH],
                                    PLAIN_REAL weights[3][BENCH_MAX_WIDTH]) {
    const int missing = 3 - form.dimensions;
    BENCH_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        samples[axis][0] = 0;
        weights[axis][0] = 1;
        if (axis >= missing)
            PLAIN_NAME(stencil)(problem, row, axis - missing, form, samples[axis], weights[axis]);
    }
}

BENCH_INLINE PLAIN_REAL PLAIN_NAME(load)(const bench_problem *problem, const void *array,
                                         int64_t at) {
    return (PLAIN_REAL)bench_load(array, PLAIN_IS_FLOAT64 && problem->float64, at);
}

/* Gives the row's weight, which the values already have as a factor. */
BENCH_INLINE PLAIN_REAL PLAIN_NAME(values)(const bench_problem *problem, int64_t row,
                                           plain_form form, PLAIN_REAL *values) {
    const bool any = plain_takes_any_rows(form);
    const PLAIN_REAL weight =
        any && problem->weights ? PLAIN_NAME(load)(problem, problem->weights, row) : 1;
    BENCH_UNROLL
    for (int c = 0; c < form.most_reals; c++) {
        values[c] = weight;
        if (problem->values && c < problem->reals)
            values[c] *= PLAIN_NAME(load)(
                problem, problem->values,
                bench_place(&problem->spec, any && problem->spec.columns, row, c, problem->reals));
    }
    return weight;
}

BENCH_INLINE void PLAIN_NAME(add)(PLAIN_REAL *sample, int reals, plain_form form, PLAIN_REAL weight,
                                  const PLAIN_REAL *values) {
    BENCH_UNROLL
    for (int c = 0; c < form.most_reals; c++) {
        if (c < reals) {
            const PLAIN_REAL term =
                form.kind == PLAIN_MAGNITUDE ? PLAIN_MATH(fabs)(values[c]) : weight * values[c];
            PLAIN_ATOMIC_ADD(sample[c], term);
        }
    }
}

BENCH_INLINE void PLAIN_NAME(deposit_row)(const bench_problem *problem, int64_t row,
                                          plain_form form, PLAIN_REAL *grid) {
    const int64_t cells = problem->spec.cells;
    const int reals = problem->reals;
    int samples[3][BENCH_MAX_WIDTH];
    PLAIN_REAL weights[3][BENCH_MAX_WIDTH];
    PLAIN_REAL values[BENCH_MAX_REALS];
    const PLAIN_REAL row_weight = PLAIN_NAME(values)(problem, row, form, values);
    const int missing = 3 - form.dimensions;
    PLAIN_NAME(cloud)(problem, row, form, samples, weights);
    BENCH_UNROLL
    for (int i = 0; i < (missing > 0 ? 1 : form.width); i++) {
        BENCH_UNROLL
        for (int j = 0; j < (missing > 1 ? 1 : form.width); j++) {
            const int64_t line = (samples[0][i] * cells + samples[1][j]) * cells;
            BENCH_UNROLL
            for (int k = 0; k < form.width; k++) {
                /* NOLINTNEXTLINE(clang-analyzer-core.*): stencil() has set `width` weights */
                const PLAIN_REAL weight = weights[0][i] * weights[1][j] * weights[2][k];
                PLAIN_NAME(add)(grid + (line + samples[2][k]) * reals, reals, form, weight, values);
                if (form.kind == PLAIN_GENERAL && problem->divisors > 0) {
                    PLAIN_ATOMIC_ADD(grid[problem->result_size + line + samples[2][k]],
                                     weight * row_weight);
                }
            }
        }
    }
}

/* Turns a sample's sums into means. */
BENCH_INLINE void PLAIN_NAME(divide)(const bench_problem *problem, int64_t sample,
                                     PLAIN_REAL *grid) {
    for (int c = 0; c < problem->reals; c++)
        grid[sample * problem->reals + c] /= grid[problem->result_size + sample];
}

BENCH_INLINE void PLAIN_NAME(gather_row)(const bench_problem *problem, int64_t row, plain_form form,
                                         PLAIN_REAL *values) {
    const int64_t cells = problem->spec.cells;
    const int reals = problem->reals, missing = 3 - form.dimensions;
    int samples[3][BENCH_MAX_WIDTH];
    PLAIN_REAL weights[3][BENCH_MAX_WIDTH];
    PLAIN_REAL sums[BENCH_MAX_REALS] = {0};
    PLAIN_NAME(cloud)(problem, row, form, samples, weights);
    BENCH_UNROLL
    for (int i = 0; i < (missing > 0 ? 1 : form.width); i++) {
        BENCH_UNROLL
        for (int j = 0; j < (missing > 1 ? 1 : form.width); j++) {
            const int64_t line = (samples[0][i] * cells + samples[1][j]) * cells;
            BENCH_UNROLL
            for (int k = 0; k < form.width; k++) {
                /* NOLINTNEXTLINE(clang-analyzer-core.*): stencil() has set `width` weights */
                const PLAIN_REAL weight = weights[0][i] * weights[1][j] * weights[2][k];
                const int64_t at = (line + samples[2][k]) * reals;
                BENCH_UNROLL
                for (int c = 0; c < form.most_reals; c++)
                    if (c < reals)
                        sums[c] += weight * PLAIN_NAME(load)(problem, problem->field, at + c);
            }
        }
    }
    BENCH_UNROLL
    for (int c = 0; c < form.most_reals; c++)
        if (c < reals)
            values[row * reals + c] = sums[c];
}

BENCH_INLINE void PLAIN_NAME(accumulate_row)(const bench_problem *problem, int64_t row,
                                             plain_form form, PLAIN_REAL *table) {
    const bench_case *spec = &problem->spec;
    const int reals = problem->reals;
    PLAIN_REAL values[BENCH_MAX_REALS];
    PLAIN_NAME(values)(problem, row, form, values);
    for (int feature = 0; feature < spec->features; feature++) {
        const int64_t bin = bench_index(problem, row * spec->features + feature);
        PLAIN_NAME(add)(table + (feature * spec->bins + bin) * reals, reals, form, 1, values);
    }
}

BENCH_INLINE void PLAIN_NAME(row)(const bench_problem *problem, int64_t row, plain_form form,
                                  PLAIN_REAL *sums) {
    if (plain_takes_any_rows(form) && problem->mask && !((const uint8_t *)problem->mask)[row])
        return;
    if (form.kind == PLAIN_GATHER)
        PLAIN_NAME(gather_row)(problem, row, form, sums);
    else if (form.kind == PLAIN_CLOUDS)
        PLAIN_NAME(cloud_row)(problem, row, sums);
    else if (form.dimensions > 0)
        PLAIN_NAME(deposit_row)(problem, row, form, sums);
    else
        PLAIN_NAME(accumulate_row)(problem, row, form, sums);
}

#undef PLAIN_REAL
#undef PLAIN_IS_FLOAT64
#undef PLAIN_NAME
#undef PLAIN_MATH
