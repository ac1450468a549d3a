// Sums faint terms in relative cells (see numerics/cells.h), and adds them to the partial results.
// A first sweep over the rows finds each cell's peak, its largest contribution, and a second adds.
// For a mean, every term is taken so.
#include "numerics/current.h"
#include "reader.h"
#include "tile.h"

namespace silt {
namespace {

// ---- Stencils. Each finds a row's region, and then gives `take` a term's contributions with their
// nodes in the tile. ----

template <int Width> struct Cloud {
    using Operator = Grid;

    const silt_geometry shape;
    const Location location;
    const int32_t region;
    const bool used = location.verdict == SILT_USED;
    int first;
    double weights[3][SILT_MAX_WIDTH];

    template <class Rows>
    SILT_ON_GPU Cloud(const Grid &grid, const Tiles &, const TileRows<Rows> &rows,
                      const silt_raw_row &raw, int64_t, int32_t)
        : shape(grid.shape<Width>(rows.rows.key_count, Rows::FIXES_RECORD)),
          location(grid.locate(rows.rows, raw)), region(grid.region_of(location)) {}

    SILT_ON_GPU void prepare(int32_t first_region, const double *) {
        first = (region - first_region) * silt_region_nodes(&shape) +
                silt_spots_node(shape.width, location.spots);
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            silt_axis_weights(&shape, axis, location.spots[axis].offset, weights[axis]);
    }

    template <class Take> SILT_ON_GPU void spread(double term, Take take) const {
        constexpr int UNROLLED = Width == 2 ? 2 : 1;
        const int width = shape.width, extent = silt_region_extent(width);
#pragma unroll UNROLLED
        for (int i = 0; i < (silt_has_axis(&shape, 0) ? width : 1); i++)
#pragma unroll UNROLLED
            for (int j = 0; j < (silt_has_axis(&shape, 1) ? width : 1); j++) {
                const double across = pick<Width>(weights[0], i) * pick<Width>(weights[1], j);
                const int start = first + (i * extent + j) * extent;
                if constexpr (Width == ANY) {
                    SILT_FOR_UP_TO (k, width, SILT_MAX_WIDTH) {
                        const double part[1] = {across * (weights[2][k] * term)};
                        take(start + k, part);
                    }
                } else {
                    double parts[Width];
                    SILT_FOR_UP_TO (k, Width, Width)
                        parts[k] = across * (weights[2][k] * term);
                    take(start, parts);
                }
            }
    }

    SILT_ON_GPU void next_component() const {}
};

struct Path {
    using Operator = Current;

    const Current &current;
    const Location location;
    const int32_t region;
    const bool used = location.verdict == SILT_USED;
    int first, strides[3];
    silt_path_f64 paths[3];

    SILT_ON_GPU Path(const Current &current, const Tiles &, const TileRows<AnyRows> &rows,
                     const silt_raw_row &raw, int64_t, int32_t)
        : current(current), location(current.locate(rows.rows, raw)),
          region(current.region_of(location)) {}

    SILT_ON_GPU void prepare(int32_t first_region, const double *terms) {
        const silt_geometry &geometry = current.geometry;
        const uint64_t bits[SILT_GROUP] = {silt_double_bits(terms[0]), silt_double_bits(terms[1]),
                                           silt_double_bits(terms[2]), silt_double_bits(terms[3])};
        first = (region - first_region) * silt_region_nodes(&geometry) +
                silt_spots_node(geometry.width, location.spots) +
                silt_current_paths(&geometry, &current.motion, location.spots, bits, SILT_FLOAT64,
                                   paths, strides);
    }

