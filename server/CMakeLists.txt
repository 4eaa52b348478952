add_subdirectory(analysis)
add_subdirectory(loop)
add_subdirectory(scenarios)
