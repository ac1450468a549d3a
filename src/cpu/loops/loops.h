/* The hot loops. Each file here is compiled once for each silt_cpu_version. */
#ifndef SILT_CPU_LOOPS_LOOPS_H
#define SILT_CPU_LOOPS_LOOPS_H

#include "cpu/binning.h"
#include "cpu/tile.h"

/* Counts a chunk's rows by tile and raises the exponents. Returns whether they are in order. */
typedef bool silt_cpu_survey_loop(const silt_job *job, const silt_schedule *schedule,
                                  const silt_cpu_chunk *chunk, silt_tally *tally);
typedef void silt_cpu_scatter_loop(const silt_job *job, const silt_cpu_chunk *chunk);

/* A front is cleared once. Delivering or spilling a tile leaves it clear again. */
typedef void silt_cpu_tile_loop(const silt_job *job, silt_cpu_tile *tile);
typedef void silt_cpu_fill_loop(const silt_job *job, const silt_cpu_binning *binning,
                                silt_cpu_tile *tile, silt_tally *tally);
typedef void silt_cpu_spill_loop(const silt_job *job, silt_cpu_tile *tile, int64_t *spill);
typedef void silt_cpu_merge_loop(silt_kind kind, int64_t *into, const int64_t *from, int64_t words);

/* These return whether a result overflowed. */
typedef bool silt_cpu_deliver_tile_loop(const silt_job *job, silt_cpu_tile *tile);
typedef bool silt_cpu_deliver_nodes_loop(const silt_job *job, const silt_cpu_tile *tile,
                                         silt_range nodes);
typedef bool silt_cpu_combine_loop(const silt_job *job, const silt_cpu_partials *partials,
                                   silt_range segments);

typedef void silt_cpu_screen_loop(const silt_job *job, silt_screening screening, silt_range rows);
typedef void silt_cpu_regroup_loop(const silt_job *job, silt_groups groups, silt_range rows);
typedef void silt_cpu_lose_loop(const silt_job *job, silt_range rows, double *lost);
typedef void silt_cpu_gather_loop(const silt_gather_job *job, silt_range rows);

#define SILT_CPU_EACH_LOOP(X)                                                                      \
    X(silt_cpu_survey_loop, survey)                                                                \
    X(silt_cpu_scatter_loop, scatter)                                                              \
    X(silt_cpu_tile_loop, clear_front)                                                             \
    X(silt_cpu_tile_loop, open_tile)                                                               \
    X(silt_cpu_fill_loop, fill_tile)                                                               \
    X(silt_cpu_spill_loop, spill_tile)                                                             \
    X(silt_cpu_merge_loop, merge)                                                                  \
    X(silt_cpu_deliver_tile_loop, deliver_tile)                                                    \
    X(silt_cpu_deliver_nodes_loop, deliver_nodes)                                                  \
    X(silt_cpu_combine_loop, combine)                                                              \
    X(silt_cpu_screen_loop, screen)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes none */
#define SILT_CPU_LOOP_MEMBER(type, name) type *name;
typedef struct silt_cpu_loops {
    SILT_CPU_EACH_LOOP(SILT_CPU_LOOP_MEMBER)
    silt_cpu_regroup_loop *regroup;
    silt_cpu_lose_loop *lose;
    silt_cpu_gather_loop *gather;
} silt_cpu_loops;

extern const silt_cpu_loops silt_cpu_loops_base, silt_cpu_loops_avx2, silt_cpu_loops_avx512;

#ifdef SILT_CPU_VERSION
#define SILT_CPU_LOOP_DECLARATION(type, name) type SILT_VERSIONED(silt_cpu_##name);
SILT_CPU_EACH_LOOP(SILT_CPU_LOOP_DECLARATION)
silt_cpu_regroup_loop SILT_SCALAR(silt_cpu_regroup);
silt_cpu_lose_loop SILT_SCALAR(silt_cpu_lose);
silt_cpu_gather_loop SILT_SCALAR(silt_cpu_gather);
void SILT_SCALAR(silt_cpu_add_currents)(const silt_job *any, silt_range rows,
                                        const silt_cpu_tile *tile);
#endif

#endif
