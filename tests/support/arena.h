/* Host and device memory that is freed together, so that a loop over cases needs no clean-up. */
#ifndef SILT_TESTS_ARENA_H
#define SILT_TESTS_ARENA_H

#include <stddef.h>

void *arena_host(size_t bytes); /* zeroed */
void *arena_device(size_t bytes);

/* arena_release frees what was allocated since the mark. */
size_t arena_mark(void);
void arena_release(size_t mark);
void arena_clear(void);

#endif
