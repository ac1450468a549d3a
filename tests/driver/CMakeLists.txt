# These tests run the program as a user does. Its place and the source tree's are only defaults:
# the variables SILT_PROGRAM and SILT_SOURCE_DIR replace them.

file(GLOB driver_tests CONFIGURE_DEPENDS *.c)
add_executable(silt_driver_tests ${driver_tests})
target_include_directories(silt_driver_tests SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(
  silt_driver_tests PRIVATE _GNU_SOURCE DEFAULT_PROGRAM="$<TARGET_FILE:silt>"
                            DEFAULT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(silt_driver_tests PRIVATE criterion ${HDF5_C_LIBRARIES} m)
add_dependencies(silt_driver_tests silt)

add_test(NAME driver COMMAND silt_driver_tests)
set_tests_properties(driver PROPERTIES TIMEOUT 1200)
