/* A page's gather and push. See page.c. */

/* From 8 reals a particle to a row for each of the 8. */
static void SILT_TYPED(by_plane)(int count, const SILT_REAL *from, SILT_REAL (*to)[PAGE_ROW]) {
    SILT_INDEPENDENT
    for (int64_t p = 0; p < count; p++) {
        SILT_UNROLL
        for (int plane = 0; plane < PLANES; plane++)
            to[plane][p] = from[p * PLANES + plane];
    }
}

/* A record's packed cell lies in the first bytes of a real's place. */
SILT_INLINE uint32_t SILT_TYPED(cell_in)(SILT_REAL place) {
    return sizeof place == 4 ? silt_float_bits((float)place)
                             : (uint32_t)(silt_double_bits(place) >> CELL_SHIFT);
}

SILT_INLINE SILT_REAL SILT_TYPED(cell_out)(uint32_t cell) {
    if (sizeof(SILT_REAL) == 4)
        return silt_bits_float(cell);
    return (SILT_REAL)silt_bits_double((uint64_t)cell << CELL_SHIFT);
}

SILT_INLINE void SILT_TYPED(weigh_as)(int width, bool staggered, int a, PAGE *page) {
    const pic_mesh spline = {.dimensions = 3, .width = width, .staggered = staggered};
    const int count = page->count;
    AXIS *own = &page->axes[a];
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        const PIC_STENCIL stencil =
            SILT_TYPED(pic_stencil_at)(&spline, 2, own->cell[p], page->records[a][p]);
        own->first[p] = stencil.first;
        SILT_UNROLL
        for (int k = 0; k < silt_max(width, 1); k++) {
            own->on_nodes[k][p] = stencil.on_nodes[k];
            own->between[k][p] = stencil.between[k];
        }
    }
}

SILT_INLINE void SILT_TYPED(weigh_by_width)(int width, bool staggered, int a, PAGE *page) {
    if (width == 2)
        SILT_TYPED(weigh_as)(2, staggered, a, page);
    else if (width == 3)
        SILT_TYPED(weigh_as)(3, staggered, a, page);
    else
        SILT_TYPED(weigh_as)(4, staggered, a, page);
}

static void SILT_TYPED(weigh)(const pic_mesh *mesh, int a, PAGE *page) {
    if (!pic_has_axis(mesh, a))
        SILT_TYPED(weigh_as)(0, false, a, page);
    else if (mesh->staggered)
        SILT_TYPED(weigh_by_width)(mesh->width, true, a, page);
    else
        SILT_TYPED(weigh_by_width)(mesh->width, false, a, page);
}

/* pic_gather of all six planes in one vector. A staggered stencil is padded with a weight of 0,
 * which leaves its sums as they are. The loop has time to fetch the next page too. */
SILT_INLINE void SILT_TYPED(gather_as)(int width, int dimensions, bool cylindrical,
                                       const pic_sweeping *work, const PIC_RECORD *next,
                                       const PAGE *page, SILT_REAL *sums) {
    static const SILT_SUFFIXED(silt_front) between[3][PLANES] SILT_ALIGNED = {
        {1, 0, 0, 0, 1, 1}, {0, 1, 0, 1, 0, 1}, {0, 0, 1, 1, 1, 0}};
    static const SILT_SUFFIXED(silt_front) is_around[PLANES] SILT_ALIGNED = {1};
    const int terms = cylindrical ? work->mesh->terms : 1;
    enum { FIT = SILT_VECTOR_BYTES / sizeof(SILT_REAL), LANES = FIT < (int)PLANES ? FIT : PLANES };
    const pic_axis *axes = work->mesh->axes;
    const int counts[3] = {dimensions > 2 ? width : 1, dimensions > 1 ? width : 1, width};
    const int64_t row = (int64_t)axes[2].field_extent * PLANES, slab = row * axes[1].field_extent;
    const SILT_REAL *origin = (const SILT_REAL *)work->by_node + axes[0].field_margin * slab +
                              axes[1].field_margin * row + (int64_t)axes[2].field_margin * PLANES;
    for (int64_t p = 0; p < page->count; p++) {
        const SILT_REAL *values = origin + page->axes[0].first[p] * slab +
                                  page->axes[1].first[p] * row +
                                  (int64_t)page->axes[2].first[p] * PLANES;
        __builtin_prefetch(next + p, 1, 2);
        SILT_UNROLL
        for (int64_t first = 0; first < PLANES; first += LANES) {
            SILT_REAL weights[3][SILT_MAX_PATH_WIDTH][LANES] SILT_ALIGNED;
            SILT_UNROLL
            for (int a = 0; a < 3; a++) {
                SILT_UNROLL
                for (int k = 0; k < counts[a]; k++) {
                    const SILT_REAL on_node = page->axes[a].on_nodes[k][p],
                                    off = page->axes[a].between[k][p];
                    const SILT_REAL by_radius = cylindrical ? page->by_radius[k][p] : 0;
#pragma omp simd
                    for (int m = 0; m < LANES; m++)
                        weights[a][k][m] = between[a][first + m] ? off
                                           : cylindrical && a == 1 && is_around[first + m]
                                               ? by_radius
                                               : on_node;
                }
            }
            const PIC_PHASE own = {cylindrical ? page->cosines[p] : 1,
                                   cylindrical ? page->sines[p] : 0};
            PIC_PHASE phase = own;
            SILT_REAL all[LANES] SILT_ALIGNED = {0};
            for (int term = 0; term < terms; term++) {
                SILT_TYPED(pic_reach_term)(term, own, &phase);
                const SILT_REAL share = SILT_TYPED(pic_term_weight)(term, phase);
                SILT_INDEPENDENT
#pragma GCC unroll 1
                for (int64_t m = 0; m < LANES; m++) {
                    SILT_REAL sum = 0;
                    SILT_UNROLL
                    for (int at = 0; at < counts[0] * counts[1]; at++) {
                        const int i = at / counts[1], j = at % counts[1];
                        SILT_REAL line = 0;
                        SILT_UNROLL
                        for (int64_t k = 0; k < width; k++)
                            line = SILT_FMA(
                                weights[2][k][m],
                                values[(i + term) * slab + j * row + k * PLANES + first + m], line);
                        sum = SILT_FMA(weights[0][i][m] * weights[1][j][m], line, sum);
                    }
                    all[m] = cylindrical ? SILT_FMA(share, sum, all[m]) : sum;
                    sums[p * PLANES + first + m] = all[m];
                }
            }
        }
    }
}

