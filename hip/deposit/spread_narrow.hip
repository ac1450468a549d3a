// Float32 sums of any layout, dimensions and shape.
#include "spread.h"

namespace silt {

TileKernel<Grid> narrow_spread_kernel(int width) {
    static const TileKernel<Grid> by_width[SILT_MAX_WIDTH] = {
        spread_kernel<Float32Rows, SILT_FIXED_1, 1>, spread_kernel<Float32Rows, SILT_FIXED_1, 2>,
        spread_kernel<Float32Rows, SILT_FIXED_1, 3>, spread_kernel<Float32Rows, SILT_FIXED_1, 4>,
        spread_kernel<Float32Rows, SILT_FIXED_1, 5>, spread_kernel<Float32Rows, SILT_FIXED_1, 6>,
        spread_kernel<Float32Rows, SILT_FIXED_1, 7>, spread_kernel<Float32Rows, SILT_FIXED_1, 8>};
    return by_width[width - 1];
}

} // namespace silt
