/* Runs the silt program, in a folder of the test's own. In configs and arguments, ' stands for ".
 */
#ifndef SILT_TESTS_DRIVER_PROGRAM_H
#define SILT_TESTS_DRIVER_PROGRAM_H

#include <criterion/criterion.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define SUITE(name) TestSuite(name, .init = enter_scratch_folder, .fini = remove_scratch_folder)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SILT(...) run_program(WORDS(__VA_ARGS__))

/* 4 periodic cells on [0, 4], and a species from p.csv. */
#define LINE "'grid': {'cells': [4], 'lower': [0], 'upper': [4], 'boundary': 'periodic'}"
#define TABLE "'species': [{'name': 'p', 'source': {'file': 'p.csv'}}]"
#define PLAIN "{" LINE ", " TABLE ", 'deposits': [{'name': 'n'}]}"

enum { BY_SIGNAL = 128 }; /* and its number, as the status of a run that a signal has stopped */

typedef struct Run {
    int status, process;
    const char *command, *out, *err;
    const char *file;        /* that a deposit wrote */
    const struct Run *other; /* the same on the GPU, if there is one */
} Run;

void enter_scratch_folder(void);
void remove_scratch_folder(void);

/* Both last until the test ends. */
void *allocate(size_t bytes);
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);

void write_file(const char *name, const char *contents);
const char *read_file(const char *name);
bool exists(const char *name);
const char *in_source_tree(const char *path);

/* A public file in real/ under the folder SILT_DATA. The test is skipped where it is absent. */
const char *real_file(const char *name);

/* Writes config.json, and gives that name. */
const char *config(const char *json);

Run *run_program(const char *const *arguments);

/* The same in two halves, one program at a time. One that SIGKILL ended has the status -1. */
Run *start_program(const char *const *arguments);
Run *finish_program(Run *run);

/* "cpu", then "gpu" if there is one, then NULL. */
const char *const *back_ends(void);

/* Starts `silt run` with each KEY=JSON of `sets` and an `option`; either may be NULL. */
Run *start_run(const char *backend, const char *file, const char *folder, const char *const *sets,
               const char *option);

/* `patterns` are separated by |, and the text must hold every one. */
void require_words(const char *output, const char *patterns);
void require_status(const Run *run, int status, const char *error_patterns);
void require_one_error(const Run *run, int status, const char *patterns);

/* These run a config file with each KEY=JSON of `sets`, which may be NULL, and require success. */
const Run *deposit_on_cpu(const char *file, const char *const *sets);

/* On every back end, to the same bits. SILT_REQUIRE_GPU=1 makes a missing GPU a failure. */
const Run *deposit(const char *file, const char *const *sets);

/* The same to rounding, for transcendental functions and floating-point atomics. */
const Run *deposit_to_rounding(const char *file, const char *const *sets);

/* These require the status, one message that holds the patterns, and no output folder. */
void refused(const char *file, const char *const *sets, const char *patterns);
void stopped_everywhere(const char *file, const char *const *sets, int status,
                        const char *patterns);

#endif
