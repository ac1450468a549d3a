/* Puts a table where a back end wants it, in any layout, with poison in and around its gaps. */
#ifndef SILT_TESTS_STAGING_H
#define SILT_TESTS_STAGING_H

#include "backend.h"
#include "table.h"

typedef enum Layout {
    PACKED,
    SHIFTED,  /* packed, but aligned only as one channel must be */
    PADDED,   /* guard cells on every axis, and gaps between components */
    FORTRAN,  /* the first axis fastest, components slowest */
    REVERSED, /* every stride negative */
    SEPARATE, /* an array per component, each with other strides */
    LAYOUTS
} Layout;

const char *layout_name(Layout layout);

/* An absent table gives an absent array. */
typedef struct Staged {
    silt_array array;
    Table table;
    Layout layout;
    const Backend *backend;
    unsigned char *memory;
    size_t bytes;
} Staged;

Staged stage(const Table *table, Layout layout, const Backend *backend);

/* Replaces the elements with those of a table of the same shape. */
void restage(Staged *staged, const Table *table);

/* Reads the elements back, and fails if anything round them was written. */
Table fetch(const Staged *staged);

void require_untouched(const Staged *staged, const char *what);

/* Fills a table with huge finite numbers, which no result can be mistaken for. */
Table poisoned(Table table);

#endif
