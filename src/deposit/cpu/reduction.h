/* A reduction under way on the CPU.
 *
 * Its rows are cut into chunks that fit a core's cache, and each chunk is counted and sorted by
 * tile by itself, so the input is read from memory once and the threads share nothing. A tile's
 * rows are then one run in each chunk. A tile's cells lie by node and then component, as do the
 * partial results, so that one vector takes a line of a stencil with all its components. */
#ifndef SILT_DEPOSIT_CPU_REDUCTION_H
#define SILT_DEPOSIT_CPU_REDUCTION_H

#include "deposit/cpu/cpu.h"
#include "deposit/numerics/combine.h"

/* ---- Binning ---- */

/* A row as binning stores it: keys and terms side by side, with no weight or mask left. */
typedef struct silt_record {
    int key_size, term_size, terms; /* an index is stored as its bin's low 32 bits */
    int first_term, size;           /* in bytes */
} silt_record;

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

typedef struct silt_cpu_binning {
    int64_t rows, chunk_rows, chunks;
    int threads;
    int32_t tiles;
    /* A table that is not binned is read only for its largest terms, and a sample of the rows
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

static inline silt_range silt_cpu_chunk_rows(const silt_cpu_binning *binning, int64_t chunk) {
    const int64_t first = chunk * binning->chunk_rows;
    return (silt_range){first, silt_min(first + binning->chunk_rows, binning->rows)};
}

static inline uint32_t *silt_cpu_chunk_starts(const silt_cpu_binning *binning, int64_t chunk) {
    return binning->starts + chunk * (binning->tiles + 1LL);
}

/* ---- The whole ---- */

/* A located row that has faint terms. */
typedef struct silt_faint_row {
    double terms[SILT_GROUP], offsets[3];
    int32_t slot;
    uint32_t node : 28;               /* its stencil's first, within the tile */
    uint32_t components : SILT_GROUP; /* a bit for each faint term */
} silt_faint_row;

/* Few faint rows are listed as they are met, and summed one by one. Past `most` they are only
 * counted, and the tile's rows are read twice more, into relative cells. */
typedef struct silt_faint_list {
    silt_faint_row *rows;
    int64_t count, most;
} silt_faint_list;

/* Tiles whose rows fall to several threads, or with a pool to several processes. */
typedef struct silt_cpu_shared {
    int32_t *slots;   /* ascending */
    int64_t *rereads; /* by tile: not 0 if its faint rows are not all listed */
    int64_t *sums;    /* where their totals meet */
    int64_t room;     /* of `sums`, in words */
    int32_t count;
} silt_cpu_shared;

/* In place of a slot: the tile's bins are in the result already. */
enum { SILT_WRITTEN_TILE = -2 };

/* One pass over the rows, for the components from `first` on. */
typedef struct silt_pass {
    int first, components;
    char *partials; /* by slot, node and component */
} silt_pass;

typedef struct silt_cpu_reduction {
    /* An operator's entry gives these. */
    const silt_job *job; /* the start of the operator's job */
    const struct silt_cpu_operator *op;
    silt_output output;
    silt_tiling tiling;
    int outputs, key_size;         /* components of the result, and bytes of a record's key */
    int32_t regions, region_nodes; /* a table is one region, which has a tile's nodes */
    int64_t nodes_a_row;           /* that it adds to in one tile */
    int64_t reach;                 /* from the first of those to the last */
    int64_t adds;                  /* the rows, or with several indices a row, the indices */
    /* A 3-D tile has a mask for each plane of each region, with a bit for each line. */
    int32_t planes, lines_a_plane, lines_a_row;
    bool has_front, packs; /* see loops/cell.h */
    bool lists_faint_rows; /* see silt_faint_list */
    bool tiles_count_rows; /* those that are not used; otherwise the prepass does */
    bool writes_at_once;   /* a tile is the only source of its samples */

    const struct silt_cpu_loops *loops;
    silt_rows rows; /* the job's; those of a count have no components */
    silt_record record;
    silt_schedule schedule;
    silt_cpu_binning binning;
    silt_pass pass;
    uint32_t *touched; /* by slot and plane: the lines that have been written */
    silt_cpu_shared shared;
    silt_faint_list *lists; /* by share */
    silt_faint_row *faint_rows;
    int64_t faint_rows_a_share;
    char *tiles; /* one set a thread */
    size_t tile_bytes;
    int threads;
    silt_pool *pool;
} silt_cpu_reduction;

/* Each is only for the loops of an operator that has it. */
SILT_INLINE const silt_geometry *silt_cpu_geometry(const silt_cpu_reduction *work) {
    return &((const silt_deposit_job *)work->job)->geometry;
}

SILT_INLINE const silt_motion *silt_cpu_motion(const silt_cpu_reduction *work) {
    return &((const silt_current_job *)work->job)->motion;
}

SILT_INLINE const silt_table *silt_cpu_table(const silt_cpu_reduction *work) {
    return &((const silt_accumulate_job *)work->job)->table;
}

SILT_INLINE uint32_t *silt_cpu_exponents(const silt_cpu_reduction *work, int32_t region) {
    return work->schedule.exponents + (int64_t)region * work->rows.components;
}

/* ---- A thread's tile ---- */

typedef struct silt_cpu_tile {
    const silt_cpu_reduction *work;
    silt_piece piece;
    int32_t home;    /* the slot whose partial results it is delivered to */
    silt_kind kind;  /* the job's or, for faint terms, SILT_PEAK and then a relative kind */
    int64_t *totals; /* by cell and word */
    void *front;     /* 32-bit words that take the adds first, or NULL; see loops/cell.h */
    int64_t *packed; /* the same for a table */
    /* Relative cells keep two words in `totals`, and any third in `thirds`. `peaks` has each cell's
     * largest magnitude, which then becomes the first of silt_in_quanta's two factors. */
    int64_t *thirds;
    double *peaks;
    silt_faint_list *faint;
    double *listed; /* listed rows' contributions, as many as there are cells */
    int32_t *listed_cells;
    uint32_t *touched; /* the slot's part of silt_cpu_reduction.touched */
    bool has_totals;   /* otherwise `totals` holds nothing yet */
    bool sparse;       /* only the touched lines are delivered */
} silt_cpu_tile;

SILT_INLINE int64_t silt_cpu_tile_cells(const silt_cpu_tile *tile) {
    return (int64_t)tile->work->tiling.nodes * tile->work->pass.components;
}

SILT_INLINE int32_t silt_cpu_first_region(const silt_cpu_tile *tile) {
    return tile->piece.tile << tile->work->tiling.shift;
}

SILT_INLINE int silt_cpu_total_words(silt_kind kind) {
    return silt_kind_is_relative(kind) ? 2 : silt_kind_words(kind);
}

/* The kind of a job's relative cells, where it has any. */
SILT_INLINE silt_kind silt_cpu_relative_kind(const silt_job *job) {
    return silt_kind_is_relative(job->kind) ? job->kind : silt_relative_kind(job->rows.term_type);
}

/* What a tile reads: the caller's rows, or else their records. */
typedef struct silt_cpu_source {
    const silt_rows *rows;
    const int64_t *chunk_firsts;    /* by record that is out of range */
    bool are_records, out_of_range; /* some record may be */
} silt_cpu_source;

/* The combine takes a line of samples along the last axis, in segments of at most this many. */
enum { SILT_SEGMENT = 512 };

SILT_INLINE int64_t silt_cpu_segments_a_line(const silt_field *field) {
    return silt_divide_up(field->samples[2], SILT_SEGMENT);
}

/* ---- The steps ---- */

/* Completes what an entry has given, and takes the memory of the schedule and the binning. A sort
 * writes no records. Returns how many tiles can have rows. */
int64_t silt_cpu_binning_lay_out(const silt_queue *queue, silt_cpu_reduction *work, bool sorts,
                                 silt_arena *arena);

/* Fills the schedule's tables, and writes the records. */
void silt_cpu_bin(const silt_cpu_reduction *work);

void silt_cpu_fill_lay_out(silt_cpu_reduction *work, int64_t slots, silt_arena *arena);

/* Makes the partial results of `work->pass`. It is false if the pool has failed. */
bool silt_cpu_fill(silt_cpu_reduction *work);

/* The start of every operator on a grid, with tiles of 2^shift regions. */
silt_cpu_reduction silt_cpu_on_grid(const silt_deposit_job *job, int shift, int components);

#endif
