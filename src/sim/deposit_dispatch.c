/* Brings a rank's staged rows to the host, and sends each to the slabs that its region reaches. */
#include "deposit/slab.h"
#include "sim/deposit_call.h"

/* The packed arrays of a call, in the order of a record: those of float64 come first. */
enum { ARRAYS = 3 };

static silt_array *array_of(silt_particles *rows, int index) {
    return (silt_array *[]){&rows->positions, &rows->weights, &rows->values}[index];
}

static size_t row_bytes(const silt_array *array) {
    return array->data ? (size_t)silt_max(array->components, 1) * mesh_element_size(array->type)
                       : 0;
}

static bool download_rows(context *ctx, const backend *on, silt_particles *rows) {
    for (int a = 0; a < ARRAYS; a++) {
        silt_array *array = array_of(rows, a);
        if (array->data)
            array->data = backend_download(ctx, on, array->data, rows->count, row_bytes(array));
    }
    rows->mask = backend_download(ctx, on, (void *)rows->mask, rows->count, 1);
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
    silt_particles *rows;
    silt_slab *slabs; /* by rank */
    takers *by_layer;
    int32_t *anchors; /* by row; negative for one that is not used */
    int64_t rounds;   /* the same on every rank */
    int64_t *counts;  /* of the records to send, by round and rank */
    size_t record_size;
} dispatch;

static row_range rows_of_round(const dispatch *of, int64_t round) {
    const int64_t first = round * RANKS_ROWS_A_ROUND;
    return (row_range){first, silt_min(of->rows->count - first, RANKS_ROWS_A_ROUND)};
}

static void list_takers(context *ctx, const silt_ruler *ruler, dispatch *of) {
    of->slabs = context_allocate(ctx, (size_t)ranks_count(), sizeof *of->slabs);
    of->by_layer = context_allocate(ctx, (size_t)ruler->regions, sizeof *of->by_layer);
    for (int rank = 0; rank < ranks_count(); rank++) {
        const silt_slab slab = of->slabs[rank] = silt_slab_of(ruler, ranks_count(), rank);
        const int32_t ranges[][2] = {
            {0, slab.head}, {slab.first, slab.end}, {slab.tail, ruler->regions}};
        for (int r = 0; r < LENGTH_OF(ranges); r++)
            for (int32_t layer = ranges[r][0]; layer < ranges[r][1]; layer++)
                of->by_layer[layer].ranks[of->by_layer[layer].count++] = rank;
    }
}

/* Replaces each row's first coordinate by its spot's offset. */
static void locate_rows(const silt_ruler *ruler, const dispatch *of) {
    const silt_particles *rows = of->rows;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < rows->count; row++) {
        double *first = (double *)rows->positions.data + row * rows->positions.components;
        const silt_spot spot = rows->mask[row] ? silt_slab_spot(ruler, *first) : (silt_spot){-1, 0};
        of->anchors[row] = spot.anchor;
        *first = spot.offset;
    }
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
static void pile_rows(const dispatch *of, row_range part, ranks_pile *pile) {
    size_t sizes[ARRAYS];
    const char *arrays[ARRAYS];
    for (int a = 0; a < ARRAYS; a++) {
        sizes[a] = row_bytes(array_of(of->rows, a));
        arrays[a] = array_of(of->rows, a)->data;
    }
    for (int64_t row = part.first; row < part.first + part.count; row++) {
        const takers *layer = takers_of(of, row);
        for (const int *rank = layer->ranks; rank < layer->ranks + layer->count; rank++) {
            double *record = ranks_pile_at(pile, pile->cursors[*rank]++);
            char *to = (char *)record;
            for (int a = 0; a < ARRAYS; to += sizes[a++])
                if (sizes[a] > 0)
                    memcpy(to, arrays[a] + (size_t)row * sizes[a], sizes[a]);
            const double offset = *(const double *)(arrays[0] + (size_t)row * sizes[0]);
            *record = silt_slab_position(&of->slabs[*rank], (silt_spot){of->anchors[row], offset});
        }
    }
}

static bool deal_round(context *ctx, const dispatch *of, int64_t round, ranks_pile *taken) {
    const struct cleanup *mark = ctx->cleanups;
    ranks_pile sent = ranks_pile_open(ctx, of->record_size);
    sent.counts = of->counts + round * ranks_count();
    if (!ranks_pile_allocate(ctx, &sent))
        return false;
    pile_rows(of, rows_of_round(of, round), &sent);
    if (!ranks_deal_onto(ctx, &sent, taken))
        return false;
    context_release_to(ctx, mark);
    return true;
}

static void point_at_records(const ranks_pile *pile, silt_particles *rows) {
    rows->count = pile->count;
    rows->mask = NULL;
    char *start = pile->records;
    for (int a = 0; a < ARRAYS; a++) {
        silt_array *array = array_of(rows, a);
        if (!array->data)
            continue;
        array->data = start;
        array->strides[0] = (int64_t)(pile->size / mesh_element_size(array->type));
        start += row_bytes(array);
    }
}

static bool send_to_slabs(context *ctx, const silt_slab *slab, silt_particles *rows) {
    size_t size = sizeof(double) - 1;
    for (int a = 0; a < ARRAYS; a++)
        size += row_bytes(array_of(rows, a));
    dispatch all = {.rows = rows,
                    .anchors = context_allocate_array(ctx, rows->count, sizeof *all.anchors),
                    .rounds = silt_divide_up(rows->count, RANKS_ROWS_A_ROUND),
                    .record_size = size - size % sizeof(double)};
    if (!ranks_reduce(ctx, &all.rounds, 1, RANKS_MAX_UNSIGNED))
        return false;
    all.counts = context_allocate(ctx, (size_t)(all.rounds * ranks_count()), sizeof *all.counts);
    list_takers(ctx, &slab->ruler, &all);
    ranks_pile taken = ranks_pile_open(ctx, all.record_size);
    locate_rows(&slab->ruler, &all);
    for (int64_t round = 0; round < all.rounds; round++)
        count_round(&all, round, taken.counts);
    if (!ranks_reduce(ctx, taken.counts, ranks_count(), RANKS_SUM_INTEGERS))
        return false;
    taken.records = context_allocate_array(ctx, taken.counts[ranks_self()], taken.size);
    if (!taken.records)
        return false;
    for (int64_t round = 0; round < all.rounds; round++)
        if (!deal_round(ctx, &all, round, &taken))
            return false;
    context_free_early(ctx, all.anchors);
    point_at_records(&taken, rows);
    return true;
}

bool deposit_share_rows(context *ctx, const backend *on, const deposit *of, library_call *call) {
    if (!deposit_describe_part(ctx, of, call) || !download_rows(ctx, on, &call->particles))
        return false;
    if (!of->in_slabs)
        return true;
    silt_particles sent = call->particles;
    if (!measure_lost(ctx, of, call) || !send_to_slabs(ctx, call->part.slab, &call->particles))
        return false;
    for (int a = 0; a < ARRAYS; a++) /* to make room for the deposit's scratch */
        backend_free_early(ctx, on, array_of(&sent, a)->data);
    return true;
}
