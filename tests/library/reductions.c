/* Mean, min, max and count, on grids and by index. */
#include "check.h"

#include <math.h>

static const silt_type TYPES[] = {SILT_FLOAT32, SILT_FLOAT64, SILT_COMPLEX64, SILT_COMPLEX128};

enum { TARGETS = 6 };

/* Three grids, two tables and the whole array. */
static Problem onto(int target, silt_type type, int components, int variant) {
    static const int64_t cells[][3] = {{70, 0, 0}, {150, 90, 0}, {18, 35, 17}};
    const int64_t count = full_or_quick(1200, 300);
    if (target == TARGETS - 1) {
        return index_problem(1, (Table){0}, random_values(type, components, count));
    }
    if (target >= 3) {
        return random_histogram(target == 3 ? 500 : 20000, type, components, count);
    }
    silt_grid grid = unit_grid(SILT_LINEAR, cells[target][0], cells[target][1], cells[target][2]);
    set_kernel(&grid, variant % (B_SPLINES + 3));
    stretch(&grid);
    for (int d = 0; d < grid.dimensions; d++) {
        set_edge_kind(&grid.axes[d], (variant + d) % EDGE_KINDS);
    }
    return random_deposit(grid, type, components, count);
}

static void check_reduction(silt_reduce reduce) {
    for (int target = 0; target < TARGETS; target++) {
        for (int variant = 0; variant < full_or_quick(12, 3); variant++) {
            Problem problem = onto(target, TYPES[variant % 4], 1 + variant % 5, variant);
            set_reduce(&problem, reduce);
            if (variant % 3) {
                add_weights(&problem);
                add_mask(&problem);
            }
            if (variant % 2 && reduce == SILT_MEAN) {
                problem.options.scale = -2.5e3;
            } else if (variant % 2) {
                add_to_random(&problem);
            }
            problem.options.accumulation = variant % 5 == 2 ? SILT_FLOAT : SILT_REPRODUCIBLE;
            set_layouts(&problem, (variant + target) % LAYOUTS);
            check(&problem, variant < 2 ? ALSO_FROM_HOST : 0);
            arena_clear();
        }
    }
}

Test(reductions, mean) { check_reduction(SILT_MEAN); }
Test(reductions, count) { check_reduction(SILT_COUNT); }

Test(reductions, min_and_max) {
    check_reduction(SILT_MIN);
    check_reduction(SILT_MAX);
}

static void the_mean_of_equal_values_is_that_value(void) {
    for (int target = 0; target < TARGETS; target++) {
        for (int variant = 0; variant < 4; variant++) {
            Problem problem = onto(target, TYPES[variant % 2], 2, variant + target);
            table_fill(&problem.values, -0.1);
            add_weights(&problem);
            if (problem.operation == DEPOSIT) {
                /* A row that is outside widens no range. */
                problem.grid.axes[0].boundary = SILT_OPEN;
                table_set(&problem.positions, 0, 0, 1e6);
                table_set(&problem.values, 0, 0, 5);
                table_set(&problem.weights, 0, 0, -1);
            }
            set_reduce(&problem, SILT_MEAN);
            problem.options.accumulation = variant < 2 ? SILT_REPRODUCIBLE : SILT_FLOAT;
            /* The check holds a mean within the values' range, which here is one number. */
            check(&problem, 0);
            arena_clear();
        }
    }
}

static void a_mean_is_weighted_and_nan_where_the_weights_cancel(void) {
    const Table values = ROWS(SILT_FLOAT32, 1, 2, 6, 5, 9, 1, 4, 8);
    const Table places = ROWS(SILT_FLOAT32, 1, 0, 0, 1, 1, 2, 2, 3);
    Problem problems[] = {deposit_problem(unit_grid(SILT_NEAREST, 5, 0, 0), places, values),
                          index_problem(5, ROWS(SILT_INT32, 1, 0, 0, 1, 1, 2, 2, 3), values)};
    for (int k = 0; k < COUNT_OF(problems); k++) {
        problems[k].weights = ROWS(SILT_FLOAT32, 1, 3, 1, 2, -2, -1, 2, 0);
        set_reduce(&problems[k], SILT_MEAN);
        CHECK_ANSWER(&problems[k], 0, 3, NAN, 7, NAN, NAN);
    }
}

