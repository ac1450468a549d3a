# shellcheck shell=bash
# What tools/toolchains does inside a root. Its argument is amd, cuda or nvcc.

source "$(dirname "$0")/common.sh"

options=(-G Ninja -DSILT_WERROR=ON)

require_linked() {
    [[ $(readelf --dynamic "$build_dir/silt") == *"[$1.so"* ]] || fail "silt is not linked to $1"
}

build_amd() {
    build "${options[@]}" -DSILT_GPU=amd -DSILT_GPU_ARCHITECTURES='gfx90a;gfx942;gfx1100'
    require_linked libhipfft
}

build_cuda() {
    export HIP_PLATFORM=nvidia CUDA_PATH=/usr/lib/nvidia-cuda-toolkit
    build "${options[@]}" -DSILT_GPU=nvidia -DSILT_GPU_ARCHITECTURES=90 -DSILT_HOST_FFT=OFF \
        -DCMAKE_CUDA_COMPILER=/usr/bin/hipcc
    grep --quiet '^SILT_HIP_HEADERS_WORK:.*=TRUE' "$build_dir/CMakeCache.txt" ||
        fail "HIP's own headers did not compile, so the build went without them"
    require_linked libcufft
    # Without cuFFT, the build needs nothing of this CUDA on the machine that it is taken to.
    build -DSILT_HOST_FFT=ON
}

build_nvcc() {
    build "${options[@]}" -DSILT_GPU=nvidia -DSILT_GPU_ARCHITECTURES='80;86' \
        -DCMAKE_CUDA_HOST_COMPILER=g++-13
    require_linked libcufft
}

"build_$1"

step "Running configs/beam.json and the quick tests on the CPU"
"$build_dir/silt" run configs/beam.json --backend cpu --output "$build_dir/output" --overwrite
SILT_TEST_QUICK=1 ctest --test-dir "$build_dir" --output-on-failure --no-tests=error \
    --tests-regex '^(library|library_exports|example_.*|fuzz_.*|amd_kernels_.*)$'

step "Versions"
dpkg-query --show cmake gcc hipcc 'clang-[0-9]*' libamdhip64-dev 'libhipfft-de[v]' \
    'nvidia-cuda-toolki[t]' libhdf5-dev 2>/dev/null | awk 'NF == 2' || true
