/* Lasers give the field that was asked for, only forwards, and leave nothing behind. */
#include "vacuum.h"

SUITE(lasers);

static const char LINE_PULSE[] =
    VACUUM("'axes': ['z'], 'cells': [240], 'lower': [0], 'upper': [12]",
           ", 'lasers': [{" PULSE ", 'plane': 3.02, 'direction': [0, 0, 1], 'phase': 0.5,"
           "'polarization': [1, 0, 0], 'ellipticity': 0.5}]");

/* At a cfl of 1, a line has no dispersion. */
static void check_line(const char *laser, double plane, double forwards, const char *precision) {
    FOR_RUNS(run, config(LINE_PULSE),
             WORDS("time={'steps': 150, 'cfl': 1}", laser, text("precision='%s'", precision),
                   text("fields.lasers.0.plane=%g", plane),
                   text("fields.lasers.0.direction=[0, 0, %g]", forwards))) {
        const Array x = series_dataset(run, 150, "meshes/E/x");
        const Array y = series_dataset(run, 150, "meshes/E/y");
        double worst = 0;
        for (int64_t i = 0; i < x.count; i++) {
            const double age = 7.5 - 4 - forwards * ((double)i / 20 - plane);
            const double envelope = exp(-age * age), phase = 2 * M_PI * age + 0.5;
            const double front = age > -3.5 && age < 2 ? 1 : 0.01; /* where the ramp acts */
            worst = worse(worst, fabs(x.at[i] / (2 * M_PI) - envelope * cos(phase)) * front);
            worst = worse(
                worst, front * fabs(y.at[i] / (2 * M_PI) - 0.5 * forwards * envelope * sin(phase)));
        }
        require_below(run, "the error of E over its peak", worst, 3e-4);
    }
}

Test(lasers, a_plane_wave_follows_its_formula) {
    check_line("fields.lasers.0.a0=1", 3.02, 1, "float64");
    check_line("fields.lasers.0.a0=1", 12, -1, "float32");
}

Test(lasers, so_do_expressions) {
    const char *pulse = "2*pi*exp(-(t - 4)^2)";
    check_line(text("fields.lasers.0={'E': ['%s*cos(2*pi*(t - 4) + 0.5)',"
                    "'%s*sin(2*pi*(t - 4) + 0.5)*z/6', 0]}",
                    pulse, pulse),
               3, 1, "float64");
}

Test(lasers, two_that_cross_add_up) {
    FOR_RUNS(run, config(LINE_PULSE),
             WORDS("time={'steps': 140, 'cfl': 1}", "fields.lasers.0.plane=3",
                   "fields.lasers.0.phase=0",
                   ("fields.lasers.1={" PULSE ", 'plane': 9, 'direction': [0, 0, -1],"
                    "'polarization': [1, 0, 0]}")))
    require_theory(run, "E where they meet", series_dataset(run, 140, "meshes/E/x").at[120],
                   4 * M_PI, 1e-4);
}

/* Each set-up is the same beam, at 30 degrees to the grid's axis of 120 cells. */
Test(lasers, an_oblique_beam_goes_its_way_with_its_energy) {
    static const char *const cases[][4] = {
        {"['x', 'z']", "[0.5, 0, 0.866]", "[0.866, 0, -0.5]", "meshes/E/x"},
        {"['y', 'x']", "[0.866, 0.5, 0]", "[0, 0, 1]", "meshes/E/z"}};
    needs_full_size();
    for (int i = 0; i < COUNT_OF(cases); i++)
        FOR_RUNS(run,
                 config(VACUUM("'cells': [160, 140], 'lower': [-8, -3], 'upper': [8, 11]",
                               ", 'lasers': [{" PULSE ", 'plane': 0, 'waist': 2, 'focus': 4}]")),
                 WORDS("time.steps=160", "fields.lasers.0.peak_time=6",
                       text("grid.axes=%s", cases[i][0]),
                       text("fields.lasers.0.direction=%s", cases[i][1]),
                       text("fields.lasers.0.polarization=%s", cases[i][2]))) {
            const Array field = series_dataset(run, 160, cases[i][3]);
            double total = 0, behind = 0, across = 0, along = 0;
            for (int64_t at = 0; at < field.count; at++) {
                const int64_t row = at / 141, column = at % 141;
                const double square = field.at[at] * field.at[at];
                total += square;
                behind += column < 28 ? square : 0;
                across += square * (-8 + ((double)row + (i == 0 ? 0.5 : 0)) / 10);
                along += square * (-3 + (double)column / 10);
            }
            require_theory(run, "the tangent of its angle", across / along, tan(M_PI / 6), 0.04);
            require_theory(run, "its energy", field_energies(run).at[16], 2 * pow(M_PI, 3), 0.08);
            require_below(run, "the share behind the plane", behind / total, 3e-5);
        }
}

/* This pulse is a tenth of the way up at t = 0, and has two cycles. */
Test(lasers, a_pulse_that_is_cut_short_leaves_no_charge) {
    const int steps = (int)full_or_quick(600, 10);
    FOR_RUNS(
        run,
        config(VACUUM("'axes': ['x', 'z'], 'cells': [48, 60], 'lower': [-6, 0], 'upper': [6, 5]",
                      ", 'lasers': [{" PULSE ", 'plane': 2, 'direction': [0, 0, 1],"
                      "'polarization': [1, 0, 0], 'waist': 1.5}]")),
        WORDS(text("time.steps=%d", steps), "fields.lasers.0.peak_time=3",
              "fields.lasers.0.duration=2")) {
        require_below(run, "Gauss's residual", series_history(run, "gauss_residual").at[1], 1e-14);
        if (quick_run())
            continue;
        const Array x = series_dataset(run, steps, "meshes/E/x");
        const Array z = series_dataset(run, steps, "meshes/E/z");
        double worst = 0;
        for (int64_t at = 61 + 24; at < 48LL * 61; at += 61)
            worst = worse(worst, fabs((x.at[at] - x.at[at - 61]) / 3 + z.at[at] - z.at[at - 1]));
        require_below(run, "the step in E across the plane, over the peak", worst / (2 * M_PI),
                      2e-5);
        require_below(run, "the share of the energy that is left", share_left(run), 1e-9);
    }
}

Test(lasers, a_beam_in_three_dimensions_has_its_energy) {
    needs_full_size();
    FOR_RUNS(
        run,
        config(VACUUM("'cells': [12, 12, 128], 'lower': [-6, -6, 0], 'upper': [6, 6, 8]",
                      ", 'lasers': [{" PULSE ", 'plane': 0.5, 'direction': [0, 0, 1], 'waist': 2,"
                      "'polarization': [1, 1, 0], 'ellipticity': -1, 'focus': 5}]")),
        WORDS("time.steps=120", "fields.boundary='open'", "precision='float32'"))
    require_theory(run, "its energy", field_energies(run).at[12],
                   4 * M_PI * M_PI * pow(M_PI / 2, 1.5) * 4, 0.04);
}
