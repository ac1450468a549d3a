/* Perfectly matched layers outside the grid, in Berenger's split form.
 *
 * They hold only the difference from the fields that the run starts with, so a static field stays.
 * open_walls.c joins them to the grid: it reads their B, and gives them E on the walls. Their B is
 * half a step behind their E, and a conductor closes them.
 *
 * Particles end at the wall. Their current runs on through the layer at c and fades as a wave does,
 * so they leave no charge behind. */
#include "pic/fields/pml.h"

/* The loss rate at a layer's back, in c over the spacing. It rises as the cube of the depth. A
 * higher one reflects more from the layer's cells, and a lower one from its back. */
#define GREATEST_LOSS 2.4

/* Where a node lies along one axis. Index 1 is for the samples that are staggered along it. */
typedef struct layer_place {
    int layer;          /* the cells of the one on its side */
    int half_cells[2];  /* deep in that */
    bool is_last;       /* so those samples lie beyond the wall */
    bool is_conducting; /* so E along it is 0 */
} layer_place;

SILT_INLINE layer_place place_along(const pic_axis *axis, int32_t node) {
    const int below = axis->layers[PIC_BELOW], above = axis->layers[PIC_ABOVE];
    const int32_t past = node - axis->cells;
    layer_place place = {node < 0 ? below : above,
                         {0, 0},
                         pic_is_wall(axis->walls[PIC_ABOVE]) && past == above,
                         pic_on_field_wall(axis, node, PIC_CONDUCTOR)};
    if (place.layer == 0 || (node >= 0 && past < 0))
        return place;
    place.half_cells[0] = 2 * (node < 0 ? -node : past);
    place.half_cells[1] = place.half_cells[0] + (node < 0 ? -1 : 1);
    place.is_conducting = place.half_cells[0] == 2 * place.layer;
    return place;
}

SILT_INLINE bool is_outside(const layer_place places[3], bool electric, int a) {
    return places[a].half_cells[electric] + places[(a + 1) % 3].half_cells[!electric] +
               places[(a + 2) % 3].half_cells[!electric] >
           0;
}

SILT_INLINE bool is_zero(const layer_place places[3], bool electric, int a) {
    const layer_place *b = &places[(a + 1) % 3], *c = &places[(a + 2) % 3];
    return electric ? places[a].is_last || b->is_conducting || c->is_conducting
                    : b->is_last || c->is_last;
}

/* Over a step, a part becomes keeps*itself + gains*(what it would gain without a loss). */
typedef struct layer_loss {
    double keeps, gains;
} layer_loss;

SILT_INLINE layer_loss loss_at(const pic_axis *axis, const layer_place *place, bool staggered) {
    layer_loss loss = {1, 1};
    if (place->half_cells[staggered] == 0)
        return loss;
    const double depth = place->half_cells[staggered], whole = 2.0 * place->layer;
    const double cube = whole * whole * whole;
    loss.gains = cube / (cube + 0.5 * GREATEST_LOSS * axis->light_step * depth * depth * depth);
    loss.keeps = 2 * loss.gains - 1;
    return loss;
}

SILT_INLINE bool is_guard(const pic_mesh *mesh, const int32_t at[3]) {
    bool is = false;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        is |= (at[a] < 0 && mesh->axes[a].walls[PIC_BELOW] == PIC_NEIGHBOUR) ||
              (at[a] == mesh->axes[a].cells && mesh->axes[a].walls[PIC_ABOVE] == PIC_NEIGHBOUR);
    return is;
}

typedef struct layer_update {
    pic_shell shell;
    int64_t nodes;
    const void *j;
} layer_update;

/* E across a layer has no loss, and so needs no part. That place holds the current instead, as what
 * it takes from E in a step. */
SILT_INLINE bool holds_current(const layer_place places[3], int a) {
    return places[a].half_cells[1] > 0 &&
           places[(a + 1) % 3].half_cells[0] + places[(a + 2) % 3].half_cells[0] == 0;
}

