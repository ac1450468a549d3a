/* Keeping particles by tile: migration, appending, removing, and a pool that grows. See store.h. */
#include "pic/particles/store.h"
#include "pic/loop.h"

SILT_INLINE void copy_attributes(const pic_store *store, pic_batch to, int64_t place,
                                 pic_batch from, int64_t source) {
    for (int k = 0; k < store->attribute_count; k++)
        pic_attributes_at(store, to, place)[k] = pic_attributes_at(store, from, source)[k];
}

typedef struct __attribute__((aligned(16), may_alias)) quad {
    uint32_t words[4];
} quad;

SILT_INLINE void copy_particle(const pic_store *store, pic_batch to, int64_t place, pic_batch from,
                               int64_t source) {
    for (int k = 0; k < store->record_size / (int)sizeof(quad); k++)
        ((quad *)pic_record_at(store, to, place))[k] =
            ((quad *)pic_record_at(store, from, source))[k];
    copy_attributes(store, to, place, from, source);
}

SILT_INLINE uint32_t pages_for(uint32_t count) { return (count + PIC_PAGE - 1) / PIC_PAGE; }

/* The tile that has the thing with that number, given how many the tiles before each have. */
SILT_INLINE uint32_t tile_with(const pic_store *store, const uint32_t *before, uint32_t number) {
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

SILT_INLINE uint32_t destination_of(const pic_mesh *mesh, const pic_store *store, uint32_t cell) {
    return cell < mesh->exits[PIC_BELOW] ? pic_tile_of(mesh, cell)
                                         : pic_grid_tiles(store) + (cell >= mesh->exits[PIC_ABOVE]);
}

/* ---- A migration, in order. Its loops run over the outbox, the tiles or the pages. ---- */

/* Attributes follow a particle to the outbox here, which spares the sweep their loads. */
PIC_LOOP(count_traffic, pic_store) {
    pic_ticket *ticket = &with->tickets[index];
    const uint32_t cell = *pic_cell_in(mesh, pic_record_at(with, with->outbox, index));
    if (ticket->left_hole)
        ticket->rank = pic_count_up(&with->leaving[ticket->tile]);
    if (cell >= PIC_GONE)
        return;
    pic_count_up(&with->arriving[destination_of(mesh, with, cell)]);
    if (ticket->left_hole)
        copy_attributes(with, with->outbox, index, with->pool,
                        pic_slot(&with->now, ticket->tile, ticket->index));
}

/* The pic_scanned_lists are then turned into sums over the tiles before. */
PIC_LOOP(resize_tiles, pic_store) {
    const uint32_t count = with->now.counts[index] - with->leaving[index] + with->arriving[index];
    const uint32_t had = pages_for(with->now.counts[index]), needs = pages_for(count);
    with->next.counts[index] = with->next.before[index] = count;
    with->next.first[index] = needs;
    with->grown[index] = needs > had ? needs - had : 0;
    with->first_hole[index] = with->leaving[index];
    with->leaving[index] = with->arriving[index] = 0;
}

/* A page that is given up is not handed out in the same round: its particles have yet to move. */
PIC_LOOP(reassign_pages, pic_store) {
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
        tile = tile_with(with, with->grown, index - used);
        place =
            next->first[tile] + pages_for(now->counts[tile]) + (index - used - with->grown[tile]);
    }
    next->pages[place] = now->pages[index];
    next->page_tiles[place] = tile;
    if (index > 0)
        return;
    with->traffic->count = next->before[pic_grid_tiles(with)];
    for (int side = 0; side < PIC_SIDES; side++)
        with->traffic->departures[side] = next->counts[pic_grid_tiles(with) + side];
}

PIC_LOOP(list_holes, pic_store) {
    const pic_ticket ticket = with->tickets[index];
    if (ticket.left_hole && ticket.index < with->next.counts[ticket.tile])
        with->holes[with->first_hole[ticket.tile] + pic_count_up(&with->leaving[ticket.tile])] =
            ticket.index;
}

SILT_INLINE void take_place(const pic_store *store, uint32_t tile, pic_batch from, int64_t source) {
    const uint32_t turn = pic_count_up(&store->arriving[tile]), holes = store->leaving[tile];
    const uint32_t index = turn < holes ? store->holes[store->first_hole[tile] + turn]
                                        : store->now.counts[tile] + (turn - holes);
    copy_particle(store, store->pool, pic_slot(&store->next, tile, index), from, source);
}

