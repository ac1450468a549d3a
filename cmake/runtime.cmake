# The part of the runtime that libsilt does not need: a run's context, device and ranks. MPI is used
# where it is found, and only here.

set(SILT_MPI auto CACHE STRING "Use MPI: auto, ON or OFF")
if(SILT_MPI STREQUAL "auto")
  find_package(MPI 3.0 COMPONENTS C)
elseif(SILT_MPI)
  find_package(MPI 3.0 REQUIRED COMPONENTS C)
endif()
option(HDF5_PREFER_PARALLEL "Take parallel HDF5 where both kinds are installed" ${MPI_C_FOUND})
# CMake stops for want of this where h5cc gives the library another name, as Debian's does for HDF5 2.
set(HDF5_C_LIBRARY "")
find_package(HDF5 1.10.2 REQUIRED COMPONENTS C)
if(HDF5_IS_PARALLEL) # whose headers include mpi.h
  find_package(MPI REQUIRED COMPONENTS C)
  list(APPEND HDF5_C_INCLUDE_DIRS ${MPI_C_INCLUDE_DIRS})
  list(APPEND HDF5_C_LIBRARIES ${MPI_C_LIBRARIES})
endif()

add_library(silt_runtime STATIC src/runtime/context.c src/runtime/device.c src/runtime/mpi.c
                                src/runtime/names.c src/runtime/partition.c src/runtime/ranks.c)
target_include_directories(silt_runtime PUBLIC src)
target_compile_definitions(silt_runtime PRIVATE _GNU_SOURCE)
target_link_libraries(silt_runtime PUBLIC silt::static PRIVATE OpenMP::OpenMP_C m)
if(SILT_MPI AND MPI_C_FOUND)
  set(SILT_HAS_MPI ON)
  string(TOUPPER ${SILT_PLATFORM} vendor)
  target_compile_definitions(silt_runtime PRIVATE SILT_HAS_MPI SILT_MPI_${vendor})
  target_include_directories(silt_runtime SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
  target_link_libraries(silt_runtime PRIVATE ${HDF5_C_LIBRARIES} ${MPI_C_LIBRARIES})
endif()
