/* Crowds of particles that change tile at once. Their charge is too faint to deflect them, so each
 * must end on a straight line, while Gauss's residual, which is relative, still tests the current.
 */
#include "plasma.h"

TestSuite(migration, .fini = arena_clear);

enum { TILE = 8 }; /* cells an axis, in 3-D */

static const double FAINT = 1e-18;

static void meet_walls(const pic_setup *setup, int axis, double *position, double *momentum,
                       uint8_t *alive) {
    const silt_axis *along = &setup->grid.axes[axis];
    while (*position < along->lower || *position > along->upper) {
        const int side = *position < along->lower ? PIC_BELOW : PIC_ABOVE;
        const int wall =
            setup->walls[axis][side] ? (int)setup->walls[axis][side] : (int)along->boundary;
        *alive &= wall != PIC_OPEN;
        if (wall != PIC_REFLECT)
            return;
        *position = 2 * (side == PIC_BELOW ? along->lower : along->upper) - *position;
        *momentum = -*momentum;
    }
}

static Species in_free_flight(const Plasma *plasma, double time) {
    const Species *start = &plasma->species[0];
    Species end = *start;
    end.alive = arena_host((size_t)start->rows);
    for (int axis = 0; axis < 3; axis++) {
        end.position[axis] = arena_host((size_t)start->rows * sizeof(double));
        end.momentum[axis] = arena_host((size_t)start->rows * sizeof(double));
    }
    for (int64_t row = 0; row < start->rows; row++) {
        double squares = 1;
        for (int direction = 0; direction < 3 && plasma->setup.relativistic; direction++)
            squares += pow(start->momentum[direction][row], 2);
        end.alive[row] = 1;
        for (int axis = 0; axis < 3; axis++) {
            double *position = &end.position[axis][row], *momentum = &end.momentum[axis][row];
            *momentum = start->momentum[axis][row];
            *position = start->position[axis][row] + time * *momentum / sqrt(squares);
            meet_walls(&plasma->setup, axis, position, momentum, &end.alive[row]);
        }
    }
    return end;
}

static void check_flight(Plasma plasma, int64_t looks, int64_t steps_between) {
    FOR_BACKENDS(backend) {
        for (int bits = 64; bits >= 32; bits -= 32) {
            plasma.setup.float64 = bits == 64;
            const Simulation run = simulation_start(&plasma, backend);
            for (int64_t look = 1; look <= looks; look++) {
                simulation_advance(&run, steps_between);
                const pic_measures now = simulation_measure(&run);
                const Species seen = simulation_observe(&run, 0);
                const Species expected =
                    in_free_flight(&plasma, (double)(look * steps_between) * plasma.setup.dt);
                const double tolerance = bits == 64 ? 1e-8 : 1e-4;
                REQUIRE(now.particles == species_alive(&expected), "%ld particles are left",
                        (long)now.particles);
                const double left = (double)(plasma.species[0].rows - now.particles);
                REQUIRE(fabs(now.flows[PIC_CHARGE_OUT] / FAINT + left) <= 1e-6 * left,
                        "%g particles left with a charge of %g", left, now.flows[PIC_CHARGE_OUT]);
                REQUIRE(now.gauss_residual <= (bits == 64 ? 1e-13 : 1e-5), "Gauss's residual is %g",
                        now.gauss_residual);
                require_same_particles(&plasma.setup, &seen, &expected, tolerance, tolerance);
            }
            simulation_end(&run);
        }
    }
}

static void place(Plasma *plasma, int64_t row, int axis, double in_cells, double momentum) {
    const Species *species = &plasma->species[0];
    species->position[axis][row] = plasma->setup.grid.axes[axis].lower + SPACING * in_cells;
    species->momentum[axis][row] = momentum;
    species->weight[row] = FAINT;
}

Test(migration, a_relativistic_beam_crosses_an_empty_box) {
    static const double drift[] = {20, -12, 7};
    Plasma plasma =
        plasma_box(PIC_ELECTROMAGNETIC, SILT_QUADRATIC, SILT_PERIODIC, (int64_t[]){32, 28, 24});
    const int64_t rows = plasma_add(&plasma, full_or_quick(10000, 2000), -1, 1)->rows;
    for (int64_t row = 0; row < rows; row++)
        for (int axis = 0; axis < 3; axis++)
            place(&plasma, row, axis, random_between(2, 5), drift[axis] + random_between(-1, 1));
    check_flight(plasma, full_or_quick(5, 1), 20);
}

static Plasma tiled_box(pic_solver_kind solver) {
    Plasma plasma = plasma_box(solver, SILT_LINEAR, SILT_PERIODIC, (int64_t[]){24, 24, 24});
    plasma_add(&plasma, full_or_quick(40000, 4000), -1, 1);
    return plasma;
}