    template <class Take> SILT_ON_GPU void spread(double term, Take take) const {
        silt_path_f64 own[3] = {paths[0], paths[1], paths[2]};
        SILT_ROLLED
        for (int across = 0; across < paths[1].nodes * paths[2].nodes; across++) {
            const int nodes[3] = {0, across / paths[2].nodes, across % paths[2].nodes};
            SILT_UNROLL
            for (int a = 1; a < 3; a++) { // indexing would move the paths out of registers
                own[a].mean[0] = pick<ANY>(paths[a].mean, nodes[a]);
                own[a].change[0] = pick<ANY>(paths[a].change, nodes[a]);
            }
            double line[SILT_MAX_PATH_WIDTH];
            silt_paths_line(own, 0, 0, line);
            SILT_FOR_UP_TO (i, paths[0].faces, SILT_MAX_PATH_WIDTH) {
                const double part[1] = {line[i] * term};
                take(first + i * strides[0] + nodes[1] * strides[1] + nodes[2] * strides[2], part);
            }
        }
    }

    SILT_ON_GPU void next_component() { silt_paths_rotate(paths, strides); }
};

struct Bins {
    using Operator = Table;

    const Table &table;
    const silt_tiling &tiling;
    const silt_rows &rows;
    const int64_t index;
    const int32_t tile, region = 0;
    int node;
    const bool used;

    template <class Rows>
    SILT_ON_GPU Bins(const Table &table, const Tiles &tiles, const TileRows<Rows> &rows,
                     const silt_raw_row &raw, int64_t index, int32_t tile)
        : table(table), tiling(tiles.workload.tiles.tiling), rows(rows.rows), index(index),
          tile(tile), used(table.find_node(raw, tiling, rows.binned, node) == SILT_USED ||
                           table.table.features > 1) {}

    SILT_ON_GPU void prepare(int32_t, const double *) const {}

    template <class Take> SILT_ON_GPU void spread(double term, Take take) const {
        const double part[1] = {term};
        if (table.table.features == 1)
            return take(node, part);
        const int32_t first = tile * tiling.features;
        int64_t bin;
        for (int32_t own = 0; own < min(tiling.features, table.table.features - first); own++)
            if (table.locate_feature(rows, index, first + own, bin) == SILT_USED)
                take(own * (int)table.table.bins + (int)bin, part);
    }

