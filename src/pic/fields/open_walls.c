/* The electromagnetic solver's open walls.
 *
 * The guards make B vanish on a wall. On an open one it is truly an outgoing wave's share of E
 * (Silver-Mueller), which amounts to damping E. That alone would also drain a static field, so each
 * sample has a drive: what keeps it steady in the fields that the run starts with. The wall then
 * absorbs only the difference from those. A fast beam's drive travels along the wall with it.
 *
 * A wall with a matched layer takes its outer B from there instead, and gives the layer its E. Both
 * are again the difference from the fields that are held. */
#include "pic/fields/pml.h"
#include "pic/flows.h"

enum { FACES = 3 * PIC_SIDES };

/* A node of a face has a drive for each component of E, and then the E that is held. */
enum { HELD_E = 3, HELD_NUMBERS = 6 };

/* The nodes of the whole grid's open faces, face by face. */
typedef struct open_faces {
    int32_t nodes[3];
    bool wraps[3];
    uint32_t ends[FACES];
} open_faces;

typedef struct pic_held_field {
    double *drives; /* for each node of the open faces */
    int axis;       /* that it moves along, or -1, */
    double speed;   /* by so many cells a step */
} pic_held_field;

typedef struct face_node {
    pic_node node;
    int normal;
    bool is_own;   /* the rank's */
    bool is_first; /* no earlier face has it too */
    int32_t whole[3];
    int64_t strides[3];
} face_node;

SILT_INLINE face_node face_node_of(const pic_mesh *mesh, const open_faces *faces, uint32_t number) {
    face_node found;
    int face = 0;
    uint32_t rest = number;
    SILT_UNROLL
    for (int earlier = 0; earlier < FACES - 1; earlier++)
        if (number >= faces->ends[earlier]) {
            face = earlier + 1;
            rest = number - faces->ends[earlier];
        }
    found.normal = face / PIC_SIDES;
    found.is_own = found.is_first = true;
    int64_t stride = 1;
    SILT_UNROLL
    for (int a = 2; a >= 0; a--) {
        const pic_axis *axis = &mesh->axes[a];
        const uint32_t extent = a == found.normal ? 1 : (uint32_t)faces->nodes[a];
        found.whole[a] =
            a == found.normal ? face % PIC_SIDES * (faces->nodes[a] - 1) : (int32_t)(rest % extent);
        found.node.at[a] = found.whole[a] - axis->first;
        found.is_own &= (uint32_t)found.node.at[a] < (uint32_t)axis->nodes;
        found.is_first &= a >= found.normal || !pic_on_field_wall(axis, found.node.at[a], PIC_OPEN);
        found.strides[a] = stride;
        stride *= extent;
        rest /= extent;
    }
    found.node.entry = pic_entry_at(mesh, found.node.at);
    return found;
}

/* What the layers add to a step's change of E, which took B beyond them from the guards. Without
 * data, their B is 0. */
SILT_INLINE double change_by_layers(const pic_mesh *mesh, const pic_shell *layer,
                                    const pic_node *node, int a) {
    double change = 0;
    SILT_UNROLL
    for (int turn = 1; turn <= 2; turn++) {
        const int n = (a + turn) % 3, m = 3 - a - n;
        const bool below = node->at[n] == 0;
        int32_t beyond[3] = {node->at[0], node->at[1], node->at[2]};
        if (!pic_on_layer(&mesh->axes[n], node->at[n]))
            continue;
        beyond[n] -= below;
        const double b = layer->data ? pic_layer_get(mesh, layer, beyond, PIC_LAYER_B, m) : 0;
        change += ((turn == 1) == below ? -mesh->c : mesh->c) * mesh->axes[n].light_step *
                  (b - pic_get(mesh, mesh->b, pic_entry_at(mesh, beyond), m));
    }
    return change;
}

/* The damping that would do to a head-on wave what the layers do. */
SILT_INLINE double damping_by_layers(const pic_mesh *mesh, const pic_node *node, int a) {
    double damping = 0;
    SILT_UNROLL
    for (int n = 0; n < 3; n++)
        if (n != a && pic_on_layer(&mesh->axes[n], node->at[n]))
            damping += 0.5 * mesh->axes[n].light_step;
    return damping;
}

typedef struct holding {
    open_faces faces;
    pic_held_field held;
    double factor;
    bool is_wave;
} holding;

