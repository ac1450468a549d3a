/* Hot loops are specialised by overwriting, in a local copy of the job, the fields that they
 * already know. The compiler then drops the other cases from the one general source. */
#ifndef SILT_NUMERICS_FORMS_H
#define SILT_NUMERICS_FORMS_H

#include "numerics/job.h"

/* Plain rows have no weight, and float32 values side by side. On a grid they also have three
 * float32 coordinates side by side, or on a plane two, and no mask. */
typedef enum silt_form {
    SILT_ANY_GRID,
    SILT_PLAIN_GRID,
    SILT_PLAIN_PLANE,
    SILT_ANY_TABLE,
    SILT_PLAIN_TABLE
} silt_form;

/* Whether each column follows the one before it within a row. */
SILT_INLINE bool silt_columns_abut(const silt_column *columns, int count, int size) {
    bool abut = true;
    for (int c = 1; c < count; c++)
        abut &= columns[c].stride == columns[0].stride &&
                (uintptr_t)columns[c].data == (uintptr_t)columns[c - 1].data + (uintptr_t)size;
    return abut;
}

SILT_INLINE bool silt_columns_adjoin(const silt_column *columns, int count) {
    return columns[0].data && columns[0].stride == (uint32_t)columns[0].stride &&
           silt_columns_abut(columns, count, 4);
}

SILT_INLINE silt_form silt_form_of(const silt_job *job) {
    const silt_rows *rows = &job->rows;
    const bool plain = !job->motion.moves && !rows->has_weight && !rows->allows_infinity &&
                       rows->term_type == SILT_FLOAT32 &&
                       silt_columns_adjoin(rows->values, rows->has_values ? rows->components : 1);
    if (job->by_index)
        return plain ? SILT_PLAIN_TABLE : SILT_ANY_TABLE;
    if (!plain || rows->mask || rows->key_count < 2 || rows->key_type != SILT_FLOAT32 ||
        !silt_columns_adjoin(rows->keys + 3 - rows->key_count, rows->key_count))
        return SILT_ANY_GRID;
    return rows->key_count == 3 ? SILT_PLAIN_GRID : SILT_PLAIN_PLANE;
}

SILT_INLINE void silt_assume_adjoining(silt_column *columns, int count) {
    SILT_UNROLL
    for (int c = 0; c < count; c++) {
        columns[c].stride = (uint32_t)columns[0].stride;
        columns[c].data = columns[0].data + (ptrdiff_t)4 * c;
    }
}

/* float32 terms come from float32 values and weights alone. */
SILT_INLINE void silt_assume_narrow(silt_job *job) {
    job->rows.term_type = job->rows.value_type = job->rows.weight_type = SILT_FLOAT32;
    job->rows.value_size = job->rows.weight_size = 4;
}

SILT_INLINE void silt_assume_still(silt_job *job) {
    job->motion.moves = false;
    job->rows.last_value = 0;
}

SILT_INLINE void silt_assume_form(silt_job *job, silt_form form) {
    silt_rows *rows = &job->rows;
    job->by_index = form == SILT_ANY_TABLE || form == SILT_PLAIN_TABLE;
    if (form != SILT_ANY_GRID)
        silt_assume_still(job);
    if (form != SILT_ANY_GRID && form != SILT_ANY_TABLE) {
        rows->has_weight = rows->allows_infinity = false;
        silt_assume_narrow(job);
        silt_assume_adjoining(rows->values, SILT_GROUP);
    }
    if (form == SILT_PLAIN_GRID || form == SILT_PLAIN_PLANE) {
        const int dimensions = form == SILT_PLAIN_GRID ? 3 : 2;
        job->geometry.dimensions = dimensions;
        rows->key_size = 4;
        rows->mask = NULL;
        silt_assume_adjoining(rows->keys + 3 - dimensions, dimensions);
    }
    if (job->by_index) {
        job->geometry.dimensions = 0;
        rows->key_count = rows->key_count > 0;
    } else {
        job->table.features = 1;
        rows->key_count = job->geometry.dimensions = (int)silt_max(job->geometry.dimensions, 1);
        rows->key_type = rows->key_size == 4 ? SILT_FLOAT32 : SILT_FLOAT64;
        rows->key_size = rows->key_size == 4 ? 4 : 8;
    }
}

SILT_INLINE void silt_assume_kind(silt_job *job, silt_kind kind) {
    job->kind = kind;
    if (silt_kind_is_narrow(kind) || kind == SILT_COUNTER)
        silt_assume_narrow(job);
    else if (kind == SILT_INTEGER)
        job->rows.term_type = SILT_INT64;
    else if (kind != SILT_EXTREME && (kind != SILT_FIXED_2 || !job->by_index))
        job->rows.term_type = SILT_FLOAT64;
    if (kind == SILT_COUNTER)
        job->rows.has_values = job->rows.has_weight = false;
}

/* A width of 0 stays unknown. Only splines have specialised plain loops. */
SILT_INLINE void silt_assume_width(silt_job *job, silt_form form, int width) {
    if (width > 0)
        job->geometry.width = width;
    if (width == 1 || width > 5 || form != SILT_ANY_GRID)
        job->geometry.es = width > 5;
}

/* Whether a job has a plain loop of its own for its width. */
SILT_INLINE bool silt_is_common_deposit(const silt_job *job) {
    return silt_form_of(job) == SILT_PLAIN_GRID && job->kind == SILT_FIXED_1 && !job->geometry.es &&
           job->geometry.width <= 4;
}

/* A count of 0 stays unknown. Any other is of values that are present. */
SILT_INLINE void silt_assume_values(silt_job *job, int components) {
    if (components > 0) {
        job->rows.components = components;
        job->rows.has_values = true;
    }
}

#endif
