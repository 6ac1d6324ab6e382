# Stencils need no device compiler. Every device compiles each of them at run time, so these launches are few and small.
parterre_test_code(stencil_test_code OBJECT argument_rules_test.cpp drawn_stencil.cpp fused_heat_test.cpp
                   fusion_test.cpp generated_text_test.cpp lanes_test.cpp mistakes_test.cpp mixed_property_test.cpp
                   mixed_stencil.cpp plan_test.cpp property_test.cpp rules_test.cpp stage_rules_test.cpp tuner_test.cpp
                   tuning_test.cpp wide_step_test.cpp hard_cases_test.cpp columns_test.cpp points_test.cpp
                   random_test.cpp)
target_link_libraries(stencil_test_code PUBLIC Parterre::parterre)

add_executable(stencil_tests)
target_link_libraries(stencil_tests PRIVATE stencil_test_code mpi_support test_support GTest::gtest)

# A user's flags. These files come first, so the linker prefers their copies of what they share with the others.
if(NOT PARTERRE_GPU_VENDOR)
  parterre_test_code(stencil_tests fast_math_test.cpp loose_math_test.cpp)
  set(optimised "$<$<NOT:$<CONFIG:Debug>>:-O3>")
  set_source_files_properties(fast_math_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS "${optimised};-ffast-math")
  set(loose -ffinite-math-only -fassociative-math -fno-signed-zeros -fno-trapping-math
            "$<$<CXX_COMPILER_ID:GNU>:-funsafe-math-optimizations>")
  set_source_files_properties(loose_math_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${loose}")
endif()

# Without optimisation, the reference takes minutes in three dimensions.
set(filter --gtest_filter=*$<$<CONFIG:Debug>:-*ReferenceInThree*:*InABox>)
parterre_mpi_test(stencil.host 6 stencil_tests ${filter} ENVIRONMENT PARTERRE_BACKEND=host)
parterre_mpi_test(stencil.host.threads 2 stencil_tests ${filter}
                  ENVIRONMENT PARTERRE_BACKEND=host OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive MAX_SEEDS=20)

if(PARTERRE_WITH_OPENCL)
  parterre_mpi_test(stencil.opencl 3 stencil_tests MAY_SKIP ENVIRONMENT ${quick_opencl})
  parterre_mpi_test(stencil.opencl.optimised 1 stencil_tests --gtest_filter=HardCase.ThreeSources* MAY_SKIP
                    ENVIRONMENT PARTERRE_BACKEND=opencl)
  find_program(PARTERRE_OCLGRIND oclgrind)
  if(PARTERRE_OCLGRIND)
    parterre_test(stencil.oclgrind "${PARTERRE_OCLGRIND}" --data-races --check-api $<TARGET_FILE:stencil_tests>
                  --gtest_filter=FusedHeat.* ENVIRONMENT PARTERRE_BACKEND=opencl)
    set_tests_properties(stencil.oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "data race;Invalid (read|write);divergence")
  endif()
endif()

if(PARTERRE_GPU_VENDOR)
  foreach(transport direct staged)
    parterre_mpi_test(stencil.${PARTERRE_GPU_VENDOR}.${transport} 4 stencil_tests MAY_SKIP
                      ENVIRONMENT PARTERRE_BACKEND=${PARTERRE_GPU_VENDOR} PARTERRE_TRANSPORT=${transport} STENCIL_SEEDS=25)
  endforeach()
endif()

if(PARTERRE_SIMULATED_GPU)
  add_executable(stencil_tests_simulated)
  parterre_test_code(stencil_tests_simulated overlap_test.cpp shortage_test.cpp)
  set_target_properties(stencil_tests_simulated PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(stencil_tests_simulated PRIVATE stencil_test_code simulated_gpu mpi_support test_support GTest::gtest)
  parterre_mpi_test(stencil.simulated.direct_warp32 4 stencil_tests_simulated
                    ENVIRONMENT PARTERRE_BACKEND=cuda SIMULATED_WARP_SIZE=32 SIMULATED_GPU_AWARE_MPI=1)
  parterre_mpi_test(stencil.simulated.staged_warp64 2 stencil_tests_simulated --gtest_filter=FusedHeat.*:*InTwo*:*InThree*:StencilOverlap.*
                    ENVIRONMENT PARTERRE_BACKEND=cuda SIMULATED_WARP_SIZE=64 SIMULATED_GPU_AWARE_MPI=0)

  find_program(PARTERRE_NVCC nvcc HINTS /usr/local/cuda/bin)
  if(PARTERRE_BUILD_APPS AND PARTERRE_NVCC)
    add_executable(write_stencils)
    set_target_properties(write_stencils PROPERTIES ENABLE_EXPORTS ON)
    parterre_test_code(write_stencils ../machine_code/write_stencils.cpp)
    target_link_libraries(write_stencils PRIVATE parterre_app simulated_gpu)
    find_program(PARTERRE_CUOBJDUMP cuobjdump HINTS /usr/local/cuda/bin "${PROJECT_SOURCE_DIR}/build-python/nvidia/cu13/bin")
    parterre_test(stencil.machine_code Python3::Interpreter "${PROJECT_SOURCE_DIR}/tests/machine_code/test_stencils.py" MAY_SKIP
                  ENVIRONMENT "DEVICE_COMPILER=${PARTERRE_NVCC}" "CUOBJDUMP=${PARTERRE_CUOBJDUMP}" PARTERRE_BACKEND=cuda
                              PARTERRE_TUNE=off "WRITE_STENCILS=$<TARGET_FILE:write_stencils>")
  endif()
endif()
