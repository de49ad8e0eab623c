dio_test(fio TIER kernel USES dio_tracing)
add_dependencies(fio_tests dio-trace)