/* A component of a wave's c*B is no larger than the E across it. What remains of B beyond that E
 * nearby is taken as static. The drive is that of E's `component`. */
SILT_INLINE double drive_beneath_wave(const pic_mesh *mesh, const face_node *on, int component,
                                      double drive, double damping) {
    const double margin = 1.25; /* for the crests that fall between samples */
    double largest = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        for (int64_t k = -1; k <= 1; k++) {
            const int64_t entry = on->node.entry + k * mesh->axes[a].stride;
            largest = fmax(largest, hypot(pic_get(mesh, mesh->e, entry, component),
                                          pic_get(mesh, mesh->e, entry, on->normal)));
        }
    return copysign(fmax(fabs(drive) - 2 * damping * margin * largest, 0.0), drive);
}

PIC_LOOP(hold_fields, holding) {
    const face_node on = face_node_of(mesh, &with->faces, index);
    const int64_t entry = on.node.entry;
    const pic_shell no_layer = {{0}, {0}, {0}, {0}, NULL};
    double *numbers = with->held.drives + HELD_NUMBERS * (int64_t)index;
    int64_t ahead = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        ahead = a == with->held.axis ? mesh->axes[a].stride : ahead;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double damping = pic_damping(mesh, on.node.at, a);
        if (!on.is_own || !pic_lies_along_open_wall(mesh, on.node.at, a))
            continue;
        const double rise =
            pic_get(mesh, mesh->e, entry + ahead, a) - pic_get(mesh, mesh->e, entry - ahead, a);
        const double of_b = -pic_change_of_e(mesh, NULL, &on.node, a) -
                            change_by_layers(mesh, &no_layer, &on.node, a);
        const double of_e =
            2 * damping * pic_get(mesh, mesh->e, entry, a) - 0.5 * with->held.speed * rise;
        const double of_waves = damping + damping_by_layers(mesh, &on.node, a);
        numbers[a] +=
            with->factor *
            (with->is_wave ? drive_beneath_wave(mesh, &on, a, of_b, of_waves) : of_e + of_b);
        numbers[HELD_E + a] += with->is_wave ? 0 : with->factor * pic_get(mesh, mesh->e, entry, a);
    }
}

typedef struct absorbing {
    open_faces faces;
    const pic_held_field *held;
    int held_count;
    const void *j;
    pic_shell layer;
    double steps;      /* to the middle of this one */
    double per_square; /* eps0 times the volume of a cell */
    pic_flows *flows;
    int together; /* the nodes that an index takes */
} absorbing;

/* Adds three of the held numbers, from `first` on, as they are after so many steps. A field that
 * moves, or that a window moves past, has none on the walls at the ends of that axis. */
SILT_INLINE void add_held(const pic_mesh *mesh, const absorbing *with, const pic_held_field *held,
                          const face_node *on, uint32_t number, int first, double steps,
                          double sums[3]) {
    const double *own = held->drives + HELD_NUMBERS * (int64_t)number + first;
    int64_t nodes = 1, at = 0, stride = 0;
    double from = 0;
    bool wraps = true;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double moved = mesh->axes[a].moved;
        if (a == held->axis) {
            nodes = with->faces.nodes[a];
            at = on->whole[a];
            stride = HELD_NUMBERS * on->strides[a];
            wraps = with->faces.wraps[a];
            from = (double)at + moved - held->speed * steps;
        } else if (moved > 0) {
            if (on->whole[a] == 0 || on->whole[a] + moved >= with->faces.nodes[a] - 1)
                return;
            own += HELD_NUMBERS * on->strides[a] * (int64_t)moved;
        }
    }
    const double below = floor(from);
    for (int k = 0; k < 2 && (wraps || (at > 0 && at < nodes - 1)); k++) {
        const int64_t node = (int64_t)below + k;
        const int64_t source = wraps ? (node % nodes + nodes) % nodes : node;
        if (!wraps && (node < 1 || node >= nodes - 1))
            continue;
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            sums[a] += (k ? from - below : 1 - (from - below)) * own[(source - at) * stride + a];
    }
}

