// Adds rows to the tiles of a table: rows with one index, or with one for each of several features.
#include "reader.h"
#include "tile.h"

namespace silt {
namespace {

template <silt_kind Kind> class TableTile {
  public:
    struct Addends {
        typename Tile<Kind>::Addend components[SILT_GROUP];
        bool faint;
    };

    SILT_ON_GPU TableTile(const Tile<Kind> &tile, TileShape shape) : tile(tile), shape(shape) {
        SILT_FOR_UP_TO (c, silt_kind_scales(Kind) ? shape.components : 0, SILT_GROUP)
            exponents[c] = tile.exponent(c, 0);
    }

    SILT_ON_GPU Addends addends_of(const Terms &terms, silt_type type) const {
        Addends addends = {};
        SILT_FOR_UP_TO (c, shape.components, SILT_GROUP)
            addends.components[c] =
                tile.from_term(terms.bits[c], type, exponents[c], addends.faint);
        return addends;
    }

    SILT_ON_GPU int cell_of(int node) const {
        return node << shape.replica_shift | (thread_number() & ((1 << shape.replica_shift) - 1));
    }

  private:
    const Tile<Kind> &tile;
    const TileShape shape;
    uint32_t exponents[SILT_GROUP] = {};
};

template <silt_kind Kind> SILT_ON_GPU silt_type term_type_of(const silt_rows &rows) {
    return Kind == SILT_EXTREME                          ? rows.term_type
           : Kind == SILT_INTEGER                        ? SILT_INT64
           : Kind == SILT_FIXED_3 || Kind == SILT_SUM_64 ? SILT_FLOAT64
                                                         : SILT_FLOAT32;
}

// A thread has `Depth` rows in flight. `Components` are the pass's.
template <class Rows, silt_kind Kind, int Depth, int Components = ANY>
__global__ void SILT_BOUNDS(FULL_BLOCK, 1)
    histogram_kernel(Table table, Reduction reduction, Tiles tiles, Pass pass) {
    await_earlier_work();
    const silt_type type = reduction.rows.term_type = term_type_of<Kind>(reduction.rows);
    const silt_tiling &tiling = tiles.workload.tiles.tiling;
    const TileShape shape = {Components == ANY ? pass.components : Components, tiling.nodes,
                             tiles.replica_shift};
    Tile<Kind> tile(reduction, tiles, pass, shape, dynamic_shared());
    SharedTally tally;
    const auto fill = [&](const Piece &piece, const silt_rows &given, bool binned) {
        const TileRows<Rows> rows(given, tiles.source, binned, piece.begin, piece.end);
        const TableTile<Kind> bins(tile, shape);
        const auto add_row = [&](const silt_raw_row &raw, int own) {
            const Terms terms = rows.terms(table, raw);
            int node;
            const silt_verdict found = table.find_node(raw, tiling, binned, node);
            if (__builtin_expect(found == SILT_USED && terms.verdict == SILT_USED, 1)) {
                const auto addends = bins.addends_of(terms, type);
                tile.add_components(bins.cell_of(node), addends.components);
                if (__builtin_expect(addends.faint, 0))
                    tile.note_faint(own);
            } else if (reduction.reporting.counts) {
                tally.note(reduction.rows, reduction.reporting, silt_worse(terms.verdict, found),
                           piece.begin + own);
            }
        };
        const int threads = block_threads();
        int first = thread_number();
        for (; first + (Depth - 1) * threads < rows.count; first += Depth * threads) {
            typename Rows::Index places[Depth];
            LoadedRow<Rows> loaded[Depth];
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                places[d] = rows.place_of(first + d * threads);
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                rows.load(places[d], loaded[d]);
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                add_row(loaded[d].unpack(), first + d * threads);
        }
        SILT_ROLLED
        for (; Depth > 1 && first < rows.count; first += threads)
            add_row(rows.read(rows.place_of(first)), first);
    };
    const bool binned = tiles.source.is_binned();
    tile.run([&](const Piece &piece) {
        tile.ready();
        if (Rows::FIXES_RECORD && binned)
            return fill(piece, reduction.rows, true);
        unswitch<Rows>(reduction.rows, false, [&](const silt_rows &given) {
            fill(piece, given, !Rows::FIXES_RECORD && binned);
        });
    });
    tally.record(reduction.reporting);
}

// ---- With several features, a team of threads shares a row, so that its indices load together.
// Each thread takes a few of them, so that its terms are converted less often. ----

constexpr int FEATURES_A_THREAD = 6;

// For a feature that is not used it adds zeros, which is quicker than a branch for each.
template <silt_kind Kind>
SILT_ON_GPU void add_to_features(Tile<Kind> &tile, const typename TableTile<Kind>::Addends &addends,
                                 int components, const int (&cells)[FEATURES_A_THREAD],
                                 const bool (&used)[FEATURES_A_THREAD]) {
    SILT_FOR_UP_TO (c, components, SILT_GROUP) {
        SILT_UNROLL
        for (int w = 0; w < Tile<Kind>::WORDS; w++) {
            const auto word = addends.components[c].words[w];
            if (word == 0)
                continue;
            typename Tile<Kind>::Word added[FEATURES_A_THREAD];
            SILT_UNROLL
            for (int k = 0; k < FEATURES_A_THREAD; k++)
                added[k] = used[k] ? word : 0;
            tile.template add_words<true>(
                added, [&](int k) { return tile.place_of(c, cells[k], w); },
                [](int) { return true; });
        }
    }
}

// Gives the cells of `count` of a row's features from `first` on, whose bin 0 is `first_cell`.
// Returns whether all are valid.
template <class Key>
SILT_ON_GPU bool find_cells(const silt_table &table, const silt_rows &rows, const char *indices,
                            int count, int first_cell, int replica_shift,
                            int (&cells)[FEATURES_A_THREAD], bool (&used)[FEATURES_A_THREAD]) {
    Key bins[FEATURES_A_THREAD] = {};
    SILT_FOR_UP_TO (k, count, FEATURES_A_THREAD)
        bins[k] = (Key)silt_load(indices + k * rows.feature_stride, rows.key_size) -
                  (Key)(table.base & 1);
    bool all_valid = true;
    SILT_UNROLL
    for (int k = 0; k < FEATURES_A_THREAD; k++) {
        const bool valid = bins[k] < (Key)table.reachable;
        used[k] = valid && k < count;
        all_valid &= valid;
        cells[k] =
            first_cell + (used[k] ? (k * (int)table.bins + (int)bins[k]) << replica_shift : 0);
    }
    return all_valid;
}

// Rows with known keys have them side by side, and all their components in one pass.
template <class Rows, silt_kind Kind>
__global__ void __launch_bounds__(FULL_BLOCK)
    features_kernel(Table table, Reduction reduction, Tiles tiles, Pass pass) {
    await_earlier_work();
    constexpr bool KNOWN = Rows::KEY_SIZE != ANY;
    using Key = std::conditional_t<KNOWN, uint32_t, uint64_t>;
    const silt_type type = reduction.rows.term_type = term_type_of<Kind>(reduction.rows);
    silt_rows rows = Rows::known(reduction.rows);
    rows.feature_stride = KNOWN ? Rows::KEY_SIZE : rows.feature_stride;
    silt_rows unplaced = rows;
    unplaced.key_count = 0;
    const silt_tiling &tiling = tiles.workload.tiles.tiling;
    const TileShape shape = {KNOWN ? rows.components : pass.components, tiling.nodes,
                             tiles.replica_shift};
    Tile<Kind> tile(reduction, tiles, pass, shape, dynamic_shared());
    silt_tally tally = {};
    tile.run([&](const Piece &piece) {
        tile.ready();
        const TableTile<Kind> bins(tile, shape);
        const int32_t begin = piece.tile * tiling.features,
                      features = min(tiling.features, table.table.features - begin);
        const int team = min((features + FEATURES_A_THREAD - 1) / FEATURES_A_THREAD, LANES);
        const int teams = block_threads() / team, member = thread_number() % team,
                  count = (int)(piece.end - piece.begin);
        if (thread_number() >= teams * team)
            return;
        for (int first = member * FEATURES_A_THREAD; first < features;
             first += FEATURES_A_THREAD * team)
            for (int own = thread_number() / team; own < count; own += teams) {
                const typename Rows::Index index = (typename Rows::Index)piece.begin + own;
                const int taken = min(features - first, FEATURES_A_THREAD);
                const silt_raw_row raw = silt_rows_load(&unplaced, index);
                int cells[FEATURES_A_THREAD];
                bool used[FEATURES_A_THREAD];
                const bool valid =
                    find_cells<Key>(table.table, rows,
                                    worked_out(silt_column_at(rows.keys[2], index) +
                                               (begin + first) * rows.feature_stride),
                                    taken, bins.cell_of(first * (int)table.table.bins),
                                    shape.replica_shift, cells, used);
                const Terms terms = read_terms(rows, raw);
                if (__builtin_expect(!valid || terms.verdict != SILT_USED, 0)) {
                    SILT_ROLLED
                    for (int k = 0; k < taken; k++) {
                        int64_t bin;
                        silt_tally_row(
                            &tally, &rows, &reduction.reporting,
                            silt_worse(terms.verdict,
                                       table.locate_feature(rows, index, begin + first + k, bin)),
                            index);
                    }
                    if (terms.verdict != SILT_USED)
                        continue;
                }
                const auto addends = bins.addends_of(terms, type);
                add_to_features(tile, addends, shape.components, cells, used);
                if (__builtin_expect(addends.faint && first == 0, 0))
                    tile.note_faint(own);
            }
    });
    record_tally(reduction.reporting, tally);
}

template <int KeySize, int Terms> using Indexed = Layout<KeySize, 1, SILT_FLOAT32, Terms>;

template <int Components> struct SumKernels {
    template <class Rows> static TileKernel<Table> of() {
        return histogram_kernel < Rows, SILT_FIXED_2,
               Rows::TERMS == 1   ? 5
               : Rows::TERMS == 4 ? 2
                                  : 3,
               Components > ;
    }
};

// Two passes take the components in halves.
TileKernel<Table> narrow_sum_kernel(const silt_rows &rows, int components) {
    return components == 1 ? first_fit<SumKernels<1>, Indexed<4, 1>, Indexed<4, 3>>(rows)
           : components == 2
               ? first_fit<SumKernels<2>, Indexed<4, 2>, Indexed<4, 3>, Indexed<4, 4>>(rows)
           : components == 3 ? first_fit<SumKernels<3>, Indexed<4, 3>>(rows)
                             : first_fit<SumKernels<4>, Indexed<4, 4>>(rows);
}

} // namespace

TileKernel<Table> choose_histogram_kernel(const silt_rows &rows, silt_kind kind,
                                          int pass_components) {
    switch (kind) {
    case SILT_COUNTER:
        return Indexed<4, 0>::fits(rows)
                   ? histogram_kernel<Indexed<4, 0>, SILT_COUNTER, 10, 1>
                   : histogram_kernel<Layout<ANY, ANY, SILT_FLOAT32, 0>, SILT_COUNTER, 6, 1>;
    case SILT_FIXED_2:
        return either(narrow_sum_kernel(rows, pass_components),
                      Float32Rows::fits(rows) ? histogram_kernel<Float32Rows, SILT_FIXED_2, 2>
                                              : histogram_kernel<AnyRows, SILT_FIXED_2, 1>);
    case SILT_FIXED_3:
        return histogram_kernel<AnyRows, SILT_FIXED_3, 1>;
    case SILT_INTEGER:
        return histogram_kernel<AnyRows, SILT_INTEGER, 1>;
    case SILT_SUM_32:
        return histogram_kernel<AnyRows, SILT_SUM_32, 1>;
    case SILT_SUM_64:
        return histogram_kernel<AnyRows, SILT_SUM_64, 1>;
    default:
        return histogram_kernel<AnyRows, SILT_EXTREME, 1>;
    }
}

TileKernel<Table> choose_features_kernel(const silt_rows &rows, silt_kind kind,
                                         int pass_components) {
    // The tables that fit a tile together mostly have byte indices.
    const bool bytes = rows.feature_stride == 1 && pass_components == rows.components;
    switch (kind) {
    case SILT_COUNTER:
        return features_kernel<Layout<ANY, ANY, SILT_FLOAT32, 0>, SILT_COUNTER>;
    case SILT_FIXED_2:
        return bytes && Indexed<1, 3>::fits(rows) ? features_kernel<Indexed<1, 3>, SILT_FIXED_2>
               : Float32Rows::fits(rows)          ? features_kernel<Float32Rows, SILT_FIXED_2>
                                                  : features_kernel<AnyRows, SILT_FIXED_2>;
    case SILT_FIXED_3:
        return features_kernel<AnyRows, SILT_FIXED_3>;
    case SILT_INTEGER:
        return features_kernel<AnyRows, SILT_INTEGER>;
    case SILT_SUM_32:
        return features_kernel<AnyRows, SILT_SUM_32>;
    case SILT_SUM_64:
        return features_kernel<AnyRows, SILT_SUM_64>;
    default:
        return features_kernel<AnyRows, SILT_EXTREME>;
    }
}

} // namespace silt
