// The gather without tiles, for rows that are few or whose neighbours share their cache lines.
#include "gather.h"

namespace silt {
namespace {

// Every block looks at the same pairs of rows, and so comes to the same answer. Evenly spaced ones
// could all fall on the starts of a grid's lines.
SILT_ON_GPU bool neighbours_share_lines(const silt_gather_job &job) {
    const int64_t stretch = job.rows.count / ROW_BLOCK;
    const int64_t row =
        stretch * thread_number() + __umulhi(thread_number() * GOLDEN_RATIO, (uint32_t)stretch - 1);
    const silt_gather_point one = silt_gather_locate(&job, row),
                            next = silt_gather_locate(&job, row + 1);
    // A narrow stencil has so few loads that it is enough for them to hit the cache.
    const int reach = job.geometry.width <= 2 ? SILT_REGION_EDGE / 2 : 1;
    const bool close =
        abs(one.coordinates[0].anchor - next.coordinates[0].anchor) < reach &&
        abs(one.coordinates[1].anchor - next.coordinates[1].anchor) < reach &&
        abs(one.coordinates[2].anchor - next.coordinates[2].anchor) < SILT_REGION_EDGE;
    const int used = __syncthreads_count(one.verdict == SILT_USED && next.verdict == SILT_USED);
    return 2 * __syncthreads_count(one.verdict == SILT_USED && next.verdict == SILT_USED &&
                                   close) >=
           used;
}

template <class Rows>
__global__ void __launch_bounds__(ROW_BLOCK)
    classify_kernel(Grid grid, silt_gather_job job, Findings *findings) {
    await_earlier_work();
    constexpr int DEPTH = Rows::FIXES_RECORD ? 4 : 1;
    if (findings && !neighbours_share_lines(job)) {
        findings->unsorted = 1;
        return;
    }
    const silt_rows rows = Rows::known(job.rows);
    silt_tally tally = {};
    for (int64_t first = (int64_t)blockIdx.x * DEPTH * ROW_BLOCK + thread_number();
         first < rows.count && job.reporting.counts; first += grid_threads() * DEPTH) {
        silt_raw_row raws[DEPTH];
        SILT_UNROLL
        for (int d = 0; d < DEPTH; d++)
            raws[d] = silt_rows_load(&rows, (typename Rows::Index)silt_min(
                                                first + (int64_t)d * ROW_BLOCK, rows.count - 1));
        SILT_UNROLL
        for (int d = 0; d < DEPTH; d++) {
            int32_t tile, region;
            const silt_verdict verdict = silt_worse(grid.find(rows, raws[d], 0, tile, region),
                                                    read_terms(rows, raws[d]).verdict);
            if (verdict != SILT_USED && first + (int64_t)d * ROW_BLOCK < rows.count)
                silt_tally_row(&tally, &rows, &job.reporting, verdict,
                               first + (int64_t)d * ROW_BLOCK);
        }
    }
    record_tally(job.reporting, tally);
}

// Gives one sum, or with `Gradient` one for each axis.
template <int Width, bool Gradient, class Real>
SILT_ON_GPU void interpolate_directly(silt_gather_job &job, const silt_geometry &shape,
                                      const silt_coordinate (&coordinates)[3], Real (&sums)[3]) {
    Real weights[3][SILT_MAX_WIDTH];
    int64_t first[3];
    bool inside = true; // of the samples, and of any walls
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const silt_grid_axis &grid_axis = job.geometry.axes[axis];
        const int32_t sample = coordinates[axis].anchor - grid_axis.lead;
        first[axis] = (uint32_t)sample;
        inside &= !silt_has_axis(&shape, axis) ||
                  (sample > 0 && sample + shape.width < grid_axis.samples);
    }
    if (!inside) {
        constexpr int UNROLLED = Width == 2 ? 3 : 1;
#pragma unroll UNROLLED
        for (int along = Gradient ? 0 : 2; along < 3; along++) {
            Real own[SILT_GROUP] = {};
            SILT_FOR_UP_TO (axis, Gradient ? 3 : 0, 3)
                job.geometry.derivatives[axis] = axis == along;
            if (silt_has_axis(&shape, along))
                silt_interpolate(&job, coordinates, own);
            take_first(sums);
            sums[2] = own[0];
        }
        return;
    }
    const silt_plane &plane = job.field[0];
    const char *start = silt_plane_at(&plane, first);
    SILT_UNROLL
    for (int along = Gradient ? 0 : 2; along < 3; along++) { // these share their loads
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const auto offset = (Real)coordinates[axis].offset;
            if (Gradient && axis == along)
                silt_derivative_weights(&shape, 1, offset, weights[axis]);
            else
                find_weights<Width>(shape, axis, offset, weights[axis]);
        }
        sums[along] = interpolate<Width>(shape, weights, [&](int i, int j, int k) {
            return *reinterpret_cast<const Real *>(start + i * plane.strides[0] +
                                                   j * plane.strides[1] + k * plane.strides[2]);
        });
    }
}

