/* A config to start from. It uses only columns that were found to be sound, so it runs. */
#include <cjson/cJSON.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "runtime/context.h"
#include "runtime/names.h"
#include "app/cli/inspect.h"
#include "app/sources/titles.h"

typedef struct draft {
    context *ctx;
    const part_summary *part;
    int axis_count;
    const char *axes[3];
    int axis_fields[3];
    const char *aliases;
    bool skips;
} draft;

static const char *quoted(context *ctx, const char *text) {
    cJSON *item = cJSON_CreateString(text);
    char *printed = cJSON_PrintUnformatted(item);
    const char *copy = context_format(ctx, "%s", printed ? printed : "\"\"");
    cJSON_free(printed);
    cJSON_Delete(item);
    return copy;
}

static const char *listed(context *ctx, const char *list, const char *entry) {
    return context_format(ctx, "%s%s%s", list, *list ? ", " : "", entry);
}

static bool is_sound(const field_summary *found) {
    return !found->problem && !found->has_text && !isnan(found->lowest);
}

/* The bounds must be ones that a grid can have. */
static bool makes_an_axis(const field_summary *found) {
    return is_sound(found) && found->highest - found->lowest > 1e-80 &&
           fmax(-found->lowest, found->highest) < 1e80;
}

enum { ABSENT = -1, AMBIGUOUS = -2 };

/* The field that an expression gets by this name. */
static int field_named(const source *from, const char *name) {
    context trial = {0};
    const node *value = NULL;
    const bool clear = source_find(&trial, from, name, &value);
    context_discard(&trial);
    for (int i = 0; i < from->field_count && value; i++)
        if (from->fields[i].value == value)
            return i;
    return clear ? ABSENT : AMBIGUOUS;
}

/* Such as "X", "x(17)", "x [m]" and "position_x". */
static bool looks_like(const char *name, const char *axis) {
    const size_t length = strlen(name);
    if (tolower((unsigned char)*name) == *axis && !isalnum((unsigned char)name[1]) &&
        name[1] != '_')
        return true;
    return (strncasecmp(name, "pos", 3) == 0 || strncasecmp(name, "coord", 5) == 0) &&
           tolower((unsigned char)name[length - 1]) == *axis;
}

/* Such as "id", "TracerID" and "ParticleIDs", but not "fluid". */
static bool is_an_id(const char *name) {
    size_t length = strlen(name);
    length -= length > 0 && name[length - 1] == 's';
    return length >= 2 && strncasecmp(name + length - 2, "id", 2) == 0 &&
           (length == 2 || name[length - 2] == 'I' || name[length - 3] == '_');
}

static void add_axis(draft *to, const char *name, int index) {
    const source *from = &to->part->source;
    if (field_named(from, name) != index)
        to->aliases =
            listed(to->ctx, to->aliases,
                   from->is_table ? context_format(to->ctx, "\"%s\": %d", name, index)
                                  : context_format(to->ctx, "\"%s\": %s", name,
                                                   quoted(to->ctx, from->fields[index].name)));
    to->skips = to->skips || to->part->fields[index].not_finite > 0;
    to->axis_fields[to->axis_count] = index;
    to->axes[to->axis_count++] = name;
}

static int find_coordinate(const part_summary *part, const char *axis) {
    const int exact = field_named(&part->source, axis);
    for (int i = 0; i < part->source.field_count && exact < 0; i++)
        if (looks_like(part->source.fields[i].name, axis) && makes_an_axis(&part->fields[i]))
            return i;
    return exact >= 0 && makes_an_axis(&part->fields[exact]) ? exact : ABSENT;
}

bool inspect_has_positions(const part_summary *part) {
    return find_coordinate(part, "x") >= 0 || find_coordinate(part, "y") >= 0 ||
           find_coordinate(part, "z") >= 0;
}

/* Positions, then a bunch's time; failing those, a telescope's u and v, or the first columns that
 * vary. */
