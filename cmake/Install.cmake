# The package that find_package(Parterre) finds.

include(CMakePackageConfigHelpers)
set(parterre_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Parterre")

install(TARGETS parterre_core parterre_comm parterre_gpu parterre_templates EXPORT ParterreTargets)
install(DIRECTORY include/parterre TYPE INCLUDE)
install(EXPORT ParterreTargets NAMESPACE Parterre:: DESTINATION "${parterre_package_dir}")

configure_file(cmake/ParterreConfig.cmake.in ParterreConfig.cmake @ONLY)
write_basic_package_version_file(ParterreConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  "${PROJECT_BINARY_DIR}/ParterreConfig.cmake" "${PROJECT_BINARY_DIR}/ParterreConfigVersion.cmake"
  cmake/ParterreDependencies.cmake cmake/ParterreFunctions.cmake
  DESTINATION "${parterre_package_dir}")
