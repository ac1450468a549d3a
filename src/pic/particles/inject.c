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

/* The sites that a rank makes: runs of them, a period apart. Loops take them in groups, none of
 * which spans two runs. */
typedef struct site_runs {
    int64_t first, length, period, count, end; /* the last run stops at `end` */
    int64_t together, groups;                  /* the sites of a group, and the groups of a run */
} site_runs;

SILT_INLINE row_range sites_of(const site_runs *runs, int64_t group) {
    const int64_t start = runs->first + group / runs->groups * runs->period;
    const int64_t first = start + group % runs->groups * runs->together;
    const row_range sites = {
        first, silt_min(silt_min(start + runs->length, runs->end) - first, runs->together)};
    return sites;
}

/* Where a group's first particle goes in a batch, and its number among all of the box's. */
typedef struct group_start {
    int64_t place, serial;
} group_start;

typedef struct injection {
    pic_injector box;
    int attribute_count, charges, masses, species;
    double charge, mass;
    site_runs sites;
    int64_t first_group; /* that a loop takes */
    /* Added to a site's number, and to a particle's, for their random numbers. */
    int64_t first_random, first_serial, quiet_points;
    double cell, fraction; /* of the mesh, where a window's slice now starts */
    uint8_t *counts;       /* at the start: the particles in each group, */
    group_start *starts;   /* and then where they go */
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
                               double *variables, int64_t place, int64_t serial) {
    const pic_injector *box = &with->box;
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
    if (!with->starts)
        raise_largest(with, weight, charge, mass);
}

enum { GROUP_SITES = 16 };

PIC_LOOP(count_particles, injection) {
    const row_range sites = sites_of(&with->sites, with->first_group + index);
    double variables[PIC_VARIABLES] = {0}, largest = 0;
    int count = 0;
    for (int64_t number = sites.first; number < sites.first + sites.count; number++) {
        const double share = open_site(mesh, with, number, variables).share;
        count += share != 0;
        largest = fmax(largest, share);
    }
    with->counts[index] = (uint8_t)count;
    raise_largest(with, largest, with->charge, with->mass);
}

/* At the start, a group's particles are packed. A window's slice has a place for every site. */
PIC_LOOP(make_particles, injection) {
    const row_range sites = sites_of(&with->sites, with->first_group + index);
    group_start next = {index, with->first_serial + sites.first};
    double variables[PIC_VARIABLES] = {0};
    if (with->starts)
        next = with->starts[index];
    for (int64_t number = sites.first; number < sites.first + sites.count; number++) {
        const box_site site = open_site(mesh, with, number, variables);
        if (site.share != 0 || !with->starts)
            make_particle(mesh, with, &site, variables, next.place++, next.serial++);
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
    const int lacking = pic_first_axis(simulation);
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
    made->axis = pic_first_axis(simulation) + simulation->setup.window.axis;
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

/* The box's sites in the rank's slab. Where all ranks hold the whole grid, they take turns, so that
 * each gets a share of a small target too. */
static site_runs own_sites(const pic_simulation *simulation, const injection *of, int together) {
    enum { TURNS = 8 };
    const pic_injector *box = &of->box;
    const int along = simulation->cuts.axis;
    site_runs own = {.end = box->cells[0] * box->cells[1] * box->cells[2] * box->per_cell,
                     .together = together};
    if (simulation->is_cut) {
        const row_range slab = simulation->cuts.slabs[ranks_self()];
        int64_t plane = box->per_cell, first = silt_max(slab.first - box->first[along], 0);
        int64_t end = silt_min(slab.first + slab.count - box->first[along], box->cells[along]);
        for (int a = along + 1; a < 3; a++)
            plane *= box->cells[a];
        if (along == box->axis) { /* a window's slice lies across up to two cells */
            first = 0;
            end = of->cell >= -1 && of->cell < (double)slab.count;
        }
        own.first = first * plane;
        own.length = silt_max(end - first, 0) * plane;
        own.period = box->cells[along] * plane;
    } else {
        own.length = silt_divide_up(own.end, ranks_several() ? TURNS * ranks_count() : 1);
        own.first = own.length * ranks_self();
        own.period = own.length * ranks_count();
    }
    own.count = own.end > 0 ? silt_divide_up(own.end, own.period) : 0;
    own.groups = silt_divide_up(own.length, together);
    return own;
}

/* Those that have a site. */
static int64_t count_groups_of(const site_runs *own) {
    const int64_t left = silt_max(own->end - own->first, 0);
    return left == 0 ? 0
                     : left / own->period * own->groups +
                           silt_divide_up(silt_min(left % own->period, own->length), own->together);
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
                       .largest = simulation->largest};
}

static size_t batch_bytes(const pic_store *store, int64_t count) {
    return (size_t)count *
           ((size_t)store->record_size + sizeof(uint64_t) * (1 + (size_t)store->attribute_count));
}

static void lay_out_batch(const pic_store *store, char *memory, int64_t count, injection *into) {
    into->weights = (double *)(memory + count * store->record_size);
    into->made = (pic_batch){memory, (uint64_t *)(into->weights + count)};
}

static pic_range make_range(const injection *of, int64_t groups) {
    return (pic_range){(uint32_t)groups, NULL, 16 * (int)of->sites.together};
}

static bool inject_slice(pic_simulation *simulation, injection slice) {
    pic_population *population = &simulation->populations[slice.species];
    pic_emission *entering = &population->entering;
    slice.sites = own_sites(simulation, &slice, 1);
    const int64_t count = count_groups_of(&slice.sites);
    char *memory =
        pic_buffer_room(simulation, &entering->memory, batch_bytes(&population->store, count));
    double largest[3];
    TRY(memory);
    slice.first_random = FIRST_RANDOM_INDEX + slice.first_serial;
    lay_out_batch(&population->store, memory, count, &slice);
    TRY(pic_clear(simulation, slice.largest, sizeof largest) &&
        make_particles(simulation, make_range(&slice, count), slice) &&
        pic_copy(simulation, largest, slice.largest, sizeof largest));
    const bool has_any = largest[0] > 0;
    TRY(pic_widen_scales(simulation, slice.species, largest));
    if (!has_any)
        return true;
    slice.scale = population->scales.weight;
    *entering = (pic_emission){entering->memory, slice.made, count, -1, PIC_ABOVE};
    TRY(weigh_particles(simulation, pic_up_to(count), slice) &&
        pic_account_entering(simulation, slice.species));
    entering->count = 0;
    return pic_store_append(simulation, population, slice.made, count) &&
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
            inject_slice(simulation, next));
    }
    return true;
}

