// Every difference between the vendors. The kernels are HIP; where HIP's own NVIDIA headers do not
// compile with the installed CUDA, the names that they use are mapped here.
#ifndef SILT_HIP_RUNTIME_VENDOR_H
#define SILT_HIP_RUNTIME_VENDOR_H

#include <stdint.h>

#if defined(SILT_EMULATED)
#include "emulator/kernel_language.h"
#elif defined(__HIP__) || defined(SILT_USE_HIP_HEADERS)
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#define hipDeviceAttributeMultiprocessorCount cudaDevAttrMultiProcessorCount
#define hipDeviceAttributeWarpSize cudaDevAttrWarpSize
#define hipDeviceGetAttribute cudaDeviceGetAttribute
#define hipDeviceProp_t cudaDeviceProp
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipError_t cudaError_t
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipEvent_t cudaEvent_t
#define hipEventCreate cudaEventCreate
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventDisableTiming cudaEventDisableTiming
#define hipEventElapsedTime cudaEventElapsedTime
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize
#define hipFree cudaFree
#define hipGetDevice cudaGetDevice
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipHostFree cudaFreeHost
#define hipHostMalloc cudaHostAlloc
#define hipLaunchKernelGGL(kernel, blocks, threads, shared_bytes, stream, ...)                     \
    kernel<<<blocks, threads, shared_bytes, stream>>>(__VA_ARGS__)
#define hipLaunchKernel cudaLaunchKernel
#define hipMalloc cudaMalloc
#define hipMallocManaged cudaMallocManaged
#define hipMemcpy cudaMemcpy
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyDefault cudaMemcpyDefault
#define hipMemGetInfo cudaMemGetInfo
#define hipMemsetAsync cudaMemsetAsync
#define hipSetDevice cudaSetDevice
#define hipStream_t cudaStream_t
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamWaitEvent cudaStreamWaitEvent
#define hipSuccess cudaSuccess
#endif

#if defined(SILT_WANTS_FFT) && defined(__HIP__) && defined(SILT_FOUND_HIPFFT)
#include <hipfft/hipfft.h>
#define SILT_HAS_GPU_FFT
#elif defined(SILT_WANTS_FFT) && !defined(__HIP__) && !defined(SILT_HOST_FFT)
#include <cufft.h>
#define SILT_HAS_GPU_FFT
#define HIPFFT_ALLOC_FAILED CUFFT_ALLOC_FAILED
#define HIPFFT_D2Z CUFFT_D2Z
#define HIPFFT_SUCCESS CUFFT_SUCCESS
#define HIPFFT_Z2D CUFFT_Z2D
#define hipfftDestroy cufftDestroy
#define hipfftDoubleComplex cufftDoubleComplex
#define hipfftExecD2Z cufftExecD2Z
#define hipfftExecZ2D cufftExecZ2D
#define hipfftHandle cufftHandle
#define hipfftPlanMany cufftPlanMany
#define hipfftResult cufftResult
#define hipfftType cufftType
#endif

namespace silt {

// `device` is the one that owns the memory, or -1 for memory that any device can reach.
struct PointerHome {
    bool host_reaches, device_reaches;
    int device;
};

__device__ inline char *dynamic_shared() {
#if defined(SILT_EMULATED)
    return emulator::shared_memory;
#else
    extern __shared__ uint4 shared_quads[];
    return reinterpret_cast<char *>(shared_quads);
#endif
}

// `start_kernel` gives the launch's own error, since the runtime's last one may be the caller's.
// An `early` kernel is set up while the one before it ends, which saves a small job a tenth of its
// time. It must begin with `await_earlier_work`, as the emulator checks.
#if defined(__CUDA_ARCH_LIST__) && CUDART_VERSION >= 12030
constexpr int ARCHITECTURES[] = {__CUDA_ARCH_LIST__}; // ascending

__device__ inline void await_earlier_work() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <class... Parameters>
hipError_t start_kernel(void (*kernel)(Parameters...), bool early, dim3 blocks, int threads,
                        size_t shared_bytes, hipStream_t stream, const Parameters &...arguments) {
    cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization, {}, {}};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {blocks, dim3(threads), shared_bytes,
                                       stream, &overlap,      early && ARCHITECTURES[0] >= 900};
    const cudaError_t error = cudaLaunchKernelEx(&config, kernel, arguments...);
#if defined(SILT_USE_HIP_HEADERS)
    return hipCUDAErrorTohipError(error);
#else
    return error;
#endif
}
#elif defined(SILT_EMULATED)
using emulator::await_earlier_work;
using emulator::launch_early;

