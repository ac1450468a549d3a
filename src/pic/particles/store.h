/* A species' particles, kept by tile in pages, and how they change tiles.
 *
 * A tile's particles are a dense list, spread over as many pages of a common pool as it needs. A
 * particle that leaves is copied to the outbox and leaves a hole. Migration then resizes every
 * tile, and fills the holes with arrivals or with particles from the end of a tile that shrank.
 * The pool suffices wherever the particles go, so a tile can always grow. If the outbox is full, a
 * particle stays where it is until a further round collects it.
 *
 * Two more tiles follow the grid's, for the particles that depart: to the cell above the slab, and
 * to any other. */
#ifndef SILT_PIC_PARTICLES_STORE_H
#define SILT_PIC_PARTICLES_STORE_H

#include "pic/particles/angles.h"

enum { PIC_PAGE = 128, PIC_CELL_BITS = 31 };

/* A particle beyond an open wall has this bit in its packed cell. It keeps the cell that it came
 * from, and its fractions reach beyond that. */
#define PIC_GONE 0x80000000U
#define PIC_HOLE 0xffffffffU /* in place of a packed cell */

SILT_INLINE uint32_t pic_gone_from(uint32_t cell) {
    return (cell | PIC_GONE) == PIC_HOLE ? PIC_HOLE - 1 : cell | PIC_GONE;
}

/* A record is 8 reals: the fractions of its cell, the packed cell, u/c, and the weight over the
 * species' largest. */
enum { PIC_RECORD_CELL = 3, PIC_RECORD_MOMENTUM = 4, PIC_RECORD_WEIGHT = 7, PIC_RECORD_REALS = 8 };

/* Particles side by side. */
typedef struct pic_batch {
    char *records;
    uint64_t *attributes; /* those of one particle together */
} pic_batch;

typedef struct pic_paging {
    uint32_t *counts;     /* particles, by tile */
    uint32_t *before;     /* by tile, and one more: the particles of the tiles before it */
    uint32_t *first;      /* likewise: where its pages start in `pages` */
    uint32_t *pages;      /* the tiles' pages in turn, then the free ones */
    uint32_t *page_tiles; /* the tile of each entry of `pages` */
} pic_paging;

/* Where a particle in the outbox came from. All zeros for a new one. */
typedef struct __attribute__((aligned(16))) pic_ticket {
    uint32_t left_hole, tile, index;
    uint32_t rank; /* among those that left that tile */
} pic_ticket;

typedef struct pic_traffic {
    uint32_t posted;                       /* to the outbox, those that did not fit included */
    uint32_t migrating;                    /* what that was when the last migration began */
    uint32_t longest;                      /* of that, the pool's pages and the tiles */
    uint32_t overflowed;                   /* since the host last looked */
    uint32_t scanned;                      /* a GPU's blocks that have seen it overflow */
    uint32_t count, departures[PIC_SIDES]; /* after the last migration */
} pic_traffic;

typedef struct pic_store {
    pic_batch pool, outbox;
    pic_paging now, next;
    pic_ticket *tickets;
    uint32_t *leaving, *arriving; /* by tile; zeros between migrations */
    uint32_t *listed, *taken;     /* by tile: holes, and places for arrivals */
    uint32_t *first_hole, *grown; /* by tile, and one more */
    uint32_t *holes;
    pic_traffic *traffic;
    uint32_t tiles, pool_pages, outbox_capacity;
    int record_size, attribute_count;
} pic_store;

enum { PIC_SCANNED_LISTS = 4 };

SILT_INLINE uint32_t *pic_scanned_list(const pic_store *store, int number) {
    return number == 0   ? store->first_hole
           : number == 1 ? store->grown
           : number == 2 ? store->next.first
                         : store->next.before;
}

SILT_INLINE uint32_t pic_pages_for(uint32_t count) { return (count + PIC_PAGE - 1) / PIC_PAGE; }

/* A tile's own entry in one of those lists, once its traffic has been counted. */
SILT_INLINE uint32_t pic_entry_to_scan(const pic_store *store, int number, uint32_t tile) {
    const uint32_t was = store->now.counts[tile], leaving = store->leaving[tile];
    const uint32_t count = was - leaving + store->arriving[tile];
    const uint32_t had = pic_pages_for(was), needs = pic_pages_for(count);
    return number == 0   ? leaving
           : number == 1 ? (needs > had ? needs - had : 0)
           : number == 2 ? needs
                         : count;
}

/* Once in each scan: the outbox's particles are now under way. */
SILT_INLINE void pic_close_outbox(const pic_store *store) {
    pic_traffic *traffic = store->traffic;
    const uint32_t posted = traffic->posted;
    traffic->migrating = posted < store->outbox_capacity ? posted : store->outbox_capacity;
    traffic->longest =
        (uint32_t)silt_max(traffic->migrating, silt_max(store->pool_pages, store->tiles));
    traffic->overflowed |= posted > store->outbox_capacity;
}

