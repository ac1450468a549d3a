// Faint terms, from the block that comes upon one to the block that sums it.
//
// Each component of a tile has a list of the rows whose term is faint. Short lists go to
// few_faint.hip and longer ones to faint.hip. If a list overflows, that reads all the tile's rows.
#ifndef SILT_HIP_DEPOSIT_FAINT_LISTS_H
#define SILT_HIP_DEPOSIT_FAINT_LISTS_H

#include "reduction.h"

namespace silt {

// A list has room for a 32nd of its tile's rows, and a few more.
constexpr int FAINT_SHIFT = 5, SPARE_FAINT = 32;

SILT_INLINE int64_t faint_lists_before(int64_t rows, int64_t slots) {
    return (rows >> FAINT_SHIFT) + SPARE_FAINT * slots;
}

struct FaintLists {
    int64_t begin, end; // the tile's rows, from which those in its lists count
    uint32_t *first;
    int64_t stride;
    uint32_t room;

    static SILT_ON_GPU FaintLists of(const Tiles &tiles, const Piece &whole) {
        return within(tiles.faint.lists, tiles, whole.begin, whole.end, whole.slot);
    }

    static SILT_ON_GPU FaintLists of(const Tiles &tiles, int32_t slot) {
        const silt_schedule &all = tiles.workload.tiles;
        if (!all.tiling.binned)
            return within(tiles.faint.lists, tiles, 0, silt_max(all.rows, 0), slot);
        return within(tiles.faint.lists, tiles, all.first_row[slot], all.first_row[slot + 1], slot);
    }

    // The pieces of a split tile each list their own, so as not to queue for one counter.
    static SILT_ON_GPU FaintLists of_share(const Tiles &tiles, const Piece &piece) {
        return within(tiles.faint.share_lists, tiles, piece.begin, piece.end, blockIdx.x);
    }

    // `number` ascends with the rows.
    static SILT_ON_GPU FaintLists within(uint32_t *lists, const Tiles &tiles, int64_t begin,
                                         int64_t end, int64_t number) {
        if (!lists || end - begin > INT32_MAX)
            return {begin, end, nullptr, 0, 0};
        const int64_t before = faint_lists_before(begin, number);
        return {begin, end, lists + before, tiles.faint.list_stride,
                (uint32_t)(faint_lists_before(end, number + 1) - before)};
    }

    SILT_ON_GPU uint32_t *list(int component) const { return first + component * stride; }
};

SILT_ON_GPU FaintPiece *reserve_faint(const Tiles &tiles, const Pass &pass, bool split, int count) {
    return tiles.faint.pieces +
           (split ? atomicAdd(&pass.progress->split_faint_pieces, (uint32_t)count)
                  : tiles.faint.first_whole +
                        atomicAdd(&pass.progress->whole_faint_pieces, (uint32_t)count));
}

// The windows of a piece come together, so that their blocks find each other's rows in the cache.
SILT_ON_GPU void post_all_rows(const Tiles &tiles, const Pass &pass, const Piece &piece) {
    const int step = tiles.faint.window.components;
    FaintPiece *to =
        reserve_faint(tiles, pass, piece.split >= 0, (pass.components + step - 1) / step);
    for (int c = 0; c < pass.components; c += step)
        *to++ = {piece, c, 0, 0};
}

// Once a tile is filled, a thread for each component passes on its list. `last` is the piece that
// ended the tile.
SILT_ON_GPU void post_faint_list(const Tiles &tiles, const Pass &pass, Piece last,
                                 const FaintLists &lists, int component, uint32_t count,
                                 bool overflowed) {
    constexpr uint32_t TERMS_WORTH_A_BLOCK = 2048;
    const bool few = !overflowed && count <= tiles.faint.most_few;
    if (tiles.faint.few)
        tiles.faint.few[(int64_t)last.slot * pass.components + component] = few ? count : 0;
    if (few && count > 0)
        pass.progress->has_few_faint = 1;
    if (__builtin_expect(few, 1))
        return;
    const int shares = last.split >= 0 && last.shares > 1 ? last.shares : 1;
    if (overflowed) {
        const int64_t each = silt_divide_up(lists.end - lists.begin, shares);
        SILT_ROLLED
        for (int part = component; part < shares; part += pass.components) {
            last.begin = silt_min(lists.begin + part * each, lists.end);
            last.end = silt_min(last.begin + each, lists.end);
            post_all_rows(tiles, pass, last);
        }
        return;
    }
    const int parts = max(min((int)(count / TERMS_WORTH_A_BLOCK), shares / pass.components), 1);
    const Piece piece = {lists.begin, lists.end, last.slot, last.tile, parts > 1 ? last.split : -1,
                         parts};
    FaintPiece *to = reserve_faint(tiles, pass, parts > 1, parts);
    const uint32_t each = count / (uint32_t)parts;
    SILT_ROLLED
    for (int part = 0; part < parts; part++)
        to[part] = {piece, component, part * each, part + 1 < parts ? each : count - part * each};
}

// One thread's sum of a relative cell, to the bits of faint.hip's. `for_each_part` gives a visitor
// the cell's contributions: once for their peak, and again to add them.
template <class ForEachPart>
SILT_ON_GPU double sum_relative_cell(silt_kind kind, double scale, ForEachPart for_each_part) {
    uint32_t peak = silt_kind_exponent(kind, 0);
    silt_total total = {};
    SILT_ROLLED
    for (int adds = 0; adds < 2; adds++)
        for_each_part([&](double part) {
            const uint32_t exponent = silt_term_exponent(silt_double_bits(part), SILT_FLOAT64);
            peak = exponent > peak ? exponent : peak;
            if (!adds)
                return;
            int32_t words[SILT_MAX_WORDS];
            silt_split_quanta(silt_in_quanta(part, peak), SILT_MAX_WORDS, words);
            SILT_FOR_UP_TO (w, SILT_MAX_WORDS, SILT_MAX_WORDS)
                total.words[w] += words[w];
        });
    bool overflow = false; // only an integer sum can here
    return silt_bits_double(silt_total_finish(kind, total, peak, scale, &overflow));
}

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

} // namespace silt

#endif
