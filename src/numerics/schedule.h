/* How a job is cut up. None of it changes the bits.
 *
 * A tile is what one block or thread holds at a time: consecutive regions of a grid, or
 * consecutive bins or features of a table. Rows are binned by tile, and then cut into shares of
 * equal cost. A tile that falls into several shares is split: each spills its integer totals, and
 * these are settled afterwards. */
#ifndef SILT_NUMERICS_SCHEDULE_H
#define SILT_NUMERICS_SCHEDULE_H

#include "numerics/job.h"

typedef struct silt_tiling {
    int32_t tiles;
    int32_t nodes;    /* of one tile */
    int shift;        /* log2 of a tile's regions, or of its bins */
    int32_t features; /* of one tile */
    int components;   /* that one pass over the rows takes */
    bool binned;      /* otherwise every tile reads every row */
} silt_tiling;

/* Known only once the rows have been surveyed. */
typedef struct silt_census {
    int32_t occupied; /* tiles with rows */
    uint32_t unsorted;
} silt_census;

/* Occupied tiles are numbered by slot. Without binning the slots are the tiles, and the three
 * tables and the census are unused. */
typedef struct silt_schedule {
    silt_tiling tiling;
    silt_census *census;
    int64_t *first_row; /* by slot, with one more for the end */
    int32_t *tile_of;
    int32_t *slot_of;    /* -1 for an empty tile */
    uint32_t *exponents; /* by region and component; a table is one region */
    int64_t rows;
    int64_t overhead; /* the cost of clearing and finishing a tile, in rows */
    int32_t shares;
} silt_schedule;

/* One pass over the rows, for the components from `first` on. */
typedef struct silt_pass {
    int first, components;
    char *partials;        /* by slot, node and component */
    const uint64_t *peaks; /* SILT_RELATIVE_2: the partials of the SILT_PEAK pass */
    int64_t *spills;       /* two tiles a share */
} silt_pass;

typedef struct silt_piece {
    int64_t begin, end; /* rows */
    int32_t slot, tile;
    bool split, begins_tile;
} silt_piece;

typedef struct silt_share {
    int64_t low, high; /* in cost */
    int32_t next_slot, slots;
} silt_share;

SILT_INLINE int32_t silt_slots(const silt_schedule *schedule) {
    /* Of two bare loads clang would choose the address, which puts the schedule in scratch memory.
     */
    return schedule->tiling.binned ? schedule->census->occupied
                                   : (int32_t)silt_max(schedule->tiling.tiles, 0);
}

SILT_INLINE int32_t silt_slot_of(const silt_schedule *schedule, int32_t tile) {
    return schedule->tiling.binned ? schedule->slot_of[tile] : tile;
}

SILT_INLINE int32_t silt_tile_of(const silt_schedule *schedule, int32_t slot) {
    return schedule->tiling.binned ? schedule->tile_of[slot] : slot;
}

SILT_INLINE int64_t silt_cost_before(const silt_schedule *schedule, int32_t slot) {
    const int64_t rows =
        schedule->tiling.binned ? schedule->first_row[slot] : slot * schedule->rows;
    return rows + slot * schedule->overhead;
}

SILT_INLINE int64_t silt_tile_overhead(int32_t nodes, int64_t cells_a_row) {
    return 512 + 4LL * nodes / (cells_a_row + 4);
}

/* A share stays below 2^31 rows, so that a block can count them in 32 bits. */
SILT_INLINE int32_t silt_share_count(const silt_schedule *schedule, int64_t slots, int32_t most) {
    const int64_t rows = schedule->rows * (schedule->tiling.binned ? 1 : schedule->tiling.tiles);
    return (int32_t)silt_max(silt_min(slots + rows / schedule->overhead, most),
                             ((rows + slots * schedule->overhead) >> 30) + 1);
}

/* A sort's tiles have 2^this regions. Their order suits every coarser tiling too. */
SILT_INLINE int silt_sort_shift(const silt_geometry *geometry) {
    return geometry->dimensions == 1 ? 6 : geometry->dimensions == 2 ? 2 : 0;
}

SILT_INLINE int64_t silt_share_cost(const silt_schedule *schedule) {
    return silt_divide_up(silt_cost_before(schedule, silt_slots(schedule)), schedule->shares);
}

SILT_INLINE silt_share silt_share_open(const silt_schedule *schedule, int32_t number) {
    const int64_t cost = silt_share_cost(schedule);
    silt_share share = {number * cost, (number + 1) * cost, 0, silt_slots(schedule)};
    for (int32_t above = share.slots + 1; above - share.next_slot > 1;) {
        const int32_t middle = share.next_slot + (above - share.next_slot) / 2;
        if (silt_cost_before(schedule, middle) <= share.low)
            share.next_slot = middle;
        else
            above = middle;
    }
    return share;
}

