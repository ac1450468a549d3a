/* See stencils.c. */

/* `terms` are multiplied by the paths of `row`, for the components that have a bit in `wanted`. */
SILT_INLINE void SILT_TYPED(spread_current)(const silt_job *job, const silt_pass *pass,
                                            const silt_row *row, int32_t node, uint32_t wanted,
                                            const SILT_REAL *terms, stencil *made) {
    SILT_PATH paths[3];
    int strides[3], count = 0;
    node += SILT_TYPED(silt_current_paths)(&job->geometry, &job->motion, row->spots, row->terms,
                                           job->rows.term_type, paths, strides);
    for (int c = 0; c < 3; c++) {
        for (int j = 0; j < paths[1].nodes && wanted >> c & 1; j++)
            for (int k = 0; k < paths[2].nodes; k++) {
                SILT_REAL line[SILT_MAX_PATH_WIDTH];
                SILT_TYPED(silt_paths_line)(paths, j, k, line);
                for (int i = 0; i < silt_min32(paths[0].faces, SILT_MAX_PATH_WIDTH); i++) {
                    const int32_t own = node + i * strides[0] + j * strides[1] + k * strides[2];
                    made->cells[count] = own * pass->components + c - pass->first;
                    made->contributions[count++] = line[i] * terms[c];
                }
            }
        SILT_TYPED(silt_paths_rotate)(paths, strides);
    }
    made->count = count;
}

/* Adds the bright terms, if the tile is for those. Returns a bit for each faint one. */
SILT_INLINE uint32_t SILT_TYPED(add_current)(const silt_job *job, const silt_cpu_tile *tile,
                                             const silt_row *row) {
    const silt_pass *pass = tile->pass;
    const uint32_t *largest =
        silt_group_exponents(job, tile->schedule, silt_spots_region(&job->geometry, row->spots));
    SILT_REAL quanta[SILT_GROUP] = {0};
    uint32_t bright = 0, faint = 0;
    for (int c = pass->first; c < pass->first + pass->components; c++) {
        const SILT_REAL term = (SILT_REAL)silt_decode_real(row->terms[c], job->rows.term_type);
        quanta[c] = SILT_TYPED(silt_in_quanta)(term, silt_kind_exponent(job->kind, largest[c]));
        if (silt_kind_floats(job->kind) || SILT_TYPED(silt_is_bright)(quanta[c], job->least_quanta))
            bright |= 1U << c;
        else if (term != 0)
            faint |= 1U << c;
    }
    if (bright == 0 || tile->kind != job->kind)
        return faint;
    stencil made;
    SILT_TYPED(spread_current)(job, pass, row, first_node(job, tile, row), bright, quanta, &made);
    for (int k = 0; k < made.count; k++) {
        int64_t *cell = tile->totals + (int64_t)made.cells[k] * silt_kind_words(job->kind);
        SILT_TYPED(silt_cpu_add)(job->kind, cell, (SILT_REAL)made.contributions[k]);
    }
    return faint;
}
