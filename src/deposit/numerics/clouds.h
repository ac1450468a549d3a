/* A deposit of clouds that each have their own radius: its job, and each cloud's weights.
 *
 * Those are its kernel at the samples, over their sum. A tile of samples reads the clouds that
 * reach it (see cloud_bins.h), twice: for its samples' peaks, and for their sums (see long_sums.h).
 */
#ifndef SILT_DEPOSIT_NUMERICS_CLOUDS_H
#define SILT_DEPOSIT_NUMERICS_CLOUDS_H

#include "deposit/numerics/combine.h"
#include "deposit/numerics/kernels.h"
#include "deposit/numerics/long_sums.h"
#include "deposit/numerics/screening.h"

enum {
    SILT_EVEN_PERIODS = 8, /* a cloud that wraps with this radius is taken to be even */
    SILT_COUNTERS_A_LINE = 8,
    SILT_NORM_LANES = 8
};

/* Along an axis that is not `resolved`, the kernel is integrated. The cloud then lies evenly on all
 * of its samples if that axis is `even`, and else on the nearest one. */
typedef struct silt_cloud {
    double offsets[3]; /* in cells, from the nearest sample to the centre */
    double radius, inverse_radius;
    double norm; /* weights over the kernel */
    double term;
    int64_t row;
    int32_t nearest[3];
    uint8_t resolved, even, wraps; /* a bit an axis */
    bool wide;                     /* see silt_with_core */
} silt_cloud;

/* The samples that a cloud may reach. On a periodic axis, they may go round the end. */
typedef struct silt_cloud_box {
    int32_t first[3], count[3];
} silt_cloud_box;

typedef struct silt_cloud_tile {
    int32_t first[3], count[3]; /* of its samples */
    int64_t share, shares;
} silt_cloud_tile;

/* What is done to each row, cloud, tile or sample by itself. */
typedef enum silt_cloud_step {
    SILT_SCREEN_ROWS,
    SILT_COUNT_ROWS,
    SILT_PLACE_ROWS,
    SILT_NORMALISE_CLOUDS,
    SILT_SHARE_TILES,
    SILT_READ_TERMS,
    SILT_SUM_SAMPLES,
    SILT_WRITE_SAMPLES
} silt_cloud_step;

/* From SILT_READ_TERMS on, its rows and its output have one component. */
typedef struct silt_clouds_job {
    silt_geometry geometry; /* of the nearest sample */
    silt_rows rows;
    silt_column radii;
    silt_type radius_type;
    silt_reporting reporting;
    silt_screening screening;
    silt_output output;
    int component;
    bool cubic, narrow;
    bool exact_peaks; /* otherwise a cloud's peak stands for all its weights, which is quicker */
    double *lost;     /* NULL, or where the terms are added and the samples taken away */

    int shifts[3]; /* a tile is 2^shift samples long */
    int32_t tiles[3];
    int levels;
    int share_clouds; /* a tile with more to look at is cut into shares */
    int64_t bins;
    /* Counters a bin. Each run of 2^run_shift rows takes the next in a cache line of its own, so
     * that threads seldom wait for one. */
    int64_t copies;
    int run_shift;
    /* Once the rows are placed, where each counter's clouds start, and where the last end. */
    uint64_t *starts;
    uint64_t *shares_before; /* by tile, and one more */
    uint64_t *overhangs;     /* not 0 if a cloud reaches past an open edge */
    silt_cloud *clouds;
    silt_cloud_box *boxes;
    uint64_t *next_share, *peaks, *totals;
} silt_clouds_job;

SILT_INLINE int silt_bit(unsigned bits, int axis) { return (int)(bits >> axis & 1); }

SILT_INLINE silt_kernel silt_kernel_along(const silt_clouds_job *job, unsigned axes) {
    const silt_kernel kernel = {job->cubic,
                                silt_bit(axes, 0) + silt_bit(axes, 1) + silt_bit(axes, 2)};
    return kernel;
}

/* In cells. */
SILT_INLINE double silt_cloud_reach(const silt_grid_axis *grid_axis, const silt_cloud *cloud) {
    return cloud->radius * grid_axis->inverse_spacing;
}

/* ---- From a row to a cloud ---------------------------------------------------------------- */

SILT_INLINE double silt_least(double a, double b) { return a < b ? a : b; }
SILT_INLINE double silt_greatest(double a, double b) { return a > b ? a : b; }

/* The copies of a cloud in one period: a reflecting axis mirrors every other one. */
SILT_INLINE int silt_images_a_period(const silt_grid_axis *grid_axis) {
    return grid_axis->boundary == SILT_REFLECT ? 2 : 1;
}