/* A tile shrinks by no more than the number that left, so each of those sees to one of its end. */
PIC_LOOP(fill_holes, pic_store) {
    const pic_ticket ticket = with->tickets[index];
    const uint32_t cell = *pic_cell_in(mesh, pic_record_at(with, with->outbox, index));
    if (cell < PIC_GONE)
        take_place(with, destination_of(mesh, with, cell), with->outbox, index);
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
    uint32_t kept_bits, new_bits; /* of a packed one's cell */
    const uint8_t *mask;
    double factor;
    int axis;
} particle_choice;

SILT_INLINE int64_t slot_of(const pic_store *store, uint32_t number) {
    const uint32_t tile = tile_with(store, store->now.before, number);
    return pic_slot(&store->now, tile, number - store->now.before[tile]);
}

PIC_LOOP(pack_particles, particle_choice) {
    const pic_store *store = &with->store;
    copy_particle(store, with->packed, index, store->pool, slot_of(store, with->first + index));
    uint32_t *cell = pic_cell_in(mesh, pic_record_at(store, with->packed, index));
    *cell = (*cell & with->kept_bits) | with->new_bits;
}

PIC_LOOP(mark_gone, particle_choice) {
    const pic_store *store = &with->store;
    uint32_t *cell = pic_cell_in(mesh, pic_record_at(store, store->pool, slot_of(store, index)));
    *cell = with->mask[index] ? pic_gone_from(*cell) : *cell;
}

PIC_LOOP(scale_weights, particle_choice) {
    char *record = pic_record_at(&with->store, with->store.pool, slot_of(&with->store, index));
    pic_put(mesh, record, 0, PIC_RECORD_WEIGHT,
            with->factor * pic_real_in(mesh, record, PIC_RECORD_WEIGHT));
}

