/* Text tables as sources. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/source.h"
#include "io/table_layout.h"

enum { BYTES_CHECKED_FOR_TEXT = 4096 };

typedef struct table {
    char *bytes;
    size_t length;
    table_place start;
    table_scanner *scanner;
    table_layout layout;
    int64_t line_with_point, line_with_comma; /* in a table that may have decimal commas */
} table;

static void unmap(void *mapped) { munmap(((table *)mapped)->bytes, ((table *)mapped)->length); }

static bool map_file(context *ctx, const char *name, table *text) {
    struct stat status = {0};
    const int descriptor = open(name, O_RDONLY);
    if (descriptor < 0)
        return REFUSE(ctx, "cannot read %s: %s", name, strerror(errno));
    text->length = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    text->bytes = mmap(NULL, text->length, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const int error = errno;
    close(descriptor);
    if (text->length == 0)
        return REFUSE(ctx, "%s is empty; a table without particles still needs its header", name);
    if (text->bytes == MAP_FAILED)
        return FAIL(ctx, "cannot read %s: %s", name, strerror(error));
    context_defer(ctx, unmap, text);
    if (memchr(text->bytes, '\0', (size_t)silt_min((int64_t)text->length, BYTES_CHECKED_FOR_TEXT)))
        return REFUSE(ctx, "%s is neither HDF5 nor text; save a table as UTF-8, uncompressed",
                      name);
    const bool has_bom = text->length >= 3 && memcmp(text->bytes, "\xEF\xBB\xBF", 3) == 0;
    text->start = (table_place){text->bytes + (has_bom ? 3 : 0), 1};
    return true;
}

static const char *at_row(context *ctx, const source *from) {
    const table *text = from->reader;
    return context_format(ctx, "%s, line %" PRId64, from->label, text->scanner->row.line);
}

static bool refuse_field(context *ctx, const source *from, int index, const char *problem) {
    const text_span text = ((const table *)from->reader)->scanner->fields[index];
    const char *name = from->fields[index].name;
    return REFUSE(ctx, "%s: \"%.*s\" in column %s %s", at_row(ctx, from),
                  (int)silt_min(text.end - text.start, 60), text.start,
                  *name ? context_format(ctx, "'%s'", name) : context_format(ctx, "%d", index),
                  problem);
}

/* 1,234 and 1.234 can each be a fraction or a thousand, so a table keeps to one mark. */
static bool check_decimal_mark(context *ctx, const source *from, int index) {
    table *text = from->reader;
    const text_span number = text->scanner->fields[index];
    const size_t length = (size_t)(number.end - number.start);
    const bool comma = memchr(number.start, ',', length) != NULL;
    if (text->layout.separator != ';')
        return !comma || refuse_field(ctx, from, index,
                                      "has a comma; write a decimal point and no "
                                      "thousands mark, or separate the columns with semicolons");
    if (comma)
        text->line_with_comma = text->scanner->row.line;
    else if (memchr(number.start, '.', length))
        text->line_with_point = text->scanner->row.line;
    if (!text->line_with_comma || !text->line_with_point)
        return true;
    return refuse_field(ctx, from, index,
                        context_format(ctx,
                                       "is ambiguous, as line %" PRId64
                                       " has a %s in a number; use "
                                       "one decimal mark and no thousands mark",
                                       comma ? text->line_with_point : text->line_with_comma,
                                       comma ? "point" : "comma"));
}

static bool read_field(context *ctx, const source *from, int index, double *number) {
    const text_span text = ((const table *)from->reader)->scanner->fields[index];
    if (text.start == text.end) {
        *number = NAN;
        return from->species->skip_invalid ||
               refuse_field(ctx, from, index,
                            "is empty; give a number, or set \"on_invalid\": \"skip\"");
    }
    if (!span_to_number(text, number))
        return refuse_field(ctx, from, index,
                            "is not a number; correct it, or comment the line out with \"# \"");
    return check_decimal_mark(ctx, from, index);
}

static bool read_row(context *ctx, source *from, int64_t row) {
    const table *text = from->reader;
    const table_scanner *scanner = text->scanner;
    if (!row_has_width(scanner->filled, scanner->count, text->layout.width))
        return REFUSE(ctx, "%s: expected %d fields, not %d; correct it, or start the line with #",
                      at_row(ctx, from), text->layout.width, scanner->count);
    for (int i = 0; i < from->column_count; i++)
        if (from->columns[i].used && !read_field(ctx, from, i, &from->columns[i].host[row]))
            return false;
    return true;
}

/* A skipped line that could be a damaged row is reported; a right count of rows needs no word. */
static void warn_of_skipped_numbers(context *ctx, const source *from) {
    const table *text = from->reader;
    table_scanner *scanner = text->scanner;
    scanner_seek(scanner, text->start, text->layout.separator, false);
    while (scanner_next(scanner) && scanner->row.line < text->layout.data.line) {
        double count = 0;
        const bool is_count = scanner->filled == 1 && span_to_number(scanner->fields[0], &count) &&
                              count == (double)from->count;
        const int numbers = table_count_numbers(scanner);
        const bool below_header = scanner->row.line > text->layout.header.line;
        const bool row_like = 2 * numbers > scanner->filled ||
                              (numbers > 0 && below_header && scanner->filled > 1) ||
                              (numbers > 0 && scanner->filled == text->layout.width);
        if (row_like && !is_count) {
            context_warn(ctx, "%s: skipped, as the table of %d columns starts at line %" PRId64,
                         at_row(ctx, from), text->layout.width, text->layout.data.line);
            return;
        }
    }
}

static bool read_table(context *ctx, source *from) {
    const table *text = from->reader;
    if (!source_allocate_columns(ctx, from))
        return false;
    int64_t rows = 0;
    scanner_seek(text->scanner, text->layout.data, text->layout.separator, false);
    while (rows < from->count && scanner_next(text->scanner))
        if (!read_row(ctx, from, rows++))
            return false;
    if (text->scanner->fault)
        return REFUSE(ctx, "%s: %s", at_row(ctx, from), text->scanner->fault);
    from->count = rows;
    warn_of_skipped_numbers(ctx, from);
    return true;
}

/* Scanning again for an error's sake is cheaper than keeping every row's line. */
static int64_t line_of(const source *from, int64_t row) {
    const table *text = from->reader;
    scanner_seek(text->scanner, text->layout.data, text->layout.separator, false);
    while (scanner_next(text->scanner) && row > 0)
        row--;
    return text->scanner->row.line;
}

static int64_t count_lines(const char *at, const char *end) {
    int64_t lines = at < end;
    for (; at + 1 < end; at++)
        lines += (at[0] == '\n') | ((at[0] == '\r') & (at[1] != '\n'));
    return lines;
}

static void name_columns(context *ctx, source *from) {
    const table *text = from->reader;
    const table_layout *layout = &text->layout;
    const bool named = layout->header.line > 0;
    if (named) {
        scanner_seek(text->scanner, layout->header, layout->separator, true);
        scanner_next(text->scanner);
    }
    source_reserve(ctx, from, layout->width, layout->width);
    for (int i = 0; i < layout->width; i++) {
        const text_span name = text->scanner->fields[i];
        source_add_field(
            from,
            named ? context_format(ctx, "%.*s", (int)(name.end - name.start), name.start) : "",
            source_add_column(ctx, from, UNIT_UNKNOWN));
    }
    from->naming_hint =
        named ? context_format(ctx, " (line %" PRId64 " names its columns)", layout->header.line)
              : context_format(ctx, " (no header names the %d fields of line %" PRId64 ")",
                               layout->width, layout->data.line);
}

bool table_open(context *ctx, source *opened) {
    const source_config *wanted = &opened->species->source;
    table *text = context_allocate(ctx, 1, sizeof *text);
    if (!map_file(ctx, opened->label, text))
        return false;
    if (wanted->file.species || wanted->file.iteration >= 0)
        return REFUSE(ctx, "%s.%s: only openPMD files take this key, and %s is text; remove it",
                      wanted->path, wanted->file.species ? "species" : "iteration", opened->label);
    opened->reader = text;
    opened->is_table = true;
    opened->read = read_table;
    opened->line_of = line_of;
    text->scanner = scanner_create(ctx, text->bytes + text->length);
    text->layout = table_find_layout(ctx, text->scanner, text->start);
    if (text->layout.width == 0)
        return text->scanner->fault
                   ? REFUSE(ctx, "%s: %s", at_row(ctx, opened), text->scanner->fault)
                   : REFUSE(ctx, "%s holds no table; expected rows of numbers", opened->label);
    opened->count = count_lines(text->layout.data.at, text->scanner->end);
    name_columns(ctx, opened);
    return true;
}
