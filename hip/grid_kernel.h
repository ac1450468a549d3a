// Deposits a share's particles into tiles, a thread a particle.
#ifndef SILT_HIP_GRID_KERNEL_H
#define SILT_HIP_GRID_KERNEL_H

#include "dealer.h"
#include "numerics/shapes.h"
#include "reader.h"
#include "tile.h"

namespace silt {

// Converting is an eighth as fast as adding. Below 2^22, adding this rounds to the same integer.
SILT_ON_GPU int32_t round_small(float quanta) {
    return (int32_t)(silt_float_bits(quanta + 0x1.8p23F) - silt_float_bits(0x1.8p23F));
}

// Two of a cubic's outer weights bring any term below 2^22.
SILT_ON_GPU bool is_faint_in_cubic(int i, int j, int k) {
    return (i % 3 == 0) + (j % 3 == 0) + (k % 3 == 0) >= 2;
}

template <silt_kind Kind, int Width, bool Plain, class Real>
SILT_ON_GPU void spread(const silt_geometry &geometry, Tile<Kind> &tile, int components,
                        Particle<Real> particle) {
    constexpr int MOST = Width > 0 ? Width : SILT_MAX_WIDTH;
    constexpr int PLANES_UNROLLED = Width > 0 && Width <= 4 ? Width : 1;
    constexpr int LINES_UNROLLED = Width > 0 ? Width : 1;
    constexpr int LINES = !Plain ? 1 : Width < 4 ? Width : SPILLS_SOONER ? 1 : 2; // at a time
    constexpr int PLANES = Plain && Width == 2 ? 2 : 1;
    constexpr int COMPONENTS_UNROLLED = Plain && Width == 2 ? SILT_GROUP : 1;
    const int width = Width > 0 ? Width : geometry.width, extent = silt_region_extent(width);
    Real weights[3][SILT_MAX_WIDTH];
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        silt_axis_weights(&geometry, axis, particle.offsets[axis], weights[axis]);
#pragma unroll COMPONENTS_UNROLLED
    for (int c = 0; c < components; c++) {
        const Real term = take_first(particle.terms);
        Real line[MOST], plane_weights[MOST];
        SILT_UNROLL
        for (int k = 0; k < MOST; k++) {
            line[k] = weights[2][k] * term;
            plane_weights[k] = weights[0][k];
        }
#pragma unroll PLANES_UNROLLED
        for (int i = 0; i < width; i += PLANES) {
            Real own_weights[PLANES];
            SILT_UNROLL
            for (int p = 0; p < PLANES; p++)
                own_weights[p] = take_first(plane_weights);
#pragma unroll LINES_UNROLLED
            for (int j = 0; j < width; j += LINES) {
                const int node = particle.node + (i * extent + j) * extent;
                const Real *line_weights = &weights[1][Width > 0 ? j : lanes_own(j)];
                typename Tile<Kind>::Addend addends[PLANES * LINES][MOST];
                SILT_UNROLL
                for (int at = 0; at < PLANES * LINES * MOST; at++) {
                    const int next = at / MOST, k = at % MOST;
                    Real quanta = own_weights[next / LINES] * line_weights[next % LINES] * line[k];
                    if (Kind == SILT_RELATIVE_2 && k < width)
                        quanta = silt_in_quanta(quanta, tile.exponent(c, node + k));
                    addends[next][k] = Tile<Kind>::from_quanta(quanta);
                    if constexpr (Plain && Width == 4)
                        if (is_faint_in_cubic(i, j + next, k))
                            addends[next][k].words[0] = round_small(quanta);
                }
                const auto start = [&](int next) {
                    return node + (next / LINES * extent + next % LINES) * extent;
                };
                tile.template add<PLANES * LINES>(c, start, addends, width);
                if (!silt_has_axis(&geometry, 1))
                    break;
            }
            if (!silt_has_axis(&geometry, 0))
                break;
        }
    }
}

template <silt_kind Kind, class Exponent>
SILT_ON_GPU auto place_particle(const silt_job &job, int components, const silt_row &row, int node,
                                Exponent exponent) {
    using Real = typename Tile<Kind>::Real;
    Particle<Real> particle;
    particle.node = node;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        particle.offsets[axis] = (Real)row.spots[axis].offset;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++) {
        particle.terms[c] = (Real)silt_decode_real(row.terms[c], job.rows.term_type);
        if (silt_kind_scales(Kind) && c < components)
            particle.terms[c] = silt_in_quanta(particle.terms[c], exponent(c));
    }
    return particle;
}

