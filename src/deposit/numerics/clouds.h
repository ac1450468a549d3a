/* A deposit of clouds that each have their own radius.
 *
 * A cloud's weights are its kernel at the samples, over their sum. A tile of samples reads the
 * clouds that reach it, twice: for its samples' peaks, and for their sums (see long_sums.h). To be
 * found, clouds are sorted into bins on several levels, where each level's bins are twice as wide
 * as the last's. A cloud is in the bin of its box's lower corner, on the first level whose bins are
 * as wide as the box. So on each level a tile looks in its own bin and those just below it.
 * Tiles and bins are the back end's choice, and change no bit. */
#ifndef SILT_DEPOSIT_NUMERICS_CLOUDS_H
#define SILT_DEPOSIT_NUMERICS_CLOUDS_H

#include "deposit/numerics/combine.h"
#include "deposit/numerics/kernels.h"
#include "deposit/numerics/long_sums.h"
#include "deposit/numerics/screening.h"

enum {
    SILT_EVEN_PERIODS = 8,     /* a cloud that wraps with this radius is taken to be even */
    SILT_SHARE_CLOUDS = 16384, /* a tile with more to look at is cut into shares */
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
} silt_cloud;

/* The samples that a cloud may reach. On a periodic axis, they may go round the end. */
typedef struct silt_cloud_box {
    int32_t first[3], count[3];
} silt_cloud_box;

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
    int64_t bins;
    int64_t copies; /* counters a bin, so that threads seldom wait for one */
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
    const bool open = grid_axis->boundary == SILT_OPEN;
    if (!(reach > 0.5))
        return false;
    if (!open &&
        reach >= (double)SILT_EVEN_PERIODS * silt_images_a_period(grid_axis) * grid_axis->cells) {
        cloud->even |= (uint8_t)(1 << axis);
        box->first[axis] = 0;
        box->count[axis] = grid_axis->samples;
        return false;
    }
    double first = cloud->nearest[axis] + ceil(cloud->offsets[axis] - reach);
    double last = cloud->nearest[axis] + floor(cloud->offsets[axis] + reach);
    const bool beyond = first < 0 || last > top;
    cloud->resolved |= (uint8_t)(1 << axis);
    cloud->wraps |= (uint8_t)((beyond && !open) << axis);
    if (grid_axis->boundary != SILT_PERIODIC || last - first >= top) {
        first = grid_axis->boundary == SILT_PERIODIC ? 0 : silt_greatest(first, 0);
        last = grid_axis->boundary == SILT_PERIODIC ? top : silt_least(last, top);
    }
    box->first[axis] = (int32_t)first + (first < 0 ? grid_axis->samples : 0);
    box->count[axis] = (int32_t)(last - first) + 1;
    return beyond && open;
}

/* `terms` is what is known of the row's values and mask. The cloud is only that of a used row. */
SILT_INLINE silt_verdict silt_cloud_locate(const silt_clouds_job *job, const silt_raw_row *raw,
                                           int64_t row, silt_verdict terms, silt_cloud *cloud,
                                           silt_cloud_box *box) {
    silt_coordinate coordinates[3] = {{0, 0.5}, {0, 0.5}, {0, 0.5}};
    const silt_verdict verdict =
        silt_worse(terms, silt_locate(&job->geometry, raw->keys, job->rows.key_type, coordinates));
    const double radius = silt_decode_number(
        silt_load(silt_column_at(job->radii, row), silt_type_size(job->radius_type)),
        job->radius_type);
    if (verdict <= SILT_OUTSIDE && !(radius >= 0 && radius <= DBL_MAX))
        return SILT_BAD_RADIUS;
    if (verdict != SILT_USED)
        return verdict;
    const silt_cloud blank = {{0, 0, 0}, radius, 0, 1, 0, row, {0, 0, 0}, 0, 0, 0};
    bool overhangs = false;
    *cloud = blank;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const double offset = coordinates[axis].offset;
        cloud->offsets[axis] = offset + (silt_double_bits(offset) >> 63 ? 0.5 : -0.5);
        cloud->nearest[axis] = box->first[axis] = coordinates[axis].anchor;
        box->count[axis] = 1;
        if (silt_has_axis(&job->geometry, axis))
            overhangs |= silt_cloud_extend(&job->geometry.axes[axis], axis, cloud, box);
    }
    if (overhangs && job->overhangs)
        silt_shared_raise(job->overhangs, 1);
    return SILT_USED;
}

/* ---- Bins ---------------------------------------------------------------------------------- */

/* The last takes the samples that are left over, so that none is narrower than the others. */
SILT_INLINE int64_t silt_bins_along(const silt_clouds_job *job, int level, int axis) {
    return silt_max((int64_t)job->geometry.axes[axis].samples >> (job->shifts[axis] + level), 1);
}

SILT_INLINE int64_t silt_bins_of_level(const silt_clouds_job *job, int level) {
    return silt_bins_along(job, level, 0) * silt_bins_along(job, level, 1) *
           silt_bins_along(job, level, 2);
}

