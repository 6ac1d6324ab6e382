find_package(CLI11 2 QUIET)
find_package(nlohmann_json 3 QUIET)
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  message(FATAL_ERROR "The applications need CLI11 and nlohmann-json: install libcli11-dev and nlohmann-json3-dev, "
                      "or use -DPARTERRE_BUILD_APPS=OFF")
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Only this library sees CLI11 and nlohmann-json, which are slow to compile.
add_library(parterre_app STATIC common/app.cpp common/command_line.cpp common/files.cpp common/progress.cpp
                                common/report.cpp)
target_include_directories(parterre_app PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(parterre_app PUBLIC Parterre::parterre PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(parterre_app PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
parterre_warnings(parterre_app)

add_custom_target(apps)
foreach(app heat himeno prk)
  add_executable(parterre-${app})
  parterre_device_sources(parterre-${app} ${app}.cpp)
endforeach()
add_executable(parterre-info info.cpp)
parterre_device_sources(parterre-info info/self_test.cpp)
foreach(app lbm mg shallow-water wave weather)
  add_executable(parterre-${app} ${app}.cpp)
endforeach()
foreach(app cavity conduction ft)
  add_executable(parterre-${app} ${app}.cpp)
  target_link_libraries(parterre-${app} PRIVATE Parterre::solvers)
endforeach()
# Those that parterre-bench runs too.
add_library(shared_solvers STATIC mg/solver.cpp weather/model.cpp)
target_link_libraries(parterre-mg PRIVATE shared_solvers)
target_link_libraries(parterre-weather PRIVATE shared_solvers)

add_subdirectory(bench)
set(programs bench cavity conduction ft heat himeno info lbm mg prk shallow-water wave weather)
list(TRANSFORM programs PREPEND parterre-)
foreach(target IN LISTS programs ITEMS plain_baselines shared_solvers)
  target_link_libraries(${target} PRIVATE parterre_app)
  parterre_no_contraction(${target})
  parterre_warnings(${target})
  if(PARTERRE_NATIVE)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-march=native>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-march=native>")
  endif()
endforeach()
add_dependencies(apps ${programs})
install(TARGETS ${programs})

add_subdirectory(examples)
add_subdirectory(yardsticks)
