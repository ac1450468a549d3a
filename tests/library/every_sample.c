/* Every sample of a sum or mean is right, whatever lies in the others: by hand, and over seeded
 * random problems. A failure of those names its seed, which alone decides the problem. */
#include "check.h"

#include "cloud.h"
#include "spread.h"

#include <math.h>

TestSuite(every_sample, .fini = arena_clear);

/* ---- By hand ----------------------------------------------------------------------------- */

/* Each number to the bound of a sample that holds nothing else, also through a plan. */
static void check_each_number(Problem problem, const Table *answer) {
    for (int planned = 0; planned < (problem.operation == ACCUMULATE ? 1 : 2); planned++) {
        problem.operation = planned ? PLAN_DEPOSIT : problem.operation;
        check(&problem, ALSO_FROM_HOST);
        const Table result = solve(&problem, &BACKENDS[CPU]).result;
        for (int64_t place = 0; place < table_places(answer); place++) {
            const long double actual = table_get(&result, place, 0);
            const long double expected = table_get(answer, place, 0);
            REQUIRE(fabsl(actual - expected) <= sample_bound(&problem, fabsl(expected)),
                    "place %lld is %.17Lg, expected %.17Lg", (long long)place, actual, expected);
        }
    }
}

Test(every_sample, three_cells_with_1e9_100_and_1) {
    const Table values = ROWS(SILT_FLOAT32, 1, 1e9, 100, 1);
    const Problem problem =
        deposit_problem(unit_grid(SILT_NEAREST, 3, 0, 0), ROWS(SILT_FLOAT32, 1, 0, 1, 2), values);
    check_each_number(problem, &values);
    check_bits(&problem, &values, "the same three");
}

Test(every_sample, twelve_cells_with_weights_that_fall_tenfold) {
    enum { CELLS = 12 };
    for (int variant = 0; variant < 4; variant++) {
        const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        silt_grid grid = unit_grid(variant / 2 ? SILT_NEAREST : SILT_LINEAR, CELLS, 0, 0);
        grid.axes[0].centering = SILT_CELL;
        Problem problem = deposit_problem(grid, table_rows(type, 1, CELLS), (Table){0});
        problem.result_type = type;
        problem.weights = table_rows(type, 1, CELLS);
        for (int row = 0; row < CELLS; row++) {
            table_set(&problem.positions, row, 0, row + 0.5);
            table_set(&problem.weights, row, 0, powl(10, -row));
        }
        check_each_number(problem, &problem.weights);
    }
}

Test(every_sample, three_bins_with_1_1e_minus_20_and_1e_minus_25) {
    const Table values = ROWS(SILT_FLOAT64, 1, 1, 1e-20, 1e-25);
    const Problem problem = index_problem(3, ROWS(SILT_INT32, 1, 0, 1, 2), values);
    check_each_number(problem, &values);
    check_bits(&problem, &values, "the same three");
}

Test(every_sample, a_mean_beside_a_fill_value) {
    for (int variant = 0; variant < 4; variant++) {
        const silt_type type = variant % 2 ? SILT_FLOAT32 : SILT_FLOAT64;
        const Table values = ROWS(type, 1, 280, 9.97e36, 300), answer = ROWS(type, 1, 290, 9.97e36);
        Problem problem = variant < 2 ? index_problem(2, ROWS(SILT_INT32, 1, 0, 1, 0), values)
                                      : deposit_problem(unit_grid(SILT_NEAREST, 2, 0, 0),
                                                        ROWS(type, 1, 0, 1, 0), values);
        set_reduce(&problem, SILT_MEAN);
        check_each_number(problem, &answer);
    }
}

Test(every_sample, ones_are_not_lost_beside_2_to_the_28) {
    const int64_t ones = full_or_quick(10000000, 32000);
    const Table values = table_rows(SILT_FLOAT32, 1, ones + 1);
    table_fill(&values, 1);
    table_set(&values, ones / 2, 0, 0x1p28);
    const Table answer = ROWS(SILT_FLOAT32, 1, 0x1p28 + ones, 0);
    const Problem on_grid = deposit_problem(unit_grid(SILT_LINEAR, 2, 0, 0),
                                            table_rows(SILT_FLOAT32, 1, ones + 1), values);
    check_bits(&on_grid, &answer, "on a grid");
    const Problem by_index = index_problem(2, table_rows(SILT_INT32, 1, ones + 1), values);
    check_bits(&by_index, &answer, "by index");
}

