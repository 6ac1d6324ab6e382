# Builds the three examples as a user's project in a temporary folder, and runs them. Parterre comes from cpack's
# archive, or with FETCH from a git repository of the source tree. FETCH_WITHOUT_LINKING in the environment then builds
# only one file of the user's and the smallest layer.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${work}" RESULT_VARIABLE status OUTPUT_VARIABLE output
                  ERROR_VARIABLE errors)
  if(NOT status EQUAL 0)
    file(REMOVE_RECURSE "${work}")
    message(FATAL_ERROR "${ARGN} failed:\n${output}${errors}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect ranks program line)
  separate_arguments(mpiexec UNIX_COMMAND "$ENV{MPIEXEC}")
  run(${mpiexec} ${ranks} "${work}/build/${program}")
  if(NOT output STREQUAL "${line}\n")
    message(SEND_ERROR "${program} printed ${output} on ${ranks} ranks")
  endif()
endfunction()

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(root "${CMAKE_CURRENT_LIST_DIR}/../..")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/" "${root}/apps/examples/heat_stencil.cpp" "${root}/apps/examples/laplace_loops.cpp"
          "${root}/apps/examples/redistribute.cpp" DESTINATION "${work}/project")

if(FETCH)
  foreach(part CMakeLists.txt cmake comm core gpu include solvers templates util)
    file(COPY "${root}/${part}" DESTINATION "${work}/repository")
  endforeach()
  run(git -C repository init -q -b main)
  run(git -C repository add .)
  run(git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -q -m Snapshot)
  set(options "-DREPOSITORY=file://${work}/repository" -DPARTERRE_CUDA=OFF -DPARTERRE_HIP=OFF -DPARTERRE_OPENCL=OFF
              -DPARTERRE_HDF5=OFF -DPARTERRE_NETCDF=OFF -DPARTERRE_LIBZIP=OFF -DPARTERRE_MATIO=OFF -DPARTERRE_ISAL=OFF
              -DPARTERRE_PNG=OFF -DCMAKE_UNITY_BUILD=ON)
else()
  run("${CMAKE_CPACK_COMMAND}" --config "${BUILD_DIR}/CPackConfig.cmake" -B packed)
  file(GLOB archive "${work}/packed/*.tar.gz")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${work}/unpacked")
  file(GLOB prefix "${work}/unpacked/*")
  set(options "-DCMAKE_PREFIX_PATH=${prefix}")
endif()
run("${CMAKE_COMMAND}" -S project -B build -G "${GENERATOR}" "-DCMAKE_CXX_COMPILER=${COMPILER}"
    "-DCMAKE_CXX_FLAGS=${FLAGS}" "-DMPI_CXX_COMPILER=${MPI_COMPILER}" ${options})
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
if(FETCH AND DEFINED ENV{FETCH_WITHOUT_LINKING})
  run("${CMAKE_COMMAND}" --build build --parallel ${cores} --target unlinked parterre_templates)
  file(REMOVE_RECURSE "${work}")
  return()
endif()
run("${CMAKE_COMMAND}" --build build --parallel ${cores})

separate_arguments(mpiexec UNIX_COMMAND "$ENV{MPIEXEC}")
run(${mpiexec} 2 "${work}/build/host_compiler_only")
expect(2 heat_stencil "total 1, peak 0.00025098864078236527")
expect(2 redistribute "sum 11746, max 165 at (2, 1), last 117")
foreach(ranks 1 3 4)
  expect(${ranks} laplace_loops "243 sweeps, last change 0.00099609830227703755")
endforeach()
file(REMOVE_RECURSE "${work}")
