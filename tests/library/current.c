/* silt_deposit_current against Esirkepov's formula, and the charge that it must conserve. */
#include "check.h"
#include "motion.h"
#include "spread.h"

#include <math.h>

TestSuite(current, .fini = arena_clear);

static Outcome attempt_current(const Motion *motion, const Backend *backend) {
    Call call = call_stage(&motion->problem, backend);
    Outcome outcome = {0};
    call.options.lost = motion->problem.wants_lost ? outcome.lost : NULL;
    outcome.status =
        silt_deposit_current(&call.grid, &call.particles, motion->dt, motion->directions,
                             &call.samples.array, &call.options, &call.report);
    outcome.report = call.report;
    outcome.result = fetch(&call.samples);
    require_untouched(&call.positions, "the positions");
    require_untouched(&call.values, "the velocities");
    if (outcome.status != SILT_OK)
        require_untouched(&call.samples, "the result after an error");
    return outcome;
}

static Table current_of(const Motion *motion, const Backend *backend) {
    const Outcome outcome = attempt_current(motion, backend);
    require_ok(outcome.status, &outcome.report);
    return outcome.result;
}

/* The error is relative to the larger of `expected` and `scale` at each place. */
static void require_close(const Table *actual, const Table *expected, const Table *scale,
                          double tolerance) {
    for (int channel = 0; channel < table_channels(expected); channel++) {
        long double difference = 0, size = 0;
        for (int64_t place = 0; place < table_places(expected); place++) {
            const long double wanted = table_get(expected, place, channel);
            const long double error = table_get(actual, place, channel) - wanted;
            difference += error * error;
            size += fmaxl(wanted * wanted, powl(table_get(scale, place, channel), 2));
        }
        REQUIRE(difference <= size * tolerance * tolerance,
                "component %d has a relative L2 error of %Lg", channel, sqrtl(difference / size));
    }
}

static void require_every_sample(const Motion *motion, const Table *actual, const Table *expected) {
    const Table tolerance = current_tolerance(motion);
    for (int64_t place = 0; place < table_places(expected); place++)
        for (int c = 0; c < 3; c++) {
            const long double found = table_get(actual, place, c),
                              wanted = table_get(expected, place, c);
            REQUIRE(fabsl(found - wanted) <= table_get(&tolerance, place, c),
                    "place %lld, component %d is %.17Lg, expected %.17Lg within %.3Lg",
                    (long long)place, c, found, wanted, table_get(&tolerance, place, c));
        }
}

/* In both modes of accumulation and on every back end, which must agree where that is promised. */
static void check_current(Motion motion, const Table *expected) {
    const double tolerance = type_is_single(motion.problem.result_type) ? 1e-6 : 1e-13;
    const Table on_cpu = current_of(&motion, &BACKENDS[CPU]);
    require_close(&on_cpu, expected, expected, tolerance);
    require_every_sample(&motion, &on_cpu, expected);
    FOR_ALL_BACKENDS(backend) {
        motion.problem.options.accumulation = SILT_REPRODUCIBLE;
        motion.problem.options.threads = 3;
        const Table same = current_of(&motion, backend);
        require_same_bits(&same, &on_cpu, "another back end or thread count");
        motion.problem.options.accumulation = SILT_FLOAT;
        const Table rounded = current_of(&motion, backend);
        /* Floating-point atomics round at the size of the running sum, which cancellation hides. */
        const Table scale = backend == &BACKENDS[CPU] ? *expected : gross_current(&motion);
        require_close(&rounded, expected, &scale, tolerance);
    }
}

static void check_against_formula(const Motion *motion) {
    const Table expected = plain_current(motion);
    check_current(*motion, &expected);
}

static Motion by_hand(silt_grid grid, Table positions, Table velocities) {
    return (Motion){.problem = deposit_problem(grid, positions, velocities), .dt = 1};
}

Test(current, across_a_cell) {
    const Motion motion = by_hand(unit_grid(SILT_LINEAR, 4, 0, 0), ROWS(SILT_FLOAT32, 1, 1.75),
                                  ROWS(SILT_FLOAT32, 3, 0.5, 0, 0));
    const Table answer = ROWS(SILT_FLOAT64, 3, 0, 0, 0, 0.25, 0, 0, 0.25, 0, 0, 0, 0, 0);
    check_current(motion, &answer);
}

