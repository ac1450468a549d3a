/* Inputs that send a GPU down each of its routes, none of which may change a bit. */
#include "check.h"

#include <math.h>

enum {
    IN_PLACE = SILT_ROUTE_IN_PLACE,
    BINNED = SILT_ROUTE_BINNED,
    MANY_TILES = SILT_ROUTE_MANY_TILES,
    SPLIT_TILES = SILT_ROUTE_SPLIT_TILES,
    FAINT_TERMS = SILT_ROUTE_FAINT_TERMS,
    NO_TILES = SILT_ROUTE_NO_TILES
};

static void check_routes(Problem problem, unsigned takes, unsigned avoids) {
    problem.takes = takes;
    problem.avoids = avoids;
    check(&problem, 0);
}

static void check_in_one_call_and_planned(Problem problem) {
    check_routes(problem, BINNED, IN_PLACE | NO_TILES);
    problem.operation = PLAN_DEPOSIT;
    check_routes(problem, IN_PLACE, BINNED | NO_TILES);
}

/* Values from 1 to 2, of which none is faint. */
static Problem like_sized(Problem problem) {
    table_randomize(&problem.values, 1, 2);
    return problem;
}

Test(routes, one_tile_is_not_binned) {
    const Problem problems[] = {
        random_deposit(unit_grid(SILT_LINEAR, 12, 10, 9), SILT_FLOAT32, 1, 3000),
        random_deposit(unit_grid(SILT_CUBIC, 500, 0, 0), SILT_FLOAT64, 2, 3000),
        random_histogram(300, SILT_FLOAT32, 3, 3000)};
    for (int k = 0; k < COUNT_OF(problems); k++) {
        check_routes(like_sized(problems[k]), IN_PLACE, BINNED | FAINT_TERMS | NO_TILES);
    }
}

/* Weights, masks, columns, float64 positions, no values and fewer axes all take the same way. */
Test(routes, every_layout_is_binned_alike) {
    static const int64_t cells[][3] = {{60, 40, 50}, {400, 300}, {100000}};
    for (int variant = 0; variant < full_or_quick(45, 15); variant++) {
        const int64_t *n = cells[variant % 3];
        const silt_grid grid = unit_grid(SILT_LINEAR, n[0], n[1], n[2]);
        Problem problem = like_sized(
            random_deposit(grid, SILT_FLOAT32, variant % 5 == 4 ? 1 : 1 + variant % 4, 5000));
        if (variant % 5 == 1) {
            add_weights(&problem);
            table_randomize(&problem.weights, 1, 2);
            add_mask(&problem);
        } else if (variant % 5 == 2) {
            problem.positions = random_positions(&grid, SILT_FLOAT64, problem.count, 0);
        } else if (variant % 5 == 3) {
            set_layouts(&problem, variant / 5 % LAYOUTS);
        } else if (variant % 5 == 4) {
            problem.values = (Table){0};
        }
        check_routes(problem, BINNED, IN_PLACE | MANY_TILES | FAINT_TERMS | NO_TILES);
        arena_clear();
    }
}

/* With this many regions, binning looks up a region's exponents only above a floor. The last rows
 * are larger, but not in every region, and each component has its own size. */
Test(routes, late_rows_raise_the_exponents_of_many_regions) {
    const int64_t count = 1500000;
    Problem problem = random_deposit(unit_grid(SILT_LINEAR, 160000, 0, 0), SILT_FLOAT32, 2, count);
    table_randomize(&problem.values, 1, 2);
    for (int64_t row = 0; row < count; row += row < count / 4 ? 101 : 211) {
        table_set(&problem.values, row, (int)(row % 2), row % 2 ? 5 : 300);
    }
    check_routes(problem, BINNED, IN_PLACE | NO_TILES);
}

/* A thin grid has many tiles for its size. The rows keep to its last 400 regions. */
Test(routes, very_many_tiles_are_listed_in_two_rounds) {
    for (int variant = 0; variant < full_or_quick(4, 2); variant++) {
        const int64_t cells = 16 * INT64_C(20000);
        Problem problem = random_deposit(unit_grid(SILT_LINEAR, 1, cells, 1),
                                         variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32, 2, 2500);
        table_randomize(&problem.positions, (double)cells - 16 * 400, (double)cells);
        if (variant / 2) {
            add_mask(&problem);
        }
        check_routes(problem, BINNED | MANY_TILES, IN_PLACE | NO_TILES);
        arena_clear();
    }
}

