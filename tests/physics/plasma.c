#include "plasma.h"

static double *numbers(int64_t count) { return arena_host((size_t)count * sizeof(double)); }

double axis_length(const silt_axis *axis) { return axis->upper - axis->lower; }

int64_t species_alive(const Species *species) {
    int64_t alive = 0;
    for (int64_t row = 0; row < species->rows; row++)
        alive += species->alive[row] != 0;
    return alive;
}

Plasma plasma_box(pic_solver solver, silt_shape shape, silt_boundary boundary,
                  const int64_t cells[3]) {
    pic_setup setup = {.grid = SILT_GRID(.shape = shape),
                       .directions = {0, 1, 2},
                       .solver = solver,
                       .float64 = true,
                       .relativistic = solver != PIC_ELECTROSTATIC,
                       .self_field = true,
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

Simulation simulation_start(const Plasma *plasma, const Backend *backend) {
    Simulation run = {.plasma = *plasma, .backend = backend};
    silt_report report = SILT_REPORT();
    name_call("on the %s in float%d", backend->name, plasma->setup.float64 ? 64 : 32);
    run.plasma.setup.backend = backend->backend;
    require_ok(pic_create(&run.plasma.setup, &run.handle, &report), &report);
    for (int i = 0; i < plasma->setup.species_count; i++) {
        const Species *own = &plasma->species[i];
        pic_species species = {
            .rows = own->rows, .weight = own->weight, .charge = own->charge, .mass = own->mass};
        for (int direction = 0; direction < 3; direction++) {
            species.position[direction] = own->position[direction];
            species.momentum[direction] = own->momentum[direction];
        }
        require_ok(pic_species_load(run.handle, i, &species, &report), &report);
    }
    for (int i = 0; i < 3; i++) {
        if (plasma->electric[i])
            require_ok(pic_field_write(run.handle, PIC_E, i, plasma->electric[i], &report),
                       &report);
        if (plasma->magnetic[i])
            require_ok(pic_field_write(run.handle, PIC_B, i, plasma->magnetic[i], &report),
                       &report);
    }
    require_ok(pic_start(run.handle, &report), &report);
    return run;
}

void simulation_advance(const Simulation *run, int64_t steps) {
    silt_report report = SILT_REPORT();
    for (int64_t step = 0; step < steps; step++)
        require_ok(pic_step(run->handle, &report), &report);
}

pic_measures simulation_measure(const Simulation *run) {
    silt_report report = SILT_REPORT();
    pic_measures measures = {0};
    require_ok(pic_measure(run->handle, &measures, &report), &report);
    return measures;
}

static void *on_host(const Backend *backend, const void *array, size_t bytes) {
    void *copy = arena_host(bytes);
    backend_copy(backend, copy, array, bytes);
    return copy;
}

Species simulation_observe(const Simulation *run, int species) {
    const pic_setup *setup = &run->plasma.setup;
    Species seen = run->plasma.species[species];
    const size_t rows = (size_t)seen.rows, bytes = rows * sizeof(double);
    pic_observation into = {.alive = backend_allocate(run->backend, rows)};
    for (int axis = 0; axis < setup->grid.dimensions; axis++)
        into.position[setup->directions[axis]] = backend_allocate(run->backend, bytes);
    for (int direction = 0; direction < 3; direction++)
        into.momentum[direction] = backend_allocate(run->backend, bytes);
    silt_report report = SILT_REPORT();
    require_ok(pic_observe(run->handle, species, &into, &report), &report);
    seen.alive = on_host(run->backend, into.alive, rows);
    for (int direction = 0; direction < 3; direction++) {
        if (into.position[direction])
            seen.position[direction] = on_host(run->backend, into.position[direction], bytes);
        seen.momentum[direction] = on_host(run->backend, into.momentum[direction], bytes);
    }
    return seen;
}

int64_t field_samples(const pic_setup *setup, pic_field field, int component) {
    const pic_layout layout = pic_field_layout(setup, field, component);
    int64_t samples = 1;
    for (int axis = 0; axis < setup->grid.dimensions; axis++)
        samples *= layout.samples[axis];
    return samples;
}

double *simulation_field(const Simulation *run, pic_field field, int component) {
    double *values = numbers(field_samples(&run->plasma.setup, field, component));
    silt_report report = SILT_REPORT();
    require_ok(pic_field_read(run->handle, field, component, values, &report), &report);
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
                        got >= along->lower - position_tolerance &&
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
