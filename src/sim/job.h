/* All that a config asks for. The steps are called in this order. */
#ifndef SILT_SIM_JOB_H
#define SILT_SIM_JOB_H

#include "sim/deposit.h"
#include "sim/particle_output.h"

typedef struct job {
    const config *settings;
    backend backend;
    species *species;
    deposit *deposits;
    int output_count;
    particle_output *outputs;
    double host_bytes, gpu_bytes; /* needed */
} job;

/* Opens the sources and binds every expression, but reads no particles. */
bool job_plan(context *ctx, const config *settings, job *planned);

/* Opens the back end and, if there is memory enough, brings the particles to it. */
bool job_load(context *ctx, job *work, silt_backend wanted);

/* With `only_check`, it stops short of filling any grid. */
bool job_compute(context *ctx, job *work, bool only_check);

snapshot job_snapshot(context *ctx, const job *work);

/* Sets the bytes needed, and refuses what exceeds `memory_limit` or the machine. */
bool job_check_memory(context *ctx, job *work);

#endif
