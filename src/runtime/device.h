/* The device that a run uses: its queue, with memory that a context owns and errors that it stores.
 * Every array named here is on the device unless it is called a host array. */
#ifndef SILT_RUNTIME_DEVICE_H
#define SILT_RUNTIME_DEVICE_H

#include "runtime/context.h"
#include "runtime/queue.h"

typedef struct device {
    silt_queue queue;
    bool gpu;
    const char *description;
    int sharing;            /* the ranks that have this GPU, */
    int to_former, to_next; /* and how many ranks away the nearest of them are; 0 for none */
    struct kept_scratch *kept;
} device;

/* The ranks on a machine take its GPUs in turn. */
bool device_open(context *ctx, silt_backend wanted, device *opened);

static inline device device_host(void) { return (device){.queue.runtime = silt_cpu_runtime()}; }

/* Has the calling thread use the device's GPU. */
bool device_attach(context *ctx, const device *on);

/* For launching a kernel, whose status goes to context_check. */
silt_queue device_queue(context *ctx, const device *on);

/* Options that run a library call on the device's own arrays. */
silt_options device_options(const device *on);

/* Owned by the context; NULL with the error stored. */
void *device_allocate(context *ctx, const device *on, int64_t count, size_t size);

/* Frees an array ahead of its turn, unless a block is kept for later pieces. */
void device_free_early(context *ctx, const device *on, const void *array);

/* For an array that grows, which its caller owns. It starts as NULL, and keeps its first `kept`
 * bytes. It is to be released after a failure too. */
bool device_resize(context *ctx, const device *on, void **memory, size_t kept, size_t bytes);

/* Until the context releases it, arrays come from one block of this size as far as they fit, and
 * library calls share their scratch memory. Work that is repeated then allocates nothing. */
bool device_keep_scratch(context *ctx, device *on, double bytes);

bool device_clear(context *ctx, const device *on, void *memory, size_t bytes);

/* Either array may be on the host. It waits for the kernels, unless there is nothing to copy. */
bool device_copy(context *ctx, const device *on, void *to, const void *from, size_t bytes);

/* It waits for nothing. A pinned array must be left alone until the device has been waited for. */
bool device_queue_copy(context *ctx, const device *on, void *to, const void *from, size_t bytes);
bool device_wait(context *ctx, const device *on);

/* The host array itself on the CPU, a copy of it on the GPU; NULL with the error stored. */
void *device_upload(context *ctx, const device *on, void *host, int64_t count, size_t size);

/* The reverse. */
void *device_download(context *ctx, const device *on, void *array, int64_t count, size_t size);

/* The same device with a queue whose copies run beside the kernels, and the pinned host memory that
 * they need. Both are to be closed after a failure too. */
bool device_open_transfers(context *ctx, const device *on, size_t bytes, device *transfers,
                           void **pinned);
void device_close_transfers(const device *transfers, void *pinned);

/* Holds back further work on one queue until the other has done what it has now. */
bool device_follow(context *ctx, const device *on, const device *other);

/* Ranks that share a GPU take turns at work that is long. The card would otherwise change between
 * them every few milliseconds, which takes a tenth of its time. */
void device_take_turn(const device *on);
bool device_pass_turn(context *ctx, const device *on, bool is_long);

/* Those that now fall to this rank; infinite on the CPU. */
bool device_free_bytes(context *ctx, const device *on, double *bytes);

/* A buffer that the host fills and the device reads. On the CPU, its two sides are one. */
typedef struct copy_buffer {
    void *host, *device;
    size_t bytes;
    device transfers; /* to wait on: its copy runs beside the kernels */
} copy_buffer;

/* The context owns it, and it must stay in place. */
bool copy_buffer_create(context *ctx, const device *on, size_t bytes, copy_buffer *made);

/* Any thread may start the copy. */
bool copy_buffer_start(context *ctx, const copy_buffer *buffer);

#endif
