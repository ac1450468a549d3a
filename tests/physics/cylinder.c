/* Steps on a cylindrical grid, against theory and against what must hold to rounding. */
#include "driver/simulations.h"
#include "series.h"
#include "support/expect.h"

SUITE(cylinder);

static const char *const SHAPES[] = {"linear", "quadratic", "cubic"};

/* Electrons of density 1, on cells of 0.1, for the sets to complete. */
static const char *plasma(void) {
    return config(
        "{'units': 'normalized', 'grid': {'geometry': 'cylindrical', 'modes': 2, 'cells': [20, 20],"
        "'lower': [0, 0], 'upper': [2, 2], 'boundary': ['reflect', 'periodic']},"
        "'time': {'steps': 40, 'cfl': 0.95}, 'output': {'history_every': 4},"
        "'fields': {'solver': 'electromagnetic', 'self_field': false},"
        "'species': [{'name': 'e', 'charge': -1, 'mass': 1, 'source': {'generate': 'box',"
        "'density': 1, 'per_cell': 8, 'thermal': [0.1, 0.1, 0.1]}}]}");
}

/* The samples of one term along z, at one place along r. */
static Array line_of(Array field, int term, int ring) {
    field.at += (term * field.shape[1] + ring) * field.shape[2];
    field.count = field.shape[2];
    return field;
}

static double energy_gained(const Series *run) {
    return change_of(run, "kinetic_energy") + change_of(run, "electric_energy") +
           change_of(run, "magnetic_energy") + last_of(run, "kinetic_energy_out") +
           last_of(run, "field_energy_out");
}

Test(cylinder, gauss_s_law_holds_in_every_mode) {
    static const char *const walls[] = {"['reflect', 'periodic']", "'open'", "'reflect'",
                                        "['open', ['reflect', 'open']]"};
    for (int variant = 0; variant < 12; variant += (int)full_or_quick(1, 5)) {
        const bool narrow = variant % 5 == 4;
        FOR_RUNS(run, plasma(),
                 WORDS(text("shape='%s'", SHAPES[variant % 3]),
                       text("grid.modes=%d", 1 + (variant + variant / 4) % 4),
                       text("grid.boundary=%s", walls[variant % 4]),
                       text("fields.filter=%d", variant / 2 % 3),
                       text("fields.self_field=%s", variant % 3 == 1 ? "true" : "false"),
                       text("precision='float%d'", narrow ? 32 : 64),
                       "species.0.source.thermal=[0.5, 0.5, 0.5]"))
        require_below(run, text("Gauss's residual in variant %d", variant),
                      farthest_from(series_history(run, "gauss_residual"), 0),
                      narrow ? 2e-5 : 2e-12);
    }
}

/* Rounding moves a lattice by too little to show, so any growth is an instability. */
Test(cylinder, a_plasma_keeps_its_energy_warm_or_cold) {
    for (int shape = 0; shape < 3; shape += (int)full_or_quick(1, 3))
        for (int cold = 0; cold < 2; cold++)
            FOR_RUNS(run, plasma(),
                     WORDS(text("shape='%s'", SHAPES[shape]), "grid.modes=3", "grid.cells=[10, 6]",
                           cold ? "grid.upper=[5, 3]" : "grid.upper=[1, 0.6]",
                           text("time={'steps': %d, 'cfl': 0.5}", (int)full_or_quick(1000, 100)),
                           "output.history_every=1000",
                           cold ? "species.0.source={'generate': 'box', 'density': 1, 'per_cell':"
                                  "[2, 6, 1], 'placement': 'quiet', 'thermal': [1e-6, 1e-6, 1e-6]}"
                                : "species.0.source.per_cell=32"))
    require_below(run, "the share of energy gained",
                  fabs(energy_gained(run)) / series_history(run, "kinetic_energy").at[0],
                  cold ? 5e-3 : 1e-3);
}

