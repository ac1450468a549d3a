/* Fills the tiles of one pass on several threads, from binned rows to partial results.
 *
 * A tile that falls to one thread is filled, delivered and given its faint terms while it is in the
 * cache. A shared tile takes the same steps, but after each the threads add up what they have, and
 * so do the processes of a pool. Only integers are added, so the bits are those of one thread. */
#include <omp.h>

#include "deposit/cpu/loops/loops.h"

enum { LOCKS = 64, WORDS_A_LOCK = 4096, NODES_TOGETHER = 1024, ROWS_A_LISTED_ROW = 32 };

typedef struct thread_team {
    silt_cpu_reduction *work;
    omp_lock_t locks[LOCKS];
    bool failed;
} thread_team;

/* One thread's state. */
typedef struct worker {
    thread_team *team;
    silt_cpu_tile bright, relative;
    silt_tally tally;
    int32_t first_whole; /* the slot of its first tile that is not shared, or -1 */
    bool relative_is_clear, overflow;
} worker;

/* Shared tiles that are summed together, and their sums. */
typedef struct tile_set {
    const int32_t *slots;
    int32_t count;
    double *peaks;
    int64_t *totals;
} tile_set;

static bool has_bright_cells(const silt_job *job) { return !silt_kind_is_relative(job->kind); }

static bool has_relative_cells(const silt_job *job) {
    return silt_kind_is_relative(job->kind) || silt_kind_has_faint_terms(job->kind);
}

/* ---- Memory ---- */

static silt_cpu_tile lay_out_tile(const silt_cpu_reduction *work, silt_kind kind,
                                  silt_arena *arena) {
    const silt_tiling *tiling = &work->schedule.tiling;
    const int64_t cells = (int64_t)tiling->nodes * tiling->components + SILT_TILE_SLACK;
    const int64_t words = cells * silt_cpu_total_words(kind);
    silt_cpu_tile tile = {.work = work, .kind = kind};
    tile.totals = silt_arena_take(arena, words, sizeof(int64_t));
    if (work->has_front)
        tile.front = silt_arena_take(arena, words, sizeof(int32_t));
    if (work->packs && kind == work->job->kind)
        tile.packed = silt_arena_take(arena, words - cells, sizeof(int64_t));
    if (silt_kind_is_relative(kind))
        tile.peaks = silt_arena_take(arena, cells, sizeof(double));
    if (kind != work->job->kind && work->lists_faint_rows) {
        tile.listed = silt_arena_take(arena, cells, sizeof(double));
        tile.listed_cells = silt_arena_take(arena, cells, sizeof(int32_t));
    }
    if (kind == SILT_RELATIVE_3)
        tile.thirds = silt_arena_take(arena, cells, sizeof(int64_t));
    return tile;
}

static worker lay_out_worker(const silt_cpu_reduction *work, silt_arena *arena) {
    worker own = {.first_whole = -1};
    if (has_bright_cells(work->job))
        own.bright = lay_out_tile(work, work->job->kind, arena);
    if (has_relative_cells(work->job))
        own.relative = lay_out_tile(work, silt_cpu_relative_kind(work->job), arena);
    return own;
}

static int64_t peaks_a_tile(int64_t cells) { return cells + SILT_TILE_SLACK; }

static int64_t relative_words_a_tile(const silt_job *job, int64_t cells) {
    return peaks_a_tile(cells) + cells * silt_kind_words(silt_cpu_relative_kind(job));
}