static void choose_axes(draft *to) {
    const source *from = &to->part->source;
    for (const char *const *name = SPACE_AXES; *name; name++)
        if (find_coordinate(to->part, *name) >= 0)
            add_axis(to, *name, find_coordinate(to->part, *name));
    for (const char *const *name = NAMES("time", "t"); *name && to->axis_count == 2; name++) {
        const int index = field_named(from, *name);
        if (index >= 0 && makes_an_axis(&to->part->fields[index]))
            add_axis(to, *name, index);
    }
    if (to->axis_count == 0 && find_coordinate(to->part, "u") >= 0 &&
        find_coordinate(to->part, "v") >= 0)
        for (const char *const *name = NAMES("u", "v"); *name; name++)
            add_axis(to, *name, find_coordinate(to->part, *name));
    if (to->axis_count > 0)
        return;
    for (int i = 0; i < from->field_count && to->axis_count < (*from->fields[i].name ? 2 : 3);
         i++) {
        const char *name = from->fields[i].name;
        const bool usable = name_is_identifier(name) && field_named(from, name) == i &&
                            !config_constant(from->settings, name);
        if (makes_an_axis(&to->part->fields[i]) && !is_an_id(name))
            add_axis(to,
                     usable  ? name
                     : *name ? context_format(to->ctx, "column%d", i)
                             : SPACE_AXES[to->axis_count],
                     i);
    }
}

static bool lies_in_box(const draft *of, int axis) {
    const field_summary *found = &of->part->fields[of->axis_fields[axis]];
    const double side = of->part->source.box[axis];
    return strcmp(of->axes[axis], SPACE_AXES[axis]) == 0 && side < 1e80 && found->lowest >= 0 &&
           found->highest <= side;
}

/* The longest run of the box's parts that no particle reaches. It may go round the edge. */
static row_range widest_gap(const draft *of, int axis) {
    const uint64_t places = of->part->fields[of->axis_fields[axis]].places;
    row_range widest = {0, 0};
    for (int first = 0; first < BOX_PARTS; first++) {
        int count = 0;
        while (count < BOX_PARTS && !(places >> (first + count) % BOX_PARTS & 1))
            count++;
        widest = count > widest.count ? (row_range){first, count} : widest;
    }
    return widest;
}

static bool is_cut_out(const draft *of, int axis) {
    return widest_gap(of, axis).count > BOX_PARTS - BOX_PARTS / 4;
}

static bool fills_box(const draft *of) {
    bool fills = of->axis_count > 0;
    for (int axis = 0; axis < of->axis_count; axis++)
        fills = fills && lies_in_box(of, axis) && !is_cut_out(of, axis);
    return fills;
}

/* A cut-out that lies across the box's edge is put together. */
static const char *draft_axis(const draft *of, int axis) {
    const row_range gap = widest_gap(of, axis);
    const double side = of->part->source.box[axis];
    if (!lies_in_box(of, axis) || !is_cut_out(of, axis) || gap.first == 0 ||
        gap.first + gap.count >= BOX_PARTS)
        return of->axes[axis];
    return context_format(of->ctx, "%s - %.15g*(%s > %.6g)", of->axes[axis], side, of->axes[axis],
                          side * ((double)gap.first + (double)gap.count / 2) / BOX_PARTS);
}

/* ---- A snapshot's map ---- */

/* SWIFT's lengths are twice the kernel's standard deviation. The others' are its whole radius. */
static const struct {
    const char *column, *radius;
} RADII[] = {{"SmoothingLength", "SmoothingLength"},
             {"SmoothingLengths", "1.936492*SmoothingLengths"},
             {"StellarHsml", "StellarHsml"},
             {"SubfindHsml", "SubfindHsml"}};

static int find_radii(const part_summary *part) {
    for (int i = 0; i < LENGTH_OF(RADII) && part->source.is_snapshot; i++) {
        const int index = field_named(&part->source, RADII[i].column);
        if (index >= 0 && is_sound(&part->fields[index]) && part->fields[index].highest > 0)
            return i;
    }
    return ABSENT;
}

bool inspect_has_radii(const part_summary *part) { return find_radii(part) >= 0; }

static bool is_map(const draft *of) {
    return of->part->source.is_snapshot && of->axis_count == 2 && inspect_has_positions(of->part);
}

