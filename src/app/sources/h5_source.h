/* What the HDF5 sources share: datasets of one group, or continued over several files or groups. */
#ifndef SILT_APP_SOURCES_H5_SOURCE_H
#define SILT_APP_SOURCES_H5_SOURCE_H

#include <silt.h>

#include "app/h5.h"
#include "app/sources/source.h"

/* An HDF5 dataset seen as rows of numbers: a list, an N×k array or a compound table. */

enum { H5_MAX_WIDTH = 256 };

/* One number of a row. */
typedef struct h5_member {
    const char *name; /* a compound's member, then x, y, z or an index; empty for a list */
    size_t offset;
    silt_type type;
} h5_member;

typedef struct h5_dataset {
    const char *path; /* from its group */
    hid_t handle;
    hid_t type; /* in memory: the file's own, unless HDF5 has to convert it */
    int64_t length, width;
    bool is_compound;
    bool transposed; /* k×N: each member is a list of its own */
    size_t row_bytes;
    int member_count;
    h5_member *members;
    const char *fault; /* why it cannot be read, or NULL */
} h5_dataset;

/* Like h5_open, with a chunk cache that suits reading rows in order. */
hid_t h5_open_for_rows(context *ctx, hid_t parent, const char *path);

/* Why a name that is in the file cannot be opened. */
const char *h5_why_unopened(context *ctx, const char *path);

/* A negative handle gives a dataset with that fault, so that its name is not taken as absent.
 * `may_transpose`: a few very long rows are columns, as MATLAB and Fortran leave them. */
h5_dataset h5_describe(context *ctx, hid_t handle, const char *path, bool may_transpose);

/* Reads rows of an open dataset with this description; of a transposed one, those of `member`. */
bool h5_read_rows(const h5_dataset *layout, int member, int64_t first, int64_t count, void *into);

typedef struct h5_piece {
    const char *file, *group;
    row_range rows;
} h5_piece;

typedef struct h5_array {
    const h5_dataset *dataset; /* as the first piece with rows has it */
    int member;                /* of a transposed dataset */
    const double *by_piece;    /* in place of a dataset: one number for all of a piece's rows */
} h5_array;

/* A source's `reader`. */
typedef struct h5_source {
    int piece_count;
    h5_piece *pieces;
    bool counts_used_columns;  /* the group may hold datasets of other lengths too */
    const h5_dataset *longest; /* of those in use, in such a group */
    h5_array *arrays;

    context open; /* owns the one piece that is open, as there may be thousands */
    int open_piece;
    h5_dataset *open_datasets; /* one an array */
} h5_source;

/* Makes it a source of one piece, with room for this many columns and two more fields. */
h5_source *h5_source_create(context *ctx, source *opened, const char *group, int columns);

/* Adds a column for each member, and gives their nodes. The description must last. */
const node **h5_source_add(context *ctx, source *from, const h5_dataset *dataset, unit of);

/* Adds a column that has one of `numbers`, which must last, throughout each piece. */
const node *h5_source_add_by_piece(context *ctx, source *from, const double *numbers, unit of);

/* A species with no particles and no records, whose standard columns are all there. */
void h5_source_open_empty(context *ctx, source *opened);

/* Owned by the context; negative with the error stored. */
hid_t h5_open_file(context *ctx, const char *name);

/* Describes each dataset of a group, and then those of its subgroups. */
h5_dataset *h5_describe_group(context *ctx, hid_t group, bool may_transpose, int *count);

#endif
