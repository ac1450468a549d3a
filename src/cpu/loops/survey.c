/* Counts a chunk's rows by tile, and finds each region's largest terms. */
#include "cpu/loops/batch.h"

enum { EXPONENT_BITS = 16, CACHED_REGIONS = 16384, ROWS_A_REGION = 16 };

/* The top bit of each packed exponent. */
#define GUARDS 0x8000800080008000ULL

/* NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes through it */
static void raise_to(uint32_t *place, uint32_t value) {
    uint32_t held = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (held < value && !__atomic_compare_exchange_n(place, &held, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
}

SILT_INLINE uint32_t exponent_at(silt_type type, const silt_lane *terms, int i) {
    return silt_term_exponent(type == SILT_FLOAT32 ? terms->bits32[i] : terms->bits64[i], type);
}

/* For a batch whose rows share their exponents. */
static void raise_together(const silt_job *job, const silt_batch *batch, uint32_t *exponents) {
    for (int c = 0; c < job->rows.components; c++)
        raise_to(exponents + c, batch->exponents[c]);
}

/* The exponents that every region has reached, where there are few enough regions to ask. Terms of
 * like size soon stop exceeding these. */
static void find_floor(const silt_job *job, const silt_schedule *schedule, silt_range rows,
                       uint32_t *reached) {
    const int32_t regions = job->by_index ? 1 : silt_survey_groups(job, &schedule->tiling);
    if (regions > (rows.end - rows.begin) / ROWS_A_REGION)
        return;
    for (int c = 0; c < job->rows.components; c++) {
        uint32_t least = UINT32_MAX;
        for (int32_t region = 0; region < regions && least > 0; region++) {
            const uint32_t own =
                __atomic_load_n(silt_group_exponents(job, schedule, region) + c, __ATOMIC_RELAXED);
            least = own < least ? own : least;
        }
        reached[c] = least;
    }
}

static bool exceeds(const silt_job *job, const silt_batch *batch, const uint32_t *reached) {
    bool any = false;
    for (int c = 0; c < job->rows.components; c++)
        any |= batch->exponents[c] > reached[c];
    return any;
}

SILT_INLINE void pack_exponents(silt_type type, int components, const silt_batch *batch,
                                uint64_t *packed) {
    const int count = batch->count;
    silt_zero(packed, SILT_BATCH * sizeof *packed);
    for (int c = 0; c < components; c++) {
        SILT_INDEPENDENT
        for (int i = 0; i < count; i++)
            packed[i] |= (uint64_t)exponent_at(type, &batch->terms[c], i) << c * EXPONENT_BITS;
    }
}

/* Returns the region's exponents, packed. */
static __attribute__((noinline)) uint64_t raise_region(uint32_t *exponents, int components,
                                                       uint64_t packed) {
    uint64_t reached = 0;
    for (int c = 0; c < components; c++) {
        raise_to(exponents + c, (uint16_t)(packed >> c * EXPONENT_BITS));
        reached |= (uint64_t)__atomic_load_n(exponents + c, __ATOMIC_RELAXED) << c * EXPONENT_BITS;
    }
    return reached;
}

/* One subtraction compares all of a row's exponents with those known for its region. Threads
 * may overwrite each other's `known`, which only sends more rows the slow way. */
static void raise_each(const silt_job *job, const silt_schedule *schedule, const silt_batch *batch,
                       uint64_t *known) {
    const int components = job->rows.components, count = batch->count;
    uint64_t packed[SILT_BATCH] SILT_ALIGNED;
    if (job->rows.term_type == SILT_FLOAT32)
        pack_exponents(SILT_FLOAT32, components, batch, packed);
    else
        pack_exponents(SILT_FLOAT64, components, batch, packed);
    if (silt_survey_groups(job, &schedule->tiling) > CACHED_REGIONS)
        for (int i = 0; i < count; i++) {
            __builtin_prefetch(known + batch->groups[i], 1);
            __builtin_prefetch(silt_group_exponents(job, schedule, batch->groups[i]), 1);
        }
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        uint64_t *own = known + batch->groups[i];
        const uint64_t margins = (__atomic_load_n(own, __ATOMIC_RELAXED) | GUARDS) - packed[i];
        if (__builtin_expect((~margins & GUARDS) != 0, 0))
            __atomic_store_n(own,
                             raise_region(silt_group_exponents(job, schedule, batch->groups[i]),
                                          components, packed[i]),
                             __ATOMIC_RELAXED);
    }
}

/* With several indices a row, a bad first one does not keep its terms from the others. */
static void spare_contributors(const silt_job *job, silt_batch *batch) {
    for (int i = 0; i < batch->count; i++) {
        if (batch->verdicts[i] != SILT_BAD_INDEX)
            continue;
        const silt_raw_row raw = silt_rows_load(&job->rows, batch->first + i);
        if (silt_row_terms(job, &raw).verdict != SILT_USED)
            continue;
        int64_t bin;
        for (int32_t feature = 1; feature < job->table.features; feature++)
            if (silt_feature_locate(job, batch->first + i, feature, &bin) == SILT_USED)
                batch->verdicts[i] = SILT_USED;
    }
}

/* Returns whether the tiles ascend, from `previous` on. */
static bool note_tiles(const silt_job *job, const silt_tiling *tiling, const silt_batch *batch,
                       int32_t previous, int32_t *tiles) {
    const int count = batch->count, shift = job->by_index ? 0 : tiling->shift;
    const int32_t unused = tiling->tiles;
    SILT_INDEPENDENT
    for (int i = 0; i < count; i++) {
        const int32_t tile = batch->groups[i] >> shift;
        tiles[i] = batch->verdicts[i] == SILT_USED ? tile : unused;
    }
    int32_t descents = tiles[0] - previous;
    for (int i = 1; i < count; i++)
        descents |= tiles[i] - tiles[i - 1];
    return descents >= 0;
}

/* This loop has time to spare, so it also fetches the memory of the chunk's records. */
static void count_tiles(const silt_job *job, const silt_cpu_chunk *chunk, const silt_batch *batch,
                        const int32_t *tiles) {
    const int count = batch->count;
    uint32_t *counts = chunk->cursors;
    if (silt_all_equal(tiles, count)) {
        counts[tiles[0]] += (uint32_t)count;
        return;
    }
    const int64_t size = chunk->fetches_records ? silt_record_of(job).size : 0;
    const char *records =
        size ? chunk->records + (batch->first - chunk->rows.begin) * size : (const char *)counts;
    for (int64_t i = 0; i + 1 < count; i += 2) {
        __builtin_prefetch(records + i * size, 1, 2);
        if (size > SILT_CACHE_LINE / 2)
            __builtin_prefetch(records + (i + 1) * size, 1, 2);
        counts[tiles[i]]++;
        counts[tiles[i + 1]]++;
    }
    counts[tiles[count - 1]] += (uint32_t)count % 2;
}

silt_cpu_chunk_state SILT_VERSIONED(silt_cpu_survey)(const silt_job *job,
                                                     const silt_schedule *schedule,
                                                     const silt_cpu_chunk *chunk,
                                                     silt_tally *tally) {
    const silt_tiling *tiling = &schedule->tiling;
    silt_batch batch;
    uint32_t reached[SILT_GROUP] = {0};
    silt_cpu_chunk_state state = {.in_order = true};
    if (silt_kind_scales(job->kind))
        find_floor(job, schedule, chunk->rows, reached);
    for (silt_range rows = chunk->rows; rows.begin < rows.end; rows.begin += SILT_BATCH) {
        SILT_VERSIONED(silt_batch_terms)(job, rows, &batch);
        if (job->by_index && tiling->binned)
            SILT_VERSIONED(silt_batch_fetch)(job, &batch, 0, 1);
        state.out_of_range |= batch.out_of_range;
        if (job->by_index && !tiling->binned && !exceeds(job, &batch, reached))
            continue; /* its tiles count the rows, so the indices need not be read */
        if (job->by_index)
            SILT_VERSIONED(silt_batch_index)(job, 0, silt_bin_shift(tiling), &batch);
        else
            SILT_VERSIONED(silt_batch_place)(job, true, &batch);
        if (job->table.features > 1 && !batch.all_used)
            spare_contributors(job, &batch);
        SILT_VERSIONED(silt_batch_tally)(job, &batch, tally);
        if (tiling->binned) {
            int32_t *tiles = chunk->tile_of_row + (rows.begin - chunk->rows.begin);
            state.in_order &=
                note_tiles(job, tiling, &batch, tiles > chunk->tile_of_row ? tiles[-1] : 0, tiles);
            count_tiles(job, chunk, &batch, tiles);
        }
        if (!silt_kind_scales(job->kind) || !exceeds(job, &batch, reached))
            continue;
        SILT_VERSIONED(silt_batch_neutralise)(job, 0, &batch);
        if (!batch.all_used || batch.out_of_range)
            SILT_VERSIONED(silt_batch_measure)(job, &batch);
        if (job->by_index || silt_all_equal(batch.groups, batch.count))
            raise_together(job, &batch, silt_group_exponents(job, schedule, batch.groups[0]));
        else
            raise_each(job, schedule, &batch, chunk->known);
        if (job->by_index)
            find_floor(job, schedule, chunk->rows, reached);
    }
    return state;
}
