/* Sending a deposit's rows to the ranks whose slabs they bear on. */
#include "deposit/slab.h"
#include "app/run/deposit.h"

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
    int others, ranks[MOST_TAKERS];
} takers;

/* Regions take turns in so many places. Each has its largest terms, then its number plus 1. */
enum { KNOWN_REGIONS = 16381 };

typedef struct dispatch {
    const deposit *deposit;
    staged_rows *rows;
    takers *by_layer;
    ranks_batch *sent; /* by rank */
    double *peaks;
    record_layout record;
} dispatch;

static void list_takers(context *ctx, dispatch *of) {
    const int32_t regions = of->deposit->axes[of->deposit->layers.axis].regions;
    of->by_layer = context_allocate(ctx, (size_t)regions, sizeof *of->by_layer);
    for (int rank = 0; rank < ranks_count(); rank++) {
        const silt_slab slab = of->deposit->slabs[rank];
        const int32_t ranges[][2] = {{0, slab.head}, {slab.first, slab.end}, {slab.tail, regions}};
        for (int r = 0; r < LENGTH_OF(ranges); r++)
            for (int32_t layer = ranges[r][0]; layer < ranges[r][1]; layer++) {
                takers *own = &of->by_layer[layer];
                const int owner = partition_owner(of->deposit->layers.slabs, ranks_count(), layer);
                own->ranks[rank == owner ? 0 : ++own->others] = rank;
            }
    }
}

/* Rows are taken so many at a time, so that what is decided for a column is decided once for them.
 * They come in any order, so lists stand in for branches. */
enum { LANES = 256 };

typedef struct row_list {
    int count, lanes[LANES];
} row_list;

SILT_INLINE void list_if(row_list *list, int lane, bool belongs) {
    list->lanes[list->count] = lane;
    list->count += belongs;
}

typedef struct located_rows {
    int32_t anchors[LANES];
    double offsets[LANES];
} located_rows;

SILT_INLINE void locate_rows(silt_grid_axis grid_axis, const double *x, int lanes,
                             located_rows *found) {
    row_list beyond = {0};
    FOR_LANES {
        const silt_coordinate own = silt_axis_measure(&grid_axis, x[i] - grid_axis.lower);
        const bool wraps = (own.anchor < 0) & (grid_axis.boundary == SILT_PERIODIC);
        found->anchors[i] = own.anchor + (wraps ? grid_axis.cells : 0);
        found->offsets[i] = own.offset;
    }
    for (int i = 0; i < lanes; i++) {
        const bool spans = silt_axis_spans(&grid_axis, x[i]);
        list_if(&beyond, i, !(spans & silt_axis_has_anchor(&grid_axis, found->anchors[i])));
    }
    for (const int *i = beyond.lanes; i < beyond.lanes + beyond.count; i++) {
        const silt_coordinate own = silt_slab_coordinate(&grid_axis, x[*i]);
        found->anchors[*i] = own.anchor;
        found->offsets[*i] = own.offset;
    }
}

/* Of the listed rows; an absent weight is 1. */
SILT_INLINE void load_listed(stored_column from, row_range part, const row_list *list, double *to) {
    if (from.data)
        stored_load(from, part.first, (int)part.count, to);
    for (int k = 0; k < list->count; k++)
        to[k] = from.data ? to[list->lanes[k]] : 1;
}

/* These rows reach only their owner. Other slabs need just those that may set a region's quantum:
 * each with the largest term so far, and any that float32 cannot hold, which may not count. */
SILT_INLINE void thin_out(const dispatch *of, row_range part, const row_list *inner, int *copies) {
    const int components = of->rows->components, lanes = inner->count;
    double regions[LANES], x[LANES], weights[LANES], terms[SILT_MAX_COMPONENTS][LANES];
    located_rows found;
    FOR_LANES regions[i] = 0;
    for (int a = 0; a < of->rows->dimensions; a++) {
        load_listed(of->rows->positions[a], part, inner, x);
        locate_rows(of->deposit->axes[a], x, lanes, &found);
        FOR_LANES regions[i] =
            regions[i] * of->deposit->axes[a].regions + (found.anchors[i] >> SILT_REGION_SHIFT);
    }
    load_listed(of->rows->weights, part, inner, weights);
    for (int c = 0; c < components; c++) {
        load_listed(of->rows->values[c], part, inner, terms[c]);
        FOR_LANES terms[c][i] = fabs(terms[c][i] * weights[i]);
    }
    for (int i = 0; i < lanes; i++) {
        double *known = of->peaks + (uint32_t)regions[i] % KNOWN_REGIONS * (size_t)(components + 1);
        const bool is_new = known[components] != regions[i] + 1;
        bool fits = true, rises = is_new;
        for (int c = 0; c < components; c++) {
            fits &= (terms[c][i] == 0) | ((terms[c][i] >= FLT_MIN) & (terms[c][i] <= FLT_MAX));
            rises |= terms[c][i] > known[c];
        }
        if (fits && !rises)
            copies[inner->lanes[i]] = 1;
        if (!fits || !rises)
            continue;
        for (int c = 0; c < components; c++)
            known[c] = is_new ? terms[c][i] : fmax(known[c], terms[c][i]);
        known[components] = regions[i] + 1;
    }
}

