# Builds a target's files with CUDA's words defined for the simulated GPU.
function(parterre_simulated_code target)
  parterre_test_code(${target} ${ARGN})
  target_compile_options(${target} PRIVATE "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/prelude.hpp\"")
  # The library looks up MPIX_Query_cuda_support at run time, and must find the simulation's. So must kernels that are
  # compiled at run time find its threads.
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

parterre_simulated_code(simulated_gpu OBJECT blas.cpp compiler.cpp exported_memory.cpp gpu.cpp threads.cpp)
target_compile_options(simulated_gpu PRIVATE -O2)
# With the flags of compiler.cpp.
set(precompiled "${CMAKE_CURRENT_BINARY_DIR}/precompiled")
set(prelude tests/simulated/runtime_prelude.hpp)
file(MAKE_DIRECTORY "${precompiled}/tests/simulated")
add_custom_command(OUTPUT "${precompiled}/${prelude}.gch" DEPFILE "${precompiled}/prelude.d" VERBATIM
  COMMAND c++ -std=c++20 -O1 -ffp-contract=off -fPIC "-I${PROJECT_SOURCE_DIR}" "-I${PROJECT_SOURCE_DIR}/include" -x c++-header
          "${PROJECT_SOURCE_DIR}/${prelude}" -o "${precompiled}/${prelude}.gch" -MD -MF "${precompiled}/prelude.d"
          -MT "${precompiled}/${prelude}.gch")
target_sources(simulated_gpu PRIVATE "${precompiled}/${prelude}.gch")
target_compile_definitions(simulated_gpu PRIVATE PRECOMPILED_DIR="${precompiled}")
find_package(Boost 1.69 REQUIRED CONFIG COMPONENTS context)
target_link_libraries(simulated_gpu PRIVATE Boost::context)

add_executable(gpu_tests_simulated)
parterre_simulated_code(gpu_tests_simulated gpu_test.cpp ${gpu_tests_with_loops})
target_link_libraries(gpu_tests_simulated PRIVATE simulated_gpu gpu_tests_without_loops test_support)
foreach(width 32 64)
  parterre_test(gpu.simulated.warp${width} gpu_tests_simulated --gtest_filter=SimulatedGpu.*:*/cuda
                ENVIRONMENT SIMULATED_WARP_SIZE=${width} DEMANDED_BACKEND=cuda)
endforeach()

add_executable(core_tests_simulated)
parterre_simulated_code(core_tests_simulated ${tests_with_loops} runtime_test.cpp work_memory_test.cpp)
target_link_libraries(core_tests_simulated PRIVATE simulated_gpu ${tests_without_loops} mpi_support test_support)

set(direct PARTERRE_BACKEND=cuda SIMULATED_WARP_SIZE=32 SIMULATED_GPU_AWARE_MPI=1)
set(staged PARTERRE_BACKEND=cuda SIMULATED_WARP_SIZE=64 SIMULATED_GPU_AWARE_MPI=0)
parterre_mpi_test(core.simulated.direct_warp32 8 core_tests_simulated ENVIRONMENT ${direct})
parterre_mpi_test(core.simulated.staged_warp64 5 core_tests_simulated --gtest_filter=-*NoLeak*:*Delayed* ENVIRONMENT ${staged})
parterre_mpi_test(core.simulated.15_ranks 15 core_tests_simulated --gtest_filter=*UnevenSize* ENVIRONMENT ${direct})
# The launches above use IPC.
parterre_mpi_test(core.simulated.mpi 4 core_tests_simulated ${transfer_tests} ENVIRONMENT ${direct} PARTERRE_CHANNEL=mpi)
parterre_mpi_test(core.simulated.two_hosts 5 core_tests_simulated ${transfer_tests} ENVIRONMENT ${staged} PRETENDED_HOSTS=2)
# Open MPI over the real UCX, within one host. Another MPI ignores these variables.
parterre_mpi_test(core.simulated.ucx 2 core_tests_simulated --gtest_filter=Simulation.*Ucx* ENVIRONMENT ${direct}
                  OMPI_MCA_pml=ucx,ob1 OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=self,sm)

add_executable(bugs_simulated)
parterre_simulated_code(bugs_simulated "${PROJECT_SOURCE_DIR}/tests/apps/bugs.cpp")
parterre_checked(bugs_simulated)
target_link_libraries(bugs_simulated PRIVATE simulated_gpu Parterre::parterre)
parterre_python_test(checking.simulated test_checking.PlantedBugs ENVIRONMENT ${direct} BUGS=tests/simulated/bugs_simulated)

function(parterre_simulated_program name)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/apps/" OUTPUT_VARIABLE sources)
  add_executable(simulated-${name})
  parterre_simulated_code(simulated-${name} ${sources})
  target_link_libraries(simulated-${name} PRIVATE parterre_app simulated_gpu)
  set_target_properties(simulated-${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

if(PARTERRE_BUILD_APPS)
  parterre_simulated_program(parterre-heat heat.cpp)
  parterre_simulated_program(parterre-himeno himeno.cpp)
  parterre_simulated_program(parterre-mg mg.cpp)
  target_link_libraries(simulated-parterre-mg PRIVATE shared_solvers)
  parterre_simulated_program(parterre-info info.cpp info/self_test.cpp)
  parterre_simulated_program(jacobi_kernel examples/jacobi_kernel.cpp)
  set_target_properties(simulated-jacobi_kernel PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)
  parterre_python_test(apps.simulated test_himeno test_heat test_mg test_self_test test_jacobi_kernel
                       ENVIRONMENT ${direct} APP_DIR=tests/simulated HIMENO_SIZES=XS MG_CLASSES=S "RANKS=1 3 8")
endif()
