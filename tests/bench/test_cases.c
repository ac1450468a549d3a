/* The benchmark's cases at small sizes: results are checked here, never times. */
#include "app/bench/cases.h"
#include "app/bench/measure.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int cases_with_the_sweep(void) { return bench_case_count() + bench_sweep_count(); }

static bench_case shrunk(int index) {
    bench_case spec = index < bench_case_count()
                          ? bench_case_at(index, SILT_BACKEND_CPU)
                          : bench_sweep_at(index - bench_case_count(), SILT_BACKEND_CPU);
    if (spec.steps > 0) {
        for (int axis = 0; axis < spec.dimensions; axis++)
            spec.count = spec.count / spec.cells * 10;
        spec.cells = 10;
        spec.steps = 8;
        return spec;
    }
    spec.count = spec.shape == SILT_WENDLAND_C2 ? 301 : 3001;
    spec.cells = spec.dimensions > 1 ? 24 : spec.cells / 100 * 3;
    spec.bins = spec.bins > 70000 ? 70000 : spec.bins;
    return spec;
}

static const bench_machine *untimed_original;

/* A long time keeps the number of runs at its least. */
static bench_failure claim_long_time(bench_work work, void *context, double *ms) {
    bench_failure failure = untimed_original->time(work, context, ms);
    *ms = 100;
    return failure;
}

static bench_machine untimed(const bench_machine *original) {
    bench_machine machine = *original;
    untimed_original = original;
    machine.time = claim_long_time;
    return machine;
}

static void expect_every_case_right(const bench_machine *original) {
    const bench_machine machine = untimed(original);
    const char *quick = getenv("SILT_TEST_QUICK");
    for (int i = 0; i < cases_with_the_sweep(); i += quick && strcmp(quick, "1") == 0 ? 3 : 1) {
        const bench_case spec = shrunk(i);
        const bench_outcome outcome = bench_measure_case(&machine, &spec, 1);
        cr_expect_str_empty(outcome.failure, "%s: %s", spec.name, outcome.failure);
        cr_expect_leq(outcome.error, spec.steps > 0 ? 1e-5 : 1e-6, "%s", spec.name);
    }
}

Test(bench, every_case_is_right_on_the_cpu) { expect_every_case_right(bench_cpu()); }

Test(bench, every_case_is_right_on_the_gpu) {
#if defined(SILT_HAS_GPU)
    if (silt_device_count(NULL) > 0) {
        expect_every_case_right(bench_gpu());
        return;
    }
#endif
    const char *required = getenv("SILT_REQUIRE_GPU");
    cr_assert(!required || strcmp(required, "1") != 0, "SILT_REQUIRE_GPU=1, and there is no GPU");
    cr_skip_test("no GPU");
}

Test(bench, the_floor_is_the_input_and_the_grid) {
    const bench_machine machine = untimed(bench_cpu());
    const bench_case spec = shrunk(0);
    const double bytes = 3001 * (12 + 12) + 24 * 24 * 24 * 12;
    cr_expect_eq(bench_measure_case(&machine, &spec, 4).floor_ms, bytes / 4);
}

Test(bench, a_plasma_has_a_time_per_step_a_floor_and_no_baseline) {
    const bench_machine machine = untimed(bench_cpu());
    int index = 0;
    while (shrunk(index).steps == 0)
        index++;
    const bench_case spec = shrunk(index + 1);
    const bench_outcome outcome = bench_measure_case(&machine, &spec, 4);
    cr_expect_str_eq(spec.name, "pic-quadratic");
    cr_expect_eq(outcome.ms, 100.0 / 4);
    cr_expect_eq(outcome.floor_ms, 1000.0 * (32 * 52 + 72) / 4);
    cr_expect(isnan(outcome.baseline_ms));
    cr_expect_gt(outcome.error, 0, "float32 cannot meet Gauss's law exactly");
}

static bench_problem without_last_row(const bench_problem *problem) {
    bench_problem shorter = *problem;
    do
        shorter.spec.count--;
    while (problem->mask && !((const uint8_t *)problem->mask)[shorter.spec.count]);
    return shorter;
}

static bench_failure sum32_losing_a_row(const bench_problem *problem, float *sums) {
    const bench_problem shorter = without_last_row(problem);
    return bench_cpu()->sum32(&shorter, sums);
}

static bench_failure sum64_losing_a_row(const bench_problem *problem, double *sums) {
    const bench_problem shorter = without_last_row(problem);
    return bench_cpu()->sum64(&shorter, sums);
}

Test(bench, one_row_of_difference_from_the_reference_fails_every_deposit) {
    bench_machine machine = untimed(bench_cpu());
    machine.sum64 = sum64_losing_a_row;
    for (int i = 0; i < bench_case_count(); i++) {
        const bench_case spec = shrunk(i);
        if (spec.steps > 0)
            continue;
        const bench_outcome outcome = bench_measure_case(&machine, &spec, 1);
        cr_expect(strstr(outcome.failure, "library's result is wrong"), "%s", spec.name);
    }
}

static bench_case named(const char *name) {
    int index = 0;
    while (strcmp(bench_case_at(index, SILT_BACKEND_CPU).name, name) != 0)
        cr_assert_lt(++index, bench_case_count(), "%s", name);
    return shrunk(index);
}

