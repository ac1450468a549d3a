/* The one device layer: memory, queued work and errors, on the CPU or a GPU. Each layer above adds
 * only its own kernels. */
#ifndef SILT_RUNTIME_QUEUE_H
#define SILT_RUNTIME_QUEUE_H

#include <silt.h>

#include "runtime/inline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns at once if the call fails. */
#define SILT_TRY(call)                                                                             \
    do {                                                                                           \
        const silt_status tried = (call);                                                          \
        if (tried != SILT_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

__attribute__((format(printf, 2, 3))) void silt_tell(silt_report *report, const char *format, ...);

/* Puts the message in the report, and has the status as its value. */
#define SILT_FAIL(report, status, ...) (silt_tell(report, __VA_ARGS__), (status))

/* Where work runs, and where its failure is told. GPU work is only queued. */
typedef struct silt_queue {
    const struct silt_runtime *runtime;
    silt_report *report;
    void *stream;
    int threads;
    int device, multiprocessors, lanes;
    size_t shared_bytes;
    bool long_kernels;      /* which run a few percent slower if they are launched early */
    struct silt_pool *pool; /* NULL, or for a reduction on a grid on the CPU */
} silt_queue;

typedef struct silt_runtime {
    silt_backend id;
    silt_status (*open)(silt_queue *queue); /* fills in what the caller left to the device */
    silt_status (*allocate)(const silt_queue *queue, size_t bytes, void **memory);
    void (*release)(void *memory); /* takes NULL */
    silt_status (*clear)(const silt_queue *queue, void *memory, size_t bytes);
    /* Either array may be on the host. The copy is queued like a kernel. */
    silt_status (*start_copy)(const silt_queue *queue, void *to, const void *from, size_t bytes);
    silt_status (*wait)(const silt_queue *queue);
    /* Fails if the pointer is known not to be in that kind of memory. */
    silt_status (*locate)(const silt_queue *queue, const void *pointer, silt_memory memory,
                          const char *name);

    /* Gives a GPU's queue a stream of its own and pinned host memory, so that its copies run beside
     * other queues' kernels. It is to be closed even if it failed to open. */
    silt_status (*open_transfers)(silt_queue *queue, size_t bytes, void **pinned);
    void (*close_transfers)(const silt_queue *queue, void *pinned);
    /* Holds back the queue's further work until the other has done what it has now. */
    silt_status (*follow)(const silt_queue *queue, const silt_queue *other);
} silt_runtime;

const silt_runtime *silt_cpu_runtime(void);
const silt_runtime *silt_gpu_runtime(void);

/* It waits for all queued work. */
static inline silt_status silt_copy(const silt_queue *queue, void *to, const void *from,
                                    size_t bytes) {
    SILT_TRY(queue->runtime->start_copy(queue, to, from, bytes));
    return queue->runtime->wait(queue);
}

silt_status silt_gpu_count(int *count, silt_report *report);
silt_status silt_gpu_describe(int device, silt_device_info *info, silt_report *report);
silt_status silt_gpu_select(int device, silt_report *report);

/* Also finds whether the build has code for it. `place` tells it from the machine's other GPUs,
 * whichever of them a process sees. */
silt_status silt_gpu_try(int device, int place[3], silt_report *report);

/* Hands out aligned parts of one allocation. With no memory it only adds up their sizes. */
typedef struct silt_arena {
    char *memory;
    size_t used;
} silt_arena;

static inline void *silt_arena_take(silt_arena *arena, int64_t count, size_t size) {
    const size_t start = arena->used, alignment = 256;
    arena->used += ((size_t)count * size + alignment - 1) / alignment * alignment;
    return arena->memory ? arena->memory + start : NULL;
}

#ifdef __cplusplus
}
#endif
#endif
