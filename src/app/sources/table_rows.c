/* Parses a range of a table's rows. */
#include <ctype.h>
#include <inttypes.h>
#include <omp.h>
#include <strings.h>

#include "runtime/names.h"
#include "app/sources/table.h"

/* One thread's work on consecutive rows. */
typedef struct row_parser {
    context *ctx;
    const source *from;
    table_scanner *scanner;
    decimal_marks marks;
} row_parser;

static bool refuse_field(const row_parser *parser, int index, const char *problem) {
    context *ctx = parser->ctx;
    const text_span text = parser->scanner->fields[index];
    const char *name = parser->from->fields[index].name;
    return REFUSE(
        ctx, "%s: \"%.*s\" in column %s %s", table_at_row(ctx, parser->from, parser->scanner),
        (int)silt_min(text.end - text.start, 60), text.start,
        *name ? context_format(ctx, "'%s'", name) : context_format(ctx, "%d", index), problem);
}

/* 1,234 and 1.234 can each be a fraction or a thousand, so a table keeps to one mark. */
static bool check_decimal_mark(row_parser *parser, int index, char mark) {
    const table *text = parser->from->reader;
    decimal_marks *marks = &parser->marks;
    const bool comma = mark == ',';
    if (mark != text->decimal_marks[index] &&
        span_may_group_thousands(parser->scanner->fields[index]))
        return refuse_field(
            parser, index,
            comma ? "is ambiguous, as its comma may mark decimals or thousands; write a decimal "
                    "point and no thousands mark, or separate the columns with semicolons"
                  : "is ambiguous, as its point may mark thousands in a table with semicolons or "
                    "decimal commas; write a decimal comma, and no thousands mark");
    int64_t *own = comma ? &marks->comma : &marks->point;
    *own = *own ? *own : parser->scanner->row.line;
    return !marks->comma || !marks->point ||
           refuse_field(parser, index,
                        context_format(parser->ctx,
                                       "is ambiguous, as line %" PRId64 " has a %s in a number; "
                                       "use one decimal mark and no thousands mark",
                                       comma ? marks->point : marks->comma,
                                       comma ? "point" : "comma"));
}

/* Causes that are hard to see in the field itself. */
static const char *why_no_number(text_span text) {
    int marks = 0;
    bool only_digits = true;
    for (const char *at = text.start; at < text.end; at++) {
        if ((unsigned char)*at > '~')
            return "is not a number in plain ASCII; replace typographic signs, digits and spaces";
        marks += strchr(".,' ", *at) != NULL;
        only_digits = only_digits && strchr("0123456789+-.,' ", *at);
    }
    return only_digits && marks > 1
               ? "is not a number; write it without thousands marks"
               : "is not a number; correct it, or comment the line out with \"# \"";
}

/* Such as NA, null, - or a spreadsheet's error. Text with a digit is a number that is miswritten.
 */
static bool stands_for_none(text_span text) {
    const char *at = text.start;
    while (at < text.end && !isdigit((unsigned char)*at))
        at++;
    return at == text.end || *text.start == '#';
}

static bool read_odd_field(const row_parser *parser, int index, double *value) {
    const source *from = parser->from;
    const text_span text = parser->scanner->fields[index];
    *value = NAN;
    if (from->has_text && text.start < text.end) {
#pragma omp atomic write
        from->has_text[index] = true;
        return true;
    }
    if (!stands_for_none(text))
        return refuse_field(parser, index, why_no_number(text));
    return from->species->skip_invalid ||
           refuse_field(parser, index,
                        text.start == text.end
                            ? "is empty; give a number, or set \"on_invalid\": \"skip\""
                            : "is not a number; correct it, start the line with \"# \", or set "
                              "\"on_invalid\": \"skip\"");
}

static bool is_whole(text_span text) {
    const char *at = text.start + (text.start < text.end && strchr("+-", *text.start));
    while (at < text.end && isdigit((unsigned char)*at))
        at++;
    return at == text.end;
}

static bool names_a_summary(text_span text) {
    const size_t length =
        (size_t)(text.end - text.start) - (text.start < text.end && text.end[-1] == ':');
    if (length < strlen("sum") || !isalpha((unsigned char)*text.start))
        return false;
    for (const char *const *word =
             NAMES("total", "totals", "subtotal", "grand total", "sum", "mean", "average");
         *word; word++)
        if (strncasecmp(*word, text.start, length) == 0 && (*word)[length] == '\0')
            return true;
    return false;
}

