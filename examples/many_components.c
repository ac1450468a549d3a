/* Deposits a spectrum of 64 float64 channels for each particle, as a density. */
#include "example.h"

enum { COUNT = 1000, CHANNELS = SILT_MAX_COMPONENTS, CELLS = 20 };

int main(void) {
    static double positions[COUNT][2];
    static double spectra[COUNT][CHANNELS];
    static double density[CELLS][CELLS][CHANNELS];
    for (int row = 0; row < COUNT; row++) {
        positions[row][0] = sin(row);
        positions[row][1] = cos(3 * row);
        for (int channel = 0; channel < CHANNELS; channel++) {
            spectra[row][channel] = exp(-channel);
        }
    }

    const silt_axis axis = {CELLS, -1, 1, SILT_REFLECT, SILT_CELL};
    const silt_grid grid = SILT_GRID(.dimensions = 2, .shape = SILT_QUARTIC, .axes = {axis, axis});
    const silt_particles particles =
        SILT_PARTICLES(.count = COUNT, .positions = {.data = positions, .type = SILT_FLOAT64},
                       .values = {.data = spectra, .type = SILT_FLOAT64, .components = CHANNELS});
    const silt_array result = {.data = density, .type = SILT_FLOAT64, .components = CHANNELS};
    const silt_options options = SILT_OPTIONS(.per_volume = 1);
    silt_report report = SILT_REPORT();
    succeed(silt_deposit(&grid, &particles, &result, &options, &report), &report);

    /* Walls lose nothing, and the faintest channel is as accurate as the brightest. */
    const double area = pow((axis.upper - axis.lower) / CELLS, 2);
    double total = 0;
    for (int cell = 0; cell < CELLS * CELLS; cell++) {
        total += area * density[cell / CELLS][cell % CELLS][CHANNELS - 1];
    }
    expect("share of the last channel kept", total / (COUNT * spectra[0][CHANNELS - 1]), 1, 1e-13);
    return 0;
}
