add_executable(bench_load_data load_data.c)
target_link_libraries(bench_load_data PRIVATE data)
