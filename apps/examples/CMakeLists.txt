set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/examples")

add_executable(laplace_loops)
parterre_device_sources(laplace_loops laplace_loops.cpp)
target_link_libraries(laplace_loops PRIVATE Parterre::parterre)
parterre_warnings(laplace_loops)