Test(cylinder, a_uniform_plasma_is_uniform_on_the_axis) {
    for (int variant = 0; variant < 6; variant++)
        FOR_RUNS(run, plasma(),
                 WORDS(text("shape='%s'", SHAPES[variant % 3]), "time.steps=1",
                       text("fields.filter=%d", variant % 2),
                       text("species.0.source={'generate': 'box', 'density': 1, 'placement':"
                            "'quiet', 'per_cell': [%d, 4, 1], 'drift': [0, 0, 0.75]}",
                            variant < 3 ? 1 : 3))) {
            const Array rho = series_dataset(run, 0, "meshes/rho");
            const Array current = series_dataset(run, 1, "meshes/J/z");
            double error = 0;
            for (int64_t at = 0; at < rho.count; at++) {
                const double density = at < rho.count / 3 ? -1 : 0;
                error = worse(error, fabs(rho.at[at] - density));
                error = worse(error, fabs(current.at[at] - 0.6 * density));
            }
            require_below(run, "the error of rho and J", error, 1e-12);
        }
}

Test(cylinder, a_uniform_flow_crosses_the_axis_and_the_filter) {
    for (int shape = 0; shape < 3; shape++)
        FOR_RUNS(run, plasma(),
                 WORDS(text("shape='%s'", SHAPES[shape]), "time.steps=1", "fields.filter=2",
                       "grid.cells=[20, 2]",
                       ("species.0.source={'generate': 'box', 'density': 1, 'placement': 'quiet',"
                        "'per_cell': [16, 8, 1], 'drift': [0, 1e-3, 0]}")))
    for (int ring = 0; ring < 12; ring++)
        for (int term = 1; term < 3; term++) {
            const Array current = series_dataset(run, 1, term == 1 ? "meshes/J/t" : "meshes/J/r");
            require_below(run, "the error of J", farthest_from(line_of(current, term, ring), -1e-3),
                          2e-6);
        }
}

static const char *one_particle(double x, double y, double ux) {
    return text("species.0.source={'generate': 'gaussian', 'count': 1, 'total': 1e-20, 'center':"
                "[%g, %g, 1], 'drift': [%g, 0, 0]}",
                x, y, ux);
}

/* Whether it hits the axis or just misses it, its current is never more than it is nearby. */
Test(cylinder, a_particle_crosses_the_axis_in_a_line_and_makes_no_spike) {
    enum { STEPS = 20 };
    static const double misses[] = {0, 1e-9, 2e-3};
    for (int variant = 0; variant < 9; variant += (int)full_or_quick(1, 4)) {
        const double miss = misses[variant / 3];
        FOR_RUNS(run, plasma(),
                 WORDS(text("shape='%s'", SHAPES[variant % 3]), "grid.modes=3", "grid.cells=[8, 2]",
                       "grid.upper=[0.8, 2]", "time={'steps': 20, 'dt': 0.02}", "output.every=1",
                       "output.particles=true", "fields.relativistic=false",
                       one_particle(-0.0205, miss, 0.1))) {
            double peaks[STEPS + 1] = {0};
            for (int step = 1; step <= STEPS; step++)
                for (int k = 0; k < 2; k++)
                    peaks[step] =
                        worse(peaks[step],
                              farthest_from(
                                  series_dataset(run, step, k ? "meshes/J/t" : "meshes/J/r"), 0));
            require_below(run, "the current's peak",
                          farthest_from((Array){.count = STEPS, .at = peaks + 1}, 0) / peaks[1],
                          1.2);
            require_below(run, "Gauss's residual",
                          farthest_from(series_history(run, "gauss_residual"), 0), 1e-13);
            require_near(series_dataset(run, STEPS, "particles/e/position/x").at[0], 0.0195, 1e-14);
            require_near(series_dataset(run, STEPS, "particles/e/position/y").at[0], miss, 1e-14);
        }
    }
}

