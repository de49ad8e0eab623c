pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)

add_executable(guard_workload workload.cpp)
target_link_libraries(guard_workload PRIVATE PkgConfig::liburing)
set_target_properties(guard_workload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

dio_test(guard_policy TIER unit SOURCES policy_test.cpp USES dio_cli_fixture dio_guard)
# This needs no programs but busybox's, so that it can run in a guest.
dio_test(guard TIER kernel SOURCES guard_test.cpp USES dio_cli_fixture)
add_dependencies(guard_tests guard_workload)
dio_test(guard_fio TIER kernel SOURCES fio_test.cpp USES dio_cli_fixture)
