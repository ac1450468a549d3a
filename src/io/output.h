/* The output folder. A file gets its final name only once it is whole and on the disk. */
#ifndef SILT_IO_OUTPUT_H
#define SILT_IO_OUTPUT_H

#include "io/snapshot.h"

/* Refuses a folder that holds earlier output, unless that may be replaced. Changes nothing. */
bool output_check(context *ctx, const config *settings, bool overwrite);

/* Creates the folder, writes the file, and only then removes earlier output. */
bool output_write(context *ctx, const snapshot *contents, bool overwrite, const char **file);

#endif
