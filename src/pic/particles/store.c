/* Keeping particles by tile: migration, appending, removing, and a pool that grows. See store.h. */
#include "pic/particles/store.h"
#include "pic/loop.h"

/* ---- A migration, in order. Its loops run over the outbox, the tiles or the pages. ---- */

/* For new particles, which have no ticket yet. Those that are posted have been counted. */
PIC_LOOP(count_arrivals, pic_store) {
    const uint32_t cell = *pic_cell_in(mesh, pic_record_at(with, with->outbox, index));
    const pic_ticket blank = {false, 0, 0, 0};
    with->tickets[index] = blank;
    if (cell < PIC_GONE)
        pic_count_up(&with->arriving[pic_destination(mesh, with, cell)]);
}

SILT_INLINE uint32_t next_count(const pic_store *store, uint32_t tile) {
    return store->next.before[tile + 1] - store->next.before[tile];
}

/* A page that is given up is not handed out in the same round: its particles have yet to move. */
SILT_INLINE void reassign_page(const pic_store *with, uint32_t index) {
    const pic_paging *now = &with->now, *next = &with->next;
    const uint32_t used = now->first[with->tiles];
    uint32_t place = index, tile = 0;
    if (index < used) {
        tile = now->page_tiles[index];
        place = next->first[tile] + (index - now->first[tile]);
        if (place >= next->first[tile + 1]) {
            const uint32_t freed_before = now->first[tile] + with->grown[tile] - next->first[tile];
            place = next->first[with->tiles] + freed_before + (place - next->first[tile + 1]);
        }
    } else if (index - used < with->grown[with->tiles]) {
        tile = pic_tile_with(with, with->grown, index - used);
        place = next->first[tile] + pic_pages_for(now->counts[tile]) +
                (index - used - with->grown[tile]);
    }
    next->pages[place] = now->pages[index];
    next->page_tiles[place] = tile;
    if (index > 0)
        return;
    with->traffic->posted = 0;
    with->traffic->count = next->before[pic_grid_tiles(with)];
    for (int side = 0; side < PIC_SIDES; side++)
        with->traffic->departures[side] = next_count(with, pic_grid_tiles(with) + (uint32_t)side);
}

/* After the scan. An index takes a tile, a page and a ticket, which saves a small step two kernels.
 */
PIC_LOOP(resize_tiles, pic_store) {
    if (index < with->tiles) {
        with->next.counts[index] = next_count(with, index);
        with->leaving[index] = with->arriving[index] = with->taken[index] = 0;
    }
    if (index < with->pool_pages)
        reassign_page(with, index);
    if (index >= with->traffic->migrating)
        return;
    const pic_ticket ticket = with->tickets[index];
    if (ticket.left_hole && ticket.index < next_count(with, ticket.tile))
        with->holes[with->first_hole[ticket.tile] + pic_count_up(&with->listed[ticket.tile])] =
            ticket.index;
}

SILT_INLINE void take_place(const pic_store *store, uint32_t tile, pic_batch from, int64_t source) {
    const uint32_t turn = pic_count_up(&store->taken[tile]), holes = store->listed[tile];
    const uint32_t index = turn < holes ? store->holes[store->first_hole[tile] + turn]
                                        : store->now.counts[tile] + (turn - holes);
    pic_copy_particle(store, store->pool, pic_slot(&store->next, tile, index), from, source);
}

/* A tile shrinks by no more than the number that left, so each of those sees to one of its end. */
PIC_LOOP(fill_holes, pic_store) {
    const pic_ticket ticket = with->tickets[index];
    const uint32_t cell = *pic_cell_in(mesh, pic_record_at(with, with->outbox, index));
    if (cell < PIC_GONE)
        take_place(with, pic_destination(mesh, with, cell), with->outbox, index);
    if (!ticket.left_hole)
        return;
    const uint32_t last = with->next.counts[ticket.tile] + ticket.rank;
    if (last >= with->now.counts[ticket.tile])
        return;
    const int64_t slot = pic_slot(&with->now, ticket.tile, last);
    if (*pic_cell_in(mesh, pic_record_at(with, with->pool, slot)) != PIC_HOLE)
        take_place(with, ticket.tile, with->pool, slot);
}

/* ---- Particles by number ---- */

typedef struct particle_choice {
    pic_store store;
    uint32_t first;
    pic_batch packed;
    const uint8_t *mask;
    double factor;
} particle_choice;

