/* Holds an outcome to the reference, within what silt.h guarantees. */
#ifndef SILT_TESTS_GUARANTEE_H
#define SILT_TESTS_GUARANTEE_H

#include "reference.h"

/* Checks every sample, the report's counts and `lost`. */
void require_guarantees(const Reference *reference, const Outcome *outcome);

/* The most that a sample may err by, given the sum of |weight*value| over the rows that touch it,
 * in the result's units. */
long double sample_bound(const Problem *problem, long double touching);

/* One sample. The reference may be of a subset of the rows, to show that the rest cost nothing. */
void require_sample(const Reference *reference, const Table *result, int64_t place, int channel);

/* The relative L2 error that is guaranteed for sums of values of like size. */
void require_l2_accuracy(const Reference *reference, const Table *result);

void require_counts(const silt_report *actual, const silt_report *expected);

#endif
