/* The set of named fields: where their samples lie, and copying them to and from the host. */
#include "pic/loop.h"

#if PIC_HOST

const pic_field *pic_field_in(const pic_field_set *set, const char *name) {
    const pic_field *field = set->fields;
    while (field->name && strcmp(field->name, name) != 0)
        field++;
    return field;
}

const pic_field *pic_field_named(const pic_simulation *simulation, const char *name) {
    return pic_field_in(&simulation->set, name);
}

void pic_swap_fields(pic_simulation *simulation, const char *one, const char *other) {
    pic_field *fields = simulation->set.fields;
    pic_field *a = fields + (pic_field_named(simulation, one) - fields);
    pic_field *b = fields + (pic_field_named(simulation, other) - fields);
    void *data = a->data;
    a->data = b->data;
    b->data = data;
    simulation->mesh.e = pic_field_named(simulation, "E")->data;
    simulation->mesh.b = pic_field_named(simulation, "B")->data;
}

size_t pic_entry_bytes(const pic_simulation *simulation, const pic_field *field) {
    return field->vector ? 3 * (size_t)pic_real_size(&simulation->mesh) : sizeof(double);
}

pic_layout pic_field_layout(const pic_setup *setup, const char *name, int component) {
    const pic_field_set set = pic_fields_of(setup);
    const pic_field *field = pic_field_in(&set, name);
    const row_range slab = pic_even_slab(setup);
    pic_layout layout = {.samples = {1, 1, pic_terms_of(setup->modes)}};
    for (int a = 0; a < setup->grid.dimensions; a++) {
        const bool staggered = field->vector && PIC_SOLVERS[setup->solver]->staggered &&
                               (setup->directions[a] == component) != field->axial;
        layout.samples[a] =
            setup->grid.axes[a].cells + (pic_is_wall(setup->walls[a][PIC_ABOVE]) && !staggered);
        layout.offsets[a] = staggered ? 0.5 : 0;
    }
    const bool last = slab.first + slab.count == setup->grid.axes[0].cells;
    layout.planes = (row_range){slab.first, last ? layout.samples[0] - slab.first : slab.count};
    layout.plane_samples = layout.samples[1] * layout.samples[2];
    return layout;
}

/* Fills `to` from a copy of the field on the host or, without it, that copy from `from`. */
static void convert(const pic_simulation *simulation, const pic_mesh *mesh, const pic_field *field,
                    int component, void *copy, double *to, const double *from) {
    const pic_layout layout = pic_field_layout(&simulation->setup, field->name, component);
    const double sign = field->axial ? simulation->frame.handedness : 1;
    int32_t samples[3];
    const int turn = mesh->cylindrical; /* whose terms come last on the host */
    int along = 0;
    for (int a = 0; a < 3; a++) {
        samples[a] = (int32_t)layout.samples[(a + mesh->dimensions + turn) % 3];
        along = simulation->frame.directions[a] == component ? a : along;
    }
    samples[pic_first_axis(simulation) - turn] = (int32_t)layout.planes.count;
    const int64_t count = layout.planes.count * layout.plane_samples;
#pragma omp parallel for if (count > 65536)
    for (int64_t sample = 0; sample < count; sample++) {
        int32_t at[3];
        pic_unravel((uint32_t)sample, samples[1], samples[2], at);
        pic_node node = {0, {at[(3 - turn) % 3], at[(4 - turn) % 3], at[2 - turn]}};
        const int64_t entry = node.entry = pic_entry_at(mesh, node.at);
        if (to && field->vector && pic_follows_on_axis(mesh, &node, field->axial, along))
            to[sample] = sign * pic_value_on_axis(mesh, copy, &node, along);
        else if (to)
            to[sample] =
                field->vector ? sign * pic_get(mesh, copy, entry, along) : ((double *)copy)[entry];
        else if (from && field->vector)
            pic_put(mesh, copy, entry, along, sign * from[sample]);
        else if (from)
            ((double *)copy)[entry] = from[sample];
    }
}

static bool transfer(pic_simulation *simulation, const char *name, int component, double *to,
                     const double *from) {
    context *ctx = simulation->ctx;
    const struct cleanup *mark = ctx->cleanups;
    const pic_field *field = pic_field_named(simulation, name);
    if (!field->name)
        return REFUSE(ctx, "this simulation has no field %s", name);
    const size_t size = pic_entry_bytes(simulation, field);
    const pic_mesh even =
        pic_mesh_of(simulation, simulation->is_cut ? pic_first_axis(simulation) : -1,
                    pic_even_slab(&simulation->setup));
    const int64_t entries = pic_entries_of(&even);
    void *data =
        simulation->is_cut ? device_allocate(ctx, &simulation->device, entries, size) : field->data;
    const pic_array own = pic_array_on(&simulation->mesh, field->data, size),
                    held = pic_array_on(&even, data, size);
    TRY(data && pic_copy_evenly(simulation, pic_grid_nodes(simulation), own, held, false));
    void *copy = device_download(ctx, &simulation->device, data, entries, size);
    TRY(copy);
    convert(simulation, &even, field, component, copy, to, from);
    TRY(to || (pic_copy(simulation, data, copy, (size_t)entries * size) &&
               pic_copy_evenly(simulation, pic_grid_nodes(simulation), own, held, true)));
    context_release_to(ctx, mark);
    return true;
}

bool pic_field_read(pic_simulation *simulation, const char *name, int component, double *to) {
    return (strcmp(name, "rho") != 0 || pic_update_rho(simulation)) &&
           transfer(simulation, name, component, to, NULL);
}

bool pic_field_write(pic_simulation *simulation, const char *name, int component,
                     const double *from) {
    simulation->has_given_b |= strcmp(name, "B") == 0;
    return transfer(simulation, name, component, NULL, from);
}

#endif