Test(routes, a_crowded_tile_is_split_with_its_faint_terms) {
    const int64_t count = 200000;
    const Problem crowds[] = {
        like_sized(random_deposit(unit_grid(SILT_LINEAR, 60, 40, 50), SILT_FLOAT32, 1, count)),
        like_sized(random_histogram(200000, SILT_FLOAT32, 3, count))};
    table_randomize(&crowds[0].positions, 18, 24);
    table_randomize(&crowds[1].indices, 70, 90);
    for (int k = 0; k < COUNT_OF(crowds); k++) {
        check_routes(crowds[k], BINNED | SPLIT_TILES, FAINT_TERMS);
        /* A short list of faint rows, a long one, and then so many that all rows are read. */
        const int64_t steps[] = {2000, 40, 2};
        for (int s = 0; s < COUNT_OF(steps); s++) {
            for (int64_t row = 0; row < count; row += steps[s]) {
                table_set(&crowds[k].values, row, 0, 1e-12 * (double)(1 + row % 7));
            }
            check_routes(crowds[k], BINNED | SPLIT_TILES | FAINT_TERMS, 0);
        }
    }
}

Test(routes, gathers_are_binned_unless_rows_are_few_or_in_the_order_of_cells) {
    const int64_t count = (1 << 18) + 5;
    const silt_grid grid = unit_grid(SILT_LINEAR, 64, 64, 64);
    const Problem deposit = random_deposit(grid, SILT_FLOAT32, 2, count);
    Problem problem = gather_problem(&deposit);
    check_routes(problem, BINNED, IN_PLACE | NO_TILES);
    for (int64_t row = 0; row < count; row++) {
        for (int d = 0; d < 3; d++) {
            table_set(&problem.positions, row, d, (double)(row >> 6 * (2 - d) & 63) + 0.3);
        }
    }
    check_routes(problem, NO_TILES, IN_PLACE | BINNED);
    const Problem few = random_deposit(grid, SILT_FLOAT32, 2, 1000);
    check_routes(gather_problem(&few), NO_TILES, IN_PLACE | BINNED);
}

/* 64 KB hold one or two components of a cubic's region. */
Test(routes, a_region_that_is_too_large_takes_its_components_in_passes) {
    const silt_grid grid = unit_grid(SILT_CUBIC, 40, 36, 33);
    for (int components = 3; components <= full_or_quick(4, 3); components++) {
        Problem deposit = random_deposit(grid, SILT_FLOAT32, components, (1 << 18) + 5);
        add_weights(&deposit);
        check_routes(gather_problem(&deposit), BINNED, IN_PLACE | NO_TILES);
        check_in_one_call_and_planned(random_deposit(grid, SILT_FLOAT32, components, 20000));
        arena_clear();
    }
}

/* Every second particle joins the one before it, so that stencils overlap on an empty grid. */
static void pair_up(const Table *positions, double reach) {
    const Table steps = table_like(positions);
    table_randomize(&steps, -reach, reach);
    for (int64_t row = 1; row < table_places(positions); row += 2) {
        for (int d = 0; d < positions->components; d++) {
            table_set(positions, row, d,
                      table_get(positions, row - 1, d) + table_get(&steps, row, d));
        }
    }
}

Test(routes, thin_clouds_whose_stencils_overlap) {
    static const int64_t cells[][3] = {{81, 80, 66}, {700, 610}, {400000}, {2, 300, 700}};
    for (int variant = 0; variant < full_or_quick(36, 4); variant++) {
        const int64_t *n = cells[variant % 4];
        silt_grid grid = unit_grid(SILT_LINEAR, n[0], n[1], n[2]);
        set_kernel(&grid, variant / 4);
        for (int d = 0; d < grid.dimensions; d++) {
            set_edge_kind(&grid.axes[d], (variant / 2 + d) % EDGE_KINDS);
        }
        const int64_t count = variant < 12 ? 400 : 60;
        Problem problem = random_deposit(grid, variant % 3 ? SILT_FLOAT32 : SILT_FLOAT64,
                                         1 + (variant + 2) % 5, count);
        table_set(&problem.positions, 0, 0, 0.1);
        table_set(&problem.positions, 2, grid.dimensions - 1, 15.9);
        pair_up(&problem.positions, 1.5);
        problem.options.per_volume = variant % 2;
        if (variant % 5 == 1) {
            add_to_random(&problem);
        }
        set_layouts(&problem, variant % 7 < 3 ? variant % 7 : PACKED);
        check_routes(problem, variant < 12 ? NO_TILES : 0, 0); /* wide stencils may need tiles */
        arena_clear();
    }
}

