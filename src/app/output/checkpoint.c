/* Root attributes hold the format, the step and the fingerprints. Each array is a dataset with a
 * digest of its own, since HDF5 does not notice damage to data.
 *
 * The dataset "flows" has the words of a pic_flows, and "layers" those of any matched layers.
 * A saved field has a dataset for each component.
 * Species N has two, of 64-bit words: speciesN has the pic_rows of its living particles, and
 * speciesN_header its scales and its attributes' keys. */
#include "app/output/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "app/output/fingerprint.h"

enum { CHECKPOINT_VERSION = 2, WORD = sizeof(uint64_t) };

typedef struct checkpoint {
    context *ctx;
    const simulation *run;
    hid_t file;
    const char *path; /* this and the rest only when reading */
    uint64_t version, step;
} checkpoint;

typedef struct stored_array {
    const char *name;
    hid_t type;
    int64_t count;         /* on all ranks */
    row_range held, owned; /* this rank holds the first, and writes the second */
    void *data;
} stored_array;

typedef struct species_header {
    pic_scales scales;
    uint64_t keys[]; /* from attribute 1 on */
} species_header;

enum { HEADER_WORDS = sizeof(species_header) / WORD };

static row_range times(row_range range, int64_t factor) {
    return (row_range){range.first * factor, range.count * factor};
}

static uint64_t digest_of_array(context *ctx, const stored_array *array) {
    return digest_of_parts(ctx, array->data, array->owned, H5Tget_size(array->type));
}

static stored_array field_array(const checkpoint *with, const pic_field *of, int component) {
    const pic_setup *setup = &with->run->setup;
    const pic_layout layout = pic_field_layout(setup, of->name, component);
    const row_range held = times(layout.planes, layout.plane_samples);
    return (stored_array){
        context_format(with->ctx, "%s%s", of->name, of->vector ? SPACE_AXES[component] : ""),
        H5T_NATIVE_DOUBLE,
        layout.samples[0] * layout.plane_samples,
        held,
        fields_are_written_here(setup) ? held : (row_range){0, 0},
        context_allocate_array(with->ctx, held.count, sizeof(double))};
}

static const char *species_name(const checkpoint *with, int index, const char *ending) {
    return context_format(with->ctx, "species%d%s", index, ending);
}

static stored_array header_array(const checkpoint *with, int index, int64_t words) {
    return (stored_array){species_name(with, index, "_header"),
                          H5T_NATIVE_UINT64,
                          words,
                          {0, words},
                          {0, ranks_leading() ? words : 0},
                          context_allocate(with->ctx, (size_t)words, WORD)};
}

static stored_array flows_array(pic_flows *flows) {
    const int64_t words = sizeof *flows / WORD;
    return (stored_array){
        "flows", H5T_NATIVE_UINT64, words, {0, words}, {0, ranks_leading() ? words : 0}, flows};
}

static stored_array layers_array(const checkpoint *with, pic_words_held layers) {
    return (stored_array){"layers",
                          H5T_NATIVE_UINT64,
                          layers.count,
                          layers.held,
                          fields_are_written_here(&with->run->setup) ? layers.held
                                                                     : (row_range){0, 0},
                          context_allocate_array(with->ctx, layers.held.count, WORD)};
}

static stored_array rows_array(const checkpoint *with, int index, const pic_state *state,
                               int64_t first, int64_t total) {
    const int64_t width = (int64_t)state->row_bytes / WORD;
    const row_range held = times((row_range){first, state->count}, width);
    return (stored_array){
        species_name(with, index, ""), H5T_NATIVE_UINT64, total * width, held, held, state->rows};
}

/* Each species and each field component in turn, so that the host holds one at a time. */
static bool for_each_part(const checkpoint *with,
                          bool (*of_species)(const checkpoint *, const moving_species *),
                          bool (*of_field)(const checkpoint *, const pic_field *, int)) {
    const pic_field_set set = pic_fields_of(&with->run->setup);
    const struct cleanup *mark = with->ctx->cleanups;
    for (int s = 0; s < with->run->setup.species_count; s++) {
        TRY(of_species(with, &with->run->species[s]));
        context_release_to(with->ctx, mark);
    }
    for (const pic_field *next = set.fields; next->name; next++)
        for (int component = 0; next->saved && component < (next->vector ? 3 : 1); component++) {
            TRY(of_field(with, next, component));
            context_release_to(with->ctx, mark);
        }
    return true;
}

