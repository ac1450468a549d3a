# Simulations against theory and conservation laws: through the program, found as in ../driver, and
# in-process through pic.h where there are too many runs to start a process for each.

file(GLOB physics_tests CONFIGURE_DEPENDS *.c)
add_executable(
  silt_physics_tests ${physics_tests} ../driver/program.c ../driver/results.c
  ../driver/simulations.c ../support/arena.c ../support/backend.c ../support/expect.c
  ../support/main.c ../support/random.c)
target_include_directories(silt_physics_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_include_directories(silt_physics_tests SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(
  silt_physics_tests PRIVATE _GNU_SOURCE DEFAULT_PROGRAM="$<TARGET_FILE:silt>"
                             DEFAULT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(silt_physics_tests PRIVATE silt_pic silt::static criterion
                                                 ${HDF5_C_LIBRARIES} m)
add_dependencies(silt_physics_tests silt)

add_test(NAME physics COMMAND silt_physics_tests)
set_tests_properties(physics PROPERTIES TIMEOUT 1200)
