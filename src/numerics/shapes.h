/* The weights of a stencil along one axis. */
#ifndef SILT_NUMERICS_SHAPES_H
#define SILT_NUMERICS_SHAPES_H

#include "numerics/geometry.h"

/* array[at] for a stencil's array. On a GPU, indexing would move the array out of registers. */
#define SILT_PICK_OF_4(array, at, first)                                                           \
    ((at)&2 ? ((at)&1 ? (array)[(first) + 3] : (array)[(first) + 2])                               \
            : ((at)&1 ? (array)[(first) + 1] : (array)[first]))

#define SILT_TYPED_HEADER "numerics/shapes_typed.h"
#include "numerics/both_precisions.h"

#endif
