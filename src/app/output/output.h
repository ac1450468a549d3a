/* The output folder. A file gets its final name only once it is whole and on the disk.
 * All ranks make these calls, and rank 0 alone locks, names and removes files. */
#ifndef SILT_APP_OUTPUT_OUTPUT_H
#define SILT_APP_OUTPUT_OUTPUT_H

#include "app/output/snapshot.h"

/* It does not end in .h5, as openPMD's readers open every such file in a folder. */
#define CHECKPOINT_NAME "checkpoint.silt"

/* Ends the name of a file that is still being written. */
#define UNFINISHED ".partial"

typedef enum output_mode { OUTPUT_NEW, OUTPUT_OVERWRITE, OUTPUT_RESUME } output_mode;

typedef struct output_folder {
    const char *directory;
    const config *settings;
    output_mode mode;
    struct earlier_file *replaced; /* by the first output file */
} output_folder;

/* Takes the folder for this run alone. Refuses one that holds earlier output, unless the mode
 * allows that. The context owns the result, which is NULL after an error. */
output_folder *output_open(context *ctx, const config *settings, output_mode mode);

/* A new temporary folder, for a checkpoint that the output folder cannot take. */
output_folder *output_open_spare(context *ctx);

const char *output_path(context *ctx, const config *settings, const char *name);
const char *output_step_path(context *ctx, const config *settings, int64_t step);

/* Writes an HDF5 file. Earlier output is removed once the run's first file is whole. */
bool output_publish(context *ctx, output_folder *folder, const char *file, h5_filler *fill,
                    const void *contents);
bool output_write(context *ctx, output_folder *folder, const snapshot *contents);

/* Removes unfinished files, and those of later steps, which a resumed run writes again. */
bool output_rewind(context *ctx, const output_folder *folder, int64_t step);

#endif
