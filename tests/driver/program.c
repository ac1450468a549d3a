#include "program.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "results.h"

enum { MAX_ARGUMENTS = 64 };

typedef struct Block {
    struct Block *previous;
    max_align_t bytes[];
} Block;

static Block *blocks;
static const char *program, *source_tree, *scratch;

void *allocate(size_t bytes) {
    Block *block = calloc(1, sizeof *block + bytes);
    if (!block)
        abort();
    block->previous = blocks;
    blocks = block;
    return block->bytes;
}

char *text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *printed = NULL;
    const int length = vasprintf(&printed, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    char *kept = memcpy(allocate((size_t)length + 1), printed, (size_t)length + 1);
    free(printed);
    return kept;
}

static const char *absolute(const char *variable, const char *otherwise) {
    const char *given = getenv(variable), *path = given ? given : otherwise;
    const char *found = realpath(path, allocate(PATH_MAX));
    cr_assert(found, "%s does not exist; set %s", path, variable);
    return found;
}

void enter_scratch_folder(void) {
    program = absolute("SILT_PROGRAM", DEFAULT_PROGRAM);
    source_tree = absolute("SILT_SOURCE_DIR", DEFAULT_SOURCE_DIR);
    const char *data = getenv("SILT_DATA");
    if (data && exists(data))
        setenv("SILT_DATA", absolute("SILT_DATA", data), 1);
    /* Tests run side by side, where threads that spin at a barrier waste each other's time. */
    setenv("OMP_WAIT_POLICY", "passive", 0);
    scratch = mkdtemp(text("%s/silt-test-XXXXXX", absolute("TMPDIR", "/tmp")));
    cr_assert(scratch && chdir(scratch) == 0 && setenv("TMPDIR", scratch, 1) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void remove_scratch_folder(void) {
    if (scratch)
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *name, const char *contents) {
    FILE *file = fopen(name, "wb");
    cr_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0, "cannot write %s", name);
}

const char *read_file(const char *name) {
    struct stat status = {0};
    FILE *file = fopen(name, "rb");
    cr_assert(file && stat(name, &status) == 0, "cannot read %s", name);
    char *contents = allocate((size_t)status.st_size + 1);
    cr_assert(fread(contents, 1, (size_t)status.st_size, file) == (size_t)status.st_size);
    fclose(file);
    return contents;
}

bool exists(const char *name) { return access(name, F_OK) == 0; }

const char *in_source_tree(const char *path) { return text("%s/%s", source_tree, path); }

static char *with_double_quotes(const char *json) {
    char *copy = text("%s", json);
    for (char *at = strchr(copy, '\''); at; at = strchr(at, '\''))
        *at = '"';
    return copy;
}

const char *config(const char *json) {
    write_file("config.json", with_double_quotes(json));
    return "config.json";
}

Run *start_program(const char *const *arguments) {
    Run *run = allocate(sizeof *run);
    char *words[MAX_ARGUMENTS] = {
        text("%s%s", program, getenv("SILT_FAULT") ? "_with_faults" : "")};
    run->command = "silt";
    for (int i = 0; arguments[i] && i + 2 < MAX_ARGUMENTS; i++) {
        words[i + 1] = with_double_quotes(arguments[i]);
        run->command = text("%s %.200s", run->command, words[i + 1]);
    }
    posix_spawn_file_actions_t redirections;
    posix_spawn_file_actions_init(&redirections);
    posix_spawn_file_actions_addopen(&redirections, 1, "stdout", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_addopen(&redirections, 2, "stderr", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    cr_assert(posix_spawn(&run->process, words[0], &redirections, NULL, words, environ) == 0);
    posix_spawn_file_actions_destroy(&redirections);
    return run;
}

Run *finish_program(Run *run) {
    int status = 0;
    cr_assert(waitpid(run->process, &status, 0) == run->process);
    run->out = read_file("stdout");
    run->err = read_file("stderr");
    const int signal = WIFEXITED(status) ? 0 : WTERMSIG(status);
    cr_assert(signal == 0 || signal == SIGKILL || strstr(run->err, "stopped by SIG"),
              "%s crashed:\n%s", run->command, run->err);
    run->status = signal == 0 ? WEXITSTATUS(status) : signal == SIGKILL ? -1 : BY_SIGNAL + signal;
    return run;
}

Run *run_program(const char *const *arguments) { return finish_program(start_program(arguments)); }

static void allow_no_gpu(const char *reason) {
    const char *required = getenv("SILT_REQUIRE_GPU");
    cr_assert(!required || strcmp(required, "1") != 0, "SILT_REQUIRE_GPU is set, but %s", reason);
}

const char *const *back_ends(void) {
    static const char *names[3] = {"cpu"};
    const char *listing = SILT("devices")->out;
    names[1] = strstr(listing, "gpu 0: ") ? "gpu" : NULL;
    if (!names[1])
        allow_no_gpu(listing);
    return names;
}

void require_words(const char *output, const char *patterns) {
    char *rest = text("%s", patterns);
    while (rest) {
        const char *pattern = strsep(&rest, "|");
        cr_assert(strstr(output, pattern), "expected \"%s\" in:\n%s", pattern, output);
    }
}

void require_status(const Run *run, int status, const char *error_patterns) {
    cr_assert(run->status == status, "%s gave %d, not %d (%s):\n%s%s", run->command, run->status,
              status, error_patterns, run->out, run->err);
    require_words(run->err, error_patterns);
}

Run *start_run(const char *backend, const char *file, const char *folder, const char *const *sets,
               const char *option) {
    const char *words[MAX_ARGUMENTS] = {"run", file, "--backend", backend, "--output", folder};
    int at = 6;
    for (; sets && *sets && at + 4 < MAX_ARGUMENTS; at += 2) {
        words[at] = "--set";
        words[at + 1] = *sets++;
    }
    words[at] = option;
    return start_program(words);
}

static Run *run_on(const char *backend, const char *file, const char *const *sets) {
    static int runs;
    const char *folder = text("%s%d", backend, runs++);
    Run *run = finish_program(start_run(backend, file, folder, sets, NULL));
    run->file = text("%s/silt_000000.h5", folder);
    cr_assert(exists(folder) == (run->status == 0), "%s: output must exist just after success",
              run->command);
    return run;
}

/* The run itself tells whether there is a GPU, which saves starting its runtime twice. */
static const Run *run_on_gpu(const char *file, const char *const *sets) {
    const Run *run = run_on("gpu", file, sets);
    if (run->status != 2 || !strstr(run->err, "no GPU can be used"))
        return run;
    allow_no_gpu(run->err);
    return NULL;
}

const Run *deposit_on_cpu(const char *file, const char *const *sets) {
    const Run *run = run_on("cpu", file, sets);
    require_status(run, 0, "");
    require_words(run->out, "back end: cpu");
    return run;
}

static const Run *deposit_everywhere(const char *file, const char *const *sets, bool exactly) {
    Run *run = (Run *)deposit_on_cpu(file, sets);
    run->other = run_on_gpu(file, sets);
    if (run->other) {
        require_status(run->other, 0, "");
        require_words(run->other->out, "back end: gpu");
        cr_assert_str_eq(run->other->err, run->err);
        require_same_datasets(run, run->other, exactly);
    }
    return run;
}

const Run *deposit(const char *file, const char *const *sets) {
    return deposit_everywhere(file, sets, true);
}

const Run *deposit_to_rounding(const char *file, const char *const *sets) {
    return deposit_everywhere(file, sets, false);
}

void require_one_error(const Run *run, int status, const char *patterns) {
    require_status(run, status, patterns);
    const char *error = strstr(run->err, "silt: error: ");
    cr_assert(error && strncmp(run->err, "silt: ", 6) == 0 &&
                  strchr(error, '\n') == strrchr(error, '\n'),
              "%s: expected one line of error, not:\n%s", run->command, run->err);
}

void refused(const char *file, const char *const *sets, const char *patterns) {
    require_one_error(run_on("cpu", file, sets), 2, patterns);
}

void stopped_everywhere(const char *file, const char *const *sets, int status,
                        const char *patterns) {
    require_one_error(run_on("cpu", file, sets), status, patterns);
    const Run *on_gpu = run_on_gpu(file, sets);
    if (on_gpu)
        require_one_error(on_gpu, status, patterns);
}

const char *real_file(const char *name) {
    const char *folder = getenv("SILT_DATA");
    const char *path = text("%s/real/%s", folder ? folder : "", name);
    if (!folder || !exists(path))
        cr_skip_test("%s is absent; see SILT_DATA in docs/building.md", name);
    return path;
}
