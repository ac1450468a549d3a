#include "app/sources/species.h"
#include "runtime/names.h"
#include "app/sources/header.h"
#include "app/sources/titles.h"

/* The standard columns, from whichever of them a source has. */

/* A column or a constant of this name takes its place. */
#define KINETIC_ENERGY "kinetic_energy"

/* Refuses a column whose unit cannot be brought to SI. Only a weight's may be any other word. */
static bool check_unit(context *ctx, const species *of, const char *name) {
    const config *settings = of->source.settings;
    field *found = NULL;
    TRY(source_find_field(ctx, &of->source, name, &found));
    if (!found || !found->label || settings->normalized || settings->setup.first_scheme)
        return true;
    const unit given = found->value->unit, needed = unit_parse(titles_si_unit(name));
    if (unit_is_known(given) ? unit_same_dimension(given, needed) : !unit_has_dimension(needed))
        return true;
    return REFUSE(
        ctx,
        "%s: Silt needs '%s' in %s, and cannot convert it from \"%s\"; give its unit in SI "
        "symbols, as in \"units\": {\"%s\": \"%s%s\"} in %s",
        of->source.label, name, unit_has_dimension(needed) ? "SI" : "pure numbers", found->label,
        name, unit_has_dimension(needed) ? "2.5e-3 " : "", titles_si_unit(name),
        of->config->source.path);
}

static bool simulates_in_si(const species *of) {
    const config *settings = of->source.settings;
    return config_simulates(settings) && !settings->normalized && !settings->setup.first_scheme;
}

/* A simulation in SI takes the standard columns in SI, whatever unit their file gives. */
static const node *stored(context *ctx, const species *of, const char *name) {
    const node *value = NULL;
    if (!source_find(ctx, &of->source, name, &value) || !value)
        return NULL;
    const bool is_standard =
        name_index(name, STANDARD_COLUMNS) >= 0 ||
        (of->source.has_momenta && name_index(name, NAMES("px", "py", "pz")) >= 0);
    if (!simulates_in_si(of) || !is_standard)
        return value;
    return check_unit(ctx, of, name) ? node_in_si(ctx, value) : NULL;
}

static const node *stored_component(context *ctx, const species *of, char vector, int axis) {
    return stored(ctx, of, (const char[]){vector, SPACE_AXES[axis][0], '\0'});
}

static const node *mass_of(context *ctx, const species *of) {
    return of->mass ? of->mass : stored(ctx, of, "mass");
}

/* u = gamma*v, where the source has it or has a momentum. */
static const node *given_u(context *ctx, const species *of, int axis) {
    const node *u = of->motion ? of->motion->momentum[axis] : stored_component(ctx, of, 'u', axis);
    if (u || !of->source.has_momenta)
        return u;
    const node *momentum = stored_component(ctx, of, 'p', axis);
    const node *mass = momentum ? mass_of(ctx, of) : NULL;
    return mass && (of->mass || check_unit(ctx, of, "mass"))
               ? node_in_si(ctx, node_binary(ctx, momentum, OP_DIVIDE, mass))
               : NULL;
}

static const node *given_v(context *ctx, const species *of, int axis) {
    return of->motion ? NULL : stored_component(ctx, of, 'v', axis);
}

/* |vector|^2/c^2; NULL if the species has none of its components. */
static const node *square_over_c2(context *ctx, const species *of, char vector) {
    const node *c = config_constant(of->source.settings, "c"), *sum = NULL;
    int missing = -1;
    for (int axis = 0; axis < 3; axis++) {
        const node *part = vector == 'u' ? given_u(ctx, of, axis) : given_v(ctx, of, axis);
        if (!part) {
            missing = axis;
            continue;
        }
        if (!of->motion && !check_unit(ctx, of, (const char[]){vector, SPACE_AXES[axis][0], '\0'}))
            return NULL;
        part = node_binary(ctx, part, OP_POWER, node_number(ctx, 2, UNIT_ONE));
        sum = sum ? node_binary(ctx, sum, OP_ADD, part) : part;
    }
    if (sum && missing >= 0)
        context_warn(ctx, "species '%s' has no %c%s; gamma takes missing components as 0",
                     of->config->name, vector, SPACE_AXES[missing]);
    return sum ? node_binary(ctx, sum, OP_DIVIDE, node_binary(ctx, c, OP_MULTIPLY, c)) : NULL;
}

