/* Usage: corruptions COUNT FILE...
 * Damages copies of HDF5 files, and reads each in a process of its own under ASan. HDF5 itself
 * crashes or hangs on some. Those are counted, and only a fault in Silt's code or memory fails. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "h5_reading.h"

enum { MOST_BYTES = 1 << 20, HANG_SECONDS = 5, REFUSED = 3 };

/* NOLINTNEXTLINE(bugprone-reserved-identifier): ASan dictates the name */
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "symbolize=0:handle_abort=1:allocator_may_return_null=1:max_allocation_size_mb=256";
}

static uint32_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

/* Seed 0 leaves it whole. Most of a small file is zeros that nothing reads. */
static const char *copy_damaged(context *ctx, const char *file, const char *folder, uint64_t seed) {
    static uint8_t bytes[MOST_BYTES];
    FILE *stream = fopen(file, "rb");
    REQUIRE(stream);
    const size_t size = fread(bytes, 1, sizeof bytes, stream);
    REQUIRE(size > 64 && feof(stream) && fclose(stream) == 0);
    for (uint32_t left = seed ? 1 + draw(&seed) % 3 : 0; left > 0;) {
        const size_t at = draw(&seed) % (size - 8);
        if (bytes[at] == 0)
            continue;
        uint8_t *hit = &bytes[at + draw(&seed) % 8];
        *hit ^= (uint8_t)(draw(&seed) % 2 ? 1U << draw(&seed) % 8 : 1 + draw(&seed) % 255);
        left--;
    }
    const char *copy = context_format(ctx, "%s%s", folder, strrchr(file, '/'));
    REQUIRE((stream = fopen(copy, "wb")) && fwrite(bytes, 1, size, stream) == size);
    REQUIRE(fclose(stream) == 0);
    return copy;
}

/* Whether any stack of the report starts in this program, below the C library and ASan. The
 * stacks are those of the fault, and of the memory that it concerns. */
static bool blames_silt(char *report) {
    bool seeks_owner = false;
    if (strstr(report, "runtime error") || strstr(report, "failed: "))
        return true;
    for (const char *line; (line = strsep(&report, "\n"));) {
        seeks_owner |= strstr(line, " #0 ") != NULL;
        if (!seeks_owner || strstr(line, "/libasan") || strstr(line, "/libc.") ||
            strstr(line, "/libm."))
            continue;
        if (strstr(line, "/corruptions+"))
            return true;
        seeks_owner = false;
    }
    return false;
}

static int read_apart(const char *file, const char *log) {
    int status = 0;
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        REQUIRE(freopen(log, "w", stderr));
        setbuf(stderr, NULL);
        signal(SIGALRM, SIG_DFL);
        alarm(HANG_SECONDS);
        _exit(read_every_part(file) > 0 ? EXIT_SUCCESS : REFUSED);
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int main(int argc, char **argv) {
    static char report[MOST_BYTES];
    context ctx = {0};
    int accepted = 0, refused = 0, crashed = 0, hung = 0, faults = 0;
    REQUIRE(argc > 2);
    const char *folder = fuzz_folder(&ctx), *log = context_format(&ctx, "%s/log", folder);
    for (int i = 2; i < argc; i++) /* a snapshot needs all its pieces */
        copy_damaged(&ctx, argv[i], folder, 0);
    for (int i = 2; i < argc; i++)
        REQUIRE(read_every_part(copy_damaged(&ctx, argv[i], folder, 0)) > 0);
    for (long seed = 1, count = strtol(argv[1], NULL, 10); seed <= count; seed++) {
        const char *file = argv[2 + seed % (argc - 2)];
        const int status = read_apart(copy_damaged(&ctx, file, folder, (uint64_t)seed), log);
        copy_damaged(&ctx, file, folder, 0);
        accepted += status == EXIT_SUCCESS;
        refused += status == REFUSED;
        hung += status < 0;
        if (status <= 0 || status == REFUSED)
            continue;
        FILE *stream = fopen(log, "r");
        REQUIRE(stream);
        report[fread(report, 1, sizeof report - 1, stream)] = '\0';
        fclose(stream);
        if (strstr(report, "AddressSanitizer:") &&
            !blames_silt(context_format(&ctx, "%s", report))) {
            crashed++;
        } else {
            faults++;
            fprintf(stderr, "seed %ld of %s:\n%.3000s\n", seed, file, report);
        }
    }
    printf("%d read, %d refused, %d crashed and %d hung in HDF5, %d faults in Silt\n", accepted,
           refused, crashed, hung, faults);
    context_finish(&ctx);
    return faults > 0 || refused == 0;
}
