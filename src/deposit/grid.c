#include "deposit/grid.h"

#include <inttypes.h>

/* Within these, no step from a position to a cell can overflow or lose bits to underflow. */
#define LARGEST_BOUND 1e290
#define LEAST_SPACING 1e-290
#define LARGEST_BETA 80

static silt_geometry one_point(void) {
    const silt_grid_axis point = {
        .cells = 1, .samples = 1, .anchors = 1, .regions = 1, .width = 1, .boundary = SILT_OPEN};
    return (silt_geometry){.axes = {point, point, point}, .width = 1};
}

static silt_status check_axis(const silt_axis *axis, int number, silt_report *report) {
    if (axis->cells < 1)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "grid.axes[%d].cells is %" PRId64 "; it must be at least 1", number,
                         axis->cells);
    if (axis->cells > SILT_MAX_CELLS)
        return SILT_FAIL(report, SILT_ERROR_TOO_LARGE,
                         "grid.axes[%d].cells is %" PRId64 ", too large; the limit is %d", number,
                         axis->cells, SILT_MAX_CELLS);
    if (!(fabs(axis->lower) <= LARGEST_BOUND && fabs(axis->upper) <= LARGEST_BOUND))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "grid.axes[%d]: lower and upper are %g and %g; both must be finite and "
                         "within %g of 0",
                         number, axis->lower, axis->upper, LARGEST_BOUND);
    if (!((axis->upper - axis->lower) / (double)axis->cells >= LEAST_SPACING))
        return SILT_FAIL(
            report, SILT_ERROR_ARGUMENT,
            "grid.axes[%d]: upper (%g) must be above lower (%g), by at least %g a cell", number,
            axis->upper, axis->lower, LEAST_SPACING);
    if (axis->boundary < SILT_PERIODIC || axis->boundary > SILT_REFLECT)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "grid.axes[%d].boundary is %d; use SILT_PERIODIC, SILT_OPEN or "
                         "SILT_REFLECT",
                         number, (int)axis->boundary);
    if (axis->centering != SILT_NODE && axis->centering != SILT_CELL)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "grid.axes[%d].centering is %d; use SILT_NODE or SILT_CELL", number,
                         (int)axis->centering);
    return SILT_OK;
}

static silt_grid_axis make_axis(const silt_axis *axis, int width) {
    const bool periodic = axis->boundary == SILT_PERIODIC, cell = axis->centering == SILT_CELL;
    const bool half = (width % 2 == 1) != cell;
    const double span = axis->upper - axis->lower, spacing = span / (double)axis->cells;
    const int32_t cells = (int32_t)axis->cells, anchors = cells + (half && !periodic);
    return (silt_grid_axis){
        .lower = axis->lower,
        .span = span,
        .spacing = spacing,
        .inverse_spacing = 1 / spacing,
        .least = periodic ? nextafter(axis->lower - span, axis->lower) : axis->lower,
        .greatest = periodic ? nextafter(axis->upper, axis->lower) : axis->upper,
        .half = half ? 0.5 : 0,
        .cells = cells,
        .samples = cells + (!cell && !periodic),
        .anchors = anchors,
        .regions = (int32_t)silt_divide_up(anchors, SILT_REGION_EDGE),
        .lead = (width - !cell) / 2,
        .width = width,
        .folded = axis->boundary == SILT_OPEN || width == 1 ? 0 : width / 2 + !periodic,
        .boundary = axis->boundary,
        .centering = axis->centering,
    };
}

static silt_status read_shape(const silt_grid *grid, silt_geometry *geometry, silt_report *report) {
    static const int widths[] = {
        [SILT_NEAREST] = 1, [SILT_LINEAR] = 2,      [SILT_QUADRATIC] = 3,   [SILT_CUBIC] = 4,
        [SILT_QUARTIC] = 5, [SILT_WENDLAND_C2] = 1, [SILT_CUBIC_SPLINE] = 1};
    if ((unsigned)grid->shape > SILT_CUBIC_SPLINE)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "grid.shape is %d; use a silt_shape",
                         (int)grid->shape);
    geometry->es = grid->shape == SILT_ES;
    geometry->cloud = grid->shape > SILT_ES ? (uint8_t)grid->shape : 0;
    geometry->width = geometry->es ? grid->es_width : widths[grid->shape];
    if (!geometry->es)
        return SILT_OK;
    if (grid->es_width < 2 || grid->es_width > SILT_MAX_WIDTH)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "grid.es_width is %d; use 2 to %d",
                         grid->es_width, SILT_MAX_WIDTH);
    if (!(grid->es_beta >= 0 && grid->es_beta <= LARGEST_BETA))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "grid.es_beta is %g; use a positive number up to %d, or 0 for 2.3*width",
                         grid->es_beta, LARGEST_BETA);
    geometry->es_beta = grid->es_beta == 0 ? 2.3 * grid->es_width : grid->es_beta;
    return SILT_OK;
}