SILT_INLINE void pic_swap_pagings(pic_store *store) {
    const pic_paging former = store->now;
    store->now = store->next;
    store->next = former;
}

SILT_INLINE uint32_t pic_grid_tiles(const pic_store *store) { return store->tiles - PIC_SIDES; }

SILT_INLINE uint64_t *pic_attributes_at(const pic_store *store, pic_batch of, int64_t place) {
    return of.attributes + place * store->attribute_count;
}

SILT_INLINE char *pic_record_at(const pic_store *store, pic_batch of, int64_t place) {
    return of.records + place * store->record_size;
}

/* A record's packed cell lies in the first bytes of a real's place. */
SILT_INLINE uint32_t *pic_cell_in(const pic_mesh *mesh, char *record) {
    return (uint32_t *)(record + (ptrdiff_t)PIC_RECORD_CELL * pic_real_size(mesh));
}

SILT_INLINE double pic_real_in(const pic_mesh *mesh, const char *record, int number) {
    return pic_get(mesh, record, 0, number);
}

SILT_INLINE uint32_t pic_ring_mask(const pic_axis *axis) { return (1U << axis->bits) - 1; }

SILT_INLINE uint32_t pic_place_in_ring(const pic_axis *axis, uint32_t cell) {
    return cell >> axis->first_bit & pic_ring_mask(axis);
}

/* Packed cells count round a ring. A window moves the ring's start, so that its particles keep
 * their packed cells and their tiles. */
SILT_INLINE int32_t pic_cell_along(const pic_axis *axis, uint32_t cell) {
    return (int32_t)(((cell >> axis->first_bit) - axis->ring_start) & pic_ring_mask(axis));
}

SILT_INLINE uint32_t pic_packed_along(const pic_axis *axis, int32_t cell) {
    return (((uint32_t)cell + axis->ring_start) & pic_ring_mask(axis)) << axis->first_bit;
}

/* The whole grid's cells are counted upwards from the slab's first, and on round the grid's end. A
 * Yee grid's particles only reach the cells next to the slab, so its `farthest` is the one below.
 */
SILT_INLINE int32_t pic_cell_in_slab(const pic_axis *axis, int32_t cell) {
    return silt_min32(cell - axis->first + (cell < axis->first ? axis->grid_cells : 0),
                      axis->farthest);
}

/* The reverse, from a packed cell. */
SILT_INLINE int32_t pic_cell_in_grid(const pic_axis *axis, uint32_t cell) {
    const int32_t along = pic_cell_along(axis, cell), left = axis->grid_cells - axis->first;
    const int32_t upwards = along == axis->farthest ? axis->grid_cells - 1 : along;
    return upwards < left ? axis->first + upwards : upwards - left;
}

/* From where the whole grid's cell 0 lay at t = 0. */
SILT_INLINE double pic_cells_from_start(const pic_axis *axis, uint32_t cell) {
    return axis->moved + (axis->first + pic_cell_along(axis, cell));
}

/* A record's position in those cells, by the frame's directions. */
SILT_INLINE void pic_position_in(const pic_mesh *mesh, char *record, double cells[3]) {
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        cells[a] = pic_cells_from_start(&mesh->axes[a], *pic_cell_in(mesh, record)) +
                   pic_real_in(mesh, record, a);
    if (!mesh->cylindrical)
        return;
    cells[0] = pic_angle_in(mesh, record);
    pic_leave_polar(cells);
}

SILT_INLINE uint32_t pic_tile_of(const pic_mesh *mesh, uint32_t cell) {
    uint32_t tile = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        tile = tile * (uint32_t)mesh->axes[a].tiles +
               (pic_place_in_ring(&mesh->axes[a], cell) >> mesh->axes[a].tile_shift);
    return tile;
}

/* The tile for a packed cell below PIC_GONE, which may be one of the departures'. */
SILT_INLINE uint32_t pic_destination(const pic_mesh *mesh, const pic_store *store, uint32_t cell) {
    int32_t side = -1;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int32_t beyond = pic_cell_along(&mesh->axes[a], cell) - mesh->axes[a].cells;
        side = beyond > side && pic_has_axis(mesh, a) ? beyond : side;
    }
    return side < 0 ? pic_tile_of(mesh, cell) : pic_grid_tiles(store) + (side > 0);
}

SILT_INLINE bool pic_is_in_tile(const pic_mesh *mesh, const pic_store *store, uint32_t cell,
                                uint32_t tile) {
    return cell < PIC_GONE && pic_destination(mesh, store, cell) == tile;
}

/* Where a coordinate ends up once it has been wrapped or mirrored. */
typedef struct pic_landing {
    double fraction;
    int32_t cell; /* -1 beyond an open wall */
    bool mirrored;
} pic_landing;

