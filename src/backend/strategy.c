#include "backend/strategy.h"

enum { ALIGNMENT = 256, LEAST_TILE_NODES = 2048 };

void *silt_arena_take(silt_arena *arena, int64_t count, size_t size) {
    const size_t start = arena->used;
    arena->used += ((size_t)count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return arena->memory ? arena->memory + start : NULL;
}

static int32_t region_count(const silt_geometry *geometry) {
    return geometry->axes[0].regions * geometry->axes[1].regions * geometry->axes[2].regions;
}

/* The most of `total` things that fit, evened out over the rounds that it takes. */
static int32_t even_portion(int64_t total, size_t bytes_each, size_t room) {
    const int64_t rounds = silt_divide_up(total, silt_max((int64_t)(room / bytes_each), 1));
    return (int32_t)silt_divide_up(total, rounds);
}

static silt_tiling grid_tiling(const silt_job *job, int shift, int components) {
    const int32_t regions = region_count(&job->geometry);
    const int32_t tiles = (int32_t)silt_divide_up(regions, 1 << shift);
    return (silt_tiling){.tiles = tiles,
                         .nodes = (int32_t)silt_min(regions, 1 << shift) *
                                  silt_region_nodes(&job->geometry),
                         .shift = shift,
                         .features = 1,
                         .components = components,
                         .binned = tiles > 1};
}

static silt_tiling tile_grid(const silt_job *job, silt_limits limits) {
    const int32_t regions = region_count(&job->geometry);
    const int32_t nodes = silt_region_nodes(&job->geometry);
    const size_t region_bytes = (size_t)nodes * limits.cell_bytes + sizeof(uint32_t);
    const int components = even_portion(silt_job_outputs(job), region_bytes, limits.tile_bytes);
    const int64_t fitting = (int64_t)(limits.tile_bytes / (region_bytes * (size_t)components));
    int shift = 0;
    if (regions <= fitting)
        while (1 << shift < regions)
            shift++;
    else
        while (2 << shift <= fitting &&
               (regions >> shift > limits.cheap_tiles || nodes << shift < LEAST_TILE_NODES))
            shift++;
    return grid_tiling(job, shift, components);
}

static silt_tiling tile_table(const silt_job *job, silt_limits limits) {
    const silt_table *table = &job->table;
    const size_t feature_bytes = (size_t)table->bins * limits.cell_bytes;
    silt_tiling tiling = {.components = job->rows.components, .features = 1};
    /* Several features cannot be binned, but come only with tables that fit one at a time. */
    if (table->features > 1)
        tiling.components = even_portion(tiling.components, feature_bytes, limits.tile_bytes);
    const size_t room = limits.tile_bytes / (size_t)tiling.components;
    tiling.binned = feature_bytes > room;
    if (tiling.binned) {
        while (limits.cell_bytes << (tiling.shift + 1) <= room)
            tiling.shift++;
        tiling.nodes = 1 << tiling.shift;
        tiling.tiles = (int32_t)silt_divide_up(table->bins, tiling.nodes);
    } else {
        tiling.features = even_portion(table->features, feature_bytes, room);
        tiling.nodes = tiling.features * (int32_t)table->bins;
        tiling.tiles = (int32_t)silt_divide_up(table->features, tiling.features);
    }
    return tiling;
}

silt_tiling silt_tiling_choose(const silt_job *job, silt_limits limits) {
    return job->by_index ? tile_table(job, limits) : tile_grid(job, limits);
}

silt_tiling silt_tiling_for_sort(const silt_job *job) {
    silt_tiling tiling = grid_tiling(job, silt_sort_shift(&job->geometry), 1);
    tiling.binned = true;
    return tiling;
}

int32_t silt_survey_groups(const silt_job *job, const silt_tiling *tiling) {
    if (job->by_index)
        return tiling->binned ? tiling->tiles : 1;
    return region_count(&job->geometry);
}

silt_roles silt_roles_assign(const silt_job *job, const silt_tiling *tiling) {
    const bool tiles_count = job->by_index && !tiling->binned;
    silt_roles roles = {*job, *job, !tiles_count || silt_kind_scales(job->kind)};
    roles.survey.audit.counts &= !tiles_count;
    roles.fill.audit.counts &= tiles_count;
    return roles;
}

static int64_t most_slots(const silt_job *job, const silt_tiling *tiling) {
    return tiling->binned ? silt_min(tiling->tiles, job->rows.count) : tiling->tiles;
}

static int64_t tile_overhead(const silt_job *job, const silt_tiling *tiling) {
    int64_t cells_a_row = tiling->features;
    for (int axis = 0; axis < job->geometry.dimensions; axis++)
        cells_a_row *= job->geometry.width;
    return silt_tile_overhead(tiling->nodes, cells_a_row);
}

silt_schedule silt_schedule_lay_out(const silt_job *job, silt_tiling tiling, int32_t most_shares,
                                    silt_arena *arena, size_t *zeros) {
    silt_schedule schedule = {
        .tiling = tiling, .rows = job->rows.count, .overhead = tile_overhead(job, &tiling)};
    const int64_t slots = most_slots(job, &tiling);
    schedule.shares = silt_share_count(&schedule, slots, most_shares);
    schedule.first_row = silt_arena_take(arena, slots + 1, sizeof(int64_t));
    schedule.tile_of = silt_arena_take(arena, slots, sizeof(int32_t));
    schedule.slot_of = silt_arena_take(arena, tiling.tiles, sizeof(int32_t));
    *zeros = arena->used;
    const int64_t regions = job->by_index ? 1 : (int64_t)tiling.tiles << tiling.shift;
    schedule.census = silt_arena_take(arena, 1, sizeof(silt_census));
    schedule.exponents = silt_arena_take(
        arena, silt_kind_scales(job->kind) ? regions * job->rows.components : 0, sizeof(uint32_t));
    return schedule;
}

silt_passes silt_passes_lay_out(const silt_job *job, const silt_schedule *schedule,
                                silt_arena *arena) {
    const int64_t tile_cells = (int64_t)schedule->tiling.nodes * schedule->tiling.components;
    const int64_t cells = most_slots(job, &schedule->tiling) * tile_cells;
    silt_passes passes = {.main.first = 0};
    passes.main.partials = silt_arena_take(arena, cells, (size_t)silt_partial_size(job->kind));
    passes.main.spills = silt_arena_take(
        arena, 2 * tile_cells * schedule->shares * silt_kind_words(job->kind), sizeof(int64_t));
    passes.peak = passes.main;
    if (silt_kind_is_relative(job->kind)) {
        void *peaks = silt_arena_take(arena, cells, sizeof(uint64_t));
        passes.peak.partials = peaks;
        passes.main.peaks = peaks;
    }
    return passes;
}

bool silt_passes_next(const silt_job *job, const silt_schedule *schedule, silt_passes *passes) {
    const int first = passes->main.first + passes->main.components;
    passes->main.first = passes->peak.first = first;
    passes->main.components = passes->peak.components =
        (int)silt_min(schedule->tiling.components, silt_job_outputs(job) - first);
    return passes->main.components > 0;
}
