#ifndef SILT_CLI_SUMMARY_H
#define SILT_CLI_SUMMARY_H

#include "sim/job.h"

/* The back end, the species, and each deposit's grid, particles and totals, on standard output. */
void summary_print(context *ctx, const job *work);

#endif
