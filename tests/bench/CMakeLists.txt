add_executable(bench_load_data load_data.c)
target_link_libraries(bench_load_data PRIVATE data)

add_executable(bench_predict_roots predict_roots.c)
target_link_libraries(bench_predict_roots PRIVATE predict scenarios)
