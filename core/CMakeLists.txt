parterre_layer(core
  array.cpp boundary.cpp collectives.cpp context.cpp device_all_reduce.cpp exchange.cpp gmove.cpp group.cpp
  halo_cache.cpp host_buffers.cpp loops.cpp move_cache.cpp nodes.cpp one_sided.cpp placement.cpp reflect.cpp runtime.cpp
  template.cpp
  intrinsics/indexed.cpp intrinsics/masked.cpp intrinsics/matmul.cpp intrinsics/scan.cpp intrinsics/sort.cpp
  intrinsics/workshop.cpp
  io/npy.cpp io/save.cpp
  stencil/arithmetic.cpp stencil/cell_writer.cpp stencil/checks.cpp stencil/device_runner.cpp stencil/fusion.cpp
  stencil/graph.cpp stencil/halos.cpp stencil/host_runner.cpp stencil/host_sweeper.cpp stencil/kernel_text.cpp
  stencil/pass_shape.cpp stencil/pass_source.cpp stencil/pipeline.cpp stencil/plan.cpp stencil/probes.cpp
  stencil/program.cpp stencil/reference.cpp stencil/run.cpp stencil/step_source.cpp)
target_link_libraries(parterre_core PUBLIC parterre_comm)
set_source_files_properties(runtime.cpp PROPERTIES COMPILE_DEFINITIONS PARTERRE_VERSION="${PROJECT_VERSION}")

set_target_properties(parterre_core PROPERTIES EXPORT_NAME parterre)
add_library(Parterre::parterre ALIAS parterre_core)
