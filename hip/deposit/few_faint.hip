// Sums a grid's faint terms where a tile has few, to the same bits as faint.hip. No work is spent
// on the cells that they miss: a block takes several tiles' lists at once, works out their
// contributions, and finds those to the same cell by hashing.
#include "faint_lists.h"
#include "pieces.h"
#include "stencils.h"

namespace silt {
namespace {

constexpr uint32_t NONE = ~0U;
constexpr int NODE_BITS = 22;
constexpr unsigned MOST_BLOCKS_A_LIST = 32;

// The first contribution to a cell claims an entry of the hash table, and the others chain
// themselves to it. A warp waits for its longest search, so the table stays at least half empty.
constexpr int LEAST_ENTRIES_EACH = 2, MOST_ENTRIES_EACH = 8;

// In shared memory.
struct Contributions {
    double *parts;
    uint32_t *ends;  // by list: the terms of it and of those before
    uint32_t *cells; // a list, and in the lowest bits a node
    uint32_t *links, *table;

    static int room_in(size_t bytes) {
        const size_t each = sizeof(double) + (2 + LEAST_ENTRIES_EACH) * sizeof(uint32_t);
        const int64_t most = 32LL * ROW_BLOCK; // a thread notes its claims in one word
        return (int)silt_min((int64_t)((bytes - HALF_BLOCK * sizeof(uint32_t)) / each), most);
    }

