# Tests that need no privilege and no server. The folders mirror the source.
set(tier unit)
dio_test(analysis USES dio_analysis dio_traces simdjson::simdjson)
dio_test(base USES dio_base rapidcheck)
dio_test(bench_figures SOURCES bench/*.cpp USES dio_harness)
dio_test(bulk USES dio_bulk dio_servers PkgConfig::libcurl)
dio_test(capture USES dio_capture dio_bpf)
dio_test(cli USES dio_analysis dio_cli_fixture dio_servers dio_traces)
dio_test(docs USES dio_analysis dio_cli_fixture dio_elastic dio_formats dio_guard dio_traces dio_viewer)
dio_test(elastic USES dio_elastic dio_servers dio_traces)
dio_test(formats USES dio_formats dio_traces simdjson::simdjson)
dio_test(guard_policy SOURCES guard/*.cpp USES dio_cli_fixture dio_guard)
dio_test(live USES dio_record dio_traces)
dio_test(model USES dio_store)
dio_test(packaging USES dio_cli_fixture)
dio_test(samples USES dio_tracing NEEDS dio-trace)
dio_test(store USES dio_traces)
dio_test(viewer USES dio_cli_fixture dio_servers dio_traces dio_viewer)

add_custom_target(docs
  COMMAND ${CMAKE_COMMAND} -E env DIO_UPDATE_DOCS=1 $<TARGET_FILE:docs_tests> --gtest_filter=Generated.* --gtest_brief=1
  COMMENT "Regenerating the manual's tables"
  DEPENDS docs_tests dio-trace
  VERBATIM)
