#include "app/sources/h5_source.h"

#include <inttypes.h>

#include "runtime/context.h"
#include "runtime/names.h"

hid_t h5_open_file(context *ctx, const char *name) {
    const hid_t file =
        h5_is_being_written(name) ? -1 : h5_own(ctx, H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT));
    if (file < 0)
        context_stop(ctx, SILT_ERROR_ARGUMENT,
                     "HDF5 cannot open %s; it is cut short, damaged or still being written", name);
    return file;
}

/* Links can form a loop, and a root can hold a whole simulation, so the search is bounded. */
h5_dataset *h5_describe_group(context *ctx, hid_t group, bool may_transpose, int *count) {
    enum { MOST_NESTED = 1024, MOST_DEPTH = 3 };
    int children = 0;
    const char **names = h5_children(ctx, group, &children);
    const int room = children + MOST_NESTED;
    const char **paths = context_allocate(ctx, (size_t)room, sizeof *paths);
    int *depths = context_allocate(ctx, (size_t)room, sizeof *depths), listed = children;
    h5_dataset *datasets = context_allocate(ctx, (size_t)room, sizeof *datasets);
    memcpy(paths, names, (size_t)children * sizeof *paths);
    *count = 0;
    for (int i = 0; i < listed; i++) {
        const hid_t child = h5_open_for_rows(ctx, group, paths[i]);
        if (child < 0 || H5Iget_type(child) == H5I_DATASET)
            datasets[(*count)++] = h5_describe(ctx, child, paths[i], may_transpose);
        if (depths[i] == MOST_DEPTH || listed == room)
            continue;
        for (names = h5_children(ctx, child, &children); *names && listed < room; names++) {
            depths[listed] = depths[i] + 1;
            paths[listed++] = context_format(ctx, "%s/%s", paths[i], *names);
        }
    }
    return datasets;
}

static bool open_dataset(context *ctx, const source *from, const h5_piece *piece, hid_t file,
                         int array) {
    const h5_source *reader = from->reader;
    const h5_dataset *model = reader->arrays[array].dataset;
    h5_dataset *own = &reader->open_datasets[array];
    const hid_t handle =
        h5_open_for_rows(ctx, file, context_format(ctx, "%s/%s", piece->group, model->path));
    if (H5Iget_type(handle) != H5I_DATASET)
        return REFUSE(ctx, "%s: %s has particles, but no %s", piece->file, piece->group,
                      model->path);
    *own = h5_describe(ctx, handle, model->path, model->transposed);
    if (own->fault)
        return REFUSE(ctx, "%s: %s", piece->file, own->fault);
    if (own->length != piece->rows.count)
        return REFUSE(ctx,
                      "%s: %s has %" PRId64 " entries, but %s has %" PRId64
                      "%s; the columns must be of one length",
                      piece->file, model->path, own->length,
                      reader->longest ? reader->longest->path : piece->group, piece->rows.count,
                      reader->longest ? "" : " particles");
    return (own->width == model->width && own->row_bytes == model->row_bytes &&
            own->transposed == model->transposed && H5Tequal(own->type, model->type) > 0) ||
           REFUSE(ctx, "%s: %s has another type or width than in the snapshot's other pieces",
                  piece->file, model->path);
}

/* Opens the piece and the datasets in use, and `extra` too unless it is negative. */
static bool open_piece(context *ctx, const source *from, int index, int extra) {
    h5_source *reader = from->reader;
    if (reader->open_piece == index && extra < 0)
        return true;
    context_discard(&reader->open);
    const hid_t file = h5_open_file(&reader->open, reader->pieces[index].file);
    bool done = file >= 0;
    for (int a = 0; a < from->array_count && done; a++)
        if ((from->arrays[a].used || a == extra) && reader->arrays[a].dataset)
            done = open_dataset(&reader->open, from, &reader->pieces[index], file, a);
    reader->open_piece = done ? index : -1;
    return done || context_take_error(ctx, &reader->open);
}

static bool read_array(context *ctx, const source *from, int array, row_range rows, void *into) {
    const h5_source *reader = from->reader;
    const h5_piece *piece = &reader->pieces[reader->open_piece];
    const h5_dataset *dataset = &reader->open_datasets[array];
    const double *by_piece = reader->arrays[array].by_piece;
    for (int64_t row = 0; by_piece && row < rows.count; row++)
        ((double *)into)[row] = by_piece[reader->open_piece];
    return by_piece ||
           h5_read_rows(dataset, reader->arrays[array].member, rows.first - piece->rows.first,
                        rows.count, into) ||
           REFUSE(ctx, "%s: cannot read %s; the file is damaged or cut short", piece->file,
                  dataset->path);
}

static row_range overlap(row_range a, row_range b) {
    const int64_t first = silt_max(a.first, b.first);
    return (row_range){first, silt_min(a.first + a.count, b.first + b.count) - first};
}

