pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
dio_library(store USES dio_model PRIVATE PkgConfig::zstd PkgConfig::xxhash)
