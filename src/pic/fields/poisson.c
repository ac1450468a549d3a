/* The one Poisson solver. It starts from the values on the walls, and corrects phi until the
 * difference equation holds inside. See poisson.h. */
#include "pic/fields/poisson.h"

typedef struct poisson_pass {
    pic_extension grid;
    pic_fft_arrays arrays;
    const double *rho;
    double *phi;
    const double *green;
    bool corrects; /* phi is not 0 any more */
    bool is_first;
    bool in_slabs; /* the real array has only the rank's own nodes */
} poisson_pass;

/* PIC_PERIODIC away from the walls. */
SILT_INLINE pic_wall wall_at(const pic_extension *grid, int a, int32_t node) {
    return node == 0                ? grid->walls[a][PIC_BELOW]
           : node == grid->cells[a] ? grid->walls[a][PIC_ABOVE]
                                    : PIC_PERIODIC;
}

/* Gives a node's place on the extended grid, and whether phi is free to change there. */
SILT_INLINE bool place_node(const pic_mesh *mesh, const poisson_pass *pass, const pic_node *node,
                            int32_t at[3]) {
    bool is_free = true;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        at[a] = node->at[a] + (pass->in_slabs ? 0 : mesh->axes[a].first);
        is_free &= wall_at(&pass->grid, a, at[a]) != PIC_CONDUCTOR;
    }
    return is_free;
}

SILT_INLINE double *point_at(const poisson_pass *pass, const int32_t at[3]) {
    return pass->arrays.real +
           ((int64_t)at[0] * pass->grid.sizes[1] + at[1]) * pass->grid.sizes[2] + at[2];
}

/* Packs the charge that phi does not yet account for, with its images in the conductors. */
PIC_LOOP(pack_charge, poisson_pass) {
    const pic_extension *grid = &with->grid;
    const pic_node node = pic_node_of(mesh, index);
    int32_t at[3], images[3];
    int mirrors = 0;
    if (!place_node(mesh, with, &node, at))
        return;
    double charge = with->rho[node.entry];
    if (!pic_is_inner(mesh, &node))
        charge = with->is_first ? charge : 0;
    else if (with->corrects)
        charge -= mesh->eps0 * pic_poisson_operator(mesh, grid->beta, with->phi, &node);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const bool above =
            grid->walls[a][PIC_ABOVE] == PIC_CONDUCTOR && (a == 2 || !mesh->cylindrical);
        charge *= pic_on_wall(&mesh->axes[a], node.at[a], PIC_REFLECT) ? 0.5 : 1;
        mirrors |= above || grid->walls[a][PIC_BELOW] == PIC_CONDUCTOR ? 1 << a : 0;
        images[a] = (above ? 2 * grid->cells[a] : grid->sizes[a]) - at[a];
    }
    for (int mirrored = mirrors;; mirrored = (mirrored - 1) & mirrors) {
        const int32_t image[3] = {mirrored & 1 ? images[0] : at[0],
                                  mirrored & 2 ? images[1] : at[1],
                                  mirrored & 4 ? images[2] : at[2]};
        *point_at(with, image) = (mirrored ^ mirrored >> 1 ^ mirrored >> 2) & 1 ? -charge : charge;
        if (mirrored == 0)
            return;
    }
}

PIC_LOOP(multiply_modes, poisson_pass) {
    int32_t mode[3];
    pic_unravel(index, with->grid.sizes[1], with->grid.sizes[2] / 2 + 1, mode);
    const double factor =
        with->green ? with->green[index] : pic_poisson_factor(mesh, &with->grid, mode);
    with->arrays.spectrum[2 * (int64_t)index] *= factor;
    with->arrays.spectrum[2 * (int64_t)index + 1] *= factor;
}

PIC_LOOP(add_to_phi, poisson_pass) {
    const pic_node node = pic_node_of(mesh, index);
    int32_t at[3];
    const double added = place_node(mesh, with, &node, at) ? *point_at(with, at) : 0;
    with->phi[node.entry] = (with->corrects ? with->phi[node.entry] : 0) + added;
}

#if PIC_HOST

/* Mixed derivatives next to a wall are met by repeating the correction, until about this share of
 * the charge is left. */
#define TOLERANCE 1e-3
#define SLOWEST_CONVERGENCE 0.9

static int count_sides(const pic_wall walls[PIC_SIDES], pic_wall kind) {
    return (walls[PIC_BELOW] == kind) + (walls[PIC_ABOVE] == kind);
}

/* Every wall is open, in more than one dimension. */
static bool is_free_space(const pic_setup *setup) {
    return setup->grid.dimensions > 1 && setup->modes == 0 &&
           !pic_has_field_wall(setup, PIC_CONDUCTOR) && !pic_has_field_wall(setup, PIC_PERIODIC);
}