/* The same motion in the solver's fields and in external ones, off the wall and back. */
Test(cylinder, particles_move_as_on_a_cartesian_grid) {
    static const char *const fields = "{'E': [0.02, -0.01, '0.03*x'], 'B': ['0.1*y', '0.1*x', 1]}";
    static const char *const paths[] = {"position/x", "position/y", "position/z", "momentum/x",
                                        "momentum/y"};
    const char *source =
        "species.0.source={'generate': 'gaussian', 'count': 200, 'total': 1e-20,"
        "'sigma': [0.2, 0.2, 0], 'center': [0, 0, 1], 'thermal': [0.1, 0.1, 0.02]}";
    const char *const common[] = {source, "output.particles=true",
                                  "time={'steps': 50, 'dt': 0.02}"};
    const Series *flat = series_on_each_backend(
        plasma(), WORDS(common[0], common[1], common[2], text("fields={'external': %s}", fields),
                        ("grid={'cells': [1, 1, 1], 'lower': [-2, -2, 0], 'upper': [2, 2, 2],"
                         "'boundary': 'open'}")));
    for (int own = 0; own < 2; own++) /* whose Ez has a curl, so that By changes by 0.03*t */
        FOR_RUNS(run, plasma(),
                 WORDS(common[0], common[1], common[2], "grid.modes=3", "shape='quadratic'",
                       "grid.boundary=['open', 'periodic']",
                       own ? text("fields.initial=%s", fields) : "fields.filter=0",
                       own ? "fields.external={'B': [0, '-0.03*t', 0]}"
                           : text("fields.external=%s", fields)))
    for (int k = 0; k < COUNT_OF(paths); k++) {
        const Array expected = series_dataset(flat, 50, text("particles/e/%s", paths[k]));
        require_numbers(series_dataset(run, 50, text("particles/e/%s", paths[k])), expected.at,
                        expected.count, own ? 1e-3 : 1e-12);
    }
}

Test(cylinder, the_outer_wall_mirrors_a_particle) {
    FOR_RUNS(run, plasma(),
             WORDS(one_particle(1, 1.2, 0.5), "time={'steps': 100, 'dt': 0.02}",
                   "output.particles=true", "fields.relativistic=false")) {
        /* It meets the wall at (1.6, 1.2), and has 0.4 to go. */
        require_near(series_dataset(run, 100, "particles/e/position/x").at[0], 1.6 - 0.4 * 0.28,
                     3e-3);
        require_near(series_dataset(run, 100, "particles/e/position/y").at[0], 1.2 - 0.4 * 0.96,
                     3e-3);
        require_near(change_of(run, "kinetic_energy") / last_of(run, "kinetic_energy"), 0, 1e-14);
    }
}

/* Noise in every mode stays bounded at the limit, and the limit is no lower than it must be: the
 * known eigenvalue of mode 0 on geometric rings is 4.84, and that of a high mode nears 4 m^2. */
Test(cylinder, the_longest_step_is_stable_and_a_longer_one_refused) {
    static const double stiffness[] = {4.84, 6.4, 18.3, 0, 66.1};
    for (int modes = 1; modes <= 5; modes += modes < 3 ? 1 : 2) {
        FOR_RUNS(run, plasma(),
                 WORDS(text("grid.modes=%d", modes), "grid.cells=[8, 2]", "grid.upper=[8, 2000]",
                       "species.0.source.density=1e-12", "output.history_every=100",
                       text("time={'steps': %d, 'cfl': 1}", (int)full_or_quick(1500, 300)))) {
            const double dt = last_of(run, "time") / last_of(run, "step");
            require_theory(run, "the longest step", dt, 2 / sqrt(stiffness[modes - 1]), 0.03);
            require_below(run, "the fields' share of the energy",
                          last_of(run, "electric_energy") / last_of(run, "kinetic_energy"), 1e-3);
        }
    }
    refused(plasma(), WORDS("grid.modes=3", "time={'steps': 1, 'dt': 0.05}"),
            "is unstable on this grid; the largest allowed is 0.042");
}

/* A round Gaussian bunch off the axis, in its own frame. It has Coulomb's field of the charge
 * within, and across its path gamma times that. */
static double bunch_field(double x, double z, double gamma, bool along) {
    const double distance = hypot(x, gamma * z), s = distance / 0.25;
    const double within = erf(s / sqrt(2)) - sqrt(2 / M_PI) * s * exp(-s * s / 2);
    return -gamma * (along ? z : x) * within / (4 * M_PI * pow(distance, 3));
}

