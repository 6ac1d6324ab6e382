# What a program that links Parterre needs. Used by the build and by the installed package.

find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

# MPI's C library only. Open MPI 5 runs programs built with 4, but has dropped the library of the C++ bindings.
if(NOT TARGET Parterre::mpi)
  set(parterre_mpi_libraries ${MPI_CXX_LIBRARIES})
  list(FILTER parterre_mpi_libraries EXCLUDE REGEX "/lib(mpi_cxx|mpicxx|mpichcxx)[.]")
  add_library(Parterre::mpi INTERFACE IMPORTED)
  foreach(parterre_property INCLUDE_DIRECTORIES COMPILE_OPTIONS LINK_OPTIONS)
    set_property(TARGET Parterre::mpi PROPERTY INTERFACE_${parterre_property}
                 "$<TARGET_PROPERTY:MPI::MPI_CXX,INTERFACE_${parterre_property}>")
  endforeach()
  set_target_properties(Parterre::mpi PROPERTIES
    INTERFACE_LINK_LIBRARIES "${parterre_mpi_libraries}"
    INTERFACE_COMPILE_DEFINITIONS "OMPI_SKIP_MPICXX;MPICH_SKIP_MPICXX")
endif()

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
