/* Runs the program with the fault that SILT_FAULT names, at the call that SILT_FAULT_AT counts. */
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/names.h"
#include "disk.h"
#include "memory.h"
#include "statuses.h"

/* Lets a folder's permissions bind root too. */
static void obey_permissions(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capget, &header, sets) != 0)
        abort();
    sets[0].effective &= ~(1U << CAP_DAC_OVERRIDE);
    if (syscall(SYS_capset, &header, sets) != 0)
        abort();
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap dictates the names. */
int __real_main(int argc, char **argv);

int __wrap_main(int argc, char **argv) {
    const char *fault = getenv("SILT_FAULT"), *at = getenv("SILT_FAULT_AT");
    if (!fault || !at)
        abort();
    const long number = strtol(at, NULL, 10);
    obey_permissions();
    disk_fail_at((DiskFault)(name_index(fault, NAMES("kill", "full", "deny", "locks")) + 1),
                 number);
    memory_fail_at((MemoryKind)(name_index(fault, NAMES("cpu memory", "gpu memory")) + 1), number);
    const int status = __real_main(argc, argv);
    if (memory_leaks() > 0)
        return MEMORY_LEAKED;
    return status != 0 || disk_has_failed() || memory_has_failed() ? status : FAULT_NOT_REACHED;
}
/* NOLINTEND(bugprone-reserved-identifier) */
