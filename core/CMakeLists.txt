parterre_layer(core
  array/array.cpp array/boundary.cpp array/components.cpp array/footprint.cpp array/host_memory.cpp
  array/loops.cpp array/template.cpp array/user_memory.cpp
  check/array_watch.cpp check/checker.cpp
  intrinsics/indexed.cpp intrinsics/masked.cpp intrinsics/matmul.cpp intrinsics/scan.cpp intrinsics/sort.cpp
  intrinsics/intrinsic_call.cpp
  io/color_map.cpp io/contents.cpp io/file_number.cpp io/hdf5.cpp io/load.cpp io/npy.cpp io/pieces.cpp io/png.cpp
  io/save.cpp io/time_series.cpp
  move/exchange.cpp move/gmove.cpp move/halo_cache.cpp move/host_buffers.cpp move/one_sided.cpp move/pairing.cpp
  move/reflect.cpp
  profile/profile.cpp profile/scope.cpp profile/summary.cpp
  runtime/collectives.cpp runtime/context.cpp runtime/device_all_reduce.cpp runtime/group.cpp runtime/nodes.cpp
  runtime/placement.cpp runtime/runtime.cpp
  stencil/halos.cpp stencil/plan.cpp stencil/probes.cpp stencil/run.cpp stencil/scratch.cpp
  stencil/analysis/binding.cpp stencil/analysis/checks.cpp stencil/analysis/fusion.cpp stencil/analysis/graph.cpp
  stencil/analysis/grids.cpp stencil/analysis/lowering.cpp stencil/analysis/program.cpp stencil/analysis/races.cpp
  stencil/analysis/shared_memory.cpp stencil/analysis/tracing.cpp
  stencil/device/device_kernels.cpp stencil/device/device_launch.cpp stencil/device/device_runner.cpp
  stencil/device/pass_shape.cpp stencil/device/pipeline.cpp stencil/device/step_shape.cpp stencil/device/tiling.cpp
  stencil/generator/cell_writer.cpp stencil/generator/code.cpp stencil/generator/expressions.cpp
  stencil/generator/fused_pass.cpp stencil/generator/kernel_text.cpp stencil/generator/pass_planes.cpp
  stencil/generator/stream_writer.cpp stencil/generator/tiled_step.cpp stencil/generator/untiled_step.cpp
  stencil/host/ghost_cells.cpp stencil/host/host_pass.cpp stencil/host/host_runner.cpp stencil/host/host_sweeper.cpp
  stencil/host/kernel_caller.cpp stencil/host/prefetcher.cpp stencil/host/regions.cpp stencil/host/vector_pow.cpp
  stencil/reference/arithmetic.cpp stencil/reference/interpreter.cpp
  stencil/tuning/candidates.cpp stencil/tuning/kernel_choice.cpp stencil/tuning/tuner.cpp
  stencil/tuning/tuning_record.cpp)
target_link_libraries(parterre_core PUBLIC parterre_comm)
target_compile_definitions(parterre_core
  PRIVATE PARTERRE_VERSION="${PROJECT_VERSION}"
  INTERFACE "$<$<OR:$<CONFIG:Debug>,$<BOOL:${PARTERRE_CHECKED}>>:PARTERRE_CHECKED>")
foreach(library HDF5 PNG)
  target_compile_definitions(parterre_core PRIVATE PARTERRE_WITH_${library}=$<TARGET_EXISTS:Parterre::${library}>)
  if(TARGET Parterre::${library})
    target_link_libraries(parterre_core PRIVATE Parterre::${library})
  endif()
endforeach()

set_target_properties(parterre_core PROPERTIES EXPORT_NAME parterre)
add_library(Parterre::parterre ALIAS parterre_core)
