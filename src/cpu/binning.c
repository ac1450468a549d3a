/* A counting sort by tile, whose counting pass also finds each region's largest term. */
#include "cpu/batch.h"
#include "cpu/cpu.h"
#include "numerics/forms.h"

silt_cpu_binning silt_cpu_binning_lay_out(const silt_queue *queue, const silt_job *job,
                                          const silt_tiling *tiling, silt_arena *arena) {
    silt_cpu_binning binning = {.parts = silt_cpu_parts(queue, job->rows.count)};
    const int64_t rows = tiling->binned ? job->rows.count : 0;
    const int64_t cursors = tiling->binned ? binning.parts * (tiling->tiles + 1LL) : 0;
    binning.tile_of_row = silt_arena_take(arena, rows, sizeof(int32_t));
    binning.cursors = silt_arena_take(arena, cursors, sizeof(int64_t));
    return binning;
}

static int64_t *cursors_of(const silt_schedule *schedule, const silt_cpu_binning *binning,
                           int part) {
    return binning->cursors + part * (schedule->tiling.tiles + 1LL);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes through it */
SILT_INLINE void raise_to(uint32_t *place, uint32_t value) {
    uint32_t held = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (held < value && !__atomic_compare_exchange_n(place, &held, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
}

SILT_INLINE void survey_as(silt_form form, const silt_job *any, const silt_schedule *schedule,
                           const silt_cpu_binning *binning, int part) {
    silt_job job = *any;
    silt_assume_form(&job, form);
    const silt_tiling tiling = schedule->tiling;
    const silt_range range = silt_cpu_part(job.rows.count, binning->parts, part);
    int64_t *counts = tiling.binned ? cursors_of(schedule, binning, part) : NULL;
    const int scaled = silt_kind_scales(job.kind) ? job.rows.components : 0;
    silt_tally tally = {0};
    silt_cpu_batch batch = {.usual = {0}};
    for (int64_t index = range.begin; index < range.end; index++) {
        const silt_row row = silt_cpu_batch_read(&job, any, index, range.begin, range.end, &batch);
        int32_t tile = tiling.tiles;
        if (silt_row_contributes(&job, &row, index)) {
            const int32_t group = silt_row_group(&job, &tiling, &row);
            tile = silt_group_tile(&job, &tiling, group);
            SILT_UNROLL
            for (int c = 0; c < SILT_GROUP; c++)
                if (c < scaled)
                    raise_to(silt_group_exponents(&job, schedule, group) + c,
                             silt_term_exponent(row.terms[c], job.rows.term_type));
        } else {
            silt_tally_note(&tally, &job, row.verdict, index);
        }
        if (counts) {
            binning->tile_of_row[index] = tile;
            counts[tile]++;
        }
    }
    silt_cpu_record_tally(&job.audit, &tally);
}

SILT_INLINE void survey_part_body(bool specialise, const silt_job *job,
                                  const silt_schedule *schedule, const silt_cpu_binning *binning,
                                  int part) {
    const silt_form form = silt_form_of(job);
    if (specialise && form == SILT_PLAIN_GRID)
        survey_as(SILT_PLAIN_GRID, job, schedule, binning, part);
    else if (!job->by_index)
        survey_as(SILT_ANY_GRID, job, schedule, binning, part);
    else if (specialise && form == SILT_PLAIN_TABLE)
        survey_as(SILT_PLAIN_TABLE, job, schedule, binning, part);
    else
        survey_as(SILT_ANY_TABLE, job, schedule, binning, part);
}

SILT_CPU_VERSIONS(survey_part,
                  (const silt_job *job, const silt_schedule *schedule,
                   const silt_cpu_binning *binning, int part),
                  (job, schedule, binning, part))

/* Turns the counts into cursors, and numbers the occupied tiles. */
static void take_census(const silt_schedule *schedule, const silt_cpu_binning *binning) {
    silt_census *census = schedule->census;
    int64_t rows = 0;
    for (int32_t tile = 0; tile <= schedule->tiling.tiles; tile++) {
        const int64_t first = rows;
        for (int part = 0; part < binning->parts; part++) {
            int64_t *cursor = cursors_of(schedule, binning, part) + tile;
            const int64_t count = *cursor;
            *cursor = rows;
            rows += count;
        }
        schedule->first_row[census->occupied] = first;
        if (tile == schedule->tiling.tiles)
            break;
        schedule->slot_of[tile] = rows > first ? census->occupied : -1;
        if (rows > first)
            schedule->tile_of[census->occupied++] = tile;
    }
    for (int64_t row = 1; row < rows && !census->unsorted; row++)
        census->unsorted = binning->tile_of_row[row] < binning->tile_of_row[row - 1];
}

void silt_cpu_survey(const silt_job *job, const silt_schedule *schedule,
                     const silt_cpu_binning *binning) {
#pragma omp parallel for num_threads(binning->parts)
    for (int part = 0; part < binning->parts; part++) {
        if (schedule->tiling.binned)
            memset(cursors_of(schedule, binning, part), 0,
                   ((size_t)schedule->tiling.tiles + 1) * sizeof(int64_t));
        survey_part(job, schedule, binning, part);
    }
    if (schedule->tiling.binned)
        take_census(schedule, binning);
}

SILT_INLINE void scatter_as(silt_form form, const silt_job *any, const silt_schedule *schedule,
                            const silt_cpu_binning *binning, int part, char *records) {
    silt_job job = *any;
    silt_assume_form(&job, form);
    const silt_record record = silt_record_of(&job);
    const silt_range range = silt_cpu_part(job.rows.count, binning->parts, part);
    int64_t *cursors = cursors_of(schedule, binning, part);
    for (int64_t index = range.begin; index < range.end; index++) {
        const int32_t tile = binning->tile_of_row[index];
        if (tile == schedule->tiling.tiles)
            continue;
        const silt_raw_row raw = silt_rows_load(&job.rows, index);
        const silt_row row =
            job.by_index ? silt_row_decode(&job, &raw) : silt_row_terms(&job, &raw);
        char *to = records + cursors[tile]++ * record.size;
        /* There are more streams than the processor's own prefetcher follows. */
        __builtin_prefetch(to + 128, 1);
        silt_record_write(&job, &record, &raw, &row, to);
    }
}

void silt_cpu_scatter(const silt_job *job, const silt_schedule *schedule,
                      const silt_cpu_binning *binning, char *records) {
#pragma omp parallel for num_threads(binning->parts)
    for (int part = 0; part < binning->parts; part++) {
        if (job->by_index)
            scatter_as(SILT_ANY_TABLE, job, schedule, binning, part, records);
        else if (silt_form_of(job) == SILT_PLAIN_GRID)
            scatter_as(SILT_PLAIN_GRID, job, schedule, binning, part, records);
        else
            scatter_as(SILT_ANY_GRID, job, schedule, binning, part, records);
    }
}

typedef struct sorting {
    silt_schedule schedule;
    silt_cpu_binning binning;
} sorting;

static sorting lay_out_sort(const silt_queue *queue, const silt_job *job, silt_arena *arena) {
    const silt_tiling tiling = silt_tiling_for_sort(job);
    size_t zeros;
    sorting sort = {.binning = silt_cpu_binning_lay_out(queue, job, &tiling, arena)};
    sort.schedule = silt_schedule_lay_out(job, tiling, 1, arena, &zeros);
    if (arena->memory)
        memset(arena->memory + zeros, 0, arena->used - zeros);
    return sort;
}

size_t silt_cpu_sort_scratch(const silt_queue *queue, const silt_job *job) {
    silt_arena arena = {0};
    lay_out_sort(queue, job, &arena);
    return arena.used;
}

silt_status silt_cpu_sort(const silt_queue *queue, const silt_job *job, void *scratch) {
    silt_arena arena = {scratch, 0};
    const sorting sort = lay_out_sort(queue, job, &arena);
    silt_job positions = *job;
    positions.rows.has_values = false;
    silt_cpu_survey(&positions, &sort.schedule, &sort.binning);
    job->audit.ledger->reordered = sort.schedule.census->unsorted;
#pragma omp parallel for num_threads(sort.binning.parts)
    for (int part = 0; part < sort.binning.parts; part++) {
        const silt_range range = silt_cpu_part(job->rows.count, sort.binning.parts, part);
        int64_t *cursors = cursors_of(&sort.schedule, &sort.binning, part);
        for (int64_t index = range.begin; index < range.end; index++)
            silt_store(
                silt_column_at(job->rows.values[0], cursors[sort.binning.tile_of_row[index]]++),
                sizeof index, (uint64_t)index);
    }
    return SILT_OK;
}
