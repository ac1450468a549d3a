/* `window`, and what it cannot move with. */
#include "app/config/sections.h"

bool read_window(json object, config *settings) {
    const json axis = json_member(object, "axis"), speed = json_member(object, "speed");
    const json start = json_member(object, "start");
    const double c = config_constant(settings, "c")->number;
    pic_window *window = &settings->setup.window;
    const char *names[4] = {0};
    int directions[3];
    if (!object.item)
        return true;
    TRY(json_object(object, NAMES("axis", "speed", "start")));
    if (!find_directions(&settings->grid, directions))
        return JSON_REFUSE(object, "a window needs a top-level grid whose axes are a selection of "
                                   "x, y and z");
    for (int a = 0; a < settings->grid.dimensions; a++)
        names[a] = SPACE_AXES[directions[a]];
    window->speed = c;
    const int along_z = settings->grid.modes > 0; /* and not along r */
    TRY(json_require(axis, "the axis that the grid moves up, such as \"z\"") &&
        json_choice(axis, names + along_z, &window->axis) &&
        read_positive(speed, settings, &window->speed) &&
        read_number(start, settings, &window->start));
    window->axis += along_z;
    if (window->speed > c * (1 + 1e-12))
        return JSON_REFUSE(speed, "is %g, and may be at most c", window->speed);
    return window->start >= 0 || JSON_REFUSE(start, "must not be negative");
}

bool config_window_fills(const config *settings, const source_config *source) {
    const int axis = settings->setup.window.axis;
    return config_simulates(settings) && pic_has_window(&settings->setup) &&
           source->kind == SOURCE_BOX && source->box.upper[axis] > settings->grid.axes[axis].upper;
}

bool check_window(json root, const config *settings) {
    const pic_setup *setup = &settings->setup;
    const pic_wall *walls = setup->walls[setup->window.axis];
    if (!pic_has_window(setup))
        return true;
    if (walls[PIC_BELOW] != PIC_OPEN || walls[PIC_ABOVE] != PIC_OPEN)
        return JSON_REFUSE(json_member(json_member(root, "grid"), "boundary"),
                           "the window moves along %s, so that axis must be \"open\" on both sides",
                           SPACE_AXES[setup->directions[setup->window.axis]]);
    for (int s = 0; s < settings->species_count; s++) {
        const source_config *source = &settings->species[s].source;
        if (source->kind == SOURCE_FLUX)
            return REFUSE(root.ctx,
                          "%s: a flux needs a wall that stays, but the window moves the walls; use "
                          "a box",
                          source->path);
        if (config_window_fills(settings, source) && source->box.displace[0].tree)
            return REFUSE(root.ctx,
                          "%s.displace: the plasma that a window meets has no field, so it cannot "
                          "be displaced; vary its density, or end it inside the grid with `upper`",
                          source->path);
    }
    return true;
}
