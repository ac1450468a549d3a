/* A thread's tile. Its cells lie by node and then component, as do the partial results, so that one
 * vector takes a line of a stencil with all its components. */
#ifndef SILT_CPU_TILE_H
#define SILT_CPU_TILE_H

#include "cpu/cpu.h"

/* A vector may reach this many cells past a tile's last one, and adds zeros there. */
enum { SILT_TILE_SLACK = 16 };

typedef struct silt_cpu_tile {
    const silt_schedule *schedule;
    const silt_pass *pass;
    silt_piece piece;
    int64_t *totals;   /* by cell and word */
    void *front;       /* 32-bit words that take the adds first, or NULL; see loops/cell.h */
    double *factors;   /* SILT_RELATIVE_2: by cell, the first of silt_in_quanta's two */
    uint32_t *touched; /* the slot's part of silt_cpu_partials.touched */
    bool has_totals;   /* otherwise `totals` holds nothing yet */
    bool sparse;       /* only the touched lines are delivered */
} silt_cpu_tile;

/* Only a grid's sums have stencils, and so gain from narrow words. */
SILT_INLINE bool silt_cpu_has_front(const silt_job *job) {
    return !job->by_index && !job->motion.moves &&
           (job->kind == SILT_FIXED_1 || job->kind == SILT_FIXED_2 || job->kind == SILT_RELATIVE_2);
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
