/* The numbers in a snapshot's header that expressions may name. They are looked for last, so a
 * column or a constant of the same name keeps it. */
#ifndef SILT_APP_SOURCES_HEADER_H
#define SILT_APP_SOURCES_HEADER_H

#include "app/config/config.h"

/* BoxSize, Time, Redshift or HubbleParam in a snapshot's header; NaN if it has none. */
double header_number(context *ctx, const char *file, const char *name);

/* The same, which all the species' snapshots must agree on; NULL if none has it. */
const node *header_constant(context *ctx, const config *settings, const char *name);

#endif
