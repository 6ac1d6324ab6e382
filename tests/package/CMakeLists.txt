# A user's project, which run.cmake builds outside the checkout: against a package, or from REPOSITORY.
cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(Parterre GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(Parterre)
else()
  find_package(Parterre 0.1 REQUIRED)
endif()

add_executable(heat_stencil heat_stencil.cpp)
foreach(name laplace_loops redistribute)
  add_executable(${name})
  parterre_device_sources(${name} ${name}.cpp)
endforeach()
add_executable(host_compiler_only host_compiler_only.cpp)
foreach(name heat_stencil laplace_loops redistribute host_compiler_only)
  target_link_libraries(${name} PRIVATE Parterre::parterre)
endforeach()
# So that it is quick in any build.
target_compile_options(heat_stencil PRIVATE -O2)
