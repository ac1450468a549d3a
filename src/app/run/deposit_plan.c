#include "app/run/deposit.h"

static bool bind(context *ctx, species *of, const expression *parsed, bound_expression *bound) {
    bound->origin = parsed;
    return species_bind(ctx, of, parsed, &bound->tree);
}

static bool plan_part(context *ctx, const deposit_config *wanted, species *of, deposit_part *part) {
    const expression *values =
        wanted->form == VALUE_AMPLITUDE ? of->config->amplitude : wanted->values;
    if (wanted->form == VALUE_AMPLITUDE && !values->tree)
        return REFUSE(ctx,
                      "%s.value: species '%s' has no amplitude; give %s.amplitude, or leave "
                      "the species out with %s.species",
                      wanted->path, of->config->name, of->config->path, wanted->path);
    part->species = of;
    const int widths[] = {wanted->grid->dimensions, 1, wanted->components, 1, 1};
    for (int array = 0; array < LENGTH_OF(widths); array++)
        part->arrays[array] =
            context_allocate(ctx, (size_t)widths[array], sizeof(bound_expression));
    for (int axis = 0; axis < wanted->grid->dimensions; axis++)
        if (!bind(ctx, of, &wanted->grid->coordinates[axis], &part->arrays[ARRAY_POSITIONS][axis]))
            return false;
    for (int c = 0; c < wanted->components; c++) {
        bound_expression *value = &part->arrays[ARRAY_VALUES][c];
        value->origin = &values[c];
        if (wanted->form == VALUE_AMPLITUDE ? !species_bind_amplitude(ctx, of, c, &value->tree)
                                            : !bind(ctx, of, &values[c], value))
            return false;
    }
    static const expression status = {.text = "particleStatus == 1", .path = "the file's status"};
    bound_expression *where = part->arrays[ARRAY_CONDITIONS];
    where->origin = wanted->where.tree ? &wanted->where : &status;
    return bind(ctx, of, &wanted->weight, part->arrays[ARRAY_WEIGHTS]) &&
           bind(ctx, of, &wanted->shape.radius, part->arrays[ARRAY_RADII]) &&
           species_bind_selection(ctx, of, &wanted->where, &where->tree);
}

static unit unit_of_axis(const deposit *of, int axis) {
    const char *given = of->config->grid->units[axis];
    if (given || of->part_count == 0)
        return given ? unit_parse(given) : UNIT_UNKNOWN;
    unit common = of->parts[0].arrays[ARRAY_POSITIONS][axis].tree->unit;
    for (int p = 1; p < of->part_count; p++)
        common = unit_common(common, of->parts[p].arrays[ARRAY_POSITIONS][axis].tree->unit);
    return common;
}

static unit unit_of_part(const deposit_config *wanted, const deposit_part *part) {
    if (wanted->reduce == SILT_COUNT)
        return UNIT_ONE;
    unit common = part->arrays[ARRAY_VALUES][0].tree->unit;
    for (int c = 1; c < wanted->components && !value_is_polar(wanted->form); c++)
        common = unit_common(common, part->arrays[ARRAY_VALUES][c].tree->unit);
    return wanted->reduce == SILT_SUM
               ? unit_times(common, part->arrays[ARRAY_WEIGHTS]->tree->unit, 1)
               : common;
}

static unit unit_of_result(const deposit *of) {
    const deposit_config *wanted = of->config;
    if (wanted->unit || of->part_count == 0)
        return wanted->unit ? unit_parse(wanted->unit) : UNIT_UNKNOWN;
    unit common = unit_of_part(wanted, &of->parts[0]);
    for (int p = 1; p < of->part_count; p++)
        common = unit_common(common, unit_of_part(wanted, &of->parts[p]));
    for (int axis = 0; axis < wanted->grid->dimensions && wanted->per_volume; axis++)
        common = unit_times(common, of->mesh.axis_units[axis], -1);
    return wanted->per_volume && wanted->grid->modes > 0
               ? unit_times(common, of->mesh.axis_units[0], -1)
               : common;
}

