/* Sorting, permutation and compaction. */
#include "deposit/reorder.h"

#include "deposit/arrays.h"
#include "deposit/grid.h"

static silt_move make_move(const silt_view *from, const silt_view *to, int first,
                           const silt_call *call) {
    silt_move move = {.count = from->lengths[2],
                      .columns = (int)silt_min(SILT_GROUP, from->columns - first),
                      .size = silt_type_size(from->real_type),
                      .guard = &call->reporting.outcome->first_failure};
    for (int c = 0; c < move.columns; c++) {
        move.from[c] = silt_view_column(from, first + c);
        move.to[c] = silt_view_column(to, first + c);
    }
    return move;
}

static silt_status move_rows(const int64_t *order, const silt_view *from, const silt_view *to,
                             silt_call *call) {
    for (int first = 0; first < from->columns; first += SILT_GROUP) {
        silt_move move = make_move(from, to, first, call);
        move.order = order;
        SILT_TRY(call->backend->move(&call->queue, &move));
    }
    return SILT_OK;
}

silt_status silt_order_copy(const int64_t *order, silt_buffer_use use, silt_view *view,
                            silt_call *call) {
    const silt_view from = *view;
    void *memory;
    if (!view->present)
        return SILT_OK;
    SILT_TRY(silt_call_buffer(call, use, silt_view_bytes(view), &memory));
    *view = silt_view_packed_at(view, memory);
    return move_rows(order, &from, view, call);
}

static silt_status reorder_in_place(const int64_t *order, const silt_view *view, silt_call *call) {
    silt_view copy = *view;
    SILT_TRY(silt_order_copy(order, SILT_BUFFER_SCRATCH, &copy, call));
    return view->present ? move_rows(NULL, &copy, view, call) : SILT_OK;
}

silt_status silt_order_find(const silt_geometry *geometry, const silt_view *positions,
                            int64_t *order, silt_call *call) {
    const silt_inputs inputs = {.count = positions->lengths[2], .keys = *positions};
    silt_sort_job job = {.geometry = *geometry, .reporting = call->reporting};
    void *scratch;
    job.reporting.skip_invalid = true;
    job.order.data = (char *)order;
    job.order.stride = sizeof *order;
    silt_rows_take(&job.rows, &inputs, geometry->dimensions, 0, 1);
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                              call->backend->sort_scratch(&call->queue, &job), &scratch));
    return call->backend->sort(&call->queue, &job, scratch);
}

static silt_status sort_staged(const silt_geometry *geometry, const silt_inputs *original,
                               const silt_view *original_order, silt_call *call) {
    silt_inputs inputs = *original;
    silt_view order = *original_order;
    SILT_TRY(silt_inputs_stage(&inputs, call));
    SILT_TRY(silt_stage(call, SILT_BUFFER_ORDER, false, &order));
    if (!order.present)
        SILT_TRY(
            silt_call_buffer(call, SILT_BUFFER_ORDER, silt_view_bytes(&order), &order.array.data));
    SILT_TRY(silt_order_find(geometry, &inputs.keys, order.array.data, call));
    /* Reserved first, so that running out of memory cannot leave the arrays in different orders. */
    void *room;
    const int64_t largest = silt_max((int64_t)silt_view_bytes(&inputs.keys),
                                     silt_max((int64_t)silt_view_bytes(&inputs.values),
                                              (int64_t)silt_view_bytes(&inputs.weights)));
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH, (size_t)largest, &room));
    SILT_TRY(reorder_in_place(order.array.data, &inputs.keys, call));
    SILT_TRY(reorder_in_place(order.array.data, &inputs.values, call));
    SILT_TRY(reorder_in_place(order.array.data, &inputs.weights, call));
    SILT_TRY(silt_wait_and_unstage(call, &order, original_order));
    SILT_TRY(silt_unstage(call, &inputs.keys, &original->keys));
    SILT_TRY(silt_unstage(call, &inputs.values, &original->values));
    return silt_unstage(call, &inputs.weights, &original->weights);
}

static silt_status sort(const silt_grid *grid, const silt_particles *particles,
                        const int64_t *order, const silt_options *options, silt_call *call) {
    silt_geometry geometry;
    silt_inputs inputs;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(silt_geometry_build(grid, call->options.reduce > SILT_MEAN, &geometry, &call->report));
    SILT_TRY(silt_geometry_refuse_radii(&geometry, "a sort", &call->report));
    SILT_TRY(silt_inputs_read(particles, geometry.dimensions, &inputs, &call->report));
    if (inputs.mask.present)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "a sort takes no mask; reorder it afterwards with silt_permute");
    const silt_view order_view = silt_view_of_list(order, SILT_INT64, inputs.count, "order");
    SILT_TRY(silt_view_require(&inputs.keys, &call->report));
    SILT_TRY(silt_inputs_locate(&inputs, call));
    SILT_TRY(silt_view_locate(&order_view, call));
    SILT_TRY(silt_call_start(call, inputs.count));
    return sort_staged(&geometry, &inputs, &order_view, call);
}

