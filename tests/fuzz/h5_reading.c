#include "h5_reading.h"

#include <dirent.h>
#include <unistd.h>

#include "runtime/names.h"
#include "app/config/sections.h"
#include "app/sources/catalog.h"

enum { MOST_ROWS = 1000, MOST_PARTS = 8 };

static bool read_columns(context *ctx, source *from) {
    for (int i = 0; i < from->column_count; i++) {
        const source_array *array = &from->arrays[from->places[i].array];
        from->columns[i].used =
            !array->fault && (array->length < 0 || array->length == from->count);
    }
    TRY(source_prepare(ctx, from));
    const int64_t rows = silt_min(from->count, MOST_ROWS);
    TRY(source_load(ctx, from, (row_range){from->count - rows, rows}));
    for (const field *next = from->fields; next < from->fields + from->field_count; next++) {
        const int index = source_integer_column(from, next->value);
        TRY(index < 0 || !from->columns[index].used ||
            from->read_ids(ctx, from, index,
                           context_allocate(ctx, (size_t)rows, sizeof(uint64_t))));
    }
    return !ctx->message;
}

int read_every_part(const char *file) {
    context ctx = {0};
    config settings = {0};
    species_config species = {
        .path = "species.0",
        .name = "p",
        .source = {.path = "source", .kind = SOURCE_FILE, .file = {.name = file, .iteration = -1}}};
    catalog found;
    int parts = 0;
    h5_start();
    REQUIRE(read_constants((json){.ctx = &ctx, .path = "constants"}, &settings));
    const bool listed = catalog_read(&ctx, &species.source, &found);
    for (int i = 0; listed && found.parts && found.parts[i] && i < MOST_PARTS; i++) {
        context own = {0};
        source from;
        file_config *wanted = &species.source.file;
        *(*catalog_key(&found) == 'g' ? &wanted->group : &wanted->species) = found.parts[i];
        const bool accepted =
            source_open(&own, &settings, &species, &from) && read_columns(&own, &from);
        parts += accepted;
        fuzz_finish(&own, accepted);
    }
    fuzz_finish(&ctx, listed);
    return parts;
}

static void remove_folder(void *path) {
    DIR *folder = opendir(path);
    REQUIRE(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

const char *fuzz_folder(context *ctx) {
    char *path = context_format(ctx, "%s/silt-fuzz-XXXXXX", temporary_folder());
    REQUIRE(mkdtemp(path));
    context_defer(ctx, remove_folder, path);
    return path;
}
