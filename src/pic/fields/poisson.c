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
    double *own;     /* a number for each of the rank's nodes: charge, and then what phi gains */
    pic_shell taken; /* the charge that the rank's points stand for */
    bool is_shared;  /* other ranks transform the points at its nodes */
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
        at[a] = node->at[a] + mesh->axes[a].first;
        is_free &= wall_at(&pass->grid, a, at[a]) != PIC_CONDUCTOR;
    }
    return is_free;
}

/* The charge that phi does not yet account for. */
PIC_LOOP(find_charge, poisson_pass) {
    const pic_node node = pic_node_of(mesh, index);
    int32_t at[3];
    const bool is_free = place_node(mesh, with, &node, at);
    double charge = with->rho[node.entry];
    if (!pic_is_inner(mesh, &node))
        charge = with->is_first ? charge : 0;
    else if (with->corrects)
        charge -= mesh->eps0 * pic_poisson_operator(mesh, with->grid.beta, with->phi, &node);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        charge *= pic_on_wall(&mesh->axes[a], node.at[a], PIC_REFLECT) ? 0.5 : 1;
    with->own[node.entry] = is_free ? charge : 0;
}

SILT_INLINE int32_t nodes_along(const pic_extension *grid, int a) {
    return grid->cells[a] + pic_is_wall(grid->walls[a][PIC_ABOVE]);
}

/* A node and its image in a conductor add up to this; 0 where there is none. */
SILT_INLINE int32_t mirror_along(const pic_extension *grid, int a) {
    return grid->walls[a][PIC_ABOVE] == PIC_CONDUCTOR   ? 2 * grid->cells[a]
           : grid->walls[a][PIC_BELOW] == PIC_CONDUCTOR ? grid->sizes[a]
                                                        : 0;
}

/* Each point is a node, a node's image, or padding. */
PIC_LOOP(extend_charge, poisson_pass) {
    const pic_extension *grid = &with->grid;
    int32_t at[3];
    bool is_image = false, is_padding = false;
    pic_unravel(index, grid->held[1], grid->row, at);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int32_t point = grid->first[a] + at[a], nodes = nodes_along(grid, a);
        at[a] = point < nodes ? point : mirror_along(grid, a) - point;
        is_image ^= point >= nodes;
        is_padding |= (uint32_t)at[a] >= (uint32_t)nodes || point >= grid->sizes[a];
    }
    const int32_t stored[3] = {mesh->cylindrical ? at[1] : at[0], mesh->cylindrical ? at[0] : at[1],
                               at[2]};
    const double charge =
        is_padding ? 0 : ((const double *)with->taken.data)[pic_shell_number(&with->taken, stored)];
    with->arrays.real[index] = is_image ? -charge : charge;
}

PIC_LOOP(multiply_modes, poisson_pass) {
    int32_t mode[3];
    pic_unravel(index, with->grid.held[1], with->grid.sizes[2] / 2 + 1, mode);
    mode[0] += with->grid.first[0];
    mode[1] += with->grid.first[1];
    const double factor =
        with->green ? with->green[index] : pic_poisson_factor(mesh, &with->grid, mode);
    with->arrays.spectrum[2 * (int64_t)index] *= factor;
    with->arrays.spectrum[2 * (int64_t)index + 1] *= factor;
}

