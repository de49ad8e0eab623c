dio_library(harness USES dio_base PRIVATE dio_analysis dio_bulk fmt::fmt simdjson::simdjson Threads::Threads)
# It only starts programs and sums up their times, but for the sink, which has to keep up with an export.
target_compile_options(dio_harness PRIVATE -O0)
set_source_files_properties(sink.cpp PROPERTIES COMPILE_OPTIONS -O2)
