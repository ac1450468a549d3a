#include "deposit/slab.h"

#include "deposit/grid.h"

silt_status silt_slab_axes(const silt_grid *grid, silt_reduce reduce, silt_grid_axis axes[3],
                           silt_report *report) {
    silt_geometry geometry;
    SILT_TRY(silt_geometry_build(grid, reduce > SILT_MEAN, &geometry, report));
    memcpy(axes, geometry.axes + 3 - geometry.dimensions,
           (size_t)geometry.dimensions * sizeof *axes);
    return SILT_OK;
}

int32_t silt_slab_layers(const silt_grid_axis *grid_axis) {
    return (int32_t)silt_divide_up(grid_axis->cells, SILT_REGION_EDGE);
}

/* A slab owns the samples that its layers' own nodes stand for, so it needs one layer below. */
static int64_t first_sample_of(const silt_grid_axis *grid_axis, int32_t layer) {
    return layer == silt_slab_layers(grid_axis)
               ? grid_axis->samples
               : silt_max((int64_t)layer * SILT_REGION_EDGE - grid_axis->lead, 0);
}

static void add_folded_layers(silt_slab *slab) {
    const silt_grid_axis *grid_axis = &slab->grid_axis;
    const bool periodic = grid_axis->boundary == SILT_PERIODIC;
    if (slab->first_sample + slab->samples > grid_axis->samples - grid_axis->folded ||
        slab->end == silt_slab_layers(grid_axis)) {
        slab->end = grid_axis->regions;
        slab->head = periodic && grid_axis->folded > 0 && slab->first > 0;
    }
    if (periodic && slab->first_sample < grid_axis->folded)
        slab->tail = (int32_t)silt_max(
            silt_max(grid_axis->anchors - grid_axis->width, 0) >> SILT_REGION_SHIFT, slab->end);
}

silt_slab silt_slab_of(const silt_grid_axis axes[3], int axis, int32_t own, int32_t layers) {
    const silt_grid_axis *grid_axis = &axes[axis];
    silt_slab slab = {axis, *grid_axis, .tail = grid_axis->regions,
                      .first_sample = grid_axis->samples};
    if (layers == 0)
        return slab;
    /* Without a layer below, the first sample would count as one on a wall. */
    slab.first = own - (own > 0 && (grid_axis->width > 1 || grid_axis->boundary == SILT_REFLECT));
    slab.end = own + layers;
    slab.first_sample = first_sample_of(grid_axis, own);
    slab.samples = first_sample_of(grid_axis, slab.end) - slab.first_sample;
    add_folded_layers(&slab);
    const int32_t last = slab.tail < grid_axis->regions ? grid_axis->regions - 1 : slab.end - 1;
    slab.held_cells = silt_min((last + 1LL) * SILT_REGION_EDGE, grid_axis->cells) -
                      silt_slab_cut_below(&slab, last);
    slab.held_samples = slab.held_cells + (grid_axis->samples - grid_axis->cells);
    slab.own_place = slab.first_sample - silt_slab_cut_below(&slab, slab.first);
    return slab;
}
