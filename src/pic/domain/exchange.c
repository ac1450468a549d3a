/* Particles on their way to the ranks that have their cells: those that have left a slab in a step,
 * or all of them when the cuts move. They are sorted by rank and appended on the device. */
#include "pic/loop.h"

typedef struct routing {
    pic_store store;
    uint32_t first;   /* of the particles' numbers */
    pic_axis axes[3]; /* by which their cells are packed anew */
    int axis, ranks;
    const row_range *slabs;
    /* By rank: the next one in `sorted` or, without that, a count. NULL keeps their order. */
    uint32_t *places;
    pic_batch sorted;
} routing;

PIC_LOOP(sort_by_rank, routing) {
    const pic_store *store = &with->store;
    const int64_t slot = pic_slot_of_number(store, with->first + index);
    const uint32_t cell = *pic_cell_in(mesh, pic_record_at(store, store->pool, slot));
    uint32_t packed = 0;
    int rank = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        int32_t along = pic_cell_in_grid(&mesh->axes[a], cell);
        if (a == with->axis) {
            rank = partition_owner(with->slabs, with->ranks, along);
            along -= (int32_t)with->slabs[rank].first;
        }
        packed |= pic_packed_along(&with->axes[a], along);
    }
    const uint32_t place = with->places ? pic_count_up(&with->places[rank]) : index;
    if (!with->sorted.records)
        return;
    pic_copy_particle(store, with->sorted, place, store->pool, slot);
    *pic_cell_in(mesh, pic_record_at(store, with->sorted, place)) = packed;
}

#if PIC_HOST

enum { OUT, IN };

/* The number of a species' particles that go to a rank, or come from it. */
static int64_t *count_of(const pic_simulation *simulation, int way, int rank, int species) {
    return simulation->crossings +
           ((ptrdiff_t)way * ranks_count() + rank) * simulation->setup.species_count + species;
}

static int64_t count_all(const pic_simulation *simulation, int way, int species) {
    int64_t count = 0;
    for (int rank = 0; rank < ranks_count(); rank++)
        count += *count_of(simulation, way, rank, species);
    return count;
}

/* A buffer holds each species' records and attributes in turn. */
static pic_batch take_batch(const pic_simulation *simulation, silt_arena *buffer, int way,
                            int species) {
    const pic_store *store = &simulation->populations[species].store;
    const int64_t count = count_all(simulation, way, species);
    char *records = silt_arena_take(buffer, count, (size_t)store->record_size);
    return (pic_batch){records,
                       silt_arena_take(buffer, count * store->attribute_count, sizeof(uint64_t))};
}

/* The particles lie on the mesh of `from`. If that is a former one, all of them are taken. */
static bool sort(pic_simulation *simulation, pic_simulation *from, int species, uint32_t *places,
                 pic_batch sorted) {
    const pic_population *own = &simulation->populations[species];
    const bool takes_all = from != simulation;
    const size_t bytes = (size_t)(places ? ranks_count() : 0) * sizeof *places;
    routing with = {.store = own->store,
                    .first = takes_all ? 0 : (uint32_t)own->count,
                    .axis = simulation->cuts.axis,
                    .ranks = ranks_count(),
                    .slabs = simulation->placed_slabs,
                    .places = places ? simulation->places : NULL,
                    .sorted = sorted};
    memcpy(with.axes, simulation->mesh.axes, sizeof with.axes);
    return pic_queue_copy(simulation, with.places, places, bytes) &&
           sort_by_rank(from,
                        pic_up_to(takes_all ? own->count : own->departures[0] + own->departures[1]),
                        with) &&
           (sorted.records || pic_copy(simulation, places, with.places, bytes));
}

static uint32_t *open_places(const pic_simulation *simulation) {
    return context_allocate(simulation->ctx, (size_t)ranks_count(), sizeof(uint32_t));
}

/* On a Yee grid none moves over a cell in a step, so the store has sorted them already: those for
 * the rank above, and then those for the rank below. */
static bool go_to_neighbours(const pic_simulation *simulation, const pic_simulation *from) {
    return from == simulation && simulation->mesh.staggered;
}

static bool count_by_rank(pic_simulation *simulation, pic_simulation *from, int species) {
    const int64_t *departures = simulation->populations[species].departures;
    uint32_t *counts = open_places(simulation);
    if (go_to_neighbours(simulation, from)) {
        counts[pic_neighbour(PIC_ABOVE)] += (uint32_t)departures[0];
        counts[pic_neighbour(PIC_BELOW)] += (uint32_t)departures[1];
    } else {
        TRY(sort(simulation, from, species, counts, (pic_batch){0}));
    }
    for (int rank = 0; rank < ranks_count(); rank++)
        *count_of(simulation, OUT, rank, species) = counts[rank];
    return true;
}

