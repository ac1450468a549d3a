/* Validates a caller's grid and works out its geometry. */
#ifndef SILT_DEPOSIT_GRID_H
#define SILT_DEPOSIT_GRID_H

#include "deposit/call.h"

/* With `nearest`, the geometry is that of the nearest sample whatever the grid's shape. */
silt_status silt_geometry_build(const silt_grid *grid, bool nearest, silt_geometry *geometry,
                                silt_report *report);

/* Makes room for an even number of further nodes, half on either side of each stencil. */
void silt_geometry_widen(silt_geometry *geometry, int nodes);

/* Checks the direction (0 to 2 for x to z) of each of a grid's axes; NULL means x, y, z in turn.
 * `all` gets those of the three axes of its geometry, where the ones that it lacks come first. */
silt_status silt_geometry_directions(int dimensions, const int *given, int all[3],
                                     silt_report *report);

void silt_geometry_samples(const silt_geometry *geometry, int64_t samples[3]);

/* The factor that options.scale and options.per_volume ask for. */
silt_status silt_geometry_scale(const silt_geometry *geometry, const silt_options *options,
                                double *scale, silt_report *report);

/* Makes the shape that derivative of itself, and puts the factor that it needs into `scale`. */
silt_status silt_geometry_differentiate(silt_geometry *geometry, const int orders[3], bool gathers,
                                        double *scale, silt_report *report);

silt_status silt_geometry_refuse_radii(const silt_geometry *geometry, const char *operation,
                                       silt_report *report);

#endif
