# The applications run these templates with optimisation.
parterre_test_code(solver_test_code OBJECT fft_test.cpp krylov_test.cpp multigrid_test.cpp poisson_test.cpp)
target_link_libraries(solver_test_code PUBLIC Parterre::solvers)
target_compile_options(solver_test_code PRIVATE -O0)

add_executable(solver_tests)
target_link_libraries(solver_tests PRIVATE solver_test_code mpi_support test_support GTest::gtest)
parterre_mpi_test(solvers.host 6 solver_tests ENVIRONMENT PARTERRE_BACKEND=host)
parterre_mpi_test(solvers.host.threads 1 solver_tests --gtest_filter=Fft.*
                  ENVIRONMENT PARTERRE_BACKEND=host OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive MAX_SEEDS=5)

# A device compiles every length and every stencil, so it runs the cases that are chosen for it.
set(on_a_device --gtest_filter=*OnADevice*)
if(PARTERRE_WITH_OPENCL)
  parterre_mpi_test(solvers.opencl 2 solver_tests ${on_a_device} MAY_SKIP ENVIRONMENT ${quick_opencl})
endif()
if(PARTERRE_GPU_VENDOR)
  parterre_mpi_test(solvers.${PARTERRE_GPU_VENDOR} 3 solver_tests MAY_SKIP ENVIRONMENT PARTERRE_BACKEND=${PARTERRE_GPU_VENDOR})
endif()
if(PARTERRE_SIMULATED_GPU)
  add_executable(solver_tests_simulated)
  set_target_properties(solver_tests_simulated PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(solver_tests_simulated PRIVATE solver_test_code simulated_gpu mpi_support test_support GTest::gtest)
  parterre_mpi_test(solvers.simulated 2 solver_tests_simulated --gtest_filter=Fft.*OnADevice*
                    ENVIRONMENT PARTERRE_BACKEND=cuda SIMULATED_WARP_SIZE=32 SIMULATED_GPU_AWARE_MPI=1)
endif()
