#define _POSIX_C_SOURCE 200809L
#include <criterion/criterion.h>
#include <criterion/hooks.h>
#include <criterion/stats.h>
#include <stdlib.h>

enum { ALL_SKIPPED = 77 }; /* CTest's SKIP_RETURN_CODE */

static size_t passed;

ReportHook(POST_ALL)(struct criterion_global_stats *stats) { passed = stats->tests_passed; }

/* Criterion starts its workers through this symbol, so it must see it. */
__attribute__((visibility("default"))) int main(int argc, char *argv[]) {
    /* Tests run side by side, so an idle OpenMP thread that spins would starve the others. */
    if (setenv("OMP_WAIT_POLICY", "passive", 0) != 0) {
        return EXIT_FAILURE;
    }
    struct criterion_test_set *tests = criterion_initialize();
    int status = EXIT_SUCCESS;
    if (criterion_handle_args(argc, argv, true)) {
        if (!criterion_run_all_tests(tests)) {
            status = EXIT_FAILURE;
        } else if (passed == 0) {
            status = ALL_SKIPPED;
        }
    }
    criterion_finalize(tests);
    return status;
}
