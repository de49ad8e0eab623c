dio_test(samples TIER unit USES dio_tracing)
add_dependencies(samples_tests dio-trace)