/* Doubles the faintest sample of the reference, which no norm would notice. */
static bench_failure sum64_with_a_faint_error(const bench_problem *problem, double *sums) {
    bench_failure failure = bench_cpu()->sum64(problem, sums);
    double faintest = INFINITY;
    for (int64_t at = 0; at < problem->result_size; at++)
        if (problem->magnitudes[at] > 0 && sums[at] > 0.01 * problem->magnitudes[at])
            faintest = fmin(faintest, sums[at]);
    for (int64_t at = 0; at < problem->result_size && sums == problem->reference; at++)
        sums[at] *= sums[at] == faintest ? 2 : 1;
    return failure;
}

Test(bench, one_faint_sample_fails_a_case_of_wide_values) {
    bench_machine machine = untimed(bench_cpu());
    machine.sum64 = sum64_with_a_faint_error;
    const bench_case specs[] = {named("scalar-wide"), named("bins-wide")};
    for (int i = 0; i < 2; i++) {
        const bench_outcome outcome = bench_measure_case(&machine, &specs[i], 1);
        cr_expect_leq(outcome.error, 1e-6);
        cr_expect(strstr(outcome.failure, "samples err by more"), "%s", outcome.failure);
    }
}

Test(bench, a_named_case_counts_with_no_less_than_the_time_that_its_target_allows) {
    bench_outcome outcome = {.spec = {.other = "b"}, .other_ms = NAN};
    bench_outcome earlier[] = {
        {.spec = {.name = "a"}, .ms = 1},
        {.spec = {.name = "b", .target = 10}, .ms = 4, .baseline_ms = 50, .floor_ms = 0.25}};
    bench_find_other(&outcome, earlier, 1);
    cr_expect(isnan(outcome.other_ms));
    bench_find_other(&outcome, earlier, 2);
    cr_expect_eq(outcome.other_ms, 5);
    bench_outcome strict = {.spec = {.other = "b", .measure = BENCH_OVER_MEASURED}};
    bench_find_other(&strict, earlier, 2);
    cr_expect_eq(strict.other_ms, 4);
    earlier[1].spec.measure = BENCH_OVER_FLOOR;
    bench_find_other(&outcome, earlier, 2);
    cr_expect_eq(outcome.other_ms, 4);
}

Test(bench, lattice_rows_stay_within_three_spacings_of_their_sites) {
    bench_case spec = named("lattice-512");
    spec.count = 8000;
    bench_problem problem;
    cr_assert_null(bench_problem_create(bench_cpu(), &spec, &problem));
    const float *x = problem.positions;
    double farthest = 0;
    for (int row = 0; row < spec.count; row++) {
        const int site[3] = {row / 400, row / 20 % 20, row % 20};
        for (int axis = 0; axis < 3; axis++)
            farthest = fmax(farthest, fabs(remainder(2.0 * *x++ - site[axis], 20)));
    }
    cr_expect_float_eq(farthest, 3, 0.01);
    bench_problem_destroy(bench_cpu(), &problem);
}

Test(bench, the_sweep_has_distinct_names_and_over_a_million_rows) {
    for (silt_backend backend = SILT_BACKEND_CPU; backend <= SILT_BACKEND_GPU; backend++) {
        for (int i = 0; i < bench_sweep_count(); i++) {
            const bench_case spec = bench_sweep_at(i, backend);
            cr_expect_gt(spec.count, 1000000, "%s", spec.name);
            for (int j = 0; j < i; j++) {
                const bench_case other = bench_sweep_at(j, backend);
                cr_expect_str_neq(spec.name, other.name);
            }
        }
    }
}

Test(bench, sorted_rows_go_through_every_cell_in_order) {
    const bench_case spec = {.count = 500,
                             .type = SILT_FLOAT64,
                             .components = 1,
                             .dimensions = 3,
                             .cells = 5,
                             .order = BENCH_SORTED};
    bench_problem problem;
    cr_assert_null(bench_problem_create(bench_cpu(), &spec, &problem));
    const double *x = problem.positions;
    for (int row = 0; row < spec.count; row++, x += 3)
        cr_expect_eq((int)(x[0] / 2) * 25 + (int)(x[1] / 2) * 5 + (int)(x[2] / 2), row / 4);
    bench_problem_destroy(bench_cpu(), &problem);
}

static bench_outcome took(double ms, int64_t count, int64_t cells, int components) {
    return (bench_outcome){
        .spec = {.count = count, .dimensions = 3, .cells = cells, .components = components},
        .ms = ms};
}

Test(bench, growth_is_the_worst_against_a_tenth_of_the_work) {
    const bench_outcome large = took(24, 1000, 32, 8);
    bench_outcome earlier[] = {took(1, 500, 32, 8), took(1, 10, 32, 8),   took(1, 100, 64, 8),
                               took(4, 100, 32, 8), took(3, 1000, 16, 8), took(2, 1000, 32, 1)};
    cr_expect(isnan(bench_growth(&large, earlier, 3)));
    cr_expect_eq(bench_growth(&large, earlier, 4), 6);
    cr_expect_eq(bench_growth(&large, earlier, 5), 10);
    cr_expect_eq(bench_growth(&large, earlier, 6), 15);
    earlier[5].spec.order = BENCH_SORTED;
    cr_expect_eq(bench_growth(&large, earlier, 6), 10);
}

Test(bench, a_baseline_that_skips_work_fails) {
    bench_machine machine = untimed(bench_cpu());
    machine.sum32 = sum32_losing_a_row;
    const bench_case spec = shrunk(0);
    const bench_outcome outcome = bench_measure_case(&machine, &spec, 1);
    cr_expect(strstr(outcome.failure, "baseline's result is wrong"), "%s", outcome.failure);
}