PIC_LOOP(pack_particles, particle_choice) {
    const pic_store *store = &with->store;
    pic_copy_particle(store, with->packed, index, store->pool,
                      pic_slot_of_number(store, with->first + index));
}

PIC_LOOP(mark_gone, particle_choice) {
    const pic_store *store = &with->store;
    uint32_t *cell =
        pic_cell_in(mesh, pic_record_at(store, store->pool, pic_slot_of_number(store, index)));
    *cell = with->mask[index] ? pic_gone_from(*cell) : *cell;
}

PIC_LOOP(scale_weights, particle_choice) {
    char *record =
        pic_record_at(&with->store, with->store.pool, pic_slot_of_number(&with->store, index));
    pic_put(mesh, record, 0, PIC_RECORD_WEIGHT,
            with->factor * pic_real_in(mesh, record, PIC_RECORD_WEIGHT));
}

typedef struct eviction {
    pic_store store;
    int axis; /* along which a window has just moved, or -1 */
} eviction;

enum { EVICTED_TOGETHER = 16, EVICTIONS_A_PAGE = PIC_PAGE / EVICTED_TOGETHER };

/* Posts those that lie in the wrong tile: all of them, or only those in the cell that a window has
 * just left behind. */
PIC_LOOP(post_strays, eviction) {
    const pic_store *store = &with->store;
    const uint32_t entry = index / EVICTIONS_A_PAGE;
    if (entry >= store->now.first[pic_grid_tiles(store)])
        return;
    const uint32_t tile = store->now.page_tiles[entry];
    uint32_t bits = 0, behind = 0, departing = 0;
    int32_t at[3];
    pic_unravel(tile, mesh->axes[1].tiles, mesh->axes[2].tiles, at);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        if (a != with->axis)
            continue;
        bits = pic_ring_mask(axis) << axis->first_bit;
        behind = pic_packed_along(axis, -1);
        departing = axis->walls[PIC_BELOW] == PIC_NEIGHBOUR ? pic_packed_along(axis, axis->farthest)
                                                            : PIC_GONE;
        if (pic_place_in_ring(axis, behind) >> axis->tile_shift != (uint32_t)at[a])
            return;
    }
    const uint32_t first =
        (entry - store->now.first[tile]) * PIC_PAGE + index % EVICTIONS_A_PAGE * EVICTED_TOGETHER;
    for (uint32_t k = first; k < first + EVICTED_TOGETHER && k < store->now.counts[tile]; k++) {
        uint32_t *cell =
            pic_cell_in(mesh, pic_record_at(store, store->pool, pic_slot(&store->now, tile, k)));
        if (bits != 0 && (*cell & bits) == behind)
            *cell = departing == PIC_GONE ? pic_gone_from(*cell) : (*cell & ~bits) | departing;
        if (!pic_is_in_tile(mesh, store, *cell, tile))
            pic_post_particle(mesh, store, tile, k);
    }
}

/* The departures' tiles are the last, so their pages simply join the free ones. */
PIC_LOOP(drop_departures, pic_store) {
    const uint32_t end = pic_grid_tiles(with), tile = end + index;
    with->now.counts[tile] = with->traffic->departures[index] = 0;
    with->now.before[tile + 1] = with->now.before[end];
    with->now.first[tile + 1] = with->now.first[end];
}

PIC_LOOP(number_pages, pic_store) { with->now.pages[index] = index; }

#if PIC_HOST

#define MOST_PARTICLES 4000000000LL

/* Few particles change tile in a step. When more do, that costs further rounds. */
enum { OUTBOX_FRACTION = 8, LEAST_OUTBOX = 1024 };

/* A pool that must grow takes this share more, and so does a slab's from the start. */
enum { SPARE_FRACTION = 4, LEAST_SPARE = 256 };

/* The most pages that this many particles can need, if every tile's last one is nearly empty. */
static int64_t most_pages(int64_t particles, int64_t tiles) {
    return particles / PIC_PAGE + silt_min(particles, tiles);
}

