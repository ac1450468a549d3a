// Spreads Esirkepov's current of moving particles onto tiles, a thread a particle.
#include "deposit/numerics/current.h"
#include "reader.h"
#include "tile.h"

namespace silt {
namespace {

// Returns whether a term is faint.
template <silt_kind Kind, class Path>
SILT_ON_GPU bool spread_current(const Current &current, const Pass &pass, Tile<Kind> &tile,
                                const Location &location, const Terms &row, silt_type type,
                                int region) {
    using Real = typename Tile<Kind>::Real;
    const silt_geometry &geometry = current.geometry;
    Path paths[3];
    int strides[3];
    const int first = region * silt_region_nodes(&geometry) +
                      silt_coordinates_node(geometry.width, location.coordinates) +
                      silt_current_paths(&geometry, &current.motion, location.coordinates, row.bits,
                                         type, paths, strides);
    uint64_t terms[3] = {row.bits[0], row.bits[1], row.bits[2]};
    bool faint = false;
    SILT_ROLLED
    for (int c = -pass.first; c < pass.components; c++) {
        const uint64_t bits = take_first(terms);
        const Real term = c < 0 ? 0 : tile.in_quanta(bits, type, tile.exponent(c, region), faint);
        SILT_FOR_UP_TO (j, term == 0 ? 0 : paths[1].nodes, SILT_MAX_PATH_NODES) {
            SILT_FOR_UP_TO (k, paths[2].nodes, SILT_MAX_PATH_NODES) {
                Real line[SILT_MAX_PATH_WIDTH];
                typename Tile<Kind>::Addend addends[SILT_MAX_PATH_WIDTH];
                silt_paths_line(paths, j, k, line);
                SILT_UNROLL
                for (int i = 0; i < SILT_MAX_PATH_WIDTH; i++)
                    addends[i] = Tile<Kind>::from_quanta(line[i] * term);
                tile.template add<1>(
                    c, [&](int) { return first + j * strides[1] + k * strides[2]; }, &addends,
                    paths[0].faces, strides[0]);
            }
        }
        silt_paths_rotate(paths, strides);
    }
    return faint;
}

template <silt_kind Kind, class Path>
__global__ void SILT_BOUNDS(HALF_BLOCK, 1)
    current_kernel(Current current, Reduction reduction, Tiles tiles, Pass pass) {
    await_earlier_work();
    const silt_type type = reduction.rows.term_type =
        silt_kind_is_narrow(Kind) ? SILT_FLOAT32 : SILT_FLOAT64;
    Tile<Kind> tile(reduction, tiles, pass, {pass.components, tiles.workload.tiles.tiling.nodes, 0},
                    tile_memory(tiles));
    tile.run([&](const Piece &piece) {
        const TileRows<AnyRows> rows(reduction.rows, tiles.source, tiles.source.is_binned(),
                                     piece.begin, piece.end);
        tile.ready();
        for (int own = thread_number(); own < rows.count; own += block_threads()) {
            const silt_raw_row raw = rows.read(rows.place_of(own));
            const Terms terms = rows.terms(current, raw);
            const Location location = current.locate(rows.rows, raw);
            if (silt_worse(terms.verdict, location.verdict) != SILT_USED)
                continue;
            const int region = current.region_of(location) - piece.tile * tiles.region_step;
            const bool out_of_range = isnan(silt_decode_real(terms.bits[0], type));
            if (out_of_range ||
                spread_current<Kind, Path>(current, pass, tile, location, terms, type, region))
                tile.note_faint(own);
        }
    });
}

} // namespace

TileKernel<Current> choose_current_kernel(silt_kind kind) {
    switch (kind) {
    case SILT_FIXED_1:
        return current_kernel<SILT_FIXED_1, silt_path_f32>;
    case SILT_FIXED_2:
        return current_kernel<SILT_FIXED_2, silt_path_f64>;
    case SILT_SUM_32:
        return current_kernel<SILT_SUM_32, silt_path_f32>;
    default:
        return current_kernel<SILT_SUM_64, silt_path_f64>;
    }
}

} // namespace silt