void silt_cpu_fill_lay_out(silt_cpu_reduction *work, int64_t slots, silt_arena *arena) {
    const silt_job *job = work->job;
    const silt_schedule *schedule = &work->schedule;
    const int64_t cells = (int64_t)schedule->tiling.nodes * schedule->tiling.components;
    const int64_t shared = work->pool ? slots : silt_min(slots, schedule->shares - 1);
    silt_arena one = {0};
    lay_out_worker(work, &one);
    work->tile_bytes = one.used;
    work->tiles = silt_arena_take(arena, work->threads, work->tile_bytes);
    /* Relative cells are larger, and may take several rounds. */
    work->shared.room = shared * cells * silt_kind_words(job->kind) * (work->pool ? 1 : 2);
    if (shared > 0 && has_relative_cells(job))
        work->shared.room = silt_max(work->shared.room, relative_words_a_tile(job, cells));
    work->shared.sums = silt_arena_take(arena, work->shared.room, sizeof(int64_t));
    work->shared.slots = silt_arena_take(arena, shared, sizeof(int32_t));
    work->shared.rereads = silt_arena_take(arena, shared, sizeof(int64_t));
    work->lists = silt_arena_take(arena, schedule->shares, sizeof(silt_faint_list));
    if (work->lists_faint_rows && !work->pool)
        work->faint_rows_a_share = job->rows.count / schedule->shares / ROWS_A_LISTED_ROW + 64;
    work->faint_rows =
        silt_arena_take(arena, schedule->shares * work->faint_rows_a_share, sizeof(silt_faint_row));
}

/* ---- A thread's tiles ---- */

static void open_piece(const silt_cpu_reduction *work, silt_cpu_tile *tile, silt_piece piece) {
    const int64_t planes = work->planes;
    tile->piece = piece;
    tile->touched = work->touched + piece.slot * planes;
    tile->sparse = false;
    work->loops->open_tile(tile);
}

/* A tile with few rows notes which of its lines they touch. */
static void choose_lines(const silt_cpu_reduction *work, silt_cpu_tile *tile) {
    tile->sparse = tile->front && (tile->piece.end - tile->piece.begin) * work->lines_a_row <
                                      (int64_t)work->planes * work->lines_a_plane;
    memset(tile->touched, tile->sparse ? 0 : 0xff, (size_t)work->planes * sizeof *tile->touched);
}

/* Many calls never need it, so it is first cleared here. */
static silt_cpu_tile *relative_tile(worker *own, bool seeks_peaks) {
    const silt_cpu_reduction *work = own->team->work;
    own->relative.kind = silt_cpu_relative_kind(work->job);
    if (!own->relative_is_clear)
        work->loops->clear_tile(&own->relative);
    own->relative_is_clear = true;
    if (seeks_peaks)
        own->relative.kind = SILT_PEAK;
    return &own->relative;
}

static void clear_peaks(const silt_cpu_tile *tile) {
    memset(tile->peaks, 0, (size_t)peaks_a_tile(silt_cpu_tile_cells(tile)) * sizeof *tile->peaks);
}

/* Returns whether every faint row of the piece is in the share's list. */
static bool fill_bright(worker *own, int32_t share) {
    const silt_cpu_reduction *work = own->team->work;
    silt_cpu_tile *tile = &own->bright;
    silt_faint_list *list = tile->faint = &work->lists[share];
    const int64_t before = list->count, rows = tile->piece.end - tile->piece.begin;
    /* With more than these, reading the rows again is quicker. */
    const int64_t scans = tile->piece.split ? work->tiling.nodes / NODES_TOGETHER : 0;
    const int64_t worthwhile =
        (3 * rows + work->tiling.nodes) / (3 * work->nodes_a_row + 9 + scans);
    list->most = silt_min(before + worthwhile, work->faint_rows_a_share);
    work->loops->fill_tile(tile, &own->tally);
    if (list->count <= list->most)
        return true;
    list->count = before;
    return false;
}

static void fill_relative(worker *own, silt_piece piece) {
    const silt_cpu_reduction *work = own->team->work;
    const silt_job *job = work->job;
    silt_cpu_tile *tile = relative_tile(own, true);
    open_piece(work, tile, piece);
    if (has_bright_cells(job))
        tile->sparse = own->bright.sparse;
    else
        choose_lines(work, tile);
    work->loops->fill_tile(tile, NULL);
    work->loops->scale_peaks(tile->peaks, peaks_a_tile(silt_cpu_tile_cells(tile)));
    work->loops->open_tile(relative_tile(own, false));
    work->loops->fill_tile(tile, NULL);
    work->loops->deliver_tile(tile);
    clear_peaks(tile);
}

static void add_listed(worker *own, const silt_faint_list *lists, int32_t count, int32_t slot,
                       silt_range nodes) {
    const silt_cpu_reduction *work = own->team->work;
    int64_t rows = 0;
    for (int32_t k = 0; k < count; k++)
        rows += lists[k].count;
    if (rows > 0)
        work->loops->add_listed(lists, count, slot, nodes, relative_tile(own, false));
}

