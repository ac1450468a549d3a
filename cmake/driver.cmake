# The silt program. It reaches the library through silt.h and deposit/part.h,
# and the time step through pic.h.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE csv.h REQUIRED)

file(GLOB driver_sources CONFIGURE_DEPENDS src/app/h5.c src/app/config/*.c
     src/app/expr/*.c src/app/sources/*.c src/app/output/*.c src/app/run/*.c)
add_library(silt_driver STATIC ${driver_sources})
target_include_directories(silt_driver PUBLIC src PRIVATE hip)
target_include_directories(silt_driver SYSTEM PUBLIC ${HDF5_C_INCLUDE_DIRS} ${CSV_INCLUDE})
target_compile_definitions(silt_driver PUBLIC $<$<COMPILE_LANGUAGE:C>:_DEFAULT_SOURCE>)
target_link_libraries(silt_driver PUBLIC silt_pic silt::static PkgConfig::CJSON ${HDF5_C_LIBRARIES}
                                         ${CSV_LIBRARY} ZLIB::ZLIB OpenMP::OpenMP_C Threads::Threads m)
if(NOT SILT_PLATFORM STREQUAL "none")
  silt_gpu_sources(silt_driver hip/app/rows.hip)
  target_compile_definitions(silt_driver PRIVATE SILT_HAS_GPU)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/bench.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS src/app/cli/*.c)
add_executable(silt ${cli_sources})
target_link_libraries(silt PRIVATE silt_driver silt_bench)
