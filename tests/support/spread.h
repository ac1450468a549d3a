/* Random numbers whose sizes are spread in a way that is itself chosen at random. */
#ifndef SILT_TESTS_SPREAD_H
#define SILT_TESTS_SPREAD_H

#include "table.h"

/* Sizes from 2^low up to, but not including, 2^high. */
typedef struct Octaves {
    int low, high;
} Octaves;

/* Those of a floating-point type's normal numbers. */
Octaves normal_octaves(silt_type type);

/* Each channel gets a spread of its own: from like sizes, through a few faint or a few bright
 * numbers, to all of the octaves. Some have zeros, and some repeat one mantissa, so that their
 * roundings add up. */
void fill_with_spread(const Table *table, Octaves octaves, bool any_sign);

#endif
