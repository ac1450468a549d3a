/* From a source's stored arrays to its columns. An array whose every byte is used is held as it is
 * read. From any other, the used columns are copied out, a piece at a time. */
#include <inttypes.h>

#include "app/sources/source.h"

enum { LOAD_BYTES = 32 << 20, COPIED_AT_ONCE = 16384 };

static source_array *array_of(const source *from, int index) {
    return &from->arrays[from->places[index].array];
}

/* An array's columns are consecutive. */
static int end_of_array(const source *from, int first) {
    int end = first;
    while (end < from->column_count && array_of(from, end) == array_of(from, first))
        end++;
    return end;
}

static bool can_stay_in_place(const source *from, int first, int end) {
    const size_t row_bytes = array_of(from, first)->row_bytes;
    size_t used_bytes = 0;
    for (int i = first; i < end; i++) {
        const column_place *place = &from->places[i];
        const size_t size = (size_t)stored_size(place->type);
        if (!from->columns[i].used || from->columns[i].type != place->type ||
            place->offset % size != 0 || row_bytes % size != 0)
            return false;
        used_bytes += size;
    }
    /* Columns that the host needs too go to a GPU one by one. */
    return used_bytes == row_bytes && (end - first == 1 || config_only_deposits(from->settings));
}

void source_lay_out(source *from) {
    for (int i = 0; i < from->column_count; i++)
        from->columns[i].used |= array_of(from, i)->needed;
    for (int first = 0, end = 0; first < from->column_count; first = end) {
        source_array *array = array_of(from, first);
        end = end_of_array(from, first);
        array->in_place = can_stay_in_place(from, first, end);
        for (int i = first; i < end && array->in_place; i++)
            from->columns[i].stride = (int64_t)array->row_bytes;
    }
}

bool source_allocate_columns(context *ctx, source *from, int64_t rows, bool on_device,
                             column_allocator *allocate, const void *data) {
    for (source_array *array = from->arrays; array < from->arrays + from->array_count; array++)
        if (array->in_place && !(array->records = allocate(ctx, data, rows, array->row_bytes)))
            return false;
    for (int i = 0; i < from->column_count; i++) {
        column *next = &from->columns[i];
        const source_array *array = array_of(from, i);
        if (next->used)
            *(on_device ? &next->device : &next->host) =
                array->in_place ? (char *)array->records + from->places[i].offset
                                : allocate(ctx, data, rows, (size_t)next->stride);
    }
    return !ctx->message;
}

void source_drop_column(context *ctx, source *from, column *unread) {
    int own = -1;
    for (int i = 0; i < from->column_count; i++)
        own = &from->columns[i] == unread ? i : own;
    if (own < 0)
        return;
    const source_array *array = array_of(from, own);
    for (int i = 0; i < from->column_count && array->in_place; i++)
        if (array_of(from, i) == array && from->columns[i].readers > 0)
            return;
    context_free_early(ctx, array->in_place ? array->records : unread->device);
}

static size_t row_bytes(const source *from, bool only_buffered) {
    size_t bytes = 0;
    int counted = -1;
    for (int i = 0; i < from->column_count; i++) {
        if (from->columns[i].used && from->places[i].array != counted &&
            !(only_buffered && array_of(from, i)->in_place)) {
            counted = from->places[i].array;
            bytes += from->arrays[counted].row_bytes;
        }
    }
    return bytes;
}

size_t source_row_bytes(const source *from) { return row_bytes(from, false); }

size_t source_held_bytes(const source *from) {
    size_t bytes = 0;
    for (int i = 0; i < from->column_count; i++)
        bytes += from->columns[i].used ? (size_t)stored_size(from->columns[i].type) : 0;
    return bytes;
}

double source_load_bytes(const source *from) {
    return (double)source_load_rows(from) * (double)row_bytes(from, true);
}

static int64_t most_rows_loaded(const source *from) {
    return LOAD_BYTES / silt_max((int64_t)source_row_bytes(from), 1) + 1;
}

