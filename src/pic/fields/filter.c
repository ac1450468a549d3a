/* The binomial filter: passes of (1/4, 1/2, 1/4) along each axis, over J and rho.
 *
 * A pass moves charge between neighbouring nodes, and changes J by the current that does so.
 * Gauss's law therefore holds for the filtered rho. A node on a wall also holds the wall's own
 * charge, so nothing moves to or from it. */
#include "pic/fields/yee.h"

typedef struct filter_pass {
    const void *from;
    void *to;
    bool along[3];
    int run;
} filter_pass;

/* Whether the filter links that node to the one above. */
SILT_INLINE bool links_upwards(const pic_axis *axis, int32_t node) {
    return !(node <= 0 && pic_is_wall(axis->walls[PIC_BELOW])) &&
           !(node >= axis->cells - 1 && pic_is_wall(axis->walls[PIC_ABOVE]));
}

/* The weights of the sample below, the sample itself and the one above. */
typedef struct filter_taps {
    double weights[2][3]; /* the second for samples that are staggered along the axis */
} filter_taps;

SILT_INLINE filter_taps taps_along(const pic_axis *axis, int32_t node, bool filters) {
    const double above = filters && links_upwards(axis, node) ? 0.25 : 0;
    const double below = filters && links_upwards(axis, node - 1) ? 0.25 : 0;
    const filter_taps taps = {{{below, 1 - below - above, above}, {above, 1 - 2 * above, above}}};
    return taps;
}

/* An index takes a run of nodes along the outermost axis, unless that is the only one. The sums
 * across it then each serve three nodes. */
SILT_INLINE pic_axis axis_of_runs(const pic_mesh *mesh, bool across) {
    if ((mesh->dimensions == 2) != across)
        return mesh->axes[1];
    return mesh->axes[0];
}

/* Past a wall, where it has no weight, that is the nearest node. */
SILT_INLINE int32_t node_to_read(const pic_axis *axis, int32_t node) {
    const int32_t least =
        axis->walls[PIC_BELOW] == PIC_NEIGHBOUR ? -1 : -(axis->layers[PIC_BELOW] > 0);
    if (axis->walls[PIC_BELOW] == PIC_PERIODIC)
        return node < 0 ? axis->cells - 1 : node >= axis->cells ? 0 : node;
    return node < least ? least : silt_min32(node, axis->cells);
}

/* The nodes across a run that are filtered together. */
typedef struct filter_plane {
    filter_taps rows, columns;
    int64_t row_offsets[3], column_offsets[3];
    bool has_rows;
} filter_plane;

SILT_INLINE void filter_across(const pic_mesh *mesh, const void *from, const filter_plane *plane,
                               int64_t entry, bool vector, double sums[3]) {
    sums[0] = sums[1] = sums[2] = 0;
    SILT_UNROLL
    for (int j = 0; j < 3; j++) {
        if (j != 1 && !plane->has_rows)
            continue;
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            if (!vector && a > 0)
                continue;
            double line = 0;
            SILT_UNROLL
            for (int k = 0; k < 3; k++) {
                const int64_t at = entry + plane->row_offsets[j] + plane->column_offsets[k];
                line += plane->columns.weights[vector && a == 2][k] *
                        (vector ? pic_get(mesh, from, at, a) : ((const double *)from)[at]);
            }
            sums[a] += plane->rows.weights[vector && a == 1][j] * line;
        }
    }
}

SILT_INLINE void filter_run(const pic_mesh *mesh, const filter_pass *pass, uint32_t index,
                            bool vector) {
    const int outer = mesh->dimensions == 2;
    const pic_axis run = axis_of_runs(mesh, false), middle = axis_of_runs(mesh, true);
    const pic_axis *last = &mesh->axes[2];
    const bool along_run = outer ? pass->along[1] : pass->along[0];
    int32_t at[3];
    pic_unravel(index, pic_current_nodes_along(&middle), pic_current_nodes_along(last), at);
    at[0] = at[0] * pass->run - (run.layers[PIC_BELOW] > 0);
    at[1] -= middle.layers[PIC_BELOW] > 0;
    at[2] -= last->layers[PIC_BELOW] > 0;
    filter_plane plane;
    plane.has_rows = !outer && pass->along[1];
    plane.rows = taps_along(&middle, at[1], plane.has_rows);
    plane.columns = taps_along(last, at[2], pass->along[2]);
    SILT_UNROLL
    for (int k = 0; k < 3; k++) {
        plane.row_offsets[k] = node_to_read(&middle, at[1] + k - 1) * middle.stride;
        plane.column_offsets[k] = node_to_read(last, at[2] + (pass->along[2] ? k - 1 : 0));
    }
    const int32_t end = silt_min32(at[0] + pass->run, run.nodes);
    double sums[3][3] = {{0}};
    SILT_ROLLED
    for (int32_t ahead = at[0] - along_run; ahead < end + along_run; ahead++) {
        const int32_t node = ahead - along_run;
        filter_across(mesh, pass->from, &plane,
                      mesh->origin + node_to_read(&run, ahead) * run.stride, vector, sums[2]);
        const filter_taps taps = taps_along(&run, node, true);
        const int64_t entry = mesh->origin + node * run.stride + at[1] * middle.stride + at[2];
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            if (!vector && a > 0)
                continue;
            double sum = 0;
            SILT_UNROLL
            for (int k = 0; k < 3; k++)
                sum +=
                    (vector && a == outer ? taps.weights[1][k] : taps.weights[0][k]) * sums[k][a];
            if (node >= at[0] && vector)
                pic_put(mesh, pass->to, entry, a, along_run ? sum : sums[2][a]);
            else if (node >= at[0])
                ((double *)pass->to)[entry] = along_run ? sum : sums[2][a];
            sums[0][a] = sums[1][a];
            sums[1][a] = sums[2][a];
        }
    }
}

