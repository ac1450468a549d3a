/* Interpolates a field to particles, with the shape that a deposit would use. */
#include "example.h"

enum { CELLS = 10 };

int main(void) {
    float potential[CELLS + 1];
    for (int node = 0; node <= CELLS; node++) {
        potential[node] = 3 * (float)node;
    }
    float positions[] = {4.25F, -1};
    float at_particles[2];

    const silt_grid grid = SILT_GRID(.dimensions = 1, .shape = SILT_CUBIC,
                                     .axes = {{CELLS, 0, CELLS, SILT_OPEN, SILT_NODE}});
    const silt_particles particles = SILT_PARTICLES(.count = 2, .positions = {.data = positions},
                                                    .values = {.data = at_particles});
    const silt_array field = {.data = potential};
    silt_report report = SILT_REPORT();
    succeed(silt_gather(&grid, &field, &particles, NULL, &report), &report);

    /* A B-spline reproduces a straight line. */
    expect("at 4.25", at_particles[0], 3 * 4.25, 1e-5);
    expect("outside the grid", at_particles[1], 0, 0);
    return 0;
}
