#include "runtime/ranks.h"

static partition open_partition(context *ctx, int axis) {
    return (partition){axis, context_allocate(ctx, (size_t)ranks_count(), sizeof(row_range))};
}

row_range partition_even_slab(int64_t planes, int rank) {
    const int64_t first = planes * rank / ranks_count();
    return (row_range){first, planes * (rank + 1) / ranks_count() - first};
}

partition partition_evenly(context *ctx, int axis, int64_t planes) {
    const partition made = open_partition(ctx, axis);
    for (int rank = 0; rank < ranks_count(); rank++)
        made.slabs[rank] = partition_even_slab(planes, rank);
    return made;
}

void partition_copy(partition *to, partition from) {
    to->axis = from.axis;
    memmove(to->slabs, from.slabs, (size_t)ranks_count() * sizeof *from.slabs);
}

int64_t workload_within(const workload *of, int time, int axis, row_range planes) {
    int64_t particles = 0;
    for (int64_t k = 0; k < planes.count; k++)
        particles += workload_along(of, time, axis)[planes.first + k];
    return particles;
}

static double cost_at(const workload *work, int time, int axis, row_range planes) {
    return (double)planes.count * work->plane_costs[axis] +
           (double)workload_within(work, time, axis, planes);
}

static double cost_of(const workload *work, int axis, row_range planes) {
    return cost_at(work, WORKLOAD_NOW, axis, planes) + cost_at(work, WORKLOAD_SOON, axis, planes);
}

double partition_cost(const workload *work, partition of) {
    double cost = work->slab_costs[of.axis];
    for (int time = 0; time < WORKLOAD_TIMES; time++) {
        double most = 0;
        for (int rank = 0; rank < ranks_count(); rank++)
            most = fmax(most, cost_at(work, time, of.axis, of.slabs[rank]));
        cost += most / WORKLOAD_TIMES;
    }
    return cost;
}

/* Each slab in turn comes as near as it can to an equal share of what is left. */
static partition cut_across(context *ctx, const workload *work, int axis) {
    const partition made = open_partition(ctx, axis);
    const int64_t planes = work->planes[axis];
    double left = cost_of(work, axis, (row_range){0, planes});
    int64_t first = 0;
    for (int others = ranks_count() - 1; others >= 0; others--) {
        row_range own = {first, work->least};
        double cost = cost_of(work, axis, own);
        for (; first + own.count < planes - (int64_t)others * work->least; own.count++) {
            const double next = cost_of(work, axis, (row_range){first + own.count, 1});
            if (others > 0 && cost + next / 2 > left / (others + 1))
                break;
            cost += next;
        }
        made.slabs[ranks_count() - 1 - others] = own;
        first += own.count;
        left -= cost;
    }
    return made;
}

/* An earlier axis is worth this much, since its planes lie together in memory and in files. */
#define EARLIER_AXIS_GAIN 1.02

partition partition_by_work(context *ctx, const workload *work) {
    partition best = {0};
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
