#include "io/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/history.h"

#define UNFINISHED ".partial"

typedef struct earlier_file {
    struct earlier_file *next;
    const char *path;
    bool unfinished;
    int64_t step; /* -1 for the history and the checkpoint */
} earlier_file;

/* What follows silt_NNNNNN.h5 in the name; NULL if it does not start so. */
static const char *after_step_name(const char *name) {
    if (strncmp(name, "silt_", 5) != 0)
        return NULL;
    const size_t digits = strspn(name + 5, "0123456789");
    return digits >= 6 && strncmp(name + 5 + digits, ".h5", 3) == 0 ? name + 8 + digits : NULL;
}

const char *output_path(context *ctx, const config *settings, const char *name) {
    return context_format(ctx, "%s/%s", settings->output.directory, name);
}

const char *output_step_path(context *ctx, const config *settings, int64_t step) {
    return output_path(ctx, settings, context_format(ctx, "silt_%06" PRId64 ".h5", step));
}

static void list_if_ours(context *ctx, const config *settings, const char *name,
                         earlier_file **list) {
    const char *path = output_path(ctx, settings, name), *suffix = after_step_name(name);
    const int64_t step = suffix ? strtoll(name + 5, NULL, 10) : -1;
    if (strncmp(name, CHECKPOINT_NAME, strlen(CHECKPOINT_NAME)) == 0)
        suffix = name + strlen(CHECKPOINT_NAME);
    if (strcmp(name, HISTORY_NAME) == 0 && !history_is_foreign(path))
        suffix = "";
    if (!suffix || (*suffix && strcmp(suffix, UNFINISHED) != 0))
        return;
    earlier_file *file = context_allocate(ctx, 1, sizeof *file);
    *file = (earlier_file){*list, path, *suffix != '\0', step};
    *list = file;
}

static bool list_earlier(context *ctx, const config *settings, earlier_file **list) {
    const char *directory = settings->output.directory;
    DIR *folder = opendir(directory);
    *list = NULL;
    if (!folder && errno == ENOTDIR)
        return REFUSE(
            ctx, "the output folder %s is a file, or lies in one; choose another with --output",
            directory);
    if (!folder)
        return errno == ENOENT ||
               FAIL(ctx, "cannot read the output folder %s: %s", directory, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));)
        list_if_ours(ctx, settings, entry->d_name, list);
    closedir(folder);
    return true;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool check_replaceable(context *ctx, const output_folder *folder, const earlier_file *file) {
    const config *settings = folder->settings;
    for (int i = 0; i < settings->species_count; i++) {
        const source_config *source = &settings->species[i].source;
        if (source->kind == SOURCE_FILE && is_same_file(source->file.name, file->path))
            return REFUSE(ctx,
                          "%s.file: the source %s is earlier output in the output folder, and a "
                          "source is never replaced; choose another folder with --output",
                          source->path, source->file.name);
    }
    return folder->mode != OUTPUT_NEW || file->unfinished ||
           REFUSE(ctx,
                  "%s exists; use --overwrite to replace earlier output, %sor --output for "
                  "another folder",
                  file->path, config_simulates(settings) ? "--resume to continue it, " : "");
}

static bool find_replaceable(context *ctx, const output_folder *folder, earlier_file **list) {
    if (!list_earlier(ctx, folder->settings, list))
        return false;
    for (const earlier_file *file = *list; file; file = file->next)
        if (!check_replaceable(ctx, folder, file))
            return false;
    const char *table = output_path(ctx, folder->settings, HISTORY_NAME);
    return !config_simulates(folder->settings) || !history_is_foreign(table) ||
           REFUSE(ctx,
                  "%s is not a history that Silt wrote, so it is never replaced; move it, or "
                  "choose another folder with --output",
                  table);
}

static void close_folder(void *folder) {
    const int descriptor = ((const output_folder *)folder)->descriptor;
    if (descriptor >= 0)
        close(descriptor);
}

output_folder *output_open(context *ctx, const config *settings, output_mode mode) {
    output_folder *folder = context_allocate(ctx, 1, sizeof *folder);
    *folder = (output_folder){settings, mode, -1};
    context_defer(ctx, close_folder, folder);
    earlier_file *list = NULL;
    return find_replaceable(ctx, folder, &list) ? folder : NULL;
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

bool output_claim(context *ctx, output_folder *folder) {
    const char *directory = folder->settings->output.directory;
    if (folder->descriptor >= 0)
        return true;
    if (!create_folders(ctx, directory))
        return false;
    folder->descriptor = open(directory, O_RDONLY | O_DIRECTORY);
    if (folder->descriptor < 0)
        return FAIL(ctx, "cannot open the output folder %s: %s", directory, strerror(errno));
    /* Some network file systems have no locks; only a lock that is held stops the run. */
    return flock(folder->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(ctx, "another run is writing to %s; choose another folder with --output",
                directory);
}

bool output_publish(context *ctx, const output_folder *folder, const char *file, h5_filler *fill,
                    const void *contents) {
    const char *unfinished = context_format(ctx, "%s" UNFINISHED, file);
    errno = 0;
    if (h5_write_file(ctx, unfinished, fill, contents) && flush_to_disk(unfinished) &&
        rename(unfinished, file) == 0) {
        fsync(folder->descriptor);
        return true;
    }
    const int error = errno;
    unlink(unfinished);
    return FAIL(ctx, "cannot write %s: %s", file, error ? strerror(error) : "HDF5 failed");
}

static bool remove_earlier(context *ctx, const earlier_file *stale) {
    return unlink(stale->path) == 0 || errno == ENOENT ||
           FAIL(ctx, "cannot remove the earlier %s: %s", stale->path, strerror(errno));
}

bool output_write(context *ctx, output_folder *folder, const snapshot *contents) {
    const char *file = output_step_path(ctx, folder->settings, contents->step);
    earlier_file *list = NULL;
    const bool first = folder->descriptor < 0;
    if ((first && (!output_claim(ctx, folder) || !find_replaceable(ctx, folder, &list))) ||
        !output_publish(ctx, folder, file, openpmd_write, contents))
        return false;
    for (const earlier_file *stale = list; stale; stale = stale->next)
        if (strcmp(stale->path, file) != 0 && !remove_earlier(ctx, stale))
            return false;
    return true;
}

bool output_rewind(context *ctx, const output_folder *folder, int64_t step) {
    earlier_file *list = NULL;
    if (!find_replaceable(ctx, folder, &list))
        return false;
    for (const earlier_file *file = list; file; file = file->next)
        if ((file->unfinished || file->step > step) && !remove_earlier(ctx, file))
            return false;
    return true;
}
