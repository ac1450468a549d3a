/* Sums and counts into bins that an index names. */
#include "check.h"
#include "spread.h"

#include <math.h>
#include <string.h>

static const silt_type INDEX_TYPES[] = {SILT_INT8,  SILT_UINT8,  SILT_INT16, SILT_UINT16,
                                        SILT_INT32, SILT_UINT32, SILT_INT64, SILT_UINT64};

/* The most bins that a type can name, up to a size that needs partitioning. */
static int64_t bins_for(silt_type type) {
    static const int64_t narrow[] = {127, 255, 32767, 65535};
    return type < SILT_INT32 ? narrow[type - SILT_INT8] : 70000;
}

static void counts_by_hand(void) {
    for (int k = 0; k < COUNT_OF(INDEX_TYPES); k++) {
        const silt_type type = INDEX_TYPES[k];
        Problem problem =
            index_problem(4, ROWS(type, 1, 0, 1, 2, 0, 2, 2, 2, 0, 0, 0, 0), (Table){0});
        CHECK_ANSWER(&problem, 0, 6, 1, 4, 0);
        problem.result_type = SILT_FLOAT32;
        CHECK_ANSWER(&problem, 0, 6, 1, 4, 0);

        problem = index_problem(4, ROWS(type, 1, 1, 4, 4), (Table){0});
        problem.options.index_base = 1;
        CHECK_ANSWER(&problem, 0, 1, 0, 0, 2);
    }
}

static void ones_do_not_stall_in_a_float32_bin(void) {
    const int64_t count = full_or_quick(1 << 27, 1 << 15);
    const Problem one_row = index_problem(2, ROWS(SILT_INT32, 1, 1), ROWS(SILT_FLOAT32, 1, 1));
    const Table answer = ROWS(SILT_FLOAT32, 1, 0, count);
    FOR_BACKENDS(backend) {
        Call call = call_stage(&one_row, backend);
        const Table ones = table_rows(SILT_UINT8, 1, count);
        memset(ones.data, 1, (size_t)count);
        void *indices = backend_allocate(backend, (size_t)count);
        backend_copy(backend, indices, ones.data, (size_t)count);
        const silt_component constant = {call.values.array.data, {0}};
        call.particles =
            SILT_PARTICLES(.count = count, .indices = {.data = indices, .type = SILT_UINT8},
                           .values = {.separate = &constant});
        require_ok(call_library(&call), &call.report);
        const Table result = fetch(&call.samples);
        require_same_bits(&result, &answer, "the sum");
    }
}

Test(by_index, counts_are_exact) {
    counts_by_hand();
    ones_do_not_stall_in_a_float32_bin();
}

Test(by_index, every_index_type_value_type_and_option) {
    static const silt_type types[] = {SILT_FLOAT32, SILT_FLOAT64, SILT_COMPLEX64, SILT_COMPLEX128};
    static const int components[] = {1, 3, 2, 64, 4, 5, 9};
    for (int variant = 0; variant < full_or_quick(64, 8); variant++) {
        const silt_type index_type = INDEX_TYPES[variant % 8];
        const int width = components[variant % COUNT_OF(components)];
        const int64_t bins = width > 4 ? 100 : bins_for(index_type);
        const int64_t count = full_or_quick(3000, 500);
        const int base = random_chance(0.5);
        Problem problem =
            index_problem(bins, table_rows(index_type, 1, count),
                          random_values(types[(variant + variant / 8) % 4], width, count));
        table_randomize(&problem.indices, base, (double)bins + base);
        problem.options.index_base = base;
        problem.options.scale = random_chance(0.3) ? 1e-7 : 0;
        if (random_chance(0.5)) {
            add_weights(&problem);
        }
        if (random_chance(0.5)) {
            add_mask(&problem);
        }
        if (random_chance(0.3)) {
            add_to_random(&problem);
        }
        set_layouts(&problem, random_below(LAYOUTS));
        check(&problem, LIKE_SIZED | ALSO_FROM_HOST);
        problem.options.accumulation = SILT_FLOAT;
        check(&problem, 0);
        arena_clear();
    }
}

