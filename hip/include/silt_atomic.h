// Componentwise atomic add, min and max on vector and complex cells, for your own HIP or CUDA
// kernels. Include it after the runtime's header; it needs C++17 and no library.
//
// A cell is a float or a double, or a type made only of those: float2 to float4 and their double
// kin, hipFloatComplex, std::complex, thrust::complex, or your own struct with a member `x`.
// Each component is updated atomically, but not the cell as a whole. The cell may be in global or
// shared memory, or in managed or pinned memory that one device updates.
#ifndef SILT_ATOMIC_H
#define SILT_ATOMIC_H

#include <string.h>
#include <type_traits>

namespace silt_atomic_detail {

template <class Cell, class = void> struct ByMember { using type = typename Cell::value_type; };
template <class Cell> struct ByMember<Cell, std::void_t<decltype(+Cell().x)>> {
    using type = decltype(+Cell().x);
};
template <class Cell> struct ScalarOf : ByMember<Cell> {};
template <> struct ScalarOf<float> { using type = float; };
template <> struct ScalarOf<double> { using type = double; };

template <class Real>
using Bits = std::conditional_t<sizeof(Real) == 4, unsigned int, unsigned long long>;

template <class To, class From> __device__ inline To pun(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// Compare-and-swap is the one update that reaches every kind of memory on both vendors.
template <class Real, class Update> __device__ inline void replace(Real *place, Update update) {
    Bits<Real> *word = reinterpret_cast<Bits<Real> *>(place);
    Bits<Real> seen = 0; // a guess: the first swap reads the true value
    Bits<Real> wanted = pun<Bits<Real>>(update(Real(0)));
    for (;;) {
        const Bits<Real> found = atomicCAS(word, seen, wanted);
        if (found == seen)
            return;
        seen = found;
        wanted = pun<Bits<Real>>(update(pun<Real>(seen)));
        if (wanted == seen)
            return;
    }
}

// The order of the real line, with -0 below +0.
template <class Real> __device__ inline bool below(Real a, Real b) {
    return a < b || (a == b && pun<Bits<Real>>(a) > pun<Bits<Real>>(b));
}

struct Add {
    template <class Real> __device__ void operator()(Real *place, Real value) const {
#if defined(__HIP__) && !defined(__CUDACC__)
        // AMD's hardware float add, which -munsafe-fp-atomics selects, silently does nothing on
        // fine-grained memory.
        replace(place, [value](Real held) { return held + value; });
#else
        atomicAdd(place, value);
#endif
    }
};

template <bool Greatest> struct Extreme {
    template <class Real> __device__ void operator()(Real *place, Real value) const {
        if (value != value)
            return;
        replace(place, [value](Real held) {
            const bool better = Greatest ? below(held, value) : below(value, held);
            return better || held != held ? value : held;
        });
    }
};

template <class Cell, class Operation>
__device__ inline void each_component(Cell *cells, const Cell *values, int count, Operation apply) {
    using Real = typename ScalarOf<Cell>::type;
    static_assert(std::is_floating_point_v<Real>, "a cell's components must be float or double");
    constexpr int components = sizeof(Cell) / sizeof(Real);
    for (int cell = 0; cell < count; cell++) {
        Real parts[components];
        memcpy(parts, static_cast<const void *>(values + cell), sizeof parts);
        for (int c = 0; c < components; c++)
            apply(reinterpret_cast<Real *>(cells + cell) + c, parts[c]);
    }
}

} // namespace silt_atomic_detail

// cells[i] += values[i] for i below `count`. In global memory NVIDIA flushes float32 subnormals.
template <class Cell>
__device__ inline void silt_atomic_add(Cell *cells, const Cell *values, int count) {
    silt_atomic_detail::each_component(cells, values, count, silt_atomic_detail::Add());
}

// Min and max put -0 below +0, ignore a NaN value, and treat a NaN in the cell as empty.
template <class Cell>
__device__ inline void silt_atomic_min(Cell *cells, const Cell *values, int count) {
    silt_atomic_detail::each_component(cells, values, count, silt_atomic_detail::Extreme<false>());
}

template <class Cell>
__device__ inline void silt_atomic_max(Cell *cells, const Cell *values, int count) {
    silt_atomic_detail::each_component(cells, values, count, silt_atomic_detail::Extreme<true>());
}

template <class Cell> __device__ inline void silt_atomic_add(Cell *cell, Cell value) {
    silt_atomic_add(cell, &value, 1);
}

template <class Cell> __device__ inline void silt_atomic_min(Cell *cell, Cell value) {
    silt_atomic_min(cell, &value, 1);
}

template <class Cell> __device__ inline void silt_atomic_max(Cell *cell, Cell value) {
    silt_atomic_max(cell, &value, 1);
}

#endif
