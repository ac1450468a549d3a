/* See grid_tile.c. */

SILT_INLINE SILT_REAL SILT_TYPED(scaled_term)(const silt_job *job, const silt_cpu_tile *tile,
                                              const silt_row *row, int32_t region, int component) {
    const SILT_REAL term = (SILT_REAL)silt_decode_real(row->terms[component], job->rows.term_type);
    if (!silt_kind_scales(job->kind))
        return term;
    const uint32_t largest = silt_group_exponents(job, tile->schedule, region)[component];
    return SILT_TYPED(silt_in_quanta)(term, silt_kind_exponent(job->kind, largest));
}

SILT_INLINE void SILT_TYPED(spread)(const silt_job *job, const silt_cpu_tile *tile, int components,
                                    const silt_row *row, int32_t region, int32_t first_node) {
    const silt_geometry *geometry = &job->geometry;
    const int width = geometry->width, extent = silt_region_extent(width);
    const int words = silt_kind_words(job->kind);
    SILT_REAL weights[3][SILT_MAX_WIDTH], line[SILT_MAX_WIDTH * SILT_GROUP] = {0};
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const SILT_REAL offset = (SILT_REAL)row->spots[axis].offset;
        SILT_TYPED(silt_axis_weights)(geometry, axis, offset, weights[axis]);
    }
    for (int c = 0; c < components; c++) {
        const SILT_REAL term =
            SILT_TYPED(scaled_term)(job, tile, row, region, tile->pass->first + c);
        for (int k = 0; k < width; k++)
            line[k * components + c] = weights[2][k] * term;
    }
    for (int i = 0; i < (silt_has_axis(geometry, 0) ? width : 1); i++)
        for (int j = 0; j < (silt_has_axis(geometry, 1) ? width : 1); j++) {
            const SILT_REAL across = weights[0][i] * weights[1][j];
            const int32_t node = first_node + (i * extent + j) * extent;
            int64_t *cells = tile->words + (ptrdiff_t)node * components * words;
#pragma omp simd
            for (int m = 0; m < width * components; m++) {
                SILT_REAL quanta = across * line[m];
                if (job->kind == SILT_RELATIVE)
                    quanta = SILT_TYPED(silt_in_quanta)(
                        quanta, silt_cell_exponent(job, tile->schedule, tile->pass, &tile->piece,
                                                   m % components, node + m / components));
                SILT_TYPED(silt_cpu_add)(job->kind, cells + (ptrdiff_t)m * words, quanta);
            }
        }
}