static const node *gamma_of(context *ctx, species *of) {
    const node *one = node_number(ctx, 1, UNIT_ONE);
    const node *gamma = of->motion ? NULL : stored(ctx, of, "gamma");
    if (!of->source.settings->setup.relativistic)
        return one;
    if (gamma)
        return gamma;
    const node *square = square_over_c2(ctx, of, 'u');
    if (square)
        return node_with_unit(
            ctx, node_apply(ctx, OP_SQRT, node_binary(ctx, one, OP_ADD, square), NULL, NULL),
            UNIT_ONE);
    square = square_over_c2(ctx, of, 'v');
    if (!square)
        return NULL;
    of->uses_speed = true;
    /* Written as 0/0 at a speed of c, since a later division could hide an infinity. */
    const node *rest = node_binary(ctx, one, OP_SUBTRACT, square);
    gamma = node_binary(ctx, node_apply(ctx, OP_SQRT, rest, NULL, NULL), OP_DIVIDE, rest);
    return node_with_unit(ctx, gamma, UNIT_ONE);
}

static const node *velocity_of(context *ctx, species *of, char vector, int axis) {
    const bool wants_u = vector == 'u';
    const node *given = wants_u ? given_u(ctx, of, axis) : given_v(ctx, of, axis);
    if (given)
        return given;
    const node *other = wants_u ? given_v(ctx, of, axis) : given_u(ctx, of, axis);
    const node *gamma = other ? gamma_of(ctx, of) : NULL;
    return gamma ? node_binary(ctx, other, wants_u ? OP_MULTIPLY : OP_DIVIDE, gamma) : NULL;
}

/* (gamma - 1)*mass*c^2, in a form that does not cancel at low speeds. */
static const node *kinetic_energy_of(context *ctx, species *of) {
    const node *c = config_constant(of->source.settings, "c"), *one = node_number(ctx, 1, UNIT_ONE);
    const node *mass = mass_of(ctx, of), *gamma = mass ? gamma_of(ctx, of) : NULL, *square = NULL;
    for (int axis = 0; axis < 3 && gamma; axis++) {
        const node *u = velocity_of(ctx, of, 'u', axis);
        const node *part = u ? node_binary(ctx, u, OP_POWER, node_number(ctx, 2, UNIT_ONE)) : NULL;
        square = square && part ? node_binary(ctx, square, OP_ADD, part) : part ? part : square;
    }
    if (square)
        return node_binary(ctx, node_binary(ctx, mass, OP_MULTIPLY, square), OP_DIVIDE,
                           node_binary(ctx, gamma, OP_ADD, one));
    if (!gamma || !of->source.settings->setup.relativistic)
        return NULL;
    return node_binary(ctx,
                       node_binary(ctx, mass, OP_MULTIPLY, node_binary(ctx, c, OP_MULTIPLY, c)),
                       OP_MULTIPLY, node_binary(ctx, gamma, OP_SUBTRACT, one));
}

/* NULL unless moving changes the column. Velocities follow from given_u. */
static const node *moved_column(context *ctx, species *of, const char *name) {
    const int along = name_index(name, SPACE_AXES);
    if (along >= 0)
        return of->motion->position[along];
    if (strcmp(name, "gamma") == 0)
        return gamma_of(ctx, of);
    const int axis = of->source.has_momenta ? name_index(name, NAMES("px", "py", "pz")) : -1;
    const node *mass = axis >= 0 ? mass_of(ctx, of) : NULL;
    return mass ? node_binary(ctx, mass, OP_MULTIPLY, of->motion->momentum[axis]) : NULL;
}

static const node *default_weight(context *ctx, species *of) {
    of->has_unit_weights = !of->source.coulombs;
    if (!of->source.coulombs)
        return node_number(ctx, 1, UNIT_ONE);
    if (of->charge)
        return particles_in(ctx, of->source.coulombs, of->charge);
    context_stop(ctx, SILT_ERROR_ARGUMENT,
                 "%s.charge: the weights in %s are coulombs, and its speciesType is missing or "
                 "unknown; give the charge of one particle",
                 of->config->path, of->source.label);
    return NULL;
}

static const node *row_number(context *ctx, species *of) {
    of->row_numbers.counts_rows = true;
    if (config_simulates(of->source.settings))
        return node_column(ctx, &of->row_numbers, UNIT_ONE);
    return node_binary(ctx, node_row(ctx), OP_ADD,
                       node_column(ctx, &of->source.first_held, UNIT_ONE));
}

