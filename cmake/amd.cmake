# hipcc is called directly: CMake's HIP language does not find the ROCm that distributions ship.

if(NOT SILT_HIPCC)
  message(FATAL_ERROR "hipcc was not found; put it on PATH or use -DSILT_GPU=none")
endif()
find_library(SILT_HIP_RUNTIME amdhip64 HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES lib
             REQUIRED)

set(architectures ${SILT_GPU_ARCHITECTURES})
if(NOT architectures)
  get_filename_component(rocm_programs ${SILT_HIPCC} DIRECTORY)
  execute_process(COMMAND ${rocm_programs}/rocm_agent_enumerator OUTPUT_VARIABLE found ERROR_QUIET)
  string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" architectures "${found}")
  list(REMOVE_DUPLICATES architectures)
endif()
if(NOT architectures)
  set(architectures gfx90a)
endif()
list(TRANSFORM architectures PREPEND --offload-arch=)
list(TRANSFORM SILT_GPU_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)

set(SILT_HIP_FLAGS ${architectures} ${includes} -std=c++17 -O3 -fPIC -fvisibility=hidden -Wall
                   -Wextra -Wno-unused-command-line-argument -Wno-pass-failed -ffp-contract=off
                   -fno-gpu-flush-denormals-to-zero
                   -mllvm -simplifycfg-sink-common=false # merging branches moves structs to scratch
                   -include hip/hip_runtime.h) # before any header that calls memcpy on the device
if(SILT_WERROR)
  list(APPEND SILT_HIP_FLAGS -Werror)
endif()

find_library(SILT_HIPFFT hipfft HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES lib)
if(SILT_HIPFFT AND NOT SILT_HOST_FFT)
  set(SILT_GPU_FFT ${SILT_HIPFFT})
  list(APPEND SILT_HIP_FLAGS -DSILT_FOUND_HIPFFT)
elseif(SILT_DRIVER AND NOT SILT_HOST_FFT)
  message(STATUS "hipFFT was not found, so Poisson's equation will be solved on the host")
endif()

set(SILT_AMD_ONLY "" CACHE STRING
    "For checks without a card: only the files that match this get machine code for the GPU")
mark_as_advanced(SILT_AMD_ONLY)

function(silt_gpu_sources target)
  foreach(source ${ARGN})
    get_filename_component(path ${source} ABSOLUTE)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
    string(MAKE_C_IDENTIFIER ${target}/${name} object)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${object}.o)
    set(flags ${SILT_HIP_FLAGS})
    if(SILT_AMD_ONLY AND NOT name MATCHES "${SILT_AMD_ONLY}")
      list(APPEND flags --cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang /dev/null)
    endif()
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${SILT_HIPCC} ${flags} -MD -MF
              ${object}.d -x hip -c ${path} -o ${object}
      DEPENDS ${path}
      DEPFILE ${object}.d
      COMMENT "Building HIP object ${name}"
      VERBATIM)
    target_sources(${target} PRIVATE ${object})
  endforeach()
  target_link_libraries(${target} PRIVATE ${SILT_HIP_RUNTIME} stdc++)
endfunction()
