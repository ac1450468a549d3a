/* The exact state of a simulation, as one HDF5 file in its output folder. */
#ifndef SILT_SIM_CHECKPOINT_H
#define SILT_SIM_CHECKPOINT_H

#include "io/output.h"
#include "sim/simulation.h"

/* Refuses a folder that has none. */
bool checkpoint_require(context *ctx, const config *settings);

/* Replaces the earlier checkpoint only once the new one is whole. */
bool checkpoint_write(context *ctx, simulation *run, const output_folder *folder);

/* Takes a simulation that has just started to the checkpoint's step. It refuses other physics, a
 * damaged file, and a step beyond `time.steps`. */
bool checkpoint_restore(context *ctx, simulation *run);

#endif