template <class... Parameters>
hipError_t start_kernel(void (*kernel)(Parameters...), bool early, dim3 blocks, int threads,
                        size_t shared_bytes, hipStream_t stream, const Parameters &...arguments) {
    (void)hipGetLastError(); // which is how the emulator reports
    if (early)
        launch_early(kernel, blocks, threads, shared_bytes, stream, arguments...);
    else
        hipLaunchKernelGGL(kernel, blocks, threads, shared_bytes, stream, arguments...);
    return hipGetLastError();
}
#else
__device__ inline void await_earlier_work() {}

template <class... Parameters>
hipError_t start_kernel(void (*kernel)(Parameters...), bool, dim3 blocks, int threads,
                        size_t shared_bytes, hipStream_t stream, const Parameters &...arguments) {
    void *addresses[] = {const_cast<Parameters *>(&arguments)...};
    return hipLaunchKernel((const void *)kernel, blocks, dim3(threads), addresses, shared_bytes,
                           stream);
}
#endif

// Has the compiler leave registers for so many blocks on a multiprocessor. HIP's second bound
// counts the waves on each of its four SIMD units instead.
#if defined(__HIP__)
#define SILT_BOUNDS(threads, blocks) __launch_bounds__(threads, (threads) * (blocks) / (4 * 64))
#else
#define SILT_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#endif

#if defined(__HIP__)

#if defined(SILT_EMULATED)
constexpr const char *PLATFORM = "emulated";
constexpr int LANES = emulator::LANES;
constexpr bool SPILLS_SOONER = LANES == 64; // so that each vendor's kernels are run
constexpr bool FEWER_KERNELS = LANES == 64;
#else
constexpr const char *PLATFORM = "amd";
constexpr bool SPILLS_SOONER = true; // than nvcc, so that kernels keep less in flight
constexpr bool FEWER_KERNELS = true; // hipcc is slow to compile them, and no card has shown a gain
// LANES is right in device code only; the host asks the device.
#if __clang_major__ < 19 && defined(__HIP_DEVICE_COMPILE__) // later ones deprecate this macro
constexpr int LANES = __AMDGCN_WAVEFRONT_SIZE;
#elif defined(__GFX8__) || defined(__GFX9__)
constexpr int LANES = 64;
#else
constexpr int LANES = 32;
#endif
#endif

__device__ inline uint64_t lanes_where(bool condition) { return __ballot(condition); }
template <class T> __device__ T from_lane(T value, int lane) { return __shfl(value, lane); }
__device__ inline void sync_warp() {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
    __builtin_amdgcn_wave_barrier();
}
__device__ inline int32_t round_to_int(float value) { return (int32_t)rintf(value); }
template <class T> __device__ T *worked_out(T *pointer) { return pointer; }
__device__ inline void prefetch(const void *) {}
__device__ inline uint32_t count_up(uint32_t *counter) { return atomicAdd(counter, 1U); }

__device__ inline int afresh(int number) {
#if defined(__HIP_DEVICE_COMPILE__) && !defined(SILT_EMULATED)
    asm volatile("" : "+v"(number));
#endif
    return number;
}

