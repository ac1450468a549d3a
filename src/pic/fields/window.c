/* The moving window. The grid moves up one axis by whole cells: fields and particles shift down a
 * cell, the last cell is dropped, and the first is filled by particles/inject.c.
 *
 * Plasma arrives without a field, and the ends cut through clouds. So Gauss's law is not checked
 * near them, and a node that leaves the front takes what it then lacks as its background. */
#include "pic/fields/pml.h"

/* Along the window's axis: the nodes of the whole grid that are clear of its ends. */
typedef struct settled_nodes {
    int axis;
    int32_t first, last;
} settled_nodes;

SILT_INLINE bool is_settled(const pic_mesh *mesh, const settled_nodes *settled,
                            const pic_node *node) {
    bool inside = true;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int32_t whole = mesh->axes[a].first + node->at[a];
        inside &= a != settled->axis || (whole >= settled->first && whole <= settled->last);
    }
    return inside;
}

typedef struct field_shift {
    const void *from;
    void *to;
    settled_nodes settled;
    bool axial;
    pic_shell layer; /* that the front cell comes from, if it has data */
    bool repeats;    /* or else a wave goes on as its guard cells have it; or else it is empty */
} field_shift;

SILT_INLINE double from_layer(const pic_mesh *mesh, const field_shift *with, const int32_t at[3],
                              int a) {
    const int b = (a + 1) % 3, c = (a + 2) % 3;
    bool exists = true;
    SILT_UNROLL
    for (int n = 0; n < 3; n++)
        exists &=
            (n == a) == with->axial || at[n] - (n == with->settled.axis) < mesh->axes[n].cells;
    if (!exists || !with->layer.data)
        return 0;
    if (!with->axial)
        return pic_layer_get(mesh, &with->layer, at, PIC_LAYER_E, a);
    const int64_t number = pic_shell_number(&with->layer, at);
    const pic_layer_link along_b =
        pic_layer_link_of(mesh, &with->layer, at, number, PIC_LAYER_E, b);
    const pic_layer_link along_c =
        pic_layer_link_of(mesh, &with->layer, at, number, PIC_LAYER_E, c);
    const double curl = pic_layer_slope(mesh, &with->layer, &along_b, c) -
                        pic_layer_slope(mesh, &with->layer, &along_c, b);
    return pic_layer_get(mesh, &with->layer, at, PIC_LAYER_B, a) - 0.5 * mesh->dt * curl;
}

