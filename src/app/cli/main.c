#include <errno.h>
#include <omp.h>
#include <signal.h>
#include <silt.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "runtime/names.h"
#include "app/cli/commands.h"
#include "app/cli/signals.h"
#include "app/h5.h"

static bool list_devices(context *ctx) {
    silt_report report = SILT_REPORT();
    printf("cpu: %d threads\n", omp_get_max_threads());
    const int count = silt_device_count(&report);
    if (count == 0)
        printf("gpu: none (%s)\n", report.message);
    for (int index = 0; index < count; index++) {
        silt_device_info info = {.size = sizeof info};
        if (silt_device_describe(index, &info, &report) != SILT_OK)
            return FAIL(ctx, "cannot describe GPU %d: %s", index, report.message);
        printf("gpu %d: %s (%s), %s of %s free, %d multiprocessors\n", index, info.name,
               silt_gpu_platform(), format_bytes(ctx, (double)info.free_bytes),
               format_bytes(ctx, (double)info.total_bytes), info.multiprocessors);
    }
    return true;
}

int command_devices(int argc, char **argv) {
    context ctx = {0};
    if (argc == 1)
        list_devices(&ctx);
    else if (name_index(argv[1], NAMES("--help", "-h")) >= 0)
        puts("Usage: silt devices\n\nLists the back ends and GPUs that Silt can use.");
    else
        context_stop(&ctx, SILT_ERROR_ARGUMENT, "silt devices takes no arguments; remove '%s'",
                     argv[1]);
    return context_finish(&ctx);
}

static const char USAGE[] =
    "Usage: silt COMMAND [OPTIONS]\n"
    "\n"
    "Deposits particles onto grids and runs particle-in-cell simulations, on the GPU or the CPU.\n"
    "\n"
    "Commands:\n"
    "  run CONFIG    deposit or simulate the config's particles, and write openPMD files\n"
    "  check CONFIG  validate the config and its files, and write nothing\n"
    "  inspect FILE  list what a particle file holds, and print a config to start from\n"
    "  devices       list the back ends and GPUs\n"
    "  bench         time the library\n"
    "\n"
    "`silt COMMAND --help` lists a command's options, and `silt --version` gives the version.\n"
    "Exit status: 0 done, 1 the run failed, 2 bad usage, config or input.\n";

static int dispatch(int argc, char **argv) {
    static const char *const names[] = {"run", "check", "inspect", "devices", "bench", NULL};
    static int (*const commands[])(int, char **) = {command_run, command_check, command_inspect,
                                                    command_devices, command_bench};
    const int index = name_index(argv[0], names);
    if (ranks_launched_as_follower() && name_index(argv[0], NAMES("run", "check")) < 0)
        return EXIT_SUCCESS; /* the other commands have no work to share */
    if (index >= 0)
        return commands[index](argc, argv);
    context ctx = {0};
    if (name_index(argv[0], NAMES("--help", "-h", "help")) >= 0)
        fputs(USAGE, stdout);
    else if (strcmp(argv[0], "--version") == 0)
        printf("silt %s (GPU platform: %s)\nMPI: %s%s\n", silt_version(), silt_gpu_platform(),
               !ranks_available() ? "none"
               : H5_IS_PARALLEL   ? "yes, with parallel HDF5"
                                  : "yes",
               pic_has_distributed_fft() ? ", with a distributed FFT" : "");
    else
        context_stop(&ctx, SILT_ERROR_ARGUMENT, "unknown command '%s'; %s", argv[0],
                     names_advice(&ctx, argv[0], names));
    return context_finish(&ctx);
}

/* On a busy machine, an idle thread that spins for long keeps the core from one that has work.
 * OpenMP reads its settings before main, so the program starts itself again. */
static void spin_briefly(char **argv) {
    if (getenv("OMP_WAIT_POLICY") || getenv("GOMP_SPINCOUNT"))
        return;
    setenv("OMP_WAIT_POLICY", "passive", 1);
    setenv("GOMP_SPINCOUNT", "1000", 1);
    execv((const char *)getauxval(AT_EXECFN), argv); /* NOLINT(performance-no-int-to-ptr) */
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs(USAGE, stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "run") == 0) {
        signals_ignore();
        spin_briefly(argv);
    }
    /* A limit on file size then fails a write, which is reported and cleaned up like a full disk.
     */
    signal(SIGXFSZ, SIG_IGN);
    h5_start();
    const int status = dispatch(argc - 1, argv + 1);
    /* A reader or a terminal that has gone is no fault of the run's. */
    if (fflush(stdout) == 0 || status != EXIT_SUCCESS || errno == EPIPE || errno == EIO)
        return status;
    perror("silt: error: cannot write to standard output");
    return EXIT_FAILURE;
}
