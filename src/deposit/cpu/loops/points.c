/* Adds rows that have no stencil to a thread's tile: a table's, and a grid's counts and extremes.
 */
#include "deposit/cpu/loops/batch.h"
#include "deposit/cpu/loops/cell.h"

enum { MOST_WORDS = SILT_GROUP * SILT_MAX_WORDS };

/* What each row adds to its node. */
typedef struct addends {
    int64_t by_word[MOST_WORDS][SILT_BATCH_ROW] SILT_ALIGNED;
    int64_t by_row[SILT_BATCH * MOST_WORDS];
    silt_column ahead[2]; /* a later batch's keys and values, which are fetched between the adds */
    int words;            /* of a node */
    bool has_rows;        /* `by_row` is made when the first feature needs it */
    bool may_be_faint;    /* some term is, though perhaps in a row that is not used */
} addends;

SILT_INLINE bool is_bright(double quanta) {
    return silt_is_bright_f64(quanta, SILT_LEAST_QUANTA_IN_TABLE);
}

/* Returns whether a term is faint. It then adds nothing here. */
SILT_INLINE bool split_as(silt_kind kind, silt_type type, bool least, int count,
                          const silt_lane *terms, uint32_t exponent,
                          int64_t (*by_word)[SILT_BATCH_ROW]) {
    const uint64_t flip = 0 - (uint64_t)least; /* a choice in the loop would keep it scalar */
    uint64_t faint_bits = 0;
    SILT_INDEPENDENT
    for (int i = 0; i < count; i++) {
        const uint64_t term = silt_lane_bits(type, terms, i);
        const double value = silt_decode_real(term, type),
                     quanta = silt_in_quanta_f64(value, exponent);
        if (kind == SILT_EXTREME) {
            by_word[0][i] = (int64_t)(silt_extreme_key(term, type, false) ^ flip);
        } else if (silt_kind_floats(kind)) {
            by_word[0][i] = (int64_t)silt_double_bits(quanta);
        } else if (kind == SILT_INTEGER) {
            int32_t words[SILT_MAX_WORDS];
            silt_split_integer((int64_t)term, words);
            SILT_UNROLL
            for (int w = 0; w < SILT_MAX_WORDS; w++)
                by_word[w][i] = words[w];
        } else {
            const uint64_t kept = is_bright(quanta) ? UINT64_MAX : 0;
            faint_bits |= silt_double_bits(value) & ~kept;
            by_word[0][i] = (int64_t)((uint64_t)silt_packed_addend(quanta) & kept);
            if (kind == SILT_FIXED_3)
                by_word[1][i] = (int64_t)((uint64_t)silt_third_word(quanta) & kept);
        }
    }
    return faint_bits << 1 != 0;
}

static bool split(const silt_job *job, int count, const silt_lane *terms, uint32_t exponent,
                  int64_t (*by_word)[SILT_BATCH_ROW]) {
#define SPLIT(kind, type) split_as(kind, type, least, count, terms, exponent, by_word)
    const silt_type type = job->rows.term_type;
    const bool least = job->seeks_least;
    switch (job->kind) {
    case SILT_FIXED_2:
        return SPLIT(SILT_FIXED_2, SILT_FLOAT32);
    case SILT_FIXED_3:
        return SPLIT(SILT_FIXED_3, SILT_FLOAT64);
    case SILT_SUM_32:
        return SPLIT(SILT_SUM_32, SILT_FLOAT32);
    case SILT_SUM_64:
        return SPLIT(SILT_SUM_64, SILT_FLOAT64);
    case SILT_INTEGER:
        return SPLIT(SILT_INTEGER, SILT_INT64);
    default:
        return type == SILT_FLOAT32   ? SPLIT(SILT_EXTREME, SILT_FLOAT32)
               : type == SILT_FLOAT64 ? SPLIT(SILT_EXTREME, SILT_FLOAT64)
                                      : SPLIT(SILT_EXTREME, SILT_INT64);
    }
#undef SPLIT
}

static uint32_t exponent_of(const silt_cpu_reduction *work, int component) {
    const silt_kind kind = work->job->kind;
    return silt_kind_scales(kind) ? silt_kind_exponent(kind, work->schedule.exponents[component])
                                  : 0;
}

