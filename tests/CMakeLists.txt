option(PARTERRE_SIMULATED_GPU "Also run the tests on the simulated GPU" ON)
option(PARTERRE_DEVICE_TESTS_ONLY "Leave out the tests that no device compiler builds" OFF)

find_package(GTest 1.11 QUIET)
find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(NOT GTest_FOUND OR NOT Python3_FOUND)
  message(FATAL_ERROR "The tests need GoogleTest and Python: install libgtest-dev and python3, "
                      "or use -DPARTERRE_BUILD_TESTS=OFF")
endif()
include(Register.cmake)

parterre_test_code(test_support OBJECT 
  support/draw.cpp support/drawn_array.cpp support/drawn_halo.cpp support/errors.cpp support/opencl_disguise.cpp)
target_link_libraries(test_support PUBLIC parterre_templates ${CMAKE_DL_LIBS})

# In both groups below, the tests without loops are built once, by the host compiler, and linked into each program.
set(gpu_tests_without_loops "")
set(tests_without_loops "")
if(NOT PARTERRE_DEVICE_TESTS_ONLY)
  add_executable(templates_tests)
  parterre_test_code(templates_tests templates/distribution_test.cpp templates/halo_plan_test.cpp
                     templates/layout_test.cpp templates/move_plan_test.cpp templates/section_test.cpp)
  target_link_libraries(templates_tests PRIVATE parterre_templates test_support GTest::gtest_main)
  add_test(NAME templates COMMAND templates_tests)

  set(gpu_tests_without_loops
    gpu/algorithms_test.cpp gpu/assignment_test.cpp gpu/cache_test.cpp gpu/host_blocks_test.cpp gpu/kernel_test.cpp
    gpu/memory_test.cpp gpu/queue_test.cpp gpu/sections_test.cpp gpu/settings_test.cpp gpu/thread_mapping_test.cpp
    gpu/topology_test.cpp)
  set(tests_without_loops
    comm/communicator_test.cpp core/array_reduce_test.cpp core/array_test.cpp core/channels_test.cpp
    core/checking_test.cpp core/collectives_test.cpp core/components_test.cpp core/files_test.cpp core/formats_test.cpp
    core/gmove_test.cpp core/halo_cases_test.cpp core/intrinsics_test.cpp core/kernel_test.cpp core/tables_test.cpp
    core/trace_test.cpp
    core/axes_test.cpp core/exact_sum_test.cpp core/histogram_test.cpp
    core/nodes_test.cpp core/reflect_test.cpp core/runtime_test.cpp core/template_test.cpp core/user_memory_test.cpp)
endif()

# One device, without MPI. A suite's name ends in its back end.
parterre_test_code(gpu_tests_without_loops OBJECT gpu/main.cpp gpu/on_backend.cpp ${gpu_tests_without_loops})
target_link_libraries(gpu_tests_without_loops PUBLIC parterre_gpu)
set(gpu_tests_with_loops "${CMAKE_CURRENT_SOURCE_DIR}/gpu/toolbox_test.cpp")

add_executable(gpu_tests)
parterre_test_code(gpu_tests)
parterre_device_sources(gpu_tests ${gpu_tests_with_loops})
target_link_libraries(gpu_tests PRIVATE gpu_tests_without_loops test_support)
parterre_test(gpu.host gpu_tests --gtest_filter=-*/opencl:*/cuda:*/hip:VendorCompiler*:Pretended* ENVIRONMENT OMP_WAIT_POLICY=passive)

# Under mpirun.
parterre_test_code(mpi_support OBJECT support/arrays.cpp support/mpi_main.cpp support/spy.cpp)
target_link_libraries(mpi_support PUBLIC Parterre::parterre)
if(tests_without_loops)
  parterre_test_code(tests_without_loops OBJECT ${tests_without_loops})
  target_link_libraries(tests_without_loops PUBLIC Parterre::parterre)
  set(tests_without_loops tests_without_loops)
endif()
set(tests_with_loops "${CMAKE_CURRENT_SOURCE_DIR}/core/forall_test.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/core/reduce_test.cpp")

# The property tests of halos and moves, to repeat on other channels.
set(transfer_tests --gtest_filter=Reflect.*:ReduceShadow.*:Gmove.*:Fence.*:Components.Share*)

