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

/* They are found afresh, as "auto" bounds are settled late. */
static bool find_axes(context *ctx, const deposit *of, silt_grid_axis axes[3]) {
    silt_report report = SILT_REPORT();
    return silt_slab_axes(&of->mesh.grid, of->config->reduce, axes, &report) == SILT_OK ||
           REFUSE(ctx, "%s: %s", of->config->grid->path, report.message);
}

static silt_slab slab_of(const deposit *of, const silt_grid_axis axes[3], int rank) {
    const row_range own =
        of->in_slabs ? of->layers.slabs[rank] : (row_range){0, silt_slab_layers(axes)};
    return silt_slab_of(axes, of->mesh.cut.axis, (int32_t)own.first, (int32_t)own.count);
}

static double count_samples(const deposit *of) {
    return (double)mesh_plane_samples(&of->mesh) * (double)of->mesh.shape[of->mesh.cut.axis];
}

static workload open_workload(context *ctx, const deposit *of, const silt_grid_axis axes[3]) {
    workload work = {.least = 1};
    for (int a = 0; a < of->mesh.grid.dimensions; a++) {
        work.planes[a] = silt_slab_layers(&axes[a]);
        work.plane_costs[a] = SAMPLE_COST * count_samples(of) / (double)work.planes[a];
        work.slab_costs[a] = a > 0 ? STRIDED_COST * count_samples(of) * ranks_count() : 0;
    }
    work.particles = context_allocate(ctx, (size_t)workload_length(&work), sizeof(int64_t));
    return work;
}

static int longest_axis(const workload *work) {
    const int longer = work->planes[1] > work->planes[0];
    return work->planes[2] > work->planes[longer] ? 2 : longer;
}

/* Where no axis has a layer for each rank, some get none. */
static partition cut_layers(context *ctx, const workload *work) {
    const int longest = longest_axis(work);
    return work->planes[longest] >= ranks_count()
               ? partition_by_work(ctx, work)
               : partition_evenly(ctx, longest, work->planes[longest]);
}

static void take_slab(deposit *of, const silt_grid_axis axes[3]) {
    mesh *result = &of->mesh;
    result->cut.axis = of->in_slabs ? of->layers.axis : 0;
    const silt_slab slab = slab_of(of, axes, ranks_self());
    of->held_samples = slab.held_samples * mesh_plane_samples(result);
    result->cut.planes =
        (row_range){slab.first_sample, of->in_slabs || ranks_leading() ? slab.samples : 0};
    result->samples = result->cut.planes.count * mesh_plane_samples(result);
}

bool deposit_plan_sharing(context *ctx, deposit *of) {
    silt_grid_axis axes[3];
    TRY(find_axes(ctx, of, axes));
    if (ranks_several() && !deposit_has_radii(of) && of->config->grid->modes == 0) {
        const workload work = open_workload(ctx, of, axes);
        const int64_t layers = work.planes[longest_axis(&work)];
        of->in_slabs = of->may_be_cut = layers >= ranks_count()
                                            ? count_samples(of) >= LEAST_CUT_SAMPLES
                                            : layers > 1 && count_samples(of) > MOST_POOLED_SAMPLES;
        of->layers = cut_layers(ctx, &work);
    }
    take_slab(of, axes);
    return true;
}

/* An absent weight is 1. */
SILT_INLINE double number_at(stored_column from, int64_t row) {
    double number = 1;
    if (from.data)
        stored_load(from, row, 1, &number);
    return number;
}

SILT_INLINE int32_t layer_at(const silt_grid_axis axes[3], const staged_rows *rows, int a,
                             int64_t row) {
    return silt_slab_coordinate(&axes[a], number_at(rows->positions[a], row)).anchor >>
           SILT_REGION_SHIFT;
}

/* Slabs cannot share a crowded layer. A pool can. */
static bool cut_by_rows(context *ctx, const device *on, deposit *of, const staged_rows *rows) {
    enum { SAMPLES = 1 << 14 };
    const int64_t stride = rows->count / SAMPLES + 1;
    silt_grid_axis axes[3];
    TRY(find_axes(ctx, of, axes));
    const workload work = open_workload(ctx, of, axes);
    for (int64_t k = 0; k < rows->count / stride; k++) {
        const int64_t row = k * stride + partition_scatter((uint32_t)k) % stride;
        for (int a = 0; a < rows->dimensions && (!rows->mask || rows->mask[row]); a++) {
            const int64_t layer = silt_min(layer_at(axes, rows, a, row), work.planes[a] - 1);
            for (int time = 0; time < WORKLOAD_TIMES; time++)
                workload_along(&work, time, a)[layer] += stride;
        }
    }
    TRY(ranks_reduce(ctx, work.particles, workload_length(&work), RANKS_SUM_INTEGERS));
    const partition best = cut_layers(ctx, &work);
    const double all =
        (double)workload_within(&work, WORKLOAD_NOW, 0, (row_range){0, work.planes[0]});
    of->in_slabs =
        on->gpu || count_samples(of) > MOST_POOLED_SAMPLES ||
        partition_cost(&work, best) < all / ranks_count() + POOLED_COST * count_samples(of);
    partition_copy(&of->layers, best);
    take_slab(of, axes);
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
    return !ctx->message && (!of->may_be_cut || of->streamed || cut_by_rows(ctx, on, of, rows));
}

