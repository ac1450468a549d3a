#ifndef SILT_SIM_RESOLUTION_H
#define SILT_SIM_RESOLUTION_H

#include "sim/simulation.h"

/* Warns where the cells, the step or float32 are too coarse for the plasma at step 0. */
void resolution_warn(context *ctx, const simulation *run);

#endif
