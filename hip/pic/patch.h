// A patch in shared memory: loading its fields, adding to its sums, and flushing those.
//
// A sum has 32 bits. The grid's totals have the same quantum in 64, so a sum that overflows carries
// straight to them.
#ifndef SILT_HIP_PIC_PATCH_H
#define SILT_HIP_PIC_PATCH_H

#include "pic_gpu.h"

#include "pic/particles/cloud.h"

#define PIC_INLINE SILT_ON_GPU
#define PIC_FINISHED silt::finished

namespace silt {

// Sums are unsigned and start from this, so that an overflow is the adder's own carry.
constexpr uint32_t EMPTY_SUM = 1U << 31;

// From a patch's words to the totals. It is in shared memory, so that a carry is a short call.
struct CarryRoute {
    int64_t *first;
    int64_t strides[3];             // of the totals: by plane, and along the first two axes
    uint32_t words[3], inverses[3]; // of the patch, likewise
    int node_stride;
};

SILT_ON_GPU CarryRoute &carry_route() {
    __shared__ CarryRoute route;
    return route;
}

SILT_ON_GPU int64_t *first_total(const pic_mesh &mesh, const pic_patch &patch) {
    int32_t corner[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        corner[a] = patch.origin[a] - mesh.axes[a].sum_margin;
    return pic_total_at(&mesh, pic_entry_at(&mesh, corner), 0);
}

SILT_ON_GPU void open_carry_route(const pic_mesh &mesh) {
    CarryRoute &route = carry_route();
    route.node_stride = 3 * pic_words(&mesh);
    route.words[2] = (uint32_t)mesh.axes[2].sum_extent;
    route.words[1] = route.words[2] * (uint32_t)mesh.axes[1].sum_extent;
    route.words[0] = route.words[1] * (uint32_t)mesh.axes[0].sum_extent;
    SILT_UNROLL
    for (int k = 0; k < 3; k++) {
        route.inverses[k] = ~0U / route.words[k] + 1; // exact for the few words of a patch
        route.strides[k] = k == 0 ? 1 : route.node_stride * mesh.axes[k > 0 ? k - 1 : 0].stride;
    }
}

// `carries` has a digit of -1, 0 or 1 in base 4 for each of up to four lines of four words.
static __device__ __attribute__((noinline)) void carry(int32_t carries, int word, int word_stride,
                                                       int line_stride) {
    const CarryRoute &route = carry_route();
    SILT_ROLLED
    while (carries != 0) {
        const int digit = (__ffs(carries) - 1) / 2;
        const int32_t sign = carries >> 2 * digit & 2 ? -1 : 1;
        auto rest = (uint32_t)(word + digit % 4 * word_stride + digit / 4 * line_stride);
        int64_t *total = route.first;
        SILT_UNROLL
        for (int k = 0; k < 3; k++) {
            const uint32_t whole = __umulhi(rest, route.inverses[k]);
            total += whole * route.strides[k];
            rest -= whole * route.words[k];
        }
        pic_total_add(total + (int64_t)rest * route.node_stride, sign * (1LL << 32));
        carries -= sign * (1 << 2 * digit);
    }
}

// Gives the carry. The compiler would otherwise take it in place by a shift and a mask.
SILT_ON_GPU int32_t add_to_sum(uint32_t *sum, int32_t added) {
    return afresh((int32_t)(((int64_t)atomicAdd(sum, (uint32_t)added) + added) >> 32));
}

// No add waits for another: their carries are looked at together, at the end.
template <class Terms>
SILT_ON_GPU void add_terms(const pic_mesh *mesh, const pic_patch *patch, const Terms &terms) {
    constexpr int WORDS = sizeof terms.along[0] / sizeof(uint32_t), MOST = SILT_MAX_PATH_NODES;
    const auto word_at = [&](int j, int k, int w) {
        return terms.word + j * terms.strides[1] + k * terms.strides[2] + w * pic_sum_nodes(mesh);
    };
    int32_t carries[MOST][2][WORDS] = {}, any = 0;
    SILT_FOR_UP_TO (j, terms.counts[1], MOST) {
        SILT_FOR_UP_TO (k, terms.counts[2], MOST) {
            SILT_FOR_UP_TO (i, terms.counts[0], SILT_MAX_PATH_WIDTH) {
                int32_t added[WORDS];
                if constexpr (WORDS == 1)
                    added[0] = round_to_int(terms.along[i] * terms.across[j][k]);
                else
                    silt_split_quanta(terms.along[i] * terms.across[j][k], WORDS, added);
                SILT_UNROLL
                for (int w = 0; w < WORDS; w++) {
                    uint32_t *sum = static_cast<uint32_t *>(patch->sums) + word_at(j, k, w) +
                                    (ptrdiff_t)i * terms.strides[0];
                    carries[j][k / 4][w] += add_to_sum(sum, added[w]) * (1 << 2 * (k % 4 * 4 + i));
                }
            }
        }
        SILT_UNROLL
        for (int part = 0; part < 2 * WORDS; part++)
            any |= carries[j][part / WORDS][part % WORDS];
        any = finished(any);
    }
    if (__builtin_expect(any == 0, 1))
        return;
    SILT_FOR_UP_TO (j, terms.counts[1], MOST) {
        SILT_UNROLL
        for (int part = 0; part < 2 * WORDS; part++)
            if (const int32_t some = carries[j][part / WORDS][part % WORDS])
                carry(some, word_at(j, part / WORDS * 4, part % WORDS), terms.strides[0],
                      terms.strides[2]);
    }
}

// Shares out a box of nodes, with so many numbers each, in the grid's own order. A thread works out
// its place across the outer axis once, and `along` then takes it along that.
template <int Dimensions, class Along>
SILT_ON_GPU void for_columns(int numbers, int middle, int last, Along along) {
    const int across = Dimensions == 3 ? middle * last : Dimensions == 2 ? last : 1;
    const int columns = numbers * across, turns = max(SWEEP_BLOCK / columns, 1);
    for (int item = thread_number(); item < columns * turns; item += SWEEP_BLOCK) {
        const int node = item % columns / numbers;
        int32_t at[3] = {0, Dimensions == 3 ? node / last : 0, Dimensions > 1 ? node % last : 0};
        at[3 - Dimensions] = item / columns;
        along(at, item % numbers, node + item / columns * across, turns, turns * across);
    }
}

template <int Dimensions, class Real>
SILT_ON_GPU void load_fields(const pic_mesh &mesh, const pic_patch &patch, int term) {
    constexpr int OUTER = 3 - Dimensions;
    constexpr int TOGETHER =
        SPILLS_SOONER ? 3 : 11; // loads in flight: all of a usual tile's column
    const int nodes = pic_field_nodes(&mesh);
    const auto load = [&](int32_t *at, int component, int node, int step, int node_step) {
        auto *planes = static_cast<Real *>(patch.fields);
        int to =
            component * nodes + term * mesh.axes[1].field_extent * mesh.axes[2].field_extent + node;
        const int first = at[OUTER];
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            at[a] = a > OUTER ? pic_field_node(&mesh, &patch, a, at[a]) : a == 0 ? term : 0;
        const int64_t column = 3 * pic_entry_at(&mesh, at) + component;
        const int end = mesh.axes[OUTER].field_extent;
        for (int i = first; i < end; i += TOGETHER * step, to += TOGETHER * node_step) {
            Real values[TOGETHER][2];
            SILT_UNROLL
            for (int k = 0; k < TOGETHER; k++) {
                const int32_t along =
                    pic_field_node(&mesh, &patch, OUTER, min(i + k * step, end - 1));
                const int64_t from = column + 3 * mesh.axes[OUTER].stride * along;
                values[k][0] = static_cast<const Real *>(mesh.e)[from];
                values[k][1] = static_cast<const Real *>(mesh.b)[from];
            }
            SILT_UNROLL
            for (int k = 0; k < TOGETHER; k++)
                if (i + k * step < end) {
                    planes[to + k * node_step] = values[k][0];
                    planes[to + k * node_step + 3 * nodes] = values[k][1];
                }
        }
    };
    for_columns<Dimensions>(3, mesh.axes[1].field_extent, mesh.axes[2].field_extent, load);
}

// It leaves them empty.
template <int Dimensions>
SILT_ON_GPU void flush_sums(const pic_mesh &mesh, const pic_patch &patch, int term) {
    constexpr int OUTER = 3 - Dimensions;
    const int numbers = 3 * pic_words(&mesh);
    const auto flush = [&](const int32_t *at, int plane, int node, int step, int node_step) {
        node += term * mesh.axes[1].sum_extent * mesh.axes[2].sum_extent;
        uint32_t *sum = static_cast<uint32_t *>(patch.sums) + (plane * pic_sum_nodes(&mesh) + node);
        int64_t *total =
            first_total(mesh, patch) +
            numbers * (pic_entry_at(&mesh, at) + term * mesh.axes[0].stride - mesh.origin) + plane;
        const int end =
            plane < pic_sum_planes(&mesh, patch.currents) ? mesh.axes[OUTER].sum_extent : 0;
        for (int i = at[OUTER]; i < end; i += step) {
            if (const auto value = (int32_t)(*sum - EMPTY_SUM))
                pic_total_add(total, value);
            *sum = EMPTY_SUM;
            sum += node_step;
            total += mesh.axes[OUTER].stride * step * numbers;
        }
    };
    for_columns<Dimensions>(pic_sum_planes(&mesh, mesh.staggered), mesh.axes[1].sum_extent,
                            mesh.axes[2].sum_extent, flush);
}

} // namespace silt

template <class Terms>
SILT_ON_GPU void pic_patch_add(const pic_mesh *mesh, const pic_patch *patch, const Terms *terms) {
    silt::add_terms(mesh, patch, *terms);
}

#include "pic/particles/particle.h"

#endif