static bool read_rows(context *ctx, const source *from, row_range rows, void *const *into) {
    const h5_source *reader = from->reader;
    h5_start(); /* HDF5 prints its errors unless each thread forbids it */
    for (int p = 0; p < reader->piece_count; p++) {
        const row_range shared = overlap(reader->pieces[p].rows, rows);
        if (shared.count <= 0)
            continue;
        if (!open_piece(ctx, from, p, -1))
            return false;
        for (int a = 0; a < from->array_count; a++)
            if (into[a] && !read_array(ctx, from, a, shared,
                                       (char *)into[a] + (size_t)(shared.first - rows.first) *
                                                             from->arrays[a].row_bytes))
                return false;
    }
    return true;
}

static bool read_ids(context *ctx, const source *from, int index, uint64_t *ids) {
    enum { BYTES_AT_ONCE = 1 << 22 };
    const h5_source *reader = from->reader;
    const column_place *place = &from->places[index];
    const int64_t row_bytes = (int64_t)from->arrays[place->array].row_bytes;
    const int64_t most = BYTES_AT_ONCE / row_bytes + 1;
    char *records = context_allocate_array(ctx, most, (size_t)row_bytes);
    for (int p = 0; p < reader->piece_count && records; p++) {
        const row_range all = overlap(reader->pieces[p].rows, from->held);
        TRY(all.count <= 0 || open_piece(ctx, from, p, place->array));
        for (int64_t done = 0; done < all.count; done += most) {
            const row_range rows = {all.first + done, silt_min(most, all.count - done)};
            TRY(read_array(ctx, from, place->array, rows, records));
            source_run_copy(&(stored_copy){
                {records + place->offset, row_bytes, place->type},
                {(char *)(ids + (rows.first - from->held.first)), sizeof *ids, place->type},
                rows.count});
        }
    }
    context_free_early(ctx, records);
    return records != NULL;
}

static bool prepare(context *ctx, source *from) {
    h5_source *reader = from->reader;
    for (int a = 0; a < from->array_count && reader->counts_used_columns; a++) {
        const h5_dataset *dataset = reader->arrays[a].dataset;
        if (from->arrays[a].used && (!reader->longest || dataset->length > from->count)) {
            reader->longest = dataset;
            from->count = dataset->length;
        }
    }
    if (from->count > MAX_SOURCE_ROWS)
        return REFUSE(ctx,
                      "%s is too large: it claims %" PRId64 " particles, and the limit is 2^48",
                      from->label, from->count);
    if (reader->piece_count == 1)
        reader->pieces[0].rows.count = from->count;
    for (int p = 0; p < reader->piece_count; p++)
        if ((reader->pieces[p].rows.count > 0 || reader->piece_count == 1) &&
            !open_piece(ctx, from, p, -1))
            return false;
    return true;
}

static void close_piece(void *open) { context_discard(open); }

h5_source *h5_source_create(context *ctx, source *opened, const char *group, int columns) {
    h5_source *reader = context_allocate(ctx, 1, sizeof *reader);
    *reader =
        (h5_source){.piece_count = 1,
                    .pieces = context_allocate(ctx, 1, sizeof(h5_piece)),
                    .arrays = context_allocate(ctx, (size_t)columns, sizeof(h5_array)),
                    .open_piece = -1,
                    .open_datasets = context_allocate(ctx, (size_t)columns, sizeof(h5_dataset))};
    *reader->pieces = (h5_piece){.file = opened->label, .group = group};
    context_defer(ctx, close_piece, &reader->open);
    source_reserve(ctx, opened, columns + 2, columns);
    opened->reader = reader;
    opened->prepare = prepare;
    opened->read = read_rows;
    opened->read_ids = read_ids;
    return reader;
}

const node **h5_source_add(context *ctx, source *from, const h5_dataset *dataset, unit of) {
    h5_source *reader = from->reader;
    const node **values =
        context_allocate(ctx, (size_t)dataset->member_count, sizeof(const node *));
    for (int m = 0, array = 0; m < dataset->member_count; m++) {
        if (m == 0 || dataset->transposed) {
            array = source_add_array(from, dataset->row_bytes);
            from->arrays[array].fault = dataset->fault;
            from->arrays[array].length = dataset->length;
            reader->arrays[array] = (h5_array){dataset, m, NULL};
        }
        const h5_member *member = &dataset->members[m];
        values[m] = source_add_placed_column(
            ctx, from, (column_place){array, member->offset, member->type}, of);
    }
    return values;
}

const node *h5_source_add_by_piece(context *ctx, source *from, const double *numbers, unit of) {
    ((h5_source *)from->reader)->arrays[from->array_count].by_piece = numbers;
    return source_add_column(ctx, from, of);
}

void h5_source_open_empty(context *ctx, source *opened) {
    const int count = names_count(STANDARD_COLUMNS);
    source_reserve(ctx, opened, count, 1);
    const node *nothing = source_add_column(ctx, opened, UNIT_UNKNOWN);
    for (int i = 0; i < count; i++)
        source_add_field(opened, STANDARD_COLUMNS[i], nothing);
}
