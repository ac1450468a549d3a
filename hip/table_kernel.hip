// Accumulates a share's rows, by index, into tiles.
#include "tile.h"

namespace silt {
namespace {

// With several features, up to this many threads share a row, so that its indices load together.
constexpr int ROW_TEAM_SHIFT = 3;

template <silt_kind Kind> struct Filler {
    const silt_job &job;
    Tile<Kind> &tile;
    silt_table_window window;
    int components, replica_shift, team_shift;
    uint32_t exponents[SILT_GROUP];

    SILT_ON_GPU void add_row(const silt_raw_row &raw, int64_t index, silt_tally &tally) {
        const silt_row row = silt_row_terms(&job, &raw);
        typename Tile<Kind>::Addend addends[SILT_GROUP];
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            if (c < components)
                addends[c] = tile.from_term(row.terms[c], exponents[c]);
        const int team = 1 << team_shift;
#pragma unroll 1
        for (int32_t feature = window.first_feature + (thread_number() & (team - 1));
             feature < window.end_feature; feature += team) {
            int64_t bin;
            const silt_verdict verdict =
                silt_worse(row.verdict, job.table.features == 1
                                            ? silt_table_locate(&job, raw.keys[2], &bin)
                                            : silt_feature_locate(&job, index, feature, &bin));
            if (verdict != SILT_USED) {
                silt_tally_note(&tally, &job, verdict, index);
                continue;
            }
            const int cell = silt_table_node(&job, &window, feature, bin) << replica_shift |
                             (thread_number() & ((1 << replica_shift) - 1));
            SILT_UNROLL
            for (int c = 0; c < SILT_GROUP; c++)
                if (c < components)
                    tile.add(c, cell, addends[c]);
        }
    }
};

template <silt_form Form, silt_kind Kind, int Depth, int Components = 0>
__global__ void __launch_bounds__(FULL_BLOCK)
    kernel(silt_job job, silt_schedule schedule, silt_pass pass, TileStore store) {
    silt_assume_form(&job, Form);
    silt_assume_kind(&job, Kind);
    silt_assume_values(&job, Components);
    if (Kind == SILT_COUNTER || Components > 0)
        pass.components = job.rows.components = Components > 0 ? Components : 1;
    const int team_shift =
        job.table.features == 1 ? 0 : min(31 - __clz(schedule.tiling.features), ROW_TEAM_SHIFT);
    const int teams = block_threads() >> team_shift;
    Tile<Kind> tile(job, schedule, pass, store, dynamic_shared());
    silt_tally tally = {};
    tile.run([&](const silt_piece &piece) {
        Filler<Kind> filler = {job,
                               tile,
                               silt_table_window_of(&job, &schedule.tiling, piece.tile),
                               pass.components,
                               store.replica_shift,
                               team_shift,
                               {}};
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            filler.exponents[c] = c < pass.components ? tile.exponent(c, 0) : 0;
        const int rows = (int)(piece.end - piece.begin);
        for (int first = thread_number() >> team_shift; first < rows; first += Depth * teams) {
            silt_raw_row raws[Depth];
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                raws[d] = silt_rows_load(&job.rows, piece.begin + min(first + d * teams, rows - 1));
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                if (first + d * teams < rows)
                    filler.add_row(raws[d], piece.begin + first + d * teams, tally);
        }
    });
    record_tally(job.audit, tally);
}

} // namespace

TileKernel table_kernel(const silt_job &job) {
    const bool plain = silt_form_of(&job) == SILT_PLAIN_TABLE;
    const int plain_values = plain && job.rows.has_values ? job.rows.components : 0;
    switch (job.kind) {
    case SILT_COUNTER:
        return plain ? kernel<SILT_PLAIN_TABLE, SILT_COUNTER, 8>
                     : kernel<SILT_ANY_TABLE, SILT_COUNTER, 4>;
    case SILT_FIXED_2:
        return plain_values == 1   ? kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, 8, 1>
               : plain_values == 3 ? kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, 4, 3>
                                   : kernel<SILT_ANY_TABLE, SILT_FIXED_2, 1>;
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
