# The baselines, which the yardsticks share. With CUDA, nvcc builds them.
set(baselines plain/device.cpp plain/fdtd.cpp plain/halos.cpp plain/himeno.cpp plain/matrix.cpp plain/mg.cpp
              plain/stencils.cpp)
add_library(plain_baselines STATIC plain/axes.cpp plain/columns.cpp plain/tracers.cpp plain/weather.cpp)
# Square roots and choices vectorise only with these. They change no value.
target_compile_options(plain_baselines PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-fno-trapping-math>"
                       "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-math-errno,-fno-trapping-math>")
if(PARTERRE_GPU_VENDOR STREQUAL "cuda" AND CMAKE_UNITY_BUILD)
  # CMake does not unite CUDA files.
  list(TRANSFORM baselines REPLACE ".+" "#include \"bench/\\0\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" lines ${lines})
  file(CONFIGURE OUTPUT united_baselines.cu CONTENT "@lines@" @ONLY)
  parterre_device_sources(plain_baselines "${CMAKE_CURRENT_BINARY_DIR}/united_baselines.cu")
elseif(PARTERRE_GPU_VENDOR STREQUAL "cuda")
  parterre_device_sources(plain_baselines ${baselines})
else()
  target_sources(plain_baselines PRIVATE ${baselines})
endif()
parterre_unite_folders(plain_baselines ${baselines})

set(rows axes.cpp bench.cpp columns.cpp extras.cpp files.cpp halos.cpp points.cpp real_codes.cpp stencils.cpp
         whole_arrays.cpp)
add_executable(parterre-bench ../bench.cpp ${rows} plain/petsc.cpp)
parterre_device_sources(parterre-bench loops.cpp)
parterre_unite_folders(parterre-bench ${rows})
target_link_libraries(parterre-bench PRIVATE plain_baselines shared_solvers)

option(PARTERRE_PETSC "Compare halo exchanges with PETSc, if pkg-config finds one for this MPI" ON)
find_package(PkgConfig QUIET)
if(PARTERRE_PETSC AND PKG_CONFIG_FOUND)
  pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc)
endif()
if(PARTERRE_PETSC AND PETSC_FOUND)
  # Its header refuses another MPI than its own.
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::PETSC MPI::MPI_CXX)
  check_cxx_source_compiles("#include <petscdmda.h>\nint main() { double* real = (PetscScalar*)0; return real != 0; }"
                            PARTERRE_PETSC_FITS)
endif()
if(PARTERRE_PETSC AND PARTERRE_PETSC_FITS)
  target_link_libraries(parterre-bench PRIVATE PkgConfig::PETSC)
  set_source_files_properties(plain/petsc.cpp PROPERTIES COMPILE_DEFINITIONS WITH_PETSC)
endif()