Test(reductions, means_of_special_values) {
    the_mean_of_equal_values_is_that_value();
    a_mean_is_weighted_and_nan_where_the_weights_cancel();
}

static void extremes_order_negatives_zeros_and_infinities(void) {
    for (int variant = 0; variant < 4; variant++) {
        const silt_type type = TYPES[variant % 2];
        const long double tiny = variant % 2 ? 0x1p-1074L : 0x1p-149L;
        const Table values = ROWS(type, 1, -3, -2, 0.0, -0.0, -0.0, 0.0, INFINITY, -INFINITY,
                                  INFINITY, -INFINITY, -tiny, tiny);
        const Table bins =
            ROWS(variant < 2 ? SILT_INT32 : type, 1, 0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 6);
        Problem problem = variant < 2
                              ? index_problem(8, bins, values)
                              : deposit_problem(unit_grid(SILT_CUBIC, 8, 0, 0), bins, values);
        set_reduce(&problem, SILT_MIN);
        CHECK_ANSWER(&problem, 0, -3, 0, 0, -INFINITY, INFINITY, -INFINITY, -tiny, NAN);
        check(&problem, 0);
        set_reduce(&problem, SILT_MAX);
        CHECK_ANSWER(&problem, 0, -2, 0, 0, INFINITY, INFINITY, -INFINITY, tiny, NAN);
        check(&problem, 0);

        problem.options.add = 1;
        problem.samples = ROWS(type, 1, NAN, -0.0, 0.0, 1, NAN, -5, -INFINITY, NAN);
        check(&problem, 0);
        set_reduce(&problem, SILT_MIN);
        check(&problem, 0);
    }
}

static void extremes_of_integers_are_exact(void) {
    for (silt_type type = SILT_INT8; type <= SILT_INT64; type++) {
        for (int target = 0; target < TARGETS; target += (int)full_or_quick(1, 2)) {
            Problem problem = onto(target, type, 2, (int)type);
            if (type == SILT_INT64) {
                table_set(&problem.values, 0, 0, INT64_MIN + 1);
                table_set(&problem.values, 1, 1, INT64_MAX - 1);
            }
            set_reduce(&problem, SILT_MIN);
            check(&problem, 0);
            set_reduce(&problem, SILT_MAX);
            if (target % 2) {
                add_to_random(&problem);
            }
            check(&problem, 0);
            arena_clear();
        }
    }
}

Test(reductions, extremes_of_special_values) {
    extremes_order_negatives_zeros_and_infinities();
    extremes_of_integers_are_exact();
}

/* Nodes 1 and 2 share the first weight of 4, and the second lies on node 2. */
Test(reductions, a_mean_gives_its_divisors) {
    const double expected[] = {0, 3, 3, 0};
    for (int operation = DEPOSIT; operation <= PLAN_DEPOSIT; operation++) {
        Problem problem =
            deposit_problem(unit_grid(SILT_LINEAR, 4, 0, 0), ROWS(SILT_FLOAT32, 1, 1.25, 2),
                            ROWS(SILT_FLOAT32, 1, 10, 40));
        problem.operation = operation;
        problem.weights = ROWS(SILT_FLOAT32, 1, 4, 2);
        problem.options.scale = 7;
        set_reduce(&problem, SILT_MEAN);
        FOR_ALL_BACKENDS(backend) {
            double found[4];
            Call call = call_stage(&problem, backend);
            call.options.divisors = backend_allocate(backend, sizeof found);
            REQUIRE(call_library(&call) == SILT_OK, "%s", call.report.message);
            backend_copy(backend, found, call.options.divisors, sizeof found);
            for (int i = 0; i < 4; i++) {
                REQUIRE(found[i] == expected[i], "%s: %g at %d", backend->name, found[i], i);
            }
        }
    }
}
