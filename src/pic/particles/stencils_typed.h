/* Between a particle and a patch: the gather and the two deposits. See particle.h. */

/* Planes 0 to 5 are E and B. */
PIC_INLINE SILT_REAL SILT_TYPED(pic_gather)(const pic_mesh *mesh, const pic_patch *patch, int plane,
                                            const PIC_STENCIL *stencils) {
    SILT_REAL weights[3][SILT_MAX_PATH_WIDTH];
    int counts[3], first = plane;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const bool between = (a == plane % 3) == (plane < 3);
        SILT_UNROLL
        for (int k = 0; k < SILT_MAX_PATH_WIDTH; k++)
            weights[a][k] = between ? stencils[a].between[k] : stencils[a].on_nodes[k];
        counts[a] = between ? stencils[a].gaps : stencils[a].nodes;
        first = first * mesh->axes[a].field_extent + stencils[a].first + mesh->axes[a].field_margin;
    }
    const SILT_REAL *values = (const SILT_REAL *)patch->fields;
    SILT_REAL sum = 0;
    SILT_FOR_UP_TO (i, counts[0], SILT_MAX_PATH_WIDTH) {
        SILT_FOR_UP_TO (j, counts[1], SILT_MAX_PATH_WIDTH) {
            const int start =
                first + (i * mesh->axes[1].field_extent + j) * mesh->axes[2].field_extent;
            SILT_REAL line = 0;
            SILT_FOR_UP_TO (k, counts[2], SILT_MAX_PATH_WIDTH) {
                line = SILT_FMA(weights[2][k], values[start + k], line);
            }
            sum = SILT_FMA(weights[0][i] * weights[1][j], line, sum);
        }
        sum = PIC_FINISHED(sum);
    }
    return sum;
}

/* Adds all six planes at a particle on a cylindrical grid to `fields`, along y, x and z. */
PIC_INLINE void SILT_TYPED(pic_gather_terms)(const pic_mesh *mesh, const pic_patch *patch,
                                             const PIC_STENCIL *stencils, PIC_POLAR at,
                                             SILT_REAL fields[6]) {
    PIC_STENCIL own[3] = {stencils[0], stencils[1], stencils[2]};
    PIC_STENCIL around[3] = {stencils[0], stencils[1], stencils[2]};
    PIC_PHASE phase = at.phase;
    SILT_REAL sums[6] = {0, 0, 0, 0, 0, 0};
    SILT_TYPED(pic_weigh_by_radius)
    (mesh->width, mesh->axes[1].first + patch->origin[1] + own[1].first, at.radius,
     around[1].on_nodes);
    SILT_ROLLED
    for (int term = 0; term < mesh->terms; term++) {
        SILT_TYPED(pic_reach_term)(term, at.phase, &phase);
        own[0].first = around[0].first = term;
        SILT_UNROLL
        for (int plane = 0; plane < 6; plane++)
            sums[plane] = SILT_FMA(
                SILT_TYPED(pic_term_weight)(term, phase),
                SILT_TYPED(pic_gather)(mesh, patch, plane, plane == 0 ? around : own), sums[plane]);
    }
    SILT_TYPED(pic_turn_vector)(at.phase.cosine, at.phase.sine, sums);
    SILT_TYPED(pic_turn_vector)(at.phase.cosine, at.phase.sine, sums + 3);
    SILT_UNROLL
    for (int plane = 0; plane < 6; plane++)
        fields[plane] += sums[plane];
}

PIC_INLINE PIC_PATH SILT_TYPED(pic_path_between)(const pic_mesh *mesh, const PIC_STENCIL *from,
                                                 const PIC_STENCIL *to, SILT_REAL charge) {
    PIC_PATH path = {{{0}}, charge, 0};
    int shifts = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        path.past[0][a] = from[a].past;
        path.past[1][a] = to[a].past;
        path.place =
            path.place * mesh->axes[a].sum_extent + from[a].first + mesh->axes[a].sum_margin;
        shifts += (to[a].first - from[a].first + 1) * (1 << 2 * a);
    }
    path.place = path.place * (1 << PIC_SHIFT_BITS) + shifts;
    return path;
}

