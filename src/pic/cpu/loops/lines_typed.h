/* A page's deposit of current or charge, a line at a time. See page.c and pic_lines. */

#define COMPONENT SILT_TYPED(page_component)

typedef struct COMPONENT {
    const AXIS *along, *across, *line;
    const SILT_REAL *charge;
    int64_t strides[3];
    int32_t firsts[PIC_PAGE]; /* of each particle's cells */
} COMPONENT;

/* A particle's numbers in the rows from `first` up to `end`, and zeros round them. They are joined
 * in a register, since a vector's load would wait long for separate stores. */
SILT_INLINE void SILT_TYPED(load_line)(const SILT_REAL (*rows)[PAGE_ROW], int64_t p, int first,
                                       int end, SILT_REAL *line) {
    typedef SILT_REAL vector __attribute__((vector_size(PIC_LINE * sizeof(SILT_REAL)), may_alias));
    *(vector *)line =
        (vector){first <= 0 && end > 0 ? rows[0][p] : 0, first <= 1 && end > 1 ? rows[1][p] : 0,
                 first <= 2 && end > 2 ? rows[2][p] : 0, first <= 3 && end > 3 ? rows[3][p] : 0};
}

SILT_INLINE void SILT_TYPED(add_seen_line)(SILT_REAL factor, const SILT_REAL *line, int64_t *cells,
                                           pic_line_sums *seen) {
    SILT_TYPED(add_line)(factor, line, (pic_line_sums *)cells);
    *seen |= *(pic_line_sums *)cells;
}

/* pic_deposit_current's or pic_deposit_charge's terms for one particle. `counts` are by pic_lines'
 * axes. The line starts at node `from` of its axis, and leaves out those before `least`. */
SILT_INLINE void SILT_TYPED(add_lines)(bool currents, const int counts[3], int from, int least,
                                       const COMPONENT *of, int64_t p, int64_t *front,
                                       pic_line_sums *seen) {
    int64_t *cells = front + of->firsts[p] + from * of->strides[2];
    const int64_t apart = of->strides[0];
    SILT_REAL mean[PIC_LINE] SILT_ALIGNED, change[PIC_LINE] SILT_ALIGNED;
    SILT_TYPED(load_line)(of->line->mean + from, p, least - from, counts[2] - from, mean);
    SILT_TYPED(load_line)
    (of->line->change + from, p, least - from, currents ? counts[2] - from : 0, change);
    SILT_UNROLL
    for (int64_t j = 0; j < counts[1]; j++) {
        const SILT_REAL own_mean = of->across->mean[j][p];
        const SILT_REAL own_change = currents ? of->across->change[j][p] : 0;
        const SILT_REAL charge = of->charge[p];
        SILT_REAL line[PIC_LINE] SILT_ALIGNED;
#pragma omp simd
        for (int k = 0; k < PIC_LINE; k++)
            line[k] = currents
                          ? SILT_TYPED(silt_share_across)(own_mean, own_change, mean[k], change[k])
                          : own_mean * mean[k] * charge;
        SILT_UNROLL
        for (int64_t i = 0; i < counts[0]; i++)
            SILT_TYPED(add_seen_line)
        (of->along->flux[i][p], line, cells + i * apart + j * PIC_LINE, seen);
    }
}

/* The faces or nodes along pic_lines' axis k that a particle reaches if its stencil stays. */
SILT_INLINE int SILT_TYPED(least_count)(bool currents, int width, int lacking, int k) {
    return lacking >> k & 1 ? 1 : width - (currents && k == 0);
}

/* For a particle whose stencil shifts. Gives whether the front is nearly full. */
static __attribute__((noinline)) bool
SILT_TYPED(add_any_lines)(const pic_sweeping *work, int lacking, const COMPONENT *of, int64_t p) {
    const AXIS *const axes[3] = {of->along, of->across, of->line};
    pic_line_sums seen = {0};
    int counts[3];
    for (int k = 0; k < 3; k++)
        counts[k] = silt_min32(SILT_TYPED(least_count)(true, work->mesh->width, lacking, k) +
                                   axes[k]->shifts[p],
                               SILT_MAX_PATH_NODES - (k == 0));
    SILT_TYPED(add_lines)(true, counts, 0, 0, of, p, work->front, &seen);
    if (counts[2] > PIC_LINE)
        SILT_TYPED(add_lines)(true, counts, 1, PIC_LINE, of, p, work->front, &seen);
    return is_nearly_full(&seen);
}