/* ---- Writing ---- */

static bool write_word(hid_t object, const char *name, uint64_t word) {
    return h5_write_scalar(object, name, H5T_NATIVE_UINT64, &word);
}

static bool write_array(const checkpoint *with, stored_array array) {
    const uint64_t digest = digest_of_array(with->ctx, &array);
    const hid_t dataset = h5_create_dataset(with->ctx, with->file, array.name, array.type, 1,
                                            &array.count, array.owned, array.data);
    return h5_close(dataset, write_word(dataset, "digest", digest));
}

static bool write_species(const checkpoint *with, const moving_species *of) {
    const stored_array first = header_array(with, of->index, HEADER_WORDS + of->last_attribute);
    species_header *header = first.data;
    pic_state state;
    int64_t total;
    TRY(pic_save(with->run->core, of->index, &state));
    row_range own = {0, state.count};
    header->scales = state.scales;
    for (int k = 1; k <= of->last_attribute; k++)
        header->keys[k - 1] = of->attributes[k].key;
    return ranks_line_up(with->ctx, &own, &total) && write_array(with, first) &&
           write_array(with, rows_array(with, of->index, &state, own.first, total));
}

static bool write_field(const checkpoint *with, const pic_field *of, int component) {
    const stored_array array = field_array(with, of, component);
    return array.data && pic_field_read(with->run->core, of->name, component, array.data) &&
           write_array(with, array);
}

static bool write_layers(const checkpoint *with) {
    const pic_words_held layers = pic_layer_words(with->run->core);
    if (layers.count == 0)
        return true;
    const stored_array array = layers_array(with, layers);
    return array.data && pic_copy_layers(with->run->core, array.data, false) &&
           write_array(with, array);
}

static bool fill_checkpoint(context *ctx, hid_t file, const void *contents) {
    const simulation *run = contents;
    const checkpoint with = {.ctx = ctx, .run = run, .file = file};
    pic_flows flows;
    for (const fingerprint *next = run->fingerprints; next; next = next->next)
        TRY(write_word(file, next->key, next->digest));
    return write_word(file, "siltCheckpoint", CHECKPOINT_VERSION) &&
           h5_write_string(file, "softwareVersion", silt_version()) &&
           write_word(file, "firstScheme", run->setup.first_scheme) &&
           write_word(file, "step", (uint64_t)pic_step_number(run->core)) &&
           write_word(file, "gpu", run->work.device.gpu) && pic_read_flows(run->core, &flows) &&
           write_array(&with, flows_array(&flows)) &&
           for_each_part(&with, write_species, write_field) && write_layers(&with);
}

bool checkpoint_write(context *ctx, const simulation *run, output_folder *folder) {
    const struct cleanup *mark = ctx->cleanups;
    const bool written =
        output_publish(ctx, folder, context_format(ctx, "%s/" CHECKPOINT_NAME, folder->directory),
                       fill_checkpoint, run);
    context_release_to(ctx, mark);
    return written;
}

/* ---- Reading ---- */

static bool refuse_damaged(const checkpoint *with, const char *part) {
    return REFUSE(with->ctx,
                  "--resume: %s is damaged or no checkpoint (cannot read %s); restore it "
                  "from a copy, or start again with --overwrite",
                  with->path, part);
}

static bool read_word(const checkpoint *with, hid_t object, const char *name, uint64_t *word) {
    const hid_t stored = h5_own(with->ctx, H5Aopen(object, name, H5P_DEFAULT));
    return (H5Sget_simple_extent_npoints(h5_own(with->ctx, H5Aget_space(stored))) == 1 &&
            H5Aread(stored, H5T_NATIVE_UINT64, word) >= 0) ||
           refuse_damaged(with, name);
}

/* Negative unless the dataset is a list of numbers of up to 8 bytes that fits in the file. */
static int64_t length_of(const checkpoint *with, const char *name) {
    const hid_t space = h5_own(with->ctx, H5Dget_space(h5_open(with->ctx, with->file, name)));
    const int64_t length = H5Sget_simple_extent_npoints(space);
    hsize_t bytes = 0;
    return H5Sget_simple_extent_ndims(space) == 1 && H5Fget_filesize(with->file, &bytes) >= 0 &&
                   (hsize_t)length <= bytes
               ? length
               : -1;
}