/* Returns whether the cloud reaches past an open edge. */
SILT_INLINE bool silt_cloud_extend(const silt_grid_axis *grid_axis, int axis, silt_cloud *cloud,
                                   silt_cloud_box *box) {
    const double reach = silt_cloud_reach(grid_axis, cloud), top = grid_axis->samples - 1;
    const bool open = grid_axis->boundary == SILT_OPEN, resolved = reach > 0.5;
    if (!open &&
        reach >= (double)SILT_EVEN_PERIODS * silt_images_a_period(grid_axis) * grid_axis->cells) {
        cloud->even |= (uint8_t)(1 << axis);
        box->first[axis] = 0;
        box->count[axis] = grid_axis->samples;
        return false;
    }
    double first = cloud->nearest[axis] + (resolved ? ceil(cloud->offsets[axis] - reach) : 0);
    double last = cloud->nearest[axis] + (resolved ? floor(cloud->offsets[axis] + reach) : 0);
    const bool beyond = first < 0 || last > top;
    cloud->resolved |= (uint8_t)(resolved << axis);
    cloud->wraps |= (uint8_t)((beyond && !open) << axis);
    if (grid_axis->boundary != SILT_PERIODIC) {
        first = silt_least(silt_greatest(first, 0), top);
        last = silt_least(silt_greatest(last, 0), top);
    } else if (last - first >= top) {
        first = 0;
        last = top;
    }
    box->first[axis] = (int32_t)first + (first < 0 ? grid_axis->samples : 0);
    box->count[axis] = (int32_t)(last - first) + 1;
    return beyond && open;
}

/* Unlike a particle of any other shape, a cloud is used if it reaches in over an open edge. */
SILT_INLINE silt_verdict silt_cloud_centre(const silt_grid_axis *grid_axis, int axis, double x,
                                           silt_cloud *cloud) {
    silt_coordinate coordinate = silt_axis_measure(grid_axis, x - grid_axis->lower);
    const silt_verdict verdict = silt_axis_apply_walls(grid_axis, x, &coordinate);
    const double offset = coordinate.offset;
    cloud->offsets[axis] = offset + (silt_double_bits(offset) >> 63 ? 0.5 : -0.5);
    cloud->nearest[axis] = coordinate.anchor;
    if (verdict != SILT_OUTSIDE || grid_axis->boundary != SILT_OPEN ||
        !(x >= grid_axis->least - cloud->radius && x <= grid_axis->greatest + cloud->radius))
        return verdict;
    const double cells = (x - grid_axis->lower) * grid_axis->inverse_spacing -
                         (grid_axis->centering == SILT_CELL ? 0.5 : 0);
    const double nearest = silt_least(silt_greatest(floor(cells + 0.5), INT32_MIN), INT32_MAX);
    cloud->nearest[axis] = (int32_t)nearest;
    cloud->offsets[axis] = cells - nearest;
    return fabs(cells) <= DBL_MAX ? SILT_USED : SILT_OUTSIDE;
}

/* `verdict` is what is known of the row's values and mask. The cloud is only that of a used row. */
SILT_INLINE silt_verdict silt_cloud_locate(const silt_clouds_job *job, const silt_raw_row *raw,
                                           int64_t row, silt_verdict verdict, silt_cloud *cloud,
                                           silt_cloud_box *box) {
    const double radius = silt_decode_number(
        silt_load(silt_column_at(job->radii, row), silt_type_size(job->radius_type)),
        job->radius_type);
    const silt_cloud blank = {{0, 0, 0}, radius, 0, 1, 0, row, {0, 0, 0}, 0, 0, 0, false};
    bool overhangs = false;
    *cloud = blank;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (silt_has_axis(&job->geometry, axis))
            verdict = silt_worse(
                verdict,
                silt_cloud_centre(&job->geometry.axes[axis], axis,
                                  silt_decode_real(raw->keys[axis], job->rows.key_type), cloud));
    if (verdict <= SILT_OUTSIDE && !(radius >= 0 && radius <= DBL_MAX))
        return SILT_BAD_RADIUS;
    if (verdict != SILT_USED)
        return verdict;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        box->first[axis] = 0;
        box->count[axis] = 1;
        if (silt_has_axis(&job->geometry, axis))
            overhangs |= silt_cloud_extend(&job->geometry.axes[axis], axis, cloud, box);
    }
    if (overhangs && job->overhangs)
        silt_word_raise(job->overhangs, 1);
    return SILT_USED;
}

/* ---- From a cloud to weights --------------------------------------------------------------- */

/* One image of a cloud along one axis. All but the last two are whole numbers. */
typedef struct silt_span {
    double first, last, nearest;
    double offset, radii_a_cell;
} silt_span;

