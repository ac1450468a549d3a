// Sums of wide rows by index; see numerics/wide_rows.h. A team of lanes takes a row at a time, so
// that its loads and atomics lie side by side.
#include "entries.h"

namespace silt {
namespace {

// Rows take turns among copies of a small table's totals, so that few wait for one another.
constexpr int64_t LEAST_CELLS = 1 << 15;

struct Table {
    uint64_t *peaks, *totals;
    int64_t cells, copies;
    size_t bytes;
};

Table lay_out(const silt_wide_job &job, void *memory) {
    silt_arena arena = {static_cast<char *>(memory), 0};
    const int64_t cells = job.table.table.bins * job.columns;
    int64_t copies = 1;
    while (cells * copies < LEAST_CELLS && copies * copies < job.table.common.rows.count)
        copies *= 2;
    uint64_t *peaks = take<uint64_t>(&arena, cells);
    uint64_t *totals = take<uint64_t>(&arena, copies * cells * 2 * job.levels);
    return {peaks, totals, cells, copies, arena.used};
}

// The totals' words lie in planes, since most adds reach only the lower one.
SILT_ON_GPU uint64_t *word_of(const Table &table, int64_t copy, int64_t cell, int word) {
    return table.totals + (word * table.copies + copy) * table.cells + cell;
}

SILT_ON_GPU void add_to_level(const Table &table, int64_t copy, int64_t cell, int level,
                              int64_t sum) {
    const uint64_t held = silt_word_add(word_of(table, copy, cell, 2 * level + 1), (uint64_t)sum);
    if (const int64_t carry = (held + (uint64_t)sum < held) - (sum < 0))
        silt_word_add(word_of(table, copy, cell, 2 * level), (uint64_t)carry << 32);
}

SILT_ON_GPU double value_of(const Table &table, int levels, int64_t cell) {
    uint64_t total[2 * SILT_MAX_LEVELS] = {};
    for (int64_t copy = 0; copy < table.copies; copy++)
        SILT_FOR_UP_TO (level, levels, SILT_MAX_LEVELS) {
            const uint64_t lower = *word_of(table, copy, cell, 2 * level + 1);
            total[(ptrdiff_t)2 * level] += *word_of(table, copy, cell, 2 * level) + (lower >> 32);
            total[2 * level + 1] += (uint32_t)lower;
        }
    return silt_total_value(levels, total, table.peaks[cell]);
}

// With 1 or 2 `Levels`, the values are float32 or float64, side by side. 0 is for any others.
template <bool Peaks, int Levels>
__global__ void __launch_bounds__(ROW_BLOCK)
    wide_rows_kernel(silt_wide_job job, Table table, int team_shift) {
    await_earlier_work();
    silt_job &common = job.table.common;
    if (Levels > 0) {
        common.rows.value_type = Levels == 1 ? SILT_FLOAT32 : SILT_FLOAT64;
        job.value_step = common.rows.value_size = silt_type_size(common.rows.value_type);
        job.listed = nullptr;
        job.levels = Levels;
    }
    if (Levels == 1) // float32 rows are all long, and a team of known size is faster
        team_shift = LANES == 64 ? 6 : 5;
    const int columns = (int)job.columns, team = 1 << team_shift,
              member = lane_number() & (team - 1);
    const uint64_t team_lanes = ~0ULL >> (64 - team) << (lane_number() - member);
    silt_tally tally = {};
    for (int64_t first = (grid_thread() - lane_number()) >> team_shift; first < common.rows.count;
         first += grid_threads() >> team_shift) {
        const int64_t own = first + (lane_number() >> team_shift),
                      row = silt_min(own, common.rows.count - 1);
        int64_t bin;
        silt_verdict verdict = silt_wide_locate(&job, row, &bin);
        const double weight = silt_row_weight(&common.rows, row);
        bool finite = true;
        SILT_ROLLED
        for (int column = member; column < columns; column += team)
            finite &= fabs(weight * silt_wide_value(&job, row, column)) <= DBL_MAX;
        verdict =
            (lanes_where(!finite) & team_lanes) && verdict == SILT_USED ? SILT_BAD_VALUE : verdict;
        if (own != row)
            continue;
        if (Peaks && member == 0)
            silt_tally_row(&tally, &common.rows, &common.reporting, verdict, row);
        SILT_ROLLED
        for (int column = member; column < columns && verdict == SILT_USED; column += team) {
            const double term = weight * silt_wide_value(&job, row, column);
            const int64_t cell = bin * columns + column;
            int64_t upper = 0, lower = 0;
            if (Peaks) {
                silt_word_raise(&table.peaks[cell], silt_peak_of(term));
                continue;
            }
            silt_running_add(job.levels, term, silt_peak_scale(table.peaks[cell]), &upper, &lower);
            add_to_level(table, row & (table.copies - 1), cell, 0, upper);
            if (job.levels > 1)
                add_to_level(table, row & (table.copies - 1), cell, 1, lower);
        }
    }
    record_tally(common.reporting, tally);
}

__global__ void __launch_bounds__(ROW_BLOCK)
    write_wide_sums_kernel(silt_wide_job job, silt_output output, Table table) {
    await_earlier_work();
    silt_outcome *outcome = job.table.common.reporting.outcome;
    const int64_t cells = outcome->first_failure ? 0 : job.table.table.bins * job.columns;
    for (int64_t cell = grid_thread(); cell < cells; cell += grid_threads())
        if (silt_write_wide_sum(&job, &output, cell / job.columns, cell % job.columns,
                                value_of(table, job.levels, cell)))
            outcome->overflow = 1;
}

template <bool Peaks> auto kernel_for(const silt_wide_job &job) {
    if (silt_wide_packed_type(&job) != (job.levels == 1 ? SILT_FLOAT32 : SILT_FLOAT64))
        return wide_rows_kernel<Peaks, 0>;
    return job.levels == 1 ? wide_rows_kernel<Peaks, 1> : wide_rows_kernel<Peaks, 2>;
}

} // namespace

size_t wide_scratch(const silt_queue *, const silt_wide_job *job) {
    return lay_out(*job, nullptr).bytes;
}

silt_status wide_rows(const silt_queue *queue, const silt_wide_job *job, void *scratch) {
    const Table table = lay_out(*job, scratch);
    int team_shift = 0;
    while (1 << team_shift < silt_min(job->columns, queue->lanes))
        team_shift++;
    const Shape by_row = row_shape(queue, job->table.common.rows.count << team_shift);
    SILT_TRY(clear(queue, scratch, table.bytes));
    SILT_TRY(launch(queue, kernel_for<true>(*job), by_row, *job, table, team_shift));
    SILT_TRY(launch(queue, kernel_for<false>(*job), by_row, *job, table, team_shift));
    return launch(queue, write_wide_sums_kernel,
                  row_shape(queue, job->table.table.bins * job->columns), *job,
                  silt_output_of(&job->table.common, nullptr), table);
}

} // namespace silt