static bool read_array(const checkpoint *with, stored_array array) {
    const hid_t dataset = h5_open(with->ctx, with->file, array.name);
    uint64_t digest = 0;
    return array.data && ((length_of(with, array.name) == array.count &&
                           h5_read_planes(dataset, array.type, array.held, array.data) &&
                           read_word(with, dataset, "digest", &digest) &&
                           digest == digest_of_array(with->ctx, &array)) ||
                          refuse_damaged(with, array.name));
}

static bool read_field(const checkpoint *with, const pic_field *of, int component) {
    const stored_array array = field_array(with, of, component);
    return read_array(with, array) &&
           pic_field_write(with->run->core, of->name, component, array.data);
}

static bool read_layers(const checkpoint *with) {
    const pic_words_held layers = pic_layer_words(with->run->core);
    if (layers.count == 0)
        return true;
    const stored_array array = layers_array(with, layers);
    return read_array(with, array) && pic_copy_layers(with->run->core, array.data, true);
}

/* A rank's share of the particles, with the attributes that the run which saved them had. */
typedef struct saved_species {
    pic_state state;
    int64_t key_count;
    const uint64_t *keys;
} saved_species;

static bool allocate_rows(context *ctx, pic_state *state, int64_t count, int64_t last_attribute) {
    state->count = count;
    state->row_bytes = sizeof(pic_row) + (size_t)(last_attribute + 1) * WORD;
    state->rows = context_allocate_array(ctx, count, state->row_bytes);
    return state->rows != NULL;
}

static bool read_format_2(const checkpoint *with, const moving_species *of, saved_species *saved) {
    const char *name = species_name(with, of->index, "");
    const int64_t header_words = length_of(with, species_name(with, of->index, "_header"));
    const int64_t words = length_of(with, name);
    if (header_words < HEADER_WORDS || words < 0)
        return refuse_damaged(with, name);
    const stored_array first = header_array(with, of->index, header_words);
    const species_header *header = first.data;
    TRY(read_array(with, first));
    *saved = (saved_species){{.scales = header->scales}, header_words - HEADER_WORDS, header->keys};
    const int64_t total = words / ((int64_t)sizeof(pic_row) / WORD + 1 + saved->key_count);
    const row_range share = ranks_share(total, ranks_self());
    return allocate_rows(with->ctx, &saved->state, share.count, saved->key_count) &&
           read_array(with, rows_array(with, of->index, &saved->state, share.first, total));
}

/* NULL after an error. */
static void *read_by_source_row(const checkpoint *with, const moving_species *of, const char *name,
                                int axis, hid_t type) {
    const source *from = &of->species->source;
    const stored_array array = {
        context_format(with->ctx, "species%d_%s%d", of->index, name, axis),
        type,
        from->count,
        from->held,
        from->held,
        context_allocate_array(with->ctx, from->held.count, H5Tget_size(type))};
    return read_array(with, array) ? array.data : NULL;
}

/* Format 1 has an entry for each row of the source, alive or not, and neither weights nor any
 * attribute but the phase. */
static bool read_format_1(const checkpoint *with, const moving_species *of, saved_species *saved) {
    static const uint64_t phase_key = 0;
    const silt_grid *grid = &with->run->setup.grid;
    const row_range held = of->species->source.held;
    const bool turns = of->programs[PIC_OMEGA] != NULL;
    const double *weights = program_values(with->ctx, of->start[START_WEIGHT], held.count);
    const uint8_t *alive = read_by_source_row(with, of, "alive", 0, H5T_NATIVE_UINT8);
    const double *phases =
        turns ? read_by_source_row(with, of, "turn", 0, H5T_NATIVE_DOUBLE) : NULL;
    const double *fractions[3] = {0}, *momenta[3];
    const int32_t *cells[3] = {0};
    for (int a = 0; a < grid->dimensions; a++) {
        cells[a] = read_by_source_row(with, of, "cell", a, H5T_NATIVE_INT32);
        fractions[a] = read_by_source_row(with, of, "fraction", a, H5T_NATIVE_DOUBLE);
        TRY(cells[a] && fractions[a]);
    }
    for (int i = 0; i < 3; i++)
        TRY(momenta[i] = read_by_source_row(with, of, "momentum", i, H5T_NATIVE_DOUBLE));
    pic_state *state = &saved->state;
    *saved = (saved_species){pic_empty_state(with->run->core, of->index), turns, &phase_key};
    TRY(weights && alive && (phases || !turns) &&
        allocate_rows(with->ctx, state, held.count, turns));
    state->count = 0;
    for (int64_t i = 0; i < held.count; i++) {
        if (!alive[i])
            continue;
        pic_row *row = pic_row_at(state, state->count++);
        *row = (pic_row){.momentum = {momenta[0][i], momenta[1][i], momenta[2][i]},
                         .weight = weights[i] == 0 ? 0 : weights[i] / state->scales.weight};
        for (int a = 0; a < grid->dimensions; a++) {
            row->cell = row->cell * grid->axes[a].cells + cells[a][i];
            row->fraction[a] = fractions[a][i];
        }
        row->attributes[0] = (uint64_t)(held.first + i);
        if (turns)
            row->attributes[1] = silt_double_bits(phases[i]);
    }
    return true;
}