/* For a batch whose indices have been read. */
static void list_faint_rows(const silt_cpu_source *source, const silt_batch *batch,
                            const silt_cpu_tile *tile) {
    const silt_cpu_reduction *work = tile->work;
    const silt_type type = work->job->rows.term_type;
    silt_faint_list *list = tile->faint;
    for (int i = 0; i < batch->count && list->count <= list->most; i++) {
        uint32_t components = 0;
        for (int c = work->pass.first; c < work->pass.first + work->pass.components; c++) {
            const double term = silt_decode_real(silt_lane_bits(type, &batch->terms[c], i), type);
            if (term != 0 && !is_bright(silt_in_quanta_f64(term, exponent_of(work, c))))
                components |= 1U << c;
        }
        if (components == 0 || batch->verdicts[i] != SILT_USED || list->count++ == list->most)
            continue;
        silt_faint_row *row = &list->rows[list->count - 1];
        *row = (silt_faint_row){
            .slot = tile->piece.slot, .node = (uint32_t)batch->nodes[i], .components = components};
        SILT_SCALAR(silt_wide_terms)(work, source, batch->first + i, row->terms);
    }
}

SILT_INLINE void transpose_as(int words, int count, addends *made) {
    for (int i = 0; i < count; i++) {
        SILT_UNROLL
        for (int w = 0; w < words; w++)
            /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): make_addends wrote it */
            made->by_row[i * words + w] = made->by_word[w][i];
    }
}

/* A row that is not used gets addends of no meaning. */
static void make_addends(const silt_rows *rows, const silt_batch *batch, const silt_cpu_tile *tile,
                         addends *made) {
    const silt_job *job = tile->work->job;
    const silt_pass *pass = &tile->work->pass;
    const int words = silt_kind_words(job->kind) - (tile->packed != NULL);
    const int64_t later = batch->first + 4LL * SILT_BATCH;
    for (int k = 0; k < 2; k++) {
        const silt_column column = k == 0             ? rows->keys[2]
                                   : rows->has_values ? rows->values[0]
                                                      : rows->weight;
        made->ahead[k] = column.data && later + SILT_BATCH <= rows->count
                             ? (silt_column){silt_column_at(column, later), column.stride}
                             : (silt_column){(char *)made, 0};
    }
    made->has_rows = made->may_be_faint = false;
    made->words = pass->components * words;
    if (job->kind == SILT_COUNTER)
        return;
    for (int c = 0; c < pass->components; c++)
        made->may_be_faint |=
            split(job, batch->count, &batch->terms[pass->first + c],
                  exponent_of(tile->work, pass->first + c), made->by_word + (ptrdiff_t)c * words);
}

static __attribute__((noinline, cold)) void carry(silt_cpu_tile *tile, const int64_t *word) {
    const int words = tile->kind == SILT_FIXED_2 ? 2 : 3;
    const int64_t lost = 1LL << (64 - SILT_WORD_BITS);
    SILT_VERSIONED(silt_need_totals)(tile);
    tile->totals[(word - tile->packed) / (words - 1) * words] += *word < 0 ? lost : -lost;
}

SILT_INLINE void add_and_carry(silt_cpu_tile *tile, int64_t *word, int64_t addend) {
    if (__builtin_expect(__builtin_add_overflow(*word, addend, word), 0))
        carry(tile, word);
}

/* A node has `words`. If they are packed, a cell has `each` of them, and otherwise that is 0. */
typedef struct node_form {
    silt_kind merging;
    int words, each;
} node_form;

SILT_INLINE bool goes_by_row(node_form form) {
    return form.each == 0 && form.words != 1 && form.words != 3;
}

SILT_INLINE void add_word(node_form form, silt_cpu_tile *tile, int64_t *node, int w,
                          int64_t addend) {
    if (form.each > 0 && w % form.each == 0)
        add_and_carry(tile, &node[w], addend);
    else
        node[w] = silt_word_merge(form.merging, node[w], addend);
}

SILT_INLINE void add_row(node_form form, const addends *made, int i, silt_cpu_tile *tile,
                         int64_t *node) {
    const int words = form.words;
    if (goes_by_row(form)) {
#pragma omp simd
        for (int w = 0; w < words; w++)
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): transpose_as wrote it */
            node[w] = silt_word_merge(form.merging, node[w], made->by_row[i * words + w]);
        return;
    }
    SILT_UNROLL
    for (int w = 0; w < words; w++)
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): make_addends wrote it */
        add_word(form, tile, node, w, form.merging == SILT_COUNTER ? 1 : made->by_word[w][i]);
}

