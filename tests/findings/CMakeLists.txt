pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)

dio_test(findings TIER kernel USES dio_analysis dio_tracing PkgConfig::liburing)
