#include "app/expr/unit.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *symbol;
    unit meaning;
} SYMBOLS[] = {
    {"1", {1, {0}}},
    {"m", {1, {1}}},
    {"g", {1e-3, {0, 1}}},
    {"s", {1, {0, 0, 1}}},
    {"A", {1, {0, 0, 0, 1}}},
    {"K", {1, {0, 0, 0, 0, 1}}},
    {"mol", {1, {0, 0, 0, 0, 0, 1}}},
    {"cd", {1, {0, 0, 0, 0, 0, 0, 1}}},
    {"Hz", {1, {0, 0, -1}}},
    {"N", {1, {1, 1, -2}}},
    {"Pa", {1, {-1, 1, -2}}},
    {"J", {1, {2, 1, -2}}},
    {"eV", {1.602176634e-19, {2, 1, -2}}},
    {"W", {1, {2, 1, -3}}},
    {"C", {1, {0, 0, 1, 1}}},
    {"V", {1, {2, 1, -3, -1}}},
    {"F", {1, {-2, -1, 4, 2}}},
    {"H", {1, {2, 1, -2, -2}}},
    {"T", {1, {0, 1, -2, -1}}},
    /* These take no prefix, or mc would be a speed. */
    {"c", {299792458, {1, 0, -1}}},
    {"e", {1.602176634e-19, {0, 0, 1, 1}}},
    {"amu", {1.66053906892e-27, {0, 1}}},
    {"micron", {1e-6, {1}}},
    {"\u00c5", {1e-10, {1}}},
};

enum { BARE_SYMBOLS = 5 };

static const struct {
    const char *symbol;
    double factor;
} PREFIXES[] = {{"", 1},          {"f", 1e-15},     {"p", 1e-12}, {"n", 1e-9}, {"u", 1e-6},
                {"\u00b5", 1e-6}, {"\u03bc", 1e-6}, {"m", 1e-3},  {"c", 1e-2}, {"k", 1e3},
                {"M", 1e6},       {"G", 1e9},       {"T", 1e12}};

bool unit_same_dimension(unit a, unit b) {
    for (int i = 0; i < BASE_UNITS; i++)
        if (a.powers[i] != b.powers[i])
            return false;
    return true;
}

bool unit_has_dimension(unit of) { return !unit_same_dimension(of, UNIT_ONE); }

bool unit_needs_conversion(unit from, unit to) {
    return unit_is_known(from) && unit_is_known(to) && unit_same_dimension(from, to) &&
           fabs(from.in_si / to.in_si - 1) > 1e-14;
}

unit unit_times(unit a, unit b, double power) {
    if (!unit_is_known(a) || !unit_is_known(b))
        return UNIT_UNKNOWN;
    a.in_si *= pow(b.in_si, power);
    bool finite = isnormal(a.in_si);
    for (int i = 0; i < BASE_UNITS; i++) {
        a.powers[i] += b.powers[i] * power;
        finite = finite && isfinite(a.powers[i]);
    }
    return finite ? a : UNIT_UNKNOWN;
}

unit unit_common(unit a, unit b) {
    return a.in_si == b.in_si && unit_same_dimension(a, b) ? a : UNIT_UNKNOWN;
}

static unit parse_symbol(const char *text, size_t length) {
    for (int p = 0; p < LENGTH_OF(PREFIXES); p++) {
        const size_t skip = strlen(PREFIXES[p].symbol);
        if (skip >= length || strncmp(text, PREFIXES[p].symbol, skip) != 0)
            continue;
        for (int s = skip ? 1 : 0; s < LENGTH_OF(SYMBOLS) - (skip ? BARE_SYMBOLS : 0); s++) {
            if (strlen(SYMBOLS[s].symbol) == length - skip &&
                strncmp(text + skip, SYMBOLS[s].symbol, length - skip) == 0) {
                unit found = SYMBOLS[s].meaning;
                found.in_si *= PREFIXES[p].factor;
                return found;
            }
        }
    }
    return UNIT_UNKNOWN;
}

unit unit_parse(const char *text) {
    unit product = UNIT_ONE;
    double sign = 1;
    char *after = NULL;
    const double size = isdigit((unsigned char)*text) ? strtod(text, &after) : 0;
    if (after && isnormal(size) && *after == ' ' && after[1]) {
        product.in_si = size;
        text = after + 1;
    }
    do {
        const size_t length = strcspn(text, " */^");
        const unit factor = parse_symbol(text, length);
        double power = 1;
        text += length;
        if (*text == '^') {
            char *end = NULL;
            power = strtod(text + 1, &end);
            if (end == text + 1)
                return UNIT_UNKNOWN;
            text = end;
        }
        product = unit_times(product, factor, sign * power);
        const size_t gap = strspn(text, " */");
        const bool divides = memchr(text, '/', gap) != NULL;
        if (*text && !divides && sign < 0)
            return UNIT_UNKNOWN; /* "J/m s" can be read in two ways */
        sign = divides ? -1 : 1;
        text += gap;
    } while (*text && unit_is_known(product));
    return product;
}

const char *unit_format(context *ctx, unit of) {
    static const char *const bases[BASE_UNITS] = {"m", "kg", "s", "A", "K", "mol", "cd"};
    if (!unit_is_known(of))
        return "arbitrary";
    const char *text = of.in_si == 1 ? "" : context_format(ctx, "%g", of.in_si);
    for (int i = 0; i < BASE_UNITS; i++) {
        if (of.powers[i] == 0)
            continue;
        text = context_format(ctx, "%s%s%s", text, *text ? " " : "", bases[i]);
        if (of.powers[i] != 1)
            text = context_format(ctx, "%s^%g", text, of.powers[i]);
    }
    return *text ? text : "1";
}
