/* A text table as a source. Opening it finds its layout, preparing it notes where each block of
 * rows starts, and reading it parses blocks side by side. */
#ifndef SILT_APP_SOURCES_TABLE_H
#define SILT_APP_SOURCES_TABLE_H

#include <csv.h>
#include <stdbool.h>

#include "runtime/context.h"
#include "app/sources/source.h"

/* The numbers of a text table. */

typedef struct text_span {
    const char *start, *end;
} text_span;

typedef struct text_number {
    double value;
    bool valid;
    char mark; /* the decimal point or comma; 0 if it has none */
} text_number;

/* Takes decimal and Fortran forms, nan and inf, and rounds as strtod does. */
text_number span_to_number(text_span text);

/* Whether a number's mark could also stand between thousands, as in 12,345. */
bool span_may_group_thousands(text_span text);

/* Splits the text of a table into rows and fields. */

enum { TABLE_MAX_LINE = 1 << 20, TABLE_MAX_COLUMNS = 16384 };

typedef struct table_place {
    const char *at;
    int64_t line; /* from 1 */
} table_place;

typedef struct table_layout {
    char separator;
    int width;        /* 0: the text has no rows */
    uint64_t numeric; /* a bit for each column of numbers; the last is for all that are left */
    table_place data; /* every row from here on must be a particle */
    /* These are on line 0 where there is none. */
    table_place header, units;
    table_place stray;     /* titles that do not fit the width */
    table_place doubts[2]; /* skipped, but perhaps a row: one of several fields, and one of one */
    bool may_be_header;    /* the first row is 0, 1, 2 */
} table_layout;

/* How a line starts: with no #, with one that a blank follows, or with one as in #2. */
typedef enum line_hash { NO_HASH, LOOSE_HASH, TIGHT_HASH } line_hash;

typedef struct line_shape {
    int count, filled;       /* as the scanner's */
    uint64_t numbers, texts; /* a bit for each field, like `numeric` */
    line_hash hash;
    enum { NOT_AN_ERROR, CAPITALS, ERROR_CODE } first_field; /* #note or #2; #NV; #WERT! or #N/A */
} line_shape;

typedef enum hashed_role { HASHED_COMMENT, HASHED_LEFT_OUT, HASHED_ROW, HASHED_ROLES } hashed_role;

/* What a line that starts with # is in that table. */
hashed_role hashed_line_role(const table_layout *layout, const line_shape *line);

typedef struct table_scanner {
    const char *end;
    table_place next;
    char separator;                     /* ' ' stands for any run of blanks and tabs */
    const table_layout *layout;         /* NULL: give # lines too, without the #, and join titles */
    const char *fault;                  /* why scanning stopped at `row`, if not at the end */
    int64_t first_hashed[HASHED_ROLES]; /* the first line of each role since seeking, or 0 */

    table_place row;
    line_hash hash;
    int count;  /* of fields */
    int filled; /* the same, without empty fields at the end */
    text_span fields[TABLE_MAX_COLUMNS];

    struct csv_parser quoting;
    bool row_closed;
    size_t unquoted_length;
    char unquoted[TABLE_MAX_LINE];
} table_scanner;

table_scanner *scanner_create(context *ctx, const char *end);
void scanner_seek(table_scanner *scanner, table_place place, char separator,
                  const table_layout *layout);
line_shape scanner_shape(const table_scanner *scanner);

/* Moves to the next row that is not empty. False at the end and at a fault. */
bool scanner_next(table_scanner *scanner);

/* The same, for counting: it splits a line only if that is needed to tell where a row lies. */
bool scanner_skip(table_scanner *scanner);

/* Empty fields at the end of a row may be columns, or only trailing separators. */
static inline bool row_has_width(int filled, int count, int width) {
    return filled <= width && width <= count;
}

/* Works out a table's separator, width, header and first row from its first lines. */

enum { TABLE_SAMPLE_ROWS = 256 };

/* `mentions` is the config, or NULL. The names in it help to find the header. */
table_layout table_find_layout(context *ctx, table_scanner *scanner, table_place start,
                               const char *mentions);

enum { TABLE_BLOCK_ROWS = 2048 };

/* The first lines with a decimal point and with a decimal comma; 0 where there has been none. */
typedef struct decimal_marks {
    int64_t point, comma;
} decimal_marks;

/* One timestep of a LAMMPS dump. */
typedef struct lammps_frame {
    table_place start; /* of its header */
    const char *end, *description;
    double timestep, atoms, bounds[3][2];
    bool has_upright_box;
} lammps_frame;

typedef struct table {
    char *bytes;
    size_t length;
    table_place start;
    const char *end;
    lammps_frame frame; /* all zeros for any other table */
    table_layout layout;
    table_scanner **scanners; /* one a thread */
    int threads;
    table_place *blocks; /* and one for the end */
    char *decimal_marks; /* one a column: what 1.234 or 1,234 must have there, or else 0 */
    decimal_marks marks; /* of the rows read so far */
} table;

bool table_map(context *ctx, const char *name, table *text);

/* Narrows the text of a dump to the frame that the source asks for. Other text stays. */
bool lammps_choose_frame(context *ctx, const source *from, table *text);

/* Gives x, y and z where a frame has only unwrapped or scaled positions. */
void lammps_add_positions(context *ctx, source *from, const lammps_frame *frame);

/* Refuses a last row that sums up the others. */
bool table_check_last_row(context *ctx, const source *from);

bool table_read_ids(context *ctx, const source *from, int index, uint64_t *ids);
bool table_read(context *ctx, const source *from, row_range rows, void *const *into);

static inline void table_seek(const table *text, table_scanner *scanner, table_place place) {
    scanner_seek(scanner, place, text->layout.separator, &text->layout);
}

/* Leaves the scanner just before this row. */
void table_seek_row(const table *text, table_scanner *scanner, int64_t row);

/* Takes text that has been read out of the process's memory; it comes back when it is touched. */
void table_let_go(const table *text, const char *start, const char *end);

/* "file, line 7", for the scanner's row. */
const char *table_at_row(context *ctx, const source *from, const table_scanner *scanner);

#endif
