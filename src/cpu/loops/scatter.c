/* Copies a chunk's rows into records ordered by tile. */
#include "cpu/loops/batch.h"

/* Bytes that lie side by side both in a row and in its record. */
typedef struct field {
    silt_column from; /* at the batch's first row */
    int offset, size;
} field;

enum { MOST_FIELDS = 3 + SILT_GROUP };

/* Appends one field for columns that abut, and otherwise one each. */
static int add_fields(const silt_column *columns, int column_count, int size, int64_t first,
                      int offset, field *fields) {
    const int each = silt_columns_abut(columns, column_count, size) ? column_count : 1;
    int made = 0;
    for (int c = 0; c < column_count; c += each)
        fields[made++] = (field){
            {silt_column_at(columns[c], first), columns[c].stride}, offset + c * size, each * size};
    return made;
}

/* Keys and values are copied as they are where they can be, and otherwise come from `batch`. */
static int list_fields(const silt_job *job, const silt_record *record, silt_range range,
                       silt_batch *batch, field *fields) {
    const silt_rows *rows = &job->rows;
    const bool raw_terms =
        !rows->has_weight && !rows->last_value && rows->value_type == rows->term_type;
    int count = 0;
    if (job->by_index && (job->table.base != 0 || rows->key_size != record->key_size)) {
        batch->first = range.begin;
        batch->count = (int)silt_min(range.end - range.begin, SILT_BATCH);
        SILT_VERSIONED(silt_batch_index)(job, 0, 32, batch);
        fields[count++] = (field){{(char *)batch->nodes, 4}, 0, 4};
    } else {
        count += add_fields(rows->keys + 3 - rows->key_count, rows->key_count, record->key_size,
                            range.begin, 0, fields);
    }
    if (record->terms == 0 || raw_terms)
        return count + add_fields(rows->values, record->terms, record->term_size, range.begin,
                                  record->first_term, fields + count);
    SILT_VERSIONED(silt_batch_terms)(job, range, batch);
    for (int c = 0; c < record->terms; c++)
        fields[count++] = (field){{(char *)&batch->terms[c], record->term_size},
                                  record->first_term + c * record->term_size,
                                  record->term_size};
    return count;
}

SILT_INLINE void copy_as(size_t size, field part, char *const *places, int count) {
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        memcpy(places[i] + part.offset, silt_column_at(part.from, i), size);
}

static void copy_field(field part, char *const *places, int count) {
    switch (part.size) {
    case 4:
        copy_as(4, part, places, count);
        break;
    case 8:
        copy_as(8, part, places, count);
        break;
    case 12:
        copy_as(12, part, places, count);
        break;
    case 16:
        copy_as(16, part, places, count);
        break;
    case 24:
        copy_as(24, part, places, count);
        break;
    default:
        copy_as(32, part, places, count);
    }
}

void SILT_VERSIONED(silt_cpu_scatter)(const silt_job *job, const silt_cpu_chunk *chunk) {
    const silt_record record = silt_record_of(job);
    uint32_t *cursors = chunk->cursors;
    char *records = chunk->records, *places[SILT_BATCH];
    silt_batch batch = {.all_used = true};
    field fields[MOST_FIELDS];
    for (silt_range rows = chunk->rows; rows.begin < rows.end; rows.begin += SILT_BATCH) {
        const int count = (int)silt_min(rows.end - rows.begin, SILT_BATCH);
        const int32_t *tiles = chunk->tile_of_row + (rows.begin - chunk->rows.begin);
        const int field_count = list_fields(job, &record, rows, &batch, fields);
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) {
            places[i] = records + (int64_t)cursors[tiles[i]]++ * record.size;
            __builtin_prefetch(places[i] + record.size - 1, 1);
        }
        for (int number = 0; number < field_count; number++)
            copy_field(fields[number], places, count);
    }
}
