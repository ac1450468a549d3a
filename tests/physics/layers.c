/* Matched layers take waves and particles, and leave static fields alone. */
#include "vacuum.h"

SUITE(layers);

static const char BEAM[] =
    VACUUM("'axes': ['x', 'z'], 'cells': [100, 100], 'lower': [-5, 0], 'upper': [5, 10]",
           ", 'lasers': [{" PULSE ", 'plane': 3, 'waist': 1.2}]");

/* On 10 cells a wavelength. The run ends when an echo would be back in the middle. */
Test(layers, return_under_1e_minus_5_of_a_pulse) {
    static const char *const cases[][4] = {
        {"head on", "[0, 0, 1]", "[1, 1, 0]", "[0, 0, 0]"},
        {"at 45 degrees", "[1, 0, 1]", "[1, 0, -1]", "[1, 0, 0]"},
        {"in an upper corner", "[1, 0, 1]", "[1, 1.4, -1]", "[-2, 0, 0]"},
        {"in a lower corner", "[-1, 0, -1]", "[1, 1.4, -1]", "[-2, 0, 0]"}};
    needs_full_size();
    for (int i = 0; i < COUNT_OF(cases); i++)
        FOR_RUNS(run, config(BEAM),
                 WORDS("time.steps=330", "fields.lasers.0.peak_time=6",
                       i % 2 ? "precision='float32'" : "precision='float64'",
                       text("fields.lasers.0.direction=%s", cases[i][1]),
                       text("fields.lasers.0.polarization=%s", cases[i][2]),
                       text("fields.lasers.0.center=%s", cases[i][3]))) {
            require_below(run, text("the share that returns %s", cases[i][0]), share_left(run),
                          1e-8);
            if (i == 0)
                require_theory(run, "the energy that left", last_of(run, "field_energy_out"),
                               farthest_from(field_energies(run), 0), 0.05);
        }
}

/* A ring of E at the centre, the curl of a Gaussian, shines at every face, edge and corner. */
Test(layers, take_a_spherical_wave) {
    const int steps = (int)full_or_quick(70, 2);
    FOR_RUNS(run,
             config(VACUUM("'cells': [24, 24, 24], 'lower': [-8, -8, -8], 'upper': [8, 8, 8]", "")),
             WORDS(text("time.steps=%d", steps),
                   quick_run() ? "fields.pml_cells=2" : "fields.pml_cells=10",
                   "fields.initial.E=['exp(-(x^2 + (y + 1/3)^2 + z^2)/4) - exp(-(x^2 + (y - 1/3)^2 "
                   "+ z^2)/4)',"
                   "'exp(-((x - 1/3)^2 + y^2 + z^2)/4) - exp(-((x + 1/3)^2 + y^2 + z^2)/4)', 0]"))
    require_below(run, "the share that is left", share_left(run), quick_run() ? 1.001 : 1e-9);
}

Test(layers, meet_other_walls) {
    const int steps = (int)full_or_quick(400, 4);
    FOR_RUNS(run, config(BEAM),
             WORDS(text("time.steps=%d", steps), "fields.lasers.0.peak_time=6",
                   "fields.boundary=[['open', 'conductor'], 'pml']",
                   "fields.lasers.0.direction=[1, 0, 1.5]",
                   "fields.lasers.0.polarization=[1.5, 1, -1]"))
    require_below(run, "the share that is left", share_left(run), quick_run() ? 1 : 1e-6);
}

static const char BUNCH[] =
    "{'units': 'normalized', 'grid': {'axes': ['x', 'z'], 'cells': [24, 48], 'lower': [-3, -6],"
    "'upper': [3, 6], 'boundary': 'open'}, 'time': {'cfl': 0.98}, 'fields': {'solver':"
    "'electromagnetic', 'boundary': 'pml', 'self_field': true}, 'species': [{'name': 'b', "
    "'charge': 1,"
    "'mass': 1, 'source': {'generate': 'box', 'density': '1e-3*exp(-2*x^2 - z^2)', 'per_cell': 1,"
    "'placement': 'quiet', 'lower': [-2, -3], 'upper': [2, 3]}}]}";

Test(layers, leave_a_static_field_in_place) {
    FOR_RUNS(run, config(BUNCH),
             WORDS(text("time.steps=%d", (int)full_or_quick(300, 10)), "species.0.frozen=true",
                   "fields.initial.B=[1, 2, 3]")) {
        const Array electric = series_history(run, "electric_energy");
        const Array magnetic = series_history(run, "magnetic_energy");
        require_below(run, "the change of E^2",
                      farthest_from(electric, electric.at[0]) / electric.at[0], 1e-10);
        require_below(run, "the change of B^2",
                      farthest_from(magnetic, magnetic.at[0]) / magnetic.at[0], 1e-13);
    }
}

Test(layers, a_beam_takes_its_field_along) {
    static const char *const cases[][2] = {{"shape='linear'", "100"}, {"shape='cubic'", "-100"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        FOR_RUNS(run, config(BUNCH),
                 WORDS(text("time.steps=%d", (int)full_or_quick(200, 25)), cases[i][0],
                       "fields.filter=1", text("species.0.source.drift=[0, 0, %s]", cases[i][1]))) {
            require_below(run, "Gauss's residual", series_history(run, "gauss_residual").at[2],
                          1e-13);
            require_below(run, "the share of the field that stays", share_left(run),
                          quick_run() ? 1 : 1e-4);
        }
}

/* The hot electrons leave first, and pull the ions after them. */
Test(layers, stay_stable_for_1e5_steps_while_a_plasma_leaves) {
    needs_full_size();
    const char *box = "'generate': 'box', 'density': 0.25, 'per_cell': 2, 'seed': 1";
    FOR_RUNS(run,
             config(VACUUM(
                 "'axes': ['x', 'z'], 'cells': [8, 8], 'lower': [-2, -2], 'upper': [2, 2]", "")),
             WORDS("time.steps=100000", "output.history_every=10000", "shape='quadratic'",
                   "fields.pml_cells=6",
                   text("species=[{'name': 'e', 'charge': -1, 'mass': 1, 'source': {%s, 'thermal': "
                        "[0.4, 0.4, 0.4]}},"
                        "{'name': 'i', 'charge': 1, 'mass': 1e4, 'source': {%s, 'thermal': [1e-3, "
                        "1e-3, 1e-3]}}]",
                        box, box))) {
        require_below(run, "the particles left", last_of(run, "particles"), 0);
        require_below(run, "the field's energy over the plasma's first",
                      field_energies(run).at[10] / series_history(run, "kinetic_energy").at[0],
                      1e-10);
        require_below(run, "Gauss's residual",
                      farthest_from(series_history(run, "gauss_residual"), 0), 1e-13);
    }
}