PIC_INLINE void SILT_TYPED(pic_deposit_charge)(const pic_mesh *mesh, const pic_patch *patch,
                                               const PIC_PATH *path) {
    const int row = mesh->axes[2].sum_extent;
    const PIC_STENCIL point = {{1}, {1}, 0, 0, 1, 1};
    PIC_TERMS terms = {
        {0}, {{0}}, path->place >> PIC_SHIFT_BITS, {1, mesh->axes[1].sum_extent * row, row}, {0}};
    PIC_STENCIL stencils[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        stencils[a] =
            pic_has_axis(mesh, a) ? SILT_TYPED(pic_stencil_from)(mesh, 0, path->past[0][a]) : point;
        terms.counts[(a + 1) % 3] = stencils[a].nodes;
    }
    SILT_FOR_UP_TO (i, terms.counts[0], SILT_MAX_PATH_WIDTH)
        terms.along[i] = stencils[2].on_nodes[i];
    const PIC_PHASE first = SILT_TYPED(pic_phase_of)(mesh->cylindrical ? path->past[0][0] : 0);
    PIC_PHASE phase = first;
    SILT_ROLLED
    for (int term = 0; term < mesh->terms; term++, terms.word += terms.strides[1]) {
        SILT_TYPED(pic_reach_term)(term, first, &phase);
        if (mesh->cylindrical)
            stencils[0].on_nodes[0] = SILT_TYPED(pic_term_weight)(term, phase);
        SILT_FOR_UP_TO (j, terms.counts[1], SILT_MAX_PATH_WIDTH) {
            SILT_FOR_UP_TO (k, terms.counts[2], SILT_MAX_PATH_WIDTH)
                terms.across[j][k] =
                    stencils[0].on_nodes[j] * stencils[1].on_nodes[k] * path->charge;
        }
        SILT_TYPED(pic_patch_add)(mesh, patch, &terms);
    }
}

/* The component along paths[0], which is then turned to the next. */
PIC_INLINE void SILT_TYPED(pic_deposit_component)(const pic_mesh *mesh, const pic_patch *patch,
                                                  SILT_PATH *paths, PIC_TERMS *terms) {
    SILT_FOR_UP_TO (i, terms->counts[0], SILT_MAX_PATH_WIDTH)
        terms->along[i] = paths[0].flux[i];
    SILT_FOR_UP_TO (j, terms->counts[1], SILT_MAX_PATH_NODES) {
        SILT_FOR_UP_TO (k, terms->counts[2], SILT_MAX_PATH_NODES)
            terms->across[j][k] = SILT_TYPED(silt_paths_across)(paths, j, k);
    }
    SILT_TYPED(pic_patch_add)(mesh, patch, terms);
    SILT_TYPED(silt_paths_rotate)(paths, terms->strides);
    terms->word += pic_words(mesh) * pic_sum_nodes(mesh);
}

PIC_INLINE void SILT_TYPED(pic_deposit_components)(const pic_mesh *mesh, const pic_patch *patch,
                                                   SILT_PATH *paths, PIC_TERMS terms) {
    SILT_UNROLL
    for (int component = 0; component < 3; component++) {
        terms.counts[0] = paths[0].faces;
        terms.counts[1] = paths[1].nodes;
        terms.counts[2] = paths[2].nodes;
        SILT_TYPED(pic_deposit_component)(mesh, patch, paths, &terms);
    }
}

/* A path through the axis ends at a negative r, where the weights of all modes above 0 are odd. So
 * they are reversed at that end, which a quarter turn of both phases does. */
