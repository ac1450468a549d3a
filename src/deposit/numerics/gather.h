/* A gather, and the arithmetic that fixes its bits. In the field's precision, from sums of 0:
 *
 *   column[k] = fma(weight0[i] * weight1[j], value[i][j][k], column[k])   by i, and within it by j
 *   sum       = fma(weight2[k], column[k], sum)                           by k
 *
 * A row's result is that sum times its weight*scale, which is formed in float64. The edges are all
 * in the values (see silt_gather_value), so a tile can be loaded with its folds applied. */
#ifndef SILT_DEPOSIT_NUMERICS_GATHER_H
#define SILT_DEPOSIT_NUMERICS_GATHER_H

#include "deposit/numerics/job.h"
#include "deposit/numerics/shapes.h"

/* A gradient takes a job for each axis, in order. With this, the first may do the others' work. */
typedef struct silt_gather_gradient {
    bool is_part; /* and has no other derivative */
    silt_column results[3][SILT_GROUP];
    double scales[3];
} silt_gather_gradient;

/* The back end classifies and counts the rows, and writes nothing once the outcome has a failure.
 */
typedef struct silt_gather_job {
    silt_geometry geometry;
    silt_rows rows; /* without values, so that a row's one term is its weight, in float64 */
    silt_plane field[SILT_GROUP];
    silt_column results[SILT_GROUP]; /* in the caller's order; see `rows.origin` */
    silt_type type;                  /* of both: float32 or float64 */
    int components;
    double scale;
    bool add, per_volume;
    silt_reporting reporting;
    silt_gather_gradient gradient;
} silt_gather_job;

typedef struct silt_gather_point {
    silt_verdict verdict;
    silt_coordinate coordinates[3];
    double factor; /* weight*scale */
} silt_gather_point;

SILT_INLINE silt_gather_point silt_gather_locate(const silt_gather_job *job, int64_t index) {
    const silt_rows *rows = &job->rows;
    silt_gather_point point = {SILT_USED, {{0, 0}, {0, 0}, {0, 0}}, job->scale};
    uint64_t keys[3];
    silt_load_columns(rows->keys, 3 - rows->key_count, 3, 3, index, rows->key_size, keys);
    point.verdict = silt_locate(&job->geometry, keys, rows->key_type, point.coordinates);
    if (rows->has_weight) {
        const double weight = silt_row_weight(rows, index);
        point.factor *= weight;
        if (!(fabs(weight) <= DBL_MAX))
            point.verdict = silt_worse(point.verdict, SILT_BAD_VALUE);
    }
    if (rows->mask && !rows->mask[index])
        point.verdict = SILT_UNSELECTED;
    return point;
}

/* What a node reads along one axis. */
typedef struct silt_fold {
    int32_t sample; /* -1 beyond an open edge */
    bool doubled;   /* it has half a cell's volume */
} silt_fold;

SILT_INLINE silt_fold silt_gather_fold(const silt_gather_job *job, int axis, int32_t node) {
    const silt_grid_axis *grid_axis = &job->geometry.axes[axis];
    const int32_t sample = silt_axis_fold(grid_axis, node);
    const silt_fold fold = {sample, job->per_volume && silt_axis_on_wall(grid_axis, sample)};
    return fold;
}

/* array[at] for a stencil's array. On a GPU, indexing would move the array out of registers. */
#define SILT_PICK_OF_4(array, at, first)                                                           \
    ((at)&2 ? ((at)&1 ? (array)[(first) + 3] : (array)[(first) + 2])                               \
            : ((at)&1 ? (array)[(first) + 1] : (array)[first]))
#define SILT_PICK(array, at, width)                                                                \
    ((width) > 4 && (at)&4 ? SILT_PICK_OF_4(array, at, 4) : SILT_PICK_OF_4(array, at, 0))

#define SILT_TYPED_HEADER "deposit/numerics/gather.h"
#include "runtime/both_precisions.h"

#elif defined(SILT_REAL)

