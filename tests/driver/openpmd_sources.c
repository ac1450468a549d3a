/* openPMD as other codes write it. */
#include <hdf5.h>
#include <string.h>
#include <unistd.h>

#include "results.h"

SUITE(openpmd_sources);

#define E "/data/7/particles/e/"
#define NUMBERS(...)                                                                               \
    sizeof((const double[]){__VA_ARGS__}) / sizeof(double), (const double[]) { __VA_ARGS__ }

static hid_t file;

static hid_t with_parents(void) {
    const hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    return links;
}

static void set_attribute(const char *path, const char *name, hid_t stored, hid_t given,
                          const void *value) {
    if (H5Aexists_by_name(file, path, name, H5P_DEFAULT) > 0)
        H5Adelete_by_name(file, path, name, H5P_DEFAULT);
    const hid_t handle = H5Acreate_by_name(file, path, name, stored, H5Screate(H5S_SCALAR),
                                           H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    cr_assert(H5Awrite(handle, given, value) >= 0 && H5Aclose(handle) >= 0);
}

static void set_number(const char *path, const char *name, hid_t type, double value) {
    set_attribute(path, name, type, H5T_NATIVE_DOUBLE, &value);
}

static void set_string(const char *name, const char *value, bool variable) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, variable ? H5T_VARIABLE : strlen(value));
    set_attribute("/", name, type, type, variable ? (const void *)&value : value);
}

static void add_group(const char *path) {
    cr_assert(H5Gclose(H5Gcreate2(file, path, with_parents(), H5P_DEFAULT, H5P_DEFAULT)) >= 0);
}

