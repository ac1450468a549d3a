/* The plasma that a moving window meets, made on the device one slice of cells at a time.
 *
 * Slices are numbered like the grid's cells at t = 0, and their expressions are evaluated there. A
 * plasma that drifts along the window's axis has since moved, and its slices with it. A particle's
 * id and random numbers depend only on its slice and its site in that. */
#include "pic/loop.h"
#include "pic/particles/sweep.h"
#include "pic/sampling.h"

/* The points of the sequence that quiet momenta come from. */
#define QUIET_POINTS (1LL << 30)

/* Keeps the random numbers apart from those of the particles that the run starts with. */
#define FIRST_RANDOM_INDEX (1LL << 62)

/* Vectors are in the grid's frame. */
typedef struct pic_injector {
    const pic_program *programs; /* on the device; see pic_box */
    int64_t per_cell, divisions[3];
    uint64_t seed, first_id;
    bool quiet, frozen, skips_invalid;
    double box_lower[3], box_upper[3], lower[3], spacing[3];
    int32_t cells[3];
    int directions[3], axis;
    double speed;        /* along that axis */
    int64_t first_slice; /* that the run did not start with, or has lost a part of */
} pic_injector;

typedef struct injection {
    pic_injector box;
    int attribute_count, charges, masses, species;
    double charge, mass;
    int64_t slice, first_serial; /* of the slice's particles, among all that are made */
    int64_t first_site;          /* that this rank makes */
    double cell, fraction;       /* of the mesh, where the slice now starts */
    pic_batch made;
    double *weights; /* the scale that they are held over is known only afterwards */
    double scale;
    uint64_t *largest; /* the bits of a pic_scales */
} injection;

SILT_RARE double value_of_program(const pic_program *program, const double *variables,
                                  const uint64_t *attributes) {
    return pic_interpret(program, variables, attributes);
}

/* Fills in the record's place, and the position at t = 0. Gives the packed cell, or PIC_GONE. */
SILT_INLINE uint32_t place_site(const pic_mesh *mesh, const injection *with, int64_t site,
                                char *record, double *position) {
    const pic_injector *box = &with->box;
    const int64_t random = FIRST_RANDOM_INDEX + with->first_serial + site;
    int64_t rest = site / box->per_cell, within = site % box->per_cell;
    uint32_t packed = 0;
    SILT_UNROLL
    for (int a = 2; a >= 0; a--) {
        const pic_axis *axis = &mesh->axes[a];
        const bool along = a == box->axis;
        const int64_t whole = along ? with->slice : rest % box->cells[a];
        double fraction =
            !pic_has_axis(mesh, a) ? 0
            : box->quiet
                ? ((double)(within % box->divisions[a]) + 0.5) / (double)box->divisions[a]
                : pic_uniform(box->seed, PIC_POSITION_STREAMS + box->directions[a], random);
        const double x = box->lower[a] + ((double)whole + fraction) * box->spacing[a];
        position[box->directions[a]] = x;
        fraction += along ? with->fraction : 0;
        const double cell = (along ? with->cell : (double)(whole - axis->first)) + floor(fraction);
        const bool is_kept =
            x >= box->box_lower[a] && x < box->box_upper[a] && cell >= 0 && cell < axis->cells;
        packed |= is_kept ? (uint32_t)cell << axis->first_bit : PIC_GONE;
        pic_put(mesh, record, 0, a, fraction - floor(fraction));
        rest /= along ? 1 : box->cells[a];
        within /= box->divisions[a];
    }
    return packed;
}

/* Gives whether the expressions' values are valid. */
SILT_INLINE bool draw_momenta(const pic_injector *box, int64_t serial, double *variables) {
    bool valid = true;
    SILT_ROLLED
    for (int i = 0; i < 3; i++) {
        const double spread =
            value_of_program(&box->programs[PIC_BOX_THERMAL + i], variables, NULL);
        double u = value_of_program(&box->programs[PIC_BOX_DRIFT + i], variables, NULL);
        if (spread != 0)
            u += spread * (box->quiet ? pic_quiet_normal(i, serial, QUIET_POINTS)
                                      : pic_normal(box->seed, PIC_MOMENTUM_STREAMS + i,
                                                   FIRST_RANDOM_INDEX + serial));
        variables[PIC_UX + i] = u;
        valid &= spread >= 0 && fabs(u) <= DBL_MAX;
    }
    return valid;
}

