/* Opening a thread's tile, and turning its sums into partial results. */
#include "cpu/loops/batch.h"
#include "cpu/loops/cell.h"

/* Nodes are finished in spans of at most this many, whose exponents are listed cell by cell. */
enum { SPAN = 128 };

void SILT_VERSIONED(silt_cpu_clear_tile)(silt_cpu_tile *tile) {
    const int64_t cells = silt_cpu_tile_cells(tile) + SILT_TILE_SLACK;
    void *front = tile->front;
    if (front && tile->kind == SILT_FIXED_1)
        for (int64_t cell = 0; cell < cells; cell++)
            ((uint32_t *)front)[cell] = SILT_FRONT_ZERO;
    else if (front)
        for (int64_t cell = 0; cell < cells; cell++)
            ((uint64_t *)front)[cell] = SILT_FRONT_ZEROS;
    if (tile->peaks)
        memset(tile->peaks, 0, (size_t)cells * sizeof *tile->peaks);
    if (tile->thirds)
        memset(tile->thirds, 0, (size_t)cells * sizeof *tile->thirds);
}

void SILT_VERSIONED(silt_need_totals)(silt_cpu_tile *tile) {
    const int64_t words =
        (silt_cpu_tile_cells(tile) + SILT_TILE_SLACK) * silt_cpu_total_words(tile->kind);
    if (!tile->has_totals)
        memset(tile->totals, 0, (size_t)words * sizeof *tile->totals);
    tile->has_totals = true;
}

void SILT_VERSIONED(silt_cpu_open_tile)(silt_cpu_tile *tile) {
    tile->has_totals = false;
    if (!tile->front && tile->kind != SILT_PEAK)
        SILT_VERSIONED(silt_need_totals)(tile);
}

void SILT_VERSIONED(silt_cpu_scale_peaks)(double *peaks, int64_t cells) {
    for (int64_t cell = 0; cell < cells; cell++)
        peaks[cell] = silt_quanta_factor(silt_peak_exponent(peaks[cell]));
}

SILT_INLINE void drain_as(int words, void *front, int64_t *totals, int64_t cells) {
    SILT_INDEPENDENT
    for (int64_t cell = 0; cell < cells; cell++)
        silt_front_drain(words, front, totals, cell);
}

void SILT_VERSIONED(silt_cpu_drain_tile)(silt_cpu_tile *tile) {
    SILT_VERSIONED(silt_need_totals)(tile);
    if (tile->front && tile->kind == SILT_FIXED_1)
        drain_as(1, tile->front, tile->totals, silt_cpu_tile_cells(tile));
    else if (tile->front)
        drain_as(2, tile->front, tile->totals, silt_cpu_tile_cells(tile));
}

SILT_INLINE void merge_as(silt_kind kind, int64_t *into, const int64_t *from, int64_t words) {
    SILT_INDEPENDENT
    for (int64_t w = 0; w < words; w++)
        into[w] = silt_word_merge(kind, into[w], from[w]);
}

void SILT_VERSIONED(silt_cpu_merge)(silt_kind kind, int64_t *into, const int64_t *from,
                                    int64_t words) {
    if (kind == SILT_PEAK || kind == SILT_EXTREME)
        merge_as(SILT_EXTREME, into, from, words);
    else if (silt_kind_floats(kind))
        merge_as(SILT_SUM_64, into, from, words);
    else
        merge_as(SILT_INTEGER, into, from, words);
}

SILT_INLINE bool finish_as(silt_kind kind, bool from_front, const silt_cpu_tile *tile, double scale,
                           silt_range cells, const uint32_t *exponents, void *results) {
    const int words = silt_cpu_total_words(kind), size = silt_partial_size(kind);
    const double *factors = tile->peaks;
    const int64_t *totals = tile->totals;
    int64_t *thirds = tile->thirds;
    void *front = tile->front;
    bool overflow = false;
    SILT_INDEPENDENT
    for (int64_t cell = cells.begin; cell < cells.end; cell++) {
        silt_total total = {{0, 0, 0}};
        if (from_front) {
            total = silt_front_take(words, front, cell);
        } else {
            SILT_UNROLL
            for (int w = 0; w < words; w++)
                total.words[w] = totals[cell * words + w];
        }
        if (kind == SILT_RELATIVE_3) {
            total.words[2] = thirds[cell];
            thirds[cell] = 0;
        }
        const uint32_t exponent = silt_kind_is_relative(kind) ? silt_factor_exponent(factors[cell])
                                                              : exponents[cell - cells.begin];
        silt_store((char *)results + (cell - cells.begin) * size, size,
                   silt_total_finish(kind, total, exponent, scale, &overflow));
    }
    return overflow;
}

