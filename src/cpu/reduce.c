/* A reduction from start to end: survey, bin, fill tiles, settle split tiles, combine. */
#include <omp.h>

#include "cpu/cpu.h"
#include "numerics/combine.h"

enum { TILE_BYTES = 256 * 1024, CHEAP_TILES = 512, SHARES_A_THREAD = 4, PREFETCH_SLACK = 128 };

typedef struct reduction {
    silt_schedule schedule;
    silt_passes passes;
    silt_cpu_binning binning;
    char *records;
    int64_t *tiles; /* one a thread */
    int64_t tile_words;
    int threads;
} reduction;

static reduction lay_out(const silt_queue *queue, const silt_job *job, silt_arena *arena) {
    const int words = silt_kind_words(job->kind);
    const silt_tiling tiling = silt_tiling_choose(
        job, (silt_limits){TILE_BYTES, (size_t)words * sizeof(int64_t), CHEAP_TILES});
    reduction work = {.threads = silt_cpu_parts(queue, job->rows.count * job->table.features)};
    size_t zeros;
    work.schedule = silt_schedule_lay_out(
        job, tiling, work.threads > 1 ? work.threads * SHARES_A_THREAD : 1, arena, &zeros);
    if (arena->memory)
        memset(arena->memory + zeros, 0, arena->used - zeros);
    work.passes = silt_passes_lay_out(job, &work.schedule, arena);
    work.binning = silt_cpu_binning_lay_out(queue, job, &tiling, arena);
    /* The padding keeps threads' tiles out of each other's cache lines. */
    work.tile_words = (int64_t)tiling.nodes * tiling.components * words + 16;
    work.tiles = silt_arena_take(arena, work.threads * work.tile_words, sizeof(int64_t));
    if (tiling.binned)
        work.records =
            silt_arena_take(arena, job->rows.count * silt_record_of(job).size + PREFETCH_SLACK, 1);
    return work;
}

size_t silt_cpu_reduce_scratch(const silt_queue *queue, const silt_job *job) {
    silt_arena arena = {0};
    lay_out(queue, job, &arena);
    return arena.used;
}

static bool deliver_tile(const silt_job *job, const silt_cpu_tile *tile, int32_t share) {
    const silt_schedule *schedule = tile->schedule;
    const int components = tile->pass->components, words = silt_kind_words(job->kind);
    bool overflow = false;
    for (int c = 0; c < components; c++)
        for (int32_t node = 0; node < schedule->tiling.nodes; node++) {
            silt_total total = {{0}};
            for (int w = 0; w < words; w++)
                total.words[w] = tile->words[((ptrdiff_t)node * components + c) * words + w];
            const bool zero = !(total.words[0] | total.words[1] | total.words[2]);
            const uint32_t exponent =
                zero ? 0 : silt_cell_exponent(job, schedule, tile->pass, &tile->piece, c, node);
            overflow |= silt_cell_deliver(job, schedule, tile->pass, share, &tile->piece, c, node,
                                          total, exponent);
        }
    return overflow;
}

static bool run_share(const silt_job *job, const reduction *work, const silt_pass *pass,
                      int32_t number) {
    silt_cpu_tile tile = {
        &work->schedule, pass, {0}, work->tiles + omp_get_thread_num() * work->tile_words};
    silt_share share = silt_share_open(&work->schedule, number);
    silt_tally tally = {0};
    bool overflow = false;
    pass->split_slot[number] = -1;
    while (silt_share_next(&work->schedule, &share, &tile.piece)) {
        memset(tile.words, 0, (size_t)work->tile_words * sizeof(int64_t));
        if (job->by_index)
            silt_cpu_fill_table_tile(job, &tile, &tally);
        else
            silt_cpu_fill_grid_tile(job, &tile);
        overflow |= deliver_tile(job, &tile, number);
        if (tile.piece.split && tile.piece.begins_tile)
            pass->split_slot[number] = tile.piece.slot;
    }
    if (pass->first == 0)
        silt_cpu_record_tally(&job->audit, &tally);
    return overflow;
}

