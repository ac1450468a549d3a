/* The examples of lasers and wakes in configs/, against theory and against WarpX. */
#include <stdlib.h>

#include "driver/simulations.h"
#include "series.h"

SUITE(accelerator_examples);

static const double LIGHT = 299792458, EPS0 = 8.8541878188e-12, WAVELENGTH = 0.8e-6;
static const double CHARGE = 1.602176634e-19, MASS = 9.1093837139e-31, PROTON = 1.67262192595e-27;

/* The greatest size of a line's analytic signal, by the discrete Hilbert transform. */
static double peak_envelope(const double *line, int64_t count) {
    double peak = 0;
    for (int64_t i = 0; i < count; i++) {
        double quadrature = 0;
        for (int64_t k = (i + 1) % 2; k < count; k += 2)
            quadrature += line[k] * 2 / (M_PI * (double)(i - k));
        peak = worse(peak, hypot(line[i], quadrature));
    }
    return peak;
}

Test(accelerator_examples, laser_focus) {
    FOR_RUNS(run, example("laser_focus"), NULL) {
        const Array field = series_dataset(run, (int)last_of(run, "step"), "meshes/E/y");
        const int64_t length = field.shape[1];
        double total = 0, moment = 0;
        for (int64_t at = 0; at < field.count; at++) {
            const int64_t row = at / length - 48;
            total += field.at[at] * field.at[at];
            moment += pow(field.at[at] * (double)row * WAVELENGTH / 4, 2);
        }
        require_theory(run, "the waist", 2 * sqrt(moment / total), 3 * WAVELENGTH, 0.01);
        require_theory(run, "the peak field", peak_envelope(field.at + 48 * length, length),
                       2 * M_PI * MASS * LIGHT * LIGHT / (CHARGE * WAVELENGTH), 0.01);
    }
}

/* Ez at the centres of the cells just above the axis, where WarpX writes it. */
static Array beside_axis(const Series *run, int step) {
    const Array field = series_dataset(run, step, "meshes/E/z");
    const int64_t length = field.shape[field.rank - 1], lines = 1 << (field.rank - 1);
    Array line = {.count = length - 1, .at = allocate((size_t)length * sizeof(double))};
    for (int64_t corner = 0; corner < lines; corner++) {
        int64_t first = 0;
        for (int a = 0; a < field.rank - 1; a++)
            first = first * field.shape[a] + field.shape[a] / 2 + (corner >> a & 1);
        for (int64_t k = 0; k < line.count; k++)
            line.at[k] += field.at[first * length + k] / (double)lines;
    }
    return line;
}

static double relative_l2(Array found, const double *expected) {
    double error = 0, size = 0;
    for (int64_t k = 0; k < found.count; k++) {
        error += pow(found.at[k] - expected[k], 2);
        size += expected[k] * expected[k];
    }
    return sqrt(error / size);
}

static void check_wake(const char *file, const char *name, double tolerance) {
    FOR_RUNS(run, file, NULL) {
        const Array found = beside_axis(run, (int)last_of(run, "step"));
        require_below(run, "the difference of Ez",
                      relative_l2(found, from_warpx(name, (int)found.count)), tolerance);
        require_below(run, "Gauss's residual",
                      farthest_from(series_history(run, "gauss_residual"), 0), 1e-14);
    }
}

Test(accelerator_examples, laser_wake_1d) {
    check_wake(example("laser_wake_1d"), "laser_wake_1d", 5e-4);
}
Test(accelerator_examples, laser_wake_2d) {
    check_wake(example("laser_wake_2d"), "laser_wake_2d", 3e-3);
}
Test(accelerator_examples, laser_wake_3d) {
    check_wake(example("laser_wake_3d"), "laser_wake_3d", 1e-2);
}

Test(accelerator_examples, laser_wake_rz) {
    FOR_RUNS(run, example("laser_wake_rz"), NULL) {
        Array line = series_dataset(run, 400, "meshes/E/z");
        line.count = line.shape[2] - 1;
        for (int64_t k = 0; k < line.count; k++)
            line.at[k] = (line.at[k] + line.at[line.shape[2] + k]) / 2;
        require_below(run, "the difference of Ez",
                      relative_l2(line, from_warpx("laser_wake_rz", (int)line.count)), 0.03);
        require_below(run, "Gauss's residual",
                      farthest_from(series_history(run, "gauss_residual"), 0), 1e-14);
    }
}

/* Both are made shorter, with cells of a like width, since the 3-D run is slow. */
Test(accelerator_examples, the_wake_in_modes_is_the_one_in_3d) {
    const char *steps = "time={'steps': 280, 'dt': '0.971*lambda/(16*c)'}";
    const char *output = "output={'history_every': 280}";
    const Series *whole = series_on_each_backend(
        example("laser_wake_3d"),
        WORDS(steps, output, "deposits=[]", "grid.cells=[28, 28, 192]",
              "grid.lower=[-7e-6, -7e-6, '-11*lambda']", "grid.upper=[7e-6, 7e-6, 'lambda']"));
    const Array expected = series_dataset(whole, 280, "meshes/E/z");
    FOR_RUNS(run, example("laser_wake_rz"),
             WORDS(steps, output, "grid.cells=[32, 192]", "grid.lower.1='-11*lambda'")) {
        Array line = series_dataset(run, 280, "meshes/E/z");
        line.count = line.shape[2];
        require_below(run, "the difference of Ez",
                      relative_l2(line, expected.at + (14 * 28 + 14) * line.count), 0.03);
    }
}

