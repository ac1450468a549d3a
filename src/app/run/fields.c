/* A simulation's fields: the expressions that give them, and their meshes in the output. */
#include "runtime/names.h"
#include "app/run/simulation.h"

static bool is_polar(const simulation *run, const char *name) {
    return config_polar_coordinate(name) && !config_constant(run->work.settings, name);
}

static const node *lookup(context *ctx, void *scope, const char *path, const char *name) {
    simulation *run = scope;
    const config *settings = run->work.settings;
    const node *constant = config_constant(settings, name);
    const int direction = name_index(name, SPACE_AXES);
    if (is_polar(run, name))
        return expression_bind_text(ctx, path, config_polar_coordinate(name), lookup, scope);
    if (direction >= 0 && constant)
        context_stop(ctx, SILT_ERROR_ARGUMENT,
                     "%s: '%s' is both a coordinate and a constant; rename constants.%s", path,
                     name, name);
    else if (direction < 0 && !constant)
        context_stop(
            ctx, SILT_ERROR_ARGUMENT, "%s: '%s' is not a coordinate or a constant; %s", path, name,
            names_advice(ctx, name, names_merge(ctx, SPACE_AXES, settings->constants.names)));
    else
        return constant ? constant
                        : node_column(ctx, &run->sample_positions[direction], UNIT_UNKNOWN);
    return NULL;
}

static const node *lookup_in_step(context *ctx, void *scope, const char *path, const char *name) {
    const simulation *run = scope;
    if (strcmp(name, "t") == 0)
        return node_variable(ctx, PIC_TIME, UNIT_UNKNOWN);
    if (is_polar(run, name))
        return expression_bind_text(ctx, path, config_polar_coordinate(name), lookup_in_step,
                                    scope);
    const node *found = lookup(ctx, scope, path, name);
    return found && found->op == OP_COLUMN
               ? node_variable(ctx, PIC_X + (int)(found->column - run->sample_positions),
                               UNIT_UNKNOWN)
               : found;
}

static bool plan_program(context *ctx, simulation *run, const expression *parsed,
                         pic_program *program) {
    if (!parsed->tree)
        return true;
    const node *tree = expression_bind(ctx, parsed, lookup_in_step, run);
    TRY(tree && (isfinite(tree->number) ||
                 REFUSE(ctx, "%s: \"%.100s\" is not a finite number", parsed->path, parsed->text)));
    *program = (pic_program){program_compile(ctx, tree, IN_ATTRIBUTES), tree->steps};
    return true;
}

static bool plan_lasers(context *ctx, simulation *run) {
    pic_laser *lasers = context_allocate(ctx, (size_t)run->setup.laser_count, sizeof *lasers);
    run->setup.lasers = lasers;
    for (int k = 0; k < run->setup.laser_count; k++) {
        const laser_config *wanted = &run->work.settings->fields.lasers[k];
        lasers[k] = wanted->given;
        for (int i = 0; i < 3; i++)
            TRY(plan_program(ctx, run, &wanted->field[i], &lasers[k].field[i]));
    }
    return true;
}

static bool check_mesh_names(context *ctx, const simulation *run) {
    const config *settings = run->work.settings;
    const pic_field_set set = pic_fields_of(&run->setup);
    const char *taken[PIC_MOST_FIELDS + 1] = {0}, **end = taken;
    for (const pic_field *next = set.fields; next->name; next++)
        if (next->unit)
            *end++ = next->name;
    for (const deposit_config *next = settings->deposits;
         next < settings->deposits + settings->deposit_count; next++)
        if (name_index(next->name, taken) >= 0)
            return REFUSE(ctx,
                          "%s.name: the %s solver writes %s itself; choose another name than '%s'",
                          next->path, PIC_SOLVERS[run->setup.solver]->name, names_join(ctx, taken),
                          next->name);
    return true;
}

static bool check_axis_units(context *ctx, const config *settings) {
    const grid_config *grid = &settings->grid;
    for (int axis = 0; axis < grid->dimensions; axis++)
        if (!settings->normalized && !settings->setup.first_scheme && grid->units[axis] &&
            strcmp(grid->units[axis], "m") != 0)
            return REFUSE(ctx,
                          "grid.units: a simulation in SI has its positions in metres, not \"%s\"; "
                          "remove the key, and give grid.lower and grid.upper in metres",
                          grid->units[axis]);
    return true;
}

bool fields_plan(context *ctx, simulation *run) {
    const expression *initial = run->work.settings->fields.initial;
    for (int i = 0; i < 6; i++)
        TRY(!initial[i].tree || (run->initial[i] = expression_bind(ctx, &initial[i], lookup, run)));
    return plan_program(ctx, run, &run->work.settings->fields.potential, &run->setup.potential) &&
           plan_lasers(ctx, run) && check_mesh_names(ctx, run) &&
           check_axis_units(ctx, run->work.settings);
}

