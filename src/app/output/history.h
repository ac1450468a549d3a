/* history.csv. Each row is added by one write, and taken back if only a part of it fits. */
#ifndef SILT_APP_OUTPUT_HISTORY_H
#define SILT_APP_OUTPUT_HISTORY_H

#include "app/config/config.h"

#define HISTORY_NAME "history.csv"

typedef struct history {
    const char *path;
    int descriptor;
    int64_t length;    /* of the whole rows */
    int columns;       /* a file that release 0.1.0 began has only the first few */
    int64_t last_step; /* of the rows that it already had */
    const config *settings;
} history;

/* Whether something is there that Silt did not write. */
bool history_is_foreign(const char *path);

/* Creates the file, or keeps its rows from before `step`, and that step's too if it is to have one.
 * The context owns the result, which is NULL after an error. */
history *history_open(context *ctx, const config *settings, int64_t step, bool has_row);

/* A new one in another folder, for the rows that the run's own could not take. */
history *history_create(context *ctx, const config *settings, const char *directory);

bool history_append(context *ctx, history *to, const pic_measures *row);
bool history_flush(context *ctx, const history *of);

#endif