Test(current, out_of_plane) {
    const Motion motion =
        by_hand(unit_grid(SILT_LINEAR, 4, 4, 0), ROWS(SILT_FLOAT32, 2, 1.25, 1.25),
                ROWS(SILT_FLOAT32, 3, 0.5, 0.5, 1));
    const Table answer = table_rows(SILT_FLOAT64, 3, 16);
    for (int i = 1; i <= 2; i++) {
        table_set(&answer, 4 + i, 0, 0.25);
        table_set(&answer, 4 * i + 1, 1, 0.25);
        for (int j = 1; j <= 2; j++)
            table_set(&answer, 4 * i + j, 2, (i == j ? 13 : 11) / 48.0L);
    }
    check_current(motion, &answer);
}

static const silt_shape SHAPES[] = {SILT_LINEAR, SILT_QUADRATIC, SILT_CUBIC};
static const int ORDERS[][3] = {{0, 1, 2}, {2, 0, 1}, {1, 2, 0}, {0, 2, 1}, {2, 1, 0}, {1, 0, 2}};

/* The second set is narrower than a stencil, and the third spans several tiles. */
static silt_grid grid_of(int dimensions, silt_shape shape, int size) {
    static const int64_t cells[][3][3] = {
        {{23}, {9, 12}, {5, 7, 6}}, {{2}, {1, 3}, {2, 1, 3}}, {{9000}, {150, 70}, {35, 18, 40}}};
    const int64_t *n = cells[size][dimensions - 1];
    return unit_grid(shape, n[0], n[1], n[2]);
}

Test(current, every_shape_dimension_direction_and_precision) {
    for (int variant = 0; variant < 108; variant += (int)full_or_quick(1, 13)) {
        name_case("variant %d", variant);
        silt_grid grid = grid_of(1 + variant % 3, SHAPES[variant / 3 % 3], (int)random_below(3));
        for (int d = 0; d < grid.dimensions; d++)
            grid.axes[d].boundary = random_chance(0.5) ? SILT_PERIODIC : SILT_OPEN;
        Motion motion = random_motion(grid, variant / 9 % 2 ? SILT_FLOAT64 : SILT_FLOAT32,
                                      ORDERS[variant / 18], 150, 0.999);
        motion.problem.options.per_volume = random_chance(0.5);
        check_against_formula(&motion);
        arena_clear();
    }
}

Test(current, options_and_layouts) {
    for (int layout = 0; layout < LAYOUTS; layout++) {
        Motion motion = random_motion(grid_of(1 + layout % 3, SILT_QUADRATIC, 0),
                                      layout % 2 ? SILT_FLOAT64 : SILT_FLOAT32, NULL, 200, 0.9);
        set_layouts(&motion.problem, (Layout)layout);
        add_mask(&motion.problem);
        add_to_random(&motion.problem);
        motion.problem.options.scale = -2.5;
        if (layout >= 3)
            motion.problem.weights = (Table){0};
        check_against_formula(&motion);
    }
}

/* The difference of two shapes would keep few digits of so short a move in float32. */
Test(current, slow_particles_keep_their_accuracy) {
    for (int i = 0; i < COUNT_OF(SHAPES); i++) {
        const Motion motion =
            random_motion(grid_of(2, SHAPES[i], 0), SILT_FLOAT32, NULL, 300, 1e-4);
        check_against_formula(&motion);
    }
}

/* Where particles are not of like size, only the bound on each sample holds. */
static void check_every_sample(Motion motion) {
    const Table expected = plain_current(&motion), first = current_of(&motion, &BACKENDS[CPU]);
    require_every_sample(&motion, &first, &expected);
    motion.problem = reordered(&motion.problem, random_order(motion.problem.count));
    FOR_BACKENDS(backend) {
        const Table again = current_of(&motion, backend);
        require_same_bits(&again, &first, "another order or back end");
    }
    arena_clear();
}

