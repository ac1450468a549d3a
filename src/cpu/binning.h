/* Binning by tile. The rows are cut into chunks that fit a core's cache, and each chunk is counted
 * and sorted by itself, so the input is read from memory once and the threads share nothing.
 * A tile's rows are then one run in each chunk. */
#ifndef SILT_CPU_BINNING_H
#define SILT_CPU_BINNING_H

#include "cpu/cpu.h"

/* The NaN terms of a row that is out of range carry the low bits of its number, so that its record
 * leads back to it. A chunk has at most this many rows. */
enum { SILT_MOST_CHUNK_ROWS = 1 << 22 };

SILT_INLINE uint32_t silt_row_mark(int64_t row) {
    return silt_float_bits(NAN) | (uint32_t)(row % SILT_MOST_CHUNK_ROWS);
}

SILT_INLINE int64_t silt_marked_row(uint64_t mark, int64_t chunk_first) {
    return chunk_first + (int64_t)((mark - (uint64_t)chunk_first) % SILT_MOST_CHUNK_ROWS);
}

typedef struct silt_cpu_chunk_state {
    bool in_order;     /* its runs are the caller's rows, not records */
    bool out_of_range; /* some row is */
} silt_cpu_chunk_state;

/* What a tile reads: the caller's rows, or else records of the rows `given`. */
typedef struct silt_cpu_source {
    const silt_job *job;
    const silt_rows *given;
    const int64_t *chunk_firsts; /* by record that is out of range */
    bool out_of_range;           /* some record may be */
    bool *sample_missed;
} silt_cpu_source;

typedef struct silt_cpu_binning {
    int64_t rows, chunk_rows, chunks;
    int threads;
    int32_t tiles;
    /* A table that is not binned is surveyed only for its largest terms, and a sample of the rows
     * mostly finds their exponents. If this is not NULL, the tiles set it on meeting a larger one,
     * and stop. */
    bool *sample_missed;
    /* By chunk and tile, with one more for the rows that are not used: where its run starts. */
    uint32_t *starts;
    silt_cpu_chunk_state *states;
    char *records;         /* NULL in a sort */
    uint64_t *known;       /* by region: exponents that are known to be reached, 16 bits each */
    int32_t *tile_of_row;  /* a chunk a thread; in a sort, every row */
    uint32_t *cursors;     /* by thread and tile */
    int64_t *rows_of_tile; /* by thread and tile */
} silt_cpu_binning;

/* One thread's work on one chunk. Without binning only `rows` and `known` are set. */
typedef struct silt_cpu_chunk {
    silt_range rows;
    uint64_t *known;
    int32_t *tile_of_row;
    uint32_t *cursors; /* counts at first */
    char *records;
    bool fetches_records; /* they are few enough to stay in the cache until they are written */
} silt_cpu_chunk;

silt_cpu_binning silt_cpu_binning_lay_out(const silt_queue *queue, const silt_job *job,
                                          const silt_tiling *tiling, bool sorts, silt_arena *arena);

/* Fills the schedule's tables, counts the rows that are not used, and writes the records. */
void silt_cpu_bin(const silt_job *job, const silt_schedule *schedule,
                  const silt_cpu_binning *binning);

static inline silt_range silt_cpu_chunk_rows(const silt_cpu_binning *binning, int64_t chunk) {
    const int64_t first = chunk * binning->chunk_rows;
    return (silt_range){first, silt_min(first + binning->chunk_rows, binning->rows)};
}

static inline uint32_t *silt_cpu_chunk_starts(const silt_cpu_binning *binning, int64_t chunk) {
    return binning->starts + chunk * (binning->tiles + 1LL);
}

#endif