static pic_paging lay_out_paging(const pic_store *store, silt_arena *arena) {
    pic_paging paging;
    paging.counts = silt_arena_take(arena, store->tiles, sizeof(uint32_t));
    paging.before = silt_arena_take(arena, store->tiles + 1LL, sizeof(uint32_t));
    paging.first = silt_arena_take(arena, store->tiles + 1LL, sizeof(uint32_t));
    paging.pages = silt_arena_take(arena, store->pool_pages, sizeof(uint32_t));
    paging.page_tiles = silt_arena_take(arena, store->pool_pages, sizeof(uint32_t));
    return paging;
}

/* Points the store into its allocations, and gives the bytes that each takes at its capacity. */
static void lay_out(const pic_simulation *simulation, pic_population *population, size_t *bytes) {
    const pic_mesh *mesh = &simulation->mesh;
    pic_store *store = &population->store;
    void *const *memory = population->allocations;
    const int64_t capacity = population->capacity;
    const int64_t tiles =
        (int64_t)mesh->axes[0].tiles * mesh->axes[1].tiles * mesh->axes[2].tiles + PIC_SIDES;
    const int64_t outbox =
        silt_max(capacity / OUTBOX_FRACTION, silt_min(capacity + 1, LEAST_OUTBOX));
    const size_t attribute_bytes = (size_t)store->attribute_count * sizeof(uint64_t);
    int64_t used = 1; /* a window's ring has more tiles than the grid reaches */
    for (const pic_axis *axis = mesh->axes; axis < mesh->axes + 3; axis++)
        used *= silt_min(axis->tiles, (axis->cells >> axis->tile_shift) + 2);
    used += PIC_SIDES;
    silt_arena pagings = {memory[PIC_PAGINGS], 0}, scratch = {memory[PIC_SCRATCH], 0};
    store->tiles = (uint32_t)tiles;
    store->pool_pages = (uint32_t)(most_pages(capacity, used) + most_pages(outbox, used));
    store->outbox_capacity = (uint32_t)outbox;
    store->record_size = PIC_RECORD_REALS * pic_real_size(mesh);
    store->pool = (pic_batch){memory[PIC_RECORDS], memory[PIC_ATTRIBUTES]};
    store->now = lay_out_paging(store, &pagings);
    store->next = lay_out_paging(store, &pagings);
    store->outbox.records = silt_arena_take(&scratch, outbox, (size_t)store->record_size);
    store->outbox.attributes = silt_arena_take(&scratch, outbox, attribute_bytes);
    store->tickets = silt_arena_take(&scratch, outbox, sizeof(pic_ticket));
    store->holes = silt_arena_take(&scratch, outbox, sizeof(uint32_t));
    store->leaving = silt_arena_take(&pagings, tiles, sizeof(uint32_t));
    store->arriving = silt_arena_take(&pagings, tiles, sizeof(uint32_t));
    store->listed = silt_arena_take(&scratch, tiles, sizeof(uint32_t));
    store->taken = silt_arena_take(&scratch, tiles, sizeof(uint32_t));
    store->first_hole = silt_arena_take(&scratch, tiles + 1, sizeof(uint32_t));
    store->grown = silt_arena_take(&scratch, tiles + 1, sizeof(uint32_t));
    population->centred = memory[PIC_SCRATCH]; /* which is idle between steps */
    bytes[PIC_RECORDS] = (size_t)store->pool_pages * PIC_PAGE * (size_t)store->record_size;
    bytes[PIC_ATTRIBUTES] = (size_t)store->pool_pages * PIC_PAGE * attribute_bytes;
    bytes[PIC_PAGINGS] = pagings.used;
    bytes[PIC_SCRATCH] =
        (size_t)silt_max((int64_t)scratch.used, 3 * capacity * pic_real_size(mesh));
}

static bool choose_capacity(const pic_simulation *simulation, pic_population *population,
                            int64_t count) {
    const bool varies =
        simulation->is_cut || population->count > 0 || pic_has_window(&simulation->setup);
    population->capacity =
        silt_min(count + (varies ? count / SPARE_FRACTION + LEAST_SPARE : 0), MOST_PARTICLES);
    return count <= MOST_PARTICLES ||
           STOP(simulation->ctx, SILT_ERROR_TOO_LARGE,
                "a species has %lld particles; a simulation takes up to %lld in each",
                (long long)count, MOST_PARTICLES);
}

bool pic_store_bytes(const pic_simulation *simulation, int species, int64_t count, double *bytes) {
    pic_population trial = {.store.attribute_count =
                                simulation->setup.species[species].last_attribute + 1};
    size_t parts[PIC_ALLOCATIONS];
    TRY(choose_capacity(simulation, &trial, count));
    lay_out(simulation, &trial, parts);
    for (int part = 0; part < PIC_ALLOCATIONS; part++)
        *bytes += (double)parts[part];
    return true;
}

