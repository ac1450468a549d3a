/* The current of a moving charge for a particle-in-cell code, and the charge that it conserves. */
#include "example.h"

enum { CELLS = 8 };

int main(void) {
    const double dt = 0.5, spacing = 0.25;
    double position[] = {0.9, 1.1};       /* x and z */
    double velocity[] = {0.4, 0.1, -0.3}; /* x, y and z */
    double charge[] = {-2};
    static double current[CELLS][CELLS][3], before[CELLS][CELLS], after[CELLS][CELLS];

    const silt_axis axis = {.cells = CELLS, .upper = CELLS * spacing, .boundary = SILT_PERIODIC};
    const silt_grid grid =
        SILT_GRID(.dimensions = 2, .shape = SILT_QUADRATIC, .axes = {axis, axis});
    const silt_options options = SILT_OPTIONS(.per_volume = 1);
    const silt_particles charges =
        SILT_PARTICLES(.count = 1, .positions = {.data = position, .type = SILT_FLOAT64},
                       .weights = {.data = charge, .type = SILT_FLOAT64});
    silt_particles moving = charges;
    moving.values = (silt_array){.data = velocity, .type = SILT_FLOAT64, .components = 3};
    const silt_array j = {.data = current, .type = SILT_FLOAT64, .components = 3},
                     rho_before = {.data = before, .type = SILT_FLOAT64},
                     rho_after = {.data = after, .type = SILT_FLOAT64};
    const int directions[] = {0, 2};
    silt_report report = SILT_REPORT();

    succeed(silt_deposit(&grid, &charges, &rho_before, &options, &report), &report);
    succeed(silt_deposit_current(&grid, &moving, dt, directions, &j, &options, &report), &report);
    position[0] += velocity[0] * dt;
    position[1] += velocity[2] * dt;
    succeed(silt_deposit(&grid, &charges, &rho_after, &options, &report), &report);

    /* Jx[i][k] lies half a cell above node (i, k) along x, and Jz half a cell above it along z. */
    const double divergence =
        (current[4][4][0] - current[3][4][0] + current[4][4][2] - current[4][3][2]) / spacing;
    expect("div J at node (4, 4)", divergence, -(after[4][4] - before[4][4]) / dt, 1e-12);
    return 0;
}
