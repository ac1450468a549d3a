/* `species`, and their sources. */
#include "app/config/sections.h"

static bool read_alias(json member, column_alias *alias) {
    *alias = (column_alias){.path = member.path, .name = json_key(member)};
    if (!name_is_identifier(alias->name))
        return JSON_REFUSE(member, "the key is the new name: letters, digits and _, starting with "
                                   "no digit. The value is the file's column");
    if (cJSON_IsNumber(member.item))
        return json_integer(member, 0, INT32_MAX, &alias->index);
    if (!cJSON_IsString(member.item))
        return json_wrong_type(member, "the name of a column, or its index from 0");
    return json_string(member, &alias->original);
}

static bool read_aliases(json object, file_config *file) {
    if (!json_object(object, NULL))
        return false;
    file->aliases =
        context_allocate(object.ctx, (size_t)json_length(object), sizeof *file->aliases);
    for (int i = 0; i < json_length(object); i++) {
        const json member = json_entry(object, i);
        if (!json_is_description(member) &&
            !read_alias(member, &file->aliases[file->alias_count++]))
            return false;
    }
    return true;
}

static bool read_units(json object, file_config *file) {
    TRY(json_object(object, NULL));
    file->units = context_allocate(object.ctx, (size_t)json_length(object), sizeof *file->units);
    for (int i = 0; i < json_length(object); i++) {
        const json member = json_entry(object, i);
        if (json_is_description(member))
            continue;
        column_unit *next = &file->units[file->unit_count++];
        *next = (column_unit){member.path, json_key(member), ""};
        TRY(json_unit(member, &next->label));
    }
    return true;
}

static bool read_file(json object, const config *settings, file_config *file) {
    const json name = json_member(object, "file");
    *file = (file_config){.name = "", .iteration = -1};
    /* `generate` is listed so that a misspelling of it gets the right advice. */
    if (!json_object(object, NAMES("file", "species", "iteration", "group", "columns", "units",
                                   "generate")) ||
        !json_require(name, "a particle file, or use \"generate\" instead") ||
        !json_string(name, &file->name) || !json_string(json_member(object, "group"), &file->group))
        return false;
    file->name = config_file_path(object.ctx, settings, file->name);
    return json_string(json_member(object, "species"), &file->species) &&
           json_integer(json_member(object, "iteration"), 0, MAX_EXACT_INTEGER, &file->iteration) &&
           read_aliases(json_member(object, "columns"), file) &&
           read_units(json_member(object, "units"), file) &&
           series_choose_file(object.ctx, object.path, file);
}

bool find_directions(const grid_config *grid, int directions[3]) {
    bool taken[3] = {false};
    if (grid->modes > 0) { /* r is laid out along x, and then turned */
        directions[0] = 0;
        directions[1] = 2;
        return true;
    }
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const node *coordinate = grid->coordinates[axis].tree;
        const int direction =
            coordinate->op == OP_NAME ? name_index(coordinate->name, SPACE_AXES) : -1;
        if (direction < 0 || taken[direction])
            return false;
        taken[direction] = true;
        directions[axis] = direction;
    }
    return grid->dimensions > 0;
}

bool read_three_expressions(json list, expression parsed[3]) {
    if (!json_list(list, 3, 3, "expressions, for x, y and z"))
        return false;
    for (int i = 0; i < 3; i++)
        if (!read_expression(json_entry(list, i), &parsed[i]))
            return false;
    return true;
}

