# dio-bench, which measures what tracers cost, and the programs that it runs.
find_package(CLI11 REQUIRED)
find_package(simdjson REQUIRED)

add_subdirectory(harness)

add_executable(dio-bench-preads programs/preads.cpp)
target_link_libraries(dio-bench-preads PRIVATE dio_base)

add_executable(dio-bench-files programs/files.cpp)
target_link_libraries(dio-bench-files PRIVATE dio_base fmt::fmt)

configure_file(deny.toml deny.toml COPYONLY)

add_executable(dio-bench main.cpp)
target_link_libraries(dio-bench PRIVATE dio_harness CLI11::CLI11 fmt::fmt)
add_dependencies(dio-bench dio-bench-preads dio-bench-files)
# It only reads options, and CLI11 is slow to optimize.
target_compile_options(dio-bench PRIVATE -O0)

pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)
add_executable(dio-bench-uring programs/uring.cpp)
target_link_libraries(dio-bench-uring PRIVATE dio_base PkgConfig::liburing)
add_dependencies(dio-bench dio-bench-uring)

add_executable(dio-bench-bulk programs/bulk_sink.cpp)
target_link_libraries(dio-bench-bulk PRIVATE dio_base dio_bulk PkgConfig::liburing)