/* Moves it outwards along the whole line from a wall's first sample. */
SILT_INLINE void carry_current(const pic_mesh *mesh, const layer_update *with,
                               const int32_t wall[3], layer_place place, int a) {
    const pic_axis *axis = &mesh->axes[a];
    int32_t at[3] = {wall[0], wall[1], wall[2]};
    double behind = mesh->dt / mesh->eps0 * pic_get(mesh, with->j, pic_entry_at(mesh, at), a);
    for (int k = 0; k < place.layer; k++, at[a] += wall[a] < 0 ? -1 : 1) {
        const int64_t own =
            PIC_LAYER_VECTORS * pic_shell_number(&with->shell, at) + PIC_LAYER_E_PART;
        const double was = pic_get(mesh, with->shell.data, own, a);
        place.half_cells[1] = 2 * k;
        const double gains = loss_at(axis, &place, true).gains;
        pic_put(mesh, with->shell.data, own, a,
                k == 0 ? behind : (was + axis->light_step * (behind - was)) * gains / (2 - gains));
        behind = was;
    }
}

/* What a node's update needs to know of its place. */
typedef struct layer_node {
    int64_t number;
    int32_t at[3];
    layer_place places[3];
    layer_loss losses[3];
    pic_layer_link links[3];
} layer_node;

SILT_INLINE layer_node locate_node(const pic_mesh *mesh, const pic_shell *shell, int64_t number,
                                   bool electric) {
    layer_node node;
    node.number = number;
    pic_node_in_shell(shell, number, node.at);
    SILT_UNROLL
    for (int n = 0; n < 3; n++) {
        node.places[n] = place_along(&mesh->axes[n], node.at[n]);
        node.losses[n] = loss_at(&mesh->axes[n], &node.places[n], !electric);
        node.links[n] = pic_layer_link_of(mesh, shell, node.at, number,
                                          electric ? PIC_LAYER_B : PIC_LAYER_E, n);
    }
    return node;
}