SILT_INLINE int64_t silt_bin_along(const silt_clouds_job *job, int level, int axis,
                                   int64_t sample) {
    return silt_min(sample >> (job->shifts[axis] + level), silt_bins_along(job, level, axis) - 1);
}

SILT_INLINE int64_t silt_cloud_counter(const silt_clouds_job *job, const silt_cloud_box *box,
                                       int64_t row) {
    int64_t before = 0, bin = 0, widest = 0;
    int level = 0;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        widest = silt_max(widest, (box->count[axis] - 1) >> job->shifts[axis]);
    for (; widest >> level && level + 1 < job->levels; level++)
        before += silt_bins_of_level(job, level);
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        bin = bin * silt_bins_along(job, level, axis) +
              silt_bin_along(job, level, axis, box->first[axis]);
    return (before + bin) * job->copies + (row >> 12 & (job->copies - 1));
}

SILT_INLINE int64_t silt_cloud_count(const silt_clouds_job *job) {
    return (int64_t)job->starts[job->bins * job->copies];
}

typedef struct silt_cloud_tile {
    int32_t first[3], count[3]; /* of its samples */
    int64_t share, shares;
} silt_cloud_tile;

SILT_INLINE int64_t silt_cloud_tiles(const silt_clouds_job *job) {
    return (int64_t)job->tiles[0] * job->tiles[1] * job->tiles[2];
}

SILT_INLINE silt_cloud_tile silt_cloud_tile_of(const silt_clouds_job *job, int64_t number) {
    silt_cloud_tile tile = {{0, 0, 0}, {0, 0, 0}, 0, 1};
    SILT_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        tile.first[axis] = (int32_t)(number % job->tiles[axis]) << job->shifts[axis];
        tile.count[axis] =
            silt_min32(1 << job->shifts[axis], job->geometry.axes[axis].samples - tile.first[axis]);
        number /= job->tiles[axis];
    }
    return tile;
}

/* The tile that has this one of all tiles' shares. */
SILT_INLINE silt_cloud_tile silt_cloud_share(const silt_clouds_job *job, uint64_t share) {
    int64_t number = 0;
    for (int64_t left = silt_cloud_tiles(job); left > 1; left -= left / 2)
        number += job->shares_before[number + left / 2] <= share ? left / 2 : 0;
    silt_cloud_tile tile = silt_cloud_tile_of(job, number);
    tile.share = (int64_t)(share - job->shares_before[number]);
    tile.shares = (int64_t)(job->shares_before[number + 1] - job->shares_before[number]);
    return tile;
}

/* Goes through the bins whose clouds may reach a tile. Start it at zeros. */
typedef struct silt_cloud_search {
    int64_t before;     /* the bins of the lower levels */
    int64_t begin, end; /* the share's part of this bin's clouds */
    int level, corner;
} silt_cloud_search;

/* The bin that lies below the tile's along the corner's axes, or -1. */
SILT_INLINE int64_t silt_bin_at_corner(const silt_clouds_job *job, const silt_cloud_tile *tile,
                                       int level, int corner) {
    int64_t bin = 0;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int64_t bins = silt_bins_along(job, level, axis);
        const int64_t own =
            silt_bin_along(job, level, axis, tile->first[axis]) - silt_bit(corner, 2 - axis);
        if (own < 0 && (bins == 1 || job->geometry.axes[axis].boundary != SILT_PERIODIC))
            return -1;
        bin = bin * bins + (own < 0 ? bins - 1 : own);
    }
    return bin;
}

SILT_INLINE bool silt_next_bin(const silt_clouds_job *job, const silt_cloud_tile *tile,
                               silt_cloud_search *search) {
    while (search->level < job->levels) {
        const int64_t own = silt_bin_at_corner(job, tile, search->level, search->corner);
        const int64_t bin = search->before + own;
        if (++search->corner >> job->geometry.dimensions) {
            search->before += silt_bins_of_level(job, search->level++);
            search->corner = 0;
        }
        if (own < 0)
            continue;
        const int64_t begin = (int64_t)job->starts[bin * job->copies];
        const int64_t end = (int64_t)job->starts[(bin + 1) * job->copies];
        if (begin == end)
            continue;
        const int64_t each = silt_divide_up(end - begin, tile->shares);
        search->begin = begin + each * tile->share;
        search->end = silt_min(search->begin + each, end);
        return true;
    }
    return false;
}

SILT_INLINE bool silt_box_reaches(const silt_clouds_job *job, const silt_cloud_box *box,
                                  const silt_cloud_tile *tile) {
    bool reaches = true;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t start = box->first[axis] - tile->first[axis], count = box->count[axis];
        reaches &= ((start < tile->count[axis]) & (start > -count)) |
                   (start > job->geometry.axes[axis].samples - count);
    }
    return reaches;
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

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name takes none */
#define SILT_FOR_IMAGES(image, job, cloud, axis)                                                   \
    for (int last_##image = silt_last_image(job, cloud, axis),                                     \
             image = -last_##image * silt_bit((cloud)->wraps, axis);                               \
         (image) <= last_##image; (image)++)
/* NOLINTEND(bugprone-macro-parentheses) */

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
}