/* A row a sample, each `depth` octaves below the first in its weight. At some depth they are the
 * faintest that still share the first one's quantum, and a mean then errs above and below. */
static void check_depth(Problem problem, int depth) {
    name_case("%d octaves below", depth);
    const size_t mark = arena_mark();
    problem.weights = table_like(&problem.values);
    table_randomize(&problem.weights, ldexp(1, -depth), ldexp(1.05, -depth));
    table_set(&problem.weights, 0, 0, 1);
    check(&problem, 0);
    set_reduce(&problem, SILT_MEAN);
    check(&problem, 0);
    arena_release(mark);
}

Test(every_sample, at_every_depth_below_a_bright_neighbour) {
    enum { SIDE = 15, COUNT = SIDE * SIDE };
    for (int variant = 0; variant < 4; variant++) {
        const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        const Table values = table_rows(type, 1, COUNT);
        const Problem on_grid = deposit_problem(unit_grid(SILT_NEAREST, SIDE, SIDE, 0),
                                                table_rows(type, 2, COUNT), values);
        const Problem by_index = index_problem(COUNT, table_rows(SILT_INT32, 1, COUNT), values);
        table_randomize(&values, 1, 1.05);
        for (int row = 0; row < COUNT; row++) {
            const int line = row / SIDE;
            table_set(&on_grid.positions, row, 0, line);
            table_set(&on_grid.positions, row, 1, row % SIDE);
            table_set(&by_index.indices, row, 0, row);
        }
        for (int depth = 0; depth <= (variant < 2 ? 20 : 40); depth++) {
            check_depth(variant < 2 ? on_grid : by_index, depth);
        }
    }
}

typedef struct Sums {
    double value, touching;
} Sums;

/* Cloud in cell on a periodic cube, since the reference would take a minute and gigabytes. */
static void add_linear_cloud(const Problem *problem, int64_t row, Sums *sums) {
    const int64_t side = problem->grid.axes[0].cells;
    const float *position = (const float *)problem->positions.data + 3 * row;
    const double value = ((const float *)problem->values.data)[row];
    for (int corner = 0; corner < 8; corner++) {
        int64_t place = 0;
        double share = 1;
        for (int d = 0; d < 3; d++) {
            const int64_t node = (int64_t)position[d] + (corner >> d & 1);
            share *= 1 - fabs(position[d] - (double)node);
            place = place * side + (node < side ? node : node - side);
        }
        sums[place].value += share * value;
        sums[place].touching += value;
    }
}

Test(every_sample, a_particle_a_cell_with_lognormal_values) {
    const int64_t side = full_or_quick(256, 32), count = side * side * side;
    const silt_grid grid = unit_grid(SILT_LINEAR, side, side, side);
    const Problem problem = deposit_problem(grid, random_positions(&grid, SILT_FLOAT32, count, 0),
                                            table_rows(SILT_FLOAT32, 1, count));
    Sums *sums = arena_host((size_t)count * sizeof *sums);
    for (int64_t row = 0; row < count; row++) {
        table_set(&problem.values, row, 0, exp(5 * random_normal()));
    }
    for (int64_t row = 0; row < count; row++) {
        add_linear_cloud(&problem, row, sums);
    }
    const Table result = solve(&problem, &BACKENDS[CPU]).result;
    for (int64_t place = 0; place < count; place++) {
        const double actual = ((const float *)result.data)[place];
        REQUIRE(fabs(actual - sums[place].value) <= 1e-5 * sums[place].touching,
                "place %lld is %.9g, expected %.9g within %.3g", (long long)place, actual,
                sums[place].value, 1e-5 * sums[place].touching);
    }
    if (gpu_present()) {
        const Table on_gpu = solve(&problem, &BACKENDS[GPU]).result;
        require_same_bits(&on_gpu, &result, "against the CPU");
    }
}

/* ---- At random --------------------------------------------------------------------------- */

static void start_case(int seed) {
    arena_clear();
    random_seed((uint64_t)seed);
    name_case("seed %d", seed);
}

