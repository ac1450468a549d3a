/* The plain answer to a problem: one row at a time, in long double. */
#ifndef SILT_TESTS_REFERENCE_H
#define SILT_TESTS_REFERENCE_H

#include "call.h"

/* What fell on one channel of one place. */
typedef struct Tally {
    long double value;     /* the sum, or the extreme */
    long double magnitude; /* the sum of the terms' sizes */
    long double rounding;  /* the sum of what float rounding may do to each term */
    long double touching;  /* the sum of |weight*value|, once for each row that has a term here */
    int64_t terms, last_row;
} Tally;

typedef struct Reference {
    const Problem *problem;
    Table shape;  /* of the result */
    int channels; /* of a place; a mean has one more, for its denominator */
    /* Only places that something reached have tallies. Slot 0 stays empty, for the others. */
    int32_t slots;
    int32_t *slot_of_place;
    Tally *tallies;
    long double largest[MAX_CHANNELS + 1]; /* |weight*value| */
    Tally lost[MAX_CHANNELS + 1];
    long double lowest[MAX_CHANNELS + 1], highest[MAX_CHANNELS + 1];
    silt_report counts;
} Reference;

/* In the arena. The problem must outlive it. */
const Reference *reference_solve(const Problem *problem);

const Tally *reference_tally(const Reference *reference, int64_t place, int channel);

/* The lower or higher of two numbers, with -0 below +0. */
long double extreme_of(silt_reduce reduce, long double a, long double b);

#endif
