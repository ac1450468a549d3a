/* A deposit's rows as the library will get them, and the one pass that the program makes over them
 * itself: it finds invalid rows, and the counts, ranges and totals for bounds, warnings and
 * summary.
 *
 * A row that drops out has NaN added to its numbers, which comparisons then pass over. Adding 0 to
 * the others drops the sign of a zero, which would depend on the order of the rows. */
#ifndef SILT_APP_RUN_SURVEY_H
#define SILT_APP_RUN_SURVEY_H

#include <float.h>

#include "runtime/stored.h"

typedef enum row_state { ROW_USED, ROW_UNSELECTED, ROW_INVALID, ROW_OUTSIDE, ROW_STATES } row_state;

/* In the back end's memory. An absent weight or value is 1. */
typedef struct staged_rows {
    int64_t count;
    int dimensions, components;
    stored_column positions[3], weights, radii, values[SILT_MAX_COMPONENTS];
    /* May be NULL. The survey leaves 1 for the rows that are used, and 0 for the others. */
    uint8_t *mask;
    double lower[3], upper[3];
    bool overhang[3];      /* a row may lie beyond those by its radius */
    bool selects;          /* the mask starts as the rows' conditions */
    bool polar;            /* the survey turns a modulus and a phase into re and im, in place */
    bool allow_infinities; /* among the values */
    bool sums;             /* so the ranges of the weights and the values are not wanted */
    bool all_used;         /* known after the survey */
} staged_rows;

/* Empty while lowest > highest. */
typedef struct number_range {
    double lowest, highest;
} number_range;

typedef struct row_survey {
    int64_t tally[ROW_STATES], first_invalid;
    number_range positions[3], phase; /* of the valid rows, inside the grid or not */
    number_range weights;             /* of the used ones */
} row_survey;

/* One component of the used rows. A term is weight*value. */
typedef struct value_survey {
    number_range values;
    double largest;          /* of the terms' magnitudes */
    double total, remainder; /* the terms' sum, and what rounding it has left out */
} value_survey;

/* What a GPU's block finds. It has registers for a few components, so more take further passes. */
enum { SURVEY_THREADS = 256, SURVEY_BLOCKS = 512, SURVEY_COMPONENTS = 4 };

typedef struct block_survey {
    row_survey rows;
    value_survey values[SURVEY_COMPONENTS];
} block_survey;

/* For each lane, the survey takes a number of each kind. */
enum { SURVEY_DROPPED, SURVEY_WEIGHT, SURVEY_VALUE, SURVEY_POSITION, SURVEY_REGISTERS = 6 };

SILT_INLINE number_range range_empty(void) {
    const number_range none = {INFINITY, -INFINITY};
    return none;
}

SILT_INLINE void range_merge(number_range *into, number_range other) {
    into->lowest = other.lowest < into->lowest ? other.lowest : into->lowest;
    into->highest = other.highest > into->highest ? other.highest : into->highest;
}

SILT_INLINE row_survey row_survey_empty(void) {
    const number_range none = range_empty();
    const row_survey empty = {{0, 0, 0, 0}, INT64_MAX, {none, none, none}, none, none};
    return empty;
}

SILT_INLINE value_survey value_survey_empty(void) {
    const value_survey empty = {range_empty(), 0, 0, 0};
    return empty;
}

SILT_INLINE void row_survey_merge(row_survey *into, const row_survey *other) {
    SILT_UNROLL
    for (int state = 0; state < ROW_STATES; state++)
        into->tally[state] += other->tally[state];
    into->first_invalid = silt_min(into->first_invalid, other->first_invalid);
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        range_merge(&into->positions[axis], other->positions[axis]);
    range_merge(&into->phase, other->phase);
    range_merge(&into->weights, other->weights);
}

/* Knuth's two-sum, so that charges which cancel give a total of 0 in any order. */
SILT_INLINE void value_survey_merge(value_survey *into, const value_survey *other) {
    const double sum = into->total + other->total, taken = sum - into->total;
    const double error = (into->total - (sum - taken)) + (other->total - taken);
    into->remainder += other->remainder + (error == error ? error : 0);
    into->total = sum;
    range_merge(&into->values, other->values);
    into->largest = other->largest > into->largest ? other->largest : into->largest;
}

