/* The readers of a config's sections. Each may rely on the sections listed before it. */
#ifndef SILT_APP_CONFIG_SECTIONS_H
#define SILT_APP_CONFIG_SECTIONS_H

#include "app/config/config.h"
#include "app/config/json.h"

/* JSON numbers are exact up to here. */
#define MAX_EXACT_INTEGER ((1LL << 53) - 1)

/* These four leave their result as it is where the value is absent. */
bool read_expression(json value, expression *parsed);
bool read_number(json value, const config *settings, double *number);
bool read_positive(json value, const config *settings, double *number);
bool read_whole_number(json value, const config *settings, int64_t least, int64_t most,
                       int64_t *number);

bool read_expression_or(json value, const char *default_text, expression *parsed);

bool read_three_expressions(json list, expression parsed[3]);

/* One axis's entry of a boundary: a word, or a pair for its two sides. `words` name the periodic,
 * the open and the reflecting wall. A fourth is an open wall with a layer, which `layered` notes.
 */
bool read_walls(json value, const char *const *words, pic_wall walls[PIC_SIDES],
                bool layered[PIC_SIDES]);

/* Three numbers are x, y and z; fewer follow the axes of the grid. */
bool read_point(json list, const config *settings, double least, double point[3]);

/* False unless the grid's axes are a selection of x, y and z. */
bool find_directions(const grid_config *grid, int directions[3]);

bool read_constants(json object, config *settings);
bool read_grid(json object, const config *settings, bool needs_boundary, grid_config *grid);
bool read_fields(json object, config *settings);
bool read_lasers(json list, config *settings);
bool read_shape(json value, const config *settings, shape_config *shape);
bool read_time(json object, config *settings);
bool read_window(json object, config *settings);
bool read_species(json list, config *settings);

/* Gives whether a list of names has each species. Without a list, all are chosen. */
bool read_selection(json list, const config *settings, bool **chosen);
bool read_source(json object, const config *settings, const char *species, source_config *source);
bool read_deposits(json list, config *settings);

/* Refuses what can be deposited once but not simulated. */
bool check_simulation(json root, config *settings);
bool check_lasers(json list, config *settings);
bool check_window(json root, const config *settings);

/* Makes `t` a constant of 0, which a species replaces once it moves. */
bool declare_clock(context *ctx, config *settings);

#endif
