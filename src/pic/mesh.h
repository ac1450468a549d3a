/* A rank's part of the grid, as the kernels see it. Valid as C11 and as HIP.
 *
 * They work in the grid's own frame: component a of a vector lies along axis a, and the directions
 * that the grid lacks take the first axes, with one cell each. Where that frame is left-handed, B
 * is held with its sign reversed, so that every cross product and curl keeps its usual form.
 *
 * Every array has an entry for each node from -PIC_GUARDS to cells + PIC_GUARDS along the grid's
 * axes, in C order. A staggered sample lies half a cell above its node. Entries that are not the
 * rank's own samples are guard cells, which fields/guards.c fills and empties.
 *
 * A cylindrical grid's axes are theta, r and z. Its fields have those components, and its
 * particles' momenta are along y, x and z. Along theta, the nodes are the terms of the series
 *
 *   F(theta) = F[0] + sum over the modes m of F[2m - 1] cos(m theta) + F[2m] sin(m theta).
 *
 * They have no guards, and lie between r and z in memory. */
#ifndef SILT_PIC_MESH_H
#define SILT_PIC_MESH_H

#include "deposit/numerics/cells.h"
#include "pic/atomics.h"
#include "pic/setup.h"
#include "pic/shell.h"

/* Charge and current are summed as integers, in which the species' largest term is this. */
#define PIC_FULL_SCALE 0x1p27

enum { PIC_GUARDS = 2 };

typedef struct pic_axis {
    int32_t cells, nodes, tiles;    /* an upper wall adds a node */
    int32_t first;                  /* the number of cell 0 in the whole grid */
    int32_t grid_cells;             /* of the whole grid, */
    pic_wall grid_walls[PIC_SIDES]; /* which has these for particles */
    int32_t farthest;               /* see pic_cell_in_slab */
    int64_t stride;                 /* of its nodes; 0 where there is only one */
    int first_bit, bits;            /* of its part of a packed cell */
    uint32_t ring_start;            /* see pic_cell_along */
    int tile_shift;
    /* A patch is a tile with the margins that its particles' fields and sums reach. */
    int field_margin, field_extent, sum_margin, sum_extent;
    pic_wall walls[PIC_SIDES], field_walls[PIC_SIDES];
    int layers[PIC_SIDES];  /* cells of matched layer; its wall is open for the fields */
    double moved;           /* the whole cells that a window has gone */
    double inverse_spacing; /* 0 on an axis that the grid lacks */
    double light_step, light_steps_a_cell; /* c*dt in cells, and its inverse */
} pic_axis;

/* Set by kernels, to the stamp of the first step that has the fault. */
typedef struct pic_faults {
    uint32_t potential, laser, field, particle, speed;
    uint32_t source; /* a species' number, from 1 */
} pic_faults;

/* The sizes of a cylindrical grid's samples at one node along r, and on the face above it. They are
 * in cells, and for each radian; see fields/rings.c. An inverse is 0 where the axis has no sample.
 */
typedef struct pic_ring {
    double radius, inverse_radius, inverse_face_radius;
    double areas[3], inverse_areas[3]; /* that E and J flow through; the last is also a volume */
    double height;                     /* of the loop along which B's z component drives E */
} pic_ring;

typedef struct pic_mesh {
    pic_axis axes[3];
    int dimensions, width; /* of the shape; 0 without a solver */
    bool wide;             /* float64 */
    bool staggered;        /* a Yee grid */
    bool relativistic, cylindrical;
    bool lacks_b;          /* it is 0 everywhere, so it need not be gathered */
    int terms;             /* 1 on a Cartesian grid */
    const pic_ring *rings; /* by node from -1 on: for mode 0, and for all others */
    int64_t origin;        /* the entry of node 0 */
    double dt, c, inverse_c, eps0;
    void *e, *b;     /* the fields that particles feel */
    int64_t *totals; /* what they deposit: 3-vectors of one or two words, zero between uses */
    pic_faults *faults;
    uint32_t stamp; /* of the step that is being queued; never 0 */
} pic_mesh;