PIC_LOOP(add_to_phi, poisson_pass) {
    const pic_node node = pic_node_of(mesh, index);
    int32_t at[3];
    const bool is_free = place_node(mesh, with, &node, at);
    const int64_t point =
        ((int64_t)at[0] * with->grid.sizes[1] + at[1]) * with->grid.sizes[2] + at[2];
    const double added = !is_free          ? 0
                         : with->is_shared ? with->own[node.entry]
                                           : with->arrays.real[point];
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
static pic_extension extend_box(const pic_simulation *simulation) {
    const pic_frame *frame = &simulation->frame;
    pic_extension grid = {.unbounded = -1};
    double shortest = INFINITY;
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

static pic_extension extend(const pic_simulation *simulation) {
    pic_extension grid = (simulation->mesh.cylindrical ? extend_cylinder : extend_box)(simulation);
    const int a = pic_first_axis(simulation);
    const row_range own = pic_fft_slab(simulation, grid.sizes[a], ranks_self());
    memcpy(grid.held, grid.sizes, sizeof grid.held);
    grid.first[a] = (int32_t)own.first;
    grid.held[a] = (int32_t)own.count;
    grid.row = pic_shares_fft(simulation) ? grid.sizes[2] / 2 * 2 + 2 : grid.sizes[2];
    return grid;
}

static int64_t spectrum_room(const pic_simulation *simulation, const pic_extension *grid) {
    const int64_t corners =
        is_free_space(&simulation->setup) ? pic_corners_of(simulation, grid) : 0;
    return simulation->mesh.cylindrical ? 0
                                        : silt_max(2 * pic_modes_of(grid), corners + corners % 2);
}

/* A whole periodic grid's arrays fit in the totals, which are idle meanwhile. */
static bool borrows_totals(const pic_simulation *simulation) {
    return pic_is_periodic(simulation) && !simulation->is_cut;
}

/* The FFT's library takes about as much again as its arrays. The first rank has the most points. */
double pic_poisson_bytes(const pic_simulation *simulation, int charges) {
    pic_extension grid = extend(simulation);
    const int a = pic_first_axis(simulation);
    grid.held[a] = (int32_t)pic_fft_slab(simulation, grid.sizes[a], 0).count;
    const double points = (double)grid.held[0] * grid.held[1] * grid.row;
    const double on_mesh = simulation->mesh.staggered ? 5.0 * (double)simulation->entries : 0;
    const double greens = is_free_space(&simulation->setup) ? 0.5 * points * charges : 0;
    const double arrays = borrows_totals(simulation) ? 0 : simulation->mesh.cylindrical ? 1 : 4;
    return sizeof(double) * (on_mesh + greens + (arrays + simulation->is_cut) * points);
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

static bool find_arrays(pic_simulation *simulation, poisson_pass *pass) {
    const pic_extension *grid = &pass->grid;
    if ((double)grid->held[0] * grid->held[1] * grid->row >= INT32_MAX)
        return STOP(simulation->ctx, SILT_ERROR_TOO_LARGE,
                    "grid.cells: the grid is too large for its Poisson solve: with each axis that "
                    "has walls doubled, it may have 2^31 cells%s",
                    pass->is_shared ? " a rank" : "");
    const int64_t before = spectrum_room(simulation, grid);
    pass->own = (double *)simulation->mesh.totals;
    double *memory = borrows_totals(simulation)
                         ? pass->own + (simulation->entries + 1) / 2 * 2
                         : pic_buffer_room(simulation, &simulation->transform.arrays,
                                           (size_t)(before + pic_points_of(grid)) * sizeof *memory);
    TRY(memory);
    pass->arrays = (pic_fft_arrays){memory + before, memory};
    return true;
}

/* The nodes that each rank's points lie on or, `with_images`, that they stand for. */
static partition slabs_of_points(const pic_simulation *simulation, const pic_extension *grid,
                                 bool with_images) {
    const int a = pic_first_axis(simulation);
    const partition made = partition_evenly(simulation->ctx, a, 0);
    const int64_t nodes = nodes_along(grid, a), mirror = with_images ? mirror_along(grid, a) : 0;
    for (int rank = 0; rank < ranks_count(); rank++) {
        const row_range points = pic_fft_slab(simulation, grid->sizes[a], rank);
        const int64_t past = points.first + points.count;
        const int64_t first =
            mirror > 0 ? silt_max(silt_min(points.first, mirror + 1 - past), 0) : points.first;
        const int64_t end =
            silt_min(points.first < nodes ? past : mirror + 1 - points.first, nodes);
        made.slabs[rank] = (row_range){silt_min(first, nodes), silt_max(end - first, 0)};
    }
    return made;
}

static pic_array own_numbers(const pic_simulation *simulation, const poisson_pass *pass) {
    return pic_array_on(&simulation->mesh, pass->own, sizeof *pass->own);
}

/* The slabs that a rank steps are not those that it transforms. */
static bool take_charge(pic_simulation *simulation, poisson_pass *pass) {
    const pic_array own = own_numbers(simulation, pass);
    pass->taken = own.nodes;
    if (!simulation->is_cut)
        return true;
    const partition wanted = slabs_of_points(simulation, &pass->grid, true);
    const pic_shell nodes = pic_grid_nodes(simulation);
    pass->taken = pic_shell_within(nodes, simulation->mesh.cylindrical ? 0 : wanted.axis,
                                   wanted.slabs[ranks_self()]);
    pass->taken.data = device_allocate(simulation->ctx, &simulation->device,
                                       pic_shell_nodes(&pass->taken), own.node_bytes);
    return pass->taken.data &&
           pic_redistribute(simulation, nodes, own, pic_node_slabs(simulation, simulation->cuts),
                            (pic_array){pass->taken, own.node_bytes}, wanted);
}

static bool return_potential(pic_simulation *simulation, const poisson_pass *pass) {
    const pic_extension *grid = &pass->grid;
    const pic_shell points = {.first = {grid->first[0], grid->first[1], 0},
                              .extents = {grid->held[0], grid->held[1], grid->row},
                              .data = pass->arrays.real};
    return pic_redistribute(simulation, pic_grid_nodes(simulation),
                            (pic_array){points, sizeof(double)},
                            slabs_of_points(simulation, grid, false), own_numbers(simulation, pass),
                            pic_node_slabs(simulation, simulation->cuts));
}

static bool convolve(pic_simulation *simulation, poisson_pass *pass) {
    const pic_extension *grid = &pass->grid;
    const pic_range nodes = pic_nodes(simulation);
    const struct cleanup *mark = simulation->ctx->cleanups;
    TRY(find_charge(simulation, nodes, *pass) && take_charge(simulation, pass) &&
        extend_charge(simulation, pic_up_to(pic_points_of(grid)), *pass) &&
        (!simulation->is_cut || device_wait(simulation->ctx, &simulation->device)));
    context_release_to(simulation->ctx, mark);
    if (simulation->mesh.cylindrical)
        TRY(pic_solve_in_rings(simulation, grid, pass->arrays.real));
    else
        TRY(pic_apply_fft(simulation, grid, pass->arrays, false) &&
            multiply_modes(simulation, pic_up_to(pic_modes_of(grid)), *pass) &&
            pic_apply_fft(simulation, grid, pass->arrays, true));
    const int64_t borrowed = borrows_totals(simulation)
                                 ? pass->arrays.real + pic_points_of(grid) - pass->own
                                 : simulation->entries;
    TRY((!pass->is_shared || return_potential(simulation, pass)) &&
        add_to_phi(simulation, nodes, *pass) &&
        pic_clear(simulation, pass->own, (size_t)borrowed * sizeof *pass->own));
    context_release_to(simulation->ctx, mark);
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
    for (int a = pic_first_axis(simulation); a < 3; a++)
        pass->grid.walls[a][PIC_BELOW] = pass->grid.walls[a][PIC_ABOVE] = PIC_CONDUCTOR;
    return true;
}

static int count_corrections(const pic_simulation *simulation, const pic_extension *grid) {
    double rate = 0; /* a bound on the share that each leaves */
    for (int a = pic_first_axis(simulation); a < 3; a++)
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
                         .is_shared = pic_shares_fft(simulation)};
    memcpy(pass.grid.beta, problem->beta, sizeof pass.grid.beta);
    TRY(find_arrays(simulation, &pass) &&
        (!pass.corrects || pic_fill_scalar_guards(simulation, pass.phi)) &&
        (!free_space || start_in_free_space(simulation, &pass, problem->green)));
    for (int left = free_space ? 1 : count_corrections(simulation, &pass.grid); left > 0; left--)
        TRY(convolve(simulation, &pass));
    return true;
}

#endif
