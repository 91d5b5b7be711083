# The native files of a wheel:
#
#   lamella/_core.*.so                 the module
#   lamella/bin/lamella                the command
#   lamella/lib/liblamella.so          the library, which both use
#   lamella/lib/liblamella_remote.so   see below
#   <scripts>/lamella                  finds the command and becomes it

install(TARGETS lamella_python DESTINATION lamella)
install(TARGETS lamella_cli DESTINATION lamella/bin)
install(TARGETS lamella DESTINATION lamella/lib)
install(TARGETS lamella_launcher DESTINATION ${SKBUILD_SCRIPTS_DIR})
set_property(TARGET lamella_python APPEND PROPERTY INSTALL_RPATH $ORIGIN/lib)
set_property(TARGET lamella_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib)
set_property(TARGET lamella APPEND PROPERTY INSTALL_RPATH $ORIGIN)

# auditwheel bundles only what some file is linked with, and nothing is linked with libcurl and
# libcrypto. This empty library is, and src/base/shared_library.cpp loads it in their place.
if(LAMELLA_REMOTE)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(lamella_remote MODULE ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_options(lamella_remote PRIVATE LINKER:--no-as-needed)
  target_link_libraries(lamella_remote PRIVATE CURL::libcurl OpenSSL::Crypto)
  install(TARGETS lamella_remote DESTINATION lamella/lib)
endif()
