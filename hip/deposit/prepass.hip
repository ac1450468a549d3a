// One pass over rows that may be read in place: those of one tile, of a table that needs no
// binning, or in order of tile. At the first sign of another order, it gives up.
#include "binning.h"
#include "exponents.h"

namespace silt {
namespace {

// A warp takes consecutive rows, in stretches of about this many steps.
constexpr int STEPS = 8;

struct Prepass {
    silt_tiling tiling;
    Findings *findings;
    void *exponents;
    Counter *counts;
    int cached_regions; // whose exponents a block keeps in shared memory: all, or none
    int stretch;        // its rows
    int stretches;      // that a warp takes at a time; at most its lanes
};

template <class Operator, class Rows> class PrepassThread {
  public:
    using Index = typename Rows::Index;

    silt_tally tally = {};

    SILT_ON_GPU PrepassThread(const Operator &op, const silt_rows &rows,
                              const silt_reporting &reporting, const Prepass &prepass)
        : op(op), rows(rows), reporting(reporting), prepass(prepass),
          exponents(prepass.cached_regions > 0 ? dynamic_shared() : prepass.exponents, rows) {}

    // A sample of the rows, the same in every block. Evenly spaced ones could all fall on the
    // starts of a grid's planes.
    SILT_ON_GPU bool may_be_sorted() const {
        if (!prepass.tiling.binned || rows.sorted_by_region)
            return true;
        const int64_t stretch = rows.count / HALF_BLOCK;
        int32_t region;
        const int32_t tile = tile_at(
            stretch * thread_number() + __umulhi(thread_number() * GOLDEN_RATIO, (uint32_t)stretch),
            region);
        return !__syncthreads_or(tile < from_lane(tile, max(lane_number() - 1, 0)));
    }

    // Returns false once the rows are known to be unsorted.
    SILT_ON_GPU bool take_span(int64_t begin) {
        const int64_t own =
            begin + (int64_t)min(lane_number(), prepass.stretches - 1) * prepass.stretch;
        int32_t region = 0, next_region = 0, tile = 0, next_tile = 0;
        if (prepass.tiling.binned) {
            tile = tile_at(own, region);
            next_tile = tile_at(own + prepass.stretch, next_region);
            if (lanes_where(next_tile < tile))
                return false;
        }
        // Between two of a plan's rows in one region, and in a small table, keys need not be read.
        const bool plain = Operator::HAS_REGIONS
                               ? rows.sorted_by_region && prepass.tiling.binned &&
                                     region == next_region && next_tile < prepass.tiling.tiles
                               : !prepass.tiling.binned;
        for (int k = 0; k < prepass.stretches && begin + (int64_t)k * prepass.stretch < rows.count;
             k++) {
            const Index first = (Index)(begin + (int64_t)k * prepass.stretch);
            const int count = (int)silt_min(rows.count - first, prepass.stretch);
            if (from_lane((int)plain, k))
                take_terms(first, count, from_lane(region, k));
            else if (!take_rows(first, count, from_lane(tile, k), from_lane(next_tile, k)))
                return false;
        }
        return true;
    }

  private:
    static constexpr int DEPTH = Rows::TYPE == SILT_FLOAT32 ? 2 : 1; // rows in flight

    // A row that lies in no tile gets the number after the last.
    SILT_ON_GPU int32_t tile_at(int64_t index, int32_t &region) const {
        silt_rows keys = rows;
        keys.has_values = keys.has_weight = false;
        keys.mask = nullptr;
        int32_t tile;
        const silt_raw_row raw = silt_rows_load(&keys, (Index)silt_min(index, rows.count - 1));
        return op.find(keys, raw, prepass.tiling.shift, tile, region) == SILT_USED &&
                       index < rows.count
                   ? tile
                   : prepass.tiling.tiles;
    }

    SILT_ON_GPU void enter(int32_t region) {
        if (region != known_region)
            known = exponents.load(region);
        known_region = region;
    }

    SILT_ON_GPU void take_terms(Index first, int count, int32_t region) {
        constexpr int DEEP = (Rows::TERMS == 1 ? 4 : 2) * DEPTH;
        silt_rows unplaced = rows;
        unplaced.key_count = 0;
        if (prepass.exponents)
            enter(region);
        Counter found = known;
        SILT_ROLLED
        for (int step = lane_number(); step < count; step += DEEP * LANES) {
            silt_raw_row raws[DEEP];
            SILT_UNROLL
            for (int d = 0; d < DEEP; d++)
                raws[d] = silt_rows_load(&unplaced, first + min(step + d * LANES, count - 1));
            uint32_t unusual = 0;
            SILT_UNROLL
            for (int d = 0; d < DEEP; d++) {
                const Terms terms = op.classify(unplaced, raws[d]);
                const bool used = terms.verdict == SILT_USED;
                unusual |= (uint32_t)(used ? exponents.exceeds(terms, found) && prepass.exponents
                                           : reporting.counts)
                           << d;
            }
            for (; unusual; unusual &= unusual - 1) {
                const int offset = step + ((int)__ffs((int)unusual) - 1) * LANES;
                if (offset < count)
                    found = take_unusual(unplaced, first + offset, found);
            }
        }
        raise_together(region, found);
    }

    // One lane raises the word for all, or they would queue for it.
    SILT_ON_GPU void raise_together(int32_t region, Counter found) {
        if (!lanes_where(found != known))
            return;
        SILT_UNROLL
        for (int reach = 1; reach < LANES; reach *= 2)
            found = exponents.merge(found, from_lane(found, lane_number() ^ reach));
        if (lane_number() == 0)
            found = exponents.raise(region, known, found);
        known = from_lane(found, 0);
    }

    SILT_ON_GPU Counter take_unusual(const silt_rows &unplaced, Index index, Counter found) {
        const Terms terms = op.classify(rows, silt_rows_load(&unplaced, index));
        if (terms.verdict != SILT_USED) {
            silt_tally_row(&tally, &rows, &reporting, terms.verdict, index);
            return found;
        }
        if (!exponents.exceeds(terms, found))
            return found;
        bool contributes = Operator::HAS_REGIONS;
        if constexpr (!Operator::HAS_REGIONS) {
            int64_t bin;
            for (int32_t feature = 0; feature < op.table.features && !contributes; feature++)
                contributes = op.locate_feature(rows, index, feature, bin) == SILT_USED;
        }
        return contributes ? exponents.merge(found, terms) : found;
    }

    // `last` is the first row's tile, and `next` that of the row after the stretch.
    SILT_ON_GPU bool take_rows(Index first, int count, int32_t last, int32_t next) {
        if (prepass.tiling.binned &&
            lanes_where(*const_cast<volatile uint32_t *>(&prepass.findings->unsorted)))
            return false;
        constexpr int DEEP = DEPTH + (Rows::KEYS == 3 && Rows::TERMS == 1);
        SILT_ROLLED
        for (int step = 0; step < count; step += DEEP * LANES) {
            silt_raw_row raws[DEEP];
            SILT_UNROLL
            for (int d = 0; d < DEEP; d++)
                raws[d] =
                    silt_rows_load(&rows, first + min(step + d * LANES + lane_number(), count - 1));
            SILT_UNROLL
            for (int d = 0; d < DEEP; d++) {
                const int offset = step + d * LANES + lane_number();
                const int32_t tile =
                    take_row(raws[d], first + min(offset, count - 1), offset < count);
                sync_warp(); // or lanes that raised an exponent would go on apart
                if (prepass.tiling.binned && !follows(tile, (int64_t)first + offset, last))
                    return false;
            }
        }
        return !prepass.tiling.binned || follows(next, (int64_t)first + count, last);
    }

    SILT_ON_GPU int32_t take_row(const silt_raw_row &raw, Index index, bool present) {
        int32_t tile, region;
        const silt_verdict found = op.find(rows, raw, prepass.tiling.shift, tile, region);
        const Terms terms = op.classify(rows, raw);
        const silt_verdict verdict = silt_worse(found, terms.verdict);
        if (verdict != SILT_USED && present) {
            silt_tally_row(&tally, &rows, &reporting, verdict, index);
        } else if (verdict == SILT_USED && prepass.exponents) {
            enter(region);
            if (__builtin_expect(exponents.exceeds(terms, known), 0))
                known = exponents.raise(region, exponents.load(region), exponents.merge(0, terms));
        }
        return found == SILT_USED ? tile : prepass.tiling.tiles;
    }

    // A tile's count is the row after its last, less its first. Returns whether the tiles ascend.
    SILT_ON_GPU bool follows(int32_t tile, int64_t index, int32_t &last) const {
        if (!lanes_where(tile != last))
            return true;
        const int32_t below = from_lane(tile, max(lane_number() - 1, 0));
        const int32_t before = lane_number() > 0 ? below : last;
        last = from_lane(tile, LANES - 1);
        if (lanes_where(tile < before))
            return false;
        if (tile != before) {
            atomicAdd(&prepass.counts[before], (Counter)index);
            atomicAdd(&prepass.counts[tile], (Counter)-index);
        }
        return true;
    }

    const Operator &op;
    const silt_rows &rows;
    const silt_reporting &reporting;
    const Prepass &prepass;
    const Exponents exponents;
    int32_t known_region = -1;
    Counter known = 0;
};

template <class Rows, class Operator>
SILT_ON_GPU void prepass_rows(const Operator &op, const silt_rows &rows,
                              const silt_reporting &reporting, const Prepass &prepass) {
    const Exponents cache(dynamic_shared(), rows);
    cache.clear(prepass.cached_regions);
    __syncthreads();
    PrepassThread<Operator, Rows> thread(op, rows, reporting, prepass);
    const int64_t span = (int64_t)prepass.stretches * prepass.stretch;
    if (!thread.may_be_sorted()) {
        if (grid_thread() == 0)
            prepass.findings->unsorted = 1;
        return;
    }
    bool sorted = true;
    for (int64_t begin = grid_thread() / LANES * span; begin < rows.count && sorted;
         begin += grid_threads() / LANES * span)
        sorted = thread.take_span(begin);
    if (!sorted && lane_number() == 0)
        prepass.findings->unsorted = 1;
    __syncthreads();
    cache.publish(prepass.cached_regions, Exponents(prepass.exponents, rows));
    record_tally(reporting, thread.tally);
}

template <class Operator, class Rows>
__global__ void SILT_BOUNDS(HALF_BLOCK, (SPILLS_SOONER && std::is_same_v<Rows, AnyRows> ? 1 : 2))
    prepass_kernel(Operator op, silt_rows given, silt_reporting reporting, Prepass prepass) {
    await_earlier_work();
    unswitch<Rows>(Rows::known(given), false, [&](const silt_rows &rows) {
        prepass_rows<Rows>(op, rows, reporting, prepass);
    });
}

template <class Operator> struct Kernels {
    template <class Rows> static auto of() { return prepass_kernel<Operator, Rows>; }
};

template <class Those = Kernels<Grid>> auto choose_kernel(const Grid &, const silt_rows &rows) {
    if constexpr (!FEWER_KERNELS)
        if (const auto known =
                first_fit<Those, Layout<4, 3, SILT_FLOAT32, 1>, Layout<4, 3, SILT_FLOAT32, 3>>(
                    rows))
            return known;
    return first_fit<Those, Layout<4, ANY, SILT_FLOAT32, 1>, Layout<4, ANY, SILT_FLOAT32, 2>,
                     Layout<4, ANY, SILT_FLOAT32, 3>, Float32Rows, AnyRows>(rows);
}

auto choose_kernel(const Current &, const silt_rows &rows) {
    return first_fit<Kernels<Current>, AnyRows>(rows);
}

auto choose_kernel(const Table &, const silt_rows &rows) {
    return first_fit<Kernels<Table>, Layout<4, 1, SILT_FLOAT32, 1>, Layout<4, 1, SILT_FLOAT32, 3>,
                     Float32Rows, AnyRows>(rows);
}

} // namespace

template <class Operator>
silt_status prepass(const silt_queue *queue, const Operator &op, const silt_rows &rows,
                    const silt_reporting &reporting, const Binning &binning) {
    const silt_tiling &tiling = binning.workload.tiles.tiling;
    Findings *findings = binning.source.findings;
    Prepass work = {tiling, findings, binning.exponents, binning.sorted_counts, 0, 0, 0};
    // Sorted rows meet a region once, so only the few regions of one tile are worth keeping.
    work.cached_regions = tiling.binned && Operator::HAS_REGIONS ? 0 : binning.regions;
    const int64_t stretches = silt_divide_up(rows.count, (int64_t)STEPS * queue->lanes);
    const int64_t block_warps = HALF_BLOCK / queue->lanes;
    const int64_t blocks = silt_min(stretches / block_warps + 1, 2LL * queue->multiprocessors);
    const int64_t warps = blocks * block_warps;
    // Where stretches are few, each warp takes one of an even share, so that all end together.
    const bool few = stretches < 4 * warps;
    const int64_t each = few ? 1 : silt_divide_up(stretches, warps);
    work.stretch = queue->lanes * (few ? (int)(rows.count / (warps * queue->lanes)) + 1 : STEPS);
    work.stretches = (int)silt_divide_up(each, silt_divide_up(each, queue->lanes));
    silt_reporting own = reporting;
    own.outcome = tiling.binned ? &findings->prepass : reporting.outcome;
    return launch(queue, choose_kernel(op, rows),
                  {dim3((unsigned)blocks), HALF_BLOCK,
                   work.cached_regions * exponent_word_size(rows.term_type)},
                  op, rows, own, work);
}

template silt_status prepass(const silt_queue *, const Grid &, const silt_rows &,
                             const silt_reporting &, const Binning &);
template silt_status prepass(const silt_queue *, const Current &, const silt_rows &,
                             const silt_reporting &, const Binning &);
template silt_status prepass(const silt_queue *, const Table &, const silt_rows &,
                             const silt_reporting &, const Binning &);

} // namespace silt
