/* Poisson's equation for charge that moves at beta*c, in float64:
 *
 *   -laplacian(phi) + (beta . grad)^2 phi = rho/eps0
 *
 * All walls are met by one real FFT on an extended grid. An axis is mirrored in a conductor with
 * the sign reversed, and padded with zeros beyond an open wall. A cylindrical grid is
 * transformed only along z, and solved along r as a tridiagonal system. Ranks that have slabs of
 * the grid share the FFT, where pic_fft_is_distributed. */
#ifndef SILT_PIC_FIELDS_POISSON_H
#define SILT_PIC_FIELDS_POISSON_H

#include "pic/loop.h"

/* The whole grid as the FFT takes it. */
typedef struct pic_extension {
    int32_t cells[3], sizes[3];
    int32_t first[3], held[3]; /* the points that this rank transforms, */
    int32_t row;               /* and the numbers that a row of them takes */
    pic_wall walls[3][PIC_SIDES];
    int unbounded; /* the open axis on which the padding is made exact, or -1 */
    double beta[3];
} pic_extension;

/* The equation's left side, by three-point differences round a node. */
SILT_INLINE double pic_poisson_operator(const pic_mesh *mesh, const double *beta,
                                        const double *field, const pic_node *node) {
    const double *phi = field + node->entry;
    double sum = 0;
    if (mesh->cylindrical) {
        const pic_ring *own = pic_ring_at(mesh, node, 0);
        const int64_t outwards = mesh->axes[1].stride;
        const double mode = pic_mode_of(node->at[0]), inverse = mesh->axes[1].inverse_spacing;
        sum = (own->areas[1] * (phi[0] - phi[outwards]) +
               pic_ring_at(mesh, node, -1)->areas[1] * (phi[0] - phi[-outwards]) +
               mode * mode * own->areas[0] * own->inverse_radius * phi[0]) *
              own->inverse_areas[2] * inverse * inverse;
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        if (mesh->cylindrical && a < 2)
            continue;
        const int b = (a + 1) % 3;
        const int64_t along = mesh->axes[a].stride, across = mesh->axes[b].stride;
        const double inverse = mesh->axes[a].inverse_spacing;
        const double mixed = 0.5 * beta[a] * beta[b] * inverse * mesh->axes[b].inverse_spacing;
        sum += ((phi[0] - phi[along]) + (phi[0] - phi[-along])) * inverse * inverse *
               (1 - beta[a] * beta[a]);
        if (mixed != 0)
            sum += mixed * ((phi[along + across] - phi[along - across]) -
                            (phi[-along + across] - phi[-along - across]));
    }
    return sum;
}

/* What a mode of rho is multiplied by. Mixed derivatives are left out unless both axes are
 * periodic. */
SILT_INLINE double pic_poisson_factor(const pic_mesh *mesh, const pic_extension *grid,
                                      const int32_t mode[3]) {
    double eigenvalue = 0, across = 0, sines[3], stiffness = 0;
    int32_t open_mode = 0, half = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double inverse = mesh->axes[a].inverse_spacing, beta = grid->beta[a];
        const int32_t size = grid->sizes[a];
        const double turns = (double)silt_min(mode[a], size - mode[a]) / size;
        const double root = 2 * sin(PIC_PI * turns) * inverse;
        const bool mixes = beta != 0 && grid->walls[a][PIC_BELOW] == PIC_PERIODIC;
        sines[a] = mixes ? beta * sin(2 * PIC_PI * mode[a] / size) * inverse : 0;
        eigenvalue += root * root * (1 - beta * beta);
        across += a == grid->unbounded ? 0 : root * root * (1 - beta * beta);
        if (a == grid->unbounded) {
            stiffness = inverse * inverse * (1 - beta * beta);
            open_mode = mode[a];
            half = size / 2;
        }
    }
    const double mixed = 2 * (sines[0] * sines[1] + sines[1] * sines[2] + sines[2] * sines[0]);
    const double points = (double)grid->sizes[0] * grid->sizes[1] * grid->sizes[2];
    if (eigenvalue == 0)
        return half == 0 ? 0 : -0.5 * half * half / (mesh->eps0 * stiffness * points);
    const double factor = 1 / (mesh->eps0 * (eigenvalue - mixed) * points);
    if (half == 0)
        return factor;
    /* Along the open axis, the grid's Green's function falls by exp(-decay) a cell. Cutting it off
     * at half the padded length keeps the periodic images out. */
    const double decay = 2 * asinh(0.5 * sqrt(fmax(across - mixed, 0.0) / stiffness));
    const double lost = -expm1(-decay * half);
    return factor * (open_mode % 2 == 0 ? lost : 2 - lost);
}

/* Both are the rank's. */
SILT_INLINE int64_t pic_points_of(const pic_extension *grid) {
    return (int64_t)grid->held[0] * grid->held[1] * grid->row;
}

SILT_INLINE int64_t pic_modes_of(const pic_extension *grid) {
    return (int64_t)grid->held[0] * grid->held[1] * (grid->sizes[2] / 2 + 1);
}

/* The FFT's two arrays, on the device. */
typedef struct pic_fft_arrays {
    double *real, *spectrum;
} pic_fft_arrays;

#if PIC_HOST

typedef struct pic_poisson {
    const double *rho;
    double beta[3];
    pic_green *green; /* that is kept for this charge */
    double *phi;
    bool has_potentials; /* phi has them on the conductors, and is 0 elsewhere */
} pic_poisson;

/* It also fills the guard cells of phi. */
bool pic_solve_poisson(pic_simulation *simulation, const pic_poisson *problem);

/* ---- fft.c ---- */

/* The planes across its first axis that a rank transforms, of so many. */
row_range pic_fft_slab(const pic_simulation *simulation, int64_t planes, int rank);
bool pic_shares_fft(const pic_simulation *simulation);

/* All of a simulation's transforms have the same sizes. */
bool pic_apply_fft(pic_simulation *simulation, const pic_extension *grid, pic_fft_arrays arrays,
                   bool inverse);
void pic_release_fft(pic_simulation *simulation);

/* Turns a cylindrical grid's packed rho into phi. */
bool pic_solve_in_rings(pic_simulation *simulation, const pic_extension *grid, double *packed);

/* ---- rings.c ---- */

/* Solves for one term, with `along_z` as the eigenvalue of the other axis, in radial cells. Node
 * j's complex charge, which becomes its potential, is at 2*j*stride. `scratch` has a number a node.
 */
void pic_solve_radially(const pic_setup *setup, int mode, double along_z, double *values,
                        int64_t stride, double *scratch);

/* ---- free_space.c ---- */

/* Of the cells round the points of the padded grid. */
int64_t pic_corners_of(const pic_simulation *simulation, const pic_extension *grid);

/* Brings it up to date with the grid's beta. `arrays.spectrum` must have room for the corners. */
bool pic_update_green(pic_simulation *simulation, const pic_extension *grid, pic_fft_arrays arrays,
                      pic_green *green);

#endif
#endif
