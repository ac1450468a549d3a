# On its own, this folder builds against an installed Silt.
if(NOT TARGET silt::silt)
  cmake_minimum_required(VERSION 3.22)
  project(silt_examples LANGUAGES C)
  find_package(silt REQUIRED)
  enable_testing()
endif()

# Each example checks its own answers, so it is a test too. Those that need a GPU skip without one.
function(silt_example name)
  add_executable(example_${name} ${ARGN})
  target_link_libraries(example_${name} PRIVATE silt::silt m)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  silt_example(${name} ${source})
endforeach()

if(SILT_PLATFORM MATCHES "nvidia|amd")
  silt_example(own_kernel)
  silt_gpu_sources(example_own_kernel own_kernel.hip)
  if(SILT_PLATFORM STREQUAL "amd")
    # Its only source is an object file, from which CMake cannot tell the linker.
    set_target_properties(example_own_kernel PROPERTIES LINKER_LANGUAGE C)
  endif()
endif()
