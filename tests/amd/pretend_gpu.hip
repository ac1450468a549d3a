// Stands in for the HIP runtime as a gfx90a card that runs nothing, and prints each launch: the
// kernel's symbol, a block's threads and its dynamic shared memory. Memory is the host's.
#include <hip/hip_runtime_api.h>

#include <map>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

namespace {

constexpr int LANES = 64, MULTIPROCESSORS = 104, SHARED_BYTES = 65536;
constexpr size_t MEMORY_BYTES = size_t{64} << 30;
// Larger arrays are never touched, so that the biggest cases take no memory.
constexpr size_t MOST_BYTES_TOUCHED = 1 << 20;

// Kernels are registered before this file's statics are made.
std::map<const void *, const char *> &symbols() {
    static std::map<const void *, const char *> by_address;
    return by_address;
}

std::map<void *, size_t> sizes;
dim3 pushed_blocks, pushed_threads; // NOLINT(cert-err58-cpp): three integers
size_t pushed_shared;

} // namespace

// NOLINTBEGIN(*-reserved-identifier, cert-dcl*, *-parameter-name, *-identifier-naming)
extern "C" {

void **__hipRegisterFatBinary(const void *) { return nullptr; }
void __hipUnregisterFatBinary(void **) {}
void __hipRegisterVar() {}
void __hipRegisterFunction(void **, const void *kernel, const char *symbol) {
    symbols()[kernel] = symbol;
}

hipError_t __hipPushCallConfiguration(dim3 blocks, dim3 threads, size_t shared, hipStream_t) {
    pushed_blocks = blocks;
    pushed_threads = threads;
    pushed_shared = shared;
    return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3 *blocks, dim3 *threads, size_t *shared,
                                     hipStream_t *stream) {
    *blocks = pushed_blocks;
    *threads = pushed_threads;
    *shared = pushed_shared;
    *stream = nullptr;
    return hipSuccess;
}

hipError_t hipLaunchKernel(const void *kernel, dim3, dim3 threads, void **, size_t shared,
                           hipStream_t) {
    printf("%s %u %zu\n", symbols()[kernel], threads.x * threads.y * threads.z, shared);
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
    *count = 1;
    return hipSuccess;
}

hipError_t hipGetDevice(int *device) {
    *device = 0;
    return hipSuccess;
}

hipError_t hipSetDevice(int) { return hipSuccess; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int) {
    *properties = {};
    properties->multiProcessorCount = MULTIPROCESSORS;
    properties->warpSize = LANES;
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = *total_bytes = MEMORY_BYTES;
    return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int) {
    *value = attribute == hipDeviceAttributeWarpSize                  ? LANES
             : attribute == hipDeviceAttributeMultiprocessorCount     ? MULTIPROCESSORS
             : attribute == hipDeviceAttributeMaxSharedMemoryPerBlock ? SHARED_BYTES
                                                                      : 0;
    return *value ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *found, const void *pointer) {
    *found = {};
    found->hostPointer = found->devicePointer = const_cast<void *>(pointer);
    return hipSuccess;
}

hipError_t hipMalloc(void **memory, size_t bytes) {
    *memory = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    sizes[*memory] = bytes + 1;
    return *memory == MAP_FAILED ? hipErrorOutOfMemory : hipSuccess;
}

hipError_t hipFree(void *memory) {
    if (memory)
        munmap(memory, sizes[memory]);
    return hipSuccess;
}

hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t) {
    memset(to, byte, bytes <= MOST_BYTES_TOUCHED ? bytes : 0);
    return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind, hipStream_t) {
    memcpy(to, from, bytes <= MOST_BYTES_TOUCHED ? bytes : 0);
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t) { return hipSuccess; }
hipError_t hipGetLastError() { return hipSuccess; }

// The real hipFFT would compile kernels for this card.
int hipfftPlanMany() { return 0; }
int hipfftExecD2Z() { return 0; }
int hipfftExecZ2D() { return 0; }
int hipfftDestroy() { return 0; }

} // extern "C"
// NOLINTEND(*-reserved-identifier, cert-dcl*, *-parameter-name, *-identifier-naming)
