/* `time` and `fields`. With no steps they are only read, so that any simulation can be deposited
 * once instead. */
#include "app/config/sections.h"

static bool read_e_and_b(json object, expression components[6]) {
    return json_object(object, NAMES("E", "B")) &&
           read_three_expressions(json_member(object, "E"), components) &&
           read_three_expressions(json_member(object, "B"), components + 3);
}

enum { MOST_LAYER_CELLS = 1000, MOST_FILTER_PASSES = 1000 };

/* Only a Yee grid has layers. For the electrostatic solver, such a wall is simply open. */
static bool read_field_walls(json fields, config *settings) {
    const json boundary = json_member(fields, "boundary");
    const grid_config *grid = &settings->grid;
    int64_t cells = 10;
    TRY(read_whole_number(json_member(fields, "pml_cells"), settings, 2, MOST_LAYER_CELLS, &cells));
    cells *= PIC_SOLVERS[settings->setup.solver]->staggered;
    memcpy(settings->setup.walls, grid->walls, sizeof grid->walls);
    memcpy(settings->setup.field_walls, grid->walls, sizeof grid->walls);
    TRY(!cJSON_IsArray(boundary.item) || grid->dimensions == 0 ||
        json_list(boundary, grid->dimensions, grid->dimensions, "(one for each of grid.cells)"));
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const json entry = json_entry_or_all(boundary, axis);
        pic_wall *walls = settings->setup.field_walls[axis];
        bool layered[PIC_SIDES] = {false, false};
        TRY(read_walls(entry, NAMES("periodic", "open", "conductor", "pml"), walls, layered));
        for (int side = 0; side < PIC_SIDES; side++)
            settings->setup.layers[axis][side] = layered[side] ? (int)cells : 0;
        if (pic_is_wall(walls[PIC_BELOW]) != pic_is_wall(grid->walls[axis][PIC_BELOW]))
            return JSON_REFUSE(entry,
                               "axis %d is periodic for only one of particles and fields; make it "
                               "\"periodic\" here and in grid.boundary, or in neither",
                               axis);
    }
    if (grid->modes > 0)
        settings->setup.walls[0][PIC_BELOW] = settings->setup.field_walls[0][PIC_BELOW] = PIC_AXIS;
    return true;
}

static bool read_filter(json passes, config *settings) {
    const int dimensions = settings->grid.dimensions;
    TRY(!cJSON_IsArray(passes.item) || dimensions == 0 ||
        json_list(passes, dimensions, dimensions, "(one for each of grid.cells)"));
    for (int axis = 0; axis < dimensions; axis++) {
        int64_t count = 0;
        TRY(read_whole_number(json_entry_or_all(passes, axis), settings, 0, MOST_FILTER_PASSES,
                              &count));
        settings->setup.filter[axis] = (int)count;
    }
    return true;
}

bool read_fields(json object, config *settings) {
    fields_config *fields = &settings->fields;
    const json self_field = json_member(object, "self_field");
    const json relativistic = json_member(object, "relativistic");
    const json in_slabs = json_member(object, "in_slabs");
    const char *names[PIC_SOLVER_KINDS + 1] = {0};
    int solver = PIC_NO_SOLVER;
    for (int kind = 0; kind < PIC_SOLVER_KINDS; kind++)
        names[kind] = PIC_SOLVERS[kind]->name;
    if (!json_object(object,
                     NAMES("solver", "boundary", "potential", "external", "initial", "self_field",
                           "relativistic", "lasers", "filter", "pml_cells", "in_slabs")) ||
        !json_choice(json_member(object, "solver"), names, &solver))
        return false;
    fields->self_field = true;
    settings->setup.solver = (pic_solver_kind)solver;
    settings->setup.relativistic = solver != PIC_ELECTROSTATIC || !settings->normalized;
    settings->has_self_field = self_field.item != NULL;
    settings->has_relativistic = relativistic.item != NULL;
    fields->has_in_slabs = in_slabs.item != NULL;
    if (in_slabs.item && solver != PIC_ELECTROSTATIC)
        return JSON_REFUSE(in_slabs, "is only for the electrostatic solver; remove it");
    return read_field_walls(object, settings) &&
           read_filter(json_member(object, "filter"), settings) &&
           read_lasers(json_member(object, "lasers"), settings) &&
           read_expression(json_member(object, "potential"), &fields->potential) &&
           read_e_and_b(json_member(object, "external"), fields->external) &&
           read_e_and_b(json_member(object, "initial"), fields->initial) &&
           json_bool(self_field, &fields->self_field) &&
           json_bool(in_slabs, &settings->setup.in_slabs) &&
           json_bool(relativistic, &settings->setup.relativistic);
}

