// The parts of the simulation's GPU engine.
#ifndef SILT_HIP_PIC_PIC_GPU_H
#define SILT_HIP_PIC_PIC_GPU_H

#include "block.h"
#include "pic/engine.h"

namespace silt {

constexpr int SWEEP_BLOCK = 256;

using SweepKernel = void (*)(pic_mesh, pic_store, pic_sweep);
SweepKernel narrow_sweep_kernel(const pic_mesh &mesh, const pic_sweep &sweep);
SweepKernel wide_sweep_kernel(const pic_mesh &mesh);

const pic_transformer *gpu_transformer(); // NULL in a build without hipFFT

} // namespace silt

#endif
