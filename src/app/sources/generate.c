#include <math.h>

#include "runtime/names.h"
#include "app/expr/tree.h"
#include "app/sources/generate.h"

static const node *lookup(context *ctx, void *scope, const char *path, const char *name) {
    const source *from = scope;
    const node *constant = config_constant(from->settings, name);
    const int axis = name_index(name, SPACE_AXES);
    if (source_emits(from) && strcmp(name, "t") == 0)
        return node_column(ctx, &((generator *)from->reader)->clock, UNIT_UNKNOWN);
    if (!constant && config_polar_coordinate(name))
        return expression_bind_text(ctx, path, config_polar_coordinate(name), lookup, scope);
    if (axis >= 0 && constant)
        context_stop(ctx, SILT_ERROR_ARGUMENT,
                     "%s: '%s' is both one of the source's columns and a constant; "
                     "rename constants.%s",
                     path, name, name);
    else if (axis < 0 && !constant)
        context_stop(ctx, SILT_ERROR_ARGUMENT, "%s: '%s' is not x, y, z or a constant; %s", path,
                     name, names_advice(ctx, name, from->settings->constants.names));
    if (ctx->message || constant)
        return ctx->message ? NULL : constant;
    from->arrays[POSITION_COLUMNS + axis].needed = true;
    return node_column(ctx, &((generator *)from->reader)->positions[axis], UNIT_UNKNOWN);
}

bool generator_bind(context *ctx, source *from, const expression *parsed, const node **tree) {
    if (!parsed->tree)
        return true;
    *tree = expression_bind(ctx, parsed, lookup, from);
    return *tree != NULL;
}

generator *generator_open(context *ctx, source *opened) {
    const source_config *wanted = &opened->species->source;
    generator *made = context_allocate(ctx, 1, sizeof *made);
    made->clock.uniform = true;
    opened->reader = made;
    opened->scratch_columns = 1;
    source_reserve(ctx, opened, GENERATED_COLUMNS, GENERATED_COLUMNS);
    for (int i = 0; i < WEIGHT_COLUMN; i++) {
        const unit of = config_si_unit(opened->settings, i < MOMENTUM_COLUMNS ? "m" : "m/s");
        source_add_field(opened, STANDARD_COLUMNS[i], source_add_column(ctx, opened, of));
    }
    for (int i = 0; i < 3; i++)
        if (!generator_bind(ctx, opened, &wanted->drift[i], &made->drift[i]) ||
            !generator_bind(ctx, opened, &wanted->thermal[i], &made->thermal[i]))
            return NULL;
    return made;
}

/* A missing axis is 1 m long, so the weights of a flat grid count particles per metre. */
void generator_add_weights(context *ctx, source *opened) {
    const grid_config *grid = &opened->settings->grid;
    const unit per_missing_length = unit_times(UNIT_ONE, config_si_unit(opened->settings, "m"),
                                               grid->modes > 0 ? 0 : grid->dimensions - 3);
    source_add_field(opened, "weight", source_add_column(ctx, opened, per_missing_length));
    opened->arrays[WEIGHT_COLUMN].needed = true;
    for (int i = 0; i < 3; i++)
        opened->arrays[POSITION_COLUMNS + i].needed = true;
}

void generator_point_at(const source *from, void *const *arrays) {
    generator *made = from->reader;
    for (int axis = 0; axis < 3; axis++)
        made->positions[axis].host = arrays[POSITION_COLUMNS + axis];
}

static const char *describe_position(context *ctx, const source *from, int64_t row) {
    const generator *made = from->reader;
    const char *text = "";
    for (int axis = 0; axis < 3; axis++)
        if (made->positions[axis].host)
            text = context_format(ctx, "%s%s%s = %g", text, *text ? ", " : " at ", SPACE_AXES[axis],
                                  ((const double *)made->positions[axis].host)[row]);
    return text;
}

bool generator_evaluate(context *ctx, const source *from, const expression *parsed,
                        const node *tree, double least, int64_t count, double *out) {
    program_evaluate(ctx, tree, count, out);
    for (int64_t row = 0; row < count; row++)
        if (!isfinite(out[row]) || out[row] < least)
            return REFUSE(ctx, "%s: is %g%s; it must be finite%s", parsed->path, out[row],
                          node_is_number(tree) ? "" : describe_position(ctx, from, row),
                          least == 0 ? " and not negative" : "");
    return true;
}

static bool add_thermal_spread(context *ctx, const source *from, int axis, bool quiet,
                               row_range rows, double *momenta) {
    const source_config *wanted = &from->species->source;
    const generator *made = from->reader;
    const struct cleanup *mark = ctx->cleanups;
    double *spread = context_allocate_array(ctx, rows.count, sizeof *spread);
    if (!spread || !generator_evaluate(ctx, from, &wanted->thermal[axis], made->thermal[axis], 0,
                                       rows.count, spread))
        return false;
    if (momenta) {
#pragma omp parallel for schedule(static)
        for (int64_t i = 0; i < rows.count; i++)
            momenta[i] += spread[i] * (quiet ? pic_quiet_normal(axis, rows.first + i, from->count)
                                             : pic_normal(wanted->seed, MOMENTUM_COLUMNS + axis,
                                                          rows.first + i));
    }
    context_release_to(ctx, mark);
    return true;
}

bool generator_draw_momenta(context *ctx, const source *from, bool quiet, row_range rows,
                            void *const *into) {
    const source_config *wanted = &from->species->source;
    const generator *made = from->reader;
    generator_point_at(from, into);
    for (int axis = 0; axis < 3; axis++) {
        double *momenta = into[MOMENTUM_COLUMNS + axis];
        if (momenta && !made->drift[axis])
            memset(momenta, 0, (size_t)rows.count * sizeof *momenta);
        else if (momenta && !generator_evaluate(ctx, from, &wanted->drift[axis], made->drift[axis],
                                                -INFINITY, rows.count, momenta))
            return false;
        if (made->thermal[axis] && !add_thermal_spread(ctx, from, axis, quiet, rows, momenta))
            return false;
    }
    return true;
}

/* A Gaussian bunch of equal weights. */

static bool generate(context *ctx, const source *from, row_range rows, void *const *into) {
    const source_config *wanted = &from->species->source;
    for (int axis = 0; axis < 3; axis++) {
        double *positions = into[POSITION_COLUMNS + axis];
        const double center = wanted->gaussian.center[axis], sigma = wanted->gaussian.sigma[axis];
        if (!positions)
            continue;
#pragma omp parallel for schedule(static)
        for (int64_t i = 0; i < rows.count; i++)
            positions[i] =
                center + sigma * pic_normal(wanted->seed, POSITION_COLUMNS + axis, rows.first + i);
    }
    return generator_draw_momenta(ctx, from, false, rows, into);
}

bool gaussian_open(context *ctx, source *opened) {
    const gaussian_config *bunch = &opened->species->source.gaussian;
    if (!generator_open(ctx, opened))
        return false;
    opened->count = bunch->count;
    opened->read = generate;
    const double weight = bunch->total / (double)silt_max(bunch->count, 1);
    source_add_field(opened, "weight", node_number(ctx, weight, UNIT_ONE));
    return true;
}