/* The square of the distance in radii, or more than 1 beyond the span. */
SILT_INLINE double silt_span_square(const silt_span *span, double sample) {
    const double distance = ((sample - span->nearest) - span->offset) * span->radii_a_cell;
    return ((sample >= span->first) & (sample <= span->last)) ? distance * distance : 2;
}

/* About the nearest sample as 0, and with no edges. */
SILT_INLINE silt_span silt_span_about(const silt_grid_axis *grid_axis, const silt_cloud *cloud,
                                      bool resolved, double offset) {
    const double reach = silt_cloud_reach(grid_axis, cloud);
    const silt_span point = {0, 0, 0, 0, 0};
    const silt_span span = {ceil(offset - reach), floor(offset + reach), 0, offset,
                            grid_axis->spacing * cloud->inverse_radius};
    return resolved ? span : point;
}

/* Images are numbered by the lengths of the grid between them and the cloud itself. */
SILT_INLINE int silt_last_image(const silt_clouds_job *job, const silt_cloud *cloud, int axis) {
    const silt_grid_axis *grid_axis = &job->geometry.axes[axis];
    if (silt_bit(cloud->wraps, axis))
        return (int)(silt_cloud_reach(grid_axis, cloud) / grid_axis->cells) + 1;
    return silt_bit(cloud->even, axis) * (silt_images_a_period(grid_axis) - 1);
}

SILT_INLINE int silt_first_image(const silt_clouds_job *job, const silt_cloud *cloud, int axis) {
    return silt_bit(cloud->wraps, axis) ? -silt_last_image(job, cloud, axis) : 0;
}

SILT_INLINE int silt_image_count(const silt_clouds_job *job, const silt_cloud *cloud, int axis) {
    return silt_last_image(job, cloud, axis) - silt_first_image(job, cloud, axis) + 1;
}

/* Returns whether that image reaches the tile. */
SILT_INLINE bool silt_image_span(const silt_clouds_job *job, const silt_cloud *cloud,
                                 const silt_cloud_tile *tile, int axis, int image,
                                 silt_span *span) {
    const silt_grid_axis *grid_axis = &job->geometry.axes[axis];
    const bool mirrored = grid_axis->boundary == SILT_REFLECT && (image & 1);
    const bool on_nodes = grid_axis->centering == SILT_NODE, even = silt_bit(cloud->even, axis);
    const double cells = grid_axis->cells;
    double lowest = tile->first[axis], highest = tile->first[axis] + tile->count[axis] - 1;
    *span = silt_span_about(grid_axis, cloud, silt_bit(cloud->resolved, axis),
                            mirrored ? -cloud->offsets[axis] : cloud->offsets[axis]);
    span->nearest = mirrored ? (image + 1) * cells - !on_nodes - cloud->nearest[axis]
                             : image * cells + cloud->nearest[axis];
    if (mirrored && on_nodes) { /* a node on a wall is its own mirror image */
        lowest = silt_greatest(lowest, 1);
        highest = silt_least(highest, cells - 1);
    }
    span->first = even ? lowest : silt_greatest(span->nearest + span->first, lowest);
    span->last = even ? highest : silt_least(span->nearest + span->last, highest);
    return span->first <= span->last;
}

/* From this many cells on, a kernel's sum over samples is its integral, to 2e-7 or to 2e-13. */
SILT_INLINE double silt_smooth_reach(const silt_clouds_job *job) {
    return job->narrow ? (job->cubic ? 32 : 16) : job->cubic ? 512 : 160;
}

#define SILT_TYPED_HEADER "deposit/numerics/clouds.h"
#include "runtime/both_precisions.h"

SILT_INLINE void silt_cloud_normalise(const silt_clouds_job *job, silt_cloud *cloud) {
    double even_norm = 1, smooth_norm = 1;
    unsigned summed = 0;
    silt_span spans[3];
    cloud->inverse_radius = cloud->resolved ? 1 / cloud->radius : 0;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const silt_grid_axis *grid_axis = &job->geometry.axes[axis];
        const bool resolved = silt_bit(cloud->resolved, axis);
        const bool smooth = silt_cloud_reach(grid_axis, cloud) >= silt_smooth_reach(job);
        spans[axis] = silt_span_about(grid_axis, cloud, resolved && !smooth, cloud->offsets[axis]);
        summed |= (unsigned)(resolved && !smooth) << axis;
        if (resolved && smooth)
            smooth_norm *= grid_axis->spacing * cloud->inverse_radius;
        if (silt_bit(cloud->even, axis))
            even_norm /= (double)silt_images_a_period(grid_axis) * grid_axis->cells;
    }
    const silt_kernel kernel = silt_kernel_along(job, summed);
    const double sum = !summed       ? 1
                       : job->narrow ? SILT_F32(silt_kernel_sum)(kernel, spans, 0.0F)
                                     : SILT_F64(silt_kernel_sum)(kernel, spans, 0.0);
    const bool falls_between = sum < 1e-30; /* the samples, and so goes to the nearest */
    cloud->resolved &= (uint8_t) ~(falls_between ? summed : 0);
    cloud->wraps &= cloud->resolved;
    cloud->norm = even_norm * smooth_norm / (falls_between ? 1 : sum);
    cloud->wide = job->narrow && !job->cubic && !job->exact_peaks && !summed &&
                  cloud->resolved == (1 << 1 | 1 << 2);
}

