/* A simulation as the program runs it: pic.h's time step, set up from a config, with a job that
 * makes its output. */
#ifndef SILT_APP_RUN_SIMULATION_H
#define SILT_APP_RUN_SIMULATION_H

#include "app/run/job.h"
#include "app/run/moving_species.h"

/* Trees and the context's clean-ups point into it, so it belongs in the context's memory. */
typedef struct simulation {
    job work;
    pic_setup setup;
    pic_simulation *core;
    moving_species *species;
    column clock;
    column sample_positions[3]; /* that `initial` reads */
    const node *initial[6];     /* E, then B; NULL means 0 */
    struct fingerprint *fingerprints;
    bool is_midway; /* through a step, so that its state cannot be saved */
} simulation;

/* Opens the sources and binds every expression, but reads no particles. */
bool simulation_plan(context *ctx, const config *settings, simulation *planned);

/* Brings particles and fields to step 0 on the device, or to the checkpoint's step, and warns of
 * what is not resolved. */
bool simulation_start(context *ctx, simulation *run, silt_backend wanted, bool resuming);

/* Writes its checkpoint. */
struct output_folder;
bool simulation_save(context *ctx, simulation *run, struct output_folder *folder);

/* A step may only be queued, so the run is to be waited for before it is looked at. */
bool simulation_step(context *ctx, simulation *run);
bool simulation_wait(simulation *run);

/* Has each flux make its particles for the next step. simulation_step does this by itself. */
bool simulation_emit(context *ctx, simulation *run);

/* Makes the job's expressions see the current step, until the context releases what this takes. */
bool simulation_observe(context *ctx, simulation *run);

/* The context owns the arrays. */
bool simulation_snapshot(context *ctx, simulation *run, snapshot *contents);

/* Of the species where it is densest, also ahead of a window; 0 without a solver. */
double simulation_plasma_frequency(const simulation *run, const moving_species *of);

/* Of a Gaussian pulse, along the axis that resolves it least. */
double simulation_cells_a_wavelength(const pic_setup *setup, const pic_laser *laser);

static inline double simulation_time(const simulation *run) {
    return (double)pic_step_number(run->core) * run->setup.dt;
}

/* ---- fields.c and fields_initial.c ---- */

bool fields_plan(context *ctx, simulation *run);
bool fields_write_initial(context *ctx, simulation *run);
double fields_output_bytes(const simulation *run);
bool fields_add_meshes(context *ctx, const simulation *run, snapshot *contents);

/* ---- window.c ---- */

/* Gives a box to each species that the window brings more of. */
bool window_plan(context *ctx, simulation *run, pic_species *described);

/* Both also work without a window. */
double window_distance(const pic_setup *setup, int64_t step);
silt_axis window_axis_now(const simulation *run);

/* Has the deposits on the simulation's own grid follow the window. */
void window_move_deposits(simulation *run);

/* Where every rank holds the whole grid, rank 0 writes it. */
static inline bool fields_are_written_here(const pic_setup *setup) {
    return pic_is_cut(setup) || ranks_leading();
}

#endif