SILT_INLINE void advance_node(const pic_mesh *mesh, const layer_update *with,
                              const layer_node *node, bool electric) {
    const pic_shell *shell = &with->shell;
    const int64_t own = PIC_LAYER_VECTORS * node->number + (electric ? PIC_LAYER_E : PIC_LAYER_B);
    const double factor = electric ? mesh->c * mesh->c * mesh->dt : -mesh->dt;
    const int32_t *at = node->at;
    const layer_place *places = node->places;
    const layer_loss *losses = node->losses;
    const pic_layer_link *links = node->links;
    double values[3], parts[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        const bool has_current = electric && holds_current(places, a);
        const double was = pic_get(mesh, shell->data, own, a);
        const double stored = pic_get(mesh, shell->data, own + PIC_LAYER_E_PART, a);
        const bool changes = is_outside(places, electric, a) && !is_zero(places, electric, a);
        values[a] = was;
        parts[a] = stored;
        if (!changes)
            continue;
        const double source = has_current ? stored : 0, part = stored - source;
        const double of_b = losses[b].keeps * part +
                            losses[b].gains * factor * pic_layer_slope(mesh, shell, &links[b], c);
        const double of_c =
            losses[c].keeps * (was - part) -
            losses[c].gains * (factor * pic_layer_slope(mesh, shell, &links[c], b) + source);
        /* An absorbing wall that runs along the layer acts here as it does on the grid. */
        const double damping = electric ? pic_damping(mesh, at, a) : 0;
        values[a] = damping > 0 ? (of_b + of_c - damping * was) / (1 + damping) : of_b + of_c;
        /* Parts that lose alike are not told apart, or a static field would make them drift. */
        parts[a] = has_current                          ? stored
                   : losses[b].gains == losses[c].gains ? 0
                   : losses[b].gains == 1               ? values[a] - of_c
                                                        : of_b;
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        pic_put_checked(mesh, shell->data, own, a, values[a]);
        pic_put(mesh, shell->data, own + PIC_LAYER_E_PART, a, parts[a]);
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        if (!electric && holds_current(places, a) && places[a].half_cells[1] == 1)
            carry_current(mesh, with, at, places[a], a);
}

/* Finding a node's place takes longer than its update. On the CPU an index takes a run of nodes,
 * most of which are like the one before. A GPU's threads take one each, and so read in order. */
enum { CPU_RUN = 64, LAYER_RUN = PIC_HOST ? CPU_RUN : 1 };

/* Whether the next node lies one further along a row outside the grid, and clear of that row's
 * walls. Its neighbours are then the next ones too, as far as they are used. */
SILT_INLINE bool row_goes_on(const pic_mesh *mesh, const layer_place places[3], int32_t along) {
    return places[0].half_cells[0] + places[1].half_cells[0] > 0 && along >= 1 &&
           along < mesh->axes[2].cells - 2;
}

SILT_INLINE void advance_run(const pic_mesh *mesh, const layer_update *with, uint32_t index,
                             bool electric) {
    const int64_t first = (int64_t)index * LAYER_RUN;
    for (int64_t number = first; number < silt_min(first + LAYER_RUN, with->nodes); number++) {
        layer_node node = locate_node(mesh, &with->shell, number, electric);
        if (is_guard(mesh, node.at))
            continue;
        for (;; node.number = ++number, node.at[2]++) {
            advance_node(mesh, with, &node, electric);
            if (number + 1 >= silt_min(first + LAYER_RUN, with->nodes) || LAYER_RUN == 1 ||
                !row_goes_on(mesh, node.places, node.at[2]))
                break;
            SILT_UNROLL
            for (int n = 0; n < 3; n++) {
                node.links[n].own += PIC_LAYER_VECTORS;
                node.links[n].next += PIC_LAYER_VECTORS;
            }
        }
    }
}

PIC_HOT_LOOP(advance_layer_b, layer_update) { advance_run(mesh, with, index, false); }
PIC_HOT_LOOP(advance_layer_e, layer_update) { advance_run(mesh, with, index, true); }

typedef struct layer_shift {
    pic_shell shell;
    int64_t nodes;
    void *shifted;
    int axis;
} layer_shift;

/* What comes from the grid is taken for a wave along the window's axis. */
SILT_INLINE void shift_sample(const pic_mesh *mesh, const layer_shift *with, const int32_t from[3],
                              const layer_place places[3], bool electric, int a, double sample[2]) {
    const int vector = electric ? PIC_LAYER_E : PIC_LAYER_B, b = (a + 1) % 3, c = (a + 2) % 3;
    const int64_t entry = pic_entry_at(mesh, from);
    const pic_node node = {entry, {from[0], from[1], from[2]}};
    const bool outside = is_outside(places, electric, a);
    if (outside || (electric && (pic_on_layer(&mesh->axes[b], from[b]) ||
                                 pic_on_layer(&mesh->axes[c], from[c]))))
        sample[0] = pic_layer_get(mesh, &with->shell, from, vector, a);
    else
        sample[0] = electric ? pic_get(mesh, mesh->e, entry, a)
                             : pic_get(mesh, mesh->b, entry, a) +
                                   0.5 * mesh->dt * pic_curl(mesh, mesh->e, &node, a, 1);
    sample[1] = outside ? pic_layer_get(mesh, &with->shell, from, vector + PIC_LAYER_E_PART, a)
                : b == with->axis ? sample[0]
                                  : 0;
}

/* Gives how many nodes it has shifted, which may be more of the same row, up to `end`. */
SILT_INLINE int64_t shift_nodes(const pic_mesh *mesh, const layer_shift *with, int64_t number,
                                int64_t end) {
    int32_t from[3];
    layer_place here[3], there[3];
    bool is_deep = false, is_at_front = false, is_at_edge = false;
    pic_node_in_shell(&with->shell, number, from);
    if (is_guard(mesh, from))
        return 1;
    SILT_UNROLL
    for (int n = 0; n < 3; n++) {
        here[n] = place_along(&mesh->axes[n], from[n]);
        from[n] += n == with->axis;
        there[n] = place_along(&mesh->axes[n], from[n]);
        is_deep |= there[n].half_cells[0] > 0;
        is_at_front |= n == with->axis && here[n].is_last;
        is_at_edge |=
            n == with->axis && (here[n].is_conducting ||
                                (here[n].half_cells[0] == 0) != (there[n].half_cells[0] == 0));
    }
    if (is_deep && !is_at_front && !is_at_edge) { /* as most nodes are */
        const int64_t source = pic_shell_number(&with->shell, from);
        const int bytes = 3 * PIC_LAYER_VECTORS * pic_real_size(mesh);
        const int64_t count = LAYER_RUN > 1 && row_goes_on(mesh, here, from[2] - 1) &&
                                      row_goes_on(mesh, there, from[2])
                                  ? silt_min(end - number, mesh->axes[2].cells - 2 - from[2])
                                  : 1;
        for (int64_t k = 0; k < count; k++)
            pic_copy_quads((char *)with->shifted + (number + k) * bytes,
                           (const char *)with->shell.data + (source + k) * bytes, bytes);
        return count;
    }
    SILT_UNROLL
    for (int k = 0; k < 6; k++) {
        const int64_t to = PIC_LAYER_VECTORS * number + (k < 3 ? PIC_LAYER_E : PIC_LAYER_B);
        double sample[2] = {0, 0};
        if (!is_at_front && !is_zero(here, k < 3, k % 3) && !is_zero(there, k < 3, k % 3))
            shift_sample(mesh, with, from, there, k < 3, k % 3, sample);
        if (k < 3 && holds_current(here, k) != holds_current(there, k))
            sample[1] = 0;
        pic_put(mesh, with->shifted, to, k % 3, sample[0]);
        pic_put(mesh, with->shifted, to + PIC_LAYER_E_PART, k % 3, sample[1]);
    }
    return 1;
}

PIC_HOT_LOOP(shift_layer, layer_shift) {
    const int64_t first = (int64_t)index * LAYER_RUN,
                  end = silt_min(first + LAYER_RUN, with->nodes);
    for (int64_t number = first; number < end;)
        number += shift_nodes(mesh, with, number, end);
}

#if PIC_HOST

static pic_range runs_over(const pic_simulation *simulation, int64_t nodes) {
    const int run = simulation->device.gpu ? 1 : CPU_RUN;
    return (pic_range){(uint32_t)silt_divide_up(nodes, run), NULL, PIC_LAYER_VECTORS * run};
}

bool pic_has_layers(const pic_setup *setup) {
    bool has = false;
    for (int a = 0; a < setup->grid.dimensions; a++)
        has |= setup->layers[a][PIC_BELOW] > 0 || setup->layers[a][PIC_ABOVE] > 0;
    return has;
}

static pic_shell shell_of(const pic_axis axes[3]) {
    pic_shell shell = {0};
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &axes[a];
        const int below = axis->layers[PIC_BELOW], above = axis->layers[PIC_ABOVE];
        const int32_t end = axis->nodes + above + (axis->walls[PIC_ABOVE] == PIC_NEIGHBOUR);
        shell.first[a] = -below - (axis->walls[PIC_BELOW] == PIC_NEIGHBOUR);
        shell.extents[a] = end - shell.first[a];
        shell.hole_first[a] = below > 0 ? 1 : shell.first[a];
        shell.hole_extents[a] = (above > 0 ? axis->cells : end) - shell.hole_first[a];
    }
    return shell;
}

