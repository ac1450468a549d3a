# The CPU's hot loops are compiled once for each set of vector instructions, and chosen at run time.

set(SILT_CPU_VERSIONS base)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND SILT_CPU_VERSIONS avx2 avx512)
  if(SILT_SANITIZE AND EXISTS /proc/cpuinfo) # a version that never runs would show nothing
    file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512f LIMIT_COUNT 1)
    if(NOT has_avx512)
      list(REMOVE_ITEM SILT_CPU_VERSIONS avx512)
      add_compile_definitions(SILT_LACKS_AVX512)
    endif()
  endif()
  # Few of these processors lack AVX2, so the version for them is only kept quick to compile.
  set(SILT_CPU_FLAGS_base -Og)
endif()
set(SILT_CPU_FLAGS_avx2 -mavx2 -mfma)
set(SILT_CPU_FLAGS_avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
                          -mprefer-vector-width=512)

function(silt_cpu_objects target name version)
  string(REPLACE avx512 avx2 scalar_version ${version})
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                             ${PROJECT_SOURCE_DIR}/src/include)
  target_compile_definitions(${name} PRIVATE SILT_CPU_VERSION=${version}
                                             SILT_CPU_SCALAR_VERSION=${scalar_version})
  # Batches are whole vectors but for the last, so vector code for a loop's tail is only bulk.
  # clang-tidy reads GCC's command line too, and has no use for that parameter.
  target_compile_options(
    ${name} PRIVATE -fopenmp-simd ${SILT_CPU_FLAGS_${version}} -Wno-unused-command-line-argument
                    $<$<C_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>
                    $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

# Takes the folders of the vector and of the scalar loops.
function(silt_cpu_sources target vector_folder scalar_folder)
  file(GLOB vector_sources CONFIGURE_DEPENDS ${vector_folder}/*.c)
  file(GLOB scalar_sources CONFIGURE_DEPENDS ${scalar_folder}/*.c)
  foreach(version ${SILT_CPU_VERSIONS})
    set(vector ${target}_vector_${version})
    silt_cpu_objects(${target} ${vector} ${version} ${vector_sources})
    if(NOT version STREQUAL avx512)
      set(scalar ${target}_scalar_${version})
      silt_cpu_objects(${target} ${scalar} ${version} ${scalar_sources})
    endif()
  endforeach()
  # Checkers and editors see each file once, in its widest version.
  set_target_properties(${vector} ${scalar} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
endfunction()