/* A potential that varies cannot be continued along a conductor which runs off to infinity. */
bool pic_poisson_is_exact(const pic_setup *setup) {
    int open_axes = 0, closed_axes = 0;
    for (int a = 0; a < setup->grid.dimensions; a++) {
        open_axes += count_sides(setup->field_walls[a], PIC_OPEN) > 0;
        closed_axes += count_sides(setup->field_walls[a], PIC_CONDUCTOR) == PIC_SIDES;
    }
    return open_axes == 0 || is_free_space(setup) ||
           (open_axes == 1 && (closed_axes == 0 || setup->potential.step_count == 0));
}

/* Beyond an open end, the images of the charge lie so many times the grid's size away. They then
 * change the field on that wall by a thousandth. */
enum { PADDED_LENGTHS = 8 };

static pic_extension extend_cylinder(const pic_simulation *simulation) {
    const pic_frame *frame = &simulation->frame;
    const int open = count_sides(frame->field_walls[2], PIC_OPEN);
    const double reach =
        fmax(frame->cells[2], fmin(frame->upper[1] / frame->spacing[2], 4.0 * frame->cells[2]));
    const double length =
        open > 0 ? PADDED_LENGTHS * ceil(reach)
                 : frame->cells[2] * (pic_is_wall(frame->walls[2][PIC_BELOW]) ? 2.0 : 1.0);
    pic_extension grid = {
        .cells = {simulation->mesh.terms, frame->cells[1], frame->cells[2]},
        .sizes = {simulation->mesh.terms, frame->cells[1] + 1, (int32_t)fmin(length, INT32_MAX)},
        .unbounded = -1};
    memcpy(grid.walls, frame->field_walls, sizeof grid.walls);
    return grid;
}

/* Where several axes have an open wall and the grid is not in free space, only the shortest is
 * exact. The others have images a padded length away, or are closed by a second conductor. */
static pic_extension extend(const pic_simulation *simulation) {
    const pic_frame *frame = &simulation->frame;
    pic_extension grid = {.unbounded = -1};
    double shortest = INFINITY;
    if (simulation->mesh.cylindrical)
        return extend_cylinder(simulation);
    for (int a = 0; a < 3; a++)
        if (count_sides(frame->field_walls[a], PIC_OPEN) > 0 &&
            frame->upper[a] - frame->lower[a] < shortest) {
            shortest = frame->upper[a] - frame->lower[a];
            grid.unbounded = a;
        }
    for (int a = 0; a < 3; a++) {
        const bool mixed = count_sides(frame->field_walls[a], PIC_OPEN) == 1;
        for (int side = 0; side < PIC_SIDES; side++)
            grid.walls[a][side] =
                mixed && a != grid.unbounded ? PIC_CONDUCTOR : frame->field_walls[a][side];
        const int64_t times = !pic_is_wall(grid.walls[a][PIC_BELOW]) ? 1
                              : mixed && a == grid.unbounded         ? 4
                                                                     : 2;
        grid.cells[a] = frame->cells[a];
        grid.sizes[a] = (int32_t)silt_min(times * frame->cells[a], INT32_MAX);
    }
    return grid;
}

static int64_t spectrum_room(const pic_simulation *simulation, const pic_extension *grid) {
    const int64_t corners =
        is_free_space(&simulation->setup) ? pic_corners_of(simulation, grid) : 0;
    return simulation->mesh.cylindrical ? 0
                                        : silt_max(2 * pic_modes_of(grid), corners + corners % 2);
}

/* The FFT's library takes about as much again as its arrays. */
double pic_poisson_bytes(const pic_simulation *simulation, int charges) {
    const pic_extension grid = extend(simulation);
    const double points = (double)grid.sizes[0] * grid.sizes[1] * grid.sizes[2];
    const double on_mesh = (double)simulation->entries * (simulation->mesh.staggered ? 5 : charges);
    const double greens = is_free_space(&simulation->setup) ? 0.5 * points * charges : 0;
    return sizeof(double) * (on_mesh + greens +
                             (pic_is_periodic(simulation)    ? 0
                              : simulation->mesh.cylindrical ? points
                                                             : 4 * points));
}

void pic_release_poisson(pic_simulation *simulation) {
    void (*release)(void *) = simulation->device.queue.runtime->release;
    pic_release_fft(simulation);
    release(simulation->transform.arrays.data);
    release(simulation->transform.at_rest.spectrum.data);
    simulation->transform = (pic_transform){0};
    for (int species = 0; species < simulation->setup.species_count; species++) {
        release(simulation->populations[species].green.spectrum.data);
        simulation->populations[species].green = (pic_green){0};
    }
}

