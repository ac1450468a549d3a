/* What a page on a cylindrical grid does differently. A line holds four terms of one node. */

/* Takes the angles out of the records, whose first row the loops over axes would move. */
SILT_INLINE void SILT_TYPED(find_polar_as)(int width, const pic_sweeping *work, PAGE *page) {
    const int32_t origin = work->mesh->axes[1].first + work->patch.origin[1];
    const AXIS *radial = &page->axes[1];
    const int count = page->count;
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        const PIC_POLAR at = SILT_TYPED(pic_polar_of)(page->records[0][p], origin + radial->cell[p],
                                                      page->records[1][p]);
        SILT_REAL weights[SILT_MAX_PATH_WIDTH] = {0};
        page->angles[p] = page->records[0][p];
        page->records[0][p] = 0;
        page->cosines[p] = at.phase.cosine;
        page->sines[p] = at.phase.sine;
        page->radii[p] = at.radius;
        SILT_UNROLL
        for (int k = 0; k < width; k++)
            weights[k] = radial->on_nodes[k][p];
        SILT_TYPED(pic_weigh_by_radius)(width, origin + radial->first[p], at.radius, weights);
        SILT_UNROLL
        for (int k = 0; k < width; k++)
            page->by_radius[k][p] = weights[k];
    }
}

static __attribute__((noinline)) void SILT_TYPED(find_polar)(const pic_sweeping *work, PAGE *page) {
    if (work->mesh->width == 2)
        SILT_TYPED(find_polar_as)(2, work, page);
    else if (work->mesh->width == 3)
        SILT_TYPED(find_polar_as)(3, work, page);
    else
        SILT_TYPED(find_polar_as)(4, work, page);
}

/* The phases of a mode's multiples of the middles of a page's arcs, and of half their lengths. */
typedef struct ARCS {
    SILT_REAL cosines[2][PIC_PAGE], sines[2][PIC_PAGE];
} ARCS;

/* Gives false if a particle goes through the axis. */
static __attribute__((noinline)) bool SILT_TYPED(step_round_axis)(const pic_sweeping *work,
                                                                  PAGE *page, ARCS *arcs) {
    const pic_mesh mesh = *work->mesh;
    const int count = page->count;
    SILT_SUFFIXED(silt_front) through = 0;
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        const PIC_POLAR from = {{page->cosines[p], page->sines[p]}, page->radii[p]};
        const SILT_REAL velocity[2] = {page->velocity[0][p], page->velocity[1][p]};
        SILT_REAL step[2];
        through |= SILT_TYPED(pic_step_round_axis)(&mesh, from, velocity, step)
                       ? ~(SILT_SUFFIXED(silt_front))0
                       : 0;
        page->step[0][p] = step[0];
        page->step[1][p] = step[1];
    }
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        SILT_REAL angle = page->angles[p], arc[2];
        SILT_TYPED(pic_move_angle)(&angle, page->step[0][p], arc);
        const PIC_PHASE middle = SILT_TYPED(pic_phase_of)(arc[0]);
        const PIC_PHASE half = SILT_TYPED(pic_small_phase)(arc[1]);
        page->angles[p] = angle;
        arcs->cosines[0][p] = middle.cosine;
        arcs->sines[0][p] = middle.sine;
        arcs->cosines[1][p] = half.cosine;
        arcs->sines[1][p] = half.sine;
    }
    return !through;
}

/* pic_deposit_current's or pic_deposit_charge's terms for one particle, on so many nodes along r
 * and z. */
SILT_INLINE void SILT_TYPED(add_term_lines)(bool currents, int rings, int planes,
                                            const pic_mesh *mesh, int64_t *front, const PAGE *page,
                                            int64_t p, pic_line_sums *seen) {
    const AXIS *turn = &page->axes[0], *r = &page->axes[1], *z = &page->axes[2];
    const int64_t row = (int64_t)PIC_LINE * mesh->axes[2].sum_extent;
    const int64_t component = row * mesh->axes[1].sum_extent * mesh->terms;
    int64_t *cells = front + r->first[p] * row + (int64_t)z->first[p] * PIC_LINE;
    SILT_REAL mean[PIC_LINE] SILT_ALIGNED, change[PIC_LINE] SILT_ALIGNED;
    SILT_REAL flux[PIC_LINE] SILT_ALIGNED, line[PIC_LINE] SILT_ALIGNED;
    SILT_TYPED(load_line)(turn->mean, p, 0, PIC_LINE, mean);
    SILT_TYPED(load_line)(turn->change, p, 0, currents ? PIC_LINE : 0, change);
    SILT_TYPED(load_line)(turn->flux, p, 0, currents ? PIC_LINE : 0, flux);
    SILT_UNROLL
    for (int64_t j = 0; j < rings; j++) {
        const SILT_REAL own_mean = r->mean[j][p], own_change = currents ? r->change[j][p] : 0;
        const SILT_REAL charge = page->charge[p];
#pragma omp simd
        for (int t = 0; t < PIC_LINE; t++)
            line[t] = currents
                          ? SILT_TYPED(silt_share_across)(mean[t], change[t], own_mean, own_change)
                          : mean[t] * own_mean * charge;
        SILT_UNROLL
        for (int64_t k = 0; k < planes; k++) {
            int64_t *node = cells + j * row + k * PIC_LINE;
            if (currents)
                SILT_TYPED(add_seen_line)
            (SILT_TYPED(silt_share_across)(own_mean, own_change, z->mean[k][p], z->change[k][p]),
             flux, node, seen);
            if (k < planes - currents)
                SILT_TYPED(add_seen_line)
            (z->flux[k][p], line, node + 2 * component * currents, seen);
        }
    }
    if (!currents)
        return;
    SILT_UNROLL
    for (int64_t k = 0; k < planes; k++) {
        const SILT_REAL own_mean = z->mean[k][p], own_change = z->change[k][p];
#pragma omp simd
        for (int t = 0; t < PIC_LINE; t++)
            line[t] = SILT_TYPED(silt_share_across)(own_mean, own_change, mean[t], change[t]);
        SILT_UNROLL
        for (int64_t j = 0; j < rings - 1; j++)
            SILT_TYPED(add_seen_line)
        (r->flux[j][p], line, cells + component + j * row + k * PIC_LINE, seen);
    }
}