static size_t node_bytes(const pic_simulation *simulation) {
    return (size_t)PIC_LAYER_VECTORS * 3 * (size_t)pic_real_size(&simulation->mesh);
}

bool pic_lay_out_layers(pic_simulation *simulation, silt_arena *arena) {
    simulation->layer = shell_of(simulation->mesh.axes);
    const int64_t nodes = pic_shell_nodes(&simulation->layer);
    const size_t size = node_bytes(simulation);
    simulation->layer.data = silt_arena_take(arena, nodes, size);
    simulation->spare_layer =
        silt_arena_take(arena, pic_has_window(&simulation->setup) ? nodes : 0, size);
    return nodes <= UINT32_MAX ||
           STOP(simulation->ctx, SILT_ERROR_TOO_LARGE,
                "fields.pml_cells: the matched layers are too large; they may have 2^32 nodes");
}

pic_shell pic_all_layers(const pic_simulation *simulation) {
    const pic_mesh whole = pic_mesh_of(simulation, -1, (row_range){0, 0});
    return shell_of(whole.axes);
}

pic_array pic_own_layers(const pic_simulation *simulation) {
    pic_array own = {simulation->layer, node_bytes(simulation)};
    for (int a = 0; a < 3; a++) {
        own.nodes.first[a] += simulation->mesh.axes[a].first;
        own.nodes.hole_first[a] += simulation->mesh.axes[a].first;
    }
    return own;
}

