// The benchmark's own GPU work: input, the plain method, the comparison and the clock.
#include "runtime/vendor.h"

#include "app/bench/generate.h"
#include "app/bench/machine.h"
#include "app/bench/plain.h"

namespace {

constexpr int THREADS = 256;
constexpr int COMPARE_BLOCKS = 512;

bench_failure failure_of(hipError_t error) {
    return error == hipSuccess ? nullptr : hipGetErrorString(error);
}

__device__ int64_t this_thread() { return (int64_t)blockIdx.x * THREADS + threadIdx.x; }

__global__ void generate_rows(const bench_problem problem) {
    if (this_thread() < problem.spec.count)
        bench_generate_row(&problem, this_thread());
}

template <int Dimensions, int Width, int Reals, plain_kind Kind>
__global__ void sum_rows(const bench_problem problem, float *sums) {
    if (this_thread() < problem.spec.count)
        plain32_row(&problem, this_thread(), {Dimensions, Width, Reals, Kind}, sums);
}

template <int Dimensions, int Width, int Reals, plain_kind Kind>
__global__ void sum_rows(const bench_problem problem, double *sums) {
    if (this_thread() < problem.spec.count)
        plain64_row(&problem, this_thread(), {Dimensions, Width, Reals, Kind}, sums);
}

template <class Real> __global__ void divide_samples(const bench_problem problem, Real *sums) {
    if (this_thread() >= problem.divisors)
        return;
    if constexpr (sizeof(Real) == sizeof(float))
        plain32_divide(&problem, this_thread(), sums);
    else
        plain64_divide(&problem, this_thread(), sums);
}

__global__ void count_rows(const bench_problem problem) {
    if (this_thread() < problem.spec.count)
        plain_count_row(&problem, this_thread());
}

__global__ void sum_errors(const bench_problem problem, double tolerance, bench_errors *errors) {
    constexpr int64_t stride = (int64_t)COMPARE_BLOCKS * THREADS;
    bench_errors sums{};
    for (int64_t at = this_thread(); at < problem.result_size; at += stride) {
        const bench_errors here = bench_errors_at(&problem, tolerance, at);
        sums.difference += here.difference;
        sums.reference += here.reference;
        sums.wrong += here.wrong;
    }
    atomicAdd(&errors->difference, sums.difference);
    atomicAdd(&errors->reference, sums.reference);
    atomicAdd(&errors->wrong, sums.wrong);
}

unsigned blocks_for(int64_t items) { return (unsigned)((items + THREADS - 1) / THREADS); }

unsigned row_blocks(const bench_problem *problem) { return blocks_for(problem->spec.count); }

bench_failure allocate(size_t bytes, void **pointer) {
    return failure_of(hipMalloc(pointer, bytes));
}

void release(void *pointer) { (void)hipFree(pointer); }

bench_failure fill(void *to, int byte, size_t bytes) {
    return failure_of(hipMemsetAsync(to, byte, bytes, nullptr));
}

bench_failure copy(void *to, const void *from, size_t bytes) {
    return failure_of(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, nullptr));
}

bench_failure generate(const bench_problem *problem) {
    hipLaunchKernelGGL(generate_rows, row_blocks(problem), THREADS, 0, nullptr, *problem);
    return failure_of(hipGetLastError());
}

template <int Dimensions, int Width, plain_kind Kind = PLAIN_SUM, int Reals = BENCH_FEW_REALS,
          class Real>
bool launched(const bench_problem *problem, Real *sums) {
    const plain_form form = plain_form_of(problem, sums);
    if (form.dimensions != Dimensions || form.width != Width || form.kind != Kind ||
        form.most_reals > Reals)
        return false;
    hipLaunchKernelGGL((sum_rows<Dimensions, Width, Reals, Kind>), row_blocks(problem), THREADS, 0,
                       nullptr, *problem, sums);
    if (problem->divisors > 0)
        hipLaunchKernelGGL(divide_samples<Real>, blocks_for(problem->divisors), THREADS, 0, nullptr,
                           *problem, sums);
    return true;
}

