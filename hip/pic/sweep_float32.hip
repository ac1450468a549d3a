// The float32 sweeps. The two precisions compile side by side.
#include "sweep_kernel.h"

silt::SweepKernel silt::float32_sweep_kernel(const pic_mesh &mesh) {
    return sweep_kernel_for<pic_particle_f32>(mesh);
}
