/* Sums on grids against the plain reference. */
#include "check.h"

static const silt_type REAL_TYPES[] = {SILT_FLOAT32, SILT_FLOAT64};
static const silt_type VALUE_TYPES[] = {SILT_FLOAT32, SILT_FLOAT64, SILT_COMPLEX64,
                                        SILT_COMPLEX128};

/* A few regions, the last of them partial. */
static silt_grid small_grid(int dimensions, int kernel, int edge_kind, int edge_step) {
    static const int64_t cells[3][3] = {{53, 0, 0}, {19, 35, 0}, {18, 5, 21}};
    const int64_t *n = cells[dimensions - 1];
    silt_grid grid = unit_grid(SILT_LINEAR, n[0], n[1], n[2]);
    set_kernel(&grid, kernel);
    stretch(&grid);
    for (int d = 0; d < dimensions; d++) {
        set_edge_kind(&grid.axes[d], (edge_kind + d * edge_step) % EDGE_KINDS);
    }
    return grid;
}

static void check_both_modes(Problem *problem, unsigned extras) {
    problem->options.accumulation = SILT_REPRODUCIBLE;
    check(problem, extras);
    problem->options.accumulation = SILT_FLOAT;
    check(problem, extras);
}

static void check_every_kernel(int dimensions) {
    for (int kernel = 0; kernel < KERNELS; kernel++) {
        for (int edges = 0; edges < full_or_quick(EDGE_KINDS, 1); edges++) {
            for (int types = 0; types < full_or_quick(4, 2); types++) {
                const silt_grid grid = small_grid(dimensions, kernel, edges + kernel, 0);
                const silt_type position_type = REAL_TYPES[(types / 2 + kernel) % 2];
                const int64_t count = full_or_quick(dimensions == 3 ? 150 : 400, 100);
                Problem problem =
                    deposit_problem(grid, random_positions(&grid, position_type, count, 0.05),
                                    random_values(REAL_TYPES[types % 2], 1 + edges % 3, count));
                problem.wants_lost = edges < 3;
                check_both_modes(&problem, LIKE_SIZED);
                arena_clear();
            }
        }
    }
}

Test(deposit, every_kernel_boundary_and_type_in_1d) { check_every_kernel(1); }
Test(deposit, every_kernel_boundary_and_type_in_2d) { check_every_kernel(2); }
Test(deposit, every_kernel_boundary_and_type_in_3d) { check_every_kernel(3); }

/* Positions on the samples, midway between them and on the walls, where ties are decided. */
Test(deposit, ties_and_walls_on_grids_narrower_than_the_kernel) {
    static const int64_t sizes[] = {1, 2, 3, 16, 17, 32};
    for (int kernel = 0; kernel < KERNELS; kernel++) {
        for (int edges = 0; edges < EDGE_KINDS; edges++) {
            for (int size = 0; size < full_or_quick(COUNT_OF(sizes), 1); size++) {
                silt_grid grid = unit_grid(SILT_LINEAR, sizes[(size + kernel) % 6], 0, 0);
                set_kernel(&grid, kernel);
                set_edge_kind(&grid.axes[0], edges);
                const int64_t count = 4 * grid.axes[0].cells + 9;
                Problem problem = random_deposit(grid, REAL_TYPES[size % 2], 1, count);
                for (int64_t row = 0; row < count; row++) {
                    table_set(&problem.positions, row, 0, row / 4.0L - 1);
                }
                problem.wants_lost = true;
                check_both_modes(&problem, 0);
                arena_clear();
            }
        }
    }
}

/* The cases that users run most are the likeliest to have kernels of their own. */
Test(deposit, scalars_vectors_and_complex_numbers_with_every_spline) {
    for (int dimensions = 1; dimensions <= 3; dimensions++) {
        for (int kernel = 0; kernel < B_SPLINES; kernel++) {
            for (int channels = 1; channels <= 4; channels++) {
                const silt_grid grid = small_grid(dimensions, kernel, 0, 0);
                const bool is_complex = channels % 2 == 0;
                Problem problem =
                    random_deposit(grid, is_complex ? SILT_COMPLEX64 : SILT_FLOAT32,
                                   is_complex ? channels / 2 : channels, full_or_quick(3000, 200));
                check_both_modes(&problem, LIKE_SIZED);
                arena_clear();
            }
        }
    }
}

