/* A caller's array, checked, with its lengths known and complex numbers seen as two reals. */
#ifndef SILT_DEPOSIT_VIEW_H
#define SILT_DEPOSIT_VIEW_H

#include "deposit/call.h"

/* Like a grid's, a view's axes are the last of three; a list of rows has only the last. */
typedef struct silt_view {
    silt_array array; /* with its defaults filled in */
    const char *name;
    int64_t lengths[3];
    int axes;
    silt_type real_type;
    int columns; /* real components */
    bool present, is_complex;
} silt_view;

/* An array's `components` of 0 stands for `usual`. */
silt_status silt_view_make(const silt_array *array, const char *name, int axes,
                           const int64_t lengths[3], int usual, int most, silt_view *view,
                           silt_report *report);
silt_status silt_view_make_rows(const silt_array *array, const char *name, int64_t count, int usual,
                                int most, silt_view *view, silt_report *report);

/* Fails if an array with any elements is absent. */
silt_status silt_view_require(const silt_view *view, silt_report *report);

/* Checks what needs true pointers: their alignment, and the memory that they are in. */
silt_status silt_view_locate(const silt_view *view, silt_call *call);

/* An array like this one, but packed at `memory`. */
silt_view silt_view_packed_at(const silt_view *like, void *memory);
silt_view silt_view_of_list(const void *memory, silt_type type, int64_t count, const char *name);

bool silt_view_is_packed(const silt_view *view);
int64_t silt_view_places(const silt_view *view);
size_t silt_view_bytes(const silt_view *view);
silt_plane silt_view_plane(const silt_view *view, int column);
silt_column silt_view_column(const silt_view *view, int column);

bool silt_type_is_integer(silt_type type);
const char *silt_type_name(silt_type type);

#endif