PIC_HOT_LOOP(shift_vectors, field_shift) {
    const pic_node node = pic_current_node_of(mesh, index);
    const int along = with->settled.axis;
    int32_t from[3], room = 0; /* the cells up to the front wall */
    SILT_UNROLL
    for (int n = 0; n < 3; n++) {
        const pic_axis *axis = &mesh->axes[n];
        from[n] = node.at[n] + (n == along);
        if (n == along)
            room = pic_is_wall(axis->walls[PIC_ABOVE]) ? axis->cells - from[n] : 1;
    }
    const int64_t entry = pic_entry_at(mesh, from);
    double values[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        values[a] = pic_get(mesh, with->from, entry, a);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        if (room < ((a == along) != with->axial) && !(with->repeats && a != along))
            values[a] = from_layer(mesh, with, from, a);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        pic_put(mesh, with->to, node.entry, a, values[a]);
}

PIC_LOOP(shift_background, field_shift) {
    const pic_node node = pic_node_of(mesh, index);
    int64_t entry = node.entry;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        if (a == with->settled.axis && node.at[a] < mesh->axes[a].cells)
            entry += mesh->axes[a].stride;
    const double was = ((const double *)with->from)[entry];
    const bool is_kept = entry != node.entry &&
                         (was == PIC_NEVER_CHECKED || is_settled(mesh, &with->settled, &node));
    ((double *)with->to)[node.entry] = is_kept ? was : PIC_NOT_YET_CHECKED;
}

typedef struct new_background {
    double *background;
    const double *rho;
    settled_nodes settled;
} new_background;

PIC_LOOP(settle_background, new_background) {
    const pic_node node = pic_node_of(mesh, index);
    double *background = with->background + node.entry;
    if (isnan(*background) && is_settled(mesh, &with->settled, &node))
        *background = mesh->eps0 * pic_divergence(mesh, mesh->e, &node, 0) - with->rho[node.entry];
}

#if PIC_HOST

/* It takes a deposit of rho, so it is done only once in so many cells. */
enum { MOST_UNSETTLED_CELLS = 16 };

bool pic_has_window(const pic_setup *setup) { return setup->window.speed > 0; }

int64_t pic_window_cells(const pic_setup *setup, int64_t step) {
    const pic_window *window = &setup->window;
    const silt_axis *along = &setup->grid.axes[window->axis];
    const double distance = fmax((double)step * setup->dt - window->start, 0) * window->speed;
    /* The slack keeps a cell that is due on a step from coming one late. */
    return (int64_t)(distance * (double)along->cells / (along->upper - along->lower) *
                     (1 + 0x1p-44));
}

static int axis_of_window(const pic_simulation *simulation) {
    return pic_first_axis(simulation) + simulation->setup.window.axis;
}

/* A cloud reaches two nodes, and each pass of the filter one more. */
static settled_nodes settled_nodes_of(const pic_simulation *simulation) {
    const int axis = axis_of_window(simulation);
    const int32_t margin = PIC_GUARDS + simulation->setup.filter[simulation->setup.window.axis];
    return (settled_nodes){
        axis, margin, simulation->frame.cells[axis] - pic_injection_depth(simulation) - margin};
}

/* Each field moves into a spare array, which takes its name. rho is out of date, so it serves. */
static bool shift_field(pic_simulation *simulation, const char *name, pic_shell layer,
                        bool repeats) {
    const pic_field *field = pic_field_named(simulation, name);
    const char *spare = field->vector ? "spare" : "rho";
    const field_shift shift = {field->data,
                               pic_field_named(simulation, spare)->data,
                               settled_nodes_of(simulation),
                               field->axial,
                               layer,
                               repeats};
    const bool has_guards = field->data == simulation->mesh.e || field->data == simulation->mesh.b;
    TRY((has_guards || simulation->cuts.axis != axis_of_window(simulation) ||
         pic_exchange_planes(simulation, field)) &&
        (field->vector ? shift_vectors(simulation, pic_current_nodes(simulation), shift)
                       : shift_background(simulation, pic_nodes(simulation), shift)));
    pic_swap_fields(simulation, name, spare);
    return field->vector ||
           pic_clear(simulation, (void *)shift.from, (size_t)simulation->entries * sizeof(double));
}

static bool shift_fields(pic_simulation *simulation) {
    const int axis = axis_of_window(simulation);
    const pic_shell none = {0};
    const pic_shell front =
        simulation->mesh.axes[axis].layers[PIC_ABOVE] > 0 ? simulation->layer : none;
    /* No wave can be ahead of a window that moves at c. */
    const bool repeats =
        simulation->setup.window.speed < simulation->setup.c * (1 - 1e-9) &&
        pic_on_absorber(&simulation->mesh.axes[axis], simulation->mesh.axes[axis].cells);
    simulation->has_rho = false;
    return (!pic_has_layers(&simulation->setup) || pic_shift_layers(simulation, axis)) &&
           shift_field(simulation, "E", front, repeats) &&
           shift_field(simulation, "B", front, repeats) &&
           shift_field(simulation, "J", none, false) &&
           shift_field(simulation, "background", none, false) && pic_fill_e_and_b(simulation);
}

static bool shift_particles(pic_simulation *simulation) {
    const int species_count = simulation->setup.species_count;
    TRY(pic_finish_migration(simulation));
    simulation->mesh.axes[axis_of_window(simulation)].ring_start++;
    for (int species = 0; species < species_count; species++)
        TRY(simulation->populations[species].count == 0 ||
            pic_evict(simulation, species, axis_of_window(simulation)));
    TRY(simulation->cuts.axis == axis_of_window(simulation) ? pic_exchange_particles(simulation)
                                                            : pic_finish_migration(simulation));
    for (int species = 0; species < species_count; species++)
        TRY(pic_inject(simulation, species));
    return true;
}

static bool settle(pic_simulation *simulation) {
    return pic_update_rho(simulation) &&
           settle_background(simulation, pic_nodes(simulation),
                             (new_background){pic_field_named(simulation, "background")->data,
                                              pic_field_named(simulation, "rho")->data,
                                              settled_nodes_of(simulation)});
}

static bool advance(pic_simulation *simulation) {
    const int axis = axis_of_window(simulation);
    const int64_t due = pic_window_cells(&simulation->setup, simulation->step + 1);
    const int64_t every = silt_min(simulation->frame.cells[axis] / 8 + 1, MOST_UNSETTLED_CELLS);
    double *moved = &simulation->mesh.axes[axis].moved;
    while (*moved < (double)due) {
        *moved += 1;
        TRY(shift_fields(simulation) && shift_particles(simulation) &&
            ((int64_t)*moved % every != 0 || settle(simulation)));
    }
    return true;
}

static bool resume(pic_simulation *simulation) {
    simulation->mesh.axes[axis_of_window(simulation)].moved =
        (double)pic_window_cells(&simulation->setup, simulation->step);
    return true;
}

static const pic_field FIELDS[] = {{.name = "spare", .is_scratch = true, .vector = true}, {0}};

const pic_stage PIC_WINDOW = {.name = "window",
                              .applies = pic_has_window,
                              .fields = FIELDS,
                              .advance = advance,
                              .resume = resume};

#endif
