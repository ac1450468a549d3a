#include <fcntl.h>
#include <hdf5.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "faults.h"

SUITE(resuming);

enum { EVERY = 10 };

/* Signals a run without an end once it has written its third file. */
static const Run *interrupt(const char *on, const char *folder, const char *const *sets,
                            int signal) {
    Run *run = start_run(on, "config.json", folder, sets, NULL);
    const char *awaited = step_file(folder, 2L * EVERY);
    while (!exists(awaited) && !has_ended(run))
        usleep(1000);
    kill(run->process, signal);
    return finish_program(run);
}

static void require_same_as_unbroken(const char *on, const char *folder, const char *physics) {
    const int64_t steps = checkpoint_step(folder) + EVERY + 3;
    const char *const *sets =
        WORDS(physics, text("time.steps=%ld", (long)steps), text("output.every=%d", EVERY));
    require_words(simulate(on, folder, sets, "--resume")->out, "resuming from step ");
    simulate(on, "unbroken", sets, "--overwrite");
    for (int64_t step = 0; step < steps; step += EVERY)
        require_same_step("unbroken", folder, step);
    require_same_step("unbroken", folder, steps);
    cr_assert_str_eq(read_file(text("%s/history.csv", folder)), read_file("unbroken/history.csv"));
    cr_assert(checkpoint_step(folder) == steps);
}

Test(resuming, after_sigkill) {
    const char *walls = "grid.boundary=['open', 'reflect']";
    config(NEUTRAL_PLASMA);
    ON_EACH_BACK_END(on) {
        require_status(interrupt(on, on,
                                 WORDS(walls, "time.steps=1e9", text("output.every=%d", EVERY),
                                       "output.checkpoint_every=7"),
                                 SIGKILL),
                       -1, "");
        FILE *history = fopen(text("%s/history.csv", on), "a");
        cr_assert(history && fputs("1", history) >= 0 && fclose(history) == 0);
        write_file(text("%s/checkpoint.silt.partial", on), "cut");
        write_file(step_file(on, 999999999), "from beyond the checkpoint");
        require_same_as_unbroken(on, on, walls);
        cr_assert(!exists(step_file(on, 999999999)));
    }
}

static void stop_and_resume(const char *on, const char *physics, int signal, const char *name) {
    require_status(
        interrupt(on, on, WORDS(physics, "time.steps=1e9", text("output.every=%d", EVERY)), signal),
        BY_SIGNAL + signal, text("stopped by %s at step |--resume", name));
    require_same_as_unbroken(on, on, physics);
}

Test(resuming, after_sigterm) {
    config(PLASMA);
    ON_EACH_BACK_END(on) {
        stop_and_resume(on, "fields.solver='electrostatic'", SIGTERM, "SIGTERM");
    }
}

Test(resuming, after_each_other_signal) {
    const int signals[] = {SIGINT, SIGHUP, SIGXCPU, SIGUSR1, SIGUSR2};
    const char *const names[] = {"SIGINT", "SIGHUP", "SIGXCPU", "SIGUSR1", "SIGUSR2"};
    signal(SIGHUP, SIG_DFL);
    config(PLASMA);
    for (int i = 0; i < COUNT_OF(signals); i++) {
        stop_and_resume("cpu", "fields.solver='none'", signals[i], names[i]);
        cr_assert(rename("cpu", names[i]) == 0);
    }
}

/* In SI, where fields and momenta are rescaled on their way through a checkpoint. */
Test(resuming, a_finished_run_can_be_extended) {
    config(
        "{'grid': {'cells': [16], 'lower': [0], 'upper': [1e-5], 'boundary': 'periodic'},"
        "'precision': 'float64', 'time': {'steps': 7, 'cfl': 0.9}, 'fields': {'solver':"
        "'electromagnetic'}, 'species': [{'name': 'e', 'charge': '-q_e', 'mass': 'm_e', 'source':"
        "{'generate': 'box', 'density': 1e24, 'per_cell': 4, 'thermal': [3e7, 3e7, 3e7]}}],"
        "'output': {'checkpoint_every': 100, 'every': 10, 'particles': true}}");
    ON_EACH_BACK_END(on) {
        simulate(on, on, NULL, NULL);
        REQUIRE_NUMBERS(history_column(on, "step"), 0, 0, 7);
        require_same_as_unbroken(on, on, "description='longer'");
    }
    const char *history = read_file("cpu/history.csv");
    simulate("cpu", "cpu", WORDS("time.steps=20"), "--resume");
    cr_assert_str_eq(read_file("cpu/history.csv"), history);
}

