// Atomics on 3-vectors in a kernel of your own. silt_atomic.h needs no library.
#include "vendor.h" // in your code: <hip/hip_runtime.h>

#include <silt_atomic.h>

#include "example.h"

constexpr int NO_GPU = 77;
constexpr int PARTICLES = 1000;
constexpr int CELLS = 4;

struct Totals {
    float3 momentum[CELLS];
    float3 fastest;
};

__global__ void tally(Totals *totals) {
    const unsigned particle = blockIdx.x * blockDim.x + threadIdx.x;
    if (particle < PARTICLES) {
        const float3 velocity = make_float3(1, -2, static_cast<float>(particle));
        silt_atomic_add(&totals->momentum[particle % CELLS], velocity);
        silt_atomic_max(&totals->fastest, velocity);
    }
}

int main() {
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
        printf("skipped: no GPU\n");
        return NO_GPU;
    }
    Totals *totals = nullptr;
    if (hipMallocManaged(reinterpret_cast<void **>(&totals), sizeof *totals) != hipSuccess) {
        return EXIT_FAILURE;
    }
    *totals = {};
    totals->fastest = make_float3(NAN, NAN, NAN); // empty

    tally<<<(PARTICLES + 255) / 256, 256>>>(totals);
    if (hipDeviceSynchronize() != hipSuccess) {
        return EXIT_FAILURE;
    }
    expect("y momentum in cell 3", totals->momentum[3].y, -2.0 * PARTICLES / CELLS, 0);
    expect("greatest y velocity", totals->fastest.y, -2, 0);
    expect("greatest z velocity", totals->fastest.z, PARTICLES - 1, 0);
    return hipFree(totals) == hipSuccess ? EXIT_SUCCESS : EXIT_FAILURE;
}
