/* Arrays on the grid between ranks: their halos, and moving them from one partition to another.
 * Either way, boxes of nodes are packed, sent and unpacked on the device. */
#include "pic/loop.h"

typedef struct box_copy {
    pic_shell array, box;
    int32_t run; /* the nodes that an index takes, which lie in a row */
    int words;   /* of a node, of 32 bits */
    bool unpacks, folds;
} box_copy;

/* Folding moves integer sums: it leaves zeros behind, and adds them where they arrive. */
PIC_LOOP(copy_box, box_copy) {
    const int64_t number = (int64_t)index * with->run, words = (int64_t)with->run * with->words;
    int32_t at[3];
    pic_node_in_shell(&with->box, number, at);
    uint32_t *held =
        (uint32_t *)with->array.data + pic_shell_number(&with->array, at) * with->words;
    uint32_t *packed = (uint32_t *)with->box.data + number * with->words;
    uint32_t *to = with->unpacks ? held : packed, *from = with->unpacks ? packed : held;
    for (int64_t k = 0; k < words && !with->folds; k++)
        to[k] = from[k];
    for (int64_t k = 0; k < words / 2 && with->folds; k++) {
        ((uint64_t *)to)[k] = (with->unpacks ? ((uint64_t *)to)[k] : 0) + ((uint64_t *)from)[k];
        ((uint64_t *)from)[k] = 0;
    }
}

#if PIC_HOST

/* A cylindrical grid's terms lie between r and z in memory. */
static int axis_in_memory(const pic_mesh *mesh, int a) {
    return mesh->cylindrical && a < 2 ? 1 - a : a;
}

static pic_shell shell_of(const pic_mesh *mesh, int guards) {
    pic_shell shell = {0};
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const int k = axis_in_memory(mesh, a), own = pic_has_axis(mesh, a) ? guards : 0;
        shell.first[k] = shell.hole_first[k] = axis->first - own;
        shell.extents[k] = own > 0 ? axis->cells + 1 + 2 * own : axis->nodes;
    }
    return shell;
}

pic_array pic_array_on(const pic_mesh *mesh, void *data, size_t node_bytes) {
    pic_array made = {shell_of(mesh, PIC_GUARDS), node_bytes};
    made.nodes.data = data;
    return made;
}

pic_shell pic_grid_nodes(const pic_simulation *simulation) {
    const pic_mesh whole = pic_mesh_of(simulation, -1, (row_range){0, 0});
    return shell_of(&whole, 0);
}

static bool copy_boxes(pic_simulation *simulation, const pic_link *link, pic_array array,
                       bool unpacks, bool folds) {
    for (const pic_message *next = link->messages; next < link->messages + link->count; next++) {
        pic_shell box = next->boxes[unpacks];
        const int64_t nodes = pic_shell_nodes(&box);
        const bool takes_rows = !simulation->device.gpu && array.nodes.hole_extents[2] == 0;
        const int32_t run = takes_rows ? box.extents[2] : 1;
        box.data = unpacks ? next->in.data : next->out.data;
        TRY(nodes == 0 ||
            copy_box(simulation, (pic_range){(uint32_t)(nodes / run), NULL, run},
                     (box_copy){array.nodes, box, run, (int)(array.node_bytes / sizeof(uint32_t)),
                                unpacks, folds}));
    }
    return true;
}

/* The lane's messages have their ranks and their boxes. */
static bool send_boxes(pic_simulation *simulation, ranks_lane lane, pic_array from, bool folds) {
    pic_link *link = &simulation->links[lane];
    for (int way = 0; way < 2; way++) {
        size_t bytes = 0;
        for (int k = 0; k < link->count; k++)
            bytes += (size_t)pic_shell_nodes(&link->messages[k].boxes[way]) * from.node_bytes;
        char *place = pic_buffer_room(simulation, way ? &link->in : &link->out, bytes);
        TRY(place);
        for (pic_message *next = link->messages; next < link->messages + link->count; next++) {
            bytes = (size_t)pic_shell_nodes(&next->boxes[way]) * from.node_bytes;
            *(way ? &next->in : &next->out) = (pic_buffer){place, bytes};
            place += bytes;
        }
    }
    return copy_boxes(simulation, link, from, false, folds) && pic_post(simulation, lane);
}

static bool receive_boxes(pic_simulation *simulation, ranks_lane lane, pic_array to, bool folds) {
    return pic_await(simulation, lane) &&
           copy_boxes(simulation, &simulation->links[lane], to, true, folds);
}

/* ---- Halos ---- */