int64_t source_load_rows(const source *from) {
    return silt_min(source_largest_share(from), most_rows_loaded(from));
}

stored_copy source_column_copy(const source *from, int index, void *const *arrays, int64_t count,
                               stored_column to) {
    const column_place *place = &from->places[index];
    const stored_column stored = {(char *)arrays[place->array] + place->offset,
                                  (int64_t)array_of(from, index)->row_bytes, place->type};
    return (stored_copy){stored, to, count};
}

void source_run_copy(const stored_copy *copy) {
#pragma omp parallel for schedule(static) if (copy->count > COPIED_AT_ONCE)
    for (int64_t row = 0; row < copy->count; row += COPIED_AT_ONCE)
        stored_copy_rows(*copy, row, silt_min(row + COPIED_AT_ONCE, copy->count));
}

void source_hold(source *from, row_range rows) {
    from->held = rows;
    from->first_held.value = (double)rows.first;
}

static const char *name_of_column(const source *from, int index) {
    for (const field *next = from->fields; next < from->fields + from->field_count; next++)
        if (next->value->column == &from->columns[index])
            return next->name;
    return "integers";
}

bool source_read(context *ctx, const source *from, row_range rows, void *const *into) {
    TRY(from->read(ctx, from, rows, into));
    for (int i = 0; i < from->column_count; i++) {
        const silt_type type = from->places[i].type;
        if (!from->columns[i].used || from->columns[i].most_exact == 0 ||
            (type != SILT_INT64 && type != SILT_UINT64))
            continue;
        const stored_column stored = source_column_copy(from, i, into, 0, (stored_column){0}).from;
        for (int64_t row = 0; row < rows.count; row++) {
            double value = 0;
            stored_load(stored, row, 1, &value);
            if (column_needs_exact(&from->columns[i], value))
                return REFUSE(ctx,
                              "%s: the %s of particle index %" PRId64 ", about %.17g, " INEXACT,
                              from->label, name_of_column(from, i), rows.first + row, value);
        }
    }
    return true;
}

/* Reads `rows` into the host arrays, from their row `at` on. */
static bool load_piece(context *ctx, const source *from, row_range rows, int64_t at,
                       void **arrays) {
    for (int a = 0; a < from->array_count; a++)
        if (from->arrays[a].in_place)
            arrays[a] = (char *)from->arrays[a].records + (size_t)at * from->arrays[a].row_bytes;
    if (!source_read(ctx, from, rows, arrays))
        return false;
    for (int i = 0; i < from->column_count; i++) {
        if (from->columns[i].used && !array_of(from, i)->in_place) {
            const stored_column to = stored_from_row(column_numbers(&from->columns[i], false), at);
            const stored_copy copy = source_column_copy(from, i, arrays, rows.count, to);
            source_run_copy(&copy);
        }
    }
    return true;
}

static void *allocate_on_host(context *ctx, const void *unused, int64_t count, size_t size) {
    (void)unused;
    return context_allocate_array(ctx, count, size);
}

bool source_load(context *ctx, source *from, row_range rows) {
    if (!source_allocate_columns(ctx, from, rows.count, false, allocate_on_host, NULL))
        return false;
    const struct cleanup *mark = ctx->cleanups;
    const int64_t most = silt_min(rows.count, most_rows_loaded(from));
    void **arrays = context_allocate(ctx, (size_t)from->array_count, sizeof *arrays);
    for (int a = 0; a < from->array_count; a++)
        if (from->arrays[a].used && !from->arrays[a].in_place)
            arrays[a] = context_allocate_array(ctx, most, from->arrays[a].row_bytes);
    bool done = !ctx->message;
    for (int64_t at = 0; at < rows.count && done; at += most)
        done = load_piece(ctx, from, (row_range){rows.first + at, silt_min(most, rows.count - at)},
                          at, arrays);
    context_release_to(ctx, mark);
    source_hold(from, rows);
    return done;
}
