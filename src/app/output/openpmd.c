/* Writes a snapshot as openPMD 1.1.0. */
#include <float.h>
#include <inttypes.h>
#include <time.h>

#include "runtime/names.h"

#include "app/output/snapshot.h"

/* Each float lands at or before the double that it came from. */
bool mesh_narrow(void *numbers, int64_t count, double scale) {
    unsigned char *bytes = numbers;
    for (size_t i = 0; i < (size_t)count; i++) {
        double wide = 0;
        memcpy(&wide, bytes + i * sizeof wide, sizeof wide);
        wide *= scale;
        if (isfinite(wide) && fabs(wide) > FLT_MAX)
            return false;
        const float narrow = (float)wide;
        memcpy(bytes + i * sizeof narrow, &narrow, sizeof narrow);
    }
    return true;
}

/* An unknown unit is written as a pure number. */
static bool write_dimension(hid_t record, unit of, double time_offset) {
    return h5_write_list(record, "unitDimension", H5T_NATIVE_DOUBLE, BASE_UNITS, of.powers) &&
           h5_write_double(record, "timeOffset", time_offset);
}

static bool write_unit_si(hid_t component, unit of) {
    return h5_write_double(component, "unitSI", unit_is_known(of) ? of.in_si : 1);
}

/* openPMD 1.1 gives all axes one unit, a length. Other axes keep the config's numbers. */
static bool axes_are_lengths(const mesh *written) {
    for (int axis = 0; axis < written->grid.dimensions; axis++)
        if (!unit_same_dimension(written->axis_units[axis], unit_parse("m")))
            return false;
    return true;
}

static bool write_geometry(context *ctx, hid_t record, const mesh *written) {
    const grid_config *grid = written->deposit->grid;
    const bool lengths = axes_are_lengths(written);
    const double unit_si = lengths ? written->axis_units[0].in_si : 1;
    double spacing[3], offset[3];
    const char *labels[3], *units[3];
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const silt_axis *along = &written->grid.axes[axis];
        const double factor = lengths ? written->axis_units[axis].in_si / unit_si : 1;
        const int like = lengths && factor != 1 ? 0 : axis;
        spacing[axis] = (along->upper - along->lower) / (double)along->cells * factor;
        offset[axis] = along->lower * factor;
        labels[axis] = grid->coordinates[axis].text;
        units[axis] =
            grid->units[like] ? grid->units[like] : unit_format(ctx, written->axis_units[like]);
    }
    return h5_write_string(record, "geometry", grid->modes > 0 ? "thetaMode" : "cartesian") &&
           (grid->modes == 0 || h5_write_string(record, "geometryParameters",
                                                context_format(ctx, "m=%d;imag=+", grid->modes))) &&
           h5_write_string(record, "dataOrder", "C") &&
           h5_write_strings(record, "axisLabels", grid->dimensions, labels) &&
           h5_write_strings(record, "axisUnits", grid->dimensions, units) &&
           h5_write_list(record, "gridSpacing", H5T_NATIVE_DOUBLE, grid->dimensions, spacing) &&
           h5_write_list(record, "gridGlobalOffset", H5T_NATIVE_DOUBLE, grid->dimensions, offset) &&
           h5_write_double(record, "gridUnitSI", unit_si);
}

static bool write_record_attributes(context *ctx, hid_t record, const mesh *written) {
    const char *label = written->deposit->unit;
    return write_geometry(ctx, record, written) &&
           write_dimension(record, written->unit, written->time_offset) &&
           h5_write_string(record, "unitLabel", label ? label : unit_format(ctx, written->unit));
}

static hid_t element_type(silt_type type) {
    return type == SILT_FLOAT32   ? H5T_NATIVE_FLOAT
           : type == SILT_FLOAT64 ? H5T_NATIVE_DOUBLE
                                  : H5T_NATIVE_INT64;
}

static mesh_part part_holding(const mesh *written, void *data) {
    mesh_part part = {.data = data};
    for (int axis = 0; axis < written->grid.dimensions; axis++)
        part.position[axis] = written->grid.axes[axis].centering == SILT_CELL ? 0.5 : 0;
    return part;
}

