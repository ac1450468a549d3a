/* From the tiles' partial results to the caller's array, a segment of a line at a time. Each sample
 * gets its parts in the order of its taps. */
#include "cpu/loops/segment.h"

enum { MOST_REGIONS = SILT_SEGMENT / SILT_REGION_EDGE + 3, LINES_AHEAD = 2 };

/* How partial results are stored and merged. */
typedef enum merging { FLOATS, DOUBLES, INTEGERS, KEYS } merging;

SILT_INLINE int part_size(merging how) { return how == FLOATS ? 4 : 8; }

SILT_INLINE void merge_cell(merging how, int64_t *into, const char *from, int64_t cell) {
    const silt_kind kind = how == KEYS       ? SILT_EXTREME
                           : how == INTEGERS ? SILT_INTEGER
                                             : SILT_SUM_64;
    into[cell] = silt_part_merge_as(kind, part_size(how), into[cell],
                                    silt_load(from + cell * part_size(how), part_size(how)));
}

/* `from` holds the nodes from `first` on, and those in `wanted` go to `into` from its start. */
SILT_INLINE void merge_nodes(merging how, int components, int64_t *into, silt_range wanted,
                             const char *from, int64_t first, silt_range held) {
    const int64_t begin = silt_max(held.begin, wanted.begin);
    const int64_t cells = (silt_min(held.end, wanted.end) - begin) * components;
    if (cells <= 0)
        return;
    into += (begin - wanted.begin) * components;
    from += (begin - first) * components * part_size(how);
    int64_t cell = 0;
    for (; cell + 8 <= cells; cell += 8)
#pragma omp simd simdlen(8)
        for (int k = 0; k < 8; k++)
            merge_cell(how, into, from, cell + k);
    for (int k = 0; k < 7 && cell + k < cells; k++)
        merge_cell(how, into, from, cell + k);
}

/* The lines of regions that two taps name. */
typedef struct line_source {
    const silt_cpu_partials *partials;
    int32_t first_region, first_node, region_nodes, planes, extent, plane, line;
} line_source;

/* NULL if nothing fell there. */
static const char *line_of(merging how, const line_source *source, int64_t number, bool fetches) {
    const silt_schedule *schedule = source->partials->schedule;
    const silt_pass *pass = source->partials->pass;
    const int32_t region = source->first_region + (int32_t)number;
    const int64_t slot = silt_slot_of(schedule, region >> schedule->tiling.shift);
    const int64_t within = region & ((1 << schedule->tiling.shift) - 1);
    if (slot < 0)
        return NULL;
    const int64_t plane = slot * source->planes + within * source->extent + source->plane;
    const uint32_t touched =
        source->planes > 0 ? source->partials->touched[plane] >> source->line : ~0U;
    const int64_t node =
        slot * schedule->tiling.nodes + within * source->region_nodes + source->first_node;
    const int64_t node_bytes = (int64_t)pass->components * part_size(how),
                  bytes = source->extent * node_bytes;
    const char *line = pass->partials + node * node_bytes;
    /* There are more regions along a line than the processor follows by itself. */
    if (fetches && touched >> LINES_AHEAD & 1 && source->line + LINES_AHEAD < source->extent)
        for (int64_t at = 0; at < bytes + SILT_CACHE_LINE - 1; at += SILT_CACHE_LINE)
            __builtin_prefetch(line + LINES_AHEAD * bytes + silt_min(at, bytes - 1));
    return touched & 1 ? line : NULL;
}

typedef struct line_list {
    const char *parts[MOST_REGIONS];
    int64_t firsts[MOST_REGIONS]; /* nodes */
    int count;
} line_list;

/* Merges consecutive nodes into consecutive samples. Regions' overhangs go first, since a node
 * takes the part of the region before its own first. */
SILT_INLINE void merge_lines_as(merging how, const line_list *lines, int extent, silt_range nodes,
                                int components, int64_t *merged) {
    for (int overhangs = 1; overhangs >= 0; overhangs--)
        for (int k = 0; k < lines->count; k++) {
            const int64_t first = lines->firsts[k], edge = first + SILT_REGION_EDGE;
            merge_nodes(how, components, merged, nodes, lines->parts[k], first,
                        overhangs ? (silt_range){edge, first + extent} : (silt_range){first, edge});
        }
}

static void collect_nodes(merging how, const silt_ruler *ruler, const line_source *source,
                          silt_range nodes, int64_t sample, silt_segment *into) {
    const int64_t low = silt_node_first_tap(ruler, (int32_t)nodes.begin).region;
    const int64_t high = silt_min((nodes.end - 1) >> SILT_REGION_SHIFT, ruler->regions - 1);
    const int components = into->components;
    int64_t *merged = into->merged + (sample - into->at[2]) * components;
    line_list lines;
    lines.count = 0;
    for (int64_t region = low; region <= high; region++) {
        lines.parts[lines.count] =
            line_of(how, source, region, source->region_nodes > source->extent && high > low);
        lines.firsts[lines.count] = region * SILT_REGION_EDGE;
        lines.count += lines.parts[lines.count] != NULL;
    }
    into->empty &= lines.count == 0;
    if (how == FLOATS)
        merge_lines_as(FLOATS, &lines, source->extent, nodes, components, merged);
    else if (how == DOUBLES)
        merge_lines_as(DOUBLES, &lines, source->extent, nodes, components, merged);
    else
        merge_lines_as(how, &lines, source->extent, nodes, components, merged);
}

