option(PARTERRE_SIMULATED_GPU "Also run the tests on the simulated GPU" ON)

find_package(GTest 1.11 QUIET)
find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(NOT GTest_FOUND OR NOT Python3_FOUND)
  message(FATAL_ERROR "The tests need GoogleTest and Python: install libgtest-dev and python3, "
                      "or use -DPARTERRE_BUILD_TESTS=OFF")
endif()
include(Register.cmake)

parterre_test_code(test_support OBJECT support/draw.cpp support/errors.cpp)

add_executable(templates_tests)
parterre_test_code(templates_tests templates/distribution_test.cpp templates/halo_plan_test.cpp
                   templates/layout_test.cpp templates/section_test.cpp)
target_link_libraries(templates_tests PRIVATE parterre_templates test_support GTest::gtest_main)
add_test(NAME templates COMMAND templates_tests)

parterre_test_code(queue_tests OBJECT gpu/queue_test.cpp)
add_executable(gpu_tests)
parterre_test_code(gpu_tests gpu/assignment_test.cpp gpu/thread_mapping_test.cpp gpu/topology_test.cpp)
target_link_libraries(gpu_tests PRIVATE parterre_gpu queue_tests test_support GTest::gtest_main)
add_test(NAME gpu COMMAND gpu_tests)

# Tests under mpirun. Those without loops are built once, by the host compiler, and linked into each program.
parterre_test_code(tests_without_loops OBJECT
  support/arrays.cpp support/mpi_main.cpp support/spy.cpp comm/communicator_test.cpp core/array_test.cpp
  core/halo_cases_test.cpp core/reflect_test.cpp core/runtime_test.cpp core/template_test.cpp)
target_link_libraries(tests_without_loops PUBLIC Parterre::parterre)
set(tests_with_loops "${CMAKE_CURRENT_SOURCE_DIR}/core/forall_test.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/core/reduce_test.cpp")

if(PARTERRE_SIMULATED_GPU)
  add_subdirectory(simulated)
endif()

# The simulated program serves the host back end too, so this one is only built where it adds something.
if(PARTERRE_DEVICE_COMPILER OR NOT PARTERRE_SIMULATED_GPU)
  add_executable(core_tests)
  parterre_test_code(core_tests)
  parterre_device_sources(core_tests ${tests_with_loops})
  target_link_libraries(core_tests PRIVATE tests_without_loops test_support)
  set(host_tests core_tests)
else()
  set(host_tests core_tests_simulated)
endif()

set(on_host --gtest_filter=-Simulation.*)
parterre_mpi_test(core.host 8 ${host_tests} ${on_host} ENVIRONMENT PARTERRE_BACKEND=host)
parterre_mpi_test(core.host.staged_threads 2 ${host_tests} ${on_host}
                  ENVIRONMENT PARTERRE_BACKEND=host PARTERRE_TRANSPORT=staged OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive)
parterre_mpi_test(core.host.15_ranks 15 ${host_tests} --gtest_filter=*UnevenSize* ENVIRONMENT PARTERRE_BACKEND=host)

if(PARTERRE_DEVICE_COMPILER)
  foreach(transport direct staged)
    foreach(ranks 1 2 4)
      parterre_mpi_test(core.cuda.${transport}.${ranks}_ranks ${ranks} core_tests MAY_SKIP
                        ENVIRONMENT PARTERRE_BACKEND=cuda PARTERRE_TRANSPORT=${transport})
    endforeach()
  endforeach()
endif()

parterre_must_not_compile(TOO_FEW_INDICES "a view takes one index per dimension")
parterre_must_not_compile(BODY_OF_ANOTHER_RANK "must take one pt::Index per dimension")
if(PARTERRE_DEVICE_COMPILER)
  parterre_must_not_compile(MISSING_PT_KERNEL "error: calling a __host__ function")
endif()

add_executable(endings)
parterre_test_code(endings apps/endings.cpp)
target_link_libraries(endings PRIVATE Parterre::parterre)
parterre_python_test(endings test_endings)

if(PARTERRE_BUILD_APPS)
  parterre_python_test(apps.command_line test_command_line ENVIRONMENT PARTERRE_BACKEND=host)
  parterre_python_test(apps.host test_himeno test_heat test_examples ENVIRONMENT PARTERRE_BACKEND=host)
  if(PARTERRE_DEVICE_COMPILER)
    parterre_python_test(apps.cuda test_himeno test_heat test_examples MAY_SKIP
                         ENVIRONMENT PARTERRE_BACKEND=cuda SKIP_WITHOUT_DEVICE=1)
  endif()
endif()

add_test(NAME package COMMAND "${CMAKE_COMMAND}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}"
  "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${CMAKE_CXX_FLAGS}" -P "${CMAKE_CURRENT_SOURCE_DIR}/package/run.cmake")
parterre_launches_mpi(package)