/* The nodes that this rank saves, or with `before` those of the ranks below it. */
static pic_shell saved_layers(const pic_simulation *simulation, bool before) {
    const int a = pic_first_axis(simulation);
    const row_range own = pic_nodes_of_slab(simulation, a, pic_even_slab(&simulation->setup));
    return pic_shell_within(pic_all_layers(simulation), a,
                            before ? (row_range){-INT32_MAX, own.first + INT32_MAX} : own);
}

pic_words_held pic_layer_words(const pic_simulation *simulation) {
    if (!simulation->layer.data)
        return (pic_words_held){0};
    const int64_t words = (int64_t)(node_bytes(simulation) / sizeof(uint64_t));
    const pic_shell all = pic_all_layers(simulation), before = saved_layers(simulation, true),
                    own = saved_layers(simulation, false);
    return (pic_words_held){pic_shell_nodes(&all) * words,
                            {pic_shell_nodes(&before) * words, pic_shell_nodes(&own) * words}};
}

bool pic_copy_layers(pic_simulation *simulation, uint64_t *held, bool restores) {
    const pic_array own = pic_own_layers(simulation);
    pic_array saved = {saved_layers(simulation, false), own.node_bytes};
    const int64_t nodes = pic_shell_nodes(&saved.nodes);
    const size_t bytes = (size_t)nodes * own.node_bytes;
    saved.nodes.data = simulation->is_cut ? device_allocate(simulation->ctx, &simulation->device,
                                                            nodes, own.node_bytes)
                                          : own.nodes.data;
    return saved.nodes.data && (!restores || pic_copy(simulation, saved.nodes.data, held, bytes)) &&
           pic_copy_evenly(simulation, pic_all_layers(simulation), own, saved, restores) &&
           (restores || pic_copy(simulation, held, saved.nodes.data, bytes));
}

static bool exchange_planes(pic_simulation *simulation) {
    return pic_exchange_halo(simulation, (pic_halo){pic_own_layers(simulation), {1, 1}, false});
}

bool pic_shift_layers(pic_simulation *simulation, int axis) {
    const layer_shift shift = {simulation->layer, pic_shell_nodes(&simulation->layer),
                               simulation->spare_layer, axis};
    TRY(exchange_planes(simulation) &&
        shift_layer(simulation, runs_over(simulation, shift.nodes), shift));
    simulation->spare_layer = simulation->layer.data;
    simulation->layer.data = shift.shifted;
    return true;
}

static bool advance(pic_simulation *simulation) {
    const layer_update update = {simulation->layer, pic_shell_nodes(&simulation->layer),
                                 pic_field_named(simulation, "J")->data};
    const pic_range nodes = runs_over(simulation, update.nodes);
    return pic_finish_current(simulation) && exchange_planes(simulation) &&
           advance_layer_b(simulation, nodes, update) && exchange_planes(simulation) &&
           advance_layer_e(simulation, nodes, update);
}

const pic_stage PIC_MATCHED_LAYERS = {
    .name = "layers", .applies = pic_has_layers, .advance = advance};

#endif
