/* Floating-point sums by index of rows that are wider than a tile's groups are made for. Each bin
 * and column is one of long_sums.h, so the work runs along the rows. */
#ifndef SILT_DEPOSIT_NUMERICS_WIDE_ROWS_H
#define SILT_DEPOSIT_NUMERICS_WIDE_ROWS_H

#include "deposit/numerics/combine.h"
#include "deposit/numerics/long_sums.h"

/* The rows and the field of `table` are those of the first column. */
typedef struct silt_wide_job {
    silt_accumulate_job table;
    int64_t columns;
    int64_t value_step, result_step; /* from one column to the next, in bytes */
    /* NULL, or where those steps are 0: each column of the values, and then of the result. */
    const silt_column *listed;
    int levels;
    bool result_is_new;
} silt_wide_job;

/* The values' type where they are reals that lie side by side, and else SILT_INT64. */
SILT_INLINE silt_type silt_wide_packed_type(const silt_wide_job *job) {
    const silt_rows *rows = &job->table.common.rows;
    return rows->value_type <= SILT_FLOAT64 && job->value_step == rows->value_size
               ? rows->value_type
               : SILT_INT64;
}

SILT_INLINE double silt_wide_value(const silt_wide_job *job, int64_t row, int64_t column) {
    const silt_rows *rows = &job->table.common.rows;
    const char *at = job->listed ? silt_column_at(job->listed[column], row)
                                 : silt_column_at(rows->values[0], row) + column * job->value_step;
    return silt_decode_number(silt_load(at, rows->value_size), rows->value_type);
}

/* Classifies all but a row's terms. */
SILT_INLINE silt_verdict silt_wide_locate(const silt_wide_job *job, int64_t row, int64_t *bin) {
    const silt_rows *rows = &job->table.common.rows;
    const silt_verdict verdict = silt_feature_locate(rows, &job->table.table, row, 0, bin);
    return rows->mask && !rows->mask[row] ? SILT_UNSELECTED : verdict;
}

/* Returns whether it overflowed. */
SILT_INLINE bool silt_write_wide_sum(const silt_wide_job *job, const silt_output *output,
                                     int64_t bin, int64_t column, double sum) {
    const int64_t at[3] = {0, 0, bin};
    char *to = job->listed
                   ? silt_column_at(job->listed[job->columns + column], bin)
                   : silt_plane_at(&output->field.planes[0], at) + column * job->result_step;
    return silt_write_sum(output, at, 0, to, sum * output->scale);
}

#endif
