/* A species gives the names in expressions their meaning: its source's fields, the config's
 * overrides, defaults, and the velocities that follow from momenta or the reverse. */
#ifndef SILT_APP_SOURCES_SPECIES_H
#define SILT_APP_SOURCES_SPECIES_H

#include "app/sources/source.h"

/* What replaces the source's columns of motion once the particles move. */
typedef struct motion {
    const node *position[3]; /* NULL along a direction that the grid lacks */
    const node *momentum[3], *time;
    const node *phase; /* that an amplitude has gained; only at an output step, and with an omega */
} motion;

typedef struct species {
    const species_config *config;
    source source;
    const node *charge, *mass, *weight; /* the config's; NULL where it gives none */
    const motion *motion;               /* NULL: names mean what the source holds */
    bool uses_speed;    /* gamma has been worked out from a velocity, so a speed of c is invalid */
    bool is_selected;   /* by a deposit or by the output */
    column row_numbers; /* in a simulation, where particles leave their rows */
    bool has_unit_weights; /* by default, and something uses them */
    column file_ids;       /* the bits of the source's exact ids */
    int id_column;         /* that they are read from */
    int extra_count;
    field *extras; /* the source's fields with names of their own that have been looked up */
} species;

bool species_open(context *ctx, const config *settings, const species_config *wanted,
                  species *opened);

/* Fills `row_numbers` and `file_ids` for the held rows, where they are used. */
bool species_load_ids(context *ctx, species *of);

/* NULL if the species has no such column, and also after an error, which is then stored. */
const node *species_column(context *ctx, species *of, const char *name);

/* Binds an expression and marks the columns that it reads. Absent, it leaves `tree` as it is. */
bool species_bind(context *ctx, species *of, const expression *parsed, const node **tree);

/* Like species_bind, but it marks nothing. */
bool species_bind_unmarked(context *ctx, species *of, const expression *parsed, const node **tree);

/* Binds a condition like species_bind, and adds that the particle is not marked as lost
 * by its file. */
bool species_bind_selection(context *ctx, species *of, const expression *parsed, const node **tree);

/* Binds the amplitude's modulus (0) or phase (1): the source's, turned as far as it has come. */
bool species_bind_amplitude(context *ctx, species *of, int part, const node **tree);

#endif
