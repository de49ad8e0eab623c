find_package(simdjson REQUIRED)

dio_library(formats USES dio_model simdjson::simdjson)
