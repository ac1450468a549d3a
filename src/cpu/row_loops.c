/* Work that takes each row by itself. */
#include "cpu/loops/loops.h"

silt_status silt_cpu_screen(const silt_queue *queue, const silt_job *job,
                            silt_screening screening) {
    const silt_cpu_loops *loops = SILT_CPU_BEST(silt_cpu_loops);
    const int parts = silt_cpu_parts(queue, job->rows.count);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        loops->screen(job, screening, silt_cpu_part(job->rows.count, parts, part));
    return SILT_OK;
}

silt_status silt_cpu_regroup(const silt_queue *queue, const silt_job *job, silt_groups groups) {
    const silt_cpu_loops *loops = SILT_CPU_BEST(silt_cpu_loops);
    const int parts = silt_cpu_parts(queue, job->rows.count);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        loops->regroup(job, groups, silt_cpu_part(job->rows.count, parts, part));
    return SILT_OK;
}

silt_status silt_cpu_lose(const silt_queue *queue, const silt_job *job, double *lost) {
    const silt_cpu_loops *loops = SILT_CPU_BEST(silt_cpu_loops);
    const int parts = silt_cpu_parts(queue, job->rows.count);
    double sums[SILT_GROUP] = {0};
#pragma omp parallel for num_threads(parts) reduction(+ : sums[:SILT_GROUP])
    for (int part = 0; part < parts; part++)
        loops->lose(job, silt_cpu_part(job->rows.count, parts, part), sums);
    for (int c = 0; c < job->rows.components; c++)
        lost[c] += sums[c];
    return SILT_OK;
}

size_t silt_cpu_gather_scratch(const silt_queue *queue, const silt_gather_job *job) {
    (void)queue;
    (void)job;
    return 0;
}

silt_status silt_cpu_gather(const silt_queue *queue, const silt_gather_job *job, void *scratch) {
    const silt_cpu_loops *loops = SILT_CPU_BEST(silt_cpu_loops);
    const int parts = silt_cpu_parts(queue, job->rows.count);
    (void)scratch;
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++) {
        const silt_range rows = silt_cpu_part(job->rows.count, parts, part);
        silt_tally tally = {0};
        for (int64_t row = rows.begin; row < rows.end; row++)
            silt_tally_row(&tally, &job->rows, &job->audit, silt_gather_locate(job, row).verdict,
                           row);
        silt_cpu_record_tally(&job->audit, &tally);
    }
    if (job->audit.ledger->first_failure)
        return SILT_OK;
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        loops->gather(job, silt_cpu_part(job->rows.count, parts, part));
    return SILT_OK;
}
