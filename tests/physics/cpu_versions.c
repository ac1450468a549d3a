/* The CPU steps whole pages of particles in vectors. Its base version takes them one by one, as a
 * GPU does, and every version must give the same bits. */
#include "plasma.h"

#include <string.h>

#include "support/vector_limits.h"

TestSuite(cpu_versions, .fini = arena_clear);

typedef struct Ending {
    Species particles;
    const double *electric[3];
} Ending;

static Ending run_to_the_end(const Plasma *plasma, int limit) {
    limit_vectors(limit);
    const Simulation run = simulation_start(plasma, &BACKENDS[CPU]);
    simulation_advance(&run, 3);
    Ending ending = {.particles = simulation_observe(&run, 0)};
    for (int component = 0; component < 3; component++)
        ending.electric[component] = simulation_field(&run, "E", component);
    simulation_end(&run);
    return ending;
}

static void check_versions(const Plasma *plasma) {
    const Ending expected = run_to_the_end(plasma, VECTOR_LIMITS - 1);
    for (int limit = 0; limit < VECTOR_LIMITS - 1; limit++) {
        const Ending actual = run_to_the_end(plasma, limit);
        require_same_particles(&plasma->setup, &actual.particles, &expected.particles, 0, 0);
        for (int c = 0; c < 3; c++)
            REQUIRE(memcmp(actual.electric[c], expected.electric[c],
                           (size_t)field_samples(&plasma->setup, "E", c) * sizeof(double)) == 0,
                    "component %d of E differs", c);
    }
    arena_clear();
}

static void speed_up(const Species *species, double factor, double drift) {
    for (int64_t row = 0; row < species->rows; row++)
        for (int direction = 0; direction < 3; direction++)
            species->momentum[direction][row] = factor * species->momentum[direction][row] + drift;
}

Test(cpu_versions, every_shape_solver_precision_and_dimension) {
    static const silt_shape shapes[] = {SILT_LINEAR, SILT_QUADRATIC, SILT_CUBIC};
    static const silt_boundary boundaries[] = {SILT_PERIODIC, SILT_REFLECT, SILT_OPEN};
    static const int64_t sizes[3][3] = {{600}, {20, 18}, {9, 4, 10}};
    for (int variant = 0; variant < 36; variant += (int)full_or_quick(1, 5)) {
        name_case("variant %d", variant);
        const bool yee = variant / 9 % 2;
        Plasma plasma =
            plasma_box(yee ? PIC_ELECTROMAGNETIC : PIC_ELECTROSTATIC, shapes[variant % 3],
                       boundaries[(variant + variant / 3) % 3], sizes[variant / 3 % 3]);
        plasma.setup.float64 = variant >= 18;
        plasma.setup.relativistic = variant % 4 != 0;
        plasma_add_warm(&plasma, 700, -1, 1);
        plasma.species[0].pusher = (pic_pusher)(variant / 2 % 3);
        if (plasma.setup.relativistic)
            speed_up(&plasma.species[0], 8, 0);
        check_versions(&plasma);
    }
}

Test(cpu_versions, cylindrical_grids) {
    static const silt_shape shapes[] = {SILT_LINEAR, SILT_QUADRATIC, SILT_CUBIC};
    for (int variant = 0; variant < 12; variant += (int)full_or_quick(1, 5)) {
        name_case("variant %d", variant);
        Plasma plasma =
            plasma_box(PIC_ELECTROMAGNETIC, shapes[variant % 3],
                       variant % 4 < 2 ? SILT_REFLECT : SILT_OPEN, (int64_t[]){8, 6, 0});
        pic_setup *setup = &plasma.setup;
        setup->modes = 1 + (variant + variant / 4) % 4;
        setup->directions[1] = 2;
        setup->grid.axes[0].lower = 0;
        setup->grid.axes[0].upper = 8 * SPACING;
        setup->walls[0][PIC_BELOW] = PIC_AXIS;
        setup->dt = 0.9 * pic_yee_limit(setup);
        setup->float64 = variant >= 6;
        plasma_add_warm(&plasma, 1500, -1, 1);
        for (int64_t row = 0; row < 1500; row++) {
            const double r = plasma.species[0].position[0][row], angle = random_between(0, 7);
            plasma.species[0].position[0][row] = r * cos(angle);
            plasma.species[0].position[1][row] = r * sin(angle);
        }
        speed_up(&plasma.species[0], 2, 0);
        check_versions(&plasma);
    }
}

/* A tile goes by pages from 64 particles on, and a page holds 128. A beam in so few cells overflows
 * narrow words, and leaves through the edge in greater numbers than are posted together. */
Test(cpu_versions, beams_of_few_and_many_particles) {
    static const int64_t counts[] = {63, 64, 127, 128, 129, 1500};
    for (int k = 0; k < 2 * COUNT_OF(counts); k++) {
        name_case("%lld particles", (long long)counts[k / 2]);
        Plasma plasma =
            plasma_box(PIC_ELECTROMAGNETIC, SILT_LINEAR, SILT_OPEN, (int64_t[]){2, 0, 0});
        plasma.setup.float64 = k % 2;
        plasma_add_warm(&plasma, counts[k / 2], -1, 1);
        speed_up(&plasma.species[0], 1, k % 4 < 2 ? 3 : -3);
        check_versions(&plasma);
    }
}

/* A page with a jump of more than a cell, and any page at a tiny dt, goes one by one. */
Test(cpu_versions, far_jumps_and_tiny_steps) {
    Plasma plasma =
        plasma_box(PIC_ELECTROSTATIC, SILT_LINEAR, SILT_PERIODIC, (int64_t[]){12, 9, 0});
    plasma_add_warm(&plasma, 900, -1, 1);
    plasma.species[0].momentum[0][5] = 7;
    check_versions(&plasma);
    for (int power = 15; power <= 17; power += 2) {
        plasma = plasma_box(PIC_ELECTROMAGNETIC, SILT_CUBIC, SILT_PERIODIC, (int64_t[]){3, 0, 0});
        plasma.setup.float64 = false;
        plasma.setup.dt = ldexp(SPACING, -power);
        plasma_add_warm(&plasma, 900, -1, 1);
        speed_up(&plasma.species[0], 1, 100);
        check_versions(&plasma);
    }
}
