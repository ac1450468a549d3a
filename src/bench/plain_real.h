/* The part of plain.h that depends on the precision. Callers pass `width` as a constant, so that
 * the loops unroll as they would in a kernel written for one shape. */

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
BENCH_INLINE void PLAIN_NAME(stencil)(const bench_problem *problem, int64_t at, int width,
                                      int *samples, PLAIN_REAL *weights) {
    const int cells = (int)problem->spec.cells;
    const PLAIN_REAL x =
        (PLAIN_REAL)bench_load(problem->positions, PLAIN_IS_FLOAT64 && problem->float64, at);
    const PLAIN_REAL spacing = (PLAIN_REAL)BENCH_BOX_SIDE / (PLAIN_REAL)cells;
    const PLAIN_REAL edge = x / spacing - (PLAIN_REAL)width / 2;
    const PLAIN_REAL below = PLAIN_MATH(floor)(edge);
    if (problem->spec.shape == SILT_ES)
        PLAIN_NAME(es)(edge - below, width, weights);
    else
        PLAIN_NAME(spline)(edge - below, width, weights);
    BENCH_UNROLL
    for (int i = 0; i < width; i++) {
        const int sample = (int)below + 1 + i;
        samples[i] = sample < 0 ? sample + cells : sample >= cells ? sample - cells : sample;
    }
}

BENCH_INLINE void PLAIN_NAME(values)(const bench_problem *problem, int64_t row,
                                     PLAIN_REAL *values) {
    BENCH_UNROLL
    for (int c = 0; c < BENCH_MAX_REALS; c++) {
        values[c] = 1;
        if (problem->values && c < problem->reals)
            values[c] = (PLAIN_REAL)bench_load(
                problem->values, PLAIN_IS_FLOAT64 && problem->float64, row * problem->reals + c);
    }
}

BENCH_INLINE void PLAIN_NAME(add)(PLAIN_REAL *sample, int reals, PLAIN_REAL weight,
                                  const PLAIN_REAL *values) {
    BENCH_UNROLL
    for (int c = 0; c < BENCH_MAX_REALS; c++) {
        if (c < reals) {
            PLAIN_ATOMIC_ADD(sample[c], weight * values[c]);
        }
    }
}

BENCH_INLINE void PLAIN_NAME(deposit_row)(const bench_problem *problem, int64_t row, int width,
                                          PLAIN_REAL *grid) {
    const int64_t cells = problem->spec.cells;
    const int reals = problem->reals;
    int samples[3][BENCH_MAX_WIDTH];
    PLAIN_REAL weights[3][BENCH_MAX_WIDTH];
    PLAIN_REAL values[BENCH_MAX_REALS];
    PLAIN_NAME(values)(problem, row, values);
    BENCH_UNROLL
    for (int axis = 0; axis < 3; axis++)
        PLAIN_NAME(stencil)(problem, row * 3 + axis, width, samples[axis], weights[axis]);
    BENCH_UNROLL
    for (int i = 0; i < width; i++) {
        BENCH_UNROLL
        for (int j = 0; j < width; j++) {
            const int64_t line = (samples[0][i] * cells + samples[1][j]) * cells;
            BENCH_UNROLL
            for (int k = 0; k < width; k++) {
                const PLAIN_REAL weight = weights[0][i] * weights[1][j] * weights[2][k];
                PLAIN_NAME(add)(grid + (line + samples[2][k]) * reals, reals, weight, values);
            }
        }
    }
}

BENCH_INLINE void PLAIN_NAME(accumulate_row)(const bench_problem *problem, int64_t row,
                                             PLAIN_REAL *table) {
    const bench_case *spec = &problem->spec;
    const int reals = problem->reals;
    PLAIN_REAL values[BENCH_MAX_REALS];
    PLAIN_NAME(values)(problem, row, values);
    for (int feature = 0; feature < spec->features; feature++) {
        const int64_t bin = bench_index(problem, row * spec->features + feature);
        PLAIN_NAME(add)(table + (feature * spec->bins + bin) * reals, reals, 1, values);
    }
}

BENCH_INLINE void PLAIN_NAME(row)(const bench_problem *problem, int64_t row, int width,
                                  PLAIN_REAL *sums) {
    if (width > 0)
        PLAIN_NAME(deposit_row)(problem, row, width, sums);
    else
        PLAIN_NAME(accumulate_row)(problem, row, sums);
}

#undef PLAIN_REAL
#undef PLAIN_IS_FLOAT64
#undef PLAIN_NAME
#undef PLAIN_MATH
