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
        if (!tiles.faint.lists || whole.end - whole.begin > INT32_MAX)
            return {whole.begin, whole.end, nullptr, 0, 0};
        const int64_t before = faint_lists_before(whole.begin, whole.slot);
        return {whole.begin, whole.end, tiles.faint.lists + before, tiles.faint.list_stride,
                (uint32_t)(faint_lists_before(whole.end, whole.slot + 1) - before)};
    }

    static SILT_ON_GPU FaintLists of(const Tiles &tiles, int32_t slot) {
        const silt_schedule &all = tiles.workload.tiles;
        Piece whole = {0, all.rows, slot};
        if (all.tiling.binned)
            whole = {all.first_row[slot], all.first_row[slot + 1], slot};
        return of(tiles, whole);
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

// Once a tile is filled, one thread passes on its lists. `last` is the piece that ended it.
SILT_ON_GPU void post_faint_lists(const Tiles &tiles, const Pass &pass, const Piece &last,
                                  const FaintLists &lists, const volatile uint32_t *counts) {
    constexpr uint32_t TERMS_WORTH_A_BLOCK = 2048;
    Piece piece = last;
    bool overflowed = false;
    SILT_ROLLED
    for (int c = 0; c < pass.components; c++)
        overflowed |= counts[c] > lists.room;
    const int shares = last.split >= 0 ? last.shares : 1;
    const int64_t each = overflowed ? silt_divide_up(lists.end - lists.begin, shares) : 0;
    SILT_ROLLED
    for (int part = 0; part < shares && overflowed; part++) {
        piece.begin = silt_min(lists.begin + part * each, lists.end);
        piece.end = silt_min(piece.begin + each, lists.end);
        post_all_rows(tiles, pass, piece);
    }
    piece.begin = lists.begin;
    piece.end = lists.end;
    SILT_ROLLED
    for (int c = 0; c < pass.components; c++) {
        const uint32_t count = overflowed ? 0 : counts[c];
        const bool few = count <= tiles.faint.most_few;
        if (tiles.faint.few)
            tiles.faint.few[(int64_t)last.slot * pass.components + c] = few ? count : 0;
        if (few && count > 0)
            pass.progress->has_few_faint = 1;
        if (few)
            continue;
        piece.shares =
            max(min((int)(count / TERMS_WORTH_A_BLOCK), shares / (2 * pass.components)), 1);
        piece.split = piece.shares > 1 ? last.split : -1;
        FaintPiece *to = reserve_faint(tiles, pass, piece.split >= 0, piece.shares);
        const uint32_t length = count / (uint32_t)piece.shares;
        SILT_ROLLED
        for (int part = 0; part < piece.shares; part++)
            to[part] = {piece, c, part * length,
                        part + 1 < piece.shares ? length : count - part * length};
    }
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
