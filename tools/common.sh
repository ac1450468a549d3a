# shellcheck shell=bash
# Shared by the scripts beside this file. They run from the top of the source tree.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=${SILT_BUILD_DIR:-build}
jobs=${SILT_JOBS:-$(nproc)}
# shellcheck disable=SC2034 # the scripts use it
build_packages=(build-essential cmake pkg-config libhdf5-dev libcjson-dev libcsv-dev
    librandom123-dev libfftw3-dev zlib1g-dev)

step() { printf '\n== %s\n' "$*"; }

fail() {
    echo "$0: $*" >&2
    exit 1
}

# Answers --help with the comment at the top of the calling script.
offer_help() {
    if [[ ${1:-} == --help || ${1:-} == -h ]]; then
        sed -n '2,/^$/s/^# \{0,1\}//p' "tools/$(basename "$0")"
        exit 0
    fi
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        fail "there is no sudo; as root, run: $*"
    fi
}

install_packages() {
    if [[ ${SILT_INSTALL:-1} == 0 ]]; then
        return
    fi
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here; going on as if this system had: $*"
        return
    fi
    local package missing=()
    for package in "$@"; do
        if [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) != \
            installed* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} > 0)); then
        step "Installing ${missing[*]}"
        # One stale repository fails the update, though the packages may come from the others.
        as_root apt-get update -qq || echo "apt-get update failed; trying the install anyway"
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
}

install_hipcc() {
    if ! command -v hipcc >/dev/null && [[ ! -x ${ROCM_PATH:-/opt/rocm}/bin/hipcc ]]; then
        install_packages hipcc libamdhip64-dev rocm-device-libs
    fi
}

install_mpi() {
    command -v mpicc >/dev/null || install_packages libopenmpi-dev openmpi-bin libfftw3-mpi-dev
}

# Makes .venv hold what the given requirements file lists.
install_python_packages() {
    if [[ ${SILT_INSTALL:-1} == 0 ]]; then
        return
    fi
    install_packages python3 python3-venv ca-certificates
    if [[ ! -x .venv/bin/pip ]]; then
        python3 -m venv .venv
    fi
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
        --requirement "$1"
}

# From here on, build folders at the top of the tree share the objects that have the same flags.
share_objects() {
    install_packages ccache
    if command -v ccache >/dev/null; then
        export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
        export CCACHE_DIR=${CCACHE_DIR:-$PWD/build-ccache} CCACHE_BASEDIR=$PWD CCACHE_DEPEND=1
        export CC=${CC:-cc} # pip would otherwise call the same compiler by another name
    fi
}

files_changed_since() {
    git diff --name-only "$1" && git ls-files --others --exclude-standard
}

# Takes a file a line. A typed header includes itself, which is left out.
includers_of() {
    xargs --delimiter='\n' -n1 basename <<<"$1" | sed 's|.*|["/<]&[">]|' |
        git grep --files-with-matches --untracked -f - -- '*.[ch]' '*.hip' '*.cpp' |
        grep -vxF "$1" || true
}

run_python() {
    if [[ -x .venv/bin/python ]]; then
        .venv/bin/python "$@"
    else
        python3 "$@"
    fi
}

# Takes CMake options.
build() {
    step "Building in $build_dir"
    cmake -S . -B "$build_dir" "$@"
    # Huge pages spare the compilers half of their time in the system.
    GLIBC_TUNABLES=glibc.malloc.hugetlb=1 \
        cmake --build "$build_dir" --parallel "$jobs" --target "${build_target:-all}"
}

# Runs the kernels' tests and some configs on the GPU, each under the given command.
run_kernels() {
    "$@" "$build_dir/tests/silt_tests"
    "$@" "$build_dir/tests/physics/silt_physics_tests" --filter '!(*examples/*)'
    # compute-sanitizer does not follow the program when a test starts it, so it is run directly.
    local config run=("$build_dir/silt" run --backend gpu --output "$build_dir/output" --overwrite)
    for config in beam float_atomics phase_space visibilities vortex from_openpmd snaking_beam; do
        "$@" "${run[@]}" --quiet "configs/$config.json"
    done
    for config in crossing_beams two_stream; do
        "$@" "${run[@]}" --quiet "configs/$config.json" --set time.steps=3
    done
}
