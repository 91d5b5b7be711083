# The system libraries that the core links, gathered in the target lamella_dependencies.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(Snappy REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(LAMELLA_SYSTEM REQUIRED IMPORTED_TARGET
                  libzstd liblz4 libbrotlidec libbrotlienc libdeflate libxxhash)

add_library(lamella_dependencies INTERFACE)
target_link_libraries(lamella_dependencies INTERFACE
  Threads::Threads fmt::fmt Snappy::snappy simdjson::simdjson PkgConfig::LAMELLA_SYSTEM)
