/* `fields.lasers`. */
#include "app/config/sections.h"

/* How far from a right angle, as a cosine, rounded numbers may leave two vectors. */
#define MOST_COSINE 0.01

static bool read_unit_vector(json list, const config *settings, const char *advice,
                             double vector[3]) {
    TRY(json_require(list, advice) && json_list(list, 3, 3, "numbers, for x, y and z"));
    for (int i = 0; i < 3; i++)
        TRY(read_number(json_entry(list, i), settings, &vector[i]));
    const double length = hypot(hypot(vector[0], vector[1]), vector[2]);
    for (int i = 0; i < 3; i++)
        vector[i] /= length;
    return length > 0 || JSON_REFUSE(list, "is 0, so it points nowhere; give %s", advice);
}

static bool read_pulse(json object, const config *settings, laser_config *laser) {
    const json a0 = json_member(object, "a0"), wavelength = json_member(object, "wavelength");
    const json duration = json_member(object, "duration"), waist = json_member(object, "waist");
    const json peak_time = json_member(object, "peak_time"), focus = json_member(object, "focus");
    const json ellipticity = json_member(object, "ellipticity");
    pic_laser *pulse = &laser->given;
    pulse->focus = pulse->plane;
    TRY(json_require(wavelength, "its wavelength; or give the field on the plane as E") &&
        read_positive(wavelength, settings, &pulse->wavelength) &&
        json_require(a0, "the peak field over m_e*c*omega/q_e") &&
        read_number(a0, settings, &laser->a0) &&
        json_require(duration, "the time in which the field falls from its peak to 1/e") &&
        read_positive(duration, settings, &pulse->duration) &&
        json_require(peak_time, "when the peak crosses the plane, such as three durations") &&
        read_number(peak_time, settings, &pulse->peak_time) &&
        read_unit_vector(json_member(object, "polarization"), settings,
                         "the direction of E, such as [0, 1, 0]", pulse->polarization) &&
        read_number(json_member(object, "phase"), settings, &pulse->phase) &&
        read_number(ellipticity, settings, &pulse->ellipticity) &&
        read_positive(waist, settings, &pulse->waist) &&
        read_number(focus, settings, &pulse->focus));
    if (focus.item && !waist.item)
        return JSON_REFUSE(focus, "a plane wave has no focus; give a waist too");
    if (fabs(pulse->ellipticity) > 1)
        return JSON_REFUSE(ellipticity, "must be from -1 to 1: 0 is linear, and 1 circular");
    double cosine = 0;
    for (int i = 0; i < 3; i++)
        cosine += pulse->polarization[i] * pulse->direction[i];
    if (fabs(cosine) > MOST_COSINE)
        return JSON_REFUSE(json_member(object, "polarization"),
                           "is at %.3g degrees to the direction, and must be at 90",
                           acos(fmin(fabs(cosine), 1)) * 180 / M_PI);
    const double c = config_constant(settings, "c")->number;
    pulse->peak_field = laser->a0 * 2 * M_PI * c / pulse->wavelength;
    if (!settings->normalized)
        pulse->peak_field *=
            config_constant(settings, "m_e")->number * c / config_constant(settings, "q_e")->number;
    const json center = json_member(object, "center");
    return !center.item || read_point(center, settings, -INFINITY, pulse->center);
}

static bool read_laser(json object, const config *settings, laser_config *laser) {
    const json field = json_member(object, "E"), plane = json_member(object, "plane");
    laser->path = object.path;
    TRY(json_object(object, NAMES("wavelength", "a0", "duration", "peak_time", "plane", "direction",
                                  "polarization", "waist", "focus", "center", "phase",
                                  "ellipticity", "E")) &&
        json_require(plane, "the coordinate that the laser is launched from") &&
        read_number(plane, settings, &laser->given.plane) &&
        read_unit_vector(json_member(object, "direction"), settings,
                         "the way that the laser goes, such as [0, 0, 1]", laser->given.direction));
    if (!field.item)
        return read_pulse(object, settings, laser);
    for (int i = 0; i < json_length(object); i++) {
        const json member = json_entry(object, i);
        if (!json_is_description(member) &&
            name_index(json_key(member), NAMES("E", "plane", "direction")) < 0)
            return JSON_REFUSE(member, "is for a Gaussian pulse, but E gives this laser's field; "
                                       "keep one of them");
    }
    return read_three_expressions(field, laser->field);
}

