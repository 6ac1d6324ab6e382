# Decides whether the CUDA back end is built, and for which GPUs.

set(PARTERRE_DEVICE_COMPILER "" CACHE INTERNAL "")
if(PARTERRE_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(PARTERRE_DEVICE_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE INTERNAL "")
  elseif(NOT PARTERRE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "PARTERRE_CUDA is on, but no CUDA Toolkit 12 or newer was found: "
                        "put its nvcc on the PATH, set CUDAToolkit_ROOT, or use -DPARTERRE_CUDA=OFF")
  endif()
endif()

if(PARTERRE_DEVICE_COMPILER)
  # This machine's GPUs; without any, the A100 and the H100, and PTX for newer ones.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE parterre_capabilities ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" parterre_architectures "${parterre_capabilities}")
  string(REGEX REPLACE "[.\n]" "" parterre_architectures "${parterre_architectures}")
  list(REMOVE_DUPLICATES parterre_architectures)
  if(NOT parterre_architectures)
    set(parterre_architectures 80-real 90)
  endif()
  set(PARTERRE_DEVICE_ARCHITECTURES "${parterre_architectures}" CACHE INTERNAL "")
  _parterre_enable_cuda()
  set(PARTERRE_DEVICE_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CACHE INTERNAL "")
  message(STATUS "Parterre back ends: host, CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")
else()
  message(STATUS "Parterre back ends: host")
endif()
