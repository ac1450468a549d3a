/* A species gives the names in expressions their meaning: its source's fields, the config's
 * overrides, defaults, and the velocities that follow from momenta or the reverse. */
#ifndef SILT_SIM_SPECIES_H
#define SILT_SIM_SPECIES_H

#include "io/source.h"
#include "sim/backend.h"

typedef struct species {
    const species_config *config;
    source source;
    const node *charge, *mass, *weight; /* the config's; NULL where it gives none */
    bool uses_speed; /* gamma has been worked out from a velocity, so a speed of c is invalid */
    int extra_count;
    field *extras; /* the source's fields with names of their own that have been looked up */
} species;

bool species_open(context *ctx, const config *settings, const species_config *wanted,
                  species *opened);

/* NULL if the species has no such column, and also after an error, which is then stored. */
const node *species_column(context *ctx, species *of, const char *name);

/* Binds an expression and marks the columns that it reads. Absent, it leaves `tree` as it is. */
bool species_bind(context *ctx, species *of, const expression *parsed, const node **tree);

/* Puts the columns that have been read where the back end can use them. */
bool species_upload(context *ctx, species *of, const backend *on);

#endif
