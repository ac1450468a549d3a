#include "motion.h"

#include "arena.h"
#include "cloud.h"
#include "guarantee.h"
#include "random.h"

#include <float.h>
#include <math.h>

int direction_of(const Motion *motion, int axis) {
    return motion->directions ? motion->directions[axis] : axis;
}

double spacing_of(const silt_axis *axis) {
    return (axis->upper - axis->lower) / (double)axis->cells;
}

Motion random_motion(silt_grid grid, silt_type type, const int *directions, int64_t count,
                     double reach) {
    stretch(&grid);
    const Table positions = random_positions(&grid, type, count, 0.05);
    Motion motion = {deposit_problem(grid, positions, table_rows(type, 3, count)), 0.37,
                     directions};
    table_randomize(&motion.problem.values, -5, 5);
    for (int d = 0; d < grid.dimensions; d++)
        for (int64_t row = 0; row < count; row++)
            table_set(&motion.problem.values, row, direction_of(&motion, d),
                      random_between(-reach, reach) * spacing_of(&grid.axes[d]) / motion.dt);
    add_weights(&motion.problem);
    return motion;
}

enum { REACH = 3, NODES = 2 * REACH + 2 };

/* The shape at both ends of a move along one direction. One that the grid lacks has one node. */
typedef struct Path {
    int nodes;
    int64_t offset[NODES]; /* in the result's places; DROPPED if outside or untouched */
    long double start[NODES], change[NODES], current[NODES];
    long double speed; /* with room for the rounding of this file's differences */
} Path;

/* False for a particle that starts outside. */
static bool trace(const Motion *motion, int64_t row, Path paths[3]) {
    const Problem *problem = &motion->problem;
    for (int direction = 0; direction < 3; direction++) {
        const long double velocity = table_get(&problem->values, row, direction);
        paths[direction] = (Path){1, .start = {1}, .current = {velocity}, .speed = fabsl(velocity)};
    }
    int64_t stride = 1;
    for (int d = problem->grid.dimensions - 1; d >= 0; d--) {
        const silt_axis *axis = &problem->grid.axes[d];
        Path *path = &paths[direction_of(motion, d)];
        const double x = (double)table_get(&problem->positions, row, d), h = spacing_of(axis);
        /* The wrap is exact, so it goes first: the division then rounds as for a row inside. */
        const double period =
            axis->boundary == SILT_PERIODIC ? axis->upper - axis->lower : INFINITY;
        const double cells = fmod(x - axis->lower, period) / h, cell = floor(cells);
        const long double from = (long double)cells - cell,
                          to = from + path->current[0] * motion->dt / h;
        if (axis->boundary == SILT_OPEN && (x < axis->lower || x > axis->upper))
            return false;
        const int64_t samples = axis_samples(axis);
        long double passed = 0;
        path->nodes = NODES;
        path->speed += 8 * LDBL_EPSILON * h / fabs(motion->dt) / sample_bound(problem, 1);
        for (int k = 0; k < NODES; k++) {
            int64_t node = (int64_t)cell - REACH + k;
            const long double end = kernel_weight(&problem->grid, to - (k - REACH));
            path->start[k] = kernel_weight(&problem->grid, from - (k - REACH));
            path->change[k] = end - path->start[k];
            passed -= path->change[k];
            path->current[k] = passed * h / motion->dt;
            if (axis->boundary == SILT_PERIODIC)
                node = (node % samples + samples) % samples;
            const bool lands = (path->start[k] > 0 || end > 0) && node >= 0 && node < samples;
            path->offset[k] = lands ? node * stride : DROPPED;
        }
        stride *= samples;
    }
    return true;
}

/* A sample's contributions, their sizes, or |charge*velocity| of the particles that touch it. */
typedef enum Summed { NET, GROSS, TOUCHING } Summed;

static bool is_first_visit(const Path *path, int node) {
    for (int earlier = 0; earlier < node; earlier++)
        if (path->offset[earlier] == path->offset[node])
            return false;
    return true;
}

static void add_paths(const Path paths[3], long double charge, Summed summed, long double *sums) {
    for (int node = 0; node < paths[0].nodes * paths[1].nodes * paths[2].nodes; node++) {
        const int at[] = {node % paths[0].nodes, node / paths[0].nodes % paths[1].nodes,
                          node / paths[0].nodes / paths[1].nodes};
        const int64_t x = paths[0].offset[at[0]], y = paths[1].offset[at[1]],
                      z = paths[2].offset[at[2]];
        if (x == DROPPED || y == DROPPED || z == DROPPED)
            continue;
        const bool is_first = is_first_visit(&paths[0], at[0]) &&
                              is_first_visit(&paths[1], at[1]) && is_first_visit(&paths[2], at[2]);
        for (int own = 0; own < 3; own++) {
            const int a = (own + 1) % 3, b = (own + 2) % 3;
            const long double sa = paths[a].start[at[a]], da = paths[a].change[at[a]],
                              sb = paths[b].start[at[b]], db = paths[b].change[at[b]];
            const long double term = charge * paths[own].current[at[own]] *
                                     (sa * sb + (da * sb + sa * db) / 2 + da * db / 3);
            const long double touch = is_first ? fabsl(charge) * paths[own].speed : 0;
            sums[3 * (x + y + z) + own] += summed == NET     ? term
                                           : summed == GROSS ? fabsl(term)
                                                             : touch;
        }
    }
}

static Table sum_currents(const Motion *motion, Summed summed) {
    const Problem *problem = &motion->problem;
    const Table shape = result_shape(problem);
    const int64_t count = 3 * table_places(&shape);
    long double *sums = arena_host((size_t)count * sizeof *sums);
    long double factor = problem->options.scale != 0 ? problem->options.scale : 1;
    factor /= problem->options.per_volume ? sample_volume(&problem->grid, 0) : 1;
    for (int64_t i = 0; problem->options.add && summed == NET && i < count; i++)
        sums[i] = table_get(&problem->samples, i / 3, (int)(i % 3));
    for (int64_t row = 0; row < problem->count; row++) {
        Path paths[3];
        const long double charge = problem->weights.data ? table_get(&problem->weights, row, 0) : 1;
        if ((!problem->mask.data || table_get(&problem->mask, row, 0) != 0) &&
            trace(motion, row, paths))
            add_paths(paths, factor * charge, summed, sums);
    }
    return table_from(SILT_FLOAT64, 3, sums, (size_t)count);
}

Table plain_current(const Motion *motion) { return sum_currents(motion, NET); }
Table gross_current(const Motion *motion) { return sum_currents(motion, GROSS); }

Table current_tolerance(const Motion *motion) {
    const Problem *problem = &motion->problem;
    const Table tolerance = sum_currents(motion, TOUCHING);
    for (int64_t place = 0; place < table_places(&tolerance); place++)
        for (int c = 0; c < 3; c++) {
            const long double held =
                problem->options.add ? table_get(&problem->samples, place, c) : 0;
            table_set(&tolerance, place, c,
                      sample_bound(problem, table_get(&tolerance, place, c)) +
                          2 * type_roundoff(problem->result_type) * fabsl(held));
        }
    return tolerance;
}