static bool read_box_bounds(json object, const config *settings, box_config *box) {
    const grid_config *grid = &settings->grid;
    const json lower = json_member(object, "lower"), upper = json_member(object, "upper");
    const char *per_axis = "(one for each axis of the grid)";
    if (!json_list(lower, grid->dimensions, grid->dimensions, per_axis) ||
        !json_list(upper, grid->dimensions, grid->dimensions, per_axis))
        return false;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (grid->auto_lower[axis] || grid->auto_upper[axis])
            return JSON_REFUSE(object, "a box fills the cells of the grid, so grid.lower and "
                                       "grid.upper cannot be \"auto\"; give numbers");
        box->lower[axis] = -INFINITY;
        box->upper[axis] = INFINITY;
        if (!read_number(json_entry(lower, axis), settings, &box->lower[axis]) ||
            !read_number(json_entry(upper, axis), settings, &box->upper[axis]))
            return false;
        if (box->upper[axis] <= box->lower[axis])
            return JSON_REFUSE(json_entry(upper, axis), "must be greater than %s.%d", lower.path,
                               axis);
    }
    return true;
}

static bool read_per_cell(json value, const config *settings, box_config *box) {
    const bool is_round = settings->grid.modes > 0;
    const int axes = settings->grid.dimensions + is_round;
    if (!cJSON_IsArray(value.item))
        return read_whole_number(value, settings, 1, INT32_MAX, &box->per_cell);
    if (!box->quiet)
        return JSON_REFUSE(value, "a list is for a lattice; set \"placement\": \"quiet\", or give "
                                  "one number");
    TRY(json_list(value, axes, axes,
                  is_round ? "(for r, theta and z)" : "(one for each axis of the grid)"));
    box->per_cell = 1;
    for (int entry = 0; entry < axes; entry++) {
        int64_t *sites = &box->divisions[is_round ? (3 - entry) % 3 : entry];
        TRY(read_whole_number(json_entry(value, entry), settings, 1, INT32_MAX / box->per_cell,
                              sites));
        box->per_cell *= *sites;
    }
    return true;
}

/* Fewer sites on a ring than there are modes would give a uniform plasma a higher mode. */
static bool check_sites_on_ring(json value, const config *settings, const box_config *box) {
    const int modes = settings->grid.modes;
    return !box->quiet || (box->divisions[2] ? box->divisions[2] : box->per_cell) >= modes ||
           JSON_REFUSE(value, "a quiet box in %d modes needs %d or more sites round the axis",
                       modes, modes);
}

static bool read_box(json object, const config *settings, box_config *box) {
    const json density = json_member(object, "density"), per_cell = json_member(object, "per_cell");
    int placement = 0;
    if (!json_object(object, NAMES("generate", "density", "per_cell", "lower", "upper", "placement",
                                   "drift", "thermal", "displace", "seed")) ||
        !json_choice(json_member(object, "placement"), NAMES("random", "quiet"), &placement))
        return false;
    box->quiet = placement == 1;
    if (!find_directions(&settings->grid, box->directions))
        return JSON_REFUSE(object, "a box needs a top-level grid whose axes are a selection of x, "
                                   "y and z; give other axes in a deposit's own grid");
    return json_require(density, "physical particles per volume, as a number or an expression") &&
           read_expression(density, &box->density) &&
           json_require(per_cell, "the number of macroparticles in each cell") &&
           read_per_cell(per_cell, settings, box) && check_sites_on_ring(per_cell, settings, box) &&
           read_three_expressions(json_member(object, "displace"), box->displace) &&
           read_box_bounds(object, settings, box);
}

bool read_point(json list, const config *settings, double least, double point[3]) {
    int directions[3] = {0, 1, 2};
    const int length = json_length(list);
    const bool follows_grid = cJSON_IsArray(list.item) && length < 3 &&
                              length == settings->grid.dimensions && settings->grid.modes == 0 &&
                              find_directions(&settings->grid, directions);
    if (!follows_grid && !json_list(list, 3, 3, "numbers, for x, y and z"))
        return false;
    for (int i = 0; i < length && i < 3; i++) {
        const json entry = json_entry(list, i);
        if (!read_number(entry, settings, &point[directions[i]]))
            return false;
        if (point[directions[i]] < least)
            return JSON_REFUSE(entry, "must be at least %g", least);
    }
    return true;
}

