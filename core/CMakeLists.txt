# The formats whose libraries were found.
set(HDF5_sources hdf5_objects.cpp hdf5_read.cpp hdf5_write.cpp)
set(NETCDF_sources classic_header.cpp netcdf_dimensions.cpp netcdf_file.cpp netcdf_read.cpp netcdf_series.cpp
                   netcdf_write.cpp)
set(LIBZIP_sources npz.cpp)
set(MATIO_sources matlab.cpp)
set(format_sources "")
foreach(library IN LISTS parterre_optional_libraries)
  if(TARGET Parterre::${library})
    list(APPEND format_sources ${${library}_sources})
  endif()
endforeach()
list(TRANSFORM format_sources PREPEND io/formats/)

parterre_layer(core
  array/array.cpp array/boundary.cpp array/components.cpp array/footprint.cpp array/host_memory.cpp
  array/loops.cpp array/template.cpp array/user_memory.cpp
  axes/axis_choice.cpp axes/axis_outputs.cpp axes/cell_loops.cpp axes/exact_sums.cpp axes/histogram.cpp
  axes/host_bins.cpp axes/kernels.cpp axes/local_fold.cpp axes/pick.cpp axes/reduce_into.cpp axes/scans.cpp
  axes/section_share.cpp stencil/random_fill.cpp
  check/array_watch.cpp check/checker.cpp
  columns/host_systems.cpp columns/relay.cpp columns/tridiagonal.cpp
  intrinsics/indexed.cpp intrinsics/masked.cpp intrinsics/matmul.cpp intrinsics/scan.cpp intrinsics/sort.cpp
  intrinsics/intrinsic_call.cpp
  io/array_reader.cpp io/attributes.cpp io/checksum.cpp io/color_map.cpp io/contents.cpp io/conversion.cpp
  io/crc.cpp io/file_box.cpp io/file_info.cpp io/file_names.cpp io/file_number.cpp io/load.cpp io/pieces.cpp io/png.cpp
  io/save.cpp io/time_series.cpp io/formats/cf_conventions.cpp io/formats/npy.cpp io/formats/table_read.cpp
  io/formats/table_rows.cpp io/formats/table_write.cpp io/formats/xdmf.cpp io/formats/xdmf_index.cpp ${format_sources}
  move/exchange.cpp move/gmove.cpp move/halo_cache.cpp move/host_buffers.cpp move/one_sided.cpp move/pairing.cpp
  move/reflect.cpp
  points/deposit.cpp points/interpolate.cpp points/migration.cpp points/point_list.cpp points/points.cpp
  points/sources.cpp points/tables.cpp points/tap_grid.cpp points/update.cpp
  profile/profile.cpp profile/scope.cpp profile/summary.cpp
  runtime/collectives.cpp runtime/context.cpp runtime/device_all_reduce.cpp runtime/group.cpp runtime/nodes.cpp
  runtime/placement.cpp runtime/runtime.cpp
  stencil/columns.cpp stencil/halos.cpp stencil/plan.cpp stencil/probes.cpp stencil/run.cpp stencil/scratch.cpp
  stencil/analysis/binding.cpp stencil/analysis/checks.cpp stencil/analysis/fusion.cpp stencil/analysis/graph.cpp
  stencil/analysis/grids.cpp stencil/analysis/lowering.cpp stencil/analysis/program.cpp stencil/analysis/races.cpp
  stencil/analysis/shared_memory.cpp stencil/analysis/tracing.cpp
  stencil/device/device_kernels.cpp stencil/device/device_launch.cpp stencil/device/device_runner.cpp
  stencil/device/pass_shape.cpp stencil/device/pipeline.cpp stencil/device/step_shape.cpp stencil/device/tiling.cpp
  stencil/generator/cell_writer.cpp stencil/generator/code.cpp stencil/generator/expressions.cpp
  stencil/generator/column_stage.cpp
  stencil/generator/fused_pass.cpp stencil/generator/kernel_text.cpp stencil/generator/pass_planes.cpp
  stencil/generator/stream_writer.cpp stencil/generator/tiled_step.cpp stencil/generator/untiled_step.cpp
  stencil/host/ghost_cells.cpp stencil/host/host_pass.cpp stencil/host/host_runner.cpp stencil/host/host_sweeper.cpp
  stencil/host/kernel_caller.cpp stencil/host/prefetcher.cpp stencil/host/regions.cpp stencil/host/vector_pow.cpp
  stencil/reference/arithmetic.cpp stencil/reference/interpreter.cpp
  stencil/tuning/candidates.cpp stencil/tuning/kernel_choice.cpp stencil/tuning/tuner.cpp
  stencil/tuning/tuning_record.cpp)
target_link_libraries(parterre_core PUBLIC parterre_comm PRIVATE Parterre::ZLIB)
# Its arithmetic on the CPU has the bits of that on a device.
parterre_no_contraction(parterre_core)
# The test of a pivot vectorises only with this. It changes no value.
set_source_files_properties(columns/host_systems.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
target_compile_definitions(parterre_core
  PRIVATE PARTERRE_VERSION="${PROJECT_VERSION}"
  INTERFACE "$<$<OR:$<CONFIG:Debug>,$<BOOL:${PARTERRE_CHECKED}>>:PARTERRE_CHECKED>")
foreach(library IN LISTS parterre_optional_libraries)
  target_compile_definitions(parterre_core PRIVATE PARTERRE_WITH_${library}=$<TARGET_EXISTS:Parterre::${library}>)
  if(TARGET Parterre::${library})
    target_link_libraries(parterre_core PRIVATE Parterre::${library})
  endif()
endforeach()

set_target_properties(parterre_core PROPERTIES EXPORT_NAME parterre)
add_library(Parterre::parterre ALIAS parterre_core)
