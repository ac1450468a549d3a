/* Faults that deposition codes are known for, each with an answer worked out by hand. */
#include "check.h"

#include "invariants.h"

#include <float.h>
#include <math.h>

static const double FLOAT32_ACCURACY = 2e-7;

/* Unit values on periodic nodes, one unit apart from 0. */
static Problem on_line(silt_shape shape, int64_t cells, Table positions) {
    return deposit_problem(unit_grid(shape, cells, 0, 0), positions, (Table){0});
}

#define AT(...) ROWS(SILT_FLOAT32, 1, __VA_ARGS__)

static void periodic_seam(void) {
    const double on_seam[] = {4, -1e-20};
    for (int k = 0; k < COUNT_OF(on_seam); k++) {
        name_case("x = %g", on_seam[k]);
        Problem problem = on_line(SILT_LINEAR, 4, AT(on_seam[k]));
        CHECK_ANSWER(&problem, 1e-19, 1, 0, 0, 0);
        problem.grid.shape = SILT_QUADRATIC;
        CHECK_ANSWER(&problem, 1e-19, .75, .125, 0, .125);
    }
    name_case("floor, not truncation");
    Problem problem = on_line(SILT_LINEAR, 4, AT(-0.25));
    CHECK_ANSWER(&problem, 0, .75, 0, 0, .25);

    name_case("a stencil wider than the grid");
    problem = on_line(SILT_CUBIC, 2, AT(0));
    CHECK_ANSWER(&problem, FLOAT32_ACCURACY, 2.0 / 3, 1.0 / 3);
    problem = on_line(SILT_CUBIC, 1, AT(0));
    CHECK_ANSWER(&problem, FLOAT32_ACCURACY, 1);
}

static void check_ones(const Problem *problem, int64_t samples, int64_t first, int64_t last) {
    const Table answer = table_rows(SILT_FLOAT64, 1, samples);
    for (int64_t sample = first; sample <= last; sample++) {
        table_set(&answer, sample, 0, 1);
    }
    check_answer(problem, &answer, 0);
}

static void the_right_cell_is_chosen(void) {
    for (int boundary = SILT_PERIODIC; boundary <= SILT_REFLECT; boundary++) {
        name_case("float32 must not round up to the cell count");
        Problem problem = on_line(SILT_NEAREST, 300, AT(999.99994));
        problem.grid.axes[0] = (silt_axis){300, 0, 1000, boundary, SILT_CELL};
        check_ones(&problem, 300, 299, 299);

        name_case("on bin edges");
        problem = on_line(SILT_NEAREST, 151,
                          AT(116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128));
        problem.grid.axes[0] = (silt_axis){151, 0, 151, boundary, SILT_CELL};
        check_ones(&problem, 151, 116, 128);

        name_case("on bin edges where 49 * (1 / 49) is below 1");
        problem = on_line(SILT_NEAREST, 5, AT(49, 98, 147, 196));
        problem.grid.axes[0] = (silt_axis){5, 0, 5 * 49, boundary, SILT_CELL};
        check_ones(&problem, 5, 1, 4);
    }
    name_case("positions must not be narrowed early");
    Problem problem = on_line(SILT_LINEAR, 4, ROWS(SILT_FLOAT64, 1, 1000001.26));
    problem.grid.axes[0].lower = 1e6;
    problem.grid.axes[0].upper = 1e6 + 4;
    CHECK_ANSWER(&problem, 1e-7, 0, .74, .26, 0);

    name_case("axis order");
    problem = deposit_problem(unit_grid(SILT_LINEAR, 2, 3, 4), ROWS(SILT_FLOAT32, 3, 11, 24, 33),
                              (Table){0});
    for (int d = 0; d < 3; d++) {
        silt_axis *axis = &problem.grid.axes[d];
        axis->lower = 10 * (d + 1);
        axis->upper = axis->lower + (double)axis->cells * (d + 1);
    }
    check_ones(&problem, 24, (1 * 3 + 2) * 4 + 1, (1 * 3 + 2) * 4 + 1);
}

