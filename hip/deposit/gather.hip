// The gather, as the mirror image of a deposit: rows are binned, a block loads a tile of the field
// into shared memory and interpolates its records, and each batch is put back in the caller's
// order. Rows that would gain nothing from tiles are left to gather_direct.hip.
#include "gather.h"

#include "banks.h"
#include "pieces.h"
#include "reader.h"

namespace silt {
namespace {

// With fewer rows, the launches of binning cost more than tiles save.
constexpr int64_t FEWEST_ROWS_TO_BIN = 1 << 18;
// So few loads a row, from a field that a cache holds, are cheaper than binning.
constexpr int CHEAP_LOADS = 6, CACHED_BYTES = 32 << 20;

struct Gather {
    Binning binning;
    Tiles tiles;
    Pass pass;        // the first; a tile that is too large takes its components in several
    silt_column sums; // by record, with the components side by side: in its place, if they fit
    bool tiled;
};

// Shared memory holds a plane of nodes for each component. A thread keeps to one component and one
// node of a line, and has several lines in flight.
template <class Real>
SILT_ON_GPU void load_tile(const silt_gather_job &job, const silt_geometry &shape,
                           const Tiles &tiles, int32_t tile, Real *values) {
    constexpr int DEPTH = sizeof(Real) == 4 ? 5 : 4;
    const silt_grid_axis *axes = job.geometry.axes;
    const int extent = silt_region_extent(shape.width), nodes = tiles.workload.tiles.tiling.nodes;
    const int line_threads = extent * job.components, together = block_threads() / line_threads;
    const int c = thread_number() % job.components,
              k = thread_number() % line_threads / job.components;
    const int region_lines = silt_region_nodes(&shape) / extent,
              first_region = tile * tiles.region_step;
    const int lines =
        min(tiles.regions, silt_region_count(&job.geometry) - first_region) * region_lines;
    const silt_plane field = field_of(job, c);
    if (thread_number() >= together * line_threads)
        return;
    int region = -1, corner[2] = {};
    silt_fold along = {};
    for (int first = thread_number() / line_threads; first < lines; first += DEPTH * together) {
        silt_fold folds[DEPTH][3];
        Real loaded[DEPTH];
        SILT_UNROLL
        for (int d = 0; d < DEPTH; d++) {
            const int line = min(first + d * together, lines - 1),
                      own = (int)__umulhi(line * extent, tiles.per_region);
            if (own != region) {
                const uint32_t number = first_region + (region = own),
                               across = number / axes[2].regions;
                corner[0] = (int)(across / axes[1].regions) * SILT_REGION_EDGE;
                corner[1] = (int)(across % axes[1].regions) * SILT_REGION_EDGE;
                along = silt_gather_fold(&job, 2,
                                         (int)(number % axes[2].regions) * SILT_REGION_EDGE + k);
            }
            const int within = line - own * region_lines;
            folds[d][0] = silt_gather_fold(&job, 0, corner[0] + within / extent);
            folds[d][1] = silt_gather_fold(&job, 1, corner[1] + within % extent);
            folds[d][2] = along;
        }
        SILT_UNROLL
        for (int d = 0; d < DEPTH; d++)
            silt_gather_value(&field, folds[d][0], folds[d][1], folds[d][2], &loaded[d]);
        SILT_FOR_UP_TO (d, (lines - first + together - 1) / together, DEPTH)
            values[c * nodes + (first + d * together) * extent + k] = loaded[d];
    }
}

template <class Real> SILT_ON_GPU Real place_as_real(int32_t place) {
    return sizeof(Real) == 4 ? (Real)silt_bits_float((uint32_t)place) : (Real)place;
}

template <class Real> SILT_ON_GPU int32_t real_as_place(Real real) {
    return sizeof(Real) == 4 ? (int32_t)silt_float_bits((float)real) : (int32_t)real;
}

SILT_ON_GPU double factor_of(const silt_gather_job &job, int64_t row) {
    return job.rows.has_weight ? job.scale * silt_row_weight(&job.rows, row) : job.scale;
}

template <class Real> SILT_ON_GPU void store_unused(const silt_gather_job &job, int64_t row) {
    const silt_gather_point point = {SILT_UNSELECTED, {}, 0};
    const Real nothing[SILT_GROUP] = {};
    silt_gather_store(&job, row, &point, nothing);
}

// A record's sums go to `gather.sums`, and those of a row in place to the caller. A particle's one
// term is its place.
template <class Rows, class Real, int Width>
SILT_ON_GPU void interpolate_piece(const Grid &grid, const silt_gather_job &job,
                                   const silt_geometry &shape, const Gather &gather,
                                   const Piece &piece, BankSort<Real> &banks) {
    constexpr bool SORTS = Width != 2;
    const Tiles &tiles = gather.tiles;
    Real *values = reinterpret_cast<Real *>(dynamic_shared());
    const int extent = silt_region_extent(shape.width), nodes = tiles.workload.tiles.tiling.nodes;
    const bool binned = tiles.source.is_binned();
    load_tile(job, shape, tiles, piece.tile, values);
    Reader<Rows> reader(job.rows, tiles.source, binned, piece.begin, piece.end);
    __syncthreads();
    for (int own = thread_number(); own - (SORTS ? thread_number() : 0) < reader.count;
         own += block_threads()) {
        const silt_raw_row raw = reader.take();
        const Location location = grid.locate(reader.rows, raw);
        const bool used = own < reader.count && silt_worse(reader.terms(grid, raw).verdict,
                                                           location.verdict) == SILT_USED;
        const int node = (grid.region_of(location) - piece.tile * tiles.region_step) *
                             silt_region_nodes(&shape) +
                         silt_coordinates_node(shape.width, location.coordinates);
        Particle<Real> particle = {used ? node : -1,
                                   {(Real)location.coordinates[0].offset,
                                    (Real)location.coordinates[1].offset,
                                    (Real)location.coordinates[2].offset},
                                   {place_as_real<Real>((int32_t)reader.taken_place())}};
        Real sums[SILT_GROUP] = {}, weights[3][SILT_MAX_WIDTH];
        if (!used && own < reader.count)
            store_unused<Real>(job, reader.taken_place());
        reader.fetch(own + block_threads());
        if (SORTS && tiles.sorts_by_bank)
            banks.sort(particle);
        if (particle.node < 0)
            continue;
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            find_weights<Width>(shape, axis, particle.offsets[axis], weights[axis]);
            if (Width == 2 && job.geometry.derivatives[axis] > 0) // they are constants
                silt_derivative_weights(&shape, 1, particle.offsets[axis], weights[axis]);
        }
        SILT_FOR_UP_TO (c, job.components, SILT_GROUP) {
            const Real *start = values + c * nodes + particle.node;
            sums[c] = interpolate<Width>(shape, weights, [&](int i, int j, int k) {
                return start[(i * extent + j) * extent + k];
            });
        }
        const int32_t place = real_as_place(particle.terms[0]);
        if (binned) {
            SILT_FOR_UP_TO (c, job.components, SILT_GROUP)
                reinterpret_cast<Real *>(silt_column_at(gather.sums, place))[c] = sums[c];
        } else {
            const silt_gather_point point = {SILT_USED, {}, factor_of(job, place)};
            silt_gather_store(&job, place, &point, sums);
        }
    }
}

// Half a block has twice the registers a thread.
__host__ __device__ constexpr int most_threads(int width) {
    return SPILLS_SOONER && (width == 4 || width == ANY) ? HALF_BLOCK : FULL_BLOCK;
}

template <class Rows, class Real, int Width>
__global__ void SILT_BOUNDS(most_threads(Width), 1)
    tile_kernel(Grid grid, silt_gather_job job, Gather gather) {
    await_earlier_work();
    __shared__ Pieces pieces;
    __shared__ Piece next[2];
    const Tiles &tiles = gather.tiles;
    if (job.reporting.outcome->first_failure || !has_work(tiles))
        return;
    const bool leads = thread_number() == block_threads() - 1;
    const silt_geometry shape = grid.shape<Width>(Rows::known(job.rows).key_count, Width != ANY);
    BankSort<Real> banks(dynamic_shared() + tiles.tile_bytes, 1, tiles.sorts_by_bank);
    if (leads) {
        pieces.open(tiles.workload);
        pieces.next(tiles, gather.pass, next[0]);
        if (blockIdx.x == 0 && !tiles.source.is_binned())
            note_route(job.reporting, SILT_ROUTE_IN_PLACE);
    }
    for (int turn = 0;; turn ^= 1) {
        __syncthreads();
        const Piece piece = next[turn];
        if (piece.slot < 0)
            return;
        if (piece.begin < piece.end)
            interpolate_piece<Rows, Real, Width>(grid, job, shape, gather, piece, banks);
        if (leads)
            pieces.next(tiles, gather.pass, next[turn ^ 1]);
    }
}

// Rows that lie in no tile come last where the rows are sorted.
template <class Real>
__global__ void __launch_bounds__(ROW_BLOCK)
    outside_kernel(silt_gather_job job, silt_schedule schedule) {
    await_earlier_work();
    if (job.reporting.outcome->first_failure)
        return;
    for (int64_t row = schedule.first_row[schedule.occupancy->occupied] + grid_thread();
         row < job.rows.count; row += grid_threads())
        store_unused<Real>(job, row);
}

// A block puts a batch's sums back in the order of its rows, `window` of them at a time.
template <class Real>
__global__ void __launch_bounds__(FULL_BLOCK)
    unbin_kernel(silt_gather_job job, Gather gather, int window) {
    await_earlier_work();
    constexpr int DEPTH = 12;
    const Batches &plan = gather.binning.batches;
    if (job.reporting.outcome->first_failure || !gather.tiles.source.is_binned())
        return;
    const int components = job.components, c = thread_number() % components,
              together = FULL_BLOCK / components;
    const int own =
        thread_number() < together * components ? thread_number() / components : plan.rows;
    const silt_column results = pick_column(job.results, c);
    Real *sums = reinterpret_cast<Real *>(dynamic_shared());
    uint8_t *turns = reinterpret_cast<uint8_t *>(
        sums + (ptrdiff_t)window * components); // in which a row was last used
    uint8_t turn = 0;
    for (int64_t batch = blockIdx.x; batch * plan.rows < job.rows.count; batch += gridDim.x) {
        const int64_t begin = batch * plan.rows;
        const int rows = (int)silt_min(plan.rows, job.rows.count - begin),
                  used = plan.starts[(batch + 1) * (plan.buckets + 1) - 1];
        const char *from = worked_out(silt_column_at(gather.sums, begin) + c * sizeof(Real));
        const uint16_t *sources = worked_out(plan.sources + begin);
        for (int first = 0; first < rows; first += window) {
            if (turn++ == 0 || turn == 0) {
                for (int row = thread_number(); row < window; row += FULL_BLOCK)
                    turns[row] = 0;
                turn = 1;
                __syncthreads();
            }
            for (int record = own; record < used; record += DEPTH * together) {
                uint32_t targets[DEPTH];
                Real loaded[DEPTH];
                SILT_UNROLL
                for (int d = 0; d < DEPTH; d++) {
                    const int at = min(record + d * together, used - 1);
                    targets[d] = (uint32_t)(sources[at] - first);
                    loaded[d] = *reinterpret_cast<const Real *>(
                        from + (size_t)(uint32_t)at * (uint32_t)gather.sums.stride);
                }
                SILT_FOR_UP_TO (d, (used - record + together - 1) / together, DEPTH)
                    if (targets[d] < (uint32_t)window) {
                        sums[targets[d] * components + c] = loaded[d];
                        if (c == 0 && used < rows)
                            turns[targets[d]] = turn;
                    }
            }
            __syncthreads();
#pragma unroll 4
            for (int row = own; row < min(window, rows - first); row += together) {
                const int64_t index = begin + first + row;
                silt_gather_put(job.add, used == rows || turns[row] == turn, factor_of(job, index),
                                sums[row * components + c],
                                reinterpret_cast<Real *>(silt_column_at(
                                    results, job.rows.origin ? job.rows.origin[index] : index)));
            }
            __syncthreads();
        }
    }
}

// ---- On the host ----

int kernel_width(const silt_geometry &geometry) {
    const bool is_linear = geometry.width == 2 && !geometry.es;
    return is_linear || silt_is_spline(&geometry) ? geometry.width : ANY;
}

// The weight is only classified, so float32 need not be widened.
silt_gather_job with_short_terms(silt_gather_job job) {
    if (silt_rows_are_float32(&job.rows))
        job.rows.term_type = SILT_FLOAT32;
    return job;
}

Gather lay_out(const silt_queue *queue, const silt_gather_job &job, silt_arena *zeros,
               silt_arena *arena) {
    const silt_geometry &geometry = job.geometry;
    const int64_t rows = job.rows.count, size = silt_type_size(job.type),
                  sum_bytes = size * job.components;
    const size_t sorting = bank_sort_bytes(FULL_BLOCK, 1, (size_t)size), full = full_shared(queue);
    const int nodes = silt_region_nodes(&geometry),
              components = silt_even_portion(job.components, (size_t)(nodes * size), full),
              loads = stencil_nodes(geometry) * components;
    const int64_t node_bytes = size * components;
    Gather gather = {};
    Tiles &tiles = gather.tiles;
    tiles.sorts_by_bank = geometry.width > 2 && loads >= ACCESSES_WORTH_SORTING &&
                          nodes * node_bytes + sorting <= full;
    const int64_t fitting =
        (int64_t)(full - (tiles.sorts_by_bank ? sorting : 0)) / (nodes * node_bytes);
    const int64_t all_nodes = (int64_t)silt_region_count(&geometry) * nodes;
    BinningNeeds needs = {};
    needs.record = Grid::record(job.rows);
    needs.sorted = job.rows.sorted_by_region;
    needs.tiling = silt_tiles_of_regions(
        &geometry,
        choose_tile_shift(queue, geometry, fitting, needs.sorted ? 0 : fitting, needs.record.size),
        components);
    const bool bins = needs.tiling.binned && !needs.sorted;
    gather.tiled = fitting > 0 && rows <= INT32_MAX &&
                   2 * rows * stencil_nodes(geometry) >= all_nodes &&
                   !(bins && (rows < FEWEST_ROWS_TO_BIN ||
                              (loads <= CHEAP_LOADS && all_nodes * sum_bytes <= CACHED_BYTES)));
    if (!gather.tiled)
        return gather;
    tiles.tile_bytes = (size_t)(needs.tiling.nodes * node_bytes + 7) / 8 * 8;
    const bool halves =
        tiles.tile_bytes + (tiles.sorts_by_bank ? sorting / 2 + 256 : 0) <= half_shared(queue);
    tiles.threads = halves ? HALF_BLOCK : most_threads(kernel_width(geometry));
    tiles.shared_bytes =
        tiles.tile_bytes +
        (tiles.sorts_by_bank ? bank_sort_bytes(tiles.threads, 1, (size_t)size) : 0);
    needs.most_shares = queue->multiprocessors * (halves ? 2 : 1);
    needs.cells_a_row = stencil_nodes(geometry);
    needs.has_prepass = needs.keeps_sources = true;
    gather.binning = lay_out_binning(queue, job.rows, needs, zeros, arena);
    tiles.workload = gather.binning.workload;
    tiles.source = gather.binning.source;
    tiles.takes_records = bins;
    tiles.takes_rows = !bins;
    describe_regions(geometry, needs.tiling, &tiles);
    gather.pass.components = components;
    gather.pass.progress = take<Progress>(zeros, SILT_GROUP);
    gather.sums = {gather.binning.batches.records, needs.record.size};
    if (bins && (sum_bytes > needs.record.size || needs.record.size % size != 0 ||
                 components < job.components))
        gather.sums = {take<char>(arena, rows * sum_bytes), sum_bytes};
    return gather;
}

template <class Real, int Width> auto tile_kernel_for(const silt_rows &rows) {
    if constexpr (sizeof(Real) == 4 && Width != ANY)
        if (Float32Positions::fits(rows))
            return tile_kernel<Float32Positions, Real, Width>;
    return tile_kernel<AnyRows, Real, Width>;
}

template <class Real>
silt_status gather_by_tile(const silt_queue *queue, const Grid &grid, const silt_gather_job &job,
                           const Gather &gather) {
    const int width = kernel_width(job.geometry);
    const Tiles &tiles = gather.tiles;
    const silt_schedule &schedule = tiles.workload.tiles;
    const auto kernel = width == 2   ? tile_kernel_for<Real, 2>(job.rows)
                        : width == 3 ? tile_kernel_for<Real, 3>(job.rows)
                        : width == 4 ? tile_kernel_for<Real, 4>(job.rows)
                                     : tile_kernel_for<Real, ANY>(job.rows);
    for (int first = 0; first < job.components; first += gather.pass.components) {
        silt_gather_job part = job;
        Gather own = gather;
        part.components = silt_min32(gather.pass.components, job.components - first);
        for (int c = 0; c < part.components; c++) {
            part.field[c] = job.field[first + c];
            part.results[c] = job.results[first + c];
        }
        own.pass.progress += first;
        own.sums.data += tiles.takes_records ? first * sizeof(Real) : 0;
        SILT_TRY(launch(queue, kernel,
                        {dim3((unsigned)schedule.shares), tiles.threads, tiles.shared_bytes}, grid,
                        part, own));
    }
    if (!tiles.takes_records)
        return schedule.tiling.binned
                   ? launch(queue, outside_kernel<Real>,
                            {dim3((unsigned)queue->multiprocessors), ROW_BLOCK, 0}, job, schedule)
                   : SILT_OK;
    const int64_t batch = gather.binning.batches.rows,
                  row_bytes = job.components * sizeof(Real) + 1;
    const int64_t window =
        silt_divide_up(batch, silt_divide_up(batch, (int64_t)full_shared(queue) / row_bytes));
    const int64_t blocks = silt_min(silt_divide_up(job.rows.count, batch), queue->multiprocessors);
    return launch(queue, unbin_kernel<Real>,
                  {dim3((unsigned)blocks), FULL_BLOCK, (size_t)(window * row_bytes)}, job, gather,
                  (int)window);
}

} // namespace

