/* Queues deposits of device arrays, and collects their report later. */
#include "example.h"

enum { NO_GPU = 77, CALLS = 10 };

static void *on_device(const void *host, size_t bytes) {
    void *device = NULL;
    silt_report report = SILT_REPORT();
    succeed(silt_device_allocate(bytes, &device, &report), &report);
    succeed(silt_device_copy(device, host, bytes, &report), &report);
    return device;
}

int main(void) {
    silt_report report = SILT_REPORT();
    if (silt_device_count(&report) == 0) {
        printf("skipped: %s\n", report.message);
        return NO_GPU;
    }
    const float positions[] = {0.5F, 1, 99};
    float field[4] = {0};

    const silt_grid grid = SILT_GRID(.dimensions = 1, .axes = {{3, 0, 3, SILT_OPEN, SILT_NODE}});
    const silt_particles particles =
        SILT_PARTICLES(.count = 3, .positions = {.data = on_device(positions, sizeof positions)});
    const silt_array result = {.data = on_device(field, sizeof field)};
    /* Set `.stream` to run on a stream of your own. */
    silt_options options = SILT_OPTIONS(.memory = SILT_DEVICE, .asynchronous = 1, .add = 1);
    succeed(silt_workspace_create(&options.workspace, &report), &report);

    for (int call = 0; call < CALLS; call++) {
        succeed(silt_deposit(&grid, &particles, &result, &options, &report), &report);
    }
    succeed(silt_workspace_wait(options.workspace, &report), &report);
    expect("particles outside, in all calls", (double)report.outside, CALLS, 0);

    succeed(silt_device_copy(field, result.data, sizeof field, &report), &report);
    expect("node 1", field[1], 1.5 * CALLS, 0);

    silt_workspace_destroy(options.workspace);
    silt_device_free(particles.positions.data);
    silt_device_free(result.data);
    return 0;
}
