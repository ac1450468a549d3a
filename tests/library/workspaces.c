/* Scratch memory shared between calls, asynchronous calls, and calls at the same time. */
#include "check.h"

#include <math.h>
#include <pthread.h>

static silt_workspace *new_workspace(void) {
    silt_workspace *workspace = NULL;
    silt_report report = SILT_REPORT();
    require_ok(silt_workspace_create(&workspace, &report), &report);
    return workspace;
}

enum { KINDS = 6 };

/* Each kind leaves other things in the scratch memory. */
static Problem assorted(int kind, int64_t count) {
    silt_grid grid = unit_grid(SILT_QUADRATIC, 50, 40, kind % 2 ? 30 : 0);
    grid.axes[0].boundary = SILT_OPEN;
    const silt_type type = kind % 3 ? SILT_FLOAT32 : SILT_FLOAT64;
    Problem problem = kind < 4 ? random_deposit(grid, type, 1 + kind, count)
                               : random_histogram(kind == 4 ? 90000 : 9, type, 2, count);
    set_reduce(&problem, kind == 2 ? SILT_MAX : SILT_SUM);
    return kind == 3 ? gather_problem(&problem) : problem;
}

Test(workspaces, leave_nothing_behind_for_the_next_call) {
    FOR_ALL_BACKENDS(backend) {
        silt_workspace *workspace = new_workspace();
        for (int step = 0; step < full_or_quick(3, 1) * KINDS; step++) {
            Problem problem = assorted(step % KINDS, 10 + random_size(full_or_quick(20000, 1000)));
            const Outcome expected = solve(&problem, &BACKENDS[CPU]);
            problem.options.workspace = workspace;
            const Outcome outcome = solve(&problem, backend);
            require_same_bits(&outcome.result, &expected.result, "with a workspace");
            require_counts(&outcome.report, &expected.report);
            if (problem.positions.data) {
                table_set(&problem.positions, 5, 0, NAN);
                const Outcome failed = attempt(&problem, backend);
                require_error(failed.status, &failed.report, SILT_ERROR_PARTICLE, " 5");
            }
            arena_clear();
        }
        silt_workspace_destroy(workspace);
    }
}

static Call queue(const Problem *problem, silt_workspace *workspace) {
    Call call = call_stage(problem, &BACKENDS[GPU]);
    call.options.workspace = workspace;
    call.options.asynchronous = 1;
    require_ok(call_library(&call), &call.report);
    return call;
}

static void require_result(const Call *call, const Problem *problem) {
    const Table expected = solve(problem, &BACKENDS[CPU]).result;
    const Table result = fetch(call_output(call));
    require_same_bits(&result, &expected, "against a plain call on the CPU");
}

Test(workspaces, sum_the_counts_of_asynchronous_calls) {
    gpu_or_skip();
    silt_workspace *workspace = new_workspace();
    Problem problems[KINDS];
    Call calls[KINDS];
    silt_report total = {.first_invalid = -1};
    for (int kind = 0; kind < KINDS; kind++) {
        problems[kind] = assorted(kind, 500 * (kind + 1L));
        add_mask(&problems[kind]);
        calls[kind] = queue(&problems[kind], workspace);
        const silt_report *counts = &reference_solve(&problems[kind])->counts;
        total.used += counts->used;
        total.outside += counts->outside;
        total.unselected += counts->unselected;
    }
    silt_report report = SILT_REPORT();
    require_ok(silt_workspace_wait(workspace, &report), &report);
    require_counts(&report, &total);
    for (int kind = 0; kind < KINDS; kind++) {
        require_result(&calls[kind], &problems[kind]);
    }
    require_ok(silt_workspace_wait(workspace, &report), &report);
    require_counts(&report, &(silt_report){.first_invalid = -1});
    silt_workspace_destroy(workspace);
}

Test(workspaces, hold_back_writes_from_a_bad_row_until_the_wait) {
    gpu_or_skip();
    silt_workspace *workspace = new_workspace();
    for (int kind = 0; kind < KINDS; kind++) {
        const Problem good = assorted(kind, 800);
        const Problem bad = assorted(1, 800);
        const Problem worse = assorted(1, 800);
        table_set(&bad.values, 321, 0, INFINITY);
        table_set(&worse.values, 12, 0, NAN);
        const Call before = queue(&good, workspace);
        const Call failing = queue(&bad, workspace);
        const Call after = queue(&good, workspace);
        queue(&worse, workspace);

        silt_report report = SILT_REPORT();
        require_error(silt_workspace_wait(workspace, &report), &report, SILT_ERROR_PARTICLE,
                      " 321");
        REQUIRE(report.first_invalid == 321, "row %lld", (long long)report.first_invalid);
        require_result(&before, &good);
        require_untouched(call_output(&failing), "the result of the bad call");
        require_untouched(call_output(&after), "the result of a later call");
        arena_clear();
    }
    silt_workspace_destroy(workspace);
}

static void *call_on_thread(void *call) { return call_library(call) == SILT_OK ? call : NULL; }

Test(workspaces, calls_that_share_none_may_run_at_the_same_time) {
    FOR_BACKENDS(backend) {
        Problem problems[KINDS];
        Call calls[KINDS];
        pthread_t threads[KINDS];
        for (int kind = 0; kind < KINDS; kind++) {
            problems[kind] = assorted(kind, full_or_quick(20000, 1000));
            calls[kind] = call_stage(&problems[kind], backend);
        }
        for (int kind = 0; kind < KINDS; kind++) {
            REQUIRE(pthread_create(&threads[kind], NULL, call_on_thread, &calls[kind]) == 0,
                    "no thread");
        }
        for (int kind = 0; kind < KINDS; kind++) {
            void *succeeded = NULL;
            REQUIRE(pthread_join(threads[kind], &succeeded) == 0 && succeeded, "call %d: %s", kind,
                    calls[kind].report.message);
            require_result(&calls[kind], &problems[kind]);
        }
        arena_clear();
    }
}