static bool write_dataset(context *ctx, hid_t parent, const char *name, const mesh *written,
                          hid_t type, mesh_part part, bool is_record) {
    const int dimensions = written->grid.dimensions;
    const grid_config *grid = written->deposit->grid;
    const int64_t by_term[3] = {grid_terms(grid), written->shape[0], written->shape[1]};
    const int terms = grid->modes > 0;
    const hid_t dataset = h5_create_cut_dataset(
        ctx, parent, name, type, terms + dimensions, terms ? by_term : written->shape,
        (h5_cut){terms + written->cut.axis, written->cut.planes}, part.data);
    return h5_close(dataset, write_unit_si(dataset, written->unit) &&
                                 h5_write_list(dataset, "position", H5T_NATIVE_DOUBLE, dimensions,
                                               part.position) &&
                                 (!is_record || write_record_attributes(ctx, dataset, written)));
}

/* Copies some neighbouring components, with the terms of any modes outermost. That is far faster
 * than having HDF5 pick the elements out with a strided selection. */
static void copy_components(const mesh *written, int first, int count, void *into) {
    const int terms = grid_terms(written->deposit->grid);
    for (int64_t k = 0; k < (int64_t)terms * count; k++) {
        const int64_t term = k / count, c = k % count;
#pragma omp parallel for schedule(static)
        for (int64_t sample = 0; sample < written->samples; sample++) {
            const int64_t from = (sample * terms + term) * written->components + first + c;
            const int64_t to = (term * written->samples + sample) * count + c;
            if (written->type == SILT_FLOAT32)
                ((float *)into)[to] = ((const float *)written->data)[from];
            else
                ((double *)into)[to] = ((const double *)written->data)[from];
        }
    }
}

/* Each dataset takes `count` components, as one element of `type`. */
static bool write_components(context *ctx, hid_t parent, const char *const *names,
                             const mesh *written, hid_t type, int count, bool are_records) {
    const struct cleanup *mark = ctx->cleanups;
    const int terms = grid_terms(written->deposit->grid);
    const bool copies = !written->parts && terms * written->components > count;
    void *buffer = context_allocate_array(ctx, copies ? written->samples * terms * count : 0,
                                          mesh_element_size(written->type));
    bool done = buffer != NULL;
    for (int c = 0; c < written->components && done; c += count) {
        if (copies)
            copy_components(written, c, count, buffer);
        done =
            write_dataset(ctx, parent, names[c], written, type,
                          written->parts ? written->parts[c]
                                         : part_holding(written, copies ? buffer : written->data),
                          are_records);
    }
    context_release_to(ctx, mark);
    return done;
}

static bool write_compound(context *ctx, hid_t meshes, const mesh *written) {
    const size_t size = mesh_element_size(written->type);
    const hid_t pair = h5_own(ctx, H5Tcreate(H5T_COMPOUND, 2 * size));
    return H5Tinsert(pair, "r", 0, element_type(written->type)) >= 0 &&
           H5Tinsert(pair, "i", size, element_type(written->type)) >= 0 &&
           write_components(ctx, meshes, written->deposit->mesh_names, written, pair, 2, true);
}

static bool write_mesh(context *ctx, hid_t meshes, const mesh *written) {
    const char *const *names = written->deposit->mesh_names;
    const hid_t type = element_type(written->type);
    if (written->components == 1 || names[1])
        return write_components(ctx, meshes, names, written, type, 1, true);
    if (value_is_complex(written->deposit->form))
        return write_compound(ctx, meshes, written);
    const hid_t vector = h5_create_group(meshes, names[0]);
    return h5_close(
        vector,
        write_record_attributes(ctx, vector, written) &&
            write_components(ctx, vector,
                             written->deposit->grid->modes > 0 ? NAMES("r", "t", "z") : SPACE_AXES,
                             written, type, 1, false));
}

