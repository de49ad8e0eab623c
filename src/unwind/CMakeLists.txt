pkg_check_modules(libdw REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
find_library(DIO_LIBIBERTY iberty REQUIRED)  # for its C++ and Rust demanglers
dio_library(unwind USES dio_store dio_bpf PkgConfig::libdw PRIVATE ${DIO_LIBIBERTY})
