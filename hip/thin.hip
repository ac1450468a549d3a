// Deposits particles that are far fewer than the cells, with no tiles to clear or read. Most
// samples then get one contribution, which its particle writes. A first pass finds the others, and
// each is summed from the particles near it, in the quanta and the order that tiles would have
// used.
#include "thin.h"

namespace silt {
namespace {

// A node of a tile as its region's number and three fields, so that one subtraction compares all.
constexpr int FIELD_BITS = 6;
constexpr uint32_t EACH_FIELD = 1 | 1 << FIELD_BITS | 1 << 2 * FIELD_BITS;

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
SILT_ON_GPU void for_each_sample(const silt_job &job, const silt_row &row, Visit visit) {
    const silt_geometry &geometry = job.geometry;
    int nodes[3] = {};
    int64_t at[3];
    const auto folds = [&](int axis) {
        at[axis] = silt_ruler_fold(&geometry.axes[axis], row.spots[axis].anchor + nodes[axis]);
        return at[axis] >= 0;
    };
    SILT_ROLLED
    for (nodes[0] = 0; nodes[0] < geometry.axes[0].width; nodes[0]++) {
        SILT_ROLLED
        for (nodes[1] = 0; nodes[1] < geometry.axes[1].width; nodes[1]++) {
            if (!folds(0) || !folds(1))
                continue;
            const int64_t line = (at[0] * job.field.samples[1] + at[1]) * job.field.samples[2];
            SILT_ROLLED
            for (nodes[2] = 0; nodes[2] < geometry.width; nodes[2]++)
                if (folds(2))
                    visit(at, line + at[2], nodes);
        }
    }
}

SILT_ON_GPU int64_t used_rows(const silt_schedule &schedule) {
    return schedule.first_row[schedule.census->occupied];
}

// A block lists its shared samples at its end, for one atomic on the crowded count.
__global__ void __launch_bounds__(ROW_BLOCK)
    mark_kernel(silt_job job, silt_schedule schedule, Route *route, Thin thin) {
    constexpr uint32_t MOST_FOUND = 2048;
    __shared__ int64_t found[MOST_FOUND];
    __shared__ Counter first;
    __shared__ uint32_t count;
    if (!route->thin)
        return;
    if (thread_number() == 0)
        count = 0;
    __syncthreads();
    silt_assume_form(&job, SILT_ANY_GRID);
    silt_assume_still(&job);
    job.rows.has_values = job.rows.has_weight = false;
    for (int64_t index = grid_thread(); index < used_rows(schedule); index += grid_threads()) {
        const silt_row row = silt_row_read(&job, index);
        const auto within = [&](int axis) { return row.spots[axis].anchor % SILT_REGION_EDGE; };
        thin.anchors[index] = pack_node(schedule.tiling, silt_row_region(&job.geometry, &row),
                                        within(0), within(1), within(2));
        for_each_sample(job, row, [&](const int64_t *, int64_t sample, const int *) {
            uint32_t *word = &thin.marks[sample / MARKS_A_WORD];
            const uint32_t reached = mark_of(sample, REACHED), shared = mark_of(sample, SHARED);
            if (!(atomicOr(word, reached) & reached) || atomicOr(word, shared) & shared)
                return;
            const uint32_t own = atomicAdd(&count, 1U);
            if (own < MOST_FOUND)
                found[own] = sample;
            else
                thin.shared[atomicAdd(&route->shared_samples, 1ULL)] = sample;
        });
    }
    __syncthreads();
    const uint32_t kept = count < MOST_FOUND ? count : MOST_FOUND;
    if (thread_number() == 0 && kept > 0)
        first = atomicAdd(&route->shared_samples, (Counter)kept);
    __syncthreads();
    for (uint32_t own = threadIdx.x; own < kept; own += ROW_BLOCK)
        thin.shared[first + own] = found[own];
}

// Gives the totals of a tile that held this particle alone.
template <class Real> struct Contributor {
    Real weights[3][SILT_MAX_WIDTH], terms[SILT_GROUP];

    SILT_ON_GPU Contributor(const silt_job &job, const silt_row &row, const uint32_t *exponents) {
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            silt_axis_weights(&job.geometry, axis, (Real)row.spots[axis].offset, weights[axis]);
        SILT_FOR_UP_TO (c, job.rows.components, SILT_GROUP)
            terms[c] = silt_in_quanta((Real)silt_decode_real(row.terms[c], job.rows.term_type),
                                      exponents[c]);
    }

    SILT_ON_GPU void add_to(const silt_job &job, const int *nodes, silt_total *totals) const {
        Real factors[3] = {};
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            SILT_FOR_UP_TO (k, job.geometry.width, SILT_MAX_WIDTH)
                factors[axis] += weights[axis][k] * (Real)(k == nodes[axis]); // as an index, spills
        SILT_FOR_UP_TO (c, job.rows.components, SILT_GROUP) {
            const auto addend =
                Tile<KIND_OF<Real>>::from_quanta(factors[0] * factors[1] * (factors[2] * terms[c]));
            SILT_UNROLL
            for (int w = 0; w < Tile<KIND_OF<Real>>::WORDS; w++)
                totals[c].words[w] += addend.words[w];
        }
    }
};

struct RegionQuanta {
    uint32_t exponents[SILT_GROUP];

