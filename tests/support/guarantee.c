#include "guarantee.h"

#include "cloud.h"
#include "expect.h"

#include <float.h>
#include <math.h>

/* A tolerance of 0 asks for the very number, with its sign if it is an extreme. */
typedef struct Estimate {
    long double value, tolerance;
} Estimate;

long double sample_bound(const Problem *problem, long double touching) {
    const bool single = type_is_single(problem->result_type);
    const double on_grid = single ? 1e-5 : 1e-12, by_index = single ? 1e-6 : 1e-14;
    return (problem->operation == ACCUMULATE ? by_index : on_grid) *
           fmaxl(touching, type_least_normal(problem->result_type));
}

/* Of the call's largest term. Where terms are of like size, this is far tighter than that bound. */
static double relative_quantum(const Problem *problem) {
    const bool single = type_is_single(problem->result_type);
    if (single && problem->values.components > SILT_MAX_COMPONENTS) {
        return 0x1p-49; /* wide rows have sums of their own */
    }
    if (problem->operation == ACCUMULATE) {
        return single ? 0x1p-52 : 0x1p-78;
    }
    return single ? 0x1p-27 : 0x1p-52;
}

static bool adds_floats(const Problem *problem) {
    return problem->options.accumulation == SILT_FLOAT || problem->operation == GATHER;
}

static long double sum_tolerance(const Reference *reference, const Tally *tally, int channel) {
    const Problem *problem = reference->problem;
    if (type_is_integer(problem->result_type)) {
        return 0;
    }
    const long double per_term =
        adds_floats(problem) ? (long double)type_roundoff(problem->result_type) * tally->magnitude
                             : (long double)relative_quantum(problem) * reference->largest[channel];
    /* The reference's own sum rounds too. */
    return tally->rounding + tally->terms * (per_term + LDBL_EPSILON / 2 * tally->magnitude);
}

static long double scale_of(const Problem *problem) {
    return problem->options.scale != 0 ? problem->options.scale : 1;
}

/* Narrowing the result rounds once. Before that, in float64, so does joining a wide sum's words,
 * twice, and each factor. */
static long double final_rounding(const Problem *problem, long double size) {
    if (type_is_integer(problem->result_type)) {
        return 0;
    }
    const int float64_steps =
        2 + (problem->options.scale != 0) + 12 * !!problem->options.per_volume;
    const double smallest = type_is_single(problem->result_type) ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    return fabsl(size) * (type_roundoff(problem->result_type) + float64_steps * 0x1p-53) + smallest;
}

static Estimate estimate_sum(const Reference *reference, int64_t place, int channel) {
    const Problem *problem = reference->problem;
    const Tally *tally = reference_tally(reference, place, channel);
    const long double held =
        problem->options.add ? table_get(&problem->samples, place, channel) : 0;
    if (tally->terms == 0) {
        return (Estimate){held, 0};
    }
    long double factor = scale_of(problem);
    if (problem->options.per_volume && problem->operation != GATHER) {
        factor /= sample_volume(&problem->grid, place);
    }
    long double tolerance = fabsl(factor) * sum_tolerance(reference, tally, channel);
    if (adds_floats(problem)) {
        /* Each add may meet what was held, and each term may carry the factor. */
        tolerance += tally->terms * fabsl(held) * type_roundoff(problem->result_type) +
                     final_rounding(problem, factor * tally->magnitude);
    }
    /* On a grid, neighbouring regions' sums may cancel, so their own sizes set the rounding. */
    const long double size =
        problem->operation == ACCUMULATE ? fabsl(tally->value) : tally->magnitude;
    tolerance += final_rounding(problem, fabsl(held) + fabsl(factor) * size);
    if (!adds_floats(problem)) {
        tolerance = fminl(tolerance, sample_bound(problem, fabsl(factor) * tally->touching) +
                                         final_rounding(problem, held));
    }
    return (Estimate){held + factor * tally->value, tolerance};
}

static Estimate estimate_extreme(const Reference *reference, int64_t place, int channel) {
    const Problem *problem = reference->problem;
    const silt_reduce reduce = problem->options.reduce;
    const Tally *tally = reference_tally(reference, place, channel);
    long double held = NAN;
    if (problem->options.add) {
        held = table_get(&problem->samples, place, channel);
    } else if (type_is_integer(problem->result_type)) {
        held = reduce == SILT_MIN ? INT64_MAX : INT64_MIN;
    }
    if (tally->terms == 0) {
        return (Estimate){held, 0};
    }
    return (Estimate){isnan(held) ? tally->value : extreme_of(reduce, held, tally->value), 0};
}

