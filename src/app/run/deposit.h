/* One deposit, from its config to a mesh on the host:
 *
 *   plan    binds its expressions for each species, and works out units and the arrays' types
 *   stage   gives the arrays: the sources' own columns, or else their expressions' values
 *   survey  refuses or skips invalid particles, and notes what bounds, warnings and totals need
 *   run     calls the library once, so that no order of particles or species can matter
 *
 * Stage, survey and run take the rows that the sources hold. A streamed deposit repeats them for
 * each piece, between deposit_begin and deposit_conclude. */
#ifndef SILT_APP_RUN_DEPOSIT_H
#define SILT_APP_RUN_DEPOSIT_H

#include "deposit/part.h"
#include "app/output/snapshot.h"
#include "app/run/rows.h"
#include "app/sources/species.h"

/* A bound expression; the tree is NULL where the deposit has none. */
typedef struct bound_expression {
    const expression *origin;
    const node *tree;
} bound_expression;

/* The library gets the first four as arrays, and the conditions as its mask. */
typedef enum deposit_array {
    ARRAY_POSITIONS,
    ARRAY_WEIGHTS,
    ARRAY_VALUES,
    ARRAY_RADII,
    ARRAYS,
    ARRAY_CONDITIONS = ARRAYS
} deposit_array;

static inline stored_column *staged_columns(staged_rows *rows, deposit_array array) {
    return array == ARRAY_POSITIONS ? rows->positions
           : array == ARRAY_WEIGHTS ? &rows->weights
           : array == ARRAY_RADII   ? &rows->radii
                                    : rows->values;
}

/* One species' share of a deposit. */
typedef struct deposit_part {
    species *species;
    bound_expression *arrays[ARRAYS + 1]; /* each has one a column */
    int64_t skipped;                      /* as invalid */
} deposit_part;

typedef struct deposit {
    const config *settings;
    const deposit_config *config; /* the mesh's, but with a component for each term of its modes */
    int part_count;
    deposit_part *parts;
    int widths[ARRAYS]; /* 0 where every number would be 1 */
    silt_type types[ARRAYS];
    double scale; /* the constant factors that were taken out of the weights and values */
    bool bounds_settled, streamed;
    mesh mesh;
    bool may_be_cut, in_slabs; /* otherwise several ranks pool it */
    partition layers;          /* of the slabs; see deposit/slab.h */
    struct silt_grid_axis *axes;
    struct silt_slab *slabs; /* by rank */
    int64_t held_samples;    /* of the result */

    /* Of this rank's rows so far, and of all ranks' once the deposit is concluded. */
    row_survey rows;
    value_survey *values; /* one a component */
    double *lost;

    /* On the back end or, with several ranks, on the host. `result` is NULL while only checking. */
    void *result;
    double *divisors; /* of a mean */
    bool has_rows;    /* the next rows are added to the result */
} deposit;

bool deposit_plan(context *ctx, const config *settings, const deposit_config *wanted,
                  species *all_species, deposit *planned);

bool grid_has_auto_bounds(const grid_config *grid);
bool deposit_has_conditions(const deposit *of);

/* The rows that its sources hold now, and the most that they give any rank in all. */
int64_t deposit_row_count(const deposit *of);
int64_t deposit_total_rows(const deposit *of);

static inline bool deposit_has_radii(const deposit *of) { return of->config->shape.radius.tree; }

static inline bool deposit_seeks_extremes(const deposit *of) {
    return of->config->reduce == SILT_MIN || of->config->reduce == SILT_MAX;
}

/* Forgets the rows so far. */
void deposit_begin(deposit *of);

/* The context owns the rows. Unstaging frees them early, with the columns that only they needed. */
bool deposit_stage(context *ctx, const device *on, const deposit *of, staged_rows *rows);
void deposit_unstage(context *ctx, const device *on, const deposit *of, staged_rows *rows);

/* The most that staging takes, and the part of it that carries rows to other ranks. */
double deposit_staged_bytes(const device *on, const deposit *of, int64_t rows);
double deposit_exchanged_bytes(const deposit *of, int64_t rows);

bool deposit_survey(context *ctx, const device *on, deposit *of, staged_rows *rows);

/* Sets the "auto" bounds by the rows so far, unless they are set. */
bool deposit_settle_bounds(context *ctx, deposit *of);

/* Adds up the ranks' tallies, and gives the warnings. */
bool deposit_conclude(context *ctx, deposit *of);

/* The sum of weight*value over the particles used. */
double deposit_total(const deposit *of, int component);

/* The bytes of the grids that the library fills, and of its scratch memory for so many rows. */
double deposit_result_bytes(const deposit *of);
double deposit_divisor_bytes(const deposit *of);
bool deposit_scratch_bytes(context *ctx, const device *on, const deposit *of, int64_t count,
                           double *bytes);

/* The context owns both. `mesh.data` is whole once the result is closed. */
bool deposit_allocate_mesh(context *ctx, deposit *of);
bool deposit_open_result(context *ctx, const device *on, deposit *of);
bool deposit_run(context *ctx, const device *on, deposit *of, staged_rows *rows);
bool deposit_close_result(context *ctx, const device *on, deposit *of);

/* On a cylindrical grid: gives the values a term for each mode, and the grid its guard cells. */
bool deposit_expand_modes(context *ctx, deposit *of);
void deposit_guard_axis(deposit *of);

/* Turns its sums into modes. False without an error means that one has overflowed. */
bool deposit_fold_modes(context *ctx, const deposit *of);

/* The mesh without any guard cells. */
mesh deposit_written_mesh(const deposit *of);

/* A deposit's call to the library, and how several ranks share it. */

typedef struct library_call {
    silt_particles particles;
    silt_component separate[ARRAYS][SILT_MAX_COMPONENTS]; /* so a call must stay in place */
    silt_array result;
    silt_options options;
    silt_part part; /* with several ranks */
} library_call;

/* Chooses between slabs and a pool, and so which samples this rank holds and writes. */
bool deposit_plan_sharing(context *ctx, deposit *of);

/* Brings the staged rows to the host. If they are all that will come, it chooses again by them. */
bool deposit_fetch_rows(context *ctx, const device *on, deposit *of, staged_rows *rows);

/* Sets where the call runs, for a deposit or an estimate of its scratch memory. */
void deposit_describe_part(context *ctx, const deposit *of, library_call *call);

/* A slab gets its positions in float64, as they are measured afresh from its own start. */
static inline silt_type deposit_call_type(const deposit *of, deposit_array array) {
    return of->in_slabs && array == ARRAY_POSITIONS ? SILT_FLOAT64 : of->types[array];
}

/* Points the call at the rows. */
void deposit_describe_rows(const deposit *of, staged_rows *rows, library_call *call);

/* Turns a call into this rank's part of the deposit, with rows on the host that the context owns.
 * For a slab it also fills `options.lost`, and takes that from the call, and it unstages the rows.
 */
bool deposit_share_rows(context *ctx, const device *on, const deposit *of, staged_rows *rows,
                        library_call *call);

/* Moves the samples that this rank writes to the front of an array of those that it holds. */
void deposit_keep_own(const deposit *of, void *samples, size_t sample_bytes);

#endif
