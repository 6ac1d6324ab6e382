# Builds a target's files with CUDA's words defined for the simulated GPU.
function(parterre_simulated_code target)
  parterre_test_code(${target} ${ARGN})
  target_compile_options(${target} PRIVATE "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/prelude.hpp\"")
  # The library looks up MPIX_Query_cuda_support at run time, and must find the simulation's.
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

parterre_simulated_code(simulated_gpu OBJECT gpu.cpp threads.cpp)
target_compile_options(simulated_gpu PRIVATE -O2)

add_executable(gpu_tests_simulated)
parterre_simulated_code(gpu_tests_simulated gpu_test.cpp)
target_link_libraries(gpu_tests_simulated PRIVATE parterre_gpu simulated_gpu queue_tests test_support GTest::gtest_main)
add_test(NAME gpu.simulated COMMAND gpu_tests_simulated --gtest_filter=-*/host)

add_executable(core_tests_simulated)
parterre_simulated_code(core_tests_simulated ${tests_with_loops} runtime_test.cpp)
target_link_libraries(core_tests_simulated PRIVATE simulated_gpu tests_without_loops test_support)

set(direct PARTERRE_BACKEND=cuda SIMULATED_WARP_SIZE=32 SIMULATED_GPU_AWARE_MPI=1)
set(staged PARTERRE_BACKEND=cuda SIMULATED_WARP_SIZE=64 SIMULATED_GPU_AWARE_MPI=0)
parterre_mpi_test(core.simulated.direct_warp32 8 core_tests_simulated ENVIRONMENT ${direct})
parterre_mpi_test(core.simulated.staged_warp64 5 core_tests_simulated ENVIRONMENT ${staged})
parterre_mpi_test(core.simulated.15_ranks 15 core_tests_simulated --gtest_filter=*UnevenSize* ENVIRONMENT ${direct})

if(PARTERRE_BUILD_APPS)
  foreach(app heat himeno)
    add_executable(simulated-${app})
    parterre_simulated_code(simulated-${app} "${PROJECT_SOURCE_DIR}/apps/${app}.cpp")
    target_link_libraries(simulated-${app} PRIVATE parterre_app simulated_gpu)
    set_target_properties(simulated-${app} PROPERTIES OUTPUT_NAME parterre-${app})
  endforeach()
  parterre_python_test(apps.simulated test_himeno test_heat
                       ENVIRONMENT ${direct} APP_DIR=tests/simulated HIMENO_SIZES=XS "RANKS=1 3 8")
endif()
