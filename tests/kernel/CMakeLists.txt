# Tests that load the BPF programs.
set(tier kernel)
add_executable(findings_closer findings/programs/closer.cpp)
add_executable(strace_caller strace/caller.cpp)
add_executable(guard_workload guard/workload.cpp)
target_link_libraries(guard_workload PRIVATE PkgConfig::liburing)
add_executable(guard_requests guard/requests.cpp)
target_link_libraries(guard_requests PRIVATE PkgConfig::liburing)
pkg_check_modules(fuse3 REQUIRED IMPORTED_TARGET fuse3)
add_executable(slow_disk waits/programs/slow_disk.cpp)
target_link_libraries(slow_disk PRIVATE PkgConfig::fuse3)

dio_test(capture_kernel SOURCES capture/*.cpp USES dio_analysis dio_bpf dio_formats dio_tracing PkgConfig::liburing
         NEEDS dio-trace)
dio_test(findings USES dio_analysis dio_tracing PkgConfig::liburing NEEDS findings_closer)
dio_test(fio USES dio_tracing NEEDS dio-trace)
dio_test(record USES dio_record dio_tracing)
dio_test(strace SOURCES strace/*_test.cpp strace/log.cpp USES dio_bpf dio_tracing NEEDS dio-trace strace_caller)
dio_test(waits USES dio_analysis dio_tracing PkgConfig::liburing NEEDS slow_disk)
# This needs no programs but busybox's, so that it can run in a guest.
dio_test(guard SOURCES guard/guard_test.cpp USES dio_cli_fixture NEEDS guard_requests guard_workload)
dio_test(guard_fio SOURCES guard/fio_test.cpp USES dio_cli_fixture)

add_subdirectory(guest)
add_subdirectory(containers)
