/* A run that ends early keeps its state, and says what it did. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "faults.h"
#include "h5_files.h"

SUITE(stopping);

static void prepare(void) {
    write_file("p.csv", "x,ux\n1,0.25\n");
    config(FREE_FLIGHT);
    simulate("cpu", "whole", NULL, NULL);
}

static void require_resumes(int64_t step) {
    cr_assert_eq(checkpoint_step("out"), step);
    simulate("cpu", "out", NULL, "--resume");
    require_same_step("whole", "out", 4);
    cr_assert_str_eq(read_file("out/history.csv"), read_file("whole/history.csv"));
}

static Run *start_endless(void) {
    Run *run = start_run("cpu", "config.json", "out",
                         WORDS("time.steps=1e15", "output.history_every=1e15"), NULL);
    while (!exists("out/history.csv") && !has_ended(run))
        usleep(1000);
    return run;
}

Test(stopping, a_hangup_stays_ignored_under_nohup) {
    prepare();
    signal(SIGHUP, SIG_IGN);
    Run *run = start_endless();
    kill(run->process, SIGHUP);
    usleep(50000);
    kill(run->process, SIGTERM);
    require_status(finish_program(run), BY_SIGNAL + SIGTERM, "stopped by SIGTERM");
}

/* OpenMP reads only the environment that a program starts with, which /proc shows. */
Test(stopping, idle_threads_sleep_unless_the_user_chooses) {
    prepare();
    unsetenv("GOMP_SPINCOUNT");
    unsetenv("OMP_WAIT_POLICY");
    for (const char *const *policy = WORDS("passive", "active"); *policy; policy++) {
        Run *run = start_endless();
        FILE *file = fopen(text("/proc/%d/environ", (int)run->process), "r");
        char *variable = NULL;
        bool found = false;
        for (size_t room = 0; file && getdelim(&variable, &room, '\0', file) > 0;)
            found |= strcmp(variable, text("OMP_WAIT_POLICY=%s", *policy)) == 0;
        free(variable);
        kill(run->process, SIGKILL);
        finish_program(run);
        cr_assert(file && fclose(file) == 0 && found, "%s", *policy);
        cr_assert(rename("out", *policy) == 0);
        setenv("OMP_WAIT_POLICY", "active", 1);
    }
}

Test(stopping, a_closed_pipe_stops_nothing) {
    prepare();
    cr_assert(remove("stdout") == 0 && mkfifo("stdout", 0600) == 0);
    const int reader = open("stdout", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Run *run = start_run("cpu", "config.json", "out", NULL, NULL);
    cr_assert(close(reader) == 0 && remove("stdout") == 0);
    write_file("stdout", "");
    require_status(finish_program(run), 0, "");
    require_same_step("whole", "out", 4);
}

Test(stopping, a_last_output_that_is_not_finite) {
    prepare();
    ON_EACH_BACK_END(on) {
        const char *const *sets = WORDS("deposits=[{'name': 'n', 'value': 'sqrt(1 - t)'}]");
        require_one_error(finish_program(start_run(on, "config.json", "out", sets, "--overwrite")),
                          1, "step 4|not a number|--resume goes on from step 4");
        require_resumes(4);
    }
}

Test(stopping, a_last_output_that_does_not_fit) {
    prepare();
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1); /* HDF5 leaks what it could not write */
    struct rlimit limit;
    cr_assert(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    const char *wide = "deposits=[{'name': 'n', 'grid': {'cells': [100000], 'lower': [0], 'upper': "
                       "[4], 'boundary': 'open'}}]";
    simulate("cpu", "out", WORDS("time.steps=1", "output.checkpoint_every=1"), NULL);
    cr_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, limit.rlim_max}) == 0);
    Run *run = start_run("cpu", "config.json", "out", WORDS(wide), "--resume");
    cr_assert(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    require_one_error(finish_program(run), 1, "step 4|cannot write|--resume goes on from step 4");
    require_resumes(4);
}

Test(stopping, a_folder_that_takes_no_checkpoint) {
    prepare();
    const Run *run = NULL;
    for (int number = 0; !run || !strstr(run->err, "step 4"); number++) {
        run = run_with_fault("deny", number, "cpu", NULL, "--overwrite");
        cr_assert(run->status == 1);
    }
    require_one_error(run, 1, "Permission denied|the state is saved in /|move that into out");
    char *saved = text("%s", strstr(run->err, "saved in ") + strlen("saved in "));
    cr_assert(rename(strsep(&saved, ":"), "out/checkpoint.silt") == 0);
    require_resumes(4);
}

Test(stopping, a_state_that_is_not_finite_replaces_no_checkpoint) {
    prepare();
    const char *const *sets =
        WORDS("fields.external={'E': ['if(t > 1.2, 1e200*1e200*x, 0)', 0, 0]}",
              "output.checkpoint_every=2");
    require_one_error(finish_program(start_run("cpu", "config.json", "out", sets, NULL)), 1,
                      "not finite|from step 2");
    cr_assert_eq(checkpoint_step("out"), 2);
}

