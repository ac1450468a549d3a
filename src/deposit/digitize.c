/* The bins of a histogram's points. */
#include <inttypes.h>

#include "deposit/arrays.h"

static silt_status describe_axis(const silt_edges *edges, int number, silt_bin_edges *axis,
                                 silt_report *report) {
    if (!edges->at || edges->count < 2)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "axis %d needs at least 2 edges", number);
    if (edges->count - 1 > SILT_MAX_CELLS)
        return SILT_FAIL(report, SILT_ERROR_TOO_LARGE,
                         "axis %d has %" PRId64 " bins; the limit is %d", number, edges->count - 1,
                         SILT_MAX_CELLS);
    const int32_t bins = (int32_t)(edges->count - 1);
    const double *at = edges->at, bins_a_length = bins / (at[bins] - at[0]);
    bool even = bins > 1;
    for (int32_t edge = 1; edge <= bins; edge++) {
        if (!(at[edge - 1] <= at[edge]))
            return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                             "the edges of axis %d are out of order: edge %d is %g, and edge %d "
                             "is %g",
                             number, edge - 1, at[edge - 1], edge, at[edge]);
        even &= fabs((at[edge] - at[0]) * bins_a_length - edge) < 0.25;
    }
    *axis = (silt_bin_edges){.at = at,
                             .lowest = at[0],
                             .highest = at[bins],
                             .bins_a_length = even ? bins_a_length : 0,
                             .bins = bins,
                             .window = even ? 2 : bins};
    return SILT_OK;
}

static silt_status describe(const silt_view *points, const silt_edges *edges, const silt_view *bins,
                            silt_digitize_job *job, silt_report *report) {
    double total = 1;
    if (!edges)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "edges is NULL");
    if (points->is_complex)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "points.type is %s; points are real",
                         silt_type_name(points->array.type));
    for (int axis = 0; axis < points->columns; axis++) {
        SILT_TRY(describe_axis(&edges[axis], axis, &job->axes[axis], report));
        total *= job->axes[axis].bins;
    }
    if (total > (double)SILT_MAX_SAMPLES)
        return SILT_FAIL(report, SILT_ERROR_TOO_LARGE,
                         "the edges make %.4g bins, and the limit is %lld", total,
                         SILT_MAX_SAMPLES);
    const silt_type type = bins->real_type;
    if (!silt_type_is_integer(type) || (type - SILT_INT8) % 2 != 0 ||
        total >= ldexp(1, 8 * silt_type_size(type) - 1))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "bins.type is %s; use a signed integer that holds the number of bins",
                         silt_type_name(bins->array.type));
    job->axis_count = points->columns;
    job->type = points->real_type;
    job->bin_size = silt_type_size(bins->real_type);
    return SILT_OK;
}

static silt_status upload_edges(silt_digitize_job *job, silt_call *call) {
    size_t count = 0;
    void *memory;
    for (int axis = 0; axis < job->axis_count; axis++)
        count += (size_t)job->axes[axis].bins + 1;
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH, count * sizeof(double), &memory));
    double *to = memory;
    for (silt_bin_edges *axis = job->axes; axis < job->axes + job->axis_count; axis++) {
        SILT_TRY(silt_copy(&call->queue, to, axis->at, ((size_t)axis->bins + 1) * sizeof *to));
        axis->at = to;
        to += axis->bins + 1;
    }
    return SILT_OK;
}

static silt_status digitize(int64_t count, const silt_array *points, const silt_edges *edges,
                            const silt_array *bins, const uint8_t *inside, silt_call *call) {
    static const silt_buffer_use uses[] = {SILT_BUFFER_KEYS, SILT_BUFFER_VALUES, SILT_BUFFER_MASK};
    silt_view given[3] = {[2] = silt_view_of_list(inside, SILT_UINT8, count, "inside")}, staged[3];
    silt_digitize_job job = {.count = count};
    SILT_TRY(silt_count_check(count, &call->report));
    SILT_TRY(silt_view_make_rows(points, "points", count, 1, SILT_MAX_HISTOGRAM_AXES, &given[0],
                                 &call->report));
    SILT_TRY(silt_view_make_rows(bins, "bins", count, 1, 1, &given[1], &call->report));
    SILT_TRY(describe(&given[0], edges, &given[1], &job, &call->report));
    for (int array = 0; array < 3; array++) {
        SILT_TRY(silt_view_require(&given[array], &call->report));
        SILT_TRY(silt_view_locate(&given[array], call));
    }
    SILT_TRY(silt_call_start(call, count));
    for (int array = 0; array < 3; array++) {
        staged[array] = given[array];
        SILT_TRY(silt_stage(call, uses[array], array == 0, &staged[array]));
    }
    SILT_TRY(upload_edges(&job, call));
    for (int axis = 0; axis < job.axis_count; axis++)
        job.axes[axis].points = silt_view_column(&staged[0], axis);
    job.bins = silt_view_column(&staged[1], 0);
    job.inside = staged[2].array.data;
    SILT_TRY(call->backend->digitize(&call->queue, &job));
    SILT_TRY(silt_wait_and_unstage(call, &staged[1], &given[1]));
    return silt_unstage(call, &staged[2], &given[2]);
}

/* NOLINTBEGIN(readability-non-const-parameter): `inside` is written through a view */
silt_status silt_digitize(int64_t count, const silt_array *points, const silt_edges *edges,
                          const silt_array *bins, uint8_t *inside, const silt_options *options,
                          silt_report *report) {
    silt_call call;
    silt_status status = silt_call_open(&call, options);
    if (status == SILT_OK)
        status = digitize(count, points, edges, bins, inside, &call);
    return silt_call_close(&call, status, report);
}
/* NOLINTEND(readability-non-const-parameter) */
