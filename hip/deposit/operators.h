// The operators: what each makes of a row's keys. The prepass and binning take any of them.
//
// `find` gives a row's tile, and its region: the group of rows that share their quanta.
#ifndef SILT_HIP_DEPOSIT_OPERATORS_H
#define SILT_HIP_DEPOSIT_OPERATORS_H

#include "deposit/numerics/schedule.h"
#include "layout.h"

namespace silt {

// A row's terms, and what becomes of it apart from its keys.
struct Terms {
    uint64_t bits[SILT_GROUP];
    silt_verdict verdict;
    bool out_of_range;
};

SILT_ON_GPU Terms read_terms(const silt_rows &rows, const silt_raw_row &raw) {
    Terms terms;
    const silt_term_state state = silt_rows_terms(&rows, &raw, terms.bits);
    terms.verdict = !raw.selected             ? SILT_UNSELECTED
                    : state == SILT_TERMS_BAD ? SILT_BAD_VALUE
                                              : SILT_USED;
    terms.out_of_range = state == SILT_TERMS_OUT_OF_RANGE;
    return terms;
}

// Finds a position's region along one axis in float32, for a fifth of the instructions. It gives up
// near a region's edge, where its rounding could matter, and so never differs from the exact
// answer.
struct RegionEstimate {
    // Between 2^23 and 2^24, a float's bits count in steps of 1. Here they count parts of an
    // anchor.
    static constexpr double ORIGIN = 0x1p23;

    float slope, offset;     // the offset is lowered by the greatest error
    uint32_t first, range;   // the bits that are surely inside; a range of 0 accepts none
    uint32_t in_region, end; // a mask, and the least value under it that may be the next region's
    int shift;

    static RegionEstimate along(const silt_grid_axis &grid_axis) {
        int shift = 0;
        while ((double)grid_axis.anchors * (2 << shift) < ORIGIN && shift < 18)
            shift++;
        const double unit = 1 << shift, slope = unit * grid_axis.inverse_spacing;
        const double error = ceil(3 + (fabs(grid_axis.lower) + grid_axis.span) * slope * 0x1p-21);
        const double least = grid_axis.boundary == SILT_PERIODIC ? 0 : grid_axis.half * unit;
        const double end =
            fmin(grid_axis.cells + grid_axis.half, grid_axis.anchors) * unit - 2 * error;
        if (!(error < unit && end > least && end < ORIGIN && slope > 1e-30 && slope < 1e30))
            return {};
        const uint32_t region = 1U << (shift + SILT_REGION_SHIFT);
        return {(float)slope,
                (float)(ORIGIN + grid_axis.half * unit - grid_axis.lower * slope - error),
                silt_float_bits((float)(ORIGIN + ceil(least))),
                (uint32_t)(end - ceil(least)),
                region - 1,
                region - 2 * (uint32_t)error,
                shift + SILT_REGION_SHIFT};
    }
};

// Where a particle's stencil starts.
struct Location {
    silt_coordinate coordinates[3];
    silt_verdict verdict;
};

// Of a Grid's `shape`. A test for a derivative that folds away would still cost the cubic
// registers.
template <int Width, class Real>
SILT_ON_GPU void find_weights(const silt_geometry &shape, int axis, Real offset, Real *weights) {
    if constexpr (Width == ANY)
        silt_axis_weights(&shape, axis, offset, weights);
    else
        silt_shape_weights(&shape, axis, offset, weights);
}

// A tile is 2^shift consecutive regions. The rows have a key for each of the grid's axes.
struct Grid {
    static constexpr bool HAS_REGIONS = true;

    silt_geometry geometry;
    RegionEstimate estimates[3];

    explicit Grid(const silt_geometry &geometry) : geometry(geometry), estimates() {
        for (int axis = 3 - geometry.dimensions; axis < 3; axis++)
            estimates[axis] = RegionEstimate::along(geometry.axes[axis]);
    }

    static SILT_ON_GPU silt_type key_type(const silt_rows &rows) {
        return rows.key_size == 4 ? SILT_FLOAT32 : SILT_FLOAT64;
    }

    SILT_ON_GPU Location locate(const silt_rows &rows, const silt_raw_row &raw) const {
        silt_geometry own = geometry;
        own.dimensions = max(rows.key_count, 1);
        Location location = {};
        location.verdict = silt_locate(&own, raw.keys, key_type(rows), location.coordinates);
        return location;
    }

    // What the weights depend on, with as constants what a kernel knows. The axes are left out.
    // Only kernels of any width take derivatives.
    template <int Width> SILT_ON_GPU silt_geometry shape(int dimensions, bool is_spline) const {
        const bool es = Width > 5 || (geometry.es && Width != 1 && !is_spline);
        silt_geometry own = {{}, dimensions,      Width == ANY ? geometry.width : Width, es, {},
                             0,  geometry.es_beta};
        if constexpr (Width == ANY) {
            SILT_UNROLL
            for (int axis = 0; axis < 3; axis++)
                own.derivatives[axis] = geometry.derivatives[axis];
        }
        return own;
    }

