/* Writes one output file at a time in a thread of its own, while the steps go on. No other thread
 * may call HDF5 meanwhile. It is for a single rank. */
#ifndef SILT_APP_OUTPUT_BACKGROUND_H
#define SILT_APP_OUTPUT_BACKGROUND_H

#include "app/output/output.h"

typedef struct background background;

/* The context owns it, and waits for its file before releasing it. */
background *background_open(context *ctx, output_folder *folder);

/* It takes over what the context has acquired since `mark`, which the snapshot lies in. The last
 * file must be finished. */
bool background_start(context *ctx, background *writer, const struct cleanup *mark,
                      const snapshot *contents);

/* Waits for the file, if there is one, and gives its error. */
bool background_finish(context *ctx, background *writer);

/* It does not wait. */
bool background_failed(const background *writer);

/* Waits, and gives the snapshot if its file has failed; else NULL. */
const snapshot *background_unwritten(background *writer);

#endif
