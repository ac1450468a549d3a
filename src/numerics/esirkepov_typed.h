/* See esirkepov.h. */

/* A move along one axis. Its nodes start at the lower of the two stencils' first ones. */
typedef struct SILT_SUFFIXED(silt_path) {
    SILT_REAL mean[SILT_MAX_PATH_NODES], change[SILT_MAX_PATH_NODES], flux[SILT_MAX_PATH_WIDTH];
    int nodes, faces;
} SILT_SUFFIXED(silt_path);

/* `from` and `to` are the spline's weights at both ends, and `shift` (-1, 0 or 1) is how far the
 * second stencil lies above the first. The fluxes are multiplied by `scale`. */
SILT_INLINE SILT_SUFFIXED(silt_path)
    SILT_TYPED(silt_path_along)(int width, const SILT_REAL *from, const SILT_REAL *to, int shift,
                                SILT_REAL scale) {
    SILT_SUFFIXED(silt_path) path;
    SILT_REAL flux = 0;
    SILT_UNROLL
    for (int k = 0; k < SILT_MAX_PATH_NODES; k++) {
        const bool has_own = k < width, has_lower = k > 0 && k <= width;
        const int own = has_own ? k : 0, lower = has_lower ? k - 1 : 0;
        const SILT_REAL start = shift < 0 ? (has_lower ? from[lower] : 0) : has_own ? from[own] : 0;
        const SILT_REAL end = shift > 0 ? (has_lower ? to[lower] : 0) : has_own ? to[own] : 0;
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
SILT_INLINE SILT_SUFFIXED(silt_path) SILT_TYPED(silt_path_out_of_plane)(SILT_REAL flux) {
    const SILT_SUFFIXED(silt_path) path = {{1, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {flux, 0, 0, 0}, 1, 1};
    return path;
}

/* The factor of the fluxes at node j of one other axis and node k of the third. */
SILT_INLINE SILT_REAL SILT_TYPED(silt_paths_across)(const SILT_SUFFIXED(silt_path) * one, int j,
                                                    const SILT_SUFFIXED(silt_path) * other, int k) {
    return SILT_FMA(one->change[j] * (SILT_REAL)(1.0 / 12), other->change[k],
                    one->mean[j] * other->mean[k]);
}
