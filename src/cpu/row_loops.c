/* Work that takes each row by itself. */
#include "cpu/batch.h"
#include "cpu/cpu.h"
#include "numerics/forms.h"
#include "numerics/gather.h"

SILT_INLINE void read_row_body(bool specialise, const silt_job *job, int64_t index, silt_row *row) {
    (void)specialise;
    *row = silt_row_read(job, index);
}

SILT_CPU_VERSIONS(read_row, (const silt_job *job, int64_t index, silt_row *row), (job, index, row))

silt_row silt_cpu_read_unusual(const silt_job *job, int64_t index) {
    silt_row row;
    read_row(job, index, &row);
    return row;
}

SILT_INLINE void screen_part_body(bool specialise, const silt_job *job, silt_screening screening,
                                  silt_range range) {
    (void)specialise;
    silt_tally tally = {0};
    for (int64_t index = range.begin; index < range.end; index++)
        silt_screen_row(job, screening, index, &tally);
    silt_cpu_record_tally(&job->audit, &tally);
}

SILT_CPU_VERSIONS(screen_part, (const silt_job *job, silt_screening screening, silt_range range),
                  (job, screening, range))

silt_status silt_cpu_screen(const silt_queue *queue, const silt_job *job,
                            silt_screening screening) {
    const int parts = silt_cpu_parts(queue, job->rows.count);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        screen_part(job, screening, silt_cpu_part(job->rows.count, parts, part));
    return SILT_OK;
}

SILT_INLINE void lose_part_body(bool specialise, const silt_job *job, silt_range range,
                                double *lost) {
    (void)specialise;
    for (int64_t index = range.begin; index < range.end; index++)
        silt_row_lose(job, index, lost);
}

SILT_CPU_VERSIONS(lose_part, (const silt_job *job, silt_range range, double *lost),
                  (job, range, lost))

silt_status silt_cpu_lose(const silt_queue *queue, const silt_job *job, double *lost) {
    const int parts = silt_cpu_parts(queue, job->rows.count);
    double sums[SILT_GROUP] = {0};
#pragma omp parallel for num_threads(parts) reduction(+ : sums[:SILT_GROUP])
    for (int part = 0; part < parts; part++)
        lose_part(job, silt_cpu_part(job->rows.count, parts, part), sums);
    for (int c = 0; c < job->rows.components; c++)
        lost[c] += sums[c];
    return SILT_OK;
}

SILT_INLINE void gather_part_body(bool specialise, const silt_job *any, silt_range range) {
    silt_job job = *any;
    (void)specialise;
    silt_assume_form(&job, SILT_ANY_GRID);
    silt_assume_still(&job);
    job.rows.has_values = false;
    job.rows.term_type = SILT_FLOAT64;
    for (int64_t index = range.begin; index < range.end; index++)
        if (job.field.type == SILT_FLOAT32)
            silt_gather_row_f32(&job, index, 0);
        else
            silt_gather_row_f64(&job, index, 0);
}

SILT_CPU_VERSIONS(gather_part, (const silt_job *job, silt_range range), (job, range))

silt_status silt_cpu_gather(const silt_queue *queue, const silt_job *job) {
    const int parts = silt_cpu_parts(queue, job->rows.count);
    if (job->audit.ledger->first_failure)
        return SILT_OK;
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        gather_part(job, silt_cpu_part(job->rows.count, parts, part));
    return SILT_OK;
}