static bool refuse_summary(const row_parser *parser, int index, const char *reason) {
    return refuse_field(
        parser, index,
        context_format(parser->ctx,
                       "%s, so the row is no particle; delete it, or start the line "
                       "with \"# \"",
                       reason));
}

static bool read_row(row_parser *parser, void *const *into, int64_t at) {
    const source *from = parser->from;
    const int width = from->column_count;
    table_scanner *scanner = parser->scanner;
    if (!scanner_next(scanner))
        return REFUSE(parser->ctx, "%s: %s", table_at_row(parser->ctx, from, scanner),
                      scanner->fault ? scanner->fault : "the file changed while it was read");
    if (!row_has_width(scanner->filled, scanner->count, width))
        return REFUSE(parser->ctx,
                      "%s: expected %d fields, not %d; correct it, or start the line with \"# \"",
                      table_at_row(parser->ctx, from, scanner), width, scanner->count);
    if ((!from->arrays[0].used || from->has_text) && names_a_summary(scanner->fields[0]))
        return refuse_summary(parser, 0, "marks a summary");
    for (int i = 0; i < width; i++) {
        if (!from->arrays[i].used)
            continue;
        const text_number number = span_to_number(scanner->fields[i]);
        double *value = (double *)into[i] + at;
        *value = number.value;
        if (number.valid ? number.mark && !check_decimal_mark(parser, i, number.mark)
                         : !read_odd_field(parser, i, value))
            return false;
        if (fabs(number.value) >= 0x1p53 && column_needs_exact(&from->columns[i], *value) &&
            is_whole(scanner->fields[i]))
            return refuse_field(parser, i, INEXACT);
    }
    return true;
}

/* Whether the last row's number in a used column is the sum of those above it. It must also stand
 * out, since charges of 1 and -1, or 0, 1, 2, 3, are such sums by chance. */
static bool is_sum_of_others(const source *from, table_scanner *scanner) {
    enum { MOST_SUMS = 64, MOST_ROWS_OF_A_SPREADSHEET = 1 << 20, FEWEST_TERMS = 3 };
    const table *text = from->reader;
    const int width = silt_min32(from->column_count, MOST_SUMS);
    double sums[MOST_SUMS] = {0}, largest[MOST_SUMS] = {0};
    const double margin = from->count > FEWEST_TERMS + 1 ? 1 : 2;
    bool found = false;
    if (from->count <= FEWEST_TERMS || from->count > MOST_ROWS_OF_A_SPREADSHEET)
        return false;
    table_seek_row(text, scanner, 0);
    for (int64_t row = 1; row <= from->count && scanner_next(scanner); row++)
        for (int i = 0; i < width && i < scanner->count; i++) {
            const double value =
                from->arrays[i].used ? span_to_number(scanner->fields[i]).value : 0;
            found |= row == from->count && fabs(value) > margin * largest[i] &&
                     fabs(value - sums[i]) <= 1e-6 * fabs(value);
            sums[i] += value;
            largest[i] = fmax(largest[i], fabs(value));
        }
    return found;
}

/* It must have a label that the row before it lacks. */
bool table_check_last_row(context *ctx, const source *from) {
    const table *text = from->reader;
    table_scanner *scanner = text->scanners[0];
    const row_parser parser = {ctx, from, scanner, {0}};
    if (from->count < 2)
        return true;
    table_seek_row(text, scanner, from->count - 2);
    scanner_next(scanner);
    const int width = silt_min32(from->column_count, scanner->count);
    const char **before = context_allocate(ctx, (size_t)width, sizeof *before);
    for (int i = 0; i < width; i++)
        before[i] =
            context_format(ctx, "%.*s", (int)(scanner->fields[i].end - scanner->fields[i].start),
                           scanner->fields[i].start);
    int label = -1;
    scanner_next(scanner);
    for (int i = silt_min32(width, scanner->count) - 1; i >= 0; i--) {
        const text_span own = scanner->fields[i];
        const size_t length = (size_t)(own.end - own.start);
        if (span_to_number(own).valid || (from->arrays[i].used && !from->has_text) ||
            (strlen(before[i]) == length && memcmp(before[i], own.start, length) == 0))
            continue;
        if (names_a_summary(own))
            return refuse_summary(&parser, i, "marks a summary");
        label = i;
    }
    return label < 0 || !is_sum_of_others(from, scanner) ||
           refuse_summary(&parser, label,
                          "labels a last row with the sum of those above it (if that is chance, "
                          "move the row up)");
}

