/* The library's kernels, which each back end supplies. All arguments have been validated. */
#ifndef SILT_DEPOSIT_BACKEND_H
#define SILT_DEPOSIT_BACKEND_H

#include "runtime/queue.h"
#include "deposit/numerics/cloud_steps.h"
#include "deposit/numerics/digitize.h"
#include "deposit/numerics/gather.h"
#include "deposit/numerics/move.h"
#include "deposit/numerics/screening.h"
#include "deposit/numerics/wide_rows.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Lets several processes, each with some of the rows, end with the sums of all. They make the
 * same calls to `merge`, which replaces the words by what silt_word_merge makes of everyone's. */
typedef struct silt_pool {
    bool (*merge)(struct silt_pool *pool, silt_kind kind, int64_t *words, int64_t count);
} silt_pool;

typedef struct silt_backend_table {
    /* Whether a mean on a grid can take its divisors as one more component, where there is room. */
    bool joins_divisors;

    size_t (*deposit_scratch)(const silt_queue *queue, const silt_deposit_job *job);
    silt_status (*deposit)(const silt_queue *queue, const silt_deposit_job *job, void *scratch);
    size_t (*current_scratch)(const silt_queue *queue, const silt_current_job *job);
    silt_status (*current)(const silt_queue *queue, const silt_current_job *job, void *scratch);
    size_t (*accumulate_scratch)(const silt_queue *queue, const silt_accumulate_job *job);
    silt_status (*accumulate)(const silt_queue *queue, const silt_accumulate_job *job,
                              void *scratch);

    silt_status (*screen_particles)(const silt_queue *queue, const silt_deposit_job *job,
                                    silt_screening screening);
    silt_status (*screen_indices)(const silt_queue *queue, const silt_accumulate_job *job,
                                  silt_screening screening);
    /* Takes the first group's rows. */
    silt_status (*regroup)(const silt_queue *queue, const silt_rows *rows, silt_groups groups);
    silt_status (*lose)(const silt_queue *queue, const silt_deposit_job *job, double *lost);

    size_t (*gather_scratch)(const silt_queue *queue, const silt_gather_job *job);
    silt_status (*gather)(const silt_queue *queue, const silt_gather_job *job, void *scratch);

    size_t (*sort_scratch)(const silt_queue *queue, const silt_sort_job *job);
    silt_status (*sort)(const silt_queue *queue, const silt_sort_job *job, void *scratch);
    /* What a plan may keep of its positions for `rows.coordinates`. Both are NULL if that is
     * nothing. */
    size_t (*coordinates_bytes)(const silt_sort_job *job);
    silt_status (*find_coordinates)(const silt_queue *queue, const silt_sort_job *job,
                                    void *coordinates);
    silt_status (*move)(const silt_queue *queue, const silt_move *move);
    size_t (*compact_scratch)(const silt_queue *queue);
    silt_status (*compact)(const silt_queue *queue, const silt_move *move, const uint8_t *mask,
                           silt_reporting reporting, void *scratch);

    size_t (*wide_scratch)(const silt_queue *queue, const silt_wide_job *job);
    silt_status (*wide_rows)(const silt_queue *queue, const silt_wide_job *job, void *scratch);
    silt_status (*digitize)(const silt_queue *queue, const silt_digitize_job *job);

    int cloud_tile_shifts[3][3]; /* by the grid's dimensions, and by axis */
    silt_status (*cloud_step)(const silt_queue *queue, const silt_clouds_job *job,
                              silt_cloud_step step, int64_t count);
    silt_status (*cloud_tiles)(const silt_queue *queue, const silt_clouds_job *job, bool peaks);
    /* Replaces each number by the sum up to and including it. */
    silt_status (*add_up)(const silt_queue *queue, uint64_t *numbers, int64_t count);
} silt_backend_table;

const silt_backend_table *silt_cpu_backend(void);
#if defined(SILT_HAS_GPU) || defined(__cplusplus)
const silt_backend_table *silt_gpu_backend(void);
#else
#define silt_gpu_backend() NULL /* no queue opens on a GPU */
#endif

#ifdef __cplusplus
}
#endif
#endif
