// Sums of wide rows by index; see numerics/wide_rows.h. A warp takes a row at a time, so that its
// loads and atomics lie side by side.
#include "entries.h"

namespace silt {
namespace {

struct Table {
    uint64_t *peaks, *totals;
    size_t bytes;
};

Table lay_out(const silt_wide_job &job, void *memory) {
    silt_arena arena = {static_cast<char *>(memory), 0};
    const int64_t cells = job.table.table.bins * job.columns;
    uint64_t *peaks = take<uint64_t>(&arena, cells);
    uint64_t *totals = take<uint64_t>(&arena, cells * 2 * job.levels);
    return {peaks, totals, arena.used};
}

template <bool Peaks>
__global__ void __launch_bounds__(ROW_BLOCK) wide_rows_kernel(silt_wide_job job, Table table) {
    await_earlier_work();
    const silt_job &common = job.table.common;
    silt_tally tally = {};
    for (int64_t row = grid_thread() / LANES; row < common.rows.count;
         row += grid_threads() / LANES) {
        int64_t bin;
        silt_verdict verdict = silt_wide_locate(&job, row, &bin);
        const int64_t columns = verdict == SILT_USED ? job.columns : 0;
        const double weight = silt_wide_weight(&common.rows, row);
        bool finite = true;
        for (int64_t column = lane_number(); column < columns; column += LANES)
            finite &= fabs(weight * silt_wide_value(&job, row, column)) <= DBL_MAX;
        verdict = lanes_where(!finite) ? SILT_BAD_VALUE : verdict;
        if (Peaks && lane_number() == 0)
            silt_tally_row(&tally, &common.rows, &common.reporting, verdict, row);
        for (int64_t column = lane_number(); column < columns && verdict == SILT_USED;
             column += LANES) {
            const double term = weight * silt_wide_value(&job, row, column);
            const int64_t cell = bin * columns + column;
            int64_t upper = 0, lower = 0;
            if (Peaks) {
                silt_word_raise(&table.peaks[cell], silt_peak_of(term));
                continue;
            }
            silt_running_add(job.levels, term, silt_peak_scale(table.peaks[cell]), &upper, &lower);
            silt_total_take(table.totals + cell * 2 * job.levels, upper);
            silt_total_take(table.totals + cell * 2 * job.levels + 2, lower);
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
                                silt_total_value(job.levels, table.totals + cell * 2 * job.levels,
                                                 table.peaks[cell])))
            outcome->overflow = 1;
}

} // namespace

size_t wide_scratch(const silt_queue *, const silt_wide_job *job) {
    return lay_out(*job, nullptr).bytes;
}

silt_status wide_rows(const silt_queue *queue, const silt_wide_job *job, void *scratch) {
    const Table table = lay_out(*job, scratch);
    const Shape by_row = row_shape(queue, job->table.common.rows.count * queue->lanes);
    SILT_TRY(clear(queue, scratch, table.bytes));
    SILT_TRY(launch(queue, wide_rows_kernel<true>, by_row, *job, table));
    SILT_TRY(launch(queue, wide_rows_kernel<false>, by_row, *job, table));
    return launch(queue, write_wide_sums_kernel,
                  row_shape(queue, job->table.table.bins * job->columns), *job,
                  silt_output_of(&job->table.common, nullptr), table);
}

} // namespace silt
