/* A gather: its checks, and the jobs that it takes. */
#ifndef SILT_DEPOSIT_GATHER_H
#define SILT_DEPOSIT_GATHER_H

#include "deposit/arrays.h"

typedef struct silt_gathering {
    silt_inputs inputs; /* without the values, which are the output */
    silt_view field, values;
    silt_gather_job model; /* all that its jobs have in common */
    int parts;             /* 1, or a gradient's axes */
    silt_geometry geometries[3];
    double scales[3];
} silt_gathering;

/* Checks everything but the pointers. The positions may be absent. */
silt_status silt_gathering_describe(const silt_grid *grid, const silt_array *field,
                                    const silt_particles *particles, silt_call *call,
                                    silt_gathering *gather);

/* Checks the pointers, starts the call and brings the inputs to the back end. */
silt_status silt_gathering_start(silt_gathering *gather, silt_call *call);

/* Runs the jobs, and waits unless the call is asynchronous. */
silt_status silt_gathering_finish(silt_gathering *gather, silt_call *call);

#endif
