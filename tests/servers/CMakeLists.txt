find_package(OpenSSL REQUIRED)
dio_library(servers USES dio_support PRIVATE OpenSSL::SSL)
