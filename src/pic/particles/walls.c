/* Particles that enter through a wall or leave through one: their accounts, and the charge and
 * current that the sweep does not see. */
#include "pic/particles/walls.h"
#include "pic/loop.h"
#include "pic/particles/cloud.h"

/* Gives the particle's charge over the species' largest. */
SILT_INLINE double account(const pic_mesh *mesh, const pic_crossing *with, uint32_t index,
                           const char *record, const uint64_t *attributes, bool leaves) {
    const double weight = pic_real_in(mesh, record, PIC_RECORD_WEIGHT);
    const double charge =
        weight * with->sweep.charge_share * pic_factor(attributes, with->sweep.charges);
    const double mass =
        weight * with->sweep.mass_share * pic_factor(attributes, with->sweep.masses);
    double square = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double u = pic_real_in(mesh, record, PIC_RECORD_MOMENTUM + a);
        square += u * u;
    }
    const double energy = square / (1 + (mesh->relativistic ? sqrt(1 + square) : 1));
    pic_flows *flows = with->flows + index % PIC_FLOW_COPIES;
    pic_flow_add(flows, leaves ? PIC_CHARGE_OUT : PIC_CHARGE_IN, charge * with->charge_scale);
    pic_flow_add(flows, leaves ? PIC_KINETIC_ENERGY_OUT : PIC_KINETIC_ENERGY_IN,
                 energy * mass * with->mass_scale * mesh->c * mesh->c);
    return charge;
}

/* Indexing would put the weights in a GPU's scratch memory. */
SILT_INLINE double weights_between(const pic_stencil_f64 *stencil, int first, int end) {
    double sum = 0;
    SILT_UNROLL
    for (int k = 0; k < SILT_MAX_PATH_WIDTH; k++)
        sum += k >= first && k < end ? stencil->on_nodes[k] : 0;
    return sum;
}

SILT_INLINE int leads_to_layer(const pic_axis *axis, int side) {
    return axis->layers[side] > 0 && axis->walls[side] == PIC_OPEN;
}

SILT_INLINE void add_to_terms(const pic_mesh *mesh, const char *record, const int32_t node[3],
                              int component, double quanta) {
    const pic_phase_f64 first =
        SILT_F64(pic_phase_of)(mesh->cylindrical ? pic_angle_in(mesh, record) : 0);
    pic_phase_f64 phase = first;
    SILT_ROLLED
    for (int term = 0; term < mesh->terms; term++) {
        SILT_F64(pic_reach_term)(term, first, &phase);
        const double own = quanta * SILT_F64(pic_term_weight)(term, phase), whole = rint(own);
        int64_t *total = pic_total_at(mesh, pic_entry_at(mesh, node) + term * mesh->axes[0].stride,
                                      component * pic_words(mesh));
        pic_total_add(total, (int64_t)whole);
        if (mesh->wide)
            pic_total_add(total + 1, (int64_t)rint((own - whole) * 0x1p26));
    }
}

/* Deposits the current that spreads `charge` from a wall's nodes, along axis `normal`, into the
 * particle's cloud. Without it, a cloud would leave its inner part behind as a fixed charge. At a
 * matched layer, the charge comes from one node further out. */
SILT_INLINE void spread_from_wall(const pic_mesh *mesh, char *record, int normal, int side,
                                  double charge) {
    pic_stencil_f64 stencils[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double reach = pic_has_axis(mesh, a) ? pic_real_in(mesh, record, a) : 0,
                     whole = floor(reach);
        const int32_t cell = pic_cell_along(&mesh->axes[a], *pic_cell_in(mesh, record));
        stencils[a] = SILT_F64(pic_stencil_at)(mesh, a, cell + (int32_t)whole, reach - whole);
    }
    const int32_t extents[3] = {stencils[0].nodes + (normal == 0),
                                stencils[1].nodes + (normal == 1),
                                stencils[2].nodes + (normal == 2)};
    SILT_ROLLED
    for (int at = 0; at < extents[0] * extents[1] * extents[2]; at++) {
        double quanta = charge * PIC_FULL_SCALE;
        int32_t node[3];
        pic_unravel((uint32_t)at, extents[1], extents[2], node);
        SILT_UNROLL
        for (int a = 0; a < 3; a++) {
            const pic_axis *axis = &mesh->axes[a];
            const int k = node[a] - (a == normal);
            const int32_t wall = side == PIC_ABOVE ? axis->cells + leads_to_layer(axis, PIC_ABOVE)
                                                   : -leads_to_layer(axis, PIC_BELOW);
            node[a] = stencils[a].first + k;
            quanta *=
                a != normal ? weights_between(&stencils[a], k, k + 1)
                : node[a] >= wall
                    ? axis->light_steps_a_cell * weights_between(&stencils[a], k + 1, mesh->width)
                    : -axis->light_steps_a_cell * weights_between(&stencils[a], 0, k + 1);
        }
        if (quanta == 0) /* as it is beyond the guard cells */
            continue;
        add_to_terms(mesh, record, node, normal, quanta);
    }
}

