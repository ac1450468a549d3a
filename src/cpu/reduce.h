/* A reduction under way on the CPU. */
#ifndef SILT_CPU_REDUCE_H
#define SILT_CPU_REDUCE_H

#include "cpu/loops/loops.h"

typedef struct silt_cpu_reduction {
    const silt_cpu_loops *loops;
    silt_schedule schedule;
    silt_passes passes;
    silt_cpu_binning binning;
    int32_t *split_slot; /* by share: the split tile that begins in it, or -1 */
    uint32_t *touched;
    char *tiles; /* one a thread */
    size_t tile_bytes;
    int threads;
    silt_pool *pool;
    int64_t *pooled; /* every tile's totals */
    silt_report *report;
} silt_cpu_reduction;

/* ---- pool.c ---- */

int64_t silt_cpu_pool_words(const silt_job *job, const silt_tiling *tiling);

/* After binning: gives every tile a slot, and every region the quantum of all processes' rows. */
silt_status silt_cpu_pool_survey(const silt_job *job, const silt_cpu_reduction *work);

/* Before a pass, for each piece of it, and after it. `spill` is room for one tile's totals. */
void silt_cpu_pool_clear(const silt_job *job, const silt_cpu_reduction *work);
void silt_cpu_pool_tile(const silt_job *job, const silt_cpu_reduction *work, silt_cpu_tile *tile,
                        int64_t *spill);
silt_status silt_cpu_pool_deliver(const silt_job *job, const silt_cpu_reduction *work,
                                  const silt_pass *pass);

#endif
