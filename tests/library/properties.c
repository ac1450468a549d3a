/* Laws over seeded random problems. A failure names its seed, which alone decides the problem. */
#include "check.h"

#include "invariants.h"

static Problem random_problem(int seed, int kernels) {
    static const silt_type types[] = {SILT_FLOAT32, SILT_FLOAT64, SILT_COMPLEX64, SILT_COMPLEX128};
    static const int64_t longest[] = {20000, 200, 45};
    arena_clear();
    random_seed((uint64_t)seed);
    name_case("seed %d", seed);

    silt_grid grid = SILT_GRID(.dimensions = 1 + (int)random_below(3));
    set_kernel(&grid, (int)random_below(kernels));
    for (int d = 0; d < grid.dimensions; d++) {
        grid.axes[d].cells = random_size(longest[grid.dimensions - 1]);
        set_edge_kind(&grid.axes[d], (int)random_below(EDGE_KINDS));
    }
    stretch(&grid);
    const int64_t count = random_size(full_or_quick(2000, 300));
    const silt_type position_type = types[random_below(2)];
    const Table positions =
        random_positions(&grid, position_type, count, random_chance(0.2) ? 2 : 0.02);
    const silt_type type = types[random_below(4)];
    Problem problem =
        deposit_problem(grid, positions, random_values(type, (int)random_size(7), count));
    if (random_chance(0.4)) {
        add_weights(&problem);
    }
    if (random_chance(0.4)) {
        add_mask(&problem);
    }
    problem.options.per_volume = random_chance(0.3);
    problem.options.scale = random_chance(0.3) ? random_between(-1e3, 1e3) : 0;
    problem.options.threads = (int)random_below(5);
    problem.layouts.places = random_below(LAYOUTS);
    problem.layouts.values = random_below(LAYOUTS);
    problem.layouts.weights = random_below(LAYOUTS);
    problem.layouts.samples = random_below(LAYOUTS);
    return problem;
}

static int seeds(void) { return seed_count(150, 8); }

Test(properties, totals_are_conserved) {
    for (int seed = 0; seed < seeds(); seed++) {
        const Problem problem = random_problem(4 * seed, B_SPLINES);
        check_conserved(&problem);
    }
}

Test(properties, gather_is_the_adjoint) {
    for (int seed = 0; seed < seeds(); seed++) {
        const Problem deposit = random_problem(4 * seed + 1, KERNELS);
        const Problem gather = gather_problem(&deposit);
        check_adjoint(&deposit, &gather);
    }
}

static void choose_reduction(Problem *problem) {
    if (random_chance(0.5)) {
        set_reduce(problem, SILT_MEAN + random_below(4));
        problem->options.per_volume = 0;
        problem->options.scale = 0;
    }
    if (problem->options.reduce != SILT_MEAN && random_chance(0.3)) {
        add_to_random(problem);
    }
}

Test(properties, order_layout_and_plans_do_not_matter) {
    for (int seed = 0; seed < seeds(); seed++) {
        Problem problem = random_problem(4 * seed + 2, KERNELS);
        choose_reduction(&problem);
        const Table expected = solve(&problem, &BACKENDS[CPU]).result;
        Problem shuffled = reordered(&problem, random_order(problem.count));
        set_layouts(&shuffled, PACKED);
        shuffled.options.threads = 0;
        shuffled.operation = random_chance(0.5) ? PLAN_DEPOSIT : DEPOSIT;
        check_bits(&shuffled, &expected, "shuffled and packed");
    }
}

Test(properties, the_reference_agrees) {
    for (int seed = 0; seed < seeds(); seed++) {
        Problem problem = random_problem(4 * seed + 3, KERNELS);
        choose_reduction(&problem);
        problem.options.accumulation = random_chance(0.3) ? SILT_FLOAT : SILT_REPRODUCIBLE;
        problem.operation = random_chance(0.3) ? PLAN_DEPOSIT : DEPOSIT;
        problem.wants_lost = problem.options.reduce == SILT_SUM;
        check(&problem, ALSO_FROM_HOST);
    }
}