SILT_INLINE number_range survey_range(const double *numbers, const double *dropped, int lanes) {
    double lowest = INFINITY, highest = -INFINITY;
    FOR_LANES_REDUCING(reduction(min : lowest) reduction(max : highest)) {
        const double number = numbers[i] + dropped[i];
        lowest = number < lowest ? number : lowest;
        highest = number > highest ? number : highest;
    }
    const number_range found = {lowest, highest};
    return found;
}

SILT_INLINE int64_t survey_count_kept(const double *dropped, int lanes) {
    int64_t kept = 0;
    FOR_LANES_REDUCING(reduction(+ : kept)) kept += dropped[i] == 0;
    return kept;
}

SILT_INLINE void survey_load(stored_column from, int64_t row, int lanes, double *numbers) {
    if (from.data) {
        stored_load(from, row, lanes, numbers);
    } else {
        FOR_LANES numbers[i] = 1;
    }
}

/* Times 0, an infinity is NaN. */
SILT_INLINE void survey_screen(stored_column from, bool allow_infinities, int64_t row, int lanes,
                               double *numbers, double *dropped) {
    survey_load(from, row, lanes, numbers);
    if (!from.data)
        return;
    if (allow_infinities) {
        FOR_LANES dropped[i] = numbers[i] == numbers[i] ? dropped[i] : NAN;
        return;
    }
    FOR_LANES dropped[i] += numbers[i] * 0;
}

/* Drops the unselected and the invalid rows, and gives the number that remain. */
SILT_INLINE int64_t survey_validity(const staged_rows *rows, int64_t row, int lanes,
                                    double *registers, row_survey *found) {
    double *dropped = registers + (int64_t)SURVEY_DROPPED * lanes;
    const uint8_t *conditions = rows->selects ? rows->mask + row : NULL;
    int selected = conditions ? 0 : lanes;
    if (conditions) {
        FOR_LANES dropped[i] = conditions[i] == MASK_TRUE ? 0 : NAN;
        FOR_LANES_REDUCING(reduction(+ : selected)) selected += conditions[i] != MASK_FALSE;
    } else {
        FOR_LANES dropped[i] = 0;
    }
    SILT_FOR_UP_TO (axis, rows->dimensions, 3)
        survey_screen(rows->positions[axis], false, row, lanes,
                      registers + (int64_t)(SURVEY_POSITION + axis) * lanes, dropped);
    survey_screen(rows->weights, false, row, lanes, registers + (int64_t)SURVEY_WEIGHT * lanes,
                  dropped);
    if (rows->radii.data) {
        double *radii = registers + (int64_t)SURVEY_VALUE * lanes;
        survey_screen(rows->radii, false, row, lanes, radii, dropped);
        FOR_LANES dropped[i] = radii[i] < 0 ? NAN : dropped[i];
    }
    for (int c = 0; c < rows->components; c++)
        survey_screen(rows->values[c], rows->allow_infinities, row, lanes,
                      registers + (int64_t)SURVEY_VALUE * lanes, dropped);
    const int64_t valid = survey_count_kept(dropped, lanes);
    found->tally[ROW_UNSELECTED] += lanes - selected;
    found->tally[ROW_INVALID] += selected - valid;
    for (int i = 0; i < lanes && valid < selected; i++)
        if (dropped[i] != 0 && (!conditions || conditions[i] != MASK_FALSE))
            found->first_invalid = silt_min(found->first_invalid, row + i);
    return valid;
}