PIC_LOOP(make_particles, injection) {
    const pic_injector *box = &with->box;
    const int64_t site = with->first_site + index, serial = with->first_serial + site;
    char *record = with->made.records + (int64_t)index * PIC_RECORD_REALS * pic_real_size(mesh);
    uint64_t *attributes = with->made.attributes + (int64_t)index * with->attribute_count;
    double variables[PIC_VARIABLES] = {0};
    const uint32_t cell = place_site(mesh, with, site, record, variables);
    *pic_cell_in(mesh, record) = PIC_GONE;
    with->weights[index] = 0;
    const double share =
        cell < PIC_GONE ? value_of_program(&box->programs[PIC_BOX_WEIGHT], variables, NULL) : 0;
    if (share == 0)
        return;
    const bool is_drawn = draw_momenta(box, serial, variables) && share > 0 && share <= DBL_MAX;
    attributes[0] = box->first_id + (uint64_t)serial;
    const uint64_t columns[] = {silt_double_bits(share), silt_double_bits((double)attributes[0])};
    const pic_program *own = box->programs + PIC_BOX_OWN_WEIGHT;
    SILT_ROLLED
    for (int k = 1; k < with->attribute_count; k++)
        attributes[k] = silt_double_bits(value_of_program(&own[k], variables, columns));
    const double weight = value_of_program(own, variables, columns);
    const double charge = with->charge * pic_factor(attributes, with->charges);
    const double mass = with->mass * pic_factor(attributes, with->masses);
    const bool is_valid = fabs(weight) + fabs(charge) + mass <= DBL_MAX &&
                          (mass > 0 || (mass == 0 && (charge == 0 || box->frozen)));
    if (!is_drawn || (!is_valid && !box->skips_invalid))
        mesh->faults->source = (uint32_t)with->species + 1;
    if (!is_drawn || !is_valid)
        return;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        pic_put(mesh, record, 0, PIC_RECORD_MOMENTUM + a,
                box->frozen ? 0 : variables[PIC_UX + box->directions[a]] / mesh->c);
    *pic_cell_in(mesh, record) = cell;
    with->weights[index] = weight;
    pic_word_raise(&with->largest[0], silt_double_bits(fabs(weight)));
    pic_word_raise(&with->largest[1], silt_double_bits(fabs(weight * charge)));
    pic_word_raise(&with->largest[2], silt_double_bits(fabs(weight * mass)));
}

PIC_LOOP(weigh_particles, injection) {
    char *record = with->made.records + (int64_t)index * PIC_RECORD_REALS * pic_real_size(mesh);
    pic_put(mesh, record, 0, PIC_RECORD_WEIGHT, with->weights[index] / with->scale);
}

#if PIC_HOST

static double time_of_move(const pic_simulation *simulation, const pic_injector *box, double move) {
    const pic_window *window = &simulation->setup.window;
    return window->start + move * box->spacing[box->axis] / window->speed;
}

/* The first slice that is not yet wholly inside, once the window has moved so far. One that runs
 * ahead must stay inside until the next move, which comes up to a step after it is due. */
static int64_t first_slice_ahead(const pic_simulation *simulation, const pic_injector *box,
                                 double moved) {
    const double time = box->speed > 0
                            ? time_of_move(simulation, box, moved + 1) + simulation->setup.dt
                            : time_of_move(simulation, box, moved);
    return box->cells[box->axis] +
           (int64_t)floor(moved - box->speed * time / box->spacing[box->axis]);
}

/* What a plasma that runs ahead loses through the front, in cells, before the window gains on it.
 * That much is made again. The moves' steps are uneven, so the first move may not decide it. */
static double cells_lost(const pic_simulation *simulation, const pic_injector *box) {
    const double dt = simulation->setup.dt;
    double lost = 0;
    for (int move = 1; move <= 1024; move++) {
        const double time = dt * ceil(time_of_move(simulation, box, move) / dt * (1 - 0x1p-44));
        lost = fmax(lost, box->speed * time / box->spacing[box->axis] - (move - 1));
    }
    return lost;
}

bool pic_describe_injector(pic_simulation *simulation, int species) {
    const pic_species *of = &simulation->setup.species[species];
    const pic_frame *frame = &simulation->frame;
    const pic_box *box = of->box;
    const int lacking = pic_slab_axis(simulation);
    if (!box)
        return true;
    pic_injector *made = context_allocate(simulation->ctx, 1, sizeof *made);
    *made =
        (pic_injector){.programs = pic_place_programs(simulation, box->programs,
                                                      PIC_BOX_OWN_WEIGHT + 1 + of->last_attribute),
                       .per_cell = box->per_cell,
                       .seed = box->seed,
                       .first_id = box->first_id,
                       .quiet = box->quiet,
                       .frozen = of->frozen,
                       .skips_invalid = box->skips_invalid,
                       .axis = lacking + simulation->setup.window.axis,
                       .speed = box->speed};
    for (int a = 0; a < 3; a++) {
        made->divisions[a] = a < lacking ? 1 : box->divisions[a - lacking];
        made->box_lower[a] = a < lacking ? -INFINITY : box->lower[a - lacking];
        made->box_upper[a] = a < lacking ? INFINITY : box->upper[a - lacking];
        made->lower[a] = frame->lower[a];
        made->spacing[a] = frame->spacing[a];
        made->cells[a] = frame->cells[a];
        made->directions[a] = frame->directions[a];
    }
    const int along = made->axis;
    const double kept = fmax(made->cells[along] - cells_lost(simulation, made), 0);
    made->box_lower[along] =
        fmax(made->box_lower[along], made->lower[along] + kept * made->spacing[along]);
    made->first_slice = silt_max((int64_t)kept, first_slice_ahead(simulation, made, 0));
    simulation->populations[species].injector = made;
    return made->programs != NULL;
}

