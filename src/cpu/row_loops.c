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
