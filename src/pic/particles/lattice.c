/* Where a quiet box's sites lie along a cylindrical grid's r.
 *
 * At the middle of their rings, they would crowd the axis: by half, with one in a cell. At the
 * rings' centroids, linear clouds give a uniform density, and smoother ones nearly do so half way.
 * From there, each cell's sites move until the nodes up to that cell hold what a uniform density
 * gives. */
#include "deposit/numerics/shapes.h"
#include "pic/simulation.h"

/* Clouds reach so many cells, and so many rounds leave only rounding. */
enum { REACH = 3, ROUNDS = 100 };

typedef struct lattice {
    int width; /* of the shape */
    int64_t divisions;
    int64_t mirror; /* the wall's node, if it is one; else beyond all sites */
} lattice;

/* The share of a cloud at r that falls on the nodes up to this one, or on their images. */
static double share_within(const lattice *of, double r, int64_t node) {
    const double start = r + 1 - of->width / 2.0, first = floor(start);
    double weights[SILT_MAX_WIDTH], share = 0;
    silt_spline_weights_f64(of->width, start - first, 1 - (start - first), weights);
    for (int k = 0; k < of->width; k++) {
        const double own = fabs(first + k);
        share += fmin(own, 2 * (double)of->mirror - own) <= (double)node ? weights[k] : 0;
    }
    return share;
}

/* What the sites nearby give those nodes, over what a uniform density does. The latter is summed
 * exactly by Gauss's points in each half cell. */
static double excess_within(const lattice *of, const double *shifts, int64_t node) {
    static const double PLACES[] = {0.1127016653792583, 0.5, 0.8872983346207417};
    static const double SHARES[] = {5.0 / 36, 8.0 / 36, 5.0 / 36};
    double excess = 0;
    for (int64_t cell = silt_max(node - REACH + 1, 0); cell < silt_min(node + REACH, of->mirror);
         cell++) {
        for (int64_t site = 0; site < of->divisions; site++) {
            const double r = (double)cell + ((double)site + 0.5) / (double)of->divisions;
            excess += r * share_within(of, r + shifts[cell * of->divisions + site], node) /
                      (double)of->divisions;
        }
        for (int k = 0; k < 6; k++) {
            const double r = (double)cell + (PLACES[k % 3] + (k >= 3)) / 2;
            excess -= SHARES[k % 3] * r * share_within(of, r, node);
        }
    }
    return excess;
}

const double *pic_lattice_shifts(context *ctx, const silt_grid *grid, int64_t divisions) {
    const int64_t cells = grid->axes[0].cells;
    const bool mirrors = grid->axes[0].boundary == SILT_REFLECT;
    const int64_t solved = cells + (mirrors ? 0 : 8LL * REACH); /* as if the plasma went on */
    const lattice of = {grid->shape == SILT_LINEAR ? 2 : (int)grid->shape + 1, divisions,
                        mirrors ? cells : solved + 2LL * REACH};
    double *shifts = context_allocate(ctx, (size_t)((solved + REACH) * divisions), sizeof *shifts);
    for (int64_t site = 0; site < (solved + REACH) * divisions; site++)
        shifts[site] = 1 / ((of.width == 2 ? 12 : 24) * (double)divisions * ((double)site + 0.5));
    const bool is_smooth = grid->shape != SILT_NEAREST && grid->shape <= SILT_QUARTIC;
    double change = 1;
    for (int round = 0; is_smooth && round < ROUNDS && change > 0x1p-52; round++) {
        change = 0;
        for (int64_t cell = 0; cell < solved; cell++) {
            const double step = excess_within(&of, shifts, cell) / ((double)cell + 0.5);
            for (int64_t site = 0; site < divisions; site++)
                shifts[cell * divisions + site] += step;
            change = fmax(change, fabs(step) / ((double)cell + 1));
        }
    }
    return shifts;
}
