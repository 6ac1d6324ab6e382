# The kernels' text, for the run-time compilers.
set(texts "#include \"gpu/kernels/kernel_texts.hpp\"\n")
foreach(name axes axis_items axis_types histogram listed_sums scan short_sum walk weights
             column_types copy elimination exact fold items keys matmul point_types points prelude_cuda prelude_opencl
             probe reduce rows sources stencil taps tridiagonal types)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${name}.h)
  file(READ kernels/${name}.h text)
  string(APPEND texts "const char* const parterre::detail::${name}_text = R\"text(${text})text\";\n")
endforeach()
file(CONFIGURE OUTPUT kernel_texts.cpp CONTENT "@texts@" @ONLY)

set(opencl_sources "")
if(PARTERRE_WITH_OPENCL)
  set(opencl_sources opencl/algorithms.cpp opencl/api.cpp opencl/compiler.cpp opencl/device.cpp opencl/discovery.cpp)
endif()

parterre_layer(gpu
  device.cpp kernel_device.cpp work_pool.cpp
  accelerator/accelerator.cpp accelerator/mappings.cpp accelerator/queue.cpp accelerator/settings.cpp
  accelerator/spans.cpp
  algorithms/item_kernels.cpp algorithms/local_product.cpp
  compile/cache.cpp compile/command.cpp compile/compiler.cpp compile/files.cpp
  copy/kernel_regions.cpp copy/region.cpp
  discovery/assignment.cpp discovery/attribute_names.cpp discovery/backends.cpp discovery/topology.cpp
  host/algorithms.cpp host/blas.cpp host/blocks.cpp host/copy.cpp host/external_compiler.cpp host/fibers.cpp
  host/host_device.cpp host/system.cpp host/threads.cpp
  launch/launch_planning.cpp launch/loops.cpp
  reduce/cell_reduction.cpp reduce/exact_batches.cpp reduce/exact_sum.cpp reduce/local_reduction.cpp
  source/compare.cpp source/dependencies.cpp source/diff.cpp source/generate_c.cpp source/generate_fortran.cpp
  source/kernel.cpp source/launch.cpp source/parameters.cpp source/sections.cpp
  vendor/vendor_blas.cpp vendor/vendor_device.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/kernel_texts.cpp" ${opencl_sources})
target_link_libraries(parterre_gpu PRIVATE OpenMP::OpenMP_CXX Parterre::HWLOC ${CMAKE_DL_LIBS})
set_source_files_properties(discovery/backends.cpp PROPERTIES COMPILE_DEFINITIONS
  "PARTERRE_WITH_VENDOR=$<BOOL:${PARTERRE_GPU_VENDOR}>;PARTERRE_WITH_OPENCL=$<BOOL:${PARTERRE_WITH_OPENCL}>")

# Threads live in the library, so a program needs OpenMP's vectorisation hints only. That flag breaks Clang's HIP
# code, and Clang gets no hints.
target_compile_options(parterre_gpu INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fopenmp-simd>")
target_compile_definitions(parterre_gpu INTERFACE PT_OPENMP_SIMD)

if(PARTERRE_WITH_OPENCL)
  target_include_directories(parterre_gpu SYSTEM PRIVATE "${PARTERRE_BOOST_INCLUDE_DIR}")
  target_link_libraries(parterre_gpu PRIVATE OpenCL::OpenCL)
endif()

# A vendor's headers and flags reach its own folder only.
if(PARTERRE_GPU_VENDOR)
  add_library(parterre_vendor OBJECT)
  set_target_properties(parterre_vendor PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_features(parterre_vendor PRIVATE cxx_std_20)
  target_include_directories(parterre_vendor PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
  parterre_warnings(parterre_vendor)
  parterre_device_sources(parterre_vendor ${PARTERRE_GPU_VENDOR}/${PARTERRE_GPU_VENDOR}_kernels.cu)
  target_sources(parterre_gpu PRIVATE $<TARGET_OBJECTS:parterre_vendor>)
endif()

if(PARTERRE_GPU_VENDOR STREQUAL "cuda")
  target_sources(parterre_vendor PRIVATE cuda/cuda_vendor.cpp cuda/nvrtc_compiler.cpp)
  target_compile_definitions(parterre_vendor PRIVATE PARTERRE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  target_link_libraries(parterre_vendor PRIVATE CUDA::cudart_static)
  target_link_libraries(parterre_gpu PRIVATE $<LINK_ONLY:CUDA::cudart_static>)
elseif(PARTERRE_GPU_VENDOR STREQUAL "hip")
  target_sources(parterre_vendor PRIVATE hip/hip_vendor.cpp)
  target_compile_definitions(parterre_vendor PRIVATE __HIP_PLATFORM_AMD__)
  target_include_directories(parterre_vendor SYSTEM PRIVATE "${PARTERRE_HIP_INCLUDE_DIR}" "${PARTERRE_ROCPRIM_INCLUDE_DIR}")
  target_link_libraries(parterre_gpu PRIVATE "${PARTERRE_HIPRTC_LIBRARY}" "${PARTERRE_HIP_LIBRARY}")
endif()