    SILT_ON_GPU RegionQuanta(const silt_job &job, const silt_schedule &schedule, int32_t region) {
        SILT_FOR_UP_TO (c, job.rows.components, SILT_GROUP)
            exponents[c] =
                silt_kind_exponent(job.kind, silt_group_exponents(&job, &schedule, region)[c]);
    }

    SILT_ON_GPU void merge(const silt_job &job, const silt_total *totals,
                           silt_sample_parts &parts) const {
        bool overflow = false; // only an integer sum can here
        SILT_FOR_UP_TO (c, job.rows.components, SILT_GROUP)
            parts.merged[c] = silt_part_merge(
                &job, parts.merged[c],
                silt_total_finish(job.kind, totals[c], exponents[c], job.scale, &overflow));
    }
};

SILT_ON_GPU void write_sample(const silt_job &job, const int64_t *at,
                              const silt_sample_parts &parts) {
    const silt_pass all = {0, job.rows.components, nullptr, nullptr, nullptr};
    if (silt_write_sample(&job, &all, at, &parts))
        job.audit.ledger->overflow = 1;
}

template <class Real>
SILT_ON_GPU void write_own_samples(const silt_job &job, const silt_schedule &schedule,
                                   const Thin &thin, int64_t index) {
    const silt_row row = silt_row_read(&job, index);
    const RegionQuanta quanta(job, schedule, silt_row_region(&job.geometry, &row));
    const Contributor<Real> particle(job, row, quanta.exponents);
    for_each_sample(job, row, [&](const int64_t *at, int64_t sample, const int *nodes) {
        if (thin.marks[sample / MARKS_A_WORD] & mark_of(sample, SHARED))
            return;
        silt_total totals[SILT_GROUP] = {};
        silt_sample_parts parts = {};
        particle.add_to(job, nodes, totals);
        quanta.merge(job, totals, parts);
        write_sample(job, at, parts);
    });
}

template <class Real>
SILT_ON_GPU void collect_region(const silt_job &job, const silt_schedule &schedule,
                                const Thin &thin, int32_t region, uint32_t node,
                                silt_sample_parts &parts) {
    const int32_t slot = schedule.slot_of[region >> schedule.tiling.shift];
    if (slot < 0)
        return;
    const int64_t begin = schedule.first_row[slot];
    const int rows = (int)(schedule.first_row[slot + 1] - begin);
    const uint32_t *anchors = worked_out(thin.anchors + begin);
    const RegionQuanta quanta(job, schedule, region);
    silt_total totals[SILT_GROUP] = {};
    // Lanes search a word's worth of rows together, and then each adds what it has found.
    for (int first = 0; first < rows; first += 32) {
        uint32_t found = 0;
#pragma unroll 8
        for (int k = 0; k < 32; k++)
            found |= (uint32_t)within_stencil(node - anchors[min(first + k, rows - 1)],
                                              job.geometry.width)
                     << k;
        for (found &= ~0U >> max(first + 32 - rows, 0); found; found &= found - 1) {
            const int own = first + (int)__ffs((int)found) - 1;
            const uint32_t apart = node - anchors[own];
            const int nodes[3] = {(int)(apart >> 2 * FIELD_BITS),
                                  (int)(apart >> FIELD_BITS) % SILT_MAX_WIDTH,
                                  (int)apart % SILT_MAX_WIDTH};
            Contributor<Real>(job, silt_row_read(&job, begin + own), quanta.exponents)
                .add_to(job, nodes, totals);
        }
    }
    quanta.merge(job, totals, parts);
}

template <class Real>
SILT_ON_GPU void write_shared_sample(const silt_job &job, const silt_schedule &schedule,
                                     const Thin &thin, int64_t sample) {
    const silt_geometry &geometry = job.geometry;
    int64_t at[3];
    place_sample(job.field, sample, at);
    silt_sample_parts parts = {};
    SILT_FOR_TAPS (i, &geometry.axes[0], at[0])
        SILT_FOR_TAPS (j, &geometry.axes[1], at[1])
            SILT_FOR_TAPS (k, &geometry.axes[2], at[2]) {
                const int32_t region = silt_site_of(&geometry, i, j, k).region;
                const uint32_t node = pack_node(schedule.tiling, region, silt_tap_within(i),
                                                silt_tap_within(j), silt_tap_within(k));
                collect_region<Real>(job, schedule, thin, region, node, parts);
            }
    write_sample(job, at, parts);
}

// A width of 0 is any.
template <class Real, int Width, bool Shared>
__global__ void __launch_bounds__(ROW_BLOCK, Width > 0 ? 3 : 1)
    thin_kernel(silt_job job, silt_schedule schedule, const Route *route, Thin thin) {
    if (!route->thin || job.audit.ledger->first_failure)
        return;
    silt_assume_form(&job, SILT_ANY_GRID);
    silt_assume_still(&job);
    silt_assume_kind(&job, KIND_OF<Real>);
    silt_assume_width(&job, SILT_ANY_GRID, Width);
    job.geometry.es &= Width == 0;
    job.rows.has_weight = false;
    job.rows.mask = nullptr;
    job.field.type = sizeof(Real) == 4 ? SILT_FLOAT32 : SILT_FLOAT64;
    job.field.divisors = nullptr;
    const int64_t count = Shared ? (int64_t)route->shared_samples : used_rows(schedule);
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        if constexpr (Shared)
            write_shared_sample<Real>(job, schedule, thin, thin.shared[item]);
        else
            write_own_samples<Real>(job, schedule, thin, item);
}

template <bool Shared> auto choose_kernel(const silt_job &job) {
    const bool linear = job.geometry.width == 2 && !job.geometry.es;
    return job.kind == SILT_FIXED_2 ? thin_kernel<double, 0, Shared>
           : linear                 ? thin_kernel<float, 2, Shared>
                                    : thin_kernel<float, 0, Shared>;
}

} // namespace

silt_status deposit_thinly(const silt_queue *queue, const silt_job &job,
                           const silt_schedule &schedule, const Binning &binning,
                           const Thin &thin) {
    const silt_job binned = silt_job_on_records(&job, binning.records);
    const Shape shape = row_shape(queue, binned.rows.count);
    SILT_TRY(clear_thinly(queue, binned, binning.route, thin));
    SILT_TRY(launch(queue, mark_kernel, shape, binned, schedule, binning.route, thin));
    SILT_TRY(
        launch(queue, choose_kernel<false>(binned), shape, binned, schedule, binning.route, thin));
    return launch(queue, choose_kernel<true>(binned), shape, binned, schedule, binning.route, thin);
}

} // namespace silt
