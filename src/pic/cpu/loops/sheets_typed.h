/* A page's deposit of current or charge, a sheet at a time. See page.c and pic_sheets. */

#define STRIP SILT_TYPED(sheet_strip)

/* Some lanes of each particle's sheet. */
typedef struct STRIP {
    SILT_REAL by_lane[SILT_MOST_LANES][PAGE_ROW] SILT_ALIGNED;
    SILT_REAL by_particle[PIC_PAGE * SILT_MOST_LANES];
    int32_t firsts[PIC_PAGE]; /* of the sheets, in cells */
    int first_lane, lanes, apart;
    const AXIS *along;
} STRIP;

/* What pic_deposit_current or pic_deposit_charge multiplies by each flux or weight along. */
static void SILT_TYPED(make_lane)(bool staggered, const PAGE *page, const AXIS *middle, int j,
                                  const AXIS *last, int k, SILT_REAL *lane) {
    const int count = page->count;
    if (!staggered) {
        SILT_INDEPENDENT
        for (int p = 0; p < count; p++)
            lane[p] = middle->mean[j][p] * last->mean[k][p] * page->charge[p];
        return;
    }
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        const SILT_PATH paths[3] = {
            {.flux = {1}},
            {.mean = {middle->mean[j][p]}, .change = {middle->change[j][p]}},
            {.mean = {last->mean[k][p]}, .change = {last->change[k][p]}}};
        lane[p] = SILT_TYPED(silt_paths_across)(paths, 0, 0);
    }
}

static void SILT_TYPED(make_lanes)(bool staggered, const pic_sheets *sheets, const PAGE *page,
                                   STRIP *strip) {
    const AXIS *middle = &page->axes[sheets->axes[1]], *last = &page->axes[sheets->axes[2]];
    for (int m = 0; m < strip->lanes; m++) {
        const int j = (strip->first_lane + m) / sheets->nodes[2],
                  k = (strip->first_lane + m) % sheets->nodes[2];
        if (j < sheets->nodes[1]) {
            SILT_TYPED(make_lane)(staggered, page, middle, j, last, k, strip->by_lane[m]);
        } else {
            silt_zero(strip->by_lane[m], sizeof strip->by_lane[m]);
        }
    }
}

static __attribute__((noinline)) void SILT_TYPED(drain)(pic_sweeping *work, const STRIP *strip,
                                                        int first, int end) {
    if (!work->has_totals)
        memset(work->totals, 0,
               (size_t)pic_sheet_cells(work->mesh) * (size_t)pic_words(work->mesh) *
                   sizeof(int64_t));
    work->has_totals = true;
    for (int p = first; p < end; p++)
        for (int i = 0; i < strip->along->sheets[p]; i++)
            (SILT_TYPED(silt_front_drain_line))(strip->lanes, work->front, work->totals,
                                                strip->firsts[p] + i * strip->apart +
                                                    strip->first_lane);
}

SILT_INLINE void SILT_TYPED(add_strip_as)(int lanes, pic_sweeping *work, const STRIP *strip,
                                          int count) {
    SILT_SUFFIXED(silt_front) *front = (SILT_SUFFIXED(silt_front) *)work->front + strip->first_lane;
    const AXIS *along = strip->along;
    const int64_t apart = strip->apart;
    for (int first = 0; first < count; first += TOGETHER) {
        const int end = silt_min32(first + TOGETHER, count);
        silt_seen seen = {{0}, {0}, {0}};
        for (int64_t p = first; p < end; p++) {
            const int64_t sheets = along->sheets[p];
            SILT_SUFFIXED(silt_front) *cells = front + strip->firsts[p];
            int64_t i = 0;
            do
                (SILT_TYPED(silt_front_add))(lanes, cells + i * apart, along->flux[i][p],
                                             strip->by_particle + p * lanes, false, NULL, &seen);
            while (++i < sheets);
        }
        if (__builtin_expect(silt_seen_top_bit(&seen, (size_t)lanes * sizeof(SILT_REAL)), 0))
            SILT_TYPED(drain)(work, strip, first, end);
    }
}

static void SILT_TYPED(deposit)(pic_sweeping *work, int component, const PAGE *page) {
    const pic_mesh *mesh = work->mesh;
    const pic_sheets sheets = pic_sheets_of(mesh, component);
    const AXIS *middle = &page->axes[sheets.axes[1]], *last = &page->axes[sheets.axes[2]];
    const int count = page->count, cells = sheets.nodes[1] * sheets.nodes[2];
    const int most = SILT_VECTOR_BYTES / sizeof(SILT_REAL);
    int origin = sheets.first;
    STRIP strip;
    strip.along = &page->axes[sheets.axes[0]];
    strip.apart = sheets.strides[0];
    for (int k = 0; k < 3; k++)
        origin += mesh->axes[sheets.axes[k]].sum_margin * sheets.strides[k];
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++)
        strip.firsts[p] = origin + strip.along->first[p] * sheets.strides[0] +
                          middle->first[p] * sheets.strides[1] + last->first[p] * sheets.strides[2];
    for (strip.first_lane = 0; strip.first_lane < cells; strip.first_lane += strip.lanes) {
        strip.lanes = silt_lanes_for(cells - strip.first_lane, most);
        SILT_TYPED(make_lanes)(mesh->staggered, &sheets, page, &strip);
        (SILT_TYPED(silt_transpose))(strip.lanes, PAGE_ROW, count, (const SILT_REAL *)strip.by_lane,
                                     strip.by_particle);
        if (strip.lanes == 4 || most == 4)
            SILT_TYPED(add_strip_as)(4, work, &strip, count);
        else if (strip.lanes == 8 || most == 8)
            SILT_TYPED(add_strip_as)(8, work, &strip, count);
        else
            SILT_TYPED(add_strip_as)(most, work, &strip, count);
    }
}

#undef STRIP
