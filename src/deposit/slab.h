/* A slab across one of a grid's axes, whose samples get the bits that they have in the whole grid.
 *
 * Those depend on the regions that reach them. So a slab is deposited on a shorter grid of just
 * those layers of regions, in their order, with cells of length 1: there a position can be given
 * exactly, since it is only ever moved towards 0 by whole regions. */
#ifndef SILT_DEPOSIT_SLAB_H
#define SILT_DEPOSIT_SLAB_H

#include "deposit/numerics/geometry.h"

typedef struct silt_slab {
    int axis;
    silt_grid_axis grid_axis; /* of the whole axis */
    /* It takes the layers below `head`, from `first` to before `end`, and from `tail` on. */
    int32_t head, first, end, tail;
    int64_t first_sample, samples; /* that are its own; there may be none */
    int64_t held_cells, held_samples;
    int64_t own_place; /* of its first sample among those held */
} silt_slab;

/* For that kind of reduction. */
silt_status silt_slab_axes(const silt_grid *grid, silt_reduce reduce, silt_grid_axis axes[3],
                           silt_report *report);

/* The most slabs that the axis can be cut into. */
int32_t silt_slab_layers(const silt_grid_axis *grid_axis);

/* That of so many layers from `own` on. */
silt_slab silt_slab_of(const silt_grid_axis axes[3], int axis, int32_t own, int32_t layers);

/* The anchor is 0 for a position that a deposit would not use. */
SILT_INLINE silt_coordinate silt_slab_coordinate(const silt_grid_axis *grid_axis, double x) {
    silt_coordinate coordinate = silt_axis_measure(grid_axis, x - grid_axis->lower);
    silt_axis_apply_walls(grid_axis, x, &coordinate);
    return coordinate;
}

/* Whether a stencil there reaches only the samples of its own layer. Other slabs then need the row
 * only for its region's quantum. Near the grid's ends, nodes fold back. */
static inline bool silt_slab_keeps_within(const silt_grid_axis *grid_axis, int32_t anchor) {
    const int32_t width = grid_axis->width;
    return (anchor % SILT_REGION_EDGE + width <= SILT_REGION_EDGE) & (anchor >= grid_axis->lead) &
           (anchor - grid_axis->lead + width <= grid_axis->samples);
}

/* The cells that are cut out below a layer that is kept. */
static inline int64_t silt_slab_cut_below(const silt_slab *slab, int32_t layer) {
    const int64_t layers = (int64_t)(layer >= slab->first) * (slab->first - slab->head) +
                           (int64_t)(layer >= slab->tail) * (slab->tail - slab->end);
    return layers * SILT_REGION_EDGE;
}

/* The position on the slab's own grid of a coordinate in one of its layers. A periodic one is
 * measured from the nearer end, where it has at least the bits it had. Rows come in any order, so
 * products stand in for branches. */
static inline double silt_slab_position(const silt_slab *slab, silt_coordinate coordinate) {
    int64_t edge = coordinate.anchor -
                   silt_slab_cut_below(slab, coordinate.anchor >> SILT_REGION_SHIFT) +
                   (signbit(coordinate.offset) != 0);
    const double from_start = ((double)edge - slab->grid_axis.half) + coordinate.offset;
    const bool nearer_the_end = 2 * from_start > (double)slab->held_cells;
    edge -= (nearer_the_end & (slab->grid_axis.boundary == SILT_PERIODIC)) * slab->held_cells;
    return ((double)edge - slab->grid_axis.half) + coordinate.offset;
}

#endif