PIC_INLINE void SILT_TYPED(pic_deposit_terms)(const pic_mesh *mesh, const pic_patch *patch,
                                              const PIC_PATH *path, bool goes_through,
                                              SILT_PATH *paths, PIC_TERMS terms) {
    const PIC_PHASE first_middle = SILT_TYPED(pic_phase_of)(path->past[0][0]);
    const PIC_PHASE first_half = SILT_TYPED(pic_small_phase)(path->past[1][0]), quarter = {0, 1};
    PIC_PHASE middle = first_middle, half = first_half;
    if (goes_through) {
        middle = SILT_TYPED(pic_add_phases)(middle, quarter);
        half = SILT_TYPED(pic_add_phases)(half, quarter);
    }
    SILT_ROLLED
    for (int term = 0; term < mesh->terms; term++, terms.word += terms.strides[0]) {
        SILT_TYPED(pic_reach_term)(term, first_middle, &middle);
        SILT_TYPED(pic_reach_term)(term, first_half, &half);
        paths[0] = SILT_TYPED(pic_path_of_term)(term, middle, half, path->charge);
        SILT_TYPED(pic_deposit_components)(mesh, patch, paths, terms);
    }
}

/* A current of the path's charge at the speed of light is as many quanta. Where the three
 * components have as many terms, they may share one loop body: `rolled` asks for that. */
PIC_INLINE void SILT_TYPED(pic_deposit_current)(const pic_mesh *mesh, const pic_patch *patch,
                                                const PIC_PATH *path, pic_reach reach,
                                                bool rolled) {
    const int row = mesh->axes[2].sum_extent, width = mesh->width;
    PIC_TERMS terms = {
        {0}, {{0}}, path->place >> PIC_SHIFT_BITS, {mesh->axes[1].sum_extent * row, row, 1}, {0}};
    SILT_PATH paths[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        if (!pic_has_axis(mesh, a)) {
            paths[a] = SILT_TYPED(silt_path_out_of_plane)(path->charge * path->past[1][a]);
            continue;
        }
        const int shift = reach == PIC_NO_SHIFT ? 0 : (path->place >> 2 * a & 3) - 1;
        const PIC_STENCIL from = SILT_TYPED(pic_stencil_from)(mesh, 0, path->past[0][a]);
        const PIC_STENCIL to = SILT_TYPED(pic_stencil_from)(mesh, 0, path->past[1][a]);
        const SILT_REAL scale = path->charge * (SILT_REAL)mesh->axes[a].light_steps_a_cell;
        paths[a] = SILT_TYPED(silt_path_along)(width, from.on_nodes, to.on_nodes, shift, scale);
        terms.word -= shift < 0 ? terms.strides[a] : 0;
        if (reach == PIC_ANY_SHIFT) { /* rounding leaves a flux through the spare face */
            SILT_UNROLL
            for (int i = 0; i < SILT_MAX_PATH_WIDTH; i++)
                paths[a].flux[i] = i == width - 1 && shift == 0 ? 0 : paths[a].flux[i];
            paths[a].faces = width;
            paths[a].nodes = width + 1;
        }
    }
    if (mesh->cylindrical) {
        const bool goes_through = reach != PIC_NO_SHIFT && (path->place & 3) != 1;
        SILT_TYPED(pic_deposit_terms)(mesh, patch, path, goes_through, paths, terms);
    } else if (rolled) {
        terms.counts[0] = paths[0].faces;
        terms.counts[1] = terms.counts[2] = paths[0].nodes;
        SILT_ROLLED
        for (int component = 0; component < 3; component++)
            SILT_TYPED(pic_deposit_component)(mesh, patch, paths, &terms);
    } else {
        SILT_TYPED(pic_deposit_components)(mesh, patch, paths, terms);
    }
}

PIC_INLINE void SILT_TYPED(pic_deposit_path)(const pic_mesh *mesh, const pic_patch *patch,
                                             PIC_PATH path) {
    if (path.charge != 0 && patch->currents)
        SILT_TYPED(pic_deposit_current)(mesh, patch, &path, PIC_OWN_NODES, false);
    else if (path.charge != 0)
        SILT_TYPED(pic_deposit_charge)(mesh, patch, &path);
}
