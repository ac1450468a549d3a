/* Cuts a table's text into rows and fields. Only lines with quotes go through libcsv, which on
 * every line would make a run about 1.7 times as long. */
#include "app/sources/table.h"

#include <ctype.h>
#include <string.h>

static void free_quoting(void *parser) { csv_free(parser); }

table_scanner *scanner_create(context *ctx, const char *end) {
    table_scanner *scanner = context_allocate(ctx, 1, sizeof *scanner);
    scanner->end = end;
    csv_init(&scanner->quoting, CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&scanner->quoting, TABLE_MAX_LINE / 16);
    context_defer(ctx, free_quoting, &scanner->quoting);
    return scanner;
}

void scanner_seek(table_scanner *scanner, table_place place, char separator,
                  const table_layout *layout) {
    scanner->next = place;
    scanner->separator = separator;
    scanner->layout = layout;
    memset(scanner->first_hashed, 0, sizeof scanner->first_hashed);
    scanner->fault = NULL;
    csv_set_delim(&scanner->quoting, (unsigned char)separator);
}

static bool is_blank(char character) { return character == ' ' || character == '\t'; }

static inline text_span trim(text_span text) {
    while (text.start < text.end && is_blank(*text.start))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* It looks a window ahead at a time, as a file may hold only one of the two characters. */
static const char *find_line_end(const char *at, const char *end) {
    enum { WINDOW = 512 };
    while (at < end) {
        const char *stop = end - at > WINDOW ? at + WINDOW : end;
        const char *feed = memchr(at, '\n', (size_t)(stop - at));
        const char *back = memchr(at, '\r', (size_t)((feed ? feed : stop) - at));
        if (back || feed)
            return back ? back : feed;
        at = stop;
    }
    return end;
}

static text_span take_line(table_scanner *scanner) {
    const char *start = scanner->next.at;
    const bool far = scanner->end - start > TABLE_MAX_LINE;
    const text_span line = {start,
                            find_line_end(start, far ? start + TABLE_MAX_LINE + 1 : scanner->end)};
    const char *after = line.end;
    if (after < scanner->end && *after == '\r')
        after++;
    if (after < scanner->end && *after == '\n')
        after++;
    scanner->next = (table_place){after, scanner->next.line + 1};
    if (line.end - scanner->row.at > TABLE_MAX_LINE)
        scanner->fault =
            start == scanner->row.at
                ? "the line is longer than the limit of 1 MiB; give each particle a line"
                : "the row is longer than the limit of 1 MiB; is a quote left open?";
    return line;
}

static inline void add_field(table_scanner *scanner, text_span text) {
    if (scanner->count == TABLE_MAX_COLUMNS) {
        scanner->fault = "the row has more fields than the limit of 16384";
        return;
    }
    text = trim(text);
    scanner->fields[scanner->count++] = text;
    if (text.start < text.end)
        scanner->filled = scanner->count;
}

static void split_at_blanks(table_scanner *scanner, text_span line) {
    for (line = trim(line); line.start < line.end; line = trim(line)) {
        const char *start = line.start;
        while (line.start < line.end && !is_blank(*line.start))
            line.start++;
        add_field(scanner, (text_span){start, line.start});
    }
}

static void split_at_separators(table_scanner *scanner, text_span line) {
    for (;;) {
        const char *stop = memchr(line.start, scanner->separator, (size_t)(line.end - line.start));
        add_field(scanner, (text_span){line.start, stop ? stop : line.end});
        if (!stop)
            return;
        line.start = stop + 1;
    }
}

static void on_quoted_field(void *text, size_t length, void *data) {
    table_scanner *scanner = data;
    if ((!text && scanner->separator == ' ') || scanner->unquoted_length + length > TABLE_MAX_LINE)
        return;
    char *copy = scanner->unquoted + scanner->unquoted_length;
    if (text)
        memcpy(copy, text, length);
    scanner->unquoted_length += length;
    add_field(scanner, (text_span){copy, copy + length});
}

static void on_quoted_row(int terminator, void *data) {
    (void)terminator;
    ((table_scanner *)data)->row_closed = true;
}

static void feed(table_scanner *scanner, const char *text, size_t length) {
    if (csv_parse(&scanner->quoting, text, length, on_quoted_field, on_quoted_row, scanner) !=
        length)
        scanner->fault = csv_strerror(csv_error(&scanner->quoting));
}

/* libcsv takes one separator, so between blank-separated fields a tab goes in as a blank. */
static void feed_line(table_scanner *scanner, text_span line) {
    while (scanner->separator == ' ') {
        const char *tab = memchr(line.start, '\t', (size_t)(line.end - line.start));
        if (!tab)
            break;
        feed(scanner, line.start, (size_t)(tab - line.start));
        feed(scanner, " ", 1);
        line.start = tab + 1;
    }
    feed(scanner, line.start, (size_t)(line.end - line.start));
    feed(scanner, "\n", 1);
}

/* A quoted field may hold separators and line ends. */
static void split_quoted(table_scanner *scanner, text_span line) {
    scanner->row_closed = false;
    scanner->unquoted_length = 0;
    while (!scanner->fault) {
        feed_line(scanner, line);
        if (scanner->row_closed || scanner->hash != NO_HASH)
            break;
        if (scanner->next.at == scanner->end)
            scanner->fault = "a quote is never closed";
        line = take_line(scanner);
    }
    csv_fini(&scanner->quoting, NULL, NULL, NULL);
}

/* A comment starts at a # that follows a number, or stands between blanks. One that starts a field,
 * follows a word or lies in quotes is text. */
static text_span without_comment(char separator, text_span line) {
    const char *at = memchr(line.start, '#', (size_t)(line.end - line.start));
    bool quoted = false;
    for (at = at ? line.start : line.end; at < line.end; at++) {
        quoted ^= *at == '"';
        const text_span before = trim((text_span){line.start, *at == '#' ? at : line.start});
        if (quoted || before.start == before.end || before.end[-1] == separator)
            continue;
        if (isdigit((unsigned char)before.end[-1]) || before.end[-1] == '.' ||
            (is_blank(at[-1]) && (at + 1 == line.end || is_blank(at[1]))))
            return (text_span){line.start, separator == '\t' ? before.end : at};
    }
    return line;
}

static void split(table_scanner *scanner, text_span line) {
    line = without_comment(scanner->separator, line);
    if (memchr(line.start, '"', (size_t)(line.end - line.start)))
        split_quoted(scanner, line);
    else if (scanner->separator == ' ')
        split_at_blanks(scanner, line);
    else
        split_at_separators(scanner, line);
}

/* Blanks also stand before and inside a title's unit, as in "p [kg m/s]". */
static void join_titles(table_scanner *scanner) {
    int kept = 0, depth = 0;
    bool has_unit = true;
    for (int i = 0; i < scanner->count; i++) {
        const text_span next = scanner->fields[i];
        const bool opens = next.start < next.end && (*next.start == '[' || *next.start == '(');
        if (depth > 0 || (opens && !has_unit))
            scanner->fields[kept - 1].end = next.end;
        else
            scanner->fields[kept++] = next;
        for (const char *at = next.start; at < next.end; at++)
            depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
        has_unit = next.start == next.end || next.end[-1] == ']' || next.end[-1] == ')';
    }
    scanner->count = scanner->filled = kept;
}

line_shape scanner_shape(const table_scanner *scanner) {
    line_shape shape = {.count = scanner->count, .filled = scanner->filled, .hash = scanner->hash};
    for (int i = 0; i < scanner->filled; i++) {
        const text_span text = scanner->fields[i];
        if (text.start < text.end)
            *(span_to_number(text).valid ? &shape.numbers : &shape.texts) |= 1ULL
                                                                             << silt_min32(i, 63);
    }
    const text_span first = scanner->fields[0];
    bool in_capitals = !(shape.numbers & 1), is_marked = false;
    for (const char *at = first.start; at < first.end; at++) {
        in_capitals &= !islower((unsigned char)*at) && !strchr("= ", *at);
        is_marked |= *at == '/' || (at + 1 == first.end && strchr("!?", *at));
    }
    is_marked |= scanner->filled > 1 && scanner->fields[1].start < scanner->fields[1].end &&
                 *scanner->fields[1].start == '#';
    shape.first_field = !in_capitals ? NOT_AN_ERROR : is_marked ? ERROR_CODE : CAPITALS;
    return shape;
}

/* A spreadsheet's errors are in capitals in every language. They make a bad row. */
hashed_role hashed_line_role(const table_layout *layout, const line_shape *line) {
    if (line->hash != TIGHT_HASH)
        return HASHED_COMMENT;
    if (line->first_field == ERROR_CODE)
        return HASHED_ROW;
    const bool has_numbers = layout->width > 1 ? line->numbers & layout->numeric & ~1ULL
                                               : line->numbers || line->first_field == CAPITALS;
    if (!row_has_width(line->filled, line->count, layout->width) || !has_numbers)
        return HASHED_COMMENT;
    return layout->numeric & 1 && line->first_field != CAPITALS ? HASHED_LEFT_OUT : HASHED_ROW;
}

/* Keeps the line only if it is a row, whose first field then has its # again. */
static void judge_hashed_line(table_scanner *scanner, text_span line) {
    const line_shape shape = scanner_shape(scanner);
    const hashed_role role = hashed_line_role(scanner->layout, &shape);
    const char *end = line.start;
    if (scanner->first_hashed[role] == 0)
        scanner->first_hashed[role] = scanner->row.line;
    while (end < line.end && *end != scanner->separator && !is_blank(*end))
        end++;
    scanner->fields[0] = (text_span){line.start, end};
    scanner->filled = role == HASHED_ROW ? scanner->filled : 0;
}

bool scanner_next(table_scanner *scanner) {
    scanner->filled = 0;
    while (scanner->filled == 0 && !scanner->fault && scanner->next.at < scanner->end) {
        scanner->row = scanner->next;
        scanner->count = 0;
        text_span line = take_line(scanner);
        const text_span content = trim(line);
        const char *after = content.start;
        while (after < content.end && *after == '#')
            after++;
        scanner->hash = after == content.start                     ? NO_HASH
                        : after == content.end || is_blank(*after) ? LOOSE_HASH
                                                                   : TIGHT_HASH;
        if (scanner->fault || (scanner->hash == LOOSE_HASH && scanner->layout))
            continue;
        line.start = scanner->hash == NO_HASH ? line.start : after;
        split(scanner, line);
        if (scanner->filled > 0 && scanner->layout && scanner->hash == TIGHT_HASH)
            judge_hashed_line(scanner, content);
        if (scanner->filled > 0 && !scanner->layout && scanner->separator == ' ' &&
            !scanner_shape(scanner).numbers)
            join_titles(scanner);
    }
    return scanner->filled > 0 && !scanner->fault;
}

/* Whether a character belongs to a field, wherever it stands. */
static bool is_content(const table_scanner *scanner, char character) {
    return (unsigned char)character > ' ' && character != '"' && character != scanner->separator;
}

/* True only for a line that is one whole row. Its last quote, if that follows content and ends a
 * field, leaves no quote open. */
static bool is_plain_row(const table_scanner *scanner, text_span line) {
    const char *first = line.start, *after = line.end;
    while (first < line.end && !is_content(scanner, *first))
        first++;
    if (first == line.end || *first == '#')
        return false;
    if (!memchr(line.start, '"', (size_t)(line.end - line.start)))
        return true;
    if (memchr(line.start, '#', (size_t)(line.end - line.start)))
        return false;
    while (after[-1] != '"')
        after--;
    return after - line.start > 1 && is_content(scanner, after[-2]) &&
           (after == line.end || *after == scanner->separator);
}

bool scanner_skip(table_scanner *scanner) {
    if (scanner->fault || scanner->next.at == scanner->end)
        return false;
    scanner->row = scanner->next;
    if (is_plain_row(scanner, take_line(scanner)))
        return !scanner->fault;
    scanner->next = scanner->row;
    return scanner_next(scanner);
}
