# Real container runtimes, in a guest.
add_executable(container_workload workload.cpp)
target_compile_options(container_workload PRIVATE -O2 -fomit-frame-pointer)
target_link_options(container_workload PRIVATE -static)
target_link_libraries(container_workload PRIVATE uring)

add_executable(containers_tests cri.cpp fixture.cpp runtimes_test.cpp)
target_link_libraries(containers_tests PRIVATE dio_tracing)
dio_use_precompiled(containers_tests)
add_test(NAME containers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:containers_tests>
                                 $<TARGET_FILE:container_workload>)
set_tests_properties(containers PROPERTIES LABELS guest TIMEOUT 1500 COST 1000)
