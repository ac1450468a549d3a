// How blocks share out the tiles, and how those that split one come together.
#ifndef SILT_HIP_DEPOSIT_PIECES_H
#define SILT_HIP_DEPOSIT_PIECES_H

#include "reduction.h"

namespace silt {

SILT_ON_GPU bool next_heavy_piece(const Tiles &tiles, silt_share &share, Piece &piece) {
    const silt_schedule &all = tiles.workload.tiles, &heavy = tiles.workload.heavy;
    silt_piece own;
    if (!silt_share_next(&heavy, &share, &own))
        return false;
    const int32_t first_share =
        (int32_t)(silt_cost_before(&heavy, own.slot) / silt_share_cost(&heavy));
    const int64_t light_rows =
        all.tiling.binned ? all.first_row[own.tile] - heavy.first_row[own.slot] : 0;
    piece = {own.begin + light_rows,
             own.end + light_rows,
             own.tile,
             silt_tile_of(&all, own.tile),
             !own.split             ? -1
             : tiles.splits_by_slot ? own.slot
                                    : first_share,
             silt_split_shares(&heavy, first_share, own.slot)};
    return true;
}

// Returns whether the tile is light.
SILT_ON_GPU bool light_piece(const Workload &workload, int32_t slot, Piece &piece) {
    const silt_schedule &all = workload.tiles;
    piece = {all.first_row[slot], all.first_row[slot + 1], slot, all.tile_of[slot], -1, 1};
    return piece.end - piece.begin <= workload.most_light_rows;
}

// Hands a block its pieces: first its share of the heavy tiles, then light ones for as long as
// there are any. One thread does this, and its state stays out of the others' registers.
struct Pieces {
    silt_share share;
    bool claimed;

    SILT_ON_GPU void open(const Workload &workload) {
        share = silt_share_open(&workload.heavy, (int32_t)blockIdx.x);
        claimed = false;
    }

    // After the last, the piece's slot is -1.
    SILT_ON_GPU void next(const Tiles &tiles, const Pass &pass, Piece &piece) {
        if (!claimed && next_heavy_piece(tiles, share, piece))
            return;
        while (tiles.workload.tiles.tiling.binned) {
            const int32_t slot =
                (int32_t)(claimed ? gridDim.x + atomicAdd(&pass.progress->light_claims, 1U)
                                  : blockIdx.x);
            claimed = true;
            if (slot >= tiles.workload.tiles.occupancy->occupied)
                break;
            if (light_piece(tiles.workload, slot, piece))
                return;
        }
        piece.slot = -1;
    }
};

// Whether this launch is the one for the rows as they turned out.
SILT_ON_GPU bool has_work(const Tiles &tiles) {
    return !tiles.source.findings->sparse &&
           (tiles.source.is_binned() ? tiles.takes_records : tiles.takes_rows);
}

// ---- Every thread of the block must call these. A block only ever waits for one that is running,
// so they need no promise that blocks run together. ----

SILT_ON_GPU void await(const uint32_t *count, uint32_t expected) {
    if (thread_number() == 0) {
        while (*const_cast<const volatile uint32_t *>(count) < expected) {
        }
        __threadfence();
    }
    __syncthreads();
}

// The first block to open a split tile clears its totals.
SILT_ON_GPU void open_meeting(Meeting &meeting, Counter *totals, int count) {
    if (!__syncthreads_or(thread_number() == 0 && atomicAdd(&meeting.opened, 1U) == 0))
        return;
    for (int at = thread_number(); at < count; at += block_threads())
        totals[at] = 0;
    arrive(&meeting.cleared);
}

// What other blocks have added, past this one's cache.
template <class T> SILT_ON_GPU T shared_total(const T *place) {
    return *const_cast<const volatile T *>(place);
}

} // namespace silt

#endif
