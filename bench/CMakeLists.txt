add_executable(kernels_bench EXCLUDE_FROM_ALL kernels_bench.cpp)
target_include_directories(kernels_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(kernels_bench PRIVATE lamella benchmark::benchmark)
lamella_enable_warnings(kernels_bench)
