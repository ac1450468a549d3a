#include <inttypes.h>
#include <stdlib.h>

#include "deposit/arrays.h"
#include "deposit/numerics/combine.h"

/* Far past any real array, and small enough that no byte offset overflows unnoticed. */
#define LARGEST_REACH 0x1p56

bool silt_type_is_integer(silt_type type) { return type >= SILT_INT8; }

const char *silt_type_name(silt_type type) {
    static const char *const names[] = {"float32", "float64", "complex64", "complex128",
                                        "int8",    "uint8",   "int16",     "uint16",
                                        "int32",   "uint32",  "int64",     "uint64"};
    return names[type];
}

static void pack_strides(silt_view *view) {
    int64_t stride = view->array.components;
    for (int axis = view->axes - 1; axis >= 0; axis--) {
        view->array.strides[axis] = stride;
        stride *= view->lengths[3 - view->axes + axis];
    }
}

static silt_status check_reach(const silt_view *view, const int64_t *strides, silt_report *report) {
    double reach = fabs((double)view->array.component_stride) * view->array.components;
    for (int axis = 0; axis < view->axes; axis++)
        reach += fabs((double)strides[axis]) * (double)(view->lengths[3 - view->axes + axis] + 1);
    if (reach > LARGEST_REACH)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "%s: its strides reach beyond any memory; they count elements",
                         view->name);
    return SILT_OK;
}

static silt_status check_separate(const silt_view *view, silt_report *report) {
    if (view->array.data)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s has both data and separate; give one",
                         view->name);
    for (int c = 0; c < view->array.components; c++) {
        if (!view->array.separate[c].data && silt_view_places(view) > 0)
            return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s.separate[%d].data is NULL",
                             view->name, c);
        SILT_TRY(check_reach(view, view->array.separate[c].strides, report));
    }
    return SILT_OK;
}

silt_status silt_view_make(const silt_array *array, const char *name, int axes,
                           const int64_t lengths[3], int usual, int most, silt_view *view,
                           silt_report *report) {
    if (!array)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s is NULL", name);
    *view = (silt_view){.array = *array,
                        .name = name,
                        .lengths = {lengths[0], lengths[1], lengths[2]},
                        .axes = axes,
                        .present = array->data || array->separate};
    if ((unsigned)array->type > SILT_UINT64)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s.type is %d; use a silt_type", name,
                         (int)array->type);
    most = array->separate ? silt_min32(most, SILT_MAX_COMPONENTS) : most;
    if (array->components < 0 || array->components > most)
        return SILT_FAIL(report,
                         array->components > SILT_MAX_COMPONENTS ? SILT_ERROR_TOO_LARGE
                                                                 : SILT_ERROR_ARGUMENT,
                         "%s.components is %d; use 1 to %d", name, array->components, most);
    view->array.components = array->components ? array->components : usual;
    view->is_complex = array->type == SILT_COMPLEX64 || array->type == SILT_COMPLEX128;
    view->real_type = !view->is_complex               ? array->type
                      : array->type == SILT_COMPLEX64 ? SILT_FLOAT32
                                                      : SILT_FLOAT64;
    view->columns = view->array.components << view->is_complex;
    view->array.component_stride = array->component_stride ? array->component_stride : 1;
    if (array->separate)
        return check_separate(view, report);
    if (!array->strides[0] && !array->strides[1] && !array->strides[2]) {
        if (view->array.component_stride != 1 && view->array.components > 1)
            return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                             "%s has a component_stride but no strides; give both", name);
        pack_strides(view);
    }
    return check_reach(view, view->array.strides, report);
}

silt_status silt_view_make_rows(const silt_array *array, const char *name, int64_t count, int usual,
                                int most, silt_view *view, silt_report *report) {
    return silt_view_make(array, name, 1, (int64_t[]){1, 1, count}, usual, most, view, report);
}

silt_status silt_view_require(const silt_view *view, silt_report *report) {
    if (!view->present && silt_view_places(view) > 0)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s.data is NULL; give it the array",
                         view->name);
    return SILT_OK;
}

silt_status silt_view_locate(const silt_view *view, silt_call *call) {
    if (!view->present || silt_view_places(view) == 0)
        return SILT_OK;
    const int size = silt_type_size(view->real_type);
    for (int c = 0; c < (view->array.separate ? view->array.components : 1); c++) {
        const void *data = view->array.separate ? view->array.separate[c].data : view->array.data;
        if ((uintptr_t)data % (uintptr_t)size != 0)
            return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                             "%s is not aligned to the %d bytes of its type", view->name, size);
        SILT_TRY(call->queue.runtime->locate(&call->queue, data, call->options.memory, view->name));
    }
    return SILT_OK;
}

silt_view silt_view_packed_at(const silt_view *like, void *memory) {
    silt_view view = *like;
    view.array.data = memory;
    view.array.separate = NULL;
    view.array.component_stride = 1;
    pack_strides(&view);
    return view;
}

