#include <stdlib.h>
#include <string.h>

#include "simulations.h"
#include "support/expect.h"

SUITE(stepping);

Test(stepping, all_three_boundaries) {
    write_file("p.csv",
               "id,x,y,z,ux,uy,uz\n7,3.25,1,1,1,0,0\n5,1,3.25,1,0,1,0\n6,1,1,3.25,0,0,1\n");
    config(FREE_FLIGHT);
    ON_EACH_BACK_END(on) {
        const Run *run = simulate(
            on, on,
            WORDS("grid={'cells': [4, 4, 4], 'lower': [0, 0, 0], 'upper': [4, 4, 4], 'boundary': "
                  "['periodic', 'reflect', 'open']}",
                  "output.history_every=3", "deposits=[{'name': 'n'}]"),
            NULL);
        REQUIRE_NUMBERS(at_step(on, 4, "particles/p/id"), 0, 5, 7);
        REQUIRE_NUMBERS(at_step(on, 4, "particles/p/position/x"), 1e-14, 1, 1.25);
        REQUIRE_NUMBERS(at_step(on, 4, "particles/p/position/y"), 1e-14, 2.75, 1);
        REQUIRE_NUMBERS(at_step(on, 4, "particles/p/momentum/y"), 1e-14, -2, 0);
        require_near(sum_of(at_step(on, 4, "meshes/n")), 2, 1e-14);
        REQUIRE_NUMBERS(history_column(on, "step"), 0, 0, 3, 4);
        REQUIRE_NUMBERS(history_column(on, "time"), 0, 0, 1.5, 2);
        REQUIRE_NUMBERS(history_column(on, "particles"), 0, 3, 2, 2);
        REQUIRE_NUMBERS(history_column(on, "kinetic_energy"), 1e-12, 3, 2, 2);
        cr_assert(!exists(step_file(on, 3)) && !exists(text("%s/checkpoint.silt", on)));
        require_words(run->out, text("back end: %s|step 2 of 4: |steps/s| left\n|2 particles|"
                                     "wrote 2 output files",
                                     on));
    }
}

Test(stepping, none_is_lost_at_a_seam_or_in_a_long_jump) {
    write_file("p.csv", "x,ux\n0,-1e-9\n1,4000.125\n2,-37.5\n");
    config(FREE_FLIGHT);
    ON_EACH_BACK_END(on) {
        simulate(on, on,
                 WORDS("precision='float32'", "grid.cells=[256]", "time={'steps': 1000, 'dt': 1}",
                       "output.history_every=500"),
                 NULL);
        REQUIRE_NUMBERS(history_column(on, "particles"), 0, 3, 3, 3);
        REQUIRE_NUMBERS(history_column(on, "charge"), 0, 3, 3, 3);
        REQUIRE_NUMBERS(at_step(on, 1000, "particles/p/position/x"), 1e-6, 4 - 1e-6, 2, 2);
    }
}

/* With E = q*y*t/4 along x, u = y*t^2/16; the amplitude's phase is x0 - (y + t/2)*t. */
Test(stepping, expressions_see_the_clock_the_motion_and_the_source) {
    write_file("p.csv", "x,y,vx\n1,1,0\n2,2,0\n");
    config(FREE_FLIGHT);
    ON_EACH_BACK_END(on) {
        simulate(on, on,
                 WORDS("fields.external={'E': ['charge*y*t/4', 0, 0]}",
                       "time={'steps': 200, 'dt': '1/100'}",
                       "species.0.amplitude={'abs': 'x', 'arg': 'x', 'omega': 'y + t'}",
                       "deposits=[{'name': 'v', 'value': ['t', 'vx', 'y']}]",
                       "deposits.0.where='y > t - 0.5'",
                       "deposits.1={'name': 'a', 'value': 'amplitude'}", "output.complex='split'"),
                 NULL);
        require_near(sum_of(at_step(on, 0, "meshes/v/z")), 3, 1e-14);
        require_near(sum_of(at_step(on, 200, "meshes/v/x")), 2, 1e-14);
        require_near(sum_of(at_step(on, 200, "meshes/v/y")), 0.5, 1e-4);
        REQUIRE_NUMBERS(at_step(on, 200, "particles/p/position/x"), 1e-4, 1 + 1. / 6, 2 + 1. / 3);
        REQUIRE_NUMBERS(at_step(on, 200, "particles/p/position/y"), 0, 1, 2);
        REQUIRE_NUMBERS(at_step(on, 200, "particles/p/amplitude_abs"), 0, 1, 2);
        require_near(sum_of(at_step(on, 200, "meshes/a_im")), sin(-3) + 2 * sin(-4), 1e-12);
    }
}

