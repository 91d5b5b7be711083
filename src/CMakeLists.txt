file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/c/*.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Only these files may use AVX2; kernels/instruction_set.h decides whether they run.
  file(GLOB avx2_sources CONFIGURE_DEPENDS kernels/*_avx2.cpp)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2")
  set(baseline -mpopcnt)
  # Intel's Skylake cores cannot cache the decoding of a jump that touches a 32-byte boundary.
  # Padding such jumps takes the assembler long, which a build with a sanitizer is spared.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT APPLE AND
     NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize")
    list(APPEND baseline -Wa,-mbranches-within-32B-boundaries)
  endif()
else()
  list(FILTER sources EXCLUDE REGEX "_avx2\\.cpp$")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Optimized in every build, so that an emulator tests the instructions that are shipped.
  file(GLOB neon_sources CONFIGURE_DEPENDS kernels/*_neon.cpp)
  set_source_files_properties(${neon_sources} PROPERTIES COMPILE_OPTIONS -O3)
  # A fused multiply-add rounds once, and would give other answers than x86-64 does.
  set(baseline -ffp-contract=off)
else()
  list(FILTER sources EXCLUDE REGEX "_neon\\.cpp$")
endif()

if(lamella_has_openssl)
  set_source_files_properties(crypto/openssl.cpp PROPERTIES COMPILE_DEFINITIONS LAMELLA_OPENSSL)
else()
  list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/base/shared_library.cpp)
endif()
if(LAMELLA_REMOTE)
  set_source_files_properties(io/open/storage_for.cpp PROPERTIES COMPILE_DEFINITIONS LAMELLA_REMOTE)
  if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
    set_source_files_properties(base/shared_library.cpp PROPERTIES COMPILE_DEFINITIONS LAMELLA_WHEEL)
  endif()
else()
  file(GLOB remote_sources CONFIGURE_DEPENDS io/*/*.cpp)
  list(FILTER remote_sources EXCLUDE REGEX "/io/(listing|local|open)/[^/]*$")
  list(REMOVE_ITEM sources ${remote_sources})
endif()

add_library(lamella ${sources})
add_library(lamella::lamella ALIAS lamella)
target_include_directories(lamella PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_compile_features(lamella PUBLIC cxx_std_20)
# Nobody may replace a public function at load time, so the compiler is free to inline it.
target_compile_options(lamella PRIVATE ${baseline} -fno-semantic-interposition)
target_link_libraries(lamella PRIVATE $<BUILD_INTERFACE:lamella_dependencies>)
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS LAMELLA_VERSION="${PROJECT_VERSION}")
lamella_enable_warnings(lamella)

# For programs that call more than the public API, which is all that a shared library offers.
add_library(lamella_internals INTERFACE)
target_include_directories(lamella_internals INTERFACE ${PROJECT_SOURCE_DIR}/include)
if(BUILD_SHARED_LIBS)
  target_link_libraries(lamella_internals INTERFACE $<TARGET_OBJECTS:lamella> lamella_dependencies)
  lamella_export_public_api(lamella)
  # The objects are then the same as a static library's, for ccache.
  set_target_properties(lamella PROPERTIES DEFINE_SYMBOL "")
else()
  target_link_libraries(lamella_internals INTERFACE lamella lamella_dependencies)
endif()

# Written files name the commit that was checked out when the build was configured.
execute_process(COMMAND git --git-dir=${PROJECT_SOURCE_DIR}/.git rev-parse --short=12 HEAD
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
set_source_files_properties(write/created_by.cpp PROPERTIES
  COMPILE_DEFINITIONS LAMELLA_BUILD="${commit}")
lamella_unite_folders(lamella)
target_precompile_headers(lamella PRIVATE ${lamella_common_headers})