/* No contribution of the cloud is greater. No kernel is above 3.35. */
SILT_INLINE double silt_cloud_peak(const silt_cloud *cloud) {
    return silt_least(3.35 * cloud->norm, 1) * fabs(cloud->term);
}

SILT_INLINE int64_t silt_sample_number(const silt_clouds_job *job, int64_t i, int64_t j,
                                       int64_t k) {
    return (i * job->geometry.axes[1].samples + j) * job->geometry.axes[2].samples + k;
}

SILT_INLINE uint64_t *silt_sample_total(const silt_clouds_job *job, int64_t sample) {
    return job->totals + sample * 2 * silt_levels(job->narrow);
}

/* ---- The steps ----------------------------------------------------------------------------- */

SILT_INLINE void silt_cloud_row_step(const silt_clouds_job *job, silt_cloud_step step, int64_t row,
                                     silt_tally *tally) {
    const silt_raw_row raw = silt_rows_load(&job->rows, row);
    const silt_screening alone = {NULL, true, true};
    const silt_verdict terms =
        silt_screen_terms(&job->rows, &raw, step == SILT_SCREEN_ROWS ? job->screening : alone, row);
    silt_cloud cloud;
    silt_cloud_box box;
    const silt_verdict verdict = silt_cloud_locate(job, &raw, row, terms, &cloud, &box);
    if (step != SILT_PLACE_ROWS)
        silt_tally_row(tally, &job->rows, &job->reporting, verdict, row);
    if (step == SILT_SCREEN_ROWS)
        job->screening.kept[row] = verdict == SILT_USED;
    if (step == SILT_SCREEN_ROWS || verdict != SILT_USED)
        return;
    /* Counted two ahead and placed one ahead, the running sums end as the starts. */
    uint64_t *counter = job->starts + silt_cloud_counter(job, &box, row);
    const uint64_t place = silt_shared_add(counter + (step == SILT_COUNT_ROWS ? 2 : 1), 1);
    if (step == SILT_PLACE_ROWS) {
        job->clouds[place] = cloud;
        job->boxes[place] = box;
    }
}

SILT_INLINE void silt_share_tile(const silt_clouds_job *job, int64_t number) {
    const silt_cloud_tile tile = silt_cloud_tile_of(job, number);
    silt_cloud_search search = {0, 0, 0, 0, 0};
    int64_t clouds = 0;
    while (silt_next_bin(job, &tile, &search))
        clouds += search.end - search.begin;
    job->shares_before[number + 1] = (uint64_t)silt_divide_up(clouds, SILT_SHARE_CLOUDS);
}

SILT_INLINE double silt_read_cloud_term(const silt_clouds_job *job, silt_cloud *cloud) {
    const silt_raw_row raw = silt_rows_load(&job->rows, cloud->row);
    uint64_t terms[SILT_GROUP];
    silt_rows_products(&job->rows, &raw, terms);
    return cloud->term = silt_bits_double(terms[0]);
}

SILT_INLINE double silt_sample_sum(const silt_clouds_job *job, int64_t sample) {
    return silt_total_value(silt_levels(job->narrow), silt_sample_total(job, sample),
                            job->peaks[sample]);
}

SILT_INLINE void silt_write_cloud_sample(const silt_clouds_job *job, int64_t sample) {
    const int64_t *samples = job->output.field.samples, line = sample / samples[2];
    const int64_t at[3] = {line / samples[1], line % samples[1], sample % samples[2]};
    if (silt_write_sum(&job->output, at, job->component,
                       silt_plane_at(&job->output.field.planes[0], at),
                       silt_sample_sum(job, sample) * job->output.scale))
        job->reporting.outcome->overflow = 1;
}

/* Returns what the step adds to `lost`. Clouds are given the indices of the rows, of which some
 * may have made none. */
SILT_INLINE double silt_take_cloud_step(const silt_clouds_job *job, silt_cloud_step step,
                                        int64_t index, silt_tally *tally) {
    if (step <= SILT_PLACE_ROWS)
        silt_cloud_row_step(job, step, index, tally);
    else if (step == SILT_SHARE_TILES)
        silt_share_tile(job, index);
    else if (step == SILT_NORMALISE_CLOUDS && index < silt_cloud_count(job))
        silt_cloud_normalise(job, &job->clouds[index]);
    else if (step == SILT_READ_TERMS && index < silt_cloud_count(job))
        return silt_read_cloud_term(job, &job->clouds[index]);
    else if (step == SILT_SUM_SAMPLES)
        return -silt_sample_sum(job, index);
    else if (step == SILT_WRITE_SAMPLES && !job->reporting.outcome->first_failure)
        silt_write_cloud_sample(job, index);
    return 0;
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
