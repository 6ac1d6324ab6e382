cmake_minimum_required(VERSION 3.22)

# On a machine with an AMD GPU and no NVIDIA one, hipcc is the default compiler.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX} AND NOT PARTERRE_CUDA STREQUAL "ON")
  if(PARTERRE_HIP STREQUAL "ON" OR
     (EXISTS /dev/kfd AND NOT EXISTS /dev/nvidiactl AND (PARTERRE_HIP OR NOT DEFINED PARTERRE_HIP)))
    find_program(PARTERRE_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
    if(PARTERRE_HIPCC)
      set(CMAKE_CXX_COMPILER "${PARTERRE_HIPCC}")
    endif()
  endif()
endif()

project(Parterre VERSION 0.1.0 DESCRIPTION "Distributed arrays on MPI and GPUs" LANGUAGES CXX)

foreach(backend CUDA HIP OPENCL)
  set(PARTERRE_${backend} AUTO CACHE STRING "Build the ${backend} back end: AUTO, ON or OFF")
  set_property(CACHE PARTERRE_${backend} PROPERTY STRINGS AUTO ON OFF)
endforeach()
set(parterre_optional_libraries HDF5 NETCDF LIBZIP MATIO ISAL PNG)
foreach(library IN LISTS parterre_optional_libraries)
  set(PARTERRE_${library} AUTO CACHE STRING "Use the ${library} library: AUTO, ON or OFF")
  set_property(CACHE PARTERRE_${library} PROPERTY STRINGS AUTO ON OFF)
endforeach()
option(PARTERRE_CHECKED "Build all loops with the index checks of the checking mode" OFF)
option(PARTERRE_BUILD_APPS "Build the applications and examples" ${PROJECT_IS_TOP_LEVEL})
option(PARTERRE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PARTERRE_NATIVE "Build the applications for this machine's CPU (-march=native)" OFF)
option(PARTERRE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/ParterreDependencies.cmake)
include(cmake/ParterreFunctions.cmake)
set(PARTERRE_GPU_VENDOR "" CACHE INTERNAL "")
set(PARTERRE_DEVICE_COMPILER "" CACHE INTERNAL "")
include(cmake/Hip.cmake)
include(cmake/Cuda.cmake)
include(cmake/OpenCL.cmake)
include(cmake/Targets.cmake)

# Each layer links only to the layers below it.
add_subdirectory(templates)
add_subdirectory(gpu)
add_subdirectory(comm)
add_subdirectory(core)
add_subdirectory(solvers)
include(cmake/Install.cmake)

# The API reference, in reference/html of the build folder. Only this target needs Doxygen.
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(reference WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND "${CMAKE_COMMAND}" -E env "REFERENCE_DIR=${PROJECT_BINARY_DIR}/reference" doxygen cmake/Doxyfile)
endif()

if(PARTERRE_BUILD_APPS)
  add_subdirectory(apps)
endif()
if(PARTERRE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