Test(cylinder, a_bunch_starts_with_its_field_in_free_space) {
    for (int gamma = 1; gamma <= 5; gamma += 4)
        FOR_RUNS(run, plasma(),
                 WORDS("fields.self_field=true", "grid.modes=4", "grid.cells=[48, 96]",
                       "grid.boundary='open'", "time.steps=1",
                       text("grid.lower=[0, %g]", -1.5 / gamma),
                       text("grid.upper=[1.5, %g]", 1.5 / gamma),
                       text("species.0.source={'generate': 'box', 'placement': 'quiet', 'per_cell':"
                            "[1, 12, 1], 'drift': [0, 0, %.17g], 'density':"
                            "'%d*exp(-((x - 0.1)^2 + y^2 + (%d*z)^2)/0.125)/(0.125*pi)^1.5'}",
                            sqrt(gamma * gamma - 1), gamma, gamma))) {
            const Array radial = series_dataset(run, 0, "meshes/E/r");
            const Array along = series_dataset(run, 0, "meshes/E/z");
            const Array magnetic = series_dataset(run, 0, "meshes/B/t");
            double error = 0;
            for (int ring = 0; ring < 48; ring++)
                for (int k = 0; k < 96; k++) {
                    const double r = ring / 32.0, z = (k - 48) / 32.0 / gamma, half = 1 / 64.0;
                    const double expected[] = {
                        bunch_field(r + half - 0.1, z, gamma, false),
                        bunch_field(r - 0.1, z + half / gamma, gamma, true),
                        sqrt(1 - 1.0 / (gamma * gamma)) *
                            bunch_field(r + half - 0.1, z + half / gamma, gamma, false)};
                    const Array found[] = {radial, along, magnetic};
                    for (int c = 0; c < 3; c++) {
                        double sum = line_of(found[c], 0, ring).at[k];
                        for (int term = 1; term < 7; term += 2)
                            sum += line_of(found[c], term, ring).at[k];
                        error = worse(error,
                                      fabs(sum - expected[c]) / (fabs(expected[c]) + 0.05 * gamma));
                    }
                }
            require_below(run, "the error of E and B", error, 0.02);
            require_below(run, "Gauss's residual",
                          farthest_from(series_history(run, "gauss_residual"), 0), 1e-11);
        }
}

/* Its energy is that of a Gaussian beam, and the walls take it once it has crossed the grid. */
Test(cylinder, a_laser_has_its_energy_and_leaves_through_open_walls) {
    const double energy = 0.5 * pow(2 * M_PI * 0.1, 2) * pow(M_PI / 2, 1.5) * 1.5 * 2 * 2;
    needs_full_size();
    for (int variant = 0; variant < 3; variant++)
        FOR_RUNS(
            run, plasma(),
            WORDS("species=[]", "grid.cells=[24, 200]", "grid.upper=[6, 10]",
                  "grid.boundary='open'", text("grid.modes=%d", variant == 2 ? 4 : 2),
                  "time={'steps': 600, 'dt': 0.04}", "output.history_every=250",
                  text("fields.lasers=[{'wavelength': 1, 'a0': 0.1, 'duration': 1.5, 'waist':"
                       "2, 'peak_time': 5, 'polarization': [1, 1, 0], %s}]",
                       variant == 0   ? "'plane': 0.5, 'direction': [0, 0, 1]"
                       : variant == 1 ? "'plane': 9.5, 'direction': [0, 0, -1], 'ellipticity': 1"
                                      : "'plane': 0.5, 'direction': [0, 0, 1], 'center': "
                                        "[0.3, -0.3, 0]"))) {
            const double launched = series_history(run, "electric_energy").at[1] +
                                    series_history(run, "magnetic_energy").at[1];
            require_theory(run, "the pulse's energy", launched, energy * (variant == 1 ? 2 : 1),
                           0.02);
            require_theory(run, "the energy absorbed", last_of(run, "field_energy_out"), launched,
                           0.01);
            require_below(run, "the energy left", last_of(run, "electric_energy") / launched, 1e-3);
        }
}

Test(cylinder, pillbox_rings_at_the_zeros_of_bessel_s_functions) {
    static const double zeros[] = {2.404825557695773, 3.831705970207512, 5.135622301840683};
    enum { OUTPUTS = 101, EVERY = 20 };
    FOR_RUNS(run, example("pillbox"), NULL) {
        const double interval = last_of(run, "time") / (OUTPUTS - 1);
        double overlaps[3][OUTPUTS] = {{0}};
        const Array first = series_dataset(run, 0, "meshes/E/z");
        for (int k = 0; k < OUTPUTS; k++) {
            const Array field = series_dataset(run, k * EVERY, "meshes/E/z");
            for (int at = 0; at < 3 * 33; at++) {
                const int mode = at / 33, ring = at % 33, term = mode > 0 ? 2 * mode - 1 : 0;
                overlaps[mode][k] +=
                    ring * line_of(field, term, ring).at[2] * line_of(first, term, ring).at[2];
            }
        }
        for (int mode = 0; mode < 3; mode++) {
            double best = 0, frequency = 0;
            for (int trial = 1000; trial < 7000; trial++) {
                double sum = 0;
                for (int k = 0; k < OUTPUTS; k++)
                    sum += overlaps[mode][k] * cos(trial * 1e-3 * k * interval) *
                           pow(cos(M_PI / 2 * k / OUTPUTS), 2);
                frequency = sum > best ? trial * 1e-3 : frequency;
                best = fmax(best, sum);
            }
            require_theory(run, text("mode %d's frequency", mode), frequency, zeros[mode], 0.005);
        }
    }
}

