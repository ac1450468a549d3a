#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/context.h"
#include "app/cli/commands.h"
#include "app/cli/inspect.h"
#include "app/config/sections.h"
#include "app/expr/tree.h"
#include "app/sources/catalog.h"

enum { NUMBERS_A_PIECE = 1 << 22 };

typedef struct column_check {
    context *ctx;
    const source *from;
    field_summary *found;
} column_check;

static bool check_column(column *stored, void *data) {
    const column_check *check = data;
    const source *from = check->from;
    const source_array *array = &from->arrays[from->places[stored - from->columns].array];
    if (array->fault)
        check->found->problem = array->fault;
    else if (array->length >= 0 && array->length != from->count)
        check->found->problem = context_format(check->ctx, "has %" PRId64 " entries, not %" PRId64,
                                               array->length, from->count);
    return !check->found->problem;
}

static void take_in(field_summary *into, const double *values, const double *is_particle,
                    int64_t count) {
    double lowest = INFINITY, highest = -INFINITY;
    int64_t not_finite = 0;
#pragma omp parallel for reduction(min : lowest) reduction(max : highest) reduction(+ : not_finite)
    for (int64_t row = 0; row < count; row++) {
        const bool counts = !is_particle || is_particle[row] != 0, finite = isfinite(values[row]);
        not_finite += counts && !finite;
        lowest = counts && finite && values[row] < lowest ? values[row] : lowest;
        highest = counts && finite && values[row] > highest ? values[row] : highest;
    }
    into->not_finite += not_finite;
    if (lowest <= highest) {
        into->lowest = fmin(into->lowest, lowest);
        into->highest = fmax(into->highest, highest);
    }
}

static void note_places(field_summary *into, const double *values, int64_t count, double side) {
    for (int64_t row = 0; row < count; row++)
        if (values[row] >= 0 && values[row] <= side)
            into->places |=
                1ULL << silt_min32((int)(values[row] / side * BOX_PARTS), BOX_PARTS - 1);
}

static bool summarise_piece(context *ctx, part_summary *part, row_range rows) {
    source *from = &part->source;
    if (!source_load(ctx, from, rows))
        return false;
    const double *is_particle =
        from->is_particle ? program_values(ctx, from->is_particle, rows.count) : NULL;
    for (int64_t row = 0; is_particle && row < rows.count; row++)
        part->lost += is_particle[row] == 0;
    for (int i = 0; i < from->field_count && !ctx->message; i++) {
        const struct cleanup *mark = ctx->cleanups;
        const double *values =
            part->fields[i].problem ? NULL : program_values(ctx, from->fields[i].value, rows.count);
        if (values)
            take_in(&part->fields[i], values, is_particle, rows.count);
        const int axis = name_index(from->fields[i].name, SPACE_AXES);
        if (values && axis >= 0 && isnormal(from->box[axis]))
            note_places(&part->fields[i], values, rows.count, from->box[axis]);
        context_release_to(ctx, mark);
    }
    return !ctx->message;
}

bool inspect_summarise(context *ctx, const config *settings, part_summary *part) {
    source *from = &part->source;
    if (!source_open(ctx, settings, &part->species, from))
        return false;
    from->has_text = context_allocate(ctx, (size_t)from->column_count, sizeof(bool));
    part->fields = context_allocate(ctx, (size_t)from->field_count, sizeof *part->fields);
    for (int i = 0; i < from->field_count; i++) {
        part->fields[i].lowest = part->fields[i].highest = NAN;
        if (node_visit_columns(from->fields[i].value, check_column,
                               &(column_check){ctx, from, &part->fields[i]}))
            node_mark_columns(from->fields[i].value);
    }
    if (from->is_particle)
        node_mark_columns(from->is_particle);
    if (!source_prepare(ctx, from))
        return false;
    const int64_t piece = NUMBERS_A_PIECE / (from->column_count + 1) + 1;
    for (int64_t first = 0; first < from->count; first += piece) {
        const struct cleanup *mark = ctx->cleanups;
        if (!summarise_piece(ctx, part, (row_range){first, silt_min(piece, from->count - first)}))
            return false;
        context_release_to(ctx, mark);
    }
    for (int i = 0; i < from->column_count && from->line_of; i++)
        part->fields[i].has_text = from->has_text[i];
    return true;
}

