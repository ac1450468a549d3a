#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for fallocate */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/h5.h"

/* A negative count makes a scalar. */
static bool write_attribute(hid_t object, const char *name, hid_t type, int count,
                            const void *values) {
    const hsize_t length = (hsize_t)count;
    const hid_t space = count < 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &length, NULL);
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = attribute >= 0 && H5Awrite(attribute, type, values) >= 0;
    H5Sclose(space);
    return H5Aclose(attribute) >= 0 && written;
}

bool h5_write_scalar(hid_t object, const char *name, hid_t type, const void *value) {
    return write_attribute(object, name, type, -1, value);
}

bool h5_write_list(hid_t object, const char *name, hid_t type, int count, const void *values) {
    return write_attribute(object, name, type, count, values);
}

bool h5_write_double(hid_t object, const char *name, double value) {
    return h5_write_scalar(object, name, H5T_NATIVE_DOUBLE, &value);
}

static bool write_padded(hid_t object, const char *name, size_t width, int count,
                         const char *texts) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    const bool written =
        H5Tset_size(type, width) >= 0 && write_attribute(object, name, type, count, texts);
    H5Tclose(type);
    return written;
}

bool h5_write_string(hid_t object, const char *name, const char *text) {
    return write_padded(object, name, strlen(text) + 1, -1, text);
}

bool h5_write_strings(hid_t object, const char *name, int count, const char *const *texts) {
    size_t width = 1;
    for (int i = 0; i < count; i++)
        if (strlen(texts[i]) >= width)
            width = strlen(texts[i]) + 1;
    char *padded = calloc((size_t)count + 1, width);
    if (!padded)
        return false;
    for (int i = 0; i < count; i++)
        memcpy(padded + (size_t)i * width, texts[i], strlen(texts[i]) + 1);
    const bool written = write_padded(object, name, width, count, padded);
    free(padded);
    return written;
}

hid_t h5_create_group(hid_t parent, const char *name) {
    return H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
}

bool h5_close(hid_t object, bool done) { return object >= 0 && H5Oclose(object) >= 0 && done; }

/* Files that several ranks fill. All make the same calls. With parallel HDF5 each writes its own
 * planes. Otherwise rank 0 takes theirs one rank at a time, and the others' files are dummies. */

static size_t plane_bytes(hid_t type, int rank, const int64_t *shape, int across) {
    size_t bytes = H5Tget_size(type);
    for (int axis = 0; axis < rank; axis++)
        bytes *= axis == across ? 1 : (size_t)shape[axis];
    return bytes;
}

static bool transfer_planes(hid_t dataset, hid_t type, h5_cut cut, void *into, const void *from) {
    hsize_t start[H5S_MAX_RANK] = {0}, count[H5S_MAX_RANK];
    if (cut.planes.count == 0)
        return true;
    const hid_t in_file = H5Dget_space(dataset);
    const int rank = H5Sget_simple_extent_dims(in_file, count, NULL);
    start[cut.axis] = (hsize_t)cut.planes.first;
    count[cut.axis] = (hsize_t)cut.planes.count;
    const hid_t in_memory = H5Screate_simple(rank, count, NULL);
    const bool done = H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
                      (into ? H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, into)
                            : H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, from)) >= 0;
    H5Sclose(in_memory);
    H5Sclose(in_file);
    return done;
}

bool h5_read_planes(hid_t dataset, hid_t type, row_range planes, void *into) {
    return transfer_planes(dataset, type, (h5_cut){0, planes}, into, NULL);
}

/* After a failure it still takes the rest, which the others are waiting to send. */
static bool write_for_all(hid_t dataset, hid_t type, size_t bytes, const h5_cut *cuts,
                          void *buffer) {
    int error = 0;
    bool written = true;
    for (int rank = 1; rank < ranks_count(); rank++) {
        ranks_receive(RANKS_HOST, rank, buffer, (size_t)cuts[rank].planes.count * bytes);
        ranks_wait(RANKS_HOST);
        errno = 0;
        if (written && !transfer_planes(dataset, type, cuts[rank], NULL, buffer)) {
            written = false;
            error = errno;
        }
    }
    errno = error;
    return written;
}

