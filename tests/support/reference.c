#include "reference.h"

#include "arena.h"
#include "cloud.h"

#include <math.h>

typedef enum Fate { USED, UNSELECTED, INVALID, OUTSIDE } Fate;

typedef struct Row {
    long double weight;
    long double values[MAX_CHANNELS + 1]; /* ends in the 1 of a mean's denominator */
    int tap_count;
    Tap taps[MAX_TAPS];
} Row;

static bool is_extreme(const Problem *problem) {
    return problem->options.reduce == SILT_MIN || problem->options.reduce == SILT_MAX;
}

long double extreme_of(silt_reduce reduce, long double a, long double b) {
    const bool a_is_lower = a < b || (a == b && signbit(a));
    return a_is_lower == (reduce == SILT_MIN) ? a : b;
}

static bool read_values(const Reference *reference, int64_t at, Row *row) {
    const Problem *problem = reference->problem;
    const bool counting = counts_rows(problem);
    const bool weighted = problem->weights.data && !counting && !is_extreme(problem);
    const int given = problem->values.data && !counting ? table_channels(&problem->values) : 0;
    row->weight = weighted ? table_get(&problem->weights, at, 0) : 1;
    const bool sums_floats =
        problem->options.accumulation == SILT_FLOAT && problem->options.reduce == SILT_SUM;
    const silt_type product_type = sums_floats ? problem->result_type : SILT_FLOAT64;
    bool valid = true;
    for (int channel = 0; channel < reference->channels; channel++) {
        const long double value = channel < given ? table_get(&problem->values, at, channel) : 1;
        row->values[channel] = value;
        valid &= is_extreme(problem) ? !isnan(value)
                                     : isfinite(rounded_to(product_type, row->weight * value)) != 0;
    }
    return valid;
}

static Fate place_by_position(const Problem *problem, int64_t at, Row *row) {
    silt_grid grid = problem->grid;
    double position[3] = {0};
    bool inside = true;
    for (int d = 0; d < grid.dimensions; d++) {
        const silt_axis *axis = &grid.axes[d];
        position[d] = (double)table_get(&problem->positions, at, d);
        if (!isfinite(position[d])) {
            return INVALID;
        }
        inside &= axis->boundary == SILT_PERIODIC ||
                  (position[d] >= axis->lower && position[d] <= axis->upper);
    }
    if (!inside) {
        return OUTSIDE;
    }
    if (is_extreme(problem) || counts_rows(problem)) {
        grid.shape = SILT_NEAREST;
    }
    row->tap_count = cloud_taps(&grid, position, type_roundoff(problem->result_type), row->taps);
    return USED;
}

static Fate place_by_index(const Problem *problem, int64_t at, int feature, Row *row) {
    const long double bin = problem->indices.data ? table_get(&problem->indices, at, feature) -
                                                        problem->options.index_base
                                                  : 0;
    if (bin < 0 || bin >= problem->bins) {
        return INVALID;
    }
    row->tap_count = 1;
    row->taps[0] = (Tap){1, 0, feature * problem->bins + (int64_t)bin};
    return USED;
}

static Fate read_row(const Reference *reference, int64_t at, int feature, Row *row) {
    const Problem *problem = reference->problem;
    if (problem->mask.data && table_get(&problem->mask, at, 0) == 0) {
        return UNSELECTED;
    }
    if (!read_values(reference, at, row)) {
        return INVALID;
    }
    return problem->operation == ACCUMULATE ? place_by_index(problem, at, feature, row)
                                            : place_by_position(problem, at, row);
}

static Tally *tallies_at(Reference *reference, int64_t place) {
    if (place == DROPPED) {
        return reference->lost;
    }
    if (reference->slot_of_place[place] == 0) {
        reference->slot_of_place[place] = ++reference->slots;
    }
    return &reference->tallies[(int64_t)reference->slot_of_place[place] * reference->channels];
}

static void add_term(Tally *tally, int64_t at, long double amount, const Tap *tap,
                     double product_rounding) {
    const long double size = fabsl(amount);
    if (tally->terms == 0 || tally->last_row != at) {
        tally->touching += size;
    }
    tally->last_row = at;
    tally->value += amount * tap->weight;
    tally->magnitude += size * tap->weight;
    tally->rounding += size * (tap->rounding + product_rounding * (double)tap->weight);
    tally->terms++;
}

