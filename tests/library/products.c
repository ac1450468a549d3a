/* weight*value is formed before any narrowing, so that only the result has to fit its type. */
#include "check.h"

#include <float.h>
#include <math.h>

TestSuite(products, .fini = arena_clear);

/* One place, a small grid, a grid of several tiles, and a small and a large table. */
enum { TARGETS = 5 };

static Problem float32_sum(int target, Table values, Table weights) {
    static const int64_t cells[][3] = {{1}, {9, 7}, {40, 33, 20}};
    const int64_t count = table_places(&values), bins = target == 3 ? 20 : 70000;
    Problem problem = index_problem(bins, random_indices(SILT_INT32, 1, count, bins), values);
    if (target < COUNT_OF(cells)) {
        const int64_t *n = cells[target];
        const silt_grid grid =
            unit_grid(target == 0 ? SILT_NEAREST : SILT_LINEAR, n[0], n[1], n[2]);
        problem = deposit_problem(grid, random_positions(&grid, SILT_FLOAT32, count, 0), values);
    }
    problem.result_type = type_channels(values.type) == 2 ? SILT_COMPLEX64 : SILT_FLOAT32;
    problem.weights = weights;
    return problem;
}

static Table near(silt_type type, int components, int64_t count, double size) {
    const Table table = table_rows(type, components, count);
    table_randomize(&table, size / 2, size);
    return table;
}

static void require_total(const Problem *problem, long double expected) {
    check(problem, ALSO_FROM_HOST);
    const Table result = solve(problem, &BACKENDS[CPU]).result;
    long double total = 0;
    for (int64_t place = 0; place < table_places(&result); place++) {
        total += table_get(&result, place, 0);
    }
    REQUIRE(fabsl(total / expected - 1) <= 1e-6, "the total is %Lg, not %Lg", total, expected);
}

Test(products, a_value_of_1e30_with_a_float64_weight_of_1e_minus_50) {
    for (int target = 0; target < TARGETS; target++) {
        const Problem problem =
            float32_sum(target, ROWS(SILT_FLOAT32, 1, 1e30), ROWS(SILT_FLOAT64, 1, 1e-50));
        require_total(&problem, 1e-20);
    }
}

Test(products, a_float32_result_takes_values_and_weights_of_any_type) {
    for (silt_type type = SILT_FLOAT32; type <= SILT_INT64; type++) {
        for (int variant = 0; variant < full_or_quick(TARGETS, 2); variant++) {
            const int target = ((int)type + 3 * variant) % TARGETS;
            name_case("values of %s", type_name(type));
            Problem problem = float32_sum(target, random_values(type, 1 + target, 500), (Table){0});
            check(&problem, 0);
            if (type_channels(type) == 1) {
                name_case("values and weights of %s", type_name(type));
                problem.weights = near(type, 1, problem.count, 100);
                problem.options.accumulation = variant % 2 ? SILT_FLOAT : SILT_REPRODUCIBLE;
                check(&problem, 0);
                name_case("weights of %s", type_name(type));
                problem.values = random_values(SILT_COMPLEX64, 1, problem.count);
                problem.result_type = SILT_COMPLEX64;
                check(&problem, 0);
            }
            problem.options.reduce = SILT_MEAN;
            check(&problem, 0);
            arena_clear();
        }
    }
}

