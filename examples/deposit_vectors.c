/* Deposits an array of 3-vectors, as it is, onto a grid of 3-vectors. */
#include "example.h"

typedef struct Vector {
    float x, y, z;
} Vector;

int main(void) {
    Vector positions[] = {{1, 2, 3}, {1.5F, 2, 3}};
    Vector currents[] = {{1, 0, -1}, {4, 2, 0}};
    static Vector field[8][8][8];

    const silt_axis axis = {.cells = 8, .lower = 0, .upper = 8, .boundary = SILT_PERIODIC};
    const silt_grid grid =
        SILT_GRID(.dimensions = 3, .shape = SILT_LINEAR, .axes = {axis, axis, axis});
    const silt_particles particles = SILT_PARTICLES(.count = 2, .positions = {.data = positions},
                                                    .values = {.data = currents, .components = 3});
    const silt_array result = {.data = field, .type = SILT_FLOAT32, .components = 3};
    silt_report report = SILT_REPORT();
    succeed(silt_deposit(&grid, &particles, &result, NULL, &report), &report);

    /* The second particle is shared equally between two nodes. */
    expect("x at node (1, 2, 3)", field[1][2][3].x, 1 + 2, 0);
    expect("z at node (1, 2, 3)", field[1][2][3].z, -1, 0);
    expect("y at node (2, 2, 3)", field[2][2][3].y, 1, 0);
    return 0;
}
