#include "invariants.h"

#include "call.h"
#include "cloud.h"
#include "expect.h"

#include <math.h>

typedef struct Total {
    long double value, magnitude;
} Total;

static void add_to(Total *total, long double term) {
    total->value += term;
    total->magnitude += fabsl(term);
}

static void require_equal_totals(Total a, Total b, silt_type type, const char *law) {
    const long double accuracy = type_is_single(type) ? 1e-6 : 1e-13;
    REQUIRE(fabsl(a.value - b.value) <= accuracy * (a.magnitude + b.magnitude),
            "%s: %.17Lg against %.17Lg", law, a.value, b.value);
}

static Total inner_product(const Table *a, const Table *b, int channel) {
    Total total = {0, 0};
    for (int64_t place = 0; place < table_places(a); place++) {
        add_to(&total, table_get(a, place, channel) * table_get(b, place, channel));
    }
    return total;
}

void check_adjoint(const Problem *deposit, const Problem *gather) {
    FOR_BACKENDS(backend) {
        const Table grid = solve(deposit, backend).result;
        const Table rows = solve(gather, backend).result;
        for (int channel = 0; channel < table_channels(&grid); channel++) {
            require_equal_totals(inner_product(&grid, &gather->samples, channel),
                                 inner_product(&rows, &deposit->values, channel), grid.type,
                                 "adjointness");
        }
    }
}

static bool is_deposited(const Problem *problem, int64_t row) {
    bool inside = !problem->mask.data || table_get(&problem->mask, row, 0) != 0;
    for (int d = 0; d < problem->grid.dimensions; d++) {
        const silt_axis *axis = &problem->grid.axes[d];
        const long double x = table_get(&problem->positions, row, d);
        inside &= axis->boundary == SILT_PERIODIC || (x >= axis->lower && x <= axis->upper);
    }
    return inside;
}

static Total total_given(const Problem *problem, int channel) {
    const long double scale = problem->options.scale != 0 ? problem->options.scale : 1;
    Total total = {0, 0};
    for (int64_t row = 0; row < problem->count; row++) {
        const long double weight = problem->weights.data ? table_get(&problem->weights, row, 0) : 1;
        if (is_deposited(problem, row)) {
            add_to(&total, scale * weight * table_get(&problem->values, row, channel));
        }
    }
    return total;
}

void check_conserved(const Problem *deposit) {
    Problem problem = *deposit;
    problem.wants_lost = true;
    FOR_BACKENDS(backend) {
        const Outcome outcome = solve(&problem, backend);
        for (int channel = 0; channel < table_channels(&outcome.result); channel++) {
            Total found = {0, 0};
            add_to(&found, outcome.lost[channel]);
            for (int64_t place = 0; place < table_places(&outcome.result); place++) {
                const long double volume =
                    problem.options.per_volume ? sample_volume(&problem.grid, place) : 1;
                add_to(&found, volume * table_get(&outcome.result, place, channel));
            }
            require_equal_totals(found, total_given(&problem, channel), outcome.result.type,
                                 "conservation");
        }
    }
}