/* Every record but the weighting describes one physical particle. */
static bool write_particle_attributes(hid_t record, const char *name, unit of) {
    const uint32_t macro_weighted = strcmp(name, "weighting") == 0;
    const bool extensive = name_index(name, NAMES("weighting", "momentum", "charge", "mass")) >= 0;
    return write_dimension(record, of, 0) &&
           h5_write_scalar(record, "macroWeighted", H5T_NATIVE_UINT32, &macro_weighted) &&
           h5_write_double(record, "weightingPower", extensive ? 1 : 0);
}

/* With no `data`, the component is the constant `value`. */
static hid_t create_component(context *ctx, hid_t parent, const char *name, const particle_set *set,
                              hid_t type, const void *data, const void *value) {
    if (data)
        return h5_create_dataset(ctx, parent, name, type, 1, &set->count, set->held, data);
    const uint64_t shape = (uint64_t)set->count;
    const hid_t group = h5_create_group(parent, name);
    if (h5_write_scalar(group, "value", type, value) &&
        h5_write_list(group, "shape", H5T_NATIVE_UINT64, 1, &shape))
        return group;
    h5_close(group, false);
    return -1;
}

static bool write_component(context *ctx, hid_t parent, const particle_component *part,
                            const particle_set *set) {
    const unit of = part->value->unit;
    const hid_t handle = create_component(ctx, parent, part->axis ? part->axis : part->record, set,
                                          H5T_NATIVE_DOUBLE, part->data, &part->value->number);
    return h5_close(handle,
                    write_unit_si(handle, of) &&
                        (part->axis || write_particle_attributes(handle, part->record, of)));
}

static bool write_vector(context *ctx, hid_t species, const particle_component *first, int length,
                         const particle_set *set) {
    const hid_t record = h5_create_group(species, first->record);
    unit of = first->value->unit;
    bool written = true;
    for (int i = 0; i < length && written; i++) {
        of = unit_common(of, first[i].value->unit);
        written = write_component(ctx, record, &first[i], set);
    }
    return h5_close(record, written && write_particle_attributes(record, first->record, of));
}

static bool write_ids(context *ctx, hid_t species, const particle_set *set) {
    const hid_t ids = create_component(ctx, species, "id", set, H5T_NATIVE_UINT64, set->ids, NULL);
    return h5_close(ids,
                    write_unit_si(ids, UNIT_ONE) && write_particle_attributes(ids, "id", UNIT_ONE));
}

static bool write_particles(context *ctx, hid_t particles, const particle_set *set) {
    const hid_t species = h5_create_group(particles, set->name);
    bool written = write_ids(ctx, species, set);
    for (int i = 0, length = 1; i < set->component_count && written; i += length) {
        const particle_component *first = &set->components[i];
        length = 1;
        while (first->axis && i + length < set->component_count &&
               strcmp(first[length].record, first->record) == 0)
            length++;
        written = first->axis ? write_vector(ctx, species, first, length, set)
                              : write_component(ctx, species, first, set);
    }
    return h5_close(species, written);
}

static bool write_provenance(context *ctx, hid_t file, const config *settings) {
    char date[40] = "";
    struct tm now;
    const time_t own = time(NULL), *all = ranks_gather(ctx, &own, sizeof own);
    const time_t seconds = all ? *all : own; /* parallel HDF5 needs the same text from all */
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S %z", localtime_r(&seconds, &now));
    const int overrides = names_count(settings->overrides);
    return h5_write_string(file, "software", "Silt") &&
           h5_write_string(file, "softwareVersion", silt_version()) &&
           h5_write_string(file, "date", date) &&
           h5_write_string(file, "siltConfig", settings->text) &&
           (overrides == 0 ||
            h5_write_strings(file, "siltOverrides", overrides, settings->overrides));
}

