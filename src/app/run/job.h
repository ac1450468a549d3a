/* All that a config asks for. The steps are called in this order. */
#ifndef SILT_APP_RUN_JOB_H
#define SILT_APP_RUN_JOB_H

#include "app/output/particles.h"
#include "app/run/deposit.h"
#include "app/run/feed.h"

/* Seconds. */
typedef struct job_times {
    feed_times feed;
    double evaluating, surveying, depositing, finishing;
} job_times;

/* Told after each piece of a streamed input. */
typedef struct job_watcher {
    void (*advance)(void *data, const char *purpose, int64_t rows_done, int64_t rows);
    void *data;
} job_watcher;

typedef struct job {
    const config *settings;
    device device;
    species *species;
    deposit *deposits;
    int output_count;
    particle_output *outputs;
    double extra_host_bytes, extra_backend_bytes; /* that a simulation holds besides */
    double host_bytes, gpu_bytes;                 /* needed */

    int64_t piece_rows;             /* 0 unless the input is streamed */
    double whole_bytes, room_bytes; /* why it is: what it would take whole, and what there is */
    job_watcher watcher;
    job_times times;
} job;

/* Opens the sources, but reads no particles. */
bool job_open(context *ctx, const config *settings, job *opened);

/* Binds the expressions of every deposit and particle output. */
bool job_bind(context *ctx, job *work);

/* Once all columns in use are marked: counts the files' rows. */
bool job_prepare(context *ctx, job *work);

/* Reads the particles, or else chooses to stream them. `device` must be open. */
bool job_load(context *ctx, job *work);

/* With `only_check`, it stops short of filling any grid. */
bool job_compute(context *ctx, job *work, bool only_check);

/* Its list of meshes has room for a solver's too. */
snapshot job_snapshot(context *ctx, const job *work);

/* ---- For the job's own files ---- */

/* Sets the bytes needed and the size of a piece. It refuses what cannot be made to fit within
 * `memory_limit` and the machine. */
bool job_check_memory(context *ctx, job *work);

/* Whether that would take the job whole. */
bool job_fits(context *ctx, const job *work, bool *does);

/* The most that any deposit stages for so many rows. */
double job_staged_bytes(const job *work, int64_t rows);

/* Whether the columns go to the GPU without ever being whole on the host. */
static inline bool job_feeds_gpu(const job *work) {
    return work->device.gpu && config_only_deposits(work->settings);
}

/* Deposits on the top-level grid must line up, so its "auto" bounds enclose every species that any
 * of them takes, whatever their `where`. The probe, a nameless count of those species, finds them.
 * It is NULL where that grid has none. */
bool job_plan_probe(context *ctx, job *work, deposit **probe);
void job_share_bounds(job *work, const deposit *probe);

/* These two work on the rows that the sources hold. */
bool job_measure_held(context *ctx, job *work, deposit *of);
bool job_deposit_held(context *ctx, job *work, deposit *of);
bool job_finish_deposit(context *ctx, job *work, deposit *of);

bool job_stream(context *ctx, job *work, bool only_check);

#endif