Test(stopping, checkpoints_by_the_clock) {
    prepare();
    cr_assert(!exists("whole/checkpoint.silt"));
    simulate("cpu", "out", WORDS("output.checkpoint_minutes=0"), NULL);
    cr_assert(!exists("out/checkpoint.silt"));
    simulate("cpu", "out", WORDS("output.checkpoint_minutes=1e-9"), "--overwrite");
    require_resumes(4);
    refused("config.json", WORDS("output.checkpoint_minutes=-1"), "checkpoint_minutes|negative");
    Run *run = start_run(
        "cpu", "config.json", "long",
        WORDS("time.steps=1e15", "output.history_every=1e15", "output.checkpoint_minutes=0.005"),
        NULL);
    while (!exists("long/checkpoint.silt") && !has_ended(run))
        usleep(1000);
    kill(run->process, SIGKILL);
    require_status(finish_program(run), -1, "");
    cr_assert(exists("long/checkpoint.silt"));
}

Test(stopping, notes_in_the_history_cost_no_row) {
    prepare();
    const char *every = "output.history_every=1";
    simulate("cpu", "whole", WORDS(every), "--overwrite");
    simulate("cpu", "out", WORDS(every, "time.steps=2", "output.checkpoint_every=2"), NULL);
    const char *whole = read_file("whole/history.csv"), *first = strstr(whole, "\n1,") + 1;
    const char *second = strstr(whole, "\n2,") + 1, *note = memset(allocate(5001), 'n', 5000);
    const char *before = text("A title\r\n%.*s%s\n2026-01-02: a new card\n%.*s",
                              (int)(first - whole), whole, note, (int)(second - first), first);
    write_file("out/history.csv", text("%s%s# the last word", before, second));
    simulate("cpu", "out", WORDS(every), "--resume");
    const char *third = strstr(whole, "\n3,") + 1;
    cr_assert_str_eq(read_file("out/history.csv"), text("%s%.*s# the last word\n%s", before,
                                                        (int)(third - second), second, third));
}

Test(stopping, overwriting_moves_the_pictures_aside) {
    prepare();
    for (int run = 1; run <= 2; run++) {
        cr_assert(mkdir("whole/post", 0700) == 0);
        write_file("whole/post/n.png", text("%d", run));
        simulate("cpu", "whole", NULL, "--overwrite");
        cr_assert(!exists("whole/post"));
        cr_assert_str_eq(read_file(text("whole/post-of-earlier-run-%d/n.png", run)),
                         text("%d", run));
    }
}

Test(stopping, a_file_system_without_locks) {
    unsetenv("HDF5_USE_FILE_LOCKING");
    create_h5("p.h5");
    add_dataset("x", H5T_IEEE_F32LE, NUMBERS(1));
    end_file();
    const char *const *sets = WORDS("time={'steps': 2, 'dt': 1}", "output.checkpoint_every=1");
    for (const char *const *option = WORDS("--overwrite", "--resume"); *option; option++)
        require_status(run_with_fault("locks", 0, "cpu", sets, *option), 0, "has no locks");
    REQUIRE_NUMBERS(at_step("out", 2, "meshes/n"), 0, 0, 1, 0, 0);
    const int writer = open("p.h5", O_RDWR | O_CLOEXEC);
    cr_assert(flock(writer, LOCK_EX) == 0);
    refused("config.json", NULL, "still being written");
    close(writer);
}

Test(stopping, streaming_is_recorded) {
    const char *generated =
        "species.0.source={'generate': 'gaussian', 'count': 100000, 'sigma': [1]}";
    const Run *run = deposit_on_cpu(config(PLAIN), WORDS(generated, "memory_limit=1e6"));
    require_words(run->out, text("pieces of %.0f ", attribute(run, "/", "siltStreamedRows").at[0]));
    cr_assert_str_empty(run->err);
}

/* A GPU runs many small steps ahead of the host. */
Test(stopping, a_fault_is_told_under_its_own_step) {
    prepare();
    const char *const *sets =
        WORDS("fields.external={'E': ['if(t > 3.2, 1e200*1e200*x, 0)', 0, 0]}", "time.steps=50",
              "output.history_every=50");
    ON_EACH_BACK_END(on) {
        require_one_error(finish_program(start_run(on, "config.json", "out", sets, "--overwrite")),
                          1, "at step 8, a particle's");
        cr_assert(!exists("out/checkpoint.silt"));
    }
}

/* The steps go on while a file is written, so no checkpoint may pass over one that has failed. */
Test(stopping, an_output_that_fails_while_the_steps_go_on) {
    const char *const *sets = WORDS("time.steps=6", "output.every=2");
    prepare();
    simulate("cpu", "whole", sets, "--overwrite");
    const Run *run = NULL;
    for (int number = 0; !run || !strstr(run->err, "step 2: cannot write"); number++) {
        run = run_with_fault("deny", number, "cpu", sets, "--overwrite");
        cr_assert(run->status == 1);
    }
    require_one_error(run, 1, "the state is saved in /|and the output file beside it");
    cr_assert(!exists("out/checkpoint.silt"));
    char *saved = text("%s", strstr(run->err, "saved in ") + strlen("saved in "));
    *strstr(saved, "/checkpoint.silt") = '\0';
    for (const char *const *name = WORDS("checkpoint.silt", "silt_000002.h5"); *name; name++)
        cr_assert(rename(text("%s/%s", saved, *name), text("out/%s", *name)) == 0, "%s", *name);
    simulate("cpu", "out", sets, "--resume");
    for (int step = 0; step <= 6; step += 2)
        require_same_step("whole", "out", step);
}
