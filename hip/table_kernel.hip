// Accumulates a share's rows, by index, into tiles.
#include "tile.h"

namespace silt {
namespace {

// With several features a team of threads shares a row, so that its indices load together.
constexpr int TEAM_SHIFT = 3, FEATURES_A_THREAD = 4;

template <silt_kind Kind, bool Features> struct Filler {
    using Addend = typename Tile<Kind>::Addend;

    const silt_job &job;
    Tile<Kind> &tile;
    silt_tally &tally;
    silt_table_window window;
    int components, replica_shift, team;
    uint32_t exponents[SILT_GROUP];

    SILT_ON_GPU void add_key(uint64_t key, int32_t feature, silt_verdict terms_verdict,
                             const Addend (&addends)[SILT_GROUP], int64_t index) {
        int64_t bin;
        const silt_verdict verdict = silt_worse(terms_verdict, silt_table_locate(&job, key, &bin));
        if (verdict != SILT_USED)
            return silt_tally_note(&tally, &job, verdict, index);
        const int cell = silt_table_node(&job, &window, feature, bin) << replica_shift |
                         (thread_number() & ((1 << replica_shift) - 1));
        tile.add_components(cell, addends, components);
    }

    SILT_ON_GPU void add_row(const silt_raw_row &raw, int64_t index) {
        const silt_row row = silt_row_terms(&job, &raw);
        Addend addends[SILT_GROUP] = {};
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            if (c < components)
                addends[c] = tile.from_term(row.terms[c], exponents[c]);
        if constexpr (Features)
            add_features(row.verdict, addends, index);
        else
            add_key(raw.keys[2], 0, row.verdict, addends, index);
    }

    SILT_ON_GPU void add_features(silt_verdict terms_verdict, const Addend (&addends)[SILT_GROUP],
                                  int64_t index) {
        for (int32_t first = window.first_feature + (thread_number() & (team - 1));
             first < window.end_feature; first += FEATURES_A_THREAD * team) {
            const int count = (window.end_feature - first + team - 1) >> __popc(team - 1);
            silt_column columns[FEATURES_A_THREAD];
            uint64_t keys[FEATURES_A_THREAD];
            SILT_UNROLL
            for (int k = 0; k < FEATURES_A_THREAD; k++)
                columns[k] = {const_cast<char *>(silt_feature_at(&job, index, first + k * team)),
                              0};
            silt_load_columns(columns, 0, count, FEATURES_A_THREAD, 0, job.rows.key_size, keys);
            SILT_UNROLL
            for (int k = 0; k < FEATURES_A_THREAD; k++)
                if (k < count)
                    add_key(keys[k], first + k * team, terms_verdict, addends, index);
        }
    }
};

// A thread has `Depth` rows in flight.
template <silt_form Form, silt_kind Kind, bool Features, int Depth, int Values = ANY_VALUES>
__global__ void __launch_bounds__(FULL_BLOCK)
    kernel(silt_job job, silt_schedule schedule, silt_pass pass, TileStore store) {
    silt_assume_form(&job, Form);
    silt_assume_kind(&job, Kind);
    silt_assume_values(&job, Values);
    if (Values == NARROW_VALUES)
        silt_assume_narrow(&job);
    if (Kind == SILT_COUNTER || Values > 0)
        pass.components = job.rows.components = max(Values, 1);
    if (Kind == SILT_COUNTER && Form == SILT_PLAIN_TABLE) { // see counts_plainly
        job.rows.key_count = 1;
        job.rows.key_size = 4;
        job.rows.mask = nullptr;
        silt_assume_adjoining(&job.rows.keys[2], 1);
    }
    job.table.features = Features ? job.table.features : 1;
    job.rows.key_count = Features ? 0 : job.rows.key_count;
    const int team_shift =
        Features ? min(31 - __clz((schedule.tiling.features + 1) / 2), TEAM_SHIFT) : 0;
    const int teams = block_threads() >> team_shift;
    Tile<Kind> tile(job, schedule, pass, store, dynamic_shared());
    silt_tally tally = {};
    tile.run([&](const silt_piece &piece) {
        Filler<Kind, Features> filler = {job,
                                         tile,
                                         tally,
                                         silt_table_window_of(&job, &schedule.tiling, piece.tile),
                                         pass.components,
                                         store.replica_shift,
                                         1 << team_shift,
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
                    filler.add_row(raws[d], piece.begin + (first + d * teams));
        }
    });
    record_tally(job.audit, tally);
}

template <silt_kind Kind, int Depth, int Values = ANY_VALUES>
TileKernel any_form(const silt_job &job) {
    return job.table.features > 1 ? kernel<SILT_ANY_TABLE, Kind, true, 1, Values>
                                  : kernel<SILT_ANY_TABLE, Kind, false, Depth, Values>;
}

// A count reads so little a row that even deciding on the index's size would show.
bool counts_plainly(const silt_job &job) {
    return job.table.features == 1 && job.rows.key_count == 1 && job.rows.key_size == 4 &&
           !job.rows.mask && silt_columns_adjoin(&job.rows.keys[2], 1);
}

TileKernel narrow_sum_kernel(const silt_job &job, int pass_components) {
    const bool plain = silt_form_of(&job) == SILT_PLAIN_TABLE && job.rows.has_values &&
                       pass_components == job.rows.components;
    const bool features = job.table.features > 1;
    if (plain && pass_components == 3)
        return features ? kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, true, 1, 3>
                        : kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, false, 3, 3>;
    if (plain && pass_components == 1 && !features)
        return kernel<SILT_PLAIN_TABLE, SILT_FIXED_2, false, 6, 1>;
    return any_form<SILT_FIXED_2, 2, NARROW_VALUES>(job);
}

} // namespace

TileKernel table_kernel(const silt_job &job, int pass_components) {
    switch (job.kind) {
    case SILT_COUNTER:
        return counts_plainly(job) ? kernel<SILT_PLAIN_TABLE, SILT_COUNTER, false, 8>
                                   : any_form<SILT_COUNTER, 4>(job);
    case SILT_FIXED_2:
        return narrow_sum_kernel(job, pass_components);
    case SILT_FIXED_3:
        return any_form<SILT_FIXED_3, 1>(job);
    case SILT_INTEGER:
        return any_form<SILT_INTEGER, 1>(job);
    case SILT_SUM_32:
        return any_form<SILT_SUM_32, 2>(job);
    case SILT_SUM_64:
        return any_form<SILT_SUM_64, 1>(job);
    default:
        return any_form<SILT_EXTREME, 2>(job);
    }
}

} // namespace silt
