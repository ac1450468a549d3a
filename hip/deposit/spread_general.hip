// All else on a grid: float64 and floating-point sums, counts, extremes, and tiles in global
// memory.
#include "spread.h"

namespace silt {

TileKernel<Grid> general_spread_kernel(silt_kind kind, int width) {
    switch (kind) {
    case SILT_FIXED_1:
        return spread_kernel<Float32Rows, SILT_FIXED_1, ANY>;
    case SILT_FIXED_2:
        return width == 2   ? spread_kernel<AnyRows, SILT_FIXED_2, 2>
               : width == 3 ? spread_kernel<AnyRows, SILT_FIXED_2, 3>
               : width == 4 ? spread_kernel<AnyRows, SILT_FIXED_2, 4>
                            : spread_kernel<AnyRows, SILT_FIXED_2, ANY>;
    case SILT_SUM_32:
        return width == 2 ? spread_kernel<Float32Rows, SILT_SUM_32, 2>
                          : spread_kernel<Float32Rows, SILT_SUM_32, ANY>;
    case SILT_SUM_64:
        return spread_kernel<AnyRows, SILT_SUM_64, ANY>;
    case SILT_COUNTER:
        return spread_kernel<Layout<ANY, ANY, SILT_FLOAT32, 0>, SILT_COUNTER, 1>;
    default:
        return spread_kernel<AnyRows, SILT_EXTREME, 1>;
    }
}

} // namespace silt
