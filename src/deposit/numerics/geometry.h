/* From a position to a stencil, and from a stencil's nodes to samples.
 *
 * Along an axis, a stencil covers the nodes `anchor` to `anchor + width - 1`. Node n stands for
 * sample n - lead; the nodes beyond the samples fold back onto them or are dropped.
 * Anchors are grouped into regions of 16 an axis. A region owns all the nodes that its stencils
 * cover, and has its own quantum, so regions fix the bits and must never depend on the device. */
#ifndef SILT_DEPOSIT_NUMERICS_GEOMETRY_H
#define SILT_DEPOSIT_NUMERICS_GEOMETRY_H

#include <float.h>
#include <silt.h>

#include "runtime/inline.h"

enum { SILT_REGION_SHIFT = 4, SILT_REGION_EDGE = 1 << SILT_REGION_SHIFT, SILT_MAX_WIDTH = 8 };

/* Whether a row is used, and if not why. Where several apply, the highest counts. */
typedef enum silt_verdict {
    SILT_USED = 0,
    SILT_OUTSIDE,
    SILT_BAD_MOVE,
    SILT_BAD_VALUE,
    SILT_BAD_INDEX,
    SILT_BAD_POSITION,
    SILT_UNSELECTED,
    SILT_BAD_RADIUS /* only of a row that is otherwise good */
} silt_verdict;

typedef struct silt_grid_axis {
    double lower, span, spacing, inverse_spacing;
    double least, greatest; /* positions between these need no more than one period's wrap */
    double half;            /* 1/2 where anchors change in the middle of cells, else 0 */
    int32_t cells, samples, anchors, regions, lead, width;
    int32_t folded; /* how many samples at either end may receive nodes from beyond it */
    silt_boundary boundary;
    silt_centering centering;
} silt_grid_axis;

/* A grid of fewer than three dimensions uses the last axes; the others have one sample. */
typedef struct silt_geometry {
    silt_grid_axis axes[3];
    int dimensions; /* 0 for a table of bins */
    int width;
    bool es;
    uint8_t derivatives[3]; /* of the shape along each axis; see silt_differentiate */
    uint8_t cloud;          /* 0, or a shape with a radius; the width is then 1 */
    double es_beta;
} silt_geometry;

typedef struct silt_coordinate {
    int32_t anchor;
    /* Cells past the anchor's start or, with the sign bit set, before its end. Measured from the
     * nearer of the two, it keeps the fringe's small weights accurate when narrowed. */
    double offset;
} silt_coordinate;

SILT_INLINE bool silt_has_axis(const silt_geometry *geometry, int axis) {
    return axis >= 3 - geometry->dimensions;
}

SILT_INLINE bool silt_is_derivative(const silt_geometry *geometry) {
    return geometry->derivatives[0] | geometry->derivatives[1] | geometry->derivatives[2];
}

SILT_INLINE bool silt_is_spline(const silt_geometry *geometry) {
    return !geometry->es && !silt_is_derivative(geometry);
}

SILT_INLINE int silt_region_extent(int width) { return SILT_REGION_EDGE + width - 1; }

SILT_INLINE int silt_region_nodes(const silt_geometry *geometry) {
    const int extent = silt_region_extent(geometry->width);
    return extent * (geometry->dimensions > 1 ? extent : 1) *
           (geometry->dimensions > 2 ? extent : 1);
}

/* The most nodes of one stencil that can fold onto one sample. */
SILT_INLINE int silt_geometry_folds(const silt_geometry *geometry) {
    int folds = 1;
    for (int axis = 0; axis < 3; axis++) {
        const silt_grid_axis *grid_axis = &geometry->axes[axis];
        const int images = grid_axis->boundary == SILT_REFLECT ? 2 : 1;
        const int64_t periods =
            silt_divide_up(grid_axis->width, (int64_t)images * grid_axis->cells);
        folds *= grid_axis->boundary == SILT_OPEN
                     ? 1
                     : (int)silt_min(images * periods, grid_axis->width);
    }
    return folds;
}

SILT_RARE double silt_wrap_far(double distance, double span) { return fmod(distance, span); }

