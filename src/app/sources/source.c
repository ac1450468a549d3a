#include "app/sources/source.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#include "runtime/names.h"
#include "app/sources/titles.h"

const char *const STANDARD_COLUMNS[] = {"x",  "y",     "z",      "ux",     "uy",   "uz", "vx", "vy",
                                        "vz", "gamma", "weight", "charge", "mass", "id", NULL};

void source_reserve(context *ctx, source *from, int fields, int columns) {
    from->fields = context_allocate(ctx, (size_t)fields, sizeof *from->fields);
    from->columns = context_allocate(ctx, (size_t)columns, sizeof *from->columns);
    from->places = context_allocate(ctx, (size_t)columns, sizeof *from->places);
    from->arrays = context_allocate(ctx, (size_t)columns, sizeof *from->arrays);
}

void source_add_field(source *from, const char *name, const node *value) {
    from->fields[from->field_count++] = (field){.name = name, .value = value};
}

int source_add_array(source *from, size_t row_bytes) {
    from->arrays[from->array_count] = (source_array){.row_bytes = row_bytes, .length = -1};
    return from->array_count++;
}

const node *source_add_placed_column(context *ctx, source *from, column_place place, unit of) {
    column *added = &from->columns[from->column_count];
    from->places[from->column_count++] = place;
    added->type = config_simulates(from->settings) ? SILT_FLOAT64 : place.type;
    added->stride = stored_size(added->type);
    return node_column(ctx, added, of);
}

const node *source_add_column(context *ctx, source *from, unit of) {
    const column_place place = {source_add_array(from, sizeof(double)), 0, SILT_FLOAT64};
    return source_add_placed_column(ctx, from, place, of);
}

bool source_prepare(context *ctx, source *from) {
    if (from->prepared)
        return true;
    from->prepared = true;
    source_lay_out(from);
    for (int i = 0; i < from->column_count; i++) {
        source_array *array = &from->arrays[from->places[i].array];
        array->used = array->used || from->columns[i].used;
        if (array->used && array->fault)
            return REFUSE(ctx, "%s: %s", from->label, array->fault);
    }
    return !from->prepare || from->prepare(ctx, from);
}

/* The file's own names come before those that Silt gives, and exact matches before others. A run
 * that release 0.1.0 began knows a table's columns only by the former. */
static bool find_field(context *ctx, const source *from, const char *name, bool any_case,
                       field **found) {
    const int rounds = from->is_table && from->settings->setup.first_scheme ? 2 : 4;
    *found = NULL;
    for (int round = 0; round < rounds && !*found; round += any_case ? 1 : 2) {
        for (field *next = from->fields; next < from->fields + from->field_count; next++) {
            const char *own = round < 2 && next->original ? next->original : next->name;
            if ((round % 2 ? strcasecmp(name, own) : strcmp(name, own)) != 0)
                continue;
            if (*found)
                return REFUSE(ctx,
                              "%s: columns %d and %d are both named '%s'; choose one in %s.columns",
                              from->label, (int)(*found - from->fields), (int)(next - from->fields),
                              name, from->species->source.path);
            *found = next;
        }
    }
    return true;
}

static bool is_renamed(const source *from, const field *original) {
    for (int i = 0; i < from->species->source.file.alias_count; i++)
        if (from->aliased[i] == original)
            return true;
    return false;
}

bool source_find_field(context *ctx, const source *from, const char *name, field **found) {
    const file_config *file = &from->species->source.file;
    for (int i = 0; i < file->alias_count; i++) {
        if (strcmp(name, file->aliases[i].name) == 0) {
            *found = from->aliased[i];
            return true;
        }
    }
    TRY(find_field(ctx, from, name, from->is_table && name_index(name, STANDARD_COLUMNS) >= 0,
                   found));
    /* Renaming a column frees its old name for the constant that it clashed with. A name that Silt
     * has cut from a title, as c from c(5), always yields. */
    if (*found && config_constant(from->settings, name) &&
        (is_renamed(from, *found) || (from->is_table && (*found)->original)))
        *found = NULL;
    return true;
}

bool source_find(context *ctx, const source *from, const char *name, const node **value) {
    field *found = NULL;
    TRY(source_find_field(ctx, from, name, &found));
    *value = found ? found->value : NULL;
    return true;
}

int source_integer_column(const source *from, const node *tree) {
    for (int i = 0; i < from->column_count && from->read_ids; i++)
        if (tree->column == &from->columns[i] &&
            (from->line_of || from->places[i].type == SILT_INT64 ||
             from->places[i].type == SILT_UINT64))
            return i;
    return -1;
}

static const char **field_names(context *ctx, const source *from) {
    const char **names = context_allocate(ctx, (size_t)from->field_count + 1, sizeof *names);
    for (int i = 0, count = 0; i < from->field_count; i++)
        if (*from->fields[i].name)
            names[count++] = from->fields[i].name;
    return names;
}

