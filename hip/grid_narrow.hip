// The specialised kernels of float32 sums.
#include "grid_kernel.h"

namespace silt {

TileKernel narrow_grid_kernel(const silt_job &job) {
    const int width = job.geometry.width;
    if (job.kind == SILT_SUM_32)
        return width == 2 ? grid_kernel<SILT_ANY_GRID, SILT_SUM_32, 2> : nullptr;
    if (silt_form_of(&job) == SILT_PLAIN_PLANE && width == 2 && !job.geometry.es)
        return grid_kernel<SILT_PLAIN_PLANE, SILT_FIXED_1, 2>;
    switch (width) {
    case 1:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 1>;
    case 2:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 2>;
    case 3:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 3>;
    case 4:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 4>;
    case 5:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 5>;
    case 6:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 6>;
    case 7:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 7>;
    default:
        return grid_kernel<SILT_ANY_GRID, SILT_FIXED_1, 8>;
    }
}

} // namespace silt
