/* A reduction from start to end: bin, fill the tiles, combine. */
#include "cpu/reduce.h"

enum { TILE_BYTES = 256 * 1024, CHEAP_TILES = 512, SHARES_A_THREAD = 8 };
enum { MOST_TABLE_BYTES = 2 << 20, ROWS_A_CELL = 4 };

/* Binning costs more than missing the first caches, in a table that is small beside each thread's
 * rows. */
static silt_tiling choose_tiling(const silt_queue *queue, const silt_job *job) {
    const size_t word_size = silt_cpu_has_front(job) ? sizeof(int32_t) : sizeof(int64_t);
    silt_limits limits = {TILE_BYTES, (size_t)silt_kind_words(job->kind) * word_size, CHEAP_TILES};
    const int64_t cells = job->table.bins * job->rows.components;
    const int64_t bytes = cells * (int64_t)limits.cell_bytes;
    if (job->by_index && job->table.features == 1 && bytes > TILE_BYTES &&
        bytes <= MOST_TABLE_BYTES && cells * ROWS_A_CELL * queue->threads <= job->rows.count)
        limits.tile_bytes = (size_t)bytes;
    return silt_tiling_choose(job, limits);
}

static silt_cpu_reduction lay_out(const silt_queue *queue, const silt_job *job, silt_arena *arena) {
    const silt_tiling tiling = choose_tiling(queue, job);
    silt_job sized = *job; /* with a pool, every tile gets a slot */
    if (queue->pool && tiling.binned)
        sized.rows.count = silt_max(job->rows.count, tiling.tiles);
    const int64_t slots = tiling.binned ? silt_min(tiling.tiles, sized.rows.count) : tiling.tiles;
    silt_cpu_reduction work = {.job = job, .pool = queue->pool};
    /* With few rows, most of the work is in the tiles that they touch. */
    work.threads =
        silt_cpu_parts(queue, job->rows.count * job->table.features + slots * (tiling.nodes / 8));
    size_t zeros;
    work.schedule = silt_schedule_lay_out(
        &sized, tiling, work.threads > 1 ? work.threads * SHARES_A_THREAD : 1, arena, &zeros);
    if (arena->memory)
        memset(arena->memory + zeros, 0, arena->used - zeros);
    work.pass.partials = silt_arena_take(arena, slots * tiling.nodes * tiling.components,
                                         (size_t)silt_partial_size(job->kind));
    work.touched =
        silt_arena_take(arena, slots * silt_cpu_tile_planes(job, &tiling), sizeof(uint32_t));
    work.binning = silt_cpu_binning_lay_out(queue, job, &tiling, false, arena);
    silt_cpu_fill_lay_out(&work, slots, arena);
    return work;
}

size_t silt_cpu_reduce_scratch(const silt_queue *queue, const silt_job *job) {
    silt_arena arena = {0};
    lay_out(queue, job, &arena);
    return arena.used;
}

/* From the top down, since a tile's slot never lies above it. */
static void give_every_tile_a_slot(const silt_schedule *schedule) {
    const int32_t tiles = schedule->tiling.tiles;
    schedule->first_row[tiles] = schedule->first_row[schedule->census->occupied];
    for (int32_t tile = tiles - 1; tile >= 0; tile--) {
        const int32_t slot = schedule->slot_of[tile];
        schedule->first_row[tile] = schedule->first_row[slot >= 0 ? slot : tile + 1];
        schedule->slot_of[tile] = schedule->tile_of[tile] = tile;
    }
    schedule->census->occupied = tiles;
}

/* The processes of a pool agree on the quanta before they round. */
static bool join_pool(const silt_cpu_reduction *work) {
    const silt_schedule *schedule = &work->schedule;
    int64_t *exponents = work->shared.sums;
    if (schedule->tiling.binned)
        give_every_tile_a_slot(schedule);
    if (!silt_kind_scales(work->job->kind))
        return true;
    const int64_t count =
        (int64_t)silt_survey_groups(work->job, &schedule->tiling) * work->job->rows.components;
    for (int64_t i = 0; i < count; i++)
        exponents[i] = schedule->exponents[i];
    const bool merged = work->pool->merge(work->pool, SILT_PEAK, exponents, count);
    for (int64_t i = 0; i < count; i++)
        schedule->exponents[i] = (uint32_t)exponents[i];
    return merged;
}

static bool combine(const silt_queue *queue, const silt_cpu_reduction *work) {
    const silt_field *field = &work->job->field;
    const silt_cpu_partials partials = {&work->schedule, &work->pass, work->touched};
    const int64_t lines = field->samples[0] * field->samples[1];
    const int64_t segments = lines * silt_cpu_segments_a_line(field);
    const int threads = silt_cpu_parts(queue, lines * field->samples[2]);
    const int parts = threads > 1 ? threads * SHARES_A_THREAD : 1;
    bool overflow = false;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(| : overflow)
    for (int part = 0; part < parts; part++)
        overflow |=
            work->loops->combine(work->job, &partials, silt_cpu_part(segments, parts, part));
    return overflow;
}

silt_status silt_cpu_reduce(const silt_queue *queue, const silt_job *job, void *scratch) {
    silt_arena arena = {scratch, 0};
    silt_cpu_reduction work = lay_out(queue, job, &arena);
    const silt_tiling *tiling = &work.schedule.tiling;
    const silt_roles roles = silt_roles_assign(job, tiling);
    silt_ledger *ledger = job->audit.ledger;
    silt_pass *pass = &work.pass;
    work.job = &roles.fill;
    work.loops = SILT_CPU_BEST(silt_cpu_loops);
    bool sample_missed = false;
    if (job->by_index && !tiling->binned && roles.surveys)
        work.binning.sample_missed = &sample_missed;
    if (roles.surveys)
        silt_cpu_bin(&roles.survey, &work.schedule, &work.binning);
    bool pool_works = !work.pool || ledger->first_failure || join_pool(&work);
    for (; pass->first < silt_job_outputs(job) && pool_works && !ledger->first_failure;
         pass->first += pass->components) {
        pass->components = silt_min32(tiling->components, silt_job_outputs(job) - pass->first);
        pool_works = silt_cpu_fill(&work);
        if (work.binning.sample_missed && sample_missed) {
            work.binning.sample_missed = NULL;
            silt_cpu_bin(&roles.survey, &work.schedule, &work.binning);
            silt_cpu_fill(&work);
        }
        if (pool_works && !ledger->first_failure)
            ledger->overflow |= combine(queue, &work);
    }
    return pool_works ? SILT_OK
                      : SILT_FAIL(queue->report, SILT_ERROR_DEVICE, "another process has failed");
}
