set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/examples")

set(examples laplace_loops.cpp overlap.cpp redistribute.cpp toolbox.cpp)
if(PARTERRE_GPU_VENDOR STREQUAL "cuda")
  list(APPEND examples porting.cu)
endif()

foreach(file IN LISTS examples)
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name})
  parterre_device_sources(${name} ${file})
  target_link_libraries(${name} PRIVATE Parterre::parterre)
  parterre_warnings(${name})
endforeach()

# Stencils and source kernels need no device compiler.
foreach(name eddies noise conjugate_gradient heat_stencil jacobi_kernel tracers vertical_diffusion)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Parterre::parterre)
  parterre_warnings(${name})
endforeach()
configure_file(jacobi.kernel "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/jacobi.kernel" COPYONLY)