/* The rank that holds the source's row which a particle started from. */
static int holder_of(const void *record, const void *data) {
    const uint64_t id = ((const pic_row *)record)->attributes[0];
    int rank = 0;
    for (int above = ranks_count(); above - rank > 1;) {
        const int middle = rank + (above - rank) / 2;
        if ((uint64_t)ranks_share(((const source *)data)->count, middle).first <= id)
            rank = middle;
        else
            above = middle;
    }
    return rank;
}

/* 0 if it was not saved. */
static int saved_number(const saved_species *saved, uint64_t key) {
    int number = (int)saved->key_count;
    while (number > 0 && saved->keys[number - 1] != key)
        number--;
    return number;
}

static bool take_from_source(const checkpoint *with, const moving_species *of, int number,
                             const pic_state *into) {
    const row_range held = of->species->source.held;
    if (source_grows(&of->species->source))
        return REFUSE(with->ctx,
                      "--resume: the output reads a column of species '%s' that %s does not hold, "
                      "such as `id` or a coordinate that the grid lacks; leave that out",
                      of->species->config->name, with->path);
    const node *tree = of->attributes[number].start;
    const double *values = tree ? program_values(with->ctx, tree, held.count) : NULL;
    for (int64_t i = 0; i < into->count; i++) {
        pic_row *row = pic_row_at(into, i);
        const uint64_t place = row->attributes[0] - (uint64_t)held.first;
        if (!values || place >= (uint64_t)held.count)
            return refuse_damaged(with, "a particle's attributes");
        memcpy(&row->attributes[number], &values[place], WORD);
    }
    return true;
}

/* A resumed run's output may read other columns than the first run's did. */
static bool match_attributes(const checkpoint *with, const moving_species *of,
                             saved_species *saved) {
    bool same = saved->key_count == of->last_attribute;
    for (int k = 1; k <= of->last_attribute && same; k++)
        same = saved->keys[k - 1] == of->attributes[k].key;
    if (same)
        return true;
    pic_state had = saved->state;
    TRY((!ranks_several() || ranks_route(with->ctx, &had.rows, &had.count, had.row_bytes, holder_of,
                                         &of->species->source)) &&
        allocate_rows(with->ctx, &saved->state, had.count, of->last_attribute));
    for (int64_t i = 0; i < had.count; i++)
        memcpy(pic_row_at(&saved->state, i), pic_row_at(&had, i), sizeof(pic_row) + WORD);
    for (int k = 1; k <= of->last_attribute; k++) {
        const int number = saved_number(saved, of->attributes[k].key);
        TRY(number > 0 || take_from_source(with, of, k, &saved->state));
        for (int64_t i = 0; i < had.count && number > 0; i++)
            pic_row_at(&saved->state, i)->attributes[k] = pic_row_at(&had, i)->attributes[number];
    }
    return true;
}

static bool read_species(const checkpoint *with, const moving_species *of) {
    saved_species saved = {0};
    return (with->version == 1 ? read_format_1 : read_format_2)(with, of, &saved) &&
           match_attributes(with, of, &saved) &&
           pic_restore(with->run->core, of->index, &saved.state);
}

static bool check_same_physics(const checkpoint *with) {
    for (const fingerprint *next = with->run->fingerprints; next; next = next->next) {
        uint64_t digest = 0;
        TRY((next->optional && H5Aexists(with->file, next->key) == 0) ||
            read_word(with, with->file, next->key, &digest));
        if (digest != next->digest)
            return REFUSE(
                with->ctx,
                "--resume: %s changed since %s was written; only time.steps, deposits and "
                "output may change. Undo it, or start again with --overwrite",
                next->key, with->path);
    }
    return true;
}

