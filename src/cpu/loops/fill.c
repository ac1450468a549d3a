/* Collects a piece's rows from the chunks, and adds them to the tile a batch at a time. */
#include "cpu/loops/batch.h"

enum { LONGEST_RECORD = (3 + SILT_GROUP) * 8, RUNS_AHEAD = 8, STARTS_AHEAD = 2 * RUNS_AHEAD };

static bool misses(const silt_cpu_source *source, const silt_batch *batch,
                   const uint32_t *exponents) {
    for (int c = 0; c < source->job->rows.components; c++)
        if (batch->exponents[c] > exponents[c])
            __atomic_store_n(source->sample_missed, true, __ATOMIC_RELAXED);
    return __atomic_load_n(source->sample_missed, __ATOMIC_RELAXED);
}

static void fill_rows(const silt_cpu_source *source, silt_range rows, silt_cpu_tile *tile,
                      silt_tally *tally) {
    const silt_job *job = source->job;
    silt_batch batch;
    if (job->motion.moves) {
        SILT_SCALAR(silt_cpu_add_currents)(source, rows, tile);
        return;
    }
    for (; rows.begin < rows.end; rows.begin += SILT_BATCH) {
        SILT_VERSIONED(silt_batch_read)(source, rows, &batch);
        if (source->sample_missed && misses(source, &batch, tile->schedule->exponents))
            return;
        if (job->by_index || job->kind == SILT_COUNTER || job->kind == SILT_EXTREME)
            SILT_VERSIONED(silt_add_points)(source, &batch, tile, tally);
        else
            SILT_VERSIONED(silt_spread)(source, &batch, tile);
    }
}

static silt_range run_of(const silt_cpu_binning *binning, int64_t chunk, int32_t tile) {
    const uint32_t *starts = silt_cpu_chunk_starts(binning, chunk) + tile;
    const int64_t first = chunk * binning->chunk_rows;
    return (silt_range){first + starts[0], first + starts[1]};
}

/* Runs are too short for the processor to notice them in time. */
SILT_INLINE void fetch_ahead(const silt_cpu_binning *binning, int64_t chunk, int32_t tile,
                             int64_t size) {
    if (chunk + STARTS_AHEAD < binning->chunks)
        __builtin_prefetch(silt_cpu_chunk_starts(binning, chunk + STARTS_AHEAD) + tile);
    if (chunk + RUNS_AHEAD >= binning->chunks || binning->states[chunk + RUNS_AHEAD].in_order)
        return;
    const silt_range run = run_of(binning, chunk + RUNS_AHEAD, tile);
    const int64_t end = silt_min(run.end, run.begin + SILT_BATCH) * size;
    for (int64_t at = run.begin * size & -SILT_CACHE_LINE; at < end; at += SILT_CACHE_LINE)
        __builtin_prefetch(binning->records + at, 0, 2);
}

void SILT_VERSIONED(silt_cpu_fill_tile)(const silt_job *job, const silt_cpu_binning *binning,
                                        silt_cpu_tile *tile, silt_tally *tally) {
    const silt_piece piece = tile->piece;
    const silt_cpu_source in_place = {.job = job, .sample_missed = binning->sample_missed};
    if (!tile->schedule->tiling.binned) {
        fill_rows(&in_place, (silt_range){piece.begin, piece.end}, tile, tally);
        return;
    }
    /* Runs are joined here into whole batches. One more record lets vectors read past the last. */
    char joined[(SILT_BATCH + 1) * LONGEST_RECORD] SILT_ALIGNED;
    silt_job on_joined = silt_job_on_records(job, joined);
    on_joined.rows.count = SILT_BATCH + 1;
    int64_t chunk_firsts[SILT_BATCH];
    silt_cpu_source records = {&on_joined, &job->rows, chunk_firsts, false, NULL};
    const int64_t size = silt_record_of(job).size;
    int64_t waiting = 0, passed = tile->schedule->first_row[piece.slot];
    for (int64_t chunk = 0; chunk < binning->chunks && passed < piece.end; chunk++) {
        const silt_range whole = run_of(binning, chunk, piece.tile);
        silt_range run = {whole.begin + silt_max(piece.begin - passed, 0),
                          silt_min(whole.end, whole.begin + piece.end - passed)};
        passed += whole.end - whole.begin;
        if (passed < piece.begin)
            continue;
        fetch_ahead(binning, chunk, piece.tile, size);
        if (run.begin < run.end && binning->states[chunk].in_order) {
            fill_rows(&in_place, run, tile, tally);
            continue;
        }
        while (run.begin < run.end) {
            const int64_t taken = silt_min(run.end - run.begin, SILT_BATCH - waiting);
            memcpy(joined + waiting * size, binning->records + run.begin * size,
                   (size_t)(taken * size));
            records.out_of_range |= binning->states[chunk].out_of_range;
            for (int64_t k = 0; k < taken && binning->states[chunk].out_of_range; k++)
                chunk_firsts[waiting + k] = chunk * binning->chunk_rows;
            run.begin += taken;
            waiting = (waiting + taken) % SILT_BATCH;
            if (waiting == 0)
                fill_rows(&records, (silt_range){0, SILT_BATCH}, tile, tally);
        }
    }
    fill_rows(&records, (silt_range){0, waiting}, tile, tally);
}
