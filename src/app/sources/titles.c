#include "app/sources/titles.h"

#include <ctype.h>
#include <strings.h>

#include "runtime/names.h"

const char *titles_si_unit(const char *name) {
    static const char *const units[][2] = {{" x y z ", "m"},         {" ux uy uz vx vy vz ", "m/s"},
                                           {" px py pz ", "kg m/s"}, {" charge ", "C"},
                                           {" mass ", "kg"},         {" gamma weight id ", "1"}};
    const size_t length = strlen(name);
    for (int i = 0; i < LENGTH_OF(units); i++)
        for (const char *at = units[i][0]; at[1]; at = strchr(at + 1, ' '))
            if (strncasecmp(at + 1, name, length) == 0 && at[length + 1] == ' ')
                return units[i][1];
    return NULL;
}

/* ---- Names and units ---- */

static const char *trimmed(context *ctx, const char *start, const char *end) {
    while (start < end && strchr(" ,", *start))
        start++;
    while (start < end && strchr(" ,", end[-1]))
        end--;
    return context_format(ctx, "%.*s", (int)(end - start), start);
}

/* Where a title's closing brackets open; NULL if it ends otherwise. */
static const char *last_brackets(const char *title) {
    const char *end = title + strlen(title);
    int depth = 0;
    for (const char *at = end; at > title && strchr(")]", end[-1]); at--) {
        depth += (strchr(")]", at[-1]) != NULL) - (strchr("([", at[-1]) != NULL);
        if (depth == 0)
            return at - 1;
    }
    return NULL;
}

void titles_set_unit(context *ctx, field *of, const char *label) {
    const char *end = label + strlen(label);
    const bool is_bracketed = last_brackets(label) == label;
    label = trimmed(ctx, label + is_bracketed, end - is_bracketed);
    if (name_index(label, NAMES("", "-", "arbitrary", "normalized")) >= 0)
        return;
    of->label = label;
    of->value = node_with_unit(ctx, of->value, unit_parse(label));
}

/* Without brackets, a unit must be one that the standard column can have: x/mm, x in mm, x_mm. */
static const char *bare_unit(context *ctx, const char *title, const char **name) {
    const char *gap = title + strcspn(title, " /_,"), *label = gap + strspn(gap, " /_,");
    label += strncmp(label, "in ", 3) == 0 ? 3 : 0;
    const char *stem = trimmed(ctx, title, gap), *si = titles_si_unit(stem);
    const unit given = unit_parse(label);
    if (!si || !unit_has_dimension(given) ||
        !(unit_same_dimension(given, unit_parse(si)) || strcasecmp(stem, "weight") == 0))
        return NULL;
    *name = stem;
    return label;
}

void titles_add_field(context *ctx, source *from, const char *title, const char *label,
                      const node *value) {
    static const char *const openpmd[][2] = {
        {"weighting", "weight"}, {"position/x", "x"},  {"position/y", "y"}, {"position/z", "z"},
        {"momentum/x", "px"},    {"momentum/y", "py"}, {"momentum/z", "pz"}};
    const char *name = title, *own = last_brackets(title);
    if (own && own > title)
        name = trimmed(ctx, title, own);
    else
        own = bare_unit(ctx, title, &name);
    /* Halo finders number their columns: x(17). */
    if (own && *own == '(' && own[1 + strspn(own + 1, "0123456789")] == ')')
        own = NULL;
    for (int i = 0; i < LENGTH_OF(openpmd); i++)
        name = strcasecmp(name, openpmd[i][0]) == 0 ? openpmd[i][1] : name;
    for (const char *slash; (slash = strchr(name, '/'));)
        name = context_format(ctx, "%.*s_%s", (int)(slash - name), name, slash + 1);
    source_add_field(from, name, value);
    field *added = &from->fields[from->field_count - 1];
    added->original = strcmp(name, title) != 0 ? title : NULL;
    if (own || label)
        titles_set_unit(ctx, added, own ? own : label);
}

/* ---- Columns under other names ---- */

typedef enum likeness { ALONG_X, ALONG_Y, ALONG_Z, MOTION, WEIGHT, UNLIKE } likeness;

static bool starts_with(const char *word, const char *start) {
    return strncmp(word, start, strlen(start)) == 0;
}

/* Of a word in small letters and digits. A letter alone counts only as the whole name. */
static likeness likeness_of_word(const char *word, bool is_whole) {
    const char *const *vectors = NAMES("p", "v", "u", "vel", "velocity", "velocities", "mom",
                                       "momentum", "beta", "betagamma", "gammabeta", "bg", "gb");
    const char *weight = strstr(word, "weight");
    if ((weight && (weight == word ? !starts_with(word, "weighted") : strlen(weight) <= 7)) ||
        name_index(word, NAMES("wt", "wts", "wgt", "wght")) >= 0 ||
        (is_whole && name_index(word, NAMES("w", "wi", "wj", "wp", "w0")) >= 0))
        return WEIGHT;
    for (const char *const *vector = vectors; *vector; vector++) {
        const char *rest = starts_with(word, *vector) ? word + strlen(*vector) : NULL;
        if (rest && strlen(rest) == 1 && strchr("xyz", *rest))
            return (likeness)(*rest - 'x');
        if (rest && is_whole &&
            (strlen(rest) <= 1 ? strchr("0123r", *rest) != NULL
                               : name_index(rest, NAMES("par", "perp")) >= 0))
            return MOTION;
        if (*word && strchr("xyz", *word) && **vector != 'u' && strcmp(word + 1, *vector) == 0)
            return (likeness)(*word - 'x');
    }
    return name_index(word, NAMES("gamma", "speed", "energy", "kineticenergy", "ekin")) >= 0
               ? MOTION
               : UNLIKE;
}

