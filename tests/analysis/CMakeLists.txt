find_package(simdjson REQUIRED)

dio_test(analysis TIER unit USES dio_analysis dio_traces simdjson::simdjson)
