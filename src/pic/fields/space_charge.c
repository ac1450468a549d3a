/* The field of the charge: the electrostatic solver, and the start of an electromagnetic run.
 *
 * A species that drifts has the field of charge in uniform motion (Vay, Phys. Plasmas 15, 056701,
 * 2008): E = -grad(phi) + beta*(beta . grad(phi)), and B = curl(beta*phi)/c. The rest of the charge
 * is solved last, together, and takes up whatever those solves have left over. */
#include "pic/fields/poisson.h"
#include "pic/fields/yee.h"
#include "pic/particles/sweep.h"

typedef struct potential_field {
    const double *phi, *rho;
    double beta[3];
    const void *given_e, *given_b; /* that it is added to; without the second, B stays */
    const double *given_phi;       /* NULL means 0 */
    double *total_phi;             /* may be NULL */
    double *unsolved;
    const void *initial_b; /* a Yee grid's, before any charge's was added */
    bool adds_b;
} potential_field;

/* At a node, from both sides unless one lies beyond a wall. */
SILT_INLINE double slope_at(const pic_axis *axis, int32_t node, const double *phi) {
    const bool has_below = node > 0 || !pic_is_wall(axis->walls[PIC_BELOW]);
    const bool has_above = node < axis->cells || !pic_is_wall(axis->walls[PIC_ABOVE]);
    const double rise = phi[has_above ? axis->stride : 0] - phi[has_below ? -axis->stride : 0];
    return (has_below && has_above ? 0.5 * rise : rise) * axis->inverse_spacing;
}

/* Along axis b, where component a of E lies. */
SILT_INLINE double slope_on_edge(const pic_mesh *mesh, const pic_node *node, const double *phi,
                                 int a, int b) {
    const pic_axis *axis = &mesh->axes[b];
    if (mesh->cylindrical && b == 0) {
        const pic_partner partner = pic_partner_of(mesh, node);
        return partner.rate * phi[partner.offset] * pic_ring_at(mesh, node, 0)->inverse_radius *
               mesh->axes[1].inverse_spacing;
    }
    if (!mesh->staggered)
        return slope_at(axis, node->at[b], phi);
    return a == b ? (phi[axis->stride] - phi[0]) * axis->inverse_spacing
                  : 0.5 * (slope_at(axis, node->at[b], phi) +
                           slope_at(axis, node->at[b], phi + mesh->axes[a].stride));
}

/* Along axis b, where the component of B lies that is across both b and c. */
SILT_INLINE double slope_on_face(const pic_mesh *mesh, const pic_node *node, const double *phi,
                                 int b, int c) {
    const double near = slope_on_edge(mesh, node, phi, b, b);
    return mesh->staggered
               ? 0.5 * (near + slope_on_edge(mesh, node, phi + mesh->axes[c].stride, b, b))
               : near;
}

PIC_HOT_LOOP(add_field, potential_field) {
    const pic_node node = pic_node_of(mesh, index);
    const int64_t entry = node.entry;
    const double *phi = with->phi + entry, *beta = with->beta;
    const bool moves = beta[0] != 0 || beta[1] != 0 || beta[2] != 0;
    double e[3], b_field[3] = {0, 0, 0};
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        double electric = -slope_on_edge(mesh, &node, phi, a, a), magnetic = 0;
        if (moves) {
            electric = electric * (1 - beta[a] * beta[a]) +
                       beta[a] * (beta[b] * slope_on_edge(mesh, &node, phi, a, b) +
                                  beta[c] * slope_on_edge(mesh, &node, phi, a, c));
            magnetic = (beta[c] * slope_on_face(mesh, &node, phi, b, c) -
                        beta[b] * slope_on_face(mesh, &node, phi, c, b)) *
                       mesh->inverse_c;
        }
        e[a] = pic_get(mesh, with->given_e, entry, a) + electric;
        if (with->given_b)
            b_field[a] = pic_get(mesh, with->given_b, entry, a) + (with->adds_b ? magnetic : 0);
    }
    const double total = (with->given_phi ? with->given_phi[entry] : 0) + phi[0];
    with->unsolved[entry] -= pic_is_inner(mesh, &node)
                                 ? mesh->eps0 * pic_poisson_operator(mesh, beta, with->phi, &node)
                                 : with->rho[entry];
    if (with->total_phi)
        with->total_phi[entry] = total;
    pic_put_vector(mesh, mesh->e, entry, e);
    if (with->given_b)
        pic_put_vector(mesh, mesh->b, entry, b_field);
}

typedef struct drifting_charge {
    const double *rho;
    double beta[3];
    const void *b;
} drifting_charge;

/* Puts the products of mu0*J and the curl of B in the totals: with each other, and with themselves.
 */
