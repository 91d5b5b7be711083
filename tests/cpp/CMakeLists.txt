find_package(GTest REQUIRED)

# One program per layer, named after the layer's folder here, so that each links and runs alone.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE layers)
list(REMOVE_DUPLICATES layers)
if(NOT LAMELLA_REMOTE)
  list(REMOVE_ITEM layers remote)
endif()

foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE ${PROJECT_SOURCE_DIR}/src .)
  target_link_libraries(${layer}_test PRIVATE lamella lamella_dependencies GTest::gtest_main)
  # Optimizing the tests' own code costs more time than it saves.
  target_compile_options(${layer}_test PRIVATE -O0)
  lamella_enable_warnings(${layer}_test)
  lamella_unite_folders(${layer}_test)
  add_test(NAME ${layer} COMMAND ${layer}_test)
endforeach()