static bool read_gaussian(json object, const config *settings, gaussian_config *bunch) {
    const json count = json_member(object, "count"), total = json_member(object, "total");
    if (!json_object(object, NAMES("generate", "count", "total", "center", "sigma", "drift",
                                   "thermal", "seed")) ||
        !json_require(count, "the number of macroparticles") ||
        !read_whole_number(count, settings, 0, SILT_MAX_PARTICLES, &bunch->count))
        return false;
    bunch->total = (double)bunch->count;
    return read_number(total, settings, &bunch->total) &&
           (bunch->total >= 0 ||
            JSON_REFUSE(total, "counts physical particles, so must be at least 0")) &&
           read_point(json_member(object, "center"), settings, -INFINITY, bunch->center) &&
           read_point(json_member(object, "sigma"), settings, 0, bunch->sigma);
}

static bool read_flux(json object, const config *settings, flux_config *flux) {
    const grid_config *grid = &settings->grid;
    const json axis = json_member(object, "axis"), side = json_member(object, "side");
    const json rate = json_member(object, "flux"), per_cell = json_member(object, "per_cell");
    const char *axes[4] = {0};
    TRY(json_object(
        object, NAMES("generate", "axis", "side", "flux", "per_cell", "drift", "thermal", "seed")));
    if (grid->modes > 0 || !find_directions(grid, flux->directions))
        return JSON_REFUSE(
            object, "a flux needs a Cartesian top-level grid whose axes are a selection of x, "
                    "y and z");
    for (int a = 0; a < grid->dimensions; a++)
        axes[a] = SPACE_AXES[flux->directions[a]];
    TRY(json_require(axis, "the axis across the wall that emits, such as \"x\"") &&
        json_choice(axis, axes, &flux->axis));
    if (!pic_is_wall(grid->walls[flux->axis][PIC_BELOW]))
        return JSON_REFUSE(axis,
                           "%s is periodic, so it has no wall to emit from; make it \"open\" "
                           "or \"reflect\" in grid.boundary",
                           axes[flux->axis]);
    return json_require(side, "\"lower\" or \"upper\"") &&
           json_choice(side, NAMES("lower", "upper"), &flux->side) &&
           json_require(rate, "physical particles per area and time") &&
           read_expression(rate, &flux->rate) &&
           json_require(per_cell,
                        "the macroparticles that each cell of the wall emits in a step") &&
           read_whole_number(per_cell, settings, 1, INT32_MAX, &flux->per_cell);
}

/* FNV-1a. A seed from the name stays the same when species are added or reordered. */
static uint64_t hash_name(const char *name) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3U;
    return hash;
}

bool read_source(json object, const config *settings, const char *species, source_config *source) {
    const json generate = json_member(object, "generate");
    int kind = SOURCE_FILE;
    int64_t seed = -1;
    if (!json_choice(generate, NAMES("box", "gaussian", "flux"), &kind))
        return false;
    source->path = object.path;
    source->kind = (source_kind)kind;
    if (kind == SOURCE_FILE)
        return read_file(object, settings, &source->file);
    if (json_member(object, "file").item)
        return JSON_REFUSE(object, "has both \"file\" and \"generate\"; keep one");
    if (!(kind == SOURCE_BOX    ? read_box(object, settings, &source->box)
          : kind == SOURCE_FLUX ? read_flux(object, settings, &source->flux)
                                : read_gaussian(object, settings, &source->gaussian)) ||
        !read_whole_number(json_member(object, "seed"), settings, 0, MAX_EXACT_INTEGER, &seed))
        return false;
    source->seed = seed < 0 ? hash_name(species) : (uint64_t)seed;
    return read_three_expressions(json_member(object, "drift"), source->drift) &&
           read_three_expressions(json_member(object, "thermal"), source->thermal);
}

