# Installs the build, moves the installation, builds a user's project against it, and runs that.
function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY ECHO_OUTPUT_VARIABLE)
  set(output "${output}" PARENT_SCOPE)
endfunction()

set(work "${BUILD_DIR}/tests/package")
file(REMOVE_RECURSE "${work}")
run("${CMAKE_COMMAND}" --install "${BUILD_DIR}" --prefix "${work}/first")
file(RENAME "${work}/first" "${work}/prefix")
run("${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}" -B "${work}/build" -G "${GENERATOR}" -DCMAKE_BUILD_TYPE=Release
    "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_CXX_FLAGS=${FLAGS}" "-DCMAKE_PREFIX_PATH=${work}/prefix"
    "-DEXAMPLE=${CMAKE_CURRENT_LIST_DIR}/../../apps/examples/laplace_loops.cpp")
run("${CMAKE_COMMAND}" --build "${work}/build")

separate_arguments(mpiexec UNIX_COMMAND "$ENV{MPIEXEC}")
run(${mpiexec} 2 "${work}/build/host_compiler_only")
foreach(ranks 1 3 4)
  run(${mpiexec} ${ranks} "${work}/build/laplace_loops")
  if(NOT output STREQUAL "243 sweeps, last change 0.00099609830227703755\n")
    message(FATAL_ERROR "laplace_loops printed the wrong line on ${ranks} ranks")
  endif()
endforeach()