/* Millimetres and metres would be added or binned as if they were the same. */
static bool check_same_units(context *ctx, const deposit *of) {
    const int widths[] = {of->config->grid->dimensions, 1, of->config->components};
    for (int array = 0; array < LENGTH_OF(widths); array++)
        for (int i = 0; i < widths[array]; i++)
            for (const deposit_part *part = of->parts + 1; part < of->parts + of->part_count;
                 part++) {
                const bound_expression *first = &of->parts->arrays[array][i];
                const node *own = part->arrays[array][i].tree;
                if (own && unit_needs_conversion(own->unit, first->tree->unit))
                    return REFUSE(ctx,
                                  "%s (\"%.100s\") is in %s for species '%s', but in %s for '%s'; "
                                  "give each its own deposit with %s.species",
                                  first->origin->path, first->origin->text,
                                  unit_format(ctx, first->tree->unit),
                                  of->parts->species->config->name, unit_format(ctx, own->unit),
                                  part->species->config->name, of->config->path);
            }
    return true;
}

/* A cloud is round only if its radius and all the axes have one unit. */
static bool convert_radii(context *ctx, deposit *of) {
    const unit *axes = of->mesh.axis_units;
    for (int axis = 1; axis < of->mesh.grid.dimensions; axis++)
        if (unit_is_known(axes[0]) && unit_is_known(axes[axis]) &&
            (!unit_same_dimension(axes[0], axes[axis]) ||
             unit_needs_conversion(axes[0], axes[axis])))
            return REFUSE(ctx,
                          "%s: a radius needs axes of one unit, and these are in %s and %s; scale "
                          "one in %s.axes",
                          of->config->shape.radius.path, unit_format(ctx, axes[0]),
                          unit_format(ctx, axes[axis]), of->config->grid->path);
    for (deposit_part *part = of->parts; part < of->parts + of->part_count; part++) {
        const node **radius = &part->arrays[ARRAY_RADII]->tree;
        const unit own = (*radius)->unit;
        if (unit_needs_conversion(own, axes[0]))
            *radius = node_binary(ctx, *radius, OP_MULTIPLY,
                                  node_number(ctx, own.in_si / axes[0].in_si, UNIT_UNKNOWN));
    }
    return true;
}

static bool plan_mesh(context *ctx, deposit *of) {
    const deposit_config *wanted = of->config;
    mesh *result = &of->mesh;
    *result = (mesh){.deposit = wanted,
                     .grid = config_library_grid(wanted->grid, wanted->shape),
                     .type = wanted->reduce == SILT_COUNT ? SILT_INT64
                             : of->settings->float64      ? SILT_FLOAT64
                                                          : SILT_FLOAT32,
                     .components =
                         wanted->components ? wanted->components * grid_terms(wanted->grid) : 1};
    if (wanted->grid->modes > 0)
        deposit_guard_axis(of);
    silt_report report = SILT_REPORT();
    if (silt_grid_samples(&result->grid, result->shape, &report) != SILT_OK)
        return REFUSE(ctx, "%s: %s", wanted->grid->path, report.message);
    for (int axis = 0; axis < result->grid.dimensions; axis++)
        result->axis_units[axis] = unit_of_axis(of, axis);
    result->unit = unit_of_result(of);
    return (!deposit_has_radii(of) || convert_radii(ctx, of)) && deposit_plan_sharing(ctx, of);
}

/* ---- What the library needs: no array for a constant, and columns in their own type ---- */

/* A factor beyond this stays in its expression, so that the scale cannot overflow. */
#define GREATEST_FACTOR 1e60

/* A source that is known to be empty does not affect the choice. */
static bool may_have_rows(const deposit_part *part) {
    return part->species->source.count > 0 || source_grows(&part->species->source);
}

static bool is_number(const node *tree, double number) {
    return node_is_number(tree) && tree->number == number;
}

/* Multiplies `factor` by the tree's constant factors, and gives the rest; NULL if there is none. */
static const node *without_factor(const node *tree, double *factor) {
    const node *a = tree->operands[0], *b = tree->operands[1];
    if (node_is_number(tree)) {
        *factor *= tree->number;
        return NULL;
    }
    if (tree->op == OP_NEGATE) {
        *factor = -*factor;
        return without_factor(a, factor);
    }
    if (tree->op == OP_DIVIDE && node_is_number(b)) {
        *factor /= b->number;
        return without_factor(a, factor);
    }
    if (tree->op != OP_MULTIPLY || !(node_is_number(a) || node_is_number(b)))
        return tree;
    *factor *= (node_is_number(a) ? a : b)->number;
    return without_factor(node_is_number(a) ? b : a, factor);
}

/* Takes a factor out of the array and gives it, if every part has the same, and that leaves either
 * plain columns or no array at all. */
