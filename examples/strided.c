/* Fits an existing code: an array of structs in, a Fortran-order grid with guard cells out. */
#include "example.h"

typedef struct Particle {
    double x, y, charge, age;
} Particle;

enum { NX = 6, NY = 4, GUARD = 2, ROW = NX + 2 * GUARD };

int main(void) {
    Particle list[] = {{.x = 1, .y = 3, .charge = 2}, {.x = 4.5, .y = 0, .charge = -1}};
    static double rho[NY + 2 * GUARD][ROW]; /* x runs fastest */
    rho[GUARD + 3][GUARD + 1] = 10;

    const int64_t step = sizeof(Particle) / sizeof(double);
    const silt_component coordinates[] = {{&list[0].x, {step}}, {&list[0].y, {step}}};
    const silt_particles particles =
        SILT_PARTICLES(.count = 2, .positions = {.type = SILT_FLOAT64, .separate = coordinates},
                       .values = {
                           .data = &list[0].charge, .type = SILT_FLOAT64, .strides = {step}});
    const silt_grid grid =
        SILT_GRID(.dimensions = 2, .axes = {{NX, 0, NX, SILT_PERIODIC, SILT_NODE},
                                            {NY, 0, NY, SILT_PERIODIC, SILT_NODE}});
    const silt_array result = {
        .data = &rho[GUARD][GUARD], .type = SILT_FLOAT64, .strides = {1, ROW}};
    const silt_options options = SILT_OPTIONS(.add = 1);
    silt_report report = SILT_REPORT();
    succeed(silt_deposit(&grid, &particles, &result, &options, &report), &report);

    expect("node (1, 3), added to", rho[GUARD + 3][GUARD + 1], 10 + 2, 0);
    expect("node (5, 0)", rho[GUARD][GUARD + 5], -0.5, 0);
    return 0;
}
