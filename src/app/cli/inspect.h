/* `silt inspect`: what a particle file holds. */
#ifndef SILT_APP_CLI_INSPECT_H
#define SILT_APP_CLI_INSPECT_H

#include "app/sources/catalog.h"

enum { BOX_PARTS = 64 };

typedef struct field_summary {
    const char *problem;    /* why it has no range; NULL if it has been read */
    double lowest, highest; /* of its finite numbers; NaN if there are none */
    int64_t not_finite;
    uint64_t places; /* of a position in a box: a bit for each part of the side that it reaches */
    bool has_text;
} field_summary;

/* One species, group or table. */
typedef struct part_summary {
    const char *key, *name; /* that choose it; NULL for text */
    species_config species;
    source source;
    field_summary *fields;
    int64_t lost; /* rows that the file marks as no particles */
} part_summary;

/* Opens `part->species` and reads all of it, a piece at a time. */
bool inspect_summarise(context *ctx, const config *settings, part_summary *part);

bool inspect_has_positions(const part_summary *part);
bool inspect_has_radii(const part_summary *part);

/* A config that deposits the part as it stands; that of a snapshot projects its mass along z. */
const char *inspect_config(context *ctx, const part_summary *part);

#endif