/* Gives the energy that the wall takes, over `per_square`. */
SILT_INLINE double absorb_at(const pic_mesh *mesh, const absorbing *with, uint32_t number) {
    const face_node on = face_node_of(mesh, &with->faces, number);
    const pic_node *node = &on.node;
    double drives[3] = {0, 0, 0}, held_e[3] = {0, 0, 0}, taken = 0;
    if (!on.is_own || !on.is_first)
        return 0;
    for (int k = 0; k < with->held_count; k++) {
        add_held(mesh, with, &with->held[k], &on, number, 0, with->steps, drives);
        if (with->layer.data)
            add_held(mesh, with, &with->held[k], &on, number, HELD_E, with->steps + 0.5, held_e);
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double damping = pic_damping(mesh, node->at, a);
        if (!pic_lies_along_open_wall(mesh, node->at, a))
            continue;
        drives[a] += change_by_layers(mesh, &with->layer, node, a);
        const double was = pic_get(mesh, mesh->e, node->entry, a);
        const double change = pic_change_of_e(mesh, with->j, node, a) + drives[a];
        const double next = ((1 - damping) * was + change) / (1 + damping);
        double share = node->at[a] < mesh->axes[a].cells; /* of a cell that the sample has */
        SILT_UNROLL
        for (int across = 0; across < 3; across++) {
            const pic_axis *axis = &mesh->axes[across];
            if (across != a && pic_on_any_wall(axis, node->at[across]))
                share *= pic_on_field_wall(axis, node->at[across], PIC_OPEN) ? 0.5 : 0;
        }
        pic_put_checked(mesh, mesh->e, node->entry, a, next);
        if (share > 0 && damping_by_layers(mesh, node, a) > 0)
            pic_put(mesh, with->layer.data,
                    PIC_LAYER_VECTORS * pic_shell_number(&with->layer, node->at), a,
                    next - held_e[a]);
        taken += share * pic_sample_volume(mesh, node, false, a) * 0.5 * (was + next) *
                 (damping * (was + next) - drives[a]);
    }
    return taken;
}

PIC_LOOP(absorb_waves, absorbing) {
    const int64_t first = (int64_t)index * with->together;
    const int64_t end = silt_min(first + with->together, with->faces.ends[FACES - 1]);
    uint64_t *sum = with->flows[index % PIC_FLOW_COPIES].sums[PIC_FIELD_ENERGY_OUT];
    pic_flow_part taken = {0, 0, 0};
    for (int64_t number = first; number < end; number++)
        taken =
            pic_flow_gather(sum, taken, with->per_square * absorb_at(mesh, with, (uint32_t)number));
    pic_flow_flush(sum, taken);
}

SILT_INLINE void add_to(const pic_mesh *mesh, void *vectors, int64_t entry, int a, double value) {
    pic_put(mesh, vectors, entry, a, pic_get(mesh, vectors, entry, a) + value);
}

/* A beam's drive is a current along the wall. Where a layer's wall ends in another, that current
 * goes on as the beam's own does, or it would leave a charge on the edge. */
PIC_LOOP(pass_drives_on, absorbing) {
    const face_node on = face_node_of(mesh, &with->faces, index);
    void *layer = with->layer.data;
    for (int k = 0; k < with->held_count && on.is_own && on.is_first; k++) {
        const pic_held_field *held = &with->held[k];
        const int step = held->speed > 0 ? 1 : -1;
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            int32_t at[3] = {on.node.at[0], on.node.at[1], on.node.at[2]};
            double drives[3] = {0, 0, 0};
            at[a] += step;
            if (a != held->axis || !pic_on_layer(&mesh->axes[a], at[a]) ||
                damping_by_layers(mesh, &on.node, a) == 0)
                continue;
            add_held(mesh, with, held, &on, index, 0, with->steps, drives);
            if (step < 0) { /* the wall's first sample has no drive of its own */
                add_to(mesh, mesh->e, pic_entry_at(mesh, at), a, drives[a]);
                add_to(mesh, layer, PIC_LAYER_VECTORS * pic_shell_number(&with->layer, at), a,
                       drives[a]);
                at[a]--;
            }
            const int64_t first = PIC_LAYER_VECTORS * pic_shell_number(&with->layer, at);
            add_to(mesh, layer, first + PIC_LAYER_E, a, drives[a]);
            add_to(mesh, layer, first + PIC_LAYER_E_PART, a, -drives[a]);
        }
    }
}

#if PIC_HOST

/* In c. The field of a slower beam is held where it starts, on the walls at its ends too. */
#define LEAST_MOVING_SPEED 0.5