/* Each particle lies a tenth of a cell or less from a tile's corner, and flies through it. */
static void check_corners(int64_t corners_an_axis) {
    const pic_solver_kind solvers[] = {PIC_NO_SOLVER, PIC_ELECTROSTATIC, PIC_ELECTROMAGNETIC};
    for (int i = 0; i < COUNT_OF(solvers); i++) {
        name_case("solver %d", solvers[i]);
        Plasma plasma = tiled_box(solvers[i]);
        const bool converges = corners_an_axis == 1;
        for (int64_t row = 0; row < plasma.species[0].rows; row++)
            for (int axis = 0; axis < 3; axis++) {
                const double side = random_chance(0.5) ? 1 : -1, gap = random_between(0.01, 0.1);
                const double face = converges ? TILE * (1.5 + side / 2)
                                              : TILE * (double)random_below(corners_an_axis);
                place(&plasma, row, axis, face + side * gap, -side * random_between(0.4, 0.5));
            }
        check_flight(plasma, 3, 1);
        arena_clear();
    }
}

Test(migration, every_particle_changes_tile_in_one_step) { check_corners(3); }
Test(migration, every_particle_enters_one_empty_tile) { check_corners(1); }

/* The steps after the second are queued without a wait, so a GPU meets these crowds by itself. Some
 * of them leave the box. Their shares of the species need odd and even numbers of rounds. */
Test(migration, a_crowd_changes_tile_while_the_host_runs_ahead) {
    for (int eighths = 2; eighths <= 8; eighths += 3) {
        name_case("%d eighths", eighths);
        Plasma plasma = tiled_box(eighths == 5 ? PIC_ELECTROSTATIC : PIC_ELECTROMAGNETIC);
        plasma.setup.grid.axes[1].boundary = SILT_OPEN;
        const double momentum = 0.4,
                     cells_a_step = plasma.setup.dt / SPACING * momentum /
                                    (plasma.setup.relativistic ? hypot(1, momentum) : 1);
        for (int64_t row = 0; row < plasma.species[0].rows; row++) {
            const double edge = (double)(TILE * (1 + random_below(3)));
            place(&plasma, row, 0, random_between(0, 24), 0);
            place(&plasma, row, 1, edge - random_between(3.1, 3.9) * cells_a_step,
                  row % 8 < eighths ? momentum : 0);
            place(&plasma, row, 2, random_between(0, 24), 0);
        }
        check_flight(plasma, 1, 7);
        arena_clear();
    }
}

/* A block lists only so many that leave. */
Test(migration, most_of_a_million_change_tile_at_once) {
    Plasma plasma =
        plasma_box(PIC_ELECTROMAGNETIC, SILT_LINEAR, SILT_PERIODIC, (int64_t[]){24, 24, 24});
    const int64_t rows = plasma_add(&plasma, full_or_quick(900000, 5000), -1, 1)->rows;
    for (int64_t row = 0; row < rows; row++)
        for (int axis = 0; axis < 3; axis++)
            place(&plasma, row, axis,
                  axis == 2 ? TILE - random_between(0.01, 0.1) : random_between(0, 24), 0.4);
    check_flight(plasma, 1, 2);
}

Test(migration, particles_jump_several_tiles_and_periods) {
    const pic_solver_kind solvers[] = {PIC_NO_SOLVER, PIC_ELECTROSTATIC};
    for (int i = 0; i < COUNT_OF(solvers); i++) {
        name_case("solver %d", solvers[i]);
        Plasma plasma = tiled_box(solvers[i]);
        plasma.setup.dt = 20;
        for (int64_t row = 0; row < plasma.species[0].rows; row++)
            for (int axis = 0; axis < 3; axis++)
                place(&plasma, row, axis, random_between(0, 24), random_between(-0.5, 0.5));
        check_flight(plasma, 2, 1);
        arena_clear();
    }
}

Test(migration, walls_mirror_or_remove_particles) {
    for (int variant = 0; variant < 4; variant++) {
        name_case("variant %d", variant);
        Plasma plasma = plasma_box(variant / 2 ? PIC_ELECTROMAGNETIC : PIC_NO_SOLVER, SILT_CUBIC,
                                   SILT_REFLECT, (int64_t[]){9, 12, 10});
        plasma.setup.grid.axes[1].boundary = variant % 2 ? SILT_OPEN : SILT_REFLECT;
        const int64_t rows = plasma_add(&plasma, 200, -1, 1)->rows;
        for (int64_t row = 0; row < rows; row++)
            for (int axis = 0; axis < 3; axis++)
                place(&plasma, row, axis, random_between(0, 9), random_between(-2, 2));
        check_flight(plasma, full_or_quick(3, 1), 13);
    }
}

/* Without a solver, some cross the whole box and back in one step. */
Test(migration, the_sides_of_an_axis_may_differ) {
    for (int variant = 0; variant < 4; variant++) {
        name_case("variant %d", variant);
        Plasma plasma = plasma_box(variant / 2 ? PIC_ELECTROMAGNETIC : PIC_NO_SOLVER,
                                   SILT_QUADRATIC, SILT_REFLECT, (int64_t[]){9, 12, 10});
        plasma.setup.walls[variant % 3][variant % 2] = PIC_OPEN;
        plasma.setup.dt *= variant / 2 ? 1 : 30;
        const int64_t rows = plasma_add(&plasma, 200, -1, 1)->rows;
        for (int64_t row = 0; row < rows; row++)
            for (int axis = 0; axis < 3; axis++)
                place(&plasma, row, axis, random_between(0, 9), random_between(-2, 2));
        check_flight(plasma, 2, variant / 2 ? 13 : 1);
    }
}

