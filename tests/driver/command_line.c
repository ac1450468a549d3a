#include <stdlib.h>
#include <string.h>

#include "results.h"

SUITE(command_line);

Test(command_line, help_and_bad_usage) {
    require_words(SILT("--help")->out, "run CONFIG|check CONFIG|inspect FILE|devices|bench");
    const Run *help = SILT("run", "--help");
    require_status(help, 0, "");
    require_words(help->out, "--output|--backend|--set|--overwrite|--resume|--quiet");
    require_status(run_program((const char *[]){NULL}), 2, "Usage");
    require_status(SILT("chek"), 2, "did you mean 'check'");
    require_status(SILT("run"), 2, "config is needed");
    require_status(SILT("run", "a", "b"), 2, "one config");
    require_status(SILT("run", "a", "--overwite"), 2, "did you mean '--overwrite'");
    require_status(SILT("run", "a", "--output"), 2, "--output needs a value");
    require_status(SILT("run", "a", "--backend=cuda"), 2, "auto, cpu, gpu");
    require_status(SILT("devices", "all"), 2, "no arguments");
    require_status(SILT("run", "a", "--resume", "--overwrite"), 2, "give one");
    require_status(SILT("run", config(PLAIN), "--resume"), 2, "--resume|time.steps is 0");
    setenv("OMPI_COMM_WORLD_SIZE", "2", 1);
    require_status(SILT("run", "a"), 2, "started 2 ranks|MPI");
}

Test(command_line, a_build_without_mpi_refuses_slurm_s_ranks) {
    if (!strstr(SILT("--version")->out, "MPI: none"))
        cr_skip_test("this build has MPI");
    setenv("SLURM_STEP_NUM_TASKS", "4", 1);
    require_status(SILT("run", "a"), 2, "a: ");
    setenv("PMIX_RANK", "0", 1);
    require_status(SILT("run", "a"), 2, "started 4 ranks|without MPI");
}

Test(command_line, the_default_back_end_is_the_best_device) {
    write_file("p.csv", "x\n1\n");
    const Run *devices = SILT("devices");
    require_status(devices, 0, "");
    require_words(devices->out, "cpu: |gpu");
    const bool has_gpu = strstr(devices->out, "gpu 0: ") != NULL;
    require_words(SILT("run", config(PLAIN))->out,
                  text("back end: %s|1 used|total: 1|time: |wrote output/silt_000000.h5",
                       has_gpu ? "gpu" : "cpu"));
    if (!has_gpu)
        require_status(SILT("run", config(PLAIN), "--backend", "gpu", "--overwrite"), 2,
                       "no GPU|--backend cpu");
}

Test(command_line, check_reports_and_writes_nothing) {
    write_file("p.csv", "x\n1\n1\n");
    const Run *run = SILT("check", config(PLAIN));
    require_status(run, 0, "same for every particle");
    require_words(run->out, "2 particles|4 samples|memory needed: |is valid");
    write_file("p.csv", "x\n1\nnan\n");
    require_status(SILT("check", config(PLAIN), "--backend", "cpu"), 2, "p.csv, line 3");
    cr_assert(!exists("output"));
}

Test(command_line, quiet_keeps_only_warnings) {
    write_file("p.csv", "x\n1\n1\n");
    const Run *run =
        SILT("run", "--quiet", "--backend=cpu", config(PLAIN), "--set=output.directory='there'");
    require_status(run, 0, "warning");
    cr_assert_str_empty(run->out);
    cr_assert(exists("there/silt_000000.h5"));
}
