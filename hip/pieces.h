// Hands a block its pieces of work: first its share of the heavy tiles, then light ones for as long
// as there are any. One thread does this, and its state stays out of the others' registers.
#ifndef SILT_HIP_PIECES_H
#define SILT_HIP_PIECES_H

#include "block.h"
#include "stages.h"

namespace silt {

struct Pieces {
    silt_share share;
    silt_piece piece;
    bool found, claimed;

    SILT_ON_GPU void open(const Workload &workload) {
        share = silt_share_open(&workload.heavy, (int32_t)blockIdx.x);
        claimed = false;
        workload.splits[blockIdx.x].shares = 0;
    }

    SILT_ON_GPU void advance(const silt_schedule &schedule, const Workload &workload) {
        found = next_heavy(schedule, workload) ||
                (schedule.tiling.binned && next_light(schedule, workload));
    }

  private:
    SILT_ON_GPU bool next_heavy(const silt_schedule &schedule, const Workload &workload) {
        const silt_schedule &heavy = workload.heavy;
        if (claimed || !silt_share_next(&heavy, &share, &piece))
            return false;
        if (!piece.begins_tile) {
            const int32_t first =
                (int32_t)(silt_cost_before(&heavy, piece.slot) / silt_share_cost(&heavy));
            workload.splits[blockIdx.x] = {piece.tile, first,
                                           silt_split_shares(&heavy, first, piece.slot)};
        }
        if (schedule.tiling.binned) {
            const int64_t light_rows = schedule.first_row[piece.tile] - heavy.first_row[piece.slot];
            piece.begin += light_rows;
            piece.end += light_rows;
            piece.slot = piece.tile;
            piece.tile = schedule.tile_of[piece.slot];
        }
        return true;
    }

    SILT_ON_GPU bool next_light(const silt_schedule &schedule, const Workload &workload) {
        for (;;) {
            const int32_t slot =
                (int32_t)(claimed ? gridDim.x + atomicAdd(workload.claims, 1U) : blockIdx.x);
            claimed = true;
            if (slot >= schedule.census->occupied)
                return false;
            piece = {schedule.first_row[slot],
                     schedule.first_row[slot + 1],
                     slot,
                     schedule.tile_of[slot],
                     false,
                     true};
            if (piece.end - piece.begin <= workload.most_light_rows)
                return true;
        }
    }
};

} // namespace silt

#endif