/* Each rank and species has a message of records, and one of attributes. */
static bool address(pic_simulation *simulation, pic_simulation *from, int way) {
    pic_link *link = &simulation->links[RANKS_PARTICLES];
    silt_arena buffer = {0};
    for (int species = 0; species < simulation->setup.species_count; species++)
        take_batch(simulation, &buffer, way, species);
    buffer = (silt_arena){
        pic_buffer_room(simulation, way == OUT ? &link->out : &link->in, buffer.used), 0};
    TRY(buffer.memory);
    link->count = 0;
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_store *store = &simulation->populations[species].store;
        const pic_batch batch = take_batch(simulation, &buffer, way, species);
        const bool is_sorted = go_to_neighbours(simulation, from);
        const int first = is_sorted ? pic_neighbour(PIC_ABOVE) : 0;
        uint32_t *places = open_places(simulation), place = 0;
        for (int turn = 0; turn < ranks_count(); turn++) {
            const int rank = (first + turn) % ranks_count();
            const size_t count = (size_t)*count_of(simulation, way, rank, species);
            const pic_buffer parts[] = {
                {pic_record_at(store, batch, place), count * (size_t)store->record_size},
                {pic_attributes_at(store, batch, place),
                 count * (size_t)store->attribute_count * sizeof(uint64_t)}};
            for (int part = 0; part < LENGTH_OF(parts); part++) {
                pic_message *next = &link->messages[link->count++];
                next->to = next->from = rank;
                *(way == OUT ? &next->out : &next->in) = parts[part];
            }
            places[rank] = place;
            place += (uint32_t)count;
        }
        TRY(way == IN || sort(simulation, from, species, is_sorted ? NULL : places, batch));
    }
    return true;
}

bool pic_send_particles(pic_simulation *simulation, pic_simulation *from) {
    const int species_count = simulation->setup.species_count;
    const struct cleanup *mark = simulation->ctx->cleanups;
    for (int species = 0; species < species_count; species++)
        TRY(count_by_rank(simulation, from, species));
    TRY(address(simulation, from, OUT));
    for (int species = 0; species < species_count; species++) {
        pic_population *own = &simulation->populations[species];
        TRY(from == simulation ? pic_drop_departures(simulation, own)
                               : pic_store_empty(simulation, own));
    }
    TRY(ranks_trade(simulation->ctx, count_of(simulation, OUT, 0, 0),
                    count_of(simulation, IN, 0, 0), species_count) &&
        address(simulation, from, IN) && pic_post(simulation, RANKS_PARTICLES));
    context_release_to(simulation->ctx, mark);
    return true;
}

bool pic_receive_particles(pic_simulation *simulation) {
    silt_arena buffer = {simulation->links[RANKS_PARTICLES].in.data, 0};
    TRY(pic_await(simulation, RANKS_PARTICLES));
    for (int species = 0; species < simulation->setup.species_count; species++)
        TRY(pic_store_append(simulation, &simulation->populations[species],
                             take_batch(simulation, &buffer, IN, species),
                             count_all(simulation, IN, species)));
    return true;
}

/* The current crosses first, while a GPU still has the migration to do. */
static bool send(pic_simulation *simulation) {
    return pic_transfer(simulation, RANKS_SUMS) && pic_finish_migration(simulation) &&
           pic_send_particles(simulation, simulation);
}

bool pic_exchange_particles(pic_simulation *simulation) {
    return send(simulation) && pic_receive_particles(simulation) &&
           pic_finish_migration(simulation);
}

/* They travel while a Yee grid's fields advance. The electrostatic solver needs them first. */
static bool overlaps(const pic_setup *setup) {
    return pic_is_cut(setup) && PIC_SOLVERS[setup->solver]->staggered;
}

static bool start_exchange(pic_simulation *simulation) {
    return simulation->mesh.staggered ? send(simulation) : pic_exchange_particles(simulation);
}

const pic_stage PIC_SEND_PARTICLES = {
    .name = "exchange", .applies = pic_is_cut, .advance = start_exchange};
const pic_stage PIC_RECEIVE_PARTICLES = {
    .name = "exchange", .applies = overlaps, .advance = pic_receive_particles};

#endif
