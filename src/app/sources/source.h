/* Where particles come from. A source is used in three steps:
 *
 *   open     lists its fields, and reads no particles
 *   prepare  once the columns in use are marked: checks them, and settles the count
 *   read     gives any range of rows, in any order, in the types that they are stored in
 *
 * A row's numbers do not depend on the range that it is read in. */
#ifndef SILT_APP_SOURCES_SOURCE_H
#define SILT_APP_SOURCES_SOURCE_H

#include "runtime/ranks.h"
#include "runtime/stored.h"
#include "app/config/config.h"

#define MAX_SOURCE_ROWS (1LL << 48)

/* The names that mean the same for every source; ends with NULL. */
extern const char *const STANDARD_COLUMNS[];

/* A name that expressions can use: a stored column, a constant, or arithmetic on them. */
typedef struct field {
    const char *name; /* empty for a table's column without a header */
    const node *value;
    const char *original; /* the file's own name for it, where that is another; or NULL */
    const char *label;    /* its unit as the file or the config writes it, known or not; or NULL */
} field;

/* What is read as one: a record of `row_bytes` for each row, which holds one or more columns. */
typedef struct source_array {
    size_t row_bytes;
    int64_t length;    /* the rows that it has of its own; -1 if it cannot differ */
    bool needed;       /* by the reader itself, whether or not an expression uses it */
    bool used;         /* set by source_prepare */
    bool in_place;     /* likewise: its columns stay in the records, as they are read */
    void *records;     /* the held rows of one that is in place */
    const char *fault; /* why it cannot be read; an error only if it is used */
} source_array;

typedef struct column_place {
    int array;
    size_t offset; /* within a record */
    silt_type type;
} column_place;

/* What a snapshot's header gives as its units, or 0. Its numbers are not converted. */
typedef struct snapshot_units {
    double centimetres, grams;
    bool per_h; /* both are still to be divided by HubbleParam */
} snapshot_units;

typedef struct source source;
struct source {
    const config *settings;
    const species_config *species;
    const char *label;       /* the file, or the generator's key */
    const char *naming_hint; /* where the names came from, for a missing column's message */
    int64_t count;           /* an upper bound until the source is prepared */
    bool prepared;
    bool is_deferred; /* its rows are not loaded with the others' */

    int field_count, column_count, array_count;
    field *fields;
    column *columns;
    column_place *places; /* one a column */
    source_array *arrays;
    field **aliased;           /* one for each of the config's aliases */
    const char **stray_titles; /* of a header that does not fit its table; or NULL */

    row_range held;    /* the rows that the columns hold now */
    column first_held; /* held.first, for expressions */
    column held_ids;   /* of 64 bits, once they are a simulation's living particles instead */

    bool is_table;           /* columns have indices, and standard names match in any letter case */
    bool is_snapshot;        /* of Gadget or its kin */
    bool has_momenta;        /* px, py and pz are the momentum of one physical particle */
    const node *is_particle; /* NULL, or 0 in the rows that the file marks as lost */
    const node *coulombs;    /* NULL, or a row's whole charge, which stands in for a weight */
    const node *time;        /* NULL, or when each particle is where its row says */
    snapshot_units units;
    double box[3]; /* the sides of a snapshot's periodic box, or 0 */
    bool
        *has_text; /* NULL, or a flag a column: a table then reads text as NaN, and notes it here */

    int scratch_columns; /* that reading takes for a while */
    void *reader;
    bool (*prepare)(context *ctx, source *from); /* may be NULL */
    /* Fills into[a] for each used array a; the others are NULL. It is given one row or more, one
     * call at a time, on any thread. */
    bool (*read)(context *ctx, const source *from, row_range rows, void *const *into);
    int64_t (*line_of)(context *ctx, const source *from, int64_t row); /* text only */
    /* Gives a column of the held rows as integers, which float64 cannot hold above 2^53. NULL for a
     * generator. */
    bool (*read_ids)(context *ctx, const source *from, int index, uint64_t *ids);
};

bool source_open(context *ctx, const config *settings, const species_config *species,
                 source *opened);

/* Does nothing the second time. */
bool source_prepare(context *ctx, source *from);

