# What a program that links Parterre needs. Used by the build and by the installed package.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

if(NOT TARGET Parterre::hwloc)
  find_path(PARTERRE_HWLOC_INCLUDE_DIR hwloc.h HINTS ${parterre_hwloc_hints})
  find_library(PARTERRE_HWLOC_LIBRARY hwloc HINTS ${parterre_hwloc_hints})
  if(NOT PARTERRE_HWLOC_INCLUDE_DIR OR NOT PARTERRE_HWLOC_LIBRARY)
    message(FATAL_ERROR "Parterre needs hwloc 2: install libhwloc-dev, or add its prefix to CMAKE_PREFIX_PATH")
  endif()
  add_library(Parterre::hwloc UNKNOWN IMPORTED)
  set_target_properties(Parterre::hwloc PROPERTIES
    IMPORTED_LOCATION "${PARTERRE_HWLOC_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${PARTERRE_HWLOC_INCLUDE_DIR}")
endif()