/* ---- The start ---- */

enum { ROUND_GROUPS = 1 << 16 };

/* The rank's groups are counted, and then made, a round at a time. */
typedef struct filling {
    injection with;
    int64_t groups, particles;
    uint8_t *counts; /* by group, on the host */
    int64_t *runs;   /* by run: its particles, and then the box's before it */
} filling;

static pic_range open_round(filling *plan, int64_t first) {
    plan->with.first_group = first;
    return make_range(&plan->with, silt_min(plan->groups - first, ROUND_GROUPS));
}

static bool count_groups(pic_simulation *simulation, filling *plan) {
    context *ctx = simulation->ctx;
    injection *with = &plan->with;
    with->sites = own_sites(simulation, with, GROUP_SITES);
    plan->groups = count_groups_of(&with->sites);
    plan->counts = context_allocate_array(ctx, plan->groups, 1);
    plan->runs = context_allocate(ctx, (size_t)with->sites.count + 1, sizeof *plan->runs);
    plan->particles = 0;
    TRY(plan->counts && pic_clear(simulation, with->largest, sizeof(pic_scales)));
    for (int64_t first = 0; first < plan->groups; first += ROUND_GROUPS) {
        const pic_range round = open_round(plan, first);
        TRY(count_particles(simulation, round, *with) &&
            pic_copy(simulation, plan->counts + first, with->counts, round.count));
    }
    for (int64_t run = 0, group = 0; run < with->sites.count; plan->particles += plan->runs[run++])
        for (; group < silt_min((run + 1) * with->sites.groups, plan->groups); group++)
            plan->runs[run] += plan->counts[group];
    return true;
}

/* A group's particles count in the cell of one of its sites, which changes from group to group. */
static bool make_way(pic_simulation *simulation, filling *plan) {
    const workload work = pic_open_workload(simulation);
    const pic_injector *box = &plan->with.box;
    bool moved;
    for (int64_t group = 0; group < plan->groups && !box->frozen; group++) {
        if (plan->counts[group] == 0)
            continue;
        const row_range sites = sites_of(&plan->with.sites, group);
        int64_t rest = sites.first + partition_scatter((uint32_t)group) % sites.count;
        next_digit(&rest, box->per_cell);
        for (int a = 2; a >= 0; a--)
            workload_add(&work, a, box->first[a] + next_digit(&rest, box->cells[a]),
                         plan->counts[group]);
    }
    return pic_make_way(simulation, &work, &moved) && (!moved || count_groups(simulation, plan));
}

