# Builds test code, and registers it with CTest.

# parterre_test_code(target [OBJECT] sources...)
# With OBJECT it creates an object library; otherwise the target exists already.
function(parterre_test_code target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OBJECT" "" "")
  if(arg_OBJECT)
    add_library(${target} OBJECT)
  endif()
  target_sources(${target} PRIVATE ${arg_UNPARSED_ARGUMENTS})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
  target_compile_definitions(${target} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE GTest::gtest)
  target_compile_options(${target} PRIVATE "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<CONFIG:Debug>>>:-O1>")
  if(PARTERRE_GPU_VENDOR STREQUAL "hip" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
    target_include_directories(${target} SYSTEM PRIVATE "${PROJECT_SOURCE_DIR}/tests/support/clang15")
  endif()
  parterre_no_contraction(${target})
  parterre_warnings(${target})
  parterre_unite_folders(${target} ${arg_UNPARSED_ARGUMENTS})
endfunction()

# For the OpenCL tests that compile many kernels and run each briefly. PoCL's optimiser would double their time.
set(quick_opencl PARTERRE_BACKEND=opencl POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)

set(found_libraries "")
foreach(library IN LISTS parterre_optional_libraries)
  string(APPEND found_libraries "$<TARGET_NAME_IF_EXISTS:Parterre::${library}>,")
endforeach()

# parterre_test(test command... [MAY_SKIP] [ENVIRONMENT name=value...])
# Lets Open MPI 4 and 5 run as root and with more ranks than cores, and keeps compiled kernels in the build's folder.
# MAY_SKIP is for tests that need hardware.
function(parterre_test test)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MAY_SKIP" "" "ENVIRONMENT")
  add_test(NAME ${test} COMMAND ${arg_UNPARSED_ARGUMENTS})
  set(environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0 PYTHONDONTWRITEBYTECODE=1 POCL_WORK_GROUP_SPECIALIZATION=0
    "PARTERRE_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache" "POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/pocl"
    "MPIEXEC='${MPIEXEC_EXECUTABLE}' ${MPIEXEC_NUMPROC_FLAG}" "BUILD_DIR=${PROJECT_BINARY_DIR}"
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/build-python"
    "PARTERRE_LIBRARIES=${found_libraries}" ${arg_ENVIRONMENT})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${environment}" RUN_SERIAL ON TIMEOUT 900)
  if(arg_MAY_SKIP)
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()

# parterre_mpi_test(test ranks target [arguments...] [options of parterre_test])
function(parterre_mpi_test test ranks target)
  parterre_test(${test} "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${target}> ${ARGN})
endfunction()

# parterre_python_test(test modules... [options of parterre_test])
function(parterre_python_test test)
  parterre_test(${test} Python3::Interpreter main.py ${ARGN})
  set_tests_properties(${test} PROPERTIES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tests/apps")
endfunction()

# Builds core/must_not_compile.cpp with one mistake planted, and expects the compiler's message.
function(parterre_must_not_compile mistake message)
  string(TOLOWER "must_not_compile.${mistake}" name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL)
  parterre_device_sources(${name} core/must_not_compile.cpp)
  target_link_libraries(${name} PRIVATE Parterre::parterre)
  target_compile_definitions(${name} PRIVATE ${mistake})
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target ${name})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${message}" RUN_SERIAL ON)
endfunction()
