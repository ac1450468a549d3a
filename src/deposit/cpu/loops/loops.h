/* The hot loops. Each file here is compiled once for each silt_cpu_version. */
#ifndef SILT_DEPOSIT_CPU_LOOPS_LOOPS_H
#define SILT_DEPOSIT_CPU_LOOPS_LOOPS_H

#include "deposit/cpu/reduction.h"

typedef struct silt_batch silt_batch;

/* What one row adds to the cells of a tile. */
typedef struct silt_stencil {
    int32_t cells[SILT_GROUP * SILT_MAX_WIDTH * SILT_MAX_WIDTH * SILT_MAX_WIDTH];
    double contributions[SILT_GROUP * SILT_MAX_WIDTH * SILT_MAX_WIDTH * SILT_MAX_WIDTH];
    int count;
} silt_stencil;

/* Counts a chunk's rows by tile and raises the exponents. */
typedef silt_cpu_chunk_state silt_cpu_prepass_loop(const silt_cpu_reduction *work,
                                                   const silt_cpu_chunk *chunk, silt_tally *tally);
typedef void silt_cpu_scatter_loop(const silt_cpu_reduction *work, const silt_cpu_chunk *chunk);
/* Locates a batch whose terms have been read, and adds it to the tile. */
typedef void silt_cpu_add_loop(const silt_cpu_source *source, silt_batch *batch,
                               silt_cpu_tile *tile, silt_tally *tally);
typedef void silt_cpu_stencil_loop(const silt_cpu_reduction *work, const silt_faint_row *row,
                                   silt_stencil *stencil);
/* Returns whether a result overflowed, as do those that deliver. */
typedef bool silt_cpu_combine_loop(const silt_cpu_reduction *work, silt_range segments);

/* All that depends on the operator. */
typedef struct silt_cpu_operator {
    silt_cpu_prepass_loop *prepass;
    silt_cpu_scatter_loop *scatter;
    silt_cpu_add_loop *add;
    silt_cpu_stencil_loop *faint_stencil; /* of a listed row */
    silt_cpu_combine_loop *combine;
} silt_cpu_operator;

/* A tile is cleared once. Delivering it leaves its front and its third words clear again. */
typedef void silt_cpu_tile_loop(silt_cpu_tile *tile);
/* Only a tile of the job's own kind needs a tally. */
typedef void silt_cpu_fill_loop(silt_cpu_tile *tile, silt_tally *tally);
typedef void silt_cpu_peaks_loop(double *peaks, int64_t cells);
/* Adds the faint terms that the lists have for these nodes of a slot to its partial results. */
typedef void silt_cpu_listed_loop(const silt_faint_list *lists, int32_t list_count, int32_t slot,
                                  silt_range nodes, const silt_cpu_tile *relative);
typedef void silt_cpu_merge_loop(silt_kind kind, int64_t *into, const int64_t *from, int64_t words);
typedef bool silt_cpu_deliver_tile_loop(silt_cpu_tile *tile);
typedef bool silt_cpu_deliver_nodes_loop(const silt_cpu_tile *tile, silt_range nodes);

typedef void silt_cpu_particles_loop(const silt_deposit_job *job, silt_screening screening,
                                     silt_range rows);
typedef void silt_cpu_indices_loop(const silt_accumulate_job *job, silt_screening screening,
                                   silt_range rows);
typedef void silt_cpu_regroup_loop(const silt_rows *given, silt_groups groups, silt_range rows);
typedef void silt_cpu_lose_loop(const silt_deposit_job *job, silt_range rows, double *lost);

typedef void silt_cpu_digitize_loop(const silt_digitize_job *job, silt_range rows);
/* Returns whether all terms were finite. */
typedef bool silt_cpu_wide_sums_loop(const silt_cpu_wide_piece *piece, double *results);
typedef bool silt_cpu_wide_write_loop(const silt_wide_job *job, int64_t bin, silt_range columns,
                                      const double *sums);
