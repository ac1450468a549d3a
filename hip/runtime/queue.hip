// The GPU's runtime: its devices, memory and streams.
#include <stdio.h>

#include "gpu.h"

// A build may lower this, to take on one card the paths of a card with less shared memory.
#ifndef SILT_SHARED_LIMIT
#define SILT_SHARED_LIMIT INT32_MAX
#endif

namespace silt {

silt_status check(hipError_t error, silt_report *report, const char *action) {
    if (error == hipSuccess)
        return SILT_OK;
    (void)hipGetLastError();
    return SILT_FAIL(report, SILT_ERROR_DEVICE, "the GPU failed while %s: %s", action,
                     hipGetErrorString(error));
}

silt_status clear(const silt_queue *queue, void *memory, size_t bytes) {
    return check(hipMemsetAsync(memory, 0, bytes, stream_of(queue)), queue->report,
                 "clearing memory");
}

namespace {

constexpr double MIB = 1 << 20;

silt_status open_queue(silt_queue *queue) {
    const char *action = "reading its properties";
    int count = 0, shared = 0;
    SILT_TRY(silt_gpu_count(&count, queue->report));
    SILT_TRY(check(hipGetDevice(&queue->device), queue->report, action));
    SILT_TRY(check(hipDeviceGetAttribute(&queue->multiprocessors,
                                         hipDeviceAttributeMultiprocessorCount, queue->device),
                   queue->report, action));
    SILT_TRY(check(hipDeviceGetAttribute(&queue->lanes, hipDeviceAttributeWarpSize, queue->device),
                   queue->report, action));
    SILT_TRY(check(shared_limit(queue->device, &shared), queue->report, action));
    queue->shared_bytes = (size_t)silt_min(shared, SILT_SHARED_LIMIT);
    return SILT_OK;
}

silt_status allocate(const silt_queue *queue, size_t bytes, void **memory) {
    const hipError_t error = hipMalloc(memory, bytes);
    if (error != hipErrorOutOfMemory)
        return check(error, queue->report, "allocating memory");
    size_t free_bytes = 0, total_bytes = 0;
    *memory = nullptr;
    (void)hipGetLastError();
    (void)hipMemGetInfo(&free_bytes, &total_bytes);
    return SILT_FAIL(queue->report, SILT_ERROR_MEMORY,
                     "cannot allocate %.0f MiB of GPU memory: %.0f of %.0f MiB are free",
                     (double)bytes / MIB, (double)free_bytes / MIB, (double)total_bytes / MIB);
}

void release(void *memory) {
    if (memory)
        (void)hipFree(memory);
}

silt_status start_copy(const silt_queue *queue, void *to, const void *from, size_t bytes) {
    return check(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream_of(queue)), queue->report,
                 "copying");
}

silt_status wait(const silt_queue *queue) {
    return check(hipStreamSynchronize(stream_of(queue)), queue->report, "finishing its work");
}

silt_status open_transfers(silt_queue *queue, size_t bytes, void **pinned) {
    hipStream_t stream = nullptr;
    SILT_TRY(check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), queue->report,
                   "making a stream"));
    queue->stream = stream;
    return check(hipHostMalloc(pinned, bytes, 0), queue->report, "pinning host memory");
}

void close_transfers(const silt_queue *queue, void *pinned) {
    if (queue->stream) {
        (void)hipStreamSynchronize(stream_of(queue));
        (void)hipStreamDestroy(stream_of(queue));
    }
    if (pinned)
        (void)hipHostFree(pinned);
}

silt_status follow(const silt_queue *queue, const silt_queue *other) {
    const char *action = "ordering its streams";
    hipEvent_t done = nullptr;
    SILT_TRY(check(hipEventCreateWithFlags(&done, hipEventDisableTiming), queue->report, action));
    hipError_t error = hipEventRecord(done, stream_of(other));
    if (error == hipSuccess)
        error = hipStreamWaitEvent(stream_of(queue), done, 0);
    (void)hipEventDestroy(done); // the runtime keeps it until it has happened
    return check(error, queue->report, action);
}