/* `cell` is a whole number of any size. */
SILT_RARE pic_landing pic_meet_walls(double cell, double fraction, int32_t cells, pic_wall below,
                                     pic_wall above) {
    const pic_wall crossed = cell < 0 ? below : above;
    pic_landing landed = {fraction, -1, false};
    if (cell >= 0 && cell < cells) {
        landed.cell = (int32_t)cell;
    } else if (pic_is_wall(above) && cell == cells && fraction == 0) {
        landed.cell = cells - 1;
        landed.fraction = 1;
    } else if (crossed != PIC_OPEN && (below == above || (cell >= -cells && cell < 2.0 * cells))) {
        const double period = crossed == PIC_REFLECT ? 2.0 * cells : cells;
        cell = fabs(cell) < period ? cell : fmod(cell, period);
        cell += cell < 0 ? period : 0;
        landed.mirrored = cell >= cells;
        landed.cell = (int32_t)(landed.mirrored ? period - 1 - cell : cell);
        landed.fraction = landed.mirrored ? 1 - fraction : fraction;
    }
    return landed;
}

SILT_INLINE int64_t pic_slot(const pic_paging *paging, uint32_t tile, uint32_t index) {
    return (int64_t)paging->pages[paging->first[tile] + index / PIC_PAGE] * PIC_PAGE +
           index % PIC_PAGE;
}

/* The tile that has the thing with that number, given how many the tiles before each have. */
SILT_INLINE uint32_t pic_tile_with(const pic_store *store, const uint32_t *before,
                                   uint32_t number) {
    uint32_t tile = 0;
    for (uint32_t above = store->tiles; above - tile > 1;) {
        const uint32_t middle = tile + (above - tile) / 2;
        if (before[middle] <= number)
            tile = middle;
        else
            above = middle;
    }
    return tile;
}

/* Particles are numbered as in an observation, and then come those that depart. */
SILT_INLINE int64_t pic_slot_of_number(const pic_store *store, uint32_t number) {
    const uint32_t tile = pic_tile_with(store, store->now.before, number);
    return pic_slot(&store->now, tile, number - store->now.before[tile]);
}

SILT_INLINE void pic_copy_particle(const pic_store *store, pic_batch to, int64_t place,
                                   pic_batch from, int64_t source) {
    const uint64_t id = *pic_attributes_at(store, from, source);
    pic_copy_quads(pic_record_at(store, to, place), pic_record_at(store, from, source),
                   store->record_size);
    *pic_attributes_at(store, to, place) = id;
    SILT_ROLLED
    for (int k = 1; k < store->attribute_count; k++)
        pic_attributes_at(store, to, place)[k] = pic_attributes_at(store, from, source)[k];
}

/* Leaves a hole in place of a particle that belongs elsewhere, if the outbox has room. */
SILT_INLINE void pic_post_particle(const pic_mesh *mesh, const pic_store *store, uint32_t tile,
                                   uint32_t index) {
    const int64_t slot = pic_slot(&store->now, tile, index);
    uint32_t *held = pic_cell_in(mesh, pic_record_at(store, store->pool, slot));
    const uint32_t cell = *held, entry = pic_count_up(&store->traffic->posted);
    if (entry >= store->outbox_capacity)
        return;
    pic_copy_particle(store, store->outbox, entry, store->pool, slot);
    *held = PIC_HOLE;
    if (cell < PIC_GONE)
        pic_count_up(&store->arriving[pic_destination(mesh, store, cell)]);
    const pic_ticket ticket = {true, tile, index, pic_count_up(&store->leaving[tile])};
    store->tickets[entry] = ticket;
}

/* A sweep gives each block or thread an equal run of pages, which it takes tile by tile. */
typedef struct pic_stretch {
    uint32_t tile, begin, end; /* indices in the tile */
    uint32_t next_entry, last_entry;
} pic_stretch;

SILT_INLINE pic_stretch pic_stretch_open(const pic_store *store, uint32_t share, uint32_t shares) {
    const uint64_t used = store->now.first[pic_grid_tiles(store)];
    const pic_stretch stretch = {0, 0, 0, (uint32_t)(used * share / shares),
                                 (uint32_t)(used * (share + 1) / shares)};
    return stretch;
}

SILT_INLINE bool pic_stretch_next(const pic_store *store, pic_stretch *stretch) {
    if (stretch->next_entry >= stretch->last_entry)
        return false;
    const uint32_t tile = store->now.page_tiles[stretch->next_entry];
    const uint32_t first = store->now.first[tile];
    stretch->tile = tile;
    stretch->begin = (stretch->next_entry - first) * PIC_PAGE;
    stretch->next_entry = (uint32_t)silt_min(store->now.first[tile + 1], stretch->last_entry);
    stretch->end = (uint32_t)silt_min(store->now.counts[tile],
                                      (int64_t)(stretch->next_entry - first) * PIC_PAGE);
    return true;
}

#endif
