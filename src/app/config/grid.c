#include "app/config/sections.h"

enum { MAX_ES_BETA = 80, MOST_MODES = (SILT_MAX_COMPONENTS + 1) / 2 };

/* With fewer, a cloud could reach both the axis and the wall. */
enum { LEAST_RADIAL_CELLS = 4 };

const char *config_polar_coordinate(const char *name) {
    return strcmp(name, "r") == 0       ? "sqrt(x*x + y*y)"
           : strcmp(name, "theta") == 0 ? "atan2(y, x)"
                                        : NULL;
}

silt_grid config_library_grid(const grid_config *grid, shape_config shape) {
    silt_grid made = SILT_GRID(.dimensions = grid->dimensions, .shape = shape.kind,
                               .es_width = shape.width, .es_beta = shape.beta);
    for (int axis = 0; axis < grid->dimensions; axis++) {
        made.axes[axis] = grid->axes[axis];
        if (grid->auto_lower[axis] || grid->auto_upper[axis]) {
            made.axes[axis].lower = 0;
            made.axes[axis].upper = 1;
        }
    }
    return made;
}

static bool is_auto(json value) {
    return cJSON_IsString(value.item) && strcmp(value.item->valuestring, "auto") == 0;
}

static bool read_bound(json bounds, const config *settings, int axis, bool *automatic,
                       double *bound) {
    const json value = json_entry_or_all(bounds, axis);
    *automatic = is_auto(value);
    return *automatic || read_number(value, settings, bound);
}

static bool read_extent(json object, const config *settings, int axis, grid_config *grid) {
    silt_axis *along = &grid->axes[axis];
    const json upper = json_member(object, "upper");
    if (!json_integer(json_entry(json_member(object, "cells"), axis), 1, SILT_MAX_CELLS,
                      &along->cells) ||
        !read_bound(json_member(object, "lower"), settings, axis, &grid->auto_lower[axis],
                    &along->lower) ||
        !read_bound(upper, settings, axis, &grid->auto_upper[axis], &along->upper))
        return false;
    if (grid->auto_lower[axis] || grid->auto_upper[axis] || along->upper > along->lower)
        return true;
    return JSON_REFUSE(json_entry(upper, axis), "%g must be greater than %s.lower.%d, which is %g",
                       along->upper, object.path, axis, along->lower);
}

bool read_walls(json value, const char *const *words, pic_wall walls[PIC_SIDES],
                bool layered[PIC_SIDES]) {
    static const pic_wall kinds[] = {PIC_PERIODIC, PIC_OPEN, PIC_REFLECT, PIC_OPEN};
    if (!value.item)
        return true;
    TRY(!cJSON_IsArray(value.item) ||
        json_list(value, PIC_SIDES, PIC_SIDES, "walls, for the lower and the upper side"));
    for (int side = 0; side < PIC_SIDES; side++) {
        int kind = 0;
        TRY(json_choice(json_entry_or_all(value, side), words, &kind));
        walls[side] = kinds[kind];
        layered[side] = kind == LENGTH_OF(kinds) - 1;
    }
    return pic_is_wall(walls[PIC_BELOW]) == pic_is_wall(walls[PIC_ABOVE]) ||
           JSON_REFUSE(value, "an axis is \"periodic\" on both sides, or on neither");
}

static bool read_axis(json object, const config *settings, int axis, grid_config *grid) {
    const json boundary = json_entry_or_all(json_member(object, "boundary"), axis);
    pic_wall *walls = grid->walls[axis];
    int centering = 0;
    walls[PIC_BELOW] = walls[PIC_ABOVE] = PIC_OPEN;
    if (!read_extent(object, settings, axis, grid) ||
        !read_walls(boundary, NAMES("periodic", "open", "reflect"), walls, (bool[PIC_SIDES]){0}) ||
        !json_choice(json_entry_or_all(json_member(object, "centering"), axis),
                     NAMES("node", "cell"), &centering))
        return false;
    const bool differ = walls[PIC_BELOW] != walls[PIC_ABOVE];
    if (differ && grid != &settings->grid)
        return JSON_REFUSE(boundary, "only the top-level grid's sides may differ; give one word");
    grid->axes[axis].boundary = differ ? SILT_REFLECT : (silt_boundary)walls[PIC_BELOW];
    grid->axes[axis].centering = centering == 1 ? SILT_CELL : SILT_NODE;
    return json_unit(json_entry_or_all(json_member(object, "units"), axis), &grid->units[axis]) &&
           read_expression_or(json_entry(json_member(object, "axes"), axis), SPACE_AXES[axis],
                              &grid->coordinates[axis]);
}