static void walls(void) {
    Problem problem = on_line(SILT_QUADRATIC, 4, AT(.5, 1.5, 2.5, 3.5));
    problem.grid.axes[0] = (silt_axis){4, 0, 4, SILT_REFLECT, SILT_CELL};
    CHECK_ANSWER(&problem, 0, 1, 1, 1, 1);
    problem.grid.axes[0].boundary = SILT_OPEN;
    CHECK_ANSWER(&problem, 0, .875, 1, 1, .875);
    problem.wants_lost = true;
    FOR_ALL_BACKENDS(backend) {
        const double lost = solve(&problem, backend).lost[0];
        REQUIRE(lost == .25, "%g was lost", lost);
    }

    name_case("a uniform density stays uniform up to a reflecting node");
    problem = on_line(SILT_LINEAR, 4, AT(.5, 1.5, 2.5, 3.5));
    problem.grid.axes[0].boundary = SILT_REFLECT;
    problem.options.per_volume = 1;
    CHECK_ANSWER(&problem, 0, 1, 1, 1, 1, 1);
}

/* (upper - lower)/h rounds to either side of the cell count, depending on the bounds. */
static void the_bounds_are_inside_and_their_neighbours_are_not(void) {
    for (int cells = 1; cells < full_or_quick(60, 7); cells++) {
        silt_grid grid = unit_grid(cells % 2 ? SILT_NEAREST : SILT_LINEAR, cells, 0, 0);
        stretch(&grid);
        silt_axis *axis = &grid.axes[0];
        axis->boundary = cells % 3 ? SILT_OPEN : SILT_REFLECT;
        axis->centering = cells % 4 < 2 ? SILT_CELL : SILT_NODE;
        const Problem problem = deposit_problem(
            grid,
            ROWS(SILT_FLOAT64, 1, axis->lower, axis->upper, nextafter(axis->lower, -INFINITY),
                 nextafter(axis->upper, INFINITY), nextafter(axis->upper, -INFINITY)),
            (Table){0});
        check(&problem, 0);
        arena_clear();
    }
}

Test(edge_cases, seams_cell_edges_and_walls) {
    periodic_seam();
    the_right_cell_is_chosen();
    walls();
    the_bounds_are_inside_and_their_neighbours_are_not();
}

Test(edge_cases, far_outside_a_periodic_grid) {
    const double far[] = {1e30, -1e30, 3e9, -0x1p31, 0x1p63, 3.4e38, -1.7e308};
    for (int k = 0; k < COUNT_OF(far); k++) {
        for (int cells = 3; cells <= 4; cells++) {
            name_case("x = %g", far[k]);
            const silt_type type = fabs(far[k]) < 1e39 ? SILT_FLOAT32 : SILT_FLOAT64;
            Problem problem = on_line(SILT_LINEAR, cells, ROWS(type, 1, far[k]));
            const long double x = table_get(&problem.positions, 0, 0);
            const int64_t node = ((int64_t)fmodl(x, cells) + cells) % cells;
            check_ones(&problem, cells, node, node);

            problem.grid.axes[0].boundary = SILT_OPEN;
            check(&problem, 0);
        }
    }
    const double bounds[][2] = {{0.1, 0.7}, {0, 1e-280}, {-1e290, -9e289}};
    for (int k = 0; k < COUNT_OF(bounds); k++) {
        name_case("a grid from %g to %g", bounds[k][0], bounds[k][1]);
        Problem problem = on_line(SILT_CUBIC, 37, ROWS(SILT_FLOAT64, 1, 1e30, -1e30, DBL_MAX));
        problem.values = AT(1, 2, 4);
        problem.grid.axes[0].lower = bounds[k][0];
        problem.grid.axes[0].upper = bounds[k][1];
        check_conserved(&problem);
    }
}

static void sums_do_not_stall_at_2_to_the_24(void) {
    const int64_t count = full_or_quick(1 << 24, 1 << 14) + 1000;
    const Table positions = table_rows(SILT_FLOAT32, 1, count);
    table_fill(&positions, 1);
    const Problem problem = on_line(SILT_LINEAR, 4, positions);
    const Table answer = ROWS(SILT_FLOAT32, 1, 0, count, 0, 0);
    check_bits(&problem, &answer, "the sum");
}

