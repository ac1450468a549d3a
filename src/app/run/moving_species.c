#include "runtime/names.h"

#include "app/expr/tree.h"
#include "app/run/moving_species.h"
#include "app/sources/titles.h"

/* ---- What the names mean at t = 0, within a step, and at an output ---- */

static bool is_nonzero(const node *tree) {
    return tree && !(node_is_number(tree) && tree->number == 0);
}

static bool plan_position(context *ctx, moving_species *of, int axis) {
    const config *settings = of->species->source.settings;
    const int direction = pic_space_direction(&settings->setup, axis);
    expression coordinate =
        settings->grid.coordinates[silt_min32(axis, settings->grid.dimensions - 1)];
    return (settings->grid.modes == 0 ||
            expression_parse(ctx, settings->grid.path, SPACE_AXES[direction], &coordinate)) &&
           species_bind_unmarked(ctx, of->species, &coordinate,
                                 &of->start[START_POSITION + direction]);
}

static bool plan_momentum(context *ctx, moving_species *of, int direction) {
    species *from = of->species;
    const node *u = species_column(ctx, from, context_format(ctx, "u%s", SPACE_AXES[direction]));
    of->start[START_MOMENTUM + direction] = u;
    if (!u && from->source.has_momenta && !is_nonzero(of->start[START_MASS]))
        return REFUSE(ctx, "%s.mass: %s holds momenta, which need a mass above 0; give it",
                      from->config->path, from->source.label);
    return !ctx->message;
}

static bool check_charge_and_mass(context *ctx, const moving_species *of) {
    const species_config *wanted = of->species->config;
    const fields_config *fields = &of->species->source.settings->fields;
    const bool feels_fields = of->species->source.settings->setup.solver != PIC_NO_SOLVER ||
                              fields->external[0].tree || fields->external[3].tree;
    if (feels_fields && !of->start[START_CHARGE])
        return REFUSE(ctx,
                      "%s.charge: species '%s' moves in fields but has no charge; give one, "
                      "or 0 for neutral particles",
                      wanted->path, wanted->name);
    return wanted->frozen || !is_nonzero(of->start[START_CHARGE]) ||
           is_nonzero(of->start[START_MASS]) ||
           REFUSE(ctx, "%s.mass: species '%s' has a charge but no mass; give a mass above 0",
                  wanted->path, wanted->name);
}

static bool plan_start(context *ctx, moving_species *of) {
    const source *from = &of->species->source;
    of->times = node_varies(from->time) && !from->settings->setup.first_scheme ? from->time : NULL;
    of->start[START_WEIGHT] = species_column(ctx, of->species, "weight");
    of->start[START_CHARGE] = species_column(ctx, of->species, "charge");
    of->start[START_MASS] = species_column(ctx, of->species, "mass");
    if (ctx->message || !check_charge_and_mass(ctx, of))
        return false;
    for (int axis = 0; axis < pic_space_axes(&from->settings->setup); axis++)
        if (!plan_position(ctx, of, axis))
            return false;
    bool at_rest[3];
    for (int direction = 0; direction < 3; direction++) {
        TRY(plan_momentum(ctx, of, direction));
        at_rest[direction] = !of->start[START_MOMENTUM + direction];
    }
    for (int axis = 0; axis < from->settings->grid.dimensions; axis++)
        source_warn_if_folded(ctx, from, &from->settings->grid, axis, INFINITY);
    TRY(of->species->config->frozen || titles_allow_rest(ctx, from, at_rest));
    const expression *amplitude = of->species->config->amplitude;
    return species_bind_unmarked(ctx, of->species, &amplitude[0], &of->amplitude[0]) &&
           species_bind_unmarked(ctx, of->species, &amplitude[1], &of->amplitude[1]);
}

/* Gives the nodes their units, and leaves out the positions that the grid lacks. */
static motion describe_motion(context *ctx, const config *settings,
                              const node *const variables[PIC_VARIABLES]) {
    motion made = {.time = node_with_unit(ctx, variables[PIC_TIME], config_si_unit(settings, "s"))};
    for (int axis = 0; axis < pic_space_axes(&settings->setup); axis++) {
        const int direction = pic_space_direction(&settings->setup, axis);
        made.position[direction] =
            node_with_unit(ctx, variables[PIC_X + direction], config_si_unit(settings, "m"));
    }
    for (int direction = 0; direction < 3; direction++)
        made.momentum[direction] =
            node_with_unit(ctx, variables[PIC_UX + direction], config_si_unit(settings, "m/s"));
    return made;
}

static bool plan_program(context *ctx, moving_species *of, const expression *parsed, int index) {
    const node *tree = NULL;
    if (!species_bind(ctx, of->species, parsed, &tree))
        return false;
    of->programs[index] = is_nonzero(tree) ? tree : NULL;
    return !tree || isfinite(tree->number) ||
           REFUSE(ctx, "%s: \"%.100s\" is not a finite number", parsed->path, parsed->text);
}

static bool plan_programs(context *ctx, moving_species *of) {
    const config *settings = of->species->source.settings;
    const node *variables[PIC_VARIABLES];
    for (int i = 0; i < PIC_VARIABLES; i++)
        variables[i] = node_variable(ctx, i, UNIT_UNKNOWN);
    const motion in_step = describe_motion(ctx, settings, variables);
    of->species->motion = &in_step;
    bool planned = plan_program(ctx, of, &of->species->config->omega, PIC_OMEGA);
    for (int i = 0; i < 6 && planned && is_nonzero(of->start[START_CHARGE]); i++)
        planned = plan_program(ctx, of, &settings->fields.external[i], i);
    of->species->motion = NULL;
    return planned;
}

