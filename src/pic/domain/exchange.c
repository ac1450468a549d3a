/* Particles that cross to a neighbouring slab. They are packed and appended on the device, and
 * travel while the fields advance. None moves over a cell in a step, so each arrives in the cell
 * next to the face. */
#include "pic/simulation.h"

/* A message holds each species' records and attributes in turn. */
static pic_batch take_batch(silt_arena *message, const pic_store *store, int64_t count) {
    char *records = silt_arena_take(message, count, (size_t)store->record_size);
    return (pic_batch){records,
                       silt_arena_take(message, count * store->attribute_count, sizeof(uint64_t))};
}

static pic_buffer make_message(pic_simulation *simulation, int side, bool out) {
    pic_link *link = &simulation->links[RANKS_PARTICLES][side];
    silt_arena message = {0};
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_population *own = &simulation->populations[species];
        take_batch(&message, &own->store, out ? own->departures[side] : own->arrivals[side]);
    }
    return (pic_buffer){pic_buffer_room(simulation, out ? &link->out : &link->in, message.used),
                        message.used};
}

static void exchange_counts(pic_simulation *simulation) {
    for (int side = 0; side < PIC_SIDES; side++) {
        const int rank = simulation->slab.neighbours[side];
        for (int species = 0; species < simulation->setup.species_count && rank >= 0; species++) {
            pic_population *own = &simulation->populations[species];
            ranks_receive(RANKS_COUNTS, 1 - side, rank, &own->arrivals[side], sizeof(int64_t));
            ranks_send(RANKS_COUNTS, side, rank, &own->departures[side], sizeof(int64_t));
        }
    }
    ranks_wait(RANKS_COUNTS);
}

static bool send_across(pic_simulation *simulation, int side) {
    const pic_slab beyond = pic_slab_of(&simulation->setup, simulation->slab.neighbours[side]);
    const pic_buffer out = make_message(simulation, side, true);
    const pic_buffer in = make_message(simulation, side, false);
    silt_arena message = {out.data, 0};
    TRY(out.data && in.data);
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_population *own = &simulation->populations[species];
        const row_range numbers = {own->count +
                                       (side == PIC_ABOVE ? own->departures[PIC_BELOW] : 0),
                                   own->departures[side]};
        TRY(pic_store_pack(simulation, own, numbers, side == PIC_ABOVE ? 0 : beyond.cells - 1,
                           take_batch(&message, &own->store, numbers.count)));
    }
    return pic_post(simulation, RANKS_PARTICLES, side, out, in);
}

static bool send_particles(pic_simulation *simulation) {
    TRY(pic_finish_migration(simulation));
    exchange_counts(simulation);
    for (int side = 0; side < PIC_SIDES; side++)
        TRY(simulation->slab.neighbours[side] < 0 || send_across(simulation, side));
    for (int species = 0; species < simulation->setup.species_count; species++)
        TRY(pic_drop_departures(simulation, &simulation->populations[species]));
    return true;
}

static bool receive_particles(pic_simulation *simulation) {
    TRY(pic_await(simulation, RANKS_PARTICLES));
    for (int side = 0; side < PIC_SIDES; side++) {
        silt_arena message = {simulation->links[RANKS_PARTICLES][side].in.data, 0};
        for (int species = 0; species < simulation->setup.species_count; species++) {
            pic_population *own = &simulation->populations[species];
            TRY(pic_store_append(simulation, own,
                                 take_batch(&message, &own->store, own->arrivals[side]),
                                 own->arrivals[side]));
        }
    }
    return true;
}

const pic_stage PIC_SEND_PARTICLES = {
    .name = "exchange", .applies = pic_is_cut, .advance = send_particles};
const pic_stage PIC_RECEIVE_PARTICLES = {
    .name = "exchange", .applies = pic_is_cut, .advance = receive_particles};
