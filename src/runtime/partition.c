#include "runtime/ranks.h"

row_range partition_even_slab(int64_t planes, int rank) {
    const int64_t first = planes * rank / ranks_count();
    return (row_range){first, planes * (rank + 1) / ranks_count() - first};
}

partition partition_evenly(context *ctx, int axis, int64_t planes) {
    const partition made = {axis, context_allocate(ctx, (size_t)ranks_count(), sizeof(row_range))};
    for (int rank = 0; rank < ranks_count(); rank++)
        made.slabs[rank] = partition_even_slab(planes, rank);
    return made;
}

void partition_copy(partition *to, partition from) {
    to->axis = from.axis;
    memmove(to->slabs, from.slabs, (size_t)ranks_count() * sizeof *from.slabs);
}

void workload_add(const workload *to, int axis, int64_t plane, int64_t particles) {
    for (int time = 0; time < WORKLOAD_TIMES; time++)
        workload_along(to, time, axis)[plane] += particles;
}

int64_t workload_within(const workload *of, int time, int axis, row_range planes) {
    int64_t particles = 0;
    for (int64_t k = 0; k < planes.count; k++)
        particles += workload_along(of, time, axis)[planes.first + k];
    return particles;
}

static int64_t from_below(const workload *work, int axis, row_range slab) {
    return slab.count > 0 ? workload_along(work, WORKLOAD_FROM_BELOW, axis)[slab.first] : 0;
}

double partition_cost(const workload *work, partition of) {
    double cost = work->slab_costs[of.axis];
    for (int time = 0; time < WORKLOAD_TIMES; time++) {
        int64_t planes = 0, particles = 0;
        for (const row_range *slab = of.slabs; slab < of.slabs + ranks_count(); slab++) {
            planes = silt_max(planes, slab->count);
            particles = silt_max(particles, workload_within(work, time, of.axis, *slab) +
                                                from_below(work, of.axis, *slab));
        }
        cost += ((double)planes * work->plane_costs[of.axis] + (double)particles) / WORKLOAD_TIMES;
    }
    return cost;
}

static int64_t mean_within(const workload *work, int axis, row_range planes) {
    int64_t sum = 0;
    for (int time = 0; time < WORKLOAD_TIMES; time++)
        sum += workload_within(work, time, axis, planes);
    return sum / WORKLOAD_TIMES;
}

/* Each slab in turn takes what the limits allow. Gives whether that reaches the last plane. */
static bool fill_slabs(const workload *work, int64_t widest, int64_t most, partition into) {
    const int64_t planes = work->planes[into.axis];
    int64_t first = 0;
    for (int rank = 0; rank < ranks_count(); rank++) {
        const int64_t room = planes - first - (int64_t)(ranks_count() - 1 - rank) * work->least;
        row_range own = {first, work->least};
        int64_t held = mean_within(work, into.axis, own) + from_below(work, into.axis, own);
        for (; own.count < silt_min(room, widest); own.count++) {
            held += mean_within(work, into.axis, (row_range){first + own.count, 1});
            if (held > most)
                break;
        }
        into.slabs[rank] = own;
        first += own.count;
    }
    return first == planes;
}

/* For each limit on a slab's planes, bisection finds the least one on its particles. */
static partition cut_across(context *ctx, const workload *work, int axis) {
    const int64_t planes = work->planes[axis];
    const int64_t all = mean_within(work, axis, (row_range){0, planes});
    const partition tried = partition_evenly(ctx, axis, 0);
    partition best = partition_evenly(ctx, axis, planes);
    double least = partition_cost(work, best);
    for (int64_t widest = (planes - 1) / ranks_count() + 1;
         widest < planes &&
         (double)widest * work->plane_costs[axis] + (double)all / ranks_count() < least;
         widest += 1 + widest / 8) {
        int64_t enough = all;
        for (int64_t few = all / ranks_count(); enough - few > 1 + enough / 512;) {
            const int64_t middle = few + (enough - few) / 2;
            *(fill_slabs(work, widest, middle, tried) ? &enough : &few) = middle;
        }
        if (fill_slabs(work, widest, enough, tried) && partition_cost(work, tried) < least) {
            partition_copy(&best, tried);
            least = partition_cost(work, best);
        }
    }
    return best;
}

/* An earlier axis is worth this much, since its planes lie together in memory and in files. */
#define EARLIER_AXIS_GAIN 1.02

partition partition_by_work(context *ctx, const workload *work) {
    const int longer = work->planes[1] > work->planes[0];
    const int longest = work->planes[2] > work->planes[longer] ? 2 : longer;
    partition best = partition_evenly(ctx, longest, work->planes[longest]);
    double least = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        if (work->planes[axis] < (int64_t)work->least * ranks_count())
            continue;
        const partition tried = cut_across(ctx, work, axis);
        const double cost = partition_cost(work, tried);
        if (cost * EARLIER_AXIS_GAIN < least) {
            best = tried;
            least = cost;
        }
    }
    return best;
}
