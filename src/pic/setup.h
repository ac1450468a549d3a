/* What a simulation is asked to be. Valid as C11 and as HIP. */
#ifndef SILT_PIC_SETUP_H
#define SILT_PIC_SETUP_H

#include "pic/program.h"

#define PIC_PI 3.14159265358979323846 /* C11 has no M_PI */

enum { PIC_BELOW, PIC_ABOVE, PIC_SIDES };

/* What lies beyond one side of an axis. Both sides are periodic, or neither. */
typedef enum pic_wall {
    PIC_PERIODIC = SILT_PERIODIC,
    PIC_OPEN = SILT_OPEN,       /* takes particles; for fields, free space */
    PIC_REFLECT = SILT_REFLECT, /* mirrors particles */
    PIC_CONDUCTOR = PIC_REFLECT,
    PIC_NEIGHBOUR = -1, /* another rank's slab; never in a setup */
    PIC_AXIS = -2       /* below a cylindrical grid's r */
} pic_wall;

/* Whether the grid ends there. */
SILT_INLINE bool pic_is_wall(pic_wall side) {
    return side == PIC_OPEN || side == PIC_REFLECT || side == PIC_AXIS;
}

/* The real numbers that a sample holds for each component; 1 on a Cartesian grid, with no modes. */
SILT_INLINE int pic_terms_of(int modes) { return modes > 0 ? 2 * modes - 1 : 1; }

/* The angles at which a given field is sampled to find its terms. */
SILT_INLINE int pic_angles_of(int modes) { return 4 * modes; }

/* In cells. A neighbour's guard cells would reach past a thinner one. */
SILT_INLINE int pic_least_slab(silt_shape shape) { return shape == SILT_LINEAR ? 2 : 3; }

/* Checkpoints hold these numbers. */
typedef enum pic_solver_kind {
    PIC_NO_SOLVER,
    PIC_ELECTROSTATIC,
    PIC_ELECTROMAGNETIC,
    PIC_SOLVER_KINDS
} pic_solver_kind;

typedef enum pic_pusher { PIC_BORIS, PIC_VAY, PIC_HIGUERA_CARY } pic_pusher;

/* The external E and B in x, y, z order, and then the rate at which an amplitude turns. */
enum { PIC_OMEGA = 6, PIC_PROGRAMS };

/* A box's programs. They read the position, and give a site's weight, its mean u and its spread of
 * u. The particle's own weight and then its attributes follow. Those also read u, the site's weight
 * as attribute 0, and the id as attribute 1. */
enum { PIC_BOX_WEIGHT, PIC_BOX_DRIFT, PIC_BOX_THERMAL = 4, PIC_BOX_OWN_WEIGHT = 7 };

/* Plasma with the same number of sites in each cell. Those with a weight, and
 * within the bounds, become particles. */
typedef struct pic_box {
    const pic_program *programs;
    int64_t per_cell, divisions[3]; /* the lattice of a quiet start, by grid axis and then theta */
    double lower[3], upper[3];
    double speed; /* of the whole plasma, along the window's axis */
    uint64_t seed, first_id;
    bool quiet, skips_invalid;
} pic_box;

/* Each particle carries attributes of 64 bits. Number 0 is its id, and the others are float64. */
typedef struct pic_species {
    double charge, mass; /* of one physical particle; no mass, no charge */
    pic_pusher pusher;
    bool frozen;      /* it never moves, and needs no mass */
    bool neutralised; /* a fixed background cancels its initial charge */
    int last_attribute;
    /* The numbers of attributes that the step knows; 0 where there is none. */
    int charges, masses; /* both or neither: each particle's own, instead of those above */
    int phase;           /* falls by omega*dt in each step, with omega taken in its middle */
    pic_program programs[PIC_PROGRAMS]; /* evaluated at each particle in each step */
    const pic_box *box;                 /* NULL: a window brings none of it */
} pic_species;

/* Vectors are in x, y, z order, and the two that give directions have a length of 1. */
typedef struct pic_laser {
    int axis; /* of the grid, on which `plane` and `focus` lie */
    double plane, direction[3];
    double wavelength;    /* 0: the laser is `field`, and not the Gaussian pulse below */
    pic_program field[3]; /* E on the plane */
    double peak_field, duration, peak_time, phase, polarization[3], ellipticity;
    double waist; /* 0: a plane wave */
    double focus, center[3];
} pic_laser;

/* From `start` on, the grid moves up one of its axes. */
typedef struct pic_window {
    int axis;
    double speed, start; /* no speed, no window */
} pic_window;

typedef struct pic_setup {
    /* Its boundaries and centering are not read, nor its shape without a solver. */
    silt_grid grid;
    pic_wall walls[3][PIC_SIDES], field_walls[3][PIC_SIDES]; /* by grid axis */
    int layers[3][PIC_SIDES]; /* the cells of matched layer beyond a Yee grid's open walls */
    int filter[3];            /* its passes along each axis */
    pic_window window;        /* only on a Yee grid, like the lasers */
    int laser_count;
    const pic_laser *lasers; /* read only until the simulation has started */
    int directions[3];       /* of the grid's axes, all different: 0 for x, 1 for y, 2 for z */
    /* The azimuthal modes of a cylindrical grid, or 0. Its axes are r and z, and its directions are
     * those of x and z. */
    int modes;
    pic_solver_kind solver;
    bool float64, relativistic;
    /* For a run that release 0.1.0 began: all charge has the field that it would have at rest, and
     * an open wall neither holds a static field nor collects the clouds that cross it. */
    bool first_scheme;
    bool in_slabs; /* the ranks share an electrostatic grid, and so agree only to rounding */
    pic_program potential; /* on the conductors, with the electrostatic solver */
    double dt, c, eps0;
    int species_count;
    const pic_species *species; /* read only while the simulation is created */
} pic_setup;

/* The directions that particles move in: those of the grid's axes, or x, y and z in a cylinder. */
SILT_INLINE int pic_space_axes(const pic_setup *setup) {
    return setup->modes > 0 ? 3 : setup->grid.dimensions;
}

SILT_INLINE int pic_space_direction(const pic_setup *setup, int axis) {
    return setup->modes > 0 ? axis : setup->directions[axis];
}

#endif
