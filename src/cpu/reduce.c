/* A reduction from start to end: bin, fill tiles, settle split tiles, combine. */
#include <omp.h>

#include "cpu/reduce.h"

enum { TILE_BYTES = 256 * 1024, CHEAP_TILES = 512, SHARES_A_THREAD = 8, SETTLED_TOGETHER = 1024 };

typedef silt_cpu_reduction reduction;

static silt_cpu_tile lay_out_tile(const silt_job *job, const silt_tiling *tiling,
                                  silt_arena *arena) {
    const int64_t cells = (int64_t)tiling->nodes * tiling->components + SILT_TILE_SLACK;
    const int64_t words = cells * silt_kind_words(job->kind);
    silt_cpu_tile tile = {.totals = silt_arena_take(arena, words, sizeof(int64_t))};
    if (silt_cpu_has_front(job))
        tile.front = silt_arena_take(arena, words, sizeof(int32_t));
    if (silt_kind_is_relative(job->kind))
        tile.factors = silt_arena_take(arena, cells, sizeof(double));
    return tile;
}

static reduction lay_out(const silt_queue *queue, const silt_job *job, silt_arena *arena) {
    const size_t word_size = silt_cpu_has_front(job) ? sizeof(int32_t) : sizeof(int64_t);
    const silt_tiling tiling = silt_tiling_choose(
        job,
        (silt_limits){TILE_BYTES, (size_t)silt_kind_words(job->kind) * word_size, CHEAP_TILES});
    silt_job sized = *job; /* with a pool, every tile gets a slot */
    if (queue->pool && tiling.binned)
        sized.rows.count = silt_max(job->rows.count, tiling.tiles);
    const int64_t slots = tiling.binned ? silt_min(tiling.tiles, sized.rows.count) : tiling.tiles;
    /* With few rows, most of the work is in the tiles that they touch. */
    reduction work = {.threads = silt_cpu_parts(queue, job->rows.count * job->table.features +
                                                           slots * (tiling.nodes / 8))};
    size_t zeros;
    work.schedule = silt_schedule_lay_out(
        &sized, tiling, work.threads > 1 ? work.threads * SHARES_A_THREAD : 1, arena, &zeros);
    if (arena->memory)
        memset(arena->memory + zeros, 0, arena->used - zeros);
    work.passes = silt_passes_lay_out(&sized, &work.schedule, arena);
    work.split_slot = silt_arena_take(arena, work.schedule.shares, sizeof(int32_t));
    work.touched =
        silt_arena_take(arena, slots * silt_cpu_tile_planes(job, &tiling), sizeof(uint32_t));
    silt_arena one_tile = {0};
    lay_out_tile(job, &tiling, &one_tile);
    work.tile_bytes = one_tile.used;
    work.tiles = silt_arena_take(arena, work.threads, work.tile_bytes);
    work.binning = silt_cpu_binning_lay_out(queue, job, &tiling, false, arena);
    work.pool = queue->pool;
    if (work.pool)
        work.pooled = silt_arena_take(arena, silt_cpu_pool_words(job, &tiling), sizeof(int64_t));
    return work;
}

size_t silt_cpu_reduce_scratch(const silt_queue *queue, const silt_job *job) {
    silt_arena arena = {0};
    lay_out(queue, job, &arena);
    return arena.used;
}

static int64_t pass_cells(const reduction *work, const silt_pass *pass) {
    return (int64_t)work->schedule.tiling.nodes * pass->components;
}

/* A share has two spills: of the tile that it continues, and of the one that begins in it. */
static int64_t *spill_of(const silt_job *job, const reduction *work, const silt_pass *pass,
                         int32_t share, bool begins_tile) {
    return pass->spills +
           (2LL * share + begins_tile) * pass_cells(work, pass) * silt_kind_words(job->kind);
}

/* A binned table's tile is the only source of its bins, so it is written to the result while it is
 * in the cache. All of a share's tiles pass through the partial results of its `first_slot`. */
static bool write_at_once(const silt_job *job, const reduction *work, silt_cpu_tile *tile,
                          int32_t first_slot) {
    const silt_cpu_partials partials = {&work->schedule, tile->pass, work->touched};
    const int64_t each = work->schedule.tiling.nodes / SILT_SEGMENT,
                  first = tile->piece.tile * each;
    const silt_range segments = {first,
                                 silt_min(first + each, silt_cpu_segments_a_line(&job->field))};
    int32_t *slot = &work->schedule.slot_of[tile->piece.tile];
    *slot = tile->piece.slot = first_slot;
    bool overflow = work->loops->deliver_tile(job, tile);
    overflow |= work->loops->combine(job, &partials, segments);
    *slot = SILT_WRITTEN_TILE;
    return overflow;
}

static bool run_share(const silt_job *job, const reduction *work, int32_t number,
                      silt_cpu_tile *tile, silt_tally *tally) {
    const silt_pass *pass = tile->pass;
    const int64_t planes = silt_cpu_tile_planes(job, &work->schedule.tiling);
    silt_share share = silt_share_open(&work->schedule, number);
    bool overflow = false;
    int32_t first_whole = -1;
    work->split_slot[number] = -1;
    while (silt_share_next(&work->schedule, &share, &tile->piece)) {
        tile->touched = work->touched + tile->piece.slot * planes;
        tile->piece.split |= work->pool != NULL; /* with the other processes */
        work->loops->open_tile(job, tile);
        work->loops->fill_tile(job, &work->binning, tile, tally);
        if (work->pool) {
            silt_cpu_pool_tile(job, work, tile, spill_of(job, work, pass, number, false));
            continue;
        }
        if (!tile->piece.split && first_whole < 0)
            first_whole = tile->piece.slot;
        if (!tile->piece.split && job->by_index && work->schedule.tiling.binned)
            overflow |= write_at_once(job, work, tile, first_whole);
        else if (!tile->piece.split)
            overflow |= work->loops->deliver_tile(job, tile);
        else
            work->loops->spill_tile(job, tile,
                                    spill_of(job, work, pass, number, tile->piece.begins_tile));
        if (tile->piece.split && tile->piece.begins_tile)
            work->split_slot[number] = tile->piece.slot;
    }
    return overflow;
}

