/* A box's plasma, made on the device: all of it at the start, and then what a moving window meets,
 * one slice of cells at a time.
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
    int64_t first[3], cells[3]; /* whose sites are numbered, in C order */
    int directions[3], axis;    /* the latter is the window's, or -1 at the start */
    const double *shifts;       /* of a cylindrical grid's quiet sites; see pic_lattice_shifts */
    double speed;               /* along that axis */
    int64_t first_slice;        /* that the run did not start with, or has lost a part of */
} pic_injector;

typedef struct injection {
    pic_injector box;
    int attribute_count, charges, masses, species;
    double charge, mass;
    int64_t first_site, end_site; /* that a loop takes */
    /* Added to a site's number, and to a particle's, for their random numbers. */
    int64_t first_random, first_serial, quiet_points;
    double cell, fraction; /* of the mesh, where a window's slice now starts */
    uint32_t *rows;        /* at the start: the particles in each group of sites, or before it */
    pic_batch made;
    double *weights; /* the scale that they are held over is known only afterwards */
    double scale;
    uint64_t *largest; /* the bits of a pic_scales */
} injection;

SILT_RARE double value_of_program(const pic_program *program, const double *variables,
                                  const uint64_t *attributes) {
    return pic_interpret(program, variables, attributes);
}

/* Takes the lowest digit off a number. 32-bit division is several times as fast. */
SILT_INLINE int64_t next_digit(int64_t *number, int64_t radix) {
    const int64_t whole = *number;
    *number = (whole | radix) >> 32 ? whole / radix : (uint32_t)whole / (uint32_t)radix;
    return whole - *number * radix;
}

typedef struct box_site {
    double fractions[3], share; /* a site without a share of the density has no particle */
    uint32_t cell;              /* packed, or PIC_GONE */
} box_site;

/* Also gives the position at t = 0. The site's share is 1, or on a cylindrical grid its radius. */
SILT_INLINE box_site place_site(const pic_mesh *mesh, const injection *with, int64_t site,
                                double *position) {
    const pic_injector *box = &with->box;
    const int64_t random = with->first_random + site;
    int64_t rest = site, within = next_digit(&rest, box->per_cell);
    const int64_t on_ring = box->quiet ? box->divisions[0] : 1;
    const int64_t round_ring = mesh->cylindrical ? next_digit(&within, on_ring) : 0;
    box_site placed = {{0, 0, 0}, 1, 0};
    SILT_UNROLL
    for (int a = 2; a >= 0; a--) {
        const pic_axis *axis = &mesh->axes[a];
        const bool along = a == box->axis;
        const int64_t whole = box->first[a] + next_digit(&rest, box->cells[a]);
        const int64_t division = box->quiet ? next_digit(&within, box->divisions[a]) : 0;
        double fraction =
            !pic_has_axis(mesh, a) ? 0
            : box->quiet
                ? ((double)division + 0.5) / (double)box->divisions[a]
                : pic_uniform(box->seed, PIC_POSITION_STREAMS + box->directions[a], random);
        double x = box->lower[a] + ((double)whole + fraction) * box->spacing[a];
        const bool is_in_box = x >= box->box_lower[a] && x < box->box_upper[a];
        if (mesh->cylindrical && a == 1) {
            placed.share = x;
            fraction += box->quiet ? box->shifts[whole * box->divisions[a] + division] : 0;
            x = ((double)whole + fraction) * box->spacing[a];
        }
        position[box->directions[a]] = x;
        if (box->axis < 0 && pic_has_axis(mesh, a)) /* rounded as a row of a file is */
            fraction =
                fmin(fmax((x - box->lower[a]) / box->spacing[a] - (double)whole, 0.0), 1 - 0x1p-53);
        fraction += along ? with->fraction : 0;
        const double cell = (along ? with->cell : (double)(whole - axis->first)) + floor(fraction);
        const bool is_kept = is_in_box && cell >= 0 && cell < axis->cells;
        placed.cell |= is_kept ? pic_packed_along(axis, (int32_t)cell) : PIC_GONE;
        placed.fractions[a] = fraction - floor(fraction);
    }
    if (mesh->cylindrical) {
        double across[2] = {
            pic_angle_on_ring(box->seed, with->first_random + site / on_ring, round_ring, on_ring),
            position[0]};
        placed.fractions[0] = across[0];
        pic_leave_polar(across);
        position[0] = across[1];
        position[1] = across[0];
    }
    return placed;
}

