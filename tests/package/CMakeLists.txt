# A user's project, built against the installed package by run.cmake.
cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES CXX)

find_package(Parterre 0.1 REQUIRED)

add_executable(laplace_loops ${EXAMPLE})
parterre_device_sources(laplace_loops ${EXAMPLE})
target_link_libraries(laplace_loops PRIVATE Parterre::parterre)

add_executable(host_compiler_only host_compiler_only.cpp)
target_link_libraries(host_compiler_only PRIVATE Parterre::parterre)
