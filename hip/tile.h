// A block's tile. The 32-bit integer add is the one shared-memory atomic that is native everywhere,
// so fixed-point words have 32 bits, and the rare overflow goes to a carry word in global memory.
#ifndef SILT_HIP_TILE_H
#define SILT_HIP_TILE_H

#include "partials.h"
#include "pieces.h"
#include "silt_atomic.h"

namespace silt {

template <silt_kind Kind> struct WordOf { using type = int32_t; };
template <> struct WordOf<SILT_SUM_32> { using type = float; };
template <> struct WordOf<SILT_SUM_64> { using type = double; };
template <> struct WordOf<SILT_EXTREME> { using type = Counter; };

SILT_INLINE size_t word_size(silt_kind kind) {
    return kind == SILT_SUM_64 || kind == SILT_EXTREME ? 8 : 4;
}

SILT_INLINE bool has_carries(silt_kind kind) {
    return kind <= SILT_FIXED_3 || kind == SILT_RELATIVE_2 || kind == SILT_INTEGER;
}

// How many consecutive nodes of a tile share an exponent.
SILT_INLINE int nodes_an_exponent(const silt_job &job, const silt_tiling &tiling) {
    if (job.kind == SILT_RELATIVE_2)
        return 1;
    return job.by_index ? tiling.nodes : silt_region_nodes(&job.geometry);
}

SILT_ON_GPU char *tile_memory(const TileStore &store) {
    return store.overflowing ? store.overflowing + blockIdx.x * store.tile_bytes : dynamic_shared();
}

// Memory holds planes of words, by component and word, and then the exponents by component.
template <silt_kind Kind> class Tile {
  public:
    using Word = typename WordOf<Kind>::type;
    using Real = std::conditional_t<Kind == SILT_FIXED_1 || Kind == SILT_SUM_32, float, double>;
    static constexpr int WORDS = Kind == SILT_FIXED_3 || Kind == SILT_INTEGER      ? 3
                                 : Kind == SILT_FIXED_2 || Kind == SILT_RELATIVE_2 ? 2
                                                                                   : 1;
    // A contribution, ready to be added to any cell.
    struct Addend {
        Word words[WORDS];
    };

    SILT_ON_GPU Tile(const silt_job &job, const silt_schedule &schedule, const silt_pass &pass,
                     const TileStore &store, char *memory)
        : job(job), schedule(schedule), pass(pass), store(store),
          words(reinterpret_cast<Word *>(memory)) {}

    // Calls `fill` for each of the block's pieces, with the tile cleared.
    template <class Fill> SILT_ON_GPU void run(Fill fill) {
        __shared__ Pieces pieces;
        if (schedule.tiling.binned && store.on_records != (schedule.census->unsorted != 0))
            return;
        if (thread_number() == 0)
            pieces.open(store.workload);
        if (schedule.tiling.binned && store.route->thin)
            return;
        for (bool fresh = true;; fresh = false) {
            if (thread_number() == 0)
                pieces.advance(schedule, store.workload);
            __syncthreads();
            if (!pieces.found)
                return;
            const silt_piece piece = pieces.piece;
            open(piece, fresh);
            if (piece.begin < piece.end)
                fill(piece);
            close(piece);
        }
    }

    // `unit` is a node's number over nodes_an_exponent.
    SILT_ON_GPU uint32_t &exponent(int component, int unit) const {
        return reinterpret_cast<uint32_t *>(words + size())[unit * pass.components + component];
    }

    static SILT_ON_GPU Addend from_quanta(Real quanta) {
        Addend addend;
        if constexpr (Kind == SILT_FIXED_1)
            addend.words[0] = round_to_int(quanta);
        else if constexpr (Kind == SILT_PEAK)
            addend.words[0] = (Word)silt_term_exponent(silt_double_bits(quanta), SILT_FLOAT64);
        else if constexpr (std::is_floating_point_v<Word>)
            addend.words[0] = quanta;
        else if constexpr (Kind != SILT_EXTREME)
            silt_split_quanta(quanta, WORDS, addend.words);
        return addend;
    }

    // For a term with no shape to multiply it.
    SILT_ON_GPU Addend from_term(uint64_t term, uint32_t term_exponent) const {
        Addend addend = {{1}};
        if constexpr (Kind == SILT_EXTREME)
            addend.words[0] = silt_extreme_key(term, job.rows.term_type, job.seeks_least);
        else if constexpr (Kind == SILT_INTEGER)
            silt_split_integer((int64_t)term, addend.words);
        else if constexpr (Kind != SILT_COUNTER)
            addend = from_quanta(
                silt_in_quanta((Real)silt_decode_real(term, job.rows.term_type), term_exponent));
        return addend;
    }

    // A word's place in the planes.
    SILT_ON_GPU int place_of(int component, int cell, int word) const {
        return (component * WORDS + word) * plane() + cell;
    }

    // Adds to lines of `count` cells, `step` apart. `start` gives each line's first cell.
    template <int Lines, int Most, class Start>
    SILT_ON_GPU void add(int component, Start start, const Addend (*addends)[Most], int count,
                         int step = 1) {
        Word added[Lines * Most * WORDS];
        SILT_UNROLL
        for (int at = 0; at < Lines * Most * WORDS; at++)
            added[at] = addends[at / (WORDS * Most)][at / WORDS % Most].words[at % WORDS];
        const auto place = [&](int at) {
            return place_of(component, start(at / (WORDS * Most)), at % WORDS) +
                   at / WORDS % Most * step;
        };
        add_words(added, place, [&](int at) { return at / WORDS % Most < count; });
    }

    // A float32 term seldom reaches a table's lower word, nor a small integer the upper ones.
    SILT_ON_GPU void add_components(int cell, const Addend (&addends)[SILT_GROUP], int count) {
        SILT_UNROLL
        for (int w = 0; w < WORDS; w++) {
            Word added[SILT_GROUP] = {};
            bool any = WORDS == 1 || (w == 0 && Kind != SILT_INTEGER);
            SILT_FOR_UP_TO (c, count, SILT_GROUP)
                any |= (added[c] = addends[c].words[w]) != 0;
            if (any)
                add_words(
                    added, [&](int c) { return place_of(c, cell, w); },
                    [&](int c) { return c < count; });
        }
    }

    // One test covers all their overflows. Where words are `Full`, the cheap test seldom passes.
    template <bool Full = false, int Count, class Place, class Present>
    SILT_ON_GPU void add_words(const Word (&added)[Count], Place place, Present present) {
        Word held[Count];
        SILT_UNROLL
        for (int at = 0; at < Count; at++)
            held[at] = present(at) ? apply(&words[place(at)], added[at]) : 0;
        if constexpr (CARRIES) {
            uint32_t margin = FAR_FROM_WRAP;
            SILT_UNROLL
            for (int at = 0; at < Count; at++)
                margin = least_margin(margin, held[at]);
            if (!Full && __builtin_expect(margin >= WRAP_MARGIN, 1))
                return;
            int32_t any_wrapped = 0;
            SILT_UNROLL
            for (int at = 0; at < Count; at++)
                any_wrapped |= wrapped(held[at], added[at]);
            if (__builtin_expect(any_wrapped >= 0, 1))
                return;
            carried = true;
            int32_t *own = worked_out(carries());
            SILT_UNROLL
            for (int at = 0; at < Count; at++)
                add_if(wrapped(held[at], added[at]) < 0, &own[(uint32_t)place(at)],
                       added[at] >> 31 | 1);
        }
    }

  private:
    static constexpr bool CARRIES = WORDS > 1 || Kind == SILT_FIXED_1;

    SILT_ON_GPU int plane() const { return schedule.tiling.nodes << store.replica_shift; }
    SILT_ON_GPU int size() const { return plane() * pass.components * WORDS; }
    SILT_ON_GPU int32_t *carries() const { return store.carries + (size_t)blockIdx.x * size(); }

    static SILT_ON_GPU Word apply(Word *word, Word value) {
        if constexpr (std::is_floating_point_v<Word>)
            silt_atomic_add(word, value);
        else if constexpr (Kind == SILT_EXTREME || Kind == SILT_PEAK)
            atomicMax(word, value);
        else
            return atomicAdd(word, value);
        return 0;
    }

    // Closing leaves the words and the carries cleared for the next piece.
    SILT_ON_GPU void open(const silt_piece &piece, bool fresh) {
        const int sharing = nodes_an_exponent(job, schedule.tiling);
        const int units = schedule.tiling.nodes / sharing;
        for (int unit = thread_number(); unit < units; unit += block_threads())
            for (int c = 0; c < pass.components; c++)
                exponent(c, unit) =
                    silt_cell_exponent(&job, &schedule, &pass, &piece, c, unit * sharing);
        for (int at = thread_number(); at < size() && fresh; at += block_threads()) {
            words[at] = 0;
            if (CARRIES)
                carries()[at] = 0;
        }
        carried = false;
        __syncthreads();
    }

    SILT_ON_GPU int64_t take_word(int at, bool with_carry) const {
        const Word word = words[at];
        words[at] = 0;
        if constexpr (std::is_floating_point_v<Word>)
            return (int64_t)silt_double_bits(word);
        else
            return (int64_t)word + (with_carry ? atomicExch(&carries()[at], 0) * (1LL << 32) : 0);
    }

    SILT_ON_GPU void deliver(const silt_piece &piece, bool with_carry, int replica_shift) const {
        const int sharing = nodes_an_exponent(job, schedule.tiling);
        bool overflow = false;
        const int c = thread_number() % pass.components,
                  together = block_threads() / pass.components;
        if (thread_number() >= together * pass.components)
            return;
#pragma unroll 2
        for (int node = thread_number() / pass.components; node < schedule.tiling.nodes;
             node += together) {
            const int first = c * WORDS * plane() + (node << replica_shift);
            silt_total total = {};
            // Lanes start at different replicas, which lie in different banks.
            SILT_ROLLED
            for (int replica = node; replica < node + (1 << replica_shift); replica++) {
                const int at = first + (replica & ((1 << replica_shift) - 1));
                SILT_UNROLL
                for (int w = 0; w < WORDS; w++)
                    total.words[w] = silt_word_merge(Kind, total.words[w],
                                                     take_word(at + w * plane(), with_carry));
            }
            overflow |= cell_deliver(&job, &schedule, &pass, (int32_t)blockIdx.x, &piece, c, node,
                                     total, exponent(c, node / sharing));
        }
        if (overflow)
            job.audit.ledger->overflow = 1;
    }

    SILT_ON_GPU void close(silt_piece piece) {
        if (carried)
            __threadfence();
        const bool with_carry = __syncthreads_or(carried) && CARRIES;
        if (with_carry || piece.split || store.replica_shift > 0) {
            deliver(piece, with_carry, store.replica_shift);
        } else { // the usual case, compiled apart
            piece.split = false;
            deliver(piece, false, 0);
        }
    }

    const silt_job &job;
    const silt_schedule &schedule;
    const silt_pass &pass;
    const TileStore &store;
    Word *words;
    bool carried = false;
};

} // namespace silt

#endif