silt_status silt_geometry_build(const silt_grid *grid, bool nearest, silt_geometry *geometry,
                                silt_report *report) {
    silt_grid whole;
    *geometry = one_point();
    SILT_TRY(silt_import(&whole, sizeof whole, grid, "grid", report));
    if (whole.dimensions < 1 || whole.dimensions > 3)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "grid.dimensions is %d; use 1, 2 or 3",
                         whole.dimensions);
    SILT_TRY(read_shape(&whole, geometry, report));
    geometry->dimensions = whole.dimensions;
    if (nearest) {
        geometry->width = 1;
        geometry->es = false;
        geometry->cloud = 0;
    }
    double samples = 1;
    for (int axis = 0; axis < whole.dimensions; axis++) {
        silt_grid_axis *grid_axis = &geometry->axes[3 - whole.dimensions + axis];
        SILT_TRY(check_axis(&whole.axes[axis], axis, report));
        *grid_axis = make_axis(&whole.axes[axis], geometry->width);
        samples *= grid_axis->samples;
    }
    if (samples > (double)SILT_MAX_SAMPLES)
        return SILT_FAIL(report, SILT_ERROR_TOO_LARGE,
                         "the grid is too large: it has %.4g samples, and the limit is %lld",
                         samples, SILT_MAX_SAMPLES);
    return SILT_OK;
}

void silt_geometry_widen(silt_geometry *geometry, int nodes) {
    geometry->width += nodes;
    for (int axis = 3 - geometry->dimensions; axis < 3; axis++) {
        silt_grid_axis *grid_axis = &geometry->axes[axis];
        grid_axis->width += nodes;
        grid_axis->lead += nodes / 2;
        grid_axis->folded += grid_axis->boundary == SILT_OPEN ? 0 : nodes / 2;
    }
}

silt_status silt_geometry_directions(int dimensions, const int *given, int all[3],
                                     silt_report *report) {
    bool taken[3] = {false};
    for (int axis = 0; axis < dimensions; axis++) {
        const int direction = given ? given[axis] : axis;
        if (direction < 0 || direction > 2 || taken[direction])
            return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                             "directions[%d] is %d; each axis needs its own one of 0, 1 and 2",
                             axis, direction);
        taken[direction] = true;
        all[3 - dimensions + axis] = direction;
    }
    for (int direction = 0, a = 0; direction < 3; direction++)
        if (!taken[direction])
            all[a++] = direction;
    return SILT_OK;
}

void silt_geometry_samples(const silt_geometry *geometry, int64_t samples[3]) {
    for (int axis = 0; axis < 3; axis++)
        samples[axis] = geometry->axes[axis].samples;
}

silt_status silt_geometry_scale(const silt_geometry *geometry, const silt_options *options,
                                double *scale, silt_report *report) {
    *scale = options->scale == 0 ? 1 : options->scale;
    for (int axis = 0; axis < 3 && options->per_volume; axis++)
        if (silt_has_axis(geometry, axis))
            *scale /= geometry->axes[axis].spacing;
    if (!isfinite(*scale) || *scale == 0)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "options.per_volume: the scale over a cell's volume is beyond float64");
    return SILT_OK;
}

silt_status silt_geometry_differentiate(silt_geometry *geometry, const int orders[3], bool gathers,
                                        double *scale, silt_report *report) {
    int64_t total = 0;
    bool vanishes = false;
    for (int given = 0; given < 3; given++) {
        const int order = orders[given], axis = 3 - geometry->dimensions + given;
        if (order < 0 || (order > 0 && axis >= 3))
            return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                             "options.derivative[%d] is %d; use 0 or more along the grid's axes",
                             given, order);
        total += order;
        vanishes |= order >= geometry->width;
        for (int step = 0; step < order && !vanishes; step++) {
            geometry->derivatives[axis]++;
            *scale *= 2 * geometry->axes[axis].inverse_spacing;
        }
    }
    if (geometry->cloud && total > 0)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "a shape with a radius has no derivative");
    if (geometry->es && total > gathers)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "of the es kernel's derivatives, only a gather's first is known, since "
                         "they have no bound at its rim; use a spline");
    if (!isfinite(*scale) || *scale == 0)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "options.derivative: the scale over a cell's length is beyond float64");
    *scale = vanishes ? 0 : *scale;
    return SILT_OK;
}

silt_status silt_geometry_refuse_radii(const silt_geometry *geometry, const char *operation,
                                       silt_report *report) {
    return geometry->cloud
               ? SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                           "%s takes no shape with a radius; use a spline, or es", operation)
               : SILT_OK;
}

static silt_status count_samples(const silt_grid *grid, int64_t *samples, silt_report *report) {
    silt_geometry geometry;
    if (!samples)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "samples is NULL");
    SILT_TRY(silt_geometry_build(grid, false, &geometry, report));
    for (int axis = 0; axis < 3; axis++)
        samples[axis] = geometry.axes[(axis + 3 - geometry.dimensions) % 3].samples;
    return SILT_OK;
}

silt_status silt_grid_samples(const silt_grid *grid, int64_t samples[3], silt_report *report) {
    silt_report own = silt_report_blank();
    return silt_report_publish(&own, report, count_samples(grid, samples, &own));
}