static bool read_header(checkpoint *with) {
    TRY(read_word(with, with->file, "siltCheckpoint", &with->version));
    if (with->version < 1 || with->version > CHECKPOINT_VERSION)
        return REFUSE(with->ctx,
                      "--resume: %s has format version %" PRIu64 ", and this Silt reads 1 to %d; "
                      "resume with the Silt that wrote it",
                      with->path, with->version, CHECKPOINT_VERSION);
    TRY(check_same_physics(with) && read_word(with, with->file, "step", &with->step));
    return with->step <= (uint64_t)with->run->work.settings->steps ||
           REFUSE(with->ctx, "time.steps: %s is at step %" PRIu64 " already; give at least that",
                  with->path, with->step);
}

static bool check_device(const checkpoint *with) {
    uint64_t gpu = 0;
    TRY(read_word(with, with->file, "gpu", &gpu));
    if (gpu != with->run->work.device.gpu)
        context_warn(with->ctx,
                     "%s was written on the %s, so the last bits may differ from an unbroken run's",
                     with->path, gpu ? "GPU" : "CPU");
    return true;
}

/* Compares the fingerprints that have been taken so far. */
static bool open_checkpoint(checkpoint *with) {
    with->path = output_path(with->ctx, with->run->work.settings, CHECKPOINT_NAME);
    if (access(with->path, R_OK) != 0)
        return errno == ENOENT
                   ? REFUSE(with->ctx,
                            "--resume: there is no %s; give the earlier run's folder with "
                            "--output, or start again with --overwrite and set "
                            "output.checkpoint_every",
                            with->path)
                   : REFUSE(with->ctx, "--resume: cannot read %s: %s", with->path, strerror(errno));
    with->file = h5_own(with->ctx, H5Fopen(with->path, H5F_ACC_RDONLY, H5P_DEFAULT));
    return (with->file >= 0 || refuse_damaged(with, "it as HDF5")) && read_header(with);
}

/* With walls, the first scheme cancelled all initial charge, whatever self_field said. */
void checkpoint_lend_defaults(config *settings) {
    context trial = {0};
    pic_setup *setup = &settings->setup;
    checkpoint with = {.ctx = &trial, .path = output_path(&trial, settings, CHECKPOINT_NAME)};
    uint64_t float64 = 0, relativistic = 0, first_scheme = 1;
    with.file = h5_own(&trial, H5Fopen(with.path, H5F_ACC_RDONLY, H5P_DEFAULT));
    if (with.file >= 0 && read_word(&with, with.file, "siltCheckpoint", &with.version) &&
        read_word(&with, with.file, "precision", &float64) &&
        read_word(&with, with.file, "fields.relativistic", &relativistic) &&
        (with.version == 1 || read_word(&with, with.file, "firstScheme", &first_scheme))) {
        setup->float64 = settings->float64 = settings->has_precision ? settings->float64 : float64;
        setup->relativistic = settings->has_relativistic ? setup->relativistic : relativistic;
        setup->first_scheme = first_scheme;
        for (int s = 0; s < settings->species_count && first_scheme; s++)
            settings->species[s].self_field &=
                !pic_has_field_wall(setup, PIC_OPEN) && !pic_has_field_wall(setup, PIC_CONDUCTOR);
    }
    context_discard(&trial);
}

bool checkpoint_require(context *ctx, const simulation *run) {
    const struct cleanup *mark = ctx->cleanups;
    const bool fits = open_checkpoint(&(checkpoint){.ctx = ctx, .run = run});
    context_release_to(ctx, mark);
    return fits;
}

bool checkpoint_restore(context *ctx, const simulation *run) {
    const struct cleanup *mark = ctx->cleanups;
    checkpoint with = {.ctx = ctx, .run = run};
    pic_flows flows = {{{0}}};
    const bool restored = open_checkpoint(&with) && check_device(&with) &&
                          (with.version == 1 || read_array(&with, flows_array(&flows))) &&
                          for_each_part(&with, read_species, read_field) && read_layers(&with) &&
                          pic_resume(run->core, (int64_t)with.step, &flows);
    context_release_to(ctx, mark);
    return restored;
}