SILT_INLINE bool silt_share_next(const silt_schedule *schedule, silt_share *share,
                                 silt_piece *piece) {
    while (share->next_slot < share->slots) {
        const int32_t slot = share->next_slot++;
        const int64_t start = silt_cost_before(schedule, slot);
        const int64_t stop = silt_cost_before(schedule, slot + 1);
        if (start >= share->high)
            return false;
        const int64_t rows = stop - start - schedule->overhead;
        const bool light = rows <= 2 * schedule->overhead; /* stays whole where it begins */
        piece->begins_tile = start >= share->low;
        if (light && !piece->begins_tile)
            continue;
        const int64_t first = schedule->tiling.binned ? start - slot * schedule->overhead : 0;
        const int64_t rows_start = start + schedule->overhead;
        piece->slot = slot;
        piece->tile = silt_tile_of(schedule, slot);
        piece->split = !light && (!piece->begins_tile || stop > share->high);
        piece->begin = first + silt_max(share->low - rows_start, 0);
        piece->end = first + (light ? rows : silt_min(silt_max(share->high - rows_start, 0), rows));
        return true;
    }
    return false;
}

/* The unit that a survey counts by: a region of a grid, or a tile of a table. */
SILT_INLINE int32_t silt_row_group(const silt_job *job, const silt_tiling *tiling,
                                   const silt_row *row) {
    if (job->by_index)
        return tiling->binned ? (int32_t)(row->bin >> tiling->shift) : 0;
    return silt_spots_region(&job->geometry, row->spots);
}

SILT_INLINE int32_t silt_group_tile(const silt_job *job, const silt_tiling *tiling, int32_t group) {
    return job->by_index ? group : group >> tiling->shift;
}

/* A row that is not used gets the number after the last tile. */
SILT_INLINE int32_t silt_row_tile(const silt_job *job, const silt_tiling *tiling,
                                  const silt_row *row) {
    return row->verdict == SILT_USED
               ? silt_group_tile(job, tiling, silt_row_group(job, tiling, row))
               : tiling->tiles;
}

SILT_INLINE uint32_t *silt_group_exponents(const silt_job *job, const silt_schedule *schedule,
                                           int32_t group) {
    return schedule->exponents + (job->by_index ? 0 : (int64_t)group * job->rows.components);
}

/* The part of a table that a tile holds. */
typedef struct silt_table_window {
    int32_t first_feature, end_feature;
    int64_t first_bin;
} silt_table_window;

SILT_INLINE silt_table_window silt_table_window_of(const silt_job *job, const silt_tiling *tiling,
                                                   int32_t tile) {
    silt_table_window window = {0, 1, (int64_t)tile << tiling->shift};
    if (job->table.features > 1) {
        window.first_bin = 0;
        window.first_feature = tile * tiling->features;
        window.end_feature =
            (int32_t)silt_min(window.first_feature + tiling->features, job->table.features);
    }
    return window;
}

SILT_INLINE int32_t silt_table_node(const silt_job *job, const silt_table_window *window,
                                    int32_t feature, int64_t bin) {
    return (feature - window->first_feature) * (int32_t)job->table.bins +
           (int32_t)(bin - window->first_bin);
}

typedef struct silt_bin_home {
    int32_t tile, node;
} silt_bin_home;

SILT_INLINE silt_bin_home silt_table_home(const silt_table *table, const silt_tiling *tiling,
                                          int32_t feature, int64_t bin) {
    const silt_bin_home binned = {(int32_t)(bin >> tiling->shift),
                                  (int32_t)(bin & (tiling->nodes - 1))};
    if (tiling->binned)
        return binned;
    const silt_bin_home whole = {feature / tiling->features,
                                 (int32_t)(feature % tiling->features * table->bins + bin)};
    return whole;
}

SILT_INLINE int64_t silt_partial_index(const silt_schedule *schedule, const silt_pass *pass,
                                       int32_t slot, int component, int32_t node) {
    return ((int64_t)slot * schedule->tiling.nodes + node) * pass->components + component;
}

/* The exponent that fixes a cell's quantum. */
SILT_INLINE uint32_t silt_cell_exponent(const silt_job *job, const silt_schedule *schedule,
                                        const silt_pass *pass, const silt_piece *piece,
                                        int component, int32_t node) {
    uint32_t largest = 0;
    if (silt_kind_is_relative(job->kind)) {
        largest =
            (uint32_t)pass->peaks[silt_partial_index(schedule, pass, piece->slot, component, node)];
    } else if (silt_kind_scales(job->kind)) {
        const int32_t region = job->by_index ? 0
                                             : (piece->tile << schedule->tiling.shift) +
                                                   node / silt_region_nodes(&job->geometry);
        largest = silt_group_exponents(job, schedule, region)[pass->first + component];
    }
    return silt_kind_exponent(job->kind, largest);
}

/* How many shares the split tile that begins in `share` falls into. */
SILT_INLINE int32_t silt_split_shares(const silt_schedule *schedule, int32_t share, int32_t slot) {
    return (int32_t)silt_divide_up(silt_cost_before(schedule, slot + 1),
                                   silt_share_cost(schedule)) -
           share;
}

#endif
