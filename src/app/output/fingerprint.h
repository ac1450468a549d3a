/* Digests that tell a changed run or a damaged array from the original. They are not secure. */
#ifndef SILT_APP_OUTPUT_FINGERPRINT_H
#define SILT_APP_OUTPUT_FINGERPRINT_H

#include "app/run/simulation.h"

/* Of an array that the ranks hold in parts, each starting on a multiple of 8 bytes. It is the same
 * however the array is cut. After an error, which is stored, it has no meaning. */
uint64_t digest_of_parts(context *ctx, const void *data, row_range held, size_t size);

/* One thing that a checkpoint must share with the run that resumes it. */
typedef struct fingerprint {
    const char *key;
    uint64_t digest;
    bool optional; /* a checkpoint without it has a digest of 0 */
    struct fingerprint *next;
} fingerprint;

/* Both add to the simulation's list of all that decides the physics, which the context owns. The
 * second needs the source's rows, and also gives the attributes their keys. If it fails, it adds
 * nothing and may be tried again. */
void fingerprints_take_of_setup(context *ctx, simulation *run);
bool fingerprints_take_of_species(context *ctx, simulation *run, moving_species *of);

uint64_t digest_of_bytes(const void *data, size_t bytes);

#endif
