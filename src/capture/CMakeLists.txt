find_package(simdjson REQUIRED)
dio_library(capture USES dio_store dio_unwind PRIVATE PkgConfig::xxhash simdjson::simdjson)

# The system calls' numbers, from the kernel's headers, so that a row of the call table needs only a name.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" numbers "${macros}")
list(SORT numbers)
list(TRANSFORM numbers REPLACE "#define __NR_(.+)" "{\"\\1\", __NR_\\1},\n")
list(JOIN numbers "" numbers)
file(CONFIGURE OUTPUT generated/syscall_numbers.inc CONTENT "${numbers}")
target_include_directories(dio_capture PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