static open_faces faces_of(const pic_simulation *simulation) {
    const pic_frame *frame = &simulation->frame;
    open_faces faces = {{0}, {0}, {0}};
    uint32_t count = 0;
    for (int a = 0; a < 3; a++) {
        faces.wraps[a] = frame->walls[a][PIC_ABOVE] == PIC_PERIODIC;
        faces.nodes[a] = frame->cells[a] * (a == 0 ? simulation->mesh.terms : 1) + !faces.wraps[a];
    }
    for (int face = 0; face < FACES; face++) {
        const int a = face / PIC_SIDES;
        if (frame->field_walls[a][face % PIC_SIDES] == PIC_OPEN)
            count += (uint32_t)faces.nodes[(a + 1) % 3] * (uint32_t)faces.nodes[(a + 2) % 3];
        faces.ends[face] = count;
    }
    return faces;
}

static int64_t drive_count(const pic_simulation *simulation) {
    return HELD_NUMBERS * (int64_t)faces_of(simulation).ends[FACES - 1];
}

static bool hold(pic_simulation *simulation, pic_held_field held, double factor, bool is_wave) {
    const open_faces faces = faces_of(simulation);
    return pic_fill_e_and_b(simulation) && pic_fill_own_guards(simulation, false, true, true) &&
           hold_fields(simulation, pic_up_to(faces.ends[FACES - 1]),
                       (holding){faces, held, factor, is_wave});
}

bool pic_start_open_walls(pic_simulation *simulation, bool is_wave) {
    const int most = simulation->setup.species_count + 1;
    const int64_t count = drive_count(simulation);
    if (count == 0 || simulation->setup.first_scheme)
        return true;
    double *drives =
        device_allocate(simulation->ctx, &simulation->device, most * count, sizeof *drives);
    TRY(drives && pic_clear(simulation, drives, (size_t)(most * count) * sizeof *drives));
    simulation->held = context_allocate(simulation->ctx, (size_t)most, sizeof *simulation->held);
    for (int k = 0; k < most; k++)
        simulation->held[k] = (pic_held_field){drives + k * count, -1, 0};
    simulation->held_count = 1;
    return hold(simulation, simulation->held[0], 1, is_wave);
}

bool pic_hold_fields(pic_simulation *simulation, const double beta[3], double factor) {
    if (!simulation->held)
        return true;
    int axis = pic_first_axis(simulation);
    for (int a = axis + 1; a < 3; a++)
        axis = fabs(beta[a]) > fabs(beta[axis]) ? a : axis;
    if (fabs(beta[axis]) < LEAST_MOVING_SPEED)
        return hold(simulation, simulation->held[0], factor, false);
    simulation->held_count += factor < 0;
    pic_held_field *moving = &simulation->held[simulation->held_count - 1];
    moving->axis = axis;
    moving->speed = beta[axis] * simulation->mesh.axes[axis].light_step;
    return hold(simulation, *moving, factor, false);
}

/* A drive may travel to any slab, so every rank has all of them. */
bool pic_finish_holding(pic_simulation *simulation) {
    const int count = simulation->held_count;
    return count == 0 || ((!simulation->is_cut ||
                           pic_add_over_ranks(simulation, simulation->held[0].drives,
                                              count * drive_count(simulation), RANKS_SUM_REALS)) &&
                          (simulation->held = pic_place(simulation, simulation->held, count,
                                                        sizeof *simulation->held)));
}

bool pic_absorb_waves(pic_simulation *simulation) {
    const bool counts = simulation->is_cut || ranks_leading(); /* not each copy of a whole grid */
    const absorbing walls = {faces_of(simulation),
                             simulation->held,
                             simulation->held_count,
                             pic_field_named(simulation, "J")->data,
                             simulation->layer,
                             (double)simulation->step + 0.5,
                             counts ? simulation->setup.eps0 * simulation->frame.volume : 0,
                             simulation->flows,
                             simulation->device.gpu ? 1 : 16};
    const int64_t groups = silt_divide_up(walls.faces.ends[FACES - 1], walls.together);
    TRY(groups == 0 ||
        absorb_waves(simulation, (pic_range){(uint32_t)groups, NULL, walls.together}, walls));
    return !walls.layer.data || walls.held_count < 2 ||
           pass_drives_on(simulation, pic_up_to(walls.faces.ends[FACES - 1]), walls);
}

#endif