bool species_load_ids(context *ctx, species *of) {
    const source *from = &of->source;
    if (of->file_ids.used)
        TRY((of->file_ids.host = context_allocate_array(ctx, from->held.count, sizeof(uint64_t))) &&
            from->read_ids(ctx, from, of->id_column, of->file_ids.host));
    if (of->row_numbers.used)
        TRY(of->row_numbers.host = context_allocate_array(ctx, from->held.count, sizeof(double)));
    for (int64_t row = 0; of->row_numbers.used && row < from->held.count; row++)
        ((double *)of->row_numbers.host)[row] = (double)(from->held.first + row);
    return true;
}

const node *species_column(context *ctx, species *of, const char *name) {
    const node *moved = of->motion ? moved_column(ctx, of, name) : NULL;
    if (moved)
        return moved;
    const int axis = *name == 'u' || *name == 'v' ? name_index(name + 1, SPACE_AXES) : -1;
    if (axis >= 0)
        return velocity_of(ctx, of, *name, axis);
    if (strcmp(name, "mass") == 0)
        return mass_of(ctx, of);
    if (strcmp(name, "charge") == 0 && of->charge)
        return of->charge;
    if (strcmp(name, "weight") == 0 && of->weight)
        return of->weight;
    const node *value = stored(ctx, of, name);
    if (!value && strcmp(name, "gamma") == 0)
        return gamma_of(ctx, of);
    if (!value && strcmp(name, KINETIC_ENERGY) == 0 && !config_constant(of->source.settings, name))
        return (value = kinetic_energy_of(ctx, of)) ? node_in_si(ctx, value) : NULL;
    if (!value && strcmp(name, "weight") == 0)
        return default_weight(ctx, of);
    return !value && strcmp(name, "id") == 0 ? row_number(ctx, of) : value;
}

static const char *advise_on_missing(context *ctx, species *of, const char *name) {
    const char *path = of->config->path;
    const bool moving = *name == 'u' || *name == 'v' || strcmp(name, "gamma") == 0;
    const bool standard = name_index(name, STANDARD_COLUMNS) >= 0;
    if (strcmp(name, "charge") == 0 || strcmp(name, "mass") == 0)
        return context_format(ctx, "give %s.%s", path, name);
    if (strcmp(name, KINETIC_ENERGY) == 0)
        return context_format(ctx, "it needs a velocity or a momentum, and %s.mass", path);
    if (standard && moving && of->source.has_momenta && !species_column(ctx, of, "mass"))
        return context_format(ctx, "it needs a momentum and a mass; give %s.mass", path);
    const char **names = source_names(ctx, &of->source);
    if (!standard)
        names = names_merge(ctx, names_merge(ctx, names, STANDARD_COLUMNS),
                            of->source.settings->constants.names);
    return context_format(
        ctx, "%s%s%s", strcmp(name, "t") == 0 ? "it is the clock only when time.steps > 0; " : "",
        names[0] ? names_advice(ctx, name, names) : "add a header",
        of->config->source.kind == SOURCE_FILE
            ? context_format(ctx, "; or map a column to it in %s.source.columns", path)
            : "");
}

static void remember_extra(species *of, const char *name, const node *value) {
    for (int i = 0; i < of->extra_count; i++)
        if (strcmp(of->extras[i].name, name) == 0)
            return;
    if (name_index(name, STANDARD_COLUMNS) < 0)
        of->extras[of->extra_count++] = (field){.name = name, .value = value};
}

/* The species' own snapshot comes first, as several may be of different times. */
static const node *from_header(context *ctx, const species *of, const char *name) {
    const source_config *given = &of->config->source;
    const double own =
        given->kind == SOURCE_FILE ? header_number(ctx, given->file.name, name) : NAN;
    return isnan(own) ? header_constant(ctx, of->source.settings, name)
                      : node_number(ctx, own, UNIT_UNKNOWN);
}

static const node *lookup(context *ctx, void *scope, const char *path, const char *name) {
    species *of = scope;
    const node *value = species_column(ctx, of, name);
    const node *constant = of->motion && strcmp(name, "t") == 0
                               ? of->motion->time
                               : config_constant(of->source.settings, name);
    if (!value && !constant)
        constant = from_header(ctx, of, name);
    if (!value && !constant && config_polar_coordinate(name))
        return expression_bind_text(ctx, path, config_polar_coordinate(name), lookup, of);
    if (value && constant)
        context_stop(ctx, SILT_ERROR_ARGUMENT,
                     "%s: '%s' is both a column of species '%s' and a constant; rename the column "
                     "in %s.source.columns, or the constant",
                     path, name, of->config->name, of->config->path);
    else if (value)
        remember_extra(of, name, value);
    else if (!constant)
        context_stop(ctx, SILT_ERROR_ARGUMENT, "%s: species '%s' has no column '%s' in %s%s; %s",
                     path, of->config->name, name, of->source.label, of->source.naming_hint,
                     advise_on_missing(ctx, of, name));
    return ctx->message ? NULL : value ? value : constant;
}

