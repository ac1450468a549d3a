/* Runs in SI that a beam or plasma physicist would try first, with nothing set that has a default.
 */
#include "driver/simulations.h"
#include "series.h"
#include "support/expect.h"

SUITE(defaults);

static const double LIGHT = 299792458, CHARGE = 1.602176634e-19, MASS = 9.1093837139e-31;

#define ELECTRONS "'name': 'e', 'charge': '-q_e', 'mass': 'm_e'"

static const char *warnings_of(const char *const *sets) {
    const Run *run = simulate("cpu", "warned", sets, "--overwrite");
    return run->err;
}

/* The default has nothing to say, and float32 names what it loses. */
static void require_float32_warning(const char *cause) {
    cr_assert_str_empty(warnings_of(WORDS("time.steps=1")));
    require_words(warnings_of(WORDS("time.steps=1", "precision='float32'")),
                  text("float32 cannot resolve|%s|float64", cause));
}

Test(defaults, a_10_gev_electron_gains_energy) {
    config("{'grid': {'cells': [1], 'lower': [0], 'upper': [1], 'boundary': 'periodic'}, 'time':"
           "{'steps': 10000, 'dt': 1e-13}, 'fields': {'external': {'E': [-20e6, 0, 0]}}, 'species':"
           "[{" ELECTRONS ", 'source': {'generate': 'gaussian', 'count': 1, 'drift':"
           "['1e10*q_e/(m_e*c)', 0, 0]}}], 'output': {'history_every': 10000}}");
    FOR_RUNS(run, "config.json", NULL)
    require_theory(run, "the gain in eV", change_of(run, "kinetic_energy") / CHARGE,
                   20e6 * LIGHT * 1e-9, 1e-7);
    require_float32_warning("kicks");
}

Test(defaults, slow_ions_move_and_carry_their_current) {
    config("{'grid': {'cells': [16], 'lower': [0], 'upper': [16e-3], 'boundary': 'periodic'},"
           "'time': {'steps': 200, 'dt': 2e-12}, 'fields': {'solver': 'electromagnetic'},"
           "'species': [{'name': 'argon', 'charge': 'q_e', 'mass': '40*m_p', 'source': {'generate':"
           "'box', 'density': 1e6, 'per_cell': 4, 'placement': 'quiet', 'drift': [10, 0, 0]}}],"
           "'output': {'particles': true}}");
    FOR_RUNS(run, "config.json", NULL) {
        const double moved = sum_of(series_dataset(run, 200, "particles/argon/position/x")) -
                             sum_of(series_dataset(run, 0, "particles/argon/position/x"));
        require_theory(run, "the distance", moved / 64, 10 * 4e-10, 1e-7);
        require_theory(run, "J", series_dataset(run, 200, "meshes/J/x").at[3], 1e7 * CHARGE, 1e-7);
    }
    require_float32_warning("moves");
}

/* The thin half is started at 1e-5 c, so its field peaks at m*u*omega/e after a quarter period. */
Test(defaults, the_thin_end_of_a_plasma_oscillates) {
    config("{'constants': {'thin': '1e22/10^3.5', 'omega': 'sqrt(thin*q_e^2/(eps0*m_e))'}, 'grid':"
           "{'cells': [32], 'lower': [0], 'upper': ['32*c/omega/200'], 'boundary': 'periodic'},"
           "'time': {'steps': 1600, 'dt': '2*pi/omega/1600'}, 'fields': {'solver':"
           "'electromagnetic', 'self_field': false}, 'species': [{" ELECTRONS ", 'source':"
           "{'generate': 'box', 'density': 'if(x < 16*c/omega/200, 1e22, thin)', 'per_cell': 2,"
           "'placement': 'quiet', 'drift': ['if(x < 18*c/omega/200 || x > 30*c/omega/200, 0,"
           "1e-5*c)', 0, 0]}}], 'output': {'every': 400}}");
    const double omega = sqrt(1e22 / pow(10, 3.5) * CHARGE * CHARGE / (8.8541878188e-12 * MASS));
    FOR_RUNS(run, "config.json", NULL)
    for (int quarter = 1; quarter <= 4; quarter++)
        require_below(run, "the error of Ex",
                      fabs(series_dataset(run, 400 * quarter, "meshes/E/x").at[24] /
                               (MASS * 1e-5 * LIGHT * omega / CHARGE) -
                           sin(quarter * M_PI / 2)),
                      2e-5);
    require_float32_warning("current");
}

Test(defaults, an_electrostatic_bunch_stays_below_c) {
    config("{'grid': {'axes': ['z'], 'cells': [64], 'lower': [-0.1], 'upper': [0.5], 'boundary':"
           "'periodic'}, 'time': {'steps': 10, 'dt': 1e-10}, 'fields': {'solver': 'electrostatic'},"
           "'species': [{" ELECTRONS ", 'source': {'generate': 'gaussian', 'count': 100, 'sigma':"
           "[1e-2], 'drift': [0, 0, 'c*sqrt(9999)']}}], 'output': {'particles': true}}");
    FOR_RUNS(run, "config.json", NULL) {
        const double moved = sum_of(series_dataset(run, 10, "particles/e/position/z")) -
                             sum_of(series_dataset(run, 0, "particles/e/position/z"));
        require_theory(run, "the distance", moved / 100, LIGHT * sqrt(0.9999) * 1e-9, 1e-12);
    }
    require_words(warnings_of(WORDS("precision='float32'", "species.0.source.drift.2='1e4*c'",
                                    "grid.axes=['x']")),
                  "float32 cannot resolve|own field");
}

