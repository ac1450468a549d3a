# These tests run the program as a user does. Its place and the source tree's are only defaults:
# the variables SILT_PROGRAM and SILT_SOURCE_DIR replace them.

set(program_sources program.c results.c simulations.c)
add_library(program_support OBJECT ${program_sources})
target_include_directories(program_support SYSTEM PUBLIC ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(
  program_support PUBLIC _GNU_SOURCE DEFAULT_PROGRAM="$<TARGET_FILE:silt>"
                         DEFAULT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(program_support PUBLIC criterion ${HDF5_C_LIBRARIES} m)
add_dependencies(program_support silt)

file(GLOB driver_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM driver_tests ${program_sources})
add_executable(silt_driver_tests ${driver_tests})
target_include_directories(silt_driver_tests PRIVATE ..)
target_link_libraries(silt_driver_tests PRIVATE program_support test_support silt::silt ZLIB::ZLIB)
add_dependencies(silt_driver_tests silt_with_faults)

add_test(NAME driver COMMAND silt_driver_tests)
set_tests_properties(driver PROPERTIES TIMEOUT 1200)
