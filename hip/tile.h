// A block's tile. The 32-bit integer add is the one shared-memory atomic that is native everywhere,
// so fixed-point words have 32 bits, and the rare overflow goes to a carry word in global memory.
#ifndef SILT_HIP_TILE_H
#define SILT_HIP_TILE_H

#include "block.h"
#include "numerics/forms.h"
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
    return kind <= SILT_FIXED_3 || kind == SILT_RELATIVE || kind == SILT_INTEGER;
}

// How many consecutive nodes of a tile share an exponent.
SILT_INLINE int nodes_an_exponent(const silt_job &job, const silt_tiling &tiling) {
    if (job.kind == SILT_RELATIVE)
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
    static constexpr int WORDS = Kind == SILT_FIXED_3 || Kind == SILT_INTEGER    ? 3
                                 : Kind == SILT_FIXED_2 || Kind == SILT_RELATIVE ? 2
                                                                                 : 1;
    // A contribution, ready to be added to any cell.
    struct Addend {
        Word words[WORDS];
    };

    SILT_ON_GPU Tile(const silt_job &job, const silt_schedule &schedule, const silt_pass &pass,
                     const TileStore &store, char *memory)
        : job(job), schedule(schedule), pass(pass), store(store),
          words(reinterpret_cast<Word *>(memory)) {}

    // Calls `fill` for each piece of the block's share, with the tile cleared.
    template <class Fill> SILT_ON_GPU void run(Fill fill) {
        if (schedule.tiling.binned && store.on_records != (schedule.census->unsorted != 0))
            return;
        if (thread_number() == 0)
            pass.split_slot[blockIdx.x] = -1;
        for (int at = thread_number(); at < size() && has_carries(Kind); at += block_threads())
            carries()[at] = 0;
        silt_share share = silt_share_open(&schedule, (int32_t)blockIdx.x);
        silt_piece piece;
        while (silt_share_next(&schedule, &share, &piece)) {
            open(piece);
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

    // Adds to lines, `stride` apart, of `count` cells, `step` apart. One test covers all overflows.
    template <int Lines, int Most>
    SILT_ON_GPU void add(int component, int cell, const Addend (*addends)[Most], int count,
                         int stride, int step = 1) {
        constexpr int ALL = Lines * Most * WORDS;
        const int first = component * WORDS * plane() + cell;
        const auto place = [&](int at) {
            return first + at % WORDS * plane() + at / WORDS % Most * step +
                   at / (WORDS * Most) * stride;
        };
        Word added[ALL], held[ALL];
        SILT_UNROLL
        for (int at = 0; at < ALL; at++) {
            added[at] = addends[at / (WORDS * Most)][at / WORDS % Most].words[at % WORDS];
            held[at] = at / WORDS % Most < count ? apply(&words[place(at)], added[at]) : 0;
        }
        if constexpr (CARRIES) {
            int32_t any_wrapped = 0;
            SILT_UNROLL
            for (int at = 0; at < ALL; at++)
                any_wrapped |= wrapped(held[at], added[at]);
            if (__builtin_expect(any_wrapped >= 0, 1))
                return;
            carried = true;
            SILT_UNROLL
            for (int at = 0; at < ALL; at++)
                if (wrapped(held[at], added[at]) < 0)
                    atomicAdd(&carries()[place(at)], added[at] < 0 ? -1 : 1);
        }
    }

    SILT_ON_GPU void add_components(int cell, const Addend (&addends)[SILT_GROUP], int count) {
        add<1>(0, cell, &addends, count, 0, WORDS * plane());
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

    SILT_ON_GPU void open(const silt_piece &piece) {
        const int sharing = nodes_an_exponent(job, schedule.tiling);
        const int units = schedule.tiling.nodes / sharing;
        __syncthreads();
        if (thread_number() == 0 && piece.split && piece.begins_tile)
            pass.split_slot[blockIdx.x] = piece.slot;
        for (int unit = thread_number(); unit < units; unit += block_threads())
            for (int c = 0; c < pass.components; c++)
                exponent(c, unit) =
                    silt_cell_exponent(&job, &schedule, &pass, &piece, c, unit * sharing);
        for (int at = thread_number(); at < size(); at += block_threads())
            words[at] = 0;
        carried = false;
        __syncthreads();
    }

    SILT_ON_GPU int64_t widen(int at, bool with_carry) const {
        if constexpr (std::is_floating_point_v<Word>)
            return (int64_t)silt_double_bits(words[at]);
        else
            return (int64_t)words[at] +
                   (with_carry ? atomicExch(&carries()[at], 0) * (1LL << 32) : 0);
    }

    SILT_ON_GPU void close(const silt_piece &piece) {
        if (carried)
            __threadfence();
        const bool with_carry = __syncthreads_or(carried) && CARRIES;
        const int sharing = nodes_an_exponent(job, schedule.tiling);
        bool overflow = false;
        for (int node = thread_number(); node < schedule.tiling.nodes; node += block_threads())
            for (int c = 0; c < pass.components; c++) {
                const int first = c * WORDS * plane() + (node << store.replica_shift);
                silt_total total = {};
                SILT_UNROLL
                for (int w = 0; w < WORDS; w++)
                    for (int replica = 0; replica < 1 << store.replica_shift; replica++)
                        total.words[w] = silt_word_merge(
                            Kind, total.words[w], widen(first + w * plane() + replica, with_carry));
                overflow |= silt_cell_deliver(&job, &schedule, &pass, (int32_t)blockIdx.x, &piece,
                                              c, node, total, exponent(c, node / sharing));
            }
        if (overflow)
            job.audit.ledger->overflow = 1;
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
