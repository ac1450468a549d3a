/* Esirkepov's charge-conserving current, for a move of at most one cell along each axis.
 *
 * The charge that crosses the face between nodes i and i + 1 of one axis, at nodes j and k of the
 * other two, is q * flux[i] * (mean[j]*mean[k] + change[j]*change[k]/12). */
#ifndef SILT_NUMERICS_ESIRKEPOV_H
#define SILT_NUMERICS_ESIRKEPOV_H

#include "numerics/shapes.h"

enum { SILT_MAX_PATH_WIDTH = 4, SILT_MAX_PATH_NODES = SILT_MAX_PATH_WIDTH + 1 };

#define SILT_PATH SILT_SUFFIXED(silt_path)

#define SILT_TYPED_HEADER "numerics/esirkepov_typed.h"
#include "numerics/both_precisions.h"

#endif
