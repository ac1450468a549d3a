/* What a run prints: its progress, and its summary. */
#ifndef SILT_APP_CLI_SUMMARY_H
#define SILT_APP_CLI_SUMMARY_H

#include <stdbool.h>
#include <stdint.h>

#include "app/run/simulation.h"

/* How far a run has come, on standard output: one line that a terminal redraws, else plain lines.
 */

typedef struct progress {
    bool quiet, terminal, drawn;
    int64_t first, last, shown_step;
    double started, shown_at;
    double particle_steps;
} progress;

progress progress_start(int64_t first, int64_t last, bool quiet);

/* Call after each step, with the particles that it moved. */
void progress_advance(progress *of, int64_t step, int64_t particles);

/* The same for the pieces of a streamed input, with a progress as `data`. It starts again after the
 * last piece of each pass. */
void progress_advance_rows(void *data, const char *purpose, int64_t done, int64_t rows);

/* Call before anything else may be printed. */
void progress_erase(progress *of);

/* Such as "250 steps/s, 1.2e+07 particle steps/s", with no line end. */
void progress_print_rate(const progress *of, int64_t step);

/* The back end, and a simulation's grid and steps, on standard output. */
void summary_print_setup(const job *work);
void summary_print_sharing(const simulation *run);
void summary_print_balance(const simulation *run); /* at the end */

/* What one would work out by hand: of each laser, of the plasma and of the window. */
void summary_print_scales(const simulation *run);

/* job_compute, which says first that the input is streamed, if it is, and then how far it is. */
bool compute_with_progress(context *ctx, job *work, bool only_check, bool quiet);

/* Where the time of reading and depositing went. */
void summary_print_phases(const job *work);

/* The species, and each deposit's grid, particles and totals. */
void summary_print_results(context *ctx, const job *work);

#endif
