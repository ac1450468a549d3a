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
  file(GLOB looping CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/pic/fields/*.c
       src/pic/domain/*.c)
  set(loops pic/loops.h pic/particles/inject.c pic/particles/moments.c pic/measures.c ${looping})
  list(TRANSFORM loops REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" loops ${loops})
  file(CONFIGURE OUTPUT pic_loops.hip CONTENT "${loops}")
  silt_gpu_sources(silt_pic ${pic_kernels} ${PROJECT_BINARY_DIR}/pic_loops.hip)
  target_compile_definitions(silt_pic PRIVATE SILT_HAS_GPU)
  target_link_libraries(silt_pic PRIVATE ${SILT_GPU_FFT})
endif()

# FFTW's MPI library must be for the same MPI, and a system often has it for only one. Open MPI's
# handles are symbols, which tells it from the others.
find_library(FFTW_MPI_LIBRARY fftw3_mpi)
if(SILT_HAS_MPI AND FFTW_MPI_LIBRARY)
  foreach(which FFTW_MPI_LIBRARY MPI_C_LIBRARIES)
    list(GET ${which} 0 library)
    file(STRINGS ${library} names LIMIT_COUNT 1 REGEX ompi_mpi_)
    list(LENGTH names ${which}_is_open)
  endforeach()
endif()
if(DEFINED FFTW_MPI_LIBRARY_is_open AND FFTW_MPI_LIBRARY_is_open EQUAL MPI_C_LIBRARIES_is_open)
  set_property(SOURCE src/pic/fields/fft.c APPEND PROPERTY COMPILE_DEFINITIONS SILT_HAS_FFTW_MPI)
  set_property(SOURCE src/pic/fields/fft.c APPEND PROPERTY INCLUDE_DIRECTORIES ${MPI_C_INCLUDE_DIRS})
  target_link_libraries(silt_pic PRIVATE ${FFTW_MPI_LIBRARY} ${FFTW_LIBRARY} ${MPI_C_LIBRARIES})
elseif(SILT_HAS_MPI)
  message(STATUS "FFTW's library for this MPI was not found, so each rank will solve a whole grid")
endif()
