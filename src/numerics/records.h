/* Rows as binning stores them: keys and terms side by side, with no weight or mask left. */
#ifndef SILT_NUMERICS_RECORDS_H
#define SILT_NUMERICS_RECORDS_H

#include "numerics/job.h"

typedef struct silt_record {
    int key_size, term_size, terms; /* an index is stored as its bin's low 32 bits */
    int first_term, size;           /* in bytes */
} silt_record;

SILT_INLINE silt_record silt_record_of(const silt_job *job) {
    const silt_rows *rows = &job->rows;
    silt_record record;
    record.key_size = job->by_index ? 4 : rows->key_size;
    record.term_size = rows->term_type == SILT_FLOAT32 ? 4 : 8;
    record.terms = rows->has_values || rows->has_weight ? rows->components : 0;
    const int keys_end = rows->key_count * record.key_size;
    record.first_term = record.terms && record.term_size == 8 ? (keys_end + 7) & ~7 : keys_end;
    const int end = record.first_term + record.terms * record.term_size;
    record.size = record.key_size == 8 ? (end + 7) & ~7 : end;
    return record;
}

SILT_INLINE void silt_record_write(const silt_job *job, const silt_record *record,
                                   const silt_raw_row *raw, const silt_row *row, char *to) {
    const int first_axis = 3 - job->rows.key_count;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (axis >= first_axis)
            silt_store(to + (ptrdiff_t)(axis - first_axis) * record->key_size, record->key_size,
                       job->by_index ? (uint64_t)row->bin : raw->keys[axis]);
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        if (c < record->terms)
            silt_store(to + record->first_term + (ptrdiff_t)c * record->term_size,
                       record->term_size, row->terms[c]);
}

/* The same job, reading records. */
/* NOLINTNEXTLINE(readability-non-const-parameter): a column is not const */
SILT_INLINE silt_job silt_job_on_records(const silt_job *job, char *records) {
    const silt_record record = silt_record_of(job);
    silt_job binned = *job;
    silt_rows *rows = &binned.rows;
    for (int k = 0; k < rows->key_count; k++) {
        const silt_column key = {records + (ptrdiff_t)k * record.key_size, record.size};
        rows->keys[3 - rows->key_count + k] = key;
    }
    for (int c = 0; c < record.terms; c++) {
        const silt_column term = {records + record.first_term + (ptrdiff_t)c * record.term_size,
                                  record.size};
        rows->values[c] = term;
    }
    rows->key_size = record.key_size;
    rows->value_type = rows->term_type;
    rows->value_size = record.term_size;
    rows->has_values = record.terms > 0;
    rows->has_weight = false;
    rows->last_value = 0;
    rows->mask = NULL;
    rows->spots = NULL;
    rows->sorted_by_region = false;
    binned.table.base = 0;
    binned.table.reachable = job->table.bins;
    binned.audit.counts = false;
    return binned;
}

#endif
