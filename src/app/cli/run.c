/* `silt run` and `silt check`, and the command line that they share. */
#include <omp.h>
#include <stdio.h>

#include "runtime/names.h"
#include "app/cli/commands.h"
#include "app/cli/signals.h"
#include "app/cli/summary.h"
#include "app/output/checkpoint.h"
#include "app/output/fingerprint.h"

static const char OPTIONS_HELP[] =
    "Options:\n"
    "  --output DIR            the output folder, in place of output.directory\n"
    "  --backend auto|cpu|gpu  auto, the default, takes the GPU if there is one\n"
    "  --set KEY=JSON          replace one value of the config; may be repeated, as in\n"
    "                          --set grid.cells.0=64 --set 'shape=\"cubic\"'\n"
    "  --overwrite             replace Silt's earlier output in the folder\n"
    "  --resume                continue a simulation from the folder's checkpoint\n"
    "  --alone                 under mpirun, do not join the other ranks, as in a scan\n"
    "  --quiet                 print only warnings and errors\n"
    "  --help                  print this text\n";

/* Those that take a value come first. */
typedef enum option { OUTPUT, BACKEND, SET, OVERWRITE, QUIET, RESUME, ALONE, HELP } option;
static const char *const OPTIONS[] = {"--output", "--backend", "--set",  "--overwrite", "--quiet",
                                      "--resume", "--alone",   "--help", NULL};

typedef struct words {
    const char *config, *output;
    const char **overrides;
} words;

static bool choose_backend(context *ctx, const char *word, silt_backend *chosen) {
    static const silt_backend backends[] = {SILT_BACKEND_AUTO, SILT_BACKEND_CPU, SILT_BACKEND_GPU};
    const char *const *names = NAMES("auto", "cpu", "gpu");
    const int index = name_index(word, names);
    if (index < 0)
        return REFUSE(ctx, "--backend: unknown back end '%s'; %s", word,
                      names_advice(ctx, word, names));
    *chosen = backends[index];
    return true;
}

static bool choose_mode(context *ctx, output_mode wanted, output_mode *chosen) {
    if (*chosen != OUTPUT_NEW && *chosen != wanted)
        return REFUSE(ctx,
                      "--resume continues earlier output and --overwrite removes it; give one");
    *chosen = wanted;
    return true;
}

static bool apply_option(context *ctx, option which, const char *value, words *given,
                         arguments *read) {
    switch (which) {
    case OUTPUT:
        given->output = value;
        return true;
    case BACKEND:
        return choose_backend(ctx, value, &read->backend);
    case SET:
        given->overrides[names_count(given->overrides)] = value;
        return true;
    case QUIET:
        read->quiet = true;
        return true;
    case ALONE: /* it has had its effect */
        return true;
    default:
        return choose_mode(ctx, which == RESUME ? OUTPUT_RESUME : OUTPUT_OVERWRITE, &read->mode);
    }
}

/* Takes --name VALUE and --name=VALUE, and leaves `at` on the last word that it used. */
static bool read_option(context *ctx, char ***at, words *given, arguments *read) {
    const char *equals = strchr(**at, '=');
    const char *name = context_format(ctx, "%.*s", (int)strcspn(**at, "="), **at);
    const int which = name_index(name, OPTIONS);
    if (which < 0)
        return REFUSE(ctx, "unknown option '%s'; %s", name, names_advice(ctx, name, OPTIONS));
    if (which > SET)
        return equals ? REFUSE(ctx, "%s takes no value", name)
                      : apply_option(ctx, (option)which, "", given, read);
    const char *value = equals ? equals + 1 : *++*at;
    if (!value || !*value || (!equals && strncmp(value, "--", 2) == 0))
        return REFUSE(ctx, "%s needs a value; see --help", name);
    return apply_option(ctx, (option)which, value, given, read);
}

