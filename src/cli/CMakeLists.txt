# All but main is a library, so that the fuzzers can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
# Its feature macros are implied by C++'s _GNU_SOURCE, and would rule out the precompiled headers.
set_property(TARGET PkgConfig::ncurses PROPERTY INTERFACE_COMPILE_OPTIONS)
dio_library(cli SOURCES ${sources} USES dio_analysis dio_formats dio_record dio_viewer PRIVATE PkgConfig::ncurses)
# Used as headers alone, so the program needs no library for it.
find_path(DIO_TOML_INCLUDE toml++/toml.h REQUIRED)
target_include_directories(dio_cli SYSTEM PRIVATE ${DIO_TOML_INCLUDE})
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS DIO_VERSION="${PROJECT_VERSION}")

add_executable(dio-trace main.cpp)
target_link_libraries(dio-trace PRIVATE dio_cli)
set_target_properties(dio-trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