/* The result's type and the number of components. The numbers come later. */
static Table random_value_shape(void) {
    static const silt_type types[] = {SILT_FLOAT32, SILT_FLOAT32,   SILT_FLOAT32,   SILT_FLOAT64,
                                      SILT_FLOAT64, SILT_COMPLEX64, SILT_COMPLEX128};
    const silt_type type = types[random_below(COUNT_OF(types))];
    const int64_t most = random_chance(0.1) ? SILT_MAX_COMPONENTS : 4;
    return (Table){.type = type, .components = (int)random_size(most)};
}

static silt_type sometimes_wider(silt_type type) {
    const silt_type wider = type_channels(type) == 2 ? SILT_COMPLEX128 : SILT_FLOAT64;
    return random_chance(0.2) ? wider : type;
}

/* Sums, and weights and values apart, fit their types. With float32, the products may fit only
 * after `scale`. */
static void give_terms(Problem *problem, const Table *shape) {
    const bool mean = problem->options.reduce == SILT_MEAN, single = type_is_single(shape->type);
    const Octaves normal = normal_octaves(shape->type);
    /* Room for all rows in one sample, a folded stencil, a scale and a small volume. */
    const int room = (int)log2((double)problem->count) + 10 + 14 * problem->options.per_volume;
    Octaves values = {normal.low, normal.high - room};
    problem->options.scale = random_chance(0.2) ? random_between(-2, 2) : 0;
    if (random_chance(0.5)) {
        const int reach = (int)random_size(normal.high / 3);
        const int shift = single && random_chance(0.3) ? (int)random_below(161) - 80 : 0;
        problem->weights =
            table_rows(sometimes_wider(single ? SILT_FLOAT32 : SILT_FLOAT64), 1, problem->count);
        fill_with_spread(&problem->weights, (Octaves){shift - reach, shift + reach}, !mean);
        values = (Octaves){values.low + reach, values.high - reach};
        if (shift != 0 && !mean) {
            problem->options.scale = ldexp(random_between(1, 2), -shift);
        }
    }
    problem->result_type = shape->type;
    if (!mean && table_channels(shape) == 1 && problem->weights.data && random_chance(0.3)) {
        return;
    }
    problem->values = table_rows(sometimes_wider(shape->type), shape->components, problem->count);
    fill_with_spread(&problem->values, values, true);
}

static void check_with_random_terms(Problem *problem, const Table *shape) {
    const bool on_grid = problem->operation != ACCUMULATE, mean = random_chance(0.3);
    problem->options.reduce = mean ? SILT_MEAN : SILT_SUM;
    problem->options.per_volume = on_grid && !mean && random_chance(0.2);
    problem->options.accumulation = random_chance(0.1) ? SILT_PER_SAMPLE : SILT_REPRODUCIBLE;
    problem->options.threads = (int)random_below(5);
    give_terms(problem, shape);
    if (random_chance(0.3)) {
        add_mask(problem);
    }
    if (random_chance(0.3)) {
        set_layouts(problem, random_below(LAYOUTS));
    }
    if (on_grid && random_chance(0.3)) {
        problem->operation = PLAN_DEPOSIT;
    }
    check_in_any_order(problem);
}

/* The reference takes a step for each row, tap and channel. */
static int64_t affordable_rows(int64_t wanted, int64_t taps, const Table *shape) {
    const int64_t most = full_or_quick(3000000, 400000) / (taps * table_channels(shape)) + 1;
    return wanted < most ? wanted : most;
}

static int64_t taps_of(const silt_grid *grid) {
    return (int64_t)pow(kernel_width(grid), grid->dimensions);
}

/* Of up to about `samples` samples, with from `least_share` of the longest axis that this allows.
 */
static silt_grid random_grid(int kernels, double samples, double least_share) {
    silt_grid grid = SILT_GRID(.dimensions = 1 + (int)random_below(3));
    set_kernel(&grid, (int)random_below(random_chance(0.7) ? B_SPLINES : KERNELS) % kernels);
    const double longest = pow(samples, 1.0 / grid.dimensions);
    for (int d = 0; d < grid.dimensions; d++) {
        silt_axis *axis = &grid.axes[d];
        axis->cells = (int64_t)fmax((double)random_size((int64_t)longest), least_share * longest);
        axis->upper = (double)axis->cells;
        set_edge_kind(axis, (int)random_below(EDGE_KINDS));
    }
    if (random_chance(0.7)) {
        stretch(&grid);
    }
    return grid;
}

