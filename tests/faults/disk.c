/* These take the place of the C library's functions, also for HDF5. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#undef _FORTIFY_SOURCE
#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VISIBLE __attribute__((visibility("default")))

enum { NEEDS_SPACE = 1, NEEDS_PERMISSION = 2 };

static DiskFault chosen;
static long countdown;
static bool unflushed;

void disk_fail_at(DiskFault fault, long number) {
    chosen = fault;
    countdown = number;
}

bool disk_has_failed(void) { return countdown < 0; }

static bool fails(int needs) {
    const bool exposed = chosen == KILLED || (chosen == DISK_FULL && needs & NEEDS_SPACE) ||
                         (chosen == FOLDER_DENIED && needs & NEEDS_PERMISSION);
    if (!exposed || countdown-- > 0)
        return false;
    if (chosen == KILLED)
        raise(SIGKILL);
    errno = chosen == DISK_FULL ? ENOSPC : EACCES;
    return true;
}

/* The folder that closes is the output folder, and not the temporary one. */
static int permission_for(const char *path) { return *path == '/' ? 0 : NEEDS_PERMISSION; }

static bool exists(const char *path) { return access(path, F_OK) == 0; }

VISIBLE int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (flags & O_CREAT && !exists(path) && fails(NEEDS_SPACE | permission_for(path)))
        return -1;
    return openat(AT_FDCWD, path, flags, mode);
}

VISIBLE int mkdir(const char *path, mode_t mode) {
    return !exists(path) && fails(NEEDS_SPACE | NEEDS_PERMISSION) ? -1
                                                                  : mkdirat(AT_FDCWD, path, mode);
}

/* The write that fills the disk gets half of its bytes there. */
VISIBLE ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
    const bool had_failed = disk_has_failed(), failed = fails(NEEDS_SPACE);
    unflushed = true;
    if (failed && (had_failed || bytes < 2))
        return -1;
    return pwrite64(descriptor, data, failed ? bytes / 2 : bytes, offset);
}

VISIBLE int ftruncate(int descriptor, off_t length) {
    return fails(0) ? -1 : ftruncate64(descriptor, length);
}

/* On a network, this is where a full disk shows. A test need not wait for the real one. */
VISIBLE int fsync(int descriptor) {
    (void)descriptor;
    unflushed = false;
    return fails(NEEDS_SPACE) ? -1 : 0;
}

VISIBLE int rename(const char *from, const char *to) {
    if (unflushed && chosen != NO_DISK_FAULT) {
        fprintf(stderr, "%s gets its name before it is on the disk\n", to);
        abort();
    }
    return fails(permission_for(to)) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

VISIBLE int flock(int descriptor, int operation) {
    if (chosen != NO_LOCKS)
        return (int)syscall(SYS_flock, descriptor, operation);
    errno = countdown-- % 2 ? ENOLCK : 524; /* the kernel's own ENOTSUPP */
    return -1;
}

VISIBLE int unlink(const char *path) {
    return exists(path) && fails(NEEDS_PERMISSION) ? -1 : unlinkat(AT_FDCWD, path, 0);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
