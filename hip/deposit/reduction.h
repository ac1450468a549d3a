// The stages of a sum, count or extreme after binning, and what they hand to one another.
#ifndef SILT_HIP_DEPOSIT_REDUCTION_H
#define SILT_HIP_DEPOSIT_REDUCTION_H

#include "deposit/numerics/combine.h"
#include "binning.h"

namespace silt {

// What is reduced, whatever the operator.
struct Reduction {
    silt_rows rows;
    silt_reporting reporting;
    double scale;
    float least_quanta;
    silt_kind kind;
    bool seeks_least;
    bool sums_divisors; // of a mean, unscaled, as a component before the others
};

// A block's work on one tile.
struct Piece {
    int64_t begin, end; // rows
    int32_t slot, tile;
    int32_t split;  // which of the split tiles it is part of; -1 if it is the whole tile
    int32_t shares; // the pieces of that tile
};

// A block's work on the faint terms of one tile, for the components of one window.
struct FaintPiece {
    Piece piece;
    int32_t component;      // the first
    uint32_t first, listed; // entries of that component's list; with none, all rows are read
};

// The blocks that share a tile count here how far they are.
struct Meeting {
    uint32_t opened, cleared, peaked, added;
    uint32_t faint[SILT_GROUP], overflowed; // the lengths of the tile's lists
};

struct Progress {
    uint32_t light_claims, faint_claims;
    uint32_t split_faint_pieces, whole_faint_pieces, has_few_faint;
};

// One pass over the rows, for the components from `first` on. Its counters start as zeros.
struct Pass {
    int first, components;
    char *partials; // by slot, node and component
    Progress *progress;
    Meeting *meetings;       // by split tile
    Meeting *faint_meetings; // by split tile and component
};

// The part of a tile that the kernel for faint terms holds at a time.
struct Window {
    int components, nodes;
};

// How faint terms get from the blocks that find them to those that sum them; see faint_lists.h.
struct Faint {
    uint32_t *lists, *share_lists;
    int64_t list_stride; // from one component's lists to the next's
    uint32_t *few;       // by slot and component: the length of a short list, or else 0
    uint32_t most_few;
    FaintPiece *pieces; // those of split tiles, and from `first_whole` on the others
    uint32_t first_whole;
    Window window;
};

// How blocks get and hold their tiles.
struct Tiles {
    Workload workload;
    Source source;
    bool takes_records, takes_rows; // a launch is for binned rows, for rows in place, or for both
    void *exponents;
    int region_step;     // from a tile to its first region; 0 in a table
    int regions;         // of one tile
    uint32_t per_region; // a node times this, over 2^32, is its region within the tile

    int32_t *carries;  // a tile of them a block, in global memory
    char *overflowing; // the tiles themselves, where one does not fit shared memory
    size_t tile_bytes, shared_bytes;
    int threads;
    int replica_shift; // a small table is held several times over, so that lanes rarely collide
    bool sorts_by_bank;

    bool splits_by_slot; // split tiles are numbered as heavy ones, or else by their first share
    Counter *totals;     // by split tile: the sums of its pieces
    int64_t totals_each;