bool species_bind_unmarked(context *ctx, species *of, const expression *parsed, const node **tree) {
    if (parsed->tree)
        *tree = expression_bind(ctx, parsed, lookup, of);
    return !parsed->tree || *tree;
}

bool species_bind(context *ctx, species *of, const expression *parsed, const node **tree) {
    TRY(species_bind_unmarked(ctx, of, parsed, tree));
    if (parsed->tree)
        node_mark_columns(*tree);
    return true;
}

bool species_bind_selection(context *ctx, species *of, const expression *parsed,
                            const node **tree) {
    const node *present = of->motion ? NULL : of->source.is_particle;
    TRY(species_bind(ctx, of, parsed, tree));
    of->is_selected = true;
    if (present)
        *tree = parsed->tree ? node_binary(ctx, present, OP_AND, *tree) : present;
    return true;
}

bool species_bind_amplitude(context *ctx, species *of, int part, const node **tree) {
    const motion *moving = of->motion;
    of->motion = NULL;
    const bool bound = species_bind(ctx, of, &of->config->amplitude[part], tree);
    of->motion = moving;
    if (bound && part == 1 && moving && moving->phase) {
        node_mark_columns(moving->phase);
        *tree = node_with_unit(ctx, node_binary(ctx, *tree, OP_ADD, moving->phase), UNIT_ONE);
    }
    return bound;
}

/* An override may use the source's own column of that name, as in "weight": "2*weight". */
static bool bind_override(context *ctx, species *of, const expression *parsed, unit of_number,
                          const node **override) {
    if (!parsed->tree)
        return true;
    const node *tree = expression_bind(ctx, parsed, lookup, of);
    if (!tree)
        return false;
    tree = simulates_in_si(of) ? node_in_si(ctx, tree) : tree;
    *override = node_is_number(tree) ? node_with_unit(ctx, tree, of_number) : tree;
    return isfinite(tree->number) ||
           REFUSE(ctx, "%s: \"%.100s\" is not a finite number", parsed->path, parsed->text);
}

static bool check_physical(context *ctx, species *of) {
    if (!of->mass && !of->charge)
        return true;
    const node *mass = species_column(ctx, of, "mass");
    if (!mass || !node_is_number(mass) || mass->number > 0)
        return !ctx->message;
    if (mass->number < 0)
        return REFUSE(ctx, "%s.mass: must not be negative", of->config->path);
    const node *charge = species_column(ctx, of, "charge");
    if (charge && !(node_is_number(charge) && charge->number == 0))
        return REFUSE(ctx, "%s.mass: is 0, but the species has a charge; give a mass above 0",
                      of->config->path);
    return !ctx->message;
}

static void warn_of_si_source(context *ctx, const species *of) {
    const source *from = &of->source;
    for (int i = 0; i < from->field_count && from->settings->normalized; i++)
        if (unit_has_dimension(from->fields[i].value->unit))
            context_warn(
                ctx, "%s is in SI, but units is \"normalized\": c is 1, and nothing is converted",
                from->label);
}

bool species_open(context *ctx, const config *settings, const species_config *wanted,
                  species *opened) {
    *opened = (species){.config = wanted};
    if (!source_open(ctx, settings, wanted, &opened->source))
        return false;
    const int names = 2 * opened->source.field_count + wanted->source.file.alias_count + 1;
    opened->extras = context_allocate(ctx, (size_t)names, sizeof *opened->extras);
    warn_of_si_source(ctx, opened);
    if (opened->source.is_particle && !config_simulates(settings))
        node_mark_columns(opened->source.is_particle);
    TRY(bind_override(ctx, opened, &wanted->mass, config_si_unit(settings, "kg"), &opened->mass) &&
        bind_override(ctx, opened, &wanted->charge, config_si_unit(settings, "C"),
                      &opened->charge) &&
        bind_override(ctx, opened, &wanted->weight, UNIT_ONE, &opened->weight));
    opened->has_unit_weights = false; /* the config's weight settles that */
    return check_physical(ctx, opened);
}
