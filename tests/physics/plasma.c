#include "plasma.h"

static double *numbers(int64_t count) { return arena_host((size_t)count * sizeof(double)); }

double axis_length(const silt_axis *axis) { return axis->upper - axis->lower; }

int64_t species_alive(const Species *species) {
    int64_t alive = 0;
    for (int64_t row = 0; row < species->rows; row++)
        alive += species->alive[row] != 0;
    return alive;
}

Plasma plasma_box(pic_solver_kind solver, silt_shape shape, silt_boundary boundary,
                  const int64_t cells[3]) {
    pic_setup setup = {.grid = SILT_GRID(.shape = shape),
                       .directions = {0, 1, 2},
                       .solver = solver,
                       .float64 = true,
                       .relativistic = solver != PIC_ELECTROSTATIC,
                       .c = 1,
                       .eps0 = 1};
    for (int axis = 0; axis < 3 && cells[axis] > 0; axis++) {
        const double lower = 0.7 * axis - 0.4;
        setup.grid.axes[setup.grid.dimensions++] = (silt_axis){
            cells[axis], lower, lower + SPACING * (double)cells[axis], boundary, SILT_NODE};
    }
    setup.dt = 0.99 * SPACING / sqrt(setup.grid.dimensions);
    return (Plasma){.setup = setup};
}

Species *plasma_add(Plasma *plasma, int64_t rows, double charge, double mass) {
    REQUIRE(plasma->setup.species_count < MAX_SPECIES, "too many species");
    Species *species = &plasma->species[plasma->setup.species_count++];
    *species = (Species){.rows = rows, .weight = numbers(rows), .charge = charge, .mass = mass};
    for (int direction = 0; direction < 3; direction++) {
        species->position[direction] = numbers(rows);
        species->momentum[direction] = numbers(rows);
    }
    return species;
}

void plasma_add_warm(Plasma *plasma, int64_t rows, double charge, double mass) {
    const pic_setup *setup = &plasma->setup;
    const Species *species = plasma_add(plasma, rows, charge, mass);
    for (int64_t row = 0; row < rows; row++) {
        species->weight[row] = 1 / (double)rows;
        for (int axis = 0; axis < setup->grid.dimensions; axis++) {
            const silt_axis *along = &setup->grid.axes[axis];
            species->position[setup->directions[axis]][row] =
                random_between(along->lower, along->upper);
            species->weight[row] *= axis_length(along);
        }
        for (int direction = 0; direction < 3; direction++)
            species->momentum[direction][row] = SPACING / sqrt(mass) * random_normal();
    }
}

static pic_setup with_walls(pic_setup setup) {
    for (int axis = 0; axis < setup.grid.dimensions; axis++)
        for (int side = 0; side < PIC_SIDES; side++) {
            if (setup.walls[axis][side] == 0)
                setup.walls[axis][side] = (pic_wall)setup.grid.axes[axis].boundary;
            if (setup.field_walls[axis][side] == 0)
                setup.field_walls[axis][side] = setup.walls[axis][side];
        }
    return setup;
}

void require_done(const Simulation *run, bool done) { REQUIRE(done, "%s", run->ctx->message); }

void simulation_append(const Simulation *run, int species, row_range rows) {
    const Species *own = &run->plasma.species[species];
    const double *attributes[] = {NULL, own->labels ? own->labels + rows.first : NULL};
    pic_particles particles = {.count = rows.count,
                               .first_id = (uint64_t)rows.first,
                               .weight = own->weight + rows.first,
                               .attributes = attributes};
    for (int direction = 0; direction < 3; direction++) {
        particles.position[direction] = own->position[direction] + rows.first;
        particles.momentum[direction] = own->momentum[direction] + rows.first;
    }
    require_done(run, pic_append(run->handle, species, &particles));
}

Simulation simulation_start(const Plasma *plasma, const Backend *backend) {
    device *on = arena_host(sizeof *on);
    Simulation run = {arena_host(sizeof(context)), on, NULL, *plasma, backend};
    pic_species species[MAX_SPECIES];
    pic_setup setup = with_walls(plasma->setup);
    const bool has_walls =
        pic_has_field_wall(&setup, PIC_OPEN) || pic_has_field_wall(&setup, PIC_CONDUCTOR);
    name_call("on the %s in float%d", backend->name, plasma->setup.float64 ? 64 : 32);
    for (int i = 0; i < plasma->setup.species_count; i++)
        species[i] = (pic_species){.charge = plasma->species[i].charge,
                                   .mass = plasma->species[i].mass,
                                   .pusher = plasma->species[i].pusher,
                                   .neutralised = has_walls && !plasma->is_beam,
                                   .last_attribute = plasma->species[i].labels != NULL};
    setup.species = species;
    *run.ctx = (context){0};
    require_done(&run, device_open(run.ctx, backend->backend, on) &&
                           (run.handle = pic_create(run.ctx, on, &setup)));
    for (int i = 0; i < setup.species_count; i++)
        simulation_append(&run, i,
                          (row_range){0, plasma->species[i].rows - plasma->species[i].withheld});
    for (int i = 0; i < 3; i++) {
        if (plasma->electric[i])
            require_done(&run, pic_field_write(run.handle, "E", i, plasma->electric[i]));
        if (plasma->magnetic[i])
            require_done(&run, pic_field_write(run.handle, "B", i, plasma->magnetic[i]));
    }
    require_done(&run, pic_start(run.handle));
    return run;
}