Test(stepping, a_solvers_meshes_say_where_and_when_they_are) {
    config("{'grid': {'axes': ['z', 'x'], 'cells': [2, 3], 'lower': [0, 10], 'upper': [2, 13],"
           "'boundary': ['periodic', 'reflect']}, 'time': {'steps': 1, 'cfl': 0.5}, 'fields':"
           "{'solver': 'electromagnetic', 'initial': {'E': ['x + 100*z + y + t', 0, 0]}}}");
    ON_EACH_BACK_END(on) {
        cr_assert_str_empty(simulate(on, on, NULL, "--quiet")->out);
        const Run *last = &(Run){.file = step_file(on, 1)};
        const double dt = 0.5 / (299792458 * sqrt(2));
        REQUIRE_NUMBERS(at_step(on, 0, "meshes/E/x"), 1e-6, 10.5, 11.5, 12.5, 0, 110.5, 111.5,
                        112.5, 0);
        cr_assert(at_step(on, 1, "meshes/rho").count == 8 &&
                  at_step(on, 1, "meshes/rho").number_size == 8);
        REQUIRE_NUMBERS(attribute(last, "/data/1", "time"), 1e-15, dt);
        REQUIRE_NUMBERS(attribute(last, "/data/1", "dt"), 1e-15, dt);
        REQUIRE_NUMBERS(attribute(last, "/data/1/meshes/J", "timeOffset"), 1e-15, -dt / 2);
        REQUIRE_NUMBERS(attribute(last, "/data/1/meshes/J/z", "position"), 0, .5, 0);
        REQUIRE_NUMBERS(attribute(last, "/data/1/meshes/B/y", "position"), 0, .5, .5);
        REQUIRE_NUMBERS(attribute(last, "/data/1/meshes/B", "unitDimension"), 0, 0, 1, -2, -1, 0, 0,
                        0);
    }
}

static const char *table_of_plasma(bool reversed) {
    const char *table = "id,x,z,ux,uy,uz\n";
    for (int i = 0; i < 150; i++) {
        const int id = reversed ? 149 - i : i;
        table = text("%s%d,%g,%g,%g,%g,%g\n", table, id, id * 0.02, fmod(id * 0.377, 2), sin(id),
                     cos(id), sin(3 * id));
    }
    return table;
}

Test(stepping, bits_do_not_depend_on_threads_order_or_output) {
    const char *source = "species.0.source={'file': 'p.csv'}", *weight = "species.0.weight=0.04";
    config(PLASMA);
    ON_EACH_BACK_END(on) {
        for (const char *const *solver = WORDS("electromagnetic", "electrostatic"); *solver;
             solver++) {
            const char *choice = text("fields.solver='%s'", *solver);
            write_file("p.csv", table_of_plasma(false));
            setenv("OMP_NUM_THREADS", "1", 1);
            simulate(on, "one", WORDS(source, weight, choice), "--overwrite");
            write_file("p.csv", table_of_plasma(true));
            setenv("OMP_NUM_THREADS", "3", 1);
            simulate(on, "other",
                     WORDS(source, weight, choice, "output.every=5", "output.checkpoint_every=7"),
                     "--overwrite");
            require_same_step("one", "other", 12);
            cr_assert_str_eq(read_file("one/history.csv"), read_file("other/history.csv"));
        }
    }
}

