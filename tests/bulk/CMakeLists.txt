pkg_check_modules(libcurl REQUIRED IMPORTED_TARGET libcurl)
dio_test(bulk TIER unit USES dio_bulk dio_servers PkgConfig::libcurl)
dio_test(bulk_backend TIER backend SOURCES backend/backend_test.cpp USES dio_bulk dio_servers)

dio_test(bulk_install TIER backend SOURCES backend/install_test.cpp USES dio_bulk dio_servers)
target_compile_definitions(bulk_install_tests PRIVATE DIO_INSTALL_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
add_dependencies(bulk_install_tests dio_bulk_shared dio_bulk_static)