Test(current, every_sample_is_right_for_any_spread_of_charges_and_speeds) {
    for (int seed = 0; seed < seed_count(90, 18); seed++) {
        random_seed((uint64_t)seed);
        name_case("seed %d", seed);
        const silt_type type = seed % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        silt_grid grid = grid_of(1 + seed % 3, SHAPES[seed / 3 % 3], (int)random_below(3));
        for (int d = 0; d < grid.dimensions; d++)
            grid.axes[d].boundary = random_chance(0.5) ? SILT_PERIODIC : SILT_OPEN;
        const int *directions = ORDERS[random_below(6)];
        Motion motion = random_motion(grid, type, directions, random_size(1500), 0.999);
        Problem *problem = &motion.problem;
        problem->options.per_volume = random_chance(0.5);
        const Octaves normal = normal_octaves(type);
        fill_with_spread(&problem->weights, (Octaves){normal.low + 40, normal.high - 40}, true);
        const int64_t slowest = random_size(30);
        for (int64_t row = 0; row < problem->count; row++)
            for (int c = 0; c < 3; c++)
                table_set(&problem->values, row, c,
                          ldexpl(table_get(&problem->values, row, c), -(int)random_below(slowest)));
        check_every_sample(motion);
    }
}

/* Each face's share is then the quotient of two small distances. */
Test(current, a_short_move_across_a_node_is_shared_rightly) {
    enum { COUNT = 12 };
    for (int variant = 0; variant < 6; variant++) {
        const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        const Motion motion =
            by_hand(unit_grid(SHAPES[variant / 2], 8L * COUNT, 0, 0),
                    table_rows(SILT_FLOAT64, 1, COUNT), table_rows(type, 3, COUNT));
        for (int row = 0; row < COUNT; row++) {
            const double step = (row % 2 ? 1 : -1) * pow(0.1, 2 + row / 2.0);
            table_set(&motion.problem.positions, row, 0, 8 * row + 4 - 0.3 * step);
            table_set(&motion.problem.values, row, 0, step);
        }
        check_every_sample(motion);
    }
}

Test(current, charge_times_velocity_need_not_fit_float32) {
    for (int variant = 0; variant < 4; variant++) {
        const double size = variant % 2 ? 1e-30 : 1e30;
        name_case("charges and speeds near %g", size);
        Motion motion =
            random_motion(grid_of(1 + variant % 3, SILT_QUADRATIC, 0), SILT_FLOAT32, NULL, 50, 0.9);
        Problem *problem = &motion.problem;
        problem->weights = table_rows(variant < 2 ? SILT_FLOAT32 : SILT_FLOAT64, 1, problem->count);
        table_randomize(&problem->weights, size, 2 * size);
        for (int64_t row = 0; row < problem->count; row++)
            for (int c = 0; c < 3; c++)
                table_set(&problem->values, row, c, size * table_get(&problem->values, row, c));
        motion.dt /= size;
        problem->options.scale = 1 / (size * size);
        check_every_sample(motion);
    }
}

static Table density_after(const Motion *motion, double time, const Backend *backend) {
    Problem problem = motion->problem;
    problem.values = (Table){0};
    problem.positions = table_copy(&problem.positions);
    for (int64_t row = 0; row < problem.count; row++)
        for (int d = 0; d < problem.grid.dimensions; d++)
            table_set(&problem.positions, row, d,
                      table_get(&problem.positions, row, d) +
                          time * table_get(&motion->problem.values, row, direction_of(motion, d)));
    return solve(&problem, backend).result;
}

static void check_continuity(const Motion *motion, const Backend *backend) {
    const silt_grid *grid = &motion->problem.grid;
    const Table current = current_of(motion, backend), before = density_after(motion, 0, backend),
                after = density_after(motion, motion->dt, backend), carried = table_copy(&before);
    int64_t stride = 1;
    for (int d = grid->dimensions - 1; d >= 0; stride *= grid->axes[d--].cells)
        for (int64_t place = 0; place < table_places(&before); place++) {
            const int64_t cells = grid->axes[d].cells;
            const int64_t below = place - stride + (place / stride % cells ? 0 : stride * cells);
            const long double outflow = table_get(&current, place, direction_of(motion, d)) -
                                        table_get(&current, below, direction_of(motion, d));
            table_set(&carried, place, 0,
                      table_get(&carried, place, 0) -
                          outflow * motion->dt / spacing_of(&grid->axes[d]));
        }
    require_close(&carried, &after, &after, 1e-13);
}

Test(current, carries_the_charge_that_a_deposit_gives) {
    for (int variant = 0; variant < 9; variant++) {
        Motion motion = random_motion(grid_of(1 + variant % 3, SHAPES[variant / 3], 0),
                                      SILT_FLOAT64, ORDERS[variant % 6], 400, 0.999);
        motion.problem.options.per_volume = 1;
        FOR_BACKENDS(backend) { check_continuity(&motion, backend); }
    }
}

