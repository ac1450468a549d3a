/* Reductions into a table of bins. */
#include <inttypes.h>

#include "deposit/reduction.h"

/* One feature of up to this many bins fits any back end's tile; larger ones go one at a time. */
enum { MOST_BINS_TOGETHER = 2048 };

/* The roundings of more rows could take a long sum of one level past a bin's bound. */
enum { MOST_NARROW_ROWS = 1 << 28 };

static void advance_feature(silt_accumulate_job *job) {
    silt_rows *rows = &job->common.rows;
    silt_field *field = &job->common.field;
    if (rows->count > 0)
        rows->keys[2].data += rows->feature_stride;
    for (int c = 0; c < rows->components; c++)
        field->planes[c].data += field->planes[c].strides[1];
    if (field->divisors)
        field->divisors += job->table.bins;
}

static silt_status run(const silt_reduction *reduction, const silt_job *common, int first_column,
                       silt_call *call) {
    silt_accumulate_job job = {*common, reduction->table};
    void *scratch;
    (void)first_column;
    if (reduction->several_jobs)
        job.common.field.samples[1] = job.table.features = 1;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                              call->backend->accumulate_scratch(&call->queue, &job), &scratch));
    for (int32_t done = 0; done < reduction->features; done += job.table.features) {
        if (done > 0)
            advance_feature(&job);
        SILT_TRY(call->backend->accumulate(&call->queue, &job, scratch));
    }
    return SILT_OK;
}

static silt_status screen(const silt_reduction *reduction, const silt_job *common,
                          silt_screening screening, silt_call *call) {
    const silt_accumulate_job job = {*common, reduction->table};
    return call->backend->screen_indices(&call->queue, &job, screening);
}

const silt_operator silt_accumulate_operator = {run, screen};

static int64_t reachable_bins(const silt_table *table, silt_type type) {
    if (type != SILT_INT8 && type != SILT_INT16 && type != SILT_INT32)
        return table->bins;
    return silt_min(table->bins, (1LL << (8 * silt_type_size(type) - 1)) - table->base);
}

static silt_status check_table(const silt_inputs *inputs, int64_t bins, silt_report *report) {
    const int features = inputs->keys.columns;
    if (bins < 1)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "bins is %" PRId64 "; it must be at least 1",
                         bins);
    if (bins > SILT_MAX_SAMPLES / features)
        return SILT_FAIL(report, SILT_ERROR_TOO_LARGE,
                         "the table is too large: %d times %" PRId64 " bins, and the limit is %lld",
                         features, bins, SILT_MAX_SAMPLES);
    if (!inputs->keys.present && inputs->count > 0 && (bins != 1 || features != 1))
        return SILT_FAIL(
            report, SILT_ERROR_ARGUMENT,
            "indices.data is NULL, which reduces the whole array; bins must then be 1");
    return SILT_OK;
}

static silt_status describe(const silt_particles *rows, int64_t bins, const silt_array *result,
                            silt_call *call, silt_reduction *reduction) {
    const silt_view *indices = &reduction->inputs.keys;
    silt_table *table = &reduction->table;
    *reduction = (silt_reduction){.op = &silt_accumulate_operator};
    SILT_TRY(silt_inputs_read(rows, 0, &reduction->inputs, &call->report));
    SILT_TRY(check_table(&reduction->inputs, bins, &call->report));
    *table = (silt_table){.bins = bins,
                          .features = indices->columns,
                          .base = indices->present ? call->options.index_base : 0};
    table->reachable = reachable_bins(table, indices->real_type);
    reduction->key_count = indices->present;
    reduction->features = table->features;
    reduction->several_jobs = table->features > 1 && bins > MOST_BINS_TOGETHER;
    reduction->model.scale = call->options.scale == 0 ? 1 : call->options.scale;
    reduction->model.least_quanta = SILT_LEAST_QUANTA_IN_TABLE;
    SILT_TRY(silt_view_make(result, "table", indices->columns > 1 ? 2 : 1,
                            (int64_t[]){1, indices->columns, bins}, 1, SILT_MAX_ROW_WIDTH,
                            &reduction->result, &call->report));
    return silt_reduction_describe(reduction, false, call);
}