const char **source_names(context *ctx, const source *from) {
    const file_config *file = &from->species->source.file;
    const char **aliases = context_allocate(ctx, (size_t)file->alias_count + 1, sizeof *aliases);
    for (int i = 0; i < file->alias_count; i++)
        aliases[i] = file->aliases[i].name;
    return names_merge(ctx, aliases, field_names(ctx, from));
}

const char *source_locate(context *ctx, const source *from, int64_t row) {
    row = source_row_of(from, row);
    if (from->line_of)
        return context_format(ctx,
                              "%s, line %" PRId64 " (species '%s', particle index %" PRId64 ")",
                              from->label, from->line_of(ctx, from, row), from->species->name, row);
    return context_format(ctx, "particle index %" PRId64 " of species '%s' (%s)", row,
                          from->species->name, from->label);
}

void source_warn_if_folded(context *ctx, const source *from, const grid_config *grid, int axis,
                           double span) {
    const silt_axis *along = &grid->axes[axis];
    const char *text = grid->coordinates[axis].text, *letter = text + strspn(text, " (");
    if (along->boundary != SILT_PERIODIC || !*letter || !strchr("xyz", *letter))
        return;
    const double side = along->upper - along->lower, box = from->box[*letter - 'x'];
    if (side < box * (1 - 1e-6) && side < span)
        context_warn(
            ctx,
            "%s is periodic and %.9g long in %s, but the BoxSize of %s is %.9g, so the "
            "whole box is folded into it; for a part of the box, set \"boundary\": \"open\"",
            grid->path, side, text, from->label, box);
}

static bool refuse_alias(context *ctx, const source *from, const column_alias *alias) {
    const char **names = field_names(ctx, from);
    return REFUSE(ctx, "%s: %s has no column '%s'%s; %s", alias->path, from->label, alias->original,
                  from->naming_hint,
                  names[0] ? names_advice(ctx, alias->original, names) : "give an index from 0");
}

static bool resolve_alias(context *ctx, const source *from, const column_alias *alias,
                          field **found) {
    if (alias->original)
        return find_field(ctx, from, alias->original, from->is_table, found) &&
               (*found || refuse_alias(ctx, from, alias));
    if (!from->is_table)
        return REFUSE(ctx, "%s: only the columns of a table have indices; give a name",
                      alias->path);
    if (alias->index >= from->field_count)
        return REFUSE(ctx, "%s: %s has %d columns; give an index from 0 to %d", alias->path,
                      from->label, from->field_count, from->field_count - 1);
    *found = &from->fields[alias->index];
    return true;
}

/* A table's px is a momentum only if its unit says so. */
static bool apply_units(context *ctx, source *opened) {
    const file_config *file = &opened->species->source.file;
    const config *settings = opened->settings;
    field *found = NULL;
    for (const column_unit *next = file->units; next < file->units + file->unit_count; next++) {
        TRY(source_find_field(ctx, opened, next->name, &found));
        if (!found)
            return refuse_alias(ctx, opened, &(column_alias){next->path, "", next->name, 0});
        titles_set_unit(ctx, found, next->label);
    }
    for (const char *const *name = NAMES("px", "py", "pz"); *name; name++) {
        TRY(source_find_field(ctx, opened, *name, &found));
        opened->has_momenta |= found && !settings->normalized && !settings->setup.first_scheme &&
                               unit_same_dimension(found->value->unit, unit_parse("kg m/s"));
    }
    return true;
}

static bool open_with_aliases(context *ctx, source *opened) {
    const source_config *wanted = &opened->species->source;
    const file_config *file = &wanted->file;
    context trial = {0};
    opened->label = file->name;
    if (!source_check_file(&trial, file->name))
        context_stop(ctx, trial.status, "%s.file: %s%s", wanted->path, trial.message,
                     access(file->name, F_OK) ? ". Paths are relative to the config's folder" : "");
    context_discard(&trial);
    TRY(!ctx->message && file_open(ctx, opened) && !ctx->message);
    opened->aliased = context_allocate(ctx, (size_t)file->alias_count, sizeof(field *));
    for (int i = 0; i < file->alias_count; i++)
        TRY(resolve_alias(ctx, opened, &file->aliases[i], &opened->aliased[i]));
    return apply_units(ctx, opened);
}

bool source_open(context *ctx, const config *settings, const species_config *species,
                 source *opened) {
    *opened = (source){.settings = settings,
                       .species = species,
                       .label = species->source.path,
                       .naming_hint = "",
                       .first_held.uniform = true};
    switch (species->source.kind) {
    case SOURCE_BOX:
        return box_open(ctx, opened);
    case SOURCE_GAUSSIAN:
        return gaussian_open(ctx, opened);
    case SOURCE_FLUX:
        return flux_open(ctx, opened);
    default:
        return open_with_aliases(ctx, opened);
    }
}