Test(current, same_bits_in_any_order) {
    for (int variant = 0; variant < 6; variant++) {
        Motion motion =
            random_motion(grid_of(1 + variant % 3, SHAPES[variant / 2], variant / 3 * 2),
                          variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32, ORDERS[variant],
                          full_or_quick(40000, 2000), 0.999);
        const Table first = current_of(&motion, &BACKENDS[CPU]);
        motion.problem = reordered(&motion.problem, random_order(motion.problem.count));
        FOR_BACKENDS(backend) {
            const Table again = current_of(&motion, backend);
            require_same_bits(&again, &first, "another order");
        }
        arena_clear();
    }
}

Test(current, a_move_of_over_one_cell_is_an_invalid_row) {
    const long double speeds[] = {1.01L, -1.01L, 1e30L, NAN};
    const silt_grid grid = unit_grid(SILT_QUADRATIC, 4, 0, 0);
    /* A whole cell is allowed, and so is any speed along a direction that the grid lacks. */
    const Motion rest =
        by_hand(grid, ROWS(SILT_FLOAT32, 1, 0.5, 3), ROWS(SILT_FLOAT32, 3, 1, 50, 2, -1, 3, -70));
    const Table expected = plain_current(&rest);
    for (int i = 0; i < COUNT_OF(speeds); i++) {
        name_case("a speed of %Lg", speeds[i]);
        Motion motion = by_hand(grid, ROWS(SILT_FLOAT32, 1, 0.5, 1.25, 3),
                                ROWS(SILT_FLOAT32, 3, 1, 50, 2, speeds[i], 1, 1, -1, 3, -70));
        FOR_ALL_BACKENDS(backend) {
            motion.problem.options.skip_invalid = 0;
            const Outcome refused = attempt_current(&motion, backend);
            require_error(refused.status, &refused.report, SILT_ERROR_PARTICLE, "row|particle");
            REQUIRE(refused.report.first_invalid == 1, "row %ld is named",
                    (long)refused.report.first_invalid);
            motion.problem.options.skip_invalid = 1;
            const silt_report counts = attempt_current(&motion, backend).report;
            REQUIRE(counts.used == 2 && counts.invalid == 1, "%ld used and %ld invalid",
                    (long)counts.used, (long)counts.invalid);
        }
        check_current(motion, &expected);
    }
}

static void require_refused(const Motion *motion, const char *words) {
    name_case("expecting %s", words);
    FOR_BACKENDS(backend) {
        const Outcome outcome = attempt_current(motion, backend);
        require_error(outcome.status, &outcome.report, SILT_ERROR_ARGUMENT, words);
    }
}

#define REFUSED(change, words)                                                                     \
    do {                                                                                           \
        Motion bad = good;                                                                         \
        (change);                                                                                  \
        require_refused(&bad, words);                                                              \
    } while (0)

Test(current, bad_arguments) {
    const Motion good = random_motion(grid_of(2, SILT_LINEAR, 0), SILT_FLOAT32, NULL, 5, 0.5);
    const int repeated[] = {1, 1}, too_high[] = {0, 3}, negative[] = {-1, 0};
    check_against_formula(&good);
    REFUSED(bad.dt = 0, "dt");
    REFUSED(bad.dt = NAN, "dt");
    REFUSED(bad.dt = INFINITY, "dt");
    REFUSED(bad.directions = repeated, "directions");
    REFUSED(bad.directions = too_high, "directions");
    REFUSED(bad.directions = negative, "directions");
    REFUSED(bad.problem.grid.shape = SILT_NEAREST, "shape");
    REFUSED(bad.problem.grid.shape = SILT_QUARTIC, "shape");
    REFUSED(bad.problem.grid.axes[1].boundary = SILT_REFLECT, "boundary|periodic");
    REFUSED(bad.problem.grid.axes[1].centering = SILT_CELL, "centering|node");
    REFUSED(bad.problem.options.reduce = SILT_MEAN, "reduce|sum");
    REFUSED(bad.problem.wants_lost = true, "lost");
    REFUSED(bad.problem.options.accumulation = SILT_PER_SAMPLE, "accumulation");
    REFUSED(bad.problem.values = (Table){0}, "values|veloc");
    REFUSED(bad.problem.values = table_rows(SILT_FLOAT32, 2, 5), "values|veloc|components");
    REFUSED(bad.problem.values = table_rows(SILT_COMPLEX64, 3, 5), "values|veloc|complex");
}
