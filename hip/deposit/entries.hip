// The back end's table, and the way from the library's jobs to the operators.
#include "reduction.h"

namespace silt {
namespace {

Reduction reduction_of(const silt_job &job) {
    return {job.rows,        job.reporting,          job.scale, job.least_quanta, job.kind,
            job.seeks_least, job.field.sums_divisors};
}

} // namespace

size_t deposit_scratch(const silt_queue *queue, const silt_deposit_job *job) {
    return reduce_scratch(queue, Grid(job->geometry), reduction_of(job->common));
}

silt_status deposit(const silt_queue *queue, const silt_deposit_job *job, void *scratch) {
    return reduce(queue, Grid(job->geometry), reduction_of(job->common),
                  silt_output_of(&job->common, &job->geometry), scratch);
}

size_t current_scratch(const silt_queue *queue, const silt_current_job *job) {
    return reduce_scratch(queue, Current(job->deposit.geometry, job->motion),
                          reduction_of(job->deposit.common));
}

silt_status current(const silt_queue *queue, const silt_current_job *job, void *scratch) {
    const silt_deposit_job &sum = job->deposit;
    return reduce(queue, Current(sum.geometry, job->motion), reduction_of(sum.common),
                  silt_output_of(&sum.common, &sum.geometry), scratch);
}

size_t accumulate_scratch(const silt_queue *queue, const silt_accumulate_job *job) {
    return reduce_scratch(queue, Table{job->table}, reduction_of(job->common));
}

silt_status accumulate(const silt_queue *queue, const silt_accumulate_job *job, void *scratch) {
    return reduce(queue, Table{job->table}, reduction_of(job->common),
                  silt_output_of(&job->common, nullptr), scratch);
}

size_t sort_scratch(const silt_queue *queue, const silt_sort_job *job) {
    return sort_scratch(queue, Grid(job->geometry), job->rows);
}

silt_status sort(const silt_queue *queue, const silt_sort_job *job, void *scratch) {
    return sort(queue, Grid(job->geometry), job->rows, job->reporting, job->order, scratch);
}

size_t coordinates_bytes(const silt_sort_job *job) {
    return coordinates_bytes(job->geometry, job->rows.count);
}

silt_status find_coordinates(const silt_queue *queue, const silt_sort_job *job, void *coordinates) {
    return find_coordinates(queue, Grid(job->geometry), job->rows, coordinates);
}

} // namespace silt

const silt_backend_table *silt_gpu_backend(void) {
    using namespace silt;
    static const silt_backend_table table = {true, // joins_divisors
                                             deposit_scratch,
                                             deposit,
                                             current_scratch,
                                             current,
                                             accumulate_scratch,
                                             accumulate,
                                             screen_particles,
                                             screen_indices,
                                             regroup,
                                             lose,
                                             gather_scratch,
                                             gather,
                                             sort_scratch,
                                             sort,
                                             coordinates_bytes,
                                             find_coordinates,
                                             move_rows,
                                             compact_scratch,
                                             compact,
                                             wide_scratch,
                                             wide_rows,
                                             digitize,
                                             {{0, 0, 5}, {0, 3, 4}, {2, 2, 3}}, // cloud_tile_shifts
                                             cloud_step,
                                             cloud_tiles,
                                             add_up};
    return &table;
}