silt_status silt_sort(const silt_grid *grid, const silt_particles *particles, int64_t *order,
                      const silt_options *options, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, sort(grid, particles, order, options, &call), report);
}

static silt_status take_rows(const silt_array *array, const char *name, int64_t count,
                             silt_view *view, silt_call *call) {
    SILT_TRY(silt_count_check(count, &call->report));
    SILT_TRY(silt_view_make_rows(array, name, count, 1, SILT_MAX_COMPONENTS, view, &call->report));
    SILT_TRY(silt_view_require(view, &call->report));
    return silt_view_locate(view, call);
}

static silt_status take_list(const void *data, silt_type type, const char *name, int64_t count,
                             silt_view *view, silt_call *call) {
    if (!data && count > 0)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT, "%s is NULL", name);
    return take_rows(&(silt_array){.data = (void *)data, .type = type}, name, count, view, call);
}

/* An order's entries are checked as the indices of a table. */
static silt_status check_range(const silt_inputs *entries, silt_call *call) {
    const int64_t count = entries->count;
    silt_accumulate_job job = {.common.reporting = call->reporting,
                               .table = {.bins = count, .reachable = count, .features = 1}};
    void *kept;
    job.common.reporting.skip_invalid = false;
    silt_rows_take(&job.common.rows, entries, 1, 0, 1);
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_KEPT, (size_t)count, &kept));
    return call->backend->screen_indices(&call->queue, &job, (silt_screening){kept, true, true});
}

static silt_status permute(int64_t count, const int64_t *order, const silt_array *array,
                           const silt_options *options, silt_call *call) {
    silt_inputs entries = {.count = count};
    silt_view original;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(take_rows(array, "array", count, &original, call));
    SILT_TRY(take_list(order, SILT_INT64, "order", count, &entries.keys, call));
    SILT_TRY(silt_call_start(call, count));
    silt_view staged = original;
    SILT_TRY(silt_inputs_stage(&entries, call));
    SILT_TRY(check_range(&entries, call));
    SILT_TRY(silt_stage(call, SILT_BUFFER_VALUES, true, &staged));
    SILT_TRY(reorder_in_place(entries.keys.array.data, &staged, call));
    return silt_wait_and_unstage(call, &staged, &original);
}

silt_status silt_permute(int64_t count, const int64_t *order, const silt_array *array,
                         const silt_options *options, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, permute(count, order, array, options, &call), report);
}

static silt_status compact_staged(silt_view mask, silt_view from, silt_view original,
                                  silt_call *call) {
    silt_view to = original;
    void *scratch;
    SILT_TRY(silt_stage(call, SILT_BUFFER_MASK, true, &mask));
    SILT_TRY(silt_stage(call, SILT_BUFFER_VALUES, true, &from));
    SILT_TRY(silt_stage(call, SILT_BUFFER_FIELD, false, &to));
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_SCRATCH,
                              call->backend->compact_scratch(&call->queue), &scratch));
    for (int first = 0; first < from.columns; first += SILT_GROUP) {
        const silt_move move = make_move(&from, &to, first, call);
        SILT_TRY(
            call->backend->compact(&call->queue, &move, mask.array.data, call->reporting, scratch));
        call->reporting.counts = false;
    }
    SILT_TRY(silt_call_wait(call));
    /* The caller's array need only hold the selected rows. */
    original.lengths[2] = call->report.used;
    return silt_unstage(call, &to, &original);
}

static silt_status compact(int64_t count, const uint8_t *mask, const silt_array *from,
                           const silt_array *to, const silt_options *options, silt_call *call) {
    silt_view selection, source, target;
    SILT_TRY(silt_call_open(call, options));
    SILT_TRY(take_rows(from, "from", count, &source, call));
    SILT_TRY(take_rows(to, "to", count, &target, call));
    SILT_TRY(take_list(mask, SILT_UINT8, "mask", count, &selection, call));
    if (source.array.type != target.array.type || source.columns != target.columns)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "from has %d components of type %s, but to has %d of type %s",
                         source.array.components, silt_type_name(source.array.type),
                         target.array.components, silt_type_name(target.array.type));
    if (count > 0 && silt_view_column(&source, 0).data == silt_view_column(&target, 0).data)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "from and to are the same array; compaction needs a second one");
    SILT_TRY(silt_call_start(call, count));
    return compact_staged(selection, source, target, call);
}

silt_status silt_compact(int64_t count, const uint8_t *mask, const silt_array *from,
                         const silt_array *to, const silt_options *options, silt_report *report) {
    silt_call call;
    return silt_call_close(&call, compact(count, mask, from, to, options, &call), report);
}
