// Launching kernels on a queue.
#ifndef SILT_HIP_RUNTIME_GPU_H
#define SILT_HIP_RUNTIME_GPU_H

#include "vendor.h"

#include <initializer_list>
#include <type_traits>

#include "runtime/queue.h"

namespace silt {

using Counter = unsigned long long; // the type that 64-bit atomics take

// Kernels that live on shared memory run as one full block a multiprocessor, or as two halves.
constexpr int FULL_BLOCK = 1024, HALF_BLOCK = 512, ROW_BLOCK = 256;

// Both leave room for static shared memory and for what the runtime reserves.
inline size_t full_shared(const silt_queue *queue) { return queue->shared_bytes - 1024; }
inline size_t half_shared(const silt_queue *queue) { return queue->shared_bytes / 2 - 1024; }

inline hipStream_t stream_of(const silt_queue *queue) { return (hipStream_t)queue->stream; }

silt_status check(hipError_t error, silt_report *report, const char *action);

struct Shape {
    dim3 blocks;
    int threads;
    size_t shared_bytes;
};

// For a kernel whose threads stride over `count` things.
inline Shape row_shape(const silt_queue *queue, int64_t count) {
    const int64_t blocks = silt_min(count / ROW_BLOCK + 1, queue->multiprocessors * 32LL);
    return {dim3((unsigned)blocks), ROW_BLOCK, 0};
}

template <class... Parameters, class... Arguments>
silt_status launch(const silt_queue *queue, void (*kernel)(Parameters...), Shape shape,
                   const Arguments &...arguments) {
    // Always the same limit: it belongs to the kernel, which other threads may be launching too.
    if (shape.shared_bytes > 32 * 1024)
        SILT_TRY(check(allow_shared((const void *)kernel, full_shared(queue)), queue->report,
                       "reserving shared memory"));
    return check(start_kernel<Parameters...>(kernel, !queue->long_kernels, shape.blocks,
                                             shape.threads, shape.shared_bytes, stream_of(queue),
                                             arguments...),
                 queue->report, "launching a kernel");
}

template <class T> T *take(silt_arena *arena, int64_t count) {
    return static_cast<T *>(silt_arena_take(arena, count, sizeof(T)));
}

silt_status clear(const silt_queue *queue, void *memory, size_t bytes);

} // namespace silt

#endif
