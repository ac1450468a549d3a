/* A batch's terms, and what becomes of its rows. */
#include "deposit/cpu/loops/batch.h"

SILT_INLINE void decode_as(silt_type type, silt_type term_type, int count, silt_lane *lane) {
    for (int i = 0; i < count; i++)
        if (term_type == SILT_INT64)
            lane->bits64[i] = (uint64_t)silt_decode_integer(lane->bits64[i], type);
        else
            lane->as_f64[i] = silt_decode_number(lane->bits64[i], type);
}

/* Reads columns of `type` as numbers of the rows' term type. */
static void read_numbers(const silt_rows *rows, const silt_column *columns, int column_count,
                         silt_type type, const silt_batch *batch, silt_lane *lanes) {
    const silt_type term_type = rows->term_type;
    const silt_range range = {batch->first, rows->count};
    const int size = silt_type_size(type), count = batch->count;
    if (type == term_type) {
        SILT_VERSIONED(silt_columns_copy)(columns, column_count, size, range, count, lanes);
        return;
    }
    for (int c = 0; c < column_count; c++) {
        SILT_VERSIONED(silt_column_bits)(columns[c], size, range.begin, count, &lanes[c]);
        if (type == SILT_FLOAT32)
            decode_as(SILT_FLOAT32, SILT_FLOAT64, count, &lanes[c]);
        else if (type == SILT_INT32 && term_type == SILT_INT64)
            decode_as(SILT_INT32, SILT_INT64, count, &lanes[c]);
        else
            decode_as(type, term_type, count, &lanes[c]);
    }
}

static void fill_with_ones(silt_type type, int count, silt_lane *lane) {
    const uint64_t one = type == SILT_INT64 ? 1 : silt_encode_real(1, type);
    if (type == SILT_FLOAT32)
        for (int i = 0; i < count; i++)
            lane->bits32[i] = (uint32_t)one;
    else
        for (int i = 0; i < count; i++)
            lane->bits64[i] = one;
}

static void read_values(const silt_rows *rows, silt_batch *batch) {
    const int columns = !rows->has_values ? 0 : rows->components - (rows->last_value != 0);
    if (columns > 0)
        read_numbers(rows, rows->values, columns, rows->value_type, batch, batch->terms);
    for (int c = columns; c < rows->components; c++)
        fill_with_ones(rows->term_type, batch->count, &batch->terms[c]);
}

/* These return whether float32 may have lost a term, and then mark its row in `verdicts`. */
static bool multiply(const silt_rows *rows, silt_batch *batch) {
    const int count = batch->count;
    silt_lane weights;
    int32_t any = 0;
    read_values(rows, batch);
    if (!rows->has_weight)
        return false;
    read_numbers(rows, &rows->weight, 1, rows->weight_type, batch, &weights);
    for (int c = 0; c < rows->components; c++)
        if (rows->term_type == SILT_FLOAT32)
            for (int i = 0; i < count; i++) {
                const float value = batch->terms[c].as_f32[i], weight = weights.as_f32[i];
                const float term = batch->terms[c].as_f32[i] = value * weight;
                any |= batch->verdicts[i] |= !(silt_is_normal(term) | (value == 0) | (weight == 0));
            }
        else
            for (int i = 0; i < count; i++)
                batch->terms[c].as_f64[i] *= weights.as_f64[i];
    return any != 0;
}

static bool multiply_and_round(const silt_rows *rows, silt_batch *batch) {
    const int count = batch->count;
    silt_rows wide = *rows;
    silt_lane products;
    int32_t any = 0;
    wide.term_type = SILT_FLOAT64;
    multiply(&wide, batch);
    for (int c = 0; c < rows->components; c++) {
        silt_copy_vectors(&products, &batch->terms[c], SILT_BATCH * sizeof(double));
        for (int i = 0; i < count; i++) {
            const float term = batch->terms[c].as_f32[i] = (float)products.as_f64[i];
            any |= batch->verdicts[i] |= !(silt_is_normal(term) | (products.as_f64[i] == 0));
        }
    }
    return any != 0;
}

/* The bits of a number's magnitude order as it does, with NaN above infinity. */
static uint64_t largest_magnitude(silt_type type, const silt_lane *terms, int count) {
    int32_t narrow = 0;
    if (type == SILT_FLOAT32) {
        for (int i = 0; i < count; i++) {
            const int32_t magnitude = (int32_t)(terms->bits32[i] & INT32_MAX);
            narrow = magnitude > narrow ? magnitude : narrow;
        }
        return (uint64_t)narrow;
    }
    int64_t wide = 0; /* in several vectors, since each comparison waits for the one before */
#pragma omp simd reduction(max : wide) simdlen(16)
    for (int i = 0; i < count; i++)
        wide = silt_max(wide, (int64_t)(terms->bits64[i] & INT64_MAX));
    return (uint64_t)wide;
}

/* Notes the exponents, and returns whether every term is acceptable. */
static bool measure_terms(const silt_rows *rows, silt_batch *batch) {
    uint64_t largest[SILT_GROUP] = {0};
    for (int c = 0; c < rows->components; c++) {
        largest[c] = largest_magnitude(rows->term_type, &batch->terms[c], batch->count);
        batch->exponents[c] = silt_term_exponent(largest[c], rows->term_type);
    }
    return silt_rows_accept(rows, largest);
}