if(PARTERRE_SIMULATED_GPU)
  add_subdirectory(simulated)
endif()
if(NOT PARTERRE_DEVICE_TESTS_ONLY)
  add_subdirectory(docs)
  add_subdirectory(solvers)
  add_subdirectory(stencil)
endif()

# The simulated program serves the other back ends too, so this one is only built where it adds something.
if(PARTERRE_GPU_VENDOR OR NOT PARTERRE_SIMULATED_GPU)
  add_executable(core_tests)
  parterre_test_code(core_tests)
  parterre_device_sources(core_tests ${tests_with_loops})
  target_link_libraries(core_tests PRIVATE ${tests_without_loops} mpi_support test_support)
  set(host_tests core_tests)
else()
  set(host_tests core_tests_simulated)
endif()

set(unsimulated --gtest_filter=-Simulation.*$<$<CONFIG:Debug>::*NoLeak*:*Delayed*>)
parterre_mpi_test(core.host 8 ${host_tests} ${unsimulated} ENVIRONMENT PARTERRE_BACKEND=host)
if(NOT PARTERRE_DEVICE_TESTS_ONLY)
  parterre_mpi_test(core.host.staged_threads 2 ${host_tests} ${unsimulated}:*NoLeak*:*Delayed*
                    ENVIRONMENT PARTERRE_BACKEND=host PARTERRE_TRANSPORT=staged OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive)
  parterre_mpi_test(core.host.mpi 4 ${host_tests} ${transfer_tests} ENVIRONMENT PARTERRE_BACKEND=host PARTERRE_CHANNEL=mpi)
  # With room for one small inbox on each rank.
  parterre_mpi_test(core.host.two_hosts 6 ${host_tests} ${transfer_tests}
                    ENVIRONMENT PARTERRE_BACKEND=host PRETENDED_HOSTS=2 PARTERRE_SHARED_MEMORY_BYTES=4096)
  parterre_mpi_test(core.host.16_ranks 16 ${host_tests} --gtest_filter=*UnevenSize*:*SixteenRanks*
                    ENVIRONMENT PARTERRE_BACKEND=host)

  add_executable(endings)
  parterre_test_code(endings apps/endings.cpp)
  target_link_libraries(endings PRIVATE Parterre::parterre)
  parterre_python_test(endings test_endings)
  parterre_python_test(accept test_accept)

  add_executable(file_tool)
  parterre_test_code(file_tool apps/file_tool.cpp)
  target_link_libraries(file_tool PRIVATE Parterre::parterre)
  parterre_python_test(formats test_formats ENVIRONMENT PARTERRE_BACKEND=host)
endif()

if(PARTERRE_WITH_OPENCL AND NOT PARTERRE_DEVICE_TESTS_ONLY)
  parterre_test(gpu.opencl gpu_tests --gtest_filter=*/opencl MAY_SKIP)
  parterre_mpi_test(core.opencl 5 ${host_tests} ${unsimulated} MAY_SKIP ENVIRONMENT ${quick_opencl})
  parterre_mpi_test(core.opencl.15_ranks 15 ${host_tests} --gtest_filter=*UnevenSize* MAY_SKIP
                    ENVIRONMENT ${quick_opencl})

  # Oclgrind is a slow OpenCL device that reports races and stray accesses, on standard error.
  find_program(PARTERRE_OCLGRIND oclgrind)
  if(PARTERRE_OCLGRIND)
    parterre_test(gpu.oclgrind "${PARTERRE_OCLGRIND}" --data-races --check-api $<TARGET_FILE:gpu_tests>
                  --gtest_filter=*RunsATable*/opencl:*PacksAndUnpacks*/opencl:*ReduceWithNans*/opencl)
    parterre_test(core.oclgrind "${PARTERRE_OCLGRIND}" --data-races --check-api $<TARGET_FILE:${host_tests}>
                  --gtest_filter=ReduceShadow.Adds*:Matmul.Matches*:GatherAndScatter.Follow*:ExactSum.Matches*
                  ENVIRONMENT PARTERRE_BACKEND=opencl MAX_SEEDS=3)
    set_tests_properties(gpu.oclgrind core.oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "data race;Invalid (read|write);divergence")
  endif()
