find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python module needs Python 3.10 or later with its headers. "
                      "On Debian or Ubuntu, run:\n  sudo apt-get install python3-dev\n")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind_DIR)
  message(FATAL_ERROR "The Python module needs nanobind:\n"
                      "  ${Python_EXECUTABLE} -m pip install nanobind\n")
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(lamella_python STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_link_libraries(lamella_python PRIVATE lamella)
target_link_options(lamella_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
lamella_enable_warnings(lamella_python)
lamella_unite_folders(lamella_python)

# The build folder holds a whole package, so PYTHONPATH=build/<preset>/python imports it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/lamella)
set_target_properties(lamella_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/parquet)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lamella
     lamella/*.py lamella/parquet/*.py lamella/*.pyi lamella/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lamella/${module} ${package}/${module} SYMBOLIC)
endforeach()

add_executable(lamella_launcher launcher.cpp)
target_compile_definitions(lamella_launcher PRIVATE LAMELLA_VERSION="${PROJECT_VERSION}")
target_link_options(lamella_launcher PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)
set_target_properties(lamella_launcher PROPERTIES
  OUTPUT_NAME lamella RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/scripts)
lamella_enable_warnings(lamella_launcher)
