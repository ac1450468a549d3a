/* The reductions: how each operator cuts up its job, and the steps that all of them then take. */
#include "deposit/cpu/loops/loops.h"

enum {
    TILE_BYTES = 256 << 10, /* a tile exceeds this only if one component of one region does */
    CHEAP_TILES = 512,      /* up to this many, binning gains nothing from larger tiles */
    LEAST_TILE_NODES = 2048,
    /* Binning costs more than missing the first caches, in a table that is small beside each
     * thread's rows. */
    MOST_TABLE_BYTES = 2 << 20,
    SHARED_CACHE_BYTES = 16 << 20, /* a few threads may have more, from the last cache */
    ROWS_A_CELL = 4
};

/* ---- Bin, fill the tiles, combine ---- */

static void lay_out(const silt_queue *queue, silt_cpu_reduction *work, silt_arena *arena) {
    const int64_t slots = silt_cpu_binning_lay_out(queue, work, false, arena);
    work->pass.partials =
        silt_arena_take(arena, slots * work->tiling.nodes * work->tiling.components,
                        (size_t)silt_partial_size(work->job->kind));
    work->touched = silt_arena_take(arena, slots * work->planes, sizeof(uint32_t));
    silt_cpu_fill_lay_out(work, slots, arena);
}

static size_t scratch_bytes(const silt_queue *queue, silt_cpu_reduction work) {
    silt_arena arena = {0};
    lay_out(queue, &work, &arena);
    return arena.used;
}

/* From the top down, since a tile's slot never lies above it. */
static void give_every_tile_a_slot(const silt_schedule *schedule) {
    const int32_t tiles = schedule->tiling.tiles;
    schedule->first_row[tiles] = schedule->first_row[schedule->occupancy->occupied];
    for (int32_t tile = tiles - 1; tile >= 0; tile--) {
        const int32_t slot = schedule->slot_of[tile];
        schedule->first_row[tile] = schedule->first_row[slot >= 0 ? slot : tile + 1];
        schedule->slot_of[tile] = schedule->tile_of[tile] = tile;
    }
    schedule->occupancy->occupied = tiles;
}

/* The processes of a pool agree on the quanta before they round. */
static bool join_pool(const silt_cpu_reduction *work) {
    const silt_schedule *schedule = &work->schedule;
    int64_t *exponents = work->shared.sums;
    if (schedule->tiling.binned)
        give_every_tile_a_slot(schedule);
    if (!silt_kind_scales(work->job->kind))
        return true;
    const int64_t count = (int64_t)work->regions * work->rows.components;
    for (int64_t i = 0; i < count; i++)
        exponents[i] = schedule->exponents[i];
    const bool merged = work->pool->merge(work->pool, SILT_PEAK, exponents, count);
    for (int64_t i = 0; i < count; i++)
        schedule->exponents[i] = (uint32_t)exponents[i];
    return merged;
}

static bool combine(const silt_queue *queue, const silt_cpu_reduction *work) {
    const silt_field *field = &work->job->field;
    const int64_t lines = field->samples[0] * field->samples[1];
    const int64_t segments = lines * silt_cpu_segments_a_line(field);
    const int threads = silt_cpu_parts(queue, lines * field->samples[2]);
    const int parts = threads > 1 ? threads * SILT_SHARES_A_THREAD : 1;
    bool overflow = false;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(| : overflow)
    for (int part = 0; part < parts; part++)
        overflow |= work->op->combine(work, silt_cpu_part(segments, parts, part));
    return overflow;
}

static silt_status reduce(const silt_queue *queue, silt_cpu_reduction work, void *scratch) {
    silt_arena arena = {scratch, 0};
    silt_outcome *outcome = work.job->reporting.outcome;
    silt_pass *pass = &work.pass;
    bool sample_missed = false;
    lay_out(queue, &work, &arena);
    if (work.tiles_count_rows && silt_kind_scales(work.job->kind))
        work.binning.sample_missed = &sample_missed;
    if (!work.tiles_count_rows || work.binning.sample_missed)
        silt_cpu_bin(&work);
    bool pool_works = !work.pool || outcome->first_failure || join_pool(&work);
    for (; pass->first < work.outputs && pool_works && !outcome->first_failure;
         pass->first += pass->components) {
        pass->components = silt_min32(work.tiling.components, work.outputs - pass->first);
        pool_works = silt_cpu_fill(&work);
        if (work.binning.sample_missed && sample_missed) {
            work.binning.sample_missed = NULL;
            silt_cpu_bin(&work);
            silt_cpu_fill(&work);
        }
        if (pool_works && !outcome->first_failure)
            outcome->overflow |= combine(queue, &work);
    }
    return pool_works ? SILT_OK
                      : SILT_FAIL(queue->report, SILT_ERROR_DEVICE, "another process has failed");
}

/* ---- The operators ---- */

silt_cpu_reduction silt_cpu_on_grid(const silt_deposit_job *job, int shift, int components) {
    const silt_geometry *geometry = &job->geometry;
    const int32_t regions = silt_region_count(geometry),
                  held = (int32_t)silt_min(regions, 1 << shift);
    const int extent = silt_region_extent(geometry->width);
    silt_cpu_reduction work = {.job = &job->common,
                               .op = &silt_cpu_best_loops()->deposit,
                               .output = silt_output_of(&job->common, geometry),
                               .tiling = silt_tiles_of_regions(geometry, shift, components),
                               .key_size = job->common.rows.key_size,
                               .regions = regions,
                               .region_nodes = silt_region_nodes(geometry),
                               .nodes_a_row = 1,
                               .adds = job->common.rows.count,
                               .planes = geometry->dimensions == 3 ? held * extent : 0,
                               .lines_a_plane = extent,
                               .lines_a_row = geometry->width * geometry->width,
                               .lists_faint_rows = silt_kind_has_faint_terms(job->common.kind)};
    for (int axis = 0; axis < geometry->dimensions; axis++) {
        work.nodes_a_row *= geometry->width;
        work.reach = work.reach * extent + geometry->width - 1;
    }
    return work;
}

