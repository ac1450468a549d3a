#include "deposit/slab.h"

#include "deposit/grid.h"

silt_status silt_slab_ruler(const silt_grid *grid, silt_reduce reduce, silt_ruler *ruler,
                            silt_report *report) {
    silt_geometry geometry;
    SILT_TRY(silt_geometry_build(grid, reduce > SILT_MEAN, &geometry, report));
    *ruler = geometry.axes[3 - geometry.dimensions];
    return SILT_OK;
}

int32_t silt_slab_layers(const silt_ruler *ruler) {
    return (int32_t)silt_divide_up(ruler->cells, SILT_REGION_EDGE);
}

/* A slab owns the samples that its layers' own nodes stand for, so it needs one layer below. */
static int64_t first_sample_of(const silt_ruler *ruler, int32_t layer) {
    return layer == silt_slab_layers(ruler)
               ? ruler->samples
               : silt_max((int64_t)layer * SILT_REGION_EDGE - ruler->lead, 0);
}

static void add_folded_layers(silt_slab *slab) {
    const silt_ruler *ruler = &slab->ruler;
    const bool periodic = ruler->boundary == SILT_PERIODIC;
    if (slab->first_sample + slab->samples > ruler->samples - ruler->folded ||
        slab->end == silt_slab_layers(ruler)) {
        slab->end = ruler->regions;
        slab->head = periodic && ruler->folded > 0 && slab->first > 0;
    }
    if (periodic && slab->first_sample < ruler->folded)
        slab->tail = (int32_t)silt_max(
            silt_max(ruler->anchors - ruler->width, 0) >> SILT_REGION_SHIFT, slab->end);
}

silt_slab silt_slab_of(const silt_ruler *ruler, int slabs, int number) {
    const int64_t layers = silt_slab_layers(ruler), parts = silt_min(slabs, layers);
    silt_slab slab = {.ruler = *ruler, .tail = ruler->regions, .first_sample = ruler->samples};
    if (number >= parts)
        return slab;
    const int32_t own = (int32_t)(layers * number / parts);
    /* Without a layer below, the first sample would count as one on a wall. */
    slab.first = own - (own > 0 && (ruler->width > 1 || ruler->boundary == SILT_REFLECT));
    slab.end = (int32_t)(layers * (number + 1) / parts);
    slab.first_sample = first_sample_of(ruler, own);
    slab.samples = first_sample_of(ruler, slab.end) - slab.first_sample;
    add_folded_layers(&slab);
    const int32_t last = slab.tail < ruler->regions ? ruler->regions - 1 : slab.end - 1;
    slab.held_cells =
        silt_min((last + 1LL) * SILT_REGION_EDGE, ruler->cells) - silt_slab_cut_below(&slab, last);
    slab.held_samples = slab.held_cells + (ruler->samples - ruler->cells);
    slab.own_place = slab.first_sample - silt_slab_cut_below(&slab, slab.first);
    return slab;
}
