# The static executable: the same objects as dio-trace, linked with archives. scripts/package --static builds those that
# Debian lacks into the folder `archives` here, and then this target.
add_executable(dio-trace-static EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/cli/main.cpp standalone.cpp)
target_include_directories(dio-trace-static PRIVATE $<TARGET_PROPERTY:dio-trace,INCLUDE_DIRECTORIES>)

set(own cli record viewer elastic formats bulk guard capture unwind analysis store model base)
list(TRANSFORM own PREPEND dio_)
add_dependencies(dio-trace-static ${own})
# By file, since the targets would bring their shared libraries.
list(TRANSFORM own REPLACE ".+" "$<TARGET_FILE:\\0>")
# By path, since a cross build searches its sysroot first, which has Debian's libcurl.a.
set(rebuilt cpp-httplib curl simdjson fmt)
list(TRANSFORM rebuilt REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/archives/lib\\0.a")
set(others ssl crypto brotlienc brotlidec brotlicommon uring bpf dw elf iberty sqlite3 ncursesw tinfo zstd xxhash deflate
           lzma bz2 z)
list(TRANSFORM others PREPEND -l)
target_link_libraries(dio-trace-static PRIVATE ${own} ${rebuilt} ${others})
set_target_properties(dio-trace-static PROPERTIES SKIP_BUILD_RPATH ON)  # glibc refuses to start with one
target_link_options(dio-trace-static PRIVATE -static-pie -s LINKER:--gc-sections,--wrap=dlopen)