Test(products, beyond_float32_are_right_where_the_result_fits) {
    static const struct {
        silt_type type;
        double value, weight, scale;
    } cases[] = {{SILT_FLOAT32, 1e30, 1e30, 1e-50},   {SILT_FLOAT32, 1e-30, 1e-30, 1e50},
                 {SILT_FLOAT32, 1e-21, 1e-21, 1e20},  {SILT_FLOAT32, 3e38, 2, 1e-5},
                 {SILT_FLOAT64, 1e200, 1e-210, 1},    {SILT_FLOAT64, 1e150, 1e150, 1e-290},
                 {SILT_FLOAT64, 1e-200, 1e-90, 1e280}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        for (int target = k % 2; target < TARGETS; target += (int)full_or_quick(1, 2)) {
            name_case("%g times %g", cases[k].value, cases[k].weight);
            const Table values = near(cases[k].type, target % 2 ? 6 : 1, 700, cases[k].value);
            Problem problem =
                float32_sum(target, values, near(cases[k].type, 1, 700, cases[k].weight));
            problem.options.scale = cases[k].scale;
            check_in_any_order(&problem);
            check(&problem, LIKE_SIZED);
            problem.options.reduce = SILT_MEAN;
            problem.options.scale = 1 / cases[k].value;
            check(&problem, 0);
            arena_clear();
        }
    }
}

Test(products, a_volume_can_bring_them_back) {
    for (int variant = 0; variant < 2; variant++) {
        const double size = variant ? 1e-30 : 1e30;
        silt_grid grid = unit_grid(SILT_LINEAR, 2, 2, 2);
        for (int d = 0; d < 3; d++) {
            grid.axes[d].upper = variant ? 2e-20 : 2e20;
        }
        Problem problem =
            deposit_problem(grid, ROWS(SILT_FLOAT32, 3, 0, 0, 0), ROWS(SILT_FLOAT32, 1, size));
        problem.weights = problem.values;
        problem.options.per_volume = 1;
        require_total(&problem, 1);
    }
}

/* As a float32, each product would round from 665.6 to 666 of the least subnormal. */
Test(products, many_that_underflow_sum_to_a_normal_number) {
    const int64_t count = 1 << 14;
    const double product = 1.3 * FLT_MIN / (double)count;
    const Table values = table_rows(SILT_FLOAT32, 1, count), weights = table_like(&values);
    table_fill(&values, 1e-20);
    table_fill(&weights, product / 1e-20);
    Problem problem = float32_sum(0, values, weights);
    require_total(&problem, 1.3 * FLT_MIN);
    problem = index_problem(1, (Table){0}, values);
    problem.weights = weights;
    require_total(&problem, 1.3 * FLT_MIN);
}

Test(products, only_one_that_is_not_finite_makes_a_row_invalid) {
    for (int target = 0; target < TARGETS; target++) {
        const Table values = near(SILT_FLOAT64, target % 2 ? 6 : 1, 400, 1);
        Problem problem = float32_sum(target, values, near(SILT_FLOAT64, 1, 400, 1));
        problem.options.scale = 1e-30;
        table_set(&values, 300, values.components - 1, 1e200);
        table_set(&problem.weights, 300, 0, 1e200);
        check_invalid_row(&problem, 300);

        name_case("floating-point adds need it to be finite in the result's type");
        table_set(&values, 100, values.components - 1, 1e30);
        table_set(&problem.weights, 100, 0, 1e30);
        for (int floats = 0; floats < 2; floats++) {
            problem.options.accumulation = floats ? SILT_FLOAT : SILT_REPRODUCIBLE;
            problem.options.skip_invalid = 1;
            check(&problem, 0);
            problem.options.skip_invalid = 0;
            FOR_BACKENDS(backend) {
                const Outcome outcome = attempt(&problem, backend);
                require_error(outcome.status, &outcome.report, SILT_ERROR_PARTICLE,
                              floats ? " 100" : " 300");
            }
        }
        arena_clear();
    }
}

Test(products, a_result_that_does_not_fit_is_an_overflow) {
    const Table huge = ROWS(SILT_FLOAT32, 1, 1e30);
    for (int target = 0; target < TARGETS; target++) {
        const Problem problem = float32_sum(target, huge, huge);
        FOR_BACKENDS(backend) {
            const Outcome outcome = attempt(&problem, backend);
            require_error(outcome.status, &outcome.report, SILT_ERROR_OVERFLOW, "range|overflow");
        }
    }
}