/* The word for a weight in other languages. Only ASCII letters match in either case. */
static bool is_foreign_weight(const char *title) {
    for (const char *const *word =
             NAMES("gewicht", "gewichte", "gewichtung", "poids", "peso", "pesos", "vikt", "vekt",
                   "v\u00e6gt", "paino", "waga", "v\u00e1ha", "s\u00faly", "bobot",
                   "a\u011f\u0131rl\u0131k", "\u0432\u0435\u0441", "\u0412\u0435\u0441",
                   "\u6743\u91cd", "\u6b0a\u91cd", "\u91cd\u307f", "\uac00\uc911\uce58");
         *word; word++)
        if (strncasecmp(title, *word, strlen(*word)) == 0 && strchr(" _/([", title[strlen(*word)]))
            return true;
    return false;
}

/* It tries the title's first word, then the first two joined, and so on. */
static likeness likeness_of(const char *title) {
    char word[MAX_NAME_LENGTH + 1] = "";
    likeness found = is_foreign_weight(title) ? WEIGHT : UNLIKE;
    for (size_t length = 0; *title && !strchr("([", *title) && length < MAX_NAME_LENGTH; title++) {
        if (!isalnum((unsigned char)*title) && *title != '\'')
            continue;
        word[length++] = (char)(*title == '\'' ? 'p' : tolower((unsigned char)*title));
        if (isalnum((unsigned char)title[1]))
            continue;
        const char next = title[1 + strspn(title + 1, " ")];
        const likeness own = likeness_of_word(word, !next || strchr("([/", next));
        found = own == UNLIKE ? found : own;
    }
    return found;
}

bool title_is_familiar(const char *title) {
    char stem[sizeof "weight"] = "";
    size_t length = 0;
    while (isalnum((unsigned char)title[length]))
        length++;
    if (length < sizeof stem)
        memcpy(stem, title, length);
    return titles_si_unit(stem) || likeness_of(title) != UNLIKE;
}

static bool is_unused(column *stored, void *unused) {
    (void)unused;
    return !stored->used;
}

/* A column that the config has given a name is accounted for, unless that is a momentum's name and
 * no unit makes it one. */
static bool is_accounted_for(const source *from, const field *of) {
    const file_config *file = &from->species->source.file;
    for (int i = 0; i < file->alias_count; i++)
        if (from->aliased[i] == of &&
            (from->has_momenta || name_index(file->aliases[i].name, NAMES("px", "py", "pz")) < 0))
            return true;
    return false;
}

static const char *find_like(const source *from, likeness wanted, bool only_unused) {
    for (const field *next = from->fields; next < from->fields + from->field_count; next++) {
        const char *title = next->original ? next->original : next->name;
        if (likeness_of(title) == wanted && !is_accounted_for(from, next) &&
            (!only_unused || node_visit_columns(next->value, is_unused, NULL)))
            return title;
    }
    for (const char **title = from->stray_titles; title && *title; title++)
        if (likeness_of(*title) == wanted)
            return *title;
    return NULL;
}

const char *titles_find_weight(const source *from) { return find_like(from, WEIGHT, false); }

/* A run goes on as it began, and a snapshot's other weights are those of molecules and kernels. */
bool titles_allow_no_weight(context *ctx, const source *from) {
    const char *title = from->is_table || from->has_momenta ? find_like(from, WEIGHT, true) : NULL;
    const node *u = NULL, *v = NULL;
    if (!title || from->settings->setup.first_scheme)
        return true;
    if (tolower((unsigned char)*title) == 'w' && !isalnum((unsigned char)title[1])) /* after u, v */
        TRY(source_find(ctx, from, *title == 'W' ? "U" : "u", &u) &&
            source_find(ctx, from, *title == 'W' ? "V" : "v", &v));
    return (u && v) ||
           REFUSE(ctx,
                  "%s has a column '%s'%s, but none named weight, so every weight would be 1; use "
                  "it with \"columns\": {\"weight\": %s} in %s, or set %s.weight to 1",
                  from->label, title, from->naming_hint,
                  from->stray_titles ? "INDEX" : context_format(ctx, "\"%s\"", title),
                  from->species->source.path, from->species->path);
}

bool titles_allow_rest(context *ctx, const source *from, const bool missing[3]) {
    const bool all_missing = missing[0] && missing[1] && missing[2];
    for (int like = ALONG_X; like <= MOTION && !from->settings->setup.first_scheme; like++) {
        const char *title = (like == MOTION ? all_missing : missing[like])
                                ? find_like(from, (likeness)like, false)
                                : NULL;
        if (!title)
            continue;
        const char *axis = SPACE_AXES[like % 3];
        return REFUSE(ctx,
                      "%s has a column '%s', but Silt finds no motion along %s in it, so the "
                      "particles would start at rest. In %s.columns, name a velocity "
                      "{\"v%s\": \"%s\"}, gamma*v \"u%s\" or a momentum \"p%s\", or leave it out "
                      "under any other name. A momentum also needs its unit, as in \"units\": "
                      "{\"p%s\": \"MeV/c\"}",
                      from->label, title, axis, from->species->source.path, axis, title, axis, axis,
                      axis);
    }
    return true;
}