Test(deposit, any_number_of_real_or_complex_components) {
    static const int counts[] = {5, 64, 2, 4, 6, 7, 8, 9, 31, 33, 63};
    for (int k = 0; k < full_or_quick(COUNT_OF(counts), 2); k++) {
        for (int type = 0; type < COUNT_OF(VALUE_TYPES); type++) {
            const silt_grid grid = small_grid(1 + (k + type) % 3, (k + 3 * type) % KERNELS, k, 1);
            Problem problem = random_deposit(grid, VALUE_TYPES[type], counts[k], 60);
            problem.wants_lost = true;
            set_layouts(&problem, k % 2 ? PACKED : SEPARATE);
            check_both_modes(&problem, ALSO_FROM_HOST);
            arena_clear();
        }
    }
}

Test(deposit, every_combination_of_weights_mask_scale_volume_and_add) {
    enum { WEIGHTS = 1, MASK = 2, SCALE = 4, VOLUME = 8, ADD = 16, NO_VALUES = 32, END = 64 };
    for (int chosen = 0; chosen < END; chosen += (int)full_or_quick(1, 7)) {
        for (int dimensions = 1; dimensions <= 3; dimensions++) {
            const int kernel = (int)random_below(B_SPLINES + 2);
            const silt_grid grid = small_grid(dimensions, kernel, (int)random_below(EDGE_KINDS), 1);
            const silt_type type = VALUE_TYPES[random_below(chosen & NO_VALUES ? 2 : 4)];
            Problem problem = random_deposit(grid, type, dimensions, 300);
            problem.wants_lost = true;
            problem.options.scale = chosen & SCALE ? -1.602176634e-3 : 0;
            problem.options.per_volume = (chosen & VOLUME) != 0;
            if (chosen & NO_VALUES) {
                problem.values = (Table){0};
            }
            if (chosen & WEIGHTS) {
                add_weights(&problem);
                table_randomize(&problem.weights, -1, 2);
            }
            if (chosen & MASK) {
                add_mask(&problem);
            }
            if (chosen & ADD) {
                add_to_random(&problem);
            }
            check_both_modes(&problem, ALSO_FROM_HOST);
            arena_clear();
        }
    }
}

Test(deposit, narrow_and_integer_values_widen_into_float64) {
    static const silt_type types[] = {SILT_FLOAT32, SILT_COMPLEX64, SILT_INT8,
                                      SILT_UINT8,   SILT_INT16,     SILT_UINT16,
                                      SILT_INT32,   SILT_UINT32,    SILT_INT64};
    for (int k = 0; k < COUNT_OF(types); k++) {
        Problem problem = random_deposit(small_grid(1 + k % 3, 1 + k % 4, k, 1), types[k], 2, 300);
        problem.result_type = types[k] == SILT_COMPLEX64 ? SILT_COMPLEX128 : SILT_FLOAT64;
        problem.weights = table_rows(REAL_TYPES[k % 2], 1, problem.count);
        table_randomize(&problem.weights, 0.5, 2);
        check_both_modes(&problem, LIKE_SIZED | ALSO_FROM_HOST);
        arena_clear();
    }
}

static void every_layout_of_every_array(void) {
    for (int dimensions = 1; dimensions <= 3; dimensions++) {
        for (Layout layout = PACKED; layout < LAYOUTS; layout++) {
            for (int type = 0; type < full_or_quick(COUNT_OF(VALUE_TYPES), 1); type++) {
                const silt_grid grid = small_grid(dimensions, 1 + type, (int)layout, 1);
                Problem problem = random_deposit(grid, VALUE_TYPES[type], 3, 300);
                add_weights(&problem);
                add_mask(&problem);
                if ((type + dimensions) % 2) {
                    add_to_random(&problem);
                }
                set_layouts(&problem, layout);
                check_both_modes(&problem, ALSO_FROM_HOST);
                arena_clear();
            }
        }
    }
}

static void a_stride_of_zero_repeats_a_component(void) {
    Problem problem = random_deposit(small_grid(2, 3, 0, 1), SILT_FLOAT32, 2, 500);
    for (int64_t row = 0; row < problem.count; row++) {
        table_set(&problem.values, row, 1, 2.5);
    }
    const Reference *reference = reference_solve(&problem);
    FOR_ALL_BACKENDS(backend) {
        const Table constant = ROWS(SILT_FLOAT32, 1, 2.5);
        Call call = call_stage(&problem, backend);
        const silt_component columns[] = {{call.values.array.data, {2}},
                                          {stage(&constant, PACKED, backend).array.data, {0}}};
        call.particles.values = (silt_array){.components = 2, .separate = columns};
        require_ok(call_library(&call), &call.report);
        const Outcome outcome = {.report = call.report, .result = fetch(&call.samples)};
        require_guarantees(reference, &outcome);
    }
}

Test(deposit, layouts) {
    every_layout_of_every_array();
    a_stride_of_zero_repeats_a_component();
}
