/* The plain way with clouds that have a radius, on a plane: Wendland's C2 kernel, projected by its
 * closed form. Like plain_real.h, it is read once for each precision. */

BENCH_INLINE PLAIN_REAL PLAIN_NAME(projected)(PLAIN_REAL q_squared) {
    const PLAIN_REAL u = PLAIN_MATH(fmax)(q_squared, (PLAIN_REAL)1e-30), depth = 1 - u;
    const PLAIN_REAL s = PLAIN_MATH(sqrt)(depth);
    PLAIN_REAL series = 1;
    if (depth > (PLAIN_REAL)(PLAIN_IS_FLOAT64 ? 0.1 : 0.3))
        return (PLAIN_REAL)2.5 * u * u * (u + 6) * PLAIN_MATH(log)((1 + s) / PLAIN_MATH(sqrt)(u)) -
               ((81 * u + 28) * u - 4) * s / 6;
    BENCH_UNROLL
    for (int j = PLAIN_IS_FLOAT64 ? 9 : 3; j >= 0; j--) /* near the rim, that form cancels */
        series =
            1 + series * depth * (PLAIN_REAL)((j + 2.0) * (2 * j + 3) / ((j + 1) * (2 * j + 11)));
    return (PLAIN_REAL)(16.0 / 63) * series * s * depth * depth * depth * depth;
}

/* Gives the kernel's sum over the samples. With a grid, it adds `factor` times the kernel. */
BENCH_INLINE PLAIN_REAL PLAIN_NAME(cover)(int cells, const double *centre, PLAIN_REAL radius,
                                          PLAIN_REAL factor, PLAIN_REAL *grid) {
    const int row = (int)centre[0], column = (int)centre[1], reach = (int)radius + 1;
    const PLAIN_REAL x = (PLAIN_REAL)(centre[0] - row), y = (PLAIN_REAL)(centre[1] - column);
    const PLAIN_REAL per_square = 1 / (radius * radius);
    PLAIN_REAL sum = 0;
    for (int i = -reach; i <= reach; i++) {
        const int64_t line = (int64_t)((row + i + 64 * cells) % cells) * cells;
        int at = (column - reach + 64 * cells) % cells;
        for (int j = -reach; j <= reach; j++, at = at + 1 < cells ? at + 1 : 0) {
            const PLAIN_REAL dx = (PLAIN_REAL)i - x, dy = (PLAIN_REAL)j - y;
            const PLAIN_REAL q_squared = (dx * dx + dy * dy) * per_square;
            if (q_squared >= 1)
                continue;
            const PLAIN_REAL weight = PLAIN_NAME(projected)(q_squared);
            sum += weight;
            if (grid) {
                PLAIN_ATOMIC_ADD(grid[line + at], factor * weight);
            }
        }
    }
    return sum;
}

BENCH_INLINE void PLAIN_NAME(cloud_row)(const bench_problem *problem, int64_t row,
                                        PLAIN_REAL *grid) {
    const int cells = (int)problem->spec.cells;
    const double spacing = BENCH_BOX_SIDE / cells;
    const double centre[2] = {bench_load(problem->positions, false, 2 * row) / spacing,
                              bench_load(problem->positions, false, 2 * row + 1) / spacing};
    const PLAIN_REAL radius = (PLAIN_REAL)(bench_load(problem->radii, false, row) / spacing);
    const PLAIN_REAL value = (PLAIN_REAL)bench_load(problem->values, false, row);
    /* A wide cloud's sum is its integral, to 2e-9. */
    const PLAIN_REAL sum = radius > 32 ? (PLAIN_REAL)0.29919930034188508 * radius * radius
                                       : PLAIN_NAME(cover)(cells, centre, radius, 0, NULL);
    if (sum > (PLAIN_REAL)1e-30) {
        PLAIN_NAME(cover)(cells, centre, radius, value / sum, grid);
    } else {
        PLAIN_ATOMIC_ADD(
            grid[(int64_t)(centre[0] + 0.5) % cells * cells + (int64_t)(centre[1] + 0.5) % cells],
            value);
    }
}