/* Most of a map's work is in clouds that span many samples. No one sample bears much of their
 * weight, so a float32 sum can take their outskirts from a polynomial. */
SILT_INLINE float silt_with_core(float depth, float outskirts) {
    return depth > SILT_CORE_DEPTH ? SILT_F32(silt_wendland)(2, depth) : outskirts;
}

/* It clips the bits, since GCC would turn a float's clip into several blends. */
SILT_INLINE float silt_wide_depth(float of_line, float square) {
    const int32_t bits = (int32_t)silt_float_bits(of_line - square);
    return silt_bits_float((uint32_t)(bits > 0 ? bits : 0));
}

/* A wide cloud's terms are whole numbers of a unit that other clouds of like weight share. They
 * keep float32's digits at its peak, and this many of them fit an int32. */
enum { SILT_WIDE_TERMS = 56 };

typedef struct silt_wide_scale {
    double unit;       /* a power of two, in steps of 4 */
    float units, half; /* in a weight of 1; of a unit, with their sign */
} silt_wide_scale;

SILT_INLINE silt_wide_scale silt_wide_scale_of(double factor) {
    const uint64_t exponent = (silt_long_exponent(silt_peak_of(factor)) & ~1ULL) - 22;
    const double inverse = silt_bits_double((2046 - exponent) << 52);
    const silt_wide_scale scale = {silt_bits_double(exponent << 52), (float)(factor * inverse),
                                   factor < 0 ? -0.5F : 0.5F};
    return scale;
}

SILT_INLINE int32_t silt_wide_units(float weight, float units, float half) {
    return (int32_t)fmaf(weight, units, half);
}

/* No contribution of the cloud is greater. No kernel is above 3.35. */
SILT_INLINE double silt_cloud_peak(double norm, double term) {
    return silt_least(3.35 * norm, 1) * fabs(term);
}

/* Only a peak's exponent counts, so clouds below this would raise no peak of `least` or more, even
 * by rounding. */
SILT_INLINE double silt_least_to_raise(double least) {
    return least > 0 ? silt_bits_double(((silt_peak_of(least) >> 52) + 1) << 52) * (1 - 1e-5) : 0;
}

SILT_INLINE int64_t silt_sample_number(const silt_clouds_job *job, int64_t i, int64_t j,
                                       int64_t k) {
    return (i * job->geometry.axes[1].samples + j) * job->geometry.axes[2].samples + k;
}

SILT_INLINE uint64_t *silt_sample_total(const silt_clouds_job *job, int64_t sample) {
    return job->totals + sample * 2 * silt_levels(job->narrow);
}

#elif defined(SILT_REAL)

SILT_INLINE SILT_REAL SILT_TYPED(silt_depth)(double of_line, double square, SILT_REAL type) {
    (void)type; /* which chooses the overload */
    return SILT_TYPED(silt_positive)((SILT_REAL)(of_line - square));
}

/* In an order that a thread and a vector can both keep. */
SILT_INLINE double SILT_TYPED(silt_kernel_sum)(silt_kernel kernel, const silt_span *spans,
                                               SILT_REAL type) {
    const int count = SILT_NORM_LANES;
    double sums[SILT_NORM_LANES] = {0}, squares[SILT_NORM_LANES], sum = 0;
    for (int k = (int)spans[2].first; k <= (int)spans[2].last; k += count) {
        SILT_FOR_POINTS squares[p] = silt_span_square(&spans[2], k + p);
        for (int i = (int)spans[0].first; i <= (int)spans[0].last; i++) {
            const double of_plane = 1 - silt_span_square(&spans[0], i);
            for (int j = (int)spans[1].first; j <= (int)spans[1].last; j++) {
                const double of_line = of_plane - silt_span_square(&spans[1], j);
                SILT_REAL values[SILT_NORM_LANES];
                if (of_line <= 0)
                    continue;
                SILT_FOR_POINTS values[p] = SILT_TYPED(silt_depth)(of_line, squares[p], type);
                SILT_TYPED(silt_kernel_values)(kernel, count, values);
                SILT_FOR_POINTS sums[p] += values[p];
            }
        }
    }
    SILT_UNROLL
    for (int p = 0; p < count; p++)
        sum += sums[p];
    return sum;
}

#endif
