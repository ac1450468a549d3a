#include "results.h"

#include <hdf5.h>
#include <string.h>

static const char *full_path(const char *path) {
    return *path == '/' ? path : text("/data/0/meshes/%s", path);
}

static hid_t open_file(const char *name) {
    const hid_t file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    cr_assert(file >= 0, "cannot open %s", name);
    return file;
}

static Array describe(const char *path, hid_t space, hid_t type) {
    const int parts = H5Tget_class(type) == H5T_COMPOUND ? 2 : 1;
    hsize_t shape[H5S_MAX_RANK] = {0};
    Array array = {.path = path,
                   .rank = H5Sget_simple_extent_dims(space, shape, NULL),
                   .count = H5Sget_simple_extent_npoints(space) * parts,
                   .number_size = H5Tget_size(type) / (size_t)parts,
                   .is_integer = H5Tget_class(type) == H5T_INTEGER};
    for (int axis = 0; axis < 3; axis++)
        array.shape[axis] = (int64_t)shape[axis];
    array.at = allocate((size_t)array.count * sizeof(double));
    H5Sclose(space);
    return array;
}

Array read_dataset(const char *file, const char *path) {
    const hid_t handle = open_file(file), dataset = H5Dopen2(handle, full_path(path), H5P_DEFAULT);
    cr_assert(dataset >= 0, "%s has no dataset %s", file, path);
    const hid_t stored = H5Dget_type(dataset), pair = H5Tcreate(H5T_COMPOUND, 2 * sizeof(double));
    H5Tinsert(pair, "r", 0, H5T_NATIVE_DOUBLE);
    H5Tinsert(pair, "i", sizeof(double), H5T_NATIVE_DOUBLE);
    const Array array = describe(path, H5Dget_space(dataset), stored);
    cr_assert(H5Dread(dataset, H5Tget_class(stored) == H5T_COMPOUND ? pair : H5T_NATIVE_DOUBLE,
                      H5S_ALL, H5S_ALL, H5P_DEFAULT, array.at) >= 0);
    H5Tclose(pair);
    H5Tclose(stored);
    H5Dclose(dataset);
    H5Fclose(handle);
    return array;
}

static Array read_attribute(const Run *run, const char *path, const char *name, char **strings) {
    const hid_t file = open_file(run->file);
    const hid_t handle = H5Aopen_by_name(file, full_path(path), name, H5P_DEFAULT, H5P_DEFAULT);
    cr_assert(handle >= 0, "%s has no attribute %s", path, name);
    const hid_t type = H5Aget_type(handle);
    const Array array = describe(text("%s of %s", name, path), H5Aget_space(handle), type);
    if (strings)
        *strings = allocate((size_t)array.count * array.number_size + 1);
    cr_assert((strings ? H5Aread(handle, type, *strings)
                       : H5Aread(handle, H5T_NATIVE_DOUBLE, array.at)) >= 0);
    H5Tclose(type);
    H5Aclose(handle);
    H5Fclose(file);
    return array;
}

Array attribute(const Run *run, const char *path, const char *name) {
    return read_attribute(run, path, name, NULL);
}

const char *string_attribute(const Run *run, const char *path, const char *name, int index) {
    char *strings = NULL;
    const Array array = read_attribute(run, path, name, &strings);
    cr_assert(index < array.count);
    return strings + (size_t)index * array.number_size;
}

bool has_object(const Run *run, const char *path) {
    const hid_t file = open_file(run->file);
    const bool found = H5Lexists(file, full_path(path), H5P_DEFAULT) > 0;
    H5Fclose(file);
    return found;
}

double sum_of(Array numbers) {
    long double sum = 0;
    for (int64_t i = 0; i < numbers.count; i++)
        sum += numbers.at[i];
    return (double)sum;
}

void require_numbers(Array actual, const double *expected, int64_t count, double tolerance) {
    cr_assert(actual.count == count, "%s has %ld numbers, not %ld", actual.path, (long)actual.count,
              (long)count);
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(expected[i]) ? fmax(largest, fabs(expected[i])) : largest;
    for (int64_t i = 0; i < count; i++) {
        const double got = actual.at[i], wanted = expected[i];
        if (!(got == wanted || (isnan(got) && isnan(wanted)) ||
              fabs(got - wanted) <= tolerance * largest))
            cr_assert_fail("%s[%ld] is %.17g, not %.17g", actual.path, (long)i, got, wanted);
    }
}

typedef struct Comparison {
    const Run *a, *b;
    bool exactly;
    int datasets;
} Comparison;

static herr_t compare_link(hid_t root, const char *name, const H5L_info_t *link, void *data) {
    (void)link;
    Comparison *of = data;
    const hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    const bool is_dataset = H5Iget_type(object) == H5I_DATASET;
    H5Oclose(object);
    if (!is_dataset)
        return 0;
    const Array a = result(of->a, text("/%s", name)), b = result(of->b, text("/%s", name));
    require_numbers(b, a.at, a.count,
                    of->exactly || a.is_integer ? 0
                    : a.number_size == 4        ? 1e-6
                                                : 1e-13);
    for (int64_t i = 0; i < a.count && of->exactly; i++)
        if (a.at[i] == 0 && !signbit(a.at[i]) != !signbit(b.at[i]))
            cr_assert_fail("%s[%ld] differs in the sign of a zero", name, (long)i);
    of->datasets++;
    return 0;
}

void require_same_datasets(const Run *a, const Run *b, bool exactly) {
    Comparison comparison = {a, b, exactly, 0};
    const hid_t file = open_file(a->file);
    cr_assert(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, compare_link, &comparison) >= 0);
    cr_assert(comparison.datasets > 0);
    H5Fclose(file);
}
