parterre_layer(core
  array.cpp context.cpp halo_cache.cpp loops.cpp nodes.cpp placement.cpp reflect.cpp runtime.cpp template.cpp)
target_link_libraries(parterre_core PUBLIC parterre_comm)
set_source_files_properties(runtime.cpp PROPERTIES COMPILE_DEFINITIONS PARTERRE_VERSION="${PROJECT_VERSION}")

set_target_properties(parterre_core PROPERTIES EXPORT_NAME parterre)
add_library(Parterre::parterre ALIAS parterre_core)
