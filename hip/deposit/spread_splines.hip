// The other splines' float32 sums of float32 positions in 3-D.
#include "spread.h"

namespace silt {

TileKernel<Grid> spline_spread_kernel(const silt_rows &rows, int width) {
    return width == 1   ? fit_terms<SpreadKernels<SILT_FIXED_1, 1>, 4, 3, SILT_FLOAT32>(rows)
           : width == 3 ? fit_terms<SpreadKernels<SILT_FIXED_1, 3>, 4, 3, SILT_FLOAT32>(rows)
           : width == 4 ? fit_terms<SpreadKernels<SILT_FIXED_1, 4>, 4, 3, SILT_FLOAT32>(rows)
                        : nullptr;
}

} // namespace silt
