/* One deposit, from its config to a mesh on the host:
 *
 *   plan    binds its expressions for each species, and works out units
 *   stage   evaluates them into one set of rows, and refuses or skips invalid particles
 *   survey  settles "auto" bounds, finishes the values and gives the warnings
 *   run     calls the library once, so that no order of particles or species can matter */
#ifndef SILT_SIM_DEPOSIT_H
#define SILT_SIM_DEPOSIT_H

#include "io/snapshot.h"
#include "sim/species.h"

/* A bound expression; the tree is NULL where the deposit has none. */
typedef struct bound_expression {
    const expression *origin;
    const node *tree;
} bound_expression;

/* One species' share of a deposit. */
typedef struct deposit_part {
    species *species;
    bound_expression where, weight, coordinates[3], *values;
} deposit_part;

typedef struct deposit {
    const config *settings;
    const deposit_config *config;
    int part_count;
    deposit_part *parts;
    bool bounds_settled;
    mesh mesh;

    int64_t tally[ROW_STATES];
    /* Of the used particles' values, which for a sum are weighted; one a component. */
    double *lowest, *highest, *totals, *lost;
} deposit;

bool deposit_plan(context *ctx, const config *settings, const deposit_config *wanted,
                  species *all_species, deposit *planned);

int64_t deposit_row_count(const deposit *of);

/* Only float32 sums are deposited in float32. A mean of narrowed weights could overflow, and
 * narrowing commutes with min and max, so those are narrowed afterwards. */
static inline bool deposit_narrows_values(const deposit *of) {
    return of->config->reduce == SILT_SUM && !of->settings->float64;
}

/* The context owns the rows. */
bool deposit_stage(context *ctx, const backend *on, const deposit *of, staged_rows *rows);
double deposit_staged_bytes(const deposit *of);

bool deposit_settle_bounds(context *ctx, const backend *on, deposit *of, const staged_rows *rows);
bool deposit_survey(context *ctx, const backend *on, deposit *of, staged_rows *rows);

/* The bytes of the grid that the library fills, and of the library's scratch memory. */
double deposit_result_bytes(const deposit *of);
bool deposit_scratch_bytes(context *ctx, const backend *on, const deposit *of, double *bytes);

/* Fills `mesh.data`, which holds deposit_result_bytes. */
bool deposit_run(context *ctx, const backend *on, deposit *of, const staged_rows *rows);

#endif
