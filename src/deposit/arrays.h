/* A caller's arrays: checked as views, with their lengths known and complex numbers seen as two
 * reals; grouped as a call's particles; and brought to the back end and back. */
#ifndef SILT_DEPOSIT_ARRAYS_H
#define SILT_DEPOSIT_ARRAYS_H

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
bool silt_view_has_even_columns(const silt_view *view);
int64_t silt_view_places(const silt_view *view);
size_t silt_view_bytes(const silt_view *view);
silt_plane silt_view_plane(const silt_view *view, int column);
silt_column silt_view_column(const silt_view *view, int column);

bool silt_type_is_integer(silt_type type);
const char *silt_type_name(silt_type type);

/* A call's particles or rows as checked views, and as the rows of a job. */

enum { SILT_MAX_FEATURES = 1 << 20 };

typedef struct silt_inputs {
    int64_t count;
    silt_view keys; /* positions or indices */
    silt_view values, weights, radii, mask;
    const int64_t *origin; /* for these three, see silt_rows */
    const void *coordinates;
    bool sorted_by_region;
} silt_inputs;

silt_status silt_count_check(int64_t count, silt_report *report);

/* Reads positions of that many dimensions or, for 0, indices. */
silt_status silt_inputs_read(const silt_particles *particles, int dimensions, silt_inputs *inputs,
                             silt_report *report);

silt_status silt_inputs_locate(const silt_inputs *inputs, silt_call *call);
silt_status silt_inputs_stage(silt_inputs *inputs, silt_call *call);

/* Points `rows` at the group of `columns` real components that starts at `first`. They have a key
 * for each axis of a grid, or an index, or none. */
void silt_rows_take(silt_rows *rows, const silt_inputs *inputs, int key_count, int first,
                    int columns);

/* Brings a caller's arrays to the back end and back. Only host arrays on the GPU are copied. */

bool silt_call_stages(const silt_call *call);

/* Makes `view` one that the back end can reach. Without `contents` it may start as garbage. */
silt_status silt_stage(silt_call *call, silt_buffer_use use, bool contents, silt_view *view);

/* Brings `staged` back into the array that it was made from. */
silt_status silt_unstage(silt_call *call, const silt_view *staged, const silt_view *original);

/* Waits, then unstages unless the call failed without writing. */
silt_status silt_wait_and_unstage(silt_call *call, const silt_view *staged,
                                  const silt_view *original);

#endif
