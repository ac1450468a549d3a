/* Deposits a batch of particles into a thread's tile.
 *
 * Weights are computed for many particles at once. Each particle's line along the last axis, with
 * all its components, is then turned into one vector, which is scaled and added once for each of
 * the stencil's lines. A line longer than a vector is taken in several strips. */
#include "cpu/loops/batch.h"
#include "cpu/loops/lines.h"
#include "numerics/shapes.h"

enum { TOGETHER = SILT_ADDS_BETWEEN_DRAINS };

/* Where a batch's stencils lie in the tile, in cells. */
typedef struct layout {
    int32_t firsts[SILT_BATCH] SILT_ALIGNED;
    int32_t lines[SILT_MAX_WIDTH * SILT_MAX_WIDTH]; /* from a stencil's first cell */
    int counts[2];                                  /* of the lines, along the first two axes */
    int particles;
} layout;

#define SILT_TYPED_HEADER "cpu/loops/spread_typed.h"
#include "numerics/both_precisions.h"

void SILT_VERSIONED(silt_batch_weights)(const silt_geometry *geometry, const silt_batch *batch,
                                        void *weights) {
    float(*narrow)[SILT_MAX_WIDTH][SILT_BATCH_ROW] = weights;
    double(*wide)[SILT_MAX_WIDTH][SILT_BATCH_ROW] = weights;
    for (int axis = 0; axis < 3; axis++)
        if (batch->narrow)
            axis_weights_f32(geometry, axis, batch, narrow[axis]);
        else
            axis_weights_f64(geometry, axis, batch, wide[axis]);
}

static void mark_lines(const silt_job *job, const silt_batch *batch, const silt_cpu_tile *tile) {
    const int width = job->geometry.width, extent = silt_region_extent(width);
    const int32_t first_region = tile->piece.tile << tile->schedule->tiling.shift;
    for (int p = 0; p < batch->count; p++) {
        const int line = batch->nodes[p] / extent;
        const int plane = (batch->groups[p] - first_region) * extent + line / extent;
        for (int i = 0; i < width; i++)
            tile->touched[plane + i] |= ((1U << width) - 1) << line % extent;
    }
}

void SILT_VERSIONED(silt_spread)(const silt_cpu_source *source, silt_batch *batch,
                                 silt_cpu_tile *tile) {
    const silt_job *job = source->job;
    const silt_geometry *geometry = &job->geometry;
    const int components = tile->pass->components, extent = silt_region_extent(geometry->width);
    const int32_t first_region = tile->piece.tile << tile->schedule->tiling.shift;
    const int region_nodes = silt_region_nodes(geometry);
    layout at;
    SILT_VERSIONED(silt_batch_place)(job, silt_kind_is_narrow(tile->kind), batch);
    SILT_VERSIONED(silt_batch_neutralise)(job, first_region, batch);
    const bool is_first_fill =
        tile->kind == (silt_kind_is_relative(job->kind) ? SILT_PEAK : job->kind);
    if (tile->sparse && is_first_fill)
        mark_lines(job, batch, tile);
    if (silt_kind_scales(tile->kind))
        SILT_VERSIONED(silt_batch_keep_bright)(source, tile, batch);
    else if (silt_kind_scales(job->kind))
        SILT_VERSIONED(silt_batch_keep_faint)(source, tile, batch);
    const int count = batch->count;
    if (count == 0)
        return;
    SILT_VERSIONED(silt_batch_order)(job, tile->pass, batch);
    at.particles = count;
    for (int axis = 0; axis < 2; axis++)
        at.counts[axis] = silt_has_axis(geometry, axis) ? geometry->width : 1;
    for (int i = 0; i < at.counts[0]; i++)
        for (int j = 0; j < at.counts[1]; j++)
            at.lines[i * at.counts[1] + j] = (i * extent + j) * extent * components;
    for (int p = 0; p < count; p++)
        at.firsts[p] =
            ((batch->groups[p] - first_region) * region_nodes + batch->nodes[p]) * components;
    if (batch->narrow)
        spread_f32(job, batch, &at, tile);
    else
        spread_f64(job, batch, &at, tile);
}
