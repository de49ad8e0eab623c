# Tests against a real OpenSearch and Elasticsearch.
set(tier backend)
dio_test(bench_shipping SOURCES bench/*.cpp USES dio_servers NEEDS dio-bench)
dio_test(bulk_backend SOURCES bulk/backend_test.cpp USES dio_bulk dio_servers)
dio_test(bulk_install SOURCES bulk/install_test.cpp USES dio_bulk dio_servers NEEDS dio_bulk_shared dio_bulk_static)
dio_test(cli_agreement SOURCES cli/agreement_test.cpp USES dio_cli_fixture dio_elastic dio_servers dio_traces)
dio_test(cli_export SOURCES cli/export_test.cpp USES dio_cli_fixture dio_servers)
dio_test(cli_connection SOURCES cli/connection_test.cpp USES dio_cli_fixture dio_servers)
dio_test(cli_exactly_once SOURCES cli/exactly_once_test.cpp USES dio_cli_fixture dio_bulk dio_servers dio_traces)
dio_test(cli_catalog SOURCES cli/catalog_test.cpp cli/fetch_test.cpp cli/resume_test.cpp cli/panels_test.cpp
                             cli/format_1_test.cpp
         USES dio_cli_fixture dio_elastic dio_servers dio_traces)
dio_test(cli_parts SOURCES cli/parts_test.cpp USES dio_cli_fixture dio_elastic dio_servers dio_traces)
dio_test(elastic_backend SOURCES elastic/*.cpp USES dio_elastic dio_formats dio_servers dio_traces simdjson::simdjson)
dio_test(packaging_installed SOURCES packaging/*.cpp USES dio_cli_fixture dio_servers NEEDS installable)

# Each starts a server of its own.
foreach(engine opensearch elasticsearch)
  add_test(NAME browser_on_${engine} COMMAND node ${PROJECT_SOURCE_DIR}/tests/e2e/browser/viewer.test.js ${engine})
  set_tests_properties(browser_on_${engine} PROPERTIES LABELS backend TIMEOUT 1200
                                                       ENVIRONMENT DIO_BUILD=${PROJECT_BINARY_DIR})
endforeach()
