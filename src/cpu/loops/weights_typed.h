/* A batch's weights. See spread.c. */

SILT_INLINE void SILT_TYPED(splines_as)(int width, const SILT_REAL *offsets, int count,
                                        SILT_REAL (*weights)[SILT_BATCH_ROW]) {
    const silt_geometry spline = {.dimensions = 1, .width = width};
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        SILT_REAL own[SILT_MAX_WIDTH];
        SILT_TYPED(silt_axis_weights)(&spline, 2, offsets[p], own);
        SILT_UNROLL
        for (int k = 0; k < width; k++)
            weights[k][p] = own[k];
    }
}

static void SILT_TYPED(es_weights)(int width, SILT_REAL beta, const SILT_REAL *offsets, int count,
                                   SILT_REAL (*weights)[SILT_BATCH_ROW]) {
    SILT_REAL before_and_past[2][SILT_BATCH_ROW] SILT_ALIGNED; /* which are the linear weights */
    SILT_TYPED(splines_as)(2, offsets, count, before_and_past);
    for (int k = 0; k < width; k++) {
        SILT_INDEPENDENT
        for (int p = 0; p < count; p++)
            weights[k][p] = SILT_TYPED(silt_es_weight)(width, beta, before_and_past[1][p],
                                                       before_and_past[0][p], k);
    }
}

static void SILT_TYPED(axis_weights)(const silt_geometry *geometry, int axis,
                                     const silt_batch *batch,
                                     SILT_REAL (*weights)[SILT_BATCH_ROW]) {
    const SILT_REAL *offsets = batch->offsets[axis].SILT_SUFFIXED(as);
    const int width = silt_has_axis(geometry, axis) ? geometry->width : 1, count = batch->count;
    if (width == 1)
        for (int p = 0; p < count; p++)
            weights[0][p] = 1;
    else if (geometry->es)
        SILT_TYPED(es_weights)(width, (SILT_REAL)geometry->es_beta, offsets, count, weights);
    else if (width == 2)
        SILT_TYPED(splines_as)(2, offsets, count, weights);
    else if (width == 3)
        SILT_TYPED(splines_as)(3, offsets, count, weights);
    else if (width == 4)
        SILT_TYPED(splines_as)(4, offsets, count, weights);
    else
        SILT_TYPED(splines_as)(5, offsets, count, weights);
}
