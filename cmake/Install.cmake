# The package that find_package(Parterre) finds.

include(CMakePackageConfigHelpers)
set(parterre_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Parterre")

install(TARGETS parterre_solvers parterre_core parterre_comm parterre_gpu parterre_templates EXPORT ParterreTargets)
install(DIRECTORY include/parterre TYPE INCLUDE)
install(EXPORT ParterreTargets NAMESPACE Parterre:: DESTINATION "${parterre_package_dir}")

set(parterre_found_libraries "")
foreach(name HWLOC ZLIB ${parterre_optional_libraries})
  if(TARGET Parterre::${name})
    get_filename_component(folder "${PARTERRE_${name}_LIBRARY}" DIRECTORY)
    string(APPEND parterre_found_libraries
      "set(PARTERRE_${name} ON)\nset(parterre_${name}_hints \"${folder}\" \"${PARTERRE_${name}_INCLUDE_DIR}\")\n")
  else()
    string(APPEND parterre_found_libraries "set(PARTERRE_${name} OFF)\n")
  endif()
endforeach()
configure_file(cmake/ParterreConfig.cmake.in ParterreConfig.cmake @ONLY)
write_basic_package_version_file(ParterreConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  "${PROJECT_BINARY_DIR}/ParterreConfig.cmake" "${PROJECT_BINARY_DIR}/ParterreConfigVersion.cmake"
  cmake/ParterreDependencies.cmake cmake/ParterreFunctions.cmake
  DESTINATION "${parterre_package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  install(DIRECTORY docs/ TYPE DOC)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_NAME parterre)
  include(CPack)
endif()