static void classify_row(const silt_rows *rows, int i, silt_batch *batch) {
    const silt_raw_row raw = silt_rows_load(rows, batch->first + i);
    uint64_t terms[SILT_GROUP];
    const silt_verdict verdict = silt_row_classify(rows, &raw, terms);
    const bool narrow = rows->term_type == SILT_FLOAT32;
    const bool out_of_range =
        narrow && verdict == SILT_USED && isnan(silt_bits_float((uint32_t)terms[0]));
    batch->verdicts[i] = verdict;
    batch->all_used &= verdict == SILT_USED;
    batch->out_of_range |= out_of_range;
    for (int c = 0; c < rows->components; c++)
        if (narrow)
            batch->terms[c].bits32[i] =
                out_of_range ? silt_row_mark(batch->first + i) : (uint32_t)terms[c];
        else
            batch->terms[c].bits64[i] = terms[c];
}

static void start(silt_range range, silt_batch *batch) {
    batch->first = range.begin;
    batch->count = (int)silt_min(range.end - range.begin, SILT_BATCH);
    batch->all_used = true;
    batch->out_of_range = false;
    batch->first_axis = 3;
    silt_zero(batch->verdicts, sizeof batch->verdicts);
}

void SILT_VERSIONED(silt_batch_terms)(const silt_rows *rows, silt_range range, silt_batch *batch) {
    start(range, batch);
    const int count = batch->count;
    const bool marked = rows->term_type == SILT_FLOAT32 && !silt_rows_are_float32(rows)
                            ? multiply_and_round(rows, batch)
                            : multiply(rows, batch);
    const bool doubts_all = !measure_terms(rows, batch);
    if (doubts_all || marked) {
        for (int i = 0; i < count; i++)
            if (doubts_all || batch->verdicts[i])
                classify_row(rows, i, batch);
        measure_terms(rows, batch);
    }
    if (rows->mask) {
        const uint8_t *mask = rows->mask + range.begin;
        int32_t any = 0;
        SILT_INDEPENDENT
        for (int i = 0; i < count; i++)
            any |= batch->verdicts[i] = mask[i] ? batch->verdicts[i] : SILT_UNSELECTED;
        batch->all_used = !any;
    }
}

void SILT_VERSIONED(silt_batch_read)(const silt_cpu_source *source, silt_range range,
                                     silt_batch *batch) {
    if (!source->are_records) {
        SILT_VERSIONED(silt_batch_terms)(source->rows, range, batch);
        return;
    }
    start(range, batch);
    read_values(source->rows, batch);
    batch->out_of_range = source->out_of_range;
}

void SILT_VERSIONED(silt_batch_moves)(const silt_rows *rows, const silt_motion *motion,
                                      silt_batch *batch) {
    for (int i = 0; i < batch->count; i++) {
        silt_type type = rows->term_type;
        uint64_t terms[SILT_GROUP];
        for (int c = 0; c < SILT_GROUP; c++)
            terms[c] = silt_lane_bits(type, &batch->terms[c], i);
        if (type == SILT_FLOAT32 && isnan(batch->terms[0].as_f32[i])) {
            const silt_raw_row raw = silt_rows_load(rows, batch->first + i);
            silt_rows_products(rows, &raw, terms);
            type = SILT_FLOAT64;
        }
        if (!silt_moves_too_far(motion, terms, type))
            continue;
        batch->verdicts[i] = silt_worse((silt_verdict)batch->verdicts[i], SILT_BAD_MOVE);
        batch->all_used = false;
    }
}

void SILT_VERSIONED(silt_batch_measure)(const silt_rows *rows, silt_batch *batch) {
    const int count = batch->count;
    for (int c = 0; c < rows->components && batch->out_of_range; c++)
        for (int i = 0; i < count; i++)
            batch->terms[c].as_f32[i] =
                isnan(batch->terms[c].as_f32[i]) ? 0 : batch->terms[c].as_f32[i];
    measure_terms(rows, batch);
}

void SILT_VERSIONED(silt_batch_tally)(const silt_rows *rows, const silt_reporting *reporting,
                                      const silt_batch *batch, silt_tally *tally) {
    int used = 0, outside = 0, unselected = 0;
    if (batch->all_used)
        return;
    for (int i = 0; i < batch->count; i++) {
        used += batch->verdicts[i] == SILT_USED;
        outside += batch->verdicts[i] == SILT_OUTSIDE;
        unselected += batch->verdicts[i] == SILT_UNSELECTED;
    }
    if (used + outside + unselected == batch->count) {
        tally->outside += (uint64_t)outside;
        tally->unselected += (uint64_t)unselected;
        return;
    }
    for (int i = 0; i < batch->count; i++)
        silt_tally_row(tally, rows, reporting, (silt_verdict)batch->verdicts[i], batch->first + i);
}

static void keep_used(bool narrow, const silt_batch *batch, silt_lane *lane) {
    const int count = batch->count;
    if (narrow) {
        SILT_INDEPENDENT
        for (int i = 0; i < count; i++)
            lane->bits32[i] &= batch->verdicts[i] == SILT_USED ? UINT32_MAX : 0;
    } else {
        SILT_INDEPENDENT
        for (int i = 0; i < count; i++)
            lane->bits64[i] &= batch->verdicts[i] == SILT_USED ? UINT64_MAX : 0;
    }
}

void SILT_VERSIONED(silt_batch_neutralise)(const silt_rows *rows, int32_t group,
                                           silt_batch *batch) {
    const int count = batch->count;
    if (batch->all_used)
        return;
    for (int c = 0; c < rows->components; c++)
        keep_used(rows->term_type == SILT_FLOAT32, batch, &batch->terms[c]);
    for (int axis = batch->first_axis; axis < 3; axis++)
        keep_used(batch->narrow, batch, &batch->offsets[axis]);
    for (int i = 0; i < count; i++) {
        const int32_t kept = batch->verdicts[i] == SILT_USED ? -1 : 0;
        batch->groups[i] = (batch->groups[i] & kept) | (group & ~kept);
        batch->nodes[i] &= kept;
    }
}
