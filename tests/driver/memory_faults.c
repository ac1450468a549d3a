/* Each allocation of a run fails in turn. silt_with_faults has a status of its own for a leak. */
#include <string.h>

#include "faults.h"

SUITE(memory_faults);

/* Gives the last run, in which none failed. */
static const Run *fail_each_allocation(const char *on, const char *const *sets, const char *start) {
    for (int number = 0;; number++) {
        copy_folder(start, "out");
        const Run *run = run_with_fault(text("%s memory", on), number, on, sets,
                                        *listing(start) ? "--resume" : NULL);
        if (run->status == FAULT_NOT_REACHED) {
            cr_assert(number >= 5, "only %d allocations were seen", number);
            return run;
        }
        require_one_error(run, 1, "");
        cr_assert(strstr(run->err, "memory") || strstr(run->err, "allocate"), "%s: %s",
                  run->command, run->err);
        const char *left = listing("out");
        cr_assert(!strstr(left, ".partial"), "%s left %s", run->command, left);
        require_words(left, *listing(start) ? "checkpoint.silt" : "");
    }
}

static void in_a_deposit(const char *on) {
    write_file("p.csv", "x,ux\n1,0.25\n2,0.5\n");
    config("{" LINE ", " TABLE ", 'deposits': [{'name': 'n', 'value': ['ux', 'x']}], 'output':"
           "{'particles': true}}");
    fail_each_allocation(on, NULL, "nothing");
}

/* Another thread reads ahead here. */
static void in_a_stream(const char *on) {
    enum { ROWS = 60000 };
    char *rows = allocate(2 * ROWS + 3), *end = stpcpy(rows, "x\n");
    for (int row = 0; row < ROWS; row++)
        end = stpcpy(end, row % 2 ? "1\n" : "2\n");
    write_file("p.csv", rows);
    config(PLAIN);
    const char *const *sets =
        WORDS("memory_limit=6e6",
              "deposits.0.value=[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 'x']");
    require_words(fail_each_allocation(on, sets, "nothing")->out, "streaming in pieces");
}

/* Resuming takes every path of a new run, and reads a checkpoint too. */
static void in_a_simulation(const char *on) {
    const char *physics = "fields.solver='electrostatic'";
    config(PLASMA);
    simulate(on, "start", WORDS(physics, "time.steps=1", "output.checkpoint_every=1"), NULL);
    fail_each_allocation(on, WORDS(physics, "time.steps=2"), "start");
}

static const char *gpu_or_skip(void) {
    if (!back_ends()[1])
        cr_skip_test("no GPU");
    return "gpu";
}

Test(memory_faults, on_the_host_in_a_deposit) { in_a_deposit("cpu"); }
Test(memory_faults, on_the_host_in_a_stream) { in_a_stream("cpu"); }
Test(memory_faults, on_the_host_in_a_simulation) { in_a_simulation("cpu"); }
Test(memory_faults, on_the_gpu_in_a_deposit) { in_a_deposit(gpu_or_skip()); }
Test(memory_faults, on_the_gpu_in_a_stream) { in_a_stream(gpu_or_skip()); }
Test(memory_faults, on_the_gpu_in_a_simulation) { in_a_simulation(gpu_or_skip()); }
