/* A LAMMPS dump is a series of tables, each below some lines that start with ITEM. */
#include <inttypes.h>

#include "runtime/names.h"
#include "app/sources/table.h"

static bool take_item(const table *text, table_place *place, const char *item) {
    const size_t length = strlen(item);
    if ((size_t)(text->end - place->at) < length || memcmp(place->at, item, length) != 0)
        return false;
    place->at += length;
    return true;
}

static void next_line(const table *text, table_place *place) {
    const char *feed = memchr(place->at, '\n', (size_t)(text->end - place->at));
    *place = (table_place){feed ? feed + 1 : text->end, place->line + 1};
}

/* Reads the numbers of the next line, and gives whether it has just that many. */
static bool take_numbers(const table *text, table_place *place, int count, double *numbers) {
    table_scanner *scanner = text->scanners[0];
    next_line(text, place);
    scanner_seek(scanner, *place, ' ', NULL);
    bool valid = scanner_next(scanner) && scanner->filled == count;
    for (int i = 0; i < count && valid; i++) {
        const text_number number = span_to_number(scanner->fields[i]);
        numbers[i] = number.value;
        valid = number.valid;
    }
    return valid;
}

/* Leaves `place` at the next frame. */
static lammps_frame read_frame(const table *text, table_place *place) {
    lammps_frame frame = {.timestep = -1, .atoms = -1};
    for (; place->at < text->end; next_line(text, place)) {
        if (frame.start.at && take_item(text, &(table_place){place->at, 0}, "ITEM:"))
            break;
        if (take_item(text, place, "ITEM: ATOMS")) {
            frame.start = *place;
        } else if (take_item(text, place, "ITEM: TIMESTEP")) {
            take_numbers(text, place, 1, &frame.timestep);
        } else if (take_item(text, place, "ITEM: NUMBER OF ATOMS")) {
            take_numbers(text, place, 1, &frame.atoms);
        } else if (take_item(text, place, "ITEM: BOX BOUNDS")) {
            frame.has_upright_box = true;
            for (int axis = 0; axis < 3; axis++)
                frame.has_upright_box &= take_numbers(text, place, 2, frame.bounds[axis]);
        }
    }
    frame.end = place->at;
    return frame;
}

bool lammps_choose_frame(context *ctx, const source *from, table *text) {
    const source_config *wanted = &from->species->source;
    const int64_t asked = wanted->file.iteration;
    double first = NAN, last = NAN;
    if (!take_item(text, &(table_place){text->start.at, 0}, "ITEM: "))
        return asked < 0 ||
               REFUSE(ctx,
                      "%s.iteration: this key is for openPMD files and LAMMPS dumps, and %s is a "
                      "text table; remove it",
                      wanted->path, from->label);
    for (table_place place = text->start; place.at < text->end;) {
        const char *begin = place.at;
        const lammps_frame frame = read_frame(text, &place);
        table_let_go(text, begin, place.at);
        last = frame.timestep;
        first = isnan(first) ? last : first;
        if (asked < 0 || frame.timestep == (double)asked)
            text->frame = frame;
    }
    const char *timesteps = context_format(ctx, "timesteps %.0f to %.0f", first, last);
    if (!text->frame.end)
        return REFUSE(ctx, "%s.iteration: %s has no frame at %" PRId64 "; it has %s", wanted->path,
                      from->label, asked, timesteps);
    if (!text->frame.start.at || text->frame.atoms < 0)
        return REFUSE(ctx, "%s: the frame at %.0f has no ITEM: ATOMS or no count; choose from %s",
                      from->label, text->frame.timestep, timesteps);
    text->start = text->frame.start;
    text->end = text->frame.end;
    text->frame.description = context_format(ctx, " (a LAMMPS dump of %s; this is %.0f)", timesteps,
                                             text->frame.timestep);
    return true;
}

static const node *column_named(const source *from, const char *axis, const char *ending) {
    for (const field *next = from->fields; next < from->fields + from->field_count; next++)
        if (*next->name == *axis && strcmp(next->name + 1, ending) == 0)
            return next->value;
    return NULL;
}

void lammps_add_positions(context *ctx, source *from, const lammps_frame *frame) {
    for (int axis = 0; axis < 3; axis++) {
        const char *name = SPACE_AXES[axis];
        const double *bounds = frame->bounds[axis];
        const node *unwrapped = column_named(from, name, "u");
        const node *scaled = frame->has_upright_box ? column_named(from, name, "s") : NULL;
        if (column_named(from, name, "") || !(unwrapped || scaled))
            continue;
        const node *side = node_number(ctx, bounds[1] - bounds[0], UNIT_UNKNOWN);
        source_add_field(from, name,
                         unwrapped
                             ? unwrapped
                             : node_binary(ctx, node_binary(ctx, scaled, OP_MULTIPLY, side), OP_ADD,
                                           node_number(ctx, bounds[0], UNIT_UNKNOWN)));
    }
}