static Problem scattered(silt_grid grid, int64_t count) {
    const silt_type type = random_chance(0.6) ? SILT_FLOAT32 : SILT_FLOAT64;
    return deposit_problem(grid, random_positions(&grid, type, count, 0.02), (Table){0});
}

Test(every_sample, on_grids_of_any_shape) {
    for (int seed = 0; seed < seed_count(120, 20); seed++) {
        start_case(seed);
        const Table shape = random_value_shape();
        const silt_grid grid = random_grid(KERNELS, 100000.0 / table_channels(&shape), 0);
        Problem problem =
            scattered(grid, affordable_rows(random_size(20000), taps_of(&grid), &shape));
        check_with_random_terms(&problem, &shape);
    }
}

Test(every_sample, where_a_stencil_folds_onto_itself) {
    for (int seed = 0; seed < seed_count(120, 20); seed++) {
        start_case(seed);
        const Table shape = random_value_shape();
        silt_grid grid = random_grid(KERNELS, 1, 0);
        for (int d = 0; d < grid.dimensions; d++) {
            grid.axes[d].cells = random_size(kernel_width(&grid) + 1);
        }
        stretch(&grid);
        Problem problem =
            scattered(grid, affordable_rows(random_size(300), taps_of(&grid), &shape));
        check_with_random_terms(&problem, &shape);
    }
}

/* Particles come in small groups, so that some samples have terms of unlike size. */
Test(every_sample, on_nearly_empty_grids) {
    for (int seed = 0; seed < seed_count(40, 8); seed++) {
        start_case(seed);
        const Table shape = random_value_shape();
        const double samples = (double)full_or_quick(500000, 150000) / table_channels(&shape);
        const silt_grid grid = random_grid(KERNELS, samples, 0.7);
        Problem problem =
            scattered(grid, affordable_rows(random_size(200), taps_of(&grid), &shape));
        for (int64_t row = 1; row < problem.count; row += random_size(3)) {
            for (int d = 0; d < grid.dimensions; d++) {
                const long double neighbour = table_get(&problem.positions, row - 1, d);
                table_set(&problem.positions, row, d, neighbour + random_between(-2, 2));
            }
        }
        check_with_random_terms(&problem, &shape);
    }
}

/* Enough rows in one cell that its tile is split among threads or blocks. */
Test(every_sample, in_and_beside_a_crowd) {
    for (int seed = 0; seed < seed_count(24, 6); seed++) {
        start_case(seed);
        Table shape = random_value_shape();
        shape.components = 1 + (shape.components - 1) % 3;
        const silt_grid grid = random_grid(3, 60000, random_chance(0.7) ? 0.5 : 0);
        Problem problem = scattered(grid, full_or_quick(70000, 20000));
        const int64_t others = random_size(2000);
        for (int d = 0; d < grid.dimensions; d++) {
            const silt_axis *axis = &grid.axes[d];
            const double h = (axis->upper - axis->lower) / (double)axis->cells;
            const double corner = axis->lower + h * (double)random_below(axis->cells);
            const double from = random_between(0, 1), to = random_chance(0.3) ? from : 1;
            for (int64_t row = others; row < problem.count; row++) {
                table_set(&problem.positions, row, d, corner + h * random_between(from, to));
            }
        }
        check_with_random_terms(&problem, &shape);
    }
}

Test(every_sample, in_tables_of_any_size) {
    for (int seed = 0; seed < seed_count(120, 24); seed++) {
        start_case(seed);
        const Table shape = random_value_shape();
        const int features = random_chance(0.3) ? (int)random_size(12) : 1;
        const int64_t most_bins = full_or_quick(400000, 150000) / features / table_channels(&shape);
        const int64_t bins = random_chance(0.2) ? most_bins : random_size(most_bins);
        const int64_t wanted =
            random_chance(0.2) ? full_or_quick(70000, 20000) : random_size(20000);
        const int64_t count = affordable_rows(wanted, features, &shape);
        Problem problem =
            index_problem(bins, random_indices(SILT_INT32, features, count, bins), (Table){0});
        const double crowded_share = random_chance(0.3) ? 0.9 : 0;
        const int64_t crowded = random_below(bins);
        for (int64_t row = 0; row < count; row++) {
            if (random_chance(crowded_share)) {
                table_set(&problem.indices, row, 0, crowded);
            }
        }
        check_with_random_terms(&problem, &shape);
    }
}