/* WarpX gives 1.257 on this grid. */
Test(defaults, a_bunch_in_an_open_box_expands) {
    needs_full_size();
    config("{'grid': {'cells': [32, 32, 32], 'lower': [-8e-3, -8e-3, -8e-3], 'upper': [8e-3, 8e-3,"
           "8e-3], 'boundary': 'open'}, 'time': {'steps': 40, 'dt': 5e-11}, 'fields': {'solver':"
           "'electrostatic'}, 'species': [{" ELECTRONS ", 'source': {'generate': 'gaussian',"
           "'count': 8000, 'total': '1e-12/q_e', 'sigma': [1e-3, 1e-3, 1e-3]}}], 'output':"
           "{'particles': true, 'history_every': 200}}");
    const char *const *yee = WORDS("fields={'solver': 'electromagnetic', 'self_field': true}",
                                   "time={'steps': 2200, 'dt': '2e-9/2200'}");
    for (int last = 40; last <= 2200; last += 2160)
        FOR_RUNS(run, "config.json", last == 40 ? NULL : yee) {
            double growth = 0;
            for (const char *axis = "xyz"; *axis; axis++) {
                const char *path = text("particles/e/position/%c", *axis);
                growth +=
                    rms_of(series_dataset(run, last, path)) / rms_of(series_dataset(run, 0, path));
            }
            require_theory(run, "the growth", growth / 3, 1.257, 0.01);
        }
    refused("config.json", WORDS("fields.solver='electromagnetic'", yee[1]),
            "fields.self_field: |true|false");
}

/* Its field reaches 5e8 V/m, which over this path would be worth 20 m*c^2. */
Test(defaults, a_fast_bunch_takes_its_field_along) {
    needs_full_size();
    config(
        "{'grid': {'axes': ['x', 'z'], 'cells': [32, 256], 'lower': [-8e-3, 0], 'upper': [8e-3,"
        "64e-3], 'boundary': 'open'}, 'time': {'steps': 200, 'cfl': 0.9}, 'fields': {'solver':"
        "'electromagnetic', 'self_field': true}, 'species': [{" ELECTRONS ", 'source':"
        "{'generate': 'box', 'density': '1e17*exp(-x^2/2e-6 - (z - 14e-3)^2/8e-6)', 'per_cell':"
        "1, 'placement': 'quiet', 'lower': [-4e-3, 4e-3], 'upper': [4e-3, 24e-3], 'drift': [0, 0,"
        "'c*sqrt(9999)']}}], 'output': {'history_every': 200}}");
    for (const char *const *wall = WORDS("open", "reflect"); *wall; wall++)
        FOR_RUNS(run, "config.json", WORDS(text("grid.boundary='%s'", *wall))) {
            const double rest_energy = -last_of(run, "charge") / CHARGE * MASS * LIGHT * LIGHT;
            const Array before = series_dataset(run, 0, "meshes/E/x");
            const Array after = series_dataset(run, 200, "meshes/E/x");
            double behind = 0;
            for (int64_t i = 0; i < after.count; i++)
                behind = i % 257 < 100 ? worse(behind, fabs(after.at[i])) : behind;
            require_below(run, "the change of gamma",
                          fabs(change_of(run, "kinetic_energy")) / rest_energy, 1e-4);
            require_below(run, "the field left behind", behind / farthest_from(before, 0), 1e-3);
        }
}

#define OPEN_PLANE                                                                                 \
    "'grid': {'axes': ['x', 'z'], 'cells': [24, 48], 'lower': [0, -6e-3], 'upper': [6e-3, 6e-3],"  \
    "'boundary': 'open'}, 'time': {'steps': 400, 'cfl': 0.9}"

Test(defaults, open_walls_keep_a_guide_field) {
    config("{" OPEN_PLANE ", 'fields': {'solver': 'electromagnetic', 'initial': {'B': [1, 2, 3],"
           "'E': [1e8, -2e8, 3e7]}}}");
    FOR_RUNS(run, "config.json", NULL) {
        require_theory(run, "By", series_dataset(run, 400, "meshes/B/y").at[0], 2, 1e-14);
        for (const char *const *name = WORDS("magnetic_energy", "electric_energy"); *name; name++)
            require_below(run, *name, fabs(change_of(run, *name) / last_of(run, *name)), 1e-14);
    }
}

