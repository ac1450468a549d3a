/* Sums of wide rows by index; see numerics/wide_rows.h. The rows are listed by bin. A thread then
 * reads one bin's rows for their peaks, and again, now from its cache, for their sums.
 * Terms of like size need only one pass, unless they are float32 with weights.
 * Bad terms show in the peaks, so the sums wait in scratch memory until none has. Where that
 * would move more bytes than reading the rows once more, they are screened first instead.
 * A new result needs neither. */
#include "deposit/cpu/loops/loops.h"

enum { LEAST_COLUMNS = 16, NUMBERS_A_TURN = 1 << 20 };

typedef struct layout {
    int parts;
    silt_tally *tallies; /* by part */
    int64_t *cursors;    /* by part and bin */
    int64_t *starts;     /* by bin, and one more */
    int64_t *order;
    uint8_t *used;
    double *sums; /* NULL if they go straight to the result */
} layout;

static layout lay_out(const silt_queue *queue, const silt_wide_job *job, silt_arena *arena) {
    const int64_t rows = job->table.common.rows.count, bins = job->table.table.bins;
    layout all = {.parts = (int)silt_min(silt_cpu_parts(queue, rows), rows / bins + 1)};
    all.tallies = silt_arena_take(arena, all.parts, sizeof *all.tallies);
    all.cursors = silt_arena_take(arena, all.parts * bins, sizeof *all.cursors);
    all.starts = silt_arena_take(arena, bins + 1, sizeof *all.starts);
    all.order = silt_arena_take(arena, rows, sizeof *all.order);
    all.used = silt_arena_take(arena, rows, 1);
    if (!job->result_is_new &&
        2 * bins * (int64_t)sizeof *all.sums < rows * job->table.common.rows.value_size)
        all.sums = silt_arena_take(arena, bins * job->columns, sizeof *all.sums);
    return all;
}

size_t silt_cpu_wide_scratch(const silt_queue *queue, const silt_wide_job *job) {
    silt_arena arena = {0};
    lay_out(queue, job, &arena);
    return arena.used;
}

/* Gives the number of rows that it found invalid. */
static uint64_t list_rows(const silt_wide_job *job, const layout *all, bool reads_terms) {
    const silt_cpu_loops *loops = silt_cpu_best_loops();
    const silt_job *common = &job->table.common;
    const int64_t bins = job->table.table.bins;
    uint64_t invalid = 0;
    int64_t place = 0;
#pragma omp parallel for num_threads(all->parts) reduction(+ : invalid)
    for (int part = 0; part < all->parts; part++) {
        const silt_range rows = silt_cpu_part(common->rows.count, all->parts, part);
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): this arena has memory */
        int64_t *counts = memset(all->cursors + part * bins, 0, (size_t)bins * sizeof *counts);
        const silt_wide_job own = *job; /* which no store can change */
        uint8_t *used = all->used;
        silt_tally tally = {0};
        for (int64_t row = rows.begin, bin; row < rows.end; row++) {
            silt_verdict verdict = silt_wide_locate(&own, row, &bin);
            if (reads_terms && verdict == SILT_USED && !loops->is_finite_row(job, row))
                verdict = SILT_BAD_VALUE;
            silt_tally_row(&tally, &common->rows, &common->reporting, verdict, row);
            used[row] = verdict == SILT_USED;
            if (verdict == SILT_USED)
                counts[bin]++;
        }
        invalid += tally.invalid;
        all->tallies[part] = tally;
    }
    for (int64_t bin = 0; bin < bins; bin++) {
        all->starts[bin] = place;
        for (int64_t *cursor = all->cursors + bin; cursor < all->cursors + all->parts * bins;
             cursor += bins) {
            place += *cursor;
            *cursor = place - *cursor;
        }
    }
    all->starts[bins] = place;