PIC_LOOP(account_entering, pic_crossing) {
    char *record = pic_record_at(&with->store, with->entering, index);
    const uint64_t *attributes = pic_attributes_at(&with->store, with->entering, index);
    if (*pic_cell_in(mesh, record) >= PIC_GONE)
        return;
    const double charge = account(mesh, with, index, record, attributes, false);
    if (with->axis < 0)
        return;
    if (mesh->staggered) {
        spread_from_wall(mesh, record, with->axis, with->side, charge);
    } else if (mesh->width > 0 && mesh->wide) {
        const pic_particle_f64 *particle = (const pic_particle_f64 *)record;
        const double share = SILT_F64(pic_charge_share)(&with->sweep, particle, attributes);
        SILT_F64(pic_deposit_charge_afar)(mesh, particle, share * PIC_FULL_SCALE);
    } else if (mesh->width > 0) {
        const pic_particle_f32 *particle = (const pic_particle_f32 *)record;
        const float share = SILT_F32(pic_charge_share)(&with->sweep, particle, attributes);
        SILT_F32(pic_deposit_charge_afar)(mesh, particle, share * (float)PIC_FULL_SCALE);
    }
}

PIC_LOOP(account_leaving, pic_crossing) {
    const pic_store *store = &with->store;
    char *record = pic_record_at(store, store->outbox, index);
    const uint32_t cell = *pic_cell_in(mesh, record);
    if (cell < PIC_GONE)
        return;
    const double charge =
        account(mesh, with, index, record, pic_attributes_at(store, store->outbox, index), true);
    int normal = -1, side = PIC_BELOW;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const double reach = pic_real_in(mesh, record, a);
        const int32_t was = pic_cell_along(axis, cell);
        const bool below = reach < 0 && was == 0 && axis->walls[PIC_BELOW] == PIC_OPEN;
        if (below || (reach > 1 && was == axis->cells - 1 && axis->walls[PIC_ABOVE] == PIC_OPEN)) {
            normal = a;
            side = below ? PIC_BELOW : PIC_ABOVE;
        }
    }
    if (with->collects_clouds && normal >= 0)
        spread_from_wall(mesh, record, normal, side, -charge);
}

#if PIC_HOST

bool pic_has_open_wall(const pic_mesh *mesh) {
    bool has = false;
    for (const pic_axis *axis = mesh->axes; axis < mesh->axes + 3; axis++)
        has |= axis->walls[PIC_BELOW] == PIC_OPEN || axis->walls[PIC_ABOVE] == PIC_OPEN;
    return has;
}

/* A linear cloud has left the grid by the time that its particle has, but is not yet in a layer. */
bool pic_collects_clouds(const pic_simulation *simulation) {
    const pic_mesh *mesh = &simulation->mesh;
    return mesh->staggered && (mesh->width > 2 || pic_has_layers(&simulation->setup)) &&
           pic_has_open_wall(mesh) && !simulation->setup.first_scheme;
}

pic_crossing pic_crossing_of(const pic_simulation *simulation, int species) {
    const pic_population *own = &simulation->populations[species];
    return (pic_crossing){.store = own->store,
                          .sweep = pic_sweep_for(simulation, species, PIC_OBSERVE, 0),
                          .charge_scale = own->scales.charge,
                          .mass_scale = own->scales.mass,
                          .flows = simulation->flows,
                          .entering = own->entering.batch,
                          .axis = pic_deposits_later(simulation) ? -1 : own->entering.axis,
                          .side = own->entering.side,
                          .collects_clouds = pic_collects_clouds(simulation)};
}

bool pic_account_entering(pic_simulation *simulation, int species) {
    const int64_t count = simulation->populations[species].entering.count;
    return count == 0 ||
           account_entering(simulation, pic_up_to(count), pic_crossing_of(simulation, species));
}

bool pic_account_leaving(pic_simulation *simulation, int species, pic_range outbox) {
    return !pic_has_open_wall(&simulation->mesh) ||
           account_leaving(simulation, outbox, pic_crossing_of(simulation, species));
}

#endif
