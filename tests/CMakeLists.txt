find_path(CRITERION_INCLUDE criterion/criterion.h)
find_library(CRITERION_LIBRARY criterion)
if(NOT CRITERION_INCLUDE OR NOT CRITERION_LIBRARY)
  message(STATUS "Criterion was not found (libcriterion-dev), so no tests will be built")
  return()
endif()
add_library(criterion INTERFACE)
target_include_directories(criterion SYSTEM INTERFACE ${CRITERION_INCLUDE})
target_link_libraries(criterion INTERFACE ${CRITERION_LIBRARY})

set(support_sources support/arena.c support/backend.c support/expect.c support/main.c
                    support/random.c)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PRIVATE ${PROJECT_SOURCE_DIR}/src/include)
target_link_libraries(test_support PUBLIC criterion m)

find_package(Threads REQUIRED)
file(GLOB library_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} support/*.c
     library/*.c)
list(REMOVE_ITEM library_tests ${support_sources})
add_executable(silt_tests ${library_tests})
target_include_directories(silt_tests PRIVATE support)
target_link_libraries(silt_tests PRIVATE silt::silt test_support Threads::Threads)
if(NOT SILT_PLATFORM STREQUAL "none")
  target_sources(silt_tests PRIVATE gpu/own_kernels.c)
  silt_gpu_sources(silt_tests gpu/kernels.hip)
endif()

# The time-outs are CTest's, because Criterion's own can deadlock.
add_test(NAME library COMMAND silt_tests --filter "!(large/*)")
add_test(NAME library_large COMMAND silt_tests --filter "large/*" --jobs 1)
add_test(NAME library_exports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:silt::silt>
                 -DHEADER=${PROJECT_SOURCE_DIR}/src/include/silt.h
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.cmake)
set_tests_properties(library library_large library_exports PROPERTIES TIMEOUT 1200)
set_tests_properties(library_large PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)
add_subdirectory(faults)
add_subdirectory(driver)
add_subdirectory(bench)
add_subdirectory(physics)
add_subdirectory(fuzz)
if(SILT_HIP_FLAGS MATCHES "offload-arch=gfx9(0a|42)")
  add_subdirectory(amd)
endif()
if(SILT_PLATFORM STREQUAL "emulated")
  add_subdirectory(emulator)
endif()
