/* The CPU's versions for each set of vector instructions, and sizes on both sides of each point
 * where it changes its strategy. */
#define _POSIX_C_SOURCE 200809L

#include <math.h>

#include "check.h"
#include "vector_limits.h"

TestSuite(cpu, .fini = arena_clear);

static void check_versions(const Problem *problem) {
    limit_vectors(0);
    const Table expected = solve(problem, &BACKENDS[CPU]).result;
    for (int limit = 1; limit < VECTOR_LIMITS; limit++) {
        limit_vectors(limit);
        const Table result = solve(problem, &BACKENDS[CPU]).result;
        require_same_bits(&result, &expected, "narrower vectors");
    }
    check(problem, 0);
    arena_clear();
}

/* Lines of 1 to 32 cells take one to eight vectors. */
Test(cpu, every_version_deposits_the_same_bits) {
    for (int variant = 0; variant < 4 * KERNELS; variant += (int)full_or_quick(1, 7)) {
        name_case("variant %d", variant);
        const int dimensions = 3 - variant % 5 / 2, components = 1 + variant / KERNELS;
        silt_grid grid =
            unit_grid(SILT_LINEAR, 20, dimensions > 1 ? 9 : 0, dimensions > 2 ? 19 : 0);
        set_kernel(&grid, variant % KERNELS);
        for (int d = 0; d < dimensions; d++)
            set_edge_kind(&grid.axes[d], (variant + d) % EDGE_KINDS);
        const silt_type type = (variant + components) % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        Problem problem = random_deposit(grid, type, components, 300);
        if (variant % 3 == 0) {
            add_weights(&problem);
            add_mask(&problem);
        }
        set_layouts(&problem, variant % LAYOUTS);
        set_reduce(&problem, variant % 7 < 5 ? variant % 7 : SILT_SUM);
        problem.options.threads = 1;
        check_versions(&problem);
    }
}

Test(cpu, every_version_accumulates_and_gathers_the_same_bits) {
    for (int variant = 0; variant < full_or_quick(20, 5); variant++) {
        name_case("variant %d", variant);
        const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        Problem problem = random_histogram(variant % 3 ? 50 : 40000, type, 1 + variant / 5, 700);
        set_reduce(&problem, variant % 5);
        check_versions(&problem);
    }
    const Problem deposit = random_deposit(unit_grid(SILT_CUBIC, 9, 8, 7), SILT_FLOAT32, 2, 100);
    const Problem gather = gather_problem(&deposit);
    check_versions(&gather);
}

/* Rows go 8 between drains, 16 a vector, 256 a batch and 16384 a chunk. */
Test(cpu, counts_round_a_vector_a_batch_and_a_chunk) {
    static const int64_t counts[] = {8, 16, 256, 16384};
    for (int k = 0; k < full_or_quick(COUNT_OF(counts), 3); k++)
        for (int offset = -1; offset <= 1; offset++) {
            const int64_t count = counts[k] + offset;
            name_case("%lld rows", (long long)count);
            Problem problem =
                random_deposit(unit_grid(SILT_LINEAR, 40, 20, 33), SILT_FLOAT32, 3, count);
            problem.options.threads = 1;
            check(&problem, 0);
            problem = random_histogram(offset ? 9000 : 5, SILT_FLOAT32, 3, count);
            problem.options.threads = 1;
            check(&problem, 0);
            arena_clear();
        }
}

/* Up to 72 linear stencils, a region delivers only the lines that they touch. */
Test(cpu, sparse_and_dense_regions) {
    for (int variant = 0; variant < 6; variant++) {
        const silt_type type = variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        Problem problem =
            random_deposit(unit_grid(SILT_LINEAR, 16, 16, 16), type, 3, 71 + variant / 2);
        table_randomize(&problem.positions, 0, 16);
        check(&problem, 0);
        /* So few rows can still overflow a narrow word. */
        table_randomize(&problem.positions, 3, 3.01);
        table_fill(&problem.values, variant % 4 < 2 ? 1.999 : -1.999);
        check_versions(&problem);
    }
}

