/* A run dies, fills the disk or loses its folder at each of its calls that change a file. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "faults.h"
#include "support/expect.h"

SUITE(disk_faults);

enum { EARLIER_STEPS = 6, EVERY = 2 };

#define EARLIER_RUN WORDS("time.steps=6", "species.0.source.drift=[0.5, 0, 0]")

/* "whole" is the run that the faults break, and "earlier" a longer one with other physics. */
static void prepare(void) {
    config("{" LINE ", 'units': 'normalized', 'time': {'steps': 4, 'dt': 0.5}, 'species':"
           "[{'name': 'p', 'mass': 1, 'source': {'generate': 'gaussian', 'count': 1, 'center': [1],"
           "'drift': [0.25, 0, 0]}}], 'deposits': [{'name': 'n', 'value': 'ux'}], 'output':"
           "{'every': 2, 'checkpoint_every': 2, 'history_every': 1}}");
    simulate("cpu", "whole", NULL, NULL);
    simulate("cpu", "earlier", EARLIER_RUN, NULL);
}

/* Every file with a final name is that of the unbroken run, or for the history its first rows. */
static void require_part_of(const char *unbroken) {
    for (int step = 0; step <= EARLIER_STEPS; step += EVERY)
        if (exists(step_file("out", step)))
            require_same_step(unbroken, "out", step);
    if (!exists("out/history.csv"))
        return;
    const char *rows = read_file("out/history.csv");
    cr_assert(*rows && rows[strlen(rows) - 1] == '\n', "a torn history: %s", rows);
    cr_assert(strncmp(rows, read_file(text("%s/history.csv", unbroken)), strlen(rows)) == 0);
}

/* Runs that leave the same files behind need only one recovery. */
static bool is_new_state(void) {
    static const char *last = "";
    const char *state = text("%s%ld%s", listing("out"),
                             exists("out/checkpoint.silt") ? (long)checkpoint_step("out") : -1L,
                             exists("out/history.csv") ? read_file("out/history.csv") : "");
    const bool differs = strcmp(state, last) != 0;
    last = state;
    return differs;
}

static void require_recovery(void) {
    const bool is_earlier = sum_of(at_step("out", 0, "meshes/n")) > 0.4;
    const char *unbroken = is_earlier ? "earlier" : "whole";
    require_part_of(unbroken);
    if (!is_new_state())
        return;
    simulate("cpu", "out", is_earlier ? EARLIER_RUN : NULL,
             exists("out/checkpoint.silt") ? "--resume" : "--overwrite");
    cr_assert_str_eq(listing("out"), listing(unbroken));
    cr_assert_str_eq(read_file("out/history.csv"), read_file(text("%s/history.csv", unbroken)));
    require_part_of(unbroken);
}

/* Status 0 is right where only the last tidying up failed. */
static void require_told(const Run *run, const char *fault) {
    if (strcmp(fault, "kill") == 0) {
        require_status(run, -1, "");
    } else if (run->status == 0) {
        require_words(listing("out"), listing("whole"));
    } else if (strcmp(fault, "full") == 0) {
        require_one_error(run, 1, "cannot write |out|No space left on device");
        cr_assert(!strstr(listing("out"), ".partial"), "%s left %s", run->command, listing("out"));
    } else {
        require_one_error(run, 1, "cannot |out|Permission denied");
    }
}

static void break_each_call(const char *fault, const char *start, const char *option) {
    int number = 0;
    for (;; number += quick_run() ? 3 : 1) {
        copy_folder(start, "out");
        const Run *run = run_with_fault(fault, number, "cpu", NULL, option);
        if (run->status == FAULT_NOT_REACHED)
            break;
        require_told(run, fault);
        cr_assert(strcmp(option, "--resume") != 0 || exists("out/checkpoint.silt"));
        if (strstr(run->err, "; --resume"))
            require_words(run->err, text("goes on from step %ld", (long)checkpoint_step("out")));
        require_recovery();
    }
    cr_assert(number >= 5, "only %d calls were seen", number);
    cr_assert_str_eq(listing("out"), listing("whole"));
}

static void break_overwriting(const char *fault) {
    prepare();
    break_each_call(fault, "earlier", "--overwrite");
}

Test(disk_faults, sigkill_at_each_call) { break_overwriting("kill"); }
Test(disk_faults, a_full_disk_at_each_call) { break_overwriting("full"); }
Test(disk_faults, a_folder_that_closes_at_each_call) { break_overwriting("deny"); }

Test(disk_faults, sigkill_at_each_call_of_a_resumed_run) {
    prepare();
    simulate("cpu", "half", WORDS("time.steps=2"), NULL);
    copy_folder("whole", "stopped");
    cr_assert(rename("half/checkpoint.silt", "stopped/checkpoint.silt") == 0);
    break_each_call("kill", "stopped", "--resume");
}

