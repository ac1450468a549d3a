/* Root attributes hold the format, the step and the fingerprints. Each array is a dataset with a
 * digest of its own, since HDF5 does not notice damage to data. */
#include "sim/checkpoint.h"

#include <inttypes.h>
#include <unistd.h>

#include "expr/program.h"
#include "sim/fields.h"
#include "sim/fingerprint.h"

enum { FORMAT_VERSION = 1 };

typedef struct transfer {
    context *ctx;
    const simulation *run;
    hid_t file;
    const char *path; /* only when reading */
} transfer;

typedef struct stored_array {
    const char *name;
    hid_t type;
    int64_t count;
    void *data;
} stored_array;

enum { MAX_STATE_ARRAYS = 11, CHECKPOINT_FIELDS = 9 };

typedef struct species_arrays {
    pic_species_state state;
    int count;
    stored_array arrays[MAX_STATE_ARRAYS];
} species_arrays;

static size_t bytes_of(const stored_array *array) {
    return (size_t)array->count * H5Tget_size(array->type);
}

/* Zeroed, because rows that have left are not filled in. */
static void *add_array(context *ctx, species_arrays *to, const mover *of, const char *name,
                       int axis, hid_t type) {
    const int64_t rows = of->species->source.count;
    stored_array *array = &to->arrays[to->count++];
    *array = (stored_array){context_format(ctx, "species%d_%s%d", of->index, name, axis), type,
                            rows, context_allocate_array(ctx, rows, H5Tget_size(type))};
    return array->data ? memset(array->data, 0, bytes_of(array)) : NULL;
}

static bool allocate_state(context *ctx, const mover *of, species_arrays *made) {
    pic_species_state *state = &made->state;
    *made = (species_arrays){0};
    state->alive = add_array(ctx, made, of, "alive", 0, H5T_NATIVE_UINT8);
    for (int axis = 0; axis < of->species->source.settings->grid.dimensions; axis++) {
        state->cell[axis] = add_array(ctx, made, of, "cell", axis, H5T_NATIVE_INT32);
        state->fraction[axis] = add_array(ctx, made, of, "fraction", axis, H5T_NATIVE_DOUBLE);
    }
    for (int i = 0; i < 3; i++)
        state->momentum[i] = add_array(ctx, made, of, "momentum", i, H5T_NATIVE_DOUBLE);
    if (of->programs[PROGRAM_OMEGA])
        state->turn = add_array(ctx, made, of, "turn", 0, H5T_NATIVE_DOUBLE);
    return !ctx->message;
}

/* `index` runs over the components of E, B and J. */
static stored_array field_array(const transfer *with, int index, void *data) {
    return (stored_array){
        context_format(with->ctx, "%c%s", "EBJ"[index / 3], SPACE_AXES[index % 3]),
        H5T_NATIVE_DOUBLE, fields_sample_count(with->run, (pic_field)(index / 3), index % 3), data};
}

/* Each species and each field component in turn, so that the host holds one at a time. */
static bool transfer_all(const transfer *with, bool (*of_species)(const transfer *, int),
                         bool (*of_field)(const transfer *, int)) {
    const pic_setup *setup = &with->run->setup;
    const int fields = setup->solver == PIC_ELECTROMAGNETIC ? CHECKPOINT_FIELDS : 0;
    const struct cleanup *mark = with->ctx->cleanups;
    bool done = true;
    for (int i = 0; i < setup->species_count + fields && done; i++) {
        done = i < setup->species_count ? of_species(with, i)
                                        : of_field(with, i - setup->species_count);
        context_release_to(with->ctx, mark);
    }
    return done;
}

static bool write_word(hid_t object, const char *name, uint64_t word) {
    return h5_write_scalar(object, name, H5T_NATIVE_UINT64, &word);
}

static bool write_array(const transfer *with, stored_array array) {
    const hid_t dataset =
        h5_create_dataset(with->file, array.name, array.type, 1, &array.count, array.data);
    return h5_close(dataset,
                    write_word(dataset, "digest", digest_of_bytes(array.data, bytes_of(&array))));
}

static bool write_species(const transfer *with, int index) {
    species_arrays saved;
    silt_report report = SILT_REPORT();
    if (!allocate_state(with->ctx, &with->run->movers[index], &saved) ||
        !core_succeeded(with->ctx, pic_species_save(with->run->core, index, &saved.state, &report),
                        &report))
        return false;
    for (int i = 0; i < saved.count; i++)
        if (!write_array(with, saved.arrays[i]))
            return false;
    return true;
}

static bool write_field(const transfer *with, int index) {
    double *values = fields_read(with->ctx, with->run, (pic_field)(index / 3), index % 3);
    return values && write_array(with, field_array(with, index, values));
}

static bool fill_checkpoint(context *ctx, hid_t file, const void *contents) {
    const simulation *run = contents;
    for (int i = 0; i < run->fingerprint_count; i++)
        if (!write_word(file, run->fingerprints[i].key, run->fingerprints[i].digest))
            return false;
    return write_word(file, "siltCheckpoint", FORMAT_VERSION) &&
           h5_write_string(file, "softwareVersion", silt_version()) &&
           write_word(file, "step", (uint64_t)pic_step_number(run->core)) &&
           write_word(file, "gpu", run->work.backend.gpu) &&
           transfer_all(&(transfer){ctx, run, file, NULL}, write_species, write_field);
}