/* In place of a node's background, these leave it out of the check of Gauss's law. */
#define PIC_NEVER_CHECKED HUGE_VAL
#define PIC_NOT_YET_CHECKED ((double)NAN)

/* How a species' totals become J or rho. */
typedef struct pic_collection {
    void *field;
    double unit; /* of a total */
    bool add;
    double *own; /* takes the species' rho alone; may be NULL */
} pic_collection;

/* What a PIC_LOOP runs over. */
typedef struct pic_range {
    uint32_t count;
    const uint32_t *limit; /* if given, a count that only the device knows and may be lower */
    int items;             /* that an index works through, which tells how many threads pay */
} pic_range;

SILT_INLINE bool pic_has_axis(const pic_mesh *mesh, int axis) {
    return axis == 2 || axis >= 3 - mesh->dimensions;
}

/* Gives tiles 2^shift cells along an axis. */
SILT_INLINE void pic_shape_tiles(pic_mesh *mesh, int a, int shift) {
    pic_axis *axis = &mesh->axes[a];
    const bool patched = pic_has_axis(mesh, a) && mesh->width > 0;
    axis->tile_shift = shift;
    axis->field_margin = patched && mesh->width > 2;
    axis->field_extent = patched  ? (1 << shift) + 1 + 2 * axis->field_margin
                         : a == 0 ? mesh->terms
                                  : 1;
    axis->sum_margin = axis->field_margin + patched;
    axis->sum_extent = axis->field_extent + 2 * patched;
}

/* The planes of nodes above a slab's cells that its particles gather from. */
SILT_INLINE int pic_planes_above(const pic_mesh *mesh) { return 1 + (mesh->width > 2); }

SILT_INLINE int pic_real_size(const pic_mesh *mesh) { return mesh->wide ? 8 : 4; }
SILT_INLINE int pic_words(const pic_mesh *mesh) { return mesh->wide ? 2 : 1; }

SILT_INLINE int64_t pic_entry_at(const pic_mesh *mesh, const int32_t at[3]) {
    return mesh->origin + at[0] * mesh->axes[0].stride + at[1] * mesh->axes[1].stride + at[2];
}

SILT_INLINE void pic_unravel(uint32_t number, int32_t middle, int32_t last, int32_t at[3]) {
    at[2] = (int32_t)(number % (uint32_t)last);
    at[1] = (int32_t)(number / (uint32_t)last % (uint32_t)middle);
    at[0] = (int32_t)(number / (uint32_t)last / (uint32_t)middle);
}

typedef struct pic_node {
    int64_t entry;
    int32_t at[3];
} pic_node;

/* Counts through the rank's own nodes. */
SILT_INLINE pic_node pic_node_of(const pic_mesh *mesh, uint32_t number) {
    pic_node node;
    pic_unravel(number, mesh->axes[1].nodes, mesh->axes[2].nodes, node.at);
    node.entry = pic_entry_at(mesh, node.at);
    return node;
}

/* The nodes on which the Yee solver advances E or B. A slab also advances B on its guard planes,
 * with the bits that its neighbours get, so that only E has to travel. */
typedef struct pic_node_box {
    int32_t first[3], extents[3];
} pic_node_box;

SILT_INLINE pic_node_box pic_advanced_nodes(const pic_mesh *mesh, bool magnetic) {
    pic_node_box box;
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const bool goes_on = magnetic && axis->walls[PIC_ABOVE] == PIC_NEIGHBOUR;
        box.first[a] = -(magnetic && axis->walls[PIC_BELOW] == PIC_NEIGHBOUR);
        box.extents[a] = axis->nodes - box.first[a] + (goes_on ? pic_planes_above(mesh) : 0);
    }
    return box;
}

