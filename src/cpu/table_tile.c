/* Accumulates a piece's rows, by index, into a thread's tile. */
#include "cpu/cell.h"
#include "cpu/cpu.h"
#include "numerics/forms.h"

SILT_INLINE void fill_as(silt_form form, silt_kind kind, const silt_job *any,
                         const silt_cpu_tile *tile, silt_tally *tally) {
    silt_job job = *any;
    silt_assume_form(&job, form);
    silt_assume_kind(&job, kind);
    const silt_pass pass = *tile->pass;
    const silt_table_window window =
        silt_table_window_of(&job, &tile->schedule->tiling, tile->piece.tile);
    const int words = silt_kind_words(kind);
    uint32_t exponents[SILT_GROUP];
    for (int c = 0; c < pass.components; c++)
        exponents[c] = silt_cell_exponent(&job, tile->schedule, &pass, &tile->piece, c, 0);
    for (int64_t index = tile->piece.begin; index < tile->piece.end; index++) {
        const silt_raw_row raw = silt_rows_load(&job.rows, index);
        const silt_row row = silt_row_terms(&job, &raw);
        for (int32_t feature = window.first_feature; feature < window.end_feature; feature++) {
            int64_t bin;
            const silt_verdict verdict = silt_worse(
                row.verdict, feature == 0 ? silt_table_locate(&job, raw.keys[2], &bin)
                                          : silt_feature_locate(&job, index, feature, &bin));
            if (verdict != SILT_USED) {
                silt_tally_note(tally, &job, verdict, index);
                continue;
            }
            const int32_t node = silt_table_node(&job, &window, feature, bin);
            for (int c = 0; c < pass.components; c++)
                silt_cpu_add_term(&job,
                                  tile->words + ((ptrdiff_t)node * pass.components + c) * words,
                                  row.terms[pass.first + c], exponents[c]);
        }
    }
}

void silt_cpu_fill_table_tile(const silt_job *job, const silt_cpu_tile *tile, silt_tally *tally) {
    const bool plain = silt_form_of(job) == SILT_PLAIN_TABLE;
    if (job->kind == SILT_FIXED_2 && plain)
        fill_as(SILT_PLAIN_TABLE, SILT_FIXED_2, job, tile, tally);
    else if (job->kind == SILT_COUNTER && plain)
        fill_as(SILT_PLAIN_TABLE, SILT_COUNTER, job, tile, tally);
    else if (job->kind == SILT_FIXED_2)
        fill_as(SILT_ANY_TABLE, SILT_FIXED_2, job, tile, tally);
    else
        fill_as(SILT_ANY_TABLE, job->kind, job, tile, tally);
}
