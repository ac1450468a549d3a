/* Locates a batch of positions at a time, in loops that compile to vector instructions. */
#ifndef SILT_CPU_BATCH_H
#define SILT_CPU_BATCH_H

#include "numerics/job.h"

enum { SILT_CPU_BATCH = 64 };

typedef struct silt_cpu_batch {
    double offsets[3][SILT_CPU_BATCH];
    int32_t anchors[3][SILT_CPU_BATCH];
    int64_t usual[SILT_CPU_BATCH]; /* whether the spots need no mending */
} silt_cpu_batch;

SILT_INLINE void silt_cpu_batch_locate(const silt_job *job, int64_t first, int count,
                                       silt_cpu_batch *batch) {
    double coordinates[SILT_CPU_BATCH];
    for (int i = 0; i < count; i++)
        batch->usual[i] = 1;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (!silt_has_axis(&job->geometry, axis))
            continue;
        const silt_ruler ruler = job->geometry.axes[axis];
        for (int i = 0; i < count; i++)
            coordinates[i] = silt_decode_real(
                silt_load(silt_column_at(job->rows.keys[axis], first + i), job->rows.key_size),
                job->rows.key_type);
        for (int i = 0; i < count; i++) {
            const silt_spot spot = silt_ruler_measure(&ruler, coordinates[i] - ruler.lower);
            batch->anchors[axis][i] = spot.anchor;
            batch->offsets[axis][i] = spot.offset;
            batch->usual[i] &= silt_ruler_spans(&ruler, coordinates[i])
                                   ? silt_ruler_has_anchor(&ruler, spot.anchor)
                                   : 0;
        }
    }
}

/* Out of line, since it is large and seldom needed. */
silt_row silt_cpu_read_unusual(const silt_job *job, int64_t index);

/* silt_row_read for each row in turn from `begin` to before `end`. `job` is the caller's
 * specialised copy of `original`. */
SILT_INLINE silt_row silt_cpu_batch_read(const silt_job *job, const silt_job *original,
                                         int64_t index, int64_t begin, int64_t end,
                                         silt_cpu_batch *batch) {
    if (job->by_index)
        return silt_row_read(job, index);
    const int i = (int)((uint64_t)(index - begin) % SILT_CPU_BATCH);
    if (i == 0)
        silt_cpu_batch_locate(job, index, (int)silt_min(end - index, SILT_CPU_BATCH), batch);
    if (__builtin_expect(!batch->usual[i], 0))
        return silt_cpu_read_unusual(original, index);
    const silt_raw_row raw = silt_rows_load(&job->rows, index);
    silt_row row = silt_row_terms(job, &raw);
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (silt_has_axis(&job->geometry, axis))
            row.spots[axis] = (silt_spot){batch->anchors[axis][i], batch->offsets[axis][i]};
    return row;
}

#endif
