find_package(simdjson REQUIRED)

dio_test(formats TIER unit USES dio_formats dio_traces simdjson::simdjson)
