/* The CPU back end's parts. The files here cut up the work; those in loops/ and scalar/ do it. */
#ifndef SILT_DEPOSIT_CPU_CPU_H
#define SILT_DEPOSIT_CPU_CPU_H

#include "runtime/cpu.h"
#include "deposit/backend.h"

void silt_cpu_record_tally(const silt_reporting *reporting, const silt_tally *tally);

size_t silt_cpu_deposit_scratch(const silt_queue *queue, const silt_deposit_job *job);
silt_status silt_cpu_deposit(const silt_queue *queue, const silt_deposit_job *job, void *scratch);
size_t silt_cpu_current_scratch(const silt_queue *queue, const silt_current_job *job);
silt_status silt_cpu_current(const silt_queue *queue, const silt_current_job *job, void *scratch);
size_t silt_cpu_accumulate_scratch(const silt_queue *queue, const silt_accumulate_job *job);
silt_status silt_cpu_accumulate(const silt_queue *queue, const silt_accumulate_job *job,
                                void *scratch);
size_t silt_cpu_sort_scratch(const silt_queue *queue, const silt_sort_job *job);
silt_status silt_cpu_sort(const silt_queue *queue, const silt_sort_job *job, void *scratch);
size_t silt_cpu_gather_scratch(const silt_queue *queue, const silt_gather_job *job);
silt_status silt_cpu_gather(const silt_queue *queue, const silt_gather_job *job, void *scratch);

silt_status silt_cpu_move(const silt_queue *queue, const silt_move *move);
size_t silt_cpu_compact_scratch(const silt_queue *queue);
silt_status silt_cpu_compact(const silt_queue *queue, const silt_move *move, const uint8_t *mask,
                             silt_reporting reporting, void *scratch);

size_t silt_cpu_wide_scratch(const silt_queue *queue, const silt_wide_job *job);
silt_status silt_cpu_wide_rows(const silt_queue *queue, const silt_wide_job *job, void *scratch);

enum { SILT_CPU_WIDE_COLUMNS = 512 };

/* Up to that many columns of one bin's rows. */
typedef struct silt_cpu_wide_piece {
    const silt_wide_job *job;
    const int64_t *order; /* the `used` rows of all bins */
    int64_t used;
    silt_range places;
    int64_t first_column;
    int columns;
} silt_cpu_wide_piece;

enum { SILT_CPU_CLOUD_TILE_SHIFT = 12 }; /* of its samples; a line has 16 to 64, or all */

silt_status silt_cpu_step_clouds(const silt_queue *queue, const silt_clouds_job *job,
                                 silt_cloud_step step, int64_t count);
silt_status silt_cpu_cloud_tiles(const silt_queue *queue, const silt_clouds_job *job, bool peaks);
silt_status silt_cpu_add_up(const silt_queue *queue, uint64_t *numbers, int64_t count);

/* A vector may reach this many cells past a tile's last one, and adds zeros there. */
enum { SILT_TILE_SLACK = 16 };

#endif
