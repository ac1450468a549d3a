/* What the driver does to each row between evaluating a deposit's expressions and depositing. */
#ifndef SILT_NUMERICS_EXPRESSION_ROWS_H
#define SILT_NUMERICS_EXPRESSION_ROWS_H

#include <float.h>

#include "numerics/inline.h"

typedef enum row_state { ROW_USED, ROW_UNSELECTED, ROW_INVALID, ROW_OUTSIDE, ROW_STATES } row_state;

typedef enum row_pass {
    PASS_SCREEN, /* sets the states and the mask */
    PASS_FINISH, /* leaves out rows beyond the bounds; gives the others their final values */
    PASS_NARROW  /* scales the values and rounds them to float32 */
} row_pass;

/* Packed arrays in the back end's memory. `weights` and `conditions` may be NULL. */
typedef struct staged_rows {
    int64_t count;
    int dimensions, components;
    double *positions, *values, *weights, *conditions;
    uint8_t *states, *mask;
    float *narrowed;
    uint8_t *exponents; /* biased, of each narrowed value; 0 only for a true zero */
    double lower[3], upper[3];
    double factor;         /* a power of two, applied before narrowing */
    bool polar;            /* the two values are a modulus and a phase */
    bool weigh;            /* multiply the values by the weights */
    bool allow_infinities; /* among the values */
} staged_rows;

SILT_INLINE bool row_is_finite(double value) { return fabs(value) <= DBL_MAX; }

SILT_INLINE bool row_value_is_valid(const staged_rows *rows, double value) {
    return rows->allow_infinities ? value == value : row_is_finite(value);
}

SILT_INLINE row_state row_screen(const staged_rows *rows, int64_t row) {
    const double condition = rows->conditions ? rows->conditions[row] : 1;
    if (condition == 0)
        return ROW_UNSELECTED;
    bool valid = condition == condition && (!rows->weights || row_is_finite(rows->weights[row]));
    for (int axis = 0; axis < rows->dimensions; axis++)
        valid = valid && row_is_finite(rows->positions[row * rows->dimensions + axis]);
    for (int c = 0; c < rows->components; c++)
        valid = valid && row_value_is_valid(rows, rows->values[row * rows->components + c]);
    return valid ? ROW_USED : ROW_INVALID;
}

SILT_INLINE void row_set_state(const staged_rows *rows, int64_t row, row_state state) {
    rows->states[row] = (uint8_t)state;
    rows->mask[row] = state == ROW_USED;
}

SILT_INLINE void row_finish(const staged_rows *rows, int64_t row) {
    for (int axis = 0; axis < rows->dimensions; axis++) {
        const double position = rows->positions[row * rows->dimensions + axis];
        if (position < rows->lower[axis] || position > rows->upper[axis]) {
            row_set_state(rows, row, ROW_OUTSIDE);
            return;
        }
    }
    if (rows->polar) {
        double *value = rows->values + row * 2;
        const double modulus = value[0], phase = value[1];
        value[0] = modulus * cos(phase);
        value[1] = modulus * sin(phase);
    }
    if (rows->weigh)
        for (int c = 0; c < rows->components; c++)
            rows->values[row * rows->components + c] *= rows->weights[row];
}

SILT_INLINE void row_narrow(const staged_rows *rows, int64_t row) {
    for (int64_t at = row * rows->components; at < (row + 1) * rows->components; at++) {
        const double value = rows->mask[row] ? rows->values[at] : 0;
        const float narrowed = (float)(value * rows->factor);
        const uint8_t exponent = (uint8_t)(silt_float_bits(narrowed) >> 23);
        rows->narrowed[at] = narrowed;
        rows->exponents[at] = exponent == 0 && value != 0 ? 1 : exponent;
    }
}

SILT_INLINE void row_run_pass(const staged_rows *rows, row_pass pass, int64_t row) {
    if (pass == PASS_SCREEN)
        row_set_state(rows, row, row_screen(rows, row));
    else if (pass == PASS_NARROW)
        row_narrow(rows, row);
    else if (rows->mask[row])
        row_finish(rows, row);
}

#endif
