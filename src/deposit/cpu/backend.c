#include "deposit/cpu/loops/loops.h"

void silt_cpu_record_tally(const silt_reporting *reporting, const silt_tally *tally) {
    silt_outcome *outcome = reporting->outcome;
    if (!reporting->counts)
        return;
#pragma omp critical(silt_outcome)
    {
        outcome->tally.outside += tally->outside;
        outcome->tally.invalid += tally->invalid;
        outcome->tally.unselected += tally->unselected;
        if (tally->first_invalid > outcome->tally.first_invalid)
            outcome->tally.first_invalid = tally->first_invalid;
        if (!reporting->skip_invalid && tally->first_invalid > outcome->first_failure)
            outcome->first_failure = tally->first_invalid;
    }
}

static silt_status screen_particles(const silt_queue *queue, const silt_deposit_job *job,
                                    silt_screening screening) {
    const int parts = silt_cpu_parts(queue, job->common.rows.count);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        silt_cpu_best_loops()->screen_particles(job, screening,
                                                silt_cpu_part(job->common.rows.count, parts, part));
    return SILT_OK;
}

static silt_status screen_indices(const silt_queue *queue, const silt_accumulate_job *job,
                                  silt_screening screening) {
    const int parts = silt_cpu_parts(queue, job->common.rows.count);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        silt_cpu_best_loops()->screen_indices(job, screening,
                                              silt_cpu_part(job->common.rows.count, parts, part));
    return SILT_OK;
}

static silt_status regroup(const silt_queue *queue, const silt_rows *rows, silt_groups groups) {
    const int parts = silt_cpu_parts(queue, rows->count);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        silt_cpu_best_loops()->regroup(rows, groups, silt_cpu_part(rows->count, parts, part));
    return SILT_OK;
}

static silt_status lose(const silt_queue *queue, const silt_deposit_job *job, double *lost) {
    const silt_rows *rows = &job->common.rows;
    const int parts = silt_cpu_parts(queue, rows->count);
    double sums[SILT_GROUP] = {0};
#pragma omp parallel for num_threads(parts) reduction(+ : sums[:SILT_GROUP])
    for (int part = 0; part < parts; part++)
        silt_cpu_best_loops()->lose(job, silt_cpu_part(rows->count, parts, part), sums);
    for (int c = 0; c < rows->components; c++)
        lost[c] += sums[c];
    return SILT_OK;
}

static silt_status digitize(const silt_queue *queue, const silt_digitize_job *job) {
    const int parts = silt_cpu_parts(queue, job->count);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        silt_cpu_best_loops()->digitize(job, silt_cpu_part(job->count, parts, part));
    return SILT_OK;
}

const silt_backend_table *silt_cpu_backend(void) {
    static const silt_backend_table table = {
        .deposit_scratch = silt_cpu_deposit_scratch,
        .deposit = silt_cpu_deposit,
        .current_scratch = silt_cpu_current_scratch,
        .current = silt_cpu_current,
        .accumulate_scratch = silt_cpu_accumulate_scratch,
        .accumulate = silt_cpu_accumulate,
        .screen_particles = screen_particles,
        .screen_indices = screen_indices,
        .regroup = regroup,
        .lose = lose,
        .gather_scratch = silt_cpu_gather_scratch,
        .gather = silt_cpu_gather,
        .sort_scratch = silt_cpu_sort_scratch,
        .sort = silt_cpu_sort,
        .move = silt_cpu_move,
        .compact_scratch = silt_cpu_compact_scratch,
        .compact = silt_cpu_compact,
        .wide_scratch = silt_cpu_wide_scratch,
        .wide_rows = silt_cpu_wide_rows,
        .digitize = digitize,
        .cloud_tile_shifts = {{0, 0, SILT_CPU_CLOUD_TILE_SHIFT}, {0, 6, 6}, {4, 4, 4}},
        .cloud_step = silt_cpu_step_clouds,
        .cloud_tiles = silt_cpu_cloud_tiles,
        .add_up = silt_cpu_add_up,
    };
    return &table;
}
