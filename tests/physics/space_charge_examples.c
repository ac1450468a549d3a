/* The examples of space charge and walls in configs/, against theory and against WarpX. */
#include <stdlib.h>

#include "series.h"
#include "support/expect.h"

SUITE(space_charge_examples);

static const double LIGHT = 299792458, EPS0 = 8.8541878188e-12;
static const double CHARGE = 1.602176634e-19, MASS = 9.1093837139e-31;

typedef struct Bunch {
    const char *name;
    double charge, gamma, sigma[3], lower[3], upper[3]; /* the last two in sigmas */
} Bunch;

/* A Gaussian ellipsoid's field in its rest frame is an integral over its confocal ellipsoids. */
static double field_of(const Bunch *bunch, const double in_sigmas[3], int component) {
    const double rest[3] = {bunch->sigma[0], bunch->sigma[1], bunch->gamma * bunch->sigma[2]};
    const double step = 0.2, start = 2 * log(rest[0]) - 16;
    double sum = 0;
    for (int i = 0; start + i * step < 2 * log(rest[2]) + 16; i++) {
        const double t = exp(start + i * step);
        double term = t * step / (rest[component] * rest[component] + t);
        for (int a = 0; a < 3; a++) {
            const double width = rest[a] * rest[a] + t;
            term *= exp(-pow(in_sigmas[a] * rest[a], 2) / (2 * width)) / sqrt(width);
        }
        sum += term;
    }
    return sum * in_sigmas[component] * rest[component] * (component < 2 ? bunch->gamma : 1) *
           bunch->charge / (2 * EPS0 * pow(2 * M_PI, 1.5));
}

/* At every fourth node, over the largest that the theory gives. */
static double error_of(const Bunch *bunch, Array field, int component, double factor) {
    double worst = 0, largest = 0;
    for (int64_t i = 0; i < field.count; i++) {
        double place[3];
        bool is_sampled = true;
        int64_t rest = i;
        for (int a = 2; a >= 0; rest /= field.shape[a--]) {
            is_sampled &= rest % field.shape[a] % 4 == 0;
            place[a] = bunch->lower[a] + (bunch->upper[a] - bunch->lower[a]) *
                                             (double)(rest % field.shape[a]) /
                                             (double)(field.shape[a] - 1);
        }
        const double theory = is_sampled ? factor * field_of(bunch, place, component) : 0;
        worst = is_sampled ? worse(worst, fabs(field.at[i] - theory)) : worst;
        largest = fmax(largest, fabs(theory));
    }
    return worst / largest;
}

static void check_bunch(const char *file, Bunch bunch) {
    const double beta = sqrt(1 - pow(bunch.gamma, -2)), *sizes = from_warpx(bunch.name, 3);
    FOR_RUNS(run, file, NULL) {
        for (int a = 0; a < 3; a++) {
            const Array field = series_dataset(run, 0, text("meshes/E/%c", "xyz"[a]));
            const double mean = a == 2 ? series_dataset(run, 10, "meshes/moments_0").at[0] : 0;
            const double square = series_dataset(run, 10, text("meshes/moments_%d", a + 1)).at[0];
            require_below(run, text("the error of E%c", "xyz"[a]), error_of(&bunch, field, a, 1),
                          0.01);
            require_theory(run, text("the rms %c", "xyz"[a]), sqrt(square - mean * mean), sizes[a],
                           0.002);
        }
        const Array magnetic = series_dataset(run, 0, "meshes/B/y");
        require_below(run, "the error of By",
                      beta > 0 ? error_of(&bunch, magnetic, 0, beta / LIGHT)
                               : farthest_from(magnetic, 0),
                      beta > 0 ? 0.01 : 0);
        require_below(run, "Gauss's residual",
                      farthest_from(series_history(run, "gauss_residual"), 0), 2e-12);
    }
}

Test(space_charge_examples, bunch_at_rest) {
    check_bunch(
        example("bunch_at_rest"),
        (Bunch){
            "bunch_at_rest", -1e-12, 1, {1e-3, 1e-3, 1e-3}, {-4.5, -4.5, -4.5}, {4.5, 4.5, 4.5}});
}

Test(space_charge_examples, bunch_moving) {
    check_bunch(
        example("bunch_moving"),
        (Bunch){
            "bunch_moving", -1e-9, 100, {2.5e-7, 2.5e-7, 1e-3}, {-4.5, -4.5, -4}, {4.5, 4.5, 6}});
}

/* R'' = K/R over 1 m, for 1 kA at gamma = 100, over the first radius of 1 mm. */
static double envelope_growth(void) {
    const double perveance =
        CHARGE * 1e3 / (2 * M_PI * EPS0 * MASS * pow(LIGHT * sqrt(100.0 * 100 - 1), 3));
    double radius = 1e-3, slope = 0;
    for (int step = 0; step < 1000; step++) {
        slope += (step == 0 ? 0.5e-3 : 1e-3) * perveance / radius;
        radius += 1e-3 * slope;
    }
    return radius / 1e-3 - 1;
}

