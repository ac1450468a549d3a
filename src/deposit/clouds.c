#include "deposit/clouds.h"

enum { LEAST_COUNTERS = 1 << 18, LEAST_RUN_SHIFT = 12 };

/* Each share loads its tile's samples, and adds to them. */
enum { LEAST_SHARE_CLOUDS = 16384, SHARE_CLOUDS_A_SAMPLE = 16 };

static int64_t sample_count(const silt_clouds_job *job) {
    return silt_sample_number(job, job->geometry.axes[0].samples, 0, 0);
}

static silt_clouds_job job_of(const silt_reduction *reduction, const silt_job *common,
                              const silt_call *call) {
    const silt_geometry *geometry = &reduction->geometry;
    silt_clouds_job job = {.geometry = *geometry,
                           .rows = common->rows,
                           .radii = silt_view_column(&reduction->inputs.radii, 0),
                           .radius_type = reduction->inputs.radii.real_type,
                           .reporting = common->reporting,
                           .output = silt_output_of(common, geometry),
                           .cubic = geometry->cloud == SILT_CUBIC_SPLINE,
                           .narrow =
                               silt_kind_is_narrow(common->kind) || common->kind == SILT_RELATIVE_2,
                           .exact_peaks = silt_kind_is_relative(common->kind),
                           .copies = 1};
    for (int axis = 0; axis < 3; axis++) {
        job.shifts[axis] = call->backend->cloud_tile_shifts[geometry->dimensions - 1][axis];
        job.tiles[axis] =
            (int32_t)silt_divide_up(geometry->axes[axis].samples, 1 << job.shifts[axis]);
    }
    job.share_clouds =
        (int)silt_max(LEAST_SHARE_CLOUDS,
                      SHARE_CLOUDS_A_SAMPLE << (job.shifts[0] + job.shifts[1] + job.shifts[2]));
    do
        job.bins += silt_bins_of_level(&job, job.levels);
    while (silt_bins_of_level(&job, job.levels++) > 1);
    while (job.bins * job.copies < LEAST_COUNTERS &&
           job.copies << LEAST_RUN_SHIFT < job.rows.count * SILT_COUNTERS_A_LINE)
        job.copies *= 2;
    /* A CPU's thread takes one long run of rows, and a GPU takes many short ones at once. */
    job.run_shift = LEAST_RUN_SHIFT;
    while (call->queue.runtime->id == SILT_BACKEND_CPU &&
           job.copies << job.run_shift < job.rows.count * SILT_COUNTERS_A_LINE)
        job.run_shift++;
    return job;
}

/* What is cleared comes first: once up to `next_share`, and from there to `clouds` for each sum. */
static size_t lay_out(silt_clouds_job *job, void *memory) {
    silt_arena arena = {memory, 0};
    const size_t word = sizeof(uint64_t);
    job->starts = silt_arena_take(&arena, job->bins * job->copies + 2, word);
    job->shares_before = silt_arena_take(&arena, silt_cloud_tiles(job) + 1, word);
    job->overhangs = silt_arena_take(&arena, 1, word);
    job->next_share = silt_arena_take(&arena, 2, word); /* one for each pass */
    job->peaks = silt_arena_take(&arena, sample_count(job), word);
    job->totals = silt_arena_take(&arena, sample_count(job) * 2 * silt_levels(job->narrow), word);
    job->clouds = silt_arena_take(&arena, job->rows.count, sizeof *job->clouds);
    job->boxes = silt_arena_take(&arena, job->rows.count, sizeof *job->boxes);
    return arena.used;
}

size_t silt_clouds_scratch(const silt_reduction *reduction, const silt_call *call) {
    const silt_job common = silt_reduction_job(reduction, 0);
    silt_clouds_job job = job_of(reduction, &common, call);
    return lay_out(&job, NULL);
}

static silt_status clear_between(silt_call *call, void *start, const void *end) {
    return call->queue.runtime->clear(&call->queue, start,
                                      (size_t)((const char *)end - (const char *)start));
}

static silt_status step(const silt_clouds_job *job, silt_cloud_step which, int64_t count,
                        silt_call *call) {
    return call->backend->cloud_step(&call->queue, job, which, count);
}