bool read_lasers(json list, config *settings) {
    TRY(json_list(list, 0, JSON_MAX_ENTRIES, "lasers"));
    const int count = settings->setup.laser_count = json_length(list);
    settings->fields.lasers = context_allocate(list.ctx, (size_t)count, sizeof(laser_config));
    for (int i = 0; i < count; i++)
        TRY(read_laser(json_entry(list, i), settings, &settings->fields.lasers[i]));
    return true;
}

/* The plane lies across the grid's axis that is nearest to the direction. Of two that are as near,
 * it takes the later. */
static bool choose_axis(json direction, const config *settings, pic_laser *laser) {
    const int *directions = settings->setup.directions;
    double within = 0;
    for (int axis = 0; axis < settings->grid.dimensions; axis++) {
        const double part = fabs(laser->direction[directions[axis]]);
        within = hypot(within, part);
        if (part >= fabs(laser->direction[directions[laser->axis]]) * (1 - 1e-12))
            laser->axis = axis;
    }
    return within > 1 - 1e-12 ||
           JSON_REFUSE(direction, "has a part along an axis that the grid lacks; it must lie "
                                  "within grid.axes");
}

/* Of a Gaussian pulse's field, the most that may fall into modes that the grid lacks. */
#define MOST_LOST_FIELD 0.05

/* A pulse on the axis is mode 1. Each further mode has about offset/waist of the one before. */
static bool check_laser_in_cylinder(json object, const config *settings, const pic_laser *laser) {
    const int modes = settings->grid.modes;
    const double offset =
        laser->waist > 0 ? hypot(laser->center[0], laser->center[1]) / laser->waist : 0;
    if (hypot(laser->direction[0], laser->direction[1]) > 1e-12)
        return JSON_REFUSE(
            json_member(object, "direction"),
            "on a cylindrical grid a laser runs along z; give [0, 0, 1] or [0, 0, -1]");
    if (modes == 1 && laser->wavelength > 0)
        return JSON_REFUSE(object, "a polarised pulse is azimuthal mode 1, and the grid has only "
                                   "mode 0; set grid.modes to 2");
    if (modes == 1)
        context_warn(
            object.ctx,
            "%s: the grid has only mode 0, so only the part of E that points along r or "
            "theta all round the axis is launched; for a polarised beam, set grid.modes to 2",
            object.path);
    return modes == 1 || pow(offset, modes - 1) <= MOST_LOST_FIELD ||
           JSON_REFUSE(json_member(object, "center"),
                       "is %.3g waists off the axis, which %d modes cannot hold; bring it within "
                       "%.3g waists, or raise grid.modes",
                       offset, modes, pow(MOST_LOST_FIELD, 1.0 / (modes - 1)));
}

static bool check_laser(json object, const config *settings, pic_laser *laser) {
    const json center = json_member(object, "center");
    TRY((settings->grid.modes == 0 || check_laser_in_cylinder(object, settings, laser)) &&
        choose_axis(json_member(object, "direction"), settings, laser));
    for (int axis = 0; axis < settings->grid.dimensions; axis++) {
        const silt_axis *along = &settings->grid.axes[axis];
        const int direction = settings->setup.directions[axis];
        const double slack = 1e-9 * (along->upper - along->lower), at = laser->center[direction];
        const bool across = axis == laser->axis;
        if (across && (laser->plane < along->lower - slack || laser->plane > along->upper + slack))
            return JSON_REFUSE(json_member(object, "plane"),
                               "%s = %g is outside the grid, which runs from %g to %g",
                               SPACE_AXES[direction], laser->plane, along->lower, along->upper);
        if (across && along->cells < 4)
            return JSON_REFUSE(json_member(object, "direction"),
                               "a laser along %s needs at least 4 cells on that axis",
                               SPACE_AXES[direction]);
        if (!across && laser->waist > 0 && settings->grid.modes == 0 &&
            (center.item ? at < along->lower || at > along->upper
                         : at <= along->lower || at >= along->upper))
            return JSON_REFUSE(center,
                               "the beam crosses its plane at %s = %g, which is not inside the "
                               "grid; give a center between %g and %g",
                               SPACE_AXES[direction], at, along->lower, along->upper);
    }
    return true;
}

bool check_lasers(json list, config *settings) {
    for (int i = 0; i < settings->setup.laser_count; i++)
        TRY(check_laser(json_entry(list, i), settings, &settings->fields.lasers[i].given));
    return true;
}
