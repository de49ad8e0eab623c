find_package(simdjson REQUIRED)

dio_test(elastic TIER unit SOURCES outage_test.cpp rollup_test.cpp USES dio_elastic dio_servers dio_traces)
dio_test(elastic_backend TIER backend SOURCES backend_test.cpp explorer_questions.cpp explorer_test.cpp
         USES dio_elastic dio_formats dio_servers dio_traces simdjson::simdjson)
