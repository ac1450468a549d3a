#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/inline.h"
#include "app/sources/h5_source.h"

static bool is_number(hid_t type) {
    const H5T_class_t kind = H5Tget_class(type);
    return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
}

/* False for a number that this machine does not store so, such as a big-endian one. */
static bool find_native(hid_t type, silt_type *native) {
    const hid_t types[] = {[SILT_FLOAT32] = H5T_NATIVE_FLOAT, [SILT_FLOAT64] = H5T_NATIVE_DOUBLE,
                           [SILT_INT8] = H5T_NATIVE_INT8,     [SILT_UINT8] = H5T_NATIVE_UINT8,
                           [SILT_INT16] = H5T_NATIVE_INT16,   [SILT_UINT16] = H5T_NATIVE_UINT16,
                           [SILT_INT32] = H5T_NATIVE_INT32,   [SILT_UINT32] = H5T_NATIVE_UINT32,
                           [SILT_INT64] = H5T_NATIVE_INT64,   [SILT_UINT64] = H5T_NATIVE_UINT64};
    *native = SILT_FLOAT64;
    for (int i = 0; i < LENGTH_OF(types); i++) {
        if (types[i] > 0 && H5Tequal(type, types[i]) > 0) {
            *native = (silt_type)i;
            return true;
        }
    }
    return false;
}

/* For a number that HDF5 has to convert. Both have 8 bytes, and ids stay exact. */
static hid_t widened(hid_t type) {
    if (H5Tget_class(type) != H5T_INTEGER || H5Tget_size(type) != sizeof(int64_t))
        return H5T_NATIVE_DOUBLE;
    return H5Tget_sign(type) == H5T_SGN_NONE ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
}

/* The type of a compound's member, or of each element of one that is a list. */
static hid_t element_type(context *ctx, hid_t compound, int member, hsize_t *elements) {
    const hid_t type = h5_own(ctx, H5Tget_member_type(compound, (unsigned)member));
    *elements = 1;
    if (H5Tget_class(type) != H5T_ARRAY || H5Tget_array_ndims(type) != 1)
        return type;
    H5Tget_array_dims2(type, elements);
    return *elements <= H5_MAX_WIDTH ? h5_own(ctx, H5Tget_super(type)) : type;
}

static const char *member_name(context *ctx, hid_t compound, int member) {
    char *given = H5Tget_member_name(compound, (unsigned)member);
    const char *name = context_format(ctx, "%s", given ? given : "");
    H5free_memory(given);
    return name;
}

/* The table's own type if its bytes can be used as they are; else its numbers, widened. */
static hid_t choose_record(context *ctx, hid_t stored, int *numbers) {
    bool as_stored = true;
    hsize_t elements = 0;
    silt_type ignored;
    for (int m = 0; m < H5Tget_nmembers(stored); m++) {
        const hid_t type = element_type(ctx, stored, m, &elements);
        *numbers += is_number(type) ? (int)elements : 0;
        as_stored &= find_native(type, &ignored) ||
                     (H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0);
    }
    if (as_stored || *numbers == 0)
        return stored;
    const hid_t record = h5_own(ctx, H5Tcreate(H5T_COMPOUND, (size_t)*numbers * sizeof(double)));
    size_t offset = 0;
    for (int m = 0; m < H5Tget_nmembers(stored); m++) {
        const hid_t type = element_type(ctx, stored, m, &elements);
        if (!is_number(type))
            continue;
        H5Tinsert(record, member_name(ctx, stored, m), offset,
                  H5Tget_member_class(stored, (unsigned)m) == H5T_ARRAY
                      ? h5_own(ctx, H5Tarray_create2(widened(type), 1, &elements))
                      : widened(type));
        offset += elements * sizeof(double);
    }
    return record;
}

