// The float64 sweeps.
#include "sweep_kernel.h"

namespace silt {

SweepKernel wide_sweep_kernel(const pic_mesh &mesh) {
    return general_sweep_kernel<pic_particle_f64>(mesh.width);
}

} // namespace silt
