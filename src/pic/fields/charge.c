/* From the particles' integer totals to J and rho, and the background that the run starts with. */
#include "pic/fields/totals.h"

PIC_HOT_LOOP(collect_current, pic_collection) {
    const pic_node node = pic_current_node_of(mesh, index);
    double current[3];
    pic_collected_current(mesh, with, &node, current);
    pic_store_current(mesh, with, node.entry, current);
}

PIC_HOT_LOOP(collect_charge, pic_collection) {
    const pic_node node = pic_node_of(mesh, index);
    double *rho = (double *)with->field + node.entry;
    const double own = with->unit * pic_total_of(mesh, &node, 0, -1);
    *rho = (with->add ? *rho : 0) + own;
    if (with->own)
        with->own[node.entry] = own;
    pic_empty_totals(mesh, node.entry, 1);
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

typedef struct densities {
    const double *rho, *background;
} densities;

PIC_LOOP(put_densities, densities) {
    const int64_t entry = pic_node_of(mesh, index).entry;
    pic_put_in_totals(mesh, entry, 0, with->rho[entry]);
    pic_put_in_totals(mesh, entry, 1, with->background[entry]);
}

#if PIC_HOST

/* NOLINTNEXTLINE(readability-non-const-parameter): the loop writes through it */
bool pic_add_scalars(pic_simulation *simulation, double *to, const double *base, double factor,
                     const double *added) {
    return add_scalars(simulation, pic_nodes(simulation), (scalar_sum){to, base, added, factor});
}

bool pic_finish_current(pic_simulation *simulation) {
    const pic_collection waiting = simulation->uncollected;
    simulation->uncollected.field = NULL;
    return !waiting.field || (pic_finish_folding(simulation) &&
                              collect_current(simulation, pic_current_nodes(simulation), waiting));
}

bool pic_collect(pic_simulation *simulation, int species, bool currents, bool add) {
    const double density =
        simulation->populations[species].scales.charge / PIC_FULL_SCALE / simulation->frame.volume;
    double *own = simulation->populations[species].rho;
    void *sum = pic_field_named(simulation, currents ? "J" : "rho")->data;
    if (currents) {
        simulation->uncollected = (pic_collection){sum, density * simulation->setup.c, add, NULL};
        return true;
    }
    TRY(pic_finish_folding(simulation));
    if (!pic_has_filter(&simulation->setup))
        return collect_charge(simulation, pic_nodes(simulation),
                              (pic_collection){sum, density, add, own});
    double *share = own ? own : pic_field_named(simulation, "one rho")->data;
    return collect_charge(simulation, pic_nodes(simulation),
                          (pic_collection){share, density, false, NULL}) &&
           pic_filter_scalar(simulation, share) &&
           pic_add_scalars(simulation, sum, add ? sum : NULL, 1, share);
}

bool pic_collect_charge(pic_simulation *simulation, int species, bool add) {
    return ranks_agree(simulation->ctx, true) && pic_start_folding(simulation, false) &&
           pic_collect(simulation, species, false, add);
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
    const densities both = {rho, background};
    double largest[3], sums[3];
    for (int species = 0; species < simulation->setup.species_count; species++) {
        pic_population *population = &simulation->populations[species];
        TRY(pic_deposit_species(simulation, species, false) &&
            put_densities(simulation, pic_nodes(simulation), both) &&
            pic_reduce_totals(simulation, largest, sums) &&
            (!population->neutralised ||
             pic_add_scalars(simulation, background, background, -1, rho)));
        population->peak_density = largest[0];
        simulation->peak_density = fmax(simulation->peak_density, population->peak_density);
    }
    simulation->has_rho = simulation->setup.species_count == 1;
    TRY(pic_update_rho(simulation));
    return !pic_is_periodic(simulation) ||
           (put_densities(simulation, pic_nodes(simulation), both) &&
            pic_reduce_totals(simulation, largest, sums) &&
            pic_add_scalars(simulation, background, background,
                            -(sums[0] + sums[1]) / ((double)cells[0] * cells[1] * cells[2]), NULL));
}

#endif