/* A number stands for a run of so many nodes along the last axis, of which this is the first. */
SILT_INLINE pic_node pic_node_in_box(const pic_mesh *mesh, const pic_node_box *box, uint32_t number,
                                     int32_t run) {
    pic_node node;
    pic_unravel(number, box->extents[1], (box->extents[2] - 1) / run + 1, node.at);
    node.at[2] *= run;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        node.at[a] += box->first[a];
    node.entry = pic_entry_at(mesh, node.at);
    return node;
}

SILT_INLINE pic_range pic_runs_in_box(pic_node_box box, int32_t run) {
    const int64_t runs =
        (int64_t)box.extents[0] * box.extents[1] * ((box.extents[2] - 1) / run + 1);
    const pic_range range = {(uint32_t)runs, NULL, silt_min32(run, box.extents[2])};
    return range;
}

SILT_INLINE int pic_mode_of(int term) { return (term + 1) / 2; }

/* That of the node so many further out. */
SILT_INLINE const pic_ring *pic_ring_at(const pic_mesh *mesh, const pic_node *node, int further) {
    return &mesh->rings[2 * (node->at[1] + further + 1) + (node->at[0] > 0)];
}

/* The mean square of the node's term round the axis. */
SILT_INLINE double pic_term_share(const pic_node *node) { return node->at[0] > 0 ? 0.5 : 1; }

/* A term's derivative by theta is `rate` times the mode's other term, `offset` entries on. */
typedef struct pic_partner {
    double rate;
    int64_t offset;
} pic_partner;

SILT_INLINE pic_partner pic_partner_of(const pic_mesh *mesh, const pic_node *node) {
    const int term = node->at[0], way = term == 0 ? 0 : term % 2 == 1 ? 1 : -1;
    const pic_partner partner = {(double)(way * pic_mode_of(term)), way * mesh->axes[0].stride};
    return partner;
}

/* The rank's own nodes with the guard nodes before each lower layer. They hold the current that
 * leaves there.
 */
SILT_INLINE int32_t pic_current_nodes_along(const pic_axis *axis) {
    return axis->nodes + (axis->layers[PIC_BELOW] > 0);
}

SILT_INLINE pic_node pic_current_node_of(const pic_mesh *mesh, uint32_t number) {
    pic_node node;
    pic_unravel(number, pic_current_nodes_along(&mesh->axes[1]),
                pic_current_nodes_along(&mesh->axes[2]), node.at);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        node.at[a] -= mesh->axes[a].layers[PIC_BELOW] > 0;
    node.entry = pic_entry_at(mesh, node.at);
    return node;
}

/* Whether a node lies on a wall of that kind for particles, on one for fields, or on any. */
SILT_INLINE bool pic_on_wall(const pic_axis *axis, int32_t node, pic_wall kind) {
    return (node == 0 && axis->walls[PIC_BELOW] == kind) ||
           (node == axis->cells && axis->walls[PIC_ABOVE] == kind);
}

SILT_INLINE bool pic_on_field_wall(const pic_axis *axis, int32_t node, pic_wall kind) {
    return (node == 0 && axis->field_walls[PIC_BELOW] == kind) ||
           (node == axis->cells && axis->field_walls[PIC_ABOVE] == kind);
}

/* An open wall for the fields either has a matched layer, or absorbs by itself. */
SILT_INLINE bool pic_on_layer(const pic_axis *axis, int32_t node) {
    return (node == 0 && axis->layers[PIC_BELOW] > 0) ||
           (node == axis->cells && axis->layers[PIC_ABOVE] > 0);
}

SILT_INLINE bool pic_on_absorber(const pic_axis *axis, int32_t node) {
    return pic_on_field_wall(axis, node, PIC_OPEN) && !pic_on_layer(axis, node);
}

SILT_INLINE bool pic_on_any_wall(const pic_axis *axis, int32_t node) {
    return pic_on_wall(axis, node, PIC_OPEN) || pic_on_wall(axis, node, PIC_REFLECT);
}

SILT_INLINE bool pic_is_inner(const pic_mesh *mesh, const pic_node *node) {
    bool inner = true;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        inner &= !pic_on_any_wall(&mesh->axes[a], node->at[a]);
    return inner;
}

