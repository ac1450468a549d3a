/* Guard cells. Walls and neighbouring slabs act on the fields through them, so that the particles'
 * kernels and the solvers see the same grid everywhere.
 *
 * A guard cell stands for a sample of the grid, its image: the same one a period away, or its
 * reflection in a wall that mirrors particles. Beyond one that takes them, fields repeat the
 * nearest sample and deposits are dropped. A mirror treats E as it does J, with the normal
 * component reversed, so the gather stays the deposit's adjoint and walls heat nothing.
 *
 * A cylindrical grid's axis is such a mirror for mode 0. All other modes are odd about it, so that
 * a particle's weight in them vanishes there, where its angle may jump. */
#include "pic/loop.h"

/* A gather or a difference reaches this far, and a deposit PIC_GUARDS. */
enum { FIELD_GUARDS = 1 };

/* Along one axis: the nodes with their guards, and those that have no image and lie on no wall. A
 * neighbour's halo sees to the guards beside it, so they are among the latter. */
typedef struct span {
    int32_t first, count, first_inner, inner_count;
} span;

SILT_INLINE span span_of(const pic_mesh *mesh, int a, int guards) {
    const pic_wall *walls = mesh->axes[a].walls;
    const int32_t cells = mesh->axes[a].cells;
    const int32_t inner =
        walls[PIC_BELOW] == PIC_NEIGHBOUR ? -guards : pic_is_wall(walls[PIC_BELOW]);
    const int32_t end = walls[PIC_ABOVE] == PIC_NEIGHBOUR ? cells + 1 + guards : cells;
    const span along = {-guards, cells + 1 + 2 * guards, inner, end - inner},
               all = {0, cells, 0, cells};
    return pic_has_axis(mesh, a) ? along : all;
}

/* Face f of the boundary is its nodes that are inner along every axis before f, but not along f.
 * With `runs`, the inner ones along the face's own last axis count as one: their images lie alike.
 */
SILT_INLINE bool runs_along(int a, int face, bool runs) { return runs && a == (face == 2 ? 1 : 2); }

SILT_INLINE uint32_t face_extent(span along, int a, int face, bool runs) {
    const int32_t outer = along.count - along.inner_count;
    const int32_t inner =
        runs_along(a, face, runs) ? silt_min32(along.inner_count, 1) : along.inner_count;
    return (uint32_t)(a < face ? inner : a == face ? outer : outer + inner);
}

SILT_INLINE uint32_t face_runs(const pic_mesh *mesh, int face, int guards, bool runs) {
    uint32_t count = 1;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        count *= face_extent(span_of(mesh, a, guards), a, face, runs);
    return count;
}

/* A GPU's threads take one node each. */
typedef struct node_run {
    pic_node first;
    int32_t length;
    int64_t stride;
} node_run;

SILT_INLINE node_run boundary_run(const pic_mesh *mesh, uint32_t number, int guards) {
    const uint32_t second = face_runs(mesh, 0, guards, PIC_HOST),
                   third = second + face_runs(mesh, 1, guards, PIC_HOST);
    const int face = (number >= second) + (number >= third);
    node_run run;
    run.length = 1;
    run.stride = face == 2 ? mesh->axes[1].stride : 1;
    number -= face == 2 ? third : face == 1 ? second : 0;
    SILT_UNROLL
    for (int a = 2; a >= 0; a--) {
        const span along = span_of(mesh, a, guards);
        const uint32_t extent = face_extent(along, a, face, PIC_HOST);
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the face has this node */
        int32_t at = (int32_t)(number % extent) + (a < face ? along.first_inner : along.first);
        at += a == face && at >= along.first_inner ? along.inner_count : 0;
        if (runs_along(a, face, PIC_HOST) && along.inner_count > 0) {
            run.length = at == along.first_inner ? along.inner_count : 1;
            at += at > along.first_inner ? along.inner_count - 1 : 0;
        }
        run.first.at[a] = at;
        number /= extent;
    }
    run.first.entry = pic_entry_at(mesh, run.first.at);
    return run;
}

typedef struct image {
    int32_t sample; /* unchanged beside a neighbour, whose halo fills it */
    bool mirrored, beyond, across_axis;
} image;