/* An infinite tolerance marks a denominator that rounding alone may have made 0. */
static Estimate estimate_mean(const Reference *reference, int64_t place, int channel) {
    const Problem *problem = reference->problem;
    const int last = reference->channels - 1;
    const Tally *above = reference_tally(reference, place, channel);
    const Tally *below = reference_tally(reference, place, last);
    if (below->terms == 0) {
        return (Estimate){NAN, 0};
    }
    const long double doubt = sum_tolerance(reference, below, last);
    const long double divisor = fabsl(below->value);
    if (divisor <= (adds_floats(problem) ? doubt : below->rounding)) {
        return (Estimate){0, INFINITY};
    }
    const long double mean = above->value / below->value, scale = scale_of(problem);
    long double tolerance = INFINITY;
    if (divisor > doubt) {
        const long double error = sum_tolerance(reference, above, channel) + fabsl(mean) * doubt;
        tolerance =
            fabsl(scale) * error / (divisor - doubt) + 3 * final_rounding(problem, scale * mean);
    }
    if (!adds_floats(problem)) {
        const long double cancellation = below->magnitude / divisor; /* 1 with no negative weight */
        const long double touching = fabsl(scale) * above->touching / divisor;
        tolerance = fminl(tolerance, sample_bound(problem, touching) * cancellation);
    }
    return (Estimate){scale * mean, tolerance};
}

static bool wants_extreme(const Problem *problem) {
    return problem->options.reduce == SILT_MIN || problem->options.reduce == SILT_MAX;
}

static Estimate estimate(const Reference *reference, int64_t place, int channel) {
    if (wants_extreme(reference->problem)) {
        return estimate_extreme(reference, place, channel);
    }
    return reference->problem->options.reduce == SILT_MEAN
               ? estimate_mean(reference, place, channel)
               : estimate_sum(reference, place, channel);
}

static bool agrees(long double actual, Estimate expected, bool with_sign) {
    if (actual == expected.value) {
        return !with_sign || !signbit(actual) == !signbit(expected.value);
    }
    if (isnan(actual)) {
        return isnan(expected.value) || isinf(expected.tolerance);
    }
    return fabsl(actual - expected.value) <= expected.tolerance;
}

void require_sample(const Reference *reference, const Table *result, int64_t place, int channel) {
    const Problem *problem = reference->problem;
    const long double actual = table_get(result, place, channel);
    const Estimate expected = estimate(reference, place, channel);
    REQUIRE(agrees(actual, expected, wants_extreme(problem)),
            "place %lld, channel %d is %.17Lg, expected %.17Lg within %.3Lg from %lld terms",
            (long long)place, channel, actual, expected.value, expected.tolerance,
            (long long)reference_tally(reference, place, channel)->terms);
    if (problem->options.reduce == SILT_MEAN && problem->options.scale == 0 && !isnan(actual)) {
        REQUIRE(actual >= rounded_to(result->type, reference->lowest[channel]) &&
                    actual <= rounded_to(result->type, reference->highest[channel]),
                "the mean %.17Lg at place %lld, channel %d is outside %.17Lg to %.17Lg", actual,
                (long long)place, channel, reference->lowest[channel], reference->highest[channel]);
    }
}

void require_counts(const silt_report *actual, const silt_report *expected) {
#define COUNTS_FORMAT "%lld used, %lld outside, %lld unselected, %lld invalid from row %lld"
#define COUNTS(report)                                                                             \
    (long long)(report)->used, (long long)(report)->outside, (long long)(report)->unselected,      \
        (long long)(report)->invalid, (long long)(report)->first_invalid
    REQUIRE(actual->used == expected->used && actual->outside == expected->outside &&
                actual->unselected == expected->unselected &&
                actual->invalid == expected->invalid &&
                actual->first_invalid == expected->first_invalid,
            COUNTS_FORMAT "; expected " COUNTS_FORMAT, COUNTS(actual), COUNTS(expected));
}

static void require_lost(const Reference *reference, const double *lost) {
    const long double scale = scale_of(reference->problem);
    for (int channel = 0; channel < reference->channels; channel++) {
        const Tally *tally = &reference->lost[channel];
        /* It is summed in float64, in any order. */
        const long double tolerance = sum_tolerance(reference, tally, channel) +
                                      (tally->terms + 1) * 0x1p-53L * tally->magnitude;
        REQUIRE(fabsl(lost[channel] - scale * tally->value) <= fabsl(scale) * tolerance,
                "channel %d lost %.17g, expected %.17Lg within %.3Lg", channel, lost[channel],
                scale * tally->value, fabsl(scale) * tolerance);
    }
}

void require_guarantees(const Reference *reference, const Outcome *outcome) {
    require_counts(&outcome->report, &reference->counts);
    const int64_t places = table_places(&outcome->result);
    const int channels = table_channels(&outcome->result);
    for (int64_t place = 0; place < places; place++) {
        for (int channel = 0; channel < channels; channel++) {
            require_sample(reference, &outcome->result, place, channel);
        }
    }
    if (reference->problem->wants_lost) {
        require_lost(reference, outcome->lost);
    }
}

void require_l2_accuracy(const Reference *reference, const Table *result) {
    const double limit = type_is_single(result->type) ? 1e-6 : 1e-13;
    for (int channel = 0; channel < table_channels(result); channel++) {
        long double error = 0;
        long double norm = 0;
        for (int64_t place = 0; place < table_places(result); place++) {
            const long double expected = estimate(reference, place, channel).value;
            const long double difference = table_get(result, place, channel) - expected;
            error += difference * difference;
            norm += expected * expected;
        }
        REQUIRE(norm > 0 && sqrtl(error / norm) <= limit,
                "channel %d has a relative L2 error of %.3Lg, over %g", channel,
                sqrtl(error / norm), limit);
    }
}
