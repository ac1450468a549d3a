/* Each simulation in configs/ against the theory that docs/examples.md gives for it. */
#include <complex.h>

#include "series.h"
#include "support/expect.h"

SUITE(examples);

static double complex complex_at(Array numbers, int64_t i) {
    return numbers.at[2 * i] + I * numbers.at[2 * i + 1];
}

/* x + iy of a species' mean position or momentum. */
static double complex mean_of(const Series *run, int step, const char *record) {
    const Array x = series_dataset(run, step, text("particles/%s/x", record)),
                y = series_dataset(run, step, text("particles/%s/y", record));
    return (sum_of(x) + I * sum_of(y)) / (double)x.count;
}

static double complex moved_by(const Series *run, int step, const char *species) {
    const char *record = text("%s/position", species);
    return mean_of(run, step, record) - mean_of(run, 0, record);
}

Test(examples, gyration) {
    const double radius = 9.1093837139e-31 * 299792458 / 1.602176634e-19;
    FOR_RUNS(run, example("gyration"), NULL) {
        double worst = 0;
        for (int step = 25; step <= 200; step += 25) {
            const double complex on_circle = cexp(2 * M_PI * I * step / 200) - 1;
            worst = worse(worst, cabs(moved_by(run, step, "electrons") / radius - on_circle));
        }
        require_below(run, "the distance from the orbit, in radii", worst, 1e-3);
        require_theory(run, "the radius", cabs(moved_by(run, 100, "electrons")) / 2, radius, 4e-4);
        const double complex turn =
            mean_of(run, 200, "electrons/momentum") / mean_of(run, 0, "electrons/momentum");
        require_theory(run, "the number of turns", 1 + carg(turn) / (2 * M_PI), 1, 2e-4);
        const Array energy = series_history(run, "kinetic_energy");
        require_theory(run, "the kinetic energy", energy.at[0],
                       1e6 * (M_SQRT2 - 1) * 9.1093837139e-31 * pow(299792458, 2), 1e-6);
        require_below(run, "its change", farthest_from(energy, energy.at[0]) / energy.at[0], 1e-14);
    }
}

Test(examples, exb_drift) {
    const double drift = 0.1, dt = 2 * M_PI / 100, gyrofrequencies[] = {-1, 0.25};
    const char *names[] = {"electrons", "ions"};
    FOR_RUNS(run, example("exb_drift"), NULL) {
        for (int species = 0; species < 2; species++) {
            const double omega = gyrofrequencies[species];
            double worst = 0;
            for (int step = 50; step <= 800; step += 50) {
                const double t = step * dt;
                const double complex cycloid = drift * (t + I * (1 - cexp(-I * omega * t)) / omega);
                worst = worse(worst, cabs(moved_by(run, step, names[species]) - cycloid));
            }
            require_below(run, "the distance from the cycloid", worst, 2e-3);
            require_theory(run, text("the drift of the %s", names[species]),
                           creal(moved_by(run, 800, names[species])) / (800 * dt), drift, 1e-3);
        }
    }
}

Test(examples, langmuir) {
    needs_full_size();
    const char *solvers[] = {"electrostatic", "electromagnetic"};
    for (int i = 0; i < COUNT_OF(solvers); i++)
        FOR_RUNS(run, example("langmuir"), WORDS(text("fields.solver='%s'", solvers[i]))) {
            const Oscillation wave = series_oscillation(run, 4);
            require_theory(run, text("the %s frequency", solvers[i]), wave.frequency, sqrt(1.03),
                           0.002);
            require_below(run, "the damping", fabs(wave.growth_rate), 2e-3);
            /* E is 0.02*sin(x) at first. */
            require_theory(run, "the first energy", series_history(run, "electric_energy").at[0],
                           0.02 * 0.02 * M_PI / 2, 0.01);
        }
}

Test(examples, landau) {
    needs_full_size();
    FOR_RUNS(run, example("landau"), NULL) {
        const Oscillation wave = series_oscillation(run, 3);
        require_theory(run, "the frequency", wave.frequency, 1.415662, 0.01);
        require_theory(run, "the rate", wave.growth_rate, -0.153359, 0.05);
    }
}

Test(examples, two_stream) {
    FOR_RUNS(run, example("two_stream"), NULL) {
        require_theory(run, "the rate", series_growth_rate(run, "electric_energy", 14, 24),
                       0.353553, 0.007);
        const double length = 2 * M_PI * 0.1 / sqrt(3.0 / 8), cell = length / 64 * (0.6 / 64);
        require_theory(run, "the number in phase space",
                       sum_of(series_dataset(run, 400, "meshes/phase_space")) * cell, length, 1e-5);
    }
}

/* rate^4 + (k^2 + 1/gamma^power)*rate^2 = (k*v)^2/gamma, where the power is 3. */
static double filamentation_rate(int power) {
    const double k = 2, gamma = M_SQRT2, v = 1 / gamma, b = k * k + pow(gamma, -power);
    return sqrt((sqrt(b * b + 4 * k * k * v * v / gamma) - b) / 2);
}