static bool finish_into(const silt_cpu_tile *tile, double scale, silt_range cells,
                        const uint32_t *exponents, void *results) {
#define FINISH(kind, from_front) finish_as(kind, from_front, tile, scale, cells, exponents, results)
    switch (tile->kind) {
    case SILT_FIXED_1:
        return tile->has_totals ? FINISH(SILT_FIXED_1, false) : FINISH(SILT_FIXED_1, true);
    case SILT_FIXED_2:
        return tile->has_totals ? FINISH(SILT_FIXED_2, false) : FINISH(SILT_FIXED_2, true);
    case SILT_RELATIVE_2:
        return tile->has_totals ? FINISH(SILT_RELATIVE_2, false) : FINISH(SILT_RELATIVE_2, true);
    case SILT_RELATIVE_3:
        return tile->has_totals ? FINISH(SILT_RELATIVE_3, false) : FINISH(SILT_RELATIVE_3, true);
    case SILT_FIXED_3:
        return FINISH(SILT_FIXED_3, false);
    case SILT_SUM_32:
        return FINISH(SILT_SUM_32, false);
    case SILT_SUM_64:
        return FINISH(SILT_SUM_64, false);
    case SILT_INTEGER:
        return FINISH(SILT_INTEGER, false);
    default: /* the others' words are their results */
        return FINISH(SILT_COUNTER, false);
    }
#undef FINISH
}

SILT_INLINE void add_sums_as(int size, const uint64_t *sums, int64_t count, char *partials) {
    SILT_INDEPENDENT
    for (int64_t k = 0; k < count; k++)
        silt_store(partials + k * size, size,
                   silt_add_faint_sum(silt_load(partials + k * size, size), size,
                                      silt_bits_double(sums[k])));
}

static bool finish(const silt_job *job, const silt_cpu_tile *tile, silt_range cells,
                   const uint32_t *exponents) {
    const int size = silt_partial_size(job->kind);
    char *partials =
        tile->pass->partials + (tile->home * silt_cpu_tile_cells(tile) + cells.begin) * size;
    if (tile->kind == job->kind)
        return finish_into(tile, job->scale, cells, exponents, partials);
    uint64_t sums[SPAN * SILT_GROUP] SILT_ALIGNED;
    finish_into(tile, job->scale, cells, exponents, sums);
    if (size == 4)
        add_sums_as(4, sums, cells.end - cells.begin, partials);
    else
        add_sums_as(8, sums, cells.end - cells.begin, partials);
    return false;
}

/* For `nodes` nodes of the region that holds `node`. */
static void list_exponents(const silt_job *job, const silt_cpu_tile *tile, int64_t node,
                           int64_t nodes, uint32_t *exponents) {
    const int components = tile->pass->components;
    for (int c = 0; c < components && silt_kind_scales(tile->kind); c++) {
        const uint32_t exponent =
            silt_cell_exponent(job, tile->schedule, tile->pass, &tile->piece, c, (int32_t)node);
        for (int64_t n = 0; n < nodes; n++)
            exponents[n * components + c] = exponent;
    }
}

bool SILT_VERSIONED(silt_cpu_deliver_nodes)(const silt_job *job, const silt_cpu_tile *tile,
                                            silt_range nodes) {
    const int64_t components = tile->pass->components;
    const int64_t region_nodes =
        job->by_index ? tile->schedule->tiling.nodes : silt_region_nodes(&job->geometry);
    uint32_t exponents[SPAN * SILT_GROUP] SILT_ALIGNED = {0};
    bool overflow = false;
    int64_t region_end = nodes.begin / region_nodes * region_nodes;
    for (int64_t node = nodes.begin; node < nodes.end;) {
        region_end += region_nodes;
        const int64_t end = silt_min(region_end, nodes.end);
        list_exponents(job, tile, node, silt_min(end - node, SPAN), exponents);
        for (; node < end; node = silt_min(node + SPAN, end))
            overflow |= finish(
                job, tile, (silt_range){node * components, silt_min(node + SPAN, end) * components},
                exponents);
    }
    return overflow;
}

static void deliver_touched(const silt_job *job, const silt_cpu_tile *tile) {
    const int64_t extent = silt_region_extent(job->geometry.width);
    const int64_t planes = silt_cpu_tile_planes(job, &tile->schedule->tiling);
    const int64_t line_cells = extent * tile->pass->components;
    uint32_t exponents[SPAN * SILT_GROUP] SILT_ALIGNED = {0};
    for (int64_t first = 0; first < planes; first += extent) {
        list_exponents(job, tile, first * extent * extent, extent, exponents);
        for (int64_t plane = first; plane < first + extent; plane++)
            for (uint32_t left = tile->touched[plane]; left; left &= left - 1) {
                const int64_t start = (plane * extent + __builtin_ctz(left)) * line_cells;
                finish(job, tile, (silt_range){start, start + line_cells}, exponents);
            }
    }
}

bool SILT_VERSIONED(silt_cpu_deliver_tile)(const silt_job *job, silt_cpu_tile *tile) {
    if (tile->has_totals)
        SILT_VERSIONED(silt_cpu_drain_tile)(tile);
    if (!tile->sparse)
        return SILT_VERSIONED(silt_cpu_deliver_nodes)(
            job, tile, (silt_range){0, tile->schedule->tiling.nodes});
    deliver_touched(job, tile);
    return false; /* only integers overflow here, and they have no front */
}
