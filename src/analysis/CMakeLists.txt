# 3.38 tells a virtual table which of its constraints are literals and lists.
find_package(SQLite3 3.38 REQUIRED)

dio_library(analysis USES dio_model PRIVATE dio_store PkgConfig::xxhash SQLite::SQLite3 Threads::Threads ${DIO_DEFLATE})

# Each file NAME.cpp in findings/detectors defines the function NAME. A glob's results are sorted.
file(GLOB detector_calls CONFIGURE_DEPENDS findings/detectors/*.cpp)
list(TRANSFORM detector_calls REPLACE ".*/(.*)\\.cpp$" "\\1()")
list(JOIN detector_calls ", " detector_calls)
configure_file(findings/detectors.cpp.in generated/detectors.cpp @ONLY)
target_sources(dio_analysis PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated/detectors.cpp)
