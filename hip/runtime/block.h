// What the threads of a warp or a block do together. A warp has 32 or 64 lanes.
#ifndef SILT_HIP_RUNTIME_BLOCK_H
#define SILT_HIP_RUNTIME_BLOCK_H

#include "gpu.h"

#define SILT_ON_GPU __device__ SILT_ALWAYS_INLINE

namespace silt {

SILT_ON_GPU int thread_number() { return (int)threadIdx.x; }
SILT_ON_GPU int block_threads() { return (int)blockDim.x; }
SILT_ON_GPU int lane_number() { return thread_number() & (LANES - 1); }
SILT_ON_GPU int64_t grid_thread() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }
SILT_ON_GPU int64_t grid_threads() { return (int64_t)gridDim.x * blockDim.x; }

// Its multiples spread evenly over 32 bits.
constexpr uint32_t GOLDEN_RATIO = 0x9e3779b1;

// Takes the lowest digit off a number.
SILT_ON_GPU uint64_t take_digit(uint64_t &number, uint64_t radix) {
    const uint64_t whole = number;
    number = (number | radix) >> 32 ? number / radix : (uint32_t)number / (uint32_t)radix;
    return whole - number * radix;
}

// Stepping through an array this way keeps it in registers in a loop that is not unrolled.
template <class T, int Count> SILT_ON_GPU T take_first(T (&values)[Count]) {
    const T first = values[0];
    SILT_UNROLL
    for (int k = 1; k < Count; k++)
        values[k - 1] = values[k];
    return first;
}

// values[at] among the first `Count`, or all if that is -1. Indexing would move them out of
// registers.
template <int Count, class T, int Size> SILT_ON_GPU T pick(const T (&values)[Size], int at) {
    T picked = values[0];
    SILT_UNROLL
    for (int k = 1; k < (Count < 0 ? Size : Count); k++) {
        const T other = values[k]; // or clang picks an address
        picked = k == at ? other : picked;
    }
    return picked;
}

// Counts this block, after all that it wrote. Returns how many have been counted. Every
// thread of the block must call it.
SILT_ON_GPU uint32_t arrive(uint32_t *count) {
    __shared__ uint32_t arrived;
    __threadfence();
    __syncthreads();
    if (thread_number() == 0) {
        arrived = atomicAdd(count, 1U) + 1;
        __threadfence();
    }
    __syncthreads();
    return arrived;
}

// The sum over this lane and those below it.
template <class T> SILT_ON_GPU T warp_running_sum(T value) {
    const int lane = lane_number();
    SILT_UNROLL
    for (int reach = 1; reach < LANES; reach *= 2) {
        const T below = from_lane(value, (lane - reach) & (LANES - 1));
        value += lane >= reach ? below : 0;
    }
    return value;
}

template <class T> SILT_ON_GPU T warp_sum(T value) {
    return from_lane(warp_running_sum(value), LANES - 1);
}

template <class T> SILT_ON_GPU T warp_least(T value) {
    SILT_UNROLL
    for (int reach = 1; reach < LANES; reach *= 2)
        value = min(value, from_lane(value, lane_number() ^ reach));
    return value;
}

// The sum over the threads below this one. It is also a barrier.
template <class T> SILT_ON_GPU T block_sum_before(T value, T *total) {
    __shared__ T warp_sums[FULL_BLOCK / 32];
    const int warp = thread_number() / LANES, warps = block_threads() / LANES;
    const T running = warp_running_sum(value);
    __syncthreads(); // an earlier call may still be reading
    if (lane_number() == LANES - 1)
        warp_sums[warp] = running;
    __syncthreads();
    const T own = lane_number() < warps ? warp_sums[lane_number()] : 0;
    const T warps_running = warp_running_sum(own);
    *total = from_lane(warps_running, LANES - 1);
    return from_lane(warps_running - own, warp) + running - value;
}

// Negative if adding these as signed numbers overflows.
SILT_ON_GPU int32_t wrapped(int32_t held, int32_t added) {
    const int32_t sum = (int32_t)((uint32_t)held + (uint32_t)added);
    return (held ^ sum) & (added ^ sum);
}

// A cheaper test that passes most words: no addend reaches 2^28, so only one near its limits can
// wrap. The result is at least WRAP_MARGIN if `held` is not near them, nor any word before it.
constexpr uint32_t WRAP_MARGIN = 1U << 29, FAR_FROM_WRAP = ~0U;

SILT_ON_GPU uint32_t least_margin(uint32_t before, int32_t held) {
    return min(before, (uint32_t)held + ((1U << 31) + WRAP_MARGIN / 2));
}

SILT_ON_GPU Counter *as_counter(uint64_t *place) { return reinterpret_cast<Counter *>(place); }

SILT_ON_GPU void add_warp_count(uint64_t *place, uint64_t count) {
    const Counter sum = warp_sum((Counter)count);
    if (lane_number() == 0 && sum > 0)
        atomicAdd(as_counter(place), sum);
}

// The plain read spares most threads an atomic on a crowded address; a stale one only costs time.
template <class T> SILT_ON_GPU void raise_to(T *place, T value) {
    if (value > *const_cast<volatile T *>(place))
        atomicMax(place, value);
}

} // namespace silt

#endif
