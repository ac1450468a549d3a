// The other splines' float32 sums of float32 positions in 2-D and 3-D.
#include "spread.h"

namespace silt {

template <int Width> static TileKernel<Grid> kernel_of(const silt_rows &rows) {
    using Kernels = SpreadKernels<SILT_FIXED_1, Width>;
    return either(fit_terms<Kernels, 4, 3, SILT_FLOAT32>(rows),
                  fit_terms_if_wanted<Kernels, 2>(rows));
}

TileKernel<Grid> spline_spread_kernel(const silt_rows &rows, int width) {
    return width == 1   ? kernel_of<1>(rows)
           : width == 3 ? kernel_of<3>(rows)
           : width == 4 ? kernel_of<4>(rows)
                        : nullptr;
}

} // namespace silt
