#define _POSIX_C_SOURCE 200809L

#include "check.h"

#include "invariants.h"
#include "vector_limits.h"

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

static Problem varied_gather(silt_grid grid, int variant, int64_t count) {
    const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
    for (int d = 0; d < grid.dimensions; d++) {
        set_edge_kind(&grid.axes[d], (variant + d) % EDGE_KINDS);
    }
    Problem deposit = random_deposit(grid, type, 1 + variant / 2 % 4, count);
    deposit.options.per_volume = variant % 4 > 0;
    if (variant % 3 == 1) {
        add_weights(&deposit);
        add_mask(&deposit);
    }
    set_layouts(&deposit, variant % 3 ? variant % LAYOUTS : PACKED);
    return gather_problem(&deposit);
}

/* Lines of 1 to 32 numbers take one to eight vectors. A few rows have only their stencils copied
 * into a tile, and more have all of it. */
Test(gather, every_version_gives_the_same_bits_from_sparse_and_full_tiles) {
    for (int variant = 0; variant < 8 * KERNELS; variant += (int)full_or_quick(1, 7)) {
        name_case("variant %d", variant);
        const int dimensions = 3 - variant % 5 / 2;
        silt_grid grid =
            unit_grid(SILT_LINEAR, 20, dimensions > 1 ? 9 : 0, dimensions > 2 ? 19 : 0);
        set_kernel(&grid, variant / 8);
        Problem problem = varied_gather(grid, variant, 1200);
        limit_vectors(0);
        const Table expected = solve(&problem, &BACKENDS[CPU]).result;
        check(&problem, 0);
        for (int limit = 1; limit < VECTOR_LIMITS; limit++) {
            limit_vectors(limit);
            const Table result = solve(&problem, &BACKENDS[CPU]).result;
            require_same_bits(&result, &expected, "narrower vectors");
        }
        limit_vectors(0);
        const int64_t *order = random_order(problem.count);
        problem.count = 3;
        const Problem few = reordered(&problem, order);
        const Table theirs = table_take(&expected, order, few.count);
        check_bits(&few, &theirs, "three of the rows");
        arena_clear();
    }
}

/* Each of three threads has one chunk. The first is in order, and the second falls out of it in
 * its last batch. The first tile has half of all rows, so several shares cut it. */
Test(gather, chunks_in_and_out_of_order_with_a_crowded_tile) {
    const int64_t count = 3 * INT64_C(4096);
    for (int variant = 0; variant < full_or_quick(12, 3); variant++) {
        name_case("variant %d", variant);
        Problem problem = varied_gather(unit_grid(SILT_QUADRATIC, 70000, 0, 0), variant, count);
        for (int64_t row = 0; row < 2 * count / 3 - 2; row++) {
            table_set(&problem.positions, row, 0, (row < count / 2 ? 0.1 : 8.5) * (double)row);
        }
        table_set(&problem.positions, 2 * count / 3 - 2, 0, 7);
        table_set(&problem.positions, 100, 0, NAN);
        table_set(&problem.positions, 5000, 0, INFINITY);
        problem.options.skip_invalid = 1;
        problem.options.threads = 3;
        check(&problem, 0);
        arena_clear();
    }
}

/* With so many regions a tile has several, and the last has fewer. */
Test(gather, tiles_of_several_regions) {
    for (int variant = 0; variant < full_or_quick(6, 2); variant++) {
        const silt_grid grid =
            variant % 2 ? unit_grid(SILT_CUBIC, 390, 360, 0) : unit_grid(SILT_LINEAR, 390, 3, 360);
        const Problem problem = varied_gather(grid, variant / 2, full_or_quick(60000, 3000));
        check(&problem, 0);
        arena_clear();
    }
}

Test(gather, a_late_bad_row_leaves_every_group_of_components_unwritten) {
    const Problem deposit =
        random_deposit(unit_grid(SILT_LINEAR, 40, 33, 35), SILT_FLOAT32, 9, 9000);
    Problem problem = gather_problem(&deposit);
    table_set(&problem.positions, 8999, 2, NAN);
    check_invalid_row(&problem, 8999);
    problem.options.skip_invalid = 1;
    check(&problem, 0);
}