    Faint faint;
};

inline void describe_regions(const silt_geometry &geometry, const silt_tiling &tiling,
                             Tiles *tiles) {
    const int nodes = silt_region_nodes(&geometry);
    tiles->regions = tiling.nodes / nodes;
    tiles->region_step = 1 << tiling.shift;
    tiles->per_region = (uint32_t)((1ULL << 32) / nodes + 1);
}

template <class Operator> using TileKernel = void (*)(Operator, Reduction, Tiles, Pass);

template <class Operator> struct FaintLaunch {
    TileKernel<Operator> kernel;
    int threads;
};

// Half a block has twice the registers a thread.
__host__ __device__ constexpr int most_spreading_threads(silt_kind kind) {
    return SPILLS_SOONER && (kind == SILT_FIXED_2 || kind == SILT_SUM_64) ? HALF_BLOCK : FULL_BLOCK;
}

// Whether the kernels for 3-D records of known layout can take a row's components in several
// passes. AMD's 64 KB need that.
__host__ __device__ constexpr bool takes_passes(silt_kind kind, int width, int components) {
    return SPILLS_SOONER && components > (width > 2 || kind == SILT_FIXED_2 ? 1 : 3);
}

// These choose by the rows that the kernel will read, which may be records.
TileKernel<Grid> linear_spread_kernel(const silt_rows &rows, silt_kind kind);
TileKernel<Grid> spline_spread_kernel(const silt_rows &rows, int width);
TileKernel<Grid> planned_spread_kernel(const silt_rows &rows, int width);
TileKernel<Grid> narrow_spread_kernel(int width);
TileKernel<Grid> general_spread_kernel(silt_kind kind, int width);
TileKernel<Current> choose_current_kernel(silt_kind kind);
TileKernel<Table> choose_histogram_kernel(const silt_rows &rows, silt_kind kind,
                                          int pass_components);
TileKernel<Table> choose_features_kernel(const silt_rows &rows, silt_kind kind,
                                         int pass_components);

FaintLaunch<Grid> choose_faint_kernel(const Grid &grid, const silt_rows &rows, silt_kind kind,
                                      bool whole_tiles);
FaintLaunch<Current> choose_faint_kernel(const Current &current, const silt_rows &rows,
                                         silt_kind kind, bool whole_tiles);
FaintLaunch<Table> choose_faint_kernel(const Table &table, const silt_rows &rows, silt_kind kind,
                                       bool whole_tiles);

// For short lists of a grid's faint terms; see few_faint.hip.
uint32_t most_few_faint(const silt_queue *queue, const silt_geometry &geometry);
silt_status add_few_faint(const silt_queue *queue, const Grid &grid, const Reduction &reduction,
                          const Tiles &tiles, const Pass &pass);

// For relative kinds, whose terms are all taken as faint.
silt_status list_every_piece(const silt_queue *queue, const Tiles &tiles, const Pass &pass);

// A relative cell has 32-bit words and a 16-bit exponent.
SILT_INLINE size_t faint_cell_bytes(silt_kind kind) { return 4 * silt_kind_words(kind) + 2; }

// The totals of one component of a split tile: planes of words, and then 32-bit peaks.
SILT_INLINE int faint_totals(silt_kind kind, int nodes) {
    return silt_kind_words(kind) * nodes + (nodes + 1) / 2;
}

// Positions as a plan keeps them. Nodes are numbered within their region.
struct Coordinates {
    float (*offsets)[3];
    uint16_t *nodes;
};

SILT_INLINE Coordinates coordinates_in(const void *memory, int64_t rows) {
    float(*offsets)[3] = static_cast<float(*)[3]>(const_cast<void *>(memory));
    return {offsets, reinterpret_cast<uint16_t *>(offsets + rows)};
}

size_t coordinates_bytes(const silt_geometry &geometry, int64_t rows);
silt_status find_coordinates(const silt_queue *queue, const Grid &grid, const silt_rows &rows,
                             void *coordinates);

// What combining reads.
struct Partials {
    silt_schedule schedule;
    Pass pass;  // the components to write
    int stride; // those that a node has
    const Findings *findings;
    silt_outcome *outcome;
};

silt_status combine(const silt_queue *queue, const Grid &grid, const silt_output &output,
                    const Partials &partials);
silt_status combine(const silt_queue *queue, const Table &table, const silt_output &output,
                    const Partials &partials);

// For particles that are far fewer than the cells; see sparse.hip.
struct Sparse {
    uint32_t *anchors; // in the order of the list of records
    uint32_t *marks;
    int64_t *shared; // the samples that several stencils reach
    Counter *shared_count;
};

bool may_be_sparse(const silt_geometry &geometry, const Reduction &reduction);
Sparse lay_out_sparse(const silt_geometry &geometry, const Reduction &reduction, Binning *binning,
                      silt_arena *zeros, silt_arena *arena);
silt_status deposit_sparsely(const silt_queue *queue, const Grid &grid, const Reduction &reduction,
                             const silt_output &output, const Tiles &tiles, const Sparse &sparse);

// From start to end.
template <class Operator>
size_t reduce_scratch(const silt_queue *queue, const Operator &op, const Reduction &reduction);
template <class Operator>
silt_status reduce(const silt_queue *queue, const Operator &op, const Reduction &given,
                   const silt_output &output, void *scratch);

size_t sort_scratch(const silt_queue *queue, const Grid &grid, const silt_rows &positions);
silt_status sort(const silt_queue *queue, const Grid &grid, const silt_rows &positions,
                 const silt_reporting &reporting, silt_column order, void *scratch);

} // namespace silt

#endif
