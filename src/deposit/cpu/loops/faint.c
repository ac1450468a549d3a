/* Tells a batch's bright terms from its faint ones; see numerics/cells.h. */
#include "deposit/cpu/loops/batch.h"

/* Of each row's region, or of the table. One group gives `shared` copies of its exponent. */
static void list_exponents(const silt_cpu_reduction *work, const silt_batch *batch, int shared,
                           int component, uint32_t *exponents) {
    const uint32_t *largest = work->schedule.exponents + component;
    const int64_t apart = work->rows.components;
    if (shared > 0) {
        const uint32_t exponent = largest[work->regions == 1 ? 0 : batch->groups[0] * apart];
        for (int i = 0; i < shared; i++)
            exponents[i] = exponent;
        return;
    }
#pragma GCC unroll 4
    for (int i = 0; i < batch->count; i++)
        exponents[i] = largest[batch->groups[i] * apart];
}

/* Gives the bright terms in quanta or else the faint ones in float64, and 0 for the others. Notes
 * the faint ones in the batch, and returns whether there are any. */
SILT_INLINE bool separate_as(silt_kind kind, bool narrow_terms, bool keeps_bright, float least,
                             const uint32_t *exponents, bool only_first, const silt_lane *terms,
                             int32_t bit, silt_batch *batch, silt_lane *kept) {
    const int count = batch->count;
    const uint32_t first = exponents[0];
    int32_t any = 0;
    SILT_INDEPENDENT
    for (int i = 0; i < count; i++) {
        const uint32_t exponent = silt_kind_exponent(kind, only_first ? first : exponents[i]);
        const double term = narrow_terms ? terms->as_f32[i] : terms->as_f64[i];
        const bool is_zero = narrow_terms ? terms->as_f32[i] == 0 : term == 0;
        bool bright = silt_kind_floats(kind);
        if (silt_kind_is_narrow(kind)) {
            const float quanta = silt_in_quanta_f32(terms->as_f32[i], exponent);
            bright |= silt_is_bright_f32(quanta, least);
            if (keeps_bright)
                kept->as_f32[i] = bright ? quanta : 0;
        } else {
            const double quanta = silt_in_quanta_f64(term, exponent);
            bright |= silt_is_bright_f64(quanta, least);
            if (keeps_bright)
                kept->as_f64[i] = bright ? quanta : 0;
        }
        if (!keeps_bright)
            kept->as_f64[i] = bright ? 0 : term;
        const int32_t faint = (bright | is_zero) ? 0 : bit;
        batch->faint[i] |= faint;
        any |= faint;
    }
    return any != 0;
}

SILT_INLINE bool separate(bool keeps_bright, const silt_cpu_tile *tile, silt_batch *batch) {
    const silt_job *job = tile->work->job;
    const silt_pass *pass = &tile->work->pass;
    const bool one_group = tile->work->regions == 1 || silt_all_equal(batch->groups, batch->count);
    const bool usual = one_group && keeps_bright && job->kind == SILT_FIXED_1;
    uint32_t exponents[SILT_BATCH] SILT_ALIGNED;
    bool any = false;
    silt_zero(batch->faint, sizeof batch->faint);
    for (int c = pass->first; c < pass->first + pass->components; c++) {
        silt_lane *terms = &batch->terms[c], wide;
        const bool widens = job->rows.term_type == SILT_FLOAT32 &&
                            !(keeps_bright && silt_kind_is_narrow(job->kind));
        list_exponents(tile->work, batch, usual ? 1 : one_group ? SILT_BATCH : 0, c, exponents);
#define SEPARATE(kind, narrow_terms)                                                               \
    separate_as(kind, narrow_terms, keeps_bright, job->least_quanta, exponents, usual, terms,      \
                1 << c, batch, widens ? &wide : terms)
        if (usual)
            /* NOLINTNEXTLINE(bugprone-branch-clone): each is compiled for its case */
            any |= SEPARATE(SILT_FIXED_1, true);
        else if (job->kind == SILT_FIXED_1)
            any |= SEPARATE(SILT_FIXED_1, true);
        else if (job->kind == SILT_SUM_32 && keeps_bright)
            any |= SEPARATE(SILT_SUM_32, true);
        else if (job->kind == SILT_SUM_64 && keeps_bright)
            any |= SEPARATE(SILT_SUM_64, false);
        else if (widens)
            any |= SEPARATE(SILT_FIXED_2, true);
        else
            any |= SEPARATE(SILT_FIXED_2, false);
#undef SEPARATE
        if (widens)
            silt_copy_vectors(terms, &wide, SILT_BATCH * sizeof(double));
    }
    return any;
}