Test(examples, filamentation) {
    const double allowed = 0.004;
    FOR_RUNS(run, example("filamentation"), NULL) {
        const double rate = series_growth_rate(run, "magnetic_energy", 8, 14);
        require_theory(run, "the rate", rate, filamentation_rate(3), allowed);
        cr_assert(fabs(rate / filamentation_rate(1) - 1) > 5 * allowed, "a wrong formula fits too");
        require_below(run, "Gauss's residual",
                      farthest_from(series_history(run, "gauss_residual"), 0), 2e-13);
    }
}

enum { PULSE_ROW = 361, CELLS_PER_WAVELENGTH = 12 };

/* x + iy of the centre of Ez^2. */
static double complex pulse_centre(const Series *run, int step) {
    const Array field = series_dataset(run, step, "meshes/E/z");
    cr_assert(field.shape[0] == 145 && field.shape[1] == PULSE_ROW);
    double complex moment = 0;
    double total = 0;
    for (int64_t i = 0; i < field.shape[0]; i++)
        for (int64_t j = 0; j < PULSE_ROW; j++) {
            const double intensity = pow(field.at[i * PULSE_ROW + j], 2);
            moment += intensity * ((double)i + I * (double)j);
            total += intensity;
        }
    return moment / total / CELLS_PER_WAVELENGTH;
}

Test(examples, light_pulse) {
    needs_full_size();
    FOR_RUNS(run, example("light_pulse"), NULL) {
        /* At t = 20 it has gone 10 along x: 6 to the wall and 4 back. */
        const double complex centre = pulse_centre(run, 350);
        require_theory(run, "x after the reflection", creal(centre), 8, 0.03);
        require_theory(run, "y after the reflection", cimag(centre), 6 + 10 * sqrt(3), 0.03);

        /* At t = 12 it is at the wall, where a conductor allows no tangential E. */
        Array field = series_dataset(run, 210, "meshes/E/z");
        cr_assert(creal(pulse_centre(run, 210)) > 10 && farthest_from(field, 0) > 0.8);
        field.at += field.count - PULSE_ROW;
        field.count = PULSE_ROW;
        require_below(run, "Ez on the wall", farthest_from(field, 0), 0);

        const Array electric = series_history(run, "electric_energy"),
                    magnetic = series_history(run, "magnetic_energy");
        const double first = electric.at[0] + magnetic.at[0];
        cr_assert(electric.count == 71);
        require_theory(run, "the first energy", first, M_PI, 1e-6);
        require_theory(run, "the share reflected", (electric.at[35] + magnetic.at[35]) / first, 1,
                       6e-4);
        require_below(run, "the share left", (electric.at[70] + magnetic.at[70]) / first, 0.02);
    }
}

/* The mean distance between the zeros of a real wave, in samples. */
static double distance_between_zeros(const double *wave, int samples) {
    double first = 0, last = 0;
    int zeros = 0;
    for (int j = 0; j + 1 < samples; j++)
        if ((wave[j] < 0) != (wave[j + 1] < 0)) {
            last = j + wave[j] / (wave[j] - wave[j + 1]);
            first = zeros++ ? first : last;
        }
    cr_assert(zeros == 4, "%d dark fringes", zeros);
    return (last - first) / (zeros - 1);
}

Test(examples, crossing_beams) {
    enum { ROW = 257, FIRST = 100, SAMPLES = 57 }; /* the overlap, from y = -7 to 7 */
    const double kx = 2 * M_PI / 16, ky = M_PI / 4, hx = 0.5, hy = 0.25, t = 16 / ky;
    FOR_RUNS(run, example("crossing_beams"), NULL) {
        const Array psi = series_dataset(run, 50, "meshes/psi");
        cr_assert(psi.shape[0] == 32 && psi.shape[1] == ROW);
        double worst = 0, across[SAMPLES] = {0};
        for (int i = 0; i < 32; i++)
            for (int j = 0; j < SAMPLES; j++) {
                const double complex carrier =
                    cexp(I * (kx * i * hx - (kx * kx + ky * ky) * t / 2));
                const double complex envelope = complex_at(psi, i * ROW + FIRST + j) / carrier;
                worst = worse(worst, cabs(envelope - 2 * cos(ky * (j * hy - 7))));
                across[j] += creal(envelope);
            }
        require_theory(run, "the fringe spacing", hy * distance_between_zeros(across, SAMPLES),
                       M_PI / ky, 1e-5);
        /* The linear shape smooths the amplitude of 2 by (kx*hx)^2/12 + (ky*hy)^2/12 = 0.64%. */
        require_below(run, "the distance from the wave function", worst, 0.02);
    }
}

Test(examples, bunching) {
    FOR_RUNS(run, example("bunching"), NULL) {
        for (int n = 1; n <= 2; n++) {
            const char *mesh = text("meshes/b%d", n);
            double worst = 0;
            for (int step = 0; step <= 300; step += 20) {
                /* The beam has moved whole wavelengths, and bunches where its speed falls with z.
                 */
                const double theory = jn(n, -n * 0.01 * step);
                worst = worse(worst, cabs(complex_at(series_dataset(run, step, mesh), 0) - theory));
            }
            require_below(run, text("the distance of b%d from theory", n), worst, 2e-14);
            require_theory(run, text("|b%d| at t = 180", n),
                           cabs(complex_at(series_dataset(run, 180, mesh), 0)), jn(n, n * 1.8),
                           5e-14);
        }
    }
}
