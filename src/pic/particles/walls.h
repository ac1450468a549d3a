/* What the accounts of particles that cross a wall need; see walls.c. */
#ifndef SILT_PIC_PARTICLES_WALLS_H
#define SILT_PIC_PARTICLES_WALLS_H

#include "pic/flows.h"
#include "pic/particles/sweep.h"

typedef struct pic_crossing {
    pic_store store;
    pic_sweep sweep;
    double charge_scale, mass_scale;
    pic_flows *flows;
    pic_batch entering;
    int axis, side; /* of the wall that those come from; no axis (-1) if a window made them */
    bool collects_clouds;
} pic_crossing;

#endif