/* The slab's guards on one side, or else its own planes that the neighbour's guards stand for. */
static pic_shell halo_of(const pic_simulation *simulation, const pic_halo *halo, int side,
                         bool own) {
    const pic_axis *axis = &simulation->mesh.axes[simulation->cuts.axis];
    const int64_t face = axis->first + (side == PIC_BELOW ? 0 : axis->cells);
    const row_range planes =
        axis->walls[side] != PIC_NEIGHBOUR ? (row_range){face, 0}
        : (side == PIC_BELOW) == own
            ? (row_range){face, halo->guards[PIC_ABOVE]}
            : (row_range){face - halo->guards[PIC_BELOW], halo->guards[PIC_BELOW]};
    return pic_shell_within(halo->array.nodes,
                            axis_in_memory(&simulation->mesh, simulation->cuts.axis), planes);
}

static ranks_lane lane_of(const pic_halo *halo) { return halo->folds ? RANKS_SUMS : RANKS_FIELDS; }

bool pic_send_halo(pic_simulation *simulation, pic_halo halo) {
    pic_link *link = &simulation->links[lane_of(&halo)];
    if (!simulation->is_cut)
        return true;
    link->count = PIC_SIDES;
    for (int side = 0; side < PIC_SIDES; side++)
        link->messages[side] =
            (pic_message){.to = pic_neighbour(side),
                          .from = pic_neighbour(1 - side),
                          .boxes = {halo_of(simulation, &halo, side, !halo.folds),
                                    halo_of(simulation, &halo, 1 - side, halo.folds)}};
    return send_boxes(simulation, lane_of(&halo), halo.array, halo.folds);
}

bool pic_receive_halo(pic_simulation *simulation, pic_halo halo) {
    return !simulation->is_cut || receive_boxes(simulation, lane_of(&halo), halo.array, halo.folds);
}

bool pic_exchange_halo(pic_simulation *simulation, pic_halo halo) {
    return pic_send_halo(simulation, halo) && pic_receive_halo(simulation, halo);
}

/* ---- From one partition to another ---- */

row_range pic_nodes_of_slab(const pic_simulation *simulation, int axis, row_range cells) {
    const int64_t first = cells.first == 0 ? -INT32_MAX : cells.first;
    const int64_t end = cells.first + cells.count;
    return (row_range){
        first,
        cells.count == 0 ? 0 : (end == simulation->frame.cells[axis] ? INT32_MAX : end) - first};
}

partition pic_node_slabs(const pic_simulation *simulation, partition cells) {
    const partition made = partition_evenly(simulation->ctx, cells.axis, 0);
    for (int rank = 0; rank < ranks_count(); rank++)
        made.slabs[rank] = pic_nodes_of_slab(simulation, cells.axis, cells.slabs[rank]);
    return made;
}

bool pic_redistribute(pic_simulation *simulation, pic_shell nodes, pic_array from, partition former,
                      pic_array to, partition next) {
    pic_link *link = &simulation->links[RANKS_FIELDS];
    const int a = axis_in_memory(&simulation->mesh, former.axis), self = ranks_self();
    const int b = axis_in_memory(&simulation->mesh, next.axis);
    const pic_shell had = pic_shell_within(nodes, a, former.slabs[self]);
    const pic_shell wanted = pic_shell_within(nodes, b, next.slabs[self]);
    link->count = ranks_count();
    for (int rank = 0; rank < ranks_count(); rank++)
        link->messages[rank] =
            (pic_message){.to = rank,
                          .from = rank,
                          .boxes = {pic_shell_within(had, b, next.slabs[rank]),
                                    pic_shell_within(wanted, a, former.slabs[rank])}};
    TRY(ranks_agree(simulation->ctx, true) && send_boxes(simulation, RANKS_FIELDS, from, false) &&
        receive_boxes(simulation, RANKS_FIELDS, to, false) &&
        device_wait(simulation->ctx, &simulation->device));
    pic_release_link(simulation, RANKS_FIELDS); /* halos need far less */
    return true;
}

row_range pic_even_slab(const pic_setup *setup) {
    const int64_t cells = setup->grid.axes[0].cells;
    return pic_is_cut(setup) ? partition_even_slab(cells, ranks_self()) : (row_range){0, cells};
}

bool pic_copy_evenly(pic_simulation *simulation, pic_shell nodes, pic_array own, pic_array even,
                     bool is_back) {
    const int a = pic_first_axis(simulation);
    if (!simulation->is_cut)
        return true;
    const partition cuts = pic_node_slabs(simulation, simulation->cuts);
    const partition evenly = pic_node_slabs(
        simulation, partition_evenly(simulation->ctx, a, simulation->frame.cells[a]));
    return is_back ? pic_redistribute(simulation, nodes, even, evenly, own, cuts)
                   : pic_redistribute(simulation, nodes, own, cuts, even, evenly);
}

#endif