/* Only packed cells need the tile. */
SILT_INLINE void add_rows(node_form form, addends *made, const silt_batch *batch,
                          silt_cpu_tile *tile, int64_t *cells) {
    const silt_column keys = made->ahead[0], values = made->ahead[1];
    const int count = batch->count, unchecked = batch->all_used ? count / 4 * 4 : 0;
    if (goes_by_row(form) && !made->has_rows)
        transpose_as(form.words, count, made);
    made->has_rows = true;
    for (int first = 0; first < unchecked; first += 4) {
        __builtin_prefetch(silt_column_at(keys, first), 0, 2);
        __builtin_prefetch(silt_column_at(values, first), 0, 2);
        SILT_UNROLL
        for (int k = 0; k < 4; k++)
            add_row(form, made, first + k, tile,
                    cells + (int64_t)batch->nodes[first + k] * form.words);
    }
    for (int i = unchecked; i < count; i++)
        if (batch->verdicts[i] == SILT_USED)
            add_row(form, made, i, tile, cells + (int64_t)batch->nodes[i] * form.words);
}

SILT_INLINE void add_by_words(silt_kind merging, int words, addends *made, const silt_batch *batch,
                              int64_t *totals) {
    add_rows((node_form){merging, words, 0}, made, batch, NULL, totals);
}

SILT_INLINE void add_few_words(silt_kind merging, addends *made, const silt_batch *batch,
                               int64_t *totals) {
    if (made->words == 1)
        add_by_words(merging, 1, made, batch, totals);
    else if (made->words == 2)
        add_by_words(merging, 2, made, batch, totals);
    else if (made->words == 3)
        add_by_words(merging, 3, made, batch, totals);
    else
        add_by_words(merging, 4, made, batch, totals);
}

SILT_INLINE void add_to_one_node(silt_kind merging, const addends *made, int count, int64_t *node) {
    for (int i = 0; i < count; i += SILT_CACHE_LINE / sizeof(double))
        __builtin_prefetch(silt_column_at(made->ahead[1], i));
    for (int w = 0; w < made->words && merging == SILT_EXTREME; w++) {
        uint64_t greatest = (uint64_t)node[w];
        const uint64_t *keys = (const uint64_t *)made->by_word[w];
#pragma omp simd reduction(max : greatest) simdlen(16)
        for (int i = 0; i < count; i++)
            greatest = keys[i] > greatest ? keys[i] : greatest;
        node[w] = (int64_t)greatest;
    }
    for (int w = 0; w < made->words && merging != SILT_EXTREME; w++) {
        int64_t total = node[w];
        for (int i = 0; i < count; i++)
            total =
                silt_word_merge(merging, total, merging == SILT_COUNTER ? 1 : made->by_word[w][i]);
        node[w] = total;
    }
}

/* Successive adds to one cell would each wait for the one before. Returns whether it took the
 * batch. */
static bool add_if_one_node(silt_kind kind, const addends *made, const silt_batch *batch,
                            int64_t *totals) {
    if (!batch->all_used || silt_kind_floats(kind) || !silt_all_equal(batch->nodes, batch->count))
        return false;
    int64_t *node = totals + (int64_t)batch->nodes[0] * made->words;
    if (kind == SILT_COUNTER)
        add_to_one_node(SILT_COUNTER, made, batch->count, node);
    else if (kind == SILT_EXTREME)
        add_to_one_node(SILT_EXTREME, made, batch->count, node);
    else
        add_to_one_node(SILT_INTEGER, made, batch->count, node);
    return true;
}

static void add(silt_kind kind, addends *made, const silt_batch *batch, int64_t *totals) {
    if (add_if_one_node(kind, made, batch, totals))
        return;
    if (kind == SILT_COUNTER)
        add_by_words(SILT_COUNTER, 1, made, batch, totals);
    else if (kind == SILT_EXTREME)
        add_few_words(SILT_EXTREME, made, batch, totals);
    else if (silt_kind_floats(kind))
        add_few_words(SILT_SUM_64, made, batch, totals);
    else if (made->words == 3)
        add_by_words(SILT_INTEGER, 3, made, batch, totals);
    else if (made->words == 6)
        add_by_words(SILT_INTEGER, 6, made, batch, totals);
    else if (made->words == 9)
        add_by_words(SILT_INTEGER, 9, made, batch, totals);
    else
        add_by_words(SILT_INTEGER, MOST_WORDS, made, batch, totals);
}

/* ---- Packed cells ---- */