/* Enough particles and cells that every loop is really shared out. */
Test(stepping, no_row_of_the_history_spans_two_pages) {
    config(PLASMA);
    simulate("cpu", "out", WORDS("time.steps=100", "output.history_every=1"), NULL);
    const char *history = read_file("out/history.csv");
    cr_assert(strlen(history) > 8192);
    for (size_t end = 4096; end <= strlen(history); end += 4096)
        cr_assert(history[end - 1] == '\n', "a row spans byte %zu", end);
    const Array residuals = history_column("out", "gauss_residual");
    cr_assert(residuals.count == 101);
    for (int64_t row = 0; row < residuals.count; row++)
        cr_assert(residuals.at[row] < 1e-4, "row %ld has %g", (long)row, residuals.at[row]);
}

Test(stepping, bits_of_a_large_run_do_not_depend_on_threads) {
    const int steps = (int)full_or_quick(12, 2);
    config(PLASMA);
    for (const char *const *solver = WORDS("electromagnetic", "electrostatic"); *solver; solver++) {
        for (const char *const *threads = WORDS("1", "3"); *threads; threads++) {
            setenv("OMP_NUM_THREADS", *threads, 1);
            simulate("cpu", *threads,
                     WORDS("grid.cells=[144, 96]", "grid.upper=[36, 24]",
                           text("time.steps=%d", steps), text("fields.solver='%s'", *solver)),
                     "--overwrite");
        }
        require_same_step("1", "3", steps);
        cr_assert_str_eq(read_file("1/history.csv"), read_file("3/history.csv"));
    }
}

Test(stepping, deposits_alone_follow_the_particles_that_are_left) {
    write_file("p.csv", "x,ux,weight\n1,0.5,3\n3,0.75,5\n");
    config(FREE_FLIGHT);
    ON_EACH_BACK_END(on) {
        simulate(on, on,
                 WORDS("grid.boundary='open'", "output={'every': 2}",
                       "deposits=[{'name': 'flux', 'value': 'ux'}]"),
                 NULL);
        REQUIRE_NUMBERS(at_step(on, 2, "meshes/flux"), 1e-14, 0, .75, .75, 3.75 / 4, 3.75 * .75);
        REQUIRE_NUMBERS(at_step(on, 4, "meshes/flux"), 1e-14, 0, 0, 1.5, 0, 0);
    }
}

Test(stepping, an_output_file_is_a_source) {
    write_file("p.csv", "x,ux\n1,0.25\n");
    config(FREE_FLIGHT);
    const char *push = "fields.external={'E': [1, 0, 0]}";
    simulate("cpu", "first", WORDS(push), NULL);
    simulate("cpu", "second", WORDS(push, "species.0.source.file='first/silt_000004.h5'"), NULL);
    REQUIRE_NUMBERS(at_step("second", 4, "particles/p/momentum/x"), 1e-14, 0.5 + 4);
    REQUIRE_NUMBERS(at_step("second", 4, "particles/p/position/x"), 1e-14, 2);
}

Test(stepping, a_failure_names_its_step) {
    write_file("p.csv", "x\n1\n");
    config(FREE_FLIGHT);
    ON_EACH_BACK_END(on) {
        require_status(finish_program(start_run(
                           on, "config.json", on,
                           WORDS("fields.external={'E': ['sqrt(0.9 - t)', 0, 0]}"), NULL)),
                       1, "step 3|finite");
    }
    require_status(
        finish_program(start_run("cpu", "config.json", "late",
                                 WORDS("deposits=[{'name': 'n', 'value': 'log(2 - t)'}]"), NULL)),
        1, "step 4: |deposits.0.value");
}

/* By hand: E = 2 pi m c^2/(e lambda), its energy is eps0 c E^2/2 tau w^2 (pi/2)^1.5, and the
 * plasma's wavelength is 2 pi c/wp. That plasma still lies ahead. */
Test(stepping, check_prints_what_one_would_work_out) {
    const char *file = in_source_tree("configs/laser_wake_3d.json");
    const Run *run = SILT("check", file, "--set", "grid.cells=[4, 4, 288]", "--set",
                          "time={'steps': 200, 'dt': 1e-16}");
    require_status(run, 0, "");
    require_words(run->out, "16 cells a wavelength|peak field 4.013e+12 V/m|energy 0.003594 J|"
                            "plasma wavelength: 6.678e-06 m|distance covered: 5.95e-06 m");
    cr_assert(!strstr(run->err, "warning"), "%s", run->err);
    require_status(SILT("check", file, "--set", "grid.cells=[4, 4, 162]"), 0,
                   "fields.lasers.0 has 9 cells a wavelength");
}

