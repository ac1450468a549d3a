/* Physical units, as openPMD records them. */
#ifndef SILT_APP_EXPR_UNIT_H
#define SILT_APP_EXPR_UNIT_H

#include "runtime/context.h"

enum { BASE_UNITS = 7 };

/* All zeros is the unknown unit, and whatever is combined with it stays unknown. */
typedef struct unit {
    double in_si;              /* the size of this unit in SI; 0 if it is unknown */
    double powers[BASE_UNITS]; /* of m, kg, s, A, K, mol, cd */
} unit;

#define UNIT_UNKNOWN ((unit){0, {0}})
#define UNIT_ONE ((unit){1, {0}})

static inline bool unit_is_known(unit of) { return of.in_si != 0; }
bool unit_has_dimension(unit of);
bool unit_same_dimension(unit a, unit b);

/* Whether both are known and measure the same thing, but differ in size. */
bool unit_needs_conversion(unit from, unit to);

/* a * b^power */
unit unit_times(unit a, unit b, double power);

/* The unit of both, or unknown if they differ. */
unit unit_common(unit a, unit b);

/* Reads SI symbols with prefixes, such as "nC/mm^3", "MeV/c" or "1e-3 kg m s^-1"; anything else is
 * unknown. */
unit unit_parse(const char *text);

/* Base units, such as "m s^-1"; "1" for a pure number and "arbitrary" for an unknown unit. */
const char *unit_format(context *ctx, unit of);

#endif
