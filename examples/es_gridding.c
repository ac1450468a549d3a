/* The gridding step of a non-uniform Fourier transform, checked on one mode. */
#include "example.h"

#include <complex.h>

enum { CELLS = 64, SAMPLES = 50, MODE = 5 };

static double complex wave(double x) { return cexp(-2 * acos(-1) * I * MODE * x); }

/* Grids samples on [0, 1), and gives one Fourier mode of the grid. */
static double complex gridded_mode(const silt_particles *samples) {
    double complex nodes[CELLS];
    const silt_grid grid = SILT_GRID(.dimensions = 1, .shape = SILT_ES, .es_width = 8,
                                     .axes = {{CELLS, 0, 1, SILT_PERIODIC, SILT_NODE}});
    const silt_array result = {.data = nodes, .type = SILT_COMPLEX128};
    silt_report report = SILT_REPORT();
    succeed(silt_deposit(&grid, samples, &result, NULL, &report), &report);
    double complex mode = 0;
    for (int node = 0; node < CELLS; node++) {
        mode += nodes[node] * wave((double)node / CELLS);
    }
    return mode;
}

int main(void) {
    double positions[SAMPLES];
    double complex values[SAMPLES];
    double complex direct = 0;
    for (int k = 0; k < SAMPLES; k++) {
        positions[k] = fmod(k * sqrt(2), 1);
        values[k] = cos(k) + I * sin(3 * k);
        direct += values[k] * wave(positions[k]);
    }
    silt_particles samples =
        SILT_PARTICLES(.count = SAMPLES, .positions = {.data = positions, .type = SILT_FLOAT64},
                       .values = {.data = values, .type = SILT_COMPLEX128});
    const double complex blurred = gridded_mode(&samples);

    /* A single 1 at the origin gives the kernel's own transform, which is divided out. */
    samples.count = 1;
    positions[0] = 0;
    values[0] = 1;
    expect("error", cabs(blurred / gridded_mode(&samples) - direct), 0, 1e-5);
    return 0;
}
