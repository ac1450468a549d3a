/* What a file's titles say of its columns: a name, a unit, and the standard column that one may be
 * meant as. */
#ifndef SILT_APP_SOURCES_TITLES_H
#define SILT_APP_SOURCES_TITLES_H

#include "app/sources/source.h"

/* Adds a field under the name in its title, such as "x [mm]". `label` is the unit that the file
 * gives elsewhere, or NULL. */
void titles_add_field(context *ctx, source *from, const char *title, const char *label,
                      const node *value);

/* Gives a field the unit that a file or the config writes for it. */
void titles_set_unit(context *ctx, field *of, const char *label);

/* Whether it names a standard column, or looks like one. */
bool title_is_familiar(const char *title);

/* The SI unit of a standard column or a momentum; NULL for any other name. */
const char *titles_si_unit(const char *name);

/* The title of a column that looks like a weight, whether or not it is used; or NULL. */
const char *titles_find_weight(const source *from);

/* These refuse a default where the file evidently has the column: a weight of 1, once every
 * expression is bound, and rest along the directions that are `missing`. */
bool titles_allow_no_weight(context *ctx, const source *from);
bool titles_allow_rest(context *ctx, const source *from, const bool missing[3]);

#endif
