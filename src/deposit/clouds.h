/* The operator of a deposit whose particles have radii; see numerics/clouds.h. */
#ifndef SILT_DEPOSIT_CLOUDS_H
#define SILT_DEPOSIT_CLOUDS_H

#include "deposit/reduction.h"

/* Makes a described sum or mean on a grid one of clouds, if that is its shape. */
silt_status silt_clouds_describe(silt_reduction *reduction, silt_call *call);

size_t silt_clouds_scratch(const silt_reduction *reduction, const silt_call *call);

#endif
