// The back end's entries for reductions and sorts: from the library's jobs to the operators.
#include "reduction.h"

namespace silt {
namespace {

Reduction reduction_of(const silt_job &job) {
    return {job.rows, job.audit, job.scale, job.least_quanta, job.kind, job.seeks_least};
}

template <class Use> auto with_operator(const silt_job &job, Use use) {
    return job.by_index       ? use(Table{job.table})
           : job.motion.moves ? use(Current(job.geometry, job.motion))
                              : use(Grid(job.geometry));
}

silt_rows positions_of(const silt_job &job) {
    silt_rows rows = job.rows;
    rows.has_values = rows.has_weight = false;
    rows.term_type = SILT_FLOAT32;
    return rows;
}

} // namespace

size_t reduce_scratch(const silt_queue *queue, const silt_job *job) {
    return with_operator(
        *job, [&](const auto &op) { return reduce_scratch(queue, op, reduction_of(*job)); });
}

silt_status reduce(const silt_queue *queue, const silt_job *job, void *scratch) {
    return with_operator(*job, [&](const auto &op) {
        return reduce(queue, op, reduction_of(*job), silt_output_of(job), scratch);
    });
}

size_t sort_scratch(const silt_queue *queue, const silt_job *job) {
    return sort_scratch(queue, Grid(job->geometry), positions_of(*job));
}

silt_status sort(const silt_queue *queue, const silt_job *job, void *scratch) {
    return sort(queue, Grid(job->geometry), positions_of(*job), job->audit, job->rows.values[0],
                scratch);
}

size_t spots_bytes(const silt_job *job) { return spots_bytes(job->geometry, job->rows.count); }

silt_status find_spots(const silt_queue *queue, const silt_job *job, void *spots) {
    return find_spots(queue, Grid(job->geometry), positions_of(*job), spots);
}

} // namespace silt