/* The first chunk is in order and stays in place; the second is not, and its terms are larger. */
Test(cpu, chunks_in_and_out_of_order) {
    const int64_t count = 3 * INT64_C(16384);
    Problem problem = random_deposit(unit_grid(SILT_LINEAR, 40000, 0, 0), SILT_FLOAT32, 2, count);
    for (int64_t row = 0; row < count / 3; row++)
        table_set(&problem.positions, row, 0, 2.4 * (double)row);
    table_set(&problem.values, count - 5, 1, 1e6);
    problem.options.threads = 1;
    check(&problem, 0);
}

/* Once every region has terms of some size, only batches with larger ones are looked into. */
Test(cpu, a_late_large_term_sets_its_region_s_quantum) {
    const int64_t count = 2 * INT64_C(16384);
    Problem problem = random_deposit(unit_grid(SILT_LINEAR, 100, 0, 0), SILT_FLOAT32, 2, count);
    table_set(&problem.positions, count - 5, 0, 50);
    table_set(&problem.values, count - 5, 1, 1e9);
    problem.options.threads = 1;
    check(&problem, 0);
}

/* A table's exponents come from the first 512 rows of each chunk, until a larger term turns up. */
Test(cpu, a_late_large_term_sets_a_table_s_quantum) {
    for (int variant = 0; variant < 4; variant++) {
        Problem problem = random_histogram(50, variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32, 2, 40000);
        table_set(&problem.values, 39000, 1, 1e6);
        table_set(&problem.values, 600, 0, NAN);
        problem.options.skip_invalid = 1;
        problem.options.threads = variant < 2 ? 1 : 3;
        check(&problem, 0);
        arena_clear();
    }
}

/* A table beyond a tile's size is not binned if each thread has 4 rows a cell. */
Test(cpu, a_large_table_with_many_rows_gives_the_bits_of_a_binned_one) {
    Problem problem = random_histogram(12000, SILT_FLOAT64, 1, 48000);
    problem.options.threads = 1;
    const Table whole = solve(&problem, &BACKENDS[CPU]).result;
    problem.options.threads = 2;
    const Table binned = solve(&problem, &BACKENDS[CPU]).result;
    require_same_bits(&whole, &binned, "a table that is not binned");
}

/* Few faint rows are listed, and many are read again, by one thread or by several. */
Test(cpu, faint_terms_give_the_same_bits_however_they_are_found) {
    static const int apart[] = {1000, 40, 2};
    for (int variant = 0; variant < 4 * COUNT_OF(apart); variant++) {
        name_case("variant %d", variant);
        const int64_t count = 24000, cells = variant % 4 < 2 ? 16 : 64;
        Problem problem = random_deposit(unit_grid(SILT_LINEAR, cells, 32, 32),
                                         variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32, 2, count);
        table_randomize(&problem.positions, 0, 16);
        for (int64_t row = 0; row < count; row += apart[variant / 4]) {
            table_set(&problem.positions, row, 2, 20 + 1e-4 * (double)row);
            table_set(&problem.values, row, 1, 1e-7 * (double)row / 3e4);
        }
        table_set(&problem.positions, 1, 2, 30);
        problem.options.threads = 1;
        const Table alone = solve(&problem, &BACKENDS[CPU]).result;
        problem.options.threads = 5;
        const Table shared = solve(&problem, &BACKENDS[CPU]).result;
        require_same_bits(&shared, &alone, "several threads");
        check_versions(&problem);
    }
}

/* The combine takes 512 samples of a line at a time. */
Test(cpu, lines_round_a_segment) {
    for (int variant = 0; variant < full_or_quick(3LL * EDGE_KINDS, 3); variant++) {
        silt_grid grid = unit_grid(SILT_QUARTIC, 3, 511 + variant % 3, 0);
        set_edge_kind(&grid.axes[1], variant / 3);
        const Problem problem = random_deposit(grid, SILT_FLOAT32, 2, 2000);
        check(&problem, 0);
        arena_clear();
    }
}
