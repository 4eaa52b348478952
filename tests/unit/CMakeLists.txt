lagloop_package(cmocka)

# Each FOLDER/test_NAME.c is a program that tests the module FOLDER. The folder's other sources
# are its helpers.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${tests})
  string(REGEX REPLACE "/.*" "" module ${source})
  string(REGEX REPLACE "/test_(.*)\\.c" "_\\1" name ${source})
  file(GLOB helpers CONFIGURE_DEPENDS ${module}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  add_executable(test_${name} ${source} ${helpers})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(test_${name} PRIVATE .)
  target_link_libraries(test_${name} PRIVATE ${module} scenario PkgConfig::cmocka)
  add_test(NAME unit.${name} COMMAND test_${name})
endforeach()
