/* A thread's tile. Its cells lie by node and then component, as do the partial results, so that one
 * vector takes a line of a stencil with all its components. */
#ifndef SILT_CPU_TILE_H
#define SILT_CPU_TILE_H

#include "cpu/cpu.h"

/* A vector may reach this many cells past a tile's last one, and adds zeros there. */
enum { SILT_TILE_SLACK = 16 };

/* A located row of a grid that has faint terms. */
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

typedef struct silt_cpu_tile {
    const silt_schedule *schedule;
    const silt_pass *pass;
    silt_piece piece;
    int32_t home;    /* the slot whose partial results it is delivered to */
    silt_kind kind;  /* the job's or, for faint terms, SILT_PEAK and then a relative kind */
    int64_t *totals; /* by cell and word */
    void *front;     /* 32-bit words that take the adds first, or NULL; see loops/cell.h */
    /* Relative cells keep two words in `totals`, and any third in `thirds`. `peaks` has each cell's
     * largest magnitude, which then becomes the first of silt_in_quanta's two factors. */
    int64_t *thirds;
    double *peaks;
    silt_faint_list *faint;
    uint32_t *touched; /* the slot's part of silt_cpu_partials.touched */
    bool has_totals;   /* otherwise `totals` holds nothing yet */
    bool sparse;       /* only the touched lines are delivered */
} silt_cpu_tile;

SILT_INLINE int64_t silt_cpu_tile_cells(const silt_cpu_tile *tile) {
    return (int64_t)tile->schedule->tiling.nodes * tile->pass->components;
}

SILT_INLINE int silt_cpu_total_words(silt_kind kind) {
    return silt_kind_is_relative(kind) ? 2 : silt_kind_words(kind);
}

/* The kind of a job's relative cells, where it has any. */
SILT_INLINE silt_kind silt_cpu_relative_kind(const silt_job *job) {
    return silt_kind_is_relative(job->kind) ? job->kind : silt_relative_kind(job->rows.term_type);
}

/* Only a grid's sums have stencils, and so gain from narrow words. */
SILT_INLINE bool silt_cpu_has_front(const silt_job *job) {
    return !job->by_index && !job->motion.moves &&
           (silt_kind_has_faint_terms(job->kind) || silt_kind_is_relative(job->kind));
}

/* On a 3-D grid, a tile has a mask for each plane of each region, with a bit for each line. */
SILT_INLINE int32_t silt_cpu_tile_planes(const silt_job *job, const silt_tiling *tiling) {
    const int extent = silt_region_extent(job->geometry.width);
    return job->geometry.dimensions == 3 ? tiling->nodes / (extent * extent) : 0;
}

/* In place of a slot: the tile's bins are in the result already. */
enum { SILT_WRITTEN_TILE = -2 };

/* What a pass leaves for the combine. */
typedef struct silt_cpu_partials {
    const silt_schedule *schedule;
    const silt_pass *pass;
    const uint32_t *touched; /* by slot and plane: the lines that have been written */
} silt_cpu_partials;

/* The combine takes a line of samples along the last axis, in segments of at most this many. */
enum { SILT_SEGMENT = 512 };

SILT_INLINE int64_t silt_cpu_segments_a_line(const silt_field *field) {
    return silt_divide_up(field->samples[2], SILT_SEGMENT);
}

#endif
