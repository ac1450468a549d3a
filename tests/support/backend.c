#include "backend.h"

#include "arena.h"
#include "expect.h"

#include <string.h>

const Backend BACKENDS[BACKEND_KINDS] = {
    [CPU] = {"CPU", SILT_BACKEND_CPU, SILT_HOST},
    [GPU] = {"GPU", SILT_BACKEND_GPU, SILT_DEVICE},
    [GPU_FROM_HOST] = {"GPU with host arrays", SILT_BACKEND_GPU, SILT_HOST},
};

bool gpu_present(void) {
    static int devices = -1;
    if (devices < 0) {
        silt_report report = SILT_REPORT();
        devices = silt_device_count(&report);
        REQUIRE(devices > 0 || !switched_on("SILT_REQUIRE_GPU"),
                "SILT_REQUIRE_GPU is set, but there is no GPU: %s", report.message);
    }
    return devices > 0;
}

const Backend *gpu_or_skip(void) {
    if (!gpu_present()) {
        cr_skip_test("no GPU");
    }
    return &BACKENDS[GPU];
}

const Backend *backends_end(bool with_host_arrays) {
    if (!gpu_present()) {
        return &BACKENDS[CPU] + 1;
    }
    return &BACKENDS[with_host_arrays ? GPU_FROM_HOST : GPU] + 1;
}

silt_options options_for(const Backend *backend) {
    return SILT_OPTIONS(.backend = backend->backend, .memory = backend->memory);
}

void *backend_allocate(const Backend *backend, size_t bytes) {
    return backend->memory == SILT_DEVICE ? arena_device(bytes) : arena_host(bytes);
}

void backend_copy(const Backend *backend, void *to, const void *from, size_t bytes) {
    if (backend->memory == SILT_HOST) {
        memcpy(to, from, bytes);
        return;
    }
    silt_report report = SILT_REPORT();
    require_ok(silt_device_copy(to, from, bytes, &report), &report);
}
