/* One validated piece of work for a back end, and how its rows are judged and counted. */
#ifndef SILT_NUMERICS_JOB_H
#define SILT_NUMERICS_JOB_H

#include "numerics/cells.h"
#include "numerics/geometry.h"

/* Rows that were not used. `first_invalid` is a silt_fault, inverted so that 0 means none and the
 * greatest is the earliest. */
typedef struct silt_tally {
    uint64_t outside, invalid, unselected, first_invalid;
} silt_tally;

/* What the calls since the last wait have to report. It lives in the back end's memory. */
typedef struct silt_ledger {
    silt_tally tally;
    uint64_t first_failure; /* a fault that was not skipped: nothing may be written after it */
    uint32_t overflow, reordered, routes;
    double lost[2 * SILT_MAX_COMPONENTS];
} silt_ledger;

typedef struct silt_audit {
    silt_ledger *ledger;
    uint32_t call; /* its number since the last wait */
    bool counts;   /* false where an earlier job has counted these rows */
    bool skip_invalid;
} silt_audit;

typedef struct silt_table {
    int64_t bins;
    int64_t
        reachable; /* the bins that the index type can name; a negative index's bits lie above */
    int32_t features, base;
} silt_table;

typedef struct silt_plane {
    char *data;
    int64_t strides[3]; /* in bytes */
} silt_plane;

/* The caller's grid or table, which a reduction writes. */
typedef struct silt_field {
    silt_plane planes[SILT_GROUP];
    int64_t samples[3];
    silt_type type;
    bool add, per_volume;
    /* For a mean: the packed denominators. For one in float64 also each component's least and
     * greatest value, and the least weight. */
    const double *divisors, *least_values, *greatest_values, *least_weight;
} silt_field;

/* For a current. Its three outputs lie along the grid's axes, and it reads a fourth term, the
 * charge alone. The geometry is wider than the spline by the margins that a move may reach. */
typedef struct silt_motion {
    bool moves;
    int directions[3];       /* the caller's component along each axis */
    double cells_a_speed[3]; /* dt/h; 0 on an axis that the grid lacks */
} silt_motion;

enum { SILT_CURRENT_MARGINS = 2 };

typedef struct silt_job {
    silt_rows rows;
    silt_geometry geometry;
    silt_table table;
    silt_field field;
    silt_audit audit;
    silt_motion motion;
    double scale;
    silt_kind kind;
    float least_quanta; /* of a term that is not faint */
    bool by_index;
    bool seeks_least; /* SILT_EXTREME */
} silt_job;

typedef struct silt_row {
    silt_verdict verdict;
    silt_spot spots[3]; /* on a grid */
    int64_t bin;        /* in a table: that of the first index */
    uint64_t terms[SILT_GROUP];
} silt_row;

/* A fault packs call, row and verdict, in that order of significance. */
enum { SILT_FAULT_ROW_SHIFT = 3, SILT_FAULT_CALL_SHIFT = 40, SILT_MAX_CALL = (1 << 23) - 1 };

SILT_INLINE int silt_job_outputs(const silt_job *job) {
    return job->motion.moves ? 3 : job->rows.components;
}

SILT_INLINE silt_verdict silt_worse(silt_verdict a, silt_verdict b) { return a > b ? a : b; }

SILT_INLINE silt_verdict silt_table_locate(const silt_table *table, uint64_t key, int64_t *bin) {
    const uint64_t index = key - (uint64_t)table->base;
    *bin = (int64_t)index;
    return index < (uint64_t)table->reachable ? SILT_USED : SILT_BAD_INDEX;
}

SILT_INLINE const char *silt_feature_at(const silt_job *job, int64_t row, int32_t feature) {
    return silt_column_at(job->rows.keys[2], row) + feature * job->rows.feature_stride;
}

SILT_INLINE silt_verdict silt_feature_locate(const silt_job *job, int64_t row, int32_t feature,
                                             int64_t *bin) {
    return silt_table_locate(
        &job->table, silt_load(silt_feature_at(job, row, feature), job->rows.key_size), bin);
}

/* The slack is for the rounding of the terms. */
SILT_INLINE bool silt_moves_too_far(const silt_motion *motion, const uint64_t *terms,
                                    silt_type type) {
    const double limit =
        fabs(silt_decode_real(terms[3], type)) * (type == SILT_FLOAT32 ? 1 + 0x1p-22 : 1 + 0x1p-50);
    bool too_far = false;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        too_far |= fabs(silt_decode_real(terms[a], type) * motion->cells_a_speed[a]) > limit;
    return too_far;
}

/* Judges all but the keys. */
SILT_INLINE silt_row silt_row_terms(const silt_job *job, const silt_raw_row *raw) {
    silt_row row = {SILT_USED, {{0, 0}, {0, 0}, {0, 0}}, 0, {0, 0, 0, 0}};
    const silt_term_state state = silt_rows_terms(&job->rows, raw, row.terms);
    row.verdict = !raw->selected            ? SILT_UNSELECTED
                  : state != SILT_TERMS_BAD ? SILT_USED
                                            : SILT_BAD_VALUE;
    if (!job->motion.moves)
        return row;
    bool too_far = silt_moves_too_far(&job->motion, row.terms, job->rows.term_type);
    if (state == SILT_TERMS_OUT_OF_RANGE) {
        uint64_t products[SILT_GROUP];
        silt_rows_products(&job->rows, raw, products);
        too_far = silt_moves_too_far(&job->motion, products, SILT_FLOAT64);
    }
    row.verdict = silt_worse(row.verdict, too_far ? SILT_BAD_MOVE : SILT_USED);
    return row;
}