/* The anchor is not yet wrapped. */
SILT_INLINE silt_coordinate silt_axis_measure(const silt_grid_axis *grid_axis, double distance) {
    /* One correction turns the product into the quotient, so that bin edges fall as they should. */
    const double rough = distance * grid_axis->inverse_spacing;
    const double s =
        fma(fma(-rough, grid_axis->spacing, distance), grid_axis->inverse_spacing, rough);
    const double shifted = (s + grid_axis->half) + SILT_ROUNDER;
    const double offset = s - ((shifted - SILT_ROUNDER) - grid_axis->half);
    const uint32_t before = (uint32_t)(silt_double_bits(offset) >> 63);
    const silt_coordinate coordinate = {(int32_t)((uint32_t)silt_low_word(shifted) - before),
                                        offset};
    return coordinate;
}

SILT_INLINE bool silt_axis_spans(const silt_grid_axis *grid_axis, double x) {
    return (x >= grid_axis->least) & (x <= grid_axis->greatest);
}

SILT_INLINE bool silt_axis_has_anchor(const silt_grid_axis *grid_axis, int32_t anchor) {
    return (uint32_t)anchor < (uint32_t)grid_axis->anchors;
}

/* Wraps, mirrors or rejects the coordinate of a position at or beyond the axis's ends. */
SILT_INLINE silt_verdict silt_axis_apply_walls(const silt_grid_axis *grid_axis, double x,
                                               silt_coordinate *coordinate) {
    const bool periodic = grid_axis->boundary == SILT_PERIODIC;
    if (!silt_axis_spans(grid_axis, x)) {
        coordinate->anchor = 0;
        coordinate->offset = 0;
        if (!(fabs(x) <= DBL_MAX))
            return SILT_BAD_POSITION;
        if (!periodic)
            return SILT_OUTSIDE;
        *coordinate =
            silt_axis_measure(grid_axis, silt_wrap_far(x - grid_axis->lower, grid_axis->span));
    }
    if (silt_axis_has_anchor(grid_axis, coordinate->anchor))
        return SILT_USED;
    if (periodic) {
        coordinate->anchor += coordinate->anchor < 0 ? grid_axis->cells : -grid_axis->cells;
        coordinate->anchor += coordinate->anchor < 0 ? grid_axis->cells : 0;
    } else { /* on the upper edge */
        coordinate->anchor = grid_axis->anchors - 1;
        coordinate->offset = -0.0;
    }
    return SILT_USED;
}

/* The sample that a node stands for, or -1 where an open edge drops it. */
SILT_INLINE int32_t silt_axis_fold(const silt_grid_axis *grid_axis, int32_t node) {
    int32_t sample = node - grid_axis->lead;
    const int32_t mirror = grid_axis->centering == SILT_CELL ? -1 : 0;
    /* A stencil wider than the grid folds more than once. */
    while ((uint32_t)sample >= (uint32_t)grid_axis->samples) {
        if (grid_axis->boundary == SILT_OPEN)
            return -1;
        if (grid_axis->boundary == SILT_PERIODIC)
            sample += sample < 0 ? grid_axis->cells : -grid_axis->cells;
        else
            sample = sample < 0 ? mirror - sample
                                : grid_axis->cells + mirror - (sample - grid_axis->cells);
    }
    return sample;
}

/* Whether nodes beyond the edge may fold onto any of the samples `first` to `last`. */
SILT_INLINE bool silt_axis_near_edge(const silt_grid_axis *grid_axis, int32_t first, int32_t last) {
    return (first < grid_axis->folded) | (last >= grid_axis->samples - grid_axis->folded);
}

/* The lowest node above `after` that folds onto the sample, or -1. Start with after = -1. */
SILT_INLINE int32_t silt_axis_next_node(const silt_grid_axis *grid_axis, int32_t sample,
                                        int32_t after) {
    const int32_t own = sample + grid_axis->lead;
    if (!silt_axis_near_edge(grid_axis, sample, sample))
        return after < own ? own : -1;
    for (int32_t node = after + 1; node < grid_axis->lead; node++)
        if (silt_axis_fold(grid_axis, node) == sample)
            return node;
    if (after < own)
        return own;
    const int32_t beyond = grid_axis->lead + grid_axis->samples;
    for (int32_t node = after < beyond ? beyond : after + 1;
         node < grid_axis->anchors + grid_axis->width - 1; node++)
        if (silt_axis_fold(grid_axis, node) == sample)
            return node;
    return -1;
}

/* A node on a reflecting wall has half a cell's volume. */
SILT_INLINE bool silt_axis_on_wall(const silt_grid_axis *grid_axis, int32_t sample) {
    return grid_axis->boundary == SILT_REFLECT && grid_axis->centering == SILT_NODE &&
           (sample == 0 || sample == grid_axis->cells);
}

#endif