PIC_HOT_LOOP(filter_vectors, filter_pass) { filter_run(mesh, with, index, true); }
PIC_LOOP(filter_scalars, filter_pass) { filter_run(mesh, with, index, false); }

/* ---- Along a cylindrical grid's r. A pass adds a quarter of the transverse Laplacian, in cells,
 * so a density or a flow that is uniform stays so across the axis. Modes above 1 are smoothed along
 * theta only as much as mode 1, or they would grow near the axis. ---- */

SILT_INLINE pic_node node_from(const pic_mesh *mesh, pic_node node, int further) {
    node.at[1] += further;
    node.entry += further * mesh->axes[1].stride;
    return node;
}

SILT_INLINE double link_outwards(const pic_mesh *mesh, int32_t node) {
    const pic_axis *axis = &mesh->axes[1];
    return node + axis->first < 0 ||
                   (node >= axis->cells - 1 && pic_is_wall(axis->walls[PIC_ABOVE]))
               ? 0
               : 0.25;
}

SILT_INLINE double link_round_axis(const pic_mesh *mesh, const pic_node *node) {
    return node->at[0] == 0 || pic_on_any_wall(&mesh->axes[1], node->at[1])
               ? 0
               : 0.25 * pic_ring_at(mesh, node, 0)->inverse_radius;
}

SILT_INLINE double smoothed_density(const pic_mesh *mesh, const pic_node *node, double inner,
                                    double own, double outer) {
    const pic_ring *ring = pic_ring_at(mesh, node, 0);
    return own + ring->inverse_areas[2] *
                     (link_outwards(mesh, node->at[1]) * ring->areas[1] * (outer - own) -
                      link_outwards(mesh, node->at[1] - 1) * pic_ring_at(mesh, node, -1)->areas[1] *
                          (own - inner) -
                      link_round_axis(mesh, node) * ring->areas[0] * own);
}

/* The curl that a pass smooths away, on the face above a node. Next to the axis, taking all of it
 * would overshoot. */
SILT_INLINE double eddy_at(const pic_mesh *mesh, const void *current, pic_node node) {
    const double link = link_outwards(mesh, node.at[1]), mode = pic_mode_of(node.at[0]);
    const pic_ring *ring = pic_ring_at(mesh, &node, 0);
    return link == 0
               ? 0
               : link * fmin(ring->inverse_face_radius, mode > 0 ? 1.0 : 2.0) *
                     (pic_rise_of_circulation(mesh, current, &node, 0) -
                      pic_derivative_by_angle(mesh, current, &node, 1) / fmax(mode * mode, 1.0));
}

PIC_HOT_LOOP(filter_vectors_radially, filter_pass) {
    const pic_node node = pic_node_of(mesh, index), outer = node_from(mesh, node, 1);
    const pic_node inner = node_from(mesh, node, -1);
    const pic_partner other = pic_partner_of(mesh, &node);
    const pic_node partner = {
        node.entry + other.offset,
        {node.at[0] + (other.rate > 0) - (other.rate < 0), node.at[1], node.at[2]}};
    const pic_ring *ring = pic_ring_at(mesh, &node, 0);
    const void *from = with->from;
    const double link = link_outwards(mesh, node.at[1]);
    double around =
        (eddy_at(mesh, from, node) - eddy_at(mesh, from, inner)) * ring->inverse_areas[0];
    double outwards = link == 0 ? 0
                                : link * (pic_transverse_divergence(mesh, from, &outer) -
                                          pic_transverse_divergence(mesh, from, &node));
    if (node.at[0] > 0) {
        around += link_round_axis(mesh, &node) * pic_transverse_divergence(mesh, from, &partner) /
                  other.rate;
        outwards -= other.rate * eddy_at(mesh, from, partner) * ring->inverse_areas[1];
    }
    const double smoothed[3] = {
        pic_get(mesh, from, node.entry, 0) + around, pic_get(mesh, from, node.entry, 1) + outwards,
        smoothed_density(mesh, &node, pic_get(mesh, from, inner.entry, 2),
                         pic_get(mesh, from, node.entry, 2), pic_get(mesh, from, outer.entry, 2))};
    pic_put_vector(mesh, with->to, node.entry, smoothed);
}