/* A weak pulse leaves Ez = (m c wp/e) a^2 (sqrt(2 pi)/8) wp tau exp(-(wp tau)^2/8), with its own a
 * at each radius. The grid is made narrower, as
 * wide cells would flatten the wake. Its last third holds the wake from 6 wavelengths past the
 * focus. */
static void check_linear_wake(const char *name, int dimensions, const char *grid) {
    const double omega = sqrt(2.5e25 * CHARGE * CHARGE / (EPS0 * MASS));
    const double phase = omega * 2 * WAVELENGTH / LIGHT;
    const double widening = 1 + pow(6 * WAVELENGTH * WAVELENGTH / (M_PI * 4e-6 * 4e-6), 2);
    const double theory = MASS * LIGHT * omega / CHARGE * 0.01 * sqrt(2 * M_PI) / 8 * phase *
                          exp(-phase * phase / 8) * pow(widening, -0.5 * (dimensions - 1));
    FOR_RUNS(run, example(name),
             WORDS("constants={'lambda': 0.8e-6, 'a0': 0.1, 'tau': '2*lambda/c', 'n0': 2.5e25}",
                   "fields.lasers.0.peak_time='2.5*tau'", "fields.lasers.0.waist=4e-6",
                   "fields.filter=0", "species.0.source.density='n0*(z > lambda)'",
                   "time.steps=340", "output.every=1000", grid)) {
        Array field = series_dataset(run, 340, "meshes/E/z");
        int64_t first = 0;
        for (int a = 0; a < field.rank - 1; a++)
            first = first * field.shape[a] + field.shape[a] / 2;
        field.at += first * field.shape[field.rank - 1] + 4;
        field.count = field.shape[field.rank - 1] / 3;
        require_theory(run, "the linear wake's height", farthest_from(field, 0), theory, 0.03);
    }
}

Test(accelerator_examples, linear_wake_1d) {
    check_linear_wake("laser_wake_1d", 1,
                      "grid={'axes': ['z'], 'cells': [280], 'lower': ['-13*lambda'], 'upper': "
                      "['lambda'], 'boundary': 'open'}");
}

Test(accelerator_examples, linear_wake_2d) {
    check_linear_wake(
        "laser_wake_2d", 2,
        "grid={'axes': ['x', 'z'], 'cells': [32, 280], 'lower': [-8e-6, '-13*lambda'],"
        "'upper': [8e-6, 'lambda'], 'boundary': ['periodic', 'open']}");
}

Test(accelerator_examples, linear_wake_3d) {
    check_linear_wake(
        "laser_wake_3d", 3,
        "grid={'cells': [16, 16, 280], 'lower': [-4.5e-6, -4.5e-6, '-13*lambda'],"
        "'upper': [4.5e-6, 4.5e-6, 'lambda'], 'boundary': ['periodic', 'periodic', 'open']}");
}

Test(accelerator_examples, beam_wake) {
    FOR_RUNS(run, example("beam_wake"), NULL) {
        const double *expected = from_warpx("beam_wake", 2 + 96);
        require_theory(run, "the driver's loss", change_of(run, "driver_mean_energy"), expected[0],
                       0.002);
        require_theory(run, "the witness's gain", change_of(run, "witness_mean_energy"),
                       expected[1], 0.002);
        require_below(run, "the difference of Ez", relative_l2(beside_axis(run, 240), expected + 2),
                      0.02);
    }
}

static int descending(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

Test(accelerator_examples, laser_foil) {
    FOR_RUNS(run, example("laser_foil"), NULL) {
        const double *expected = from_warpx("laser_foil", 2);
        Array energies = series_dataset(run, 900, "particles/protons/momentum/x");
        const Array y = series_dataset(run, 900, "particles/protons/momentum/y");
        const Array z = series_dataset(run, 900, "particles/protons/momentum/z");
        for (int64_t i = 0; i < energies.count; i++)
            energies.at[i] =
                LIGHT * (hypot(hypot(energies.at[i], y.at[i]), hypot(z.at[i], PROTON * LIGHT)) -
                         PROTON * LIGHT);
        qsort(energies.at, (size_t)energies.count, sizeof *energies.at, descending);
        energies.count = 100;
        require_theory(run, "the fastest proton's energy", energies.at[0], expected[0], 0.1);
        require_theory(run, "the mean of the fastest 100", sum_of(energies) / 100, expected[1],
                       0.06);
    }
}
