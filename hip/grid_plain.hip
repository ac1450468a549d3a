// The kernels of the commonest deposits. The files of grid kernels compile side by side.
#include "grid_kernel.h"

namespace silt {
namespace {

template <int Width> TileKernel by_components(int components) {
    return components == 1   ? grid_kernel<SILT_PLAIN_GRID, SILT_FIXED_1, Width, 1>
           : components == 2 ? grid_kernel<SILT_PLAIN_GRID, SILT_FIXED_1, Width, 2>
                             : grid_kernel<SILT_PLAIN_GRID, SILT_FIXED_1, Width, 3>;
}

} // namespace

TileKernel plain_grid_kernel(const silt_job &job) {
    const int width = job.geometry.width, components = job.rows.components;
    return width == 2   ? by_components<2>(components)
           : width == 3 ? by_components<3>(components)
                        : by_components<4>(components);
}

} // namespace silt