static const char HELP[] =
    "Usage: silt inspect FILE [OPTIONS]\n"
    "\n"
    "Lists a particle file's iterations, species or groups, counts, columns and ranges, and "
    "prints\n"
    "a config to start from.\n"
    "\n"
    "Options:\n"
    "  --species NAME  only this species of an openPMD file\n"
    "  --iteration N   this iteration of openPMD or a LAMMPS dump, instead of the last\n"
    "  --group PATH    only this group or table of another HDF5 file\n"
    "  --config        print only the config\n"
    "  --help          print this text\n";

typedef struct request {
    source_config source;
    bool only_config;
} request;

static bool set_option(context *ctx, const char *name, const char *value, file_config *file) {
    char *end = NULL;
    if (!value || !*value)
        return REFUSE(ctx, "%s needs a value; see --help", name);
    if (strcmp(name, "--iteration") != 0) {
        *(strcmp(name, "--group") == 0 ? &file->group : &file->species) = value;
        return true;
    }
    file->iteration = strtoll(value, &end, 10);
    return (!*end && file->iteration >= 0) ||
           REFUSE(ctx, "--iteration: expected a whole number from 0, not '%s'", value);
}

/* False after an error, and after printing the help. */
static bool read_request(context *ctx, char **at, request *asked) {
    const char *const *options = NAMES("--species", "--iteration", "--group", "--config", "--help");
    file_config *file = &asked->source.file;
    for (; *at; at++) {
        const char *equals = strchr(*at, '=');
        const char *name = context_format(ctx, "%.*s", (int)strcspn(*at, "="), *at);
        if (name_index(*at, NAMES("--help", "-h")) >= 0)
            return fputs(HELP, stdout), false;
        if (**at != '-' && file->name)
            return REFUSE(ctx, "silt inspect takes one file, but got '%s' and '%s'", file->name,
                          *at);
        if (**at != '-')
            file->name = *at;
        else if (name_index(name, options) < 0)
            return REFUSE(ctx, "unknown option '%s'; %s", name, names_advice(ctx, name, options));
        else if (name_index(name, NAMES("--config", "--help")) >= 0)
            asked->only_config = !equals || REFUSE(ctx, "%s takes no value", name);
        else if (!set_option(ctx, name, equals ? equals + 1 : *++at, file))
            return false;
    }
    return !ctx->message &&
           (file->name || REFUSE(ctx, "a file is needed. Usage: silt inspect FILE; see --help"));
}

/* It names the first and the last of a long list. */
static const char *abridged(context *ctx, const char *const *names) {
    enum { MOST = 12 };
    const int count = names_count(names);
    return count <= MOST ? names_join(ctx, names)
                         : context_format(ctx, "%s, %s, %s, ..., %s (%d in all)", names[0],
                                          names[1], names[2], names[count - 1], count);
}

static void print_file(context *ctx, const file_config *file, const catalog *found) {
    printf("%s: %s", file->name, catalog_format_name(found->format));
    if (found->pieces && found->pieces[1])
        printf(" in %d pieces", names_count(found->pieces));
    putchar('\n');
    if (found->iteration)
        printf("iterations: %s; this is %s\n",
               abridged(ctx, file->series ? file->series : found->iterations), found->iteration);
}

static const char *describe_range(context *ctx, const field *of, const field_summary *found) {
    const bool has_unit = unit_has_dimension(of->value->unit);
    const char *label = of->label ? of->label : has_unit ? unit_format(ctx, of->value->unit) : "";
    if (found->problem)
        return found->problem;
    if (isnan(found->lowest))
        return found->has_text ? "text" : found->not_finite > 0 ? "no finite numbers" : "";
    const char *range = found->lowest == found->highest
                            ? context_format(ctx, "always %.12g", found->lowest)
                            : context_format(ctx, "%.12g to %.12g", found->lowest, found->highest);
    return context_format(
        ctx, "%s%s%s%s", range, *label ? " " : "", label,
        found->not_finite == 0
            ? ""
            : context_format(ctx, "; %" PRId64 " %s", found->not_finite,
                             found->has_text ? "not numbers" : "empty or not finite"));
}

static const char *title_of(context *ctx, const field *of) {
    const bool says_more = of->original && strncmp(of->original, of->name, strlen(of->name)) != 0;
    return says_more ? context_format(ctx, "%s (%s)", of->name, of->original) : of->name;
}

