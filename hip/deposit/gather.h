// What the tiled gather and the direct one share.
#ifndef SILT_HIP_DEPOSIT_GATHER_H
#define SILT_HIP_DEPOSIT_GATHER_H

#include "reduction.h"

namespace silt {

using Float32Positions = Layout<4, 3, SILT_FLOAT32, 0>;

// These pick member by member. clang would copy whole structs through scratch memory.
template <class Member> SILT_ON_GPU auto pick_member(int c, Member member) {
    const decltype(member(0)) all[SILT_GROUP] = {member(0), member(1), member(2), member(3)};
    return pick<ANY>(all, c);
}

SILT_ON_GPU silt_plane field_of(const silt_gather_job &job, int component) {
    const auto stride = [&](int axis) {
        return pick_member(component, [&](int c) { return job.field[c].strides[axis]; });
    };
    return {pick_member(component, [&](int c) { return job.field[c].data; }),
            {stride(0), stride(1), stride(2)}};
}

SILT_ON_GPU silt_column pick_column(const silt_column *columns, int component) {
    return {pick_member(component, [&](int c) { return columns[c].data; }),
            pick_member(component, [&](int c) { return columns[c].stride; })};
}

// The sum of numerics/gather.h for one component. `value` takes a node of the stencil.
template <int Width, class Real, class Value>
SILT_ON_GPU Real interpolate(const silt_geometry &shape, const Real (&weights)[3][SILT_MAX_WIDTH],
                             Value value) {
    constexpr int MOST = Width == ANY ? SILT_MAX_WIDTH : Width, UNROLLED = Width == ANY ? 1 : Width;
    Real columns[SILT_MAX_WIDTH] = {};
#pragma unroll UNROLLED
    for (int i = 0; i < shape.width; i++) {
#pragma unroll UNROLLED
        for (int j = 0; j < shape.width; j++) {
            const Real across = pick<Width>(weights[0], i) * pick<Width>(weights[1], j);
            SILT_FOR_UP_TO (k, shape.width, MOST)
                columns[k] = fma(across, value(i, j, k), columns[k]);
            if (!silt_has_axis(&shape, 1))
                break;
        }
        if (!silt_has_axis(&shape, 0))
            break;
    }
    return silt_sum_columns(shape.width, weights[2], columns);
}

// Classifies the rows before anything is written. With `findings`, it first looks whether they
// should be binned instead. Both steps then do nothing.
silt_status classify_gather(const silt_queue *queue, const Grid &grid, const silt_gather_job &job,
                            Findings *findings);
silt_status gather_directly(const silt_queue *queue, const Grid &grid, const silt_gather_job &job,
                            const Findings *findings);

} // namespace silt

#endif
