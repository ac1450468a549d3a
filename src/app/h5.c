#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "app/h5.h"

static bool minds_locks;

void h5_start(void) {
    /* HDF5 fails where a file system has no locks, so h5_is_being_written takes their place. */
    if (!getenv("HDF5_USE_FILE_LOCKING"))
        minds_locks = setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1) == 0;
    /* HDF5's exit handler can crash on a file that failed to close, as on a full disk. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

bool h5_is_hdf5(const char *file) { return H5Fis_hdf5(file) > 0; }

bool h5_is_being_written(const char *file) {
    const int descriptor = minds_locks ? open(file, O_RDONLY) : -1;
    if (descriptor < 0)
        return false;
    const bool is_held = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return is_held;
}

static void release_handle(void *handle) { H5Idec_ref(*(hid_t *)handle); }

hid_t h5_own(context *ctx, hid_t handle) {
    if (handle >= 0) {
        hid_t *kept = context_allocate(ctx, 1, sizeof *kept);
        *kept = handle;
        context_defer(ctx, release_handle, kept);
    }
    return handle;
}

hid_t h5_open(context *ctx, hid_t parent, const char *path) {
    return h5_own(ctx, H5Oopen(parent, *path ? path : ".", H5P_DEFAULT));
}

/* What cannot be read must not pass for absent, as a default would take its place. */
static void refuse_damaged(context *ctx, hid_t object, const char *part) {
    char file[PATH_MAX] = "", path[PATH_MAX] = "";
    H5Fget_name(object, file, sizeof file);
    H5Iget_name(object, path, sizeof path);
    context_stop(ctx, SILT_ERROR_ARGUMENT, "%s is damaged: cannot read %s of %s", file, part, path);
}

typedef struct listing {
    context *ctx;
    const char **names;
    int count, room;
} listing;

/* The count in a damaged group's header is not trusted. */
static herr_t list_link(hid_t group, const char *name, const H5L_info_t *link, void *data) {
    enum { MOST_NAMES = 1 << 24 };
    (void)group;
    (void)link;
    listing *found = data;
    if (found->count == found->room) {
        const char **names = found->names;
        found->room = 2 * found->room + 16;
        found->names = context_allocate(found->ctx, (size_t)found->room + 1, sizeof *names);
        memcpy(found->names, names, (size_t)found->count * sizeof *names);
    }
    found->names[found->count++] = context_format(found->ctx, "%s", name);
    return found->count < MOST_NAMES ? 0 : -1;
}

const char **h5_children(context *ctx, hid_t group, int *count) {
    listing found = {ctx, context_allocate(ctx, 1, sizeof *found.names), 0, 0};
    if (H5Iget_type(group) == H5I_GROUP &&
        H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, list_link, &found) < 0)
        refuse_damaged(ctx, group, "the members");
    *count = found.count;
    return found.names;
}

typedef struct attribute {
    hid_t handle, type;
    hssize_t count;
} attribute;

static attribute open_attribute(context *ctx, hid_t object, const char *name) {
    enum { MOST_BYTES = 1 << 26 };
    const htri_t exists = object >= 0 ? H5Aexists(object, name) : 0;
    const hid_t handle = exists > 0 ? h5_own(ctx, H5Aopen(object, name, H5P_DEFAULT)) : -1;
    const attribute found = {handle, h5_own(ctx, H5Aget_type(handle)),
                             H5Sget_simple_extent_npoints(h5_own(ctx, H5Aget_space(handle)))};
    if (found.count >= 0 && (double)found.count * (double)H5Tget_size(found.type) <= MOST_BYTES &&
        H5Tget_size(found.type) - 1 < MOST_BYTES)
        return found;
    if (exists != 0)
        refuse_damaged(ctx, object, context_format(ctx, "the attribute %s", name));
    return (attribute){-1, -1, 0};
}

static const char *read_variable_string(context *ctx, attribute found) {
    char **texts = context_allocate(ctx, (size_t)found.count, sizeof *texts);
    if (H5Aread(found.handle, found.type, texts) < 0)
        return NULL;
    const char *first = context_format(ctx, "%s", texts[0] ? texts[0] : "");
    for (hssize_t i = 0; i < found.count; i++)
        H5free_memory(texts[i]);
    return first;
}

const char *h5_read_string(context *ctx, hid_t object, const char *name) {
    const attribute found = open_attribute(ctx, object, name);
    if (found.count < 1 || H5Tget_class(found.type) != H5T_STRING)
        return NULL;
    if (H5Tis_variable_str(found.type) > 0)
        return read_variable_string(ctx, found);
    size_t length = H5Tget_size(found.type);
    char *text = context_allocate(ctx, (size_t)found.count + 1, length);
    if (H5Aread(found.handle, found.type, text) < 0)
        return NULL;
    length = strnlen(text, length);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
    return text;
}

bool h5_read_numbers(context *ctx, hid_t object, const char *name, int count, double *numbers) {
    const attribute found = open_attribute(ctx, object, name);
    if (found.count != count)
        return false;
    if (H5Tget_class(found.type) != H5T_STRING)
        return H5Aread(found.handle, H5T_NATIVE_DOUBLE, numbers) >= 0;
    const char *text = count == 1 ? h5_read_string(ctx, object, name) : NULL;
    char *end = NULL;
    const double number = text ? strtod(text, &end) : 0;
    if (!text || end == text || *end)
        return false;
    *numbers = number;
    return true;
}
