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
    # Copied now, as a project that fetches Parterre does not see MPI::MPI_CXX.
    get_property(parterre_value TARGET MPI::MPI_CXX PROPERTY INTERFACE_${parterre_property})
    set_property(TARGET Parterre::mpi PROPERTY INTERFACE_${parterre_property} "${parterre_value}")
  endforeach()
  set_target_properties(Parterre::mpi PROPERTIES
    INTERFACE_LINK_LIBRARIES "${parterre_mpi_libraries}"
    INTERFACE_COMPILE_DEFINITIONS "OMPI_SKIP_MPICXX;MPICH_SKIP_MPICXX")
endif()

# Defines the target Parterre::NAME for a C library, as WANTED says: ON, OFF or AUTO. CMake's own modules for these
# would need the C language.
function(_parterre_import name wanted header package)
  cmake_parse_arguments(PARSE_ARGV 4 arg "" "" "NAMES;FOLDERS")
  if(TARGET Parterre::${name} OR NOT wanted)
    return()
  endif()
  set(hints ${${name}_ROOT} $ENV{${name}_ROOT} ${parterre_${name}_hints})
  find_path(PARTERRE_${name}_INCLUDE_DIR ${header} HINTS ${hints} PATH_SUFFIXES include ${arg_FOLDERS})
  find_library(PARTERRE_${name}_LIBRARY NAMES ${arg_NAMES} NAMES_PER_DIR HINTS ${hints} PATH_SUFFIXES lib lib64)
  if(PARTERRE_${name}_INCLUDE_DIR AND PARTERRE_${name}_LIBRARY)
    add_library(Parterre::${name} UNKNOWN IMPORTED)
    set_target_properties(Parterre::${name} PROPERTIES
      IMPORTED_LOCATION "${PARTERRE_${name}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${PARTERRE_${name}_INCLUDE_DIR}")
  elseif(wanted STREQUAL "AUTO")
    message(STATUS "Parterre has no ${name}; install ${package}, or set ${name}_ROOT")
  else()
    message(FATAL_ERROR "Parterre needs ${name}: install ${package}, or set ${name}_ROOT")
  endif()
endfunction()

_parterre_import(HWLOC ON hwloc.h libhwloc-dev NAMES hwloc)
_parterre_import(ZLIB ON zlib.h zlib1g-dev NAMES z)
_parterre_import(NETCDF "${PARTERRE_NETCDF}" netcdf_filter.h libnetcdf-dev NAMES netcdf)
_parterre_import(LIBZIP "${PARTERRE_LIBZIP}" zip.h libzip-dev NAMES zip)
_parterre_import(MATIO "${PARTERRE_MATIO}" matio.h libmatio-dev NAMES matio)
_parterre_import(ISAL "${PARTERRE_ISAL}" isa-l/crc.h libisal-dev NAMES isal)
_parterre_import(PNG "${PARTERRE_PNG}" png.h libpng-dev NAMES png png16)

# Debian has one parallel HDF5 for each MPI.
set(parterre_mpi_name openmpi)
if(MPI_CXX_LIBRARIES MATCHES "mpich")
  set(parterre_mpi_name mpich)
endif()
_parterre_import(HDF5 "${PARTERRE_HDF5}" hdf5.h libhdf5-${parterre_mpi_name}-dev
  NAMES hdf5 hdf5_${parterre_mpi_name} hdf5_serial FOLDERS hdf5/${parterre_mpi_name} hdf5/serial)