PIC_LOOP(compare_with_curl, drifting_charge) {
    const pic_node node = pic_node_of(mesh, index);
    double products[3] = {0, 0, 0};
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double current = with->rho[node.entry] * with->beta[a] / (mesh->eps0 * mesh->c);
        const double curl = pic_curl(mesh, with->b, &node, a, 0);
        products[0] += current * curl;
        products[1] += current * current;
        products[2] += curl * curl;
    }
    SILT_UNROLL
    for (int k = 0; k < 3; k++)
        pic_put_in_totals(mesh, node.entry, k, pic_is_inner(mesh, &node) ? products[k] : 0);
}

typedef struct conductors {
    double *phi;
    const pic_expressions *potential; /* whose cells are the coordinates themselves */
    double lower[3], upper[3], spacing[3], time;
} conductors;

PIC_LOOP(set_potentials, conductors) {
    const pic_node node = pic_node_of(mesh, index);
    pic_probe probe = {{0, 0, 0}, {0, 0, 0}, with->time, NULL, false};
    bool conducts = false;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        conducts |= pic_on_field_wall(&mesh->axes[a], node.at[a], PIC_CONDUCTOR);
        probe.cells[a] =
            node.at[a] == mesh->axes[a].cells
                ? with->upper[a]
                : with->lower[a] + (mesh->axes[a].first + node.at[a]) * with->spacing[a];
    }
    const double potential = conducts ? pic_evaluate(with->potential, 0, probe) : 0;
    with->phi[node.entry] = potential;
    if (!(fabs(potential) <= DBL_MAX))
        pic_note_fault(mesh, &mesh->faults->potential);
}

#if PIC_HOST

static void *data_of(const pic_simulation *simulation, const char *name) {
    return pic_field_named(simulation, name)->data;
}

/* `sum` says what the field is added to, and then names the result. */
static bool add_field_of(pic_simulation *simulation, const pic_poisson *problem,
                         potential_field *sum) {
    sum->phi = problem->phi;
    sum->rho = problem->rho;
    memcpy(sum->beta, problem->beta, sizeof sum->beta);
    TRY(pic_solve_poisson(simulation, problem) && pic_hold_fields(simulation, problem->beta, -1) &&
        add_field(simulation, pic_nodes(simulation), *sum) &&
        pic_hold_fields(simulation, problem->beta, 1));
    sum->given_e = simulation->mesh.e;
    sum->given_b = sum->given_b ? simulation->mesh.b : NULL;
    sum->given_phi = sum->total_phi;
    return true;
}

/* An initial B may have been written to balance a species' current, as in a Harris sheet. Its curl
 * then has that current's shape and at least half its size, and the species' B is not added twice.
 */
static bool add_drifting_field(pic_simulation *simulation, const pic_poisson *problem,
                               potential_field *sum) {
    drifting_charge current = {.rho = problem->rho, .b = sum->initial_b};
    double greatest[3], sums[3] = {0};
    memcpy(current.beta, problem->beta, sizeof current.beta);
    TRY(!current.b || (compare_with_curl(simulation, pic_nodes(simulation), current) &&
                       pic_reduce_totals(simulation, greatest, sums)));
    sum->adds_b = sums[0] <= 0.5 * fmax(sums[1], sqrt(sums[1]) * sqrt(sums[2]));
    return add_field_of(simulation, problem, sum);
}

static bool apply_potentials(pic_simulation *simulation, int64_t step, double *phi) {
    const pic_frame *frame = &simulation->frame;
    conductors walls = {.potential = simulation->potential,
                        .time = (double)step * simulation->setup.dt};
    walls.phi = phi;
    memcpy(walls.lower, frame->lower, sizeof walls.lower);
    memcpy(walls.upper, frame->upper, sizeof walls.upper);
    memcpy(walls.spacing, frame->spacing, sizeof walls.spacing);
    return set_potentials(simulation, pic_nodes(simulation), walls);
}

/* `phi` is scratch. Species drift only where there is a B to take their field. */
static bool add_all_fields(pic_simulation *simulation, int64_t step, double *phi,
                           potential_field sum) {
    const bool staggered = simulation->mesh.staggered;
    double *rho = data_of(simulation, "rho");
    bool has_rest = staggered || simulation->potential, has_drift = false;
    TRY(pic_add_scalars(simulation, sum.unsolved, rho, 1, data_of(simulation, "background")));
    for (int species = 0; species < simulation->setup.species_count; species++) {
        pic_population *own = &simulation->populations[species];
        pic_poisson moving = {.rho = own->rho ? own->rho : rho, .green = &own->green, .phi = phi};
        if (sum.given_b && !simulation->setup.first_scheme && !(staggered && own->neutralised))
            TRY(pic_find_drift(simulation, species, moving.beta));
        const bool drifts = moving.beta[0] != 0 || moving.beta[1] != 0 || moving.beta[2] != 0;
        has_rest |= own->neutralised || (!drifts && own->scales.charge > 0);
        has_drift |= drifts;
        simulation->has_rho &= !drifts || own->rho;
        TRY(!drifts || ((own->rho || pic_deposit_species(simulation, species, false)) &&
                        add_drifting_field(simulation, &moving, &sum)));
    }
    simulation->mesh.lacks_b = !staggered && !has_drift && !simulation->has_given_b;
    const pic_poisson rest = {.rho = sum.unsolved,
                              .green = &simulation->transform.at_rest,
                              .phi = phi,
                              .has_potentials = simulation->potential != NULL};
    return (has_drift && !has_rest) ||
           ((!rest.has_potentials || apply_potentials(simulation, step, phi)) &&
            add_field_of(simulation, &rest, &sum));
}