PIC_LOOP(filter_scalars_radially, filter_pass) {
    const pic_node node = pic_node_of(mesh, index);
    const double *own = (const double *)with->from + node.entry;
    const int64_t stride = mesh->axes[1].stride;
    ((double *)with->to)[node.entry] =
        smoothed_density(mesh, &node, own[-stride], *own, own[stride]);
}

#if PIC_HOST

bool pic_has_filter(const pic_setup *setup) {
    return setup->filter[0] > 0 || setup->filter[1] > 0 || setup->filter[2] > 0;
}

/* Gives false if no axis has a pass with that number. A cylindrical grid takes those along r first.
 */
static bool choose_axes(const pic_simulation *simulation, int number, filter_pass *pass) {
    const int lacking = pic_first_axis(simulation);
    for (int a = lacking; a < 3; a++)
        pass->along[a] = number < simulation->setup.filter[a - lacking];
    if (simulation->mesh.cylindrical)
        pass->along[2] =
            !pass->along[1] && number < simulation->setup.filter[0] + simulation->setup.filter[1];
    return pass->along[0] || pass->along[1] || pass->along[2];
}

/* A CPU's prefetcher follows only so many planes. */
static int run_length(const pic_simulation *simulation) { return simulation->device.gpu ? 16 : 4; }

static pic_range runs_of(const pic_simulation *simulation) {
    const pic_axis axis = axis_of_runs(&simulation->mesh, false);
    const int32_t along = pic_current_nodes_along(&axis), length = run_length(simulation);
    const uint32_t across = pic_current_nodes(simulation).count / (uint32_t)along;
    return (pic_range){across * (uint32_t)silt_divide_up(along, length), NULL, length};
}

static bool crosses_slabs(const pic_simulation *simulation, const filter_pass *pass) {
    return simulation->is_cut && pass->along[simulation->cuts.axis];
}

static bool take_pass(pic_simulation *simulation, filter_pass pass, bool vector) {
    if (simulation->mesh.cylindrical && pass.along[1])
        return (vector ? filter_vectors_radially
                       : filter_scalars_radially)(simulation, pic_nodes(simulation), pass);
    return (vector ? filter_vectors : filter_scalars)(simulation, runs_of(simulation), pass);
}

bool pic_filter_scalar(pic_simulation *simulation, double *scalar) {
    const size_t bytes = (size_t)simulation->entries * sizeof *scalar;
    filter_pass pass = {
        .from = scalar, .to = simulation->mesh.totals, .run = run_length(simulation)};
    for (int number = 0; choose_axes(simulation, number, &pass); number++)
        TRY((!crosses_slabs(simulation, &pass) ||
             pic_exchange_planes(simulation, &(pic_field){.data = scalar})) &&
            take_pass(simulation, pass, false) &&
            pic_add_scalars(simulation, scalar, NULL, 1, pass.to) &&
            pic_clear(simulation, pass.to, bytes));
    return true;
}

/* rho is filtered as it is collected. Without a species that moves, J is 0. */
static bool advance(pic_simulation *simulation) {
    const pic_field *current = pic_field_named(simulation, "J");
    filter_pass pass = {.run = run_length(simulation)};
    TRY(pic_finish_current(simulation));
    for (int number = 0; simulation->mesh.staggered && choose_axes(simulation, number, &pass);
         number++) {
        pass.from = current->data;
        pass.to = pic_field_named(simulation, "spare")->data;
        TRY((!crosses_slabs(simulation, &pass) || pic_exchange_planes(simulation, current)) &&
            take_pass(simulation, pass, true));
        pic_swap_fields(simulation, "J", "spare");
    }
    return true;
}

static const pic_field FIELDS[] = {{.name = "one rho", .is_scratch = true},
                                   {.name = "spare", .is_scratch = true, .vector = true},
                                   {0}};

const pic_stage PIC_FILTER = {
    .name = "filter", .applies = pic_has_filter, .fields = FIELDS, .advance = advance};

#endif