static Plasma labelled_crowd(int64_t rows) {
    Plasma plasma =
        plasma_box(PIC_ELECTROMAGNETIC, SILT_LINEAR, SILT_PERIODIC, (int64_t[]){20, 17, 9});
    Species *species = plasma_add(&plasma, rows, -1, 1);
    species->labels = arena_host((size_t)rows * sizeof(double));
    for (int64_t row = 0; row < rows; row++) {
        species->labels[row] = random_normal();
        for (int axis = 0; axis < 3; axis++)
            place(&plasma, row, axis, random_between(0, 9), random_between(-2, 2));
    }
    return plasma;
}

static void require_flight_and_labels(const Simulation *run, const Species *expected) {
    const Species seen = simulation_observe(run, 0);
    require_same_particles(&run->plasma.setup, &seen, expected, 1e-8, 1e-8);
    REQUIRE(pic_count(run->handle, 0) == species_alive(expected), "%ld particles are counted",
            (long)pic_count(run->handle, 0));
    for (int64_t row = 0; row < seen.rows; row++)
        REQUIRE(!seen.alive[row] || seen.labels[row] == expected->labels[row],
                "row %ld has another's label", (long)row);
}

/* The later ones are far heavier, so the quantum must grow with the pool. */
Test(migration, particles_are_appended_to_a_running_simulation) {
    enum { FIRST = 300, BATCHES = 3, STEPS = 4 };
    const int64_t batch = full_or_quick(5000, 700);
    Plasma plasma = labelled_crowd(FIRST + BATCHES * batch);
    Species *species = &plasma.species[0];
    species->withheld = BATCHES * batch;
    for (int64_t row = 0; row < FIRST; row++)
        species->weight[row] *= 1e-6;
    FOR_BACKENDS(backend) {
        const Simulation run = simulation_start(&plasma, backend);
        const Species expected = in_free_flight(&plasma, (BATCHES + 1) * STEPS * plasma.setup.dt);
        for (int k = 0; k < BATCHES; k++) {
            const row_range rows = {FIRST + k * batch, batch};
            const Species late = in_free_flight(&plasma, (BATCHES - k) * STEPS * plasma.setup.dt);
            for (int axis = 0; axis < 3; axis++)
                memcpy(expected.position[axis] + rows.first, late.position[axis] + rows.first,
                       (size_t)batch * sizeof(double));
            simulation_advance(&run, STEPS);
            simulation_append(&run, 0, rows);
        }
        simulation_advance(&run, STEPS);
        require_flight_and_labels(&run, &expected);
        const double *rho = simulation_field(&run, "rho", 0);
        double charge = 0;
        for (int64_t i = 0; i < field_samples(&plasma.setup, "rho", 0); i++)
            charge +=
                rho[i] * pow(SPACING, 3) / (-FAINT * (FIRST * 1e-6 + BATCHES * (double)batch));
        REQUIRE(fabs(charge - 1) <= 1e-12, "rho holds %.17g of the charge", charge);
        simulation_end(&run);
    }
}

Test(migration, more_particles_are_removed_than_the_outbox_holds) {
    const Plasma plasma = labelled_crowd(full_or_quick(20000, 3000));
    const size_t rows = (size_t)plasma.species[0].rows;
    FOR_BACKENDS(backend) {
        const Simulation run = simulation_start(&plasma, backend);
        const Species expected = in_free_flight(&plasma, 6 * plasma.setup.dt);
        const pic_observation into = {.attributes = backend_allocate(backend, 16 * rows)};
        uint64_t *ids = arena_host(8 * rows);
        uint8_t *mask = arena_host(rows), *on_device = backend_allocate(backend, rows);
        simulation_advance(&run, 3);
        require_done(&run, pic_observe(run.handle, 0, &into));
        backend_copy(backend, ids, into.attributes, 8 * rows);
        for (size_t i = 0; i < rows; i++) {
            mask[i] = ids[i] % 3 != 0;
            expected.alive[ids[i]] = !mask[i];
        }
        backend_copy(backend, on_device, mask, rows);
        require_done(&run, pic_remove(run.handle, 0, on_device));
        simulation_advance(&run, 3);
        require_flight_and_labels(&run, &expected);
        simulation_end(&run);
    }
}

Test(migration, a_particle_creeps_through_a_periodic_seam) {
    Plasma plasma =
        plasma_box(PIC_ELECTROMAGNETIC, SILT_LINEAR, SILT_PERIODIC, (int64_t[]){4, 0, 0});
    plasma_add(&plasma, 1, -1, 1);
    place(&plasma, 0, 0, 0, -1e-9 * SPACING / plasma.setup.dt);
    check_flight(plasma, 2, full_or_quick(500, 5));
}
