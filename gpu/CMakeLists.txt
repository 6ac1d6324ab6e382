parterre_layer(gpu
  assignment.cpp backends.cpp device.cpp kernel_regions.cpp launch_planning.cpp loops.cpp region.cpp topology.cpp
  host/copy.cpp host/host_device.cpp host/system.cpp host/threads.cpp
  vendor/vendor_device.cpp)
target_link_libraries(parterre_gpu PRIVATE OpenMP::OpenMP_CXX Parterre::hwloc)

# Threads live in the library, so a program needs OpenMP's vectorisation hints only.
target_compile_options(parterre_gpu INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>")
target_compile_definitions(parterre_gpu INTERFACE PT_OPENMP_SIMD)

if(PARTERRE_DEVICE_COMPILER)
  target_sources(parterre_gpu PRIVATE cuda/cuda_vendor.cpp)
  parterre_device_sources(parterre_gpu cuda/cuda_kernels.cu)
  target_compile_definitions(parterre_gpu PRIVATE PARTERRE_WITH_CUDA)
  target_link_libraries(parterre_gpu PRIVATE CUDA::cudart_static)
endif()
