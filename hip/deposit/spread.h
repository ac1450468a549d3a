// Spreads particles onto the tiles of a grid, a thread a particle. The files spread_*.hip compile
// these kernels side by side.
#ifndef SILT_HIP_DEPOSIT_SPREAD_H
#define SILT_HIP_DEPOSIT_SPREAD_H

#include "deposit/numerics/shapes.h"
#include "banks.h"
#include "reader.h"
#include "tile.h"

namespace silt {

// Converting is an eighth as fast as adding. Below 2^22, adding this rounds to the same integer.
SILT_ON_GPU int32_t round_small(float quanta) {
    return (int32_t)(silt_float_bits(quanta + 0x1.8p23F) - silt_float_bits(0x1.8p23F));
}

// Two of a cubic's outer weights bring any term below 2^22.
SILT_ON_GPU bool is_small_in_cubic(int i, int j, int k) {
    return (i % 3 == 0) + (j % 3 == 0) + (k % 3 == 0) >= 2;
}

// With `Unrolled` the shape is a spline and the components are known, so more adds go together.
template <silt_kind Kind, int Width, bool Unrolled, class Real>
SILT_ON_GPU void spread(const silt_geometry &shape, Tile<Kind> &tile, int components,
                        Particle<Real> particle) {
    constexpr int MOST = Width != ANY ? Width : SILT_MAX_WIDTH;
    constexpr int PLANES_UNROLLED = Width > 1 && Width <= 4 ? MOST : 1;
    constexpr int LINES_UNROLLED = Width > 1 ? MOST : 1;
    constexpr int LINES = Unrolled && Width > 1 && Width < 4 ? MOST : 1; // at a time
    constexpr int COMPONENTS_UNROLLED = Unrolled && Width == 2 ? SILT_GROUP : 1;
    constexpr int PLANES = Unrolled && Width == 2 && Kind == SILT_FIXED_1 ? 2 : 1;
    const int width = shape.width, extent = silt_region_extent(width);
    Real weights[3][SILT_MAX_WIDTH];
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        find_weights<Width>(shape, axis, particle.offsets[axis], weights[axis]);
#pragma unroll COMPONENTS_UNROLLED
    for (int c = 0; c < components; c++) {
        const Real term = take_first(particle.terms);
        // Or clang multiplies two axes' weights before this loop, and spills the products.
        if constexpr (SPILLS_SOONER && Unrolled && Width > 2) {
            SILT_UNROLL
            for (int j = 0; j < MOST; j++)
                weights[1][j] = finished(weights[1][j]);
        }
        Real line[MOST];
        SILT_UNROLL
        for (int k = 0; k < MOST; k++)
            line[k] = weights[2][k] * term;
#pragma unroll PLANES_UNROLLED
        for (int i = 0; i < width; i += PLANES) {
            Real own_weights[PLANES];
            SILT_UNROLL
            for (int p = 0; p < PLANES; p++)
                own_weights[p] = pick<MOST>(weights[0], i + p);
#pragma unroll LINES_UNROLLED
            for (int j = 0; j < width; j += LINES) {
                const int node = particle.node + (i * extent + j) * extent;
                Real line_weights[LINES];
                SILT_UNROLL
                for (int next = 0; next < LINES; next++)
                    line_weights[next] = pick<MOST>(weights[1], j + next);
                typename Tile<Kind>::Addend addends[PLANES * LINES][MOST];
                SILT_UNROLL
                for (int at = 0; at < PLANES * LINES * MOST; at++) {
                    const int next = at / MOST, k = at % MOST;
                    const Real quanta =
                        own_weights[next / LINES] * line_weights[next % LINES] * line[k];
                    addends[next][k] = Tile<Kind>::from_quanta(quanta);
                    if constexpr (Unrolled && Width == 4)
                        if (is_small_in_cubic(silt_has_axis(&shape, 0) ? i : 1, j + next, k))
                            addends[next][k].words[0] = round_small(quanta);
                }
                const auto start = [&](int next) {
                    return node + (next / LINES * extent + next % LINES) * extent;
                };
                // NOLINTBEGIN(bugprone-branch-clone): they are the same for one line at a time
                if (LINES > 1 && !silt_has_axis(&shape, 1))
                    tile.template add<1>(c, start, addends, width);
                else if (PLANES == 1 || silt_has_axis(&shape, 0))
                    tile.template add<PLANES * LINES>(c, start, addends, width);
                else
                    tile.template add<LINES>(c, start, addends, width);
                // NOLINTEND(bugprone-branch-clone)
                if (!silt_has_axis(&shape, 1))
                    break;
            }
            if (!silt_has_axis(&shape, 0))
                break;
        }
    }
}

// A row, and where its stencil starts. Its region counts within the tile.
struct LocatedRow {
    Terms terms;
    double offsets[3];
    int region, node;
};

template <class Rows> class LocatingReader : public Reader<Rows> {
  public:
    using Reader<Rows>::Reader;

    SILT_ON_GPU LocatedRow take_located(const Grid &grid, const silt_geometry &shape,
                                        int32_t first_region) {
        const silt_raw_row raw = this->take();
        const Location location = grid.locate(this->rows, raw);
        LocatedRow row = {this->terms(grid, raw), {}, grid.region_of(location) - first_region, 0};
        row.terms.verdict =
            this->binned ? SILT_USED : silt_worse(row.terms.verdict, location.verdict);
        row.node = row.region * silt_region_nodes(&shape) +
                   silt_coordinates_node(shape.width, location.coordinates);
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            row.offsets[axis] = location.coordinates[axis].offset;
        return row;
    }
};

// For a plan, whose positions are located already, in tiles of one region.
template <class Rows> class PlanReader {
  public:
    const int count;
    const silt_rows rows;

    SILT_ON_GPU PlanReader(const silt_rows &given, const Source &, bool, int64_t begin, int64_t end)
        : count((int)(end - begin)), rows(Rows::known(given)),
          coordinates(coordinates_in(given.coordinates, given.count)), begin((uint32_t)begin) {
        fetch(thread_number());
    }

    SILT_ON_GPU void fetch(int row) {
        const uint32_t place = begin + min(row, count - 1);
        SILT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            offsets[axis] = coordinates.offsets[place][axis];
        node = coordinates.nodes[place];
        raw = silt_rows_load(&rows, place);
    }

    SILT_ON_GPU LocatedRow take_located(const Grid &, const silt_geometry &, int32_t) const {
        return {read_terms(rows, raw), {offsets[0], offsets[1], offsets[2]}, 0, node};
    }

  private:
    const Coordinates coordinates;
    const uint32_t begin;
    float offsets[3];
    int node;
    silt_raw_row raw;
};

// Rows whose layout fixes their records have a spline. Rows without keys are a plan's. With any
// width, the tile may lie in global memory.
template <class Rows, silt_kind Kind, int Width>
__global__ void SILT_BOUNDS(most_spreading_threads(Kind), 1)
    spread_kernel(Grid grid, Reduction reduction, Tiles tiles, Pass pass) {
    await_earlier_work();
    using Real = typename Tile<Kind>::Real;
    constexpr bool PLANNED = Rows::KEYS == 0, SORTS = Width > 2;
    constexpr bool IN_PASSES = Rows::FIXES_RECORD && (PLANNED || Rows::KEYS == 3) &&
                               takes_passes(Kind, Width, Rows::COMPONENTS);
    constexpr bool KEEPS_EXPONENTS = PLANNED && !IN_PASSES; // in registers
    // A wide stencil needs the registers that the next row would wait in, and dwarfs its load.
    constexpr bool LOADS_AHEAD = Width != ANY && Width <= 5;
    // It is that already. Saying so helps nvcc, but has clang copy the argument to scratch memory.
    if (!SPILLS_SOONER && (Kind == SILT_FIXED_2 || Kind == SILT_SUM_64))
        reduction.rows.term_type = SILT_FLOAT64;
    const silt_geometry shape =
        grid.shape<Width>(PLANNED ? 3 : Rows::known(reduction.rows).key_count, Rows::FIXES_RECORD);
    const int components = Rows::FIXES_RECORD && !IN_PASSES ? Rows::COMPONENTS : pass.components;
    const int nodes = PLANNED ? silt_region_nodes(&shape) : tiles.workload.tiles.tiling.nodes;
    const bool binned = tiles.source.is_binned();
    Tile<Kind> tile(reduction, tiles, pass, {components, nodes, 0},
                    Width == ANY ? tile_memory(tiles) : dynamic_shared());
    BankSort<Real> banks(dynamic_shared() + tiles.tile_bytes, components,
                         SORTS && tiles.sorts_by_bank);
    const auto fill = [&](const Piece &piece, const silt_rows &given) {
        std::conditional_t<PLANNED, PlanReader<Rows>, LocatingReader<Rows>> reader(
            given, tiles.source, binned, piece.begin, piece.end);
        tile.ready();
        uint32_t exponents[SILT_GROUP] = {}; // of a tile's only region
        SILT_FOR_UP_TO (c, KEEPS_EXPONENTS ? components : 0, SILT_GROUP)
            exponents[c] = tile.exponent(c, 0);
        bool sorts = tiles.sorts_by_bank;
        const auto step = [&](int own) {
            if (!LOADS_AHEAD)
                reader.fetch(own + block_threads());
            return own + block_threads();
        };
        // Sorting needs the whole block to stay in the loop.
        for (int own = thread_number(); own - (SORTS ? thread_number() : 0) < reader.count;
             own = step(own)) {
            LocatedRow row = reader.take_located(grid, shape, piece.tile * tiles.region_step);
            // The host has turned the columns to the pass's first, but a record is read whole.
            SILT_FOR_UP_TO (c, IN_PASSES && !PLANNED && binned ? pass.first : 0, SILT_GROUP - 1)
                take_first(row.terms.bits);
            const bool used = row.terms.verdict == SILT_USED && (!SORTS || own < reader.count);
            const silt_type type = reader.rows.term_type;
            bool faint = false, bright = !Tile<Kind>::FIXED;
            Particle<Real> particle = {
                row.node, {(Real)row.offsets[0], (Real)row.offsets[1], (Real)row.offsets[2]}, {}};
            SILT_FOR_UP_TO (c, silt_kind_scales(Kind) ? components : 0, SILT_GROUP) {
                const uint32_t exponent = Rows::TERMS == 0 ? SILT_BIAS
                                          : KEEPS_EXPONENTS
                                              ? exponents[c]
                                              : tile.exponent(c, used ? row.region : 0);
                particle.terms[c] = tile.in_quanta(row.terms.bits[c], type, exponent, faint);
                bright |= components > 1 || particle.terms[c] != 0;
            }
            if (LOADS_AHEAD)
                reader.fetch(own + block_threads());
            if (__builtin_expect(faint && used, 0)) {
                uint32_t left_out = 0;
                SILT_FOR_UP_TO (c, components, SILT_GROUP)
                    left_out |= (uint32_t)(particle.terms[c] == 0) << c;
                tile.note_faint(own, left_out);
            }
            particle.node = used && bright ? particle.node : -1;
            if (SORTS && sorts && own == thread_number())
                sorts = !is_in_bank_order(particle.node);
            if (SORTS && sorts)
                banks.sort(particle);
            if (SORTS ? particle.node < 0 : !(used && bright))
                continue;
            if constexpr (Kind == SILT_COUNTER || Kind == SILT_EXTREME) {
                typename Tile<Kind>::Addend addends[SILT_GROUP];
                SILT_UNROLL
                for (int c = 0; c < SILT_GROUP; c++)
                    addends[c] = tile.from_term(row.terms.bits[c], type, 0, faint);
                tile.add_components(particle.node, addends);
            } else {
                spread<Kind, Width, Rows::FIXES_RECORD>(shape, tile, components, particle);
            }
        }
    };
    tile.run([&](const Piece &piece) {
        if constexpr (Width == 1 || Width == 2)
            unswitch<Rows>(reduction.rows, binned,
                           [&](const silt_rows &given) { fill(piece, given); });
        else
            fill(piece, reduction.rows);
    });
}

template <silt_kind Kind, int Width> struct SpreadKernels {
    template <class Rows> static TileKernel<Grid> of() { return spread_kernel<Rows, Kind, Width>; }
};

} // namespace silt

#endif