static bool read_amplitude(json object, species_config *species) {
    return !object.item ||
           (json_object(object, NAMES("abs", "arg", "omega")) &&
            read_expression(json_member(object, "omega"), &species->omega) &&
            read_expression_or(json_member(object, "abs"), "1", &species->amplitude[0]) &&
            read_expression_or(json_member(object, "arg"), "0", &species->amplitude[1]));
}

static bool read_unique_name(json value, const config *settings, species_config *species) {
    if (!json_require(value, "a name, such as \"electrons\"") || !json_name(value, &species->name))
        return false;
    for (const species_config *earlier = settings->species; earlier < species; earlier++)
        if (strcmp(earlier->name, species->name) == 0)
            return JSON_REFUSE(value, "'%s' is also the name of %s; choose another", species->name,
                               earlier->path);
    return true;
}

static bool read_motion(json object, config *settings, species_config *species) {
    const json self_field = json_member(object, "self_field"),
               frozen = json_member(object, "frozen");
    species->pusher = -1;
    species->self_field = settings->fields.self_field;
    settings->has_self_field |= self_field.item != NULL;
    TRY(json_choice(json_member(object, "pusher"), NAMES("boris", "vay", "higuera_cary"),
                    &species->pusher) &&
        json_bool(self_field, &species->self_field) && json_bool(frozen, &species->frozen));
    return !species->frozen || species->source.kind != SOURCE_FLUX ||
           JSON_REFUSE(frozen, "particles that never move cannot come from a flux; use a box");
}

static bool read_one(json object, config *settings, species_config *species) {
    const json source = json_member(object, "source");
    int on_invalid = 0;
    species->path = object.path;
    if (!json_object(object, NAMES("name", "source", "charge", "mass", "weight", "amplitude",
                                   "pusher", "frozen", "self_field", "on_invalid")) ||
        !read_unique_name(json_member(object, "name"), settings, species) ||
        !json_choice(json_member(object, "on_invalid"), NAMES("error", "skip"), &on_invalid))
        return false;
    species->skip_invalid = on_invalid == 1;
    return json_require(source, "{\"file\": ...} or {\"generate\": ...}") &&
           read_source(source, settings, species->name, &species->source) &&
           read_motion(object, settings, species) &&
           read_expression(json_member(object, "charge"), &species->charge) &&
           read_expression(json_member(object, "mass"), &species->mass) &&
           read_expression(json_member(object, "weight"), &species->weight) &&
           read_amplitude(json_member(object, "amplitude"), species);
}

bool read_species(json list, config *settings) {
    if (!list.item && settings->setup.solver != PIC_NO_SOLVER)
        return true;
    if (!json_require(
            list, "a list such as [{\"name\": \"beam\", \"source\": {\"file\": \"beam.h5\"}}]") ||
        !json_list(list, 0, JSON_MAX_ENTRIES, "species"))
        return false;
    settings->species_count = json_length(list);
    settings->species =
        context_allocate(list.ctx, (size_t)settings->species_count, sizeof *settings->species);
    for (int i = 0; i < settings->species_count; i++)
        if (!read_one(json_entry(list, i), settings, &settings->species[i]))
            return false;
    return true;
}

bool read_selection(json list, const config *settings, bool **chosen) {
    const size_t count = (size_t)settings->species_count;
    const char **names = context_allocate(list.ctx, count + 1, sizeof *names);
    bool *takes = *chosen = context_allocate(list.ctx, count, sizeof *takes);
    for (size_t i = 0; i < count; i++) {
        names[i] = settings->species[i].name;
        takes[i] = !list.item;
    }
    if (!json_list(list, 1, JSON_MAX_ENTRIES, "names of species"))
        return false;
    for (int i = 0; i < json_length(list); i++) {
        const json entry = json_entry(list, i);
        int index = 0;
        if (!json_choice(entry, names, &index))
            return false;
        if (takes[index])
            return JSON_REFUSE(entry, "'%s' is listed twice; keep one", names[index]);
        takes[index] = true;
    }
    return true;
}