/* Moves what a run has saved in a temporary folder, as its message asks. */
static void follow_advice(const Run *run) {
    char *saved = text("%s", strstr(run->err, "saved in ") + strlen("saved in "));
    const bool has_rows = strstr(saved, "add the rows");
    *strstr(saved, "/checkpoint.silt") = '\0';
    cr_assert(rename(text("%s/checkpoint.silt", saved), "out/checkpoint.silt") == 0);
    if (!has_rows)
        return;
    const char *rest = text("%s/history.csv", saved);
    write_file("out/history.csv",
               text("%s%s", read_file("out/history.csv"), strchr(read_file(rest), '\n') + 1));
    cr_assert(unlink(rest) == 0);
}

/* A GPU's rows are written some steps late. */
Test(disk_faults, no_row_of_the_history_is_lost_with_the_folder) {
    const char *const *sets = WORDS("time.steps=7", "output.every=7", "output.checkpoint_every=7");
    prepare();
    for (const char *const *backend = back_ends(); *backend; backend++) {
        int rescues = 0;
        simulate(*backend, "whole", sets, "--overwrite");
        for (int number = 0; rescues < 4; number++) {
            copy_folder("earlier", "out");
            const Run *run = run_with_fault("deny", number, *backend, sets, "--overwrite");
            cr_assert(run->status == 1);
            if (!strstr(run->err, "saved in "))
                continue;
            rescues++;
            follow_advice(run);
            simulate(*backend, "out", sets, "--resume");
            cr_assert_str_eq(read_file("out/history.csv"), read_file("whole/history.csv"));
        }
    }
}

Test(disk_faults, a_deposit_on_a_full_disk_leaves_no_folder) {
    write_file("p.csv", "x\n1\n");
    config(PLAIN);
    int number = 0;
    for (const Run *run; (run = run_with_fault("full", number, "cpu", NULL, NULL))->status != 0;
         number++) {
        require_one_error(run, 1, "cannot write |out|No space left on device");
        cr_assert(!exists("out"));
    }
    cr_assert(number > 3);
    REQUIRE_NUMBERS(read_dataset("out/silt_000000.h5", "n"), 0, 0, 1, 0, 0);
}

/* The bad particle would give status 2, had the run got as far as reading it. */
Test(disk_faults, an_unwritable_folder_is_found_before_the_work) {
    write_file("p.csv", "x\nnan\n");
    config(PLAIN);
    cr_assert(mkdir("out", 0500) == 0);
    require_one_error(run_with_fault("none", 0, "cpu", NULL, NULL), 1,
                      "cannot write to the output folder out: Permission denied|--output");
    require_one_error(run_with_fault("none", 0, "cpu", NULL, "--output=out/a/b"), 1,
                      "out/a/b: Permission denied");
    cr_assert_str_empty(listing("out"));
}

Test(disk_faults, one_of_several_runs_gets_the_folder) {
    enum { RUNS = 4, LATECOMERS = 3 };
    write_file("p.csv", "x,ux\n1,0.25\n");
    config(FREE_FLIGHT);
    const char *const *endless = WORDS("time.steps=1e15", "output.history_every=1e15");
    Run *runs[RUNS], *winner = NULL;
    for (int i = 0; i < RUNS; i++)
        runs[i] = start_run("cpu", "config.json", "out", endless, "--overwrite");
    for (int going = RUNS, waits = 0; waits < 30000 && (going > 1 || !exists("out/history.csv"));
         waits++) {
        usleep(1000);
        going = 0;
        for (int i = 0; i < RUNS; i++)
            going += !has_ended(runs[i]);
    }
    const Run *latecomers[LATECOMERS] = {
        SILT("run", "config.json", "--output", "out"),
        SILT("run", "config.json", "--output", "./out/", "--resume"),
        SILT("run", "config.json", "--output", "out", "--overwrite", "--set", "time.steps=0")};
    for (int i = 0; i < RUNS; i++)
        kill(runs[i]->process, SIGTERM);
    for (int i = 0; i < RUNS; i++) {
        if (finish_program(runs[i])->status == 1)
            continue;
        cr_assert(!winner && runs[i]->status == BY_SIGNAL + SIGTERM);
        winner = runs[i];
    }
    cr_assert(winner);
    for (int i = 0; i < LATECOMERS; i++)
        require_one_error(latecomers[i], 1, "another run is writing to |--output");
    cr_assert_str_eq(listing("out"), "checkpoint.silt history.csv silt_000000.h5 ");
    REQUIRE_NUMBERS(history_column("out", "step"), 0, 0);
}
