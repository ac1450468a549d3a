/* A deposit on several ranks. A large grid is cut into slabs, and each row goes to the ranks whose
 * samples it bears on. Otherwise it is pooled: rows stay, and integer sums move. That serves a
 * small grid, crowded rows, a cylindrical grid, and clouds with a radius, which may reach any slab.
 */
#include "deposit/backend.h"
#include "deposit/slab.h"
#include "app/run/deposit.h"

/* In samples. A grid above the first size is cut if every rank gets a slab; one above the second is
 * always cut. */
enum { LEAST_CUT_SAMPLES = 1 << 15, MOST_POOLED_SAMPLES = 1 << 24 };

/* In the work of a row: a sample of a slab, one of a pool, and one of the whole grid for each rank
 * that writes a part which is not in one piece. */
#define SAMPLE_COST 0.5
#define POOLED_COST 2.0
#define STRIDED_COST 0.05

/* They are found afresh for each use, as "auto" bounds are settled late and a window moves them. */
static bool find_axes(context *ctx, const deposit *of) {
    silt_report report = SILT_REPORT();
    return silt_slab_axes(&of->mesh.grid, of->config->reduce, of->axes, &report) == SILT_OK ||
           REFUSE(ctx, "%s: %s", of->config->grid->path, report.message);
}

static double count_samples(const deposit *of) {
    return (double)mesh_plane_samples(&of->mesh) * (double)of->mesh.shape[of->mesh.cut.axis];
}

static workload open_workload(context *ctx, const deposit *of) {
    workload work = {.least = 1};
    for (int a = 0; a < of->mesh.grid.dimensions; a++) {
        work.planes[a] = silt_slab_layers(&of->axes[a]);
        work.plane_costs[a] = SAMPLE_COST * count_samples(of) / (double)work.planes[a];
        work.slab_costs[a] = a > 0 ? STRIDED_COST * count_samples(of) * ranks_count() : 0;
    }
    work.particles = context_allocate(ctx, (size_t)workload_length(&work), sizeof(int64_t));
    return work;
}

static void cut_slabs(deposit *of) {
    mesh *result = &of->mesh;
    result->cut.axis = of->in_slabs ? of->layers.axis : 0;
    for (int rank = 0; rank < ranks_count(); rank++) {
        const row_range own =
            of->in_slabs ? of->layers.slabs[rank] : (row_range){0, silt_slab_layers(of->axes)};
        of->slabs[rank] =
            silt_slab_of(of->axes, result->cut.axis, (int32_t)own.first, (int32_t)own.count);
    }
    const silt_slab *slab = &of->slabs[ranks_self()];
    of->held_samples = slab->held_samples * mesh_plane_samples(result);
    result->cut.planes =
        (row_range){slab->first_sample, of->in_slabs || ranks_leading() ? slab->samples : 0};
    result->samples = result->cut.planes.count * mesh_plane_samples(result);
}

bool deposit_plan_sharing(context *ctx, deposit *of) {
    of->axes = context_allocate(ctx, 3, sizeof *of->axes);
    of->slabs = context_allocate(ctx, (size_t)ranks_count(), sizeof *of->slabs);
    TRY(find_axes(ctx, of));
    if (ranks_several() && !deposit_has_radii(of) && of->config->grid->modes == 0) {
        const workload work = open_workload(ctx, of);
        of->layers = partition_by_work(ctx, &work);
        const int64_t layers = work.planes[of->layers.axis];
        of->in_slabs = of->may_be_cut = layers >= ranks_count()
                                            ? count_samples(of) >= LEAST_CUT_SAMPLES
                                            : layers > 1 && count_samples(of) > MOST_POOLED_SAMPLES;
    }
    cut_slabs(of);
    return true;
}

static void add_rows_at(const workload *work, const deposit *of, int a, double x, int64_t rows) {
    const silt_grid_axis *axis = &of->axes[a];
    const int32_t anchor = silt_slab_coordinate(axis, x).anchor, last = anchor + axis->width - 1;
    const bool wraps = axis->boundary == SILT_PERIODIC && last - axis->lead >= axis->cells;
    const int64_t own = silt_min(anchor >> SILT_REGION_SHIFT, work->planes[a] - 1);
    const int64_t reached = wraps ? 0 : silt_min(last >> SILT_REGION_SHIFT, work->planes[a] - 1);
    workload_add(work, a, own, rows);
    workload_along(work, WORKLOAD_FROM_BELOW, a)[reached] += reached != own ? rows : 0;
}