silt_view silt_view_of_list(const void *memory, silt_type type, int64_t count, const char *name) {
    const silt_view list = {.array = {.type = type, .components = 1},
                            .name = name,
                            .lengths = {1, 1, count},
                            .axes = 1,
                            .real_type = type,
                            .columns = 1,
                            .present = memory != NULL};
    return silt_view_packed_at(&list, (void *)memory);
}

bool silt_view_is_packed(const silt_view *view) {
    const silt_view packed = silt_view_packed_at(view, NULL);
    return !view->array.separate && view->array.component_stride == 1 &&
           memcmp(view->array.strides, packed.array.strides, sizeof packed.array.strides) == 0;
}

/* Complex numbers that lie apart have columns at two distances. */
bool silt_view_has_even_columns(const silt_view *view) {
    return !view->array.separate && (!view->is_complex || view->array.component_stride == 1);
}

int64_t silt_view_places(const silt_view *view) {
    return view->lengths[0] * view->lengths[1] * view->lengths[2];
}

size_t silt_view_bytes(const silt_view *view) {
    return (size_t)(silt_view_places(view) * view->columns * silt_type_size(view->real_type));
}

silt_plane silt_view_plane(const silt_view *view, int column) {
    const silt_array *array = &view->array;
    const int component = column >> view->is_complex;
    const int64_t real_size = silt_type_size(view->real_type);
    const int64_t size = real_size << view->is_complex;
    const int64_t *strides = array->separate ? array->separate[component].strides : array->strides;
    silt_plane plane = {array->separate ? array->separate[component].data : array->data, {0}};
    if (plane.data && silt_view_places(view) > 0)
        plane.data += (array->separate ? 0 : component * array->component_stride * size) +
                      (column & view->is_complex) * real_size;
    for (int axis = 0; axis < view->axes; axis++)
        plane.strides[3 - view->axes + axis] = strides[axis] * size;
    return plane;
}

silt_column silt_view_column(const silt_view *view, int column) {
    const silt_plane plane = silt_view_plane(view, column);
    return (silt_column){plane.data, plane.strides[2]};
}

silt_status silt_count_check(int64_t count, silt_report *report) {
    if (count < 0)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "count is %" PRId64 "; it cannot be negative",
                         count);
    if (count > SILT_MAX_PARTICLES)
        return SILT_FAIL(report, SILT_ERROR_TOO_LARGE,
                         "count is %" PRId64 ", too large for one call; the limit is %lld", count,
                         SILT_MAX_PARTICLES);
    return SILT_OK;
}

static silt_status read_positions(const silt_particles *particles, int dimensions, silt_view *view,
                                  silt_report *report) {
    SILT_TRY(silt_view_make_rows(&particles->positions, "positions", particles->count, dimensions,
                                 SILT_MAX_COMPONENTS, view, report));
    if (view->array.type != SILT_FLOAT32 && view->array.type != SILT_FLOAT64)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "positions.type is %s; use float32 or float64",
                         silt_type_name(view->array.type));
    if (view->columns != dimensions)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "positions.components is %d, but the grid has %d dimensions",
                         view->columns, dimensions);
    return SILT_OK;
}

static silt_status read_indices(const silt_particles *particles, silt_view *view,
                                silt_report *report) {
    SILT_TRY(silt_view_make_rows(&particles->indices, "indices", particles->count, 1,
                                 SILT_MAX_FEATURES, view, report));
    if (view->present && !silt_type_is_integer(view->array.type))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "indices.type is %s; use an integer type",
                         silt_type_name(view->array.type));
    if (view->array.separate && view->columns > 1)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "several indices a row must be packed or strided, not separate");
    return SILT_OK;
}

silt_status silt_inputs_read(const silt_particles *particles, int dimensions, silt_inputs *inputs,
                             silt_report *report) {
    silt_particles whole;
    SILT_TRY(silt_import(&whole, sizeof whole, particles, "particles", report));
    SILT_TRY(silt_count_check(whole.count, report));
    *inputs = (silt_inputs){.count = whole.count,
                            .mask = silt_view_of_list(whole.mask, SILT_UINT8, whole.count, "mask")};
    SILT_TRY(dimensions ? read_positions(&whole, dimensions, &inputs->keys, report)
                        : read_indices(&whole, &inputs->keys, report));
    SILT_TRY(silt_view_make_rows(&whole.values, "values", whole.count, 1,
                                 dimensions ? SILT_MAX_COMPONENTS : SILT_MAX_ROW_WIDTH,
                                 &inputs->values, report));
    SILT_TRY(silt_view_make_rows(&whole.radii, "radii", whole.count, 1, 1, &inputs->radii, report));
    inputs->radii.present &= dimensions > 0;
    SILT_TRY(silt_view_make_rows(&whole.weights, "weights", whole.count, 1, 1, &inputs->weights,
                                 report));
    if (inputs->weights.present && inputs->weights.is_complex)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "weights.type is %s; weights are real",
                         silt_type_name(inputs->weights.array.type));
    return SILT_OK;
}

