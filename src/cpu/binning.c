#include "cpu/binning.h"

#include <omp.h>

#include "cpu/loops/loops.h"

/* A chunk grows with the number of tiles, so that its runs stay long enough to read quickly. */
enum { LEAST_CHUNK = 16384, SAMPLED_ROWS = 512, RUN_ROWS = 32, CACHED_BYTES = 1 << 20 };

/* Rounded up, so that threads' entries share no cache line. */
static int64_t entries_a_thread(const silt_cpu_binning *binning) {
    return silt_divide_up(binning->tiles + 1LL, 32) * 32;
}

static int64_t known_count(const silt_job *job, const silt_tiling *tiling) {
    return !job->by_index && silt_kind_scales(job->kind) ? silt_survey_groups(job, tiling) : 0;
}

silt_cpu_binning silt_cpu_binning_lay_out(const silt_queue *queue, const silt_job *job,
                                          const silt_tiling *tiling, bool sorts,
                                          silt_arena *arena) {
    const int64_t rows = job->rows.count;
    silt_cpu_binning binning = {
        .rows = rows, .threads = silt_cpu_parts(queue, rows), .tiles = tiling->tiles};
    const int64_t wanted =
        silt_min(silt_max((int64_t)RUN_ROWS * tiling->tiles, LEAST_CHUNK), SILT_MOST_CHUNK_ROWS);
    const int64_t rounds = silt_max(silt_divide_up(rows, wanted * binning.threads), 1);
    binning.chunk_rows = silt_max(silt_divide_up(rows, rounds * binning.threads), 1);
    binning.chunks = silt_divide_up(rows, binning.chunk_rows);
    binning.known = silt_arena_take(arena, known_count(job, tiling), sizeof(uint64_t));
    if (!tiling->binned)
        return binning;
    const int64_t entries = binning.threads * entries_a_thread(&binning);
    binning.starts =
        silt_arena_take(arena, binning.chunks * (tiling->tiles + 1LL), sizeof(uint32_t));
    binning.states = silt_arena_take(arena, binning.chunks, sizeof *binning.states);
    binning.cursors = silt_arena_take(arena, entries, sizeof(uint32_t));
    binning.rows_of_tile = silt_arena_take(arena, entries, sizeof(int64_t));
    binning.tile_of_row = silt_arena_take(
        arena, sorts ? rows : binning.threads * binning.chunk_rows, sizeof(int32_t));
    if (!sorts)
        binning.records = silt_arena_take(arena, rows * silt_record_of(job).size, 1);
    return binning;
}

static void bin_chunk(const silt_cpu_loops *loops, const silt_job *job,
                      const silt_schedule *schedule, const silt_cpu_binning *binning,
                      int64_t number, silt_tally *tally) {
    silt_cpu_chunk chunk = {.rows = silt_cpu_chunk_rows(binning, number), .known = binning->known};
    if (!schedule->tiling.binned) {
        if (binning->sample_missed)
            chunk.rows.end = silt_min(chunk.rows.end, chunk.rows.begin + SAMPLED_ROWS);
        loops->survey(job, schedule, &chunk, tally);
        return;
    }
    const int thread = omp_get_thread_num();
    int64_t *rows_of_tile = binning->rows_of_tile + thread * entries_a_thread(binning);
    uint32_t *starts = silt_cpu_chunk_starts(binning, number), start = 0;
    chunk.cursors = binning->cursors + thread * entries_a_thread(binning);
    chunk.tile_of_row =
        binning->tile_of_row + (binning->records ? thread * binning->chunk_rows : chunk.rows.begin);
    if (binning->records) {
        const int64_t size = silt_record_of(job).size;
        chunk.records = binning->records + chunk.rows.begin * size;
        chunk.fetches_records = binning->chunk_rows * size <= CACHED_BYTES;
    }
    memset(chunk.cursors, 0, ((size_t)binning->tiles + 1) * sizeof *chunk.cursors);
    binning->states[number] = loops->survey(job, schedule, &chunk, tally);
    for (int32_t tile = 0; tile <= binning->tiles; tile++) {
        const uint32_t count = chunk.cursors[tile];
        starts[tile] = chunk.cursors[tile] = start;
        rows_of_tile[tile] += count;
        start += count;
    }
    if (binning->records && !binning->states[number].in_order)
        loops->scatter(job, &chunk);
}

/* Numbers the occupied tiles. */
static void take_census(const silt_schedule *schedule, const silt_cpu_binning *binning) {
    silt_census *census = schedule->census;
    int64_t rows = 0;
    for (int32_t tile = 0; tile < binning->tiles; tile++) {
        const int64_t own = binning->rows_of_tile[tile];
        schedule->slot_of[tile] = own > 0 ? census->occupied : -1;
        if (own == 0)
            continue;
        schedule->first_row[census->occupied] = rows;
        schedule->tile_of[census->occupied++] = tile;
        rows += own;
    }
    schedule->first_row[census->occupied] = rows;
}

void silt_cpu_bin(const silt_job *job, const silt_schedule *schedule,
                  const silt_cpu_binning *binning) {
    const silt_cpu_loops *loops = SILT_CPU_BEST(silt_cpu_loops);
    const int64_t entries = schedule->tiling.binned ? entries_a_thread(binning) : 0;
    memset(binning->known, 0, (size_t)known_count(job, &schedule->tiling) * sizeof(uint64_t));
#pragma omp parallel num_threads(binning->threads)
    {
        silt_tally tally = {0};
        if (entries > 0)
            memset(binning->rows_of_tile + omp_get_thread_num() * entries, 0,
                   (size_t)entries * sizeof(int64_t));
#pragma omp for schedule(dynamic)
        for (int64_t chunk = 0; chunk < binning->chunks; chunk++)
            bin_chunk(loops, job, schedule, binning, chunk, &tally);
        silt_cpu_record_tally(&job->audit, &tally);
#pragma omp for nowait
        for (int64_t tile = 0; tile < entries; tile++)
            for (int thread = 1; thread < omp_get_num_threads(); thread++)
                binning->rows_of_tile[tile] += binning->rows_of_tile[thread * entries + tile];
    }
    if (schedule->tiling.binned)
        take_census(schedule, binning);
}
