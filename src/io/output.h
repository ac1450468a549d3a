/* The output folder. A file gets its final name only once it is whole and on the disk. */
#ifndef SILT_IO_OUTPUT_H
#define SILT_IO_OUTPUT_H

#include "io/snapshot.h"

/* It does not end in .h5, as openPMD's readers open every such file in a folder. */
#define CHECKPOINT_NAME "checkpoint.silt"

typedef enum output_mode { OUTPUT_NEW, OUTPUT_OVERWRITE, OUTPUT_RESUME } output_mode;

typedef struct output_folder {
    const config *settings;
    output_mode mode;
    int descriptor; /* holds the lock; negative until the folder is claimed */
} output_folder;

/* Refuses a folder that holds earlier output, unless the mode allows that. Changes nothing. The
 * context owns the result, which is NULL after an error. */
output_folder *output_open(context *ctx, const config *settings, output_mode mode);

/* Creates the folder and keeps other runs out of it. */
bool output_claim(context *ctx, output_folder *folder);

const char *output_path(context *ctx, const config *settings, const char *name);
const char *output_step_path(context *ctx, const config *settings, int64_t step);

/* Writes an HDF5 file into a folder that has been claimed. */
bool output_publish(context *ctx, const output_folder *folder, const char *file, h5_filler *fill,
                    const void *contents);

/* Where the folder is not claimed yet, it claims it, writes the file, and only then removes
 * earlier output. */
bool output_write(context *ctx, output_folder *folder, const snapshot *contents);

/* Removes unfinished files, and those of later steps, which a resumed run writes again. */
bool output_rewind(context *ctx, const output_folder *folder, int64_t step);

#endif
