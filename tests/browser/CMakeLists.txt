add_test(NAME browser COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/viewer.test.js)
set_tests_properties(browser PROPERTIES LABELS browser TIMEOUT 900 ENVIRONMENT DIO_BUILD=${PROJECT_BINARY_DIR})