static double take_out_factor(deposit *of, deposit_array array) {
    const deposit_part *end = of->parts + of->part_count;
    double common = 0;
    bool constant = of->widths[array] == 1, plain = true;
    for (const deposit_part *part = of->parts; part < end; part++) {
        for (int i = 0; i < of->widths[array] && may_have_rows(part); i++) {
            double factor = 1;
            const node *rest = without_factor(part->arrays[array][i].tree, &factor);
            if (!(fabs(factor) <= GREATEST_FACTOR && fabs(factor) >= 1 / GREATEST_FACTOR) ||
                (common != 0 && factor != common))
                return 1;
            common = factor;
            constant = constant && !rest;
            plain = plain && rest && rest->op == OP_COLUMN;
        }
    }
    if (common == 0 || !(constant || plain))
        return 1;
    of->widths[array] = constant ? 0 : of->widths[array];
    for (const deposit_part *part = of->parts; part < end; part++)
        for (int i = 0; i < of->widths[array] && may_have_rows(part); i++)
            part->arrays[array][i].tree = without_factor(part->arrays[array][i].tree, &(double){1});
    return common;
}

/* The index of the operand that is this column, in a product of two columns; else -1. */
static int place_in_product(const node *tree, const column *shared) {
    if (tree->op != OP_MULTIPLY || tree->operands[0]->op != OP_COLUMN ||
        tree->operands[1]->op != OP_COLUMN)
        return -1;
    return tree->operands[0]->column == shared ? 0 : tree->operands[1]->column == shared ? 1 : -1;
}

/* The column that multiplies each of the part's values, as in mass*vx, mass*vy; or NULL. */
static const node *shared_column(const deposit *of, const deposit_part *part) {
    const bound_expression *values = part->arrays[ARRAY_VALUES];
    for (int side = 0; side < 2 && values->tree->op == OP_MULTIPLY; side++) {
        const node *tried = values->tree->operands[side];
        int c = 0;
        while (c < of->widths[ARRAY_VALUES] && place_in_product(values[c].tree, tried->column) >= 0)
            c++;
        if (c == of->widths[ARRAY_VALUES])
            return tried;
    }
    return NULL;
}

/* In a sum with no weights, such a column can stand in for them: the products are the same. */
static void weigh_by_shared_column(deposit *of) {
    const deposit_part *end = of->parts + of->part_count;
    if (of->widths[ARRAY_WEIGHTS] > 0 || of->widths[ARRAY_VALUES] == 0)
        return;
    for (const deposit_part *part = of->parts; part < end; part++)
        if (may_have_rows(part) && !shared_column(of, part))
            return;
    of->widths[ARRAY_WEIGHTS] = 1;
    for (const deposit_part *part = of->parts; part < end; part++) {
        if (!may_have_rows(part))
            continue;
        bound_expression *values = part->arrays[ARRAY_VALUES];
        const node *shared = shared_column(of, part);
        *part->arrays[ARRAY_WEIGHTS] = (bound_expression){values->origin, shared};
        for (bound_expression *next = values; next < values + of->widths[ARRAY_VALUES]; next++)
            next->tree = next->tree->operands[!place_in_product(next->tree, shared->column)];
    }
}

/* The narrowest type that holds a tree's values exactly, as far as is known without its rows. */
static silt_type type_of(const node *tree, deposit_array array) {
    if (node_is_number(tree))
        return fabs(tree->number) <= FLT_MAX && (float)tree->number == tree->number ? SILT_FLOAT32
                                                                                    : SILT_FLOAT64;
    const silt_type type =
        tree->op == OP_COLUMN ? column_numbers(tree->column, false).type : SILT_FLOAT64;
    return type == SILT_UINT64 ||
                   ((array == ARRAY_POSITIONS || array == ARRAY_RADII) && type != SILT_FLOAT32)
               ? SILT_FLOAT64
               : type;
}

/* Integers stay integers only where they are lent, and never travel between ranks. */
static silt_type common_type(const deposit *of, deposit_array array) {
    silt_type common = SILT_FLOAT32;
    bool first = true;
    for (const deposit_part *part = of->parts; part < of->parts + of->part_count; part++) {
        for (int i = 0; i < of->widths[array] && may_have_rows(part); i++, first = false) {
            const silt_type type = type_of(part->arrays[array][i].tree, array);
            common = first || type == common ? type : SILT_FLOAT64;
        }
    }
    const bool polar = array == ARRAY_VALUES && value_is_polar(of->config->form);
    return polar || (common != SILT_FLOAT32 && (of->part_count > 1 || ranks_several()))
               ? SILT_FLOAT64
               : common;
}