static void add_typed(const char *path, hid_t stored, hid_t given, hid_t space,
                      const void *values) {
    const hid_t handle =
        H5Dcreate2(file, path, stored, space, with_parents(), H5P_DEFAULT, H5P_DEFAULT);
    cr_assert((!values || H5Dwrite(handle, given, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0) &&
              H5Dclose(handle) >= 0);
}

static void add_dataset(const char *path, hid_t type, hsize_t count, const double *values) {
    add_typed(path, type, H5T_NATIVE_DOUBLE, H5Screate_simple(1, &count, NULL), values);
}

/* A negative shape is left out. */
static void add_constant(const char *path, double value, double shape) {
    add_group(path);
    set_number(path, "value", H5T_IEEE_F64LE, value);
    if (shape >= 0)
        set_number(path, "shape", H5T_STD_U64LE, shape);
}

static void begin_file(void) {
    file = H5Fcreate("p.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    set_string("openPMD", "1.0.0", false);
    set_string("basePath", "/data/%T/", true);
    set_string("particlesPath", "particles/", false);
}

static const char *end_file(void) {
    cr_assert(H5Fclose(file) >= 0);
    return config(
        "{" LINE
        ", 'species': [{'name': 'p', 'source': {'file': 'p.h5'}}], 'deposits': [{'name': 'n'}]}");
}

Test(openpmd_sources, nothing_is_weighted_twice) {
    for (int macro = 0; macro <= 1; macro++) {
        begin_file();
        add_dataset(E "position/x", H5T_IEEE_F32BE, NUMBERS(1));
        add_dataset(E "weighting", H5T_IEEE_F64LE, NUMBERS(10));
        add_dataset(E "momentum/x", H5T_IEEE_F64LE, NUMBERS(macro ? 20 : 2));
        add_constant(E "mass", 1, 1);
        add_constant(E "charge", macro ? 300 : 3, 1);
        for (const char *const *record = WORDS(E "momentum", E "charge", E "weighting"); *record;
             record++) {
            set_number(*record, "macroWeighted", H5T_STD_U8LE, macro);
            set_number(*record, "weightingPower", H5T_IEEE_F32LE,
                       strstr(*record, "charge") ? 2 : 1);
        }
        const Run *run = deposit(end_file(), WORDS("deposits.0.value=['mass*ux', 'charge']"));
        REQUIRE_NUMBERS(result(run, "n_0"), 0, 0, 20, 0, 0);
        REQUIRE_NUMBERS(result(run, "n_1"), 0, 0, 30, 0, 0);
    }
}

Test(openpmd_sources, two_units_in_one_position) {
    begin_file();
    add_dataset(E "position/x", H5T_IEEE_F32LE, NUMBERS(.25));
    set_number(E "position/x", "unitSI", H5T_IEEE_F64LE, 2e-6);
    add_dataset(E "positionOffset/x", H5T_STD_I32LE, NUMBERS(3));
    set_number(E "positionOffset/x", "unitSI", H5T_IEEE_F64LE, 1e-6);
    const Run *run = deposit(end_file(), WORDS("precision='float64'", "deposits.0.value='x'",
                                               "deposits.0.reduce='max'"));
    REQUIRE_NUMBERS(result(run, "n"), 1e-15, 3.5e-6, NAN, NAN, NAN);
}

Test(openpmd_sources, constants_with_wrong_or_missing_shapes) {
    begin_file();
    add_constant(E "position/x", 1, 99);
    add_constant(E "positionOffset/x", 1, -1);
    add_constant(E "charge", 2, 1);
    add_dataset(E "spin/z", H5T_STD_I8LE, NUMBERS(1, 2, 4));
    add_dataset(E "particlePatches/numParticles", H5T_STD_U64LE, NUMBERS(3));
    REQUIRE_NUMBERS(
        result(deposit_on_cpu(end_file(), WORDS("deposits.0.value='charge*spin_z'")), "n"), 0, 0, 0,
        14, 0);
}

Test(openpmd_sources, empty_species) {
    begin_file();
    add_typed("/data/7/particles/null/position/x", H5T_IEEE_F64LE, 0, H5Screate(H5S_NULL), NULL);
    add_dataset("/data/7/particles/zero/position/x", H5T_IEEE_F64LE, 0, NULL);
    add_constant("/data/7/particles/constant/position/x", 1, 0);
    add_group("/data/7/particles/bare");
    const char *name = end_file();
    for (const char *const *species = WORDS("null", "zero", "constant", "bare"); *species;
         species++) {
        const Run *run = deposit_on_cpu(
            name, WORDS(text("species.0.source.species='%s'", *species), "output.particles=true"));
        REQUIRE_NUMBERS(result(run, "n"), 0, 0, 0, 0, 0);
    }
    refused(name, NULL, "species.0.source.species|bare, constant, null, zero");
    refused(name, WORDS("species.0.source.species='zeros'"), "did you mean 'zero'");
}

Test(openpmd_sources, iterations_and_paths_as_written) {
    begin_file();
    set_string("basePath", "/runs/%T/", false);
    set_string("particlesPath", "my/dots/", true);
    add_dataset("/runs/9/my/dots/e/position/x", H5T_IEEE_F64LE, NUMBERS(1));
    add_dataset("/runs/0010/my/dots/e/position/x", H5T_IEEE_F64LE, NUMBERS(2));
    add_group("/runs/0");
    const char *name = end_file();
    REQUIRE_NUMBERS(result(deposit_on_cpu(name, NULL), "n"), 0, 0, 0, 1, 0);
    REQUIRE_NUMBERS(result(deposit_on_cpu(name, WORDS("species.0.source.iteration=9")), "n"), 0, 0,
                    1, 0, 0);
    refused(name, WORDS("species.0.source.iteration=8"), "source.iteration|0, 0010, 9");
    refused(name, WORDS("species.0.source.iteration=0"), "no particles");
}

Test(openpmd_sources, large_ids_keep_their_order) {
    const uint64_t ids[] = {(1ULL << 63) + 2, (1ULL << 63) + 1};
    begin_file();
    add_dataset(E "position/x", H5T_IEEE_F64LE, NUMBERS(2, 1));
    add_typed(E "id", H5T_STD_U64LE, H5T_NATIVE_UINT64, H5Screate_simple(1, (hsize_t[]){2}, NULL),
              ids);
    const Run *run = deposit_on_cpu(end_file(), WORDS("output.particles=true"));
    REQUIRE_NUMBERS(result(run, "/data/0/particles/p/position/x"), 0, 1, 2);
}

Test(openpmd_sources, faulty_and_foreign_files) {
    begin_file();
    add_dataset(E "position/x", H5T_IEEE_F64LE, NUMBERS(1, NAN));
    add_dataset(E "charge", H5T_IEEE_F64LE, NUMBERS(1));
    add_dataset(E "momentum/x", H5T_IEEE_F64LE, NUMBERS(1, 1));
    add_typed(E "label", H5T_C_S1, H5T_C_S1, H5Screate_simple(1, (hsize_t[]){2}, NULL), "ab");
    const char *name = end_file();
    refused(name, NULL, "particle index 1 of species 'p'|p.h5");
    refused(name, WORDS("deposits.0.value='charge'"), "p.h5|charge has 1 entries|2 particles");
    refused(name, WORDS("deposits.0.value='label'"), "p.h5|cannot read label");
    refused(name, WORDS("deposits.0.value='ux'"), "species.0.mass");
    cr_assert(truncate("p.h5", 1500) == 0);
    refused(name, NULL, "p.h5|cut short");
    begin_file();
    set_string("openPMD", "2.0.0", false);
    refused(end_file(), NULL, "BeamPhysics|not available in this version");
    begin_file();
    H5Adelete(file, "openPMD");
    refused(end_file(), NULL, "plain HDF5|not available in this version");
}
