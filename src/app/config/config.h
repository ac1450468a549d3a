/* A config, checked as far as that is possible without opening its sources. */
#ifndef SILT_APP_CONFIG_CONFIG_H
#define SILT_APP_CONFIG_CONFIG_H

#include <silt.h>

#include "pic/solver.h"
#include "app/expr/tree.h"

/* "x", "y", "z", NULL */
extern const char *const SPACE_AXES[4];

typedef struct constant_table {
    int count;
    const char **names; /* ends with NULL */
    const node **values;
} constant_table;

typedef struct grid_config {
    const char *path;
    int dimensions; /* 0: not given */
    silt_axis axes[3];
    pic_wall walls[3][PIC_SIDES]; /* where the two differ, the axis's boundary is "reflect" */
    bool auto_lower[3], auto_upper[3];
    expression coordinates[3];
    const char *units[3]; /* NULL: not given */
    int modes;            /* of a cylindrical grid, whose axes are r and z; otherwise 0 */
    expression angle;     /* round its axis */
} grid_config;

static inline int grid_terms(const grid_config *grid) { return pic_terms_of(grid->modes); }

typedef struct shape_config {
    silt_shape kind;
    int width;
    double beta;
    expression radius; /* of the kernels that have one */
} shape_config;

typedef struct column_alias {
    const char *path, *name;
    const char *original; /* NULL: by index */
    int64_t index;
} column_alias;

typedef struct column_unit {
    const char *path, *name, *label;
} column_unit;

typedef struct file_config {
    const char *name;            /* from the working directory */
    const char *species, *group; /* NULL: the only one */
    int64_t iteration;           /* -1: the last */
    const char **series; /* the iterations, where the name was that of a series; ends with NULL */
    int alias_count, unit_count;
    column_alias *aliases;
    column_unit *units;
} file_config;

typedef struct box_config {
    expression density, displace[3];
    int64_t per_cell,
        divisions[3]; /* by grid axis, then round a cylinder's; 0 where only per_cell is given */
    bool quiet;
    double lower[3], upper[3]; /* along the grid's axes; infinite where not given */
    int directions[3];         /* of the grid's axes: 0 for x, 1 for y, 2 for z */
} box_config;

typedef struct gaussian_config {
    int64_t count;
    double total, center[3], sigma[3];
} gaussian_config;

typedef struct flux_config {
    expression rate;
    int64_t per_cell;
    int axis, side; /* of the grid */
    int directions[3];
} flux_config;

typedef enum source_kind { SOURCE_BOX, SOURCE_GAUSSIAN, SOURCE_FLUX, SOURCE_FILE } source_kind;

typedef struct source_config {
    const char *path;
    source_kind kind;
    file_config file;
    box_config box;
    gaussian_config gaussian;
    flux_config flux;
    expression drift[3], thermal[3];
    uint64_t seed;
} source_config;

typedef struct species_config {
    const char *path, *name;
    source_config source;
    expression charge, mass, weight;
    expression amplitude[2]; /* modulus and phase */
    expression omega;
    int pusher; /* a pic_pusher; -1 where it is not given */
    bool skip_invalid, frozen, self_field;
} species_config;

typedef enum value_form {
    VALUE_SCALAR,
    VALUE_LIST,
    VALUE_CARTESIAN,
    VALUE_POLAR,
    VALUE_AMPLITUDE /* polar, from each species */
} value_form;

typedef struct deposit_config {
    const char *path, *name;
    const char *unit; /* NULL: not given */
    silt_reduce reduce;
    bool per_volume;
    value_form form;
    int components;     /* real ones: 2 for a complex number, 0 for a count */
    expression *values; /* one a component */
    expression weight;  /* only for a sum or a mean */
    expression where;
    bool *takes_species; /* one a species */
    const grid_config *grid;
    shape_config shape;
    const char **mesh_names; /* the records that it is written as; ends with NULL */
} deposit_config;

typedef struct output_config {
    const char *directory;
    bool split_complex;
    bool particles;
    expression particle_condition;
    bool *takes_species;
    int64_t every, history_every, checkpoint_every; /* 0: not given */
    double checkpoint_minutes;                      /* 0: never by the clock */
} output_config;

typedef struct laser_config {
    const char *path;
    pic_laser given; /* without its programs */
    double a0;
    expression field[3];
} laser_config;

typedef struct fields_config {
    laser_config *lasers;
    expression external[6], initial[6]; /* E, then B */
    expression potential;
    bool self_field, has_in_slabs;
} fields_config;

typedef struct config {
    const char *file, *text;
    const char *const *overrides;
    const struct cJSON *tree; /* with the overrides */
    bool float64, normalized;
    /* Whether the config has these keys. The last may be the fields' or any species'. */
    bool has_precision, has_relativistic, has_self_field;
    silt_accumulation accumulation;
    int64_t memory_limit; /* 0: what fits */
    int64_t steps;
    pic_setup setup; /* without its species and lasers; whole only where there are steps */
    fields_config fields;
    constant_table constants;
    grid_config grid;
    shape_config shape;
    int species_count, deposit_count;
    species_config *species;
    deposit_config *deposits;
    output_config output;
} config;

/* `overrides` is a list of KEY=JSON that ends with NULL. */
bool config_load(context *ctx, const char *file, const char *const *overrides, config *loaded);

/* Replaces a name with %T by the file of the iteration that is asked for, or of the last, and fills
 * `file->series`. Any other name stays. `path` is the source's key. */
bool series_choose_file(context *ctx, const char *path, file_config *file);

/* The expression of x and y that r or theta stands for; NULL for any other name. */
const char *config_polar_coordinate(const char *name);

/* NULL if there is no such constant. */
const node *config_constant(const config *settings, const char *name);

/* A relative name starts at the config's folder. */
const char *config_file_path(context *ctx, const config *settings, const char *name);

/* The unit that `symbols` names; unknown in normalized units. */
unit config_si_unit(const config *settings, const char *symbols);

/* The grid as libsilt takes it. An "auto" bound holds a placeholder. */
silt_grid config_library_grid(const grid_config *grid, shape_config shape);

/* Whether the source reaches beyond the grid, to where a window goes. */
bool config_window_fills(const config *settings, const source_config *source);

static inline bool config_simulates(const config *settings) { return settings->steps > 0; }

/* Then nothing but the back end's deposits reads the particles. */
static inline bool config_only_deposits(const config *settings) {
    return !config_simulates(settings) && !settings->output.particles;
}

static inline bool value_is_complex(value_form form) { return form >= VALUE_CARTESIAN; }
static inline bool value_is_polar(value_form form) { return form >= VALUE_POLAR; }

#endif