#pragma omp parallel for num_threads(all->parts)
    for (int part = 0; part < all->parts; part++) {
        const silt_range rows = silt_cpu_part(common->rows.count, all->parts, part);
        const silt_wide_job own = *job;
        const uint8_t *used = all->used;
        int64_t *order = all->order, *cursors = all->cursors + part * bins;
        for (int64_t row = rows.begin, bin; row < rows.end; row++)
            if (used[row] && silt_wide_locate(&own, row, &bin) == SILT_USED) {
                order[cursors[bin]++] = row;
                __builtin_prefetch(&order[cursors[bin] + SILT_CACHE_LINE / sizeof *order], 1, 2);
            }
    }
    return invalid;
}

/* Many, where the table is large: threads that met on a new huge page of it would each clear that.
 */
static int64_t pieces_a_turn(const silt_queue *queue, int64_t bins, int64_t width) {
    const int64_t each = bins / queue->threads;
    return 1 + silt_max(each / 64, silt_min(each / 4, NUMBERS_A_TURN / width));
}

/* Returns whether all terms were finite. Without `sums` it writes the results. Where bins are few,
 * threads share their columns. */
static bool sum_bins(const silt_queue *queue, const silt_wide_job *job, const layout *all) {
    const silt_cpu_loops *loops = silt_cpu_best_loops();
    const int64_t bins = job->table.table.bins;
    const int64_t wanted = silt_divide_up(job->columns, silt_divide_up(queue->threads, bins));
    const int64_t width =
        silt_min(silt_divide_up(wanted, LEAST_COLUMNS) * LEAST_COLUMNS, SILT_CPU_WIDE_COLUMNS);
    const int64_t cuts = silt_divide_up(job->columns, width);
    bool finite = true;
#pragma omp parallel for num_threads(queue->threads) reduction(&& : finite) schedule(dynamic, pieces_a_turn(queue, bins, width))
    for (int64_t number = 0; number < bins * cuts; number++) {
        const int64_t bin = number / cuts, first = number % cuts * width;
        const silt_cpu_wide_piece piece = {job,
                                           all->order,
                                           all->starts[bins],
                                           {all->starts[bin], all->starts[bin + 1]},
                                           first,
                                           (int)silt_min(width, job->columns - first)};
        double own[SILT_CPU_WIDE_COLUMNS];
        finite = finite && loops->sum_wide_rows(
                               &piece, all->sums ? all->sums + bin * job->columns + first : own);
        if (finite && !all->sums &&
            loops->write_wide_sums(job, bin, (silt_range){first, first + piece.columns}, own))
            __atomic_store_n(&job->table.common.reporting.outcome->overflow, 1, __ATOMIC_RELAXED);
    }
    return finite;
}

silt_status silt_cpu_wide_rows(const silt_queue *queue, const silt_wide_job *job, void *scratch) {
    const silt_reporting *reporting = &job->table.common.reporting;
    const silt_cpu_loops *loops = silt_cpu_best_loops();
    silt_arena arena = {scratch, 0};
    layout all = lay_out(queue, job, &arena);
    bool overflow = false;
    const silt_plane *table = &job->table.common.field.planes[0];
    if (table->strides[2] == job->columns * job->result_step && table->strides[2] > 0)
        /* A large new table spends more time on its page faults than on its sums. */
        silt_advise_huge_pages(table->data, (size_t)(job->table.table.bins * table->strides[2]));
    const bool is_summed = (all.sums || job->result_is_new) &&
                           (list_rows(job, &all, false) == 0 || reporting->skip_invalid) &&
                           sum_bins(queue, job, &all);
    if (!is_summed) {
        all.sums = NULL;
        list_rows(job, &all, true);
    }
    for (int part = 0; part < all.parts; part++)
        silt_cpu_record_tally(reporting, &all.tallies[part]);
    if (!is_summed && !reporting->outcome->first_failure)
        sum_bins(queue, job, &all);
    if (!all.sums || reporting->outcome->first_failure)
        return SILT_OK;
#pragma omp parallel for num_threads(queue->threads) reduction(|| : overflow)
    for (int64_t bin = 0; bin < job->table.table.bins; bin++)
        overflow |= loops->write_wide_sums(job, bin, (silt_range){0, job->columns},
                                           all.sums + bin * job->columns);
    reporting->outcome->overflow |= overflow;
    return SILT_OK;
}