/* For a particle whose stencil shifts. Gives whether the front is nearly full. */
static __attribute__((noinline)) bool SILT_TYPED(add_any_term_lines)(const pic_sweeping *work,
                                                                     int64_t *front,
                                                                     const PAGE *page, int64_t p) {
    const int width = work->mesh->width;
    pic_line_sums seen = {0};
    SILT_TYPED(add_term_lines)
    (true, silt_min32(width + page->axes[1].shifts[p], SILT_MAX_PATH_NODES),
     silt_min32(width + page->axes[2].shifts[p], SILT_MAX_PATH_NODES), work->mesh, front, page, p,
     &seen);
    return is_nearly_full(&seen);
}

SILT_INLINE void SILT_TYPED(add_page_terms_as)(bool currents, int width, pic_sweeping *work,
                                               int64_t *front, const PAGE *page) {
    const pic_mesh mesh = *work->mesh;
    const int count = page->count;
    pic_line_sums seen = {0};
    bool is_full = false;
    for (int64_t p = 0; p < count; p++)
        if (currents && (page->axes[1].shifts[p] | page->axes[2].shifts[p]))
            is_full |= SILT_TYPED(add_any_term_lines)(work, front, page, p);
        else
            SILT_TYPED(add_term_lines)(currents, width, width, &mesh, front, page, p, &seen);
    work->is_front_full |= is_full || is_nearly_full(&seen);
}

SILT_INLINE void SILT_TYPED(add_page_terms)(bool currents, pic_sweeping *work, int64_t *front,
                                            const PAGE *page) {
    if (work->mesh->width == 2)
        SILT_TYPED(add_page_terms_as)(currents, 2, work, front, page);
    else if (work->mesh->width == 3)
        SILT_TYPED(add_page_terms_as)(currents, 3, work, front, page);
    else
        SILT_TYPED(add_page_terms_as)(currents, 4, work, front, page);
}

/* Puts a term's paths in its place on the lines. For charge, the arcs have no length. */
SILT_INLINE void SILT_TYPED(find_term_as)(int term, const ARCS *arcs, PAGE *page) {
    AXIS *turn = &page->axes[0];
    const int count = page->count, place = term % PIC_LINE;
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        const PIC_PHASE middle = {arcs->cosines[0][p], arcs->sines[0][p]};
        const PIC_PHASE half = {arcs->cosines[1][p], arcs->sines[1][p]};
        const SILT_PATH path = SILT_TYPED(pic_path_of_term)(term, middle, half, page->charge[p]);
        turn->mean[place][p] = path.mean[0];
        turn->change[place][p] = path.change[0];
        turn->flux[place][p] = path.flux[0];
    }
}

static void SILT_TYPED(find_term)(int term, const ARCS *first, ARCS *arcs, PAGE *page) {
    const int count = page->count;
    for (int end = 0; end < 2 && term > 1 && term % 2 == 1; end++) {
        SILT_INDEPENDENT
        for (int p = 0; p < count; p++) {
            const PIC_PHASE next = SILT_TYPED(pic_add_phases)(
                (PIC_PHASE){arcs->cosines[end][p], arcs->sines[end][p]},
                (PIC_PHASE){first->cosines[end][p], first->sines[end][p]});
            arcs->cosines[end][p] = next.cosine;
            arcs->sines[end][p] = next.sine;
        }
    }
    if (term == 0)
        SILT_TYPED(find_term_as)(0, arcs, page);
    else if (term == 1)
        SILT_TYPED(find_term_as)(1, arcs, page);
    else if (term == 2)
        SILT_TYPED(find_term_as)(2, arcs, page);
    else
        SILT_TYPED(find_term_as)(term, arcs, page);
}

static void SILT_TYPED(deposit_terms)(pic_sweeping *work, ARCS *first, PAGE *page) {
    const pic_mesh *mesh = work->mesh;
    const pic_lines lines = pic_lines_of(mesh, work->patch.currents, 0);
    const size_t row_bytes = (size_t)page->count * sizeof(SILT_REAL);
    AXIS *turn = &page->axes[0];
    for (int p = 0; p < page->count && !work->patch.currents; p++) {
        first->cosines[0][p] = page->cosines[p];
        first->sines[0][p] = page->sines[p];
        first->cosines[1][p] = 1;
        first->sines[1][p] = 0;
    }
    ARCS arcs = *first;
    for (int start = 0; start < mesh->terms; start += PIC_LINE) {
        int64_t *front = work->front + (int64_t)start * lines.strides[2] +
                         (int64_t)mesh->axes[1].sum_margin * lines.strides[0] +
                         (int64_t)mesh->axes[2].sum_margin * lines.strides[1];
        for (int place = 0; place < PIC_LINE; place++) {
            if (start + place < mesh->terms) {
                SILT_TYPED(find_term)(start + place, first, &arcs, page);
                continue;
            }
            memset(turn->mean[place], 0, row_bytes);
            memset(turn->change[place], 0, row_bytes);
            memset(turn->flux[place], 0, row_bytes);
        }
        if (work->patch.currents)
            SILT_TYPED(add_page_terms)(true, work, front, page);
        else
            SILT_TYPED(add_page_terms)(false, work, front, page);
    }
}
