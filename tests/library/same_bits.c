/* The reproducible mode gives one answer, however the work is arranged. */
#include "check.h"

#include <math.h>
#include <stdlib.h>

typedef struct Keyed {
    double key;
    int64_t row;
} Keyed;

static int by_key(const void *a, const void *b) {
    const double difference = ((const Keyed *)a)->key - ((const Keyed *)b)->key;
    return (difference > 0) - (difference < 0);
}

/* Rows in C order of the blocks of `size` cells or bins that they lie in. */
static int64_t *order_by_block(const Problem *problem, double size) {
    const Table *places = problem->indices.data ? &problem->indices : &problem->positions;
    Keyed *keyed = arena_host((size_t)problem->count * sizeof *keyed);
    for (int64_t row = 0; row < problem->count; row++) {
        keyed[row].row = row;
        for (int d = 0; d < places->components; d++) {
            keyed[row].key = 1e4 * keyed[row].key + floor((double)table_get(places, row, d) / size);
        }
    }
    qsort(keyed, (size_t)problem->count, sizeof *keyed, by_key);
    int64_t *order = arena_host((size_t)problem->count * sizeof *order);
    for (int64_t row = 0; row < problem->count; row++) {
        order[row] = keyed[row].row;
    }
    return order;
}

static void check_order(const Problem *problem, const int64_t *order, const Table *expected,
                        const char *what) {
    const Problem moved = reordered(problem, order);
    const Table moved_rows =
        problem->operation == GATHER ? table_take(expected, order, problem->count) : *expected;
    check_bits(&moved, &moved_rows, what);
}

static void check_arrangements(const Problem *problem) {
    const Table expected = solve(problem, &BACKENDS[CPU]).result;
    check_bits(problem, &expected, "a second run");
    check_order(problem, random_order(problem->count), &expected, "shuffled");
    check_order(problem, order_by_block(problem, 1), &expected, "sorted by cell");
    check_order(problem, order_by_block(problem, 16), &expected, "sorted by region");

    static const int threads[] = {1, 3, 8};
    for (int k = 0; k < COUNT_OF(threads); k++) {
        Problem threaded = *problem;
        threaded.options.threads = threads[k];
        const Table result = solve(&threaded, &BACKENDS[CPU]).result;
        require_same_bits(&result, &expected, "another thread count");
    }
    Problem changed = *problem;
    set_layouts(&changed, 1 + random_below(LAYOUTS - 1));
    check_bits(&changed, &expected, "another layout");
    if (problem->operation == DEPOSIT) {
        changed = *problem;
        changed.operation = PLAN_DEPOSIT;
        check_bits(&changed, &expected, "through a plan");
    }
    arena_clear();
}

/* Values of many sizes make every rounding matter. */
static void roughen(Problem *problem, int variant) {
    for (int64_t row = 0; row < problem->count; row++) {
        const long double value = table_get(&problem->values, row, 0);
        table_set(&problem->values, row, 0, ldexpl(value, (int)random_below(24)));
    }
    if (variant % 2) {
        add_weights(problem);
        add_mask(problem);
    }
}

enum { SCENES = 6 };

/* In every other scene most particles crowd into a few cells. */
static Problem scene(int variant) {
    static const struct {
        int64_t cells[3];
        int kernel, components;
        silt_type type;
    } scenes[SCENES] = {
        {{40, 33, 50}, 3, 3, SILT_FLOAT32}, {{200, 150}, 1, 1, SILT_COMPLEX128},
        {{30}, 4, 5, SILT_FLOAT32},         {{64, 64, 64}, 1, 1, SILT_FLOAT32},
        {{100, 100}, 9, 1, SILT_COMPLEX64}, {{20000}, 2, 2, SILT_FLOAT64},
    };
    const int64_t *cells = scenes[variant].cells;
    silt_grid grid = unit_grid(SILT_LINEAR, cells[0], cells[1], cells[2]);
    set_kernel(&grid, scenes[variant].kernel);
    for (int d = 0; d < grid.dimensions; d++) {
        set_edge_kind(&grid.axes[d], variant * (d + 1) % EDGE_KINDS);
    }
    Problem problem = random_deposit(grid, scenes[variant].type, scenes[variant].components,
                                     full_or_quick(variant % 2 ? 70000 : 20000, 2000));
    if (variant % 2) {
        Table crowd = problem.positions;
        crowd.lengths[0] -= problem.count / 8;
        table_randomize(&crowd, 14, 17);
    }
    roughen(&problem, variant + variant / 2);
    return problem;
}

static void check_scenes(silt_reduce reduce, int first, int step) {
    for (int variant = first; variant < full_or_quick(SCENES, 2); variant += step) {
        Problem problem = scene(variant);
        set_reduce(&problem, reduce);
        check_arrangements(&problem);
    }
}

Test(same_bits, sums) { check_scenes(SILT_SUM, 0, 1); }

Test(same_bits, means_and_extremes) {
    check_scenes(SILT_MEAN, 0, 1);
    check_scenes(SILT_MIN, 0, 2);
    check_scenes(SILT_MAX, 1, 2);
}

Test(same_bits, gathers) {
    for (int variant = 0; variant < full_or_quick(SCENES, 2); variant++) {
        const Problem deposit = scene(variant);
        const Problem gather = gather_problem(&deposit);
        check_arrangements(&gather);
    }
}

Test(same_bits, by_index) {
    static const int64_t sizes[] = {1, 300, 150000};
    for (int k = 0; k < COUNT_OF(sizes); k++) {
        for (silt_reduce reduce = SILT_SUM; reduce <= full_or_quick(SILT_MAX, SILT_SUM); reduce++) {
            const int variant = k + (int)reduce;
            Problem problem = random_histogram(sizes[k], variant % 3 ? SILT_FLOAT32 : SILT_FLOAT64,
                                               1 + variant % 3, full_or_quick(40000, 2000));
            roughen(&problem, variant);
            set_reduce(&problem, reduce);
            check_arrangements(&problem);
        }
    }
}
