/* The hot loops. Each file here is compiled once for each silt_cpu_version. */
#ifndef SILT_CPU_LOOPS_LOOPS_H
#define SILT_CPU_LOOPS_LOOPS_H

#include "cpu/binning.h"
#include "cpu/tile.h"

/* Counts a chunk's rows by tile and raises the exponents. */
typedef silt_cpu_chunk_state silt_cpu_survey_loop(const silt_job *job,
                                                  const silt_schedule *schedule,
                                                  const silt_cpu_chunk *chunk, silt_tally *tally);
typedef void silt_cpu_scatter_loop(const silt_job *job, const silt_cpu_chunk *chunk);

/* A tile is cleared once. Delivering it leaves its front and its third words clear again. */
typedef void silt_cpu_tile_loop(silt_cpu_tile *tile);
/* Only a tile of the job's own kind needs a tally. */
typedef void silt_cpu_fill_loop(const silt_job *job, const silt_cpu_binning *binning,
                                silt_cpu_tile *tile, silt_tally *tally);
typedef void silt_cpu_peaks_loop(double *peaks, int64_t cells);
/* Adds the faint terms that the lists have for these nodes of a slot to its partial results. */
typedef void silt_cpu_listed_loop(const silt_job *job, const silt_faint_list *lists,
                                  int32_t list_count, int32_t slot, silt_range nodes,
                                  const silt_cpu_tile *relative);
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

#define SILT_CPU_EACH_LOOP(X)                                                                      \
    X(silt_cpu_survey_loop, survey)                                                                \
    X(silt_cpu_scatter_loop, scatter)                                                              \
    X(silt_cpu_tile_loop, clear_tile)                                                              \
    X(silt_cpu_tile_loop, open_tile)                                                               \
    X(silt_cpu_fill_loop, fill_tile)                                                               \
    X(silt_cpu_tile_loop, drain_tile)                                                              \
    X(silt_cpu_peaks_loop, scale_peaks)                                                            \
    X(silt_cpu_merge_loop, merge)                                                                  \
    X(silt_cpu_deliver_tile_loop, deliver_tile)                                                    \
    X(silt_cpu_deliver_nodes_loop, deliver_nodes)                                                  \
    X(silt_cpu_combine_loop, combine)                                                              \
    X(silt_cpu_screen_loop, screen)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes none */
#define SILT_CPU_LOOP_MEMBER(type, name) type *name;
typedef struct silt_cpu_loops {
    SILT_CPU_EACH_LOOP(SILT_CPU_LOOP_MEMBER)
    silt_cpu_listed_loop *add_listed;
    silt_cpu_regroup_loop *regroup;
    silt_cpu_lose_loop *lose;
} silt_cpu_loops;

extern const silt_cpu_loops silt_cpu_loops_base, silt_cpu_loops_avx2, silt_cpu_loops_avx512;

#ifdef SILT_CPU_VERSION
#define SILT_CPU_LOOP_DECLARATION(type, name) type SILT_VERSIONED(silt_cpu_##name);
SILT_CPU_EACH_LOOP(SILT_CPU_LOOP_DECLARATION)
silt_cpu_regroup_loop SILT_SCALAR(silt_cpu_regroup);
silt_cpu_lose_loop SILT_SCALAR(silt_cpu_lose);
silt_cpu_listed_loop SILT_SCALAR(silt_cpu_add_listed);
void SILT_SCALAR(silt_cpu_add_currents)(const silt_cpu_source *source, silt_range rows,
                                        const silt_cpu_tile *tile);
/* A row's terms as faint ones are summed: in float64, and unrounded if it is out of range. */
void SILT_SCALAR(silt_cpu_wide_terms)(const silt_cpu_source *source, int64_t index, double *wide);
void SILT_SCALAR(silt_cpu_list_row)(const silt_cpu_source *source, int64_t index,
                                    uint32_t components, const silt_cpu_tile *tile);
#endif

#endif
