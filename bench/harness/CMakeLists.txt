dio_library(harness USES dio_base PRIVATE fmt::fmt simdjson::simdjson)
