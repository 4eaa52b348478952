add_executable(lagloop-mobile main.c)
target_link_libraries(lagloop-mobile PRIVATE service)
install(TARGETS lagloop-mobile COMPONENT mobile)
