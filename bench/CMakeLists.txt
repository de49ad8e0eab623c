# dio-bench, which measures what tracers cost, and the programs that it runs.
find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)

unset(DIO_PRECOMPILED)  # the harness is compiled with other options
add_subdirectory(harness)

add_executable(dio-bench main.cpp)
target_link_libraries(dio-bench PRIVATE dio_harness CLI11::CLI11 fmt::fmt)
# It only reads options, and CLI11 is slow to optimize.
target_compile_options(dio-bench PRIVATE -O0)
configure_file(deny.toml deny.toml COPYONLY)

# Makes dio-bench-NAME from programs/SOURCE.cpp. Further arguments are targets to link.
function(dio_bench_program name source)
  add_executable(dio-bench-${name} programs/${source}.cpp)
  target_link_libraries(dio-bench-${name} PRIVATE dio_base fmt::fmt Threads::Threads ${ARGN})
  add_dependencies(dio-bench dio-bench-${name})
endfunction()

dio_bench_program(shim shim)
dio_bench_program(floor floor PkgConfig::libbpf)
dio_bench_program(preads preads)
dio_bench_program(switches switches)
dio_bench_program(files files)
dio_bench_program(traces traces dio_store)
dio_bench_program(uring uring PkgConfig::liburing)
dio_bench_program(mixed mixed PkgConfig::liburing)
dio_bench_program(bulk bulk_sink dio_bulk dio_harness PkgConfig::liburing)
dio_bench_program(parts parts dio_bpf dio_bulk dio_capture dio_formats dio_harness benchmark::benchmark)
