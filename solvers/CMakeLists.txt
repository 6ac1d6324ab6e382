parterre_layer(solvers domain.cpp result.cpp
  fft/device_lines.cpp fft/host_lines.cpp fft/layouts.cpp fft/line_kernel.cpp fft/line_plan.cpp
  fft/line_transform.cpp)
target_link_libraries(parterre_solvers PUBLIC parterre_core PRIVATE OpenMP::OpenMP_CXX)
# A transform on the CPU has the bits of that on a device.
parterre_no_contraction(parterre_solvers)
# No vector passes between functions that were built for different CPUs.
target_compile_options(parterre_solvers PRIVATE -Wno-psabi)

set_target_properties(parterre_solvers PROPERTIES EXPORT_NAME solvers)
add_library(Parterre::solvers ALIAS parterre_solvers)