SILT_INLINE image image_along(const pic_axis *axis, int32_t sample, bool staggered) {
    const int32_t samples = staggered ? axis->cells : axis->nodes;
    image found = {sample, false, false, false};
    while ((uint32_t)found.sample >= (uint32_t)samples) { /* a short axis folds several times */
        const bool below = found.sample < 0;
        const pic_wall wall = below ? axis->walls[PIC_BELOW] : axis->walls[PIC_ABOVE];
        const int32_t face = below ? 0 : axis->cells;
        if (wall == PIC_NEIGHBOUR)
            break;
        const bool mirrors = wall == PIC_REFLECT || wall == PIC_AXIS;
        found.sample = wall == PIC_PERIODIC ? found.sample + (below ? axis->cells : -axis->cells)
                       : mirrors            ? face - (found.sample - face) - staggered
                       : below              ? 0
                                            : samples - 1;
        found.mirrored ^= wall == PIC_REFLECT;
        found.across_axis |= wall == PIC_AXIS;
        found.beyond |= wall == PIC_OPEN;
    }
    return found;
}

typedef struct guarded_field {
    void *data;
    bool vector, axial, odd;
} guarded_field;

SILT_INLINE void fill_component(const pic_mesh *mesh, const guarded_field *field,
                                const node_run *run, int component) {
    const pic_node *node = &run->first;
    const bool electric = field->vector && !field->axial;
    bool reversed = false, grounded = false;
    int32_t at[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const bool staggered = mesh->staggered && field->vector && (a == component) == electric;
        const image found = image_along(&mesh->axes[a], node->at[a], staggered);
        at[a] = found.sample;
        reversed ^= field->odd ? found.mirrored || found.beyond
                               : electric && a == component && found.mirrored;
        reversed ^= found.across_axis && (component == 2) == (node->at[0] > 0);
        grounded |= mesh->staggered && electric && a != component &&
                    pic_on_field_wall(&mesh->axes[a], at[a], PIC_CONDUCTOR);
    }
    pic_node source = {pic_entry_at(mesh, at), {at[0], at[1], at[2]}};
    const bool follows =
        field->vector && pic_follows_on_axis(mesh, &source, field->axial, component);
    grounded |=
        electric && component == 2 && at[0] > 0 && pic_on_wall(&mesh->axes[1], at[1], PIC_AXIS);
    if (source.entry == node->entry && !grounded && !follows)
        return;
    const int64_t offset = node->entry - source.entry;
    for (int32_t k = 0; k < run->length; k++, source.entry += run->stride) {
        if (!field->vector) {
            ((double *)field->data)[source.entry + offset] = ((double *)field->data)[source.entry];
            continue;
        }
        const double value = grounded  ? 0
                             : follows ? pic_value_on_axis(mesh, field->data, &source, component)
                                       : pic_get(mesh, field->data, source.entry, component);
        pic_put(mesh, field->data, source.entry + offset, component, reversed ? -value : value);
    }
}

/* The second field is a vector too, if there is one. */
typedef struct guarded_fields {
    guarded_field first, second;
    uint32_t numbers, indices; /* of a node */
} guarded_fields;

PIC_HOT_LOOP(fill_guards, guarded_fields) {
    const node_run run = boundary_run(mesh, index / with->indices, FIELD_GUARDS);
    for (uint32_t number = index % with->indices; number < with->numbers; number += with->indices) {
        guarded_field field = with->first;
        if (number >= 3)
            field = with->second;
        fill_component(mesh, &field, &run, (int)(number % 3));
    }
}

SILT_INLINE void fold_component(const pic_mesh *mesh, const node_run *run, int component,
                                bool current) {
    const pic_node *node = &run->first;
    int64_t factor = 1;
    int32_t at[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const bool along = current && a == component;
        const image found = image_along(&mesh->axes[a], node->at[a], along);
        /* The current through the wall of a matched layer stays, half a cell outside. */
        if (along && found.beyond &&
            pic_on_layer(&mesh->axes[a], node->at[a] + (node->at[a] < 0))) {
            at[a] = node->at[a];
            continue;
        }
        at[a] = found.sample;
        factor *= found.beyond ? 0 : along && found.mirrored != found.across_axis ? -1 : 1;
        factor *= found.across_axis && (node->at[0] > 0 || (current && component == 0)) ? -1 : 1;
    }
    const int64_t offset = pic_entry_at(mesh, at) - node->entry;
    for (int32_t k = 0; k < run->length && offset != 0; k++)
        for (int word = 0; word < pic_words(mesh); word++) {
            const int plane = component * pic_words(mesh) + word;
            const int64_t entry = node->entry + k * run->stride;
            int64_t *total = pic_total_at(mesh, entry, plane);
            if (*total == 0)
                continue;
            pic_total_add(pic_total_at(mesh, entry + offset, plane), factor * *total);
            *total = 0;
        }
}

typedef struct folding {
    bool currents;
    uint32_t indices; /* of a node */
} folding;

