// The stages of a reduction, and what they hand to one another.
#ifndef SILT_HIP_STAGES_H
#define SILT_HIP_STAGES_H

#include "gpu.h"

namespace silt {

// What kernels find out and tell the later ones. It starts as zeros.
struct Route {
    uint32_t unsurveyed; // the survey saw unsorted rows at a glance, and left them to the batches
    uint32_t thin;       // see thin.hip
    Counter shared_samples;
    uint32_t claims[2 * SILT_GROUP]; // by pass: how many light tiles blocks have taken
};

// The split tile that a share continues. Without one, `shares` is 0.
struct Split {
    int32_t slot, first_share, shares;
};

// Light tiles go whole and in order to whichever block is free, so that neighbours read their
// adjoining records at about the same time. The others are cut into shares of equal cost.
struct Workload {
    silt_schedule heavy; // its tiles are the true schedule's slots
    int64_t most_light_rows;
    Split *splits; // by share
    uint32_t *claims;
};

// Batches that are sorted by tile within themselves; see batches.hip.
struct Batches {
    int rows;          // of one; 0 where the rows are scattered instead
    int known_groups;  // whose exponents a block remembers: all, or none
    uint16_t *starts;  // by batch and tile, with one more for the end
    uint32_t *places;  // the records' numbers in order of tile
    bool skips_survey; // too few rows to be worth looking for a sorted order
};

// Without batches, binning takes one scatter, or a coarse and a fine one for many tiles.
struct Binning {
    Route *route;
    Counter *counts, *cursors; // by tile, with one more for unused rows
    Counter *coarse_cursors;
    int coarse_shift; // 0 with one scatter
    char *coarse_records, *records;
    Batches batches;
    bool keeps_unused; // as a sort must
};

// For particles that are far fewer than the cells; see thin.hip.
struct Thin {
    // Crowding is the sum over the particles of how many share their tile. Above this, tiles are
    // quicker. It is 0 where the job cannot be thin.
    double most_crowding;
    uint32_t *anchors; // by record
    uint32_t *marks;
    int64_t *shared; // the samples that several stencils reach
};

// Continues the part of the arena that starts as zeros, and tells where that ends.
void lay_out_binning(const silt_queue *queue, const silt_job &job, const silt_tiling &tiling,
                     silt_arena *arena, size_t *zeros_end, Binning *binning);

silt_status survey(const silt_queue *queue, const silt_job &job, const silt_schedule &schedule,
                   const Binning &binning);
silt_status survey_table(const silt_queue *queue, const silt_job &job,
                         const silt_schedule &schedule, const Binning &binning);
bool suits_sorted_survey(const silt_job &job, const silt_tiling &tiling);
silt_status survey_sorted(const silt_queue *queue, const silt_job &job,
                          const silt_schedule &schedule, const Binning &binning);

// Fills the schedule, the cursors and, where it is given, the workload from the counts.
silt_status take_census(const silt_queue *queue, const silt_schedule &schedule,
                        const Binning &binning, const Workload &workload, double most_crowding);

// These leave the rows in `binning.records`, unless the survey has found them sorted already.
silt_status scatter_rows(const silt_queue *queue, const silt_job &job,
                         const silt_schedule &schedule, const Binning &binning);
Batches plan_batches(const silt_queue *queue, const silt_job &job, const silt_tiling &tiling);
silt_status sort_batches(const silt_queue *queue, const silt_job &job,
                         const silt_schedule &schedule, const Binning &binning);
silt_status list_places(const silt_queue *queue, const silt_schedule &schedule,
                        const Binning &binning);

// Positions as a plan keeps them. Nodes are numbered within their region.
struct Spots {
    float (*offsets)[3];
    uint16_t *nodes;
};

SILT_INLINE Spots spots_in(const void *memory, int64_t rows) {
    float(*offsets)[3] = static_cast<float(*)[3]>(const_cast<void *>(memory));
    return {offsets, reinterpret_cast<uint16_t *>(offsets + rows)};
}

// How blocks get and hold their tiles.
struct TileStore {
    Workload workload;
    const Route *route;
    const uint32_t *places; // where the rows are not in order of tile
    int32_t *carries;       // a tile of them a block, in global memory
    char *overflowing;      // the tiles themselves, where one does not fit shared memory
    size_t tile_bytes, shared_bytes;
    int threads;
    int replica_shift; // a small table is held several times over, so that lanes rarely collide
    bool deals;        // see dealer.h
    bool on_records;   // this launch is for rows that had to be binned
};

// Chooses the tiling, and how many blocks can run at once.
silt_tiling choose_tiles(const silt_queue *queue, const silt_job &job, TileStore *store,
                         int32_t *most_shares);
void lay_out_tiles(const silt_job &job, const silt_schedule &schedule, silt_arena *arena,
                   TileStore *store);

using TileKernel = void (*)(silt_job, silt_schedule, silt_pass, TileStore);
TileKernel plain_grid_kernel(const silt_job &job);
TileKernel spots_grid_kernel(const silt_job &job);
TileKernel narrow_grid_kernel(const silt_job &job);
TileKernel wide_grid_kernel(const silt_job &job);
TileKernel general_grid_kernel(const silt_job &job);
TileKernel current_kernel(const silt_job &job);
bool sums_in_pairs(const silt_job &job, int pass_components);
TileKernel table_kernel(const silt_job &job, int pass_components);
TileKernel features_kernel(const silt_job &job, int pass_components);

silt_status settle(const silt_queue *queue, const silt_job &job, const silt_schedule &schedule,
                   const silt_pass &pass, const Workload &workload);
silt_status combine(const silt_queue *queue, const silt_job &job, const silt_schedule &schedule,
                    const silt_pass &pass, const Route *route);

bool may_be_thin(const silt_job &job);
Thin lay_out_thin(const silt_job &job, const silt_tiling &tiling, silt_arena *arena);
silt_status deposit_thinly(const silt_queue *queue, const silt_job &job,
                           const silt_schedule &schedule, const Binning &binning, const Thin &thin);

} // namespace silt

#endif
