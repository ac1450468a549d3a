/* The contents of one output file, in host memory. */
#ifndef SILT_APP_OUTPUT_SNAPSHOT_H
#define SILT_APP_OUTPUT_SNAPSHOT_H

#include "app/config/config.h"
#include "app/h5.h"

/* One dataset of a mesh, with any modes' terms first. */
typedef struct mesh_part {
    double position[3]; /* of its samples within a cell */
    void *data;
} mesh_part;

typedef struct mesh {
    const deposit_config *deposit;
    silt_grid grid;
    int64_t shape[3];
    h5_cut cut;      /* the planes that this rank writes */
    int64_t samples; /* in those */
    silt_type type;  /* float32, float64 or int64 */
    int components;
    void *data;             /* C order, then any modes' terms, and components last */
    const mesh_part *parts; /* a solver's field has one a component, instead of `data` */
    void *weights;          /* of a mean, one a sample, in its type and up to a common factor */
    double time_offset;
    unit unit, axis_units[3];
} mesh;

typedef struct particle_component {
    const char *record;
    const char *axis; /* NULL in a scalar record; a vector's components are listed together */
    const node *value;
    double *data; /* NULL where the value is a number */
} particle_component;

typedef struct particle_set {
    const char *name;
    int64_t count;
    row_range held; /* those that this rank writes */
    uint64_t *ids;
    int component_count;
    particle_component *components;
} particle_set;

typedef struct snapshot {
    const config *settings;
    int64_t step;
    double window_distance;
    int64_t piece_rows; /* that the input was streamed in, or 0 */
    int mesh_count, set_count;
    mesh *meshes;
    particle_set *sets;
} snapshot;

static inline size_t mesh_element_size(silt_type type) { return type == SILT_FLOAT32 ? 4 : 8; }

static inline int64_t mesh_plane_samples(const mesh *of) {
    int64_t samples = 1;
    for (int axis = 0; axis < of->grid.dimensions; axis++)
        samples *= axis == of->cut.axis ? 1 : of->shape[axis];
    return samples;
}

/* Scales float64 numbers and turns them into float32 in place; false if one overflows. */
bool mesh_narrow(void *numbers, int64_t count, double scale);

/* Fills an empty HDF5 file with a snapshot, as openPMD 1.1.0. */
bool openpmd_write(context *ctx, hid_t file, const void *snapshot_to_write);

#endif
