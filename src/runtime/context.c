#include "runtime/context.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu.h"

struct cleanup {
    struct cleanup *previous;
    void (*release)(void *);
    void *resource;
};

struct warning {
    struct warning *previous;
    const char *format;
    char *text;
};

/* Releasing everything first gives the output folder up, and removes an unfinished file. */
static void *allocate_or_exit(context *ctx, size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        fputs("silt: error: out of memory\n", stderr);
        context_release_to(ctx, NULL);
        _Exit(EXIT_FAILURE);
    }
    return memory;
}

static char *format_text(context *ctx, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    const int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    const size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *text = allocate_or_exit(ctx, size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

/* A message quotes its input, whose control characters would break the line or be invisible. */
static char *format_line(context *ctx, const char *format, va_list arguments) {
    static const char named[] = "\b\f\n\r\t", letters[] = "bfnrt";
    char *text = format_text(ctx, format, arguments);
    char *line = allocate_or_exit(ctx, strlen(text) + 1, strlen("\\x00")), *end = line;
    for (const char *at = text; *at; at++) {
        const char *name = strchr(named, *at);
        if (name)
            end += sprintf(end, "\\%c", letters[name - named]);
        else if (iscntrl((unsigned char)*at))
            end += sprintf(end, "\\x%02x", *at);
        else
            *end++ = *at;
    }
    free(text);
    return line;
}

void context_stop(context *ctx, silt_status status, const char *format, ...) {
    if (ctx->message)
        return;
    va_list arguments;
    va_start(arguments, format);
    ctx->message = format_line(ctx, format, arguments);
    va_end(arguments);
    ctx->status = status;
}

silt_report *context_report(context *ctx) {
    ctx->report = SILT_REPORT();
    return &ctx->report;
}

int context_exit_status(const context *ctx) {
    const bool bad_input = ctx->status == SILT_ERROR_ARGUMENT ||
                           ctx->status == SILT_ERROR_PARTICLE ||
                           ctx->status == SILT_ERROR_TOO_LARGE;
    return ctx->status == SILT_OK ? EXIT_SUCCESS : bad_input ? EXIT_BAD_INPUT : EXIT_FAILURE;
}

void context_fail_at_step(context *ctx, int64_t step) {
    const char *cause = ctx->message;
    ctx->message = NULL;
    context_stop(ctx, SILT_ERROR_SYSTEM, "step %lld: %s", (long long)step, cause);
    free((void *)cause);
}

static bool muted;

void context_mute_warnings(void) { muted = true; }

void context_warn(context *ctx, const char *format, ...) {
    if (muted)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = format_line(ctx, format, arguments);
    va_end(arguments);
    for (const struct warning *given = ctx->warnings; given; given = given->previous) {
        if (strcmp(given->text, text) == 0 || (ctx->repeating && given->format == format)) {
            free(text);
            return;
        }
    }
    fprintf(stderr, "silt: warning: %s\n", text);
    struct warning *warning = allocate_or_exit(ctx, 1, sizeof *warning);
    *warning = (struct warning){ctx->warnings, format, text};
    ctx->warnings = warning;
}

void context_defer(context *ctx, void (*release)(void *), void *resource) {
    struct cleanup *cleanup = allocate_or_exit(ctx, 1, sizeof *cleanup);
    *cleanup = (struct cleanup){ctx->cleanups, release, resource};
    ctx->cleanups = cleanup;
}

void *context_allocate(context *ctx, size_t count, size_t size) {
    void *memory = allocate_or_exit(ctx, count, size);
    context_defer(ctx, free, memory);
    return memory;
}

char *context_format(context *ctx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(ctx, format, arguments);
    va_end(arguments);
    context_defer(ctx, free, text);
    return text;
}

static struct cleanup *holder_of(const context *ctx, const void *array) {
    struct cleanup *held = ctx->cleanups;
    while (held && held->resource != array)
        held = held->previous;
    return held;
}

static void *own_array(context *ctx, void *memory, size_t bytes, struct cleanup *held) {
    if (!memory) {
        context_stop(ctx, SILT_ERROR_MEMORY, "out of memory: could not allocate %zu bytes", bytes);
        return NULL;
    }
    silt_advise_huge_pages(memory, bytes);
    if (held)
        held->resource = memory;
    else
        context_defer(ctx, free, memory);
    return memory;
}

void *context_allocate_array(context *ctx, int64_t count, size_t size) {
    const size_t bytes = (size_t)count * size;
    return own_array(ctx, malloc(bytes ? bytes : 1), bytes, NULL);
}

void *context_resize_array(context *ctx, void *array, int64_t count, size_t size) {
    const size_t bytes = (size_t)count * size;
    struct cleanup *held = holder_of(ctx, array);
    return own_array(ctx, realloc(array, bytes ? bytes : 1), bytes, held);
}

void context_free_early(context *ctx, const void *array) {
    struct cleanup *held = array ? holder_of(ctx, array) : NULL;
    if (!held)
        return;
    held->release(held->resource);
    *held = (struct cleanup){held->previous, free, NULL};
}

void context_release_to(context *ctx, const struct cleanup *mark) {
    while (ctx->cleanups != mark) {
        struct cleanup *last = ctx->cleanups;
        ctx->cleanups = last->previous;
        last->release(last->resource);
        free(last);
    }
}

void context_hand_over(context *ctx, const struct cleanup *mark, context *to) {
    struct cleanup *newest = ctx->cleanups, **link = &newest;
    while (*link != mark)
        link = &(*link)->previous;
    ctx->cleanups = *link;
    *link = to->cleanups;
    to->cleanups = newest;
}

int context_finish(context *ctx) {
    if (ctx->message)
        fprintf(stderr, "silt: error: %s\n", ctx->message);
    context_release_to(ctx, NULL);
    while (ctx->warnings) {
        struct warning *last = ctx->warnings;
        ctx->warnings = last->previous;
        free(last->text);
        free(last);
    }
    free((void *)ctx->message);
    ctx->message = NULL;
    return context_exit_status(ctx);
}

void context_discard(context *side) {
    free((void *)side->message);
    side->message = NULL;
    context_finish(side);
    *side = (context){0};
}
