/* What an HDF5 file holds, and the readers that it may need. */
#ifndef SILT_APP_SOURCES_CATALOG_H
#define SILT_APP_SOURCES_CATALOG_H

#include "app/sources/h5_source.h"

typedef enum file_format {
    FORMAT_TEXT,
    FORMAT_OPENPMD,
    FORMAT_BEAMPHYSICS,
    FORMAT_GADGET,
    FORMAT_GENESIS,
    FORMAT_PLAIN
} file_format;

/* Its lists end with NULL. */
typedef struct catalog {
    file_format format;
    hid_t file;
    const char **parts; /* species, or groups and tables */

    const char **iterations, *iteration; /* openPMD; NULL if it has none */
    const char *particles;               /* the group that holds the species */
    bool lacks_species_level;            /* that group is itself the one species */

    const char **pieces; /* of a Gadget-family snapshot */
} catalog;

/* Of the iteration that the source asks for. It refuses a file without particles. */
bool catalog_read(context *ctx, const source_config *wanted, catalog *found);

const char *catalog_format_name(file_format format);

/* "species" or "group": the key that chooses a part. */
const char *catalog_key(const catalog *of);

bool openpmd_list(context *ctx, const source_config *wanted, catalog *found);
bool gadget_list(context *ctx, const source_config *wanted, catalog *found);
bool genesis_list(context *ctx, catalog *found);
bool plain_hdf5_list(context *ctx, const source_config *wanted, catalog *found);

bool openpmd_open(context *ctx, const catalog *within, const char *species, source *opened);
bool gadget_open(context *ctx, const catalog *within, const char *group, source *opened);
bool genesis_open(context *ctx, const catalog *within, source *opened);
bool plain_hdf5_open(context *ctx, const catalog *within, const char *group, source *opened);

const char *openpmd_species_path(context *ctx, const catalog *within, const char *species);

/* Gives a BeamPhysics species' weight, status and type their meaning. */
void beamphysics_interpret(context *ctx, hid_t species, source *opened);

/* Adds NAME, or NAME_member, for each member of a dataset. `label` is their unit, or NULL. */
void plain_hdf5_add_fields(context *ctx, source *from, const h5_dataset *dataset, const char *name,
                           const char *label);

#endif
