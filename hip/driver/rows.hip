// A thread a row, for expressions and for the passes that prepare a deposit.
#include "vendor.h"

#include "driver/rows.h"

namespace {

constexpr int THREADS = 256;
constexpr int64_t MAX_BLOCKS = 1 << 16;

__device__ int64_t first_row() { return (int64_t)blockIdx.x * THREADS + threadIdx.x; }
__device__ int64_t row_stride() { return (int64_t)gridDim.x * THREADS; }

__global__ void __launch_bounds__(THREADS) evaluate_kernel(expression_task task) {
    double registers[EXPRESSION_REGISTERS] = {};
    for (int64_t row = first_row(); row < task.count; row += row_stride())
        expression_run(&task, row, 1, registers);
}

__global__ void __launch_bounds__(THREADS) pass_kernel(staged_rows rows, row_pass pass) {
    for (int64_t row = first_row(); row < rows.count; row += row_stride())
        row_run_pass(&rows, pass, row);
}

__global__ void __launch_bounds__(THREADS) widen_kernel(stored_column stored) {
    for (int64_t row = first_row(); row < stored.count; row += row_stride())
        stored_widen(&stored, row, row + 1);
}

unsigned blocks_for(int64_t count) {
    return (unsigned)silt_max(1, silt_min(silt_divide_up(count, THREADS), MAX_BLOCKS));
}

const char *text_of(hipError_t error) {
    return error == hipSuccess ? nullptr : hipGetErrorString(error);
}

} // namespace

// Only for the default stream, so that the lanes' copies go on.
const char *gpu_wait(void) {
    const hipError_t error = hipGetLastError();
    return text_of(error == hipSuccess ? hipStreamSynchronize(nullptr) : error);
}

const char *gpu_evaluate(const expression_task *task) {
    hipLaunchKernelGGL(evaluate_kernel, blocks_for(task->count), THREADS, 0, nullptr, *task);
    return gpu_wait();
}

const char *gpu_run_pass(const staged_rows *rows, row_pass pass) {
    hipLaunchKernelGGL(pass_kernel, blocks_for(rows->count), THREADS, 0, nullptr, *rows, pass);
    return gpu_wait();
}

void gpu_widen(const stored_column *stored) {
    hipLaunchKernelGGL(widen_kernel, blocks_for(stored->count), THREADS, 0, nullptr, *stored);
}

const char *gpu_lane_open(size_t bytes, copy_lane *lane) {
    hipStream_t stream = nullptr;
    *lane = {};
    const hipError_t error = hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
    lane->stream = stream;
    return text_of(error == hipSuccess ? hipHostMalloc(&lane->pinned, bytes, 0) : error);
}

void gpu_lane_close(copy_lane lane) {
    if (lane.stream) {
        (void)gpu_lane_wait(lane);
        (void)hipStreamDestroy((hipStream_t)lane.stream);
    }
    if (lane.pinned)
        (void)hipHostFree(lane.pinned);
}

const char *gpu_lane_copy(copy_lane lane, void *to, size_t bytes) {
    return text_of(
        hipMemcpyAsync(to, lane.pinned, bytes, hipMemcpyDefault, (hipStream_t)lane.stream));
}

const char *gpu_lane_wait(copy_lane lane) {
    return text_of(hipStreamSynchronize((hipStream_t)lane.stream));
}
