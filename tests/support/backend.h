/* The back ends of this machine. SILT_REQUIRE_GPU=1 makes a missing GPU a failure. */
#ifndef SILT_TESTS_BACKEND_H
#define SILT_TESTS_BACKEND_H

#include <silt.h>
#include <stdbool.h>

typedef struct Backend {
    const char *name;
    silt_backend backend;
    silt_memory memory;
} Backend;

/* In this order, so that a prefix is what a machine or a test can use. */
enum { CPU, GPU, GPU_FROM_HOST, BACKEND_KINDS };
extern const Backend BACKENDS[BACKEND_KINDS];

bool gpu_present(void);

/* Skips the test where there is no GPU. */
const Backend *gpu_or_skip(void);

const Backend *backends_end(bool with_host_arrays);

/* The CPU, then the GPU with device arrays; the second form adds the GPU with host arrays. */
#define FOR_BACKENDS(b) for (const Backend *(b) = BACKENDS; (b) != backends_end(false); (b)++)
#define FOR_ALL_BACKENDS(b) for (const Backend *(b) = BACKENDS; (b) != backends_end(true); (b)++)

silt_options options_for(const Backend *backend);

void *backend_allocate(const Backend *backend, size_t bytes); /* from the arena */
void backend_copy(const Backend *backend, void *to, const void *from, size_t bytes);

#endif
