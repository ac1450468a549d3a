/* A solver's fields: their initial values from expressions, and their meshes in the output. */
#ifndef SILT_SIM_FIELDS_H
#define SILT_SIM_FIELDS_H

#include "sim/simulation.h"

bool fields_plan(context *ctx, simulation *run);
bool fields_write_initial(context *ctx, simulation *run);

int64_t fields_sample_count(const simulation *run, pic_field which, int component);
double fields_output_bytes(const simulation *run);

/* The context owns the array, which is NULL after an error. */
double *fields_read(context *ctx, const simulation *run, pic_field which, int component);

bool fields_add_meshes(context *ctx, const simulation *run, snapshot *contents);

#endif
