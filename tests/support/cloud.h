/* A particle's cloud, from the definitions alone: nothing here is shared with the library. */
#ifndef SILT_TESTS_CLOUD_H
#define SILT_TESTS_CLOUD_H

#include <silt.h>

enum { DROPPED = -1, MAX_AXIS_TAPS = 9, MAX_TAPS = MAX_AXIS_TAPS * MAX_AXIS_TAPS * MAX_AXIS_TAPS };

typedef struct Tap {
    long double weight;
    double rounding; /* the most that working in the result's precision may add to the weight */
    int64_t place;   /* in C order, or DROPPED beyond an open edge */
} Tap;

int64_t axis_samples(const silt_axis *axis);

/* In cells. */
int kernel_width(const silt_grid *grid);
long double kernel_weight(const silt_grid *grid, long double distance);

/* Gives the number of taps of a particle that is inside. */
int cloud_taps(const silt_grid *grid, const double position[3], double roundoff, Tap *taps);

long double sample_volume(const silt_grid *grid, int64_t place);

#endif