static bool rounds_terms(const Problem *problem) {
    const bool narrows = type_is_single(problem->result_type) && problem->values.data &&
                         !type_is_single(problem->values.type);
    return problem->weights.data || narrows;
}

static void scatter_row(Reference *reference, int64_t at, const Row *row) {
    const Problem *problem = reference->problem;
    const double product_rounding = rounds_terms(problem) ? type_roundoff(problem->result_type) : 0;
    for (const Tap *tap = row->taps; tap != row->taps + row->tap_count; tap++) {
        Tally *tally = tallies_at(reference, tap->place);
        for (int channel = 0; channel < reference->channels; channel++, tally++) {
            const long double value = row->values[channel];
            if (!is_extreme(problem)) {
                add_term(tally, at, row->weight * value, tap, product_rounding);
            } else {
                tally->value = tally->terms++
                                   ? extreme_of(problem->options.reduce, tally->value, value)
                                   : value;
            }
        }
    }
}

static void gather_row(Reference *reference, int64_t at, const Row *row) {
    const Problem *problem = reference->problem;
    const double product_rounding = 3 * type_roundoff(problem->result_type);
    Tally *tallies = tallies_at(reference, at);
    for (const Tap *tap = row->taps; tap != row->taps + row->tap_count; tap++) {
        if (tap->place == DROPPED) {
            continue;
        }
        const long double volume =
            problem->options.per_volume ? sample_volume(&problem->grid, tap->place) : 1;
        for (int channel = 0; channel < reference->channels; channel++) {
            const long double sample = table_get(&problem->samples, tap->place, channel);
            add_term(&tallies[channel], at, row->weight * sample / volume, tap, product_rounding);
        }
    }
}

static void note_ranges(Reference *reference, const Row *row) {
    const bool first = reference->counts.used == 0;
    for (int channel = 0; channel < reference->channels; channel++) {
        const long double value = row->values[channel];
        const long double size = fabsl(row->weight * value);
        if (size > reference->largest[channel]) {
            reference->largest[channel] = size;
        }
        if (first || value < reference->lowest[channel]) {
            reference->lowest[channel] = value;
        }
        if (first || value > reference->highest[channel]) {
            reference->highest[channel] = value;
        }
    }
}

static void take_row(Reference *reference, int64_t at, int feature, Row *row) {
    silt_report *counts = &reference->counts;
    const Fate fate = read_row(reference, at, feature, row);
    if (fate == USED && reference->problem->operation == GATHER) {
        gather_row(reference, at, row);
    } else if (fate == USED) {
        note_ranges(reference, row);
        scatter_row(reference, at, row);
    } else if (fate == INVALID && counts->invalid == 0) {
        counts->first_invalid = at;
    }
    counts->used += fate == USED;
    counts->unselected += fate == UNSELECTED;
    counts->invalid += fate == INVALID;
    counts->outside += fate == OUTSIDE;
}

static int64_t most_slots(const Problem *problem, int features, int64_t places) {
    int64_t reached = problem->count * features;
    for (int d = 0; d < problem->grid.dimensions; d++) {
        reached *= kernel_width(&problem->grid) + 1;
    }
    return 1 + (reached < places ? reached : places);
}

const Reference *reference_solve(const Problem *problem) {
    Reference *reference = arena_host(sizeof *reference);
    Row *row = arena_host(sizeof *row);
    const int features = problem->indices.data ? problem->indices.components : 1;
    reference->problem = problem;
    reference->shape = result_shape(problem);
    reference->channels =
        table_channels(&reference->shape) + (problem->options.reduce == SILT_MEAN);
    reference->counts.first_invalid = -1;
    const int64_t places = table_places(&reference->shape);
    reference->slot_of_place = arena_host((size_t)places * sizeof(int32_t));
    reference->tallies = arena_host((size_t)most_slots(problem, features, places) *
                                    (size_t)reference->channels * sizeof(Tally));
    for (int64_t at = 0; at < problem->count; at++) {
        for (int feature = 0; feature < features; feature++) {
            take_row(reference, at, feature, row);
        }
    }
    return reference;
}

const Tally *reference_tally(const Reference *reference, int64_t place, int channel) {
    const int64_t slot = reference->slot_of_place[place];
    return &reference->tallies[slot * reference->channels + channel];
}
