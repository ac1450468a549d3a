/* What the two tests of the HDF5 readers share. */
#ifndef SILT_TESTS_FUZZ_H5_READING_H
#define SILT_TESTS_FUZZ_H5_READING_H

#include "fuzz.h"

/* Reads the first rows of every column of every species or group, and requires that a refusal has
 * status 2. Gives how many parts were read. */
int read_every_part(const char *file);

/* The path of an empty folder, which goes with its files when the context ends. */
const char *fuzz_folder(context *ctx);

#endif
