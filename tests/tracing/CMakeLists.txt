find_package(simdjson REQUIRED)
dio_library(tracing USES dio_capture dio_support PRIVATE dio_formats simdjson::simdjson)