endif()

if(PARTERRE_GPU_VENDOR)
  set(vendor ${PARTERRE_GPU_VENDOR})
  parterre_test_code(gpu_tests gpu/runtime_compiler_test.cpp)
  parterre_test(gpu.${vendor}.run_time_compiler gpu_tests --gtest_filter=VendorCompiler*)

  add_library(pretended_driver SHARED)
  target_sources(pretended_driver PRIVATE gpu/pretended_driver.cpp)
  target_compile_features(pretended_driver PRIVATE cxx_std_20)
  target_include_directories(pretended_driver PRIVATE "${PROJECT_SOURCE_DIR}/include")
  parterre_warnings(pretended_driver)
  set_target_properties(pretended_driver PROPERTIES NO_SONAME ON LINK_OPTIONS LINKER:-soname,libcuda.so.1)
  add_dependencies(gpu_tests pretended_driver)
  parterre_test_code(gpu_tests gpu/driver_test.cpp)
  parterre_test(gpu.${vendor}.pretended_driver gpu_tests --gtest_filter=Pretended*
                ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:pretended_driver> PRETENDED_STATUS=0)

  if(vendor STREQUAL "cuda")
    add_library(plugin SHARED)
    parterre_test_code(plugin)
    parterre_device_sources(plugin gpu/plugin.cu)
    target_link_libraries(plugin PRIVATE parterre_gpu)
    target_link_options(plugin PRIVATE LINKER:--exclude-libs,ALL,--wrap=cudaLaunchKernel,--wrap=cudaFuncGetAttributes)
    parterre_test_code(gpu_tests gpu/plugin_test.cpp)
    target_link_libraries(gpu_tests PRIVATE plugin)
    find_program(PARTERRE_CUOBJDUMP cuobjdump
                 HINTS "${CUDAToolkit_BIN_DIR}" "${PROJECT_SOURCE_DIR}/build-python/nvidia/cu13/bin")
  endif()
  parterre_test(gpu.${vendor}.machine_code Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/machine_code/test_loops.py"
                $<IF:$<STREQUAL:${vendor},cuda>,Cuda,Hip> MAY_SKIP
                ENVIRONMENT "DEVICE_COMPILER=${PARTERRE_DEVICE_COMPILER}" "CUOBJDUMP=${PARTERRE_CUOBJDUMP}")

  parterre_test_code(core_tests core/axes_compiler_test.cpp stencil/generated_text_test.cpp stencil/vendor_compiler_test.cpp)
  parterre_test_code(core_tests solvers/line_compiler_test.cpp)
  target_link_libraries(core_tests PRIVATE Parterre::solvers)
  parterre_test(gpu.${vendor} gpu_tests --gtest_filter=*/${vendor} MAY_SKIP)
  parterre_mpi_test(core.${vendor}.ipc 4 core_tests MAY_SKIP ENVIRONMENT PARTERRE_BACKEND=${vendor} PARTERRE_CHANNEL=ipc)
  foreach(transport direct staged)
    foreach(ranks 1 2 4)
      parterre_mpi_test(core.${vendor}.${transport}.${ranks}_ranks ${ranks} core_tests MAY_SKIP
                        ENVIRONMENT PARTERRE_BACKEND=${vendor} PARTERRE_TRANSPORT=${transport})
    endforeach()
  endforeach()
endif()

if(PARTERRE_GPU_VENDOR OR NOT PARTERRE_SIMULATED_GPU)
  add_executable(bugs)
  parterre_test_code(bugs)
  parterre_device_sources(bugs apps/bugs.cpp)
  parterre_checked(bugs)
  target_link_libraries(bugs PRIVATE Parterre::parterre)
  parterre_python_test(checking.bugs test_checking.PlantedBugs)
endif()

parterre_must_not_compile(TOO_FEW_INDICES "a view takes one index per dimension")
parterre_must_not_compile(BODY_OF_ANOTHER_RANK "must take one pt::Index per dimension")
parterre_must_not_compile(BRANCH_ON_TRACED "choose with pt::where")
if(PARTERRE_GPU_VENDOR)
  parterre_must_not_compile(MISSING_PT_KERNEL "calling a __host__ function|call to __host__ function")
