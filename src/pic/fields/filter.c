/* The binomial filter: passes of (1/4, 1/2, 1/4) along each axis, over J and rho.
 *
 * A pass moves charge between neighbouring nodes, and changes J by the current that does so.
 * Gauss's law therefore holds for the filtered rho. A node on a wall also holds the wall's own
 * charge, so nothing moves to or from it. */
#include "pic/loop.h"

typedef struct filter_pass {
    const void *from;
    void *to;
    bool along[3];
} filter_pass;

/* Whether the filter links that node to the one above. */
SILT_INLINE bool links_upwards(const pic_axis *axis, int32_t node) {
    return !(node <= 0 && pic_is_wall(axis->walls[PIC_BELOW])) &&
           !(node >= axis->cells - 1 && pic_is_wall(axis->walls[PIC_ABOVE]));
}

/* For the sample below, the sample itself and the one above. */
typedef struct filter_taps {
    double weights[3];
    int64_t offsets[3];
} filter_taps;

SILT_INLINE filter_taps taps_along(const pic_axis *axis, int32_t node, bool filters,
                                   bool staggered) {
    const int64_t period = axis->walls[PIC_BELOW] == PIC_PERIODIC ? axis->cells : 0;
    const double above = filters && links_upwards(axis, node) ? 0.25 : 0;
    const double below = filters && links_upwards(axis, node - !staggered) ? 0.25 : 0;
    const filter_taps taps = {
        {below, 1 - below - above, above},
        {below > 0 ? ((node == 0 ? period : 0) - 1) * axis->stride : 0, 0,
         above > 0 ? (1 - (node == axis->cells - 1 ? period : 0)) * axis->stride : 0}};
    return taps;
}

enum { RUN = 8 };

/* An index takes a run of nodes along the outermost axis, unless that is the only one. The sums
 * across it then each serve three nodes. */
SILT_INLINE pic_axis axis_of_runs(const pic_mesh *mesh, bool across) {
    if ((mesh->dimensions == 2) != across)
        return mesh->axes[1];
    return mesh->axes[0];
}

SILT_INLINE int32_t runs_along(const pic_axis *axis) {
    return (pic_current_nodes_along(axis) + RUN - 1) / RUN;
}

/* Past a wall, where it has no weight, that is the nearest node. */
SILT_INLINE int32_t node_to_read(const pic_axis *axis, int32_t node) {
    const int32_t least =
        axis->walls[PIC_BELOW] == PIC_NEIGHBOUR ? -1 : -(axis->layers[PIC_BELOW] > 0);
    if (axis->walls[PIC_BELOW] == PIC_PERIODIC)
        return node < 0 ? axis->cells - 1 : node >= axis->cells ? 0 : node;
    return node < least ? least : silt_min32(node, axis->cells);
}

SILT_INLINE void filter_run(const pic_mesh *mesh, const filter_pass *pass, uint32_t index,
                            bool vector) {
    const int numbers = vector ? 3 : 1, outer = mesh->dimensions == 2;
    const int component = vector ? (int)(index % 3) : -1, offset = vector ? component : 0;
    const pic_axis run = axis_of_runs(mesh, false), middle = axis_of_runs(mesh, true);
    const pic_axis *last = &mesh->axes[2];
    const bool along_run = outer ? pass->along[1] : pass->along[0];
    int32_t at[3];
    pic_unravel(index / (uint32_t)numbers, pic_current_nodes_along(&middle),
                pic_current_nodes_along(last), at);
    at[0] = at[0] * RUN - (run.layers[PIC_BELOW] > 0);
    at[1] -= middle.layers[PIC_BELOW] > 0;
    at[2] -= last->layers[PIC_BELOW] > 0;
    const filter_taps rows =
        taps_along(&middle, at[1], !outer && pass->along[1], component == 1 - outer);
    const filter_taps columns = taps_along(last, at[2], pass->along[2], component == 2);
    const int64_t column = mesh->origin + at[1] * middle.stride + at[2];
    const int length = silt_min32(RUN, run.nodes - at[0]);
    double sums[RUN + 2];
    SILT_UNROLL
    for (int i = 0; i < RUN + 2; i++) {
        const int64_t entry = column + node_to_read(&run, at[0] + i - 1) * run.stride;
        sums[i] = 0;
        if (i > length + along_run || (i == 0 && !along_run))
            continue;
        SILT_UNROLL
        for (int j = 0; j < 3; j++) {
            double line = 0;
            if (j != 1 && (outer || !pass->along[1]))
                continue;
            SILT_UNROLL
            for (int k = 0; k < 3; k++) {
                const int64_t from = entry + rows.offsets[j] + columns.offsets[k];
                line += columns.weights[k] * (vector ? pic_get(mesh, pass->from, from, offset)
                                                     : ((const double *)pass->from)[from]);
            }
            sums[i] += rows.weights[j] * line;
        }
    }
    SILT_FOR_UP_TO (i, length, RUN) {
        const filter_taps taps = taps_along(&run, at[0] + i, along_run, component == outer);
        const int64_t entry = column + (at[0] + i) * run.stride;
        double sum = 0;
        SILT_UNROLL
        for (int k = 0; k < 3; k++)
            sum += taps.weights[k] > 0 ? taps.weights[k] * sums[i + k] : 0;
        if (vector)
            pic_put(mesh, pass->to, entry, offset, sum);
        else
            ((double *)pass->to)[entry] = sum;
    }
}

