#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/names.h"
#include "app/output/history.h"
#include "app/output/output.h"

/* The lock is on a file that is open for writing, as NFS shares no other kind between machines.
 * The system drops it when a run dies, so a file that stays behind stops nobody. */

enum { ATTEMPTS = 8 };

typedef struct lock {
    const char *path;
    int descriptor;
} lock;

static void remove_if_empty(void *path) { rmdir(path); }

static void release(void *held) {
    const lock *own = held;
    unlink(own->path);
    close(own->descriptor);
}

static bool create_folders(context *ctx, const char *directory) {
    const char *whole = context_format(ctx, "%s/", directory);
    for (const char *slash = strchr(whole + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *path = context_format(ctx, "%.*s", (int)(slash - whole), whole);
        if (mkdir(path, 0777) == 0)
            context_defer(ctx, remove_if_empty, path);
        else if (errno != EEXIST)
            return false;
    }
    return true;
}

static bool is_still_there(const lock *own) {
    struct stat opened, named;
    return fstat(own->descriptor, &opened) == 0 && stat(own->path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/* Gives 0 or an errno. ENOENT may mean that a run has just left, taking its file or folder along.
 */
static int try_to_lock(context *ctx, const char *directory, lock *own) {
    if (!create_folders(ctx, directory))
        return errno;
    own->descriptor = open(own->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (own->descriptor < 0)
        return errno;
    const int error = flock(own->descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (error == EWOULDBLOCK || !is_still_there(own)) {
        close(own->descriptor);
        return error == EWOULDBLOCK ? error : ENOENT;
    }
    context_defer(ctx, release, own);
    if (error)
        context_warn(ctx,
                     "the file system of %s has no locks, so nothing keeps a second run out of it",
                     directory);
    return 0;
}

/* Creates the folder, proves that it can be written and keeps other runs out, until the context
 * ends. Folders that it created and that are still empty are then removed. */
static bool output_lock(context *ctx, const char *directory) {
    lock *own = context_allocate(ctx, 1, sizeof *own);
    own->path = context_format(ctx, "%s/.silt.lock", directory);
    int error = ENOENT;
    for (int attempt = 0; attempt < ATTEMPTS && error == ENOENT; attempt++)
        error = try_to_lock(ctx, directory, own);
    if (error == ENOTDIR)
        return REFUSE(
            ctx, "the output folder %s is a file, or lies in one; choose another with --output",
            directory);
    if (error == EWOULDBLOCK)
        return FAIL(ctx, "another run is writing to %s; choose another folder with --output",
                    directory);
    return !error ||
           FAIL(ctx, "cannot write to the output folder %s: %s; choose another with --output",
                directory, strerror(error));
}

#define STEP_NAME "silt_%06" PRId64 ".h5"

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
    return output_path(ctx, settings, context_format(ctx, STEP_NAME, step));
}

static void list_if_ours(context *ctx, const config *settings, const char *name,
                         earlier_file **list) {
    const char *path = output_path(ctx, settings, name), *suffix = after_step_name(name);
    const int64_t step = suffix ? strtoll(name + 5, NULL, 10) : -1;
    if (strncmp(name, CHECKPOINT_NAME, strlen(CHECKPOINT_NAME)) == 0)
        suffix = name + strlen(CHECKPOINT_NAME);
    if (strcmp(name, HISTORY_NAME) == 0 && !history_is_foreign(path))
        suffix = "";
    if (strcmp(name, HISTORY_NAME UNFINISHED) == 0)
        suffix = UNFINISHED;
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
    if (!folder)
        return FAIL(ctx, "cannot read the output folder %s: %s", directory, strerror(errno));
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

output_folder *output_open(context *ctx, const config *settings, output_mode mode) {
    output_folder *folder = context_allocate(ctx, 1, sizeof *folder);
    *folder = (output_folder){settings->output.directory, settings, mode, NULL};
    earlier_file *list = NULL;
    if (!ranks_agree(ctx, !ranks_leading() || (output_lock(ctx, settings->output.directory) &&
                                               find_replaceable(ctx, folder, &list))))
        return NULL;
    folder->replaced = mode == OUTPUT_RESUME ? NULL : list;
    return folder;
}

output_folder *output_open_spare(context *ctx) {
    char own[PATH_MAX] = "";
    snprintf(own, sizeof own, "%s/silt-XXXXXX", temporary_folder());
    const bool is_shared = !H5_IS_PARALLEL || ranks_on_machine().count == ranks_count();
    if (ranks_leading() && !(is_shared && mkdtemp(own)))
        context_stop(ctx, SILT_ERROR_SYSTEM, "there is no temporary folder");
    char *directory = ranks_gather(ctx, own, sizeof own);
    if (!directory)
        return NULL;
    context_defer(ctx, remove_if_empty, directory);
    output_folder *folder = context_allocate(ctx, 1, sizeof *folder);
    folder->directory = directory;
    return folder;
}

static bool flush_to_disk(const char *path) {
    const int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        return false;
    const bool flushed = fsync(descriptor) == 0;
    return close(descriptor) == 0 && flushed;
}

static bool remove_earlier(context *ctx, const char *path) {
    return unlink(path) == 0 || errno == ENOENT ||
           FAIL(ctx, "cannot remove the earlier %s: %s", path, strerror(errno));
}

/* A dead run's unfinished files go first, as they may be what fills the disk. */
static bool remove_unfinished(context *ctx, const earlier_file *list) {
    for (; list; list = list->next)
        if (list->unfinished && !remove_earlier(ctx, list->path))
            return false;
    return true;
}

/* What silt-post made of the earlier run must not pass for this one's, but is the user's to delete.
 */
static bool move_pictures_aside(context *ctx, const config *settings) {
    const char *pictures = output_path(ctx, settings, "post"), *aside = NULL;
    if (access(pictures, F_OK) != 0)
        return true;
    for (int number = 1; !aside || access(aside, F_OK) == 0; number++)
        aside = context_format(ctx, "%s-of-earlier-run-%d", pictures, number);
    return rename(pictures, aside) == 0 ||
           FAIL(ctx, "cannot move the earlier %s aside: %s", pictures, strerror(errno));
}

/* The checkpoint goes first and the new file comes last. Wherever a run dies, the folder then
 * neither resumes with files missing nor holds the files of two runs. */
static bool make_way(context *ctx, output_folder *folder, const char *file) {
    if (folder->replaced &&
        !(remove_earlier(ctx, output_path(ctx, folder->settings, CHECKPOINT_NAME)) &&
          move_pictures_aside(ctx, folder->settings)))
        return false;
    for (; folder->replaced; folder->replaced = folder->replaced->next) {
        const earlier_file *stale = folder->replaced;
        if (!stale->unfinished && strcmp(stale->path, file) != 0 &&
            !remove_earlier(ctx, stale->path))
            return false;
    }
    return true;
}

/* HDF5 keeps a file open that it failed to write, so removing alone would free no room. */
static void remove_if_there(void *path) {
    if (truncate(path, 0) == 0 || errno != ENOENT)
        unlink(path);
}

bool output_publish(context *ctx, output_folder *folder, const char *file, h5_filler *fill,
                    const void *contents) {
    if (!remove_unfinished(ctx, folder->replaced))
        return false;
    const struct cleanup *mark = ctx->cleanups;
    char *unfinished = context_format(ctx, "%s" UNFINISHED, file);
    if (ranks_leading())
        context_defer(ctx, remove_if_there, unfinished);
    errno = 0;
    const bool wrote = ranks_leading() || H5_IS_PARALLEL;
    const bool published =
        h5_write_file(ctx, unfinished, fill, contents) &&
        ranks_agree(ctx, !wrote || flush_to_disk(unfinished)) &&
        (!ranks_leading() || (make_way(ctx, folder, file) && rename(unfinished, file) == 0));
    const int error = errno;
    context_release_to(ctx, mark);
    if (!published)
        return FAIL(ctx, "cannot write %s: %s", file, error ? strerror(error) : "HDF5 failed");
    if (ranks_leading())
        flush_to_disk(folder->directory); /* which not every file system can */
    return true;
}

bool output_write(context *ctx, output_folder *folder, const snapshot *contents) {
    const char *file = context_format(ctx, "%s/" STEP_NAME, folder->directory, contents->step);
    return output_publish(ctx, folder, file, openpmd_write, contents);
}

bool output_rewind(context *ctx, const output_folder *folder, int64_t step) {
    earlier_file *list = NULL;
    if (ranks_leading() && !find_replaceable(ctx, folder, &list))
        return false;
    for (const earlier_file *file = list; file; file = file->next)
        if ((file->unfinished || file->step > step) && !remove_earlier(ctx, file->path))
            return false;
    return true;
}
