/* A deposit on several ranks. A large grid is cut into slabs, and each row goes to the one or two
 * ranks whose slabs its region reaches. A small one is pooled: rows stay, and integer sums move.
 * So is any grid of clouds with a radius, which may reach every slab, and a cylindrical one. */
#include "deposit/backend.h"
#include "deposit/slab.h"
#include "app/run/deposit.h"

/* In samples. A grid above the first size is cut if every rank gets a slab; one above the second is
 * always cut. */
enum { LEAST_CUT_SAMPLES = 1 << 15, MOST_POOLED_SAMPLES = 1 << 24 };

static bool find_first_axis(context *ctx, const deposit *of, silt_grid_axis *grid_axis) {
    silt_report report = SILT_REPORT();
    return silt_slab_axis(&of->mesh.grid, of->config->reduce, grid_axis, &report) == SILT_OK ||
           REFUSE(ctx, "%s: %s", of->config->grid->path, report.message);
}

bool deposit_plan_sharing(context *ctx, deposit *of) {
    mesh *result = &of->mesh;
    const int64_t plane = mesh_plane_samples(result), samples = plane * result->shape[0];
    silt_grid_axis grid_axis;
    if (!find_first_axis(ctx, of, &grid_axis))
        return false;
    const int32_t layers = silt_slab_layers(&grid_axis);
    of->in_slabs = ranks_several() && !deposit_has_radii(of) && of->config->grid->modes == 0 &&
                   (layers >= ranks_count() ? samples >= LEAST_CUT_SAMPLES
                                            : layers > 1 && samples > MOST_POOLED_SAMPLES);
    const silt_slab slab = of->in_slabs ? silt_slab_of(&grid_axis, ranks_count(), ranks_self())
                                        : silt_slab_of(&grid_axis, 1, 0);
    of->held_samples = slab.held_samples * plane;
    of->skipped_samples = slab.own_place * plane;
    result->planes =
        (row_range){slab.first_sample, of->in_slabs || ranks_leading() ? slab.samples : 0};
    result->samples = result->planes.count * plane;
    return true;
}

void deposit_keep_own(const deposit *of, void *samples, size_t sample_bytes) {
    if (of->skipped_samples > 0)
        memmove(samples, (char *)samples + (size_t)of->skipped_samples * sample_bytes,
                (size_t)of->mesh.samples * sample_bytes);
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
        if (!find_first_axis(ctx, of,
                             &slab->grid_axis)) /* afresh, as "auto" bounds are settled late */
            return false;
        *slab = silt_slab_of(&slab->grid_axis, ranks_count(), ranks_self());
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

/* Brings a rank's staged rows to the host, and sends each to the slabs that its region reaches. */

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
    return of->in_slabs ? records * (double)lay_out_record(of).size + (double)rows * sizeof(int32_t)
                        : 0;
}

static bool download_rows(context *ctx, const device *on, const deposit *of, staged_rows *rows) {
    for (int array = 0; array < ARRAYS; array++)
        for (stored_column *next = staged_columns(rows, array);
             next < staged_columns(rows, array) + of->widths[array]; next++)
            next->data = device_download(ctx, on, next->data, rows->count, (size_t)next->stride);
    if (rows->mask)
        rows->mask = device_download(ctx, on, rows->mask, rows->count, 1);
    return !ctx->message;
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

typedef struct takers {
    int count, ranks[MOST_TAKERS];
} takers;

typedef struct dispatch {
    const deposit *deposit;
    staged_rows *rows;
    const silt_grid_axis *grid_axis;
    silt_slab *slabs; /* by rank */
    takers *by_layer;
    int32_t *anchors; /* by row; negative for one that is not used */
    int64_t rounds;   /* the same on every rank */
    int64_t *counts;  /* of the records to send, by round and rank */
    record_layout record;
} dispatch;

static row_range rows_of_round(const dispatch *of, int64_t round) {
    const int64_t first = round * RANKS_ROWS_A_ROUND;
    return (row_range){first, silt_min(of->rows->count - first, RANKS_ROWS_A_ROUND)};
}

static void list_takers(context *ctx, const silt_grid_axis *grid_axis, dispatch *of) {
    of->slabs = context_allocate(ctx, (size_t)ranks_count(), sizeof *of->slabs);
    of->by_layer = context_allocate(ctx, (size_t)grid_axis->regions, sizeof *of->by_layer);
    for (int rank = 0; rank < ranks_count(); rank++) {
        const silt_slab slab = of->slabs[rank] = silt_slab_of(grid_axis, ranks_count(), rank);
        const int32_t ranges[][2] = {
            {0, slab.head}, {slab.first, slab.end}, {slab.tail, grid_axis->regions}};
        for (int r = 0; r < LENGTH_OF(ranges); r++)
            for (int32_t layer = ranges[r][0]; layer < ranges[r][1]; layer++)
                of->by_layer[layer].ranks[of->by_layer[layer].count++] = rank;
    }
}

static double coordinate_of(const dispatch *of, int axis, int64_t row) {
    double x = 0;
    stored_load(of->rows->positions[axis], row, 1, &x);
    return x;
}

static void locate_rows(const dispatch *of) {
    const uint8_t *mask = of->rows->mask;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < of->rows->count; row++)
        of->anchors[row] =
            !mask || mask[row]
                ? silt_slab_coordinate(of->grid_axis, coordinate_of(of, 0, row)).anchor
                : -1;
}