static void print_part(context *ctx, const part_summary *part) {
    enum { WIDEST_ALIGNED = 36 };
    const source *from = &part->source;
    printf("\n%s%" PRId64 " particle%s",
           part->key ? context_format(ctx, "%s %s: ", part->key, part->name) : "",
           from->count - part->lost, from->count - part->lost == 1 ? "" : "s");
    if (part->lost > 0)
        printf(", and %" PRId64 " whose particleStatus is not 1", part->lost);
    if (from->box[0] > 0)
        printf(", in a box of %.12g x %.12g x %.12g", from->box[0], from->box[1], from->box[2]);
    puts(from->line_of ? from->naming_hint : "");
    int width = 0;
    for (int i = 0; i < from->field_count; i++)
        width = (int)silt_max(width, (int64_t)strlen(title_of(ctx, &from->fields[i])));
    for (int i = 0; i < from->field_count && (from->count > 0 || from->is_table); i++)
        printf("  %s%-*s  %s\n", from->is_table ? context_format(ctx, "%3d  ", i) : "",
               silt_min32(width, WIDEST_ALIGNED), title_of(ctx, &from->fields[i]),
               describe_range(ctx, &from->fields[i], &part->fields[i]));
}

/* The config is for the part with the most particles, among those with positions if any has, and
 * among those with smoothing lengths likewise. */
typedef struct suggestion {
    int64_t rank;
    const char *config;
} suggestion;

/* A part has a context of its own, so that a faulty one does not hide the others. */
static bool inspect_part(context *ctx, context *own, const config *settings, const request *asked,
                         part_summary *part, suggestion *best) {
    part->species = (species_config){
        .path = "species", .name = "particles", .source = asked->source, .skip_invalid = true};
    file_config *file = &part->species.source.file;
    if (part->key && !file->species && !file->group)
        *(strcmp(part->key, "group") == 0 ? &file->group : &file->species) = part->name;
    if (!inspect_summarise(own, settings, part))
        return false;
    if (!asked->only_config && !part->key) /* only now is it known to be text */
        printf("%s: %s\n", file->name, catalog_format_name(FORMAT_TEXT));
    if (!asked->only_config)
        print_part(own, part);
    const int64_t rank =
        part->source.count +
        2 * MAX_SOURCE_ROWS * (2 * inspect_has_positions(part) + inspect_has_radii(part));
    if (rank > best->rank)
        *best = (suggestion){rank, inspect_config(ctx, part)};
    return true;
}

static void inspect_parts(context *ctx, const config *settings, const request *asked,
                          const catalog *found) {
    const file_config *file = &asked->source.file;
    const char *chosen = file->group ? file->group : file->species;
    const char *const *names = chosen ? NAMES(chosen) : found->parts ? found->parts : NAMES("");
    suggestion best = {-1, NULL};
    for (const char *const *name = names; *name; name++) {
        context own = {0};
        part_summary part = {.key = found->parts ? catalog_key(found) : NULL, .name = *name};
        if (!inspect_part(ctx, &own, settings, asked, &part, &best)) {
            if (names[1])
                context_warn(ctx, "%s %s is left out: %s", part.key, *name, own.message);
            else
                context_take_error(ctx, &own);
        }
        context_discard(&own);
    }
    if (best.config)
        printf("%s%s", asked->only_config ? "" : "\nA config to start from:\n", best.config);
    else
        context_stop(ctx, SILT_ERROR_ARGUMENT, "%s: none of its particles can be read", file->name);
}

int command_inspect(int argc, char **argv) {
    context ctx = {0};
    request asked = {.source = {.path = "source", .kind = SOURCE_FILE, .file.iteration = -1}};
    config settings = {0};
    catalog found;
    if (argc > 0 && read_request(&ctx, argv + 1, &asked) &&
        series_choose_file(&ctx, asked.source.path, &asked.source.file) &&
        source_check_file(&ctx, asked.source.file.name) &&
        read_constants((json){.ctx = &ctx, .path = "constants"}, &settings) &&
        catalog_read(&ctx, &asked.source, &found)) {
        if (!asked.only_config && found.format != FORMAT_TEXT)
            print_file(&ctx, &asked.source.file, &found);
        inspect_parts(&ctx, &settings, &asked, &found);
    }
    return context_finish(&ctx);
}