static void require_no_resume(const char *set, int status, const char *patterns) {
    const char *history = read_file("out/history.csv");
    require_status(finish_program(start_run("cpu", "config.json", "out", WORDS(set), "--resume")),
                   status, patterns);
    cr_assert_str_eq(read_file("out/history.csv"), history);
}

Test(resuming, other_physics_is_refused) {
    static const char *const cases[][2] = {
        {"time.dt=0.25", "time.dt changed"},
        {"grid.upper=[5]", "grid changed"},
        {"precision='float32'", "precision changed"},
        {"fields.solver='electrostatic'", "fields.solver changed"},
        {"fields.external={'B': [0, 0, 'x']}", "fields.external for species.0 changed"},
        {"species.0.mass=3", "species.0.mass changed"},
        {"species.0.amplitude={'omega': 1}", "species.0.amplitude changed"},
        {"units='SI'", "units changed"},
        {"grid.cells=[5]", "grid changed"},
        {"grid.boundary='open'", "grid changed"},
        {"fields.relativistic=true", "fields.relativistic changed"},
        {"species.0.charge=2", "species.0.charge changed"},
        {"species.0.weight=2", "weights of species.0 changed"},
        {"species=[]", "number of species changed"},
        {"time.steps=3", "time.steps: |step 4"}};
    write_file("p.csv", "x,ux\n1,0.25\n");
    config(FREE_FLIGHT);
    simulate("cpu", "out", NULL, NULL);
    require_no_resume("time.steps=8", 2, "no out/checkpoint.silt|output.checkpoint_every");
    simulate("cpu", "out", WORDS("output.checkpoint_every=2"), "--overwrite");
    for (int i = 0; i < COUNT_OF(cases); i++)
        require_no_resume(cases[i][0], 2, cases[i][1]);
    write_file("p.csv", "x,ux\n1,0.2500001\n");
    require_no_resume("time.steps=8", 2, "species.0.source changed");
    write_file("p.csv", "x,ux\nnan,0\n"); /* which is not even read */
    require_no_resume("time.dt=0.25", 2, "time.dt changed");
    write_file("moved.csv", "ux,x\n0.25,1\n");
    simulate("cpu", "out",
             WORDS("species.0.source.file='moved.csv'", "time={'steps': 8, 'dt': '1/2'}",
                   "deposits=[{'name': 'n'}]"),
             "--resume");
    REQUIRE_NUMBERS(at_step("out", 8, "meshes/n"), 1e-14, 0, 0, 1, 0);
}

static const Run *resume_stored(const char *on, const char *set) {
    copy_folder(in_source_tree("tests/driver/checkpoint_1"), "out");
    return finish_program(
        start_run(on, "out/config.json", "out", WORDS("time.steps=6", set), "--resume"));
}

Test(resuming, a_stored_checkpoint_of_format_1) {
    static const char *const changes[][2] = {{"shape='cubic'", "shape changed"},
                                             {"fields.self_field=false", "self_field changed"},
                                             {"fields.initial.E.1='x/8'", "initial changed"}};
    for (int i = 0; i < COUNT_OF(changes); i++)
        require_one_error(resume_stored("cpu", changes[i][0]), 2, changes[i][1]);
    ON_EACH_BACK_END(on) {
        require_status(resume_stored(on, "description=''"), 0, "history.csv was missing");
        require_same_datasets(
            &(Run){.file = in_source_tree("tests/driver/checkpoint_1/expected_000006.h5")},
            &(Run){.file = step_file("out", 6)}, false);
    }
}

/* Stopped at step 10 by release 0.1.0, and then run to step 20 by it. */
Test(resuming, runs_of_the_first_release) {
    for (const char *const *name = WORDS("amplitudes", "walls"); *name; name++) {
        const char *stored = in_source_tree(text("tests/driver/released/%s", *name));
        ON_EACH_BACK_END(on) {
            const char *folder = text("%s_%s", *name, on);
            copy_folder(text("%s/output", stored), folder);
            const char *history = read_file(text("%s/history.csv", folder));
            require_status(finish_program(start_run(on, text("%s/config.json", stored), folder,
                                                    WORDS("time.steps=20"), "--resume")),
                           0, "");
            require_same_datasets(&(Run){.file = text("%s/expected_000020.h5", stored)},
                                  &(Run){.file = step_file(folder, 20)}, false);
            REQUIRE_NUMBERS(history_column(folder, "step"), 0, 0, 10, 20);
            cr_assert(strncmp(read_file(text("%s/history.csv", folder)), history, 200) == 0);
        }
    }
}