static const takers *takers_of(const dispatch *of, int64_t row) {
    static const takers none = {0};
    return of->anchors[row] < 0 ? &none : &of->by_layer[of->anchors[row] >> SILT_REGION_SHIFT];
}

static void count_round(const dispatch *of, int64_t round, int64_t *totals) {
    const row_range part = rows_of_round(of, round);
    int64_t *counts = of->counts + round * ranks_count();
    for (int64_t row = part.first; row < part.first + part.count; row++) {
        const takers *layer = takers_of(of, row);
        for (int i = 0; i < layer->count; i++)
            counts[layer->ranks[i]]++;
    }
    for (int rank = 0; rank < ranks_count(); rank++)
        totals[rank] += counts[rank];
}

/* A record has its position on the slab that it goes to. */
static void fill_record(const dispatch *of, int64_t row, const silt_slab *slab, double *record) {
    record[0] =
        silt_slab_position(slab, silt_slab_coordinate(of->grid_axis, coordinate_of(of, 0, row)));
    for (int axis = 1; axis < of->rows->dimensions; axis++)
        record[axis] = coordinate_of(of, axis, row);
    for (int array = ARRAY_WEIGHTS; array < ARRAYS; array++) {
        char *to = (char *)record + of->record.starts[array];
        for (int i = 0; i < of->deposit->widths[array]; i++) {
            const stored_column from = stored_from_row(staged_columns(of->rows, array)[i], row);
            if (from.type == SILT_FLOAT32)
                memcpy(to + i * sizeof(float), from.data, sizeof(float));
            else
                memcpy(to + i * sizeof(double), from.data, sizeof(double));
        }
    }
}

static void batch_rows(const dispatch *of, row_range part, ranks_batch *batch) {
    for (int64_t row = part.first; row < part.first + part.count; row++) {
        const takers *layer = takers_of(of, row);
        for (const int *rank = layer->ranks; rank < layer->ranks + layer->count; rank++)
            fill_record(of, row, &of->slabs[*rank], ranks_batch_at(batch, batch->cursors[*rank]++));
    }
}

static bool exchange_round(context *ctx, const dispatch *of, int64_t round, ranks_batch *taken) {
    const struct cleanup *mark = ctx->cleanups;
    ranks_batch sent = ranks_batch_open(ctx, of->record.size);
    sent.counts = of->counts + round * ranks_count();
    if (!ranks_batch_allocate(ctx, &sent))
        return false;
    batch_rows(of, rows_of_round(of, round), &sent);
    if (!ranks_exchange_onto(ctx, &sent, taken))
        return false;
    context_release_to(ctx, mark);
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

static bool send_to_slabs(context *ctx, const deposit *of, staged_rows *rows, library_call *call) {
    const silt_slab *slab = call->part.slab;
    dispatch all = {.deposit = of,
                    .rows = rows,
                    .grid_axis = &slab->grid_axis,
                    .anchors = context_allocate_array(ctx, rows->count, sizeof *all.anchors),
                    .rounds = silt_divide_up(rows->count, RANKS_ROWS_A_ROUND),
                    .record = lay_out_record(of)};
    if (!ranks_reduce(ctx, &all.rounds, 1, RANKS_MAX_UNSIGNED))
        return false;
    all.counts = context_allocate(ctx, (size_t)(all.rounds * ranks_count()), sizeof *all.counts);
    list_takers(ctx, &slab->grid_axis, &all);
    ranks_batch taken = ranks_batch_open(ctx, all.record.size);
    locate_rows(&all);
    for (int64_t round = 0; round < all.rounds; round++)
        count_round(&all, round, taken.counts);
    if (!ranks_reduce(ctx, taken.counts, ranks_count(), RANKS_SUM_INTEGERS))
        return false;
    taken.records = context_allocate_array(ctx, taken.counts[ranks_self()], taken.size);
    if (!taken.records)
        return false;
    for (int64_t round = 0; round < all.rounds; round++)
        if (!exchange_round(ctx, &all, round, &taken))
            return false;
    context_free_early(ctx, all.anchors);
    point_at_records(&all, &taken, call);
    return true;
}

bool deposit_share_rows(context *ctx, const device *on, const deposit *of, staged_rows *rows,
                        library_call *call) {
    if (!deposit_describe_part(ctx, of, call) || !download_rows(ctx, on, of, rows))
        return false;
    deposit_describe_rows(of, rows, call);
    if (!of->in_slabs)
        return true;
    if (!measure_lost(ctx, of, call) || !send_to_slabs(ctx, of, rows, call))
        return false;
    deposit_unstage(ctx, on, of, rows); /* to make room for the deposit's scratch */
    return true;
}