static void add_members(context *ctx, h5_dataset *to, const char *name, size_t offset, hid_t type,
                        int count, int room) {
    silt_type native;
    const size_t bytes = H5Tget_size(type) * (size_t)(to->transposed ? 1 : count);
    if (!find_native(type, &native) || offset > to->row_bytes || bytes > to->row_bytes - offset ||
        count > room - to->member_count)
        return;
    for (int i = 0; i < count; i++) {
        const char *part = count == 1   ? ""
                           : count <= 3 ? context_format(ctx, "%c", 'x' + i)
                                        : context_format(ctx, "%d", i);
        to->members[to->member_count++] =
            (h5_member){context_format(ctx, "%s%s%s", name, *name && *part ? "_" : "", part),
                        offset + (to->transposed ? 0 : (size_t)i * H5Tget_size(type)), native};
    }
}

static void list_members(context *ctx, h5_dataset *of) {
    const hid_t stored = h5_own(ctx, H5Dget_type(of->handle));
    int numbers = 0;
    silt_type ignored;
    of->is_compound = H5Tget_class(stored) == H5T_COMPOUND;
    if (of->is_compound && of->width == 1) {
        of->type = choose_record(ctx, stored, &numbers);
    } else if (is_number(stored) && of->width <= H5_MAX_WIDTH) {
        of->type = find_native(stored, &ignored) ? stored : widened(stored);
        numbers = (int)of->width;
    }
    of->members = context_allocate(ctx, (size_t)numbers + 1, sizeof *of->members);
    if (numbers == 0)
        return;
    of->row_bytes = H5Tget_size(of->type) * (size_t)(of->transposed ? 1 : of->width);
    if (!of->is_compound)
        add_members(ctx, of, "", 0, of->type, numbers, numbers);
    for (int m = 0; of->is_compound && m < H5Tget_nmembers(of->type); m++) {
        hsize_t elements = 0;
        const hid_t type = element_type(ctx, of->type, m, &elements);
        add_members(ctx, of, member_name(ctx, of->type, m),
                    H5Tget_member_offset(of->type, (unsigned)m), type, (int)elements, numbers);
    }
}

static void measure(context *ctx, h5_dataset *of, bool may_transpose) {
    const hid_t space = h5_own(ctx, H5Dget_space(of->handle));
    hsize_t sides[H5S_MAX_RANK] = {0};
    const int rank = H5Sget_simple_extent_dims(space, sides, NULL);
    of->transposed = may_transpose && rank == 2 && sides[0] > 0 && sides[0] <= H5_MAX_WIDTH &&
                     sides[1] > (sides[0] == 1 ? 3 : H5_MAX_WIDTH);
    for (int axis = 0; axis < rank; axis++)
        sides[axis] = sides[axis] <= MAX_SOURCE_ROWS ? sides[axis] : MAX_SOURCE_ROWS + 1;
    of->length = rank > 0 ? (int64_t)sides[of->transposed] : H5Sget_simple_extent_npoints(space);
    of->width = rank > 1 ? (int64_t)sides[!of->transposed] : 1;
    for (int axis = 2; axis < rank; axis++)
        of->width = of->width <= H5_MAX_WIDTH && sides[axis] <= H5_MAX_WIDTH
                        ? of->width * (int64_t)sides[axis]
                        : H5_MAX_WIDTH + 1;
}