    SILT_ON_GPU explicit Contributions(int room)
        : parts(reinterpret_cast<double *>(dynamic_shared())),
          ends(reinterpret_cast<uint32_t *>(parts + room)), cells(ends + HALF_BLOCK),
          links(cells + room), table(links + room) {}
};

template <int Width, class Rows> class FewFaint {
  public:
    SILT_ON_GPU FewFaint(const Grid &grid, const Reduction &reduction, const Tiles &tiles,
                         const Pass &pass, int stencil)
        : grid(grid), reduction(reduction), tiles(tiles), pass(pass), stencil(stencil),
          all((int)tiles.faint.most_few * stencil) {}

    // Each thread brings one list. They lie a launch's blocks apart, which spreads out a crowd.
    SILT_ON_GPU void take_lists(int64_t first, int64_t end) {
        first_list = first;
        uint32_t total;
        const int64_t own = list_number(thread_number());
        const uint32_t length = own < end ? tiles.faint.few[own] : 0;
        const uint32_t own_end = block_sum_before(length, &total) + length;
        all.ends[thread_number()] = own_end;
        for (uint32_t begin = 0; begin < total;) {
            const int lists = __syncthreads_count(own_end <= begin + tiles.faint.most_few);
            const int terms = (int)(all.ends[lists - 1] - begin);
            contribute(begin, terms);
            __syncthreads();
            uint32_t claims = 0, bit = 1;
            for (int at = thread_number(); at < terms * stencil; at += block_threads(), bit *= 2)
                claims |= claim(at, (uint32_t)entries_for(terms)) ? bit : 0;
            __syncthreads();
            for (; claims; claims &= claims - 1)
                deliver(thread_number() + (__ffs((int)claims) - 1) * block_threads());
            begin += terms;
        }
    }

  private:
    SILT_ON_GPU int nodes() const { return tiles.workload.tiles.tiling.nodes; }
    SILT_ON_GPU int64_t list_number(int list) const {
        return first_list + (int64_t)list * gridDim.x;
    }

    SILT_ON_GPU int entries_for(int terms) const {
        return min(MOST_ENTRIES_EACH * terms, LEAST_ENTRIES_EACH * (int)tiles.faint.most_few) *
               stencil;
    }

    // The search follows a sequence that takes every 32-bit value in turn.
    SILT_ON_GPU bool claim(int own, uint32_t entries) const {
        const uint32_t cell = all.cells[own];
        if ((cell & (gridDim.y - 1)) != blockIdx.y)
            return false;
        for (uint32_t hash = cell * GOLDEN_RATIO;; hash = hash * 1664525 + 1013904223) {
            const uint32_t first =
                atomicCAS(&all.table[__umulhi(hash, entries)], NONE, (uint32_t)own);
            if (first == NONE)
                return true;
            if (all.cells[first] == cell) {
                all.links[own] = atomicExch(&all.links[first], (uint32_t)own);
                return false;
            }
        }
    }

    SILT_ON_GPU int list_of(uint32_t term) const {
        int list = 0;
        for (int step = block_threads() / 2; step > 0; step /= 2)
            list += all.ends[list + step - 1] <= term ? step : 0;
        return list;
    }

    SILT_ON_GPU void contribute(uint32_t begin, int terms) const {
        const int team = Cloud<Width>::team(grid);
        for (int at = thread_number(); at < entries_for(terms); at += block_threads())
            all.table[at] = NONE;
        for (int item = thread_number(); item < terms * team; item += block_threads()) {
            const uint32_t term = begin + item / team;
            const int list = list_of(term);
            uint64_t slot = list_number(list);
            const int c = (int)take_digit(slot, pass.components);
            const int32_t tile = silt_tile_of(&tiles.workload.tiles, (int32_t)slot);
            const FaintLists lists = FaintLists::of(tiles, (int32_t)slot);
            const TileRows<Rows> rows(reduction.rows, tiles.source, tiles.source.is_binned(),
                                      lists.begin, lists.end);
            const auto place =
                rows.place_of((int)lists.list(c)[term - (list > 0 ? all.ends[list - 1] : 0)]);
            const silt_raw_row raw = rows.read(place);
            Cloud<Width> cloud(grid, tiles, rows, raw, place, tile);
            double wide[SILT_GROUP];
            rows.widen(rows.terms(grid, raw), place, wide);
            cloud.prepare(tile * tiles.region_step, wide);
            int at = item;
            cloud.spread(pick<ANY>(wide, pass.first + c), {item % team, team},
                         [&](int node, const auto &parts) {
                             SILT_UNROLL
                             for (size_t k = 0; k < sizeof parts / sizeof *parts; k++) {
                                 all.parts[at] = parts[k];
                                 all.links[at] = NONE;
                                 all.cells[at] = (uint32_t)(list << NODE_BITS | node) + (uint32_t)k;
                                 at += terms * team;
                             }
                         });
        }
    }

    SILT_ON_GPU void deliver(int first) const {
        const uint32_t cell = all.cells[first];
        const double sum = sum_relative_cell(
            silt_relative_kind(reduction.rows.term_type), reduction.scale, [&](auto visit) {
                for (uint32_t at = (uint32_t)first; at != NONE; at = all.links[at])
                    visit(all.parts[at]);
            });
        uint64_t slot = list_number((int)(cell >> NODE_BITS));
        const uint64_t c = take_digit(slot, pass.components), node = cell & ((1 << NODE_BITS) - 1);
        const int size = silt_partial_size(reduction.kind);
        add_to_partial(pass.partials + ((slot * nodes() + node) * pass.components + c) * size, size,
                       sum);
    }

    const Grid &grid;
    const Reduction &reduction;
    const Tiles &tiles;
    const Pass &pass;
    const int stencil; // its nodes
    const Contributions all;
    int64_t first_list = 0;
};

// Stencils of any width need the registers.
template <int Width> constexpr int THREADS_OF = Width == ANY ? ROW_BLOCK : HALF_BLOCK;

template <int Width, class Rows>
__global__ void SILT_BOUNDS(THREADS_OF<Width>, 2)
    few_faint_kernel(Grid grid, Reduction reduction, Tiles tiles, Pass pass, int stencil) {
    await_earlier_work();
    const int64_t lists = (int64_t)silt_slots(&tiles.workload.tiles) * pass.components;
    if (!pass.progress->has_few_faint || lists == 0)
        return;
    if (grid_thread() == 0)
        note_route(reduction.reporting, SILT_ROUTE_FAINT_TERMS);
    FewFaint<Width, Rows> few(grid, reduction, tiles, pass, stencil);
    for (int64_t first = blockIdx.x; first < lists; first += grid_threads())
        few.take_lists(first, lists);
}

// With few terms, most of the time goes on fetching instructions, and these rows need far fewer.
using PlainRows = std::conditional_t<FEWER_KERNELS, AnyRows, Layout<4, ANY, SILT_FLOAT32, ANY>>;

template <int Width> auto kernel_for(const silt_rows &rows) {
    return PlainRows::fits(rows) ? few_faint_kernel<Width, PlainRows>
                                 : few_faint_kernel<Width, AnyRows>;
}

} // namespace

uint32_t most_few_faint(const silt_queue *queue, const silt_geometry &geometry) {
    return (uint32_t)(Contributions::room_in(half_shared(queue)) / stencil_nodes(geometry));
}

silt_status add_few_faint(const silt_queue *queue, const Grid &grid, const Reduction &reduction,
                          const Tiles &tiles, const Pass &pass) {
    const int width =
        !silt_is_spline(&grid.geometry) || grid.geometry.width > 4 ? ANY : grid.geometry.width;
    const auto kernel = width == 1   ? kernel_for<1>(reduction.rows)
                        : width == 2 ? kernel_for<2>(reduction.rows)
                        : width == 3 ? kernel_for<3>(reduction.rows)
                        : width == 4 ? kernel_for<4>(reduction.rows)
                                     : few_faint_kernel<ANY, AnyRows>;
    const int64_t lists = (int64_t)tiles.workload.tiles.tiling.tiles * pass.components;
    // Where lists are few, several blocks take each, and share out its cells.
    dim3 blocks((unsigned)silt_min(lists, 2LL * queue->multiprocessors));
    while (blocks.y < MOST_BLOCKS_A_LIST && lists * blocks.y <= queue->multiprocessors)
        blocks.y *= 2;
    return launch(queue, kernel,
                  {blocks, width == ANY ? THREADS_OF<ANY> : THREADS_OF<1>, half_shared(queue)},
                  grid, reduction, tiles, pass, stencil_nodes(grid.geometry));
}

} // namespace silt
