#include "io/history.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ROW_BYTES = 256 };

static const char HEADER[] =
    "step,time,particles,charge,kinetic_energy,electric_energy,magnetic_energy,gauss_residual\n";

bool history_is_foreign(const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return false;
    char start[sizeof HEADER];
    const size_t length = fread(start, 1, sizeof HEADER - 1, stream);
    const bool foreign = ferror(stream) || memcmp(start, HEADER, length) != 0;
    fclose(stream);
    return foreign;
}

/* The bytes of the header and of the whole rows before `step`. The header reads as step 0. */
static int64_t length_before(const char *path, int64_t step) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return 0;
    int64_t length = 0;
    for (char row[MAX_ROW_BYTES];
         fgets(row, sizeof row, stream) && strchr(row, '\n') && strtoll(row, NULL, 10) < step;)
        length += (int64_t)strlen(row);
    fclose(stream);
    return length;
}

static bool fail_to_write(context *ctx, const history *of) {
    return FAIL(ctx, "cannot write %s: %s", of->path, strerror(errno));
}

static bool append_line(context *ctx, history *to, const char *line) {
    const size_t length = strlen(line);
    errno = ENOSPC; /* a short write sets no error */
    if (pwrite(to->descriptor, line, length, to->length) == (ssize_t)length) {
        to->length += (int64_t)length;
        return true;
    }
    fail_to_write(ctx, to);
    if (ftruncate(to->descriptor, to->length) != 0)
        context_warn(ctx, "%s may end in a part of a row; --resume removes it", to->path);
    return false;
}

static void close_history(void *opened) { close(((const history *)opened)->descriptor); }

history *history_open(context *ctx, const char *path, int64_t step) {
    history *opened = context_allocate(ctx, 1, sizeof *opened);
    *opened = (history){path, open(path, O_WRONLY | O_CREAT, 0666), length_before(path, step)};
    if (opened->descriptor >= 0)
        context_defer(ctx, close_history, opened);
    if (opened->descriptor < 0 || ftruncate(opened->descriptor, opened->length) != 0) {
        fail_to_write(ctx, opened);
        return NULL;
    }
    if (opened->length == 0 && step > 0)
        context_warn(ctx, "%s was missing or empty; it starts again at step %" PRId64, path, step);
    return opened->length > 0 || append_line(ctx, opened, HEADER) ? opened : NULL;
}

bool history_append(context *ctx, history *to, int64_t step, double time, const pic_measures *row) {
    char line[MAX_ROW_BYTES];
    snprintf(line, sizeof line, "%" PRId64 ",%.17g,%" PRId64 ",%.17g,%.17g,%.17g,%.17g,%.17g\n",
             step, time, row->particles, row->charge, row->kinetic_energy, row->electric_energy,
             row->magnetic_energy, row->gauss_residual);
    return append_line(ctx, to, line);
}

bool history_flush(context *ctx, const history *of) {
    return fsync(of->descriptor) == 0 || fail_to_write(ctx, of);
}
