# Runs the program NAME_tests in each guest kernel. Further arguments go to scripts/guest.
function(dio_guest_test name)
  if(CMAKE_CROSSCOMPILING)
    list(PREPEND ARGN --arm64)
  endif()
  foreach(version 6.1 6.12)
    add_test(NAME ${name}_on_${version} COMMAND ${PROJECT_SOURCE_DIR}/scripts/guest ${version} --timeout 840
                                                --with $<TARGET_FILE:dio-trace> ${ARGN} -- $<TARGET_FILE:${name}_tests>)
    set_tests_properties(${name}_on_${version} PROPERTIES LABELS guest TIMEOUT 900 ENVIRONMENT "RC_PARAMS=seed=1")
  endforeach()
endfunction()

dio_guest_test(capture_kernel)
# Linux 6.1 has only probe reads, so these would repeat their twins.
set_property(TEST capture_kernel_on_6.1 APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-*_with_probe_reads")
dio_guest_test(cli_record --with $<TARGET_FILE:cli_workload>)
# Each start of the tracer takes seconds under emulation, and no kernel program has a part in what these check.
set_property(TEST cli_record_on_6.1 cli_record_on_6.12 APPEND PROPERTY ENVIRONMENT
             "GTEST_FILTER=-*PageCache:*.Stops*:*.IsPrivate*:*.Leaves*:*.Passes*:*.ExitsAs*:\
Output.That*:Output.Of*:*.IsRestored*:*.ToDevNull*")
# The host and the oldest kernel run the rest, and the other programs below start the tracer on this one too.
set_property(TEST cli_record_on_6.12 PROPERTY ENVIRONMENT "GTEST_FILTER=*.Follows*:*.ShowKeeps*:*HungCall*")
dio_guest_test(cli_permissions)
dio_guest_test(waits --with $<TARGET_FILE:slow_disk> --with mkfs.ext4 --with mkfs.xfs --with dmsetup)
# These go by time, and no kernel program has a part in what they add.
set_property(TEST waits_on_6.1 waits_on_6.12 APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-Contention.*")
dio_guest_test(stacks --with $<TARGET_FILE:stack_callers> --with $<TARGET_FILE:stack_plugin_one>
               --with $<TARGET_FILE:stack_plugin_two>)
set_property(TEST stacks_on_6.1 stacks_on_6.12 APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=CopiedStacks.*")
set(workloads --with $<TARGET_FILE:guard_workload> --with $<TARGET_FILE:guard_requests>)
dio_guest_test(guard ${workloads} --with ${PROJECT_SOURCE_DIR}/examples/ringguard.toml)

# These watch or change the whole machine, so they are no tests of the host, and their main refuses to run there.
add_library(dio_guest_fixture OBJECT main.cpp fixture.cpp)
target_link_libraries(dio_guest_fixture PUBLIC dio_cli_fixture dio_tracing)
dio_use_precompiled(dio_guest_fixture)
add_executable(guest_tests cgroups_test.cpp preemption_test.cpp targets_test.cpp)
# Room for 128 CPUs makes everything several times slower under emulation.
add_executable(guest_hotplug_tests hotplug_test.cpp)
# Lockdown lasts until the next boot.
add_executable(guest_lockdown_tests lockdown_test.cpp)
add_executable(deny_tests ../guard/deny_test.cpp)
add_dependencies(deny_tests guard_requests guard_workload)
foreach(program guest_tests guest_hotplug_tests guest_lockdown_tests deny_tests)
  target_link_libraries(${program} PRIVATE dio_guest_fixture)
  dio_use_precompiled(${program})
endforeach()
dio_guest_test(guest)
dio_guest_test(guest_hotplug --spare-cpus 126)
dio_guest_test(guest_lockdown)
if(CMAKE_CROSSCOMPILING)
  dio_guest_test(deny ${workloads})
  set_property(TEST deny_on_6.1 PROPERTY DISABLED ON)  # arm64 has BPF LSM from Linux 6.4
  set_property(TEST deny_on_6.12 APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-*.Fio*")  # its guest has no fio
else()
  dio_guest_test(deny ${workloads} --with fio)
endif()

set(tier guest)
dio_test(guest_script SOURCES script_test.cpp NEEDS guest_tests)
set(tier arm64)
dio_test(architectures SOURCES architectures_test.cpp USES dio_cli_fixture)
