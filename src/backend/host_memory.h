/* Large arrays on the host, for the library and the program alike. It needs _DEFAULT_SOURCE. */
#ifndef SILT_BACKEND_HOST_MEMORY_H
#define SILT_BACKEND_HOST_MEMORY_H

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    SILT_HOST_ALIGNMENT = 64,
    SILT_HUGE_PAGE = 2 << 20,
    SILT_LEAST_HUGE_BYTES = 2 * SILT_HUGE_PAGE
};

/* NULL if there is no memory. free() releases it. */
static inline void *silt_host_allocate(size_t bytes) {
    const bool huge = bytes >= SILT_LEAST_HUGE_BYTES;
    void *memory;
    if (posix_memalign(&memory, huge ? SILT_HUGE_PAGE : SILT_HOST_ALIGNMENT, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    /* Faulting in small pages would take longer than the deposit. It is only advice. */
    if (huge)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

#endif
