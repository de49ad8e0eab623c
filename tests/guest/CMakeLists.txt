# Runs the program NAME_tests in each guest kernel. Further arguments go to scripts/guest.
function(dio_guest_test name)
  foreach(version 6.1 6.12)
    add_test(NAME ${name}_on_${version} COMMAND ${PROJECT_SOURCE_DIR}/scripts/guest ${version} --timeout 840
                                                --with $<TARGET_FILE:dio-trace> ${ARGN} -- $<TARGET_FILE:${name}_tests>)
    set_tests_properties(${name}_on_${version} PROPERTIES LABELS guest TIMEOUT 900 ENVIRONMENT "RC_PARAMS=seed=1")
  endforeach()
endfunction()

dio_guest_test(capture_kernel)
dio_guest_test(cli_record --with $<TARGET_FILE:cli_workload>)
