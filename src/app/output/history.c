#include "app/output/history.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/output/output.h"

enum { PAGE_BYTES = 4096, LONGEST_ROW = 320, MAX_ROW_BYTES = 2 * LONGEST_ROW + 1 };

#define FIRST_COLUMNS                                                                              \
    "step,time,particles,charge,kinetic_energy,electric_energy,magnetic_energy,gauss_residual"

static const char HEADER[] =
    FIRST_COLUMNS ",charge_in,charge_out,kinetic_energy_in,kinetic_energy_out,field_energy_out\n";

/* An earlier history. Users add notes to it, and their editors change its line ends. */
typedef struct earlier {
    bool has_header, has_flows;
    bool is_stub;    /* it holds no more than the start of the header */
    int64_t length;  /* up to the first row that has to go */
    const char *end; /* what belongs after that: the later notes, and a line end that is missing */
} earlier;

typedef enum line_kind { NOTE, EARLY_ROW, ROW_TO_DROP } line_kind;

/* A power cut can leave part of a row, or zeros. */
static line_kind kind_of(const char *line, size_t length, int64_t step, int columns) {
    int commas = 0;
    for (size_t i = 0; i < length; i++) {
        if (!strchr("0123456789.,+-einfa", line[i]))
            return NOTE;
        commas += line[i] == ',';
    }
    if (length == 0 || (*line && !isdigit((unsigned char)*line)))
        return NOTE;
    return commas + 1 >= columns && strtoll(line, NULL, 10) < step ? EARLY_ROW : ROW_TO_DROP;
}

static earlier read_earlier(context *ctx, const char *path, int64_t step) {
    FILE *stream = fopen(path, "rb");
    earlier found = {.is_stub = true, .end = ""};
    char *line = NULL;
    size_t room = 0;
    bool is_cut = false;
    for (ssize_t bytes; stream && (bytes = getline(&line, &room, stream)) > 0;) {
        const bool is_ended = line[bytes - 1] == '\n';
        size_t length = (size_t)bytes - is_ended;
        length -= length > 0 && line[length - 1] == '\r';
        const char *header = strstr(line, FIRST_COLUMNS);
        found.is_stub &= found.length == 0 && !is_ended && strncmp(line, HEADER, length) == 0;
        found.has_flows |= header && strncmp(header, HEADER, strlen(HEADER) - 1) == 0;
        found.has_header |= header != NULL;
        const line_kind kind = kind_of(line, length, step, 8 + found.has_flows * PIC_FLOWS);
        is_cut |= kind == ROW_TO_DROP;
        found.length += is_cut ? 0 : bytes;
        if (kind != ROW_TO_DROP && (is_cut || !is_ended))
            found.end =
                context_format(ctx, "%s%s%s", found.end, is_cut ? line : "", is_ended ? "" : "\n");
        if (step < 0 && (found.has_header || is_cut)) /* only the header is sought */
            break;
    }
    if (stream && ferror(stream))
        context_stop(ctx, SILT_ERROR_SYSTEM, "cannot read %s: %s", path, strerror(errno));
    if (stream)
        fclose(stream);
    free(line);
    return found;
}

bool history_is_foreign(const char *path) {
    context trial = {0};
    const earlier found = read_earlier(&trial, path, -1);
    const bool is_ours = !trial.message && (found.has_header || found.is_stub);
    context_discard(&trial);
    return !is_ours;
}

static bool fail_to_write(context *ctx, const history *of) {
    return FAIL(ctx, "cannot write %s: %s", of->path, strerror(errno));
}

/* After a short write, it is the next one that tells the cause. */
static bool append_line(context *ctx, history *to, const char *line) {
    const int64_t length = (int64_t)strlen(line);
    for (int64_t done = 0, written = 0; done < length; done += written) {
        written = pwrite(to->descriptor, line + done, (size_t)(length - done), to->length + done);
        if (written > 0)
            continue;
        fail_to_write(ctx, to);
        if (done > 0 && ftruncate(to->descriptor, to->length) != 0)
            context_warn(ctx, "%s ends in a part of a row; --resume removes it", to->path);
        return false;
    }
    to->length += length;
    return true;
}

static void close_history(void *opened) { close(((const history *)opened)->descriptor); }

static bool open_file(context *ctx, history *of, const char *path) {
    of->descriptor = open(path, O_WRONLY | O_CREAT, 0666);
    if (of->descriptor >= 0)
        context_defer(ctx, close_history, of);
    return (of->descriptor >= 0 && ftruncate(of->descriptor, of->length) == 0) ||
           fail_to_write(ctx, of);
}

/* The file gets its name only once it has its header. */
static bool create_file(context *ctx, history *of) {
    const char *unfinished = context_format(ctx, "%s" UNFINISHED, of->path);
    if (open_file(ctx, of, unfinished) && append_line(ctx, of, HEADER) && history_flush(ctx, of) &&
        (rename(unfinished, of->path) == 0 || fail_to_write(ctx, of)))
        return true;
    unlink(unfinished);
    return false;
}

history *history_open(context *ctx, const char *path, int64_t step) {
    history *opened = context_allocate(ctx, 1, sizeof *opened);
    const earlier found = read_earlier(ctx, path, step);
    const bool goes_on = found.has_header && !found.is_stub;
    *opened = (history){.path = path,
                        .length = goes_on ? found.length : 0,
                        .flows = !goes_on || found.has_flows ? PIC_FLOWS : 0};
    if (ctx->message)
        return NULL;
    if (goes_on)
        return open_file(ctx, opened, path) && append_line(ctx, opened, found.end) ? opened : NULL;
    if (step > 0)
        context_warn(ctx, "%s was missing or empty; it starts again at step %" PRId64, path, step);
    return create_file(ctx, opened) ? opened : NULL;
}

bool history_append(context *ctx, history *to, int64_t step, double time, const pic_measures *row) {
    char line[MAX_ROW_BYTES];
    double numbers[5 + PIC_FLOWS] = {row->charge, row->kinetic_energy, row->electric_energy,
                                     row->magnetic_energy, row->gauss_residual};
    const double *last = numbers + 4 + to->flows;
    memcpy(numbers + 5, row->flows, sizeof row->flows);
    int start =
        snprintf(line, sizeof line, "%" PRId64 ",%.17g,%" PRId64 ",", step, time, row->particles);
    for (const double *next = numbers; next < last; next++)
        start += snprintf(line + start, sizeof line - (size_t)start, "%.17g,", *next);
    /* A kill can stop a write between two pages. So a row that ends near a page's end fills that
     * page with leading zeros, and the next one starts on a new page. */
    const int digits = snprintf(NULL, 0, "%.17g", *last);
    const int left = PAGE_BYTES - 1 - (int)((to->length + start + digits) % PAGE_BYTES);
    snprintf(line + start, sizeof line - (size_t)start, "%0*.17g\n",
             digits + (left < LONGEST_ROW ? left : 0), *last);
    return append_line(ctx, to, line);
}

bool history_flush(context *ctx, const history *of) {
    return fsync(of->descriptor) == 0 || fail_to_write(ctx, of);
}