static double extent_of(const draft *of, int axis) {
    const field_summary *found = &of->part->fields[of->axis_fields[axis]];
    if (fills_box(of))
        return of->part->source.box[axis];
    return draft_axis(of, axis) == of->axes[axis]
               ? found->highest - found->lowest
               : of->part->source.box[axis] * (1 - (double)widest_gap(of, axis).count / BOX_PARTS);
}

/* Square pixels: as many as leave each a few particles, or more where clouds fill the gaps. */
static int map_cells(const draft *of, int axis) {
    const double wanted =
        sqrt((double)of->part->source.count) * (inspect_has_radii(of->part) ? 4 : 0.5);
    const double longer = fmin(fmax(exp2(round(log2(wanted))), 32), 1024);
    return (int)fmax(round(longer * extent_of(of, axis) / fmax(extent_of(of, 0), extent_of(of, 1))),
                     1);
}

/* `size` of the unit with this symbol, such as "1e+10 Msun". Codes round their constants. */
static const char *multiple_of(context *ctx, double size, const char *symbol) {
    const double power = pow(10, round(log10(size)));
    size = fabs(size / power - 1) < 2e-3 ? power : size;
    return size == 1 ? symbol : context_format(ctx, "%.4g %s", size, symbol);
}

typedef struct map_units {
    const char *length, *mass_density; /* NULL if the header does not say */
} map_units;

static map_units units_of_map(const draft *of) {
    static const struct {
        const char *symbol;
        double centimetres;
    } lengths[] = {{"Mpc", 3.0856776e24}, {"kpc", 3.0856776e21}, {"pc", 3.0856776e18}, {"cm", 1}};
    const snapshot_units given = of->part->source.units;
    const double sun = 1.98841e33;
    int i = 0;
    if (!is_map(of) || !(given.centimetres > 0 && given.centimetres < 1e80))
        return (map_units){0};
    while (i + 1 < LENGTH_OF(lengths) && given.centimetres < 0.1 * lengths[i].centimetres)
        i++;
    const double size = given.centimetres / lengths[i].centimetres;
    const bool in_suns = given.grams > 1e-6 * sun;
    const char *mass = multiple_of(of->ctx, given.grams / (in_suns ? sun : 1) / (size * size),
                                   in_suns ? "Msun" : "g");
    return (map_units){
        context_format(of->ctx, "%s%s", multiple_of(of->ctx, size, lengths[i].symbol),
                       given.per_h ? "/h" : ""),
        given.grams > 0
            ? context_format(of->ctx, "%s%s/%s^2", mass, given.per_h ? " h" : "", lengths[i].symbol)
            : NULL};
}

/* ---- The config's parts ---- */

static const char *draft_grid(const draft *of) {
    context *ctx = of->ctx;
    const bool boxed = fills_box(of);
    const char *length = units_of_map(of).length;
    const char *axes = "", *cells = "", *lower = "", *upper = "";
    if (of->axis_count == 0)
        return "\"axes\": [\"0\"], \"cells\": [1], \"lower\": [0], \"upper\": [1], "
               "\"boundary\": \"periodic\"";
    for (int axis = 0; axis < of->axis_count; axis++) {
        axes = listed(ctx, axes, quoted(ctx, draft_axis(of, axis)));
        cells = listed(ctx, cells,
                       is_map(of)            ? context_format(ctx, "%d", map_cells(of, axis))
                       : of->axis_count == 3 ? "32"
                                             : "64");
        lower = listed(ctx, lower, boxed ? "0" : "\"auto\"");
        upper =
            listed(ctx, upper,
                   boxed ? context_format(ctx, "%.15g", of->part->source.box[axis]) : "\"auto\"");
    }
    return context_format(ctx,
                          "\"axes\": [%s], \"cells\": [%s],\n    \"lower\": [%s], \"upper\": [%s], "
                          "\"boundary\": \"%s\"%s%s",
                          axes, cells, lower, upper, boxed ? "periodic" : "reflect",
                          is_map(of) ? ", \"centering\": \"cell\"" : "",
                          length ? context_format(ctx, ", \"units\": \"%s\"", length) : "");
}

/* Whether a deposit may multiply by this column. */
static bool takes(draft *to, const char *name) {
    const int index = field_named(&to->part->source, name);
    const field_summary *found = &to->part->fields[index < 0 ? 0 : index];
    if (index < 0 || !is_sound(found) || fmax(-found->lowest, found->highest) > 1e80)
        return false;
    to->skips = to->skips || found->not_finite > 0;
    return true;
}

