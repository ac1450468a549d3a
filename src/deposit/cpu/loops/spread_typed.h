/* See spread.c. */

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

SILT_INLINE void SILT_TYPED(derivatives_as)(const silt_geometry *geometry, int axis,
                                            const SILT_REAL *offsets, int count,
                                            SILT_REAL (*weights)[SILT_BATCH_ROW]) {
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        SILT_REAL own[SILT_MAX_WIDTH];
        SILT_TYPED(silt_axis_weights)(geometry, axis, offsets[p], own);
        SILT_FOR_UP_TO (k, geometry->width, SILT_MAX_WIDTH)
            weights[k][p] = own[k];
    }
}

/* A linear cloud's slopes are the same everywhere, and its gather is short enough to gain by it. */
static void SILT_TYPED(derivatives)(const silt_geometry *geometry, int axis,
                                    const SILT_REAL *offsets, int count,
                                    SILT_REAL (*weights)[SILT_BATCH_ROW]) {
    const silt_geometry linear = {.dimensions = 1, .width = 2, .derivatives = {0, 0, 1}};
    if (geometry->width == 2 && !geometry->es)
        SILT_TYPED(derivatives_as)(&linear, 2, offsets, count, weights);
    else
        SILT_TYPED(derivatives_as)(geometry, axis, offsets, count, weights);
}