static bool copy_paging(pic_simulation *simulation, const pic_paging *to, const pic_store *from) {
    const size_t tiles = from->tiles * sizeof(uint32_t),
                 pages = from->pool_pages * sizeof(uint32_t);
    return pic_copy(simulation, to->counts, from->now.counts, tiles) &&
           pic_copy(simulation, to->before, from->now.before, tiles + sizeof(uint32_t)) &&
           pic_copy(simulation, to->first, from->now.first, tiles + sizeof(uint32_t)) &&
           pic_copy(simulation, to->pages, from->now.pages, pages) &&
           pic_copy(simulation, to->page_tiles, from->now.page_tiles, pages);
}

/* Particles keep their slots. The arrays grow one by one, so that little is held twice. */
bool pic_reserve(pic_simulation *simulation, pic_population *population, int64_t count) {
    context *ctx = simulation->ctx;
    const device *on = &simulation->device;
    void **memory = population->allocations;
    if (memory[PIC_SCRATCH] && count <= population->capacity)
        return true;
    const struct cleanup *mark = ctx->cleanups;
    const pic_store former = population->store;
    const size_t slots = population->count > 0 ? (size_t)former.pool_pages * PIC_PAGE : 0;
    size_t bytes[PIC_ALLOCATIONS];
    TRY(choose_capacity(simulation, population, count));
    lay_out(simulation, population, bytes);
    void *former_pagings = memory[PIC_PAGINGS];
    on->queue.runtime->release(memory[PIC_SCRATCH]);
    memory[PIC_SCRATCH] = NULL;
    context_defer(ctx, on->queue.runtime->release, former_pagings);
    memory[PIC_PAGINGS] = NULL;
    const size_t kept[PIC_ALLOCATIONS] = {
        [PIC_RECORDS] = slots * (size_t)former.record_size,
        [PIC_ATTRIBUTES] = slots * (size_t)former.attribute_count * sizeof(uint64_t)};
    for (int part = 0; part < PIC_ALLOCATIONS; part++)
        TRY(device_resize(ctx, on, &memory[part], kept[part], bytes[part]));
    lay_out(simulation, population, bytes);
    TRY(pic_clear(simulation, memory[PIC_PAGINGS], bytes[PIC_PAGINGS]) &&
        number_pages(simulation, pic_up_to(population->store.pool_pages), population->store) &&
        (slots == 0 || copy_paging(simulation, &population->store.now, &former)));
    context_release_to(ctx, mark);
    return true;
}

void pic_store_release(const pic_simulation *simulation, pic_population *population) {
    for (int part = 0; part < PIC_ALLOCATIONS; part++) {
        simulation->device.queue.runtime->release(population->allocations[part]);
        population->allocations[part] = NULL;
    }
    population->count = 0;
}

bool pic_store_empty(pic_simulation *simulation, pic_population *population) {
    TRY(pic_clear(simulation, population->store.traffic, sizeof(pic_traffic)) &&
        device_wait(simulation->ctx, &simulation->device));
    pic_store_release(simulation, population);
    return true;
}

static bool migrate(pic_simulation *simulation, pic_store *store, pic_range outbox,
                    const pic_crossing *unattended) {
    context *ctx = simulation->ctx;
    const silt_queue queue = device_queue(ctx, &simulation->device);
    const pic_range longest = {
        (uint32_t)silt_max(silt_max(store->pool_pages, store->tiles), outbox.count),
        &store->traffic->longest, 1};
    const pic_range migrating = {outbox.count, outbox.limit ? &store->traffic->migrating : NULL, 1};
    TRY(context_check(
            ctx, simulation->kernels->scan_tiles(&queue, &simulation->mesh, store, unattended)) &&
        resize_tiles(simulation, longest, *store) && fill_holes(simulation, migrating, *store));
    pic_swap_pagings(store);
    return true;
}

bool pic_migrate(pic_simulation *simulation, int species, bool unattended) {
    pic_store *store = &simulation->populations[species].store;
    const pic_range outbox = {store->outbox_capacity, &store->traffic->posted, 1};
    const pic_crossing crossing = pic_crossing_of(simulation, species);
    return pic_account_leaving(simulation, species, outbox) &&
           migrate(simulation, store, outbox, unattended ? &crossing : NULL);
}

