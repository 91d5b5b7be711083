cmake_minimum_required(VERSION 3.22)
project(lamella VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A Parquet engine that reads only what a query needs")

option(LAMELLA_BUILD_CLI "Build the lamella command" ${PROJECT_IS_TOP_LEVEL})
option(LAMELLA_BUILD_PYTHON "Build the Python module" OFF)
option(LAMELLA_BUILD_TESTS "Build the C++ tests, examples and benchmarks" OFF)
option(LAMELLA_BUILD_FUZZER "Link the fuzz targets with libFuzzer, as the fuzz preset does" OFF)
option(LAMELLA_INSTALL "Add the rules that install lamella" ${PROJECT_IS_TOP_LEVEL})
option(LAMELLA_REMOTE "Reach web servers and clouds, and read and write encrypted files" ON)
option(LAMELLA_UNITY "Compile each folder as one unit, which is far quicker from scratch" ON)
option(LAMELLA_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The public headers mark what they declare as visible.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/dependencies.cmake)

function(lamella_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${LAMELLA_WERROR}>:-Werror>)
  # GCC 12 and 13 raise these inside std::string and std::vector on correct code.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow>)
  # It takes a source file that a folder's unit includes for a header.
  if(LAMELLA_UNITY)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# Most of a file's compile time goes to standard headers and templates that its neighbours use too.
# Files with flags of their own are left out.
function(lamella_unite_folders target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    get_source_file_property(definitions ${source} COMPILE_DEFINITIONS)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    if(NOT options AND NOT definitions)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    else()
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LAMELLA_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Nearly every unit includes these, and parsing them is a quarter of its compile time.
set(lamella_common_headers
  <algorithm> <array> <atomic> <bit> <charconv> <chrono> <cmath> <condition_variable> <deque>
  <functional> <map> <memory> <mutex> <numeric> <optional> <set> <span> <string> <thread>
  <unordered_map> <variant> <vector> <fmt/core.h>)

function(lamella_export_public_api shared_library)
  if(APPLE)
    return()
  endif()
  set(script ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${shared_library} PRIVATE
    -Wl,--version-script=${script} LINKER:-Bsymbolic-functions)
  set_property(TARGET ${shared_library} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

add_subdirectory(src)

if(LAMELLA_BUILD_CLI)
  add_subdirectory(cli)
endif()

if(LAMELLA_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(LAMELLA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples)
  find_package(benchmark QUIET)
  if(benchmark_FOUND)
    add_subdirectory(bench)
  endif()
endif()

if(LAMELLA_BUILD_TESTS OR LAMELLA_BUILD_FUZZER)
  add_subdirectory(fuzz)
endif()

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(cmake/wheel.cmake)
elseif(LAMELLA_INSTALL)
  include(cmake/install.cmake)
endif()
