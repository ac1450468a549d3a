/* Deposits and gathers with a derivative of the shape. */
#include "check.h"
#include "invariants.h"

#include <math.h>

TestSuite(derivatives, .fini = arena_clear);

/* Splines of degree 2 and more give a parabola back, but for a constant. */
Test(derivatives, of_a_parabola_are_exact) {
    for (silt_shape shape = SILT_QUADRATIC; shape <= SILT_QUARTIC; shape++) {
        silt_grid grid = unit_grid(shape, 8, 0, 0);
        grid.axes[0].upper = 4;
        const Problem deposit =
            deposit_problem(grid, ROWS(SILT_FLOAT64, 1, 1.3, 2.25), ROWS(SILT_FLOAT64, 1, 1, 1));
        Problem gather = gather_problem(&deposit);
        const double slopes[][2] = {{2.6, 4.5}, {2, 2}, {0, 0}, {0, 0}, {0, 0}};
        for (int node = 0; node < 8; node++)
            table_set(&gather.samples, node, 0, node * node / 4.0);
        for (int order = 1; order <= COUNT_OF(slopes); order++) {
            gather.options.derivative[0] = order;
            FOR_BACKENDS(backend) {
                const Table found = solve(&gather, backend).result;
                for (int row = 0; row < 2; row++)
                    cr_assert_float_eq(table_get(&found, row, 0), slopes[order - 1][row], 1e-13);
            }
        }
    }
}

static void check_same_bits(const Problem *problem) {
    const Table expected = solve(problem, &BACKENDS[CPU]).result;
    check_bits(problem, &expected, "a derivative");
}

/* Few rows, many rows and faint values each take other kernels on a GPU. */
Test(derivatives, are_adjoint_and_have_the_same_bits_on_every_route) {
    for (int seed = 0; seed < seed_count(90, 18); seed++) {
        const size_t mark = arena_mark();
        const int dimensions = 1 + seed % 3;
        const int64_t side = seed % 9 == 8 ? 100 : 5 + random_below(30);
        silt_grid grid =
            unit_grid(SILT_LINEAR, side, dimensions > 1 ? side : 0, dimensions > 2 ? side : 0);
        set_kernel(&grid, seed % B_SPLINES);
        for (int axis = 0; axis < dimensions; axis++)
            set_edge_kind(&grid.axes[axis], (int)random_below(EDGE_KINDS));
        Problem deposit = random_deposit(grid, seed / 3 % 2 ? SILT_FLOAT64 : SILT_FLOAT32, 2,
                                         seed % 2 ? 50 : 3000);
        for (int64_t row = 0; row < deposit.count; row += seed % 4 < 2 ? 2 : 97)
            table_set(&deposit.values, row, 0, 1e-12);
        for (int step = 0; step <= seed % 4 / 3; step++)
            deposit.options.derivative[random_below(dimensions)]++;
        const Problem gather = gather_problem(&deposit);
        name_case("seed %d", seed);
        check_same_bits(&deposit);
        check_same_bits(&gather);
        check_adjoint(&deposit, &gather);
        arena_release(mark);
    }
}

Test(derivatives, that_are_not_given_are_refused) {
    Problem deposit = random_deposit(unit_grid(SILT_CUBIC, 8, 8, 0), SILT_FLOAT32, 1, 10);
    static const struct {
        int orders[3];
        silt_reduce reduce;
        silt_shape shape;
        const char *words;
    } cases[] = {{{-1}, SILT_SUM, SILT_CUBIC, "derivative[0]"},
                 {{0, 0, 1}, SILT_SUM, SILT_CUBIC, "derivative[2]"},
                 {{1}, SILT_MEAN, SILT_CUBIC, "applies only"},
                 {{1}, SILT_SUM, SILT_ES, "a gather's first"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Call call = call_stage(&deposit, &BACKENDS[CPU]);
        for (int axis = 0; axis < 3; axis++)
            call.options.derivative[axis] = cases[i].orders[axis];
        call.options.reduce = cases[i].reduce;
        call.grid.shape = cases[i].shape;
        call.grid.es_width = 4;
        require_error(call_library(&call), &call.report, SILT_ERROR_ARGUMENT, cases[i].words);
    }
}

static Table gradient_by_axis(Problem gather) {
    const int components = gather.samples.components, axes = gather.grid.dimensions;
    const Table all = table_rows(gather.samples.type, axes * components, gather.count);
    for (int axis = 0; axis < axes; axis++) {
        gather.options.derivative[axis]++;
        const Table slopes = solve(&gather, &BACKENDS[CPU]).result;
        gather.options.derivative[axis]--;
        for (int64_t at = 0; at < gather.count * components; at++)
            table_set(&all, at / components, axis * components + (int)(at % components),
                      table_get(&slopes, at / components, (int)(at % components)));
    }
    return all;
}

/* Few rows are gathered without tiles on a GPU, and then with all axes in one kernel. */
Test(derivatives, a_gradient_has_the_bits_of_one_along_each_axis) {
    for (int seed = 0; seed < seed_count(72, 24); seed++) {
        const size_t mark = arena_mark();
        const int dimensions = 1 + seed % 3;
        const int64_t side = seed % 2 ? 40 : 9;
        silt_grid grid =
            unit_grid(SILT_LINEAR, side, dimensions > 1 ? side : 0, dimensions > 2 ? side : 0);
        set_kernel(&grid, seed / 6 % 4);
        for (int axis = 0; axis < dimensions; axis++) {
            set_edge_kind(&grid.axes[axis], (int)random_below(EDGE_KINDS));
            grid.axes[axis].upper *= 1 + axis;
        }
        const Problem deposit = random_deposit(grid, seed % 5 < 3 ? SILT_FLOAT32 : SILT_FLOAT64,
                                               1 + (int)random_below(5), seed % 2 ? 15 : 700);
        Problem gather = gather_problem(&deposit);
        gather.options.derivative[0] = seed % 7 == 6;
        const Table expected = gradient_by_axis(gather);
        gather.options.gradient = 1;
        name_case("seed %d", seed);
        check_bits(&gather, &expected, "a gradient");
        arena_release(mark);
    }
}
