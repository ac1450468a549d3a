/* Wide float32 rows, copied into one array of 16 bytes a row for each group of components.
 * Otherwise each job, and each pass that screens for it, would load the whole rows' cache lines. A
 * row with any term that is not finite gets a NaN in every group, so that no job uses it. */
#ifndef SILT_NUMERICS_GROUPS_H
#define SILT_NUMERICS_GROUPS_H

#include "numerics/forms.h"

typedef struct silt_groups {
    void *memory;
    int64_t column_stride; /* of the rows' source, in bytes */
    int columns;
} silt_groups;

SILT_INLINE int silt_group_count(silt_groups groups) {
    return (groups.columns + SILT_GROUP - 1) / SILT_GROUP;
}

/* Turns the first group's job into one that reads only this group's terms. */
SILT_INLINE void silt_job_take_group(silt_job *job, silt_groups groups, int group) {
    const silt_column first = job->rows.values[0];
    silt_assume_narrow(job);
    silt_assume_still(job);
    job->rows.key_count = 0;
    job->rows.has_values = true;
    job->rows.mask = NULL;
    job->rows.components = silt_min32(groups.columns - group * SILT_GROUP, SILT_GROUP);
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++) {
        job->rows.values[c].data = first.data + (group * SILT_GROUP + c) * groups.column_stride;
        job->rows.values[c].stride = first.stride;
    }
}

#endif
