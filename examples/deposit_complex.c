/* Deposits complex amplitudes, on the GPU if there is one. */
#include "example.h"

#include <complex.h>

int main(void) {
    float positions[] = {0.25F, 3.5F};
    float complex amplitudes[] = {4 * I, 2 - 2 * I};
    float complex field[4];

    const silt_grid grid =
        SILT_GRID(.dimensions = 1, .axes = {{4, 0, 4, SILT_PERIODIC, SILT_NODE}});
    const silt_particles particles =
        SILT_PARTICLES(.count = 2, .positions = {.data = positions},
                       .values = {.data = amplitudes, .type = SILT_COMPLEX64});
    const silt_array result = {.data = field, .type = SILT_COMPLEX64};
    /* Host arrays are copied to the GPU and back. The bits are the same either way. */
    const silt_options options =
        SILT_OPTIONS(.backend = silt_device_count(NULL) > 0 ? SILT_BACKEND_GPU : SILT_BACKEND_CPU);
    silt_report report = SILT_REPORT();
    succeed(silt_deposit(&grid, &particles, &result, &options, &report), &report);

    /* Node 0 gets 3/4 of the first, and half of the second across the periodic seam. */
    expect("real part at node 0", crealf(field[0]), 1, 0);
    expect("imaginary part at node 0", cimagf(field[0]), 3 - 1, 0);
    return 0;
}