/* Tiles take a pass for every four columns, but less memory than a large table's long sums. They
 * are slower in float64, and a GPU keeps them faster for longer than the CPU does. */
static bool is_wide_sum(const silt_reduction *reduction) {
    enum { MOST_TILED_FLOAT32 = 16, MOST_TILED_FLOAT64 = 7, MOST_NUMBERS = 1 << 23 };
    const silt_view *values = &reduction->inputs.values, *result = &reduction->result;
    const int most_tiled =
        result->real_type == SILT_FLOAT32 ? MOST_TILED_FLOAT32 : MOST_TILED_FLOAT64;
    const bool is_wide =
        result->array.components > SILT_MAX_COMPONENTS ||
        (result->columns > most_tiled && reduction->table.bins * result->columns <= MOST_NUMBERS);
    return reduction->reduce == SILT_SUM && is_wide && result->real_type != SILT_INT64 &&
           reduction->features == 1 && values->present;
}

static silt_status list_columns(const silt_reduction *reduction, silt_wide_job *job,
                                silt_call *call) {
    enum { TOGETHER = 256 };
    const int64_t count = 2 * job->columns;
    void *memory;
    SILT_TRY(
        silt_call_buffer(call, SILT_BUFFER_KEPT, (size_t)count * sizeof *job->listed, &memory));
    for (int64_t first = 0; first < count; first += TOGETHER) {
        const int64_t end = silt_min(first + TOGETHER, count);
        silt_column some[TOGETHER];
        for (int64_t k = first; k < end; k++)
            some[k - first] =
                silt_view_column(k < job->columns ? &reduction->inputs.values : &reduction->result,
                                 (int)(k % job->columns));
        SILT_TRY(silt_copy(&call->queue, (silt_column *)memory + first, some,
                           (size_t)(end - first) * sizeof *some));
    }
    job->listed = memory;
    return SILT_OK;
}

static silt_status sum_wide_rows(silt_reduction *reduction, silt_call *call) {
    const silt_view original = reduction->result;
    void *scratch;
    SILT_TRY(silt_stage(call, SILT_BUFFER_FIELD, call->options.add, &reduction->result));
    silt_wide_job job = {.table = {silt_reduction_job(reduction, 0), reduction->table},
                         .columns = original.columns,
                         .result_is_new = call->options.result_is_new && !call->options.add};
    silt_job *common = &job.table.common;
    common->reporting = call->reporting;
    if (silt_view_has_even_columns(&reduction->inputs.values) &&
        silt_view_has_even_columns(&reduction->result)) {
        job.value_step = common->rows.values[1].data - common->rows.values[0].data;
        job.result_step = common->field.planes[1].data - common->field.planes[0].data;
    } else {
        SILT_TRY(list_columns(reduction, &job, call));
    }
    job.levels =
        silt_levels(original.real_type == SILT_FLOAT32 && common->rows.count < MOST_NARROW_ROWS);
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                              call->backend->wide_scratch(&call->queue, &job), &scratch));
    SILT_TRY(call->backend->wide_rows(&call->queue, &job, scratch));
    return silt_wait_and_unstage(call, &reduction->result, &original);
}

static silt_status accumulate(const silt_particles *rows, int64_t bins, const silt_array *table,
                              const silt_options *options, silt_call *call) {
    silt_reduction reduction;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(describe(rows, bins, table, call, &reduction));
    SILT_TRY(silt_reduction_start(&reduction, call));
    return is_wide_sum(&reduction) ? sum_wide_rows(&reduction, call)
                                   : silt_reduction_finish(&reduction, call);
}

silt_status silt_accumulate(const silt_particles *rows, int64_t bins, const silt_array *table,
                            const silt_options *options, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, accumulate(rows, bins, table, options, &call), report);
}