// A thread takes one component of a row. Where those lie side by side in the field, neighbouring
// threads then share their cache lines. A block takes `steps` times its threads' worth of rows and
// ends: blocks that stayed would drift apart, and lose each other's lines from the cache.
template <class Rows, class Real, int Width, bool Gradient>
__global__ void SILT_BOUNDS(ROW_BLOCK, Width == 2 && sizeof(Real) == 4 ? 4 - Gradient : 2)
    direct_kernel(Grid grid, silt_gather_job job, const Findings *findings, int steps) {
    await_earlier_work();
    if (job.reporting.outcome->first_failure || (findings && findings->unsorted))
        return;
    if (grid_thread() == 0)
        note_route(job.reporting, SILT_ROUTE_NO_TILES);
    const silt_rows rows = Rows::known(job.rows);
    const silt_geometry shape = grid.shape<Width>(rows.key_count, Width != ANY);
    const int c = thread_number() % job.components, together = ROW_BLOCK / job.components,
              own = thread_number() / job.components;
    job.geometry.width = shape.width;
    job.geometry.es = shape.es;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        job.geometry.derivatives[axis] = shape.derivatives[axis];
    job.field[0] = field_of(job, c);
    silt_column results[3];
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        results[axis] = pick_column(Gradient ? job.gradient.results[axis] : job.results, c);
    job.components = 1;
    const int64_t chunk = (int64_t)steps * together, begin = blockIdx.x * chunk;
    const int count = (int)silt_min(rows.count - begin, chunk);
    if (own >= min(together, count))
        return;
    const auto load = [&](int row) {
        return silt_rows_load(&rows, (typename Rows::Index)(begin + min(row, count - 1)));
    };
    silt_raw_row next = load(own);
    for (int row = own; row < count; row += together) {
        const Location location = grid.locate(rows, next);
        const silt_verdict verdict = silt_worse(read_terms(rows, next).verdict, location.verdict);
        const double weight = silt_row_weight(&rows, begin + row);
        Real sums[3] = {};
        next = load(row + together);
        if (verdict == SILT_USED)
            interpolate_directly<Width, Gradient>(job, shape, location.coordinates, sums);
        SILT_UNROLL
        for (int axis = Gradient ? 0 : 2; axis < 3; axis++) {
            const double scale = Gradient ? job.gradient.scales[axis] : job.scale;
            const silt_gather_point point = {verdict, {}, scale * weight};
            const Real sum[SILT_GROUP] = {sums[axis]};
            job.results[0] = results[axis];
            if (silt_has_axis(&shape, axis))
                silt_gather_store(&job, begin + row, &point, sum);
        }
    }
}

template <class Real, int Width, bool Gradient> auto direct_kernel_for(const silt_rows &rows) {
    if constexpr (sizeof(Real) == 4 && Width != ANY)
        if (Float32Positions::fits(rows))
            return direct_kernel<Float32Positions, Real, Width, Gradient>;
    return direct_kernel<AnyRows, Real, Width, Gradient>;
}

// Whether the job of a gradient's first axis takes the others too.
bool joins_axes(const silt_gather_job &job) {
    return job.gradient.is_part && !job.geometry.es &&
           (job.geometry.width == 2 || job.geometry.width == 3);
}

template <class Real> auto choose_kernel(const silt_gather_job &job) {
    const int width = silt_is_spline(&job.geometry) ? job.geometry.width : ANY;
    if (joins_axes(job))
        return job.geometry.width == 2 ? direct_kernel_for<Real, 2, true>(job.rows)
                                       : direct_kernel_for<Real, 3, true>(job.rows);
    return width == 2   ? direct_kernel_for<Real, 2, false>(job.rows)
           : width == 3 ? direct_kernel_for<Real, 3, false>(job.rows)
                        : direct_kernel_for<Real, ANY, false>(job.rows);
}

} // namespace

silt_status classify_gather(const silt_queue *queue, const Grid &grid, const silt_gather_job &job,
                            Findings *findings) {
    const unsigned blocks =
        (unsigned)silt_min(row_shape(queue, job.rows.count).blocks.x, 8LL * queue->multiprocessors);
    return launch(queue,
                  Float32Positions::fits(job.rows) ? classify_kernel<Float32Positions>
                                                   : classify_kernel<AnyRows>,
                  {dim3(blocks), ROW_BLOCK, 0}, grid, job, findings);
}

silt_status gather_directly(const silt_queue *queue, const Grid &grid, const silt_gather_job &job,
                            const Findings *findings) {
    constexpr int MOST_STEPS = 12;
    if (joins_axes(job) && job.geometry.derivatives[3 - job.geometry.dimensions] == 0)
        return SILT_OK;
    const int64_t rounds = job.rows.count / (ROW_BLOCK / job.components) + 1;
    const int64_t steps = silt_min(rounds / (32LL * queue->multiprocessors) + 1, MOST_STEPS);
    return launch(queue,
                  job.type == SILT_FLOAT32 ? choose_kernel<float>(job) : choose_kernel<double>(job),
                  {dim3((unsigned)silt_divide_up(rounds, steps)), ROW_BLOCK, 0}, grid, job,
                  findings, (int)steps);
}

} // namespace silt