// A width of 0 is the general kernel: any width, and a tile that may lie in global memory.
// The plain kernels take all components in one pass, and only binned rows, which are all valid.
template <silt_form Form, silt_kind Kind, int Width, int Components = 0, bool Spots = false>
__global__ void __launch_bounds__(FULL_BLOCK)
    grid_kernel(silt_job job, silt_schedule schedule, silt_pass pass, TileStore store) {
    silt_assume_form(&job, Form);
    silt_assume_still(&job);
    silt_assume_kind(&job, Kind);
    silt_assume_width(&job, Form, Width);
    silt_assume_values(&job, Components);
    pass.components = Components > 0 ? Components : pass.components;
    store.replica_shift = 0;
    if (Spots)
        schedule.tiling.nodes = silt_region_nodes(&job.geometry);
    store.deals &= Width > 2;
    Tile<Kind> tile(job, schedule, pass, store, Width == 0 ? tile_memory(store) : dynamic_shared());
    Dealer<typename Tile<Kind>::Real> dealer(dynamic_shared() + store.tile_bytes, pass.components,
                                             store.deals);
    tile.run([&](const silt_piece &piece) {
        const int rows = (int)(piece.end - piece.begin);
        using Rows = Reader<Form, Form == SILT_PLAIN_GRID ? 3 + Components : 0>;
        std::conditional_t<Spots, SpotReader, Rows> reader(job, store, piece);
        uint32_t exponents[SILT_GROUP] = {}; // of a tile's only region
        SILT_FOR_UP_TO (c, Spots ? Components : 0, SILT_GROUP)
            exponents[c] = tile.exponent(c, 0);
        bool deals = store.deals;
        // Dealing needs the whole block to stay in the loop.
        for (int own = thread_number(); own - (Width > 2 ? thread_number() : 0) < rows;
             own += block_threads()) {
            int region, node;
            const silt_row row =
                reader.take(job, piece.tile << schedule.tiling.shift, region, node);
            const bool used = Form == SILT_PLAIN_GRID || row.verdict == SILT_USED;
            auto particle = place_particle<Kind>(
                job, pass.components, row, used && (Width <= 2 || own < rows) ? node : -1,
                [&](int c) { return Spots ? exponents[c] : tile.exponent(c, used ? region : 0); });
            reader.fetch(own + block_threads());
            if (Width > 2 && deals && own == thread_number())
                deals = !is_dealt(particle.node);
            if (Width > 2 && deals)
                dealer.deal(particle);
            if (Width > 2 ? particle.node < 0 : !used)
                continue;
            if constexpr (Kind == SILT_COUNTER || Kind == SILT_EXTREME) {
                typename Tile<Kind>::Addend addends[SILT_GROUP];
                SILT_UNROLL
                for (int c = 0; c < SILT_GROUP; c++)
                    addends[c] = tile.from_term(row.terms[c], 0);
                tile.add_components(particle.node, addends, pass.components);
            } else {
                spread<Kind, Width, Form == SILT_PLAIN_GRID>(job.geometry, tile, pass.components,
                                                             particle);
            }
        }
    });
}

template <bool Spots, int Width> TileKernel common_grid_kernel(int components) {
    return components == 1   ? grid_kernel<SILT_PLAIN_GRID, SILT_FIXED_1, Width, 1, Spots>
           : components == 2 ? grid_kernel<SILT_PLAIN_GRID, SILT_FIXED_1, Width, 2, Spots>
           : components == 3 ? grid_kernel<SILT_PLAIN_GRID, SILT_FIXED_1, Width, 3, Spots>
                             : grid_kernel<SILT_PLAIN_GRID, SILT_FIXED_1, Width, 4, Spots>;
}

template <bool Spots> TileKernel common_grid_kernel(const silt_job &job) {
    const int width = job.geometry.width, components = job.rows.components;
    return width == 1   ? common_grid_kernel<Spots, 1>(components)
           : width == 2 ? common_grid_kernel<Spots, 2>(components)
           : width == 3 ? common_grid_kernel<Spots, 3>(components)
                        : common_grid_kernel<Spots, 4>(components);
}

} // namespace silt

#endif
