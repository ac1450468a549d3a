/* See numerics/groups.h. */
#include "cpu/loops/loops.h"

enum { CACHED_ROWS = 64 };

/* Notes the bad rows as bits. */
SILT_INLINE uint64_t copy_group(bool plain, const silt_job *first, silt_groups groups, int group,
                                silt_range rows) {
    silt_job job = *first;
    if (plain)
        groups.column_stride = sizeof(float);
    silt_job_take_group(&job, groups, group);
    if (plain) {
        job.rows.components = SILT_GROUP;
        job.rows.has_weight = job.rows.allows_infinity = false;
    }
    silt_bits32(*to)[SILT_GROUP] = groups.memory;
    uint64_t bad = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const silt_raw_row raw = silt_rows_load(&job.rows, row);
        bad |= (uint64_t)(silt_row_terms(&job, &raw).verdict != SILT_USED) << (row - rows.begin);
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            to[group * job.rows.count + row][c] = (uint32_t)raw.values[c];
    }
    return bad;
}

void SILT_SCALAR(silt_cpu_regroup)(const silt_job *job, silt_groups groups, silt_range rows) {
    silt_bits32(*to)[SILT_GROUP] = groups.memory;
    const bool plain = groups.column_stride == sizeof(float) && !job->rows.has_weight;
    const int plain_groups = plain ? groups.columns / SILT_GROUP : 0;
    for (int64_t first = rows.begin; first < rows.end; first += CACHED_ROWS) {
        const silt_range cached = {first, silt_min(first + CACHED_ROWS, rows.end)};
        uint64_t bad = 0;
        for (int group = 0; group < silt_group_count(groups); group++)
            bad |= group < plain_groups ? copy_group(true, job, groups, group, cached)
                                        : copy_group(false, job, groups, group, cached);
        for (; bad; bad &= bad - 1)
            for (int group = 0; group < silt_group_count(groups); group++)
                to[group * job->rows.count + first + __builtin_ctzll(bad)][0] =
                    silt_float_bits(NAN);
    }
}
