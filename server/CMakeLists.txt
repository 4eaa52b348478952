add_subdirectory(loop)
add_subdirectory(scenarios)
