#include "check.h"

#include <math.h>
#include <stdio.h>

static bool is_reproducible(const Problem *problem) {
    const silt_reduce reduce = problem->options.reduce;
    return problem->options.accumulation != SILT_FLOAT || problem->operation == GATHER ||
           type_is_integer(problem->result_type) || reduce == SILT_MIN || reduce == SILT_MAX;
}

static void require_bits_of_cpu(const Problem *problem, const Backend *backend, const Table *result,
                                Table *on_cpu) {
    if (backend == &BACKENDS[CPU]) {
        *on_cpu = *result;
    } else if (is_reproducible(problem)) {
        require_same_bits(result, on_cpu, "against the CPU");
    }
}

void check(const Problem *problem, unsigned extras) {
    const size_t mark = arena_mark();
    const Reference *reference = reference_solve(problem);
    Table on_cpu = {0};
    for (const Backend *b = BACKENDS; b != backends_end(extras & ALSO_FROM_HOST); b++) {
        const Outcome outcome = solve(problem, b);
        require_guarantees(reference, &outcome);
        if ((extras & LIKE_SIZED) && is_reproducible(problem)) {
            require_l2_accuracy(reference, &outcome.result);
        }
        require_bits_of_cpu(problem, b, &outcome.result, &on_cpu);
    }
    arena_release(mark);
}

static void require_answer(const Table *result, const Table *answer, double tolerance) {
    const int channels = table_channels(result);
    const int64_t count = table_places(answer);
    REQUIRE(count == table_places(result) * channels, "the answer has another size");
    long double largest = 0;
    for (int64_t at = 0; at < count; at++) {
        largest = fmaxl(largest, fabsl(table_get(answer, at, 0)));
    }
    for (int64_t at = 0; at < count; at++) {
        const long double actual = table_get(result, at / channels, (int)(at % channels));
        const long double expected = table_get(answer, at, 0);
        REQUIRE(actual == expected || (isnan(actual) && isnan(expected)) ||
                    fabsl(actual - expected) <= tolerance * largest,
                "number %lld is %.17Lg, expected %.17Lg", (long long)at, actual, expected);
    }
}

/* The variants are the two modes, then for a deposit the same through a plan. */
static int variant_count(const Problem *problem) { return problem->operation == DEPOSIT ? 4 : 2; }

static Problem variant_of(const Problem *problem, int variant) {
    Problem changed = *problem;
    changed.options.accumulation = variant % 2 ? SILT_FLOAT : SILT_REPRODUCIBLE;
    changed.operation = variant < 2 ? problem->operation : PLAN_DEPOSIT;
    return changed;
}

void check_answer(const Problem *problem, const Table *answer, double tolerance) {
    for (int variant = 0; variant < variant_count(problem); variant++) {
        const size_t mark = arena_mark();
        const Problem changed = variant_of(problem, variant);
        Table on_cpu = {0};
        FOR_ALL_BACKENDS(backend) {
            const Table result = solve(&changed, backend).result;
            require_answer(&result, answer, tolerance);
            require_bits_of_cpu(&changed, backend, &result, &on_cpu);
        }
        arena_release(mark);
    }
}

void check_bits(const Problem *problem, const Table *expected, const char *what) {
    FOR_BACKENDS(backend) {
        const size_t mark = arena_mark();
        const Table result = solve(problem, backend).result;
        require_same_bits(&result, expected, what);
        arena_release(mark);
    }
}

void check_in_any_order(const Problem *problem) {
    check(problem, 0);
    const Table expected = solve(problem, &BACKENDS[CPU]).result;
    const Problem shuffled = reordered(problem, random_order(problem->count));
    check_bits(&shuffled, &expected, "shuffled");
}

void check_invalid_row(const Problem *problem, int64_t row) {
    char number[24];
    (void)snprintf(number, sizeof number, " %lld", (long long)row);
    for (int variant = 0; variant < variant_count(problem); variant++) {
        const Problem changed = variant_of(problem, variant);
        FOR_ALL_BACKENDS(backend) {
            const size_t mark = arena_mark();
            const Outcome outcome = attempt(&changed, backend);
            require_error(outcome.status, &outcome.report, SILT_ERROR_PARTICLE, number);
            REQUIRE(outcome.report.first_invalid == row, "the first invalid row is %lld, not %lld",
                    (long long)outcome.report.first_invalid, (long long)row);
            arena_release(mark);
        }
    }
}
