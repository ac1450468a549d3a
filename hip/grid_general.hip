// The kernels for every sum that has no specialised one.
#include "grid_kernel.h"

namespace silt {

TileKernel general_grid_kernel(const silt_job &job) {
    switch (job.kind) {
    case SILT_FIXED_1:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 0>;
    case SILT_FIXED_2:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_2, 0>;
    case SILT_PEAK:
        return grid_kernel<SILT_ANY_GRID, SILT_PEAK, 0>;
    case SILT_RELATIVE_2:
        return grid_kernel<SILT_ANY_GRID, SILT_RELATIVE_2, 0>;
    case SILT_SUM_32:
        return grid_kernel<SILT_ANY_GRID, SILT_SUM_32, 0>;
    default:
        return grid_kernel<SILT_ANY_GRID, SILT_SUM_64, 0>;
    }
}

} // namespace silt
