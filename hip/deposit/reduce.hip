// A reduction from start to end: fit tiles to shared memory, bin, fill the tiles, add the faint
// terms and combine.
#include "banks.h"
#include "tile.h"

namespace silt {
namespace {

constexpr int MOST_REPLICA_SHIFT = 5;
// Fewer tiles of a table would each be split among many blocks, which all merge a copy.
constexpr int FEWEST_TABLE_TILES = 64, LEAST_TABLE_NODES = 256;
// With fewer rows, looking for a sorted order costs more than it can save.
constexpr int64_t FEWEST_ROWS_FOR_PREPASS = 1 << 22;

struct Stages {
    Binning binning;
    Tiles tiles;
    Pass passes[SILT_GROUP];
    silt_kind faint_kind;
    int outputs, pass_count;
    bool may_be_sparse;
    Sparse sparse;
    char *one; // the value whose sums are a mean's divisors
};

size_t cell_bytes(silt_kind kind) {
    return silt_kind_is_relative(kind) ? faint_cell_bytes(kind)
                                       : silt_kind_words(kind) * word_size(kind);
}

silt_kind faint_kind_of(const Reduction &reduction) {
    return silt_kind_is_relative(reduction.kind) ? reduction.kind
                                                 : silt_relative_kind(reduction.rows.term_type);
}

bool has_faint_stage(silt_kind kind) {
    return silt_kind_has_faint_terms(kind) || silt_kind_is_relative(kind);
}

size_t tile_bytes(silt_kind kind, const silt_tiling &tiling, int regions, int replica_shift) {
    return (tiling.components * (cell_bytes(kind) * tiling.nodes << replica_shift) +
            sizeof(uint32_t) * tiling.components * regions + 7) /
           8 * 8;
}

size_t sort_bytes(silt_kind kind, int threads, int components) {
    return bank_sort_bytes(threads, components, silt_kind_is_narrow(kind) ? 4 : 8);
}

// ---- What differs between the operators. ----

int outputs_of(const Grid &, const silt_rows &rows) { return rows.components; }
int outputs_of(const Current &, const silt_rows &) { return 3; }
int outputs_of(const Table &, const silt_rows &rows) { return rows.components; }

bool is_sparse(const Grid &grid, const Reduction &reduction) {
    return may_be_sparse(grid.geometry, reduction);
}
bool is_sparse(const Current &, const Reduction &) { return false; }
bool is_sparse(const Table &, const Reduction &) { return false; }

bool worth_sorting(const Grid &grid, const Reduction &reduction) {
    const int width = grid.geometry.width;
    const bool specialised =
        reduction.kind == SILT_FIXED_1 || (reduction.kind == SILT_FIXED_2 && width <= 4);
    return specialised && width > 2 &&
           reduction.rows.components * silt_kind_words(reduction.kind) *
                   stencil_nodes(grid.geometry) >=
               ACCESSES_WORTH_SORTING;
}
bool worth_sorting(const Current &, const Reduction &) { return false; }
bool worth_sorting(const Table &, const Reduction &) { return false; }

// A plan needs no binning, and a sparse deposit searches its tiles, so theirs are small. Faint
// terms take several sweeps over a tile that their cells do not fit.
template <class Operator>
silt_tiling tiling_within(const silt_queue *queue, const Operator &op, const Reduction &reduction,
                          size_t room) {
    const size_t nodes = (size_t)silt_region_nodes(&op.geometry);
    const size_t region_bytes = nodes * cell_bytes(reduction.kind) + sizeof(uint32_t);
    const int components = silt_even_portion(outputs_of(op, reduction.rows), region_bytes, room);
    const size_t fitting = room / (region_bytes * components);
    const size_t wanted = is_sparse(op, reduction) || reduction.rows.coordinates
                              ? 0
                              : room / (nodes * faint_cell_bytes(faint_kind_of(reduction)));
    return silt_tiles_of_regions(&op.geometry,
                                 choose_tile_shift(queue, op.geometry, (int64_t)fitting,
                                                   (int64_t)wanted,
                                                   Grid::record(reduction.rows).size),
                                 components);
}

silt_tiling tiling_within(const silt_queue *, const Table &op, const Reduction &reduction,
                          size_t room) {
    const silt_table &table = op.table;
    const size_t bytes = cell_bytes(reduction.kind), feature_bytes = (size_t)table.bins * bytes;
    silt_tiling tiling = {};
    // Several features cannot be binned, but come only with tables that fit one at a time. For one,
    // two passes over the rows cost less than binning them.
    tiling.components = silt_even_portion(reduction.rows.components, feature_bytes, room);
    tiling.binned = feature_bytes > room ||
                    (table.features == 1 && 2 * tiling.components < reduction.rows.components);
    if (!tiling.binned) {
        tiling.features =
            silt_even_portion(table.features, feature_bytes * tiling.components, room);
        tiling.nodes = tiling.features * (int32_t)table.bins;
        tiling.tiles = (int32_t)silt_divide_up(table.features, tiling.features);
        return tiling;
    }
    tiling.components = reduction.rows.components;
    while (bytes * tiling.components << (tiling.shift + 1) <= room)
        tiling.shift++;
    while (table.bins >> tiling.shift < FEWEST_TABLE_TILES && 1 << tiling.shift > LEAST_TABLE_NODES)
        tiling.shift--;
    // Where more tiles cost nothing, one window holds all of a tile's faint terms.
    if (has_faint_stage(reduction.kind) && tiling.shift > 0 &&
        2 * table.bins >> tiling.shift <= CHEAP_TILES &&
        faint_cell_bytes(faint_kind_of(reduction)) * tiling.components << tiling.shift > room)
        tiling.shift--;
    tiling.features = 1;
    tiling.nodes = 1 << tiling.shift;
    tiling.tiles = (int32_t)silt_divide_up(table.bins, tiling.nodes);
    return tiling;
}

// Fills in how a tile's nodes make up regions. Returns the cells that a row adds to.
int describe_tiles(const Grid &grid, const silt_tiling &tiling, Tiles *tiles) {
    describe_regions(grid.geometry, tiling, tiles);
    return stencil_nodes(grid.geometry);
}

int describe_tiles(const Table &, const silt_tiling &tiling, Tiles *tiles) {
    tiles->regions = 1;
    return tiling.features;
}

TileKernel<Grid> choose_kernel(const Grid &grid, const silt_rows &rows, silt_kind kind,
                               const Tiles &tiles, const Pass &pass) {
    const int width = grid.geometry.width;
    TileKernel<Grid> known = nullptr;
    if (tiles.overflowing || silt_is_derivative(&grid.geometry))
        return general_spread_kernel(kind, ANY);
    if (!grid.geometry.es &&
        (pass.components == rows.components ||
         (grid.geometry.dimensions == 3 && takes_passes(kind, width, rows.components)))) {
        // Coordinates do not show which rows are outside. Only a list by tile leaves those out.
        if (kind == SILT_FIXED_1 && rows.coordinates && tiles.regions == 1 &&
            tiles.workload.tiles.tiling.binned)
            known = planned_spread_kernel(rows, width);
        if (!known && width == 2 && kind <= SILT_FIXED_2)
            known = linear_spread_kernel(rows, kind);
        if (!known && kind == SILT_FIXED_1)
            known = spline_spread_kernel(rows, width);
    }
    return known                  ? known
           : kind == SILT_FIXED_1 ? narrow_spread_kernel(width)
                                  : general_spread_kernel(kind, width);
}

TileKernel<Current> choose_kernel(const Current &, const silt_rows &, silt_kind kind, const Tiles &,
                                  const Pass &) {
    return choose_current_kernel(kind);
}

TileKernel<Table> choose_kernel(const Table &op, const silt_rows &rows, silt_kind kind,
                                const Tiles &, const Pass &pass) {
    return op.table.features > 1 ? choose_features_kernel(rows, kind, pass.components)
                                 : choose_histogram_kernel(rows, kind, pass.components);
}

// ---- What is the same for all. ----

// Chooses the tiling and the blocks.
template <class Operator>
BinningNeeds fit_tiles(const silt_queue *queue, const Operator &op, const Reduction &reduction,
                       Tiles *tiles) {
    constexpr bool IS_GRID = std::is_same_v<Operator, Grid>;
    const silt_rows &rows = reduction.rows;
    const silt_kind kind = reduction.kind;
    const size_t full = full_shared(queue), half = half_shared(queue), margin = 32; // for alignment
    const size_t sorting = sort_bytes(kind, FULL_BLOCK, rows.components);
    BinningNeeds needs = {};
    silt_tiling &tiling = needs.tiling = tiling_within(queue, op, reduction, full - margin);
    if (worth_sorting(op, reduction) && sorting < full / 2) {
        const silt_tiling smaller = tiling_within(queue, op, reduction, full - sorting - margin);
        describe_tiles(op, smaller, tiles);
        tiles->sorts_by_bank = tile_bytes(kind, smaller, tiles->regions, 0) <= full - sorting;
        tiling = tiles->sorts_by_bank ? smaller : tiling;
    }
    needs.cells_a_row = describe_tiles(op, tiling, tiles);
    const int64_t rows_a_block = rows.count / (2LL * queue->multiprocessors);
    while (!Operator::HAS_REGIONS && tiles->replica_shift < MOST_REPLICA_SHIFT &&
           tile_bytes(kind, tiling, 1, tiles->replica_shift + 1) <= half &&
           (int64_t)tiling.nodes << (tiles->replica_shift + 3) <= silt_max(rows_a_block, 256))
        tiles->replica_shift++;
    tiles->tile_bytes = tile_bytes(kind, tiling, tiles->regions, tiles->replica_shift);
    const auto shared_bytes = [&](int threads) {
        return tiles->tile_bytes +
               (tiles->sorts_by_bank ? sort_bytes(kind, threads, tiling.components) : 0);
    };
    // Two blocks a multiprocessor hide each other's pauses between tiles, but split more of them.
    const bool halves = shared_bytes(HALF_BLOCK) <= half && !silt_kind_is_relative(kind) &&
                        tiling.tiles >= 2 * LIGHT_TILES_A_BLOCK * queue->multiprocessors;
    // A current needs the registers.
    tiles->threads = halves || std::is_same_v<Operator, Current> ? HALF_BLOCK
                     : IS_GRID                                   ? most_spreading_threads(kind)
                                                                 : FULL_BLOCK;
    tiles->shared_bytes = shared_bytes(tiles->threads) <= full ? shared_bytes(tiles->threads) : 0;
    needs.most_shares = queue->multiprocessors * (halves ? 2 : 1);
    // A grid's float32 kernels read only float32 in place. Binning rounds other terms.
    const bool readable = !(IS_GRID && silt_kind_is_narrow(kind) && !Float32Rows::fits(rows)) &&
                          !(tiling.binned && is_sparse(op, reduction));
    tiling.binned |= !readable;
    needs.sorted = readable && rows.sorted_by_region;
    needs.has_prepass = needs.sorted || (readable && rows.count >= FEWEST_ROWS_FOR_PREPASS);
    needs.record = Operator::record(rows);
    if (silt_kind_scales(kind) && terms_of(rows) > 0)
        needs.regions = Operator::HAS_REGIONS
                            ? (int32_t)silt_max((int64_t)tiling.tiles * tiles->regions, 1)
                            : 1;
    return needs;
}

template <class Operator>
Faint lay_out_faint(const silt_queue *queue, const Operator &op, const Reduction &reduction,
                    const silt_schedule &schedule, int64_t slots, silt_arena *arena) {
    const silt_tiling &tiling = schedule.tiling;
    const size_t room = full_shared(queue), bytes = faint_cell_bytes(faint_kind_of(reduction));
    Faint faint = {};
    faint.window = {silt_even_portion(tiling.components, bytes * tiling.nodes, room),
                    silt_even_portion(tiling.nodes, bytes, room)};
    faint.first_whole = (uint32_t)(2 * schedule.shares * tiling.components);
    faint.pieces = take<FaintPiece>(arena, faint.first_whole + slots * tiling.components);
    // The tiles of several features read the same rows, and would share a list.
    if (silt_kind_is_relative(reduction.kind) || (!tiling.binned && tiling.tiles > 1))
        return faint;
    faint.list_stride = faint_lists_before(schedule.rows, silt_max(slots, schedule.shares));
    faint.share_lists = take<uint32_t>(arena, faint.list_stride * tiling.components);
    faint.lists = take<uint32_t>(arena, faint.list_stride * tiling.components);
    if constexpr (std::is_same_v<Operator, Grid>) {
        faint.few = take<uint32_t>(arena, slots * tiling.components);
        faint.most_few = most_few_faint(queue, op.geometry);
    }
    return faint;
}

template <class Operator>
Stages lay_out(const silt_queue *queue, const Operator &op, const Reduction &reduction,
               silt_arena *zeros, silt_arena *arena) {
    const silt_kind kind = reduction.kind;
    const int64_t rows = reduction.rows.count;
    Stages work = {};
    Tiles &tiles = work.tiles;
    const BinningNeeds needs = fit_tiles(queue, op, reduction, &tiles);
    const silt_tiling &tiling = needs.tiling;
    work.one = take<char>(arena, reduction.sums_divisors ? sizeof(double) : 0);
    work.binning = lay_out_binning(queue, reduction.rows, needs, zeros, arena);
    const size_t binning_bytes = arena->used;
    arena->used -= work.binning.passing_bytes;
    tiles.workload = work.binning.workload;
    tiles.source = work.binning.source;
    tiles.exponents = work.binning.exponents;
    const int64_t shares = tiles.workload.tiles.shares,
                  cells = (int64_t)tiling.nodes * tiling.components;
    const int64_t slots = tiling.binned ? silt_min(tiling.tiles, rows) : tiling.tiles;
    const int64_t heavy =
        tiling.binned ? silt_min(slots, rows / tiles.workload.most_light_rows) : slots;
    const int64_t splits = shares > 1 ? silt_min(heavy, shares) : 0;
    size_t carry_bytes =
        kind <= SILT_FIXED_3 || kind == SILT_INTEGER ? shares * tiles.tile_bytes : 0;
    tiles.splits_by_slot = heavy <= shares;
    tiles.totals_each = cells * silt_kind_words(kind);
    if (has_faint_stage(kind)) {
        work.faint_kind = faint_kind_of(reduction);
        tiles.totals_each =
            (int64_t)tiling.components * faint_totals(work.faint_kind, tiling.nodes);
        tiles.faint = lay_out_faint(queue, op, reduction, tiles.workload.tiles, slots, arena);
        const Window &window = tiles.faint.window;
        carry_bytes =
            (size_t)silt_max((int64_t)carry_bytes, silt_min(shares, queue->multiprocessors) *
                                                       silt_kind_words(work.faint_kind) *
                                                       window.nodes * window.components * 4);
    }
    tiles.totals = take<Counter>(arena, splits * tiles.totals_each);
    tiles.carries = reinterpret_cast<int32_t *>(take<char>(arena, (int64_t)carry_bytes));
    if (tiles.shared_bytes == 0 && !silt_kind_is_relative(kind))
        tiles.overflowing = take<char>(arena, shares * (int64_t)tiles.tile_bytes);
    char *partials = take<char>(arena, slots * cells * silt_partial_size(kind));
    work.outputs = outputs_of(op, reduction.rows);
    for (int first = 0; first < work.outputs; first += tiling.components)
        work.passes[work.pass_count++] = {first,
                                          silt_min32(tiling.components, work.outputs - first),
                                          partials,
                                          take<Progress>(zeros, 1),
                                          take<Meeting>(zeros, splits),
                                          take<Meeting>(zeros, splits * tiling.components)};
    if constexpr (Operator::HAS_REGIONS) {
        work.may_be_sparse = tiling.binned && rows > 0 && is_sparse(op, reduction);
        if (work.may_be_sparse)
            work.sparse = lay_out_sparse(op.geometry, reduction, &work.binning, zeros, arena);
    }
    arena->used = (size_t)silt_max((int64_t)arena->used, (int64_t)binning_bytes);
    return work;
}

// Only the kernels know whether the rows are read in place or as records. Where those take
// different kernels, both are launched.
template <class Choose, class Launch>
silt_status launch_for_source(Tiles tiles, const silt_rows &rows, Choose choose,
                              Launch launch_one) {
    const auto for_records = tiles.source.places ? choose(tiles.source.records) : nullptr;
    const auto for_rows = tiles.source.has_prepass ? choose(rows) : nullptr;
    tiles.takes_records = true;
    tiles.takes_rows = for_rows == for_records;
    if (for_records)
        SILT_TRY(launch_one(tiles.source.records, tiles));
    tiles.takes_records = false;
    tiles.takes_rows = true;
    return for_rows && for_rows != for_records ? launch_one(rows, tiles) : SILT_OK;
}

// The kernels take the pass's components first. They still read the others, to classify the row.
silt_rows rotated(const silt_rows &rows, int first) {
    silt_rows own = rows;
    for (int c = 0; c < rows.components; c++)
        own.values[c] = rows.values[(first + c) % rows.components];
    return own;
}

template <class Operator>
silt_status fill_tiles(const silt_queue *queue, const Operator &op, Reduction reduction,
                       Tiles tiles, const Pass &pass) {
    if (!std::is_same_v<Operator, Current>) {
        reduction.rows = rotated(reduction.rows, pass.first);
        tiles.source.records = rotated(tiles.source.records, pass.first);
    }
    const Shape shape = {dim3((unsigned)tiles.workload.tiles.shares), tiles.threads,
                         tiles.shared_bytes};
    const auto choose = [&](const silt_rows &rows) {
        return choose_kernel(op, rows, reduction.kind, tiles, pass);
    };
    return launch_for_source(
        tiles, reduction.rows, choose, [&](const silt_rows &rows, const Tiles &own) {
            return launch(queue, choose(rows), shape, op, reduction, own, pass);
        });
}

template <class Operator>
silt_status add_faint_terms(const silt_queue *queue, const Operator &op, const Reduction &reduction,
                            const Stages &work, const Pass &pass) {
    const silt_schedule &schedule = work.tiles.workload.tiles;
    const Window window = work.tiles.faint.window;
    if constexpr (std::is_same_v<Operator, Grid>)
        if (work.tiles.faint.few)
            SILT_TRY(add_few_faint(queue, op, reduction, work.tiles, pass));
    const dim3 blocks((unsigned)silt_min(schedule.shares, queue->multiprocessors));
    const size_t bytes = faint_cell_bytes(work.faint_kind) * window.nodes * window.components;
    const auto choose = [&](const silt_rows &rows) {
        return choose_faint_kernel(op, rows, work.faint_kind,
                                   window.nodes == schedule.tiling.nodes);
    };
    return launch_for_source(
        work.tiles, reduction.rows, [&](const silt_rows &rows) { return choose(rows).kernel; },
        [&](const silt_rows &rows, const Tiles &own) {
            return launch(queue, choose(rows).kernel, {blocks, choose(rows).threads, bytes}, op,
                          reduction, own, pass);
        });
}

// Relative cells widen their terms anyway, so float32 that is not multiplied can travel as it is. A
// mean's divisors are the sums of a value of 1, whose place is given later.
Reduction as_summed(Reduction reduction) {
    silt_rows &rows = reduction.rows;
    if (silt_kind_is_relative(reduction.kind) && silt_rows_are_float32(&rows) &&
        !(rows.has_values && rows.has_weight))
        rows.term_type = SILT_FLOAT32;
    if (reduction.sums_divisors) {
        for (int c = rows.components++; c > 0; c--)
            rows.values[c] = rows.values[c - 1];
        rows.values[0] = {};
    }
    return reduction;
}

__global__ void store_one_kernel(char *place, silt_type type) {
    await_earlier_work();
    if (thread_number() == 0)
        silt_store(place, silt_type_size(type), silt_encode_real(1, type));
}

silt_output output_of_divisors(silt_output mean) {
    const int64_t size = sizeof(double), *samples = mean.field.samples;
    mean.field.planes[0] = {reinterpret_cast<char *>(mean.field.divisors),
                            {samples[1] * samples[2] * size, samples[2] * size, size}};
    mean.field.type = SILT_FLOAT64;
    mean.field.divisors = nullptr;
    return mean;
}

template <class Operator>
silt_status write_pass(const silt_queue *queue, const Operator &op, const silt_output &output,
                       Partials partials) {
    Pass &pass = partials.pass;
    if (output.field.sums_divisors && pass.first == 0) {
        pass.components = 1;
        SILT_TRY(combine(queue, op, output_of_divisors(output), partials));
        pass.components = partials.stride - 1;
        pass.partials += sizeof(double);
    } else if (output.field.sums_divisors) {
        pass.first--;
    }
    return pass.components > 0 ? combine(queue, op, output, partials) : SILT_OK;
}

} // namespace

template <class Operator>
size_t reduce_scratch(const silt_queue *queue, const Operator &op, const Reduction &reduction) {
    return scratch_bytes([&](silt_arena *zeros, silt_arena *arena) {
        return lay_out(queue, op, as_summed(reduction), zeros, arena);
    });
}

template <class Operator>
silt_status reduce(const silt_queue *queue, const Operator &op, const Reduction &given,
                   const silt_output &output, void *scratch) {
    Reduction reduction = as_summed(given);
    Stages work;
    SILT_TRY(take_scratch(
        queue, scratch,
        [&](silt_arena *zeros, silt_arena *arena) {
            return lay_out(queue, op, reduction, zeros, arena);
        },
        &work));
    if (reduction.sums_divisors) {
        reduction.rows.values[0].data = work.one;
        SILT_TRY(launch(queue, store_one_kernel, {dim3(1), ROW_BLOCK, 0}, work.one,
                        reduction.rows.value_type));
    }
    const silt_schedule &schedule = work.tiles.workload.tiles;
    // The tiles of a table that is not binned count its rows, and may then do without a prepass.
    const bool tiles_count = !Operator::HAS_REGIONS && !schedule.tiling.binned;
    silt_reporting reporting = reduction.reporting;
    reporting.counts &= !tiles_count;
    reduction.reporting.counts &= tiles_count;
    if (work.tiles.source.has_prepass && (!tiles_count || work.binning.exponents))
        SILT_TRY(prepass(queue, op, reduction.rows, reporting, work.binning));
    SILT_TRY(bin(queue, op, reduction.rows, reporting, work.binning));
    for (const Pass *pass = work.passes; pass < work.passes + work.pass_count; pass++) {
        SILT_TRY(silt_kind_is_relative(reduction.kind)
                     ? list_every_piece(queue, work.tiles, *pass)
                     : fill_tiles(queue, op, reduction, work.tiles, *pass));
        if (silt_kind_is_relative(reduction.kind) ||
            (has_faint_stage(reduction.kind) && work.binning.exponents))
            SILT_TRY(add_faint_terms(queue, op, reduction, work, *pass));
        SILT_TRY(write_pass(
            queue, op, output,
            {schedule, *pass, pass->components, work.tiles.source.findings, reporting.outcome}));
        reduction.reporting.counts = false;
    }
    if constexpr (Operator::HAS_REGIONS)
        if (work.may_be_sparse)
            return deposit_sparsely(queue, op, reduction, output, work.tiles, work.sparse);
    return SILT_OK;
}

template size_t reduce_scratch(const silt_queue *, const Grid &, const Reduction &);
template size_t reduce_scratch(const silt_queue *, const Current &, const Reduction &);
template size_t reduce_scratch(const silt_queue *, const Table &, const Reduction &);
template silt_status reduce(const silt_queue *, const Grid &, const Reduction &,
                            const silt_output &, void *);
template silt_status reduce(const silt_queue *, const Current &, const Reduction &,
                            const silt_output &, void *);
template silt_status reduce(const silt_queue *, const Table &, const Reduction &,
                            const silt_output &, void *);

} // namespace silt
