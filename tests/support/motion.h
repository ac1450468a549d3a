/* Moving charges, and their current by Esirkepov's formula, one node at a time in long double. */
#ifndef SILT_TESTS_MOTION_H
#define SILT_TESTS_MOTION_H

#include "problem.h"

typedef struct Motion {
    Problem problem; /* its values are the velocities, and its weights the charges */
    double dt;
    const int *directions;
} Motion;

int direction_of(const Motion *motion, int axis);
double spacing_of(const silt_axis *axis);

/* On the grid stretched. Particles move up to `reach` of a cell along each axis. */
Motion random_motion(silt_grid grid, silt_type type, const int *directions, int64_t count,
                     double reach);

Table plain_current(const Motion *motion);
Table gross_current(const Motion *motion); /* the sum of the contributions' magnitudes */

/* The most that each sample of a reproducible current may err by. */
Table current_tolerance(const Motion *motion);

#endif