else()
  parterre_must_not_compile(GPU_DEMANDED "this loop demands a GPU")
  parterre_must_not_compile(FAST_MATH "a stencil needs each operation rounded as written")
  target_compile_options(must_not_compile.fast_math PRIVATE -ffast-math)
endif()

if(PARTERRE_BUILD_APPS)
  add_library(faulty_mpi MODULE apps/faulty_mpi.cpp)
  target_link_libraries(faulty_mpi PRIVATE Parterre::mpi)
  parterre_warnings(faulty_mpi)

  add_executable(heat_stencil_native "${PROJECT_SOURCE_DIR}/apps/examples/heat_stencil.cpp")
  target_link_libraries(heat_stencil_native PRIVATE Parterre::parterre)
  target_compile_options(heat_stencil_native PRIVATE -O2 -march=native)

  set(app_tests test_himeno test_heat test_mg test_prk test_examples test_self_test test_jacobi_kernel)
  if(NOT PARTERRE_DEVICE_TESTS_ONLY)
    list(APPEND app_tests test_bench test_files test_lbm test_pictures test_profile test_shallow_water test_solvers test_wave
         test_weather)
  endif()
  if(CMAKE_BUILD_TYPE STREQUAL "Debug")
    # The others take minutes without optimisation, and checking.apps runs each application.
    set(app_tests test_heat test_files test_pictures test_profile test_wave.Restart)
  endif()
  if(PARTERRE_CHECKED OR CMAKE_BUILD_TYPE STREQUAL "Debug")
    parterre_python_test(checking.apps test_checking.Applications ENVIRONMENT PARTERRE_BACKEND=host)
  else()
    parterre_python_test(checking.unchecked test_checking.UncheckedBuild ENVIRONMENT PARTERRE_BACKEND=host)
  endif()
  parterre_python_test(apps.command_line test_command_line ENVIRONMENT PARTERRE_BACKEND=host)
  if(PARTERRE_DEVICE_TESTS_ONLY)
    set(fewer_runs HIMENO_SIZES=XS MG_CLASSES=S RANKS=3)
  endif()
  parterre_python_test(apps.host ${app_tests} ENVIRONMENT PARTERRE_BACKEND=host ${fewer_runs})
  if(PARTERRE_WITH_OPENCL)
    parterre_python_test(apps.opencl test_self_test test_jacobi_kernel test_heat.Stencil test_himeno.Stencil
                         test_examples.Stencil test_shallow_water.Conservation test_wave.Restart test_mg
                         test_lbm.ShearWave test_weather.Bubbles MAY_SKIP
                         ENVIRONMENT PARTERRE_BACKEND=opencl SKIP_WITHOUT_DEVICE=1 HIMENO_SIZES=XS MG_CLASSES=S
                                     WEATHER_CASES=collision RANKS=2)
  endif()
  if(PARTERRE_GPU_VENDOR)
    parterre_python_test(apps.${vendor} ${app_tests} MAY_SKIP ENVIRONMENT PARTERRE_BACKEND=${vendor} SKIP_WITHOUT_DEVICE=1)
  endif()
endif()

if(PARTERRE_BUILD_APPS AND NOT PARTERRE_DEVICE_TESTS_ONLY)
  # What scripts/accept runs.
  add_custom_target(acceptance)
  add_dependencies(acceptance apps yardsticks gpu_tests ${host_tests} solver_tests stencil_tests)
endif()

set(user_project "${CMAKE_COMMAND}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}"
  "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${CMAKE_CXX_FLAGS}" "-DMPI_COMPILER=${MPI_CXX_COMPILER}"
  "-DCMAKE_CPACK_COMMAND=${CMAKE_CPACK_COMMAND}")
parterre_test(package.archive ${user_project} -P "${CMAKE_CURRENT_SOURCE_DIR}/package/run.cmake")
if(NOT PARTERRE_DEVICE_TESTS_ONLY)
  parterre_test(package.fetched ${user_project} -DFETCH=ON -P "${CMAKE_CURRENT_SOURCE_DIR}/package/run.cmake")
endif()