static int64_t held_samples(pic_layout layout) {
    return layout.planes.count * layout.plane_samples;
}

/* A component that must be padded or reordered is held twice. */
double fields_output_bytes(const simulation *run) {
    const pic_field_set set = pic_fields_of(&run->setup);
    double bytes = 0;
    for (const pic_field *next = set.fields; next->name; next++)
        for (int component = 0; next->unit && component < (next->vector ? 3 : 1); component++) {
            const int64_t nodes = held_samples(pic_field_layout(&run->setup, "rho", 0));
            const int64_t own = held_samples(pic_field_layout(&run->setup, next->name, component));
            bytes += 8 * (double)(own < nodes || run->setup.modes > 1 ? own + nodes : own);
        }
    return bytes;
}

/* openPMD-api skips a record whose components differ in shape. Between walls, a staggered one
 * therefore gets a last sample of 0, half a cell outside. Any terms go from last to first. */
static double *pad_to_nodes(context *ctx, const mesh *into, pic_layout layout,
                            const double *values) {
    const int terms = grid_terms(into->deposit->grid);
    double *padded = context_allocate_array(ctx, into->samples * terms, sizeof *padded);
    for (int64_t sample = 0, taken = 0; padded && sample < into->samples; sample++) {
        bool inside = true;
        int64_t rest = sample;
        for (int axis = into->grid.dimensions - 1; axis > 0; rest /= into->shape[axis--])
            inside = inside && rest % into->shape[axis] < layout.samples[axis];
        for (int term = 0; term < terms; term++)
            padded[term * into->samples + sample] =
                inside && rest < layout.planes.count ? values[taken++] : 0;
    }
    return padded;
}

static bool read_part(context *ctx, const simulation *run, const pic_field *which, int component,
                      const mesh *of, mesh_part *part) {
    const pic_layout layout = pic_field_layout(&run->setup, which->name, component);
    const int terms = grid_terms(of->deposit->grid);
    memcpy(part->position, layout.offsets, sizeof part->position);
    part->data = context_allocate_array(ctx, held_samples(layout), sizeof(double));
    TRY(part->data && pic_field_read(run->core, which->name, component, part->data));
    if (held_samples(layout) < of->samples || terms > 1)
        TRY(part->data = pad_to_nodes(ctx, of, layout, part->data));
    return run->setup.float64 || mesh_narrow(part->data, of->samples * terms, 1) ||
           FAIL(ctx, "the field %s overflows float32; set \"precision\": \"float64\"", which->name);
}

static mesh describe_mesh(context *ctx, const simulation *run, const pic_field *which) {
    const config *settings = run->work.settings;
    const pic_layout nodes = pic_field_layout(&run->setup, "rho", 0);
    deposit_config *naming = context_allocate(ctx, 1, sizeof *naming);
    *naming = (deposit_config){.name = which->name,
                               .grid = &settings->grid,
                               .mesh_names = context_allocate(ctx, 2, sizeof(const char *))};
    naming->mesh_names[0] = naming->name;
    mesh made = {.deposit = naming,
                 .grid = run->setup.grid,
                 .type = settings->float64 ? SILT_FLOAT64 : SILT_FLOAT32,
                 .cut.planes =
                     fields_are_written_here(&run->setup) ? nodes.planes : (row_range){0, 0},
                 .components = which->vector ? 3 : 1,
                 .time_offset = which->time * run->setup.dt,
                 .unit = config_si_unit(settings, which->unit)};
    for (int axis = 0; axis < settings->grid.dimensions; axis++) {
        const char *given = settings->grid.units[axis];
        made.shape[axis] = nodes.samples[axis];
        made.axis_units[axis] = given ? unit_parse(given) : config_si_unit(settings, "m");
    }
    made.grid.axes[run->setup.window.axis] = window_axis_now(run);
    made.samples = made.cut.planes.count * mesh_plane_samples(&made);
    return made;
}

bool fields_add_meshes(context *ctx, const simulation *run, snapshot *contents) {
    const pic_field_set set = pic_fields_of(&run->setup);
    for (const pic_field *which = set.fields; which->name; which++) {
        if (!which->unit)
            continue;
        mesh_part *parts = context_allocate(ctx, 3, sizeof *parts);
        mesh *added = &contents->meshes[contents->mesh_count++];
        *added = describe_mesh(ctx, run, which);
        added->parts = parts;
        for (int component = 0; component < added->components; component++)
            if (!read_part(ctx, run, which, component, added, &parts[component]))
                return false;
    }
    return true;
}
