#include "app/output/history.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/names.h"
#include "app/output/output.h"

enum { PAGE_BYTES = 4096, LONGEST_NUMBER = 25, FIRST_COLUMN_COUNT = 8 };

#define FIRST_COLUMNS                                                                              \
    "step,time,particles,charge,kinetic_energy,electric_energy,magnetic_energy,gauss_residual"

/* Each species' columns follow. */
static const char HEADER[] =
    FIRST_COLUMNS ",charge_in,charge_out,kinetic_energy_in,kinetic_energy_out,field_energy_out";

/* An earlier history. Users add notes to it, and their editors change its line ends. */
typedef struct earlier {
    bool has_header, has_flows;
    bool is_stub;      /* it holds no more than the start of the header */
    int64_t last_step; /* of the rows that stay; -1 if there is none */
    int64_t length;    /* up to the first row that has to go */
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

static earlier read_earlier(context *ctx, const char *path, int64_t step, int columns) {
    FILE *stream = fopen(path, "rb");
    earlier found = {.is_stub = true, .last_step = -1, .end = ""};
    char *line = NULL;
    size_t room = 0;
    bool is_cut = false;
    for (ssize_t bytes; stream && (bytes = getline(&line, &room, stream)) > 0;) {
        const bool is_ended = line[bytes - 1] == '\n';
        size_t length = (size_t)bytes - is_ended;
        length -= length > 0 && line[length - 1] == '\r';
        const char *header = strstr(line, FIRST_COLUMNS);
        found.is_stub &= found.length == 0 && !is_ended && strncmp(line, HEADER, length) == 0;
        found.has_flows |= header && strncmp(header, HEADER, strlen(HEADER)) == 0;
        found.has_header |= header != NULL;
        const line_kind kind =
            kind_of(line, length, step, found.has_flows ? columns : FIRST_COLUMN_COUNT);
        is_cut |= kind == ROW_TO_DROP;
        found.length += is_cut ? 0 : bytes;
        found.last_step =
            kind == EARLY_ROW && !is_cut && is_ended ? strtoll(line, NULL, 10) : found.last_step;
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
    const earlier found = read_earlier(&trial, path, -1, FIRST_COLUMN_COUNT);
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

static const char *header_of(context *ctx, const config *settings) {
    const char *header = HEADER;
    for (int s = 0; s < settings->species_count; s++) {
        const char *name = settings->species[s].name;
        header = context_format(ctx, "%s,%s_charge,%s_mean_energy,%s_energy_spread", header, name,
                                name, name);
        for (int axis = 0; axis < pic_space_axes(&settings->setup); axis++)
            header = context_format(ctx, "%s,%s_emittance_%s", header, name,
                                    SPACE_AXES[pic_space_direction(&settings->setup, axis)]);
    }
    return context_format(ctx, "%s\n", header);
}

/* The file gets its name only once it has its header. */
static bool create_file(context *ctx, history *of) {
    const char *unfinished = context_format(ctx, "%s" UNFINISHED, of->path);
    if (open_file(ctx, of, unfinished) && append_line(ctx, of, header_of(ctx, of->settings)) &&
        history_flush(ctx, of) && (rename(unfinished, of->path) == 0 || fail_to_write(ctx, of)))
        return true;
    unlink(unfinished);
    return false;
}

static int column_count(const config *settings) {
    return FIRST_COLUMN_COUNT + PIC_FLOWS +
           settings->species_count * (3 + pic_space_axes(&settings->setup));
}

history *history_create(context *ctx, const config *settings, const char *directory) {
    history *made = context_allocate(ctx, 1, sizeof *made);
    *made = (history){.path = context_format(ctx, "%s/" HISTORY_NAME, directory),
                      .columns = column_count(settings),
                      .last_step = -1,
                      .settings = settings};
    return create_file(ctx, made) ? made : NULL;
}

history *history_open(context *ctx, const config *settings, int64_t step, bool has_row) {
    const char *path = output_path(ctx, settings, HISTORY_NAME);
    const int columns = column_count(settings);
    history *opened = context_allocate(ctx, 1, sizeof *opened);
    earlier found = read_earlier(ctx, path, step + has_row, columns);
    if (found.last_step != step) /* its row may lack digits, if it lacks its line end */
        found = read_earlier(ctx, path, step, columns);
    const bool goes_on = found.has_header && !found.is_stub;
    *opened = (history){.path = path,
                        .length = goes_on ? found.length : 0,
                        .columns = !goes_on || found.has_flows ? columns : FIRST_COLUMN_COUNT,
                        .last_step = found.last_step,
                        .settings = settings};
    if (ctx->message)
        return NULL;
    if (goes_on)
        return open_file(ctx, opened, path) && append_line(ctx, opened, found.end) ? opened : NULL;
    if (step > 0)
        context_warn(ctx, "%s was missing or empty; it starts again at step %" PRId64, path, step);
    return create_file(ctx, opened) ? opened : NULL;
}

static void pad_last_number(char *line, int bytes) {
    char *number = strrchr(line, ','), *end = number + strcspn(number, "e");
    const bool has_point = strchr(number, '.') != NULL;
    memmove(end + bytes, end, strlen(end) + 1);
    memset(end, '0', (size_t)bytes);
    *end = has_point ? '0' : '.';
}

/* All but the step, the time and the particles. */
static const double *numbers_of(context *ctx, const config *settings, const pic_measures *row) {
    const double totals[] = {row->charge, row->kinetic_energy, row->electric_energy,
                             row->magnetic_energy, row->gauss_residual};
    const size_t most = LENGTH_OF(totals) + PIC_FLOWS + 6 * (size_t)settings->species_count;
    double *numbers = context_allocate(ctx, most, sizeof *numbers);
    double *next = numbers + LENGTH_OF(totals) + PIC_FLOWS;
    memcpy(numbers, totals, sizeof totals);
    memcpy(numbers + LENGTH_OF(totals), row->flows, sizeof row->flows);
    for (const pic_moments *of = row->species; of < row->species + settings->species_count; of++) {
        *next++ = of->charge;
        *next++ = of->mean_energy;
        *next++ = of->energy_spread;
        for (int axis = 0; axis < pic_space_axes(&settings->setup); axis++)
            *next++ = of->emittance[pic_space_direction(&settings->setup, axis)];
    }
    return numbers;
}

bool history_append(context *ctx, history *to, const pic_measures *row) {
    const int64_t step = row->step;
    const double time = (double)step * to->settings->setup.dt;
    if (step <= to->last_step)
        return true;
    const struct cleanup *mark = ctx->cleanups;
    const int longest = LONGEST_NUMBER * to->columns;
    const size_t room = 2 * (size_t)longest + 1;
    char *line = context_allocate(ctx, room, 1);
    const double *numbers = numbers_of(ctx, to->settings, row);
    int length = snprintf(line, room, "%" PRId64 ",%.17g,%" PRId64, step, time, row->particles);
    for (int k = 0; k < to->columns - 3; k++)
        length += snprintf(line + length, room - (size_t)length, ",%.17g", numbers[k]);
    /* A kill can stop a write between two pages. So a row that ends near a page's end fills that
     * page, and the next one starts on a new page. The filling is zeros at the end of a fraction.
     */
    const int left = PAGE_BYTES - 1 - (int)((to->length + length) % PAGE_BYTES);
    if (left > 0 && left < longest)
        pad_last_number(line, left);
    memcpy(line + strlen(line), "\n", 2);
    const bool appended = append_line(ctx, to, line);
    context_release_to(ctx, mark);
    return appended;
}

bool history_flush(context *ctx, const history *of) {
    return fsync(of->descriptor) == 0 || fail_to_write(ctx, of);
}
