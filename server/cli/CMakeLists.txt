file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(lagloop ${sources})
target_link_libraries(lagloop PRIVATE live reproduce)