/* Gives whether the expressions' values are valid. */
SILT_INLINE bool draw_momenta(const injection *with, int64_t serial, double *variables) {
    const pic_injector *box = &with->box;
    const int64_t random = (box->axis < 0 ? 0 : FIRST_RANDOM_INDEX) + serial;
    bool valid = true;
    SILT_ROLLED
    for (int i = 0; i < 3; i++) {
        const double spread =
            value_of_program(&box->programs[PIC_BOX_THERMAL + i], variables, NULL);
        double u = value_of_program(&box->programs[PIC_BOX_DRIFT + i], variables, NULL);
        if (spread != 0)
            u += spread * (box->quiet ? pic_quiet_normal(i, serial, with->quiet_points)
                                      : pic_normal(box->seed, PIC_MOMENTUM_STREAMS + i, random));
        variables[PIC_UX + i] = u;
        valid &= spread >= 0 && fabs(u) <= DBL_MAX;
    }
    return valid;
}

SILT_INLINE box_site open_site(const pic_mesh *mesh, const injection *with, int64_t number,
                               double *variables) {
    box_site site = place_site(mesh, with, number, variables);
    site.share *= site.cell < PIC_GONE
                      ? value_of_program(&with->box.programs[PIC_BOX_WEIGHT], variables, NULL)
                      : 0;
    return site;
}

SILT_INLINE void raise_largest(const injection *with, double weight, double charge, double mass) {
    silt_word_raise(&with->largest[0], silt_double_bits(fabs(weight)));
    silt_word_raise(&with->largest[1], silt_double_bits(fabs(weight * charge)));
    silt_word_raise(&with->largest[2], silt_double_bits(fabs(weight * mass)));
}

/* It leaves the place empty unless the particle is valid. */
SILT_INLINE void make_particle(const pic_mesh *mesh, const injection *with, const box_site *site,
                               double *variables, int64_t place) {
    const pic_injector *box = &with->box;
    const int64_t serial = with->first_serial + place;
    char *record = with->made.records + place * PIC_RECORD_REALS * pic_real_size(mesh);
    uint64_t *attributes = with->made.attributes + place * with->attribute_count;
    *pic_cell_in(mesh, record) = PIC_GONE;
    with->weights[place] = 0;
    if (site->share == 0)
        return;
    bool is_drawn =
        draw_momenta(with, serial, variables) && site->share > 0 && site->share <= DBL_MAX;
    attributes[0] = box->first_id + (uint64_t)serial;
    const uint64_t columns[] = {silt_double_bits(site->share),
                                silt_double_bits((double)attributes[0])};
    const pic_program *own = box->programs + PIC_BOX_OWN_WEIGHT;
    SILT_ROLLED
    for (int k = 1; k < with->attribute_count; k++)
        attributes[k] = silt_double_bits(value_of_program(&own[k], variables, columns));
    const double weight = value_of_program(own, variables, columns);
    const double charge = with->charge * pic_factor(attributes, with->charges);
    const double mass = with->mass * pic_factor(attributes, with->masses);
    const bool is_valid = fabs(weight) + fabs(charge) + mass <= DBL_MAX &&
                          (mass > 0 || (mass == 0 && (charge == 0 || box->frozen)));
    const double *u = variables + PIC_UX;
    if (box->axis < 0 && mesh->staggered && !mesh->relativistic)
        is_drawn &= sqrt(u[0] * u[0] + u[1] * u[1] + u[2] * u[2]) < mesh->c;
    if (!is_drawn || (!is_valid && !box->skips_invalid))
        mesh->faults->source = (uint32_t)with->species + 1;
    if (!is_drawn || !is_valid)
        return;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        pic_put(mesh, record, 0, a, site->fractions[a]);
        pic_put(mesh, record, 0, PIC_RECORD_MOMENTUM + a,
                box->frozen ? 0 : u[box->directions[a]] / mesh->c);
    }
    if (mesh->cylindrical)
        pic_put_angle(mesh, record, site->fractions[0]);
    *pic_cell_in(mesh, record) = site->cell;
    with->weights[place] = weight;
    if (!with->rows)
        raise_largest(with, weight, charge, mass);
}

enum { GROUP_SITES = 16 };

PIC_LOOP(count_particles, injection) {
    const int64_t first = with->first_site + (int64_t)index * GROUP_SITES;
    double variables[PIC_VARIABLES] = {0}, largest = 0;
    uint32_t count = 0;
    for (int64_t number = first; number < silt_min(first + GROUP_SITES, with->end_site); number++) {
        const double share = open_site(mesh, with, number, variables).share;
        count += share != 0;
        largest = fmax(largest, share);
    }
    with->rows[index] = count;
    raise_largest(with, largest, with->charge, with->mass);
}