static double yee_limit(const config *settings) {
    pic_setup setup = {.grid = config_library_grid(&settings->grid, settings->shape),
                       .modes = settings->grid.modes,
                       .c = config_constant(settings, "c")->number};
    memcpy(setup.walls, settings->grid.walls, sizeof setup.walls);
    return pic_yee_limit(&setup);
}

bool read_time(json object, config *settings) {
    const json dt = json_member(object, "dt"), cfl = json_member(object, "cfl");
    double share = 0;
    if (!json_object(object, NAMES("steps", "dt", "cfl")) ||
        !read_whole_number(json_member(object, "steps"), settings, 0, MAX_EXACT_INTEGER,
                           &settings->steps) ||
        !read_positive(dt, settings, &settings->setup.dt) || !read_positive(cfl, settings, &share))
        return false;
    if (dt.item && cfl.item)
        return JSON_REFUSE(cfl, "%s is given too; keep one of them", dt.path);
    if (cfl.item && settings->grid.dimensions > 0)
        settings->setup.dt = share * yee_limit(settings);
    return !config_simulates(settings) || cfl.item ||
           json_require(dt, "the length of a step, or time.cfl as a share of the Yee limit");
}

static bool check_fixed_bounds(context *ctx, const grid_config *grid) {
    for (int axis = 0; axis < grid->dimensions; axis++)
        if (grid->auto_lower[axis] || grid->auto_upper[axis])
            return REFUSE(
                ctx, "%s.%s.%d: a bound may be \"auto\" only when time.steps is 0; give a number",
                grid->path, grid->auto_lower[axis] ? "lower" : "upper", axis);
    return true;
}

static bool check_grid(json object, config *settings) {
    const grid_config *grid = &settings->grid;
    if (!json_require(object, "the cells, lower, upper and boundary of the simulation") ||
        !check_fixed_bounds(object.ctx, grid))
        return false;
    if (!find_directions(grid, settings->setup.directions))
        return JSON_REFUSE(json_member(object, "axes"),
                           "a simulation's axes are a selection of x, y and z, such as [\"x\", "
                           "\"z\"]; give other axes in a deposit's own grid");
    return true;
}

static bool check_cylinder(json root, const config *settings) {
    const json fields = json_member(root, "fields");
    if (!PIC_SOLVERS[settings->setup.solver]->staggered)
        return JSON_REFUSE(json_member(json_member(root, "grid"), "geometry"),
                           "only the electromagnetic solver takes steps on a cylindrical grid; set "
                           "fields.solver to it, or make this grid Cartesian and give deposits a "
                           "cylindrical grid of their own");
    return !pic_has_layers(&settings->setup) ||
           JSON_REFUSE(json_member(fields, "boundary"),
                       "a cylindrical grid has no \"pml\"; give \"open\", which also absorbs");
}

static bool check_solver_grid(json root, const config *settings) {
    const json grid = json_member(root, "grid");
    const silt_shape shape = settings->shape.kind;
    if (shape != SILT_LINEAR && shape != SILT_QUADRATIC && shape != SILT_CUBIC)
        return JSON_REFUSE(json_member(root, "shape"),
                           "a field solver takes \"linear\", \"quadratic\" or \"cubic\"; give "
                           "another as a deposit's own shape");
    for (int axis = 0; axis < settings->grid.dimensions; axis++)
        if (settings->grid.axes[axis].centering != SILT_NODE)
            return JSON_REFUSE(
                json_member(grid, "centering"),
                "a field solver needs \"node\"; give \"cell\" in a deposit's own grid");
    return true;
}

