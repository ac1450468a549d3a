#include <string.h>

#include "simulations.h"

SUITE(simulation_errors);

Test(simulation_errors, set_ups_that_cannot_run) {
    static const char *const cases[][2] = {
        {"time.dt=0.2", "time.dt: |unstable|0.176776695296636"},
        {"time={'steps': 1, 'cfl': 1.01}", "time.cfl: |unstable"},
        {"time.cfl=0.5", "time.cfl: |keep one"},
        {"time={'steps': 1}", "time.dt: |required"},
        {"time.dt=-1", "time.dt: |above 0"},
        {"time.steps=1.5", "time.steps: |not whole"},
        {"output.every=0", "output.every: |too small"},
        {"grid.centering='cell'", "grid.centering: |node"},
        {"shape='nearest'", "shape: |cubic"},
        {"shape='quartic'", "shape: |cubic"},
        {"fields={'initial': {'B': [0, 0, 1]}}", "fields.initial: |fields.solver"},
        {"fields.initial={'E': [0, '1/x', 0]}", "fields.initial.E.1: |not finite at x = 0"},
        {"fields.initial={'E': [0, 'ux', 0]}", "fields.initial.E.1: |'ux'"},
        {"fields.external.E=[1, 2]", "fields.external.E: |list of 3"},
        {"fields.external.B.0='q'", "fields.external.B.0: |no column 'q'"},
        {"constants={'t': 1}", "constants.t: |clock"},
        {"deposits.0.name='rho'", "deposits.0.name: |E, B, J, rho"},
        {"deposits.0.grid={'cells': [4], 'lower': 'auto', 'upper': 'auto'}",
         "deposits.0.grid.lower.0: |auto"},
        {"species.0.mass=0", "species.0.mass: "},
        {"species.0.mass='if(x < 1, 1, 0)'", "species.0.mass is 0|particle index"},
        {"species.0.source.density=-1", "species.0.source.density: |not negative"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        refused(config(PLASMA), WORDS(cases[i][0]), cases[i][1]);
    refused(config(PLASMA), WORDS("fields.relativistic=false", "species.0.source.drift=[2, 0, 0]"),
            "species.0.source|speed of c");
}

Test(simulation_errors, walls_that_cannot_be) {
    const char *es = "fields.solver='electrostatic'", *open = "grid.boundary='open'";
    const char *file = config(PLASMA);
    refused(file, WORDS("grid.boundary=[['periodic', 'open'], 'open']"),
            "grid.boundary.0: |both sides");
    refused(file, WORDS("grid.boundary=[['open'], 'open']"), "grid.boundary.0: |list of 2");
    refused(file, WORDS("fields.boundary='conductor'"), "fields.boundary: |grid.boundary");
    refused(file, WORDS(open, "fields.boundary='reflect'"), "fields.boundary: |conductor");
    refused(file, WORDS(open, "fields.boundary=['open']"), "fields.boundary: |list of 2");
    refused(file, WORDS(open), "fields.self_field: |true|false|100%");
    refused(file, WORDS("grid.boundary='reflect'", "fields.potential=1"),
            "fields.potential: |electrostatic|fields.initial.E");
    refused(file, WORDS(es, open, "fields.potential=1"), "fields.potential: |fields.boundary");
    refused(file, WORDS(es, "grid.boundary=[['open', 'reflect'], 'open']"),
            "grid.boundary: |one axis only|conductor");
    refused(file, WORDS(es, "grid.boundary=['reflect', 'open']", "fields.potential='x'"),
            "fields.potential: |grounded|conductor");
    refused(file, WORDS(es, "grid.boundary='reflect'", "fields.potential='ux'"),
            "fields.potential: |'ux'");
    stopped_everywhere(file, WORDS(es, "grid.boundary='reflect'", "fields.potential='1/x'"), 1,
                       "fields.potential is not finite");
    refused(file,
            WORDS("deposits.0.grid={'cells': [2], 'lower': [0], 'upper': [1], 'boundary': "
                  "[['open', 'reflect']]}"),
            "deposits.0.grid.boundary.0: |one word");
    refused(file, WORDS("units='SI'", "time.dt=1e-10", "grid.units='mm'"), "grid.units: |metres");
}

Test(simulation_errors, fluxes_that_cannot_be) {
    static const char *const cases[][2] = {
        {"species.0.source.axis='z'", "species.0.source.axis: |periodic|grid.boundary"},
        {"species.0.source.axis='y'", "species.0.source.axis: |x, z"},
        {"species.0.source.side='top'", "species.0.source.side: |lower, upper"},
        {"species.0.source.flux='z - 1'", "species.0.source.flux: |not negative"},
        {"species.0.source.drift=[-1, 0, 0]",
         "species.0.source.drift.0: |out of the grid|positive"},
        {"species.0.source.per_cell=1e9", "species.0.source.per_cell: |too large"},
        {"species.0.frozen=true", "species.0.frozen: |box"}};
    const char *flux = "species.0.source={'generate': 'flux', 'axis': 'x', 'side': 'lower', "
                       "'flux': 1, 'per_cell': 1}";
    for (int i = 0; i < COUNT_OF(cases); i++)
        require_one_error(SILT("check", config(PLASMA), "--backend", "cpu", "--set",
                               "grid.boundary=['open', 'periodic']", "--set", flux, "--set",
                               cases[i][0]),
                          2, cases[i][1]);
}

Test(simulation_errors, particles_that_cannot_move) {
    write_file("p.csv", "x,vx,t\n1,0.5,0\n2,1,0\nnan,0,0\n");
    const char *file = config(FREE_FLIGHT), *relativistic = "fields.relativistic=true";
    refused(file, WORDS(relativistic), "line 3|species.0.source: vx|below c");
    refused(file, NULL, "line 4|x is not a number|species.0.on_invalid");
    refused(file, WORDS("grid.axes=['vx']"), "grid.axes: |selection of x, y and z");
    refused(file, WORDS("grid.upper='auto'"), "grid.upper.0: |time.steps is 0");
    refused(file, WORDS("output.particles='t > 0'"), "'t' is both a column|source.columns");
    refused(file, WORDS("species.0={'name': 'p', 'charge': 1, 'source': {'file': 'p.csv'}}"),
            "species.0.mass: ");
    refused(file,
            WORDS("species.0={'name': 'p', 'source': {'file': 'p.csv'}}",
                  "fields.external={'E': [1, 0, 0]}"),
            "species.0.charge: ");
    ON_EACH_BACK_END(on) {
        require_words(
            simulate(on, on, WORDS(relativistic, "species.0.on_invalid='skip'"), NULL)->err,
            "skipped 2 invalid particles of species 'p'");
        REQUIRE_NUMBERS(at_step(on, 4, "particles/p/position/x"), 1e-14, 2);
    }
}

static const char *warnings_with(const char *set) {
    const Run *run = SILT("check", config(PLASMA), "--backend", "cpu", "--set", set, "--set",
                          "precision='float32'");
    require_status(run, 0, "");
    require_words(run->out, "simulation: |12 x 8 cells|192 particles|memory needed: |is valid");
    cr_assert(!exists("output"));
    return run->err;
}

Test(simulation_errors, check_warns_of_what_is_not_resolved) {
    cr_assert_str_empty(warnings_with("time.steps=1e6"));
    cr_assert_str_empty(warnings_with("species.0.source.thermal=[0, 0, 0]"));
    require_words(warnings_with("species.0.source.thermal=[0.01, 0.01, 0.01]"),
                  "Debye length|grid.cells");
    require_words(warnings_with("species.0.source.density=100"), "plasma frequency|time.dt");
    require_words(warnings_with("species.0.source.density='exp(-4*x)'"), "spans a factor|float64");
}

Test(simulation_errors, with_no_steps_a_simulation_is_a_deposit) {
    const Run *run =
        deposit_on_cpu(config(PLASMA), WORDS("time.steps=0", "time.dt=9", "shape='nearest'",
                                             "deposits.0={'name': 'rho', 'value': 'charge'}"));
    require_near(sum_of(result(run, "rho")), -6, 1e-5);
    cr_assert(!has_object(run, "E"));
    require_words(
        deposit_on_cpu(config(PLASMA), WORDS("time.steps=0", "deposits=[]", "output={}"))->err,
        "empty");
}

#define LASER                                                                                      \
    "{'wavelength': 2, 'a0': 1, 'duration': 1, 'peak_time': 3, 'plane': 1, 'direction': [0, 0, "   \
    "1], 'polarization': [0, 1, 0]}"

Test(simulation_errors, lasers_and_windows_that_cannot_be) {
    static const char *const cases[][2] = {
        {"fields.lasers.0.plane=2.1", "fields.lasers.0.plane: |z = 2.1 is outside the grid|0 to 2"},
        {"fields.lasers.0.direction=[0, 0, 0]", "fields.lasers.0.direction: |nowhere"},
        {"fields.lasers.0={'plane': 1, 'direction': [0, 1, 1], 'E': [1, 0, 0]}",
         "direction: |lacks"},
        {"fields.lasers.0={'plane': 1, 'direction': [0, 0, 1], 'E': ['ux', 0, 0]}", "E.0: |'ux'"},
        {"fields.lasers.0={'plane': 1, 'direction': [0, 0, 1]}", "wavelength: |required"},
        {"fields.lasers.0.polarization=[0, 1, 1]", "polarization: |45 degrees"},
        {"fields.lasers.0.E=[1, 0, 0]", "fields.lasers.0.wavelength: |keep one"},
        {"fields.lasers.0.focus=1", "focus: |waist"},
        {"fields.lasers.0.waist=1", "center: |x = 0|between 0 and 3"},
        {"fields.lasers.0.wavelength=0.5", "wavelength: |too short"},
        {"fields.lasers.0.ellipticity=2", "ellipticity: |-1 to 1"},
        {"fields.solver='electrostatic'", "fields.lasers: |electromagnetic"},
        {"fields.filter=[1]", "fields.filter: |list of 2"},
        {"fields.filter=-1", "fields.filter: |too small"},
        {"fields.pml_cells=1", "fields.pml_cells: |too small"},
        {"window.axis='y'", "window.axis: |x, z"},
        {"window.axis='x'", "grid.boundary: |along x|open"},
        {"window.speed='2*c'", "window.speed: |at most c"},
        {"window.speed=-1", "window.speed: |above 0"},
        {"species.0.source.displace=[0.1, 0, 0]", "displace: |upper"},
        {"species.0.source.density='2.5 - z'", "density: |z = 2.|not negative"},
        {"species.0.source={'generate': 'flux', 'axis': 'z', 'side': 'lower', 'flux': 1, "
         "'per_cell': 1}",
         "flux|window"},
        {"fields.initial={'B': [0, 0, 1]}", "fields.initial: |front|fields.external"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        refused(config(PLASMA_WITH("'self_field': false, 'lasers': [" LASER "],")),
                WORDS("grid.boundary=['periodic', 'open']", "window={'axis': 'z'}", cases[i][0]),
                cases[i][1]);
}

Test(simulation_errors, expressions_that_fail_later_are_named) {
    static const char *const cases[][2] = {
        {"species.0.source.thermal=['2.3 - z', 0, 0]", "step 5|species.0|thermal"},
        {"fields.lasers=[{'plane': 1, 'direction': [0, 0, 1], 'E': ['sqrt(0.3 - t)', 0, 0]}]",
         "fields.lasers|not finite"}};
    config(NEUTRAL_PLASMA);
    ON_EACH_BACK_END(backend)
    for (int i = 0; i < COUNT_OF(cases); i++)
        require_status(
            finish_program(start_run(
                backend, "config.json", text("%s%d", backend, i),
                WORDS("grid.boundary='open'", "window={'axis': 'z'}", cases[i][0]), NULL)),
            1, cases[i][1]);
}