/* With a laser, the filter, and a window that meets a warm plasma. */
Test(cylinder, resuming_keeps_the_bits) {
    const char *sets[] = {NULL,
                          NULL,
                          "grid.boundary='open'",
                          "window={'axis': 'z'}",
                          "shape='cubic'",
                          ("fields={'solver': 'electromagnetic', 'self_field': true, 'filter': 1, "
                           "'lasers': [{'plane': 1,"
                           "'direction': [0, 0, 1], 'E': ['sin(5*t)*exp(-r*r)', 0, 0]}]}"),
                          "output={'particles': true, 'checkpoint_every': 7}",
                          "deposits=[{'name': 'n', 'per_volume': true}]",
                          NULL};
    plasma();
    ON_EACH_BACK_END(on) {
        for (int bits = 32; bits <= 64; bits += 32) {
            sets[0] = text("precision='float%d'", bits);
            sets[1] = "time.steps=7";
            simulate(on, "broken", sets, "--overwrite");
            sets[1] = "time.steps=20";
            simulate(on, "broken", sets, "--resume");
            simulate(on, "whole", sets, "--overwrite");
            require_same_step("whole", "broken", 20);
        }
    }
}

/* A weight of its own has the host make a box's particles. */
Test(cylinder, the_device_and_the_host_fill_a_box_alike) {
    for (int quiet = 0; quiet < 2; quiet++) {
        const char *source =
            text("species.0.source={'generate': 'box', 'density': '2 + x*z', 'per_cell': 12,"
                 "'upper': [0.93, 1], 'placement': '%s'}",
                 quiet ? "quiet" : "random");
        const Series *host = series_on_each_backend(
            plasma(),
            WORDS(source, "time.steps=1", "species.0.weight='2*weight'", "species.0.charge=-0.5"));
        const Array expected = series_dataset(host, 0, "meshes/rho");
        FOR_RUNS(run, plasma(), WORDS(source, "time.steps=1"))
        require_numbers(series_dataset(run, 0, "meshes/rho"), expected.at, expected.count, 1e-13);
    }
}

Test(cylinder, what_it_lacks_is_refused) {
    const char *laser = "fields.lasers=[{'wavelength': 1, 'a0': 1, 'duration': 1, 'waist': 1,"
                        "'peak_time': 3, 'plane': 1, 'polarization': [0, 1, 0], 'direction': %s}]";
    const char *const cases[][3] = {
        {"fields.solver='electrostatic'", NULL, "only the electromagnetic solver"},
        {"fields.boundary=['pml', 'periodic']", NULL, "has no \"pml\""},
        {"window={'axis': 'x'}", NULL, "window.axis"},
        {"species.0.source={'generate': 'flux'}", NULL, "a flux needs a Cartesian"},
        {text(laser, "[1, 0, 1]"), NULL, "runs along z"},
        {text(laser, "[0, 0, 1]"), "grid.modes=1", "set grid.modes to 2"},
        {text(laser, "[0, 0, 1], 'center': [0.5, 0, 0]"), NULL, "0.5 waists off the axis"}};
    for (int k = 0; k < COUNT_OF(cases); k++)
        refused(plasma(), WORDS(cases[k][0], cases[k][1]), cases[k][2]);
    require_words(finish_program(start_run("cpu", plasma(), "lost",
                                           WORDS("time.steps=1", "fields.initial={'E': [0, 0, "
                                                                 "'r*r*cos(2*theta)']}"),
                                           NULL))
                      ->err,
                  "100% of its energy in azimuthal modes that the grid lacks");
}
