/* Validates a caller's grid and works out its geometry. */
#ifndef SILT_DEPOSIT_GRID_H
#define SILT_DEPOSIT_GRID_H

#include "deposit/call.h"

/* With `nearest`, the geometry is that of the nearest sample whatever the grid's shape. */
silt_status silt_geometry_build(const silt_grid *grid, bool nearest, silt_geometry *geometry,
                                silt_report *report);

/* A geometry with no axes, as tables have. */
silt_geometry silt_geometry_none(void);

/* Makes room for an even number of further nodes, half on either side of each stencil. */
void silt_geometry_widen(silt_geometry *geometry, int nodes);

void silt_geometry_samples(const silt_geometry *geometry, int64_t samples[3]);

/* The factor that options.scale and options.per_volume ask for. */
silt_status silt_geometry_scale(const silt_geometry *geometry, const silt_options *options,
                                double *scale, silt_report *report);

#endif
