/* How a grid is cut into slabs, one a rank, so that they share its work. Valid as C11 and as HIP.
 */
#ifndef SILT_RUNTIME_PARTITION_H
#define SILT_RUNTIME_PARTITION_H

#include "runtime/inline.h"

typedef struct row_range {
    int64_t first, count;
} row_range;

typedef struct partition {
    int axis;
    row_range *slabs; /* each rank's planes across that axis */
} partition;

/* Of slabs that follow one another. */
SILT_INLINE int partition_owner(const row_range *slabs, int ranks, int64_t plane) {
    int rank = 0;
    for (int above = ranks; above - rank > 1;) {
        const int middle = rank + (above - rank) / 2;
        if (slabs[middle].first <= plane)
            rank = middle;
        else
            above = middle;
    }
    return rank;
}

/* Work is judged by a sample. This varies a sample's place in its stride, which would otherwise
 * beat with the order of a lattice. */
SILT_INLINE uint32_t partition_scatter(uint32_t number) { return number * 0x9e3779b9U >> 8; }

/* Work is foreseen for so many even times, from now on. One more table has the particles that reach
 * a plane from the one below: a slab that starts there must take them too. */
enum { WORKLOAD_NOW, WORKLOAD_TIMES = 3, WORKLOAD_FROM_BELOW = WORKLOAD_TIMES, WORKLOAD_TABLES };

#ifndef __cplusplus

#include "runtime/context.h"

/* The work in each plane across each axis. Its unit is the work of one particle. */
typedef struct workload {
    int64_t planes[3];
    int least;                            /* planes of a slab */
    double plane_costs[3], slab_costs[3]; /* of a plane's cells, and of a slab's two faces */
    int64_t *particles;                   /* by table, axis and plane */
} workload;

static inline int64_t workload_length(const workload *of) {
    return WORKLOAD_TABLES * (of->planes[0] + of->planes[1] + of->planes[2]);
}

static inline int64_t *workload_along(const workload *of, int table, int axis) {
    return of->particles + table * workload_length(of) / WORKLOAD_TABLES +
           (axis > 0 ? of->planes[0] : 0) + (axis > 1 ? of->planes[1] : 0);
}

/* At all times. */
void workload_add(const workload *to, int axis, int64_t plane, int64_t particles);
int64_t workload_within(const workload *of, int time, int axis, row_range planes);

row_range partition_even_slab(int64_t planes, int rank); /* which may be empty */

/* The context owns the slabs of these two. */
partition partition_evenly(context *ctx, int axis, int64_t planes);

/* Takes the axis that costs least. If none has the least planes for every rank, some get none. */
partition partition_by_work(context *ctx, const workload *work);

void partition_copy(partition *to, partition from);

/* Ranks wait for each other after their particles and again after their cells, so this adds the
 * most of each that any slab has. It is a mean over the times. */
double partition_cost(const workload *work, partition of);

#endif
#endif
