/* Small conveniences over HDF5. None of them prints. */
#ifndef SILT_APP_H5_H
#define SILT_APP_H5_H

#include <hdf5.h>

#include "runtime/ranks.h"

#ifdef H5_HAVE_PARALLEL
enum { H5_IS_PARALLEL = 1 };
#else
enum { H5_IS_PARALLEL = 0 };
#endif

/* Call before any other use of HDF5. */
void h5_start(void);

bool h5_is_hdf5(const char *file);

/* Whether another program holds a writer's lock on it. */
bool h5_is_being_written(const char *file);

/* Has the context close a valid handle of any kind, and gives the handle back. */
hid_t h5_own(context *ctx, hid_t handle);

/* Opens a group or a dataset, owned by the context; negative if there is none. */
hid_t h5_open(context *ctx, hid_t parent, const char *path);

/* The names in a group, in order, then NULL. Where a file is damaged, this and the readers of
 * attributes store an error, but still give what their callers can go on with. */
const char **h5_children(context *ctx, hid_t group, int *count);

/* The first string of an attribute of any string type; NULL if there is none. */
const char *h5_read_string(context *ctx, hid_t object, const char *name);

/* Reads an attribute of exactly `count` numbers of any type, or of one number spelt as a string.
 * Otherwise it gives false and leaves `numbers` as they are. */
bool h5_read_numbers(context *ctx, hid_t object, const char *name, int count, double *numbers);

/* The writers give false on a failure. Strings have a fixed length, as openPMD demands. */
bool h5_write_string(hid_t object, const char *name, const char *text);
bool h5_write_strings(hid_t object, const char *name, int count, const char *const *texts);
bool h5_write_scalar(hid_t object, const char *name, hid_t type, const void *value);
bool h5_write_list(hid_t object, const char *name, hid_t type, int count, const void *values);
bool h5_write_double(hid_t object, const char *name, double value);

/* An open handle, or a negative one on a failure. */
hid_t h5_create_group(hid_t parent, const char *name);

/* Closes a group or a dataset, and gives whether both that and the work `done` on it succeeded. */
bool h5_close(hid_t object, bool done);

/* ---- Files that all ranks fill. A dataset's planes are the places along its first axis ---- */

typedef bool h5_filler(context *ctx, hid_t file, const void *contents);

/* Creates, fills and closes a file, on all ranks. After a failure, errno may say why. */
bool h5_write_file(context *ctx, const char *path, h5_filler *fill, const void *contents);

/* Each rank gives the planes that it holds. An open handle, or a negative one on a failure. */
hid_t h5_create_dataset(context *ctx, hid_t parent, const char *name, hid_t type, int rank,
                        const int64_t *shape, row_range planes, const void *data);

/* The same for planes across any axis. */
typedef struct h5_cut {
    int axis;
    row_range planes;
} h5_cut;

hid_t h5_create_cut_dataset(context *ctx, hid_t parent, const char *name, hid_t type, int rank,
                            const int64_t *shape, h5_cut own, const void *data);

bool h5_read_planes(hid_t dataset, hid_t type, row_range planes, void *into);

#endif
