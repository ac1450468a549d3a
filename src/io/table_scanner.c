#include "io/table_scanner.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBER_LENGTH = 500 };

static void free_quoting(void *parser) { csv_free(parser); }

table_scanner *scanner_create(context *ctx, const char *end) {
    table_scanner *scanner = context_allocate(ctx, 1, sizeof *scanner);
    scanner->end = end;
    csv_init(&scanner->quoting, CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&scanner->quoting, TABLE_MAX_LINE / 16);
    context_defer(ctx, free_quoting, &scanner->quoting);
    return scanner;
}

void scanner_seek(table_scanner *scanner, table_place place, char separator, bool with_comments) {
    scanner->next = place;
    scanner->separator = separator;
    scanner->with_comments = with_comments;
    scanner->fault = NULL;
    csv_set_delim(&scanner->quoting, (unsigned char)separator);
}

static bool is_blank(char character) { return character == ' ' || character == '\t'; }

static text_span trim(text_span text) {
    while (text.start < text.end && is_blank(*text.start))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

static text_span take_line(table_scanner *scanner) {
    text_span line = {scanner->next.at, scanner->next.at};
    while (line.end < scanner->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    const char *after = line.end;
    if (after < scanner->end && *after == '\r')
        after++;
    if (after < scanner->end && *after == '\n')
        after++;
    scanner->next = (table_place){after, scanner->next.line + 1};
    if (line.end - scanner->row.at > TABLE_MAX_LINE)
        scanner->fault = "the row is longer than the limit of 1 MiB; is a quote left open?";
    return line;
}

static void add_field(table_scanner *scanner, text_span text) {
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

static void feed(table_scanner *scanner, char character) {
    if (character == '\t' && scanner->separator == ' ')
        character = ' ';
    if (csv_parse(&scanner->quoting, &character, 1, on_quoted_field, on_quoted_row, scanner) != 1)
        scanner->fault = csv_strerror(csv_error(&scanner->quoting));
}

/* A quoted field may hold separators and line ends. */
static void split_quoted(table_scanner *scanner, text_span line) {
    scanner->row_closed = false;
    scanner->unquoted_length = 0;
    while (!scanner->fault) {
        for (const char *at = line.start; at < line.end; at++)
            feed(scanner, *at);
        feed(scanner, '\n');
        if (scanner->row_closed || scanner->is_comment)
            break;
        if (scanner->next.at == scanner->end)
            scanner->fault = "a quote is never closed";
        line = take_line(scanner);
    }
    csv_fini(&scanner->quoting, NULL, NULL, NULL);
}

static void split(table_scanner *scanner, text_span line) {
    if (memchr(line.start, '"', (size_t)(line.end - line.start)))
        split_quoted(scanner, line);
    else if (scanner->separator == ' ')
        split_at_blanks(scanner, line);
    else
        split_at_separators(scanner, line);
}

/* A spreadsheet's error in the first column makes a bad row, which must not pass for a comment. */
static bool is_comment(text_span line) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!"};
    const size_t length = (size_t)(line.end - line.start);
    if (length == 0 || *line.start != '#')
        return false;
    for (int i = 0; i < LENGTH_OF(errors); i++)
        if (length >= strlen(errors[i]) && memcmp(line.start, errors[i], strlen(errors[i])) == 0)
            return false;
    return true;
}

bool scanner_next(table_scanner *scanner) {
    scanner->filled = 0;
    while (scanner->filled == 0 && !scanner->fault && scanner->next.at < scanner->end) {
        scanner->row = scanner->next;
        scanner->count = 0;
        text_span line = take_line(scanner);
        const text_span content = trim(line);
        scanner->is_comment = is_comment(content);
        if (scanner->fault || (scanner->is_comment && !scanner->with_comments))
            continue;
        if (scanner->is_comment) {
            line.start = content.start;
            while (line.start < line.end && *line.start == '#')
                line.start++;
        }
        split(scanner, line);
    }
    return scanner->filled > 0 && !scanner->fault;
}

bool span_to_number(text_span text, double *number) {
    const size_t length = (size_t)(text.end - text.start);
    char digits[MAX_NUMBER_LENGTH + 1], *end = NULL;
    if (length == 0 || length > MAX_NUMBER_LENGTH)
        return false;
    for (size_t i = 0; i < length; i++) {
        const char character = text.start[i];
        if (character == 'x' || character == 'X')
            return false; /* strtod would read hexadecimal */
        digits[i] = (char)(character == ','                       ? '.'
                           : character == 'D' || character == 'd' ? 'e'
                                                                  : character);
    }
    digits[length] = '\0';
    *number = strtod(digits, &end);
    return end == digits + length;
}