PIC_LOOP(shift_cells, particle_choice) {
    const pic_store *store = &with->store;
    uint32_t *cell = pic_cell_in(mesh, pic_record_at(store, store->pool, slot_of(store, index)));
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        if (a == with->axis)
            *cell = pic_cell_along(axis, *cell) > 0           ? *cell - (1U << axis->first_bit)
                    : axis->walls[PIC_BELOW] == PIC_NEIGHBOUR ? *cell | mesh->exits[PIC_BELOW]
                                                              : pic_gone_from(*cell);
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
static void lay_out(const pic_mesh *mesh, pic_population *population, size_t *bytes) {
    pic_store *store = &population->store;
    void *const *memory = population->allocations;
    const int64_t capacity = population->capacity;
    const int64_t tiles =
        (int64_t)mesh->axes[0].tiles * mesh->axes[1].tiles * mesh->axes[2].tiles + PIC_SIDES;
    const int64_t outbox =
        silt_max(capacity / OUTBOX_FRACTION, silt_min(capacity + 1, LEAST_OUTBOX));
    const size_t attribute_bytes = (size_t)store->attribute_count * sizeof(uint64_t);
    silt_arena pagings = {memory[PIC_PAGINGS], 0}, scratch = {memory[PIC_SCRATCH], 0};
    store->tiles = (uint32_t)tiles;
    store->pool_pages = (uint32_t)(most_pages(capacity, tiles) + most_pages(outbox, tiles));
    store->outbox_capacity = (uint32_t)outbox;
    store->record_size = PIC_RECORD_REALS * pic_real_size(mesh);
    store->pool = (pic_batch){memory[PIC_RECORDS], memory[PIC_ATTRIBUTES]};
    store->now = lay_out_paging(store, &pagings);
    store->next = lay_out_paging(store, &pagings);
    store->outbox.records = silt_arena_take(&scratch, outbox, (size_t)store->record_size);
    store->outbox.attributes = silt_arena_take(&scratch, outbox, attribute_bytes);
    store->tickets = silt_arena_take(&scratch, outbox, sizeof(pic_ticket));
    store->holes = silt_arena_take(&scratch, outbox, sizeof(uint32_t));
    store->leaving = silt_arena_take(&scratch, 2 * tiles, sizeof(uint32_t));
    store->arriving = store->leaving ? store->leaving + tiles : NULL;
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
        simulation->slab.cut || population->count > 0 || pic_has_window(&simulation->setup);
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
    lay_out(&simulation->mesh, &trial, parts);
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
    lay_out(&simulation->mesh, population, bytes);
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
    lay_out(&simulation->mesh, population, bytes);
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

static bool migrate(pic_simulation *simulation, pic_store *store, pic_range outbox) {
    context *ctx = simulation->ctx;
    const silt_queue queue = device_queue(ctx, &simulation->device);
    TRY(pic_clear(simulation, store->leaving, 2 * sizeof(uint32_t) * store->tiles) &&
        count_traffic(simulation, outbox, *store) &&
        resize_tiles(simulation, pic_up_to(store->tiles), *store) &&
        context_check(ctx, simulation->kernels->scan_tiles(&queue, store)) &&
        reassign_pages(simulation, pic_up_to(store->pool_pages), *store) &&
        list_holes(simulation, outbox, *store) && fill_holes(simulation, outbox, *store));
    const pic_paging former = store->now;
    store->now = store->next;
    store->next = former;
    return true;
}

bool pic_migrate(pic_simulation *simulation, int species) {
    pic_store *store = &simulation->populations[species].store;
    const pic_range outbox = {store->outbox_capacity, &store->traffic->posted, 1};
    return pic_account_leaving(simulation, species, outbox) && migrate(simulation, store, outbox);
}

bool pic_scale_weights(pic_simulation *simulation, const pic_population *population,
                       double factor) {
    return scale_weights(simulation, pic_up_to(population->count),
                         (particle_choice){.store = population->store, .factor = factor});
}

/* New particles enter by the outbox, with blank tickets. */
bool pic_store_append(pic_simulation *simulation, pic_population *population, pic_batch from,
                      int64_t count) {
    pic_store *store = &population->store;
    TRY(pic_reserve(simulation, population, population->count + count));
    population->count += count; /* an upper bound, until the migration is finished */
    for (int64_t first = 0; first < count; first += store->outbox_capacity) {
        const size_t some = (size_t)silt_min(count - first, store->outbox_capacity);
        TRY(pic_copy(simulation, store->outbox.records, pic_record_at(store, from, first),
                     some * (size_t)store->record_size) &&
            pic_copy(simulation, store->outbox.attributes, pic_attributes_at(store, from, first),
                     some * (size_t)store->attribute_count * sizeof(uint64_t)) &&
            pic_clear(simulation, store->tickets, some * sizeof(pic_ticket)) &&
            migrate(simulation, store, pic_up_to((int64_t)some)));
    }
    return true;
}

bool pic_store_pack(pic_simulation *simulation, const pic_population *population, row_range numbers,
                    int32_t along, pic_batch to) {
    const int shift = simulation->mesh.axes[pic_slab_axis(simulation)].first_bit;
    return pack_particles(simulation, pic_up_to(numbers.count),
                          (particle_choice){.store = population->store,
                                            .first = (uint32_t)numbers.first,
                                            .packed = to,
                                            .kept_bits = along < 0 ? ~0U : (1U << shift) - 1,
                                            .new_bits = along < 0 ? 0 : (uint32_t)along << shift});
}

bool pic_drop_departures(pic_simulation *simulation, const pic_population *population) {
    return drop_departures(simulation, pic_up_to(PIC_SIDES), population->store);
}

static bool evict(pic_simulation *simulation, int species) {
    const pic_sweep sweep = pic_sweep_for(simulation, species, PIC_EVICT, 0);
    return pic_run_sweep(simulation, species, &sweep) && pic_migrate(simulation, species);
}

bool pic_shift_particles(pic_simulation *simulation, int species, int axis) {
    const pic_population *population = &simulation->populations[species];
    return population->count == 0 ||
           (shift_cells(simulation, pic_up_to(population->count),
                        (particle_choice){.store = population->store, .axis = axis}) &&
            evict(simulation, species));
}

bool pic_finish_migration(pic_simulation *simulation) {
    for (bool again = true; again;) {
        again = false;
        TRY(pic_read_counters(simulation));
        for (int species = 0; species < simulation->setup.species_count; species++) {
            pic_population *population = &simulation->populations[species];
            const pic_traffic traffic = simulation->host_counters->traffic[species];
            const bool overflowed = traffic.posted > population->store.outbox_capacity;
            population->count = traffic.count;
            for (int side = 0; side < PIC_SIDES; side++)
                population->departures[side] = traffic.departures[side];
            TRY(traffic.posted == 0 ||
                pic_clear(simulation, &population->store.traffic->posted, sizeof traffic.posted));
            TRY(!overflowed || evict(simulation, species));
            again |= overflowed;
        }
    }
    return true;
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
           evict(simulation, species) && pic_finish_migration(simulation) &&
           pic_count_particles(simulation);
}

#endif