SILT_INLINE double pic_get(const pic_mesh *mesh, const void *vectors, int64_t entry,
                           int component) {
    const int64_t at = 3 * entry + component;
    return mesh->wide ? ((const double *)vectors)[at] : ((const float *)vectors)[at];
}

SILT_INLINE void pic_put(const pic_mesh *mesh, void *vectors, int64_t entry, int component,
                         double value) {
    if (mesh->wide)
        ((double *)vectors)[3 * entry + component] = value;
    else
        ((float *)vectors)[3 * entry + component] = (float)value;
}

SILT_INLINE double pic_derivative_by_angle(const pic_mesh *mesh, const void *vectors,
                                           const pic_node *node, int component) {
    const pic_partner partner = pic_partner_of(mesh, node);
    return partner.rate * pic_get(mesh, vectors, node->entry + partner.offset, component);
}

/* On the axis, the transverse component that lies on nodes is not evolved. It is that of the one
 * vector which the other component has there, and so only mode 1 has any. */
SILT_INLINE bool pic_follows_on_axis(const pic_mesh *mesh, const pic_node *node, bool axial,
                                     int component) {
    return node->at[1] == 0 && mesh->axes[1].walls[PIC_BELOW] == PIC_AXIS && component == axial;
}

SILT_INLINE double pic_value_on_axis(const pic_mesh *mesh, const void *vectors,
                                     const pic_node *node, int component) {
    const double turned = pic_derivative_by_angle(mesh, vectors, node, 1 - component);
    return pic_mode_of(node->at[0]) != 1 ? 0 : component == 0 ? turned : -turned;
}

SILT_INLINE void pic_note_fault(const pic_mesh *mesh, uint32_t *fault) {
    if (*fault == 0)
        *fault = mesh->stamp;
}

SILT_INLINE void pic_put_checked(const pic_mesh *mesh, void *vectors, int64_t entry, int component,
                                 double value) {
    if (!(fabs(value) <= (mesh->wide ? DBL_MAX : FLT_MAX)))
        pic_note_fault(mesh, &mesh->faults->field);
    pic_put(mesh, vectors, entry, component, value);
}

/* The same for all three. */
SILT_INLINE void pic_put_vector(const pic_mesh *mesh, void *vectors, int64_t entry,
                                const double values[3]) {
    bool is_finite = true;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        is_finite &= fabs(values[a]) <= (mesh->wide ? DBL_MAX : FLT_MAX);
        pic_put(mesh, vectors, entry, a, values[a]);
    }
    if (!is_finite)
        pic_note_fault(mesh, &mesh->faults->field);
}

/* nvcc has no vector types of this kind, and clang copies a struct through scratch memory. */
#if defined(__CUDACC__)
typedef uint4 pic_quad;
#else
typedef uint32_t pic_quad __attribute__((vector_size(16), may_alias));
#endif

/* Up to six, all of which are on their way before any is stored. */
SILT_INLINE void pic_copy_quads(void *to, const void *from, int bytes) {
    pic_quad quads[6];
    SILT_FOR_UP_TO (k, bytes / (int)sizeof(pic_quad), 6)
        quads[k] = ((const pic_quad *)from)[k];
    SILT_FOR_UP_TO (k, bytes / (int)sizeof(pic_quad), 6)
        ((pic_quad *)to)[k] = quads[k];
}

/* `plane` counts through the components, and the words of each. */
SILT_INLINE int64_t *pic_total_at(const pic_mesh *mesh, int64_t entry, int plane) {
    return mesh->totals + 3 * entry * pic_words(mesh) + plane;
}

/* Between steps, the totals may hold three float64 numbers a node for pic_reduce_totals. */
SILT_INLINE void pic_put_in_totals(const pic_mesh *mesh, int64_t entry, int component,
                                   double value) {
    mesh->totals[3 * entry + component] = (int64_t)silt_double_bits(value);
}

#endif
