/* silt bench: times the library against a plain baseline and the memory's speed. */
#include "cli/bench.h"

#include "bench/measure.h"
#include "bench/print.h"
#include "bench/timing.h"

#include <stdio.h>
#include <string.h>

enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

static const char USAGE[] =
    "Usage: silt bench [--backend auto|cpu|gpu] [--only SUBSTRING] [--json]\n"
    "\n"
    "Times the library, and checks each result against a float64 reference.\n"
    "The pic- cases time a whole step of a simulation, and check Gauss's law.\n"
    "A wrong result fails the command; a missed speed target does not.\n"
    "\n"
    "  --backend auto|cpu|gpu  where to run; auto takes the GPU if there is one\n"
    "  --only SUBSTRING        run the cases whose names contain it\n"
    "  --json                  print JSON instead of a table\n"
    "  --help                  print this text\n";

typedef struct request {
    const char *backend, *only;
    bool json, help;
} request;

static void list_cases(FILE *stream) {
    for (int i = 0; i < bench_case_count(); i++)
        fprintf(stream, "  %s\n", bench_case_at(i, SILT_BACKEND_GPU).name);
}

static bool is_flag(const char *word, const char *flag) {
    const size_t length = strcspn(word, "=");
    return length == strlen(flag) && strncmp(word, flag, length) == 0;
}

/* Takes "--flag value" or "--flag=value". */
static bool read_value(int argc, char **argv, int *at, const char **value) {
    const char *equals = strchr(argv[*at], '=');
    if (!equals && *at + 1 == argc) {
        fprintf(stderr, "silt bench: %s needs a value; see silt bench --help\n", argv[*at]);
        return false;
    }
    *value = equals ? equals + 1 : argv[++*at];
    return true;
}

static bool read_flags(int argc, char **argv, request *asked) {
    for (int at = 1; at < argc; at++) {
        const char *word = argv[at];
        if (strcmp(word, "--json") == 0) {
            asked->json = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            asked->help = true;
        } else if (is_flag(word, "--backend") || is_flag(word, "--only")) {
            if (!read_value(argc, argv, &at,
                            is_flag(word, "--only") ? &asked->only : &asked->backend))
                return false;
        } else {
            fprintf(stderr, "silt bench: unknown argument '%s'\n\n%s", word, USAGE);
            return false;
        }
    }
    return true;
}

static bool check_request(const request *asked) {
    if (strcmp(asked->backend, "auto") != 0 && strcmp(asked->backend, "cpu") != 0 &&
        strcmp(asked->backend, "gpu") != 0) {
        fprintf(stderr, "silt bench: --backend is '%s'; use auto, cpu or gpu\n", asked->backend);
        return false;
    }
    for (int i = 0; i < bench_case_count(); i++)
        if (strstr(bench_case_at(i, SILT_BACKEND_GPU).name, asked->only))
            return true;
    fprintf(stderr, "silt bench: no case's name contains '%s'. The cases are:\n", asked->only);
    list_cases(stderr);
    return false;
}

static const bench_machine *gpu_of_this_build(void) {
#if defined(SILT_HAS_GPU)
    return bench_gpu();
#else
    return NULL;
#endif
}

/* Gives NULL if the GPU was asked for and there is none. */
static const bench_machine *choose_machine(const char *backend, silt_device_info *device) {
    silt_report report = SILT_REPORT();
    if (strcmp(backend, "cpu") != 0 && silt_device_count(&report) > 0 &&
        silt_device_describe(0, device, &report) == SILT_OK)
        return gpu_of_this_build();
    if (strcmp(backend, "gpu") == 0) {
        fprintf(stderr, "silt bench: --backend gpu: %s\n", report.message);
        return NULL;
    }
    const int threads = bench_cpu_threads();
    snprintf(device->name, sizeof device->name, "CPU, %d thread%s", threads,
             threads == 1 ? "" : "s");
    return bench_cpu();
}

static int run_cases(const bench_machine *machine, const char *device, const request *asked) {
    double bytes_per_ms = 0;
    bench_failure failure = bench_bandwidth(machine, &bytes_per_ms);
    if (failure) {
        fprintf(stderr, "silt bench: cannot time a large copy: %s\n", failure);
        return STATUS_FAILED;
    }

    int status = STATUS_DONE;
    bench_printer printer = {.json = asked->json};
    bench_print_start(&printer, device, bytes_per_ms);
    for (int i = 0; i < bench_case_count(); i++) {
        const bench_case spec = bench_case_at(i, machine->backend);
        if (!strstr(spec.name, asked->only))
            continue;
        const bench_outcome outcome = bench_measure_case(machine, &spec, bytes_per_ms);
        bench_print_case(&printer, &outcome);
        if (outcome.failure[0]) {
            fprintf(stderr, "silt bench: %s: %s\n", spec.name, outcome.failure);
            status = STATUS_FAILED;
        }
    }
    bench_print_end(&printer);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "silt bench: cannot write to standard output\n");
        return STATUS_FAILED;
    }
    return status;
}

int command_bench(int argc, char **argv) {
    request asked = {.backend = "auto", .only = ""};
    if (!read_flags(argc, argv, &asked))
        return STATUS_USAGE;
    if (asked.help) {
        printf("%s\nCases:\n", USAGE);
        list_cases(stdout);
        return STATUS_DONE;
    }
    if (!check_request(&asked))
        return STATUS_USAGE;
    silt_device_info device = {.size = sizeof device};
    const bench_machine *machine = choose_machine(asked.backend, &device);
    return machine ? run_cases(machine, device.name, &asked) : STATUS_USAGE;
}