int32_t pic_injection_depth(const pic_simulation *simulation) {
    double depth = 1;
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_injector *box = simulation->populations[species].injector;
        if (box && box->speed != 0)
            depth = fmax(depth, 4 + ceil(fabs(box->speed) / simulation->setup.window.speed));
    }
    return (int32_t)fmin(depth, 1 << 30);
}

/* Where all ranks hold the whole grid, each makes a share. */
static row_range own_sites(const pic_simulation *simulation, const injection *of, int64_t sites) {
    const pic_slab *slab = &simulation->slab;
    const int first_axis = pic_slab_axis(simulation);
    if (!slab->cut)
        return ranks_share(sites, ranks_self());
    if (of->box.axis == first_axis)
        return (row_range){0, of->cell >= -1 && of->cell < slab->cells ? sites : 0};
    const int64_t each = sites / of->box.cells[first_axis];
    return (row_range){slab->first * each, slab->cells * each};
}

static bool inject_slice(pic_simulation *simulation, injection slice, int64_t sites) {
    pic_population *population = &simulation->populations[slice.species];
    pic_emission *entering = &population->entering;
    const row_range own = own_sites(simulation, &slice, sites);
    const size_t records = (size_t)(own.count * population->store.record_size);
    const size_t words = (size_t)own.count * sizeof(uint64_t);
    char *memory = pic_buffer_room(simulation, &entering->memory,
                                   records + words * (size_t)(1 + slice.attribute_count));
    const pic_range range = {(uint32_t)own.count, NULL, 16};
    double largest[3];
    TRY(memory);
    slice.first_site = own.first;
    slice.weights = (double *)(memory + records);
    slice.made = (pic_batch){memory, (uint64_t *)(memory + records + words)};
    TRY(pic_clear(simulation, slice.largest, sizeof largest) &&
        make_particles(simulation, range, slice) &&
        pic_copy(simulation, largest, slice.largest, sizeof largest));
    const bool has_any = largest[0] > 0;
    TRY(pic_widen_scales(simulation, slice.species, largest));
    if (!has_any)
        return true;
    slice.scale = population->scales.weight;
    *entering = (pic_emission){entering->memory, slice.made, own.count, -1, PIC_ABOVE};
    TRY(weigh_particles(simulation, pic_up_to(own.count), slice) &&
        pic_account_entering(simulation, slice.species));
    entering->count = 0;
    return pic_store_append(simulation, population, slice.made, own.count) &&
           pic_finish_migration(simulation);
}

bool pic_inject(pic_simulation *simulation, int species) {
    const pic_population *population = &simulation->populations[species];
    const pic_injector *box = population->injector;
    if (!box)
        return true;
    const int a = box->axis;
    const pic_axis *axis = &simulation->mesh.axes[a];
    const int64_t sites =
        (int64_t)box->cells[0] * box->cells[1] * box->cells[2] / box->cells[a] * box->per_cell;
    const double drift =
        box->speed * (double)(simulation->step + 1) * simulation->setup.dt / box->spacing[a];
    injection next = {.box = *box,
                      .attribute_count = population->store.attribute_count,
                      .charges = population->sweep.charges,
                      .masses = population->sweep.masses,
                      .species = species,
                      .charge = population->charge,
                      .mass = population->mass,
                      .fraction = drift - floor(drift),
                      .largest = (uint64_t *)simulation->moments};
    const int64_t first = box->first_slice;
    const int64_t end = first_slice_ahead(simulation, box, axis->moved);
    for (next.slice = silt_max(first_slice_ahead(simulation, box, axis->moved - 1), first);
         next.slice < end; next.slice++) {
        const double x = box->lower[a] + (double)next.slice * box->spacing[a];
        next.first_serial = (next.slice - first) * sites;
        next.cell = (double)next.slice + floor(drift) - axis->moved - axis->first;
        TRY(x + 2 * box->spacing[a] < box->box_lower[a] || x > box->box_upper[a] ||
            inject_slice(simulation, next, sites));
    }
    return true;
}

#endif