bool checkpoint_write(context *ctx, simulation *run, const output_folder *folder) {
    fingerprints_take(ctx, run);
    const struct cleanup *mark = ctx->cleanups;
    const bool written = output_publish(
        ctx, folder, output_path(ctx, run->work.settings, CHECKPOINT_NAME), fill_checkpoint, run);
    context_release_to(ctx, mark);
    return written;
}

static bool refuse_damaged(const transfer *with, const char *part) {
    return REFUSE(with->ctx,
                  "--resume: %s is damaged or no checkpoint (cannot read %s); restore it "
                  "from a copy, or start again with --overwrite",
                  with->path, part);
}

static bool read_word(const transfer *with, hid_t object, const char *name, uint64_t *word) {
    const hid_t attribute = h5_own(with->ctx, H5Aopen(object, name, H5P_DEFAULT));
    return (H5Sget_simple_extent_npoints(h5_own(with->ctx, H5Aget_space(attribute))) == 1 &&
            H5Aread(attribute, H5T_NATIVE_UINT64, word) >= 0) ||
           refuse_damaged(with, name);
}

static bool read_array(const transfer *with, stored_array array) {
    const hid_t dataset = h5_open(with->ctx, with->file, array.name);
    uint64_t digest = 0;
    return (H5Sget_simple_extent_npoints(h5_own(with->ctx, H5Dget_space(dataset))) == array.count &&
            H5Dread(dataset, array.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.data) >= 0 &&
            read_word(with, dataset, "digest", &digest) &&
            digest == digest_of_bytes(array.data, bytes_of(&array))) ||
           refuse_damaged(with, array.name);
}

static bool read_species(const transfer *with, int index) {
    const mover *of = &with->run->movers[index];
    const double *weights =
        program_values(with->ctx, of->start[START_WEIGHT], of->species->source.count);
    species_arrays saved;
    if (!weights || !allocate_state(with->ctx, of, &saved))
        return false;
    for (int i = 0; i < saved.count; i++)
        if (!read_array(with, saved.arrays[i]))
            return false;
    silt_report report = SILT_REPORT();
    return core_succeeded(
        with->ctx, pic_species_restore(with->run->core, index, &saved.state, weights, &report),
        &report);
}

static bool read_field(const transfer *with, int index) {
    stored_array array = field_array(with, index, NULL);
    array.data = context_allocate_array(with->ctx, array.count, sizeof(double));
    silt_report report = SILT_REPORT();
    return array.data && read_array(with, array) &&
           core_succeeded(with->ctx,
                          pic_field_write(with->run->core, (pic_field)(index / 3), index % 3,
                                          array.data, &report),
                          &report);
}

static bool check_same_physics(const transfer *with) {
    const fingerprint *all = with->run->fingerprints;
    for (const fingerprint *next = all; next < all + with->run->fingerprint_count; next++) {
        uint64_t digest = 0;
        if (!read_word(with, with->file, next->key, &digest))
            return false;
        if (digest != next->digest)
            return REFUSE(
                with->ctx,
                "--resume: %s changed since %s was written; only time.steps, deposits and "
                "output may change. Undo it, or start again with --overwrite",
                next->key, with->path);
    }
    return true;
}

static bool read_header(const transfer *with, uint64_t *step) {
    const job *work = &with->run->work;
    uint64_t version = 0, gpu = 0;
    if (!read_word(with, with->file, "siltCheckpoint", &version))
        return false;
    if (version != FORMAT_VERSION)
        return REFUSE(with->ctx,
                      "--resume: %s has format version %" PRIu64 ", and this Silt reads %d; resume "
                      "with the Silt that wrote it",
                      with->path, version, FORMAT_VERSION);
    if (!check_same_physics(with) || !read_word(with, with->file, "step", step) ||
        !read_word(with, with->file, "gpu", &gpu))
        return false;
    if (*step > (uint64_t)work->settings->steps)
        return REFUSE(with->ctx,
                      "time.steps: %s is at step %" PRIu64 " already; give at least that",
                      with->path, *step);
    if (gpu != work->backend.gpu)
        context_warn(with->ctx,
                     "%s was written on the %s, so the last bits may differ from an unbroken run's",
                     with->path, gpu ? "GPU" : "CPU");
    return true;
}

bool checkpoint_require(context *ctx, const config *settings) {
    const char *path = output_path(ctx, settings, CHECKPOINT_NAME);
    return access(path, F_OK) == 0 ||
           REFUSE(ctx,
                  "--resume: there is no %s; give the earlier run's folder with --output, or "
                  "start again with --overwrite and set output.checkpoint_every",
                  path);
}

bool checkpoint_restore(context *ctx, simulation *run) {
    if (!checkpoint_require(ctx, run->work.settings))
        return false;
    fingerprints_take(ctx, run);
    const struct cleanup *mark = ctx->cleanups;
    const char *path = output_path(ctx, run->work.settings, CHECKPOINT_NAME);
    const transfer with = {ctx, run, h5_own(ctx, H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT)), path};
    uint64_t step = 0;
    silt_report report = SILT_REPORT();
    const bool restored =
        (with.file >= 0 || refuse_damaged(&with, "it as HDF5")) && read_header(&with, &step) &&
        transfer_all(&with, read_species, read_field) &&
        core_succeeded(ctx, pic_resume(run->core, (int64_t)step, &report), &report);
    context_release_to(ctx, mark);
    return restored;
}
