/* All that a config asks for. The steps are called in this order. */
#ifndef SILT_SIM_JOB_H
#define SILT_SIM_JOB_H

#include "sim/deposit.h"
#include "sim/particle_output.h"

enum { MAX_SOLVER_MESHES = 4 };

typedef struct job {
    const config *settings;
    backend backend;
    species *species;
    deposit *deposits;
    int output_count;
    particle_output *outputs;
    double extra_host_bytes, extra_backend_bytes; /* that a simulation holds besides */
    double host_bytes, gpu_bytes;                 /* needed */
} job;

/* Opens the sources, but reads no particles. */
bool job_open(context *ctx, const config *settings, job *opened);

/* Binds the expressions of every deposit and particle output. */
bool job_plan(context *ctx, job *work);

/* Reads the particles if there is memory enough on `backend`, which must be open. */
bool job_load(context *ctx, job *work);

/* With `only_check`, it stops short of filling any grid. */
bool job_compute(context *ctx, job *work, bool only_check);

/* Its list of meshes has room for a solver's too. */
snapshot job_snapshot(context *ctx, const job *work);

/* Sets the bytes needed, and refuses what exceeds `memory_limit` or the machine. */
bool job_check_memory(context *ctx, job *work);

#endif
