/* A batch's terms, and what becomes of its rows. */
#include "cpu/loops/batch.h"

SILT_INLINE void decode_as(silt_type type, silt_type term_type, int count, silt_lane *lane) {
    for (int i = 0; i < count; i++)
        if (term_type == SILT_INT64)
            lane->bits64[i] = (uint64_t)silt_decode_integer(lane->bits64[i], type);
        else
            lane->as_f64[i] = silt_decode_number(lane->bits64[i], type);
}

/* Reads columns of `type` as numbers of the job's term type. */
static void read_numbers(const silt_job *job, const silt_column *columns, int column_count,
                         silt_type type, const silt_batch *batch, silt_lane *lanes) {
    const silt_type term_type = job->rows.term_type;
    const silt_range rows = {batch->first, job->rows.count};
    const int size = silt_type_size(type), count = batch->count;
    if (type == term_type) {
        SILT_VERSIONED(silt_columns_copy)(columns, column_count, size, rows, count, lanes);
        return;
    }
    for (int c = 0; c < column_count; c++) {
        SILT_VERSIONED(silt_column_bits)(columns[c], size, rows.begin, count, &lanes[c]);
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

static void read_values(const silt_job *job, silt_batch *batch) {
    const silt_rows *rows = &job->rows;
    if (rows->has_values)
        read_numbers(job, rows->values, rows->components, rows->value_type, batch, batch->terms);
    for (int c = 0; c < rows->components && !rows->has_values; c++)
        fill_with_ones(rows->term_type, batch->count, &batch->terms[c]);
}

/* These return whether float32 may have lost a term, and then mark its row in `verdicts`. */
static bool multiply(const silt_job *job, silt_batch *batch) {
    const silt_rows *rows = &job->rows;
    const int count = batch->count;
    silt_lane weights;
    int32_t any = 0;
    read_values(job, batch);
    if (!rows->has_weight)
        return false;
    read_numbers(job, &rows->weight, 1, rows->weight_type, batch, &weights);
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

static bool multiply_and_round(const silt_job *job, silt_batch *batch) {
    const int count = batch->count;
    silt_job wide = *job;
    silt_lane products;
    int32_t any = 0;
    wide.rows.term_type = SILT_FLOAT64;
    multiply(&wide, batch);
    for (int c = 0; c < job->rows.components; c++) {
        silt_copy(&products, &batch->terms[c], SILT_BATCH * sizeof(double));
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
    int64_t wide = 0;
    if (type == SILT_FLOAT32)
        for (int i = 0; i < count; i++) {
            const int32_t magnitude = (int32_t)(terms->bits32[i] & INT32_MAX);
            narrow = magnitude > narrow ? magnitude : narrow;
        }
    else
        for (int i = 0; i < count; i++)
            wide = silt_max(wide, (int64_t)(terms->bits64[i] & INT64_MAX));
    return (uint64_t)(narrow | wide);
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

static void judge_row(const silt_job *job, int i, silt_batch *batch) {
    const silt_raw_row raw = silt_rows_load(&job->rows, batch->first + i);
    const silt_row row = silt_row_terms(job, &raw);
    const bool narrow = job->rows.term_type == SILT_FLOAT32;
    const bool out_of_range =
        narrow && row.verdict == SILT_USED && isnan(silt_bits_float((uint32_t)row.terms[0]));
    batch->verdicts[i] = row.verdict;
    batch->all_used &= row.verdict == SILT_USED;
    batch->out_of_range |= out_of_range;
    for (int c = 0; c < job->rows.components; c++)
        if (narrow)
            batch->terms[c].bits32[i] =
                out_of_range ? silt_row_mark(batch->first + i) : (uint32_t)row.terms[c];
        else
            batch->terms[c].bits64[i] = row.terms[c];
}

static void start(silt_range range, silt_batch *batch) {
    batch->first = range.begin;
    batch->count = (int)silt_min(range.end - range.begin, SILT_BATCH);
    batch->all_used = true;
    batch->out_of_range = false;
    silt_zero(batch->verdicts, sizeof batch->verdicts);
}

void SILT_VERSIONED(silt_batch_terms)(const silt_job *job, silt_range range, silt_batch *batch) {
    const silt_rows *rows = &job->rows;
    start(range, batch);
    const int count = batch->count;
    const bool has_terms = job->kind != SILT_COUNTER;
    const bool marked =
        has_terms && (rows->term_type == SILT_FLOAT32 && !silt_rows_are_float32(rows)
                          ? multiply_and_round(job, batch)
                          : multiply(job, batch));
    const bool doubts_all = job->motion.moves || (has_terms && !measure_terms(rows, batch));
    if (doubts_all || marked) {
        for (int i = 0; i < count; i++)
            if (doubts_all || batch->verdicts[i])
                judge_row(job, i, batch);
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
    if (!source->given) {
        SILT_VERSIONED(silt_batch_terms)(source->job, range, batch);
        return;
    }
    start(range, batch);
    read_values(source->job, batch);
    batch->out_of_range = source->out_of_range;
}

void SILT_VERSIONED(silt_batch_measure)(const silt_job *job, silt_batch *batch) {
    const int count = batch->count;
    for (int c = 0; c < job->rows.components && batch->out_of_range; c++)
        for (int i = 0; i < count; i++)
            batch->terms[c].as_f32[i] =
                isnan(batch->terms[c].as_f32[i]) ? 0 : batch->terms[c].as_f32[i];
    measure_terms(&job->rows, batch);
}

void SILT_VERSIONED(silt_batch_tally)(const silt_job *job, const silt_batch *batch,
                                      silt_tally *tally) {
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
        silt_tally_note(tally, job, (silt_verdict)batch->verdicts[i], batch->first + i);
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

void SILT_VERSIONED(silt_batch_neutralise)(const silt_job *job, int32_t group, silt_batch *batch) {
    const int count = batch->count;
    if (batch->all_used)
        return;
    for (int c = 0; c < job->rows.components; c++)
        keep_used(job->rows.term_type == SILT_FLOAT32, batch, &batch->terms[c]);
    for (int axis = 3 - job->geometry.dimensions; axis < 3; axis++)
        keep_used(batch->narrow, batch, &batch->offsets[axis]);
    for (int i = 0; i < count; i++) {
        const int32_t kept = batch->verdicts[i] == SILT_USED ? -1 : 0;
        batch->groups[i] = (batch->groups[i] & kept) | (group & ~kept);
        batch->nodes[i] &= kept;
    }
}
