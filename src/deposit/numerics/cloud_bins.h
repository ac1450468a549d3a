/* How a tile finds the clouds that reach it.
 *
 * Clouds are sorted into bins on several levels, where each level's bins are twice as wide as the
 * last's. A cloud is in the bin of its box's lower corner, on the first level whose bins are as
 * wide as the box. So on each level a tile looks in its own bin and those just below it. Tiles and
 * bins are the back end's choice, and change no bit. */
#ifndef SILT_DEPOSIT_NUMERICS_CLOUD_BINS_H
#define SILT_DEPOSIT_NUMERICS_CLOUD_BINS_H

#include "deposit/numerics/clouds.h"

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
    return (before + bin) * job->copies +
           ((row >> job->run_shift) * SILT_COUNTERS_A_LINE & (job->copies - 1));
}

SILT_INLINE int64_t silt_cloud_count(const silt_clouds_job *job) {
    return (int64_t)job->starts[job->bins * job->copies];
}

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

#endif
