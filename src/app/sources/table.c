#include "app/sources/table.h"

#include <inttypes.h>
#include <omp.h>

#include "runtime/names.h"
#include "app/sources/titles.h"

enum { MAX_THREADS = 32, LAMMPS_POSITIONS = 3 };

const char *table_at_row(context *ctx, const source *from, const table_scanner *scanner) {
    return context_format(ctx, "%s, line %" PRId64, from->label, scanner->row.line);
}

/* Splits a line above the rows. */
static const table_scanner *look_at(const table *text, table_place place) {
    scanner_seek(text->scanners[0], place, text->layout.separator, NULL);
    scanner_next(text->scanners[0]);
    return text->scanners[0];
}

/* A right count of the rows needs no word. */
static void warn_of_skipped_lines(context *ctx, const source *from) {
    const table *text = from->reader;
    const table_layout *layout = &text->layout;
    for (int single = 0; single < 2; single++) {
        if (layout->doubts[single].line == 0)
            continue;
        const table_scanner *line = look_at(text, layout->doubts[single]);
        if (!single || span_to_number(line->fields[0]).value != (double)from->count)
            context_warn(ctx, "%s: skipped, as the table of %d columns starts at line %" PRId64,
                         table_at_row(ctx, from, line), layout->width, layout->data.line);
    }
}

static void warn_of_hashed_lines(context *ctx, const source *from, const int64_t *first) {
    const table *text = from->reader;
    if (first[HASHED_LEFT_OUT] > 0)
        context_warn(ctx,
                     "%s, line %" PRId64 ": left out as a comment, like any later row that starts "
                     "with #; if it is a particle, remove the #, and if not, put a blank after it",
                     from->label, first[HASHED_LEFT_OUT]);
    if (first[HASHED_ROW] > 0 && !(text->layout.numeric & 1) && !from->arrays[0].used)
        context_warn(ctx,
                     "%s, line %" PRId64 ": read as a particle whose label starts with #, like any "
                     "later such row; if it is a comment, put a blank after the #",
                     from->label, first[HASHED_ROW]);
}

/* 1.234 and 1,234 can each be a fraction or a thousand. A number such as 0.5 proves a mark, in its
 * own column or, if the table shows no other, in all. Without proof, a semicolon goes with a comma
 * and any other separator with a point. Gives whether there is any mark. */
static bool find_decimal_marks(context *ctx, table *text) {
    table_scanner *scanner = text->scanners[0];
    const table_layout *layout = &text->layout;
    bool point = false, comma = false, any = false;
    text->decimal_marks = context_allocate(ctx, (size_t)layout->width, 1);
    table_seek(text, scanner, layout->data);
    for (int row = 0; row < TABLE_SAMPLE_ROWS && scanner_next(scanner); row++)
        for (int i = 0; i < scanner->filled && i < layout->width; i++) {
            const char mark = span_to_number(scanner->fields[i]).mark;
            any |= mark != 0;
            if (mark && !span_may_group_thousands(scanner->fields[i]))
                *((text->decimal_marks[i] = mark) == ',' ? &comma : &point) = true;
        }
    const bool semicolons = layout->separator == ';';
    const int usual = semicolons && !point ? ',' : comma ? 0 : '.';
    for (char *mark = text->decimal_marks; mark < text->decimal_marks + layout->width; mark++)
        *mark = (char)(*mark ? *mark : usual);
    return any;
}

/* Among whole numbers it is likelier to be a row. */
static bool check_first_row(context *ctx, const source *from, bool has_fractions) {
    const table_layout *layout = &((const table *)from->reader)->layout;
    if (!layout->may_be_header)
        return true;
    const char *doubt = context_format(
        ctx,
        "%s, line %" PRId64 ": 0, 1 and so on may be a particle, or pandas' names for the columns; "
        "start the line with \"# \" if it is names, or else add a header above it",
        from->label, layout->data.line);
    if (!has_fractions)
        context_warn(ctx, "%s", doubt);
    return !has_fractions || REFUSE(ctx, "%s", doubt);
}

static bool index_rows(context *ctx, source *from) {
    enum { MOST_BYTES_HELD = 4 << 20 };
    table *text = from->reader;
    table_scanner *scanner = text->scanners[0];
    text->blocks =
        context_allocate_array(ctx, from->count / TABLE_BLOCK_ROWS + 2, sizeof *text->blocks);
    if (!text->blocks)
        return false;
    int64_t rows = 0;
    const char *held = text->bytes;
    table_seek(text, scanner, text->layout.data);
    for (; rows < from->count && scanner_skip(scanner); rows++) {
        if (rows % TABLE_BLOCK_ROWS == 0)
            text->blocks[rows / TABLE_BLOCK_ROWS] = scanner->row;
        if (scanner->row.at - held > MOST_BYTES_HELD) {
            table_let_go(text, held, scanner->row.at);
            held = scanner->row.at;
        }
    }
    if (scanner->fault)
        return REFUSE(ctx, "%s: %s", table_at_row(ctx, from, scanner), scanner->fault);
    text->blocks[silt_divide_up(rows, TABLE_BLOCK_ROWS)] = scanner->next;
    from->count = rows;
    warn_of_hashed_lines(ctx, from, scanner->first_hashed);
    return !text->frame.end || (double)rows == text->frame.atoms ||
           REFUSE(ctx,
                  "%s: the frame at %.0f counts %.0f atoms, but has %" PRId64
                  "; it may be cut short, so choose another with %s.iteration",
                  from->label, text->frame.timestep, text->frame.atoms, rows,
                  from->species->source.path);
}