PIC_HOT_LOOP(fold_guards, folding) {
    const node_run run = boundary_run(mesh, index / with->indices, PIC_GUARDS);
    for (uint32_t a = index % with->indices; a < (with->currents ? 3U : 1U); a += with->indices) {
        const int64_t *words = pic_total_at(mesh, run.first.entry, (int)a * pic_words(mesh));
        if (run.length > 1 || words[0] != 0 || words[pic_words(mesh) - 1] != 0)
            fold_component(mesh, &run, (int)a, with->currents);
    }
}

#if PIC_HOST

/* An index takes all of a node's numbers on the CPU. On a GPU, each would wait for the last. */
static uint32_t indices_a_node(const pic_simulation *simulation, uint32_t numbers) {
    return simulation->device.gpu ? numbers : 1;
}

static pic_range boundary(const pic_simulation *simulation, int guards, uint32_t indices) {
    const bool runs = !simulation->device.gpu;
    pic_range range = {0, NULL, 16};
    for (int face = 0; face < 3; face++)
        range.count += indices * face_runs(&simulation->mesh, face, guards, runs);
    return range;
}

/* A slab advances B on the guard planes that its particles read, which takes one more of E. */
pic_halo pic_halo_of_field(const pic_simulation *simulation, const pic_field *field) {
    const pic_mesh *mesh = &simulation->mesh;
    return (pic_halo){pic_array_on(mesh, field->data, pic_entry_bytes(simulation, field)),
                      {FIELD_GUARDS, pic_planes_above(mesh) + 1},
                      false};
}

bool pic_exchange_planes(pic_simulation *simulation, const pic_field *field) {
    pic_halo halo = pic_halo_of_field(simulation, field);
    halo.guards[PIC_ABOVE] = 1;
    return pic_exchange_halo(simulation, halo);
}

static bool fill_own(pic_simulation *simulation, guarded_fields fields) {
    fields.numbers = fields.second.data ? 6 : fields.first.vector ? 3 : 1;
    fields.indices = indices_a_node(simulation, fields.numbers);
    return fill_guards(simulation, boundary(simulation, FIELD_GUARDS, fields.indices), fields);
}

bool pic_fill_own_guards(pic_simulation *simulation, bool e, bool b, bool odd) {
    const guarded_field electric = {simulation->mesh.e, true, false, odd};
    const guarded_field magnetic = {b ? simulation->mesh.b : NULL, true, true, odd};
    return fill_own(simulation, e ? (guarded_fields){.first = electric, .second = magnetic}
                                  : (guarded_fields){.first = magnetic});
}

static bool exchange(pic_simulation *simulation, const pic_field *field) {
    return pic_exchange_halo(simulation, pic_halo_of_field(simulation, field));
}

static bool fill(pic_simulation *simulation, const pic_field *field) {
    return fill_own(simulation,
                    (guarded_fields){.first = {field->data, field->vector, field->axial, false}}) &&
           exchange(simulation, field);
}

bool pic_fill_guards(pic_simulation *simulation, const char *name) {
    return fill(simulation, pic_field_named(simulation, name));
}

bool pic_fill_e_and_b(pic_simulation *simulation) {
    return pic_fill_own_guards(simulation, true, true, false) &&
           exchange(simulation, pic_field_named(simulation, "E")) &&
           exchange(simulation, pic_field_named(simulation, "B"));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the loop writes through it */
bool pic_fill_scalar_guards(pic_simulation *simulation, double *scalar) {
    return fill(simulation, &(pic_field){.data = scalar});
}

static pic_halo halo_of_totals(const pic_mesh *mesh) {
    const size_t size = 3 * (size_t)pic_words(mesh) * sizeof(int64_t);
    const int reach = mesh->axes[2].sum_margin;
    return (pic_halo){pic_array_on(mesh, mesh->totals, size), {reach, reach + 1}, true};
}

bool pic_start_folding(pic_simulation *simulation, bool currents) {
    const folding what = {currents, indices_a_node(simulation, currents ? 3 : 1)};
    simulation->is_folding = true;
    return fold_guards(simulation, boundary(simulation, PIC_GUARDS, what.indices), what) &&
           pic_send_halo(simulation, halo_of_totals(&simulation->mesh));
}

bool pic_finish_folding(pic_simulation *simulation) {
    const pic_mesh *mesh = &simulation->mesh;
    if (!simulation->is_folding)
        return true;
    simulation->is_folding = false;
    return simulation->is_cut
               ? pic_receive_halo(simulation, halo_of_totals(mesh))
               : pic_add_over_ranks(simulation, mesh->totals,
                                    3 * simulation->entries * pic_words(mesh), RANKS_SUM_INTEGERS);
}

#endif
