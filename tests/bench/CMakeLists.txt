add_executable(silt_bench_tests test_cases.c)
target_include_directories(silt_bench_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(silt_bench_tests PRIVATE silt_bench silt::static criterion)
if(NOT SILT_PLATFORM STREQUAL "none")
  target_compile_definitions(silt_bench_tests PRIVATE SILT_HAS_GPU)
endif()

add_test(NAME bench_cases COMMAND silt_bench_tests --jobs 1)
add_test(NAME bench_json COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:silt> -P
                                 ${CMAKE_CURRENT_SOURCE_DIR}/json.cmake)
set_tests_properties(bench_cases bench_json PROPERTIES TIMEOUT 600)
