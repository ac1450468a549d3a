/* Where particles come from. Opening a source lists its fields; reading it then fills only the
 * stored columns that have been marked as used. */
#ifndef SILT_IO_SOURCE_H
#define SILT_IO_SOURCE_H

#include "io/config.h"

/* The names that mean the same for every source; ends with NULL. */
extern const char *const STANDARD_COLUMNS[];

/* A name that expressions can use: a stored column, a constant, or arithmetic on them. */
typedef struct field {
    const char *name; /* empty for a table's column without a header */
    const node *value;
} field;

typedef struct source source;
struct source {
    const config *settings;
    const species_config *species;
    const char *label;       /* the file, or the generator's key */
    const char *naming_hint; /* where the names came from, for a missing column's message */
    int64_t count;           /* an upper bound until the source is read */
    int field_count, column_count;
    field *fields;
    column *columns;
    const field **aliased; /* one for each of the config's aliases */
    bool is_table;         /* columns have indices, and standard names match in any letter case */
    bool has_momenta;      /* px, py and pz are the momentum of one physical particle */
    int scratch_columns;   /* that reading takes for a while */
    void *reader;
    bool (*read)(context *ctx, source *from);
    int64_t (*line_of)(const source *from, int64_t row); /* tables only */
    /* Gives the field `exact_ids` as integers, which float64 cannot hold above 2^53. */
    bool (*read_ids)(context *ctx, const source *from, uint64_t *ids);
    const node *exact_ids;
};

bool source_open(context *ctx, const config *settings, const species_config *species,
                 source *opened);

/* Gives NULL in `value` where there is no such field. It fails if the name is ambiguous. */
bool source_find(context *ctx, const source *from, const char *name, const node **value);

/* The names that source_find knows; ends with NULL. */
const char **source_names(context *ctx, const source *from);

/* Names a particle by its index, and by file and line where it has one. */
const char *source_locate(context *ctx, const source *from, int64_t row);

/* For the readers. */
void source_reserve(context *ctx, source *from, int fields, int columns);
void source_add_field(source *from, const char *name, const node *value);
const node *source_add_column(context *ctx, source *from, unit of);
bool source_allocate_columns(context *ctx, source *from);

bool table_open(context *ctx, source *opened);
bool openpmd_open(context *ctx, source *opened);
bool box_open(context *ctx, source *opened);
bool gaussian_open(context *ctx, source *opened);

#endif
