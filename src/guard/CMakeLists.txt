dio_library(guard USES dio_capture PRIVATE dio_bpf)
# Used as headers alone, so the program needs no library for it.
find_path(DIO_TOML_INCLUDE toml++/toml.h REQUIRED)
target_include_directories(dio_guard SYSTEM PRIVATE ${DIO_TOML_INCLUDE})