/* The axis is no wall, so r has only its outer one. */
static bool make_cylindrical(json object, grid_config *grid) {
    const json cells = json_member(object, "cells"), axes = json_member(object, "axes");
    expression *coordinates = grid->coordinates;
    if (grid->dimensions != 2 || grid->axes[0].cells < LEAST_RADIAL_CELLS)
        return JSON_REFUSE(cells,
                           "a cylindrical grid has two numbers of cells: %d or more along r, and "
                           "then those along z",
                           LEAST_RADIAL_CELLS);
    if (axes.item &&
        (strcmp(coordinates[0].text, "r") != 0 || strcmp(coordinates[1].text, "z") != 0))
        return JSON_REFUSE(axes, "a cylindrical grid's axes are r and z; for another axis or "
                                 "centre, rename the source's columns");
    if (!grid->auto_lower[0] && grid->axes[0].lower != 0)
        return JSON_REFUSE(json_entry(json_member(object, "lower"), 0),
                           "r starts on the axis; give 0");
    if (!pic_is_wall(grid->walls[0][PIC_ABOVE]))
        return JSON_REFUSE(json_member(object, "boundary"),
                           "r cannot be periodic; give a list such as [\"open\", \"periodic\"]");
    grid->auto_lower[0] = false;
    grid->axes[0].lower = 0;
    grid->axes[0].boundary = (silt_boundary)grid->walls[0][PIC_ABOVE];
    /* Written out, since a source may have a column of either name that means something else. */
    TRY(expression_parse(object.ctx, coordinates[0].path, config_polar_coordinate("r"),
                         &coordinates[0]) &&
        expression_parse(object.ctx, coordinates[1].path, "z", &coordinates[1]) &&
        expression_parse(object.ctx, object.path, config_polar_coordinate("theta"), &grid->angle));
    coordinates[0].text = "r";
    return true;
}

static bool read_geometry(json object, grid_config *grid) {
    const json modes = json_member(object, "modes");
    int geometry = 0;
    int64_t count = 1;
    TRY(json_choice(json_member(object, "geometry"), NAMES("cartesian", "cylindrical"),
                    &geometry) &&
        json_integer(modes, 1, MOST_MODES, &count));
    if (geometry == 0)
        return count == 1 ||
               JSON_REFUSE(modes,
                           "only a cylindrical grid has modes; set %s.geometry to \"cylindrical\"",
                           object.path);
    grid->modes = (int)count;
    return make_cylindrical(object, grid);
}

static bool check_lengths(json object, int dimensions) {
    const char *per_axis = context_format(object.ctx, "(one for each of %s.cells)", object.path);
    for (const char *const *key = NAMES("lower", "upper"); *key; key++) {
        const json bounds = json_member(object, *key);
        if (!json_require(bounds, "a number, an expression or \"auto\" for each axis") ||
            !(is_auto(bounds) || json_list(bounds, dimensions, dimensions, per_axis)))
            return false;
    }
    for (const char *const *key = NAMES("boundary", "centering", "units"); *key; key++) {
        const json words = json_member(object, *key);
        if (cJSON_IsArray(words.item) && !json_list(words, dimensions, dimensions, per_axis))
            return false;
    }
    return json_list(json_member(object, "axes"), dimensions, dimensions, per_axis);
}

static bool check_with_library(json object, const grid_config *grid) {
    const silt_grid trial = config_library_grid(grid, (shape_config){0});
    silt_report report = SILT_REPORT();
    int64_t samples[3];
    const silt_status status = silt_grid_samples(&trial, samples, &report);
    if (status == SILT_ERROR_TOO_LARGE)
        return JSON_REFUSE(json_member(object, "cells"),
                           "the grid is too large; the limit is %lld samples", SILT_MAX_SAMPLES);
    return status == SILT_OK || JSON_REFUSE(object, "%s", report.message);
}

