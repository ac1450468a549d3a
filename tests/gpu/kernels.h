/* What a caller with GPU code of its own does. Functions that return text give NULL on success,
 * else the runtime's message. */
#ifndef SILT_TESTS_KERNELS_H
#define SILT_TESTS_KERNELS_H

#include <silt.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The stream does not synchronise with the default one. */
const char *stream_create(void **stream);
const char *stream_finish(void *stream); /* waits, then destroys it */
const char *stream_copy(void *stream, void *to, const void *from, size_t bytes);

/* Keeps the stream busy for long enough that work on another stream would overtake it. */
const char *stream_stall(void *stream);

/* As a caller may, without ever reading it. */
void leave_an_error(void);

const char *managed_allocate(size_t bytes, void **pointer);
void managed_free(void *pointer);

/* Row i of the values is combined into cell i % cell_count with silt_atomic.h. */
typedef struct AtomicJob {
    silt_type type;
    int components;
    silt_reduce reduce;
    bool in_shared_memory;
    void *cells;
    int cell_count;
    const void *values;
    int row_count;
} AtomicJob;

const char *atomic_run(const AtomicJob *job);

#ifdef __cplusplus
}
#endif
#endif
