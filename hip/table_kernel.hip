// Accumulates a piece's rows, each with one index, into a tile.
#include "reader.h"
#include "table_tile.h"

namespace silt {
namespace {

// A thread has `Depth` rows in flight. With `Pairs`, it picks the pass's two terms itself.
template <silt_form Form, silt_kind Kind, int Depth, int Values = ANY_VALUES, bool Pairs = false>
__global__ void __launch_bounds__(FULL_BLOCK, 1)
    kernel(silt_job job, silt_schedule schedule, silt_pass pass, TileStore store) {
    assume_table<Form, Kind, Values>(job, pass);
    if (Pairs)
        pass.components = Values == 4 || pass.first == 0 ? 2 : 1;
    job.table.features = 1;
    Tile<Kind> tile(job, schedule, pass, store, dynamic_shared());
    SharedTally tally;
    tile.run([&](const silt_piece &piece) {
        const TableTile<Kind> table(job, schedule, pass, store, tile, piece);
        const auto add_row = [&](const silt_raw_row &raw, int own) {
            silt_row row = silt_row_terms(&job, &raw);
            SILT_FOR_UP_TO (c, Pairs && pass.first > 0 ? Values - 2 : 0, 2)
                row.terms[c] = row.terms[c + 2];
            int64_t bin;
            const silt_verdict located = silt_table_locate(&job, raw.keys[2], &bin);
            if (__builtin_expect(located == SILT_USED && row.verdict == SILT_USED, 1))
                tile.add_components(table.cell_of(0, bin), table.addends_of(row).components,
                                    pass.components);
            else
                tally.note(job, silt_worse(row.verdict, located), piece.begin + own);
        };
        const PieceRows<Form> rows(job, store, piece);
        const int threads = block_threads();
        int first = thread_number();
        for (; first + (Depth - 1) * threads < rows.count; first += Depth * threads) {
            silt_raw_row raws[Depth];
            uint32_t places[Depth];
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                places[d] = rows.place_of(first + d * threads);
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                raws[d] = rows.load(places[d]);
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                add_row(raws[d], first + d * threads);
        }
        SILT_ROLLED
        for (; Depth > 1 && first < rows.count; first += threads)
            add_row(rows.load(rows.place_of(first)), first);
    });
    tally.record(job.audit);
}

} // namespace

bool sums_in_pairs(const silt_job &job, int pass_components) {
    return job.kind == SILT_FIXED_2 && job.table.features == 1 && pass_components == 2 &&
           (sums_plainly(job, 3, 3) || sums_plainly(job, 4, 4));
}

TileKernel table_kernel(const silt_job &job, int pass_components) {
    if (sums_in_pairs(job, pass_components))
        return job.rows.components == 3 ? kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, 3, 3, true>
                                        : kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, 3, 4, true>;
    switch (job.kind) {
    case SILT_COUNTER:
        return counts_plainly(job) ? kernel<SILT_PLAIN_TABLE, SILT_COUNTER, 10, NO_VALUES>
                                   : kernel<SILT_ANY_TABLE, SILT_COUNTER, 4>;
    case SILT_FIXED_2:
        return sums_plainly(job, pass_components, 3) ? kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, 3, 3>
               : sums_plainly(job, pass_components, 1)
                   ? kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, 6, 1>
                   : kernel<SILT_ANY_TABLE, SILT_FIXED_2, 2, NARROW_VALUES>;
    case SILT_FIXED_3:
        return kernel<SILT_ANY_TABLE, SILT_FIXED_3, 1>;
    case SILT_INTEGER:
        return kernel<SILT_ANY_TABLE, SILT_INTEGER, 1>;
    case SILT_SUM_32:
        return kernel<SILT_ANY_TABLE, SILT_SUM_32, 2>;
    case SILT_SUM_64:
        return kernel<SILT_ANY_TABLE, SILT_SUM_64, 1>;
    default:
        return kernel<SILT_ANY_TABLE, SILT_EXTREME, 2>;
    }
}

} // namespace silt
