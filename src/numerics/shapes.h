/* The weights of a stencil along one axis. */
#ifndef SILT_NUMERICS_SHAPES_H
#define SILT_NUMERICS_SHAPES_H

#include "numerics/geometry.h"

#define SILT_TYPED_HEADER "numerics/shapes_typed.h"
#include "numerics/both_precisions.h"

#endif