/* At the start, a group's particles are packed. A window's slice has a place for every site. */
PIC_LOOP(make_particles, injection) {
    const int64_t together = with->rows ? GROUP_SITES : 1,
                  first = with->first_site + index * together;
    int64_t place = with->rows ? with->rows[index] : index;
    double variables[PIC_VARIABLES] = {0};
    for (int64_t number = first; number < silt_min(first + together, with->end_site); number++) {
        const box_site site = open_site(mesh, with, number, variables);
        if (site.share != 0 || !with->rows)
            make_particle(mesh, with, &site, variables, place++);
    }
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

/* Its programs are NULL after an error. */
static pic_injector describe_box(pic_simulation *simulation, int species, const pic_box *box) {
    const pic_population *population = &simulation->populations[species];
    const pic_frame *frame = &simulation->frame;
    const int lacking = pic_slab_axis(simulation);
    pic_injector made = {
        .programs = pic_place_programs(simulation, box->programs,
                                       PIC_BOX_OWN_WEIGHT + population->store.attribute_count),
        .per_cell = box->per_cell,
        .seed = box->seed,
        .quiet = box->quiet,
        .frozen = population->frozen,
        .axis = -1};
    for (int a = 0; a < 3; a++) {
        made.divisions[a] = a < lacking ? 1 : box->divisions[a - lacking];
        made.box_lower[a] = a < lacking ? -INFINITY : box->lower[a - lacking];
        made.box_upper[a] = a < lacking ? INFINITY : box->upper[a - lacking];
        made.lower[a] = frame->lower[a];
        made.spacing[a] = frame->spacing[a];
        made.cells[a] = frame->cells[a];
        made.directions[a] = frame->directions[a];
    }
    if (simulation->mesh.cylindrical && box->quiet) {
        const double *shifts =
            pic_lattice_shifts(simulation->ctx, &simulation->setup.grid, box->divisions[0]);
        made.divisions[0] = box->divisions[2];
        made.shifts =
            pic_place(simulation, shifts, frame->cells[1] * box->divisions[0], sizeof *shifts);
        made.programs = made.shifts ? made.programs : NULL;
    }
    return made;
}

bool pic_describe_injector(pic_simulation *simulation, int species) {
    const pic_box *box = simulation->setup.species[species].box;
    if (!box)
        return true;
    pic_injector *made = context_allocate(simulation->ctx, 1, sizeof *made);
    *made = describe_box(simulation, species, box);
    made->first_id = box->first_id;
    made->skips_invalid = box->skips_invalid;
    made->axis = pic_slab_axis(simulation) + simulation->setup.window.axis;
    made->speed = box->speed;
    const int along = made->axis;
    const double kept = fmax((double)made->cells[along] - cells_lost(simulation, made), 0);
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

static injection injection_of(const pic_simulation *simulation, int species,
                              const pic_injector *box) {
    const pic_population *population = &simulation->populations[species];
    return (injection){.box = *box,
                       .attribute_count = population->store.attribute_count,
                       .charges = population->sweep.charges,
                       .masses = population->sweep.masses,
                       .species = species,
                       .charge = population->charge,
                       .mass = population->mass,
                       .quiet_points = QUIET_POINTS,
                       .largest = (uint64_t *)simulation->reduced};
}

static size_t batch_bytes(const pic_store *store, int64_t count) {
    return (size_t)count *
           ((size_t)store->record_size + sizeof(uint64_t) * (1 + (size_t)store->attribute_count));
}

static void lay_out_batch(const pic_store *store, char *memory, int64_t count, injection *into) {
    into->weights = (double *)(memory + count * store->record_size);
    into->made = (pic_batch){memory, (uint64_t *)(into->weights + count)};
}

static pic_range make_range(int64_t sites, int together) {
    return (pic_range){(uint32_t)silt_divide_up(sites, together), NULL, 16 * together};
}

static bool inject_slice(pic_simulation *simulation, injection slice, int64_t sites) {
    pic_population *population = &simulation->populations[slice.species];
    pic_emission *entering = &population->entering;
    const row_range own = own_sites(simulation, &slice, sites);
    char *memory =
        pic_buffer_room(simulation, &entering->memory, batch_bytes(&population->store, own.count));
    double largest[3];
    TRY(memory);
    slice.first_site = own.first;
    slice.end_site = own.first + own.count;
    slice.first_random = FIRST_RANDOM_INDEX + slice.first_serial;
    slice.first_serial += own.first;
    lay_out_batch(&population->store, memory, own.count, &slice);
    TRY(pic_clear(simulation, slice.largest, sizeof largest) &&
        make_particles(simulation, make_range(own.count, 1), slice) &&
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
    const pic_injector *box = simulation->populations[species].injector;
    if (!box)
        return true;
    const int a = box->axis;
    const pic_axis *axis = &simulation->mesh.axes[a];
    const int64_t sites =
        box->cells[0] * box->cells[1] * box->cells[2] / box->cells[a] * box->per_cell;
    const double drift =
        box->speed * (double)(simulation->step + 1) * simulation->setup.dt / box->spacing[a];
    injection next = injection_of(simulation, species, box);
    next.fraction = drift - floor(drift);
    next.box.cells[a] = 1;
    const int64_t first = box->first_slice;
    const int64_t end = first_slice_ahead(simulation, box, axis->moved);
    for (int64_t slice = silt_max(first_slice_ahead(simulation, box, axis->moved - 1), first);
         slice < end; slice++) {
        const double x = box->lower[a] + (double)slice * box->spacing[a];
        next.box.first[a] = slice;
        next.first_serial = (slice - first) * sites;
        next.cell = (double)slice + floor(drift) - axis->moved - axis->first;
        TRY(x + 2 * box->spacing[a] < box->box_lower[a] || x > box->box_upper[a] ||
            inject_slice(simulation, next, sites));
    }
    return true;
}

/* ---- The start ---- */

enum { MOST_ROUND_SITES = 1 << 20, LEAST_ROUNDS_A_RANK = 8 };

/* The sites are taken in rounds. A slab's rounds follow one another. Where all ranks hold the whole
 * grid, they take turns, so that each gets a share of a small target too. */
typedef struct filling {
    injection with;
    row_range sites;      /* the slab's, or all */
    int64_t rounds, each; /* of one rank; sites in one */
    int64_t *before;      /* the particles before each round of any rank, and then all of them */
    uint32_t *rows;       /* the injection's, for all the rank's rounds, on the host */
} filling;

static filling plan_filling(pic_simulation *simulation, int species, const pic_box *given) {
    const pic_injector whole = describe_box(simulation, species, given);
    const pic_slab *slab = &simulation->slab;
    const int outer = pic_slab_axis(simulation);
    filling plan = {.with = injection_of(simulation, species, &whole)};
    pic_injector *box = &plan.with.box;
    int64_t layer = box->per_cell;
    for (int a = outer; a < 3; a++) {
        const row_range cells = pic_box_cells(&simulation->setup.grid.axes[a - outer],
                                              box->box_lower[a], box->box_upper[a]);
        box->first[a] = cells.first;
        box->cells[a] = cells.count;
        layer *= a > outer ? cells.count : 1;
    }
    const int64_t first = silt_max(slab->first - box->first[outer], 0);
    const int64_t end = silt_min(slab->first + slab->cells - box->first[outer], box->cells[outer]);
    plan.sites = (row_range){first * layer, silt_max(end - first, 0) * layer};
    const int64_t most =
        slab->cut ? silt_min(silt_divide_up(simulation->frame.cells[outer], ranks_count()),
                             box->cells[outer]) *
                        layer
                  : silt_divide_up(plan.sites.count, ranks_count());
    const int64_t groups = most / (ranks_several() ? LEAST_ROUNDS_A_RANK : 1) / GROUP_SITES + 1;
    plan.each = silt_min(groups * GROUP_SITES, MOST_ROUND_SITES);
    plan.rounds = silt_divide_up(most, plan.each);
    return plan;
}

/* Points the injection at one of the rank's rounds, and gives its number among all. */
static int64_t open_round(const pic_simulation *simulation, filling *plan, int64_t round) {
    const bool cut = simulation->slab.cut;
    const int64_t number =
        cut ? ranks_self() * plan->rounds + round : round * ranks_count() + ranks_self();
    const int64_t end = plan->sites.first + plan->sites.count;
    plan->with.first_site = silt_min(plan->sites.first + (cut ? round : number) * plan->each, end);
    plan->with.end_site = silt_min(plan->with.first_site + plan->each, end);
    return number;
}

static bool count_rounds(pic_simulation *simulation, filling *plan, int64_t *own) {
    const int64_t all = plan->rounds * ranks_count(), groups = plan->each / GROUP_SITES;
    double largest[3];
    TRY(pic_clear(simulation, plan->with.largest, sizeof largest));
    for (int64_t round = 0; round < plan->rounds; round++) {
        int64_t *count = &plan->before[open_round(simulation, plan, round) + 1];
        uint32_t *rows = plan->rows + round * groups;
        const pic_range range =
            make_range(plan->with.end_site - plan->with.first_site, GROUP_SITES);
        TRY(count_particles(simulation, range, plan->with) &&
            pic_copy(simulation, rows, plan->with.rows, range.count * sizeof *rows));
        for (uint32_t group = 0; group < range.count; group++) {
            *count += rows[group];
            rows[group] = (uint32_t)*count - rows[group];
        }
        *own += *count;
    }
    TRY(ranks_reduce(simulation->ctx, plan->before, all + 1, RANKS_SUM_INTEGERS));
    for (int64_t number = 0; number < all; number++)
        plan->before[number + 1] += plan->before[number];
    plan->with.quiet_points = plan->before[all];
    return pic_copy(simulation, largest, plan->with.largest, sizeof largest) &&
           pic_widen_scales(simulation, plan->with.species, largest);
}

static bool fill_rounds(pic_simulation *simulation, filling *plan) {
    pic_population *population = &simulation->populations[plan->with.species];
    injection *with = &plan->with;
    with->scale = population->scales.weight;
    for (int64_t round = 0; round < plan->rounds; round++) {
        const int64_t *before = &plan->before[open_round(simulation, plan, round)];
        const int64_t count = before[1] - before[0];
        const pic_range range = make_range(with->end_site - with->first_site, GROUP_SITES);
        with->first_serial = before[0];
        TRY(count == 0 ||
            (pic_copy(simulation, with->rows, plan->rows + round * plan->each / GROUP_SITES,
                      range.count * sizeof *plan->rows) &&
             make_particles(simulation, range, *with) &&
             weigh_particles(simulation, pic_up_to(count), *with) &&
             pic_store_append(simulation, population, with->made, count)));
    }
    return pic_finish_migration(simulation);
}

/* So that the caller may load the species in another way. */
static bool empty_again(pic_simulation *simulation, pic_population *population) {
    pic_store_release(simulation, population);
    population->scales = (pic_scales){0};
    return pic_clear(simulation, population->store.traffic, sizeof(pic_traffic)) &&
           pic_clear(simulation, simulation->mesh.faults, sizeof(pic_faults)) &&
           pic_reserve(simulation, population, 0);
}

bool pic_fill(pic_simulation *simulation, int species, const pic_box *box, bool *is_valid) {
    context *ctx = simulation->ctx;
    pic_population *population = &simulation->populations[species];
    const struct cleanup *mark = ctx->cleanups;
    filling plan = plan_filling(simulation, species, box);
    const int64_t groups = plan.each / GROUP_SITES;
    int64_t own = 0;
    char *memory =
        device_allocate(ctx, &simulation->device, 1, batch_bytes(&population->store, plan.each));
    plan.with.rows = device_allocate(ctx, &simulation->device, groups, sizeof *plan.rows);
    plan.rows = context_allocate_array(ctx, plan.rounds * groups, sizeof *plan.rows);
    TRY(plan.with.box.programs && memory && plan.with.rows && plan.rows);
    lay_out_batch(&population->store, memory, plan.each, &plan.with);
    plan.before =
        context_allocate(ctx, (size_t)(plan.rounds * ranks_count()) + 1, sizeof *plan.before);
    simulation->has_rho = false;
    TRY(count_rounds(simulation, &plan, &own) && pic_reserve(simulation, population, own) &&
        fill_rounds(simulation, &plan));
    int64_t faults = simulation->host_counters->faults.source;
    TRY(ranks_reduce(ctx, &faults, 1, RANKS_MAX_UNSIGNED));
    context_release_to(ctx, mark);
    *is_valid = faults == 0;
    return (*is_valid || empty_again(simulation, population)) && pic_count_particles(simulation);
}

row_range pic_box_cells(const silt_axis *along, double lower, double upper) {
    const double cells = (double)along->cells, spacing = (along->upper - along->lower) / cells;
    const double first = fmin(fmax(floor((lower - along->lower) / spacing), 0), cells);
    const double end = fmax(fmin(ceil((upper - along->lower) / spacing), cells), first);
    return (row_range){(int64_t)first, (int64_t)(end - first)};
}

#endif
