file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp targets/*.cpp)
add_library(lamella_fuzz_targets STATIC ${sources})
target_include_directories(lamella_fuzz_targets PUBLIC
                           . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests/cpp)
target_link_libraries(lamella_fuzz_targets PUBLIC lamella_internals)
lamella_enable_warnings(lamella_fuzz_targets)
lamella_unite_folders(lamella_fuzz_targets)

add_executable(lamella_fuzz entry_points.cpp)
add_executable(mutation_test mutation_test.cpp)
foreach(program lamella_fuzz mutation_test)
  target_link_libraries(${program} PRIVATE lamella_fuzz_targets)
  lamella_enable_warnings(${program})
endforeach()
add_test(NAME mutation COMMAND mutation_test 1000)

if(LAMELLA_BUILD_FUZZER)
  # Only the library's coverage is to steer the fuzzer.
  target_compile_options(lamella_fuzz_targets PUBLIC -fno-sanitize=fuzzer-no-link)
  target_link_options(lamella_fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(lamella_fuzz_targets PUBLIC -O0)
  target_sources(lamella_fuzz PRIVATE replay.cpp)
endif()