static const char *find_missing_filter(context *ctx, const h5_dataset *of, hid_t properties) {
    for (int i = 0; i < H5Pget_nfilters(properties); i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(properties, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return context_format(ctx,
                                  "%s needs the HDF5 filter %d (%s); install its plugin and set "
                                  "HDF5_PLUGIN_PATH",
                                  of->path, filter, *name ? name : "no name");
    }
    return NULL;
}

/* HDF5 would read zeros where a virtual dataset's file is missing. */
static const char *find_missing_file(context *ctx, const h5_dataset *of, hid_t properties) {
    char own[4096] = "", name[4096] = "";
    size_t files = 0;
    if (H5Pget_layout(properties) != H5D_VIRTUAL || getenv("HDF5_VDS_PREFIX"))
        return NULL;
    H5Pget_virtual_count(properties, &files);
    H5Fget_name(of->handle, own, sizeof own);
    const int folder = strrchr(own, '/') ? (int)(strrchr(own, '/') + 1 - own) : 0;
    for (size_t i = 0; i < files; i++) {
        H5Pget_virtual_filename(properties, i, name, sizeof name);
        const char *beside = *name == '/' ? strrchr(name, '/') + 1 : name;
        if (!strchr(name, '%') && strcmp(name, ".") != 0 && access(name, R_OK) != 0 &&
            access(context_format(ctx, "%.*s%s", folder, own, beside), R_OK) != 0)
            return context_format(ctx, "%s is a virtual dataset, and its piece %s is missing",
                                  of->path, name);
    }
    return NULL;
}

/* With a shape that claims too much, reading would go on into other data. */
static const char *find_missing_bytes(context *ctx, const h5_dataset *of, hid_t properties) {
    const H5D_layout_t layout = H5Pget_layout(properties);
    const double stored = (double)H5Dget_storage_size(of->handle);
    const double needed = (double)of->length * (double)of->width *
                          (double)H5Tget_size(h5_own(ctx, H5Dget_type(of->handle)));
    const bool is_whole = (layout != H5D_CONTIGUOUS && layout != H5D_COMPACT) || stored == 0 ||
                          of->width > H5_MAX_WIDTH || needed <= stored;
    return is_whole && of->length >= 0
               ? NULL
               : context_format(ctx, "%s is damaged: its shape does not fit its bytes", of->path);
}

const char *h5_why_unopened(context *ctx, const char *path) {
    return context_format(
        ctx, "cannot open %s; it is a broken link, is damaged, or needs an HDF5 newer than %d.%d",
        path, H5_VERS_MAJOR, H5_VERS_MINOR);
}

h5_dataset h5_describe(context *ctx, hid_t handle, const char *path, bool may_transpose) {
    h5_dataset found = {.path = path, .handle = handle, .type = H5T_NATIVE_DOUBLE};
    if (handle < 0) {
        found.members = context_allocate(ctx, 1, sizeof *found.members);
        found.members[found.member_count++] = (h5_member){"", 0, SILT_FLOAT64};
        found.length = -1;
        found.fault = h5_why_unopened(ctx, path);
        return found;
    }
    measure(ctx, &found, may_transpose);
    list_members(ctx, &found);
    const hid_t properties = h5_own(ctx, H5Dget_create_plist(handle));
    found.fault = find_missing_filter(ctx, &found, properties);
    found.fault = found.fault ? found.fault : find_missing_file(ctx, &found, properties);
    if (found.member_count > 0) {
        found.fault = found.fault ? found.fault : find_missing_bytes(ctx, &found, properties);
        return found;
    }
    found.fault = context_format(ctx, "cannot read %s; it %s", path,
                                 found.width > H5_MAX_WIDTH
                                     ? "has more numbers a particle than the limit of 256"
                                     : "does not hold real numbers");
    found.members[found.member_count++] = (h5_member){"", 0, SILT_FLOAT64};
    found.transposed = false;
    return found;
}

/* Reads a range of a dataset's rows as fast as its layout allows. */

enum { BYTES_A_READ = 1 << 20, MAX_READING_THREADS = 8, CACHE_SLOTS = 4099 };

/* One row of chunks, so that none is unpacked twice; nothing if rows can be read in place. */
static size_t cache_bytes(hid_t dataset, hid_t properties) {
    hsize_t chunk[H5S_MAX_RANK] = {0}, sides[H5S_MAX_RANK] = {0};
    const hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    const int rank = H5Pget_chunk(properties, H5S_MAX_RANK, chunk);
    H5Sget_simple_extent_dims(space, sides, NULL);
    size_t bytes = H5Tget_size(type) * chunk[0];
    bool in_place = H5Pget_nfilters(properties) == 0;
    for (int axis = 1; axis < rank; axis++) {
        bytes *= chunk[axis] + (sides[axis] <= H5_MAX_WIDTH ? sides[axis] : 0);
        in_place = in_place && chunk[axis] == sides[axis];
    }
    H5Sclose(space);
    H5Tclose(type);
    return in_place ? 0 : 2 * bytes;
}

hid_t h5_open_for_rows(context *ctx, hid_t parent, const char *path) {
    hid_t object = H5Oopen(parent, path, H5P_DEFAULT);
    if (H5Iget_type(object) != H5I_DATASET)
        return h5_own(ctx, object);
    const hid_t properties = H5Dget_create_plist(object);
    if (H5Pget_layout(properties) == H5D_CHUNKED) {
        const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
        H5Pset_chunk_cache(access, CACHE_SLOTS, cache_bytes(object, properties), 1);
        H5Oclose(object);
        object = H5Dopen2(parent, path, access);
        H5Pclose(access);
    }
    H5Pclose(properties);
    return h5_own(ctx, object);
}

/* Negative unless the file holds the rows side by side, as the bytes that are wanted. */
static int plain_descriptor(const h5_dataset *layout) {
    const hid_t type = H5Dget_type(layout->handle), file = H5Iget_file_id(layout->handle);
    const hid_t access = H5Fget_access_plist(file);
    void *handle = NULL;
    const bool plain = H5Dget_offset(layout->handle) < INT64_MAX / 2 &&
                       H5Dget_storage_size(layout->handle) > 0 &&
                       H5Tequal(type, layout->type) > 0 && H5Pget_driver(access) == H5FD_SEC2 &&
                       H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0;
    const int descriptor = plain ? *(int *)handle : -1;
    H5Pclose(access);
    H5Fclose(file);
    H5Tclose(type);
    return descriptor;
}

static int reading_threads(void) { return silt_min32(omp_get_max_threads(), MAX_READING_THREADS); }

/* One thread copies from the page cache far more slowly than a GPU takes the bytes in. */
static bool read_bytes(int descriptor, int64_t start, int64_t bytes, char *into) {
    bool whole = true;
#pragma omp parallel for schedule(dynamic) num_threads(reading_threads()) if (bytes > BYTES_A_READ) reduction(&& : whole)
    for (int64_t first = 0; first < bytes; first += BYTES_A_READ) {
        const int64_t end = silt_min(first + BYTES_A_READ, bytes);
        for (int64_t at = first, got = 0; at < end && whole; at += got) {
            got = pread(descriptor, into + at, (size_t)(end - at), start + at);
            whole = got > 0;
        }
    }
    return whole;
}

static bool read_selection(const h5_dataset *layout, int member, int64_t first, int64_t count,
                           void *into) {
    hsize_t start[H5S_MAX_RANK] = {0}, sides[H5S_MAX_RANK] = {0};
    const hid_t in_file = H5Dget_space(layout->handle);
    const int rank = H5Sget_simple_extent_dims(in_file, sides, NULL);
    if (layout->transposed) {
        start[0] = (hsize_t)member;
        sides[0] = 1;
    }
    start[layout->transposed] = (hsize_t)first;
    sides[layout->transposed] = (hsize_t)count;
    /* With another rank than the file's, HDF5 would map chunks to memory element by element. */
    const hid_t in_memory = H5Screate_simple(rank, sides, NULL);
    const bool done =
        (rank == 0 ||
         H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, sides, NULL) >= 0) &&
        H5Dread(layout->handle, layout->type, in_memory, in_file, H5P_DEFAULT, into) >= 0;
    H5Sclose(in_memory);
    H5Sclose(in_file);
    return done;
}

bool h5_read_rows(const h5_dataset *layout, int member, int64_t first, int64_t count, void *into) {
    const int descriptor = plain_descriptor(layout);
    if (descriptor < 0)
        return read_selection(layout, member, first, count, into);
    const int64_t row = first + (layout->transposed ? member * layout->length : 0);
    const int64_t row_bytes = (int64_t)layout->row_bytes;
    return read_bytes(descriptor, (int64_t)H5Dget_offset(layout->handle) + row * row_bytes,
                      count * row_bytes, into);
}