/* The nodes below the samples come first, then their own, then those above. */
static void collect_line(merging how, const silt_ruler *ruler, const line_source *source,
                         silt_segment *into) {
    const int64_t first = into->at[2], end = first + into->samples;
    const int32_t beyond = ruler->lead + ruler->samples;
    const bool folds = silt_ruler_near_edge(ruler, (int32_t)first, (int32_t)end - 1);
    const int32_t last =
        folds ? (int32_t)silt_max(ruler->anchors + ruler->width - 1, beyond) : beyond;
    for (int32_t node = folds ? 0 : ruler->lead; node < last;
         node = node == ruler->lead ? beyond : node + 1) {
        const bool own = node == ruler->lead;
        const int64_t sample = own ? first : silt_ruler_fold(ruler, node);
        const silt_range nodes =
            own ? (silt_range){first + node, end + node} : (silt_range){node, node + 1};
        if (sample >= first && sample < end)
            collect_nodes(how, ruler, source, nodes, sample, into);
    }
}

static void collect_grid(merging how, const silt_job *job, const silt_cpu_partials *partials,
                         silt_segment *into) {
    const silt_geometry *geometry = &job->geometry;
    line_source source = {.partials = partials,
                          .region_nodes = silt_region_nodes(geometry),
                          .planes = silt_cpu_tile_planes(job, &partials->schedule->tiling),
                          .extent = silt_region_extent(geometry->width)};
    SILT_FOR_TAPS (i, &geometry->axes[0], into->at[0])
        SILT_FOR_TAPS (j, &geometry->axes[1], into->at[1]) {
            const silt_site start = silt_site_of(geometry, i, j, (silt_tap){0, 0});
            source.first_region = start.region;
            source.first_node = start.within;
            source.plane = silt_tap_within(i);
            source.line = silt_tap_within(j);
            collect_line(how, &geometry->axes[2], &source, into);
        }
}

/* A binned tile has a power of two of bins, at least a segment's. */
SILT_INLINE void collect_table(merging how, const silt_job *job, const silt_cpu_partials *partials,
                               silt_segment *into) {
    const silt_tiling *tiling = &partials->schedule->tiling;
    const silt_bin_home home =
        silt_table_home(&job->table, tiling, (int32_t)into->at[1], into->at[2]);
    const int64_t slot = silt_slot_of(partials->schedule, home.tile);
    const int64_t first = slot * tiling->nodes + home.node;
    const silt_range nodes = {first, first + into->samples};
    into->empty = slot < 0;
    if (slot == SILT_WRITTEN_TILE)
        into->samples = 0;
    if (slot >= 0)
        merge_nodes(how, into->components, into->merged, nodes, partials->pass->partials, 0, nodes);
}

static void collect(const silt_job *job, const silt_cpu_partials *partials, silt_segment *into) {
    const merging how = job->kind == SILT_EXTREME        ? KEYS
                        : job->field.type == SILT_INT64  ? INTEGERS
                        : silt_kind_is_narrow(job->kind) ? FLOATS
                                                         : DOUBLES;
    if (!job->by_index)
        collect_grid(how, job, partials, into);
    else if (how == DOUBLES)
        collect_table(DOUBLES, job, partials, into);
    else
        collect_table(how, job, partials, into);
}

bool SILT_VERSIONED(silt_cpu_combine)(const silt_job *job, const silt_cpu_partials *partials,
                                      silt_range segments) {
    const silt_output output = silt_output_from(silt_output_of(job), partials->pass->first);
    const int64_t *samples = job->field.samples, a_line = silt_cpu_segments_a_line(&job->field);
    const int64_t line = segments.begin / a_line;
    silt_segment own = {
        .at = {line / samples[1], line % samples[1], segments.begin % a_line * SILT_SEGMENT},
        .components = partials->pass->components};
    bool overflow = false;
    for (int64_t number = segments.begin; number < segments.end; number++) {
        own.samples = (int)silt_min(samples[2] - own.at[2], SILT_SEGMENT);
        own.empty = true;
        collect(job, partials, &own);
        if (own.samples > 0 && (!own.empty || !job->field.add))
            overflow |= SILT_VERSIONED(silt_segment_write)(&output, partials->pass, &own);
        if (!own.empty)
            memset(own.merged, 0,
                   (size_t)own.samples * (size_t)own.components * sizeof *own.merged);
        own.at[2] += SILT_SEGMENT;
        for (int axis = 2; axis > 0 && own.at[axis] >= samples[axis]; axis--) {
            own.at[axis] = 0;
            own.at[axis - 1]++;
        }
    }
    return overflow;
}
