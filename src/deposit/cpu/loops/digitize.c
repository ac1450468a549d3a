/* Each step of the search is taken for a batch of points, so that their loads overlap. */
#include "deposit/cpu/loops/loops.h"
#include "deposit/cpu/loops/vectors.h"

enum { BATCH = 256 };

SILT_INLINE void load_as(silt_type type, silt_column points, int64_t first, int count, double *x) {
    if (type <= SILT_FLOAT64 && points.stride == silt_type_size(type)) {
        const char *from = silt_column_at(points, first);
        for (int at = 0; at < count * points.stride; at += SILT_CACHE_LINE)
            __builtin_prefetch(from + points.stride * 2 * BATCH + at);
        SILT_FOR_POINTS x[p] =
            type == SILT_FLOAT32 ? ((const float *)from)[p] : ((const double *)from)[p];
        return;
    }
#pragma GCC unroll 4
    for (int p = 0; p < count; p++)
        x[p] = silt_decode_point(silt_load(silt_column_at(points, first + p), silt_type_size(type)),
                                 type);
}

static void add_axis(const silt_bin_edges *given, const double *x, int count, int64_t *bins,
                     uint8_t *inside) {
    const silt_bin_edges axis = *given;
    int32_t own[BATCH] SILT_ALIGNED;
    SILT_FOR_POINTS own[p] = silt_guess_bin(&axis, x[p]);
    for (int32_t window = axis.window; window > 1; window -= window / 2)
        for (int p = 0; p < count; p++)
            own[p] = silt_narrow_bin(axis.at, window, x[p], own[p]);
    SILT_FOR_POINTS bins[p] = bins[p] * axis.bins + own[p];
    SILT_FOR_POINTS inside[p] &= silt_edges_span(&axis, x[p]);
}

void SILT_VERSIONED(silt_cpu_digitize)(const silt_digitize_job *job, silt_range rows) {
    for (int64_t first = rows.begin; first < rows.end; first += BATCH) {
        const int count = (int)silt_min(BATCH, rows.end - first);
        const silt_column to = job->bins;
        double x[BATCH] SILT_ALIGNED;
        int64_t bins[BATCH] SILT_ALIGNED = {0};
        memset(job->inside + first, 1, (size_t)count);
        for (const silt_bin_edges *axis = job->axes; axis < job->axes + job->axis_count; axis++) {
            if (job->type == SILT_FLOAT32)
                load_as(SILT_FLOAT32, axis->points, first, count, x);
            else if (job->type == SILT_FLOAT64)
                load_as(SILT_FLOAT64, axis->points, first, count, x);
            else
                load_as(job->type, axis->points, first, count, x);
            add_axis(axis, x, count, bins, job->inside + first);
        }
        if (job->bin_size == 4 && to.stride == 4) {
            int32_t *narrow = (int32_t *)to.data + first;
            SILT_FOR_POINTS narrow[p] = (int32_t)bins[p];
            continue;
        }
        if (job->bin_size == 1 && to.stride == 1) {
            int8_t *narrow = (int8_t *)to.data + first;
            SILT_FOR_POINTS narrow[p] = (int8_t)bins[p];
            continue;
        }
        for (int p = 0; p < count; p++)
            silt_store(silt_column_at(to, first + p), job->bin_size, (uint64_t)bins[p]);
    }
}