/* Ids that are not written as plain integers, such as 1e3, pass through float64. */
bool table_read_ids(context *ctx, const source *from, int index, uint64_t *ids) {
    const table *text = from->reader;
    table_scanner *scanner = text->scanners[0];
    table_seek_row(text, scanner, from->held.first);
    for (int64_t row = 0; row < from->held.count; row++) {
        if (!scanner_next(scanner) || index >= scanner->count)
            return REFUSE(ctx, "%s changed while it was read", from->label);
        const text_span own = scanner->fields[index];
        const double value = span_to_number(own).value;
        ids[row] = value >= 0 && value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
        if (value < 0x1p53 || !is_whole(own))
            continue;
        ids[row] = 0;
        for (const char *at = own.start + (*own.start == '+'); at < own.end; at++)
            ids[row] = ids[row] * 10 + (uint64_t)(*at - '0');
    }
    return true;
}

/* Reads those of `rows` that lie in one block. */
static bool read_block(row_parser *parser, row_range rows, int64_t block, void *const *into) {
    const table *text = parser->from->reader;
    const int64_t first = silt_max(rows.first, block * TABLE_BLOCK_ROWS);
    const int64_t end = silt_min(rows.first + rows.count, (block + 1) * TABLE_BLOCK_ROWS);
    table_seek_row(text, parser->scanner, first);
    for (int64_t row = first; row < end; row++)
        if (!read_row(parser, into, row - rows.first))
            return false;
    return true;
}

typedef struct block_outcome {
    bool done;
    decimal_marks marks;
} block_outcome;

static block_outcome try_block(const source *from, row_range rows, int64_t block,
                               void *const *into) {
    const table *text = from->reader;
    context silent = {0};
    row_parser parser = {&silent, from, text->scanners[omp_get_thread_num()], {0}};
    const bool done = read_block(&parser, rows, block, into);
    context_discard(&silent);
    return (block_outcome){done, parser.marks};
}

/* A block that fails is read again in its turn, so that the message is about the first fault. */
static bool read_blocks(context *ctx, const source *from, row_range rows, row_range blocks,
                        void *const *into) {
    table *text = from->reader;
    block_outcome *outcomes = context_allocate(ctx, (size_t)blocks.count, sizeof *outcomes);
#pragma omp parallel for schedule(dynamic) num_threads(text->threads) if (blocks.count > 1)
    for (int64_t i = 0; i < blocks.count; i++)
        outcomes[i] = try_block(from, rows, blocks.first + i, into);
    for (int64_t i = 0; i < blocks.count; i++) {
        row_parser parser = {ctx, from, text->scanners[0], text->marks};
        const decimal_marks both = {text->marks.point ? text->marks.point : outcomes[i].marks.point,
                                    text->marks.comma ? text->marks.comma
                                                      : outcomes[i].marks.comma};
        if ((!outcomes[i].done || (both.point && both.comma)) &&
            !read_block(&parser, rows, blocks.first + i, into))
            return false;
        text->marks = both;
    }
    return true;
}

bool table_read(context *ctx, const source *from, row_range rows, void *const *into) {
    enum { MOST_BYTES_HELD = 16 << 20 };
    const table *text = from->reader;
    const struct cleanup *mark = ctx->cleanups;
    const int64_t end = silt_divide_up(rows.first + rows.count, TABLE_BLOCK_ROWS);
    for (int64_t first = rows.first / TABLE_BLOCK_ROWS, next = first; first < end; first = next) {
        while (next < end && (next - first < text->threads ||
                              text->blocks[next].at - text->blocks[first].at < MOST_BYTES_HELD))
            next++;
        if (!read_blocks(ctx, from, rows, (row_range){first, next - first}, into))
            return false;
        table_let_go(text, text->blocks[first].at, text->blocks[next].at);
    }
    context_release_to(ctx, mark);
    return true;
}
