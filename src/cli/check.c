#include <stdio.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/summary.h"
#include "support/names.h"

static void check(context *ctx, const arguments *asked) {
    job work;
    if (!job_plan(ctx, &asked->settings, &work) || !job_load(ctx, &work, asked->backend) ||
        !job_compute(ctx, &work, true) || asked->quiet)
        return;
    summary_print(ctx, &work);
    printf("memory needed: %s", format_bytes(ctx, work.host_bytes));
    if (work.backend.gpu)
        printf(", and %s on the GPU", format_bytes(ctx, work.gpu_bytes));
    printf("\n%s is valid\n", asked->settings.file);
}

int command_check(int argc, char **argv) {
    context ctx = {0};
    arguments asked;
    if (arguments_read(&ctx, argc, argv,
                       "Validates the config and its particles, and prints sizes, memory and "
                       "warnings.\nIt writes nothing, and takes the options of `silt run`.",
                       &asked))
        check(&ctx, &asked);
    return context_finish(&ctx);
}