static void check_coasting(const char *const *sets, int steps, double tolerance) {
    FOR_RUNS(run, example("coasting_beam"), sets)
    for (const char *axis = "xy"; *axis; axis++) {
        const char *path = text("particles/beam/position/%c", *axis);
        require_theory(
            run, "the radius's growth",
            rms_of(series_dataset(run, steps, path)) / rms_of(series_dataset(run, 0, path)) - 1,
            envelope_growth(), tolerance);
    }
}

Test(space_charge_examples, coasting_beam) {
    check_coasting(NULL, 50, 0.01);
    check_coasting(WORDS("grid.boundary='reflect'"), 50, 0.01);
}

Test(space_charge_examples, coasting_beam_on_a_yee_grid) {
    for (const char *const *wall = WORDS("open", "reflect"); *wall; wall++)
        check_coasting(WORDS(text("grid.boundary='%s'", *wall), "grid.cells=[32, 32]",
                             "fields={'solver': 'electromagnetic', 'self_field': true}",
                             "time={'steps': 12000, 'dt': '1/12000/v'}",
                             "output={'particles': true, 'history_every': 1000}"),
                       12000, 0.04);
}

Test(space_charge_examples, diode) {
    const double limit = 4.0 / 9 * EPS0 * sqrt(2 * CHARGE / MASS) * pow(1e3, 1.5) / 1e-4;
    FOR_RUNS(run, example("diode"), NULL) {
        const Array phi = series_dataset(run, 6400, "meshes/phi");
        double worst = 0;
        for (int64_t i = 0; i < phi.count; i++)
            worst = worse(worst, fabs(phi.at[i] / 1e3 - pow((double)i / 512, 4.0 / 3)));
        require_below(run, "the error of phi", worst, 0.01);

        /* What reaches the anode brings the whole voltage. Three transits are left to settle. */
        const Array time = series_history(run, "time"),
                    out = series_history(run, "kinetic_energy_out");
        require_theory(run, "the current",
                       (out.at[160] - out.at[60]) / (time.at[160] - time.at[60]) / 1e3, limit,
                       0.02);
        require_theory(run, "the charge emitted", series_history(run, "charge_in").at[160],
                       -2 * limit * time.at[160], 1e-12);
    }
}

Test(space_charge_examples, sheath) {
    enum { CELLS = 100, OUTPUTS = 26 };
    const double *expected = from_warpx("sheath", CELLS);
    FOR_RUNS(run, example("sheath"), NULL) {
        double mean[CELLS] = {0}, worst = 0;
        for (int step = 500; step <= 1000; step += 20) {
            const Array phi = series_dataset(run, step, "meshes/phi");
            for (int i = 0; i < CELLS; i++)
                mean[i] += (phi.at[i] + phi.at[i + 1]) / (2 * OUTPUTS);
        }
        for (int i = 0; i < CELLS; i++)
            worst = worse(worst, fabs(mean[i] - expected[i]));
        require_below(run, "the error of phi", worst / expected[CELLS / 2], 0.03);
    }
}

/* The file has the bunch at one z and 1 ps long. Its slices widen as a Gaussian beam does, at the
 * mean current that a particle sees: sigma'' = K/(4 sigma). */
Test(space_charge_examples, drifting_bunch) {
    const double u = 5.34428599268e-20 / MASS, current = 100 * 250e-12 / (2 * sqrt(M_PI) * 1e-12);
    const double perveance = CHARGE * current / (2 * M_PI * EPS0 * MASS * pow(u, 3));
    FOR_RUNS(run, example("drifting_bunch"), NULL) {
        const double before = rms_of(series_dataset(run, 0, "particles/bunch/position/x"));
        const double after = rms_of(series_dataset(run, 10, "particles/bunch/position/x"));
        require_theory(run, "the rms length",
                       rms_of(series_dataset(run, 0, "particles/bunch/position/z")), LIGHT * 1e-12,
                       0.003);
        /* Cells as long as the bunch lower its peak current by a tenth. */
        require_theory(run, "the growth", after - before, perveance * 0.15 * 0.15 / (8 * before),
                       0.25);
    }
}

Test(space_charge_examples, a_bunch_from_bmad) {
    const char *source = text("species.0.source.file='%s'", real_file("bmad_particles.h5"));
    const double *row = from_warpx("drifting_bunch", 8);
    for (int k = 0; k < 2; k++, row += 4)
        FOR_RUNS(run, example("drifting_bunch"), WORDS(source, text("constants.times=%g", row[0])))
    for (int a = 0; a < 3; a++)
        require_theory(
            run, text("the rms %c", "xyz"[a]),
            rms_of(series_dataset(run, 10, text("particles/bunch/position/%c", "xyz"[a]))),
            row[a + 1], 0.01);
}