/* `lacking` has a bit for each of pic_lines' axes that the grid lacks. A path's spare node has
 * weights of 0, so a line that has room for it takes any shift along its own axis. */
SILT_INLINE void SILT_TYPED(add_page_as)(bool currents, int width, int lacking, pic_sweeping *work,
                                         const COMPONENT *of, int count) {
    const bool has_room = currents && width < PIC_LINE && !(lacking & 4);
    const int counts[3] = {SILT_TYPED(least_count)(currents, width, lacking, 0),
                           SILT_TYPED(least_count)(currents, width, lacking, 1),
                           SILT_TYPED(least_count)(currents, width, lacking, 2) + has_room};
    int64_t *front = work->front;
    pic_line_sums seen = {0};
    bool is_full = false;
    for (int64_t p = 0; p < count; p++)
        if (currents &&
            (of->along->shifts[p] | of->across->shifts[p] | (has_room ? 0 : of->line->shifts[p])))
            is_full |= SILT_TYPED(add_any_lines)(work, lacking, of, p);
        else
            SILT_TYPED(add_lines)(currents, counts, 0, 0, of, p, front, &seen);
    work->is_front_full |= is_full || is_nearly_full(&seen);
}

/* The axis across is lacking before that of the lines is. */
SILT_INLINE void SILT_TYPED(add_page_by_axes)(int width, int lacking, pic_sweeping *work,
                                              const COMPONENT *of, int count) {
    if (!work->patch.currents && lacking == 0)
        SILT_TYPED(add_page_as)(false, width, 0, work, of, count);
    else if (!work->patch.currents)
        SILT_TYPED(add_page_as)(false, width, (lacking & 4) | 2, work, of, count);
    else if (lacking == 0)
        SILT_TYPED(add_page_as)(true, width, 0, work, of, count);
    else if (lacking == 1)
        SILT_TYPED(add_page_as)(true, width, 1, work, of, count);
    else if (lacking == 2)
        SILT_TYPED(add_page_as)(true, width, 2, work, of, count);
    else if (lacking == 3)
        SILT_TYPED(add_page_as)(true, width, 3, work, of, count);
    else
        SILT_TYPED(add_page_as)(true, width, 6, work, of, count);
}

static void SILT_TYPED(deposit)(pic_sweeping *work, int component, const PAGE *page) {
    const pic_mesh *mesh = work->mesh;
    const pic_lines lines = pic_lines_of(mesh, work->patch.currents, component);
    const int count = page->count;
    int origin = lines.first, lacking = 0;
    COMPONENT of;
    of.along = &page->axes[lines.axes[0]];
    of.across = &page->axes[lines.axes[1]];
    of.line = &page->axes[lines.axes[2]];
    of.charge = page->charge;
    for (int k = 0; k < 3; k++) {
        origin += mesh->axes[lines.axes[k]].sum_margin * lines.strides[k];
        lacking |= !pic_has_axis(mesh, lines.axes[k]) << k;
        of.strides[k] = lines.strides[k];
    }
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++)
        of.firsts[p] = origin + of.along->first[p] * lines.strides[0] +
                       of.across->first[p] * PIC_LINE + of.line->first[p] * lines.strides[2];
    if (mesh->width == 2)
        SILT_TYPED(add_page_by_axes)(2, lacking, work, &of, count);
    else if (mesh->width == 3)
        SILT_TYPED(add_page_by_axes)(3, lacking, work, &of, count);
    else
        SILT_TYPED(add_page_by_axes)(4, lacking, work, &of, count);
}

#undef COMPONENT