/* The config may give these as expressions, which a reader could not evaluate. */
static bool write_window_and_lasers(context *ctx, hid_t file, const snapshot *contents) {
    const config *settings = contents->settings;
    const int count = config_simulates(settings) ? settings->setup.laser_count : 0;
    const char **axes = context_allocate(ctx, (size_t)count, sizeof *axes);
    double *wavelengths = context_allocate(ctx, (size_t)count, sizeof *wavelengths);
    for (int i = 0; i < count; i++) {
        const pic_laser *laser = &settings->fields.lasers[i].given;
        axes[i] = SPACE_AXES[settings->setup.directions[laser->axis]];
        wavelengths[i] = laser->wavelength;
    }
    return (count == 0 ||
            (h5_write_strings(file, "siltLaserAxes", count, axes) &&
             h5_write_list(file, "siltLaserWavelengths", H5T_NATIVE_DOUBLE, count, wavelengths))) &&
           (!config_simulates(settings) || !pic_has_window(&settings->setup) ||
            h5_write_double(file, "siltWindowDistance", contents->window_distance));
}

static bool write_root(context *ctx, hid_t file, const snapshot *contents) {
    const uint32_t no_extension = 0;
    return h5_write_string(file, "openPMD", "1.1.0") &&
           h5_write_scalar(file, "openPMDextension", H5T_NATIVE_UINT32, &no_extension) &&
           h5_write_string(file, "basePath", "/data/%T/") &&
           h5_write_string(file, "iterationEncoding", "fileBased") &&
           h5_write_string(file, "iterationFormat", "silt_%06T.h5") &&
           (contents->mesh_count == 0 || h5_write_string(file, "meshesPath", "meshes/")) &&
           (contents->set_count == 0 || h5_write_string(file, "particlesPath", "particles/")) &&
           (contents->piece_rows == 0 ||
            h5_write_scalar(file, "siltStreamedRows", H5T_NATIVE_INT64, &contents->piece_rows)) &&
           write_window_and_lasers(ctx, file, contents) &&
           write_provenance(ctx, file, contents->settings);
}

static bool write_meshes(context *ctx, hid_t iteration, const snapshot *contents) {
    const hid_t group = h5_create_group(iteration, "meshes");
    bool written = true;
    for (int i = 0; i < contents->mesh_count && written; i++)
        written = write_mesh(ctx, group, &contents->meshes[i]);
    return h5_close(group, written);
}

/* They lie outside openPMD's paths, where other readers do not look. */
static bool write_weights(context *ctx, hid_t file, const snapshot *contents) {
    for (const mesh *next = contents->meshes; next < contents->meshes + contents->mesh_count;
         next++)
        TRY(next->deposit->reduce != SILT_MEAN ||
            h5_close(h5_create_cut_dataset(
                         ctx, file, context_format(ctx, "siltWeights_%s", next->deposit->name),
                         next->type == SILT_FLOAT64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT,
                         next->grid.dimensions, next->shape, next->cut, next->weights),
                     true));
    return true;
}

static bool write_particle_sets(context *ctx, hid_t iteration, const snapshot *contents) {
    const hid_t group = h5_create_group(iteration, "particles");
    bool written = true;
    for (int i = 0; i < contents->set_count && written; i++)
        written = write_particles(ctx, group, &contents->sets[i]);
    return h5_close(group, written);
}

static bool write_iteration(context *ctx, hid_t file, const snapshot *contents) {
    const hid_t data = h5_create_group(file, "data");
    const hid_t iteration = h5_create_group(data, context_format(ctx, "%" PRId64, contents->step));
    const double dt = config_simulates(contents->settings) ? contents->settings->setup.dt : 1;
    const bool written =
        h5_write_double(iteration, "time", (double)contents->step * dt) &&
        h5_write_double(iteration, "dt", dt) && h5_write_double(iteration, "timeUnitSI", 1) &&
        (contents->mesh_count == 0 || write_meshes(ctx, iteration, contents)) &&
        (contents->set_count == 0 || write_particle_sets(ctx, iteration, contents));
    return h5_close(data, h5_close(iteration, written));
}

bool openpmd_write(context *ctx, hid_t file, const void *snapshot_to_write) {
    return write_root(ctx, file, snapshot_to_write) &&
           write_iteration(ctx, file, snapshot_to_write) &&
           write_weights(ctx, file, snapshot_to_write);
}
