# The system libraries that the core links, gathered in the target lamella_dependencies.
add_library(lamella_dependencies INTERFACE)
set(lamella_missing "")
# What the users of an installed static library must link: these packages' targets and these
# modules, or all by the names that pkg-config has for them.
set(lamella_packages "")
set(lamella_package_targets "")
set(lamella_modules "")
set(lamella_all_modules "")
# They must also link these libraries, which neither CMake nor pkg-config has a description of.
set(lamella_plain_libraries "")

# Notes DEBIAN_PACKAGE as missing unless the CMake package NAME is found.
macro(lamella_need_package name debian_package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND lamella_missing ${debian_package})
  endif()
endmacro()

# Also links that package's TARGET. A last argument is its name for pkg-config.
macro(lamella_link_package name target debian_package)
  list(APPEND lamella_packages ${name})
  list(APPEND lamella_package_targets ${target})
  list(APPEND lamella_all_modules ${ARGN})
  lamella_need_package(${name} ${debian_package})
  target_link_libraries(lamella_dependencies INTERFACE ${target})
endmacro()

# The same for a library that only pkg-config knows.
macro(lamella_link_module name debian_package)
  list(APPEND lamella_modules ${name})
  list(APPEND lamella_all_modules ${name})
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(lamella_${name} QUIET IMPORTED_TARGET ${name})
  endif()
  if(lamella_${name}_FOUND)
    target_link_libraries(lamella_dependencies INTERFACE PkgConfig::lamella_${name})
  else()
    list(APPEND lamella_missing ${debian_package})
  endif()
endmacro()

# Links a library that is known only by its NAME and a HEADER.
macro(lamella_link_library name header debian_package)
  list(APPEND lamella_plain_libraries ${name})
  find_path(lamella_${name}_INCLUDE_DIR ${header})
  find_library(lamella_${name}_LIBRARY ${name})
  if(lamella_${name}_INCLUDE_DIR AND lamella_${name}_LIBRARY)
    target_include_directories(lamella_dependencies SYSTEM INTERFACE ${lamella_${name}_INCLUDE_DIR})
    target_link_libraries(lamella_dependencies INTERFACE ${lamella_${name}_LIBRARY})
  else()
    list(APPEND lamella_missing ${debian_package})
  endif()
endmacro()

lamella_need_package(PkgConfig pkg-config)
lamella_link_package(Threads Threads::Threads libc6-dev)
lamella_link_package(fmt fmt::fmt libfmt-dev fmt)
lamella_link_package(Snappy Snappy::snappy libsnappy-dev snappy)
lamella_link_package(simdjson simdjson::simdjson libsimdjson-dev simdjson)
lamella_link_module(libzstd libzstd-dev)
lamella_link_module(liblz4 liblz4-dev)
lamella_link_module(libbrotlidec libbrotli-dev)
lamella_link_module(libbrotlienc libbrotli-dev)
lamella_link_module(libdeflate libdeflate-dev)
lamella_link_module(zlib zlib1g-dev)
lamella_link_module(libxxhash libxxhash-dev)
lamella_link_module(libmd libmd-dev)
lamella_link_module(flatbuffers libflatbuffers-dev)
lamella_link_module(re2 libre2-dev)
lamella_link_module(libutf8proc libutf8proc-dev)
lamella_link_library(cctz cctz/time_zone.h libcctz-dev)

if(LAMELLA_REMOTE)
  lamella_link_package(pugixml pugixml::pugixml libpugixml-dev pugixml)
  # Only the headers of these two: src/base/shared_library.h loads each when it is first needed.
  lamella_need_package(CURL libcurl4-openssl-dev)
  lamella_need_package(OpenSSL libssl-dev)
  target_include_directories(lamella_dependencies SYSTEM INTERFACE
                             ${CURL_INCLUDE_DIRS} ${OPENSSL_INCLUDE_DIR})
  target_link_libraries(lamella_dependencies INTERFACE ${CMAKE_DL_LIBS})
endif()
if(LAMELLA_BUILD_TESTS)
  lamella_need_package(GTest libgtest-dev)
endif()

if(lamella_missing)
  list(REMOVE_DUPLICATES lamella_missing)
  list(JOIN lamella_missing " " lamella_missing)
  message(FATAL_ERROR "Some system libraries are missing. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${lamella_missing}\n")
endif()