    SILT_ON_GPU void next_component() const {}
};

// A partial result has one writer, so an atomic gives the same bits, without waiting for the load.
// But in float32 it drops subnormals, which only a tiny sum can notice.
SILT_ON_GPU void add_to_partial(char *partial, int size, double sum) {
    if (size == 8)
        atomicAdd(reinterpret_cast<double *>(partial), sum);
    else if (fabs(sum) >= 0x1p-100)
        atomicAdd(reinterpret_cast<float *>(partial), (float)sum);
    else
        silt_store(partial, size, silt_add_faint_sum(silt_load(partial, size), size, sum));
}

enum Sweep { PEAKS, ADDS };

// Shared memory holds planes of words, and then the peaks, for one window of a tile. The sweep for
// peaks uses the first plane. A cell is a node within the window, after those of earlier
// components.
template <class Stencil, class Rows, silt_kind Kind> class FaintTile {
  public:
    using Operator = typename Stencil::Operator;

    SILT_ON_GPU FaintTile(const Operator &op, const Reduction &reduction, const Tiles &tiles,
                          const Pass &pass, Window window)
        : op(op), reduction(reduction), tiles(tiles), pass(pass), window(window) {
        for (int at = thread_number(); at < WORDS * plane(); at += block_threads())
            words()[at] = 0;
    }

    // A whole tile takes both sweeps at once. The pieces of a split one first agree on the peaks,
    // and later add to the tile's totals, which the last one delivers. `ending` is called near the
    // end.
    template <class Ending>
    SILT_ON_GPU void take(const FaintPiece &task, Sweep first, Sweep last, Ending ending) {
        const bool whole = first != last;
        Meeting *meeting = pass.faint_meetings + (whole ? 0 : task.piece.split);
        if (!whole && first == PEAKS)
            open_meeting(*meeting, totals_of(task), WORDS * tile_cells() + (tile_cells() + 1) / 2);
        if (!whole)
            await(first == PEAKS ? &meeting->cleared : &meeting->peaked,
                  first == PEAKS ? 1 : meeting->pieces);
        for (first_component = 0; first_component < pass.components;
             first_component += window.components)
            for (first_node = 0; first_node < nodes(); first_node += window.nodes) {
                bool with_carry = false;
                SILT_ROLLED
                for (int which = first; which <= last; which++) {
                    if (which == ADDS)
                        prepare_adds(task, whole);
                    __syncthreads();
                    with_carry = any_carried(sweep(task, which == ADDS));
                }
                if (first_component + window.components >= pass.components &&
                    first_node + window.nodes >= nodes())
                    ending();
                close_window(task, whole, last, with_carry);
            }
        if (!whole &&
            arrive(last == PEAKS ? &meeting->peaked : &meeting->added) == meeting->pieces &&
            last == ADDS)
            deliver_totals(task);
    }

  private:
    static constexpr int WORDS = Kind == SILT_RELATIVE_2 ? 2 : 3;
    // Fewer contributions than this cannot overflow a word.
    static constexpr uint32_t FEWEST_TO_CARRY = 16;

    SILT_ON_GPU bool takes_all() const { return reduction.kind == Kind; }
    SILT_ON_GPU int nodes() const { return tiles.workload.tiles.tiling.nodes; }
    SILT_ON_GPU int tile_cells() const { return nodes() * pass.components; }
    SILT_ON_GPU int plane() const { return window.nodes * window.components; }
    static SILT_ON_GPU int32_t *words() { return reinterpret_cast<int32_t *>(dynamic_shared()); }
    SILT_ON_GPU uint16_t *peaks() const {
        return reinterpret_cast<uint16_t *>(words() + (ptrdiff_t)WORDS * plane());
    }
    SILT_ON_GPU int32_t *carries() const {
        return tiles.carries + (size_t)blockIdx.x * WORDS * plane();
    }
    SILT_ON_GPU Counter *totals_of(const FaintPiece &task) const {
        return tiles.totals + task.piece.split * tiles.totals_each;
    }
    SILT_ON_GPU uint32_t *peaks_of(const FaintPiece &task) const {
        return reinterpret_cast<uint32_t *>(totals_of(task) + (ptrdiff_t)WORDS * tile_cells());
    }

    // Gives a cell of the window, and its component and node in the tile.
    template <class Visit> SILT_ON_GPU void for_each_cell(Visit visit) const {
        const int count = min(window.nodes, nodes() - first_node);
        for (int c = 0; c < min(window.components, pass.components - first_component); c++)
            SILT_ROLLED
        for (int node = thread_number(); node < count; node += block_threads())
            visit(c * window.nodes + node, first_component + c, first_node + node);
    }

    SILT_ON_GPU int64_t take_word(int at, bool with_carry) const {
        const int32_t word = words()[at];
        words()[at] = 0;
        return word + (with_carry ? take_carry(&carries()[at]) : 0);
    }

    SILT_ON_GPU silt_total take_total(int cell, bool with_carry) const {
        silt_total total = {};
        SILT_FOR_UP_TO (w, WORDS, WORDS)
            total.words[w] = take_word(w * plane() + cell, with_carry);
        return total;
    }

    SILT_ON_GPU void deliver(int32_t slot, int component, int node, const silt_total &total,
                             uint32_t peak) const {
        const int size = silt_partial_size(reduction.kind);
        char *partial =
            pass.partials + (((int64_t)slot * nodes() + node) * pass.components + component) * size;
        bool overflow = false; // only an integer sum can here
        const uint64_t sum = silt_total_finish(Kind, total, peak, reduction.scale, &overflow);
        if (takes_all())
            silt_store(partial, sizeof sum, sum);
        else
            add_to_partial(partial, size, silt_bits_double(sum));
    }

    SILT_ON_GPU void prepare_adds(const FaintPiece &task, bool whole) {
        if (whole)
            for_each_cell(
                [&](int cell, int, int) { peaks()[cell] = (uint16_t)take_word(cell, false); });
        else
            for_each_cell([&](int cell, int c, int node) {
                peaks()[cell] = (uint16_t)shared_total(&peaks_of(task)[c * nodes() + node]);
            });
        const bool may_carry =
            task.rows >= FEWEST_TO_CARRY || task.rows > FaintRows(tiles, task.piece).room;
        for (int at = thread_number(); at < WORDS * plane() && may_carry && !has_carries;
             at += block_threads())
            carries()[at] = 0;
        has_carries |= may_carry;
    }

    // It leaves the words cleared.
    SILT_ON_GPU void close_window(const FaintPiece &task, bool whole, Sweep last,
                                  bool with_carry) const {
        if (last == PEAKS)
            return for_each_cell([&](int cell, int c, int node) {
                if (const uint32_t peak = (uint32_t)take_word(cell, false))
                    raise_to(&peaks_of(task)[c * nodes() + node], peak);
            });
        for_each_cell([&](int cell, int c, int node) {
            const uint32_t peak = peaks()[cell];
            if (peak == 0 && !takes_all())
                return;
            const silt_total total = take_total(cell, with_carry);
            if (whole)
                return deliver(task.piece.slot, c, node, total, peak);
            SILT_FOR_UP_TO (w, WORDS, WORDS)
                if (total.words[w] != 0)
                    atomicAdd(&totals_of(task)[w * tile_cells() + c * nodes() + node],
                              (Counter)total.words[w]);
        });
    }

    SILT_ON_GPU void deliver_totals(const FaintPiece &task) const {
        for (int cell = thread_number(); cell < tile_cells(); cell += block_threads()) {
            const uint32_t peak = shared_total(&peaks_of(task)[cell]);
            silt_total total = {};
            SILT_FOR_UP_TO (w, WORDS, WORDS)
                total.words[w] = (int64_t)shared_total(&totals_of(task)[w * tile_cells() + cell]);
            if (peak > 0 || takes_all())
                deliver(task.piece.slot, cell / nodes(), cell % nodes(), total, peak);
        }
    }

    // Returns whether a word has carried.
    template <int Count>
    SILT_ON_GPU bool contribute(bool adds, int component, int first,
                                const double (&parts)[Count]) const {
        const int node = first - first_node, cell = component * window.nodes + node;
        const auto inside = [&](int k) {
            return Rows::FIXES_RECORD || (uint32_t)(node + k) < (uint32_t)window.nodes;
        };
        if (!adds) {
            SILT_FOR_UP_TO (k, Count, Count)
                if (inside(k))
                    atomicMax(
                        &words()[cell + k],
                        (int32_t)silt_kind_exponent(
                            Kind, silt_term_exponent(silt_double_bits(parts[k]), SILT_FLOAT64)));
            return false;
        }
        int32_t added[WORDS * Count] = {};
        SILT_FOR_UP_TO (k, Count, Count)
            if (inside(k))
                silt_split_quanta(silt_in_quanta(parts[k], peaks()[cell + k]), WORDS,
                                  &added[WORDS * k]);
        return add_and_carry<false>(
            words(), added, [&](int at) { return at % WORDS * plane() + cell + at / WORDS; },
            [&](int at) { return inside(at / WORDS); }, [&] { return carries(); });
    }

    SILT_ON_GPU bool take_row(bool adds, const TileRows<Rows> &rows, const silt_raw_row &raw,
                              typename Rows::Index place, int32_t tile) const {
        const Terms terms = rows.terms(op, raw);
        Stencil stencil(op, tiles, rows, raw, place, tile);
        if (terms.verdict != SILT_USED || !stencil.used)
            return false;
        const int first = pass.first + first_component,
                  end = pass.first + min(first_component + window.components, pass.components);
        const Exponents exponents(tiles.exponents, rows.rows);
        double wide[SILT_GROUP], faint[SILT_GROUP] = {};
        rows.widen(terms, place, wide);
        bool any = false, carried = false;
        SILT_FOR_UP_TO (c, rows.rows.components, SILT_GROUP) {
            if (c >= first && c < end &&
                (takes_all() || !is_bright(reduction, terms.bits[c], rows.rows.term_type,
                                           exponents.largest(stencil.region, c))))
                faint[c] = wide[c];
            any |= faint[c] != 0;
        }
        if (!any)
            return false;
        stencil.prepare(tile * tiles.region_step, wide);
        SILT_ROLLED
        for (int c = 0; c < (Rows::TERMS == 0 || Rows::TERMS == 1 ? 1 : end); c++) {
            const double term = take_first(faint);
            if (term != 0)
                stencil.spread(term, [&](int node, const auto &parts) {
                    carried |= this->contribute(adds, c - first, node, parts);
                });
            stencil.next_component();
        }
        return carried;
    }

    // Like a Reader, it loads a step ahead. Returns whether this thread has carried.
    SILT_ON_GPU bool sweep(const FaintPiece &task, bool adds) const {
        const TileRows<Rows> rows(reduction.rows, tiles.source, tiles.source.is_binned(),
                                  task.piece.begin, task.piece.end);
        const FaintRows listed(tiles, task.piece);
        const bool all = task.rows > listed.room;
        const int count = all ? rows.count : (int)task.rows, threads = block_threads();
        const auto place_of = [&](int at) {
            return at >= count ? 0 : rows.place_of(all ? at : (int)listed.list[at]);
        };
        if (thread_number() >= count)
            return false;
        auto place = place_of(thread_number()), next = place_of(thread_number() + threads);
        LoadedRow<Rows> loaded;
        rows.load(place, loaded);
        bool carried = false;
        for (int at = thread_number(); at < count; at += threads) {
            const silt_raw_row raw = loaded.unpack();
            const auto own = place;
            place = next;
            if (at + threads < count)
                rows.load(place, loaded);
            next = place_of(at + 2 * threads);
            carried |= take_row(adds, rows, raw, own, task.piece.tile);
        }
        return carried;
    }

    const Operator &op;
    const Reduction &reduction;
    const Tiles &tiles;
    const Pass &pass;
    const Window window;
    int first_component, first_node;
    bool has_carries = false; // that are cleared
};

// The kernels for any rows need the registers.
template <class Rows> constexpr int THREADS_OF = Rows::FIXES_RECORD ? FULL_BLOCK : HALF_BLOCK;

// Blocks claim their work in order: the split pieces' peaks, the whole tiles, and the split pieces'
// sums. So whatever a block waits for is under way. Rows whose layout fixes their records come only
// with windows of whole tiles.
template <class Stencil, class Rows, silt_kind Kind>
__global__ void __launch_bounds__(THREADS_OF<Rows>)
    faint_kernel(typename Stencil::Operator op, Reduction reduction, Tiles tiles, Pass pass,
                 Window window) {
    __shared__ FaintPiece tasks[2];
    __shared__ uint32_t numbers[2];
    const uint32_t split = pass.progress->split_faint_pieces,
                   wholes_end = split + pass.progress->whole_faint_pieces;
    if (blockIdx.x >= wholes_end || !has_work(tiles))
        return;
    const auto claim = [&](int turn) {
        if (thread_number() != block_threads() - 1)
            return;
        const uint32_t number = numbers[turn] = atomicAdd(&pass.progress->faint_claims, 1U);
        if (number < wholes_end + split)
            tasks[turn] = tiles.faint_pieces[number < split ? number
                                             : number < wholes_end
                                                 ? 2 * tiles.workload.tiles.shares + number - split
                                                 : number - wholes_end];
    };
    claim(0);
    FaintTile<Stencil, Rows, Kind> tile(op, reduction, tiles, pass, window);
    if (grid_thread() == 0)
        note_route(reduction.audit, SILT_ROUTE_FAINT_TERMS |
                                        (tiles.source.is_binned() ? 0 : SILT_ROUTE_IN_PLACE) |
                                        (split > 0 ? SILT_ROUTE_SPLIT_TILES : 0));
    for (int turn = 0;; turn ^= 1) {
        __syncthreads();
        const uint32_t number = numbers[turn];
        if (number >= wholes_end + split)
            return;
        tile.take(tasks[turn], number < wholes_end ? PEAKS : ADDS, number < split ? PEAKS : ADDS,
                  [&] { claim(turn ^ 1); });
    }
}

__global__ void __launch_bounds__(ROW_BLOCK) list_pieces_kernel(Tiles tiles, Pass pass) {
    const Workload &workload = tiles.workload;
    Piece piece;
    for (int64_t number = grid_thread(); number < workload.tiles.shares; number += grid_threads())
        for (silt_share share = silt_share_open(&workload.heavy, (int32_t)number);
             next_heavy_piece(tiles, share, piece);)
            list_faint_piece(tiles, pass, piece, UINT32_MAX);
    for (int64_t slot = grid_thread();
         workload.tiles.tiling.binned && slot < workload.tiles.census->occupied;
         slot += grid_threads())
        if (light_piece(workload, (int32_t)slot, piece))
            list_faint_piece(tiles, pass, piece, UINT32_MAX);
}

template <class Stencil, silt_kind Kind> struct Kernels {
    template <class Rows> static FaintKernel<typename Stencil::Operator> of() {
        return faint_kernel<Stencil, Rows, Kind>;
    }
};

} // namespace

silt_status list_every_piece(const silt_queue *queue, const Tiles &tiles, const Pass &pass) {
    return launch(queue, list_pieces_kernel, row_shape(queue, tiles.workload.tiles.tiling.tiles),
                  tiles, pass);
}

FaintLaunch<Grid> choose_faint_kernel(const Grid &grid, const silt_rows &rows, silt_kind kind,
                                      bool whole_tiles) {
    using Linear = Kernels<Cloud<2>, SILT_RELATIVE_2>;
    const int width = grid.geometry.es ? ANY : grid.geometry.width;
    if (kind == SILT_RELATIVE_3)
        return {width == 2 ? faint_kernel<Cloud<2>, AnyRows, SILT_RELATIVE_3>
                           : faint_kernel<Cloud<ANY>, AnyRows, SILT_RELATIVE_3>,
                HALF_BLOCK};
    if (const auto known =
            width == 2 && whole_tiles ? fit_terms<Linear, 4, 3, SILT_FLOAT32>(rows) : nullptr)
        return {known, FULL_BLOCK};
    return {width == 2   ? Linear::of<AnyRows>()
            : width == 3 ? faint_kernel<Cloud<3>, AnyRows, SILT_RELATIVE_2>
                         : faint_kernel<Cloud<ANY>, AnyRows, SILT_RELATIVE_2>,
            HALF_BLOCK};
}

FaintLaunch<Current> choose_faint_kernel(const Current &, const silt_rows &, silt_kind kind, bool) {
    return {kind == SILT_RELATIVE_3 ? faint_kernel<Path, AnyRows, SILT_RELATIVE_3>
                                    : faint_kernel<Path, AnyRows, SILT_RELATIVE_2>,
            HALF_BLOCK};
}

FaintLaunch<Table> choose_faint_kernel(const Table &, const silt_rows &rows, silt_kind kind,
                                       bool whole_tiles) {
    using Narrow = Kernels<Bins, SILT_RELATIVE_2>;
    if (kind == SILT_RELATIVE_3)
        return {faint_kernel<Bins, AnyRows, SILT_RELATIVE_3>, HALF_BLOCK};
    if (const auto known =
            whole_tiles
                ? first_fit<Narrow, Layout<4, 1, SILT_FLOAT32, 1>, Layout<4, 1, SILT_FLOAT32, 2>,
                            Layout<4, 1, SILT_FLOAT32, 3>>(rows)
                : nullptr)
        return {known, FULL_BLOCK};
    return {Narrow::of<AnyRows>(), HALF_BLOCK};
}

} // namespace silt
