#ifndef SILT_IO_OPENPMD_FIND_H
#define SILT_IO_OPENPMD_FIND_H

#include "io/config.h"
#include "io/h5.h"

/* Opens the group of the species and iteration that the source asks for. The context owns it. */
bool openpmd_find_species(context *ctx, const source_config *wanted, hid_t *group);

#endif
