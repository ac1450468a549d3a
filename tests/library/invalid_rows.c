/* Rows that are not numbers: refused by name, or skipped and counted. */
#include "check.h"

#include <math.h>

static void three_rows_by_hand(void) {
    Problem problem = deposit_problem(unit_grid(SILT_LINEAR, 4, 0, 0),
                                      ROWS(SILT_FLOAT32, 1, 1, NAN, INFINITY), (Table){0});
    check_invalid_row(&problem, 1);
    problem.options.skip_invalid = 1;
    CHECK_ANSWER(&problem, 0, 0, 1, 0, 0);
    check(&problem, ALSO_FROM_HOST);

    problem = deposit_problem(problem.grid, ROWS(SILT_FLOAT32, 1, 1, 2, 3),
                              ROWS(SILT_FLOAT32, 1, 5, NAN, 7));
    check_invalid_row(&problem, 1);
    problem.options.skip_invalid = 1;
    CHECK_ANSWER(&problem, 0, 0, 5, 0, 7);
    check(&problem, ALSO_FROM_HOST);
}

static void spoil(const Table *table, int64_t first_row, long double number) {
    for (int64_t row = first_row; row < table_places(table); row += 1 + random_below(300)) {
        table_set(table, row, (int)random_below(table_channels(table)), number);
    }
}

/* Six components are more than one pass takes, and a bad one must drop the whole row. */
static Problem spoilable(int variant) {
    static const int64_t cells[][3] = {{9, 0, 0}, {150, 130, 0}, {40, 33, 50}};
    const int64_t *n = cells[variant % 3];
    silt_grid grid = unit_grid(SILT_QUADRATIC, n[0], n[1], n[2]);
    grid.axes[0].boundary = SILT_OPEN;
    const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
    const int64_t count = full_or_quick(6000, 1500);
    Problem problem = variant < 3 ? random_deposit(grid, type, 6, count)
                                  : random_histogram(variant == 3 ? 10 : 70000, type, 6, count);
    add_weights(&problem);
    return problem;
}

static void the_lowest_is_reported_from_any_array(void) {
    const long double numbers[] = {NAN, INFINITY, -INFINITY};
    for (int variant = 0; variant < 5; variant++) {
        for (int array = 0; array < (variant < 3 ? 3 : 2); array++) {
            name_case("array %d", array);
            Problem problem = spoilable(variant);
            const Table *arrays[] = {&problem.values, &problem.weights, &problem.positions};
            const int64_t first = 100 + random_below(1000);
            spoil(arrays[array], first, numbers[(array + variant) % 3]);
            check_invalid_row(&problem, first);

            problem.options.skip_invalid = 1;
            check(&problem, 0);
            problem.options.accumulation = SILT_FLOAT;
            check(&problem, 0);
            arena_clear();
        }
    }
}

Test(invalid_rows, are_named_or_skipped_and_counted) {
    three_rows_by_hand();
    the_lowest_is_reported_from_any_array();
}

Test(invalid_rows, depend_on_what_the_reduction_reads) {
    for (int variant = 0; variant < 5; variant++) {
        for (silt_reduce reduce = SILT_SUM; reduce <= SILT_COUNT; reduce++) {
            Problem problem = spoilable(variant);
            set_reduce(&problem, reduce);
            add_mask(&problem);
            spoil(&problem.values, 7, NAN);
            spoil(&problem.values, 11, INFINITY);
            spoil(&problem.weights, 3, NAN);
            problem.options.skip_invalid = 1;
            check(&problem, 0);
            if (problem.operation == DEPOSIT) {
                spoil(&problem.positions, 5, NAN);
                problem.operation = PLAN_DEPOSIT;
                check(&problem, 0);
            }
            arena_clear();
        }
    }
}

Test(invalid_rows, masked_rows_may_hold_anything) {
    for (int variant = 0; variant < 5; variant++) {
        Problem problem = spoilable(variant);
        add_mask(&problem);
        for (int64_t row = 0; row < problem.count; row++) {
            if (table_get(&problem.mask, row, 0) != 0) {
                continue;
            }
            /* A huge value must not coarsen its neighbours' rounding either. */
            table_set(&problem.values, row, 0, row % 2 ? NAN : 1e30);
            if (row % 3 == 0 && problem.operation == DEPOSIT) {
                table_set(&problem.positions, row, 0, NAN);
            } else if (row % 3 == 0) {
                table_set(&problem.indices, row, 0, -5);
            }
        }
        check(&problem, ALSO_FROM_HOST);
        arena_clear();
    }
}