Test(routes, a_crowd_on_an_empty_grid) {
    for (int64_t count = 10; count <= 1000; count *= 10) {
        Problem problem =
            random_deposit(unit_grid(SILT_LINEAR, 90, 80, 70), SILT_FLOAT32, 2, count);
        table_randomize(&problem.positions, 30, 34);
        check_routes(problem, count == 10 ? NO_TILES : 0, count == 1000 ? NO_TILES : 0);
        arena_clear();
    }
}

/* A lane that skips a row starts its next one while others are still within a stencil. */
Test(routes, wide_stencils_among_rows_that_are_mostly_outside) {
    for (int variant = 0; variant < full_or_quick(24, 4); variant++) {
        silt_grid grid =
            variant % 3 ? unit_grid(SILT_ES, 60, 30, 0) : unit_grid(SILT_ES, 14, 12, 9);
        grid.es_width = 8 - variant / 4;
        grid.axes[0].boundary = grid.axes[1].boundary = SILT_OPEN;
        const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        const int64_t count = 2000;
        Problem problem = deposit_problem(grid, random_positions(&grid, type, count, 1),
                                          random_values(type, 1, count));
        set_reduce(&problem, variant % 4 < 2 ? SILT_MEAN : SILT_SUM);
        problem.options.accumulation = variant % 8 == 2 ? SILT_FLOAT : SILT_REPRODUCIBLE;
        check(&problem, 0);
        arena_clear();
    }
}

/* A region is first looked for in float32, which cannot tell these from their neighbours. */
Test(routes, positions_a_few_floats_from_the_edges_of_regions) {
    static const double lowers[] = {0, -3.7, 1000.1, -2e5};
    for (int variant = 0; variant < full_or_quick(48, 4); variant++) {
        silt_grid grid = unit_grid(variant / 24 ? SILT_QUADRATIC : SILT_LINEAR, 70, 48, 50);
        for (int d = 0; d < 3; d++) {
            set_edge_kind(&grid.axes[d], (variant / 4 + d) % EDGE_KINDS);
            grid.axes[d].lower = lowers[variant % 4];
            grid.axes[d].upper = lowers[variant % 4] + 0.37 * (double)grid.axes[d].cells;
        }
        Problem problem = random_deposit(grid, SILT_FLOAT32, 1, full_or_quick(6000, 1500));
        problem.positions = random_positions(&grid, SILT_FLOAT32, problem.count, 0);
        for (int64_t row = 0; row < problem.count; row++) {
            const int d = (int)(row % 3), halves = (int)(row / 3 % 3) - 1;
            const double cell = fmin(16 * (double)(row / 9 % 6), (double)grid.axes[d].cells);
            float x = (float)(grid.axes[d].lower + 0.37 * (cell + 0.5 * halves));
            for (int64_t step = 0; step < row / 108 % 8; step++) {
                x = nextafterf(x, row / 54 % 2 ? INFINITY : -INFINITY);
            }
            table_set(&problem.positions, row, d, x);
        }
        check(&problem, 0);
        arena_clear();
    }
}

Test(routes, crowded_plans_with_strays_masks_and_bad_values) {
    for (int variant = 0; variant < full_or_quick(16, 4); variant++) {
        silt_grid grid = unit_grid(SILT_LINEAR, 66, 30, 35);
        set_kernel(&grid, variant / 4);
        grid.axes[1].boundary = SILT_OPEN;
        Problem problem = random_deposit(grid, SILT_FLOAT32, 1 + (variant + variant / 4) % 4,
                                         full_or_quick(40001, 9001));
        problem.positions =
            random_positions(&grid, variant % 3 ? SILT_FLOAT32 : SILT_FLOAT64, problem.count, 0.02);
        if (variant % 4 == 1) {
            add_mask(&problem);
        } else if (variant % 4 == 2) {
            table_set(&problem.values, 777, 0, NAN);
            problem.options.skip_invalid = 1;
        } else if (variant % 4 == 3) {
            add_weights(&problem);
        }
        check_in_one_call_and_planned(problem);
        arena_clear();
    }
}

