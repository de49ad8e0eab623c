find_package(simdjson REQUIRED)

dio_library(elastic USES dio_analysis dio_bulk dio_store PRIVATE dio_formats simdjson::simdjson)
