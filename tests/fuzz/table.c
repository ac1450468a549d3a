/* The input is a text table. Its length chooses the columns in use, and what is an error. */
#include <stdlib.h>

#include "app/sources/table.h"
#include "fuzz.h"

static bool is_same_number(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* Where both read the whole text as a number, they must round alike. */
static void check_against_strtod(context *ctx, text_span span) {
    const text_number number = span_to_number(span);
    if (!number.valid)
        return;
    const struct cleanup *mark = ctx->cleanups;
    char *text = fuzz_text(ctx, span.start, (size_t)(span.end - span.start)), *end = NULL;
    const double expected = strtod(text, &end);
    REQUIRE(*end || is_same_number(number.value, expected));
    context_release_to(ctx, mark);
}

/* Splitting the rows must find those that counting found. ASan cannot see a read past the end of
 * a mapped file, so this takes a copy of the exact size. */
static void check_rows(context *ctx, const source *from, const uint8_t *data) {
    const table *text = from->reader;
    char *copy = memcpy(context_allocate_array(ctx, (int64_t)text->length, 1), data, text->length);
    table_scanner *splitter = scanner_create(ctx, copy + (text->end - text->bytes)),
                  *counter = text->scanners[0];
    const table_place first = text->layout.data;
    table_seek(text, splitter, (table_place){copy + (first.at - text->bytes), first.line});
    table_seek(text, counter, first);
    int64_t rows = 0;
    for (; scanner_next(splitter); rows++) {
        REQUIRE(scanner_skip(counter) && counter->row.line == splitter->row.line &&
                counter->row.at - text->bytes == splitter->row.at - copy);
        for (int i = 0; i < splitter->filled; i++)
            check_against_strtod(ctx, splitter->fields[i]);
    }
    REQUIRE(splitter->fault || rows == from->count);
}

static bool read_whole_and_half(context *ctx, source *from) {
    if (!source_load(ctx, from, (row_range){0, from->count}))
        return false;
    const double *whole = from->columns[0].host;
    const row_range half = {from->count / 2, from->count - from->count / 2};
    REQUIRE(source_load(ctx, from, half));
    for (int64_t row = 0; row < half.count; row++)
        REQUIRE(
            is_same_number(((const double *)from->columns[0].host)[row], whole[half.first + row]));
    return true;
}

static bool read_table(context *ctx, source *from, const uint8_t *data, size_t size) {
    for (int i = 0; i < from->column_count; i++)
        from->columns[i].used = i == 0 || size & 2;
    if (size & 4)
        from->has_text = context_allocate(ctx, (size_t)from->column_count, sizeof(bool));
    if (!source_prepare(ctx, from))
        return false;
    check_rows(ctx, from, data);
    return read_whole_and_half(ctx, from);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    context ctx = {0};
    const config settings = {0};
    const char *file = fuzz_file(&ctx, data, size);
    const species_config species = {
        .path = "species.0",
        .name = "p",
        .source = {.path = "species.0.source", .kind = SOURCE_FILE, .file.iteration = -1},
        .skip_invalid = size & 1};
    source from = {.settings = &settings, .species = &species, .label = file, .naming_hint = ""};
    fuzz_finish(&ctx, table_open(&ctx, &from) && read_table(&ctx, &from, data, size));
    return 0;
}