static bool add_reader(column *stored, void *unused) {
    (void)unused;
    stored->readers++;
    return true;
}

static void plan_arrays(deposit *of) {
    const deposit_config *wanted = of->config;
    const deposit_part *end = of->parts + of->part_count;
    const bool polar = value_is_polar(wanted->form);
    of->widths[ARRAY_POSITIONS] = wanted->grid->dimensions;
    of->widths[ARRAY_WEIGHTS] = wanted->weight.tree != NULL;
    of->widths[ARRAY_VALUES] = wanted->components;
    of->widths[ARRAY_RADII] = deposit_has_radii(of);
    for (const deposit_part *part = of->parts; part < end; part++)
        for (bound_expression *x = part->arrays[ARRAY_POSITIONS];
             x < part->arrays[ARRAY_POSITIONS] + wanted->grid->dimensions; x++)
            if (x->tree->op == OP_ADD && is_number(x->tree->operands[1], 0)) /* positionOffset */
                x->tree = x->tree->operands[0];
    if (wanted->reduce == SILT_SUM || wanted->reduce == SILT_MEAN) {
        const double of_weights = take_out_factor(of, ARRAY_WEIGHTS);
        of->scale = (wanted->reduce == SILT_SUM ? of_weights : 1) *
                    (polar ? 1 : take_out_factor(of, ARRAY_VALUES));
    }
    if (wanted->reduce == SILT_SUM && !polar)
        weigh_by_shared_column(of);
    for (int array = 0; array < ARRAYS; array++)
        of->types[array] = common_type(of, array);
    for (const deposit_part *part = of->parts; part < end; part++)
        for (int array = 0; array <= ARRAY_CONDITIONS; array++)
            for (int i = 0; i < (array < ARRAYS ? of->widths[array] : deposit_has_conditions(of));
                 i++)
                node_visit_columns(part->arrays[array][i].tree, add_reader, NULL);
}

bool grid_has_auto_bounds(const grid_config *grid) {
    bool found = false;
    for (int axis = 0; axis < grid->dimensions; axis++)
        found = found || grid->auto_lower[axis] || grid->auto_upper[axis];
    return found;
}

bool deposit_has_conditions(const deposit *of) {
    bool any = false;
    for (int p = 0; p < of->part_count; p++)
        any = any || of->parts[p].arrays[ARRAY_CONDITIONS]->tree;
    return any;
}

bool deposit_plan(context *ctx, const config *settings, const deposit_config *wanted,
                  species *all_species, deposit *planned) {
    const size_t components = (size_t)wanted->components * (size_t)grid_terms(wanted->grid);
    *planned = (deposit){
        .settings = settings,
        .config = wanted,
        .parts = context_allocate(ctx, (size_t)settings->species_count, sizeof(deposit_part)),
        .scale = 1,
        .bounds_settled = !grid_has_auto_bounds(wanted->grid),
        .values = context_allocate(ctx, components, sizeof(value_survey)),
        .lost = context_allocate(ctx, components, sizeof(double))};
    for (int s = 0; s < settings->species_count; s++)
        if (wanted->takes_species[s] &&
            !plan_part(ctx, wanted, &all_species[s], &planned->parts[planned->part_count++]))
            return false;
    for (int p = 0; p < planned->part_count && deposit_has_conditions(planned); p++)
        if (!planned->parts[p].arrays[ARRAY_CONDITIONS]->tree)
            planned->parts[p].arrays[ARRAY_CONDITIONS]->tree = node_number(ctx, 1, UNIT_ONE);
    /* First, as units follow the expressions as they were given. */
    TRY(check_same_units(ctx, planned) && plan_mesh(ctx, planned) &&
        (wanted->grid->modes == 0 || deposit_expand_modes(ctx, planned)));
    plan_arrays(planned);
    return true;
}

int64_t deposit_row_count(const deposit *of) {
    int64_t count = 0;
    for (int p = 0; p < of->part_count; p++)
        count += of->parts[p].species->source.held.count;
    return count;
}

int64_t deposit_total_rows(const deposit *of) {
    int64_t count = 0;
    for (int p = 0; p < of->part_count; p++)
        count += source_largest_share(&of->parts[p].species->source);
    return count;
}