static const char *draft_deposits(draft *to) {
    const source *from = &to->part->source;
    const bool weighs = takes(to, "weight") || (field_named(from, "weight") == ABSENT &&
                                                !from->coulombs && !titles_find_weight(from));
    const char *weight = weighs ? "" : "\"weight\": 1, ";
    const char *list =
        context_format(to->ctx, "    {\"name\": \"density\", %s\"per_volume\": true}", weight);
    for (const char *const *name = NAMES("charge", "mass"); *name; name++)
        if (takes(to, *name))
            return context_format(to->ctx,
                                  "%s,\n    {\"name\": \"%s_density\", \"value\": \"%s\", %s"
                                  "\"per_volume\": true}",
                                  list, *name, *name, weight);
    return list;
}

static const char *draft_map(draft *to) {
    context *ctx = to->ctx;
    const int radii = find_radii(to->part);
    const char *label = units_of_map(to).mass_density, *shape = "\"quadratic\"";
    if (radii >= 0) {
        const field_summary *found =
            &to->part->fields[field_named(&to->part->source, RADII[radii].column)];
        to->skips = to->skips || found->not_finite > 0 || found->lowest < 0;
        shape = context_format(ctx, "{\"kernel\": \"wendland_c2\", \"radius\": \"%s\"}",
                               RADII[radii].radius);
    }
    const char *what =
        !takes(to, "mass")
            ? "\"name\": \"density\""
            : context_format(ctx, "\"name\": \"mass_density\", \"value\": \"mass\"%s",
                             label ? context_format(ctx, ", \"unit\": \"%s\"", label) : "");
    return context_format(ctx, "    {%s, \"per_volume\": true,\n     \"shape\": %s}", what, shape);
}

/* Clouds are several times as quick in float32, which holds a map unless it is in units like cgs.
 */
static bool fits_float32(const draft *of) {
    const int mass = field_named(&of->part->source, "mass");
    const double area = extent_of(of, 0) * extent_of(of, 1);
    return fabs(log10((mass < 0 ? 1 : of->part->fields[mass].highest) / area)) < 16;
}

static const char *draft_source(const draft *of) {
    context *ctx = of->ctx;
    const file_config *file = &of->part->species.source.file;
    /* Absolute, so that the config can be saved anywhere; links stay, as a piece's name matters. */
    char *folder = *file->name == '/' ? NULL : realpath(".", NULL);
    const char *path =
        context_format(ctx, "%s%s%s", folder ? folder : "", folder ? "/" : "", file->name);
    free(folder);
    const char *keys = context_format(ctx, "\"file\": %s", quoted(ctx, path));
    if (of->part->key)
        keys =
            context_format(ctx, "%s, \"%s\": %s", keys, of->part->key, quoted(ctx, of->part->name));
    if (file->iteration >= 0 && !file->series)
        keys = context_format(ctx, "%s, \"iteration\": %" PRId64, keys, file->iteration);
    return *of->aliases ? context_format(ctx, "%s, \"columns\": {%s}", keys, of->aliases) : keys;
}

const char *inspect_config(context *ctx, const part_summary *part) {
    draft made = {.ctx = ctx, .part = part, .aliases = ""};
    choose_axes(&made);
    made.axis_count -=
        part->source.is_snapshot && made.axis_count == 3 && inspect_has_positions(part);
    const char *deposits = is_map(&made) ? draft_map(&made) : draft_deposits(&made);
    return context_format(
        ctx,
        "{\n  \"precision\": \"%s\",\n  \"grid\": {\n    %s\n  },\n"
        "  \"species\": [\n    {\"name\": \"%s\", %s\"source\": {%s}}\n  ],\n"
        "  \"deposits\": [\n%s\n  ]\n}\n",
        is_map(&made) && fits_float32(&made) ? "float32" : "float64", draft_grid(&made),
        part->name && name_is_identifier(part->name) ? part->name : "particles",
        made.skips ? "\"on_invalid\": \"skip\", " : "", draft_source(&made), deposits);
}
