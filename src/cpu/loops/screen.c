/* Screens rows before work that takes several jobs. */
#include "cpu/loops/batch.h"

/* What silt_screen_row does, for rows with one key. */
static void screen_batch(const silt_job *job, silt_screening screening, silt_batch *batch,
                         silt_tally *tally) {
    uint8_t *kept = screening.kept + batch->first;
    const int count = batch->count;
    if (!screening.first && memchr(kept, 0, (size_t)count)) {
        batch->all_used = false;
        for (int i = 0; i < count; i++)
            batch->verdicts[i] =
                silt_worse((silt_verdict)batch->verdicts[i], kept[i] ? SILT_USED : SILT_BAD_VALUE);
    }
    if (screening.last) {
        if (job->by_index)
            SILT_VERSIONED(silt_batch_index)(job, 0, 0, batch);
        else
            SILT_VERSIONED(silt_batch_place)(job, true, batch);
        SILT_VERSIONED(silt_batch_tally)(job, batch, tally);
    }
    SILT_INDEPENDENT
    for (int i = 0; i < count; i++)
        kept[i] = batch->verdicts[i] == SILT_USED;
}

void SILT_VERSIONED(silt_cpu_screen)(const silt_job *job, silt_screening screening,
                                     silt_range rows) {
    silt_tally tally = {0};
    silt_batch batch;
    if (job->table.features > 1)
        for (int64_t index = rows.begin; index < rows.end; index++)
            silt_screen_row(job, screening, index, &tally);
    else
        for (; rows.begin < rows.end; rows.begin += SILT_BATCH) {
            SILT_VERSIONED(silt_batch_terms)(job, rows, &batch);
            screen_batch(job, screening, &batch, &tally);
        }
    silt_cpu_record_tally(&job->audit, &tally);
}