static void an_index_out_of_range_is_named_or_skipped(void) {
    static const struct {
        silt_type type;
        int base;
        long double index;
    } cases[] = {
        {SILT_INT32, 0, 200},         {SILT_INT32, 0, -1},
        {SILT_INT32, 1, 0},           {SILT_INT32, 1, 201},
        {SILT_INT32, 1, INT32_MIN},   {SILT_INT8, 0, -100},
        {SILT_UINT8, 0, 255},         {SILT_UINT8, 1, 0},
        {SILT_INT16, 0, -32768},      {SILT_UINT32, 0, UINT32_MAX},
        {SILT_INT64, 0, 0x1p32L + 1}, {SILT_INT64, 1, INT64_MIN},
        {SILT_UINT64, 0, UINT64_MAX}, {SILT_UINT64, 1, 0x1p63L + 2},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        name_case("index %.0Lf with base %d", cases[k].index, cases[k].base);
        Problem problem =
            index_problem(200, ROWS(cases[k].type, 1, 1, 2, cases[k].index, 3, cases[k].index),
                          k % 2 ? random_values(SILT_FLOAT32, 2, 5) : (Table){0});
        problem.options.index_base = cases[k].base;
        check_invalid_row(&problem, 2);
        problem.options.skip_invalid = 1;
        check(&problem, ALSO_FROM_HOST);
        arena_clear();
    }
}

static Problem histograms(int features, int64_t bins, silt_type type, int64_t count) {
    const silt_type index_type = bins <= 256 ? SILT_UINT8 : SILT_INT32;
    Problem problem = index_problem(bins, random_indices(index_type, features, count, bins),
                                    random_values(type, 3, count));
    add_mask(&problem);
    return problem;
}

Test(by_index, many_histograms_in_one_pass) {
    Problem problem = histograms(100, 256, SILT_FLOAT32, full_or_quick(6000, 300));
    check(&problem, LIKE_SIZED | ALSO_FROM_HOST);
    problem.options.accumulation = SILT_FLOAT;
    check(&problem, 0);

    static const int64_t shapes[][2] = {{2, 1}, {7, 20000}, {33, 255}, {300, 4}, {3, 1000}};
    for (int variant = 0; variant < full_or_quick(25, 5); variant++) {
        arena_clear();
        const int64_t *shape = shapes[(variant + variant / 5) % 5];
        problem =
            histograms((int)shape[0], shape[1], variant % 2 ? SILT_FLOAT64 : SILT_FLOAT32, 500);
        set_reduce(&problem, variant % 5);
        set_layouts(&problem, variant % LAYOUTS);
        add_weights(&problem);
        check(&problem, 0);
    }
}

static void a_bad_index_costs_only_its_own_histogram(void) {
    Problem problem = index_problem(2, ROWS(SILT_INT32, 3, 0, 1, 1, 1, 0, 0, 1, 1, 2),
                                    ROWS(SILT_FLOAT32, 1, 1, 10, 100));
    check_invalid_row(&problem, 2);
    problem.options.skip_invalid = 1;
    CHECK_ANSWER(&problem, 0, 1, 110, 10, 101, 10, 1);
    check(&problem, 0);

    for (silt_reduce reduce = SILT_SUM; reduce <= SILT_COUNT; reduce++) {
        problem = index_problem(5000, random_indices(SILT_INT32, 4, 100, 5000),
                                random_values(SILT_FLOAT32, 2, 100));
        table_set(&problem.indices, 40, 3, 5000);
        table_set(&problem.indices, 60, 1, -1);
        set_reduce(&problem, reduce);
        check_invalid_row(&problem, 40);
        problem.options.skip_invalid = 1;
        check(&problem, 0);
    }
}

Test(by_index, bad_indices) {
    an_index_out_of_range_is_named_or_skipped();
    a_bad_index_costs_only_its_own_histogram();
}