/* One component of the node that has these folds. */
SILT_INLINE void SILT_TYPED(silt_gather_value)(const silt_plane *field, silt_fold i, silt_fold j,
                                               silt_fold k, SILT_REAL *value) {
    *value = 0;
    if ((i.sample | j.sample | k.sample) < 0)
        return;
    *value = *(const SILT_REAL *)(field->data + i.sample * field->strides[0] +
                                  j.sample * field->strides[1] + k.sample * field->strides[2]);
    if (i.doubled | j.doubled | k.doubled)
        *value *= (SILT_REAL)(1 << (i.doubled + j.doubled + k.doubled));
}

/* The last step of a stencil's sum. */
SILT_INLINE SILT_REAL SILT_TYPED(silt_sum_columns)(int width, const SILT_REAL *weights,
                                                   const SILT_REAL *columns) {
    SILT_REAL sum = 0;
    SILT_FOR_UP_TO (k, width, SILT_MAX_WIDTH) {
        sum = SILT_FMA(weights[k], columns[k], sum);
    }
    return sum;
}

/* Each component's sum for one particle, read from the field itself. */
SILT_INLINE void SILT_TYPED(silt_interpolate)(const silt_gather_job *job,
                                              const silt_coordinate *coordinates, SILT_REAL *sums) {
    const silt_geometry *geometry = &job->geometry;
    const int width = geometry->width;
    SILT_REAL weights[3][SILT_MAX_WIDTH], columns[SILT_GROUP][SILT_MAX_WIDTH] = {{0}};
    silt_fold along[SILT_MAX_WIDTH];
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        (SILT_TYPED(silt_axis_weights))(geometry, axis, (SILT_REAL)coordinates[axis].offset,
                                        weights[axis]);
    SILT_FOR_UP_TO (k, width, SILT_MAX_WIDTH) {
        along[k] = silt_gather_fold(job, 2, coordinates[2].anchor + k);
    }
    for (int i = 0; i < geometry->axes[0].width; i++) {
        const silt_fold plane = silt_gather_fold(job, 0, coordinates[0].anchor + i);
        for (int j = 0; j < geometry->axes[1].width; j++) {
            const silt_fold line = silt_gather_fold(job, 1, coordinates[1].anchor + j);
            const SILT_REAL across =
                SILT_PICK(weights[0], i, width) * SILT_PICK(weights[1], j, width);
            SILT_FOR_UP_TO (c, job->components, SILT_GROUP) {
                SILT_FOR_UP_TO (k, width, SILT_MAX_WIDTH) {
                    SILT_REAL value;
                    SILT_TYPED(silt_gather_value)(&job->field[c], plane, line, along[k], &value);
                    columns[c][k] = SILT_FMA(across, value, columns[c][k]);
                }
            }
        }
    }
    SILT_FOR_UP_TO (c, job->components, SILT_GROUP) {
        sums[c] = SILT_TYPED(silt_sum_columns)(width, weights[2], columns[c]);
    }
}

/* What a result becomes. With a factor of 1 and no `add`, that of a used row is the sum itself. */
SILT_INLINE void SILT_TYPED(silt_gather_put)(bool add, bool used, double factor, SILT_REAL sum,
                                             SILT_REAL *result) {
    if (!add)
        *result = used ? (SILT_REAL)(factor * sum) : 0;
    else if (used)
        *result = (SILT_REAL)(*result + factor * sum);
}

SILT_INLINE void SILT_TYPED(silt_gather_store)(const silt_gather_job *job, int64_t index,
                                               const silt_gather_point *point,
                                               const SILT_REAL *sums) {
    const int64_t row = job->rows.origin ? job->rows.origin[index] : index;
    const bool used = point->verdict == SILT_USED;
    SILT_FOR_UP_TO (c, job->components, SILT_GROUP) {
        SILT_REAL *result = (SILT_REAL *)silt_column_at(job->results[c], row);
        SILT_TYPED(silt_gather_put)(job->add, used, point->factor, sums[c], result);
    }
}

#endif
