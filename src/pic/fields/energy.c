/* The fields' energies, and how well they meet Gauss's law. */
#include "pic/fields/yee.h"

typedef struct charge_fields {
    const double *rho, *background;
    const double *unsolved; /* the electrostatic solver's own account of the residual */
    int32_t reach;          /* nodes nearer to a wall than this hold the wall's own charge */
} charge_fields;

/* Puts E^2, B^2 and Gauss's residual in the totals. Samples on a wall count half. */
PIC_LOOP(diagnose, charge_fields) {
    const pic_node node = pic_node_of(mesh, index);
    double on_node[3], between[3], electric = 0, magnetic = 0;
    bool inner = fabs(with->background[node.entry]) <= DBL_MAX;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const int32_t below = pic_on_any_wall(axis, 0) ? node.at[a] : with->reach;
        const int32_t above =
            pic_is_wall(axis->walls[PIC_ABOVE]) ? axis->cells - node.at[a] : with->reach;
        on_node[a] = below == 0 || above == 0 ? 0.5 : 1;
        between[a] = mesh->staggered ? above > 0 : on_node[a];
        inner &= below >= with->reach && above >= with->reach;
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        const double e = pic_get(mesh, mesh->e, node.entry, a);
        const double h = pic_get(mesh, mesh->b, node.entry, a);
        electric +=
            e * e * between[a] * on_node[b] * on_node[c] * pic_sample_volume(mesh, &node, false, a);
        magnetic +=
            h * h * on_node[a] * between[b] * between[c] * pic_sample_volume(mesh, &node, true, a);
    }
    const double residual = mesh->staggered
                                ? mesh->eps0 * pic_divergence(mesh, mesh->e, &node, 0) -
                                      with->rho[node.entry] - with->background[node.entry]
                                : with->unsolved[node.entry];
    pic_put_in_totals(mesh, node.entry, 0, electric);
    pic_put_in_totals(mesh, node.entry, 1, magnetic);
    pic_put_in_totals(mesh, node.entry, 2, inner ? fabs(residual) : 0);
}

#if PIC_HOST

bool pic_sum_fields(pic_simulation *simulation, pic_sums *sums) {
    const charge_fields charge = {
        pic_field_named(simulation, "rho")->data, pic_field_named(simulation, "background")->data,
        pic_field_named(simulation, "unsolved")->data, simulation->setup.first_scheme ? 2 : 1};
    return diagnose(simulation, pic_nodes(simulation), charge) &&
           pic_queue_grid_sums(simulation, &sums->fields);
}

/* Where the run began with no charge, the residual is over what would end the largest E in a cell.
 */
bool pic_measure_fields(pic_simulation *simulation, const pic_sums *own, pic_measures *measures) {
    const pic_mesh *mesh = &simulation->mesh;
    double sums[3], greatest[3], scale = simulation->peak_density;
    TRY(pic_finish_grid_sums(simulation, measures->step, own->fields, greatest, sums));
    const double per_square = 0.5 * mesh->eps0 * simulation->frame.volume;
    measures->electric_energy = sums[0] * per_square;
    measures->magnetic_energy = sums[1] * per_square * mesh->c * mesh->c;
    for (int a = 0; a < 3 && simulation->peak_density == 0; a++)
        scale = fmax(scale, mesh->eps0 * sqrt(greatest[0]) * mesh->axes[a].inverse_spacing);
    measures->gauss_residual = scale > 0 ? greatest[2] / scale : 0;
    return true;
}

#endif