/* Lists the rows whose faint terms are not just those of `dull`, and returns how many. */
static int find_rows(const silt_batch *batch, int32_t dull, uint8_t *rows) {
    int found = 0;
    for (int first = 0; first < batch->count; first += 16) {
        const uint32_t present = (1U << silt_min32(batch->count - first, 16)) - 1;
        for (uint32_t left = silt_differences_16(batch->faint + first, dull) & present; left;
             left &= left - 1)
            rows[found++] = (uint8_t)(first + __builtin_ctz(left));
    }
    return found;
}

SILT_INLINE void close_up_as(size_t size, const uint8_t *rows, int count, void *numbers) {
    for (int i = 0; i < count; i++)
        memmove((char *)numbers + i * size, (char *)numbers + rows[i] * size, size);
}

static void close_up(bool narrow, const uint8_t *rows, int count, void *numbers) {
    if (narrow)
        close_up_as(4, rows, count, numbers);
    else
        close_up_as(8, rows, count, numbers);
}

/* Drops the rows whose faint terms are those of `dull`, if they are enough to pay for it. */
static void drop_rows(const silt_pass *pass, int32_t dull, silt_batch *batch) {
    uint8_t rows[SILT_BATCH];
    int kept = 0;
    for (int i = 0; i < batch->count; i++)
        kept += batch->faint[i] != dull;
    if (3 * kept > 2 * batch->count)
        return;
    batch->count = kept = find_rows(batch, dull, rows);
    close_up(true, rows, kept, batch->groups);
    close_up(true, rows, kept, batch->nodes);
    for (int axis = batch->first_axis; axis < 3; axis++)
        close_up(batch->narrow, rows, kept, &batch->offsets[axis]);
    for (int c = pass->first; c < pass->first + pass->components; c++)
        close_up(batch->narrow, rows, kept, &batch->terms[c]);
}

void SILT_VERSIONED(silt_batch_keep_bright)(const silt_cpu_source *source,
                                            const silt_cpu_tile *tile, silt_batch *batch) {
    const silt_pass *pass = &tile->work->pass;
    silt_faint_list *list = tile->faint;
    uint8_t rows[SILT_BATCH];
    if (!separate(true, tile, batch))
        return;
    const int count = list->count > list->most ? 0 : find_rows(batch, 0, rows);
    /* A list that is bound to overflow is given up at once. */
    const int64_t expected = count * (tile->piece.end - tile->piece.begin) / batch->count;
    if (count >= 8 && expected > 2 * list->most)
        list->count = list->most + 1;
    for (int k = 0; k < count && list->count <= list->most; k++)
        SILT_SCALAR(silt_list_row)
    (source, batch->first + rows[k], (uint32_t)batch->faint[rows[k]], tile);
    if (list->count > list->most)
        drop_rows(pass, ((1 << pass->components) - 1) << pass->first, batch);
}

void SILT_VERSIONED(silt_batch_keep_faint)(const silt_cpu_source *source, const silt_cpu_tile *tile,
                                           silt_batch *batch) {
    const silt_pass *pass = &tile->work->pass;
    if (!separate(false, tile, batch)) {
        batch->count = 0;
        return;
    }
    for (int i = 0; i < batch->count && batch->out_of_range; i++) {
        double terms[SILT_GROUP];
        if (!isnan(batch->terms[pass->first].as_f64[i]))
            continue;
        SILT_SCALAR(silt_wide_terms)(tile->work, source, batch->first + i, terms);
        for (int c = pass->first; c < pass->first + pass->components; c++)
            batch->terms[c].as_f64[i] = terms[c];
    }
    if (batch->first_axis < 3)
        drop_rows(pass, 0, batch);
}