static silt_status sort_clouds(const silt_clouds_job *job, silt_call *call) {
    const int64_t tiles = silt_cloud_tiles(job);
    SILT_TRY(clear_between(call, job->starts, job->next_share));
    SILT_TRY(step(job, SILT_COUNT_ROWS, job->rows.count, call));
    SILT_TRY(call->backend->add_up(&call->queue, job->starts, job->bins * job->copies + 2));
    SILT_TRY(step(job, SILT_PLACE_ROWS, job->rows.count, call));
    SILT_TRY(step(job, SILT_NORMALISE_CLOUDS, job->rows.count, call));
    SILT_TRY(step(job, SILT_SHARE_TILES, tiles, call));
    return call->backend->add_up(&call->queue, job->shares_before, tiles + 1);
}

static silt_status merge(silt_call *call, silt_kind kind, uint64_t *words, int64_t count) {
    silt_pool *pool = call->queue.pool;
    return !pool || pool->merge(pool, kind, (int64_t *)words, count)
               ? SILT_OK
               : SILT_FAIL(&call->report, SILT_ERROR_DEVICE, "another process has failed");
}

static silt_status sum_component(const silt_clouds_job *job, silt_call *call) {
    const int64_t samples = sample_count(job);
    SILT_TRY(clear_between(call, job->next_share, job->clouds));
    SILT_TRY(step(job, SILT_READ_TERMS, job->rows.count, call));
    SILT_TRY(call->backend->cloud_tiles(&call->queue, job, true));
    SILT_TRY(merge(call, SILT_PEAK, job->peaks, samples));
    SILT_TRY(call->backend->cloud_tiles(&call->queue, job, false));
    if (job->lost)
        SILT_TRY(step(job, SILT_SUM_SAMPLES, samples, call));
    SILT_TRY(merge(call, SILT_INTEGER, job->totals, samples * 2 * silt_levels(job->narrow)));
    return step(job, SILT_WRITE_SAMPLES, samples, call);
}

static silt_status run(const silt_reduction *reduction, const silt_job *common, int first_column,
                       silt_call *call) {
    silt_clouds_job job = job_of(reduction, common, call);
    void *scratch;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH, lay_out(&job, NULL), &scratch));
    lay_out(&job, scratch);
    SILT_TRY(sort_clouds(&job, call));
    job.rows.components = 1;
    job.rows.key_count = 0;
    job.rows.mask = NULL;
    for (int c = 0; c < common->rows.components; c++) {
        job.component = c;
        job.rows.values[0] = common->rows.values[c];
        job.output.field.planes[0] = common->field.planes[c];
        job.lost = call->options.lost ? call->reporting.outcome->lost + first_column + c : NULL;
        SILT_TRY(sum_component(&job, call));
    }
    return SILT_OK;
}

static silt_status screen(const silt_reduction *reduction, const silt_job *common,
                          silt_screening screening, silt_call *call) {
    const silt_deposit_job terms = {*common, reduction->geometry};
    silt_clouds_job job = job_of(reduction, common, call);
    job.screening = screening;
    return screening.last ? step(&job, SILT_SCREEN_ROWS, job.rows.count, call)
                          : call->backend->screen_particles(&call->queue, &terms, screening);
}

silt_status silt_clouds_describe(silt_reduction *reduction, silt_call *call) {
    static const silt_operator clouds = {run, screen};
    silt_view *radii = &reduction->inputs.radii;
    radii->present &= reduction->reduce <= SILT_MEAN;
    if (!reduction->geometry.cloud)
        return radii->present ? SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                                          "radii are given, but grid.shape has a fixed width; use "
                                          "SILT_WENDLAND_C2 or SILT_CUBIC_SPLINE")
                              : SILT_OK;
    SILT_TRY(silt_view_require(radii, &call->report));
    if (radii->present && (radii->is_complex || radii->real_type == SILT_UINT64))
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "radii.type is %s; use float32 or float64",
                         silt_type_name(radii->array.type));
    reduction->op = &clouds;
    reduction->model.rows.term_type = SILT_FLOAT64;
    reduction->model.field.sums_divisors = false;
    return SILT_OK;
}
