/* One command's memory, warnings and first error. An error is the library's kind: a silt_status and
 * a message. A function that can fail stores it here and returns false, and whatever the context
 * owns is released at the end in one place. */
#ifndef SILT_RUNTIME_CONTEXT_H
#define SILT_RUNTIME_CONTEXT_H

#include <silt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define LENGTH_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* A file, a thread or another rank has failed. libsilt itself has no such failures. */
#define SILT_ERROR_SYSTEM ((silt_status)(SILT_ERROR_OVERFLOW + 1))

enum { EXIT_BAD_INPUT = 2 };

typedef struct context {
    struct cleanup *cleanups;
    struct warning *warnings;
    silt_status status;
    const char *message;
    silt_report report; /* of the latest call to the library or a queue */
    bool repeating; /* the same work is being done again, so each kind of warning is given once */
} context;

/* Macros, so that the compiler and analysers see the `false`. */
#define STOP(ctx, status, ...) (context_stop(ctx, status, __VA_ARGS__), false)
#define REFUSE(ctx, ...) STOP(ctx, SILT_ERROR_ARGUMENT, __VA_ARGS__)
#define FAIL(ctx, ...) STOP(ctx, SILT_ERROR_SYSTEM, __VA_ARGS__)

/* Returns at once if the call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!(call))                                                                               \
            return false;                                                                          \
    } while (0)

void context_stop(context *ctx, silt_status status, const char *format, ...) PRINTF_LIKE(3);

/* For a call that gives a status: it is passed the report, and its status is then checked. */
silt_report *context_report(context *ctx);

static inline bool context_check(context *ctx, silt_status status) {
    return status == SILT_OK || STOP(ctx, status, "%s", ctx->report.message);
}

int context_exit_status(const context *ctx);

/* Makes the stored error a failure of the run, and says at which step it came. */
void context_fail_at_step(context *ctx, int64_t step);

/* Prints to standard error, each distinct text once. */
void context_warn(context *ctx, const char *format, ...) PRINTF_LIKE(2);

/* For the whole process, where another one gives the same warnings. */
void context_mute_warnings(void);

/* Zeroed memory for descriptions. These are small, so a failure ends the program. */
void *context_allocate(context *ctx, size_t count, size_t size) __attribute__((returns_nonnull));
char *context_format(context *ctx, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((returns_nonnull));

/* Uninitialised memory for particles and grids; NULL, with the error stored, if there is none. */
void *context_allocate_array(context *ctx, int64_t count, size_t size);

/* The same for one that it owns already, which keeps its contents and its turn. */
void *context_resize_array(context *ctx, void *array, int64_t count, size_t size);

/* Releases an array that the context owns ahead of its turn, and ignores any other. */
void context_free_early(context *ctx, const void *array);

void context_defer(context *ctx, void (*release)(void *), void *resource);

/* Releases, newest first, what was acquired since `mark` was read from `ctx->cleanups`. A message
 * and the list of warnings outlive this. */
void context_release_to(context *ctx, const struct cleanup *mark);

/* Gives the same things to another context, as if it had just acquired them. */
void context_hand_over(context *ctx, const struct cleanup *mark, context *to);

/* Prints the error, if there is one, releases everything and gives the exit status. */
int context_finish(context *ctx);

/* The same without printing, for a trial or for another thread's context. */
void context_discard(context *side);

/* Stores the other's error as the context's own, and gives false. */
static inline bool context_take_error(context *ctx, const context *side) {
    return STOP(ctx, side->status, "%s", side->message);
}

#endif