bool moving_species_plan(context *ctx, species *of, int index, column *clock,
                         moving_species *planned) {
    *planned = (moving_species){.species = of, .index = index};
    TRY(plan_start(ctx, planned) && plan_programs(ctx, planned));
    const node *variables[PIC_VARIABLES];
    for (int i = 0; i < PIC_VARIABLES; i++)
        variables[i] =
            node_column(ctx, i == PIC_TIME ? clock : &planned->observed[i], UNIT_UNKNOWN);
    planned->at_output = describe_motion(ctx, of->source.settings, variables);
    if (planned->programs[PIC_OMEGA])
        planned->at_output.phase = node_column(ctx, &planned->phase, UNIT_ONE);
    of->motion = &planned->at_output;
    return true;
}

static int add_attribute(moving_species *of, const node *start, column *observed) {
    of->attributes[++of->last_attribute] = (attribute){start, observed, 0};
    return of->last_attribute;
}

static void carry_if_used(context *ctx, moving_species *of, column *stored) {
    if (stored->used)
        stored->attribute = add_attribute(of, node_column(ctx, stored, UNIT_UNKNOWN), stored);
}

static void mark_trees(const node *const *trees, int count) {
    for (int i = 0; i < count; i++)
        if (trees[i])
            node_mark_columns(trees[i]);
}

/* Over the electrostatic solver's long steps, Boris's scheme spoils the near balance of E and B in
 * a beam. */
static pic_pusher pusher_of(const species_config *wanted, const pic_setup *setup) {
    if (wanted->pusher >= 0)
        return (pic_pusher)wanted->pusher;
    return setup->solver == PIC_ELECTROSTATIC && !setup->first_scheme ? PIC_HIGUERA_CARY
                                                                      : PIC_BORIS;
}

pic_species moving_species_describe(context *ctx, moving_species *of) {
    enum { OTHER_ATTRIBUTES = 6 };
    const source *from = &of->species->source;
    const node *zero = node_number(ctx, 0, UNIT_ONE);
    const node *charge = of->start[START_CHARGE] ? of->start[START_CHARGE] : zero;
    const node *mass = of->start[START_MASS] ? of->start[START_MASS] : zero;
    const species_config *wanted = of->species->config;
    pic_species made = {.charge = charge->number,
                        .mass = mass->number,
                        .pusher = pusher_of(wanted, &from->settings->setup),
                        .frozen = wanted->frozen,
                        .neutralised = !wanted->self_field};
    if (source_grows(from)) /* a resumed run's output could not look them up */
        node_mark_columns(of->start[START_WEIGHT]);
    of->attributes =
        context_allocate(ctx, (size_t)from->column_count + OTHER_ATTRIBUTES, sizeof(attribute));
    of->attributes[0].observed = &of->species->source.held_ids;
    if (of->programs[PIC_OMEGA])
        made.phase = add_attribute(of, NULL, &of->phase);
    if (node_varies(charge) || node_varies(mass)) {
        made.charges = add_attribute(of, charge, NULL);
        made.masses = add_attribute(of, mass, NULL);
    }
    for (int i = 0; i < from->column_count; i++)
        carry_if_used(ctx, of, &from->columns[i]);
    carry_if_used(ctx, of, &of->species->row_numbers);
    carry_if_used(ctx, of, &of->species->file_ids);
    made.last_attribute = of->last_attribute;
    for (int i = 0; i < PIC_PROGRAMS; i++)
        if (of->programs[i])
            made.programs[i] = (pic_program){program_compile(ctx, of->programs[i], IN_ATTRIBUTES),
                                             of->programs[i]->steps};
    mark_trees(of->start, START_QUANTITIES);
    mark_trees(of->amplitude, 2);
    mark_trees(&of->times, 1);
    mark_trees(&from->is_particle, 1);
    return made;
}

/* ---- Observing ---- */

double moving_species_observed_bytes(const moving_species *of) {
    int columns = of->last_attribute + 1;
    for (int i = 0; i < LENGTH_OF(of->observed); i++)
        columns += of->observed[i].used;
    return of->species->is_selected ? 8.0 * columns : 0;
}

/* Deposits read the columns on the device, and the particle output on the host. */
static bool fetch_column(context *ctx, const device *on, const source *from, column *filled) {
    const bool wanted = filled->device && from->settings->output.particles;
    filled->host =
        wanted ? device_download(ctx, on, filled->device, from->held.count, sizeof(double)) : NULL;
    return !wanted || filled->host;
}

bool moving_species_observe(context *ctx, moving_species *of, const device *on,
                            pic_simulation *core) {
    source *from = &of->species->source;
    const int64_t count = pic_own_count(core, of->index);
    if (!of->species->is_selected)
        return true;
    source_hold(from, (row_range){0, count});
    pic_observation into = {
        .attributes = device_allocate(ctx, on, count * (of->last_attribute + 1), sizeof(uint64_t))};
    for (column *next = of->observed; next < of->observed + LENGTH_OF(of->observed); next++)
        next->device = next->used ? device_allocate(ctx, on, count, sizeof(double)) : NULL;
    for (int i = 0; i < 3; i++) {
        into.position[i] = of->observed[PIC_X + i].device;
        into.momentum[i] = of->observed[PIC_UX + i].device;
    }
    TRY(!ctx->message && pic_observe(core, of->index, &into));
    for (int i = 0; i < LENGTH_OF(of->observed); i++)
        TRY(fetch_column(ctx, on, from, &of->observed[i]));
    for (int k = 0; k <= of->last_attribute; k++) {
        column *observed = of->attributes[k].observed;
        if (!observed)
            continue;
        observed->device = into.attributes + k * count;
        TRY(fetch_column(ctx, on, from, observed));
    }
    return true;
}