/* In the order of the box's sites, all ranks' first runs come before their second ones. */
static bool number_runs(pic_simulation *simulation, filling *plan) {
    context *ctx = simulation->ctx;
    const int64_t runs = plan->with.sites.count;
    int64_t *up_to = context_allocate(ctx, 2 * (size_t)runs + 1, sizeof *up_to),
            *all = up_to + runs;
    memcpy(up_to, plan->runs, (size_t)runs * sizeof *up_to);
    memcpy(all, plan->runs, (size_t)runs * sizeof *all);
    TRY(ranks_scan(ctx, up_to, runs) && ranks_reduce(ctx, all, runs, RANKS_SUM_INTEGERS));
    plan->with.quiet_points = 0;
    for (int64_t run = 0; run < runs; plan->with.quiet_points += all[run++])
        plan->runs[run] = plan->with.quiet_points + up_to[run] - plan->runs[run];
    return true;
}

static bool fill_groups(pic_simulation *simulation, filling *plan) {
    context *ctx = simulation->ctx;
    injection *with = &plan->with;
    pic_population *population = &simulation->populations[with->species];
    const int64_t groups = silt_min(plan->groups, ROUND_GROUPS);
    const int64_t most = silt_min(plan->particles, groups * GROUP_SITES);
    char *memory =
        device_allocate(ctx, &simulation->device, 1, batch_bytes(&population->store, most));
    group_start *starts = context_allocate_array(ctx, groups, sizeof *starts);
    with->starts = device_allocate(ctx, &simulation->device, groups, sizeof *starts);
    with->scale = population->scales.weight;
    TRY(memory && starts && with->starts && pic_reserve(simulation, population, plan->particles));
    lay_out_batch(&population->store, memory, most, with);
    for (int64_t first = 0; first < plan->groups; first += ROUND_GROUPS) {
        const pic_range round = open_round(plan, first);
        int64_t count = 0;
        for (uint32_t k = 0; k < round.count; count += plan->counts[first + k++]) {
            int64_t *serial = &plan->runs[(first + k) / with->sites.groups];
            starts[k] = (group_start){count, *serial};
            *serial += plan->counts[first + k];
        }
        TRY(count == 0 ||
            (pic_copy(simulation, with->starts, starts, round.count * sizeof *starts) &&
             make_particles(simulation, round, *with) &&
             weigh_particles(simulation, pic_up_to(count), *with) &&
             pic_store_append(simulation, population, with->made, count)));
    }
    return pic_finish_migration(simulation);
}

/* So that the caller may load the species in another way. */
static bool empty_again(pic_simulation *simulation, pic_population *population) {
    population->scales = (pic_scales){0};
    return pic_store_empty(simulation, population) &&
           pic_clear(simulation, simulation->mesh.faults, sizeof(pic_faults)) &&
           pic_reserve(simulation, population, 0);
}

bool pic_fill(pic_simulation *simulation, int species, const pic_box *box, bool *is_valid) {
    context *ctx = simulation->ctx;
    pic_population *population = &simulation->populations[species];
    const struct cleanup *mark = ctx->cleanups;
    const pic_injector whole = describe_box(simulation, species, box);
    filling plan = {.with = injection_of(simulation, species, &whole)};
    double largest[3];
    for (int a = pic_first_axis(simulation); a < 3; a++) {
        const row_range cells =
            pic_box_cells(&simulation->setup.grid.axes[a - pic_first_axis(simulation)],
                          whole.box_lower[a], whole.box_upper[a]);
        plan.with.box.first[a] = cells.first;
        plan.with.box.cells[a] = cells.count;
    }
    plan.with.counts = device_allocate(ctx, &simulation->device, ROUND_GROUPS, 1);
    simulation->has_rho = false;
    TRY(whole.programs && plan.with.counts && count_groups(simulation, &plan) &&
        (!simulation->is_cut || make_way(simulation, &plan)) && number_runs(simulation, &plan) &&
        pic_copy(simulation, largest, simulation->largest, sizeof largest) &&
        pic_widen_scales(simulation, species, largest) && fill_groups(simulation, &plan));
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