/* Sums the spills of some of the nodes of the split tile that begins in `share`. */
static bool settle(const silt_job *job, const reduction *work, const silt_pass *pass, int32_t share,
                   silt_range nodes) {
    const int32_t slot = work->split_slot[share];
    const int64_t node_words = (int64_t)pass->components * silt_kind_words(job->kind);
    const int32_t shares = silt_split_shares(&work->schedule, share, slot);
    const silt_cpu_tile whole = {
        .schedule = &work->schedule,
        .pass = pass,
        .piece = {.slot = slot, .tile = silt_tile_of(&work->schedule, slot)},
        .totals = spill_of(job, work, pass, share, true),
        .has_totals = true};
    for (int32_t later = share + 1; later < share + shares; later++)
        work->loops->merge(job->kind, whole.totals + nodes.begin * node_words,
                           spill_of(job, work, pass, later, false) + nodes.begin * node_words,
                           (nodes.end - nodes.begin) * node_words);
    return work->loops->deliver_nodes(job, &whole, nodes);
}

static bool run_pass(const silt_job *job, const reduction *work, const silt_pass *pass) {
    const silt_schedule *schedule = &work->schedule;
    const int64_t blocks = silt_divide_up(schedule->tiling.nodes, SETTLED_TOGETHER);
    bool overflow = false;
#pragma omp parallel num_threads(work->threads) reduction(| : overflow)
    {
        silt_arena own = {work->tiles + (size_t)omp_get_thread_num() * work->tile_bytes, 0};
        silt_cpu_tile tile = lay_out_tile(job, &schedule->tiling, &own);
        silt_tally tally = {0};
        tile.schedule = schedule;
        tile.pass = pass;
        work->loops->clear_front(job, &tile);
#pragma omp for schedule(dynamic)
        for (int32_t share = 0; share < schedule->shares; share++)
            overflow |= run_share(job, work, share, &tile, &tally);
        if (pass->first == 0)
            silt_cpu_record_tally(&job->audit, &tally);
#pragma omp for schedule(static, 1) nowait
        for (int64_t item = 0; item < schedule->shares * blocks; item++)
            if (work->split_slot[item / blocks] >= 0)
                overflow |= settle(job, work, pass, (int32_t)(item / blocks),
                                   silt_cpu_part(schedule->tiling.nodes, blocks, item % blocks));
    }
    return overflow;
}

static bool combine(const silt_queue *queue, const silt_job *job, const reduction *work) {
    const silt_field *field = &job->field;
    const silt_cpu_partials partials = {&work->schedule, &work->passes.main, work->touched};
    const int64_t lines = field->samples[0] * field->samples[1];
    const int64_t segments = lines * silt_cpu_segments_a_line(field);
    const int threads = silt_cpu_parts(queue, lines * field->samples[2]);
    const int parts = threads > 1 ? threads * SHARES_A_THREAD : 1;
    bool overflow = false;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(| : overflow)
    for (int part = 0; part < parts; part++)
        overflow |= work->loops->combine(job, &partials, silt_cpu_part(segments, parts, part));
    return overflow;
}

static silt_status fill(const silt_job *job, const reduction *work, const silt_pass *pass) {
    silt_ledger *ledger = job->audit.ledger;
    if (work->pool)
        silt_cpu_pool_clear(job, work);
    ledger->overflow |= run_pass(job, work, pass);
    return work->pool ? silt_cpu_pool_deliver(job, work, pass) : SILT_OK;
}

silt_status silt_cpu_reduce(const silt_queue *queue, const silt_job *given, void *scratch) {
    silt_job rounding = *given;
    const silt_job *job = &rounding;
    rounding.rows.keeps_range = false; /* until faint terms are summed */
    silt_arena arena = {scratch, 0};
    reduction work = lay_out(queue, job, &arena);
    const silt_schedule *schedule = &work.schedule;
    silt_ledger *ledger = job->audit.ledger;
    const silt_roles roles = silt_roles_assign(job, &schedule->tiling);
    silt_job peak = roles.fill;
    peak.kind = SILT_PEAK;
    work.loops = SILT_CPU_BEST(silt_cpu_loops);
    work.report = queue->report;
    if (roles.surveys)
        silt_cpu_bin(&roles.survey, schedule, &work.binning);
    if (work.pool && !ledger->first_failure)
        SILT_TRY(silt_cpu_pool_survey(job, &work));
    while (!ledger->first_failure && silt_passes_next(job, schedule, &work.passes)) {
        if (silt_kind_is_relative(job->kind))
            SILT_TRY(fill(&peak, &work, &work.passes.peak));
        SILT_TRY(fill(&roles.fill, &work, &work.passes.main));
        if (!ledger->first_failure)
            ledger->overflow |= combine(queue, job, &work);
    }
    return SILT_OK;
}
