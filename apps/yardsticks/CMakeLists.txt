# Plain MPI and CUDA programs to measure Parterre against, always at full optimisation. The target `yardsticks` builds
# them.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/yardsticks")
add_custom_target(yardsticks)

add_executable(heat_mpi EXCLUDE_FROM_ALL heat_mpi.cpp)
target_compile_features(heat_mpi PRIVATE cxx_std_20)
target_compile_options(heat_mpi PRIVATE -O3 -march=native)
target_link_libraries(heat_mpi PRIVATE Parterre::mpi)
add_dependencies(yardsticks heat_mpi)

# These check themselves, and may call what is not public.
foreach(name global_view huge_array)
  add_executable(${name} EXCLUDE_FROM_ALL)
  parterre_device_sources(${name} ${name}.cpp)
endforeach()
add_executable(stencil_calls EXCLUDE_FROM_ALL stencil_calls.cpp)
foreach(name global_view huge_array stencil_calls)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  if(PARTERRE_GPU_VENDOR STREQUAL "hip" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
    target_include_directories(${name} SYSTEM PRIVATE "${PROJECT_SOURCE_DIR}/tests/support/clang15")
  endif()
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-march=native>")
  target_link_libraries(${name} PRIVATE Parterre::parterre)
  parterre_warnings(${name})
  add_dependencies(yardsticks ${name})
endforeach()

if(PARTERRE_GPU_VENDOR STREQUAL "cuda")
  foreach(name heat_cuda himeno_cuda)
    add_executable(${name} EXCLUDE_FROM_ALL)
    parterre_device_sources(${name} ${name}.cu)
    target_compile_options(${name} PRIVATE -O3)
    add_dependencies(yardsticks ${name})
  endforeach()

  # This one holds both sides of its comparisons.
  add_executable(toolbox_cuda EXCLUDE_FROM_ALL)
  parterre_device_sources(toolbox_cuda toolbox_cuda.cu)
  target_link_libraries(toolbox_cuda PRIVATE Parterre::parterre)
  parterre_warnings(toolbox_cuda)
  add_dependencies(yardsticks toolbox_cuda)
endif()