SILT_INLINE void fill_records(const dispatch *of, row_range part, char *const *records,
                              const int *sources, int count) {
    double numbers[LANES];
    for (int array = 0; array < ARRAYS; array++)
        for (int c = 0; c < of->deposit->widths[array]; c++) {
            const bool is_narrow = deposit_call_type(of->deposit, array) == SILT_FLOAT32;
            const size_t start = of->record.starts[array];
            if (array == ARRAY_POSITIONS && c == of->deposit->layers.axis)
                continue;
            stored_load(staged_columns(of->rows, array)[c], part.first, (int)part.count, numbers);
            for (int k = 0; k < count && is_narrow; k++)
                ((float *)(records[k] + start))[c] = (float)numbers[sources[k]];
            for (int k = 0; k < count && !is_narrow; k++)
                ((double *)(records[k] + start))[c] = numbers[sources[k]];
        }
}

/* A record has its position on the slab that it goes to. */
LANES_TARGETS static bool batch_rows(context *ctx, const dispatch *of, row_range part) {
    const int across = of->deposit->layers.axis, lanes = (int)part.count;
    const uint8_t *mask = of->rows->mask;
    char *records[MOST_TAKERS * LANES];
    int copies[LANES], sources[MOST_TAKERS * LANES], count = 0;
    double x[LANES];
    located_rows found;
    row_list inner = {0};
    stored_load(of->rows->positions[across], part.first, lanes, x);
    locate_rows(of->deposit->axes[across], x, lanes, &found);
    for (int i = 0; i < lanes; i++) {
        const int32_t anchor = found.anchors[i];
        copies[i] = !mask || mask[part.first + i]
                        ? of->by_layer[anchor >> SILT_REGION_SHIFT].others + 1
                        : 0;
        list_if(&inner, i,
                (copies[i] > 1) & silt_slab_keeps_within(&of->deposit->axes[across], anchor));
    }
    thin_out(of, part, &inner, copies);
    for (ranks_batch *to = of->sent; to < of->sent + ranks_count(); to++)
        TRY(ranks_batch_reserve(ctx, to, to->count + lanes, of->record.size));
    for (int i = 0; i < lanes; i++)
        for (int k = 0; k < copies[i]; k++) {
            const int rank = of->by_layer[found.anchors[i] >> SILT_REGION_SHIFT].ranks[k];
            ranks_batch *to = &of->sent[rank];
            sources[count] = i;
            records[count] = to->records + (size_t)to->count++ * of->record.size;
            ((double *)records[count++])[across] = silt_slab_position(
                &of->deposit->slabs[rank], (silt_coordinate){found.anchors[i], found.offsets[i]});
        }
    fill_records(of, part, records, sources, count);
    return true;
}

static void point_at_records(const dispatch *of, const ranks_batch *batch, library_call *call) {
    staged_rows taken = {.count = batch->count, .all_used = true};
    for (int array = 0; array < ARRAYS; array++) {
        const silt_type type = deposit_call_type(of->deposit, array);
        for (int i = 0; i < of->deposit->widths[array]; i++)
            staged_columns(&taken, array)[i] = (stored_column){
                batch->records + of->record.starts[array] + (size_t)i * (size_t)stored_size(type),
                (int64_t)of->record.size, type};
    }
    deposit_describe_rows(of->deposit, &taken, call);
}

/* Pages that no record reaches cost nothing, so there is room from the start for rows that lie
 * unevenly. */
static bool send_to_slabs(context *ctx, const deposit *of, staged_rows *rows, library_call *call) {
    dispatch all = {.deposit = of, .rows = rows, .record = lay_out_record(of)};
    ranks_batch taken = {0};
    int64_t most = rows->count;
    TRY(ranks_reduce(ctx, &most, 1, RANKS_MAX_UNSIGNED) &&
        ranks_batch_reserve(ctx, &taken, 2 * rows->count, all.record.size));
    const struct cleanup *mark = ctx->cleanups;
    all.sent = context_allocate(ctx, (size_t)ranks_count(), sizeof *all.sent);
    all.peaks =
        context_allocate(ctx, KNOWN_REGIONS, (size_t)(rows->components + 1) * sizeof(double));
    list_takers(ctx, &all);
    for (int64_t first = 0; first < most; first += RANKS_ROWS_A_ROUND) {
        const int64_t end = silt_min(first + RANKS_ROWS_A_ROUND, rows->count);
        for (int64_t row = first; row < end; row += LANES)
            TRY(batch_rows(ctx, &all, (row_range){row, silt_min(end - row, LANES)}));
        TRY(ranks_exchange(ctx, all.sent, all.record.size, &taken));
    }
    context_release_to(ctx, mark);
    point_at_records(&all, &taken, call);
    return true;
}

bool deposit_share_rows(context *ctx, const device *on, const deposit *of, staged_rows *rows,
                        library_call *call) {
    deposit_describe_part(ctx, of, call);
    if (!of->in_slabs)
        return true;
    TRY(measure_lost(ctx, of, call) && send_to_slabs(ctx, of, rows, call));
    deposit_unstage(ctx, on, of, rows); /* to make room for the deposit's scratch */
    return true;
}
