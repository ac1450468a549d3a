# The time step. It is no part of libsilt, which needs no FFT.

find_path(FFTW_INCLUDE fftw3.h REQUIRED)
find_library(FFTW_LIBRARY fftw3 REQUIRED)
find_path(RANDOM123_INCLUDE Random123/philox.h REQUIRED)

file(GLOB pic_sources CONFIGURE_DEPENDS src/pic/*.c src/pic/*/*.c)
add_library(silt_pic STATIC ${pic_sources})
target_include_directories(silt_pic PUBLIC src PRIVATE ${FFTW_INCLUDE})
target_include_directories(silt_pic SYSTEM PUBLIC ${RANDOM123_INCLUDE})
target_link_libraries(silt_pic PUBLIC silt::static silt_runtime
                               PRIVATE OpenMP::OpenMP_C ${FFTW_LIBRARY} m)
silt_cpu_sources(silt_pic src/pic/cpu/loops src/pic/cpu/scalar)
if(NOT SILT_PLATFORM STREQUAL "none")
  file(GLOB pic_kernels CONFIGURE_DEPENDS hip/pic/*.hip)
  # The files that have PIC_LOOPs are compiled a second time, together, for their kernels.
  # migration.hip has the store's and the walls'.
  file(GLOB looping CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/pic/fields/*.c)
  set(loops pic/loops.h pic/particles/inject.c pic/particles/moments.c pic/measures.c ${looping})
  list(TRANSFORM loops REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" loops ${loops})
  file(CONFIGURE OUTPUT pic_loops.hip CONTENT "${loops}")
  silt_gpu_sources(silt_pic ${pic_kernels} ${PROJECT_BINARY_DIR}/pic_loops.hip)
  target_compile_definitions(silt_pic PRIVATE SILT_HAS_GPU)
  target_link_libraries(silt_pic PRIVATE ${SILT_GPU_FFT})
endif()
