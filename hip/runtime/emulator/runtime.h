// The part of HIP's runtime that Silt calls, for one emulated device. Every call has finished its
// work when it returns, so streams and events order nothing.
#ifndef SILT_HIP_RUNTIME_EMULATOR_RUNTIME_H
#define SILT_HIP_RUNTIME_EMULATOR_RUNTIME_H

#include <stddef.h>

enum hipError_t {
    hipSuccess,
    hipErrorInvalidValue,
    hipErrorOutOfMemory,
    hipErrorInvalidDevice,
    hipErrorInvalidConfiguration,
    hipErrorLaunchOutOfResources
};

enum hipDeviceAttribute_t {
    hipDeviceAttributeMultiprocessorCount,
    hipDeviceAttributeWarpSize,
    hipDeviceAttributeMaxSharedMemoryPerBlock
};

enum hipMemcpyKind { hipMemcpyDefault };
constexpr unsigned hipStreamNonBlocking = 1, hipEventDisableTiming = 2;

using hipStream_t = struct EmulatedStream *;
using hipEvent_t = struct EmulatedEvent *;

struct hipDeviceProp_t {
    char name[256];
    int multiProcessorCount, warpSize, pciDomainID, pciBusID, pciDeviceID;
};

struct hipPointerAttribute_t {
    int device;
    void *devicePointer, *hostPointer;
    int isManaged;
};

#pragma GCC visibility push(default)
extern "C" {

hipError_t hipGetLastError();
const char *hipGetErrorString(hipError_t error);

hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDevice(int *number);
hipError_t hipSetDevice(int number);
hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int number);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int number);
hipError_t hipDeviceSynchronize();

hipError_t hipMalloc(void **pointer, size_t bytes);
hipError_t hipMallocManaged(void **pointer, size_t bytes);
hipError_t hipHostMalloc(void **pointer, size_t bytes, unsigned flags);
hipError_t hipFree(void *pointer);
hipError_t hipHostFree(void *pointer);
hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer);
hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t stream);
hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream);

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);

hipError_t hipEventCreate(hipEvent_t *event);
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop);
hipError_t hipEventDestroy(hipEvent_t event);
}
#pragma GCC visibility pop

#endif
