dio_library(support USES dio_base GTest::gmock)
target_compile_definitions(dio_support PRIVATE DIO_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               DIO_BUILD_DIR="${PROJECT_BINARY_DIR}")
