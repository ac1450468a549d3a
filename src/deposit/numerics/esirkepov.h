/* Esirkepov's charge-conserving current, for a move of at most one cell along each axis.
 *
 * The charge that crosses the face between nodes i and i + 1 of one axis, at nodes j and k of the
 * other two, is q * flux[i] * (mean[j]*mean[k] + change[j]*change[k]/12). */
#ifndef SILT_DEPOSIT_NUMERICS_ESIRKEPOV_H
#define SILT_DEPOSIT_NUMERICS_ESIRKEPOV_H

#include "deposit/numerics/shapes.h"

enum { SILT_MAX_PATH_WIDTH = 4, SILT_MAX_PATH_NODES = SILT_MAX_PATH_WIDTH + 1 };

#define SILT_PATH SILT_SUFFIXED(silt_path)

#define SILT_TYPED_HEADER "deposit/numerics/esirkepov.h"
#include "runtime/both_precisions.h"

#elif defined(SILT_REAL)

/* A move along one axis. Its nodes start at the lower of the two stencils' first ones. */
typedef struct SILT_PATH {
    SILT_REAL mean[SILT_MAX_PATH_NODES], change[SILT_MAX_PATH_NODES], flux[SILT_MAX_PATH_WIDTH];
    int nodes, faces;
} SILT_PATH;

/* `from` and `to` are the spline's SILT_MAX_WIDTH weights at both ends, and `shift` (-1, 0 or 1) is
 * how far the second stencil lies above the first. The fluxes are multiplied by `scale`. */
SILT_INLINE SILT_PATH SILT_TYPED(silt_path_along)(int width, const SILT_REAL *from,
                                                  const SILT_REAL *to, int shift, SILT_REAL scale) {
    SILT_PATH path;
    SILT_REAL flux = 0, from_lower = 0, to_lower = 0;
    SILT_UNROLL
    for (int k = 0; k < SILT_MAX_PATH_NODES; k++) {
        const SILT_REAL from_own = k < width ? from[k] : 0, to_own = k < width ? to[k] : 0;
        const SILT_REAL start = shift < 0 ? from_lower : from_own;
        const SILT_REAL end = shift > 0 ? to_lower : to_own;
        from_lower = from_own;
        to_lower = to_own;
        path.mean[k] = (start + end) * (SILT_REAL)0.5;
        path.change[k] = end - start;
        flux -= path.change[k];
        if (k < SILT_MAX_PATH_WIDTH)
            path.flux[k] = flux * scale;
    }
    path.nodes = width + (shift != 0);
    path.faces = path.nodes - 1;
    return path;
}

/* An axis that the grid lacks: one node, through which all of `flux` passes. */
SILT_INLINE SILT_PATH SILT_TYPED(silt_path_out_of_plane)(SILT_REAL flux) {
    const SILT_PATH path = {{1, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {flux, 0, 0, 0}, 1, 1};
    return path;
}

/* The share of a flux that goes by a node of each of the other two axes. */
SILT_INLINE SILT_REAL SILT_TYPED(silt_share_across)(SILT_REAL mean, SILT_REAL change,
                                                    SILT_REAL next_mean, SILT_REAL next_change) {
    return SILT_FMA(change * (SILT_REAL)(1.0 / 12), next_change, mean * next_mean);
}

/* That of the flux along paths[0], by node j of paths[1] and node k of paths[2]. */
SILT_INLINE SILT_REAL SILT_TYPED(silt_paths_across)(const SILT_PATH *paths, int j, int k) {
    return SILT_TYPED(silt_share_across)(paths[1].mean[j], paths[1].change[j], paths[2].mean[k],
                                         paths[2].change[k]);
}

/* The current there: one value a face. */
SILT_INLINE void SILT_TYPED(silt_paths_line)(const SILT_PATH *paths, int j, int k,
                                             SILT_REAL *line) {
    const SILT_REAL across = SILT_TYPED(silt_paths_across)(paths, j, k);
    SILT_UNROLL
    for (int i = 0; i < SILT_MAX_PATH_WIDTH; i++)
        line[i] = paths[0].flux[i] * across;
}

/* Brings the next axis to the front, so that one loop body serves all three components. */
SILT_INLINE void SILT_TYPED(silt_paths_rotate)(SILT_PATH *paths, int *strides) {
    const SILT_PATH path = paths[0];
    const int stride = strides[0];
    paths[0] = paths[1];
    paths[1] = paths[2];
    paths[2] = path;
    strides[0] = strides[1];
    strides[1] = strides[2];
    strides[2] = stride;
}

#endif
