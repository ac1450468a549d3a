/* A simulation that a test runs in its own process. Arrays are in the arena. */
#ifndef SILT_TESTS_PHYSICS_PLASMA_H
#define SILT_TESTS_PHYSICS_PLASMA_H

#include <math.h>

#include "pic/pic.h"
#include "support/arena.h"
#include "support/backend.h"
#include "support/expect.h"
#include "support/random.h"

enum { MAX_SPECIES = 2 };

/* The Debye length of a warm plasma, and so its thermal speed too. */
#define SPACING 0.1

typedef struct Species {
    int64_t rows;
    double *position[3], *momentum[3], *weight; /* by direction */
    uint8_t *alive;                             /* of an observed one */
    double charge, mass;
} Species;

typedef struct Plasma {
    pic_setup setup;
    Species species[MAX_SPECIES];
    const double *electric[3], *magnetic[3]; /* at the start; NULL means 0 */
} Plasma;

typedef struct Simulation {
    pic_simulation *handle;
    Plasma plasma;
    const Backend *backend;
} Simulation;

/* Empty, in normalized units and float64, with dt at 0.99 of the Yee limit. The axes end at the
 * first size that is 0. */
Plasma plasma_box(pic_solver solver, silt_shape shape, silt_boundary boundary,
                  const int64_t cells[3]);

/* Its particles are at the origin, at rest and weightless. */
Species *plasma_add(Plasma *plasma, int64_t rows, double charge, double mass);

/* Of density 1, at random positions, with a thermal u of SPACING/sqrt(mass). */
void plasma_add_warm(Plasma *plasma, int64_t rows, double charge, double mass);

double axis_length(const silt_axis *axis);
int64_t species_alive(const Species *species);

Simulation simulation_start(const Plasma *plasma, const Backend *backend);
void simulation_advance(const Simulation *run, int64_t steps);
pic_measures simulation_measure(const Simulation *run);
Species simulation_observe(const Simulation *run, int species);
int64_t field_samples(const pic_setup *setup, pic_field field, int component);
double *simulation_field(const Simulation *run, pic_field field, int component);

double total_energy(const pic_measures *measures);

/* Each row of `actual` is alive where `expected`'s is, and within the tolerances of it, give or
 * take whole periods. */
void require_same_particles(const pic_setup *setup, const Species *actual, const Species *expected,
                            double position_tolerance, double momentum_tolerance);

#endif