bool read_grid(json object, const config *settings, bool needs_boundary, grid_config *grid) {
    if (!object.item)
        return true;
    const json cells = json_member(object, "cells");
    if (!json_object(object, NAMES("cells", "lower", "upper", "axes", "boundary", "centering",
                                   "units", "geometry", "modes")) ||
        !json_require(cells, "the number of cells along each axis, such as [64, 64]") ||
        !json_list(cells, 1, 3, "whole numbers") || !check_lengths(object, json_length(cells)))
        return false;
    if (needs_boundary &&
        !json_require(json_member(object, "boundary"), "\"periodic\", \"open\" or \"reflect\""))
        return false;
    grid->path = object.path;
    grid->dimensions = json_length(cells);
    for (int axis = 0; axis < grid->dimensions && axis < 3; axis++)
        if (!read_axis(object, settings, axis, grid))
            return false;
    return read_geometry(object, grid) && check_with_library(object, grid);
}

static bool read_es_kernel(json object, const config *settings, shape_config *shape) {
    const json width = json_member(object, "width"), beta = json_member(object, "beta");
    int64_t cells = 0;
    if (!json_object(object, NAMES("kernel", "width", "beta")) ||
        !json_require(width, "a width of 2 to 8 cells") || !json_integer(width, 2, 8, &cells) ||
        !read_number(beta, settings, &shape->beta))
        return false;
    shape->width = (int)cells;
    return !beta.item || (shape->beta > 0 && shape->beta <= MAX_ES_BETA) ||
           JSON_REFUSE(beta, "must be above 0 and at most %d; the default is 2.3*width",
                       MAX_ES_BETA);
}

#define KERNELS NAMES("es", "wendland_c2", "cubic_spline")

static bool read_kernel(json object, const config *settings, shape_config *shape) {
    const json kernel = json_member(object, "kernel"), radius = json_member(object, "radius");
    int index = 0;
    if ((!kernel.item && !json_object(object, NAMES("kernel", "width", "beta", "radius"))) ||
        !json_require(kernel, "\"es\", \"wendland_c2\" or \"cubic_spline\"") ||
        !json_choice(kernel, KERNELS, &index))
        return false;
    *shape = (shape_config){.kind = (silt_shape)(SILT_ES + index)};
    if (shape->kind == SILT_ES)
        return read_es_kernel(object, settings, shape);
    return json_object(object, NAMES("kernel", "radius")) &&
           json_require(radius, "each particle's radius, such as \"SmoothingLength\"") &&
           read_expression(radius, &shape->radius);
}

bool read_shape(json value, const config *settings, shape_config *shape) {
    static const silt_shape kinds[] = {SILT_NEAREST, SILT_LINEAR,    SILT_QUADRATIC,
                                       SILT_CUBIC,   SILT_QUARTIC,   SILT_NEAREST,
                                       SILT_LINEAR,  SILT_QUADRATIC, SILT_CUBIC};
    if (!value.item)
        return true;
    if (cJSON_IsObject(value.item))
        return read_kernel(value, settings, shape);
    if (cJSON_IsString(value.item) && strcmp(value.item->valuestring, "es") == 0)
        return JSON_REFUSE(value, "this kernel needs a width: {\"kernel\": \"es\", \"width\": 6}");
    if (cJSON_IsString(value.item) && name_index(value.item->valuestring, KERNELS) >= 0)
        return JSON_REFUSE(
            value,
            "this kernel needs a radius: {\"kernel\": \"%s\", \"radius\": \"SmoothingLength\"}",
            value.item->valuestring);
    int index = 0;
    if (!json_choice(
            value,
            NAMES("nearest", "linear", "quadratic", "cubic", "quartic", "ngp", "cic", "tsc", "pcs"),
            &index))
        return false;
    *shape = (shape_config){.kind = kinds[index]};
    return true;
}