/* A periodic grid borrows the totals, which are idle and have room for both arrays. */
static bool find_arrays(pic_simulation *simulation, poisson_pass *pass) {
    const pic_extension *grid = &pass->grid;
    if ((double)grid->sizes[0] * grid->sizes[1] * grid->sizes[2] >= INT32_MAX && !pass->in_slabs)
        return STOP(simulation->ctx, SILT_ERROR_TOO_LARGE,
                    "grid.cells: the grid is too large for its Poisson solve: with each axis that "
                    "has walls doubled, it may have 2^31 cells");
    const int64_t before = pass->in_slabs ? 0 : spectrum_room(simulation, grid);
    double *memory = pic_is_periodic(simulation)
                         ? (double *)simulation->mesh.totals
                         : pic_buffer_room(simulation, &simulation->transform.arrays,
                                           (size_t)(before + pic_points_of(grid)) * sizeof *memory);
    TRY(memory);
    pass->arrays = (pic_fft_arrays){memory + before, memory};
    return true;
}

/* Between walls, each rank of a cut grid transforms all of it. */
static bool convolve(pic_simulation *simulation, poisson_pass *pass) {
    const pic_extension *grid = &pass->grid;
    const pic_range nodes = pic_nodes(simulation);
    const bool periodic = pic_is_periodic(simulation);
    double *real = pass->arrays.real;
    TRY((periodic || pic_clear(simulation, real, (size_t)pic_points_of(grid) * sizeof *real)) &&
        pack_charge(simulation, nodes, *pass));
    TRY(pass->in_slabs || !simulation->slab.cut ||
        pic_add_over_ranks(simulation, real, pic_points_of(grid), RANKS_SUM_REALS));
    if (pass->in_slabs)
        TRY(pic_solve_in_slabs(simulation, grid, real));
    else if (simulation->mesh.cylindrical)
        TRY(pic_solve_in_rings(simulation, grid, real));
    else
        TRY(pic_transform_whole(simulation, grid, pass->arrays, false) &&
            multiply_modes(simulation, pic_up_to(pic_modes_of(grid)), *pass) &&
            pic_transform_whole(simulation, grid, pass->arrays, true));
    const size_t borrowed = (size_t)(real + nodes.count - pass->arrays.spectrum) * sizeof *real;
    TRY(add_to_phi(simulation, nodes, *pass) &&
        (!periodic || pic_clear(simulation, pass->arrays.spectrum, borrowed)));
    pass->corrects = true;
    pass->is_first = false;
    return pic_fill_scalar_guards(simulation, pass->phi);
}

/* The Green's function gives phi on the walls, and nearly gives it inside. */
static bool start_in_free_space(pic_simulation *simulation, poisson_pass *pass, pic_green *green) {
    TRY(pic_update_green(simulation, &pass->grid, pass->arrays, green));
    pass->green = green->spectrum.data;
    TRY(convolve(simulation, pass));
    pass->green = NULL;
    pass->grid.unbounded = -1;
    for (int a = pic_slab_axis(simulation); a < 3; a++)
        pass->grid.walls[a][PIC_BELOW] = pass->grid.walls[a][PIC_ABOVE] = PIC_CONDUCTOR;
    return true;
}

static int count_corrections(const pic_simulation *simulation, const pic_extension *grid) {
    double rate = 0; /* a bound on the share that each leaves */
    for (int a = pic_slab_axis(simulation); a < 3; a++)
        for (int b = a + 1; b < 3; b++)
            if (pic_is_wall(grid->walls[a][PIC_BELOW]) || pic_is_wall(grid->walls[b][PIC_BELOW]))
                rate += fabs(grid->beta[a] * grid->beta[b]) /
                        sqrt((1 - pow(grid->beta[a], 2)) * (1 - pow(grid->beta[b], 2)));
    return rate <= TOLERANCE ? 1 : (int)ceil(log(TOLERANCE) / log(fmin(rate, SLOWEST_CONVERGENCE)));
}

bool pic_solve_poisson(pic_simulation *simulation, const pic_poisson *problem) {
    const bool free_space = is_free_space(&simulation->setup);
    poisson_pass pass = {.grid = extend(simulation),
                         .rho = problem->rho,
                         .phi = problem->phi,
                         .corrects = problem->has_potentials,
                         .is_first = true,
                         .in_slabs = simulation->slab.cut && pic_is_periodic(simulation)};
    memcpy(pass.grid.beta, problem->beta, sizeof pass.grid.beta);
    TRY(find_arrays(simulation, &pass) &&
        (!pass.corrects || pic_fill_scalar_guards(simulation, pass.phi)) &&
        (!free_space || start_in_free_space(simulation, &pass, problem->green)));
    for (int left = free_space ? 1 : count_corrections(simulation, &pass.grid); left > 0; left--)
        TRY(convolve(simulation, &pass));
    return true;
}

#endif