void simulation_end(const Simulation *run) { context_discard(run->ctx); }

void simulation_advance(const Simulation *run, int64_t steps) {
    for (int64_t step = 0; step < steps; step++)
        require_done(run, pic_queue_step(run->handle));
    require_done(run, pic_wait(run->handle));
}

pic_measures simulation_measure(const Simulation *run) {
    pic_measures measures = {0};
    require_done(run, pic_measure(run->handle, &measures));
    return measures;
}

static void *on_host(const Backend *backend, const void *array, int64_t count) {
    void *copy = numbers(count);
    backend_copy(backend, copy, array, (size_t)count * sizeof(double));
    return copy;
}

static double *by_id(const Species *of, const uint64_t *ids, const double *observed,
                     int64_t count) {
    double *placed = numbers(of->rows);
    for (int64_t i = 0; i < count; i++)
        placed[ids[i]] = observed[i];
    return placed;
}

Species simulation_observe(const Simulation *run, int species) {
    const pic_setup *setup = &run->plasma.setup;
    const Backend *backend = run->backend;
    Species seen = run->plasma.species[species];
    const int64_t count = pic_own_count(run->handle, species);
    const size_t bytes = (size_t)count * sizeof(double) + 1;
    pic_observation into = {.attributes = backend_allocate(backend, 2 * bytes)};
    for (int axis = 0; axis < pic_space_axes(setup); axis++)
        into.position[pic_space_direction(setup, axis)] = backend_allocate(backend, bytes);
    for (int direction = 0; direction < 3; direction++)
        into.momentum[direction] = backend_allocate(backend, bytes);
    require_done(run, pic_observe(run->handle, species, &into));
    const uint64_t *ids = on_host(backend, into.attributes, count);
    seen.alive = arena_host((size_t)seen.rows);
    for (int64_t i = 0; i < count; i++)
        REQUIRE(ids[i] < (uint64_t)seen.rows && !seen.alive[ids[i]]++, "id %lu is new, or repeated",
                (unsigned long)ids[i]);
    if (seen.labels)
        seen.labels = by_id(&seen, ids, on_host(backend, into.attributes + count, count), count);
    for (int i = 0; i < 3; i++) {
        if (into.position[i])
            seen.position[i] = by_id(&seen, ids, on_host(backend, into.position[i], count), count);
        seen.momentum[i] = by_id(&seen, ids, on_host(backend, into.momentum[i], count), count);
    }
    return seen;
}

pic_layout field_layout(const pic_setup *setup, const char *field, int component) {
    const pic_setup whole = with_walls(*setup);
    return pic_field_layout(&whole, field, component);
}

int64_t field_samples(const pic_setup *setup, const char *field, int component) {
    const pic_layout layout = field_layout(setup, field, component);
    return layout.samples[0] * layout.plane_samples;
}

double *simulation_field(const Simulation *run, const char *field, int component) {
    double *values = numbers(field_samples(&run->plasma.setup, field, component));
    require_done(run, pic_field_read(run->handle, field, component, values));
    return values;
}

double total_energy(const pic_measures *measures) {
    return measures->kinetic_energy + measures->electric_energy + measures->magnetic_energy;
}

void require_same_particles(const pic_setup *setup, const Species *actual, const Species *expected,
                            double position_tolerance, double momentum_tolerance) {
    for (int64_t row = 0; row < expected->rows; row++) {
        const bool alive = !expected->alive || expected->alive[row];
        REQUIRE(!!actual->alive[row] == alive, "row %ld is %s", (long)row, alive ? "lost" : "left");
        for (int axis = 0; alive && axis < setup->grid.dimensions; axis++) {
            const silt_axis *along = &setup->grid.axes[axis];
            const double got = actual->position[setup->directions[axis]][row],
                         wanted = expected->position[setup->directions[axis]][row];
            const double period = along->boundary == SILT_PERIODIC ? axis_length(along) : INFINITY;
            REQUIRE(fabs(remainder(got - wanted, period)) <= position_tolerance &&
                        got >= (setup->modes > 0 && axis == 0 ? -along->upper : along->lower) -
                                   position_tolerance &&
                        got <= along->upper + position_tolerance,
                    "row %ld is at %.17g on axis %d, not %.17g", (long)row, got, axis, wanted);
        }
        for (int direction = 0; alive && direction < 3; direction++) {
            const double got = actual->momentum[direction][row],
                         wanted = expected->momentum[direction][row];
            REQUIRE(fabs(got - wanted) <= momentum_tolerance, "row %ld has u%c %.17g, not %.17g",
                    (long)row, "xyz"[direction], got, wanted);
        }
    }
}