static bool settle_share(const silt_job *job, const silt_schedule *schedule, const silt_pass *pass,
                         int32_t share) {
    if (pass->split_slot[share] < 0)
        return false;
    const int32_t shares = silt_split_shares(schedule, share, pass->split_slot[share]);
    bool overflow = false;
    for (int c = 0; c < pass->components; c++)
        for (int32_t node = 0; node < schedule->tiling.nodes; node++)
            overflow |= silt_cell_settle(job, schedule, pass, share, shares, c, node);
    return overflow;
}

static bool run_pass(const silt_job *job, const reduction *work, const silt_pass *pass) {
    bool overflow = false;
#pragma omp parallel num_threads(work->threads) reduction(| : overflow)
    {
#pragma omp for schedule(dynamic)
        for (int32_t share = 0; share < work->schedule.shares; share++)
            overflow |= run_share(job, work, pass, share);
#pragma omp for schedule(dynamic)
        for (int32_t share = 0; share < work->schedule.shares; share++)
            overflow |= settle_share(job, &work->schedule, pass, share);
    }
    return overflow;
}

static void clear_box(const silt_job *job, int components, const silt_boxes *boxes,
                      const int64_t corner[3]) {
    const uint64_t empty = silt_empty_sample(job);
    const int size = silt_type_size(job->field.type);
    int64_t end[3], at[3];
    for (int axis = 0; axis < 3; axis++)
        end[axis] = silt_min(corner[axis] + (1 << boxes->shifts[axis]), job->field.samples[axis]);
    for (int c = 0; c < components; c++) {
        const silt_plane plane = job->field.planes[c];
        for (at[0] = corner[0]; at[0] < end[0]; at[0]++)
            for (at[1] = corner[1]; at[1] < end[1]; at[1]++)
                for (at[2] = corner[2]; at[2] < end[2]; at[2]++)
                    silt_store(silt_plane_at(&plane, at), size, empty);
    }
}

static bool combine(const silt_queue *queue, const silt_job *whole, const silt_schedule *schedule,
                    const silt_pass *pass) {
    const silt_job job = silt_job_for_combine(whole, pass);
    const silt_boxes boxes = silt_boxes_cover(job.field.samples);
    const int64_t total = silt_boxes_total(&boxes);
    bool overflow = false;
#pragma omp parallel for num_threads(silt_cpu_parts(queue, total *SILT_BOX_SAMPLES))               \
    schedule(guided) reduction(|                                                                   \
                               : overflow)
    for (int64_t box = 0; box < total; box++) {
        int64_t corner[3];
        silt_box_corner(&boxes, (uint32_t)box, corner);
        if (!silt_box_is_empty(&job, schedule, &boxes, corner))
            for (int sample = 0; sample < SILT_BOX_SAMPLES; sample++)
                overflow |=
                    silt_combine_sample(&job, schedule, pass, &boxes, corner, sample, false);
        else if (!job.field.add)
            clear_box(&job, pass->components, &boxes, corner);
    }
    return overflow;
}

silt_status silt_cpu_reduce(const silt_queue *queue, const silt_job *job, void *scratch) {
    silt_arena arena = {scratch, 0};
    reduction work = lay_out(queue, job, &arena);
    const silt_schedule *schedule = &work.schedule;
    silt_ledger *ledger = job->audit.ledger;
    silt_roles roles = silt_roles_assign(job, &schedule->tiling);
    if (roles.surveys)
        silt_cpu_survey(&roles.survey, schedule, &work.binning);
    if (schedule->census->unsorted && !ledger->first_failure) {
        silt_cpu_scatter(job, schedule, &work.binning, work.records);
        roles.fill = silt_job_on_records(job, work.records);
    }
    silt_job peak = roles.fill;
    peak.kind = SILT_PEAK;
    while (!ledger->first_failure && silt_passes_next(job, schedule, &work.passes)) {
        if (job->kind == SILT_RELATIVE)
            run_pass(&peak, &work, &work.passes.peak);
        ledger->overflow |= run_pass(&roles.fill, &work, &work.passes.main);
        if (!ledger->first_failure)
            ledger->overflow |= combine(queue, job, schedule, &work.passes.main);
    }
    return SILT_OK;
}