static void integer_sums_are_exact(void) {
    static const int64_t sizes[] = {1, 100, 50000};
    for (silt_type type = SILT_INT8; type <= SILT_INT64; type++) {
        for (int k = 0; k < COUNT_OF(sizes); k++) {
            Problem problem =
                random_histogram(sizes[k], type, 1 + 2 * k, full_or_quick(20000, 1000));
            if (type % 2) {
                add_to_random(&problem);
            }
            check(&problem, 0);
            arena_clear();
        }
    }
    name_case("partial sums may leave the range if the total is within it");
    const Problem problem = index_problem(
        3, ROWS(SILT_INT32, 1, 0, 0, 0, 1, 1, 2, 2),
        ROWS(SILT_INT64, 1, INT64_MAX, INT64_MAX, -INT64_MAX, INT64_MIN + 1, -1, 0x1p53L, 1));
    const Table answer = ROWS(SILT_INT64, 1, INT64_MAX, INT64_MIN, 0x1p53L + 1);
    check_answer(&problem, &answer, 0);
}

static void an_integer_sum_that_overflows_is_reported(void) {
    const Table two = ROWS(SILT_INT32, 1, 0, 0);
    Problem problems[] = {
        index_problem(1, two, ROWS(SILT_INT64, 1, INT64_MAX, 1)),
        index_problem(1, two, ROWS(SILT_INT64, 1, INT64_MIN, -1)),
        index_problem(1, (Table){0}, ROWS(SILT_INT64, 1, 0x1p62L, 0x1p62L, 0x1p62L, 0x1p62L)),
        index_problem(1, two, ROWS(SILT_INT8, 1, 1, 1)),
    };
    problems[3].options.add = 1;
    problems[3].samples = ROWS(SILT_INT64, 1, INT64_MAX - 1);
    for (int k = 0; k < COUNT_OF(problems); k++) {
        FOR_ALL_BACKENDS(backend) {
            name_case("%d", k);
            const Outcome outcome = attempt(&problems[k], backend);
            require_error(outcome.status, &outcome.report, SILT_ERROR_OVERFLOW, "range|overflow");
        }
    }
}

Test(by_index, integer_sums) {
    integer_sums_are_exact();
    an_integer_sum_that_overflows_is_reported();
}

Test(by_index, with_no_indices_the_whole_array_is_reduced) {
    Problem problem = index_problem(1, (Table){0}, ROWS(SILT_FLOAT64, 2, 1, -8, 4, 2, 7, 3));
    CHECK_ANSWER(&problem, 0, 12, -3);
    set_reduce(&problem, SILT_MEAN);
    CHECK_ANSWER(&problem, 0, 4, -1);
    set_reduce(&problem, SILT_MIN);
    CHECK_ANSWER(&problem, 0, 1, -8);
    set_reduce(&problem, SILT_COUNT);
    problem.mask = ROWS(SILT_UINT8, 1, 255, 0, 2);
    CHECK_ANSWER(&problem, 0, 2);

    const int64_t counts[] = {0, 1, 1025, full_or_quick(300001, 9001)};
    for (int k = 0; k < COUNT_OF(counts); k++) {
        for (silt_reduce reduce = SILT_SUM; reduce <= SILT_COUNT; reduce++) {
            problem = index_problem(1, (Table){0}, random_values(SILT_FLOAT32, 1, counts[k]));
            set_reduce(&problem, reduce);
            check(&problem, ALSO_FROM_HOST);
            arena_clear();
        }
    }
}

Test(by_index, rows_wider_than_a_grid_s) {
    static const Layout layouts[] = {PACKED, PADDED, FORTRAN, REVERSED};
    for (int seed = 0; seed < seed_count(24, 8); seed++) {
        Problem problem =
            random_histogram(1 + random_below(9), seed % 2 ? SILT_FLOAT64 : SILT_FLOAT32,
                             65 + (int)random_below(60), 50);
        fill_with_spread(&problem.values, (Octaves){-100, 100}, true);
        set_layouts(&problem, layouts[seed / 2 % COUNT_OF(layouts)]);
        if (seed % 3 == 0) {
            add_weights(&problem);
            add_mask(&problem);
            add_to_random(&problem);
        }
        if (seed % 7 == 4 && seed % 3 != 0)
            set_reduce(&problem, seed % 2 ? SILT_MAX : SILT_MEAN);
        name_case("seed %d", seed);
        check_in_any_order(&problem);
    }
}

