#include "kernels.h"

#include "runtime/vendor.h"

#include <complex>
#include <silt_atomic.h>

namespace {

const char *failure(hipError_t error) {
    return error == hipSuccess ? nullptr : hipGetErrorString(error);
}

__global__ void stall(long long ticks) {
    const long long start = clock64();
    while (clock64() - start < ticks) {
    }
}

struct Vector {
    double x, y, z;
};

// One cell takes the header's form for a value, several its form for arrays.
template <class Cell>
__device__ void combine(silt_reduce reduce, Cell *cells, const Cell *values, int width) {
    if (reduce == SILT_SUM) {
        width == 1 ? silt_atomic_add(cells, *values) : silt_atomic_add(cells, values, width);
    } else if (reduce == SILT_MIN) {
        width == 1 ? silt_atomic_min(cells, *values) : silt_atomic_min(cells, values, width);
    } else {
        width == 1 ? silt_atomic_max(cells, *values) : silt_atomic_max(cells, values, width);
    }
}

__device__ void copy_in_block(void *to, const void *from, size_t bytes) {
    __syncthreads();
    for (size_t at = threadIdx.x; at < bytes; at += blockDim.x) {
        static_cast<char *>(to)[at] = static_cast<const char *>(from)[at];
    }
    __syncthreads();
}

constexpr size_t TILE_BYTES = 4096;

template <class Cell> __global__ void combine_rows(AtomicJob job, int width) {
    __shared__ double2 tile[TILE_BYTES / sizeof(double2)];
    const size_t bytes = sizeof(Cell) * width * job.cell_count;
    void *storage = job.in_shared_memory ? static_cast<void *>(tile) : job.cells;
    if (job.in_shared_memory) {
        copy_in_block(tile, job.cells, bytes);
    }
    const size_t threads = size_t{gridDim.x} * blockDim.x;
    for (size_t row = size_t{blockIdx.x} * blockDim.x + threadIdx.x; row < size_t(job.row_count);
         row += threads) {
        combine(job.reduce, static_cast<Cell *>(storage) + row % job.cell_count * width,
                static_cast<const Cell *>(job.values) + row * width, width);
    }
    if (job.in_shared_memory) {
        copy_in_block(job.cells, tile, bytes);
    }
}

template <class Cell> const char *launch(const AtomicJob &job, int width = 1) {
    if (sizeof(Cell) * width * job.cell_count > TILE_BYTES) {
        return "too many cells";
    }
    hipLaunchKernelGGL(combine_rows<Cell>, job.in_shared_memory ? 1 : 8, 256, 0, nullptr, job,
                       width);
    const char *message = failure(hipGetLastError());
    return message ? message : failure(hipDeviceSynchronize());
}

template <class Real, class Two, class Three> const char *launch_real(const AtomicJob &job) {
    switch (job.components) {
    case 2:
        return launch<Two>(job);
    case 3:
        return launch<Three>(job);
    default:
        return launch<Real>(job, job.components);
    }
}

} // namespace

const char *atomic_run(const AtomicJob *job) {
    switch (job->type) {
    case SILT_FLOAT32:
        return job->components == 4 ? launch<float4>(*job)
                                    : launch_real<float, float2, float3>(*job);
    case SILT_FLOAT64:
        return launch_real<double, double2, Vector>(*job);
    case SILT_COMPLEX64:
        return launch<std::complex<float>>(*job, job->components);
    default:
        return launch<std::complex<double>>(*job, job->components);
    }
}

const char *stream_create(void **stream) {
    hipStream_t created = nullptr;
    const hipError_t error = hipStreamCreateWithFlags(&created, hipStreamNonBlocking);
    *stream = created;
    return failure(error);
}

const char *stream_finish(void *stream) {
    const char *message = failure(hipStreamSynchronize(static_cast<hipStream_t>(stream)));
    return message ? message : failure(hipStreamDestroy(static_cast<hipStream_t>(stream)));
}

const char *stream_copy(void *stream, void *to, const void *from, size_t bytes) {
    return failure(
        hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, static_cast<hipStream_t>(stream)));
}

const char *stream_stall(void *stream) {
    hipLaunchKernelGGL(stall, 1, 1, 0, static_cast<hipStream_t>(stream), 50'000'000);
    return failure(hipGetLastError());
}

void leave_an_error(void) { (void)hipSetDevice(1 << 20); }

const char *managed_allocate(size_t bytes, void **pointer) {
    return failure(hipMallocManaged(pointer, bytes));
}

void managed_free(void *pointer) { (void)hipFree(pointer); }
