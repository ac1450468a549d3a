#include "check.h"

#include <math.h>

static void require_permutation(const int64_t *order, int64_t count) {
    bool *seen = arena_host((size_t)count);
    for (int64_t row = 0; row < count; row++) {
        REQUIRE(order[row] >= 0 && order[row] < count && !seen[order[row]],
                "order[%lld] = %lld is out of range or repeated", (long long)row,
                (long long)order[row]);
        seen[order[row]] = true;
    }
}

/* Gives the sorted problem. */
static Problem sort_on(const Problem *problem, const Backend *backend, bool wants_order) {
    Call call = call_stage(problem, backend);
    const Table blank = poisoned(table_rows(SILT_INT64, 1, problem->count));
    const Staged order = stage(&blank, PACKED, backend);
    require_ok(silt_sort(&call.grid, &call.particles, wants_order ? order.array.data : NULL,
                         &call.options, &call.report),
               &call.report);
    Problem sorted = *problem;
    sorted.positions = fetch(&call.positions);
    sorted.values = fetch(&call.values);
    sorted.weights = fetch(&call.weights);
    if (wants_order) {
        const int64_t *rows = fetch(&order).data;
        require_permutation(rows, problem->count);
        const Problem expected = reordered(problem, rows);
        require_same_bits(&sorted.positions, &expected.positions, "positions");
        require_same_bits(&sorted.values, &expected.values, "values");
        if (problem->weights.data) {
            require_same_bits(&sorted.weights, &expected.weights, "weights");
        }
    }
    return sorted;
}

/* Only the first axis is open. */
static void require_strays_last(const Problem *sorted) {
    bool seen_stray = false;
    for (int64_t row = 0; row < sorted->count; row++) {
        const long double x = table_get(&sorted->positions, row, 0);
        const bool stray = !(x >= 0 && x <= sorted->grid.axes[0].upper);
        REQUIRE(stray || !seen_stray, "row %lld is inside, after one that is not", (long long)row);
        seen_stray |= stray;
    }
}

static double mean_hop(const Table *positions) {
    double total = 0;
    for (int64_t row = 1; row < table_places(positions); row++) {
        const double hop =
            (double)(table_get(positions, row, 0) - table_get(positions, row - 1, 0));
        total += isfinite(hop) ? fabs(hop) : 0;
    }
    return total / (double)table_places(positions);
}

Test(sort, gathers_neighbours_and_leaves_the_deposit_as_it_was) {
    static const int64_t cells[][3] = {{200, 20, 20}, {300000}, {1500, 100}, {9}, {70000, 1, 2}};
    for (int variant = 0; variant < full_or_quick(10, 5); variant++) {
        const int64_t *n = cells[variant % 5];
        silt_grid grid = unit_grid(variant % 2 ? SILT_QUADRATIC : SILT_LINEAR, n[0], n[1], n[2]);
        grid.axes[0].boundary = SILT_OPEN;
        Problem problem =
            random_deposit(grid, variant % 3 ? SILT_FLOAT32 : SILT_COMPLEX128, 1 + variant % 3,
                           full_or_quick(variant % 5 < 4 ? 20000 : 3000, 400));
        if (variant % 2) {
            add_weights(&problem);
        }
        table_set(&problem.positions, 17, 0, NAN);
        problem.options.skip_invalid = 1;
        problem.layouts.places = problem.layouts.weights = variant % LAYOUTS;
        problem.layouts.values = 5 * variant % LAYOUTS;
        const Table expected = solve(&problem, &BACKENDS[CPU]).result;
        FOR_ALL_BACKENDS(backend) {
            const Problem sorted = sort_on(&problem, backend, variant % 4 != 3);
            require_strays_last(&sorted);
            REQUIRE(n[0] < 100 || mean_hop(&sorted.positions) < mean_hop(&problem.positions) / 2,
                    "successive rows are no nearer than before");
            check_bits(&sorted, &expected, "the deposit of sorted rows");
        }
        arena_clear();
    }
}

Test(sort, takes_no_rows_and_rows_that_are_not_finite) {
    const silt_grid grid = unit_grid(SILT_LINEAR, 4, 0, 0);
    const Problem empty = random_deposit(grid, SILT_FLOAT32, 1, 0);
    const Problem spoiled = deposit_problem(grid, ROWS(SILT_FLOAT32, 1, NAN, 2, -INFINITY),
                                            ROWS(SILT_FLOAT32, 1, 1, 2, 3));
    FOR_ALL_BACKENDS(backend) {
        sort_on(&empty, backend, true);
        const Problem sorted = sort_on(&spoiled, backend, true);
        require_strays_last(&sorted);
    }
}

static Outcome permute_on(const Table *rows, const Table *order, Layout layout,
                          const Backend *backend) {
    name_call("permute %lld %s rows of %d x %s on the %s", (long long)table_places(rows),
              layout_name(layout), rows->components, type_name(rows->type), backend->name);
    const Staged staged_order = stage(order, PACKED, backend);
    const Staged staged = stage(rows, layout, backend);
    silt_options options = options_for(backend);
    options.skip_invalid = 1;
    Outcome outcome = {.report = SILT_REPORT()};
    outcome.status = silt_permute(table_places(rows), staged_order.array.data, &staged.array,
                                  &options, &outcome.report);
    outcome.result = fetch(&staged);
    require_untouched(&staged_order, "the order");
    return outcome;
}

Test(sort, permute_moves_rows_of_any_type_and_refuses_a_bad_order) {
    for (silt_type type = SILT_FLOAT32; type <= SILT_INT64; type++) {
        const int64_t count = 10 + random_size(full_or_quick(20000, 1000));
        const Table rows = random_values(type, type == SILT_INT16 ? 64 : 1 + (int)type % 3, count);
        const Table order = {random_order(count), SILT_INT64, 1, 1, {count, 1, 1}};
        const Table expected = table_take(&rows, order.data, count);
        const Table bad_order = table_copy(&order);
        table_set(&bad_order, 7, 0, type % 2 ? -1 : count);
        FOR_ALL_BACKENDS(backend) {
            Outcome outcome = permute_on(&rows, &order, type % LAYOUTS, backend);
            require_ok(outcome.status, &outcome.report);
            require_same_bits(&outcome.result, &expected, "the permuted rows");

            outcome = permute_on(&rows, &bad_order, type % LAYOUTS, backend);
            require_error(outcome.status, &outcome.report, SILT_ERROR_PARTICLE, " 7");
            require_same_bits(&outcome.result, &rows, "the rows after an error");
        }
        arena_clear();
    }
}