SILT_INLINE void SILT_TYPED(gather_by_width)(int dimensions, bool cylindrical,
                                             const pic_sweeping *work, const PIC_RECORD *next,
                                             const PAGE *page, SILT_REAL *sums) {
    if (work->mesh->width == 2)
        SILT_TYPED(gather_as)(2, dimensions, cylindrical, work, next, page, sums);
    else if (work->mesh->width == 3)
        SILT_TYPED(gather_as)(3, dimensions, cylindrical, work, next, page, sums);
    else
        SILT_TYPED(gather_as)(4, dimensions, cylindrical, work, next, page, sums);
}

static void SILT_TYPED(gather)(const pic_sweeping *work, const PIC_RECORD *next, PAGE *page) {
    SILT_REAL sums[PIC_PAGE * PLANES] SILT_ALIGNED;
    if (work->mesh->cylindrical)
        SILT_TYPED(gather_by_width)(2, true, work, next, page, sums);
    else if (work->mesh->dimensions == 1)
        SILT_TYPED(gather_by_width)(1, false, work, next, page, sums);
    else if (work->mesh->dimensions == 2)
        SILT_TYPED(gather_by_width)(2, false, work, next, page, sums);
    else
        SILT_TYPED(gather_by_width)(3, false, work, next, page, sums);
    SILT_TYPED(by_plane)(page->count, sums, page->fields);
    for (int first = 0; first < 6 && work->mesh->cylindrical; first += 3) {
        SILT_INDEPENDENT
        for (int p = 0; p < page->count; p++) {
            SILT_REAL across[2] = {page->fields[first][p], page->fields[first + 1][p]};
            SILT_TYPED(pic_turn_vector)(page->cosines[p], page->sines[p], across);
            page->fields[first][p] = across[0];
            page->fields[first + 1][p] = across[1];
        }
    }
}

/* pic_external_fields, for the planes that vary. */
static void SILT_TYPED(add_external_fields)(const pic_sweeping *work, int64_t slot, PAGE *page) {
    const pic_sweep *sweep = work->sweep;
    const pic_expressions *of = sweep->expressions;
    const int count = page->count;
    double variables[PIC_VARIABLES][PIC_PAGE], values[PIC_PAGE];
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &work->mesh->axes[a];
        const int32_t first = axis->first + work->patch.origin[a];
        const double moved = axis->moved;
        SILT_INDEPENDENT
        for (int p = 0; p < count; p++) {
            variables[PIC_X + a][p] = moved + (first + page->axes[a].cell[p]) + page->records[a][p];
            variables[PIC_UX + a][p] = page->records[PIC_RECORD_MOMENTUM + a][p] * of->c;
            variables[PIC_TIME][p] = sweep->time;
        }
    }
    for (int p = 0; p < count && work->mesh->cylindrical; p++) {
        double across[2] = {SILT_TYPED(pic_exact_angle_of)(page->angles[p]),
                            variables[PIC_X + 1][p]};
        pic_leave_polar(across);
        variables[PIC_X][p] = across[0];
        variables[PIC_X + 1][p] = across[1];
    }
    for (int a = 0; a < 3; a++) {
        const double lower = of->lower[a], spacing = of->spacing[a];
        for (int p = 0; p < count; p++)
            variables[PIC_X + a][p] = lower + variables[PIC_X + a][p] * spacing;
    }
    for (int k = 0; k < sweep->varying_count; k++) {
        const int plane = pic_varying_plane(sweep, k);
        interpret_page(&of->programs[plane], count, variables, work->store, slot, values);
        for (int p = 0; p < count; p++)
            page->fields[plane][p] += (SILT_REAL)(of->signs[plane] * values[p]);
    }
}

