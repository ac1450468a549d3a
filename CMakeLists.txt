cmake_minimum_required(VERSION 3.22)

file(STRINGS src/include/silt.h version_line REGEX "define SILT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(silt VERSION ${version} LANGUAGES C)

option(SILT_DRIVER "Build the silt program; OFF builds the library alone" ON)
option(SILT_TESTS "Build the tests, with the driver, where Criterion is found" ON)
option(SILT_WERROR "Treat warnings as errors" OFF)
option(SILT_SANITIZE "Build host code with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction would make the bits depend on the compiler and the back end.
set(SILT_C_FLAGS -Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno
                 -fno-trapping-math)
# The hot loops are specialised by hand; -O3 would only take twice as long to compile them.
set(optimisation "-O2 -ftree-vectorize")
if(SILT_WERROR)
  list(APPEND SILT_C_FLAGS -Werror)
endif()
if(SILT_SANITIZE)
  set(sanitizers -fsanitize=address -fsanitize=undefined -fsanitize=float-cast-overflow
                 -fno-sanitize-recover=all)
  list(APPEND SILT_C_FLAGS ${sanitizers} -fno-omit-frame-pointer)
  add_link_options("$<HOST_LINK:${sanitizers}>")
  # A program that could lie anywhere would start by relocating 400,000 of their pointers.
  add_link_options("$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<HOST_LINK:-no-pie>>")
  set(optimisation -O1) # sanitized loops do not vectorise, and more would take minutes to compile
endif()
string(REPLACE "-O3" "${optimisation}" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${SILT_C_FLAGS}>")

include(GNUInstallDirs)
include(cmake/cpu.cmake)
include(cmake/gpu.cmake)
include(cmake/library.cmake)

if(SILT_DRIVER)
  include(cmake/runtime.cmake)
  include(cmake/pic.cmake)
  include(cmake/driver.cmake)
  if(SILT_TESTS)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()

include(cmake/install.cmake)
