/* The steps of a deposit of clouds that take each row, cloud, tile or sample by itself. */
#ifndef SILT_DEPOSIT_NUMERICS_CLOUD_STEPS_H
#define SILT_DEPOSIT_NUMERICS_CLOUD_STEPS_H

#include "deposit/numerics/cloud_bins.h"

SILT_INLINE void silt_cloud_row_step(const silt_clouds_job *job, silt_cloud_step step, int64_t row,
                                     silt_tally *tally) {
    const silt_raw_row raw = silt_rows_load(&job->rows, row);
    const silt_screening alone = {NULL, true, true};
    const silt_verdict terms =
        silt_screen_terms(&job->rows, &raw, step == SILT_SCREEN_ROWS ? job->screening : alone, row);
    silt_cloud cloud;
    silt_cloud_box box;
    const silt_verdict verdict = silt_cloud_locate(job, &raw, row, terms, &cloud, &box);
    if (step != SILT_PLACE_ROWS)
        silt_tally_row(tally, &job->rows, &job->reporting, verdict, row);
    if (step == SILT_SCREEN_ROWS)
        job->screening.kept[row] = verdict == SILT_USED;
    if (step == SILT_SCREEN_ROWS || verdict != SILT_USED)
        return;
    /* Counted two ahead and placed one ahead, the running sums end as the starts. */
    uint64_t *counter = job->starts + silt_cloud_counter(job, &box, row);
    const uint64_t place = silt_word_add(counter + (step == SILT_COUNT_ROWS ? 2 : 1), 1);
    if (step == SILT_PLACE_ROWS) {
        job->clouds[place] = cloud;
        job->boxes[place] = box;
    }
}

SILT_INLINE void silt_share_tile(const silt_clouds_job *job, int64_t number) {
    const silt_cloud_tile tile = silt_cloud_tile_of(job, number);
    silt_cloud_search search = {0, 0, 0, 0, 0};
    int64_t clouds = 0;
    while (silt_next_bin(job, &tile, &search))
        clouds += search.end - search.begin;
    job->shares_before[number + 1] = (uint64_t)silt_divide_up(clouds, job->share_clouds);
}

SILT_INLINE double silt_read_cloud_term(const silt_clouds_job *job, silt_cloud *cloud) {
    const silt_raw_row raw = silt_rows_load(&job->rows, cloud->row);
    uint64_t terms[SILT_GROUP];
    silt_rows_products(&job->rows, &raw, terms);
    return cloud->term = silt_bits_double(terms[0]);
}

SILT_INLINE double silt_sample_sum(const silt_clouds_job *job, int64_t sample) {
    return silt_total_value(silt_levels(job->narrow), silt_sample_total(job, sample),
                            job->peaks[sample]);
}

SILT_INLINE void silt_write_cloud_sample(const silt_clouds_job *job, int64_t sample) {
    const int64_t *samples = job->output.field.samples, line = sample / samples[2];
    const int64_t at[3] = {line / samples[1], line % samples[1], sample % samples[2]};
    if (silt_write_sum(&job->output, at, job->component,
                       silt_plane_at(&job->output.field.planes[0], at),
                       silt_sample_sum(job, sample) * job->output.scale))
        job->reporting.outcome->overflow = 1;
}

/* Returns what the step adds to `lost`. Clouds are given the indices of the rows, of which some
 * may have made none. */
SILT_INLINE double silt_take_cloud_step(const silt_clouds_job *job, silt_cloud_step step,
                                        int64_t index, silt_tally *tally) {
    if (step <= SILT_PLACE_ROWS)
        silt_cloud_row_step(job, step, index, tally);
    else if (step == SILT_SHARE_TILES)
        silt_share_tile(job, index);
    else if (step == SILT_NORMALISE_CLOUDS && index < silt_cloud_count(job))
        silt_cloud_normalise(job, &job->clouds[index]);
    else if (step == SILT_READ_TERMS && index < silt_cloud_count(job))
        return silt_read_cloud_term(job, &job->clouds[index]);
    else if (step == SILT_SUM_SAMPLES)
        return -silt_sample_sum(job, index);
    else if (step == SILT_WRITE_SAMPLES && !job->reporting.outcome->first_failure)
        silt_write_cloud_sample(job, index);
    return 0;
}

#endif
