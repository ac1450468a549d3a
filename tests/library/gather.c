#include "check.h"

#include "invariants.h"

#include <math.h>

static void interpolates_and_gives_zero_to_skipped_rows(void) {
    silt_grid grid = unit_grid(SILT_LINEAR, 3, 0, 0);
    grid.axes[0].boundary = SILT_OPEN;
    const Problem deposit =
        deposit_problem(grid, ROWS(SILT_FLOAT32, 1, 0.25, 3, 3.5, 1, NAN, 1.5), (Table){0});
    Problem problem = gather_problem(&deposit);
    problem.samples = ROWS(SILT_FLOAT32, 1, 8, 16, -4, 5);
    problem.mask = ROWS(SILT_UINT8, 1, 1, 1, 1, 0, 1, 1);
    check_invalid_row(&problem, 4);
    problem.options.skip_invalid = 1;
    CHECK_ANSWER(&problem, 0, 10, 5, 0, 0, 0, 6);
    check(&problem, ALSO_FROM_HOST);
    problem.options.add = 1;
    problem.options.scale = 2;
    problem.values = ROWS(SILT_FLOAT32, 1, 1, 2, 3, 4, 5, 6);
    CHECK_ANSWER(&problem, 0, 21, 12, 3, 4, 5, 18);
}

static Problem varied_deposit(int dimensions, int kernel, int edges) {
    static const silt_type types[] = {SILT_FLOAT32, SILT_FLOAT64, SILT_COMPLEX64, SILT_COMPLEX128};
    silt_grid grid = unit_grid(SILT_LINEAR, 19, dimensions > 1 ? 3 : 0, dimensions > 2 ? 17 : 0);
    set_kernel(&grid, kernel);
    stretch(&grid);
    for (int d = 0; d < dimensions; d++) {
        set_edge_kind(&grid.axes[d], (edges + 2 * d) % EDGE_KINDS);
    }
    Problem problem = random_deposit(grid, types[(kernel + edges) % 4], 1 + edges % 3, 100);
    problem.options.per_volume = random_chance(0.5);
    problem.options.scale = random_chance(0.5) ? -37.1 : 0;
    if (random_chance(0.5)) {
        add_weights(&problem);
        add_mask(&problem);
    }
    set_layouts(&problem, random_below(LAYOUTS));
    return problem;
}

Test(gather, is_the_adjoint_for_every_kernel_and_boundary) {
    for (int dimensions = 1; dimensions <= 3; dimensions++) {
        for (int kernel = 0; kernel < KERNELS; kernel++) {
            for (int edges = 0; edges < full_or_quick(EDGE_KINDS, 1); edges++) {
                const Problem deposit = varied_deposit(dimensions, kernel, edges + dimensions);
                const Problem gather = gather_problem(&deposit);
                check(&gather, edges == 0 ? ALSO_FROM_HOST : 0);
                check_adjoint(&deposit, &gather);
                arena_clear();
            }
        }
    }
}

static void takes_any_number_of_components_and_rows(void) {
    const silt_grid grid = unit_grid(SILT_CUBIC, 20, 17, 0);
    const int64_t sizes[][2] = {{64, 100}, {5, 0}, {7, 1}, {3, full_or_quick(50001, 2001)}};
    for (int k = 0; k < 2 * COUNT_OF(sizes); k++) {
        const Problem deposit = random_deposit(grid, k % 2 ? SILT_COMPLEX128 : SILT_FLOAT32,
                                               (int)sizes[k / 2][0], sizes[k / 2][1]);
        const Problem gather = gather_problem(&deposit);
        check(&gather, ALSO_FROM_HOST);
        arena_clear();
    }
}

Test(gather, skipped_rows_and_extreme_sizes) {
    interpolates_and_gives_zero_to_skipped_rows();
    takes_any_number_of_components_and_rows();
}