PIC_HOT_LOOP(filter_vectors, filter_pass) { filter_run(mesh, with, index, true); }
PIC_LOOP(filter_scalars, filter_pass) { filter_run(mesh, with, index, false); }

#if PIC_HOST

bool pic_has_filter(const pic_setup *setup) {
    return setup->filter[0] > 0 || setup->filter[1] > 0 || setup->filter[2] > 0;
}

/* Gives false if no axis has a pass with that number. */
static bool choose_axes(const pic_simulation *simulation, int number, filter_pass *pass) {
    const int lacking = pic_slab_axis(simulation);
    for (int a = lacking; a < 3; a++)
        pass->along[a] = number < simulation->setup.filter[a - lacking];
    return pass->along[0] || pass->along[1] || pass->along[2];
}

static pic_range runs_of(const pic_simulation *simulation, int numbers) {
    const pic_axis run = axis_of_runs(&simulation->mesh, false);
    const uint32_t across =
        pic_current_nodes(simulation).count / (uint32_t)pic_current_nodes_along(&run);
    return (pic_range){across * (uint32_t)(runs_along(&run) * numbers), NULL, RUN};
}

bool pic_filter_scalar(pic_simulation *simulation, double *scalar) {
    const size_t bytes = (size_t)simulation->entries * sizeof *scalar;
    filter_pass pass = {.from = scalar, .to = simulation->mesh.totals};
    for (int number = 0; choose_axes(simulation, number, &pass); number++)
        TRY((!pass.along[pic_slab_axis(simulation)] ||
             pic_exchange_halos(simulation, &(pic_field){.data = scalar})) &&
            filter_scalars(simulation, runs_of(simulation, 1), pass) &&
            pic_add_scalars(simulation, scalar, NULL, 1, pass.to) &&
            pic_clear(simulation, pass.to, bytes));
    return true;
}

/* rho is filtered as it is collected. Without a species that moves, J is 0. */
static bool advance(pic_simulation *simulation) {
    const pic_field *current = pic_field_named(simulation, "J");
    filter_pass pass = {0};
    TRY(pic_finish_current(simulation));
    for (int number = 0; simulation->mesh.staggered && choose_axes(simulation, number, &pass);
         number++) {
        pass.from = current->data;
        pass.to = pic_field_named(simulation, "spare")->data;
        TRY((!pass.along[pic_slab_axis(simulation)] || pic_exchange_halos(simulation, current)) &&
            filter_vectors(simulation, runs_of(simulation, 3), pass));
        pic_swap_fields(simulation, "J", "spare");
    }
    return true;
}

static const pic_field FIELDS[] = {{.name = "one rho"}, {.name = "spare", .vector = true}, {0}};

const pic_stage PIC_FILTER = {
    .name = "filter", .applies = pic_has_filter, .fields = FIELDS, .advance = advance};

#endif
