# What the project's own targets have in common.

# {fmt} is compiled into the targets that use it, so a program that links the installed package does not need it.
find_path(PARTERRE_FMT_INCLUDE_DIR fmt/format.h HINTS ${fmt_ROOT} ENV fmt_ROOT PATH_SUFFIXES include)
if(NOT PARTERRE_FMT_INCLUDE_DIR)
  message(FATAL_ERROR "Parterre needs the headers of {fmt}: install libfmt-dev, or set fmt_ROOT")
endif()
include_directories(SYSTEM "${PARTERRE_FMT_INCLUDE_DIR}")
add_compile_definitions(FMT_HEADER_ONLY)

function(parterre_warnings target)
  set(both -Wall -Wextra -Wshadow -Wnon-virtual-dtor)
  list(JOIN both "," for_nvcc)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${both};-Wpedantic;-Wconversion;-Wno-sign-conversion;-Woverloaded-virtual>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${for_nvcc}>")
  if(PARTERRE_WERROR)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  endif()
endfunction()

# With CMAKE_UNITY_BUILD, the files of one folder are compiled as one. Their private names must therefore differ.
function(parterre_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(file IN LISTS ARGN)
    get_filename_component(folder "./${file}" DIRECTORY)
    get_filename_component(folder "${folder}" NAME)
    string(MAKE_C_IDENTIFIER "folder_${folder}" group)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A static library parterre_<layer>. Static, so that a program's kernels and the library share one CUDA runtime.
function(parterre_layer layer)
  set(target parterre_${layer})
  add_library(${target} STATIC ${ARGN})
  set_target_properties(${target} PROPERTIES EXPORT_NAME detail_${layer} POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
    PRIVATE "${PROJECT_SOURCE_DIR}")
  parterre_warnings(${target})
  # A unity build reads the standard headers, and instantiates their templates, once for most of a layer.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(file IN LISTS ARGN)
    string(REGEX MATCH "^(stencil|opencl|io|columns|points|axes)" part "${file}")
    string(REPLACE points columns part "${part}")
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP "${layer}${part}")
  endforeach()
endfunction()