/* Gives NULL in `value` where there is no such field. It fails if the name is ambiguous. */
bool source_find(context *ctx, const source *from, const char *name, const node **value);

/* The same, but it gives the whole field. */
bool source_find_field(context *ctx, const source *from, const char *name, field **found);

/* The index of the column that the tree is, if read_ids can read it; else -1. */
int source_integer_column(const source *from, const node *tree);

/* Warns of a periodic axis that is shorter than a snapshot's box, and than the particles' `span`.
 */
void source_warn_if_folded(context *ctx, const source *from, const grid_config *grid, int axis,
                           double span);

/* Refuses what is no particle file, before it is opened. */
bool source_check_file(context *ctx, const char *name);

/* The names that source_find knows; ends with NULL. */
const char **source_names(context *ctx, const source *from);

/* Where one of the held rows started. The ids must be on the host. */
static inline int64_t source_row_of(const source *from, int64_t row) {
    return from->held_ids.host ? ((const int64_t *)from->held_ids.host)[row]
                               : from->held.first + row;
}

/* Names one of the held rows by its index, and by file and line where it has one. */
const char *source_locate(context *ctx, const source *from, int64_t row);

/* ---- source_load.c ---- */

/* Once the columns in use are marked: chooses the arrays that stay in place, and gives the columns
 * their strides. */
void source_lay_out(source *from);

/* Gives the used columns room for so many rows, from `allocate`, as their `device` or `host`. */
typedef void *column_allocator(context *ctx, const void *data, int64_t count, size_t size);
bool source_allocate_columns(context *ctx, source *from, int64_t rows, bool on_device,
                             column_allocator *allocate, const void *data);

/* Frees the memory of a column without readers, unless it shares that with one that has some. */
void source_drop_column(context *ctx, source *from, column *unread);

/* Calls `read`, and refuses integers that expressions would compare wrongly. */
bool source_read(context *ctx, const source *from, row_range rows, void *const *into);

/* Reads a range into the used columns' host arrays, which the context owns, and holds it. */
bool source_load(context *ctx, source *from, row_range rows);

void source_hold(source *from, row_range rows);

/* The rows that this rank reads, and the most that any does. */
static inline row_range source_share(const source *from) {
    return ranks_share(from->count, ranks_self());
}

static inline int64_t source_largest_share(const source *from) {
    return ranks_share(from->count, 0).count;
}

/* The bytes of one row in the used arrays, and the rows that source_load reads at a time. */
size_t source_row_bytes(const source *from);
int64_t source_load_rows(const source *from);

/* The bytes of one row in the used columns. */
size_t source_held_bytes(const source *from);

/* Of the buffers that source_load takes for a while. */
double source_load_bytes(const source *from);

/* How to copy a column that is not in place from `arrays`, as `read` filled them, to `to`. */
stored_copy source_column_copy(const source *from, int index, void *const *arrays, int64_t count,
                               stored_column to);
void source_run_copy(const stored_copy *copy);

/* ---- For the readers ---- */

/* Room for as many arrays as columns. */
void source_reserve(context *ctx, source *from, int fields, int columns);
void source_add_field(source *from, const char *name, const node *value);
int source_add_array(source *from, size_t row_bytes);
const node *source_add_placed_column(context *ctx, source *from, column_place place, unit of);

/* A float64 column that is an array of its own. */
const node *source_add_column(context *ctx, source *from, unit of);

/* The physical particles that carry so many coulombs. */
const node *particles_in(context *ctx, const node *coulombs, const node *charge);

bool file_open(context *ctx, source *opened);
bool table_open(context *ctx, source *opened);
bool box_open(context *ctx, source *opened);
bool gaussian_open(context *ctx, source *opened);

/* A flux has no rows at first. Those of each step follow the last step's, and are read apart. */
bool flux_open(context *ctx, source *opened);
int64_t flux_rows_a_step(const source *from);

static inline bool source_emits(const source *from) {
    return from->species->source.kind == SOURCE_FLUX;
}

/* Whether particles are made during the run, which then have no row in the source. */
static inline bool source_grows(const source *from) {
    return source_emits(from) || config_window_fills(from->settings, &from->species->source);
}

#endif
