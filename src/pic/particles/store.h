/* A species' particles, kept by tile in pages, and how they change tiles.
 *
 * A tile's particles are a dense list, spread over as many pages of a common pool as it needs. A
 * particle that leaves is copied to the outbox and leaves a hole. Migration then resizes every
 * tile, and fills the holes with arrivals or with particles from the end of a tile that shrank.
 * The pool suffices wherever the particles go, so a tile can always grow. If the outbox is full, a
 * particle stays where it is until a further round collects it.
 *
 * Two more tiles follow the grid's, for the particles that depart to the slabs below and above. */
#ifndef SILT_PIC_PARTICLES_STORE_H
#define SILT_PIC_PARTICLES_STORE_H

#include "pic/mesh.h"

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
typedef struct pic_ticket {
    uint32_t left_hole, tile, index;
    uint32_t rank; /* among those that left that tile */
} pic_ticket;

typedef struct pic_traffic {
    uint32_t posted;                       /* to the outbox, those that did not fit included */
    uint32_t count, departures[PIC_SIDES]; /* after the last migration */
} pic_traffic;

typedef struct pic_store {
    pic_batch pool, outbox;
    pic_paging now, next;
    pic_ticket *tickets;
    /* By tile, and one more. `leaving` and `arriving` are counted, and then serve to count the
     * holes that were listed and the places that were taken. */
    uint32_t *leaving, *arriving, *first_hole, *grown;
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

SILT_INLINE int32_t pic_cell_along(const pic_axis *axis, uint32_t cell) {
    return (int32_t)(cell >> axis->first_bit & ((1U << axis->bits) - 1));
}

/* From where the whole grid's cell 0 lay at t = 0. */
SILT_INLINE double pic_cells_from_start(const pic_axis *axis, uint32_t cell) {
    return axis->moved + (axis->first + pic_cell_along(axis, cell));
}

SILT_INLINE uint32_t pic_tile_of(const pic_mesh *mesh, uint32_t cell) {
    uint32_t tile = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        tile = tile * (uint32_t)mesh->axes[a].tiles +
               (uint32_t)(pic_cell_along(&mesh->axes[a], cell) >> mesh->axes[a].tile_shift);
    return tile;
}

SILT_INLINE bool pic_is_in_tile(const pic_mesh *mesh, uint32_t cell, uint32_t tile) {
    return cell < mesh->exits[PIC_BELOW] && pic_tile_of(mesh, cell) == tile;
}

/* Where a coordinate ends up once it has been wrapped or mirrored. */
typedef struct pic_landing {
    double fraction;
    int32_t cell; /* -1 beyond an open wall, and cells + side in a neighbouring slab */
    bool mirrored;
} pic_landing;

/* `cell` is a whole number of any size. */
SILT_RARE pic_landing pic_meet_walls(double cell, double fraction, int32_t cells, pic_wall below,
                                     pic_wall above) {
    const pic_wall crossed = cell < 0 ? below : above;
    pic_landing landed = {fraction, -1, false};
    if (cell >= 0 && cell < cells) {
        landed.cell = (int32_t)cell;
    } else if (crossed == PIC_NEIGHBOUR) {
        landed.cell = cells + (cell < 0 ? PIC_BELOW : PIC_ABOVE);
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
