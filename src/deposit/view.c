#include "deposit/view.h"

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
        SILT_TRY(call->backend->locate(&call->queue, data, call->options.memory, view->name));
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