/* Drops the rows beyond the bounds, and gives the number that remain. */
SILT_INLINE int64_t survey_positions(const staged_rows *rows, int64_t row, int lanes, int64_t valid,
                                     double *registers, row_survey *found) {
    double *dropped = registers + (int64_t)SURVEY_DROPPED * lanes;
    bool inside = true;
    SILT_FOR_UP_TO (axis, rows->dimensions, 3) {
        const number_range range =
            survey_range(registers + (int64_t)(SURVEY_POSITION + axis) * lanes, dropped, lanes);
        inside = inside && range.lowest >= rows->lower[axis] && range.highest <= rows->upper[axis];
        range_merge(&found->positions[axis], range);
    }
    if (inside)
        return valid;
    double *radii = registers + (int64_t)SURVEY_VALUE * lanes;
    if (rows->radii.data)
        stored_load(rows->radii, row, lanes, radii);
    SILT_FOR_UP_TO (axis, rows->dimensions, 3) {
        const double *x = registers + (int64_t)(SURVEY_POSITION + axis) * lanes;
        const double lower = rows->lower[axis], upper = rows->upper[axis];
        const bool overhangs = rows->overhang[axis];
        FOR_LANES {
            const double margin = overhangs ? radii[i] : 0;
            dropped[i] = ((x[i] < lower - margin) | (x[i] > upper + margin)) ? NAN : dropped[i];
        }
    }
    return survey_count_kept(dropped, lanes);
}

/* An invalid row keeps its numbers, for the message. */
SILT_INLINE void survey_turn_polar(const staged_rows *rows, int64_t row, int lanes,
                                   const double *dropped, row_survey *found) {
    double *first = (double *)rows->values[0].data + row;
    double *second = (double *)rows->values[1].data + row;
    range_merge(&found->phase, survey_range(second, dropped, lanes));
    for (int i = 0; i < lanes; i++) {
        if (dropped[i] != 0)
            continue;
        const double modulus = first[i], phase = second[i];
        first[i] = modulus * cos(phase);
        second[i] = modulus * sin(phase);
    }
}

/* Surveys `lanes` rows from `row`, and leaves in the registers what survey_component needs. */
SILT_INLINE void survey_lanes(const staged_rows *rows, int64_t row, int lanes, double *registers,
                              row_survey *found) {
    const double *dropped = registers + (int64_t)SURVEY_DROPPED * lanes;
    const int64_t valid = survey_validity(rows, row, lanes, registers, found);
    if (rows->polar)
        survey_turn_polar(rows, row, lanes, dropped, found);
    const int64_t used = survey_positions(rows, row, lanes, valid, registers, found);
    found->tally[ROW_USED] += used;
    found->tally[ROW_OUTSIDE] += valid - used;
    if (!rows->sums)
        range_merge(&found->weights,
                    survey_range(registers + (int64_t)SURVEY_WEIGHT * lanes, dropped, lanes));
    if (rows->mask) {
        uint8_t *mask = rows->mask + row;
        FOR_LANES mask[i] = dropped[i] == 0;
    }
}

SILT_INLINE void survey_component(const staged_rows *rows, int component, int64_t row, int lanes,
                                  double *registers, value_survey *found) {
    const double *dropped = registers + (int64_t)SURVEY_DROPPED * lanes;
    const double *weights = registers + (int64_t)SURVEY_WEIGHT * lanes;
    double *numbers = registers + (int64_t)SURVEY_VALUE * lanes;
    if (rows->components > 1 || rows->radii.data) /* else they are still there */
        survey_load(rows->values[component], row, lanes, numbers);
    const number_range range = rows->sums ? range_empty() : survey_range(numbers, dropped, lanes);
    double largest = 0;
    FOR_LANES_REDUCING(reduction(max : largest)) {
        const double term = numbers[i] * weights[i];
        numbers[i] = dropped[i] == 0 ? term : 0;
        largest = fabs(numbers[i]) > largest ? fabs(numbers[i]) : largest;
    }
    /* Rounded to the last place of this, the terms add up exactly in any order. */
    const double large = 4.0 * lanes * largest;
    const double rounder = large <= DBL_MAX / 2 ? large : 0;
    double total = 0, remainder = 0;
    FOR_LANES_REDUCING(reduction(+ : total, remainder)) {
        const double rounded = (numbers[i] + rounder) - rounder;
        total += rounded;
        remainder += numbers[i] - rounded;
    }
    const value_survey own = {range, largest, total, remainder};
    value_survey_merge(found, &own);
}

#endif
