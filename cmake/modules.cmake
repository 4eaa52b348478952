# lagloop_module(NAME DEPENDENCY...) makes the calling folder's sources the static library NAME.
# Its headers are included as "folder/file.h".
function(lagloop_module name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# lagloop_package(NAME) finds a library with pkg-config, as the target PkgConfig::NAME.
macro(lagloop_package name)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${name})
endmacro()
