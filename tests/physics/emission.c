/* Walls that emit, absorb and hold a potential, and the history's account of what crosses them. */
#include "driver/simulations.h"
#include "series.h"
#include "support/expect.h"

SUITE(emission);

/* Electrons stream in from one wall, past frozen ions, and leave through all. */
#define STREAM                                                                                     \
    "{'units': 'normalized', 'grid': {'axes': ['z', 'x'], 'cells': [10, 12], 'lower': [0, 0],"     \
    "'upper': [2.5, 3], 'boundary': 'open'}, 'time': {'steps': 80, 'dt': 0.1}, 'fields':"          \
    "{'solver': 'electromagnetic', 'self_field': true}, 'species': [{'name': 'e', 'charge': -1,"   \
    "'mass': 1, 'source': {'generate': 'flux', 'axis': 'x', 'side': 'upper', 'flux':"              \
    "'0.05*t*(1 + z)', 'per_cell': 3, 'drift': [-0.5, 0.2, 0], 'thermal': [0.4, 0.4, 0.4]}},"      \
    "{'name': 'i', 'charge': 1, 'frozen': true, 'source': {'generate': 'box', 'density': 0.1,"     \
    "'per_cell': 1, 'drift': [1, 0, 0]}}], 'output': {'particles': true, 'history_every': 8}}"

Test(emission, charge_is_conserved_with_every_shape_and_wall) {
    static const char *const walls[][2] = {{"grid.boundary='open'", "fields.boundary='open'"},
                                           {"grid.boundary='open'", "fields.boundary='conductor'"},
                                           {"grid.boundary=['periodic', ['open', 'reflect']]",
                                            "fields.boundary=['periodic', ['conductor', 'open']]"}};
    config(STREAM);
    for (int variant = 0; variant < 18; variant += (int)full_or_quick(1, 4)) {
        const bool narrow = variant % 4 == 1;
        const char *const *sets =
            WORDS(walls[variant % 3][0], walls[variant % 3][1],
                  text("shape='%s'", WORDS("linear", "quadratic", "cubic")[variant / 3 % 3]),
                  variant < 9 ? "fields.solver='electromagnetic'" : "fields.solver='electrostatic'",
                  narrow ? "precision='float32'" : "precision='float64'");
        FOR_RUNS(run, "config.json", sets) {
            /* Those that leave by a side in the step of their entry are not counted. */
            require_theory(run, "the charge emitted", last_of(run, "charge_in"), -0.05 * 32 * 5.625,
                           0.015);
            cr_assert(variant % 3 == 2 || last_of(run, "charge_out") < -1);
            require_theory(run, "the change of charge", change_of(run, "charge"),
                           last_of(run, "charge_in") - last_of(run, "charge_out"),
                           narrow ? 1e-6 : 1e-14);
            require_below(run, text("Gauss's residual in variant %d", variant),
                          farthest_from(series_history(run, "gauss_residual"), 0),
                          narrow && variant < 9 ? 1e-4 : 5e-13);
            cr_assert(sum_of(series_dataset(run, 80, "particles/i/position/x")) ==
                      sum_of(series_dataset(run, 0, "particles/i/position/x")));
        }
    }
}

Test(emission, the_history_accounts_for_the_energy) {
    needs_full_size();
    config(STREAM);
    FOR_RUNS(run, "config.json",
             WORDS("grid.cells=[20, 24]", "time={'steps': 320, 'dt': 0.025}", "shape='quadratic'",
                   "species.0.source.flux='0.02*t*exp(-4*(z - 1.25)^2)'")) {
        const double brought = last_of(run, "kinetic_energy_in");
        const double kept = change_of(run, "kinetic_energy") + change_of(run, "electric_energy") +
                            change_of(run, "magnetic_energy");
        cr_assert(last_of(run, "kinetic_energy_out") > 0.1 * brought);
        require_theory(run, "the energy kept and lost",
                       kept + last_of(run, "kinetic_energy_out") + last_of(run, "field_energy_out"),
                       brought, 0.02);
    }
}

Test(emission, the_history_accounts_for_a_wave_that_leaves) {
    config("{'units': 'normalized', 'grid': {'cells': [20, 16, 12], 'lower': [-5, -4, -3], 'upper':"
           "[5, 4, 3], 'boundary': ['open', ['open', 'reflect'], 'open']}, 'time': {'steps': 150,"
           "'dt': 0.1}, 'fields': {'solver': 'electromagnetic', 'initial': {'E': ['y*exp(-x^2 - y^2"
           "- z^2)', '-x*exp(-x^2 - y^2 - z^2)', 0]}}}");
    FOR_RUNS(run, "config.json", NULL)
    require_theory(run, "the energy that left", last_of(run, "field_energy_out"),
                   -change_of(run, "electric_energy") - change_of(run, "magnetic_energy"), 0.02);
}