/* Weights 1, 1 and 2, with a mass of 2 and v = u. The energies are 1, 4 and 9 at first. */
Test(stepping, the_history_has_each_species_moments) {
    write_file("p.csv", "x,ux,weight\n0.5,1,1\n1,-2,1\n3,3,2\n");
    config(FREE_FLIGHT);
    ON_EACH_BACK_END(backend) {
        simulate(backend, backend,
                 WORDS("time={'steps': 1, 'dt': 0.125}",
                       "species.1={'name': 'cold', 'charge': -1, 'mass': 1,"
                       "'source': {'generate': 'box', 'density': 1, 'per_cell': 50, 'drift': [0.3, "
                       "0, 0]}}"),
                 NULL);
        REQUIRE_NUMBERS(history_column(backend, "p_charge"), 1e-15, 4, 4);
        REQUIRE_NUMBERS(history_column(backend, "p_mean_energy"), 1e-15, 5.75, 5.75);
        REQUIRE_NUMBERS(history_column(backend, "p_energy_spread"), 1e-14, sqrt(11.6875),
                        sqrt(11.6875));
        const double emittance = sqrt(1.296875 * 4.1875 - 1.78125 * 1.78125);
        REQUIRE_NUMBERS(history_column(backend, "p_emittance_x"), 1e-14, emittance, emittance);
        REQUIRE_NUMBERS(history_column(backend, "cold_mean_energy"), 1e-15, 0.045, 0.045);
        cr_assert(sum_of(history_column(backend, "cold_energy_spread")) == 0);
        cr_assert(sum_of(history_column(backend, "cold_emittance_x")) == 0);
    }
}

Test(stepping, the_summary_gives_the_time_by_stage) {
    config(PLASMA_WITH("'filter': 1,"));
    ON_EACH_BACK_END(on) {
        require_words(simulate(on, on, WORDS("output.checkpoint_every=6"), NULL)->out,
                      "by stage: particles | s, filter | s, fields | s, history | s, output "
                      "|checkpoints | ns a particle step");
    }
}

/* The step folds numbers into the operations that read them, and a CPU takes a page at a time. The
 * particles are too heavy to move, and too light to have a field. */
Test(stepping, external_fields_are_what_a_deposit_makes_of_the_same_text) {
    static const char *const texts[] = {"2 - x/4", "if(z > 1, 2, 3) - if(x < 1, x, 5)",
                                        "(1 - x)*(z - 2)/(3 + x*z) + 2^x", "max(1, z)^3 + id/100"};
    config("{'units': 'normalized', 'grid': {'axes': ['z', 'x'], 'cells': [4, 4], 'lower': [0, 0],"
           "'upper': [2, 2], 'boundary': 'periodic'}, 'time': {'steps': 1, 'dt': 0.25}, 'fields':"
           "{'solver': 'electromagnetic'}, 'species': [{'name': 'e', 'charge': 1, 'mass': 1e20,"
           "'source': {'generate': 'box', 'density': 1e-30, 'per_cell': 20}}]}");
    for (int k = 0; k < COUNT_OF(texts); k++)
        ON_EACH_BACK_END(on) {
            simulate(on, on,
                     WORDS(text("fields.external={'E': [0, '%s', 0]}", texts[k]),
                           text("deposits=[{'name': 'miss', 'reduce': 'max', 'value': 'abs(uy*4e20 "
                                "- (%s))'}]",
                                texts[k])),
                     "--overwrite");
            const Array before = at_step(on, 0, "meshes/miss"),
                        after = at_step(on, 1, "meshes/miss");
            cr_assert_gt(sum_of(before), 10, "%s", texts[k]);
            cr_assert_lt(sum_of(after), 1e-12, "%s", texts[k]);
        }
}