/* A binned table's tile is the only source of its bins, so it is written to the result while it is
 * in the cache. */
static void write_at_once(worker *own, silt_piece piece, int32_t through_slot) {
    const silt_cpu_reduction *work = own->team->work;
    const int64_t each = work->schedule.tiling.nodes / SILT_SEGMENT, first = piece.tile * each;
    const int64_t end = silt_min(first + each, silt_cpu_segments_a_line(&work->job->field));
    work->schedule.slot_of[piece.tile] = through_slot;
    own->overflow |= work->op->combine(work, (silt_range){first, end});
    work->schedule.slot_of[piece.tile] = SILT_WRITTEN_TILE;
}

static void fill_whole(worker *own, int32_t share, silt_piece piece) {
    const silt_cpu_reduction *work = own->team->work;
    const silt_job *job = work->job;
    const bool at_once = work->writes_at_once;
    bool listed = false;
    if (own->first_whole < 0)
        own->first_whole = piece.slot;
    own->bright.home = own->relative.home = at_once ? own->first_whole : piece.slot;
    if (has_bright_cells(job)) {
        silt_faint_list *list = &work->lists[share];
        const int64_t before = list->count;
        open_piece(work, &own->bright, piece);
        choose_lines(work, &own->bright);
        listed = fill_bright(own, share);
        own->overflow |= work->loops->deliver_tile(&own->bright);
        add_listed(own, &(silt_faint_list){list->rows + before, list->count - before, 0}, 1,
                   piece.slot, (silt_range){0, work->schedule.tiling.nodes});
        list->count = before;
    }
    if (!listed)
        fill_relative(own, piece);
    if (at_once)
        write_at_once(own, piece, own->first_whole);
}

/* ---- Shared tiles. All the threads call these together. ---- */

static int64_t pass_cells(const silt_cpu_reduction *work) {
    return (int64_t)work->schedule.tiling.nodes * work->pass.components;
}

