// The specialised kernels with float64 arithmetic, and those that need no shape.
#include "grid_kernel.h"

namespace silt {
namespace {

template <silt_kind Kind> TileKernel by_width(int width) {
    return width == 2   ? grid_kernel<SILT_ANY_GRID, Kind, 2>
           : width == 3 ? grid_kernel<SILT_ANY_GRID, Kind, 3>
           : width == 4 ? grid_kernel<SILT_ANY_GRID, Kind, 4>
                        : nullptr;
}

} // namespace

TileKernel wide_grid_kernel(const silt_job &job) {
    const int width = job.geometry.width;
    switch (job.kind) {
    case SILT_FIXED_2:
        return by_width<SILT_FIXED_2>(width);
    case SILT_PEAK:
        return width == 2 ? grid_kernel<SILT_ANY_GRID, SILT_PEAK, 2> : nullptr;
    case SILT_RELATIVE_2:
        return width == 2 ? grid_kernel<SILT_ANY_GRID, SILT_RELATIVE_2, 2> : nullptr;
    case SILT_COUNTER:
        return grid_kernel<SILT_ANY_GRID, SILT_COUNTER, 1>;
    case SILT_EXTREME:
        return grid_kernel<SILT_ANY_GRID, SILT_EXTREME, 1>;
    default:
        return nullptr;
    }
}

} // namespace silt