/* Slabs cannot share a crowded layer. A pool can. */
static bool cut_by_rows(context *ctx, const device *on, deposit *of, const staged_rows *rows) {
    enum { SAMPLES = 1 << 14 };
    const int64_t stride = rows->count / SAMPLES + 1;
    const workload work = open_workload(ctx, of);
    for (int64_t k = 0; k < rows->count / stride; k++) {
        const int64_t row = k * stride + partition_scatter((uint32_t)k) % stride;
        for (int a = 0; a < rows->dimensions && (!rows->mask || rows->mask[row]); a++) {
            double x = 0;
            stored_load(rows->positions[a], row, 1, &x);
            add_rows_at(&work, of, a, x, stride);
        }
    }
    TRY(ranks_reduce(ctx, work.particles, workload_length(&work), RANKS_SUM_INTEGERS));
    const partition best = partition_by_work(ctx, &work);
    const double all =
        (double)workload_within(&work, WORKLOAD_NOW, 0, (row_range){0, work.planes[0]});
    of->in_slabs =
        on->gpu || count_samples(of) > MOST_POOLED_SAMPLES ||
        partition_cost(&work, best) < all / ranks_count() + POOLED_COST * count_samples(of);
    partition_copy(&of->layers, best);
    cut_slabs(of);
    TRY(of->result = of->mesh.data =
            context_resize_array(ctx, of->mesh.data, (int64_t)deposit_result_bytes(of), 1));
    return !of->mesh.weights || (of->divisors = of->mesh.weights = context_resize_array(
                                     ctx, of->mesh.weights, of->held_samples, sizeof(double)));
}

bool deposit_fetch_rows(context *ctx, const device *on, deposit *of, staged_rows *rows) {
    for (int array = 0; array < ARRAYS; array++)
        for (stored_column *next = staged_columns(rows, array);
             next < staged_columns(rows, array) + of->widths[array]; next++)
            next->data = device_download(ctx, on, next->data, rows->count, (size_t)next->stride);
    if (rows->mask)
        rows->mask = device_download(ctx, on, rows->mask, rows->count, 1);
    TRY(!ctx->message && find_axes(ctx, of));
    return !of->may_be_cut || of->streamed || cut_by_rows(ctx, on, of, rows);
}

void deposit_keep_own(const deposit *of, void *samples, size_t sample_bytes) {
    if (!of->in_slabs)
        return;
    const silt_slab slab = of->slabs[ranks_self()];
    size_t runs = 1, plane = sample_bytes;
    for (int a = 0; a < of->mesh.grid.dimensions; a++)
        *(a < slab.axis ? &runs : &plane) *= a == slab.axis ? 1 : (size_t)of->mesh.shape[a];
    const size_t own = (size_t)slab.samples * plane, held = (size_t)slab.held_samples * plane;
    for (size_t run = 0; run < runs; run++)
        memmove((char *)samples + run * own,
                (char *)samples + run * held + (size_t)slab.own_place * plane, own);
}

typedef struct rank_pool {
    silt_pool pool;
    context *ctx;
} rank_pool;

static bool merge_over_ranks(silt_pool *pool, silt_kind kind, int64_t *words, int64_t count) {
    return ranks_reduce(((rank_pool *)pool)->ctx, words, count,
                        kind == SILT_PEAK || kind == SILT_EXTREME ? RANKS_MAX_UNSIGNED
                        : silt_kind_floats(kind)                  ? RANKS_SUM_REALS
                                                                  : RANKS_SUM_INTEGERS);
}

void deposit_describe_part(context *ctx, const deposit *of, library_call *call) {
    call->options.memory = SILT_HOST;
    if (of->in_slabs) {
        call->part.slab = &of->slabs[ranks_self()];
        return;
    }
    rank_pool *pool = context_allocate(ctx, 1, sizeof *pool);
    *pool = (rank_pool){{merge_over_ranks}, ctx};
    call->part.pool = &pool->pool;
    call->options.backend = SILT_BACKEND_CPU;
    call->options.workspace = NULL;
}