size_t gather_scratch(const silt_queue *queue, const silt_gather_job *job) {
    return scratch_bytes([&](silt_arena *zeros, silt_arena *arena) {
        return lay_out(queue, with_short_terms(*job), zeros, arena);
    });
}

silt_status gather(const silt_queue *queue, const silt_gather_job *job, void *scratch) {
    const silt_gather_job own = with_short_terms(*job);
    Gather work;
    SILT_TRY(take_scratch(
        queue, scratch,
        [&](silt_arena *zeros, silt_arena *arena) { return lay_out(queue, own, zeros, arena); },
        &work));
    const Grid grid(own.geometry);
    Findings *findings = work.tiles.source.findings;
    SILT_TRY(work.tiles.takes_rows ? prepass(queue, grid, own.rows, own.reporting, work.binning)
                                   : classify_gather(queue, grid, own, findings));
    if (work.tiled) {
        SILT_TRY(bin(queue, grid, own.rows, own.reporting, work.binning));
        SILT_TRY(own.type == SILT_FLOAT32 ? gather_by_tile<float>(queue, grid, own, work)
                                          : gather_by_tile<double>(queue, grid, own, work));
    }
    return work.tiles.takes_rows ? SILT_OK : gather_directly(queue, grid, own, findings);
}

} // namespace silt