SILT_INLINE void add_packed_cells(int each, addends *made, const silt_batch *batch,
                                  silt_cpu_tile *tile, int64_t *cells) {
    if (batch->all_used && silt_all_equal(batch->nodes, batch->count)) {
        int64_t sums[MOST_WORDS] = {0}; /* a batch's fit */
        add_to_one_node(SILT_INTEGER, made, batch->count, sums);
        int64_t *node = cells + (int64_t)batch->nodes[0] * made->words;
        for (int w = 0; w < made->words; w++)
            add_word((node_form){SILT_INTEGER, made->words, each}, tile, node, w, sums[w]);
    } else if (made->words == each) {
        add_rows((node_form){SILT_INTEGER, each, each}, made, batch, tile, cells);
    } else if (made->words == 2 * each) {
        add_rows((node_form){SILT_INTEGER, 2 * each, each}, made, batch, tile, cells);
    } else if (made->words == 3 * each) {
        add_rows((node_form){SILT_INTEGER, 3 * each, each}, made, batch, tile, cells);
    } else {
        add_rows((node_form){SILT_INTEGER, 4 * each, each}, made, batch, tile, cells);
    }
}

static void add_packed(addends *made, const silt_batch *batch, silt_cpu_tile *tile,
                       int64_t *cells) {
    if (tile->kind == SILT_FIXED_2)
        add_packed_cells(1, made, batch, tile, cells);
    else
        add_packed_cells(2, made, batch, tile, cells);
}

/* ---- The entries ---- */

void SILT_VERSIONED(silt_add_points)(const silt_rows *rows, silt_batch *batch,
                                     const silt_cpu_tile *tile) {
    const int32_t first_region = silt_cpu_first_region(tile);
    const int count = batch->count, region_nodes = tile->work->region_nodes;
    addends made;
    make_addends(rows, batch, tile, &made);
    for (int i = 0; i < count; i++)
        batch->nodes[i] += (batch->groups[i] - first_region) * region_nodes;
    add(tile->kind, &made, batch, tile->totals);
}

SILT_INLINE void add_faint_as(silt_kind kind, const silt_batch *batch, const silt_cpu_tile *tile,
                              int64_t first_node) {
    const silt_cpu_tile own = *tile;
    const int64_t components = tile->work->pass.components, count = batch->count;
    for (int c = 0; c < components; c++) {
        const double *terms = batch->terms[tile->work->pass.first + c].as_f64;
        for (int i = 0; i < count; i++)
            if (batch->verdicts[i] == SILT_USED)
                silt_relative_add(kind, &own, (first_node + batch->nodes[i]) * components + c,
                                  terms[i]);
    }
}

static void add_faint(const silt_batch *batch, const silt_cpu_tile *tile, int64_t first_node) {
    if (tile->kind == SILT_PEAK)
        add_faint_as(SILT_PEAK, batch, tile, first_node);
    else if (tile->kind == SILT_RELATIVE_2)
        add_faint_as(SILT_RELATIVE_2, batch, tile, first_node);
    else
        add_faint_as(SILT_RELATIVE_3, batch, tile, first_node);
}

void SILT_VERSIONED(silt_add_to_table)(const silt_cpu_source *source, silt_batch *batch,
                                       silt_cpu_tile *tile, silt_tally *tally) {
    const silt_job *job = tile->work->job;
    const silt_tiling *tiling = &tile->work->tiling;
    const bool faint = tile->kind != job->kind, terms_all_used = batch->all_used;
    silt_table table = *silt_cpu_table(tile->work);
    const int32_t first = tiling->binned ? 0 : tile->piece.tile * tiling->features;
    const int32_t end = silt_min32(first + tiling->features, table.features);
    int32_t of_terms[SILT_BATCH] SILT_ALIGNED;
    addends made;
    if (source->are_records)
        table.base = 0;
    if (faint)
        SILT_VERSIONED(silt_batch_keep_faint)(source, tile, batch);
    else
        make_addends(source->rows, batch, tile, &made);
    if (end - first > 1)
        memcpy(of_terms, batch->verdicts, sizeof of_terms);
    for (int32_t feature = first; feature < end && batch->count > 0; feature++) {
        const int64_t first_node = (feature - first) * table.bins;
        if (feature > first && !batch->all_used)
            memcpy(batch->verdicts, of_terms, sizeof of_terms);
        batch->all_used = terms_all_used;
        SILT_VERSIONED(silt_batch_index)
        (source->rows, &table, feature, silt_bin_shift(tiling), batch);
        if (faint) {
            add_faint(batch, tile, first_node);
            continue;
        }
        SILT_VERSIONED(silt_batch_tally)(source->rows, &job->reporting, batch, tally);
        if (made.may_be_faint)
            list_faint_rows(source, batch, tile);
        if (tile->packed)
            add_packed(&made, batch, tile, tile->packed + first_node * made.words);
        else
            add(job->kind, &made, batch, tile->totals + first_node * made.words);
    }
}
