/* Constants, and the numbers and expressions that use them. */
#include <stdlib.h>

#include "app/config/sections.h"
#include "app/sources/header.h"

/* CODATA 2022. */
static const struct {
    const char *name, *unit;
    double value;
    bool normalizes_to_one;
} PHYSICAL[] = {
    {"c", "m/s", 299792458.0, true},         {"q_e", "C", 1.602176634e-19, false},
    {"m_e", "kg", 9.1093837139e-31, false},  {"m_p", "kg", 1.67262192595e-27, false},
    {"eps0", "F/m", 8.8541878188e-12, true}, {"mu0", "H/m", 1.25663706127e-6, true},
};

const node *config_constant(const config *settings, const char *name) {
    const int index = name_index(name, settings->constants.names);
    return index < 0 ? NULL : settings->constants.values[index];
}

static const node *lookup_constant(context *ctx, void *scope, const char *path, const char *name) {
    const config *settings = scope;
    const node *value = config_constant(settings, name);
    value = value ? value : header_constant(ctx, settings, name);
    if (!value)
        context_stop(ctx, SILT_ERROR_ARGUMENT, "%s: '%s' is not a constant; %s", path, name,
                     names_advice(ctx, name, settings->constants.names));
    return value;
}

/* The shortest text that gives the number back, for messages and labels. */
static const char *number_text(context *ctx, double number) {
    const char *text = context_format(ctx, "%.15g", number);
    return strtod(text, NULL) == number ? text : context_format(ctx, "%.17g", number);
}

bool read_expression(json value, expression *parsed) {
    if (!value.item)
        return true;
    if (!cJSON_IsNumber(value.item) && !cJSON_IsString(value.item))
        return json_wrong_type(value, "a number, or an expression in a string");
    const char *text = cJSON_IsString(value.item) ? value.item->valuestring
                                                  : number_text(value.ctx, value.item->valuedouble);
    return expression_parse(value.ctx, value.path, text, parsed);
}

bool read_expression_or(json value, const char *default_text, expression *parsed) {
    return value.item ? read_expression(value, parsed)
                      : expression_parse(value.ctx, value.path, default_text, parsed);
}

static const node *evaluate(context *ctx, const config *settings, const expression *parsed) {
    const node *value = expression_bind(ctx, parsed, lookup_constant, (void *)settings);
    if (!value || isfinite(value->number))
        return value;
    context_stop(ctx, SILT_ERROR_ARGUMENT, "%s: \"%.100s\" is not a finite number", parsed->path,
                 parsed->text);
    return NULL;
}

bool read_number(json value, const config *settings, double *number) {
    expression parsed = {0};
    if (!value.item)
        return true;
    const node *result =
        read_expression(value, &parsed) ? evaluate(value.ctx, settings, &parsed) : NULL;
    if (result)
        *number = result->number;
    return result != NULL;
}

bool read_positive(json value, const config *settings, double *number) {
    return read_number(value, settings, number) &&
           (!value.item || *number > 0 || JSON_REFUSE(value, "must be above 0, not %g", *number));
}

bool read_whole_number(json value, const config *settings, int64_t least, int64_t most,
                       int64_t *number) {
    double real = 0;
    return !value.item || (read_number(value, settings, &real) &&
                           json_check_integer(value, real, least, most, number));
}

static void declare(constant_table *table, const char *name, const node *value) {
    table->names[table->count] = name;
    table->values[table->count++] = value;
}

static void declare_built_in(context *ctx, config *settings) {
    declare(&settings->constants, "pi", node_number(ctx, M_PI, UNIT_ONE));
    for (int i = 0; i < LENGTH_OF(PHYSICAL); i++) {
        const bool one = settings->normalized && PHYSICAL[i].normalizes_to_one;
        declare(&settings->constants, PHYSICAL[i].name,
                node_number(ctx, one ? 1 : PHYSICAL[i].value,
                            config_si_unit(settings, PHYSICAL[i].unit)));
    }
}

typedef struct definition {
    expression parsed;
    bool started;
} definition;

static void mark_constants(const constant_table *table, const node *tree, bool *used) {
    const int index = tree->op == OP_NAME ? name_index(tree->name, table->names) : -1;
    if (index >= 0)
        used[index] = true;
    for (int i = 0; i < tree->arity; i++)
        mark_constants(table, tree->operands[i], used);
}

/* JSON objects have no order, so a constant may use one that is written after it. */
static bool resolve(context *ctx, config *settings, definition *definitions, int index) {
    constant_table *table = &settings->constants;
    definition *own = &definitions[index];
    if (table->values[index])
        return true;
    if (own->started)
        return REFUSE(ctx, "%s: is defined in terms of itself; give it a value", own->parsed.path);
    own->started = true;
    bool *used = context_allocate(ctx, (size_t)table->count, sizeof *used);
    mark_constants(table, own->parsed.tree, used);
    for (int other = 0; other < table->count; other++)
        if (used[other] && !resolve(ctx, settings, definitions, other))
            return false;
    table->values[index] = evaluate(ctx, settings, &own->parsed);
    return table->values[index] != NULL;
}

static bool read_constant(json member, constant_table *table, definition *definitions) {
    const char *name = json_key(member);
    if (!name_is_identifier(name))
        return JSON_REFUSE(member, "a name is letters, digits and _, and starts with no digit");
    if (name_index(name, table->names) >= 0)
        return JSON_REFUSE(member, "'%s' is a built-in constant; choose another name", name);
    declare(table, name, NULL);
    return read_expression(member, &definitions[table->count - 1].parsed);
}

bool read_constants(json object, config *settings) {
    if (!json_object(object, NULL))
        return false;
    constant_table *table = &settings->constants;
    const size_t room = (size_t)json_length(object) + LENGTH_OF(PHYSICAL) + 3; /* pi, t, NULL */
    table->names = context_allocate(object.ctx, room, sizeof *table->names);
    table->values = context_allocate(object.ctx, room, sizeof(const node *));
    definition *definitions = context_allocate(object.ctx, room, sizeof *definitions);
    declare_built_in(object.ctx, settings);
    for (int i = 0; i < json_length(object); i++) {
        const json member = json_entry(object, i);
        if (!json_is_description(member) && !read_constant(member, table, definitions))
            return false;
    }
    for (int i = 0; i < table->count; i++)
        if (!resolve(object.ctx, settings, definitions, i))
            return false;
    return true;
}

bool declare_clock(context *ctx, config *settings) {
    if (config_constant(settings, "t"))
        return REFUSE(ctx, "constants.t: 't' is the clock of a simulation; choose another name");
    declare(&settings->constants, "t", node_number(ctx, 0, config_si_unit(settings, "s")));
    return true;
}
