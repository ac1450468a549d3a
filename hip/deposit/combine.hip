// Writes the caller's array from the tiles' partial results. A thread takes one component of a
// line of samples along the array's first axis, so that it works out the other axes' taps once.
#include "reduction.h"

namespace silt {
namespace {

// A line goes in columns of this many nodes, which share their regions and load together.
constexpr int COLUMN = SILT_REGION_EDGE / 2, MOST_COLUMNS = 16, MOST_SITES = 4;

// Where `Axis` is 2, each sample is collected by itself, and a thread's samples lie a stride of the
// whole launch apart.
struct Lines {
    int64_t counts[3], total;
    int columns; // of one line
    bool adjoin; // neighbouring threads then take a sample's components, so as to fill sectors
};

// The line's sites where its own axis has node 0 of region 0, in the order of collecting.
struct Sites {
    silt_site of[MOST_SITES];
    int count; // may exceed what is kept
};

SILT_ON_GPU const char *partial_at(const silt_output &output, const Partials &partials,
                                   int32_t slot, int32_t node, int component) {
    const int64_t index =
        ((int64_t)slot * partials.schedule.tiling.nodes + node) * partials.stride + component;
    return partials.pass.partials + index * silt_partial_size(output.kind);
}

// The site's node within its tile.
SILT_ON_GPU int32_t site_node(const silt_geometry &geometry, const silt_tiling &tiling,
                              silt_site site) {
    return (site.region & ((1 << tiling.shift) - 1)) * silt_region_nodes(&geometry) + site.within;
}

SILT_ON_GPU int64_t collect_sample(const silt_geometry &geometry, const silt_output &output,
                                   const Partials &partials, const int64_t at[3], int component) {
    const silt_tiling &tiling = partials.schedule.tiling;
    int64_t merged = 0;
    SILT_FOR_TAPS (i, &geometry.axes[0], at[0])
        SILT_FOR_TAPS (j, &geometry.axes[1], at[1])
            SILT_FOR_TAPS (k, &geometry.axes[2], at[2]) {
                const silt_site site = silt_site_of(&geometry, i, j, k);
                const int32_t slot = silt_slot_of(&partials.schedule, site.region >> tiling.shift);
                if (slot >= 0)
                    merged = silt_part_merge(
                        &output, merged,
                        silt_load(partial_at(output, partials, slot,
                                             site_node(geometry, tiling, site), component),
                                  silt_partial_size(output.kind)));
            }
    return merged;
}

template <int Axis> class Line {
  public:
    SILT_ON_GPU Line(const silt_geometry &geometry, const silt_output &output,
                     const Partials &partials, int64_t (&at)[3], int component)
        : geometry(geometry), output(output), partials(partials), grid_axis(geometry.axes[Axis]),
          at(at), component(component) {
        SILT_FOR_TAPS (across, &geometry.axes[1 - Axis], at[1 - Axis])
            SILT_FOR_TAPS (last, &geometry.axes[2], at[2]) {
                const silt_site site = Axis == 0 ? silt_site_of(&geometry, {}, across, last)
                                                 : silt_site_of(&geometry, across, {}, last);
                SILT_UNROLL
                for (int s = 0; s < MOST_SITES; s++)
                    sites.of[s] = s == sites.count ? site : sites.of[s];
                sites.count++;
            }
    }

    // Writes the samples of the nodes from `node` on. Returns whether any overflowed.
    SILT_ON_GPU bool write_column(int32_t node, const silt_plane &plane) {
        int64_t merged[COLUMN] = {};
        collect(node, merged);
        const int32_t first = node - grid_axis.lead, last = first + COLUMN - 1;
        at[Axis] = first;
        char *to = worked_out(silt_plane_at(&plane, at));
        bool overflow = false;
        if (first >= 0 && last < grid_axis.samples &&
            !silt_axis_near_edge(&grid_axis, first, last) && sites.count <= MOST_SITES &&
            !output.field.add && !output.field.per_volume) {
            silt_output usual = output;
            usual.field.add = usual.field.per_volume = false;
            SILT_UNROLL
            for (int k = 0; k < COLUMN; k++, at[Axis]++, to += plane.strides[Axis])
                overflow |= silt_write_component(&usual, at, pass.first + component, to, merged[k]);
            return overflow;
        }
        SILT_ROLLED
        for (int32_t sample = first; sample <= last; sample++, to += plane.strides[Axis]) {
            int64_t own = take_first(merged);
            at[Axis] = sample;
            if (sample < 0 || sample >= grid_axis.samples)
                continue;
            if (sites.count > MOST_SITES || silt_axis_near_edge(&grid_axis, sample, sample))
                own = collect_sample(geometry, output, partials, at, component);
            overflow |= silt_write_component(&output, at, pass.first + component, to, own);
        }
        return overflow;
    }

  private:
    // Leaves out the nodes that fold onto the column from beyond an edge.
    SILT_ON_GPU void collect(int32_t node, int64_t (&merged)[COLUMN]) const {
        const int extent = silt_region_extent(geometry.width);
        SILT_ROLLED
        for (silt_tap own = silt_node_first_tap(&grid_axis, node);
             own.region <= min(node >> SILT_REGION_SHIFT, grid_axis.regions - 1); own.region++) {
            const silt_site along = Axis == 0 ? silt_site_of(&geometry, own, {}, {})
                                              : silt_site_of(&geometry, {}, own, {});
            const int count = extent - silt_tap_within(own);
            SILT_FOR_UP_TO (two, (sites.count + 1) / 2, MOST_SITES / 2) {
                const char *const pair[2] = {first_part(2 * two, along),
                                             first_part(2 * two + 1, along)};
                if (count >= COLUMN)
                    merge_parts<COLUMN>(pair, 0, COLUMN, merged);
                else // the end of the region before
                    SILT_FOR_UP_TO (k, (count + 1) / 2, COLUMN / 2)
                        merge_parts<2>(pair, 2 * k, count, merged);
            }
        }
    }

    // Null where there is no such site, or nothing fell on its tile.
    SILT_ON_GPU const char *first_part(int number, silt_site along) const {
        const silt_site site = {sites.of[number].region + along.region,
                                sites.of[number].within + along.within};
        const int32_t tile = site.region >> schedule.tiling.shift;
        const int32_t slot = number >= sites.count ? -1
                             : full                ? tile
                                                   : silt_slot_of(&schedule, tile);
        return slot < 0 ? nullptr
                        : partial_at(output, partials, slot,
                                     site_node(geometry, schedule.tiling, site), component);
    }

    // All the loads are in flight together, since their latency is what takes the time.
    template <int Count>
    SILT_ON_GPU void merge_parts(const char *const (&pair)[2], int first, int end,
                                 int64_t (&merged)[COLUMN]) const {
        const int size = silt_partial_size(output.kind),
                  extent = silt_region_extent(geometry.width);
        const uint32_t step = (Axis == 0 ? extent * extent : extent) * partials.stride * size;
        uint64_t parts[2][Count] = {};
        SILT_UNROLL
        for (int s = 0; s < 2; s++) {
            const char *start = worked_out(pair[s]);
            SILT_FOR_UP_TO (k, pair[s] ? end - first : 0, Count)
                parts[s][k] = silt_load(start + (size_t)step * (first + k), size);
        }
        SILT_UNROLL
        for (int at = 0; at < 2 * Count; at++)
            merged[first + at / 2] =
                silt_part_merge(&output, merged[first + at / 2], parts[at % 2][at / 2]);
    }

    const silt_geometry &geometry;
    const silt_output &output;
    const Partials &partials;
    const silt_schedule &schedule = partials.schedule;
    const Pass &pass = partials.pass;
    const silt_grid_axis &grid_axis;
    int64_t (&at)[3];
    const int component;
    const bool full = silt_slots(&schedule) == schedule.tiling.tiles; // slots are then tiles
    Sites sites = {};
};

// A table's thread has a column's worth of bins in flight.
template <int Axis>
SILT_ON_GPU bool write_line(const silt_table &table, const silt_output &output,
                            const Partials &partials, const Lines &lines, int64_t (&at)[3],
                            int component, const silt_plane &plane) {
    const silt_tiling &tiling = partials.schedule.tiling;
    const int64_t stride = lines.counts[2];
    bool overflow = false;
    while (at[2] < table.bins) {
        int32_t slots[COLUMN], nodes[COLUMN];
        uint64_t parts[COLUMN];
        SILT_UNROLL
        for (int k = 0; k < COLUMN; k++) {
            const silt_bin_home home = silt_table_home(
                &table, &tiling, (int32_t)at[1], silt_min(at[2] + k * stride, table.bins - 1));
            slots[k] = silt_slot_of(&partials.schedule, home.tile);
            nodes[k] = home.node;
        }
        SILT_UNROLL
        for (int k = 0; k < COLUMN; k++)
            parts[k] = slots[k] < 0
                           ? 0
                           : silt_load(partial_at(output, partials, slots[k], nodes[k], component),
                                       silt_partial_size(output.kind));
        SILT_ROLLED
        for (int k = 0; k < COLUMN && at[2] < table.bins; k++, at[2] += stride)
            overflow |= silt_write_component(&output, at, partials.pass.first + component,
                                             silt_plane_at(&plane, at),
                                             silt_part_merge(&output, 0, take_first(parts)));
    }
    return overflow;
}

template <int Axis>
SILT_ON_GPU bool write_line(const silt_geometry &geometry, const silt_output &output,
                            const Partials &partials, const Lines &lines, int64_t (&at)[3],
                            int component, const silt_plane &plane) {
    bool overflow = false;
    if constexpr (Axis == 2) {
        for (; at[2] < output.field.samples[2]; at[2] += lines.counts[2])
            overflow |= silt_write_component(
                &output, at, partials.pass.first + component, silt_plane_at(&plane, at),
                collect_sample(geometry, output, partials, at, component));
    } else {
        const silt_grid_axis &grid_axis = geometry.axes[Axis];
        const int32_t first = (int32_t)at[Axis] * lines.columns * COLUMN;
        const int32_t end = min(first + lines.columns * COLUMN, grid_axis.samples + grid_axis.lead);
        Line<Axis> line(geometry, output, partials, at, component);
        for (int32_t node = first; node < end; node += COLUMN)
            overflow |= line.write_column(node, plane);
    }
    return overflow;
}

// `Cells` is a geometry or a table. With a known `Kind`, the result is a float32 sum or mean.
template <class Cells, int Axis, int Kind>
__global__ void SILT_BOUNDS(ROW_BLOCK, Kind != ANY ? 3 : 2)
    combine_kernel(Cells cells, silt_output output, Partials partials, Lines lines) {
    await_earlier_work();
    __shared__ silt_plane planes[SILT_GROUP]; // indexing the output would have it copied
    if (partials.outcome->first_failure || partials.findings->sparse)
        return;
    if (Kind != ANY) {
        output.kind = (silt_kind)Kind;
        output.field.type = SILT_FLOAT32;
        output.field.divisors = Kind == SILT_RELATIVE_2 ? output.field.divisors : nullptr;
        output.field.least_weight = nullptr;
    }
    SILT_FOR_UP_TO (c, thread_number() == 0 ? SILT_GROUP : 0, SILT_GROUP) {
        const silt_plane &plane = output.field.planes[c]; // clang copies it whole through scratch
        planes[c] = {plane.data, {plane.strides[0], plane.strides[1], plane.strides[2]}};
    }
    __syncthreads();
    for (int64_t item = grid_thread(); item < lines.total; item += grid_threads()) {
        uint64_t rest = item,
                 component = take_digit(rest, lines.adjoin ? partials.pass.components : 1);
        int64_t at[3] = {};
        SILT_UNROLL
        for (int axis = 2; axis >= (Axis == 1 || std::is_same_v<Cells, silt_table>); axis--)
            at[axis] = (int64_t)take_digit(rest, lines.counts[axis]);
        component += rest;
        if (write_line<Axis>(cells, output, partials, lines, at, (int)component, planes[component]))
            partials.outcome->overflow = 1;
    }
}

// Lines are as long as leaves enough threads.
template <int Axis>
Lines cut_into_lines(const silt_field &field, int lead, int components, int64_t enough) {
    const int64_t *samples = field.samples;
    const int column = Axis < 2 ? COLUMN : 1;
    const int64_t words = samples[0] * samples[1] * samples[2] * components;
    Lines lines = {{samples[0], samples[1], samples[2]},
                   0,
                   (int)silt_min(words / (column * enough) + 1, MOST_COLUMNS * COLUMN / column),
                   (uintptr_t)field.planes[1].data - (uintptr_t)field.planes[0].data ==
                       (uintptr_t)silt_type_size(field.type)};
    lines.counts[Axis] = silt_divide_up(samples[Axis] + lead, (int64_t)lines.columns * column);
    lines.columns = (int)silt_divide_up(samples[Axis] + lead, lines.counts[Axis] * column);
    if (Axis == 2 && lines.columns > 1) // a warp's samples then stay aligned
        lines.counts[2] = silt_divide_up(lines.counts[2], 32) * 32;
    lines.total = lines.counts[0] * lines.counts[1] * lines.counts[2] * components;
    return lines;
}

template <int Axis, silt_kind NarrowSum, class Cells>
silt_status combine_along(const silt_queue *queue, const Cells &cells, int lead,
                          const silt_output &whole, const Partials &partials) {
    const silt_output output = silt_output_from(whole, partials.pass.first);
    const int64_t most_blocks = 64LL * queue->multiprocessors;
    const int64_t enough = most_blocks * ROW_BLOCK / (Axis < 2 ? 2 : 2 * COLUMN);
    const Lines lines = cut_into_lines<Axis>(output.field, lead, partials.pass.components, enough);
    const int64_t blocks = silt_min(silt_divide_up(lines.total, ROW_BLOCK), most_blocks);
    auto kernel = combine_kernel<Cells, Axis, ANY>;
    if (output.field.type == SILT_FLOAT32 && output.kind == NarrowSum && !output.field.divisors)
        kernel = combine_kernel<Cells, Axis, NarrowSum>;
    if constexpr (Axis < 2)
        if (output.field.type == SILT_FLOAT32 && output.kind == SILT_RELATIVE_2)
            kernel = combine_kernel<Cells, Axis, SILT_RELATIVE_2>;
    return launch(queue, kernel, {dim3((unsigned)blocks), ROW_BLOCK, 0}, cells, output, partials,
                  lines);
}

} // namespace

silt_status combine(const silt_queue *queue, const Grid &grid, const silt_output &output,
                    const Partials &partials) {
    const silt_geometry &geometry = grid.geometry;
    const int64_t *samples = output.field.samples;
    // A thread a sample is quickest while the card can hold them all at once.
    const bool few = samples[0] * samples[1] * samples[2] * partials.pass.components <=
                     3LL * ROW_BLOCK * queue->multiprocessors;
    if (geometry.dimensions == 3 && !few)
        return combine_along<0, SILT_FIXED_1>(queue, geometry, geometry.axes[0].lead, output,
                                              partials);
    if (geometry.dimensions == 2 && !few)
        return combine_along<1, SILT_FIXED_1>(queue, geometry, geometry.axes[1].lead, output,
                                              partials);
    return combine_along<2, SILT_FIXED_1>(queue, geometry, 0, output, partials);
}

silt_status combine(const silt_queue *queue, const Table &table, const silt_output &output,
                    const Partials &partials) {
    return combine_along<2, SILT_FIXED_2>(queue, table.table, 0, output, partials);
}

} // namespace silt
