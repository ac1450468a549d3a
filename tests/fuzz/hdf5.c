/* The input is a list of edits to a small openPMD file or snapshot. The result is always sound
 * HDF5, so that it is the readers' own logic which meets odd shapes, types, links and attributes.
 */
#include <math.h>
#include <string.h>

#include "runtime/names.h"
#include "app/h5.h"
#include "h5_reading.h"

typedef struct editor {
    context *ctx;
    const uint8_t *next, *end;
    bool is_snapshot;
    hid_t file, with_parents;
} editor;

static int choose(editor *with, int choices) {
    return with->next < with->end ? *with->next++ % choices : 0;
}

static const char *choose_word(editor *with, const char *const *words) {
    return words[choose(with, names_count(words))];
}

static const char *choose_path(editor *with) {
    if (with->is_snapshot)
        return choose_word(with, NAMES("/PartType0/Coordinates", "/PartType0/Masses", "/Header",
                                       "/PartType0/ParticleIDs", "/PartType0/Velocities",
                                       "/PartType0/IntCoordinates", "/PartType0/Metals/Iron",
                                       "/PartType0/Metals", "/PartType0", "/PartType63/Mass"));
    return context_format(
        with->ctx, "/data/0/particles/e%s",
        choose_word(with, NAMES("/position/x", "/position", "/positionOffset/x", "/momentum/z",
                                "/weighting", "/weight", "/id", "/charge", "/particleStatus", "",
                                "/position/x/deeper", "/particlePatches/offset")));
}

static hid_t choose_type(editor *with, int depth) {
    const hid_t plain[] = {H5T_IEEE_F64LE, H5T_IEEE_F32BE, H5T_STD_U64BE, H5T_STD_I64LE,
                           H5T_STD_U32LE,  H5T_STD_I8LE,   H5T_C_S1};
    const int choice = choose(with, LENGTH_OF(plain) + (depth < 2 ? 2 : 0));
    if (choice < LENGTH_OF(plain))
        return plain[choice];
    const hid_t first = choose_type(with, depth + 1), second = choose_type(with, depth + 1);
    const hsize_t length = (hsize_t)choose(with, 2) * 298 + 2;
    if (choice == LENGTH_OF(plain))
        return h5_own(with->ctx, H5Tarray_create2(first, 1, &length));
    const size_t gap = (size_t)choose(with, 3) + H5Tget_size(first);
    const hid_t pair = h5_own(with->ctx, H5Tcreate(H5T_COMPOUND, gap + H5Tget_size(second)));
    H5Tinsert(pair, "x", 0, first);
    H5Tinsert(pair, "id", gap, second);
    return pair;
}

static hid_t choose_space(editor *with, bool may_be_huge) {
    static const hsize_t lengths[] = {4, 3, 1, 0, 2, 7, 300, 1ULL << 50};
    hsize_t sides[3];
    const int rank = (choose(with, 5) + 1) % 5;
    for (int axis = 0; axis < rank && axis < 3; axis++)
        sides[axis] = lengths[choose(with, LENGTH_OF(lengths) - (axis > 0 || !may_be_huge))];
    return h5_own(with->ctx, rank == 4 ? H5Screate(H5S_NULL) : H5Screate_simple(rank, sides, NULL));
}

/* Unless it is small, it has no storage. */
static void add_dataset(editor *with, const char *path, hid_t type, hid_t space) {
    const hid_t dataset =
        h5_own(with->ctx, H5Dcreate2(with->file, path, type, space, with->with_parents, H5P_DEFAULT,
                                     H5P_DEFAULT));
    const double bytes = (double)H5Sget_simple_extent_npoints(space) * (double)H5Tget_size(type);
    if (bytes < 1e5)
        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                 memset(context_allocate(with->ctx, (size_t)bytes, 1), 0x3f, (size_t)bytes));
}

static void set_attribute(editor *with) {
    static const double numbers[] = {2, 1, 0, -1, 1e300, 0x1p62, NAN, INFINITY};
    const hid_t object = h5_open(with->ctx, with->file, choose(with, 4) ? choose_path(with) : "/");
    const char *name =
        choose_word(with, with->is_snapshot ? NAMES("NumFilesPerSnapshot", "MassTable", "BoxSize")
                                            : NAMES("value", "shape", "unitSI", "unitDimension",
                                                    "macroWeighted", "weightingPower",
                                                    "speciesType", "basePath", "particlesPath"));
    double values[70];
    for (int i = 0, first = choose(with, LENGTH_OF(numbers)); i < LENGTH_OF(values); i++)
        values[i] = numbers[(first + i) % LENGTH_OF(numbers)];
    H5Adelete(object, name);
    if (choose(with, 4) == 3)
        h5_write_string(object, name,
                        choose_word(with, NAMES("electron", "/%T", "", "3", "data/%T/")));
    else
        h5_write_list(object, name, H5T_NATIVE_DOUBLE, (int[]){1, 1, 0, 3, 7, 70}[choose(with, 6)],
                      values);
}

static void edit(editor *with) {
    enum { DATASET, GROUP, LINK, REMOVAL, ATTRIBUTE };
    const int kind = choose(with, ATTRIBUTE + 3);
    if (kind >= ATTRIBUTE) {
        set_attribute(with);
        return;
    }
    const char *path = choose_path(with);
    H5Ldelete(with->file, path, H5P_DEFAULT);
    if (kind == DATASET) {
        const hid_t type = choose_type(with, 0);
        add_dataset(with, path, type, choose_space(with, true));
    }
    if (kind == GROUP)
        h5_own(with->ctx,
               H5Gcreate2(with->file, path, with->with_parents, H5P_DEFAULT, H5P_DEFAULT));
    if (kind == LINK)
        H5Lcreate_soft(choose_path(with), with->file, path, with->with_parents, H5P_DEFAULT);
}

/* It makes so many edits. */
static void write_piece(editor *with, const char *name, int edits) {
    const struct cleanup *mark = with->ctx->cleanups;
    with->file = h5_own(with->ctx, H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    with->with_parents = h5_own(with->ctx, H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(with->with_parents, 1);
    add_dataset(
        with, with->is_snapshot ? "PartType0/Coordinates" : "data/0/particles/e/position/x",
        H5T_IEEE_F32LE,
        h5_own(with->ctx, H5Screate_simple(1 + with->is_snapshot, (hsize_t[]){4, 3}, NULL)));
    if (with->is_snapshot)
        h5_write_double(h5_own(with->ctx, h5_create_group(with->file, "Header")),
                        "NumFilesPerSnapshot", 2);
    else
        h5_write_string(with->file, "openPMD", "1.1.0");
    for (; edits > 0 && with->next < with->end; edits--)
        edit(with);
    context_release_to(with->ctx, mark);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    context ctx = {0};
    editor with = {.ctx = &ctx, .next = data, .end = data + size};
    const char *folder = fuzz_folder(&ctx), *first = context_format(&ctx, "%s/p.0.h5", folder);
    h5_start();
    with.is_snapshot = choose(&with, 2);
    write_piece(&with, first, with.is_snapshot ? choose(&with, 8) : 64);
    if (with.is_snapshot)
        write_piece(&with, context_format(&ctx, "%s/p.1.h5", folder), 64);
    const int parts = read_every_part(first);
    REQUIRE(parts == 1 || size > 1); /* with no edit, the file is sound */
    context_finish(&ctx);
    return 0;
}
