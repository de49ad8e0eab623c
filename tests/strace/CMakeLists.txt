add_executable(strace_caller caller.cpp)
set_target_properties(strace_caller PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

dio_test(strace TIER kernel SOURCES agreement_test.cpp classes_test.cpp log.cpp USES dio_bpf dio_tracing)
add_dependencies(strace_tests dio-trace strace_caller)
