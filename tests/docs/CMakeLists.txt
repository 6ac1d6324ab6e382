file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
add_custom_command(OUTPUT manual.cpp DEPENDS extract.py ${pages}
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/extract.py" "${PROJECT_SOURCE_DIR}/docs" manual.cpp)
add_executable(manual "${CMAKE_CURRENT_BINARY_DIR}/manual.cpp")
target_include_directories(manual PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(manual PRIVATE -O1)
target_link_libraries(manual PRIVATE Parterre::parterre)
parterre_python_test(manual test_manual ENVIRONMENT PARTERRE_BACKEND=host)