/* pic_push and pic_stride. Returns whether every step is finite, allowed and within a cell. */
SILT_INLINE bool SILT_TYPED(push_as)(bool relativistic, pic_pusher pusher, bool staggered,
                                     const pic_sweeping *work, PAGE *page) {
    const pic_sweep *sweep = work->sweep;
    pic_mesh mesh = *work->mesh;
    mesh.relativistic = relativistic;
    mesh.staggered = staggered;
    mesh.dimensions = 3; /* an axis that the grid lacks has a light_step of 0 */
    const double magnetic = sweep->charge_over_mass * (0.5 * sweep->kick * mesh.dt);
    const SILT_REAL electric = (SILT_REAL)(magnetic * mesh.inverse_c);
    const int count = page->count;
    SILT_REAL uniform[6];
    SILT_UNROLL
    for (int plane = 0; plane < 6; plane++)
        uniform[plane] = (SILT_REAL)sweep->uniform_fields[plane];
    SILT_SUFFIXED(silt_front) unusual = 0;
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        SILT_REAL fields[6], momentum[3], velocity[3], step[3];
        SILT_UNROLL
        for (int plane = 0; plane < 6; plane++)
            fields[plane] = uniform[plane] + page->fields[plane][p];
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            momentum[a] = page->records[PIC_RECORD_MOMENTUM + a][p];
        SILT_TYPED(pic_kick)(&mesh, pusher, fields, electric, (SILT_REAL)magnetic, momentum);
        bool usual = SILT_TYPED(pic_step_of)(&mesh, momentum, velocity, step);
        usual &= !SILT_TYPED(pic_outruns_light)(&mesh, momentum);
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            const SILT_REAL reach = page->records[a][p] + step[a];
            usual &= (reach >= -1) & (reach < 2);
            page->records[PIC_RECORD_MOMENTUM + a][p] = momentum[a];
            page->velocity[a][p] = velocity[a];
            page->step[a][p] = step[a];
        }
        unusual |= usual ? 0 : ~(SILT_SUFFIXED(silt_front))0;
    }
    return !unusual;
}

SILT_INLINE bool SILT_TYPED(push_by_pusher)(bool staggered, const pic_sweeping *work, PAGE *page) {
    if (!work->mesh->relativistic)
        return SILT_TYPED(push_as)(false, PIC_BORIS, staggered, work, page);
    if (work->sweep->pusher == PIC_BORIS)
        return SILT_TYPED(push_as)(true, PIC_BORIS, staggered, work, page);
    return work->sweep->pusher == PIC_VAY
               ? SILT_TYPED(push_as)(true, PIC_VAY, staggered, work, page)
               : SILT_TYPED(push_as)(true, PIC_HIGUERA_CARY, staggered, work, page);
}

static bool SILT_TYPED(meets_wall)(const pic_sweeping *work, int a, const PAGE *page) {
    const pic_axis *axis = &work->mesh->axes[a];
    const int32_t below = -work->patch.origin[a], above = axis->cells + below;
    int meets = 0;
    for (int p = 0; p < (pic_is_wall(axis->walls[PIC_BELOW]) ? page->count : 0); p++) {
        const SILT_REAL reach = page->records[a][p] + page->step[a][p];
        const int32_t cell = page->axes[a].cell[p] + (reach >= 1) - (reach < 0);
        meets |= (cell < below) | (cell >= above);
    }
    return meets;
}

/* Charge, unlike current, is deposited where a particle lands after a wall. */
static bool SILT_TYPED(push)(const pic_sweeping *work, PAGE *page) {
    if (work->mesh->staggered)
        return SILT_TYPED(push_by_pusher)(true, work, page);
    bool usual = SILT_TYPED(push_by_pusher)(false, work, page);
    for (int a = 0; a < 3 && usual; a++)
        usual = !SILT_TYPED(meets_wall)(work, a, page);
    return usual;
}
