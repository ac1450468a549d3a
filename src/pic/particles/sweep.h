/* What one pass over a species' particles does. */
#ifndef SILT_PIC_PARTICLES_SWEEP_H
#define SILT_PIC_PARTICLES_SWEEP_H

#include "pic/particles/patch.h"

typedef enum pic_action {
    PIC_ADVANCE, /* push, move, deposit, and post those that leave their tile */
    PIC_KICK,    /* push only */
    PIC_OBSERVE  /* push a copy to the positions' time, and report on it */
} pic_action;

/* The words that sums over particles take; see moments.c. */
enum { PIC_MOST_MOMENTS = 50, PIC_MOMENT_COPIES = 32 };

/* A species' expressions, in the grid's frame: planes 0 to 5 of the external E and B, and omega.
 * It is on the device. */
typedef struct pic_expressions {
    pic_program programs[PIC_PROGRAMS];
    double signs[PIC_PROGRAMS];
    double lower[3], spacing[3]; /* 0 on an axis that the grid lacks */
    double c;
} pic_expressions;

/* Vectors are in the grid's frame. */
typedef struct pic_sweep {
    pic_action action;
    bool deposits;           /* J when advancing on a Yee grid, else rho */
    int varying_count;       /* of the external fields' planes, those that have a program */
    uint32_t varying_planes; /* their numbers, in 4 bits each */
    pic_pusher pusher;       /* without relativity, all are Boris's */
    double kick;             /* the time that the push covers, in steps */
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
    bool is_polar; /* its first two cells are an angle and r */
} pic_probe;

/* A struct would be passed through memory. */
SILT_RARE double pic_evaluate_at(const pic_expressions *expressions, int program, double x0,
                                 double x1, double x2, double u0, double u1, double u2, double time,
                                 const uint64_t *attributes) {
    const double *lower = expressions->lower, *spacing = expressions->spacing, c = expressions->c;
    const double variables[PIC_VARIABLES] = {lower[0] + x0 * spacing[0],
                                             lower[1] + x1 * spacing[1],
                                             lower[2] + x2 * spacing[2],
                                             u0 * c,
                                             u1 * c,
                                             u2 * c,
                                             time};
    return expressions->signs[program] *
           pic_interpret(&expressions->programs[program], variables, attributes);
}

SILT_INLINE double pic_evaluate(const pic_expressions *expressions, int program, pic_probe at) {
    if (at.is_polar)
        pic_leave_polar(at.cells);
    return pic_evaluate_at(expressions, program, at.cells[0], at.cells[1], at.cells[2],
                           at.momentum[0], at.momentum[1], at.momentum[2], at.time, at.attributes);
}

SILT_INLINE int pic_varying_plane(const pic_sweep *sweep, int number) {
    return (int)(sweep->varying_planes >> 4 * number & 15);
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
