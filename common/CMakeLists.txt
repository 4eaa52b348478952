add_subdirectory(base)
add_subdirectory(json)
add_subdirectory(model)
add_subdirectory(scenario)