bool pic_scale_weights(pic_simulation *simulation, const pic_population *population,
                       double factor) {
    return scale_weights(simulation, pic_up_to(population->count),
                         (particle_choice){.store = population->store, .factor = factor});
}

/* New particles enter by the outbox. */
bool pic_store_append(pic_simulation *simulation, pic_population *population, pic_batch from,
                      int64_t count) {
    pic_store *store = &population->store;
    TRY(pic_reserve(simulation, population, population->count + count));
    population->count += count; /* an upper bound, until the migration is finished */
    for (int64_t first = 0; first < count; first += store->outbox_capacity) {
        const size_t some = (size_t)silt_min(count - first, store->outbox_capacity);
        TRY(pic_queue_copy(simulation, store->outbox.records, pic_record_at(store, from, first),
                           some * (size_t)store->record_size) &&
            pic_queue_copy(simulation, store->outbox.attributes,
                           pic_attributes_at(store, from, first),
                           some * (size_t)store->attribute_count * sizeof(uint64_t)) &&
            count_arrivals(simulation, pic_up_to((int64_t)some), *store) &&
            migrate(simulation, store, pic_up_to((int64_t)some), NULL));
    }
    return true;
}

bool pic_store_pack(pic_simulation *simulation, const pic_population *population, row_range numbers,
                    pic_batch to) {
    return pack_particles(simulation, pic_up_to(numbers.count),
                          (particle_choice){.store = population->store,
                                            .first = (uint32_t)numbers.first,
                                            .packed = to});
}

bool pic_drop_departures(pic_simulation *simulation, const pic_population *population) {
    return drop_departures(simulation, pic_up_to(PIC_SIDES), population->store);
}

bool pic_evict(pic_simulation *simulation, int species, int axis) {
    const pic_store *store = &simulation->populations[species].store;
    return post_strays(simulation, pic_up_to((int64_t)store->pool_pages * EVICTIONS_A_PAGE),
                       (eviction){*store, axis}) &&
           pic_migrate(simulation, species, false);
}

/* One block takes milliseconds over a small species' further rounds, and seconds over a large
 * one's. So the host attends to large species, and to small ones for a while after an overflow. */
enum { MOST_UNATTENDED = 1 << 19, ATTENDED_STEPS = 1000 };

bool pic_finish_migration(pic_simulation *simulation) {
    for (bool again = true; again;) {
        again = false;
        TRY(pic_read_counters(simulation));
        for (int species = 0; species < simulation->setup.species_count; species++) {
            pic_population *population = &simulation->populations[species];
            const pic_traffic traffic = simulation->host_counters->traffic[species];
            population->count = traffic.count;
            for (int side = 0; side < PIC_SIDES; side++)
                population->departures[side] = traffic.departures[side];
            TRY(!traffic.overflowed ||
                (pic_clear(simulation, &population->store.traffic->overflowed, sizeof(uint32_t)) &&
                 pic_evict(simulation, species, -1)));
            again |= traffic.overflowed;
            if (traffic.overflowed)
                simulation->attended_until = simulation->step + ATTENDED_STEPS;
        }
    }
    return true;
}

bool pic_may_migrate_unattended(const pic_simulation *simulation) {
    bool may = simulation->device.gpu && simulation->step >= simulation->attended_until &&
               !pic_collects_clouds(simulation);
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_population *population = &simulation->populations[species];
        may &= population->frozen || population->count <= MOST_UNATTENDED;
    }
    return may;
}

bool pic_count_particles(pic_simulation *simulation) {
    for (int species = 0; species < simulation->setup.species_count; species++)
        simulation->counts[species] = simulation->populations[species].count;
    return ranks_reduce(simulation->ctx, simulation->counts, simulation->setup.species_count,
                        RANKS_SUM_INTEGERS);
}

bool pic_remove(pic_simulation *simulation, int species, const uint8_t *mask) {
    const pic_population *population = &simulation->populations[species];
    simulation->has_rho = false;
    return mark_gone(simulation, pic_up_to(population->count),
                     (particle_choice){.store = population->store, .mask = mask}) &&
           pic_evict(simulation, species, -1) && pic_finish_migration(simulation) &&
           pic_count_particles(simulation);
}

#endif