static double *allocate_scalar(pic_simulation *simulation) {
    const size_t bytes = (size_t)simulation->entries * sizeof(double);
    double *made = device_allocate(simulation->ctx, &simulation->device, (int64_t)bytes, 1);
    return made && pic_clear(simulation, made, bytes) ? made : NULL;
}

bool pic_add_space_charge(pic_simulation *simulation) {
    const struct cleanup *mark = simulation->ctx->cleanups;
    const pic_mesh *mesh = &simulation->mesh;
    bool has_charge = false;
    for (int species = 0; species < simulation->setup.species_count; species++)
        has_charge |= !simulation->populations[species].neutralised &&
                      simulation->populations[species].peak_density > 0;
    if (!has_charge)
        return true;
    double *phi = allocate_scalar(simulation), *unsolved = allocate_scalar(simulation);
    const size_t size = pic_entry_bytes(simulation, pic_field_named(simulation, "B"));
    const potential_field sum = {.given_e = mesh->e,
                                 .given_b = mesh->b,
                                 .unsolved = unsolved,
                                 .initial_b =
                                     pic_place(simulation, mesh->b, simulation->entries, size)};
    TRY(phi && unsolved && sum.initial_b && add_all_fields(simulation, 0, phi, sum) &&
        device_wait(simulation->ctx, &simulation->device));
    pic_release_poisson(simulation);
    context_release_to(simulation->ctx, mark);
    return true;
}

/* ---- The electrostatic solver ---- */

static bool solve_at(pic_simulation *simulation, int64_t step) {
    const bool relativistic = simulation->setup.relativistic;
    const potential_field sum = {.given_e = data_of(simulation, "initial E"),
                                 .given_b = relativistic ? data_of(simulation, "initial B") : NULL,
                                 .total_phi = data_of(simulation, "phi"),
                                 .unsolved = data_of(simulation, "unsolved")};
    return pic_update_rho(simulation) &&
           add_all_fields(simulation, step, data_of(simulation, "one phi"), sum) &&
           (relativistic ? pic_fill_e_and_b(simulation) : pic_fill_guards(simulation, "E"));
}

static bool place_potential(pic_simulation *simulation) {
    const pic_program given = simulation->setup.potential;
    if (given.step_count == 0)
        return true;
    pic_expressions potential = {.signs = {1}, .spacing = {1, 1, 1}};
    return pic_place_program(simulation, &given, true, potential.programs) &&
           (simulation->potential = pic_place(simulation, &potential, 1, sizeof potential));
}

static bool start(pic_simulation *simulation) {
    const pic_field *initial = pic_field_named(simulation, "initial E");
    const size_t bytes = (size_t)simulation->entries * pic_entry_bytes(simulation, initial);
    return pic_copy(simulation, initial->data, simulation->mesh.e, bytes) &&
           pic_copy(simulation, data_of(simulation, "initial B"), simulation->mesh.b, bytes) &&
           pic_fill_guards(simulation, "B") && place_potential(simulation) &&
           pic_start_charge(simulation) && solve_at(simulation, 0);
}

static bool advance(pic_simulation *simulation) {
    return solve_at(simulation, simulation->step + 1);
}

/* Step 0 has its fields already, from the momenta as they were before being pushed back. */
static bool resume(pic_simulation *simulation) {
    return simulation->step == 0 ? pic_update_rho(simulation)
                                 : solve_at(simulation, simulation->step);
}

static bool has_no_own_b(const pic_setup *setup) {
    return !setup->relativistic || setup->first_scheme;
}

static const pic_field FIELDS[] = {
    {.name = "E", .unit = "V/m", .vector = true},
    {.name = "B", .unit = "T", .vector = true, .axial = true, .is_hidden = has_no_own_b},
    {.name = "rho", .unit = "C/m^3"},
    {.name = "phi", .unit = "V"},
    {.name = "initial E", .vector = true},
    {.name = "initial B", .vector = true, .axial = true},
    {.name = "background"},
    {.name = "one phi", .is_scratch = true},
    {.name = "unsolved"},
    {0}};

const pic_solver PIC_POISSON_SOLVER = {
    .name = "electrostatic",
    .stage = {
        .name = "fields", .fields = FIELDS, .start = start, .advance = advance, .resume = resume}};

#endif