static void si_magnitudes(void) {
    Problem problem = deposit_problem(unit_grid(SILT_LINEAR, 2, 2, 2),
                                      ROWS(SILT_FLOAT32, 3, 0, 0, 0), AT(1.6e-19));
    for (int d = 0; d < 3; d++) {
        problem.grid.axes[d].upper = 2e-16;
    }
    problem.options.per_volume = 1;
    CHECK_ANSWER(&problem, FLOAT32_ACCURACY, 1.6e29, 0, 0, 0, 0, 0, 0, 0);

    name_case("a scale that float32 cannot hold");
    problem = on_line(SILT_LINEAR, 2, AT(0.25));
    problem.values = AT(4e30);
    problem.options.scale = 1e-50;
    CHECK_ANSWER(&problem, FLOAT32_ACCURACY, 3e-20, 1e-20);
}

static void partly_filled_warps(void) {
    const int counts[] = {1, 31, 32, 33, 63, 64, 65, 255, 257, 1023, 1025};
    for (int k = 0; k < COUNT_OF(counts); k++) {
        const int n = counts[k];
        Problem problem = on_line(SILT_LINEAR, 4, table_rows(SILT_FLOAT32, 1, n));
        problem.values = table_rows(SILT_FLOAT32, 1, n);
        for (int row = 0; row < n; row++) {
            table_set(&problem.values, row, 0, row + 1);
        }
        CHECK_ANSWER(&problem, 0, n * (n + 1) / 2.0, 0, 0, 0);
        problem = index_problem(2, table_rows(SILT_INT32, 1, n), problem.values);
        CHECK_ANSWER(&problem, 0, n * (n + 1) / 2.0, 0);
    }
}

Test(edge_cases, large_sums_magnitudes_and_partial_warps) {
    sums_do_not_stall_at_2_to_the_24();
    si_magnitudes();
    partly_filled_warps();
}

Test(edge_cases, nothing_to_deposit) {
    enum { NO_ROWS, ALL_OUTSIDE, NONE_SELECTED, ALL_ZERO, KINDS };
    for (int kind = 0; kind < KINDS; kind++) {
        for (int variant = 0; variant < 2 * (SILT_COUNT + 1); variant++) {
            name_case("kind %d", kind);
            silt_grid grid = unit_grid(SILT_CUBIC, variant % 2 ? 200 : 4, variant % 2 ? 150 : 0, 0);
            grid.axes[0].boundary = SILT_OPEN;
            Problem problem = random_deposit(grid, SILT_FLOAT32, 2, kind == NO_ROWS ? 0 : 70);
            if (kind == ALL_OUTSIDE) {
                table_fill(&problem.positions, -1);
            } else if (kind == NONE_SELECTED) {
                problem.mask = table_rows(SILT_UINT8, 1, problem.count);
            } else if (kind == ALL_ZERO) {
                table_fill(&problem.values, 0);
            }
            set_reduce(&problem, variant / 2);
            check(&problem, ALSO_FROM_HOST);
            problem.operation = PLAN_DEPOSIT;
            check(&problem, 0);
            arena_clear();
        }
    }
}

Test(edge_cases, a_sum_past_the_range_of_its_type_is_reported) {
    for (int variant = 0; variant < 8; variant++) {
        const silt_type type = variant & 1 ? SILT_FLOAT64 : SILT_FLOAT32;
        const double huge = variant & 1 ? 1.5e308 : 3e38;
        const Table values = ROWS(type, 1, huge, huge, huge);
        Problem problem =
            variant & 2 ? index_problem(4, ROWS(SILT_INT32, 1, 1, 1, 3), values)
                        : deposit_problem(unit_grid(SILT_NEAREST, 4, 0, 0), AT(1, 1, 3), values);
        problem.options.accumulation = variant & 4 ? SILT_FLOAT : SILT_REPRODUCIBLE;
        const Table answer = ROWS(type, 1, 0, INFINITY, 0, huge);
        FOR_ALL_BACKENDS(backend) {
            const Outcome outcome = attempt(&problem, backend);
            require_error(outcome.status, &outcome.report, SILT_ERROR_OVERFLOW, "range|overflow");
            require_same_bits(&outcome.result, &answer, "the result is still written");
        }
    }
}
