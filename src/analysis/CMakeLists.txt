# 3.38 tells a virtual table which of its constraints are literals and lists.
find_package(SQLite3 3.38 REQUIRED)

dio_library(analysis USES dio_model PRIVATE dio_store PkgConfig::xxhash SQLite::SQLite3 Threads::Threads)