Test(routes, a_plan_of_one_region_leaves_out_its_strays) {
    for (int kernel = 0; kernel < B_SPLINES; kernel++) {
        silt_grid grid = unit_grid(SILT_LINEAR, 9, 5, 7);
        set_kernel(&grid, kernel);
        grid.axes[1].boundary = SILT_OPEN;
        Problem problem = random_deposit(grid, SILT_FLOAT32, 1 + kernel % 3, 2000);
        problem.positions = random_positions(&grid, SILT_FLOAT32, problem.count, 0.2);
        problem.operation = PLAN_DEPOSIT;
        check_routes(problem, IN_PLACE, BINNED);
    }
}

/* A bad term in one job's components must keep the row out of the other jobs too. */
Test(routes, wide_rows_with_a_bad_term) {
    for (int variant = 0; variant < full_or_quick(12, 4); variant++) {
        const int components = 5 + 5 * variant;
        const silt_type type = variant % 3 == 2 ? SILT_COMPLEX64 : SILT_FLOAT32;
        Problem problem =
            variant % 2 ? random_histogram(9000, type, components, 700)
                        : random_deposit(unit_grid(SILT_LINEAR, 40, 17, 18), type, components, 700);
        add_weights(&problem);
        table_set(&problem.values, 300, components - 1, INFINITY);
        table_set(&problem.values, 699, 1, -INFINITY);
        check_invalid_row(&problem, 300);
        problem.options.skip_invalid = 1;
        Problem with_nan = problem;
        with_nan.values = table_copy(&problem.values);
        table_set(&with_nan.values, 300, components - 1, NAN);
        check(&with_nan, 0);
        const Outcome expected = solve(&with_nan, &BACKENDS[CPU]);
        check_bits(&problem, &expected.result, "an infinity against a NaN");
        arena_clear();
    }
}

/* Enough rows for the prepass to look for an order: none, a sorted one, and one that only seems so.
 */
Test(routes, millions_of_rows_sorted_or_nearly) {
    const int64_t count = full_or_quick((1 << 22) + 77, 5000);
    const silt_grid grid = unit_grid(SILT_LINEAR, 400, 16, 16);
    Problem problem = random_deposit(grid, SILT_FLOAT32, 1, count);
    problem.options.skip_invalid = 1;
    for (int64_t row = 0; row < count; row++) { /* half of them crowd into one tile */
        const double share = (double)row / (double)count;
        table_set(&problem.positions, row, 0, share < 0.5 ? 20 * share : 760 * share - 370);
    }
    table_set(&problem.values, count - 1, 0, NAN);
    const Outcome sorted = solve(&problem, &BACKENDS[CPU]);
    int64_t *swapped = random_order(count);
    const Problem shuffled = reordered(&problem, swapped);
    for (int64_t row = 0; row < count; row++) {
        swapped[row] = row == 5 ? count - 5 : row == count - 5 ? 5 : row;
    }
    Problem orders[] = {problem, shuffled, reordered(&problem, swapped)};
    for (int k = 0; k < COUNT_OF(orders); k++) {
        orders[k].takes = k == 0 && count > 1 << 22 ? IN_PLACE : BINNED;
        orders[k].avoids = (IN_PLACE | BINNED) & ~orders[k].takes;
        FOR_BACKENDS(backend) {
            const Outcome outcome = solve(&orders[k], backend);
            require_same_bits(&outcome.result, &sorted.result, "against the sorted order");
            REQUIRE(outcome.report.invalid == 1 && outcome.report.used == count - 1,
                    "order %d: the rows are miscounted", k);
        }
    }
}

/* These fit a tile two components at a time, with 64 KB of shared memory or with 227. */
Test(routes, tables_of_two_passes_with_a_bad_last_term) {
    for (int variant = 0; variant < 4; variant++) {
        const int components = 3 + variant % 2;
        Problem problem = random_histogram(variant / 2 ? 12000 : 3500, SILT_FLOAT32, components,
                                           full_or_quick(100000, 5000));
        table_set(&problem.values, 300, components - 1, NAN);
        check_invalid_row(&problem, 300);
        problem.options.skip_invalid = 1;
        check_routes(problem, variant < 2 ? IN_PLACE : 0, variant < 2 ? BINNED : 0);
        arena_clear();
    }
}
