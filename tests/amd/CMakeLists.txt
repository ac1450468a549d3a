# What can be checked of the kernels for gfx90a and gfx942 without a card. It reads the objects of this build.

find_package(Python3 COMPONENTS Interpreter)
# The tools must be those of hipcc's own LLVM, which its resource folder lies in.
execute_process(COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${SILT_HIPCC} --offload-arch=gfx90a
                        -print-resource-dir
                OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_program(SILT_LLVM_OBJDUMP llvm-objdump PATHS ${resources}/../../../bin NO_DEFAULT_PATH)
if(NOT Python3_FOUND OR NOT SILT_LLVM_OBJDUMP)
  message(STATUS "Python or hipcc's llvm-objdump was not found, so the kernels will not be checked")
  return()
endif()

add_executable(silt_amd_launches launches.c)
target_include_directories(silt_amd_launches PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(silt_amd_launches PRIVATE silt_bench silt::static)
silt_gpu_sources(silt_amd_launches pretend_gpu.hip)

get_filename_component(llvm_tools ${SILT_LLVM_OBJDUMP} DIRECTORY)
foreach(architecture gfx90a gfx942)
  if("--offload-arch=${architecture}" IN_LIST SILT_HIP_FLAGS)
    add_test(NAME amd_kernels_${architecture}
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_kernels.py
                     ${architecture} ${llvm_tools} $<TARGET_FILE:silt_amd_launches>
                     $<TARGET_FILE:silt::static> $<TARGET_FILE:silt_pic>)
    set_tests_properties(amd_kernels_${architecture} PROPERTIES TIMEOUT 600)
  endif()
endforeach()
