#include <omp.h>
#include <stdio.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/summary.h"
#include "io/output.h"

static void run(context *ctx, const arguments *asked) {
    const double started = omp_get_wtime();
    job work;
    if (!job_plan(ctx, &asked->settings, &work) ||
        !output_check(ctx, &asked->settings, asked->overwrite) ||
        !job_load(ctx, &work, asked->backend))
        return;
    const double loaded = omp_get_wtime();
    if (!job_compute(ctx, &work, false))
        return;
    const double computed = omp_get_wtime();
    const snapshot contents = job_snapshot(ctx, &work);
    const char *file = NULL;
    if (!output_write(ctx, &contents, asked->overwrite, &file) || asked->quiet)
        return;
    const double finished = omp_get_wtime();
    summary_print(ctx, &work);
    printf("time: %.3f s (start and read %.3f, deposit %.3f, write %.3f)\nwrote %s\n",
           finished - started, loaded - started, computed - loaded, finished - computed, file);
}

int command_run(int argc, char **argv) {
    context ctx = {0};
    arguments asked;
    if (arguments_read(&ctx, argc, argv,
                       "Deposits the config's particles and writes an openPMD file.", &asked))
        run(&ctx, &asked);
    return context_finish(&ctx);
}
