/* The CPU back end's parts. */
#ifndef SILT_CPU_CPU_H
#define SILT_CPU_CPU_H

#include "backend/backend.h"
#include "backend/strategy.h"

/* Defines `name` from the inline function `name##_body`, whose first argument says whether it is
 * worth specialising. Where the processor may lack AVX2 and fused multiply-add there is a second,
 * general version: its arithmetic is the same, but calls the C library for each fma. */
#define SILT_CPU_SPREAD(...) __VA_ARGS__
#if defined(__x86_64__) && !(defined(__AVX2__) && defined(__FMA__))
#define SILT_CPU_VERSIONS(name, parameters, arguments)                                             \
    __attribute__((target("avx2,fma"))) static void name##_wide parameters {                       \
        name##_body(true, SILT_CPU_SPREAD arguments);                                              \
    }                                                                                              \
    __attribute__((cold, noinline)) static void name##_general parameters {                        \
        name##_body(false, SILT_CPU_SPREAD arguments);                                             \
    }                                                                                              \
    static void name parameters {                                                                  \
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))                       \
            name##_wide arguments;                                                                 \
        else                                                                                       \
            name##_general arguments;                                                              \
    }
#else
#define SILT_CPU_VERSIONS(name, parameters, arguments)                                             \
    static void name parameters { name##_body(true, SILT_CPU_SPREAD arguments); }
#endif

typedef struct silt_range {
    int64_t begin, end;
} silt_range;

/* Rows are cut into one part a thread, or fewer where starting a thread would cost more. */
static inline int silt_cpu_parts(const silt_queue *queue, int64_t rows) {
    return (int)silt_min(queue->threads, rows / 4096 + 1);
}

static inline silt_range silt_cpu_part(int64_t rows, int parts, int part) {
    return (silt_range){rows * part / parts, rows * (part + 1) / parts};
}

void silt_cpu_record_tally(const silt_audit *audit, const silt_tally *tally);

/* Binning keeps each row's tile, with one past the last for a row that is not used. */
typedef struct silt_cpu_binning {
    int32_t *tile_of_row;
    int64_t *cursors; /* by part and tile */
    int parts;
} silt_cpu_binning;

silt_cpu_binning silt_cpu_binning_lay_out(const silt_queue *queue, const silt_job *job,
                                          const silt_tiling *tiling, silt_arena *arena);

/* Fills the schedule's tables, and counts the rows that are not used. */
void silt_cpu_survey(const silt_job *job, const silt_schedule *schedule,
                     const silt_cpu_binning *binning);
void silt_cpu_scatter(const silt_job *job, const silt_schedule *schedule,
                      const silt_cpu_binning *binning, char *records);

/* A thread's tile: int64 words by node, component and word. */
typedef struct silt_cpu_tile {
    const silt_schedule *schedule;
    const silt_pass *pass;
    silt_piece piece;
    int64_t *words;
} silt_cpu_tile;

void silt_cpu_fill_grid_tile(const silt_job *job, const silt_cpu_tile *tile);
void silt_cpu_fill_table_tile(const silt_job *job, const silt_cpu_tile *tile, silt_tally *tally);

size_t silt_cpu_reduce_scratch(const silt_queue *queue, const silt_job *job);
silt_status silt_cpu_reduce(const silt_queue *queue, const silt_job *job, void *scratch);
size_t silt_cpu_sort_scratch(const silt_queue *queue, const silt_job *job);
silt_status silt_cpu_sort(const silt_queue *queue, const silt_job *job, void *scratch);

silt_status silt_cpu_screen(const silt_queue *queue, const silt_job *job, silt_screening screening);
silt_status silt_cpu_lose(const silt_queue *queue, const silt_job *job, double *lost);
silt_status silt_cpu_gather(const silt_queue *queue, const silt_job *job);

silt_status silt_cpu_move(const silt_queue *queue, const silt_move *move);
size_t silt_cpu_compact_scratch(const silt_queue *queue);
silt_status silt_cpu_compact(const silt_queue *queue, const silt_move *move, const uint8_t *mask,
                             silt_audit audit, void *scratch);

#endif
