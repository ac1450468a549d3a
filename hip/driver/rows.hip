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

unsigned blocks_for(int64_t count) {
    return (unsigned)silt_max(1, silt_min(silt_divide_up(count, THREADS), MAX_BLOCKS));
}

const char *wait_for_kernel() {
    hipError_t error = hipGetLastError();
    if (error == hipSuccess)
        error = hipDeviceSynchronize();
    return error == hipSuccess ? nullptr : hipGetErrorString(error);
}

} // namespace

const char *gpu_evaluate(const expression_task *task) {
    evaluate_kernel<<<blocks_for(task->count), THREADS>>>(*task);
    return wait_for_kernel();
}

const char *gpu_run_pass(const staged_rows *rows, row_pass pass) {
    pass_kernel<<<blocks_for(rows->count), THREADS>>>(*rows, pass);
    return wait_for_kernel();
}
