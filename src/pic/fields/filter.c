/* The binomial filter: passes of (1/4, 1/2, 1/4) along each axis, over J and rho.
 *
 * A pass moves charge between neighbouring nodes, and changes J by the current that does so.
 * Gauss's law therefore holds for the filtered rho. A node on a wall also holds the wall's own
 * charge, so nothing moves to or from it. */
#include "pic/loop.h"

typedef struct filter_pass {
    void *data;
    bool vector;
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

/* A scalar has no component (-1). */
SILT_INLINE double filtered(const pic_mesh *mesh, const filter_pass *pass, const pic_node *node,
                            int component) {
    filter_taps taps[3];
    double sum = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        taps[a] = taps_along(&mesh->axes[a], node->at[a], pass->along[a], a == component);
    SILT_UNROLL
    for (int line = 0; line < 9; line++) {
        const int64_t entry = node->entry + taps[0].offsets[line / 3] + taps[1].offsets[line % 3];
        double along = 0;
        if ((line / 3 != 1 && !pass->along[0]) || (line % 3 != 1 && !pass->along[1]))
            continue;
        SILT_UNROLL
        for (int k = 0; k < 3; k++)
            along +=
                taps[2].weights[k] *
                (component < 0 ? ((const double *)pass->data)[entry + taps[2].offsets[k]]
                               : pic_get(mesh, pass->data, entry + taps[2].offsets[k], component));
        sum += taps[0].weights[line / 3] * taps[1].weights[line % 3] * along;
    }
    return sum;
}

PIC_LOOP(filter_into_totals, filter_pass) {
    const pic_node node = pic_current_node_of(mesh, index);
    if (!with->vector) {
        pic_put_in_totals(mesh, node.entry, 0, filtered(mesh, with, &node, -1));
        return;
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        pic_put_in_totals(mesh, node.entry, a, filtered(mesh, with, &node, a));
}

PIC_LOOP(take_filtered, filter_pass) {
    const int64_t entry = pic_current_node_of(mesh, index).entry;
    SILT_FOR_UP_TO (a, with->vector ? 3 : 1, 3) {
        const double value = silt_bits_double((uint64_t)mesh->totals[3 * entry + a]);
        mesh->totals[3 * entry + a] = 0;
        if (with->vector)
            pic_put(mesh, with->data, entry, a, value);
        else
            ((double *)with->data)[entry] = value;
    }
}

#if PIC_HOST

bool pic_has_filter(const pic_setup *setup) {
    return setup->filter[0] > 0 || setup->filter[1] > 0 || setup->filter[2] > 0;
}

bool pic_filter(pic_simulation *simulation, const pic_field *field) {
    const int lacking = pic_slab_axis(simulation);
    const pic_range nodes = pic_current_nodes(simulation);
    for (int done = 0;; done++) {
        filter_pass pass = {.data = field->data, .vector = field->vector};
        for (int a = lacking; a < 3; a++)
            pass.along[a] = done < simulation->setup.filter[a - lacking];
        if (!pass.along[0] && !pass.along[1] && !pass.along[2])
            return true;
        TRY((!pass.along[lacking] || pic_exchange_halos(simulation, field)) &&
            filter_into_totals(simulation, nodes, pass) && take_filtered(simulation, nodes, pass));
    }
}

/* rho is filtered as it is collected. Without a species that moves, J is 0. */
static bool advance(pic_simulation *simulation) {
    return !simulation->mesh.staggered || pic_filter(simulation, pic_field_named(simulation, "J"));
}

static const pic_field FIELDS[] = {{.name = "one rho"}, {0}};

const pic_stage PIC_FILTER = {.applies = pic_has_filter, .fields = FIELDS, .advance = advance};

#endif
