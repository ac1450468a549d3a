/* What one pass over a species' particles does. */
#ifndef SILT_PIC_PARTICLES_SWEEP_H
#define SILT_PIC_PARTICLES_SWEEP_H

#include "pic/particles/patch.h"

typedef enum pic_action {
    PIC_ADVANCE, /* push, move, deposit, and post those that leave their tile */
    PIC_KICK,    /* push only */
    PIC_OBSERVE, /* push a copy to the positions' time, and report on it */
    PIC_EVICT    /* post those that an outbox had no room for */
} pic_action;

/* The words that sums over particles take; see moments.c. */
enum { PIC_MOST_MOMENTS = 48, PIC_MOMENT_COPIES = 32 };

/* A species' expressions, and what takes the grid's frame to theirs. It is on the device. */
typedef struct pic_expressions {
    pic_program programs[PIC_PROGRAMS];
    int directions[3];
    double lower[3], spacing[3]; /* 0 on an axis that the grid lacks */
    double c, handedness;
} pic_expressions;

/* Vectors are in the grid's frame. */
typedef struct pic_sweep {
    pic_action action;
    bool deposits; /* J when advancing on a Yee grid, else rho */
    bool evaluates_fields;
    pic_pusher pusher; /* without relativity, all are Boris's */
    double kick;       /* the time that the push covers, in steps */
    double time;
    double charge_over_mass;
    int charges, masses, phase; /* as in pic_species */
    /* A record's weight times these, or times the particle's own charge or mass, is at most 1. */
    double charge_share, mass_share;
    double uniform_fields[6];
    const pic_expressions *expressions;
    /* What PIC_OBSERVE writes for each of `count` particles; each may be NULL. */
    void *centred; /* u/c at the positions' time, in the run's precision */
    double *position[3], *momentum[3];
    uint64_t *attributes;
    int64_t count;
    double lower[3], upper[3], spacing[3];
} pic_sweep;

typedef struct pic_probe {
    double cells[3], momentum[3], time; /* the position in the whole grid's cells, and u/c */
    const uint64_t *attributes;
} pic_probe;

SILT_RARE double pic_evaluate(const pic_expressions *expressions, int program, pic_probe probe) {
    double variables[PIC_VARIABLES];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int direction = expressions->directions[a];
        variables[direction] = expressions->lower[a] + probe.cells[a] * expressions->spacing[a];
        variables[PIC_UX + direction] = probe.momentum[a] * expressions->c;
    }
    variables[PIC_TIME] = probe.time;
    return pic_interpret(&expressions->programs[program], variables, probe.attributes);
}

/* Planes 0 to 5 are E and B in the grid's frame. */
SILT_INLINE double pic_external_field(const pic_expressions *expressions, int plane,
                                      const pic_probe *probe) {
    const int program = plane / 3 * 3 + expressions->directions[plane % 3];
    if (expressions->programs[program].step_count == 0)
        return 0;
    return pic_evaluate(expressions, program, *probe) * (plane < 3 ? 1 : expressions->handedness);
}

/* A particle's own charge or mass; 1 where the species has one for all. */
SILT_INLINE double pic_factor(const uint64_t *attributes, int number) {
    return number ? silt_bits_double(attributes[number]) : 1;
}

SILT_INLINE double pic_charge_over_mass(const pic_sweep *sweep, const uint64_t *attributes) {
    if (!sweep->charges)
        return sweep->charge_over_mass;
    const double charge = pic_factor(attributes, sweep->charges);
    return charge == 0 ? 0 : charge / pic_factor(attributes, sweep->masses);
}

SILT_INLINE bool pic_sweep_gathers(const pic_mesh *mesh, const pic_sweep *sweep) {
    return mesh->width > 0 && sweep->kick != 0;
}

SILT_INLINE bool pic_sweep_makes_current(const pic_mesh *mesh, const pic_sweep *sweep) {
    return mesh->staggered && sweep->action == PIC_ADVANCE;
}

#endif