static bool check_field_walls(json root, const config *settings) {
    const json fields = json_member(root, "fields"), potential = json_member(fields, "potential");
    const json own = json_member(fields, "boundary");
    pic_setup setup = settings->setup;
    if (potential.item && setup.solver != PIC_ELECTROSTATIC)
        return JSON_REFUSE(potential,
                           "only the electrostatic solver holds conductors at a "
                           "potential; choose it, or give the field as fields.%s.E",
                           setup.solver == PIC_NO_SOLVER ? "external" : "initial");
    if (potential.item && !pic_has_field_wall(&setup, PIC_CONDUCTOR))
        return JSON_REFUSE(potential, "no wall is a conductor; name some in fields.boundary");
    if (setup.solver == PIC_ELECTROSTATIC && !pic_poisson_is_exact(&setup))
        return JSON_REFUSE(own.item ? own : json_member(json_member(root, "grid"), "boundary"),
                           "the electrostatic solver takes \"open\" walls on every side, or on one "
                           "axis only; make the others \"periodic\" or \"conductor\" in "
                           "fields.boundary");
    setup.potential.step_count = potential.item != NULL;
    return pic_poisson_is_exact(&setup) || !potential.item ||
           JSON_REFUSE(potential, "conductors that run along an open axis must be grounded; make "
                                  "that axis's walls \"conductor\" in fields.boundary");
}

static bool check_solver_has(json root, config *settings) {
    const pic_setup *setup = &settings->setup;
    const json fields = json_member(root, "fields");
    if (setup->solver == PIC_NO_SOLVER &&
        setup->filter[0] + setup->filter[1] + setup->filter[2] > 0)
        return JSON_REFUSE(json_member(fields, "filter"),
                           "only a solver has a charge and current to filter; set fields.solver");
    if (PIC_SOLVERS[setup->solver]->staggered)
        return check_lasers(json_member(fields, "lasers"), settings) &&
               check_window(root, settings);
    return (setup->laser_count == 0 && !pic_has_window(setup)) ||
           JSON_REFUSE(
               setup->laser_count > 0 ? json_member(fields, "lasers") : json_member(root, "window"),
               "needs the electromagnetic solver; set fields.solver to \"electromagnetic\"");
}

static bool check_stability(json time, const config *settings) {
    const double limit = yee_limit(settings);
    const json cfl = json_member(time, "cfl");
    return settings->setup.dt <= limit ||
           JSON_REFUSE(cfl.item ? cfl : json_member(time, "dt"),
                       "a dt of %g is unstable on this grid; the largest allowed is %.17g, which "
                       "is a time.cfl of 1",
                       settings->setup.dt, limit);
}

static void complete_setup(config *settings) {
    pic_setup *setup = &settings->setup;
    setup->grid = config_library_grid(&settings->grid, settings->shape);
    settings->float64 |= !settings->has_precision;
    setup->float64 = settings->float64;
    setup->modes = settings->grid.modes;
    setup->c = config_constant(settings, "c")->number;
    setup->eps0 = config_constant(settings, "eps0")->number;
    setup->species_count = settings->species_count;
}

bool check_simulation(json root, config *settings) {
    const fields_config *fields = &settings->fields;
    if (!check_grid(json_member(root, "grid"), settings))
        return false;
    complete_setup(settings);
    for (int d = 0; d < settings->deposit_count; d++)
        TRY(check_fixed_bounds(root.ctx, settings->deposits[d].grid));
    TRY((settings->grid.modes == 0 || check_cylinder(root, settings)) &&
        check_field_walls(root, settings) && check_solver_has(root, settings));
    if (settings->setup.solver == PIC_NO_SOLVER)
        return !(fields->initial[0].tree || fields->initial[3].tree) ||
               REFUSE(root.ctx, "fields.initial: only a solver has fields to start from; set "
                                "fields.solver, or give them as fields.external");
    return check_solver_grid(root, settings) &&
           (!PIC_SOLVERS[settings->setup.solver]->staggered ||
            check_stability(json_member(root, "time"), settings));
}
