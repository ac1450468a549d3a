/* From the particles' integer totals to J and rho, and the background that the run starts with. */
#include "pic/loop.h"

/* Empties one of a node's totals, and gives it per whole cell's volume: a sample on a mirror has
 * half of that, unless a layer lies behind. `along` is the axis on which it is staggered, or -1. */
SILT_INLINE double take_total(const pic_mesh *mesh, const pic_node *node, int component,
                              int along) {
    int64_t *words = pic_total_at(mesh, node->entry, component * pic_words(mesh));
    double total = (double)words[0];
    words[0] = 0;
    if (mesh->wide) {
        total += (double)words[1] * 0x1p-26;
        words[1] = 0;
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        total *= a != along && pic_on_wall(&mesh->axes[a], node->at[a], PIC_REFLECT) &&
                         !pic_on_layer(&mesh->axes[a], node->at[a])
                     ? 2
                     : 1;
    return total;
}

typedef struct collection {
    void *field;
    double unit; /* of a total */
    bool add;
    double *own; /* takes the species' rho alone; may be NULL */
} collection;

PIC_LOOP(collect_current, collection) {
    const pic_node node = pic_current_node_of(mesh, index);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        pic_put(mesh, with->field, node.entry, a,
                (with->add ? pic_get(mesh, with->field, node.entry, a) : 0) +
                    with->unit * take_total(mesh, &node, a, a));
}

PIC_LOOP(collect_charge, collection) {
    const pic_node node = pic_node_of(mesh, index);
    double *rho = (double *)with->field + node.entry;
    const double own = with->unit * take_total(mesh, &node, 0, -1);
    *rho = (with->add ? *rho : 0) + own;
    if (with->own)
        with->own[node.entry] = own;
}

typedef struct scalar_sum {
    double *to;
    const double *base, *added; /* NULL means 0 for the first, and 1 for the second */
    double factor;
} scalar_sum;

PIC_LOOP(add_scalars, scalar_sum) {
    const int64_t entry = pic_node_of(mesh, index).entry;
    with->to[entry] = (with->base ? with->base[entry] : 0) +
                      with->factor * (with->added ? with->added[entry] : 1);
}

#if PIC_HOST

/* NOLINTNEXTLINE(readability-non-const-parameter): the loop writes through it */
bool pic_add_scalars(pic_simulation *simulation, double *to, const double *base, double factor,
                     const double *added) {
    return add_scalars(simulation, pic_nodes(simulation), (scalar_sum){to, base, added, factor});
}

bool pic_collect(pic_simulation *simulation, int species, bool currents, bool add) {
    const double density =
        simulation->populations[species].scales.charge / PIC_FULL_SCALE / simulation->frame.volume;
    double *own = simulation->populations[species].rho;
    void *sum = pic_field_named(simulation, currents ? "J" : "rho")->data;
    if (currents)
        return collect_current(simulation, pic_current_nodes(simulation),
                               (collection){sum, density * simulation->setup.c, add, NULL});
    if (!pic_has_filter(&simulation->setup))
        return collect_charge(simulation, pic_nodes(simulation),
                              (collection){sum, density, add, own});
    const pic_field share = {.data = own ? own : pic_field_named(simulation, "one rho")->data};
    return collect_charge(simulation, pic_nodes(simulation),
                          (collection){share.data, density, false, NULL}) &&
           pic_filter(simulation, &share) &&
           pic_add_scalars(simulation, sum, add ? sum : NULL, 1, share.data);
}

bool pic_collect_charge(pic_simulation *simulation, int species, bool add) {
    return ranks_agree(simulation->ctx, true) && pic_start_folding(simulation, false) &&
           pic_finish_folding(simulation) && pic_collect(simulation, species, false, add);
}

bool pic_deposit_species(pic_simulation *simulation, int species, bool add) {
    pic_sweep sweep = pic_sweep_for(simulation, species, PIC_OBSERVE, 0);
    sweep.deposits = true;
    return pic_run_sweep(simulation, species, &sweep) &&
           pic_collect_charge(simulation, species, add);
}

bool pic_update_rho(pic_simulation *simulation) {
    for (int s = 0; s < simulation->setup.species_count && !simulation->has_rho; s++)
        TRY(pic_deposit_species(simulation, s, s > 0));
    simulation->has_rho = true;
    return true;
}

bool pic_is_periodic(const pic_simulation *simulation) {
    bool periodic = true;
    for (int a = 0; a < 3; a++)
        periodic &= simulation->frame.walls[a][PIC_BELOW] == PIC_PERIODIC;
    return periodic;
}

/* A periodic grid holds no net charge, so there a level background cancels what is left. */
bool pic_start_charge(pic_simulation *simulation) {
    const int32_t *cells = simulation->frame.cells;
    double *rho = pic_field_named(simulation, "rho")->data;
    double *background = pic_field_named(simulation, "background")->data;
    double least, greatest, sum, cancelled;
    for (int species = 0; species < simulation->setup.species_count; species++) {
        pic_population *population = &simulation->populations[species];
        TRY(pic_deposit_species(simulation, species, false) &&
            pic_reduce_grid(simulation, rho, 1, SILT_MIN, &least) &&
            pic_reduce_grid(simulation, rho, 1, SILT_MAX, &greatest) &&
            (!population->neutralised ||
             pic_add_scalars(simulation, background, background, -1, rho)));
        population->peak_density = fmax(-least, greatest);
        simulation->peak_density = fmax(simulation->peak_density, population->peak_density);
    }
    simulation->has_rho = simulation->setup.species_count == 1;
    TRY(pic_update_rho(simulation));
    return !pic_is_periodic(simulation) ||
           (pic_reduce_grid(simulation, rho, 1, SILT_SUM, &sum) &&
            pic_reduce_grid(simulation, background, 1, SILT_SUM, &cancelled) &&
            pic_add_scalars(simulation, background, background,
                            -(sum + cancelled) / ((double)cells[0] * cells[1] * cells[2]), NULL));
}

#endif