template <class Real> bench_failure sum(const bench_problem *problem, Real *sums) {
    if (launched<0, 0>(problem, sums) ||
        launched<0, 0, PLAIN_SUM, BENCH_MAX_REALS>(problem, sums) ||
        launched<1, 2>(problem, sums) || launched<1, 4>(problem, sums) ||
        launched<2, 1>(problem, sums) || launched<2, 2>(problem, sums) ||
        launched<2, 4>(problem, sums) || launched<3, 1>(problem, sums) ||
        launched<3, 2>(problem, sums) ||
        launched<3, 2, PLAIN_SUM, BENCH_MAX_REALS>(problem, sums) ||
        launched<3, 3>(problem, sums) || launched<3, 4>(problem, sums) ||
        launched<3, 7>(problem, sums) || launched<3, 2, PLAIN_GENERAL>(problem, sums) ||
        launched<2, 1, PLAIN_CLOUDS>(problem, sums) ||
        launched<0, 0, PLAIN_MAGNITUDE>(problem, sums) ||
        launched<3, 2, PLAIN_MAGNITUDE>(problem, sums) ||
        launched<3, 2, PLAIN_GATHER>(problem, sums) || launched<3, 3, PLAIN_GATHER>(problem, sums))
        return failure_of(hipGetLastError());
    return "the plain kernel is not compiled for this shape, dimensions and components";
}

bench_failure count(const bench_problem *problem) {
    hipLaunchKernelGGL(count_rows, row_blocks(problem), THREADS, 0, nullptr, *problem);
    return failure_of(hipGetLastError());
}

bench_failure compare(const bench_problem *problem, bench_errors *errors) {
    void *on_device = nullptr;
    bench_failure failure = allocate(sizeof *errors, &on_device);
    if (!failure)
        failure = fill(on_device, 0, sizeof *errors);
    if (!failure) {
        hipLaunchKernelGGL(sum_errors, COMPARE_BLOCKS, THREADS, 0, nullptr, *problem,
                           bench_sample_tolerance(&problem->spec), (bench_errors *)on_device);
        failure = failure_of(hipGetLastError());
    }
    if (!failure)
        failure = failure_of(hipMemcpy(errors, on_device, sizeof *errors, hipMemcpyDefault));
    release(on_device);
    return failure;
}

bench_failure time_between(hipEvent_t start, hipEvent_t stop, bench_work work, void *context,
                           double *ms) {
    float elapsed = 0;
    // An idle device, so that earlier work cannot hide the cost of launching this.
    bench_failure failure = failure_of(hipDeviceSynchronize());
    if (!failure)
        failure = failure_of(hipEventRecord(start, nullptr));
    if (!failure)
        failure = work(context);
    if (!failure)
        failure = failure_of(hipEventRecord(stop, nullptr));
    if (!failure)
        failure = failure_of(hipEventSynchronize(stop));
    if (!failure)
        failure = failure_of(hipEventElapsedTime(&elapsed, start, stop));
    *ms = elapsed;
    return failure;
}

bench_failure time_work(bench_work work, void *context, double *ms) {
    hipEvent_t start = nullptr;
    hipEvent_t stop = nullptr;
    bench_failure failure = failure_of(hipEventCreate(&start));
    if (failure)
        return failure;
    failure = failure_of(hipEventCreate(&stop));
    if (!failure) {
        failure = time_between(start, stop, work, context, ms);
        (void)hipEventDestroy(stop);
    }
    (void)hipEventDestroy(start);
    return failure;
}

bench_machine describe() {
    bench_machine machine{};
    machine.backend = SILT_BACKEND_GPU;
    machine.memory = SILT_DEVICE;
    machine.copy_bytes = (size_t)2 << 30;
    machine.allocate = allocate;
    machine.release = release;
    machine.fill = fill;
    machine.copy = copy;
    machine.generate = generate;
    machine.sum32 = sum<float>;
    machine.sum64 = sum<double>;
    machine.count = count;
    machine.compare = compare;
    machine.time = time_work;
    return machine;
}

} // namespace

const bench_machine *bench_gpu(void) {
    static const bench_machine machine = describe();
    return &machine;
}