/* Fast particles cross a wall more often, so the mean of u^2 is <u^3>/<u> over those that do. */
Test(emission, a_flux_is_that_of_a_drifting_maxwellian) {
    config(
        "{'units': 'normalized', 'grid': {'cells': [1], 'lower': [0], 'upper': [1], 'boundary':"
        "'open'}, 'time': {'steps': 4, 'dt': 25}, 'fields': {'relativistic': false},"
        "'species': [{'name': 'p', 'mass': 1, 'source': {'generate': 'flux', 'axis': 'x', 'side':"
        "'lower', 'flux': 3, 'per_cell': 25000, 'thermal': [2, 0, 0]}}]}");
    for (int a = -2; a <= 4; a += 2) {
        const double beyond = sqrt(M_PI / 2) * erfc(-a * M_SQRT1_2), bell = exp(-a * a / 2.0);
        const double squares =
            ((a * a + 2) * bell + a * (a * a + 3) * beyond) / (bell + a * beyond);
        FOR_RUNS(run, "config.json",
                 WORDS(text("species.0.source.drift=[%d, 0, 0]", 2 * a), "grid.upper=[1e4]"))
        require_theory(run, "the energy emitted", last_of(run, "kinetic_energy_in"),
                       3 * 100 * 2 * squares, 0.012);
    }
}

/* A pulse's weights grow by more than float32 can hold. */
Test(emission, a_pulse_may_rise_from_next_to_nothing) {
    config(STREAM);
    FOR_RUNS(run, "config.json",
             WORDS("precision='float32'", "grid.boundary=['periodic', 'open']",
                   "species.0.source.flux='0.1*exp(-9*(t - 5)^2)'"))
    require_theory(run, "the charge emitted", last_of(run, "charge_in"), -0.25 * sqrt(M_PI) / 3,
                   1e-6);
}

Test(emission, a_resumed_run_has_the_same_bits) {
    config(STREAM);
    ON_EACH_BACK_END(on)
    for (const char *const *solver = WORDS("electromagnetic", "electrostatic"); *solver; solver++) {
        const char *fields =
            text("fields={'solver': '%s', 'self_field': true, 'relativistic': true}", *solver);
        const char *drift = "species.0.source.drift.0=-3", *shape = "shape='cubic'";
        simulate(on, "whole", WORDS(fields, drift, shape), "--overwrite");
        simulate(on, "parts",
                 WORDS(fields, drift, shape, "time.steps=48", "output.checkpoint_every=48"),
                 "--overwrite");
        require_one_error(
            finish_program(start_run(on, "config.json", "parts", WORDS(fields, shape), "--resume")),
            2, "species.0.source.drift changed");
        simulate(on, "parts", WORDS(fields, drift, shape), "--resume");
        require_same_step("whole", "parts", 80);
        cr_assert_str_eq(read_file("whole/history.csv"), read_file("parts/history.csv"));
    }
}

/* The difference equation is exact for this potential, and so are centred differences. */
Test(emission, conductors_hold_their_potential) {
    config(
        "{'units': 'normalized', 'grid': {'axes': ['z', 'x'], 'cells': [5, 3], 'lower': [0, 1],"
        "'upper': [1, 2.5], 'boundary': 'open'}, 'time': {'steps': 4, 'dt': 0.5}, 'fields':"
        "{'solver': 'electrostatic', 'boundary': 'conductor', 'potential': 't*(x^2 - z^2 + y)'}}");
    FOR_RUNS(run, "config.json", NULL) {
        const Array phi = series_dataset(run, 4, "meshes/phi");
        for (int i = 0; i < 6; i++)
            for (int k = 0; k < 4; k++)
                require_near(phi.at[4 * i + k], 2 * (pow(1 + 0.5 * k, 2) - pow(0.2 * i, 2)), 1e-13);
        require_near(series_dataset(run, 4, "meshes/E/z").at[4 * 2 + 1], 4 * 0.4, 1e-13);
    }
    FOR_RUNS(run, "config.json",
             WORDS("fields.potential='z >= 1'", "grid.upper.0=1", "grid.cells.0=49",
                   "grid.boundary=['open', 'periodic']",
                   "fields.boundary=['conductor', 'periodic']"))
    require_below(run, "the error of Ez", farthest_from(series_dataset(run, 4, "meshes/E/z"), -1),
                  1e-12);
}

/* Only the electrons are cancelled, so the field is that of the ions: half their charge at each
 * end. */
Test(emission, each_species_chooses_its_own_field) {
    config(
        "{'units': 'normalized', 'grid': {'cells': [8], 'lower': [0], 'upper': [8], 'boundary':"
        "'open'}, 'time': {'steps': 1, 'dt': 0.01}, 'species': [{'name': 'e', 'charge': -1, 'mass':"
        "1, 'self_field': false, 'source': {'generate': 'box', 'density': 5, 'per_cell': 2}},"
        "{'name': 'i', 'charge': 1, 'mass': 1, 'source': {'generate': 'gaussian', 'count': 1,"
        "'total': 3, 'center': [4]}}]}");
    for (const char *const *solver = WORDS("electromagnetic", "electrostatic"); *solver; solver++)
        FOR_RUNS(run, "config.json", WORDS(text("fields.solver='%s'", *solver))) {
            require_near(series_dataset(run, 0, "meshes/E/x").at[1], -1.5, 1e-13);
            require_near(series_dataset(run, 0, "meshes/E/x").at[6], 1.5, 1e-13);
        }
}
