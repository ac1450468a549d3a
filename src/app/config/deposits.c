#include "app/config/sections.h"

static void set_form(context *ctx, deposit_config *deposit, value_form form, int components) {
    deposit->form = form;
    deposit->components = components;
    deposit->values = context_allocate(ctx, (size_t)components, sizeof *deposit->values);
}

static bool read_complex_value(json object, deposit_config *deposit) {
    if (!json_object(object, NAMES("re", "im", "abs", "arg")))
        return false;
    const json re = json_member(object, "re"), im = json_member(object, "im");
    const json modulus = json_member(object, "abs"), phase = json_member(object, "arg");
    const bool polar = modulus.item && phase.item && !re.item && !im.item;
    if (!polar && !(re.item && im.item && !modulus.item && !phase.item))
        return JSON_REFUSE(object, "a complex value has \"re\" and \"im\", or \"abs\" and \"arg\"");
    set_form(object.ctx, deposit, polar ? VALUE_POLAR : VALUE_CARTESIAN, 2);
    return read_expression(polar ? modulus : re, &deposit->values[0]) &&
           read_expression(polar ? phase : im, &deposit->values[1]);
}

static bool read_value(json value, deposit_config *deposit) {
    if (cJSON_IsObject(value.item))
        return read_complex_value(value, deposit);
    if (cJSON_IsString(value.item) && strcmp(value.item->valuestring, "amplitude") == 0) {
        set_form(value.ctx, deposit, VALUE_AMPLITUDE, 2);
        return true;
    }
    if (!cJSON_IsArray(value.item)) {
        set_form(value.ctx, deposit, VALUE_SCALAR, 1);
        return read_expression_or(value, "1", deposit->values);
    }
    if (!json_list(value, 1, SILT_MAX_COMPONENTS, "expressions"))
        return false;
    set_form(value.ctx, deposit, VALUE_LIST, json_length(value));
    for (int i = 0; i < deposit->components; i++)
        if (!read_expression(json_entry(value, i), &deposit->values[i]))
            return false;
    return true;
}

static void warn_if_given(json value, const char *reason) {
    if (value.item)
        context_warn(value.ctx, "%s has no effect: %s", value.path, reason);
}

static bool read_reduction(json object, deposit_config *deposit) {
    static const silt_reduce reductions[] = {SILT_SUM, SILT_MEAN, SILT_MIN, SILT_MAX, SILT_COUNT};
    const json value = json_member(object, "value"), weight = json_member(object, "weight");
    const json per_volume = json_member(object, "per_volume");
    int index = 0;
    if (!json_choice(json_member(object, "reduce"), NAMES("sum", "mean", "min", "max", "count"),
                     &index) ||
        !json_bool(per_volume, &deposit->per_volume) || !read_value(value, deposit) ||
        !read_expression_or(weight, "weight", &deposit->weight))
        return false;
    deposit->reduce = reductions[index];
    if (deposit->reduce == SILT_MEAN && deposit->per_volume) {
        warn_if_given(per_volume, "the volume cancels in a mean");
        deposit->per_volume = false;
    }
    if (deposit->reduce == SILT_SUM || deposit->reduce == SILT_MEAN)
        return true;
    if (deposit->per_volume)
        return JSON_REFUSE(per_volume, "applies only to \"reduce\": \"sum\"; remove it");
    warn_if_given(weight, "min, max and count are unweighted");
    deposit->weight = (expression){0};
    if (deposit->reduce == SILT_COUNT) {
        warn_if_given(value, "a count takes no value");
        set_form(object.ctx, deposit, VALUE_SCALAR, 0);
    }
    return true;
}

static bool read_own_grid(json object, const config *settings, deposit_config *deposit) {
    deposit->grid = &settings->grid;
    if (!object.item)
        return settings->grid.dimensions > 0 ||
               REFUSE(object.ctx,
                      "grid: this key is required, as %s has no grid of its own; give "
                      "cells, lower, upper and boundary",
                      deposit->path);
    grid_config *own = context_allocate(object.ctx, 1, sizeof *own);
    deposit->grid = own;
    return read_grid(object, settings, false, own);
}

