# tests/python/test_examples.py runs it, and finds it beside the lamella command.
add_executable(scan_example scan.cpp)
target_link_libraries(scan_example PRIVATE lamella::lamella)
set_target_properties(scan_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
lamella_enable_warnings(scan_example)
