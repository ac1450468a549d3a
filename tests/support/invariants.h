/* Laws that hold whatever the shape's formula is, so they do not rest on the reference. */
#ifndef SILT_TESTS_INVARIANTS_H
#define SILT_TESTS_INVARIANTS_H

#include "problem.h"

/* <deposit(values), field> = <values, gather(field)>, in each channel. */
void check_adjoint(const Problem *deposit, const Problem *gather);

/* What a B-spline sum puts on the grid, and what it reports lost, add up to what went in. */
void check_conserved(const Problem *deposit);

#endif