typedef bool silt_cpu_wide_row_test(const silt_wide_job *job, int64_t row);
/* Returns what the step adds to `lost`. */
typedef double silt_cpu_cloud_step_loop(const silt_clouds_job *job, silt_cloud_step step,
                                        silt_range indices, silt_tally *tally);
typedef void silt_cpu_cloud_share_loop(const silt_clouds_job *job, uint64_t share, bool peaks);

#define SILT_CPU_EACH_LOOP(VECTOR, SCALAR)                                                         \
    VECTOR(silt_cpu_tile_loop, clear_tile)                                                         \
    VECTOR(silt_cpu_tile_loop, open_tile)                                                          \
    VECTOR(silt_cpu_fill_loop, fill_tile)                                                          \
    VECTOR(silt_cpu_tile_loop, drain_tile)                                                         \
    VECTOR(silt_cpu_peaks_loop, scale_peaks)                                                       \
    SCALAR(silt_cpu_listed_loop, add_listed)                                                       \
    VECTOR(silt_cpu_merge_loop, merge)                                                             \
    VECTOR(silt_cpu_deliver_tile_loop, deliver_tile)                                               \
    VECTOR(silt_cpu_deliver_nodes_loop, deliver_nodes)                                             \
    VECTOR(silt_cpu_particles_loop, screen_particles)                                              \
    VECTOR(silt_cpu_indices_loop, screen_indices)                                                  \
    VECTOR(silt_cpu_digitize_loop, digitize)                                                       \
    VECTOR(silt_cpu_wide_sums_loop, sum_wide_rows)                                                 \
    VECTOR(silt_cpu_wide_row_test, is_finite_row)                                                  \
    VECTOR(silt_cpu_wide_write_loop, write_wide_sums)                                              \
    VECTOR(silt_cpu_cloud_step_loop, cloud_step)                                                   \
    VECTOR(silt_cpu_cloud_share_loop, cloud_share)                                                 \
    SCALAR(silt_cpu_regroup_loop, regroup)                                                         \
    SCALAR(silt_cpu_lose_loop, lose)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes none */
#define SILT_CPU_LOOP_MEMBER(type, name) type *name;
typedef struct silt_cpu_loops {
    silt_cpu_operator deposit, current, table;
    SILT_CPU_EACH_LOOP(SILT_CPU_LOOP_MEMBER, SILT_CPU_LOOP_MEMBER)
} silt_cpu_loops;

extern const silt_cpu_loops silt_cpu_loops_base, silt_cpu_loops_avx2, silt_cpu_loops_avx512;

static inline const silt_cpu_loops *silt_cpu_best_loops(void) {
    return SILT_CPU_BEST(silt_cpu_loops);
}

#ifdef SILT_CPU_VERSION
#define SILT_CPU_VECTOR_LOOP(type, name) type SILT_VERSIONED(silt_cpu_##name);
#define SILT_CPU_SCALAR_LOOP(type, name) type SILT_SCALAR(silt_cpu_##name);
SILT_CPU_EACH_LOOP(SILT_CPU_VECTOR_LOOP, SILT_CPU_SCALAR_LOOP)
silt_cpu_prepass_loop SILT_VERSIONED(silt_prepass_particles), SILT_VERSIONED(silt_prepass_currents),
    SILT_VERSIONED(silt_prepass_table);
silt_cpu_scatter_loop SILT_VERSIONED(silt_scatter_positions), SILT_VERSIONED(silt_scatter_indices);
silt_cpu_add_loop SILT_VERSIONED(silt_add_particles), SILT_VERSIONED(silt_add_currents),
    SILT_VERSIONED(silt_add_to_table);
silt_cpu_stencil_loop SILT_SCALAR(silt_particle_stencil), SILT_SCALAR(silt_current_stencil),
    SILT_SCALAR(silt_bin_stencil);
silt_cpu_combine_loop SILT_VERSIONED(silt_combine_grid), SILT_VERSIONED(silt_combine_table);
#endif

#endif
