// Linear sums whose records are known: they are bound by reading, so each layout has its kernel.
#include "spread.h"

namespace silt {

TileKernel<Grid> linear_spread_kernel(const silt_rows &rows, silt_kind kind) {
    using Narrow = SpreadKernels<SILT_FIXED_1, 2>;
    if (kind == SILT_FIXED_2)
        return first_fit<SpreadKernels<SILT_FIXED_2, 2>, Layout<8, 3, SILT_FLOAT64, 0>,
                         Layout<8, 3, SILT_FLOAT64, 1>, Layout<8, 3, SILT_FLOAT64, 3>>(rows);
    return either(fit_terms<Narrow, 4, 3, SILT_FLOAT32>(rows),
                  fit_terms<Narrow, 4, 2, SILT_FLOAT32>(rows), fit_terms_if_wanted<Narrow, 1>(rows),
                  fit_terms<Narrow, 8, 3, SILT_FLOAT32>(rows));
}

} // namespace silt
