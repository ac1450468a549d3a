# The program and the library, linked so that a test can choose a call that fails.

set(wrapped malloc calloc realloc posix_memalign free)
add_library(failing_memory OBJECT memory.c)
if(NOT SILT_PLATFORM STREQUAL "none")
  string(REPLACE nvidia cuda runtime ${SILT_PLATFORM})
  string(REGEX REPLACE "amd|emulated" hip runtime ${runtime})
  list(APPEND wrapped ${runtime}Malloc ${runtime}Free)
  target_compile_definitions(failing_memory PRIVATE GPU_MALLOC=${runtime}Malloc
                                                    GPU_FREE=${runtime}Free)
endif()
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(failing_memory INTERFACE ${wrapped})
target_link_libraries(failing_memory PUBLIC Threads::Threads)

# ../driver runs it, and looks for it beside the program.
get_target_property(program_libraries silt LINK_LIBRARIES)
add_executable(silt_with_faults main.c disk.c $<TARGET_OBJECTS:silt>)
target_compile_definitions(silt_with_faults PRIVATE _GNU_SOURCE)
target_link_libraries(silt_with_faults PRIVATE failing_memory ${program_libraries})
target_link_options(silt_with_faults PRIVATE LINKER:--wrap=main)
set_target_properties(silt_with_faults PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(silt_with_faults silt)

add_executable(silt_allocation_tests library.c)
target_include_directories(silt_allocation_tests PRIVATE ../support)
target_link_libraries(silt_allocation_tests PRIVATE failing_memory test_support silt::static)
add_test(NAME library_allocations COMMAND silt_allocation_tests)
set_tests_properties(library_allocations PROPERTIES TIMEOUT 1200)