static void SILT_TYPED(axis_weights)(const silt_geometry *geometry, int axis,
                                     const silt_batch *batch,
                                     SILT_REAL (*weights)[SILT_BATCH_ROW]) {
    const SILT_REAL *offsets = batch->offsets[axis].SILT_SUFFIXED(as);
    const int width = silt_has_axis(geometry, axis) ? geometry->width : 1, count = batch->count;
    if (width == 1)
        for (int p = 0; p < count; p++)
            weights[0][p] = 1;
    else if (geometry->derivatives[axis] > 0)
        SILT_TYPED(derivatives)(geometry, axis, offsets, count, weights);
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

#define STRIP SILT_TYPED(strip)

/* Some lanes of each particle's line. */
typedef struct STRIP {
    SILT_REAL weights[3][SILT_MAX_WIDTH][SILT_BATCH_ROW] SILT_ALIGNED;
    SILT_REAL by_lane[SILT_MOST_LANES][SILT_BATCH_ROW];
    SILT_REAL by_particle[SILT_BATCH * SILT_MOST_LANES];
    int first_cell, lanes;
} STRIP;

static void SILT_TYPED(make_strip)(int width, const silt_pass *pass, const silt_batch *batch,
                                   STRIP *strip) {
    const int count = batch->count;
    int k = strip->first_cell / pass->components, c = strip->first_cell % pass->components;
    for (int m = 0; m < strip->lanes; m++) {
        const SILT_REAL *terms = batch->terms[pass->first + c].SILT_SUFFIXED(as);
        if (k < width) {
            SILT_INDEPENDENT
            for (int p = 0; p < count; p++)
                strip->by_lane[m][p] = strip->weights[2][k][p] * terms[p];
        } else {
            memset(strip->by_lane[m], 0, (size_t)count * sizeof(SILT_REAL));
        }
        k += ++c == pass->components;
        c = c == pass->components ? 0 : c;
    }
    if (strip->lanes == 2 && sizeof(SILT_REAL) == 8)
        (SILT_TYPED(silt_transpose_as))(2, SILT_BATCH_ROW, count, (const SILT_REAL *)strip->by_lane,
                                        strip->by_particle);
    else
        SILT_TYPED(silt_transpose)
    (strip->lanes, SILT_BATCH_ROW, count, (const SILT_REAL *)strip->by_lane, strip->by_particle);
}

SILT_INLINE void SILT_TYPED(add_line)(silt_kind kind, int lanes, const silt_cpu_tile *tile,
                                      SILT_SUFFIXED(silt_front) * front, int64_t cell,
                                      SILT_REAL across, const SILT_REAL *line, silt_seen *seen) {
    const bool relative = silt_kind_is_relative(kind);
    if (kind == SILT_RELATIVE_3) {
#pragma omp simd
        for (int m = 0; m < lanes; m++)
            tile->thirds[cell + m] +=
                silt_third_word(across * line[m] * tile->peaks[cell + m] * SILT_SECOND_FACTOR);
    }
    if (kind == SILT_FIXED_1 || kind == SILT_FIXED_2 || relative) {
        (SILT_TYPED(silt_front_add))(lanes, front, across, line, relative,
                                     relative ? tile->peaks + cell : NULL, seen);
        return;
    }
#pragma omp simd
    for (int m = 0; m < lanes; m++)
        if (kind == SILT_PEAK)
            silt_relative_add(kind, tile, cell + m, across * line[m]);
        else
            SILT_TYPED(silt_cpu_add)(kind, tile->totals + cell + m, across * line[m]);
}

static __attribute__((noinline)) void SILT_TYPED(drain)(silt_cpu_tile *tile, const layout *at,
                                                        const STRIP *strip, int first, int count) {
    SILT_VERSIONED(silt_need_totals)(tile);
    for (int p = first; p < first + count; p++)
        for (int line = 0; line < at->counts[0] * at->counts[1]; line++)
            (SILT_TYPED(silt_front_drain_line))(strip->lanes, tile->front, tile->totals,
                                                at->firsts[p] + at->lines[line] +
                                                    strip->first_cell);
}

/* `side` is the stencil's width on a 3-D grid, or 0 for any stencil. */
SILT_INLINE void SILT_TYPED(add_strip_as)(silt_kind kind, int lanes, int side, const layout *at,
                                          const STRIP *strip, silt_cpu_tile *tile) {
    const silt_cpu_tile own = *tile;
    const int planes = side ? side : at->counts[0], rows = side ? side : at->counts[1];
    int64_t lines[SILT_MAX_WIDTH * SILT_MAX_WIDTH];
    for (int line = 0; line < planes * rows; line++)
        lines[line] = at->lines[line] + strip->first_cell;
    for (int first = 0; first < at->particles; first += TOGETHER) {
        const int count = silt_min32(TOGETHER, at->particles - first);
        SILT_REAL across[SILT_MAX_WIDTH * SILT_MAX_WIDTH][TOGETHER] SILT_ALIGNED;
        silt_seen seen = {{0}, {0}, {0}};
#pragma GCC unroll 2
        for (int i = 0; i < planes; i++)
#pragma GCC unroll 4
            for (int j = 0; j < rows; j++)
#pragma omp simd simdlen(TOGETHER)
                for (int64_t p = 0; p < TOGETHER; p++)
                    across[i * rows + j][p] =
                        strip->weights[0][i][first + p] * strip->weights[1][j][first + p];
        for (int64_t p = 0; p < count; p++) {
            const int64_t start = at->firsts[first + p];
            SILT_SUFFIXED(silt_front) *front = (SILT_SUFFIXED(silt_front) *)own.front + start;
            __asm__("" : "+r"(front)); /* or GCC adds `start` again for each line */
            const SILT_REAL *line = strip->by_particle + (first + p) * lanes;
#pragma GCC unroll 4
            for (int64_t n = 0; n < (int64_t)planes * rows; n++)
                (SILT_TYPED(add_line))(kind, lanes, &own, front + lines[n], start + lines[n],
                                       across[n][p], line, &seen);
        }
        if (__builtin_expect(silt_seen_top_bit(&seen, (size_t)lanes * sizeof(SILT_REAL)), 0))
            SILT_TYPED(drain)(tile, at, strip, first, count);
    }
}

SILT_INLINE void SILT_TYPED(add_strip_by_lanes)(silt_kind kind, int side, const layout *at,
                                                const STRIP *strip, silt_cpu_tile *tile) {
    const int most = kind == SILT_FIXED_1 ? SILT_MOST_LANES : SILT_MOST_LANES / 2;
    if (side == 2 && strip->lanes == 2 && sizeof(SILT_REAL) == 8)
        SILT_TYPED(add_strip_as)(kind, 2, side, at, strip, tile);
    else if (strip->lanes == 4 || most == 4)
        SILT_TYPED(add_strip_as)(kind, 4, side, at, strip, tile);
    else if (strip->lanes == 8 || most == 8)
        SILT_TYPED(add_strip_as)(kind, 8, side, at, strip, tile);
    else
        SILT_TYPED(add_strip_as)(kind, most, side, at, strip, tile);
}

SILT_INLINE void SILT_TYPED(add_strip_by_side)(silt_kind kind, const layout *at, const STRIP *strip,
                                               silt_cpu_tile *tile) {
    if (SILT_SPECIALISES && at->counts[0] == 2)
        SILT_TYPED(add_strip_by_lanes)(kind, 2, at, strip, tile);
    else
        SILT_TYPED(add_strip_by_lanes)(kind, 0, at, strip, tile);
}

static void SILT_TYPED(add_strip)(const layout *at, const STRIP *strip, silt_cpu_tile *tile) {
    const bool narrow = sizeof(SILT_REAL) == 4;
    const silt_kind fixed = narrow ? SILT_FIXED_1 : SILT_FIXED_2;
    const silt_kind floating = narrow ? SILT_SUM_32 : SILT_SUM_64;
    if (tile->kind == fixed)
        SILT_TYPED(add_strip_by_side)(fixed, at, strip, tile);
    else if (tile->kind == floating || narrow)
        SILT_TYPED(add_strip_by_lanes)(floating, 0, at, strip, tile);
    else if (tile->kind == SILT_PEAK)
        SILT_TYPED(add_strip_by_side)(SILT_PEAK, at, strip, tile);
    else if (tile->kind == SILT_RELATIVE_2)
        SILT_TYPED(add_strip_by_side)(SILT_RELATIVE_2, at, strip, tile);
    else
        SILT_TYPED(add_strip_by_side)(SILT_RELATIVE_3, at, strip, tile);
}

static void SILT_TYPED(spread)(const silt_geometry *geometry, silt_batch *batch, const layout *at,
                               silt_cpu_tile *tile) {
    const int width = geometry->width, cells = width * tile->work->pass.components;
    const int most = tile->kind == SILT_FIXED_1 ? SILT_MOST_LANES : SILT_MOST_LANES / 2;
    STRIP strip;
    for (int axis = 0; axis < 3; axis++)
        SILT_TYPED(axis_weights)(geometry, axis, batch, strip.weights[axis]);
    for (strip.first_cell = 0; strip.first_cell < cells; strip.first_cell += strip.lanes) {
        strip.lanes = silt_lanes_for(cells - strip.first_cell, most);
        /* Half the vector crosses a third as many cache lines. */
        if (SILT_SPECIALISES && sizeof(SILT_REAL) == 8 && cells == 2 && at->counts[0] == 2 &&
            !silt_kind_floats(tile->kind))
            strip.lanes = 2;
        SILT_TYPED(make_strip)(width, &tile->work->pass, batch, &strip);
        SILT_TYPED(add_strip)(at, &strip, tile);
    }
}

#undef STRIP