static const char *absolute(context *ctx, const char *path) {
    char *folder = *path == '/' ? NULL : realpath(".", NULL);
    const char *whole =
        context_format(ctx, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    return whole;
}

/* Ranks with different work would mix it into one result. */
static bool check_same_work(context *ctx, const char *command, const arguments *read) {
    const config *settings = &read->settings;
    const char *work = context_format(ctx, "%s %d\n%s\n%s", command, read->mode, settings->text,
                                      absolute(ctx, settings->output.directory));
    for (const char *const *set = settings->overrides; *set; set++)
        work = context_format(ctx, "%s\n%s", work, *set);
    for (int s = 0; s < settings->species_count; s++)
        if (settings->species[s].source.kind == SOURCE_FILE)
            work = context_format(ctx, "%s\n%s", work,
                                  absolute(ctx, settings->species[s].source.file.name));
    const uint64_t own = digest_of_bytes(work, strlen(work));
    const uint64_t *all = ranks_gather(ctx, &own, sizeof own);
    for (int rank = 1; all && rank < ranks_count(); rank++)
        if (all[rank] != all[0])
            return REFUSE(ctx,
                          "ranks 0 and %d were given different configs, options or paths, but "
                          "ranks share one run; add --alone to run them apart",
                          rank);
    return all != NULL;
}

/* Also joins the other ranks, and loads the config. False after an error, and after printing the
 * help, which is no error. */
static bool arguments_read(context *ctx, int argc, char **argv, const char *purpose,
                           arguments *read) {
    *read = (arguments){.backend = SILT_BACKEND_AUTO};
    TRY(name_index(OPTIONS[ALONE], (const char *const *)argv) > 0 || ranks_start(ctx));
    words given = {.overrides = context_allocate(ctx, (size_t)argc + 1, sizeof(const char *))};
    for (char **at = argv + 1; *at; at++) {
        if (strcmp(*at, OPTIONS[HELP]) == 0 || strcmp(*at, "-h") == 0) {
            printf("Usage: silt %s CONFIG [OPTIONS]\n\n%s\n\n%s", argv[0], purpose, OPTIONS_HELP);
            return false;
        }
        if (**at != '-' && given.config)
            return REFUSE(ctx, "silt %s takes one config, but got '%s' and '%s'", argv[0],
                          given.config, *at);
        if (**at != '-')
            given.config = *at;
        else if (!read_option(ctx, &at, &given, read))
            return false;
    }
    if (!given.config)
        return REFUSE(ctx, "a config is needed. Usage: silt %s CONFIG [OPTIONS]; see --help",
                      argv[0]);
    if (!config_load(ctx, given.config, given.overrides, &read->settings))
        return false;
    if (given.output)
        read->settings.output.directory = given.output;
    TRY(!ranks_several() || check_same_work(ctx, argv[0], read));
    if (read->mode != OUTPUT_RESUME)
        return true;
    checkpoint_lend_defaults(&read->settings);
    return config_simulates(&read->settings) ||
           REFUSE(ctx, "--resume continues a simulation, but time.steps is 0; use --overwrite");
}

static void deposit_once(context *ctx, const arguments *asked) {
    const double started = omp_get_wtime();
    job work;
    if (!job_open(ctx, &asked->settings, &work) || !job_bind(ctx, &work) ||
        !job_prepare(ctx, &work))
        return;
    const double opened = omp_get_wtime();
    output_folder *folder = output_open(ctx, &asked->settings, asked->mode);
    if (!folder || !device_open(ctx, asked->backend, &work.device))
        return;
    const double ready = omp_get_wtime();
    if (!job_load(ctx, &work) || !compute_with_progress(ctx, &work, false, asked->quiet))
        return;
    const double computed = omp_get_wtime();
    const snapshot contents = job_snapshot(ctx, &work);
    if (!output_write(ctx, folder, &contents) || asked->quiet)
        return;
    const double finished = omp_get_wtime();
    summary_print_setup(&work);
    summary_print_results(ctx, &work);
    printf("time: %.3f s (open %.3f, start %.3f, read and deposit %.3f, write %.3f)\n",
           finished - started, opened - started, ready - opened, computed - ready,
           finished - computed);
    summary_print_phases(&work);
    printf("wrote %s\n", output_step_path(ctx, &asked->settings, 0));
}

int command_run(int argc, char **argv) {
    context ctx = {0};
    arguments asked;
    int stop_signal = 0;
    if (arguments_read(&ctx, argc, argv,
                       "Deposits or simulates the config's particles, and writes openPMD files.",
                       &asked)) {
        if (config_simulates(&asked.settings))
            stop_signal = simulate(&ctx, &asked);
        else
            deposit_once(&ctx, &asked);
    }
    const int status = ranks_finish(&ctx);
    signals_end_by(stop_signal ? stop_signal : signals_noted());
    return status;
}

/* `run` is NULL without steps. */
static void print_verdict(context *ctx, const job *work, const simulation *run) {
    summary_print_setup(work);
    if (config_simulates(work->settings))
        summary_print_scales(run);
    summary_print_results(ctx, work);
    printf("memory needed%s: %s", ranks_several() ? " by a rank" : "",
           format_bytes(ctx, work->host_bytes));
    if (work->device.gpu)
        printf(", and %s on the GPU", format_bytes(ctx, work->gpu_bytes));
    printf("\n%s is valid\n", work->settings->file);
}

static void check_deposits(context *ctx, const arguments *asked) {
    job work;
    if (job_open(ctx, &asked->settings, &work) && job_bind(ctx, &work) && job_prepare(ctx, &work) &&
        device_open(ctx, asked->backend, &work.device) && job_load(ctx, &work) &&
        compute_with_progress(ctx, &work, true, asked->quiet) && ranks_agree(ctx, true) &&
        !asked->quiet)
        print_verdict(ctx, &work, NULL);
}

static void check_simulation(context *ctx, const arguments *asked) {
    simulation *run = context_allocate(ctx, 1, sizeof *run);
    if (simulation_plan(ctx, &asked->settings, run) &&
        simulation_start(ctx, run, asked->backend, asked->mode == OUTPUT_RESUME) &&
        simulation_observe(ctx, run) && job_compute(ctx, &run->work, true) &&
        simulation_emit(ctx, run) && ranks_agree(ctx, true) && !asked->quiet)
        print_verdict(ctx, &run->work, run);
}

int command_check(int argc, char **argv) {
    context ctx = {0};
    arguments asked;
    if (arguments_read(&ctx, argc, argv,
                       "Validates the config and its particles, and prints sizes, memory and "
                       "warnings.\nIt writes nothing, and takes the options of `silt run`.",
                       &asked))
        (config_simulates(&asked.settings) ? check_simulation : check_deposits)(&ctx, &asked);
    return ranks_finish(&ctx);
}
