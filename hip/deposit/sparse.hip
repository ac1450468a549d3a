// Deposits particles that are far fewer than the cells, with no tiles to clear or read. Most
// samples then get one contribution, which its particle writes. A first pass finds the others, and
// each is summed from the particles near it, in the quanta and the order that tiles would have
// used.
#include "deposit/numerics/shapes.h"
#include "reader.h"
#include "tile.h"

namespace silt {
namespace {

// Tiles cost about as much for this many words of the result as a sparse deposit for one node.
// Each row costs it as much again as a few nodes.
constexpr int WORDS_A_NODE = 32, NODES_A_ROW = 2;

// Each sample has two bits: whether any stencil has reached it, and whether it must be summed.
constexpr uint32_t REACHED = 1, SHARED = 2;
constexpr int MARKS_A_WORD = 16;

// A node of a tile as its region's number and three fields, so that one subtraction compares all.
constexpr int FIELD_BITS = 6;
constexpr uint32_t EACH_FIELD = 1 | 1 << FIELD_BITS | 1 << 2 * FIELD_BITS;

// What every kernel here takes.
struct Work {
    Grid grid;
    Reduction reduction;
    silt_output output;
    silt_schedule schedule;
    Source source;
    void *exponents;
    Sparse sparse;
};

SILT_INLINE int64_t all_samples(const silt_geometry &geometry) {
    return (int64_t)geometry.axes[0].samples * geometry.axes[1].samples * geometry.axes[2].samples;
}

SILT_INLINE int64_t quads_of_marks(const silt_geometry &geometry) {
    return silt_divide_up(all_samples(geometry), 4LL * MARKS_A_WORD);
}

SILT_ON_GPU void place_sample(const silt_field &field, uint64_t sample, int64_t at[3]) {
    at[2] = (int64_t)take_digit(sample, field.samples[2]);
    at[1] = (int64_t)take_digit(sample, field.samples[1]);
    at[0] = (int64_t)sample;
}

// How many 16-byte parts an array has that has no gaps; otherwise 0.
int64_t packed_quads(const silt_field &field, int components) {
    const int64_t size = silt_type_size(field.type);
    const uintptr_t start = (uintptr_t)field.planes[0].data;
    bool packed = start % sizeof(uint4) == 0;
    int64_t bytes = 0;
    for (int c = 0; c < components; c++) {
        packed &= (uintptr_t)field.planes[c].data == start + c * size;
        bytes = size * components;
        for (int axis = 2; axis >= 0; bytes *= field.samples[axis--])
            packed &= field.samples[axis] == 1 || field.planes[c].strides[axis] == bytes;
    }
    return packed ? bytes / (int64_t)sizeof(uint4) : 0;
}

SILT_ON_GPU void clear_quads(void *memory, int64_t quads) {
    for (int64_t quad = grid_thread(); quad < quads; quad += grid_threads())
        static_cast<uint4 *>(memory)[quad] = make_uint4(0, 0, 0, 0);
}

// Clears the marks and, unless it is added to, the caller's array.
__global__ void __launch_bounds__(ROW_BLOCK) clear_kernel(Work work, int64_t quads) {
    await_earlier_work();
    const silt_field &field = work.output.field;
    const int components = work.reduction.rows.components, size = silt_type_size(field.type);
    if (!work.source.findings->sparse)
        return;
    if (grid_thread() == 0)
        note_route(work.reduction.reporting, SILT_ROUTE_NO_TILES);
    if (!field.add && !work.reduction.reporting.outcome->first_failure) {
        clear_quads(field.planes[0].data, quads);
        const int64_t cleared = quads * (int64_t)sizeof(uint4) / size / components;
        for (int64_t sample = cleared + grid_thread(); sample < all_samples(work.grid.geometry);
             sample += grid_threads()) {
            int64_t at[3];
            place_sample(field, sample, at);
            SILT_FOR_UP_TO (c, components, SILT_GROUP)
                silt_store(silt_plane_at(&field.planes[c], at), size, 0);
        }
    }
    clear_quads(work.sparse.marks,
                quads_of_marks(work.grid.geometry)); // last, so that the cache may still hold them
}

SILT_ON_GPU uint32_t pack_node(const silt_tiling &tiling, int32_t region, int i, int j, int k) {
    const uint32_t own = region & ((1 << tiling.shift) - 1);
    return ((own << FIELD_BITS | i) << FIELD_BITS | j) << FIELD_BITS | k;
}

// `apart` is a node less a stencil's anchor.
SILT_ON_GPU bool within_stencil(uint32_t apart, int width) {
    const uint32_t raised = apart + (SILT_MAX_WIDTH - width) * EACH_FIELD;
    return ((apart | raised) & ~((SILT_MAX_WIDTH - 1) * EACH_FIELD)) == 0;
}

SILT_ON_GPU uint32_t mark_of(int64_t sample, uint32_t mark) {
    return mark << (uint32_t)sample % MARKS_A_WORD * 2;
}

// Calls `visit` with a sample, its number and its node in the stencil, for each that is not
// dropped.
template <class Visit>
SILT_ON_GPU void for_each_sample(const silt_geometry &geometry, const Location &location,
                                 Visit visit) {
    int nodes[3] = {};
    int64_t at[3];
    const auto folds = [&](int axis) {
        at[axis] =
            silt_axis_fold(&geometry.axes[axis], location.coordinates[axis].anchor + nodes[axis]);
        return at[axis] >= 0;
    };
    SILT_ROLLED
    for (nodes[0] = 0; nodes[0] < geometry.axes[0].width; nodes[0]++) {
        SILT_ROLLED
        for (nodes[1] = 0; nodes[1] < geometry.axes[1].width; nodes[1]++) {
            if (!folds(0) || !folds(1))
                continue;
            const int64_t line =
                (at[0] * geometry.axes[1].samples + at[1]) * geometry.axes[2].samples;
            SILT_ROLLED
            for (nodes[2] = 0; nodes[2] < geometry.width; nodes[2]++)
                if (folds(2))
                    visit(at, line + at[2], nodes);
        }
    }
}

SILT_ON_GPU int64_t used_rows(const silt_schedule &schedule) {
    return schedule.first_row[schedule.occupancy->occupied];
}

template <class Real> constexpr silt_kind KIND_OF = sizeof(Real) == 4 ? SILT_FIXED_1 : SILT_FIXED_2;
template <class Real>
using RowsOf = Layout<ANY, ANY, sizeof(Real) == 4 ? SILT_FLOAT32 : SILT_FLOAT64, ANY>;

// A particle, by its number in the list of records.
template <class Real> struct Listed {
    const TileRows<RowsOf<Real>> rows;
    const int64_t place;
    const silt_raw_row raw;
    const Terms terms;
    const Location location;
    const int32_t region;
    Real quanta[SILT_GROUP] = {}; // 0 for a faint term
    uint32_t faint = 0;           // a bit a component

    SILT_ON_GPU Listed(const Work &work, int64_t number)
        : rows(work.reduction.rows, work.source, true, number, number + 1), place(rows.place_of(0)),
          raw(rows.read(place)), terms(rows.terms(work.grid, raw)),
          location(work.grid.locate(rows.rows, raw)), region(work.grid.region_of(location)) {
        SILT_FOR_UP_TO (c, rows.rows.components, SILT_GROUP) {
            const Real term = (Real)silt_decode_real(terms.bits[c], rows.rows.term_type);
            const Real scaled = silt_in_quanta(term, exponent_of(work, region, c));
            const bool bright = silt_is_bright(scaled, work.reduction.least_quanta);
            quanta[c] = bright ? scaled : 0;
            faint |= (uint32_t)(!bright && term != 0) << c;
        }
    }

    static SILT_ON_GPU uint32_t exponent_of(const Work &work, int32_t region, int component) {
        const Exponents exponents(work.exponents, RowsOf<Real>::known(work.reduction.rows));
        return silt_kind_exponent(KIND_OF<Real>, exponents.largest(region, component));
    }
};

template <class Real, int Width> struct Weights {
    Real along[3][SILT_MAX_WIDTH];

    SILT_ON_GPU Weights(const Grid &grid, const Location &location) {
        const silt_geometry shape = grid.shape<Width>(grid.geometry.dimensions, Width != ANY);
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            find_weights<Width>(shape, axis, (Real)location.coordinates[axis].offset, along[axis]);
    }

    SILT_ON_GPU Real times(const int *nodes, Real term) const {
        return pick<Width>(along[0], nodes[0]) * pick<Width>(along[1], nodes[1]) *
               (pick<Width>(along[2], nodes[2]) * term);
    }

    SILT_ON_GPU void add_to(silt_total &total, const int *nodes, Real quanta) const {
        const auto addend = Tile<KIND_OF<Real>>::from_quanta(times(nodes, quanta));
        SILT_UNROLL
        for (int w = 0; w < Tile<KIND_OF<Real>>::WORDS; w++)
            total.words[w] += addend.words[w];
    }
};

// A block lists its shared samples at its end, for one atomic on the crowded count. Those that a
// faint term reaches count as shared.
template <class Real> __global__ void __launch_bounds__(ROW_BLOCK) mark_kernel(Work work) {
    await_earlier_work();
    constexpr uint32_t MOST_FOUND = 2048;
    __shared__ int64_t found[MOST_FOUND];
    __shared__ Counter first;
    __shared__ uint32_t count;
    const Sparse &sparse = work.sparse;
    if (!work.source.findings->sparse)
        return;
    if (thread_number() == 0)
        count = 0;
    __syncthreads();
    for (int64_t number = grid_thread(); number < used_rows(work.schedule);
         number += grid_threads()) {
        const Listed<Real> particle(work, number);
        const auto within = [&](int axis) {
            return particle.location.coordinates[axis].anchor % SILT_REGION_EDGE;
        };
        sparse.anchors[number] =
            pack_node(work.schedule.tiling, particle.region, within(0), within(1), within(2));
        for_each_sample(work.grid.geometry, particle.location,
                        [&](const int64_t *, int64_t sample, const int *) {
                            uint32_t *word = &sparse.marks[sample / MARKS_A_WORD];
                            const uint32_t reached = mark_of(sample, REACHED),
                                           shared = mark_of(sample, SHARED);
                            if ((!(atomicOr(word, reached) & reached) && !particle.faint) ||
                                atomicOr(word, shared) & shared)
                                return;
                            const uint32_t own = atomicAdd(&count, 1U);
                            if (own < MOST_FOUND)
                                found[own] = sample;
                            else
                                sparse.shared[atomicAdd(sparse.shared_count, 1ULL)] = sample;
                        });
    }
    __syncthreads();
    const uint32_t kept = count < MOST_FOUND ? count : MOST_FOUND;
    if (thread_number() == 0 && kept > 0)
        first = atomicAdd(sparse.shared_count, (Counter)kept);
    __syncthreads();
    for (uint32_t own = threadIdx.x; own < kept; own += ROW_BLOCK)
        sparse.shared[first + own] = found[own];
}

template <class Real>
SILT_ON_GPU uint64_t finish(const Work &work, const silt_total &total, uint32_t exponent) {
    bool overflow = false; // only an integer sum can here
    return silt_total_finish(KIND_OF<Real>, total, exponent, work.reduction.scale, &overflow);
}

SILT_ON_GPU void write_sample(const Work &work, const int64_t *at, const silt_sample_parts &parts) {
    if (silt_write_sample(&work.output, 0, work.reduction.rows.components, at, &parts))
        work.reduction.reporting.outcome->overflow = 1;
}

template <class Real, int Width>
SILT_ON_GPU void write_own_samples(const Work &work, int64_t number) {
    const Listed<Real> particle(work, number);
    const Weights<Real, Width> weights(work.grid, particle.location);
    uint32_t exponents[SILT_GROUP] = {};
    SILT_FOR_UP_TO (c, work.reduction.rows.components, SILT_GROUP)
        exponents[c] = Listed<Real>::exponent_of(work, particle.region, c);
    for_each_sample(work.grid.geometry, particle.location,
                    [&](const int64_t *at, int64_t sample, const int *nodes) {
                        if (work.sparse.marks[sample / MARKS_A_WORD] & mark_of(sample, SHARED))
                            return;
                        silt_sample_parts parts = {};
                        SILT_FOR_UP_TO (c, work.reduction.rows.components, SILT_GROUP) {
                            silt_total total = {};
                            weights.add_to(total, nodes, particle.quanta[c]);
                            parts.merged[c] = silt_part_merge(
                                &work.output, 0, finish<Real>(work, total, exponents[c]));
                        }
                        write_sample(work, at, parts);
                    });
}

// Calls `visit` with each particle of a tile that reaches the node, and with that node in its
// stencil.
template <class Real, class Visit>
SILT_ON_GPU void for_each_neighbour(const Work &work, int32_t slot, uint32_t node, Visit visit) {
    const int64_t begin = work.schedule.first_row[slot];
    const int rows = (int)(work.schedule.first_row[slot + 1] - begin);
    const uint32_t *anchors = worked_out(work.sparse.anchors + begin);
    // Lanes search a word's worth of rows together, and then each adds what it has found.
    for (int first = 0; first < rows; first += 32) {
        uint32_t found = 0;
#pragma unroll 8
        for (int k = 0; k < 32; k++)
            found |= (uint32_t)within_stencil(node - anchors[min(first + k, rows - 1)],
                                              work.grid.geometry.width)
                     << k;
        for (found &= ~0U >> max(first + 32 - rows, 0); found; found &= found - 1) {
            const int own = first + (int)__ffs((int)found) - 1;
            const uint32_t apart = node - anchors[own];
            const int nodes[3] = {(int)(apart >> 2 * FIELD_BITS),
                                  (int)(apart >> FIELD_BITS) % SILT_MAX_WIDTH,
                                  (int)apart % SILT_MAX_WIDTH};
            visit(Listed<Real>(work, begin + own), nodes);
        }
    }
}

template <class Real, int Width>
SILT_ON_GPU double sum_faint_terms(const Work &work, int32_t slot, uint32_t node, int component) {
    constexpr silt_kind KIND = sizeof(Real) == 4 ? SILT_RELATIVE_2 : SILT_RELATIVE_3;
    return sum_relative_cell(KIND, work.reduction.scale, [&](auto visit) {
        for_each_neighbour<Real>(work, slot, node,
                                 [&](const Listed<Real> &particle, const int *nodes) {
                                     if (!(particle.faint >> component & 1))
                                         return;
                                     double terms[SILT_GROUP];
                                     particle.rows.widen(particle.terms, particle.place, terms);
                                     visit(Weights<double, Width>(work.grid, particle.location)
                                               .times(nodes, pick<ANY>(terms, component)));
                                 });
    });
}

template <class Real, int Width>
SILT_ON_GPU void collect_region(const Work &work, int32_t region, uint32_t node,
                                silt_sample_parts &parts) {
    const int32_t slot = work.schedule.slot_of[region >> work.schedule.tiling.shift];
    const int components = work.reduction.rows.components;
    if (slot < 0)
        return;
    silt_total totals[SILT_GROUP] = {};
    uint32_t faint = 0;
    for_each_neighbour<Real>(work, slot, node, [&](const Listed<Real> &particle, const int *nodes) {
        const Weights<Real, Width> weights(work.grid, particle.location);
        SILT_FOR_UP_TO (c, components, SILT_GROUP)
            weights.add_to(totals[c], nodes, particle.quanta[c]);
        faint |= particle.faint;
    });
    uint64_t partials[SILT_GROUP] = {};
    SILT_FOR_UP_TO (c, components, SILT_GROUP)
        partials[c] = finish<Real>(work, totals[c], Listed<Real>::exponent_of(work, region, c));
    for (; faint; faint &= faint - 1) {
        const int component = (int)__ffs((int)faint) - 1;
        const double sum = sum_faint_terms<Real, Width>(work, slot, node, component);
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            partials[c] =
                c == component ? silt_add_faint_sum(partials[c], sizeof(Real), sum) : partials[c];
    }
    SILT_FOR_UP_TO (c, components, SILT_GROUP)
        parts.merged[c] = silt_part_merge(&work.output, parts.merged[c], partials[c]);
}

template <class Real, int Width>
SILT_ON_GPU void write_shared_sample(const Work &work, int64_t sample) {
    const silt_geometry &geometry = work.grid.geometry;
    int64_t at[3];
    place_sample(work.output.field, sample, at);
    silt_sample_parts parts = {};
    SILT_FOR_TAPS (i, &geometry.axes[0], at[0])
        SILT_FOR_TAPS (j, &geometry.axes[1], at[1])
            SILT_FOR_TAPS (k, &geometry.axes[2], at[2]) {
                const int32_t region = silt_site_of(&geometry, i, j, k).region;
                collect_region<Real, Width>(work, region,
                                            pack_node(work.schedule.tiling, region,
                                                      silt_tap_within(i), silt_tap_within(j),
                                                      silt_tap_within(k)),
                                            parts);
            }
    write_sample(work, at, parts);
}

template <class Real, int Width, bool Shared>
__global__ void SILT_BOUNDS(ROW_BLOCK, Width == ANY ? 1
                                       : Shared     ? 2
                                                    : 3) sparse_kernel(Work work) {
    await_earlier_work();
    if (!work.source.findings->sparse || work.reduction.reporting.outcome->first_failure)
        return;
    work.output.kind = KIND_OF<Real>;
    work.output.field.type = sizeof(Real) == 4 ? SILT_FLOAT32 : SILT_FLOAT64;
    work.output.field.divisors = nullptr;
    const int64_t count = Shared ? (int64_t)*work.sparse.shared_count : used_rows(work.schedule);
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        if constexpr (Shared)
            write_shared_sample<Real, Width>(work, work.sparse.shared[item]);
        else
            write_own_samples<Real, Width>(work, item);
}

template <bool Shared> auto choose_kernel(const silt_geometry &geometry, silt_kind kind) {
    return kind == SILT_FIXED_2                               ? sparse_kernel<double, ANY, Shared>
           : geometry.width == 2 && silt_is_spline(&geometry) ? sparse_kernel<float, 2, Shared>
                                                              : sparse_kernel<float, ANY, Shared>;
}

} // namespace

bool may_be_sparse(const silt_geometry &geometry, const Reduction &reduction) {
    return reduction.kind <= SILT_FIXED_2 &&
           reduction.rows.count * (stencil_nodes(geometry) + NODES_A_ROW) * WORDS_A_NODE <
               all_samples(geometry) * reduction.rows.components;
}

// Crowding is the sum over the particles of how many share their tile. Past a limit, tiles are
// quicker.
Sparse lay_out_sparse(const silt_geometry &geometry, const Reduction &reduction, Binning *binning,
                      silt_arena *zeros, silt_arena *arena) {
    const int64_t rows = reduction.rows.count, nodes = stencil_nodes(geometry);
    const double most_neighbours = 2.0 * binning->workload.tiles.tiling.nodes *
                                   reduction.rows.components / (double)(nodes * WORDS_A_NODE);
    binning->most_crowding = (double)rows * (2 + most_neighbours);
    return {take<uint32_t>(arena, rows),
            reinterpret_cast<uint32_t *>(take<uint4>(arena, quads_of_marks(geometry))),
            take<int64_t>(arena, rows * nodes), take<Counter>(zeros, 1)};
}

silt_status deposit_sparsely(const silt_queue *queue, const Grid &grid, const Reduction &reduction,
                             const silt_output &output, const Tiles &tiles, const Sparse &sparse) {
    const Work work = {grid,         reduction,       output, tiles.workload.tiles,
                       tiles.source, tiles.exponents, sparse};
    const Shape shape = row_shape(queue, reduction.rows.count);
    SILT_TRY(launch(queue, clear_kernel, row_shape(queue, all_samples(grid.geometry)), work,
                    packed_quads(output.field, reduction.rows.components)));
    SILT_TRY(launch(queue,
                    reduction.kind == SILT_FIXED_2 ? mark_kernel<double> : mark_kernel<float>,
                    shape, work));
    SILT_TRY(launch(queue, choose_kernel<false>(grid.geometry, reduction.kind), shape, work));
    return launch(queue, choose_kernel<true>(grid.geometry, reduction.kind), shape, work);
}

} // namespace silt