silt_status silt_inputs_locate(const silt_inputs *inputs, silt_call *call) {
    SILT_TRY(silt_view_locate(&inputs->keys, call));
    SILT_TRY(silt_view_locate(&inputs->values, call));
    SILT_TRY(silt_view_locate(&inputs->weights, call));
    SILT_TRY(silt_view_locate(&inputs->radii, call));
    return silt_view_locate(&inputs->mask, call);
}

silt_status silt_inputs_stage(silt_inputs *inputs, silt_call *call) {
    SILT_TRY(silt_stage(call, SILT_BUFFER_KEYS, true, &inputs->keys));
    SILT_TRY(silt_stage(call, SILT_BUFFER_VALUES, true, &inputs->values));
    SILT_TRY(silt_stage(call, SILT_BUFFER_WEIGHTS, true, &inputs->weights));
    SILT_TRY(silt_stage(call, SILT_BUFFER_RADII, true, &inputs->radii));
    return silt_stage(call, SILT_BUFFER_MASK, true, &inputs->mask);
}

void silt_rows_take(silt_rows *rows, const silt_inputs *inputs, int key_count, int first,
                    int columns) {
    const silt_view *keys = &inputs->keys;
    rows->count = inputs->count;
    rows->coordinates = inputs->coordinates;
    rows->origin = inputs->origin;
    rows->sorted_by_region = inputs->sorted_by_region;
    rows->mask = inputs->mask.present ? inputs->mask.array.data : NULL;
    rows->key_count = key_count;
    rows->key_type = keys->real_type;
    rows->key_size = silt_type_size(keys->real_type);
    rows->feature_stride = keys->array.component_stride * rows->key_size;
    for (int k = 0; k < rows->key_count; k++)
        rows->keys[3 - rows->key_count + k] = silt_view_column(keys, k);
    rows->components = (int)silt_min(SILT_GROUP, columns - first);
    rows->has_values = inputs->values.present;
    rows->value_type = inputs->values.real_type;
    /* Absent values are never read, but the plain loops still work out their addresses. */
    for (int c = 0; c < rows->components; c++)
        rows->values[c] =
            rows->has_values ? silt_view_column(&inputs->values, first + c) : rows->keys[2];
    rows->value_size = silt_type_size(rows->value_type);
    rows->has_weight = inputs->weights.present;
    rows->weight_type = inputs->weights.real_type;
    rows->weight_size = silt_type_size(rows->weight_type);
    rows->weight = silt_view_column(&inputs->weights, 0);
}

bool silt_call_stages(const silt_call *call) {
    return call->queue.runtime->id == SILT_BACKEND_GPU && call->options.memory == SILT_HOST;
}

static void copy_on_host(const silt_view *to, const silt_view *from) {
    const int size = silt_type_size(to->real_type);
    for (int column = 0; column < to->columns; column++) {
        const silt_plane target = silt_view_plane(to, column);
        const silt_plane source = silt_view_plane(from, column);
        int64_t at[3];
        for (at[0] = 0; at[0] < to->lengths[0]; at[0]++)
            for (at[1] = 0; at[1] < to->lengths[1]; at[1]++)
                for (at[2] = 0; at[2] < to->lengths[2]; at[2]++)
                    silt_store(silt_plane_at(&target, at), size,
                               silt_load(silt_plane_at(&source, at), size));
    }
}

/* What lies between a strided array's elements is the caller's, so those go by a packed copy. */
static silt_status transfer(silt_call *call, const silt_view *host, void *device, bool upload) {
    const size_t bytes = silt_view_bytes(host);
    void *relay = NULL;
    if (bytes == 0)
        return SILT_OK;
    if (!silt_view_is_packed(host))
        SILT_TRY(silt_cpu_runtime()->allocate(&call->queue, bytes, &relay));
    const silt_view packed = silt_view_packed_at(host, relay ? relay : host->array.data);
    if (relay && upload)
        copy_on_host(&packed, host);
    const silt_status status = upload ? silt_copy(&call->queue, device, packed.array.data, bytes)
                                      : silt_copy(&call->queue, packed.array.data, device, bytes);
    if (relay && !upload && status == SILT_OK)
        copy_on_host(host, &packed);
    free(relay);
    return status;
}

silt_status silt_stage(silt_call *call, silt_buffer_use use, bool contents, silt_view *view) {
    void *device;
    if (!view->present || !silt_call_stages(call))
        return SILT_OK;
    SILT_TRY(silt_call_buffer(call, use, silt_view_bytes(view), &device));
    if (contents)
        SILT_TRY(transfer(call, view, device, true));
    *view = silt_view_packed_at(view, device);
    return SILT_OK;
}

silt_status silt_unstage(silt_call *call, const silt_view *staged, const silt_view *original) {
    if (!original->present || !silt_call_stages(call))
        return SILT_OK;
    return transfer(call, original, staged->array.data, false);
}

silt_status silt_wait_and_unstage(silt_call *call, const silt_view *staged,
                                  const silt_view *original) {
    const silt_status status = silt_call_wait(call);
    if (status == SILT_OK || status == SILT_ERROR_OVERFLOW)
        SILT_TRY(silt_unstage(call, staged, original));
    return status;
}
