// A sort is the binning of a deposit whose values are the row numbers.
#include "block.h"

namespace silt {
namespace {

struct Sorting {
    silt_schedule schedule;
    Binning binning;
    size_t zeros, zeros_end;
};

Sorting lay_out(const silt_queue *queue, const silt_job &job, silt_arena *arena) {
    const silt_tiling tiling = silt_tiling_for_sort(&job);
    Sorting work;
    work.schedule = silt_schedule_lay_out(&job, tiling, 1, arena, &work.zeros);
    work.binning = lay_out_binning(queue, job, tiling, arena, &work.zeros_end);
    work.binning.keeps_unused = true;
    return work;
}

__global__ void number_kernel(silt_column order, int64_t count) {
    for (int64_t row = grid_thread(); row < count; row += grid_threads())
        silt_store(silt_column_at(order, row), sizeof row, (uint64_t)row);
}

__global__ void extract_kernel(silt_column order, silt_column binned, int64_t count,
                               const silt_census *census, silt_ledger *ledger) {
    if (grid_thread() == 0)
        ledger->reordered = census->unsorted;
    for (int64_t row = grid_thread(); row < count && census->unsorted; row += grid_threads())
        silt_store(silt_column_at(order, row), sizeof row,
                   silt_load(silt_column_at(binned, row), sizeof row));
}

} // namespace

size_t sort_scratch(const silt_queue *queue, const silt_job *job) {
    silt_arena arena = {};
    lay_out(queue, *job, &arena);
    return arena.used;
}

silt_status sort(const silt_queue *queue, const silt_job *job, void *scratch) {
    silt_arena arena = {(char *)scratch, 0};
    const Sorting work = lay_out(queue, *job, &arena);
    const silt_column order = job->rows.values[0];
    const int64_t count = job->rows.count;
    SILT_TRY(clear(queue, arena.memory + work.zeros, work.zeros_end - work.zeros));
    SILT_TRY(launch(queue, number_kernel, row_shape(queue, count), order, count));
    SILT_TRY(survey(queue, *job, work.schedule, work.binning));
    SILT_TRY(bin_rows(queue, *job, work.schedule, work.binning));
    return launch(queue, extract_kernel, row_shape(queue, count), order,
                  silt_job_on_records(job, work.binning.records).rows.values[0], count,
                  work.schedule.census, job->audit.ledger);
}

} // namespace silt
