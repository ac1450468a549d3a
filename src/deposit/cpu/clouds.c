/* Shares the steps and the tiles of clouds with a radius among the threads. */
#include "deposit/cpu/loops/loops.h"

enum { STRETCH = 1024 };

silt_status silt_cpu_step_clouds(const silt_queue *queue, const silt_clouds_job *job,
                                 silt_cloud_step step, int64_t count) {
    const silt_cpu_loops *loops = silt_cpu_best_loops();
    /* One cloud can take as long to normalise as a million rows to count. */
    const int64_t stretch = step == SILT_NORMALISE_CLOUDS
                                ? silt_max(count / STRETCH / queue->threads, STRETCH / 32)
                                : silt_max(silt_divide_up(count, queue->threads), STRETCH);
    double lost = 0;
#pragma omp parallel num_threads(queue->threads) if (count > stretch) reduction(+ : lost)
    {
        silt_tally tally = {0};
#pragma omp for schedule(dynamic) nowait
        for (int64_t begin = 0; begin < count; begin += stretch)
            lost += loops->cloud_step(
                job, step, (silt_range){begin, silt_min(begin + stretch, count)}, &tally);
        silt_cpu_record_tally(&job->reporting, &tally);
    }
    if (job->lost && *job->overhangs)
        *job->lost += lost;
    return SILT_OK;
}

silt_status silt_cpu_cloud_tiles(const silt_queue *queue, const silt_clouds_job *job, bool peaks) {
    const silt_cpu_loops *loops = silt_cpu_best_loops();
    const uint64_t shares =
        job->reporting.outcome->first_failure ? 0 : job->shares_before[silt_cloud_tiles(job)];
#pragma omp parallel for num_threads(queue->threads) if (shares > 1) schedule(dynamic)
    for (uint64_t share = 0; share < shares; share++)
        loops->cloud_share(job, share, peaks);
    return SILT_OK;
}

silt_status silt_cpu_add_up(const silt_queue *queue, uint64_t *numbers, int64_t count) {
    (void)queue;
    for (int64_t at = 1; at < count; at++)
        numbers[at] += numbers[at - 1];
    return SILT_OK;
}