/* The first run carries `a` and not `b`. One particle has left by the checkpoint. */
Test(resuming, with_output_that_reads_other_columns) {
    const char *walls = "grid.boundary='open'", *every = "output.checkpoint_every=4";
    const char *later = "deposits=[{'name': 'n', 'value': 'b + 10*a + 100*id'}]";
    write_file("p.csv", "x,ux,a,b\n3.5,0.5,1,2\n2,-0.25,3,4\n1,0.25,5,6\n");
    config(FREE_FLIGHT);
    ON_EACH_BACK_END(on) {
        simulate(on, on, WORDS(walls, every, "deposits=[{'name': 'n', 'value': 'a'}]"), NULL);
        simulate(on, on, WORDS(walls, later, "time.steps=8"), "--resume");
        REQUIRE_NUMBERS(at_step(on, 8, "particles/p/id"), 0, 1, 2);
        REQUIRE_NUMBERS(at_step(on, 8, "particles/p/b"), 0, 4, 6);
        REQUIRE_NUMBERS(at_step(on, 8, "meshes/n"), 1e-14, 0, 134, 256, 0, 0);
    }
}

static void alter_checkpoint(const char *dataset, const char *attribute_name) {
    const double number[16] = {99};
    const hid_t file = H5Fopen("out/checkpoint.silt", H5F_ACC_RDWR, H5P_DEFAULT);
    if (dataset) {
        const hid_t array = H5Dopen2(file, dataset, H5P_DEFAULT);
        cr_assert(H5Dwrite(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, number) >= 0);
        H5Dclose(array);
    } else {
        const hid_t word = H5Aopen(file, attribute_name, H5P_DEFAULT);
        cr_assert(H5Awrite(word, H5T_NATIVE_DOUBLE, number) >= 0);
        H5Aclose(word);
    }
    H5Fclose(file);
}

Test(resuming, a_busy_folder_and_a_damaged_checkpoint_are_refused) {
    write_file("p.csv", "x\n1\n");
    config(FREE_FLIGHT);
    simulate("cpu", "out", WORDS("output.checkpoint_every=2"), NULL);
    const int lock = open("out/.silt.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(flock(lock, LOCK_EX) == 0);
    require_no_resume("time.steps=8", 1, "another run");
    close(lock);
    alter_checkpoint(NULL, "the set of keys");
    require_no_resume("time.steps=8", 2, "the set of keys changed");
    simulate("cpu", "out", WORDS("output.checkpoint_every=2"), "--overwrite");
    alter_checkpoint("species0", NULL);
    require_no_resume("time.steps=8", 2, "damaged|species0");
    alter_checkpoint(NULL, "siltCheckpoint");
    require_no_resume("time.steps=8", 2, "format version 99");
    cr_assert(truncate("out/checkpoint.silt", 1000) == 0);
    require_no_resume("time.steps=8", 2, "damaged");
}

Test(resuming, overwriting_removes_only_silts_own_files) {
    cr_assert(mkdir("out", 0700) == 0);
    write_file("out/p.csv", "x\n1\n");
    write_file("out/history.csv", "my own history\n");
    config(FREE_FLIGHT);
    const char *source = "species.0.source.file='out/p.csv'";
    require_status(
        finish_program(start_run("cpu", "config.json", "out", WORDS(source), "--overwrite")), 2,
        "history.csv|never replaced");
    cr_assert(rename("out/history.csv", "out/mine.csv") == 0);
    simulate("cpu", "out", WORDS(source, "output.every=2", "output.checkpoint_every=2"), NULL);
    require_status(finish_program(start_run("cpu", "config.json", "out", WORDS(source), NULL)), 2,
                   "exists|--overwrite|--resume");
    simulate("cpu", "out", WORDS(source, "time.steps=1"), "--overwrite");
    REQUIRE_NUMBERS(history_column("out", "step"), 0, 0, 1);
    cr_assert(!exists(step_file("out", 2)) && !exists(step_file("out", 4)) &&
              !exists("out/checkpoint.silt"));
    simulate("cpu", "out", WORDS(source, "time.steps=0"), "--overwrite");
    cr_assert(!exists(step_file("out", 1)) && !exists("out/history.csv"));
    cr_assert(exists("out/p.csv") && exists("out/mine.csv"));
}
