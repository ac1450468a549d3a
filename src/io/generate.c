#include "io/generate.h"

#include "expr/program.h"
#include "io/sampling.h"
#include "support/names.h"

static const node *lookup(context *ctx, void *scope, const char *path, const char *name) {
    const source *from = scope;
    const node *constant = config_constant(from->settings, name);
    const int axis = name_index(name, SPACE_AXES);
    if (axis >= 0 && constant)
        context_stop(ctx, STATUS_BAD_INPUT,
                     "%s: '%s' is both one of the source's columns and a constant; "
                     "rename constants.%s",
                     path, name, name);
    else if (axis < 0 && !constant)
        context_stop(ctx, STATUS_BAD_INPUT, "%s: '%s' is not x, y, z or a constant; %s", path, name,
                     names_advice(ctx, name, from->settings->constants.names));
    else
        return constant ? constant : from->fields[POSITION_COLUMNS + axis].value;
    return NULL;
}

bool generator_bind(context *ctx, source *from, const expression *parsed, const node **tree) {
    if (!parsed->tree)
        return true;
    *tree = expression_bind(ctx, parsed, lookup, from);
    if (*tree)
        node_mark_columns(*tree);
    return *tree != NULL;
}

generator *generator_open(context *ctx, source *opened) {
    const source_config *wanted = &opened->species->source;
    generator *made = context_allocate(ctx, 1, sizeof *made);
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

static const char *describe_position(context *ctx, const source *from, int64_t row) {
    const char *text = "";
    for (int axis = 0; axis < 3; axis++) {
        const column *position = &from->columns[POSITION_COLUMNS + axis];
        if (position->used)
            text = context_format(ctx, "%s%s%s = %g", text, *text ? ", " : " at ", SPACE_AXES[axis],
                                  position->host[row]);
    }
    return text;
}

bool generator_evaluate(context *ctx, const source *from, const expression *parsed,
                        const node *tree, double least, double *out) {
    program_evaluate(ctx, tree, from->count, out);
    for (int64_t row = 0; row < from->count; row++)
        if (!isfinite(out[row]) || out[row] < least)
            return REFUSE(ctx, "%s: is %g%s; it must be finite%s", parsed->path, out[row],
                          node_is_number(tree) ? "" : describe_position(ctx, from, row),
                          least == 0 ? " and not negative" : "");
    return true;
}

static bool add_thermal_spread(context *ctx, source *from, int axis, bool quiet) {
    const source_config *wanted = &from->species->source;
    const generator *made = from->reader;
    const struct cleanup *mark = ctx->cleanups;
    double *spread = context_allocate_array(ctx, from->count, sizeof *spread);
    if (!spread ||
        !generator_evaluate(ctx, from, &wanted->thermal[axis], made->thermal[axis], 0, spread))
        return false;
    double *momenta = from->columns[MOMENTUM_COLUMNS + axis].host;
    if (momenta) {
#pragma omp parallel for schedule(static)
        for (int64_t row = 0; row < from->count; row++)
            momenta[row] +=
                spread[row] * (quiet ? sample_quiet_normal(axis, row, from->count)
                                     : sample_normal(wanted->seed, MOMENTUM_COLUMNS + axis, row));
    }
    context_release_to(ctx, mark);
    return true;
}

bool generator_draw_momenta(context *ctx, source *from, bool quiet) {
    const source_config *wanted = &from->species->source;
    const generator *made = from->reader;
    for (int axis = 0; axis < 3; axis++) {
        double *momenta = from->columns[MOMENTUM_COLUMNS + axis].host;
        if (momenta && !made->drift[axis])
            memset(momenta, 0, (size_t)from->count * sizeof *momenta);
        else if (momenta && !generator_evaluate(ctx, from, &wanted->drift[axis], made->drift[axis],
                                                -INFINITY, momenta))
            return false;
        if (made->thermal[axis] && !add_thermal_spread(ctx, from, axis, quiet))
            return false;
    }
    return true;
}
