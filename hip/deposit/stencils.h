// A row's stencil in float64, for the kernels that sum faint terms. Each finds the row's region,
// and then gives `take` a term's contributions with their nodes in the tile.
#ifndef SILT_HIP_DEPOSIT_STENCILS_H
#define SILT_HIP_DEPOSIT_STENCILS_H

#include "deposit/numerics/current.h"
#include "reader.h"
#include "reduction.h"

namespace silt {

// A thread's place among those that share a row.
struct Member {
    int number, team;
};

template <int Width> struct Cloud {
    using Operator = Grid;

    const silt_geometry shape;
    const Location location;
    const int32_t region;
    const bool used = location.verdict == SILT_USED;
    int first;
    double weights[3][SILT_MAX_WIDTH];

    template <class Rows>
    SILT_ON_GPU Cloud(const Grid &grid, const Tiles &, const TileRows<Rows> &rows,
                      const silt_raw_row &raw, int64_t, int32_t)
        : shape(grid.shape<Width>(rows.rows.key_count, Rows::FIXES_RECORD)),
          location(grid.locate(rows.rows, raw)), region(grid.region_of(location)) {}

    SILT_ON_GPU void prepare(int32_t first_region, const double *) {
        first = (region - first_region) * silt_region_nodes(&shape) +
                silt_coordinates_node(shape.width, location.coordinates);
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            find_weights<Width>(shape, axis, location.coordinates[axis].offset, weights[axis]);
    }

    // Where rows are few, this many threads can share one, with a plane each.
    static SILT_ON_GPU int team(const Grid &grid) {
        return Width != 2 && grid.geometry.dimensions == 3 ? grid.geometry.width : 1;
    }

    template <class Take> SILT_ON_GPU void spread(double term, Member member, Take take) const {
        constexpr int UNROLLED = Width == 2 ? 2 : 1;
        const int width = shape.width, extent = silt_region_extent(width);
        if (Width == 2)
            member = {0, 1};
#pragma unroll UNROLLED
        for (int i = member.number; i < (silt_has_axis(&shape, 0) ? width : 1); i += member.team)
#pragma unroll UNROLLED
            for (int j = 0; j < (silt_has_axis(&shape, 1) ? width : 1); j++) {
                const double across = pick<Width>(weights[0], i) * pick<Width>(weights[1], j);
                const int start = first + (i * extent + j) * extent;
                if constexpr (Width == ANY) {
                    SILT_FOR_UP_TO (k, width, SILT_MAX_WIDTH) {
                        const double part[1] = {across * (weights[2][k] * term)};
                        take(start + k, part);
                    }
                } else {
                    double parts[Width];
                    SILT_FOR_UP_TO (k, Width, Width)
                        parts[k] = across * (weights[2][k] * term);
                    take(start, parts);
                }
            }
    }

    SILT_ON_GPU void next_component() const {}
};

struct Path {
    using Operator = Current;

    const Current &current;
    const Location location;
    const int32_t region;
    const bool used = location.verdict == SILT_USED;
    int first, strides[3];
    silt_path_f64 paths[3];

    SILT_ON_GPU Path(const Current &current, const Tiles &, const TileRows<AnyRows> &rows,
                     const silt_raw_row &raw, int64_t, int32_t)
        : current(current), location(current.locate(rows.rows, raw)),
          region(current.region_of(location)) {}

    SILT_ON_GPU void prepare(int32_t first_region, const double *terms) {
        const silt_geometry &geometry = current.geometry;
        const uint64_t bits[SILT_GROUP] = {silt_double_bits(terms[0]), silt_double_bits(terms[1]),
                                           silt_double_bits(terms[2]), silt_double_bits(terms[3])};
        first = (region - first_region) * silt_region_nodes(&geometry) +
                silt_coordinates_node(geometry.width, location.coordinates) +
                silt_current_paths(&geometry, &current.motion, location.coordinates, bits,
                                   SILT_FLOAT64, paths, strides);
    }

    static SILT_ON_GPU int team(const Current &) { return 1; }

    template <class Take> SILT_ON_GPU void spread(double term, Member, Take take) const {
        silt_path_f64 own[3] = {paths[0], paths[1], paths[2]};
        SILT_ROLLED
        for (int across = 0; across < paths[1].nodes * paths[2].nodes; across++) {
            const int nodes[3] = {0, across / paths[2].nodes, across % paths[2].nodes};
            SILT_UNROLL
            for (int a = 1; a < 3; a++) { // indexing would move the paths out of registers
                own[a].mean[0] = pick<ANY>(paths[a].mean, nodes[a]);
                own[a].change[0] = pick<ANY>(paths[a].change, nodes[a]);
            }
            double line[SILT_MAX_PATH_WIDTH];
            silt_paths_line(own, 0, 0, line);
            SILT_FOR_UP_TO (i, paths[0].faces, SILT_MAX_PATH_WIDTH) {
                const double part[1] = {line[i] * term};
                take(first + i * strides[0] + nodes[1] * strides[1] + nodes[2] * strides[2], part);
            }
        }
    }

    SILT_ON_GPU void next_component() { silt_paths_rotate(paths, strides); }
};

struct Bins {
    using Operator = Table;

    const Table &table;
    const silt_tiling &tiling;
    const silt_rows &rows;
    const int64_t index;
    const int32_t tile, region = 0;
    int node;
    const bool used;

    template <class Rows>
    SILT_ON_GPU Bins(const Table &table, const Tiles &tiles, const TileRows<Rows> &rows,
                     const silt_raw_row &raw, int64_t index, int32_t tile)
        : table(table), tiling(tiles.workload.tiles.tiling), rows(rows.rows), index(index),
          tile(tile), used(table.find_node(raw, tiling, rows.binned, node) == SILT_USED ||
                           table.table.features > 1) {}

    SILT_ON_GPU void prepare(int32_t, const double *) const {}

    static SILT_ON_GPU int team(const Table &) { return 1; }

    template <class Take> SILT_ON_GPU void spread(double term, Member, Take take) const {
        const double part[1] = {term};
        if (table.table.features == 1)
            return take(node, part);
        const int32_t first = tile * tiling.features;
        int64_t bin;
        for (int32_t own = 0; own < min(tiling.features, table.table.features - first); own++)
            if (table.locate_feature(rows, index, first + own, bin) == SILT_USED)
                take(own * (int)table.table.bins + (int)bin, part);
    }

    SILT_ON_GPU void next_component() const {}
};

} // namespace silt

#endif