bool deposit_keep_own(context *ctx, const deposit *of, void *samples, size_t sample_bytes) {
    silt_grid_axis axes[3];
    if (!of->in_slabs)
        return true;
    TRY(find_axes(ctx, of, axes));
    const silt_slab slab = slab_of(of, axes, ranks_self());
    size_t runs = 1, plane = sample_bytes;
    for (int a = 0; a < of->mesh.grid.dimensions; a++)
        *(a < slab.axis ? &runs : &plane) *= a == slab.axis ? 1 : (size_t)of->mesh.shape[a];
    const size_t own = (size_t)slab.samples * plane, held = (size_t)slab.held_samples * plane;
    for (size_t run = 0; run < runs; run++)
        memmove((char *)samples + run * own,
                (char *)samples + run * held + (size_t)slab.own_place * plane, own);
    return true;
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

bool deposit_describe_part(context *ctx, const deposit *of, library_call *call) {
    call->options.memory = SILT_HOST;
    if (of->in_slabs) {
        silt_slab *slab = context_allocate(ctx, 1, sizeof *slab);
        silt_grid_axis axes[3];
        TRY(find_axes(ctx, of, axes));
        *slab = slab_of(of, axes, ranks_self());
        call->part.slab = slab;
        return true;
    }
    rank_pool *pool = context_allocate(ctx, 1, sizeof *pool);
    *pool = (rank_pool){{merge_over_ranks}, ctx};
    call->part.pool = &pool->pool;
    call->options.backend = SILT_BACKEND_CPU;
    call->options.workspace = NULL;
    return true;
}

/* ---- Sending rows to the slabs ---- */

/* Where each array starts in a row's record, and where the record ends. */
typedef struct record_layout {
    size_t starts[ARRAYS], size;
} record_layout;

static size_t aligned(size_t offset, size_t size) { return (offset + size - 1) / size * size; }

static record_layout lay_out_record(const deposit *of) {
    record_layout layout = {0};
    for (int array = 0; array < ARRAYS; array++) {
        const size_t size = (size_t)stored_size(deposit_call_type(of, array));
        layout.starts[array] = of->widths[array] > 0 ? aligned(layout.size, size) : layout.size;
        layout.size = layout.starts[array] + (size_t)of->widths[array] * size;
    }
    layout.size = aligned(layout.size, sizeof(double));
    return layout;
}

/* Slabs take each row up to twice, if rows lie evenly. A round's also wait to be sent. */
double deposit_exchanged_bytes(const deposit *of, int64_t rows) {
    const double records = 2 * ((double)rows + (double)silt_min(rows, RANKS_ROWS_A_ROUND));
    return of->in_slabs ? records * (double)lay_out_record(of).size : 0;
}

/* A row's cloud is cut off once, wherever it goes, so the rank that staged it measures that. */
static bool measure_lost(context *ctx, const deposit *of, library_call *call) {
    silt_options options = call->options;
    silt_report report = SILT_REPORT();
    options.backend = SILT_BACKEND_CPU;
    options.workspace = NULL;
    call->options.lost = NULL;
    return !options.lost ||
           silt_part_deposit(&of->mesh.grid, &call->particles, &call->result, &options,
                             (silt_part){.only_lost = true}, &report) == SILT_OK ||
           FAIL(ctx, "%s: %s", of->config->path, report.message);
}

/* Its owner, the slab above that, and slabs at the far end of a periodic axis. */
enum { MOST_TAKERS = 6 };

/* The ranks that hold a layer, its owner first. */
typedef struct takers {
    int count, ranks[MOST_TAKERS];
} takers;

typedef struct destination {
    silt_coordinate coordinate;
    const takers *layer;
    int count; /* of its takers, that get the row */
} destination;

/* Regions take turns in so many places. Each has its number plus 1, then its largest terms. */
enum { KNOWN_REGIONS = 16381 };

typedef struct dispatch {
    const deposit *deposit;
    staged_rows *rows;
    silt_grid_axis axes[3];
    silt_slab *slabs; /* by rank */
    takers *by_layer;
    destination *destinations; /* of a round's rows */
    double *peaks;
    record_layout record;
} dispatch;

static void list_takers(context *ctx, dispatch *of) {
    const int32_t regions = of->axes[of->deposit->layers.axis].regions;
    of->slabs = context_allocate(ctx, (size_t)ranks_count(), sizeof *of->slabs);
    of->by_layer = context_allocate(ctx, (size_t)regions, sizeof *of->by_layer);
    for (int rank = 0; rank < ranks_count(); rank++) {
        const silt_slab slab = of->slabs[rank] = slab_of(of->deposit, of->axes, rank);
        const int32_t ranges[][2] = {{0, slab.head}, {slab.first, slab.end}, {slab.tail, regions}};
        for (int r = 0; r < LENGTH_OF(ranges); r++)
            for (int32_t layer = ranges[r][0]; layer < ranges[r][1]; layer++) {
                takers *own = &of->by_layer[layer];
                own->ranks[own->count++] = rank;
                if (partition_owner(of->deposit->layers.slabs, ranks_count(), layer) != rank)
                    continue;
                own->ranks[own->count - 1] = own->ranks[0];
                own->ranks[0] = rank;
            }
    }
}

/* Whether the row has the largest term so far that its region is known to have, and so may set
 * that region's quantum. A row that float32 cannot hold may or may not count towards that. */
SILT_INLINE bool may_set_quantum(const dispatch *of, int64_t row) {
    const staged_rows *rows = of->rows;
    const double weight = number_at(rows->weights, row);
    double terms[SILT_MAX_COMPONENTS];
    int64_t region = 0;
    bool may = false;
    for (int c = 0; c < rows->components; c++) {
        terms[c] = fabs(weight * number_at(rows->values[c], row));
        if (terms[c] != 0 && !(terms[c] >= FLT_MIN && terms[c] <= FLT_MAX))
            return true;
    }
    for (int a = 0; a < rows->dimensions; a++)
        region = region * of->axes[a].regions + layer_at(of->axes, rows, a, row);
    double *known = of->peaks + region % KNOWN_REGIONS * (rows->components + 1);
    const bool is_new = *known != (double)region + 1;
    *known++ = (double)region + 1;
    for (int c = 0; c < rows->components; c++) {
        may |= is_new || terms[c] > known[c];
        known[c] = is_new || terms[c] > known[c] ? terms[c] : known[c];
    }
    return may;
}

/* Rows are taken so many at a time, so that what is decided for a column is decided once for them.
 */
enum { LANES = 256 };

LANES_TARGETS static void locate_rows(const dispatch *of, int64_t first, int lanes,
                                      destination *found) {
    const silt_grid_axis grid_axis = of->slabs->grid_axis;
    const uint8_t *mask = of->rows->mask;
    double x[LANES];
    stored_load(of->rows->positions[of->slabs->axis], first, lanes, x);
    for (int i = 0; i < lanes; i++) {
        const bool is_used = !mask || mask[first + i];
        found[i].coordinate = silt_slab_coordinate(&grid_axis, is_used ? x[i] : grid_axis.lower);
        found[i].layer = &of->by_layer[found[i].coordinate.anchor >> SILT_REGION_SHIFT];
        found[i].count = is_used ? found[i].layer->count : 0;
    }
}

/* Most rows of a layer that two slabs hold need go only to its owner. */
LANES_TARGETS static void count_rows(const dispatch *of, int64_t first, int lanes,
                                     destination *found, int64_t *counts) {
    int inner[LANES], count = 0;
    for (int i = 0; i < lanes; i++) {
        inner[count] = i;
        count += (found[i].count > 1) &
                 silt_slab_keeps_within(&of->slabs->grid_axis, found[i].coordinate.anchor);
    }
    for (const int *i = inner; i < inner + count; i++)
        found[*i].count = may_set_quantum(of, first + *i) ? found[*i].count : 1;
    for (int i = 0; i < lanes; i++)
        for (int k = 0; k < found[i].count; k++)
            counts[found[i].layer->ranks[k]]++;
}

/* A record has its position on the slab that it goes to. */
static void fill_records(const dispatch *of, int64_t first, int lanes, const destination *found,
                         ranks_batch *batch) {
    const int across = of->slabs->axis;
    char *records[MOST_TAKERS * LANES];
    int sources[MOST_TAKERS * LANES], count = 0;
    double numbers[LANES];
    for (int i = 0; i < lanes; i++) {
        const int *ranks = found[i].layer->ranks;
        for (const int *rank = ranks; rank < ranks + found[i].count; rank++) {
            sources[count] = i;
            records[count] = ranks_batch_at(batch, batch->cursors[*rank]++);
            ((double *)records[count++])[across] =
                silt_slab_position(&of->slabs[*rank], found[i].coordinate);
        }
    }
    for (int array = 0; array < ARRAYS; array++)
        for (int c = 0; c < of->deposit->widths[array]; c++) {
            const bool is_narrow = deposit_call_type(of->deposit, array) == SILT_FLOAT32;
            const size_t start = of->record.starts[array];
            if (array == ARRAY_POSITIONS && c == across)
                continue;
            stored_load(staged_columns(of->rows, array)[c], first, lanes, numbers);
            for (int k = 0; k < count && is_narrow; k++)
                ((float *)(records[k] + start))[c] = (float)numbers[sources[k]];
            for (int k = 0; k < count && !is_narrow; k++)
                ((double *)(records[k] + start))[c] = numbers[sources[k]];
        }
}

static bool batch_rows(context *ctx, const dispatch *of, row_range part, ranks_batch *sent) {
#pragma omp parallel for schedule(static)
    for (int64_t k = 0; k < part.count; k += LANES)
        locate_rows(of, part.first + k, (int)silt_min(part.count - k, LANES), of->destinations + k);
    memset(sent->counts, 0, (size_t)ranks_count() * sizeof *sent->counts);
    for (int64_t k = 0; k < part.count; k += LANES)
        count_rows(of, part.first + k, (int)silt_min(part.count - k, LANES), of->destinations + k,
                   sent->counts);
    sent->count = 0;
    TRY(ranks_batch_extend(ctx, sent));
    for (int64_t k = 0; k < part.count; k += LANES)
        fill_records(of, part.first + k, (int)silt_min(part.count - k, LANES), of->destinations + k,
                     sent);
    return true;
}

static void point_at_records(const dispatch *of, const ranks_batch *batch, library_call *call) {
    staged_rows taken = {.count = batch->count, .all_used = true};
    for (int array = 0; array < ARRAYS; array++) {
        const silt_type type = deposit_call_type(of->deposit, array);
        for (int i = 0; i < of->deposit->widths[array]; i++)
            staged_columns(&taken, array)[i] = (stored_column){
                batch->records + of->record.starts[array] + (size_t)i * (size_t)stored_size(type),
                (int64_t)batch->size, type};
    }
    deposit_describe_rows(of->deposit, &taken, call);
}

/* Pages that no record reaches cost nothing, so the batches start with room for rows that lie
 * evenly. */
static bool send_to_slabs(context *ctx, const deposit *of, staged_rows *rows, library_call *call) {
    const int64_t each = silt_min(rows->count, RANKS_ROWS_A_ROUND);
    dispatch all = {.deposit = of,
                    .rows = rows,
                    .destinations = context_allocate_array(ctx, each, sizeof *all.destinations),
                    .peaks = context_allocate(ctx, KNOWN_REGIONS,
                                              (size_t)(rows->components + 1) * sizeof(double)),
                    .record = lay_out_record(of)};
    ranks_batch sent = ranks_batch_open(ctx, all.record.size, 2 * each);
    ranks_batch taken = ranks_batch_open(ctx, all.record.size, 2 * rows->count);
    int64_t most = rows->count;
    TRY(find_axes(ctx, of, all.axes) && ranks_reduce(ctx, &most, 1, RANKS_MAX_UNSIGNED));
    list_takers(ctx, &all);
    for (int64_t first = 0; first < most; first += RANKS_ROWS_A_ROUND)
        TRY(batch_rows(ctx, &all, (row_range){first, silt_min(rows->count - first, each)}, &sent) &&
            ranks_exchange(ctx, &sent, &taken));
    context_free_early(ctx, all.destinations);
    context_free_early(ctx, all.peaks);
    context_free_early(ctx, sent.records);
    point_at_records(&all, &taken, call);
    return true;
}

bool deposit_share_rows(context *ctx, const device *on, const deposit *of, staged_rows *rows,
                        library_call *call) {
    TRY(deposit_describe_part(ctx, of, call));
    if (!of->in_slabs)
        return true;
    if (!measure_lost(ctx, of, call) || !send_to_slabs(ctx, of, rows, call))
        return false;
    deposit_unstage(ctx, on, of, rows); /* to make room for the deposit's scratch */
    return true;
}
