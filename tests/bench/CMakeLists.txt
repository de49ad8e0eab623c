find_package(simdjson REQUIRED)

dio_test(bench_figures TIER unit SOURCES figures_test.cpp USES dio_harness)

dio_test(bench_harness TIER kernel SOURCES harness_test.cpp USES simdjson::simdjson)
add_dependencies(bench_harness_tests dio-bench)

dio_test(bench_shipping TIER backend SOURCES shipping_test.cpp USES dio_servers)
add_dependencies(bench_shipping_tests dio-bench)
