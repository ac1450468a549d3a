// Sums faint terms in relative cells (see numerics/cells.h), and adds them to the partial results.
// A first sweep over the rows finds each cell's peak, its largest contribution, and a second adds.
// For a mean, every term is taken so.
#include "stencils.h"
#include "tile.h"

namespace silt {
namespace {

enum Sweep { PEAKS, ADDS };

// Shared memory holds planes of words, and then the peaks, for one window of a tile. The sweep for
// peaks uses the first plane. A cell is a node within the window, after those of earlier
// components.
template <class Stencil, class Rows, silt_kind Kind> class FaintTile {
  public:
    using Operator = typename Stencil::Operator;

    SILT_ON_GPU FaintTile(const Operator &op, const Reduction &reduction, const Tiles &tiles,
                          const Pass &pass)
        : op(op), reduction(reduction), tiles(tiles), pass(pass) {
        for (int at = thread_number(); at < WORDS * plane(); at += block_threads())
            words()[at] = 0;
    }

    // A whole tile takes both sweeps at once. The pieces of a split one first agree on the peaks,
    // and later add to the tile's totals, which the last one delivers. `ending` is called near the
    // end.
    template <class Ending>
    SILT_ON_GPU void take(const FaintPiece &task, Sweep first, Sweep last, Ending ending) {
        const bool whole = first != last;
        const uint32_t shares = (uint32_t)task.piece.shares;
        Meeting *meeting =
            pass.faint_meetings + (whole ? 0 : task.piece.split * pass.components + task.component);
        if (!whole && first == PEAKS)
            open_meeting(*meeting, totals_of(task, 0),
                         components(task) * faint_totals(Kind, nodes()));
        if (!whole && first == ADDS)
            await(&meeting->peaked, shares);
        for (first_node = 0; first_node < nodes(); first_node += window.nodes) {
            bool with_carry = false;
            if (first == PEAKS) {
                __syncthreads();
                sweep<PEAKS>(task);
                __syncthreads();
            }
            if (last == ADDS) {
                prepare_adds(task, whole);
                __syncthreads();
                with_carry = any_carried(sweep<ADDS>(task));
            }
            if (first_node + window.nodes >= nodes())
                ending();
            if (last == PEAKS)
                await(&meeting->cleared, 1);
            close_window(task, whole, last, with_carry);
        }
        if (!whole && arrive(last == PEAKS ? &meeting->peaked : &meeting->added) == shares &&
            last == ADDS)
            deliver_totals(task);
    }

  private:
    static constexpr int WORDS = Kind == SILT_RELATIVE_2 ? 2 : 3;
    // Fewer contributions than this cannot overflow a word.
    static constexpr uint32_t FEWEST_TO_CARRY = 16;

    SILT_ON_GPU bool takes_all() const { return reduction.kind == Kind; }
    SILT_ON_GPU int nodes() const { return tiles.workload.tiles.tiling.nodes; }
    SILT_ON_GPU int components(const FaintPiece &task) const {
        return task.listed > 0 ? 1 : min(window.components, pass.components - task.component);
    }
    SILT_ON_GPU int plane() const { return window.nodes * window.components; }
    static SILT_ON_GPU int32_t *words() { return reinterpret_cast<int32_t *>(dynamic_shared()); }
    SILT_ON_GPU uint16_t *peaks() const {
        return reinterpret_cast<uint16_t *>(words() + (ptrdiff_t)WORDS * plane());
    }
    SILT_ON_GPU int32_t *carries() const {
        return tiles.carries + (size_t)blockIdx.x * WORDS * plane();
    }

    // From here on, components count within the window.
    SILT_ON_GPU Counter *totals_of(const FaintPiece &task, int c) const {
        return tiles.totals + task.piece.split * tiles.totals_each +
               ((ptrdiff_t)task.component + c) * faint_totals(Kind, nodes());
    }
    SILT_ON_GPU uint32_t *peaks_of(const FaintPiece &task, int c) const {
        return reinterpret_cast<uint32_t *>(totals_of(task, c) + (ptrdiff_t)WORDS * nodes());
    }

    // Gives a cell of the window, its component, and its node in the tile.
    template <int Unrolled, class Visit>
    SILT_ON_GPU void for_each_cell(const FaintPiece &task, Visit visit) const {
        const int count = min(window.nodes, nodes() - first_node);
        for (int c = 0; c < components(task); c++) {
#pragma unroll Unrolled
            for (int node = thread_number(); node < count; node += block_threads())
                visit(c * window.nodes + node, c, first_node + node);
        }
    }

    SILT_ON_GPU int64_t take_word(int at, bool with_carry) const {
        const int32_t word = words()[at];
        words()[at] = 0;
        return word + (with_carry ? take_carry(&carries()[at]) : 0);
    }

    // The sweep leaves a double's exponent where it is, which saves each contribution a shift.
    static SILT_ON_GPU int32_t peak_key(double part) {
        return (int32_t)(silt_double_bits(part) >> 32 & 0x7ff00000) | 1;
    }

    // 0 for a cell that nothing reached.
    SILT_ON_GPU uint32_t take_peak(int cell) const {
        const uint32_t key = (uint32_t)take_word(cell, false);
        return key ? silt_kind_exponent(Kind, key >> 20) : 0;
    }

    SILT_ON_GPU silt_total take_total(int cell, bool with_carry) const {
        silt_total total = {};
        SILT_FOR_UP_TO (w, WORDS, WORDS)
            total.words[w] = take_word(w * plane() + cell, with_carry);
        return total;
    }

    SILT_ON_GPU void deliver(const FaintPiece &task, int c, int node, const silt_total &total,
                             uint32_t peak) const {
        const int size = silt_partial_size(reduction.kind);
        const int64_t cell =
            ((int64_t)task.piece.slot * nodes() + node) * pass.components + task.component + c;
        bool overflow = false; // only an integer sum can here
        const bool divisor = reduction.sums_divisors && pass.first + task.component + c == 0;
        const uint64_t sum =
            silt_total_finish(Kind, total, peak, divisor ? 1 : reduction.scale, &overflow);
        if (takes_all())
            silt_store(pass.partials + cell * size, sizeof sum, sum);
        else
            add_to_partial(pass.partials + cell * size, size, silt_bits_double(sum));
    }

    SILT_ON_GPU void prepare_adds(const FaintPiece &task, bool whole) {
        if (whole)
            for_each_cell<1>(
                task, [&](int cell, int, int) { peaks()[cell] = (uint16_t)take_peak(cell); });
        else
            for_each_cell<4>(task, [&](int cell, int c, int node) {
                peaks()[cell] = (uint16_t)shared_total(&peaks_of(task, c)[node]);
            });
        const bool may_carry = task.listed == 0 || task.listed >= FEWEST_TO_CARRY;
        for (int at = thread_number(); at < WORDS * plane() && may_carry && !has_carries;
             at += block_threads())
            carries()[at] = 0;
        has_carries |= may_carry;
    }

    // It leaves the words cleared.
    SILT_ON_GPU void close_window(const FaintPiece &task, bool whole, Sweep last,
                                  bool with_carry) const {
        if (last == PEAKS)
            return for_each_cell<1>(task, [&](int cell, int c, int node) {
                if (const uint32_t peak = take_peak(cell))
                    atomicMax(&peaks_of(task, c)[node], peak);
            });
        for_each_cell<1>(task, [&](int cell, int c, int node) {
            const uint32_t peak = peaks()[cell];
            if (peak == 0 && !takes_all())
                return;
            const silt_total total = take_total(cell, with_carry);
            if (whole)
                return deliver(task, c, node, total, peak);
            SILT_FOR_UP_TO (w, WORDS, WORDS)
                if (total.words[w] != 0)
                    atomicAdd(&totals_of(task, c)[w * nodes() + node], (Counter)total.words[w]);
        });
    }

    SILT_ON_GPU void deliver_totals(const FaintPiece &task) const {
        for (int c = 0; c < components(task); c++)
            for (int node = thread_number(); node < nodes(); node += block_threads()) {
                const uint32_t peak = shared_total(&peaks_of(task, c)[node]);
                silt_total total = {};
                SILT_FOR_UP_TO (w, WORDS, WORDS)
                    total.words[w] = (int64_t)shared_total(&totals_of(task, c)[w * nodes() + node]);
                if (peak > 0 || takes_all())
                    deliver(task, c, node, total, peak);
            }
    }

    // Returns whether a word has carried.
    template <Sweep Which, int Count>
    SILT_ON_GPU bool contribute(int component, int first, const double (&parts)[Count]) const {
        const int node = Rows::FIXES_RECORD ? first : first - first_node,
                  cell = component * window.nodes + node;
        const auto inside = [&](int k) {
            return Rows::FIXES_RECORD || (uint32_t)(node + k) < (uint32_t)window.nodes;
        };
        if constexpr (Which == PEAKS) {
            SILT_FOR_UP_TO (k, Count, Count)
                if (inside(k))
                    atomicMax(&words()[cell + k], peak_key(parts[k]));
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

    // What a sweep needs of its task, out of shared memory.
    struct Scope {
        int32_t tile;
        int first, end; // components
        Member member;
    };

    template <Sweep Which>
    SILT_ON_GPU bool take_row(const Scope &scope, const TileRows<Rows> &rows,
                              const silt_raw_row &raw, typename Rows::Index place) const {
        const Terms terms = rows.terms(op, raw);
        Stencil stencil(op, tiles, rows, raw, place, scope.tile);
        if (terms.verdict != SILT_USED || !stencil.used)
            return false;
        double wide[SILT_GROUP], faint[SILT_GROUP] = {};
        rows.widen(terms, place, wide);
        bool any = takes_all(), carried = false;
        SILT_FOR_UP_TO (c, rows.rows.components, SILT_GROUP)
            faint[c] = wide[c];
        if (!takes_all()) {
            const Exponents exponents(tiles.exponents, rows.rows);
            SILT_FOR_UP_TO (c, rows.rows.components, SILT_GROUP) {
                if (c < scope.first || c >= scope.end ||
                    is_bright(reduction, terms.bits[c], rows.rows.term_type,
                              exponents.largest(stencil.region, c)))
                    faint[c] = 0;
                any |= faint[c] != 0;
            }
        }
        if (!any)
            return false;
        stencil.prepare(scope.tile * tiles.region_step, wide);
        constexpr int KNOWN = Rows::FIXES_RECORD ? Rows::COMPONENTS : 0;
        constexpr int UNROLLED = KNOWN + (KNOWN == 0);
#pragma unroll UNROLLED
        for (int c = 0; c < (KNOWN > 0 ? KNOWN : scope.end); c++) {
            const double term = take_first(faint);
            if (c >= scope.first && c < scope.end && term != 0)
                stencil.spread(term, scope.member, [&](int node, const auto &parts) {
                    carried |= this->template contribute<Which>(c - scope.first, node, parts);
                });
            stencil.next_component();
        }
        return carried;
    }

    // A row's number, its place and the row itself each load a step before they are used. Returns
    // whether this thread has carried.
    template <Sweep Which> SILT_ON_GPU bool sweep(const FaintPiece &task) const {
        const TileRows<Rows> rows(reduction.rows, tiles.source, tiles.source.is_binned(),
                                  task.piece.begin, task.piece.end);
        const uint32_t *list =
            task.listed > 0 ? FaintLists::of(tiles, task.piece).list(task.component) + task.first
                            : nullptr;
        const int count = list ? (int)task.listed : rows.count;
        const int team = count < block_threads() ? Stencil::team(op) : 1;
        const int own = thread_number() / team, teams = block_threads() / team;
        if (own >= min(count, teams))
            return false;
        const int first = pass.first + task.component;
        const Scope scope = {
            task.piece.tile, first, first + components(task), {thread_number() % team, team}};
        const auto row_of = [&](int at) { return list ? (int)list[min(at, count - 1)] : at; };
        auto place = rows.place_of(row_of(own)), next = rows.place_of(row_of(own + teams));
        int row = row_of(own + 2 * teams);
        LoadedRow<Rows> loaded;
        rows.load(place, loaded);
        bool carried = false;
        for (int at = own; at < count; at += teams) {
            const silt_raw_row raw = loaded.unpack();
            const auto taken = place;
            place = next;
            next = rows.place_of(row);
            rows.load(place, loaded);
            row = row_of(at + 3 * teams);
            carried |= take_row<Which>(scope, rows, raw, taken);
        }
        return carried;
    }

    const Operator &op;
    const Reduction &reduction;
    const Tiles &tiles;
    const Pass &pass;
    const Window window = {tiles.faint.window.components, tiles.faint.window.nodes};
    int first_node = 0;
    bool has_carries = false; // that are cleared
};

// The kernels for any rows need the registers.
template <class Rows> constexpr int THREADS_OF = Rows::FIXES_RECORD ? FULL_BLOCK : HALF_BLOCK;

// Blocks claim their work in order: the split pieces' peaks, the whole tiles, and the split pieces'
// sums. So whatever a block waits for is under way. Rows whose layout fixes their records come only
// with windows of whole tiles.
template <class Stencil, class Rows, silt_kind Kind>
__global__ void __launch_bounds__(THREADS_OF<Rows>)
    faint_kernel(typename Stencil::Operator op, Reduction reduction, Tiles tiles, Pass pass) {
    await_earlier_work();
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
            tasks[turn] =
                tiles.faint.pieces[number < split        ? number
                                   : number < wholes_end ? tiles.faint.first_whole + number - split
                                                         : number - wholes_end];
    };
    claim(0);
    FaintTile<Stencil, Rows, Kind> tile(op, reduction, tiles, pass);
    if (grid_thread() == 0)
        note_route(reduction.reporting, SILT_ROUTE_FAINT_TERMS |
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
    await_earlier_work();
    const Workload &workload = tiles.workload;
    Piece piece;
    for (int64_t number = grid_thread(); number < workload.tiles.shares; number += grid_threads())
        for (silt_share share = silt_share_open(&workload.heavy, (int32_t)number);
             next_heavy_piece(tiles, share, piece);)
            post_all_rows(tiles, pass, piece);
    for (int64_t slot = grid_thread();
         workload.tiles.tiling.binned && slot < workload.tiles.occupancy->occupied;
         slot += grid_threads())
        if (light_piece(workload, (int32_t)slot, piece))
            post_all_rows(tiles, pass, piece);
}

template <class Stencil, silt_kind Kind> struct Kernels {
    template <class Rows> static TileKernel<typename Stencil::Operator> of() {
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
    const int width = silt_is_spline(&grid.geometry) ? grid.geometry.width : ANY;
    if (kind == SILT_RELATIVE_3)
        return {width == 2 ? faint_kernel<Cloud<2>, AnyRows, SILT_RELATIVE_3>
                           : faint_kernel<Cloud<ANY>, AnyRows, SILT_RELATIVE_3>,
                HALF_BLOCK};
    if (const auto known =
            width == 2 && whole_tiles ? fit_terms<Linear, 4, 3, SILT_FLOAT32>(rows) : nullptr)
        return {known, FULL_BLOCK};
    return {width == 2   ? Linear::of<AnyRows>()
            : width == 3 ? faint_kernel<Cloud<3>, AnyRows, SILT_RELATIVE_2>
            : width == 4 ? faint_kernel<Cloud<4>, AnyRows, SILT_RELATIVE_2>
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
