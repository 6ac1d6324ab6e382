set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/examples")

set(examples laplace_loops.cpp overlap.cpp)
if(PARTERRE_DEVICE_COMPILER)
  list(APPEND examples own_kernel.cu)
endif()

foreach(file IN LISTS examples)
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name})
  parterre_device_sources(${name} ${file})
  target_link_libraries(${name} PRIVATE Parterre::parterre)
  parterre_warnings(${name})
endforeach()