    SILT_ON_GPU int32_t region_of(const Location &location) const {
        return silt_coordinates_region(&geometry, location.coordinates);
    }

    SILT_ON_GPU silt_verdict find(const silt_rows &rows, const silt_raw_row &raw, int shift,
                                  int32_t &tile, int32_t &region) const {
        silt_verdict verdict = SILT_USED;
        if (__builtin_expect(!estimate_region(rows, raw, region), 0)) {
            const Location location = locate(rows, raw);
            region = region_of(location);
            verdict = location.verdict;
        }
        tile = region >> shift;
        return verdict;
    }

    static SILT_ON_GPU Terms classify(const silt_rows &rows, const silt_raw_row &raw) {
        return read_terms(rows, raw);
    }

    static __host__ __device__ Record record(const silt_rows &rows) {
        return make_record(rows.key_size, rows.key_count, rows.term_type == SILT_FLOAT32 ? 4 : 8,
                           terms_of(rows));
    }

    static SILT_ON_GPU uint64_t stored_key(const silt_raw_row &raw, int axis, int) {
        return raw.keys[axis];
    }

  private:
    // Whether the position is surely inside the grid, and in `region`.
    SILT_ON_GPU bool estimate_region(const silt_rows &rows, const silt_raw_row &raw,
                                     int32_t &region) const {
        bool sure = true;
        region = 0;
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            if (axis < 3 - rows.key_count)
                continue;
            const RegionEstimate &along = estimates[axis];
            const uint32_t bits =
                silt_float_bits(fmaf((float)silt_decode_real(raw.keys[axis], key_type(rows)),
                                     along.slope, along.offset));
            sure &= (bits - along.first < along.range) & ((bits & along.in_region) < along.end);
            region =
                region * geometry.axes[axis].regions +
                (int32_t)((bits - silt_float_bits((float)RegionEstimate::ORIGIN)) >> along.shift);
        }
        return sure;
    }
};

// A grid whose rows move. Their terms are charge*velocity, and then the charge.
struct Current : Grid {
    silt_motion motion;

    Current(const silt_geometry &geometry, const silt_motion &motion)
        : Grid(geometry), motion(motion) {}

    SILT_ON_GPU Terms classify(const silt_rows &rows, const silt_raw_row &raw) const {
        Terms terms = read_terms(rows, raw);
        uint64_t products[SILT_GROUP];
        silt_rows_products(&rows, &raw, products);
        if (terms.out_of_range ? silt_moves_too_far(&motion, products, SILT_FLOAT64)
                               : silt_moves_too_far(&motion, terms.bits, rows.term_type))
            terms.verdict = silt_worse(terms.verdict, SILT_BAD_MOVE);
        return terms;
    }
};

// A table of bins is one region. Where it is binned, a tile is 2^shift consecutive bins.
struct Table {
    static constexpr bool HAS_REGIONS = false;

    silt_table table;

    SILT_ON_GPU silt_verdict find(const silt_rows &, const silt_raw_row &raw, int shift,
                                  int32_t &tile, int32_t &region) const {
        int64_t bin;
        const silt_verdict verdict = silt_table_locate(&table, raw.keys[2], &bin);
        tile = (int32_t)(bin >> shift);
        region = 0;
        return verdict;
    }

    // Within its tile. A record's key is that already.
    SILT_ON_GPU silt_verdict find_node(const silt_raw_row &raw, const silt_tiling &tiling,
                                       bool is_record, int &node) const {
        int64_t bin;
        const silt_verdict verdict = silt_table_locate(&table, raw.keys[2], &bin);
        node = is_record ? (int)raw.keys[2] : (int)bin & (tiling.binned ? tiling.nodes - 1 : -1);
        return is_record ? SILT_USED : verdict;
    }

    SILT_ON_GPU silt_verdict locate_feature(const silt_rows &rows, int64_t row, int32_t feature,
                                            int64_t &bin) const {
        const char *index = silt_column_at(rows.keys[2], row) + feature * rows.feature_stride;
        return silt_table_locate(&table, rows.key_count > 0 ? silt_load(index, rows.key_size) : 0,
                                 &bin);
    }

    static SILT_ON_GPU Terms classify(const silt_rows &rows, const silt_raw_row &raw) {
        return read_terms(rows, raw);
    }

    static __host__ __device__ Record record(const silt_rows &rows) {
        return make_record(4, 1, rows.term_type == SILT_FLOAT32 ? 4 : 8, terms_of(rows));
    }

    // A record's key is its bin within the tile.
    SILT_ON_GPU uint64_t stored_key(const silt_raw_row &raw, int, int shift) const {
        return ((uint32_t)raw.keys[2] - (uint32_t)table.base) & ((1U << shift) - 1);
    }
};

} // namespace silt

#endif