/* -1 if the set lacks it. */
static int32_t place_in(const tile_set *set, int32_t slot) {
    int32_t low = 0;
    for (int32_t high = set->count; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        if (set->slots[middle] < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->slots[low] == slot ? low : -1;
}

static silt_cpu_tile shared_tile(const silt_cpu_reduction *work, const tile_set *set, int32_t place,
                                 silt_kind kind) {
    const int64_t cells = pass_cells(work);
    const int32_t slot = set->slots[place];
    int64_t *totals = set->totals + place * cells * silt_kind_words(kind);
    return (silt_cpu_tile){.work = work,
                           .piece = {.slot = slot, .tile = silt_tile_of(&work->schedule, slot)},
                           .home = slot,
                           .kind = kind,
                           .totals = totals,
                           .thirds = kind == SILT_RELATIVE_3 ? totals + 2 * cells : NULL,
                           .peaks = set->peaks ? set->peaks + place * peaks_a_tile(cells) : NULL,
                           .has_totals = true};
}

/* Threads that come at the same time follow each other through the blocks. */
static void merge_locked(thread_team *team, silt_kind kind, void *into, const void *from,
                         int64_t words) {
    for (int64_t first = 0; first < words; first += WORDS_A_LOCK) {
        int64_t *block = (int64_t *)into + first;
        omp_lock_t *lock = &team->locks[(block - team->work->shared.sums) / WORDS_A_LOCK % LOCKS];
        omp_set_lock(lock);
        team->work->loops->merge(kind, block, (const int64_t *)from + first,
                                 silt_min(words - first, WORDS_A_LOCK));
        omp_unset_lock(lock);
    }
}

static void hand_over(worker *own, const tile_set *set, int32_t place, silt_cpu_tile *tile) {
    const silt_cpu_tile shared = shared_tile(own->team->work, set, place, tile->kind);
    const int64_t cells = silt_cpu_tile_cells(tile);
    if (tile->kind == SILT_PEAK) {
        merge_locked(own->team, SILT_PEAK, shared.peaks, tile->peaks, cells);
        clear_peaks(tile);
        return;
    }
    own->team->work->loops->drain_tile(tile);
    merge_locked(own->team, tile->kind, shared.totals, tile->totals,
                 cells * silt_cpu_total_words(tile->kind));
    if (tile->thirds) {
        merge_locked(own->team, tile->kind, shared.thirds, tile->thirds, cells);
        memset(tile->thirds, 0, (size_t)cells * sizeof *tile->thirds);
    }
}

/* Adds the set's pieces to its sums by way of `tile`. The pass's first sweep also takes the
 * tiles that are not shared. */
static void sweep(worker *own, const tile_set *set, silt_cpu_tile *tile, bool is_first) {
    const silt_cpu_reduction *work = own->team->work;
    const bool has_factors = silt_kind_is_relative(tile->kind);
    double *const own_peaks = tile->peaks;
    int32_t held = -1;
#pragma omp for schedule(dynamic) nowait
    for (int32_t number = 0; number < work->schedule.shares; number++) {
        silt_share share = silt_share_open(&work->schedule, number);
        for (silt_piece piece; silt_share_next(&work->schedule, &share, &piece);) {
            const bool whole = !piece.split && !work->pool;
            const int32_t place = whole ? -1 : place_in(set, piece.slot);
            if (held >= 0 && held != place)
                hand_over(own, set, held, tile);
            if (place >= 0 && held != place)
                open_piece(work, tile, piece);
            held = place;
            if (whole && is_first)
                fill_whole(own, number, piece);
            if (place < 0)
                continue;
            tile->piece = piece;
            if (has_factors)
                tile->peaks = shared_tile(work, set, place, tile->kind).peaks;
            if (tile != &own->bright)
                work->loops->fill_tile(tile, NULL);
            else if (!fill_bright(own, number))
                __atomic_store_n(&work->shared.rereads[place], 1, __ATOMIC_RELAXED);
        }
    }
    if (held >= 0)
        hand_over(own, set, held, tile);
    if (has_factors)
        tile->peaks = own_peaks;
#pragma omp barrier
}

static void clear_sums(const silt_cpu_reduction *work, int64_t words) {
    if (words == 0)
        return;
#pragma omp for
    for (int64_t first = 0; first < words; first += WORDS_A_LOCK)
        memset(work->shared.sums + first, 0,
               (size_t)silt_min(words - first, WORDS_A_LOCK) * sizeof(int64_t));
}

static void merge_processes(thread_team *team, silt_kind kind, void *words, int64_t count) {
    silt_pool *pool = team->work->pool;
    if (!pool)
        return;
    if (omp_get_thread_num() == 0) /* the one that may call MPI */
        team->failed = team->failed || !pool->merge(pool, kind, words, count);
#pragma omp barrier
}

static void deliver(worker *own, const tile_set *set, silt_kind kind) {
    const silt_cpu_reduction *work = own->team->work;
    const silt_schedule *schedule = &work->schedule;
    const int64_t blocks = silt_divide_up(schedule->tiling.nodes, NODES_TOGETHER);
    const int64_t planes = work->planes;
#pragma omp for schedule(static, 1)
    for (int64_t item = 0; item < set->count * blocks; item++) {
        const int32_t place = (int32_t)(item / blocks), slot = set->slots[place];
        const silt_cpu_tile tile = shared_tile(work, set, place, kind);
        const silt_range nodes = silt_cpu_part(schedule->tiling.nodes, blocks, item % blocks);
        own->overflow |= work->loops->deliver_nodes(&tile, nodes);
        if (nodes.begin == 0)
            memset(work->touched + slot * planes, 0xff, (size_t)planes * sizeof *work->touched);
        if (silt_kind_is_relative(kind) || work->shared.rereads[place] || work->pool)
            continue;
        const int32_t first =
            (int32_t)(silt_cost_before(schedule, slot) / silt_share_cost(schedule));
        own->relative.home = slot;
        add_listed(own, work->lists + first, silt_split_shares(schedule, first, slot), slot, nodes);
    }
}

static void sum_relative_cells(worker *own, const int32_t *slots, int32_t count) {
    const silt_cpu_reduction *work = own->team->work;
    const silt_kind kind = silt_cpu_relative_kind(work->job);
    const int64_t cells = pass_cells(work), peaks = peaks_a_tile(cells);
    const tile_set set = {slots, count, (double *)work->shared.sums,
                          work->shared.sums + count * peaks};
    clear_sums(work, count * relative_words_a_tile(work->job, cells));
    sweep(own, &set, relative_tile(own, true), false);
    merge_processes(own->team, SILT_PEAK, set.peaks, count * peaks);
#pragma omp for
    for (int32_t place = 0; place < count; place++)
        work->loops->scale_peaks(set.peaks + place * peaks, peaks);
    sweep(own, &set, relative_tile(own, false), false);
    merge_processes(own->team, kind, set.totals, count * cells * silt_kind_words(kind));
    deliver(own, &set, kind);
}

static void keep_rereads(silt_cpu_shared *shared) {
    int32_t kept = 0;
    for (int32_t place = 0; place < shared->count; place++)
        if (shared->rereads[place])
            shared->slots[kept++] = shared->slots[place];
    shared->count = kept;
}

static void run_pass(worker *own) {
    silt_cpu_reduction *work = own->team->work;
    const silt_job *job = work->job;
    silt_cpu_shared *shared = &work->shared;
    const tile_set all = {shared->slots, has_bright_cells(job) ? shared->count : 0, NULL,
                          shared->sums};
    const int64_t words = all.count * pass_cells(work) * silt_kind_words(job->kind);
    if (has_bright_cells(job))
        work->loops->clear_tile(&own->bright);
    clear_sums(work, words);
    sweep(own, &all, &own->bright, true);
    if (work->binning.sample_missed && *work->binning.sample_missed)
        return;
    if (work->pass.first == 0 && work->tiles_count_rows)
        silt_cpu_record_tally(&job->reporting, &own->tally);
    if (all.count > 0) {
        merge_processes(own->team, job->kind, all.totals, words);
        merge_processes(own->team, SILT_PEAK, shared->rereads, all.count);
        deliver(own, &all, job->kind);
#pragma omp single
        keep_rereads(shared);
    }
    const int64_t together = shared->room / relative_words_a_tile(job, pass_cells(work));
    for (int64_t first = 0; first < shared->count; first += together)
        sum_relative_cells(own, shared->slots + first,
                           (int32_t)silt_min(together, shared->count - first));
}

static void find_shared_tiles(silt_cpu_reduction *work) {
    const silt_schedule *schedule = &work->schedule;
    silt_cpu_shared *shared = &work->shared;
    shared->count = 0;
    while (work->pool && shared->count < schedule->tiling.tiles) {
        shared->slots[shared->count] = shared->count;
        shared->count++;
    }
    for (int32_t number = 1; number < schedule->shares && !work->pool; number++) {
        silt_share share = silt_share_open(schedule, number);
        silt_piece piece;
        if (silt_share_next(schedule, &share, &piece) && !piece.begins_tile &&
            (shared->count == 0 || shared->slots[shared->count - 1] != piece.slot))
            shared->slots[shared->count++] = piece.slot;
    }
    memset(shared->rereads, 0, (size_t)shared->count * sizeof *shared->rereads);
}

bool silt_cpu_fill(silt_cpu_reduction *work) {
    thread_team team = {.work = work};
    bool overflow = false;
    find_shared_tiles(work);
    for (int32_t share = 0; share < work->schedule.shares; share++)
        work->lists[share] =
            (silt_faint_list){.rows = work->faint_rows + share * work->faint_rows_a_share};
    for (int lock = 0; lock < LOCKS; lock++)
        omp_init_lock(&team.locks[lock]);
#pragma omp parallel num_threads(work->threads) reduction(| : overflow)
    {
        silt_arena memory = {work->tiles + (size_t)omp_get_thread_num() * work->tile_bytes, 0};
        worker own = lay_out_worker(work, &memory);
        own.team = &team;
        run_pass(&own);
        overflow |= own.overflow;
    }
    for (int lock = 0; lock < LOCKS; lock++)
        omp_destroy_lock(&team.locks[lock]);
    work->job->reporting.outcome->overflow |= overflow;
    return !team.failed;
}
