#include "app/config/sections.h"

const char *const SPACE_AXES[4] = {"x", "y", "z", NULL};

unit config_si_unit(const config *settings, const char *symbols) {
    return settings->normalized ? UNIT_UNKNOWN : unit_parse(symbols);
}

const char *config_file_path(context *ctx, const config *settings, const char *name) {
    const char *slash = strrchr(settings->file, '/');
    return slash && *name != '/'
               ? context_format(ctx, "%.*s/%s", (int)(slash - settings->file), settings->file, name)
               : name;
}

static bool read_switches(json root, config *settings) {
    int precision = 0, units = 0, accumulate = 0;
    if (!json_choice(json_member(root, "precision"), NAMES("float32", "float64"), &precision) ||
        !json_choice(json_member(root, "units"), NAMES("SI", "normalized"), &units) ||
        !json_choice(json_member(root, "accumulate"), NAMES("reproducible", "float"), &accumulate))
        return false;
    settings->has_precision = json_member(root, "precision").item != NULL;
    settings->float64 = precision == 1;
    settings->normalized = units == 1;
    settings->accumulation = accumulate == 1 ? SILT_FLOAT : SILT_REPRODUCIBLE;
    return json_integer(json_member(root, "memory_limit"), 1, MAX_EXACT_INTEGER,
                        &settings->memory_limit);
}

static bool read_particle_output(json particles, output_config *output) {
    if (!particles.item || cJSON_IsBool(particles.item))
        return json_bool(particles, &output->particles);
    if (!cJSON_IsString(particles.item))
        return json_wrong_type(particles, "true, false or a condition such as \"x > 0\"");
    output->particles = true;
    return read_expression(particles, &output->particle_condition);
}

static bool read_cadence(json value, const config *settings, int64_t *steps) {
    return read_whole_number(value, settings, 1, MAX_EXACT_INTEGER, steps);
}

static bool read_written_species(json output, config *settings) {
    const json list = json_member(output, "species");
    if (list.item && !settings->output.particles)
        context_warn(list.ctx, "%s has no effect without output.particles", list.path);
    return read_selection(list, settings, &settings->output.takes_species);
}

static bool read_output(json object, config *settings) {
    output_config *output = &settings->output;
    const json minutes = json_member(object, "checkpoint_minutes");
    int layout = 0;
    if (!json_object(object, NAMES("directory", "every", "particles", "species", "history_every",
                                   "checkpoint_every", "checkpoint_minutes", "complex")) ||
        !read_cadence(json_member(object, "every"), settings, &output->every) ||
        !read_cadence(json_member(object, "history_every"), settings, &output->history_every) ||
        !read_cadence(json_member(object, "checkpoint_every"), settings,
                      &output->checkpoint_every) ||
        !read_number(minutes, settings, &output->checkpoint_minutes) ||
        !json_string(json_member(object, "directory"), &output->directory) ||
        !json_choice(json_member(object, "complex"), NAMES("compound", "split"), &layout))
        return false;
    if (output->checkpoint_minutes < 0)
        return JSON_REFUSE(minutes, "must not be negative; 0 turns it off");
    output->split_complex = layout == 1;
    return read_particle_output(json_member(object, "particles"), output);
}

bool config_load(context *ctx, const char *file, const char *const *overrides, config *loaded) {
    *loaded =
        (config){.file = file,
                 .overrides = overrides,
                 .output = {.directory = "output", .history_every = 10, .checkpoint_minutes = 30}};
    json root;
    const char *schema; /* only editors use it */
    return json_load(ctx, file, overrides, &loaded->text, &root) && (loaded->tree = root.item) &&
           json_object(root, NAMES("precision", "units", "accumulate", "memory_limit", "constants",
                                   "grid", "shape", "species", "deposits", "time", "fields",
                                   "window", "output", "$schema")) &&
           json_string(json_member(root, "$schema"), &schema) && read_switches(root, loaded) &&
           read_constants(json_member(root, "constants"), loaded) &&
           read_output(json_member(root, "output"), loaded) &&
           read_grid(json_member(root, "grid"), loaded, true, &loaded->grid) &&
           read_fields(json_member(root, "fields"), loaded) &&
           read_shape(json_member(root, "shape"), loaded, &loaded->shape) &&
           read_time(json_member(root, "time"), loaded) &&
           read_window(json_member(root, "window"), loaded) &&
           read_species(json_member(root, "species"), loaded) &&
           read_written_species(json_member(root, "output"), loaded) &&
           read_deposits(json_member(root, "deposits"), loaded) &&
           (!config_simulates(loaded) ||
            (check_simulation(root, loaded) && declare_clock(ctx, loaded)));
}
