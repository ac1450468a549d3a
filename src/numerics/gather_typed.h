/* See gather.h. */

/* The samples under one axis of a stencil, -1 beyond an open edge, and their weights. */
SILT_INLINE void SILT_TYPED(silt_axis_reach)(const silt_job *job, int axis, silt_spot spot,
                                             int32_t *samples, SILT_REAL *weights) {
    const silt_ruler *ruler = &job->geometry.axes[axis];
    SILT_TYPED(silt_axis_weights)(&job->geometry, axis, (SILT_REAL)spot.offset, weights);
    SILT_UNROLL
    for (int k = 0; k < SILT_MAX_WIDTH; k++) {
        if (k >= job->geometry.width)
            break;
        samples[k] = k < ruler->width ? silt_ruler_fold(ruler, spot.anchor + k) : -1;
        if (job->field.per_volume && silt_ruler_on_wall(ruler, samples[k]))
            weights[k] *= 2;
    }
}

SILT_INLINE SILT_REAL SILT_TYPED(silt_interpolate)(const silt_plane *plane, int width,
                                                   int32_t samples[3][SILT_MAX_WIDTH],
                                                   SILT_REAL weights[3][SILT_MAX_WIDTH]) {
    SILT_REAL volume = 0;
    SILT_UNROLL
    for (int i = 0; i < width; i++) {
        if (samples[0][i] < 0)
            continue;
        SILT_REAL area = 0;
        SILT_UNROLL
        for (int j = 0; j < width; j++) {
            if (samples[1][j] < 0)
                continue;
            const char *start =
                plane->data + samples[0][i] * plane->strides[0] + samples[1][j] * plane->strides[1];
            SILT_REAL line = 0;
            SILT_UNROLL
            for (int k = 0; k < width; k++)
                if (samples[2][k] >= 0)
                    line = SILT_FMA(weights[2][k],
                                    *(const SILT_REAL *)(start + samples[2][k] * plane->strides[2]),
                                    line);
            area = SILT_FMA(weights[1][j], line, area);
        }
        volume = SILT_FMA(weights[0][i], area, volume);
    }
    return volume;
}

/* The job's `values` are the destination, and `has_values` is false, so a term is the weight.
 * The last argument only chooses the overload. */
SILT_INLINE void SILT_TYPED(silt_gather_row)(const silt_job *job, int64_t index, SILT_REAL zero) {
    const silt_row row = silt_row_read(job, index);
    const bool used = row.verdict == SILT_USED;
    if (!used && job->field.add)
        return;
    int32_t samples[3][SILT_MAX_WIDTH];
    SILT_REAL weights[3][SILT_MAX_WIDTH];
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        SILT_TYPED(silt_axis_reach)(job, axis, row.spots[axis], samples[axis], weights[axis]);
    const double factor = silt_decode_real(row.terms[0], job->rows.term_type) * job->scale;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++) {
        if (c >= job->rows.components)
            break;
        SILT_REAL *to = (SILT_REAL *)silt_column_at(job->rows.values[c], index);
        double value = job->field.add ? *to : zero;
        if (used)
            value += factor * SILT_TYPED(silt_interpolate)(&job->field.planes[c],
                                                           job->geometry.width, samples, weights);
        *to = (SILT_REAL)value;
    }
}
