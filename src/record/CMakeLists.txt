pkg_check_modules(httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
dio_library(record USES dio_analysis dio_capture dio_elastic dio_guard PRIVATE PkgConfig::httplib)
