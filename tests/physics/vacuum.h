/* What the tests of lasers, layers and the window share. Lengths are in wavelengths. */
#ifndef SILT_TESTS_PHYSICS_VACUUM_H
#define SILT_TESTS_PHYSICS_VACUUM_H

#include "series.h"
#include "support/expect.h"

/* An electromagnetic run between matched layers. */
#define VACUUM(grid, fields)                                                                       \
    "{'units': 'normalized', 'grid': {" grid ", 'boundary': 'open'}, 'time': {'cfl': 0.98},"       \
    "'fields': {'solver': 'electromagnetic', 'boundary': 'pml'" fields "}}"

#define PULSE "'wavelength': 1, 'a0': 1, 'duration': 1, 'peak_time': 4"

static inline Array field_energies(const Series *run) {
    const Array sums = series_history(run, "electric_energy");
    const Array magnetic = series_history(run, "magnetic_energy");
    for (int64_t row = 0; row < sums.count; row++)
        sums.at[row] += magnetic.at[row];
    return sums;
}

/* The field's last energy over its greatest. */
static inline double share_left(const Series *run) {
    const Array energies = field_energies(run);
    return energies.at[energies.count - 1] / farthest_from(energies, 0);
}

#endif