/* The CPU adds packed rows in one pass where that is exact, and other layouts in two. */
Test(by_index, packed_wide_rows_have_the_long_sums_bits) {
    for (int seed = 0; seed < seed_count(96, 12); seed++) {
        const bool wide = seed % 3 > 0;
        Problem problem =
            random_histogram(1 + random_below(4), wide ? SILT_FLOAT64 : SILT_FLOAT32,
                             (wide ? 8 : 17) + (int)random_below(30), seed % 2 ? 20 : 600);
        problem.result_type = wide || seed % 4 < 3 ? SILT_FLOAT64 : SILT_FLOAT32;
        fill_with_spread(&problem.values, (Octaves){-(int)random_below(16) - (wide ? 30 : 18), 0},
                         true);
        if (seed % 6 == 1)
            add_weights(&problem);
        set_layouts(&problem, FORTRAN);
        const Table expected = solve(&problem, &BACKENDS[CPU]).result;
        name_case("seed %d", seed);
        set_layouts(&problem, seed % 4 ? PACKED : PADDED);
        problem.options.result_is_new = seed % 5 < 2;
        check_bits(&problem, &expected, "packed rows");
    }
}

Test(by_index, a_bad_wide_row_is_named_or_skipped_whole) {
    for (int columns = 100; columns >= 8; columns /= 3) {
        Problem problem =
            random_histogram(3, columns < 16 ? SILT_FLOAT64 : SILT_FLOAT32, columns, 41);
        name_case("%d columns", columns);
        table_set(&problem.values, 11, columns - 1, NAN);
        table_set(&problem.indices, 30, 0, 3);
        check_invalid_row(&problem, 11);
        problem.options.skip_invalid = 1;
        check(&problem, ALSO_FROM_HOST);
        problem.options.result_is_new = 1;
        check(&problem, ALSO_FROM_HOST);
    }
}

/* More rows than a running sum takes. */
Test(by_index, a_crowded_bin_of_wide_rows) {
    const Problem problem = random_histogram(1, SILT_FLOAT64, 65, 9000);
    check(&problem, 0);
}

Test(by_index, points_find_their_bins_between_even_and_uneven_edges) {
    const double even[] = {0, 1, 2, 3}, uneven[] = {-INFINITY, 0, 0, 0.5, 9}, falling[] = {0, 2, 1};
    const float given[][2] = {{0, -5}, {1, 0}, {3, 9}, {2.5F, 0.5F}, {3.5F, 0}, {1, NAN}};
    const int32_t expected[] = {0, 6, 11, 11, -1, -1};
    enum { POINTS = COUNT_OF(expected) };
    FOR_ALL_BACKENDS(backend) {
        silt_edges edges[] = {{4, even}, {5, uneven}};
        const silt_array points = {.data = backend_allocate(backend, sizeof given),
                                   .components = 2};
        const silt_array bins = {.data = backend_allocate(backend, sizeof expected),
                                 .type = SILT_INT32};
        const silt_options options = options_for(backend);
        uint8_t *mask = backend_allocate(backend, POINTS), inside[POINTS];
        silt_report report = SILT_REPORT();
        int32_t found[POINTS];
        backend_copy(backend, points.data, given, sizeof given);
        require_ok(silt_digitize(POINTS, &points, edges, &bins, mask, &options, &report), &report);
        backend_copy(backend, found, bins.data, sizeof found);
        backend_copy(backend, inside, mask, sizeof inside);
        for (int point = 0; point < POINTS; point++)
            cr_assert_eq(inside[point] ? found[point] : -1, expected[point]);
        edges[1] = (silt_edges){3, falling};
        require_error(silt_digitize(POINTS, &points, edges, &bins, mask, &options, &report),
                      &report, SILT_ERROR_ARGUMENT, "axis 1 are out of order");
    }
}