static bool check_modes(json object, const deposit_config *deposit) {
    const int modes = deposit->grid->modes,
              numbers = grid_terms(deposit->grid) * deposit->components;
    if (modes > 0 && deposit->reduce != SILT_SUM)
        return JSON_REFUSE(json_member(object, "reduce"),
                           "only a sum has azimuthal modes; give this deposit a Cartesian grid of "
                           "its own, with \"axes\": [\"r\", \"z\"]");
    if (modes > 0 && deposit->shape.kind >= SILT_ES)
        return JSON_REFUSE(
            object,
            "a cylindrical grid takes the shapes from \"nearest\" to \"quartic\", and no kernel");
    return numbers <= SILT_MAX_COMPONENTS ||
           JSON_REFUSE(json_member(object, "value"),
                       "%d components in %d modes are %d numbers a sample, and the limit is %d; "
                       "share them among several deposits",
                       deposit->components, modes, numbers, SILT_MAX_COMPONENTS);
}

static void name_meshes(context *ctx, const config *settings, deposit_config *deposit) {
    const char **names = context_allocate(ctx, (size_t)deposit->components + 2, sizeof *names);
    names[0] = deposit->name;
    if (value_is_complex(deposit->form) && settings->output.split_complex) {
        names[0] = context_format(ctx, "%s_re", deposit->name);
        names[1] = context_format(ctx, "%s_im", deposit->name);
    } else if (deposit->form == VALUE_LIST && deposit->components != 3) {
        for (int c = 0; c < deposit->components; c++)
            names[c] = context_format(ctx, "%s_%d", deposit->name, c);
    }
    deposit->mesh_names = names;
}

static const char *shared_name(const deposit_config *a, const deposit_config *b) {
    if (strcmp(a->name, b->name) == 0)
        return a->name;
    /* Suffixes hold no _, so the suffixed records of two different names never meet. */
    if (name_index(a->name, b->mesh_names) >= 0 && a->mesh_names[0] == a->name)
        return a->name;
    if (name_index(b->name, a->mesh_names) >= 0 && b->mesh_names[0] == b->name)
        return b->name;
    return NULL;
}

static bool check_name_is_free(json name, const config *settings, const deposit_config *deposit) {
    for (const deposit_config *earlier = settings->deposits; earlier < deposit; earlier++) {
        const char *shared = shared_name(earlier, deposit);
        if (shared)
            return JSON_REFUSE(name, "%s also takes the name '%s'; choose another", earlier->path,
                               shared);
    }
    return true;
}

static bool read_one(json object, const config *settings, deposit_config *deposit) {
    const json name = json_member(object, "name");
    deposit->path = object.path;
    deposit->shape = settings->shape;
    if (!json_object(object, NAMES("name", "value", "weight", "unit", "reduce", "where",
                                   "per_volume", "species", "grid", "shape")) ||
        !json_require(name, "a name, such as \"rho\"") || !json_name(name, &deposit->name) ||
        !json_unit(json_member(object, "unit"), &deposit->unit) ||
        !read_reduction(object, deposit) ||
        !read_expression(json_member(object, "where"), &deposit->where) ||
        !read_selection(json_member(object, "species"), settings, &deposit->takes_species) ||
        !read_own_grid(json_member(object, "grid"), settings, deposit) ||
        !read_shape(json_member(object, "shape"), settings, &deposit->shape) ||
        !check_modes(object, deposit))
        return false;
    if (deposit->reduce > SILT_MEAN) /* which go by the nearest sample */
        deposit->shape.radius = (expression){0};
    name_meshes(object.ctx, settings, deposit);
    return check_name_is_free(name, settings, deposit);
}

bool read_deposits(json list, config *settings) {
    if (!json_list(list, 0, JSON_MAX_ENTRIES, "deposits"))
        return false;
    settings->deposit_count = json_length(list);
    if (settings->deposit_count == 0 && !settings->output.particles &&
        !config_simulates(settings)) {
        if (settings->setup.dt == 0)
            return JSON_REFUSE(list, "there is nothing to write; give a deposit such as "
                                     "[{\"name\": \"density\"}], or set output.particles");
        context_warn(list.ctx, "time.steps is 0, so no solver runs, and with no deposits and no "
                               "output.particles the output file is empty");
    }
    settings->deposits =
        context_allocate(list.ctx, (size_t)settings->deposit_count, sizeof *settings->deposits);
    for (int i = 0; i < settings->deposit_count; i++)
        if (!read_one(json_entry(list, i), settings, &settings->deposits[i]))
            return false;
    return true;
}