silt_status locate(const silt_queue *queue, const void *pointer, silt_memory memory,
                   const char *name) {
    const PointerHome home = pointer_home(pointer);
    if (memory == SILT_HOST && !home.host_reaches)
        return SILT_FAIL(queue->report, SILT_ERROR_ARGUMENT,
                         "%s is in device memory, but options.memory is SILT_HOST", name);
    if (memory == SILT_DEVICE && !home.device_reaches)
        return SILT_FAIL(queue->report, SILT_ERROR_ARGUMENT,
                         "%s is in host memory, but options.memory is SILT_DEVICE", name);
    if (memory == SILT_DEVICE && home.device >= 0 && home.device != queue->device)
        return SILT_FAIL(queue->report, SILT_ERROR_ARGUMENT,
                         "%s is on device %d, but the current device is %d", name, home.device,
                         queue->device);
    return SILT_OK;
}

__global__ void __launch_bounds__(ROW_BLOCK) idle_kernel(int) { await_earlier_work(); }

} // namespace
} // namespace silt

const silt_runtime *silt_gpu_runtime(void) {
    using namespace silt;
    static const silt_runtime table = {
        SILT_BACKEND_GPU, open_queue, allocate,       release,         clear, start_copy,
        silt::wait,       locate,     open_transfers, close_transfers, follow};
    return &table;
}

const char *silt_gpu_platform(void) { return silt::PLATFORM; }

silt_status silt_gpu_count(int *count, silt_report *report) {
    const hipError_t error = hipGetDeviceCount(count);
    if (error == hipSuccess && *count > 0)
        return SILT_OK;
    *count = 0;
    (void)hipGetLastError();
    return SILT_FAIL(report, SILT_ERROR_NO_GPU, "no %s GPU or driver was found (%s)",
                     silt::PLATFORM,
                     error == hipSuccess ? "none listed" : hipGetErrorString(error));
}

silt_status silt_gpu_describe(int device, silt_device_info *info, silt_report *report) {
    using silt::check;
    const char *action = "reading its properties";
    hipDeviceProp_t properties;
    int current = 0, shared = 0;
    SILT_TRY(check(hipGetDeviceProperties(&properties, device), report, action));
    SILT_TRY(check(silt::shared_limit(device, &shared), report, action));
    (void)snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->shared_bytes = (size_t)shared;
    info->multiprocessors = properties.multiProcessorCount;
    info->lanes = properties.warpSize;
    SILT_TRY(check(hipGetDevice(&current), report, action));
    SILT_TRY(silt_gpu_select(device, report));
    const hipError_t error = hipMemGetInfo(&info->free_bytes, &info->total_bytes);
    SILT_TRY(silt_gpu_select(current, report));
    return check(error, report, action);
}

silt_status silt_gpu_select(int device, silt_report *report) {
    return silt::check(hipSetDevice(device), report, "being selected");
}

silt_status silt_gpu_try(int device, int place[3], silt_report *report) {
    using namespace silt;
    hipDeviceProp_t properties = {};
    SILT_TRY(silt_gpu_select(device, report));
    SILT_TRY(check(hipGetDeviceProperties(&properties, device), report, "reading its properties"));
    place[0] = properties.pciDomainID;
    place[1] = properties.pciBusID;
    place[2] = properties.pciDeviceID;
    const hipError_t error = start_kernel(idle_kernel, false, dim3(1), ROW_BLOCK, 0, nullptr, 0);
    if (error == hipSuccess)
        return SILT_OK;
    (void)hipGetLastError();
    return SILT_FAIL(report, SILT_ERROR_NO_GPU,
                     "this build cannot run on the %.60s: %s; it may need another "
                     "SILT_GPU_ARCHITECTURES, or an older CUDA",
                     properties.name, hipGetErrorString(error));
}
