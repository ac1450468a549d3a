/* The commands. argv[0] is the name of one, and its result is the exit status. */
#ifndef SILT_APP_CLI_COMMANDS_H
#define SILT_APP_CLI_COMMANDS_H

#include "app/output/output.h"

int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_inspect(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_bench(int argc, char **argv);

/* The command line of `run` and `check`. */
typedef struct arguments {
    silt_backend backend;
    output_mode mode;
    bool quiet;
    config settings;
} arguments;

/* `silt run` for a config with steps. Gives the signal that stopped it, or 0. */
int simulate(context *ctx, const arguments *asked);

#endif