/* Neither a pulse in the middle nor a wave that lies along the walls stays, or takes B with it. */
Test(defaults, open_walls_let_waves_out_of_a_guide_field) {
    config("{" OPEN_PLANE ", 'fields': {'solver': 'electromagnetic'}}");
    for (const char *const *across = WORDS("exp(-(x - 3e-3)^2/5e-7)", "1"); *across; across++) {
        const char *wave = text("%s*sin(2e3*z)*exp(-z^2/4e-6)", *across);
        FOR_RUNS(
            run, "config.json",
            WORDS(text("fields.initial={'E': [0, 'c*%s', 0], 'B': ['-%s', 100, 0]}", wave, wave))) {
            const double first = series_history(run, "electric_energy").at[0];
            require_below(run, "the share left", last_of(run, "electric_energy") / first, 1e-3);
        }
    }
}

static const char *harris_source(const char *drift) {
    return text("'source': {'generate': 'box', 'density': 'n0*(1 - tanh(z/L)^2)', 'per_cell': 16,"
                "'placement': 'quiet', 'thermal': ['v', 'v', 'v'], 'drift': [0, '%s', 0]}",
                drift);
}

Test(defaults, open_walls_keep_a_harris_sheet) {
    config(
        text("{'constants': {'L': 1e-3, 'v': '0.1*c', 'b': 0.5, 'n0': 'b^2/(4*mu0*m_e*v^2)',"
             "'u': 'b/(2*mu0*q_e*n0*L)'}, " OPEN_PLANE ", 'fields': {'solver':"
             "'electromagnetic', 'initial': {'B': ['b*tanh(z/L)', 0, 0]}}, 'species': [{" ELECTRONS
             ", %s}, {'name': 'p', 'charge': 'q_e', 'mass': 'm_e', %s}]}",
             harris_source("-u"), harris_source("u")));
    FOR_RUNS(run, "config.json",
             WORDS("grid.boundary=['periodic', 'open']",
                   text("time.steps=%d", (int)full_or_quick(400, 40))))
    require_below(run, "the change of the magnetic energy",
                  fabs(change_of(run, "magnetic_energy") / last_of(run, "magnetic_energy")), 0.01);
}

/* These electrons and positrons are cold, so both drift. */
Test(defaults, a_current_that_the_initial_b_balances_is_not_counted_twice) {
    const char *sheet = "'mass': 'm_e', 'source': {'generate': 'box', 'density': '1e17*(1 - "
                        "tanh(z/1e-3)^2)', 'per_cell': 1, 'placement': 'quiet', 'drift': [0, ";
    const double field = 2 * 1e17 * CHARGE * 1e5 * 1e-3 * 1.25663706127e-6;
    config(text("{" OPEN_PLANE
                ", 'fields': {'solver': 'electromagnetic'}, 'species': [{'name': 'e',"
                "'charge': '-q_e', %s -1e5, 0]}}, {'name': 'p', 'charge': 'q_e', %s 1e5, 0]}}]}",
                sheet, sheet));
    for (int given = 0; given < 2; given++)
        FOR_RUNS(run, "config.json",
                 WORDS("time.steps=1", "grid.boundary=['periodic', 'open']",
                       text("fields.initial.B=['%g*tanh(z/1e-3)', 0, 1]", given * field)))
    require_theory(run, "Bx above the sheet", series_dataset(run, 0, "meshes/B/x").at[46], field,
                   1e-4);
}

Test(defaults, a_pulse_with_a_divergence_is_warned_of) {
    const char *pulse = "sin(2e3*z)*exp(-z^2/4e-6 - (x - 3e-3)^2/1e-6)";
    config("{" OPEN_PLANE ", 'fields': {'solver': 'electromagnetic'}}");
    require_words(warnings_of(WORDS(text("fields.initial.E=['%s', 0, 0]", pulse))),
                  "fields.initial.E has a divergence|ghost|lasers");
    cr_assert(history_column("warned", "gauss_residual").at[0] > 0.05);
    cr_assert_str_empty(warnings_of(WORDS(text("fields.initial.E=[0, '%s', 0]", pulse))));
}

Test(defaults, a_slow_proton_has_a_kinetic_energy) {
    write_file("p.csv", "x,vx,vy,vz\n1,0,2,0\n");
    config("{" LINE ", 'species': [{'name': 'p', 'mass': 'm_p', 'source': {'file': 'p.csv'}}],"
           "'deposits': [{'name': 'w', 'value': 'kinetic_energy'}]}");
    const double energy = 2 * 1.67262192595e-27;
    REQUIRE_NUMBERS(result(deposit("config.json", NULL), "w"), 1e-7, 0, energy, 0, 0);
    FOR_RUNS(run, "config.json", WORDS("time={'steps': 1, 'dt': 1}"))
    require_theory(run, "the energy", sum_of(series_dataset(run, 1, "meshes/w")), energy, 1e-14);
    write_file("p.csv", "x,gamma\n1,3\n");
    require_near(sum_of(result(deposit("config.json", NULL), "w")) / (energy * LIGHT * LIGHT), 1,
                 1e-7);
    write_file("p.csv", "x,vx,kinetic_energy\n1,2,7\n");
    REQUIRE_NUMBERS(result(deposit("config.json", NULL), "w"), 0, 0, 7, 0, 0);
}