/* From a position's coordinates, as they were loaded, to its spots. */
SILT_INLINE silt_verdict silt_locate(const silt_geometry *geometry, const uint64_t *keys,
                                     silt_type key_type, silt_spot *spots) {
    silt_verdict verdict = SILT_USED;
    bool usual = true; /* one test for all axes keeps the common path short */
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (!silt_has_axis(geometry, axis))
            continue;
        const silt_ruler *ruler = &geometry->axes[axis];
        const double x = silt_decode_real(keys[axis], key_type);
        spots[axis] = silt_ruler_measure(ruler, x - ruler->lower);
        usual &= silt_ruler_spans(ruler, x);
        usual &= silt_ruler_has_anchor(ruler, spots[axis].anchor);
    }
    if (__builtin_expect(!usual, 0)) {
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const double x = silt_decode_real(keys[axis], key_type);
            if (silt_has_axis(geometry, axis))
                verdict =
                    silt_worse(verdict, silt_ruler_mend(&geometry->axes[axis], x, &spots[axis]));
        }
    }
    return verdict;
}

SILT_INLINE silt_row silt_row_decode(const silt_job *job, const silt_raw_row *raw) {
    silt_row row = silt_row_terms(job, raw);
    row.verdict = silt_worse(row.verdict,
                             silt_locate(&job->geometry, raw->keys, job->rows.key_type, row.spots));
    if (job->by_index)
        row.verdict =
            silt_worse(row.verdict, silt_table_locate(&job->table, raw->keys[2], &row.bin));
    return row;
}

SILT_INLINE silt_row silt_row_read(const silt_job *job, int64_t index) {
    const silt_raw_row raw = silt_rows_load(&job->rows, index);
    return silt_row_decode(job, &raw);
}

/* Whether any of a row's indices takes its terms. */
SILT_INLINE bool silt_row_contributes(const silt_job *job, const silt_row *row, int64_t index) {
    if (row->verdict != SILT_BAD_INDEX || job->table.features == 1)
        return row->verdict == SILT_USED;
    if (!silt_rows_accept(&job->rows, row->terms))
        return false;
    int64_t bin;
    for (int32_t feature = 1; feature < job->table.features; feature++)
        if (silt_feature_locate(job, index, feature, &bin) == SILT_USED)
            return true;
    return false;
}

SILT_INLINE int32_t silt_spots_region(const silt_geometry *geometry, const silt_spot *spots) {
    int32_t region = 0;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        region = region * geometry->axes[axis].regions + (spots[axis].anchor >> SILT_REGION_SHIFT);
    return region;
}

/* The stencil's first node within its region. */
SILT_INLINE int silt_spots_node(int width, const silt_spot *spots) {
    int node = 0;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        node = node * silt_region_extent(width) + (spots[axis].anchor & (SILT_REGION_EDGE - 1));
    return node;
}

SILT_INLINE void silt_tally_row(silt_tally *tally, const silt_rows *rows, const silt_audit *audit,
                                silt_verdict verdict, int64_t row) {
    if (verdict == SILT_UNSELECTED) {
        tally->unselected++;
    } else if (verdict == SILT_OUTSIDE) {
        tally->outside++;
    } else if (verdict != SILT_USED) {
        const uint64_t named = (uint64_t)(rows->origin ? rows->origin[row] : row);
        const uint64_t fault = ~((uint64_t)audit->call << SILT_FAULT_CALL_SHIFT |
                                 named << SILT_FAULT_ROW_SHIFT | (uint64_t)verdict);
        tally->invalid++;
        tally->first_invalid = fault > tally->first_invalid ? fault : tally->first_invalid;
    }
}

SILT_INLINE void silt_tally_note(silt_tally *tally, const silt_job *job, silt_verdict verdict,
                                 int64_t row) {
    silt_tally_row(tally, &job->rows, &job->audit, verdict, row);
}

/* Work that takes several jobs first screens its rows, one group of components at a time, so that
 * all the jobs use the same rows and none writes before every row is known to be good. */
typedef struct silt_screening {
    uint8_t *kept; /* after the last group, the mask of the rows to use */
    bool first, last;
} silt_screening;

SILT_INLINE void silt_screen_row(const silt_job *job, silt_screening screening, int64_t index,
                                 silt_tally *tally) {
    const silt_raw_row raw = silt_rows_load(&job->rows, index);
    const silt_verdict earlier =
        screening.first || screening.kept[index] ? SILT_USED : SILT_BAD_VALUE;
    const silt_verdict terms = silt_worse(earlier, silt_row_terms(job, &raw).verdict);
    if (!screening.last) {
        screening.kept[index] = terms == SILT_USED;
        return;
    }
    bool kept = false;
    for (int32_t feature = 0; feature < job->table.features; feature++) {
        int64_t bin;
        const silt_verdict verdict =
            silt_worse(terms, feature == 0 ? silt_row_decode(job, &raw).verdict
                                           : silt_feature_locate(job, index, feature, &bin));
        silt_tally_note(tally, job, verdict, index);
        kept |= verdict == SILT_USED;
    }
    screening.kept[index] = kept;
}

#endif
