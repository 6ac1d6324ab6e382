# The CMake commands that Parterre gives its users. They read the cache entries PARTERRE_GPU_VENDOR (cuda, hip or
# empty), PARTERRE_DEVICE_COMPILER and PARTERRE_DEVICE_ARCHITECTURES.

# parterre_device_sources(target files...)
# Adds the files to the target, if it does not have them yet, and has the device compiler build them, so that their
# loops can run on a GPU. Without CUDA or HIP they are ordinary C++ files.
# A macro, because CMake enables a language only at file scope: call it outside functions, or enable CUDA first.
macro(parterre_device_sources target)
  if(PARTERRE_GPU_VENDOR STREQUAL "cuda" AND NOT CMAKE_CUDA_COMPILER_LOADED)
    _parterre_enable_cuda()
  endif()
  if(PARTERRE_GPU_VENDOR STREQUAL "cuda" AND NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    # CMake before 3.25.2 does not know that nvcc 12 has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  _parterre_add_device_sources(${target} ${ARGN})
endmacro()

# parterre_no_contraction(target)
# Rounds a * b + c twice, as written, so that the target's loops give the same bits on every back end and rank count.
function(parterre_no_contraction target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off>")
endfunction()

# parterre_checked(target)
# Lets the checking mode see every index of the target's loops, which slows them. A Debug build does this anyway.
function(parterre_checked target)
  target_compile_definitions(${target} PRIVATE PARTERRE_CHECKED)
endfunction()

macro(_parterre_enable_cuda)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER "${PARTERRE_DEVICE_COMPILER}")
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "${PARTERRE_DEVICE_ARCHITECTURES}" CACHE STRING "The GPUs to build for")
  endif()
  enable_language(CUDA)
endmacro()

function(_parterre_compile_as_hip target)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "This Parterre has HIP, so parterre_device_sources needs ROCm's compiler; configure a fresh "
                        "folder with CXX=${PARTERRE_DEVICE_COMPILER}")
  endif()
  set(architectures ${CMAKE_HIP_ARCHITECTURES})
  if(NOT architectures)
    set(architectures ${PARTERRE_DEVICE_ARCHITECTURES})
  endif()
  list(TRANSFORM architectures PREPEND --offload-arch=)
  # Clang would warn of each loop that it does not unroll as asked.
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
               -xhip -Wno-pass-failed ${architectures})
  target_link_options(${target} PRIVATE ${architectures})
endfunction()

function(_parterre_add_device_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(NOT PARTERRE_GPU_VENDOR STREQUAL "cuda")
    set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX)
    if(PARTERRE_GPU_VENDOR STREQUAL "hip")
      _parterre_compile_as_hip(${target} ${ARGN})
    endif()
    return()
  endif()
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CUDA)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures STREQUAL "architectures-NOTFOUND")
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
  # A kernel may call constexpr functions such as std::max. Any other call of a host function must be an error: nvcc
  # only warns, and drops the code.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;--diag-error=20011,20014>")
endfunction()