static bool prepare(context *ctx, source *from) {
    table *text = from->reader;
    if (!index_rows(ctx, from))
        return false;
    const int64_t most_threads = silt_min(omp_get_max_threads(), MAX_THREADS);
    while (text->threads < silt_min(most_threads, from->count / TABLE_BLOCK_ROWS + 1))
        text->scanners[text->threads++] = scanner_create(ctx, text->end);
    warn_of_skipped_lines(ctx, from);
    return check_first_row(ctx, from, find_decimal_marks(ctx, text)) &&
           table_check_last_row(ctx, from);
}

void table_seek_row(const table *text, table_scanner *scanner, int64_t row) {
    table_seek(text, scanner, text->blocks[row / TABLE_BLOCK_ROWS]);
    for (int64_t skipped = 0; skipped < row % TABLE_BLOCK_ROWS; skipped++)
        scanner_skip(scanner);
}

/* It takes a scanner of its own, as another thread may be reading ahead. */
static int64_t line_of(context *ctx, const source *from, int64_t row) {
    const table *text = from->reader;
    table_scanner *scanner = scanner_create(ctx, text->end);
    table_seek_row(text, scanner, row);
    scanner_skip(scanner);
    return scanner->row.line;
}

/* Says where the names come from, and which line the user may have meant instead. */
static const char *describe_header(context *ctx, const table *text) {
    const table_layout *layout = &text->layout;
    const char *stray = layout->stray.line == 0
                            ? ""
                            : context_format(ctx, "; line %" PRId64 " has %d", layout->stray.line,
                                             look_at(text, layout->stray)->filled);
    if (layout->header.line > 0)
        return context_format(ctx, " (line %" PRId64 " names its %d columns%s)",
                              layout->header.line, layout->width, stray);
    return context_format(ctx, " (no header names the %d fields of line %" PRId64 "%s)",
                          layout->width, layout->data.line, stray);
}

/* Ends with NULL. There are none on line 0. */
static const char **fields_at(context *ctx, const table *text, table_place place) {
    const table_scanner *line = place.line > 0 ? look_at(text, place) : NULL;
    const char **texts = context_allocate(ctx, line ? (size_t)line->count + 1 : 1, sizeof *texts);
    for (int i = 0; line && i < line->count; i++)
        texts[i] = context_format(ctx, "%.*s", (int)(line->fields[i].end - line->fields[i].start),
                                  line->fields[i].start);
    return texts;
}

/* With fewer units than columns, no column's is known. */
static void name_columns(context *ctx, source *from) {
    const table *text = from->reader;
    const table_layout *layout = &text->layout;
    const char **titles = fields_at(ctx, text, layout->header);
    const char **units = fields_at(ctx, text, layout->units);
    const char *doubt = *units ? context_format(ctx, "one of %s", names_join(ctx, units)) : NULL;
    const bool has_units = names_count(units) >= layout->width;
    source_reserve(ctx, from, layout->width + LAMMPS_POSITIONS, layout->width);
    for (int i = 0; i < layout->width; i++)
        titles_add_field(ctx, from, *titles ? titles[i] : "", has_units ? units[i] : doubt,
                         source_add_column(ctx, from, UNIT_UNKNOWN));
    if (text->frame.end)
        lammps_add_positions(ctx, from, &text->frame);
    from->stray_titles = layout->stray.line > 0 ? fields_at(ctx, text, layout->stray) : NULL;
    from->naming_hint = text->frame.end ? text->frame.description : describe_header(ctx, text);
}

bool table_open(context *ctx, source *opened) {
    table *text = context_allocate(ctx, 1, sizeof *text);
    if (!table_map(ctx, opened->label, text))
        return false;
    opened->reader = text;
    opened->is_table = true;
    opened->prepare = prepare;
    opened->read = table_read;
    opened->read_ids = table_read_ids;
    opened->line_of = line_of;
    text->scanners = context_allocate(ctx, MAX_THREADS, sizeof(table_scanner *));
    table_scanner *scanner = scanner_create(ctx, text->end);
    text->scanners[text->threads++] = scanner;
    TRY(lammps_choose_frame(ctx, opened, text));
    scanner->end = text->end;
    text->layout = table_find_layout(ctx, scanner, text->start, opened->settings->text);
    if (text->layout.width == 0)
        return scanner->fault
                   ? REFUSE(ctx, "%s: %s", table_at_row(ctx, opened, scanner), scanner->fault)
                   : REFUSE(ctx, "%s holds no table; expected rows of numbers", opened->label);
    opened->count = (scanner->end - text->layout.data.at + 1) / 2;
    name_columns(ctx, opened);
    return true;
}
