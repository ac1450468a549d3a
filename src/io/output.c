#include "io/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED ".partial"

typedef struct earlier_file {
    struct earlier_file *next;
    const char *path;
    bool unfinished;
} earlier_file;

/* What follows silt_NNNNNN.h5 in the name; NULL if it does not start so. */
static const char *after_step_name(const char *name) {
    if (strncmp(name, "silt_", 5) != 0)
        return NULL;
    const size_t digits = strspn(name + 5, "0123456789");
    return digits >= 6 && strncmp(name + 5 + digits, ".h5", 3) == 0 ? name + 8 + digits : NULL;
}

static bool list_earlier(context *ctx, const char *directory, earlier_file **list) {
    DIR *folder = opendir(directory);
    *list = NULL;
    if (!folder && errno == ENOTDIR)
        return REFUSE(
            ctx, "the output folder %s is a file, or lies in one; choose another with --output",
            directory);
    if (!folder)
        return errno == ENOENT ||
               FAIL(ctx, "cannot read the output folder %s: %s", directory, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *suffix = after_step_name(entry->d_name);
        if (!suffix || (*suffix && strcmp(suffix, UNFINISHED) != 0))
            continue;
        earlier_file *file = context_allocate(ctx, 1, sizeof *file);
        *file = (earlier_file){*list, context_format(ctx, "%s/%s", directory, entry->d_name),
                               *suffix != '\0'};
        *list = file;
    }
    closedir(folder);
    return true;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool check_replaceable(context *ctx, const config *settings, const earlier_file *file,
                              bool overwrite) {
    for (int i = 0; i < settings->species_count; i++) {
        const source_config *source = &settings->species[i].source;
        if (source->kind == SOURCE_FILE && is_same_file(source->file.name, file->path))
            return REFUSE(ctx,
                          "%s.file: the source %s is earlier output in the output folder, and a "
                          "source is never replaced; choose another folder with --output",
                          source->path, source->file.name);
    }
    return overwrite || file->unfinished ||
           REFUSE(ctx,
                  "%s exists; use --overwrite to replace earlier output, or --output for "
                  "another folder",
                  file->path);
}

static bool find_replaceable(context *ctx, const config *settings, bool overwrite,
                             earlier_file **list) {
    if (!list_earlier(ctx, settings->output.directory, list))
        return false;
    for (const earlier_file *file = *list; file; file = file->next)
        if (!check_replaceable(ctx, settings, file, overwrite))
            return false;
    return true;
}

bool output_check(context *ctx, const config *settings, bool overwrite) {
    earlier_file *list = NULL;
    return find_replaceable(ctx, settings, overwrite, &list);
}

static bool create_folders(context *ctx, const char *directory) {
    char *path = context_format(ctx, "%s/", directory);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return FAIL(ctx, "cannot create the output folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
    return true;
}

static bool flush_to_disk(const char *path) {
    const int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        return false;
    const bool flushed = fsync(descriptor) == 0;
    return close(descriptor) == 0 && flushed;
}

static bool write_then_rename(context *ctx, const snapshot *contents, const char *file) {
    const char *unfinished = context_format(ctx, "%s" UNFINISHED, file);
    errno = 0;
    if (openpmd_write(ctx, contents, unfinished) && flush_to_disk(unfinished) &&
        rename(unfinished, file) == 0)
        return true;
    const int error = errno;
    unlink(unfinished);
    return FAIL(ctx, "cannot write %s: %s", file, error ? strerror(error) : "HDF5 failed");
}

static bool replace_output(context *ctx, const snapshot *contents, bool overwrite,
                           const char *file) {
    earlier_file *list = NULL;
    if (!find_replaceable(ctx, contents->settings, overwrite, &list) ||
        !write_then_rename(ctx, contents, file))
        return false;
    for (const earlier_file *stale = list; stale; stale = stale->next)
        if (strcmp(stale->path, file) != 0 && unlink(stale->path) != 0 && errno != ENOENT)
            return FAIL(ctx, "cannot remove the earlier %s: %s", stale->path, strerror(errno));
    return true;
}

bool output_write(context *ctx, const snapshot *contents, bool overwrite, const char **file) {
    const char *directory = contents->settings->output.directory;
    *file = context_format(ctx, "%s/silt_%06" PRId64 ".h5", directory, contents->step);
    if (!create_folders(ctx, directory))
        return false;
    const int folder = open(directory, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return FAIL(ctx, "cannot open the output folder %s: %s", directory, strerror(errno));
    /* Some network file systems have no locks; only a lock that is held stops the run. */
    const bool taken = flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    const bool written =
        taken ? FAIL(ctx, "another run is writing to %s; choose another folder with --output",
                     directory)
              : replace_output(ctx, contents, overwrite, *file);
    fsync(folder);
    close(folder);
    return written;
}
