/* The stages of the time step, and the field solvers, each of which is one. */
#ifndef SILT_PIC_SOLVER_H
#define SILT_PIC_SOLVER_H

#include "pic/pic.h"

/* Any member may be NULL. */
typedef struct pic_stage {
    const char *name; /* under which its time is told; stages may share one */
    bool (*applies)(const pic_setup *setup); /* NULL: always */
    const pic_field *fields;                 /* that it adds to the set; the last has no name */
    bool (*start)(pic_simulation *simulation);
    bool (*advance)(pic_simulation *simulation);
    /* Called by the Yee solver, to add to B before each half of its update, or to E after its own.
     * `steps` is the time of the other field, from the step's start. */
    bool (*add_sources)(pic_simulation *simulation, bool magnetic, double steps);
    bool (*resume)(pic_simulation *simulation); /* works out again what a checkpoint lacks */
} pic_stage;

typedef struct pic_solver {
    const char *name;
    bool staggered; /* a Yee grid: it takes J, and limits dt */
    pic_stage stage;
} pic_solver;

extern const pic_solver *const PIC_SOLVERS[PIC_SOLVER_KINDS];
extern const pic_solver PIC_YEE_SOLVER, PIC_POISSON_SOLVER;

#endif
