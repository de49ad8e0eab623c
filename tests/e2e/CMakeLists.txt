# Tests that run dio-trace as a user does, on real programs. They load BPF programs too.
set(tier kernel)
# These two need no programs but busybox's, so that they can run in a guest.
dio_test(cli_record SOURCES cli/record_test.cpp cli/output_test.cpp cli/terminal_test.cpp USES dio_cli_fixture)
dio_test(cli_permissions SOURCES cli/check_test.cpp cli/permissions_test.cpp USES dio_cli_fixture PkgConfig::libbpf)
dio_test(cli_options SOURCES cli/options_test.cpp cli/endurance_test.cpp USES dio_cli_fixture dio_servers)
dio_test(cli_live SOURCES live/*.cpp USES dio_cli_fixture dio_servers)
dio_test(cli_security SOURCES cli/security_test.cpp USES dio_cli_fixture)
dio_test(cli_endurance_script SOURCES cli/endurance_script_test.cpp USES dio_cli_fixture NEEDS dio-bench-mixed)
dio_test(cli_programs SOURCES cli/programs_test.cpp USES dio_cli_fixture dio_servers)
dio_test(cli_cases SOURCES cli/cases_test.cpp USES dio_cli_fixture NEEDS follower)
dio_test(bench_harness SOURCES bench/*.cpp USES simdjson::simdjson NEEDS dio-bench)
dio_test(findings_programs SOURCES findings/*.cpp USES dio_cli_fixture)
add_subdirectory(stacks)

add_test(NAME browser COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/browser/viewer.test.js)
set_tests_properties(browser PROPERTIES LABELS browser TIMEOUT 900 ENVIRONMENT DIO_BUILD=${PROJECT_BINARY_DIR})
