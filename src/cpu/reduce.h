/* A reduction under way on the CPU. */
#ifndef SILT_CPU_REDUCE_H
#define SILT_CPU_REDUCE_H

#include "cpu/loops/loops.h"

/* Tiles whose rows fall to several threads, or with a pool to several processes. */
typedef struct silt_cpu_shared {
    int32_t *slots;   /* ascending */
    int64_t *rereads; /* by tile: not 0 if its faint rows are not all listed */
    int64_t *sums;    /* where their totals meet */
    int64_t room;     /* of `sums`, in words */
    int32_t count;
} silt_cpu_shared;

typedef struct silt_cpu_reduction {
    const silt_job *job;
    const silt_cpu_loops *loops;
    silt_schedule schedule;
    silt_pass pass;
    silt_cpu_binning binning;
    silt_cpu_shared shared;
    silt_faint_list *lists; /* by share */
    silt_faint_row *faint_rows;
    int64_t faint_rows_a_share;
    uint32_t *touched;
    char *tiles; /* one set a thread */
    size_t tile_bytes;
    int threads;
    silt_pool *pool;
} silt_cpu_reduction;

/* Takes the memory of the fill, for this many occupied tiles. */
void silt_cpu_fill_lay_out(silt_cpu_reduction *work, int64_t slots, silt_arena *arena);

/* Makes the partial results of `work->pass`. It is false if the pool has failed. */
bool silt_cpu_fill(silt_cpu_reduction *work);

#endif
