/* One species in a simulation: from its source into the time step, and back into columns.
 *
 * Each column of the source that the step or the output reads becomes an attribute, which travels
 * with its particle. So the source is needed only at the start. */
#ifndef SILT_APP_RUN_MOVING_SPECIES_H
#define SILT_APP_RUN_MOVING_SPECIES_H

#include "app/sources/species.h"

/* What a particle is loaded from, by index into `start`. */
enum {
    START_POSITION = 0,
    START_MOMENTUM = 3,
    START_WEIGHT = 6,
    START_CHARGE,
    START_MASS,
    START_QUANTITIES
};

typedef struct attribute {
    const node *start; /* on the source's rows; NULL means 0 */
    column *observed;  /* that the output reads it through; may be NULL */
    uint64_t key;      /* its name in a checkpoint: a digest of what it started as */
} attribute;

typedef struct moving_species {
    species *species;
    int index;
    const node *start[START_QUANTITIES], *programs[PIC_PROGRAMS]; /* NULL means 0 */
    const node *times;        /* of the rows, where they differ; else NULL */
    const node *amplitude[2]; /* at t = 0; NULL if it has none */
    attribute *attributes;    /* by their numbers in the time step */
    int last_attribute;
    column observed[PIC_TIME], phase; /* the former by the time step's variables */
    motion at_output;
    pic_survey scales;
    bool has_fingerprints;
    double density_ahead; /* the greatest that a window will meet */
} moving_species;

/* From here on, the species' names mean the columns that moving_species_observe fills. */
bool moving_species_plan(context *ctx, species *of, int index, column *clock,
                         moving_species *planned);

/* Once the output is planned: chooses the attributes, and marks the columns of the start. */
pic_species moving_species_describe(context *ctx, moving_species *of);

/* For a box. The context owns it. */
pic_box *moving_species_box(context *ctx, const moving_species *of);

/* Whether the time step makes the particles itself, so that their rows can be deferred. */
bool moving_species_is_filled(const moving_species *of);

/* Loads the source's rows, if they have been deferred. */
bool moving_species_read_source(context *ctx, const moving_species *of);

/* Refuses or skips invalid particles, and hands the rest to the time step. A particle's id is its
 * row in the source. */
bool moving_species_load(context *ctx, moving_species *of, pic_simulation *core);

/* Hands over the particles that a flux emits during the next step. */
bool moving_species_emit(context *ctx, moving_species *of, pic_simulation *core,
                         bool *has_begun /* set once the time step is changed */);

/* Frees the source's rows. */
void moving_species_drop_source(context *ctx, const moving_species *of);

/* Has the species hold this rank's living particles, in memory that the context owns. */
bool moving_species_observe(context *ctx, moving_species *of, const device *on,
                            pic_simulation *core);
double moving_species_observed_bytes(const moving_species *of); /* a particle */

#endif
