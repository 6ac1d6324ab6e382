# The manual's listings, each in a context that checks its result. apps/test_manual.py compares them with the pages.
add_executable(manual_tests)
parterre_test_code(manual_tests arrays_test.cpp computing_test.cpp device_test.cpp files_test.cpp schemes_test.cpp
                   solvers_test.cpp)
target_link_libraries(manual_tests PRIVATE mpi_support test_support Parterre::solvers)
# A listing may declare names that the fixture has too, and a stencil's parameters are named after its arrays.
target_compile_options(manual_tests PRIVATE -O0 -Wno-shadow)
parterre_mpi_test(manual.listings 4 manual_tests ENVIRONMENT PARTERRE_BACKEND=host)

add_executable(plate plate.cpp)
target_link_libraries(plate PRIVATE Parterre::parterre)
target_compile_options(plate PRIVATE -O1)
parterre_no_contraction(plate)
parterre_warnings(plate)
parterre_python_test(manual test_manual ENVIRONMENT PARTERRE_BACKEND=host)