// Has the value finished before any later load starts. Clang would start all of a stencil's at
// once.
template <class T> __device__ T finished(T value) {
#if defined(__HIP_DEVICE_COMPILE__) && !defined(SILT_EMULATED)
    asm volatile("" : "+v"(value) : : "memory");
#endif
    return value;
}

__device__ inline void add_if(bool wanted, int32_t *place, int32_t value) {
    if (wanted)
        atomicAdd(place, value);
}

inline hipError_t shared_limit(int device, int *bytes) {
    return hipDeviceGetAttribute(bytes, hipDeviceAttributeMaxSharedMemoryPerBlock, device);
}

inline hipError_t allow_shared(const void *, size_t) { return hipSuccess; }

inline PointerHome pointer_home(const void *pointer) {
    hipPointerAttribute_t found;
    if (hipPointerGetAttributes(&found, pointer) != hipSuccess) {
        (void)hipGetLastError();
        return {true, false, -1};
    }
    const bool host = found.hostPointer != nullptr || found.isManaged;
    const bool device = found.devicePointer != nullptr;
    return {host || !device, device, host ? -1 : found.device};
}

#else

constexpr const char *PLATFORM = "nvidia";
constexpr bool SPILLS_SOONER = false, FEWER_KERNELS = false;
constexpr int LANES = 32;

__device__ inline uint64_t lanes_where(bool condition) { return __ballot_sync(~0U, condition); }
template <class T> __device__ T from_lane(T value, int lane) {
    return __shfl_sync(~0U, value, lane);
}
__device__ inline void sync_warp() { __syncwarp(); }
__device__ inline int32_t round_to_int(float value) { return __float2int_rn(value); }

// Brings global memory to the cache, and takes no register meanwhile.
__device__ inline void prefetch(const void *place) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(place)));
}

// Gives the count from before. Lanes that have the same counter share one atomic.
__device__ inline uint32_t count_up(uint32_t *counter) {
    const unsigned same = __match_any_sync(__activemask(), (unsigned long long)counter);
    const unsigned below = same & ((1U << threadIdx.x % LANES) - 1);
    const uint32_t first = below == 0 ? atomicAdd(counter, __popc(same)) : 0;
    return __shfl_sync(same, first, __ffs(same) - 1) + __popc(below);
}

// Keeps the compiler from working a pointer into global memory out again at each use.
template <class T> __device__ T *worked_out(T *pointer) {
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

// What depends on the result is worked out here. The compiler would do that before the enclosing
// loop, and keep it in registers that an inner loop needs.
__device__ inline int afresh(int number) {
    asm volatile("" : "+r"(number));
    return number;
}

template <class T> __device__ T finished(T value) { return value; }

// To global memory. The compiler would put a branch round each such atomic.
__device__ inline void add_if(bool wanted, int32_t *place, int32_t value) {
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p red.global.add.s32 [%0], %1; }"
                 :
                 : "l"(__cvta_generic_to_global(place)), "r"(value), "r"((int)wanted)
                 : "memory");
}

inline hipError_t as_hip_error(cudaError_t error) {
#if defined(SILT_USE_HIP_HEADERS)
    return hipCUDAErrorTohipError(error);
#else
    return error;
#endif
}

inline hipError_t shared_limit(int device, int *bytes) {
    return as_hip_error(
        cudaDeviceGetAttribute(bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
}

inline hipError_t allow_shared(const void *kernel, size_t bytes) {
    return as_hip_error(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes));
}

inline PointerHome pointer_home(const void *pointer) {
    cudaPointerAttributes found;
    if (cudaPointerGetAttributes(&found, pointer) != cudaSuccess) {
        (void)cudaGetLastError();
        return {true, false, -1};
    }
    const bool on_device = found.type == cudaMemoryTypeDevice;
    return {!on_device, found.type != cudaMemoryTypeUnregistered, on_device ? found.device : -1};
}

#endif

} // namespace silt

#endif