static bool write_through_leader(context *ctx, hid_t dataset, hid_t type, size_t bytes, h5_cut own,
                                 const void *data) {
    const h5_cut *all = ranks_gather(ctx, &own, sizeof own);
    int64_t most = 0;
    for (int rank = 1; all && rank < ranks_count() && ranks_leading(); rank++)
        most = all[rank].planes.count > most ? all[rank].planes.count : most;
    void *buffer = context_allocate_array(ctx, most, bytes);
    if (!all ||
        !ranks_agree(ctx, !ranks_leading() || transfer_planes(dataset, type, own, NULL, data)))
        return false;
    if (ranks_leading())
        return write_for_all(dataset, type, bytes, all, buffer);
    ranks_send(RANKS_HOST, 0, data, (size_t)own.planes.count * bytes);
    ranks_wait(RANKS_HOST);
    return true;
}

static bool writes_in_parallel(void) { return ranks_several() && H5_IS_PARALLEL; }
static bool writes_through_leader(void) { return ranks_several() && !H5_IS_PARALLEL; }

/* Parallel HDF5 hangs if a rank cannot write its metadata. So room for that is taken beforehand,
 * where the file system can, and closing the file gives back what is left. */
static bool reserve_for_metadata(hid_t object, hsize_t end) {
    enum { ROOM = 1 << 20 };
    char path[PATH_MAX];
    if (!writes_in_parallel() || !ranks_leading())
        return true;
    const int descriptor = H5Fget_name(object, path, sizeof path) > 0 ? open(path, O_WRONLY) : -1;
    if (descriptor < 0)
        return false;
    const bool reserved = fallocate(descriptor, 0, (off_t)end, ROOM) == 0 || errno == EOPNOTSUPP;
    close(descriptor);
    return reserved;
}

static bool write_own_planes(hid_t dataset, hid_t type, h5_cut own, const void *data) {
    const hsize_t bytes = H5Dget_storage_size(dataset);
    return dataset >= 0 &&
           (bytes == 0 || reserve_for_metadata(dataset, H5Dget_offset(dataset) + bytes)) &&
           transfer_planes(dataset, type, own, NULL, data);
}

hid_t h5_create_dataset(context *ctx, hid_t parent, const char *name, hid_t type, int rank,
                        const int64_t *shape, row_range planes, const void *data) {
    return h5_create_cut_dataset(ctx, parent, name, type, rank, shape, (h5_cut){0, planes}, data);
}

hid_t h5_create_cut_dataset(context *ctx, hid_t parent, const char *name, hid_t type, int rank,
                            const int64_t *shape, h5_cut own, const void *data) {
    hsize_t lengths[H5S_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        lengths[axis] = (hsize_t)shape[axis];
    if (!ranks_agree(ctx, true))
        return -1;
    const hid_t space = H5Screate_simple(rank, lengths, NULL);
    const hid_t dataset =
        H5Dcreate2(parent, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sclose(space);
    const struct cleanup *mark = ctx->cleanups;
    const bool written = ranks_agree(
        ctx, writes_through_leader()
                 ? write_through_leader(ctx, dataset, type,
                                        plane_bytes(type, rank, shape, own.axis), own, data)
                 : write_own_planes(dataset, type, own, data));
    context_release_to(ctx, mark);
    if (written)
        return dataset;
    H5Dclose(dataset);
    return -1;
}

static hid_t create_file(context *ctx, const char *path) {
    const hid_t access = h5_own(ctx, H5Pcreate(H5P_FILE_ACCESS));
    /* The format of HDF5 1.8 lifts the limit of 64 KiB on an attribute, such as the config. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    /* With an object left open, the close fails instead of being put off. */
    H5Pset_fclose_degree(access, H5F_CLOSE_SEMI);
    if (!ranks_agree(ctx, true))
        return -1;
    if (writes_in_parallel()) {
        ranks_share_h5_file(access);
        ranks_set_deadline(path);
    } else if (!ranks_leading()) {
        H5Pset_fapl_core(access, 1 << 16, false);
        path = "/dev/null/dummy";
    }
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    ranks_lift_deadline();
    return file;
}

static bool close_file(context *ctx, const char *path, hid_t file, bool written) {
    if (writes_in_parallel()) {
        if (!written)
            return false; /* the run is ending, and the close might not */
        ranks_set_deadline(path);
    }
    const bool closed = ranks_agree(ctx, H5Fclose(file) >= 0 && written);
    ranks_lift_deadline();
    return closed;
}

bool h5_write_file(context *ctx, const char *path, h5_filler *fill, const void *contents) {
    const hid_t file = create_file(ctx, path);
    if (file < 0)
        return false;
    errno = 0; /* HDF5 first tried to open the file */
    const bool written = ranks_agree(ctx, reserve_for_metadata(file, 0)) &&
                         ranks_agree(ctx, fill(ctx, file, contents));
    return close_file(ctx, path, file, written);
}