static silt_cpu_reduction tile_grid(const silt_deposit_job *job, int outputs, bool has_front) {
    const int32_t regions = silt_region_count(&job->geometry);
    const int64_t nodes = silt_region_nodes(&job->geometry);
    const int64_t region_bytes =
        nodes * silt_kind_words(job->common.kind) * (has_front ? 4 : 8) + 4;
    const int components = silt_even_portion(outputs, (size_t)region_bytes, TILE_BYTES);
    const int64_t fitting = TILE_BYTES / (region_bytes * components);
    int shift = 0;
    if (regions <= fitting)
        while (1 << shift < regions)
            shift++;
    else
        while (2 << shift <= fitting &&
               (regions >> shift > CHEAP_TILES || nodes << shift < LEAST_TILE_NODES))
            shift++;
    silt_cpu_reduction work = silt_cpu_on_grid(job, shift, components);
    work.outputs = outputs;
    work.has_front = has_front;
    return work;
}

static silt_cpu_reduction of_deposit(const silt_deposit_job *job) {
    const silt_kind kind = job->common.kind;
    return tile_grid(job, job->common.rows.components,
                     silt_kind_has_faint_terms(kind) || silt_kind_is_relative(kind));
}

static silt_cpu_reduction of_current(const silt_current_job *job) {
    silt_cpu_reduction work = tile_grid(&job->deposit, 3, false);
    work.op = &silt_cpu_best_loops()->current;
    return work;
}

static silt_tiling tile_table(const silt_queue *queue, const silt_accumulate_job *job) {
    const silt_table *table = &job->table;
    const silt_rows *rows = &job->common.rows;
    const silt_kind kind = job->common.kind;
    const int64_t cell_bytes = /* once packed */
        (silt_kind_words(kind) - silt_kind_has_faint_terms(kind)) * (int64_t)sizeof(int64_t);
    const int64_t feature_bytes = table->bins * cell_bytes;
    const int64_t most_bytes =
        silt_max(MOST_TABLE_BYTES, SHARED_CACHE_BYTES / silt_max(queue->threads, 2));
    const bool has_many_rows =
        table->features == 1 && feature_bytes * rows->components <= most_bytes &&
        table->bins * rows->components * ROWS_A_CELL * queue->threads <= rows->count;
    silt_tiling tiling = {.components = rows->components, .features = 1};
    /* Several features cannot be binned, but come only with tables that fit one at a time. */
    if (table->features > 1)
        tiling.components = silt_even_portion(tiling.components, (size_t)feature_bytes, TILE_BYTES);
    const int64_t room = (has_many_rows ? most_bytes : TILE_BYTES) / tiling.components;
    tiling.binned = feature_bytes > room;
    if (tiling.binned) {
        while (cell_bytes << (tiling.shift + 1) <= room)
            tiling.shift++;
        tiling.nodes = 1 << tiling.shift;
        tiling.tiles = (int32_t)silt_divide_up(table->bins, tiling.nodes);
    } else {
        tiling.features = silt_even_portion(table->features, (size_t)feature_bytes, (size_t)room);
        tiling.nodes = tiling.features * (int32_t)table->bins;
        tiling.tiles = (int32_t)silt_divide_up(table->features, tiling.features);
    }
    return tiling;
}

static silt_cpu_reduction of_table(const silt_queue *queue, const silt_accumulate_job *job) {
    const silt_tiling tiling = tile_table(queue, job);
    const bool is_fixed = silt_kind_has_faint_terms(job->common.kind);
    return (silt_cpu_reduction){.job = &job->common,
                                .op = &silt_cpu_best_loops()->table,
                                .output = silt_output_of(&job->common, NULL),
                                .tiling = tiling,
                                .outputs = job->common.rows.components,
                                .key_size = 4,
                                .regions = 1,
                                .region_nodes = tiling.nodes,
                                .nodes_a_row = tiling.features,
                                .adds = job->common.rows.count * job->table.features,
                                .packs = is_fixed,
                                .lists_faint_rows = is_fixed && job->table.features == 1,
                                .tiles_count_rows = !tiling.binned,
                                .writes_at_once = tiling.binned};
}

size_t silt_cpu_deposit_scratch(const silt_queue *queue, const silt_deposit_job *job) {
    return scratch_bytes(queue, of_deposit(job));
}

silt_status silt_cpu_deposit(const silt_queue *queue, const silt_deposit_job *job, void *scratch) {
    return reduce(queue, of_deposit(job), scratch);
}

size_t silt_cpu_current_scratch(const silt_queue *queue, const silt_current_job *job) {
    return scratch_bytes(queue, of_current(job));
}

silt_status silt_cpu_current(const silt_queue *queue, const silt_current_job *job, void *scratch) {
    return reduce(queue, of_current(job), scratch);
}

size_t silt_cpu_accumulate_scratch(const silt_queue *queue, const silt_accumulate_job *job) {
    return scratch_bytes(queue, of_table(queue, job));
}

silt_status silt_cpu_accumulate(const silt_queue *queue, const silt_accumulate_job *job,
                                void *scratch) {
    return reduce(queue, of_table(queue, job), scratch);
}
