// Where tiles leave their results, and how a sample finds its own. Each share has two spills, by
// word, node and component.
#ifndef SILT_HIP_PARTIALS_H
#define SILT_HIP_PARTIALS_H

#include "block.h"
#include "numerics/combine.h"

namespace silt {

SILT_ON_GPU int64_t *spill_at(const silt_job *job, const silt_schedule *schedule,
                              const silt_pass *pass, int32_t share, bool begins_tile, int cell) {
    const int64_t plane = ((int64_t)share * 2 + begins_tile) * silt_kind_words(job->kind);
    return pass->spills + plane * schedule->tiling.nodes * pass->components + cell;
}

// Hands on a cell's total: to the spills if its tile is split, else as a partial result.
// Returns whether it overflowed.
SILT_ON_GPU bool cell_deliver(const silt_job *job, const silt_schedule *schedule,
                              const silt_pass *pass, int32_t share, const silt_piece *piece,
                              int component, int32_t node, silt_total total, uint32_t exponent) {
    bool overflow = false;
    if (piece->split) {
        int64_t *spill = spill_at(job, schedule, pass, share, piece->begins_tile,
                                  node * pass->components + component);
        SILT_UNROLL
        for (int w = 0; w < SILT_MAX_WORDS; w++)
            if (w < silt_kind_words(job->kind))
                spill[(int64_t)w * schedule->tiling.nodes * pass->components] = total.words[w];
    } else {
        const int size = silt_partial_size(job->kind);
        const int64_t at = silt_partial_index(schedule, pass, piece->slot, component, node);
        silt_store(pass->partials + at * size, size,
                   silt_total_finish(job->kind, total, exponent, job->scale, &overflow));
    }
    return overflow;
}

SILT_ON_GPU void collect_cell(const silt_job *job, const silt_schedule *schedule,
                              const silt_pass *pass, int32_t tile, int32_t node, int component,
                              int64_t *merged) {
    const int32_t slot = silt_slot_of(schedule, tile);
    if (slot < 0)
        return;
    const int size = silt_partial_size(job->kind);
    const int64_t at = silt_partial_index(schedule, pass, slot, component, node);
    *merged = silt_part_merge(job, *merged, silt_load(pass->partials + at * size, size));
}

// The site's node within its tile.
SILT_ON_GPU int32_t site_node(const silt_job *job, const silt_tiling *tiling, silt_site site) {
    return (site.region & ((1 << tiling->shift) - 1)) * silt_region_nodes(&job->geometry) +
           site.within;
}

SILT_ON_GPU void collect_sample(const silt_job *job, const silt_schedule *schedule,
                                const silt_pass *pass, const int64_t at[3], int component,
                                int64_t *merged) {
    const silt_tiling *tiling = &schedule->tiling;
    const silt_geometry *geometry = &job->geometry;
    if (job->by_index) {
        const silt_bin_home home = silt_table_home(job, tiling, (int32_t)at[1], at[2]);
        collect_cell(job, schedule, pass, home.tile, home.node, component, merged);
    } else {
        SILT_FOR_TAPS (i, &geometry->axes[0], at[0])
            SILT_FOR_TAPS (j, &geometry->axes[1], at[1])
                SILT_FOR_TAPS (k, &geometry->axes[2], at[2]) {
                    const silt_site site = silt_site_of(geometry, i, j, k);
                    collect_cell(job, schedule, pass, site.region >> tiling->shift,
                                 site_node(job, tiling, site), component, merged);
                }
    }
}

} // namespace silt

#endif
